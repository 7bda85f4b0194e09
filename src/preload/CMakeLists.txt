include(shim/Names.cmake)

add_library(heddle_shim SHARED shim/shim.c shim/entries.S shim/image.c shim/takeover.c
            shim/libraries.c shim/driver.c)
target_include_directories(heddle_shim PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heddle_shim PRIVATE heddle_binary)
target_link_options(heddle_shim PRIVATE -Wl,--as-needed,-z,nodelete,--gc-sections
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/shim/exports.map)
set_target_properties(heddle_shim PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
# The shim runs before a sanitizer has started, and in programs that have none.
target_compile_options(heddle_shim PRIVATE -fno-sanitize=all)

# The loader sees that this name leads to a file that it has loaded already.
file(MAKE_DIRECTORY ${HEDDLE_PRIVATE_DIR})
file(CREATE_LINK libcudart.so.13 ${HEDDLE_PRIVATE_DIR}/libcudart.so.12 SYMBOLIC)

add_library(heddle_driver MODULE shim/driver_alias.c)
target_link_libraries(heddle_driver PRIVATE heddle_shim)
target_link_options(heddle_driver PRIVATE -Wl,--no-as-needed,-soname,libcuda.so.1)
set_target_properties(heddle_driver PROPERTIES OUTPUT_NAME heddle-driver SKIP_BUILD_RPATH ON)

add_library(heddle_driver_stub MODULE driver_stub.c)
target_include_directories(heddle_driver_stub PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(heddle_driver_stub PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

foreach(bare heddle_driver heddle_driver_stub)
    target_compile_options(${bare} PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
    target_link_options(${bare} PRIVATE -nostdlib -fno-sanitize=all -Wl,--no-undefined)
    set_target_properties(${bare} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
endforeach()

add_library(heddle_runtime_library MODULE runtime_library.c signals.c)
target_link_libraries(heddle_runtime_library
                      PRIVATE heddle_api heddle_libraries heddle_check heddle_profile
                      heddle_trace heddle_tune)
target_link_options(heddle_runtime_library PRIVATE -Wl,--as-needed,--exclude-libs,ALL,-z,nodelete)
set_target_properties(heddle_runtime_library PROPERTIES OUTPUT_NAME heddle-runtime
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})

file(GLOB watchers CONFIGURE_DEPENDS compilers/*.c)
add_library(heddle_compilers MODULE ${watchers})
target_link_libraries(heddle_compilers PRIVATE heddle_code)
target_link_options(heddle_compilers PRIVATE -Wl,--as-needed,--exclude-libs,ALL,--gc-sections)
target_compile_options(heddle_compilers PRIVATE -fno-sanitize=all)
set_target_properties(heddle_compilers PROPERTIES OUTPUT_NAME heddle-compilers
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})

add_library(heddle_libc MODULE libc_hooks.c)
target_include_directories(heddle_libc PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(heddle_libc PRIVATE -fno-sanitize=all)
target_link_options(heddle_libc PRIVATE -fno-sanitize=all)
set_target_properties(heddle_libc PROPERTIES OUTPUT_NAME heddle-libc
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})

file(GLOB_RECURSE hooks CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/hooks
     ${PROJECT_SOURCE_DIR}/python/hooks/*.py)
foreach(hook IN LISTS hooks)
    configure_file(${PROJECT_SOURCE_DIR}/python/hooks/${hook} ${HEDDLE_PRIVATE_DIR}/python/${hook} COPYONLY)
endforeach()

# For programs that were linked with libraries that this machine lacks.
function(heddle_stand_in name pattern)
    foreach(version IN LISTS ARGN)
        set(file lib${name}.so.${version})
        add_custom_command(OUTPUT ${file}.s VERBATIM DEPENDS heddle_runtime_library StandIns.cmake
            COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DRUNTIME=$<TARGET_FILE:heddle_runtime_library>
                    -DPATTERN=${pattern} -DOUTPUT=${file}.s -P ${CMAKE_CURRENT_SOURCE_DIR}/StandIns.cmake)
        file(CONFIGURE OUTPUT ${file}.map CONTENT "${file} { global: *; };\n")
        add_library(${name}_${version} MODULE ${file}.s)
        target_link_options(${name}_${version} PRIVATE -nostdlib -fno-sanitize=all -Wl,-soname,${file}
                            -Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/${file}.map)
        set_target_properties(${name}_${version} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version} LINKER_LANGUAGE C
                              LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR}/stand-ins)
    endforeach()
endfunction()
heddle_stand_in(cublas "cublas[A-KM-Z]" 12 13)
heddle_stand_in(cublasLt cublasLt 12 13)
heddle_stand_in(cufft cufft 11 12)
heddle_stand_in(cusparse cusparse 12)
