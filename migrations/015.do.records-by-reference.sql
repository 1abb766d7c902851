-- A project commit's record and ledger facts follow from its splices, so its row has neither. In their place:
--   span_layout  JSON, an item for each splice. A number is the code-point offset at which the splice starts a span;
--                a string is the unchanged text that joins it to the span before.
--   facts_before The ledger_sequence after which the record's facts are numbered.
alter table append_only_pdcp_logs alter pdcp_content drop not null, add span_layout text, add facts_before bigint;
