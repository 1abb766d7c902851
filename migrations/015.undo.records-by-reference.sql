do $$ begin
  if exists (select from append_only_pdcp_logs where pdcp_content is null) then
    raise 'Commits have been stored in a form that older schemas cannot hold. Restore a backup instead.';
  end if;
end $$;

alter table append_only_pdcp_logs alter pdcp_content set not null, drop span_layout, drop facts_before;
