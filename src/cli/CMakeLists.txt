find_library(HEDDLE_XXHASH xxhash REQUIRED)
heddle_layer(cli LIBRARIES heddle_report ${HEDDLE_XXHASH} EXCLUDE main.c)
heddle_embed(heddle_cli patch/launcher.cuh)
target_compile_definitions(heddle_cli PUBLIC HEDDLE_VERSION="${PROJECT_VERSION}"
                                      PRIVATE HEDDLE_BUILD_NVCC="${HEDDLE_NVCC}"
                                              HEDDLE_BUILD_COMMAND="${HEDDLE_BIN_DIR}/heddle")

add_executable(heddle main.c)
target_link_libraries(heddle PRIVATE heddle_cli)
set_target_properties(heddle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEDDLE_BIN_DIR})
