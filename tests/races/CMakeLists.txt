# All that enters a program, built once more under ThreadSanitizer: build/races/ is an installation
# like build/ itself. Only the target `races` builds it; see docs/testing.md.
if(HEDDLE_SANITIZE)
    return()
endif()
set(tree ${PROJECT_BINARY_DIR}/races)

# Sets `variable` to the absolute paths of the targets' sources.
function(sources_of variable)
    set(all "")
    foreach(target IN LISTS ARGN)
        get_target_property(sources ${target} SOURCES)
        get_target_property(folder ${target} SOURCE_DIR)
        list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
        list(APPEND all ${sources})
    endforeach()
    set(${variable} ${all} PARENT_SCOPE)
endfunction()

sources_of(sources heddle_support heddle_device heddle_ptx heddle_analysis heddle_cache
           heddle_engine heddle_check heddle_profile heddle_cudart heddle_tune)
add_library(races_rooms STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(races_rooms PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_options(races_rooms PUBLIC -fsanitize=thread -O1 -Wno-error)
target_link_options(races_rooms PUBLIC -fsanitize=thread)
target_link_libraries(races_rooms PUBLIC cuda_headers zstd lz4 m)

foreach(part door guest)
    sources_of(sources heddle_${part})
    add_library(races_${part} MODULE EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(races_${part} PRIVATE races_rooms)
    foreach(property INCLUDE_DIRECTORIES LINK_OPTIONS OUTPUT_NAME SUFFIX)
        get_target_property(value heddle_${part} ${property})
        if(value)
            set_target_properties(races_${part} PROPERTIES ${property} "${value}")
        endif()
    endforeach()
    set_target_properties(races_${part} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${tree}/lib/heddle)
endforeach()

target_link_options(races_door PRIVATE -Wl,-soname,libcudart.so.13)

add_custom_target(races VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${tree}/bin
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:heddle> ${tree}/bin
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:heddle_driver> ${tree}/lib/heddle
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:heddle-compile>
            ${tree}/lib/heddle/heddle-compile)
add_dependencies(races races_door races_guest heddle heddle_driver heddle-compile)

foreach(name memory streams)
    add_executable(races_${name} EXCLUDE_FROM_ALL ../unit/engine/${name}.c)
    target_include_directories(races_${name} PRIVATE ../unit)
    target_link_libraries(races_${name} races_rooms cmocka)
    set_target_properties(races_${name} PROPERTIES OUTPUT_NAME test-${name}
                          RUNTIME_OUTPUT_DIRECTORY ${tree}/bin)
    add_dependencies(races races_${name})
endforeach()
