heddle_layer(engine LIBRARIES heddle_cache heddle_abi heddle_device heddle_binary heddle_protocol)
# Their loops over lanes are written to be vectorised.
set_source_files_properties(run/access_dense.c run/access_runs.c run/execute.c PROPERTIES COMPILE_OPTIONS -O3)

# instructions/vector/ is compiled once more for each wider instruction set: see its levels.h.
file(GLOB vector_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} instructions/vector/*.c)
set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
function(vector_level name)
    add_library(engine_${name} OBJECT ${vector_sources})
    target_include_directories(engine_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(engine_${name} PRIVATE VECTOR_LEVEL=${name})
    target_compile_options(engine_${name} PRIVATE ${ARGN})
    target_link_libraries(heddle_engine PRIVATE engine_${name})
endfunction()
vector_level(avx2 -march=x86-64-v3)
vector_level(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
