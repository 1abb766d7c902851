drop table retired_names;
