heddle_room(engine LIBRARIES heddle_cache heddle_abi heddle_device)
set_source_files_properties(run/access_dense.c run/access_runs.c PROPERTIES COMPILE_OPTIONS -O3)
