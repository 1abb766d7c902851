-- Records by reference: what a log row with a span_layout stands for. Each row keeps the hash that its record had
-- when it was written, so what these functions give for a stored row must never change.

create function span_count(layout text) returns integer language sql immutable
  return jsonb_array_length(jsonb_path_query_array(layout::jsonb, '$[*] ? (@.type() == "number")'));

-- The record's operations. They descend through the text, so that none shifts the next.
create function referenced_spans(p_splices text, p_layout text)
returns table (change_index integer, span_start integer, removed text, inserted text) language sql immutable as $$
  select row_number() over (order by span desc)::integer, min(start),
         string_agg(gap || coalesce(splice ->> 'removed', ''), '' order by ordinality),
         string_agg(gap || coalesce(splice ->> 'inserted', ''), '' order by ordinality)
    from (select splice, ordinality, start, case when start is null then item #>> '{}' else '' end as gap,
                 count(start) over (order by ordinality) as span
            from rows from (jsonb_array_elements(p_splices::jsonb), jsonb_array_elements(p_layout::jsonb))
                 with ordinality as piece (splice, item, ordinality),
                 lateral (select case when jsonb_typeof(item) = 'number' then item::integer end as start) s) pieces
   group by span
$$;

-- The record as canonical JSON. Its intent is the changeset's id: the real one stays on the changeset alone, where
-- erasure can blank it and a key's scope can hide it. A damaged row gives '', which replay reports.
create function record_of(p_log append_only_pdcp_logs) returns text language plpgsql stable as $$
begin
  if p_log.span_layout is null then
    return coalesce(p_log.pdcp_content, '');
  end if;
  return format(
    '{"editing_cycle_id":"%s","expected_current_hash":"%s","expected_target_version":%s,"intent":"Changeset %s",'
    '"operations":[%s],"protocol_version":"%s","runtime_version":"%s","target_file_id":"%s"}',
    p_log.editing_cycle_id, p_log.before_hash, p_log.before_version, p_log.changeset_id,
    (select string_agg(format('{"end":%s,"expected_text":%s,"op":"span","replace":%s,"start":%s}',
                              span_start + length(removed), to_json(removed), to_json(inserted), span_start),
                       ',' order by change_index)
       from referenced_spans(p_log.splices, p_log.span_layout)),
    p_log.protocol_version, p_log.runtime_version, p_log.target_file_id);
exception when data_exception then
  return '';
end $$;

-- The record's ledger facts, stored or not. A damaged row gives none, which replay reports.
create function facts_of(p_log append_only_pdcp_logs) returns setof append_only_manifest_ledger
language plpgsql stable as $$
begin
  if p_log.span_layout is null then
    return query select * from append_only_manifest_ledger
                  where pdcp_log_id = p_log.pdcp_log_id and target_file_id = p_log.target_file_id;
    return;
  end if;
  return query
    select p_log.tenant_id, p_log.target_file_id, p_log.facts_before + change_index, p_log.pdcp_log_id,
           'chg_' || to_char(change_index, 'FM9999000'), change_index, span_start, span_start + length(removed),
           length(removed), length(inserted), text_hash(removed), text_hash(inserted), null::text, null::text, null::jsonb
      from referenced_spans(p_log.splices, p_log.span_layout);
exception when data_exception then
  return;
end $$;
