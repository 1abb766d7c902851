do $$
declare
  v_definition text;
begin
  for v_definition in select definition from schema_9_routines order by ordinal loop
    execute v_definition;
  end loop;
end $$;

drop table schema_9_routines;
