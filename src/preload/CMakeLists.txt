enable_language(ASM)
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

# The loader sees that these names lead to a file that it has loaded already.
file(MAKE_DIRECTORY ${HEDDLE_PRIVATE_DIR})
foreach(alias libcudart.so.12 libcuda.so.1)
    file(CREATE_LINK libcudart.so.13 ${HEDDLE_PRIVATE_DIR}/${alias} SYMBOLIC)
endforeach()

add_library(heddle_guest MODULE guest.c signals.c)
target_link_libraries(heddle_guest PRIVATE heddle_cudart heddle_check heddle_profile heddle_tune)
target_link_options(heddle_guest PRIVATE -Wl,--as-needed,--exclude-libs,ALL,-z,nodelete)
set_target_properties(heddle_guest PROPERTIES OUTPUT_NAME heddle-guest
                      LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
