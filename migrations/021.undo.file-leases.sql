drop table file_leases;
