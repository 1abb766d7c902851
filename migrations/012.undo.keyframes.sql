alter table cloud_target_files drop bytes_since_keyframe;
drop table keyframes;
