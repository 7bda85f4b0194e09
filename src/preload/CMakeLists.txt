include(door/Names.cmake)

add_library(heddle_door SHARED door/door.c door/entries.S door/image.c door/takeover.c)
target_include_directories(heddle_door PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heddle_door PRIVATE heddle_support)
target_link_options(heddle_door PRIVATE -Wl,--as-needed,-z,nodelete,--gc-sections
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/door/exports.map)
set_target_properties(heddle_door PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
# The door runs before a sanitizer has started, and in programs that have none.
target_compile_options(heddle_door PRIVATE -fno-sanitize=all)

# The loader sees that this name leads to a file that it has loaded already.
file(MAKE_DIRECTORY ${HEDDLE_PRIVATE_DIR})
file(CREATE_LINK libcudart.so.13 ${HEDDLE_PRIVATE_DIR}/libcudart.so.12 SYMBOLIC)

add_library(heddle_driver MODULE door/driver.c)
target_link_libraries(heddle_driver PRIVATE heddle_door)
target_link_options(heddle_driver PRIVATE -Wl,--no-as-needed,-soname,libcuda.so.1)
set_target_properties(heddle_driver PROPERTIES OUTPUT_NAME heddle-driver SKIP_BUILD_RPATH ON)

add_library(heddle_outsider MODULE outsider.c)
target_include_directories(heddle_outsider PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(heddle_outsider PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

foreach(bare heddle_driver heddle_outsider)
    target_compile_options(${bare} PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
    target_link_options(${bare} PRIVATE -nostdlib -fno-sanitize=all -Wl,--no-undefined)
    set_target_properties(${bare} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
endforeach()

add_library(heddle_guest MODULE guest.c signals.c)
target_link_libraries(heddle_guest PRIVATE heddle_cudart heddle_check heddle_profile heddle_tune)
target_link_options(heddle_guest PRIVATE -Wl,--as-needed,--exclude-libs,ALL,-z,nodelete)
set_target_properties(heddle_guest PROPERTIES OUTPUT_NAME heddle-guest
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
