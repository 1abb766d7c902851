-- A changeset whose revert was reverted can be reverted again, so it may have several rows.
-- `reversions` becomes a view of the one that stands, which is all that release 0.1.0 expects.
alter table reversions rename to reverts;
alter table reverts drop constraint reversions_pkey, add primary key (changeset_id, reverted_by);
