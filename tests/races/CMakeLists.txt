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

# Every layer that the runtime library links, directly or not.
set(layers "")
get_target_property(pending heddle_runtime_library LINK_LIBRARIES)
set(others "")
while(pending)
    list(POP_FRONT pending library)
    if(NOT library MATCHES "^heddle_")
        list(APPEND others ${library})
    elseif(NOT library IN_LIST layers AND NOT library STREQUAL heddle_abi)
        list(APPEND layers ${library})
        get_target_property(more ${library} LINK_LIBRARIES)
        list(APPEND pending ${more})
    endif()
endwhile()
list(REMOVE_ITEM layers heddle_api) # its rows go straight into the runtime library
sources_of(sources ${layers})
add_library(races_layers STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(races_layers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_options(races_layers PUBLIC -fsanitize=thread -O1 -Wno-error)
target_link_options(races_layers PUBLIC -fsanitize=thread)
target_link_libraries(races_layers PUBLIC ${others})
foreach(layer IN LISTS layers)
    target_include_directories(races_layers PUBLIC $<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>)
    target_compile_definitions(races_layers PRIVATE $<TARGET_PROPERTY:${layer},COMPILE_DEFINITIONS>)
endforeach()

foreach(part shim runtime_library)
    sources_of(sources heddle_${part})
    add_library(races_${part} MODULE EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(races_${part} PRIVATE races_layers)
    foreach(property INCLUDE_DIRECTORIES LINK_OPTIONS OUTPUT_NAME SUFFIX)
        get_target_property(value heddle_${part} ${property})
        if(value)
            set_target_properties(races_${part} PROPERTIES ${property} "${value}")
        endif()
    endforeach()
    set_target_properties(races_${part} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${tree}/lib/heddle)
endforeach()

sources_of(sources heddle_api)
target_sources(races_runtime_library PRIVATE ${sources})
target_include_directories(races_runtime_library PRIVATE $<TARGET_PROPERTY:heddle_api,INCLUDE_DIRECTORIES>)
target_link_options(races_shim PRIVATE -Wl,-soname,libcudart.so.13)

add_custom_target(races VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${tree}/bin
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:heddle> ${tree}/bin
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:heddle_driver> ${tree}/lib/heddle
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:heddle_compilers> ${tree}/lib/heddle
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:heddle_libc> ${tree}/lib/heddle
        COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:heddle-compile>
            ${tree}/lib/heddle/heddle-compile)
add_dependencies(races races_shim races_runtime_library heddle heddle_driver heddle_compilers
                 heddle_libc heddle-compile)

foreach(name memory streams)
    add_executable(races_${name} EXCLUDE_FROM_ALL ../unit/engine/${name}.c)
    target_include_directories(races_${name} PRIVATE ../unit)
    target_link_libraries(races_${name} races_layers cmocka)
    set_target_properties(races_${name} PROPERTIES OUTPUT_NAME test-${name}
                          RUNTIME_OUTPUT_DIRECTORY ${tree}/bin)
    add_dependencies(races races_${name})
endforeach()
