# The folders under src/, in layers. A room may include only rooms of earlier layers.
set(HEDDLE_LAYERS support device ptx analysis abi jit cache engine check+profile cudart tune
                  preload report cli)

# heddle_room(NAME [LIBRARIES ...] [EXCLUDE ...]) makes heddle_NAME from the folder's C files.
function(heddle_room name)
    cmake_parse_arguments(ROOM "" "" "LIBRARIES;EXCLUDE" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    foreach(pattern IN LISTS ROOM_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "^${pattern}")
    endforeach()
    add_library(heddle_${name} STATIC ${sources})
    target_include_directories(heddle_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(heddle_${name} PUBLIC ${ROOM_LIBRARIES})
endfunction()

function(heddle_add_rooms)
    string(REPLACE "+" ";" rooms "${HEDDLE_LAYERS}")
    foreach(room IN LISTS rooms)
        add_subdirectory(src/${room})
    endforeach()
    add_custom_target(layering ALL VERBATIM
        COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/src "-DLAYERS=${HEDDLE_LAYERS}"
                -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
endfunction()
