# The folders under src/, in order. Each may include only those before it; those joined by a plus
# may not include each other.
set(HEDDLE_LAYERS support protocol device ptx binary ir ssa analysis passes equivalence abi jit cache code
                  engine check+profile+trace runtime api libraries rewrite tune preload
                  report cli)

# heddle_layer(NAME [LIBRARIES ...] [EXCLUDE ...]) makes heddle_NAME from the folder's C files.
function(heddle_layer name)
    cmake_parse_arguments(LAYER "" "" "LIBRARIES;EXCLUDE" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    foreach(pattern IN LISTS LAYER_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "^${pattern}")
    endforeach()
    add_library(heddle_${name} STATIC ${sources})
    target_include_directories(heddle_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(heddle_${name} PUBLIC ${LAYER_LIBRARIES})
endfunction()

function(heddle_add_layers)
    string(REPLACE "+" ";" folders "${HEDDLE_LAYERS}")
    file(GLOB present CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*/CMakeLists.txt)
    foreach(folder IN LISTS folders)
        if("${folder}/CMakeLists.txt" IN_LIST present)
            add_subdirectory(src/${folder})
        endif()
    endforeach()
    add_custom_target(layering ALL VERBATIM
        COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/src "-DLAYERS=${HEDDLE_LAYERS}"
                -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
endfunction()
