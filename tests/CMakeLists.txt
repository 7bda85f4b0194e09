# tests/unit/ROOM/NAME.c is a cmocka program linked with that room.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*/*.c)
foreach(path IN LISTS unit_tests)
    get_filename_component(room ${path} DIRECTORY)
    get_filename_component(name ${path} NAME_WE)
    add_executable(test_${room}_${name} unit/${path})
    target_include_directories(test_${room}_${name} PRIVATE unit)
    target_link_libraries(test_${room}_${name} heddle_${room} cmocka)
    add_test(NAME unit/${room}/${name} COMMAND test_${room}_${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
