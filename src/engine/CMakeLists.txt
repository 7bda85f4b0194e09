heddle_layer(engine LIBRARIES heddle_cache heddle_abi heddle_device heddle_binary heddle_protocol)
# Their loops over lanes are written to be vectorised.
set_source_files_properties(run/access_dense.c run/access_runs.c run/execute.c PROPERTIES COMPILE_OPTIONS -O3)
