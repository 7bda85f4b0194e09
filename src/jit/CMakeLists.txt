find_program(HEDDLE_LLVM_CONFIG NAMES llvm-config-19 REQUIRED)
function(llvm_config variable)
    execute_process(COMMAND ${HEDDLE_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(output UNIX_COMMAND "${output}")
    set(${variable} ${output} PARENT_SCOPE)
endfunction()
llvm_config(llvm_headers --includedir)
# Linked statically, the compiler starts in a third of the time and needs no LLVM where it runs.
llvm_config(llvm_libraries --link-static --libfiles x86codegen passes)

heddle_layer(jit EXCLUDE main.c LIBRARIES heddle_passes heddle_abi ${llvm_libraries} z zstd)
target_include_directories(heddle_jit SYSTEM PUBLIC ${llvm_headers})

add_executable(heddle-compile main.c)
target_link_libraries(heddle-compile heddle_jit)
target_link_options(heddle-compile PRIVATE -no-pie -static-libstdc++ LINKER:--gc-sections)
set_target_properties(heddle-compile PROPERTIES LINKER_LANGUAGE CXX
                      RUNTIME_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
