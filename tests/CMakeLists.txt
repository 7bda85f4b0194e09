# tests/unit/LAYER/NAME.c is a cmocka program linked with that layer.
add_custom_target(unit_tests)
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*/*.c)
foreach(path IN LISTS unit_tests)
    get_filename_component(layer ${path} DIRECTORY)
    get_filename_component(name ${path} NAME_WE)
    add_executable(test_${layer}_${name} unit/${path})
    target_include_directories(test_${layer}_${name} PRIVATE unit)
    target_link_libraries(test_${layer}_${name} heddle_${layer} cmocka)
    add_dependencies(unit_tests test_${layer}_${name})
    add_test(NAME unit/${layer}/${name} COMMAND test_${layer}_${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(unit/${layer}/${name} PROPERTIES LABELS unit TIMEOUT 300
                         ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()

# tests/programs/AREA/ holds programs and scripts for LLVM's lit. build/lit runs any of them.
find_program(HEDDLE_FILECHECK FileCheck HINTS /usr/lib/llvm-19/bin)
find_program(HEDDLE_LIT NAMES lit.py lit HINTS /usr/lib/llvm-19/build/utils/lit)
get_filename_component(llvm_tools ${HEDDLE_FILECHECK} DIRECTORY)
configure_file(lit.in ${PROJECT_BINARY_DIR}/lit @ONLY)
file(GLOB areas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} programs/*)
foreach(area IN LISTS areas)
    if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${area} AND NOT area MATCHES "/__pycache__$")
        add_test(NAME ${area} COMMAND ${PROJECT_BINARY_DIR}/lit ${CMAKE_CURRENT_SOURCE_DIR}/${area})
        set_tests_properties(${area} PROPERTIES LABELS programs TIMEOUT 900)
    endif()
endforeach()

# Tests that need more than that bring their own CMakeLists.txt.
file(GLOB extras CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(extra IN LISTS extras)
    get_filename_component(folder ${extra} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
