# find_package(heddle) defines heddle::heddle, the library, and heddle::command, the program.
#
# find_package(heddle REQUIRED COMPONENTS check) also makes CTest start the executables that are
# added after it under `heddle check`; COMPONENTS run does so under `heddle run`. HEDDLE_OPTIONS is
# a list of options for either.
get_filename_component(_heddle_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH) # /lib may be a link
get_filename_component(_heddle_prefix "${_heddle_prefix}/../../.." ABSOLUTE)

if(NOT TARGET heddle::heddle)
    add_library(heddle::heddle STATIC IMPORTED)
    set_target_properties(heddle::heddle PROPERTIES
        IMPORTED_LOCATION "${_heddle_prefix}/lib/libheddle.a"
        INTERFACE_INCLUDE_DIRECTORIES "${_heddle_prefix}/include"
        INTERFACE_LINK_LIBRARIES m)
    add_executable(heddle::command IMPORTED)
    set_target_properties(heddle::command PROPERTIES
        IMPORTED_LOCATION "${_heddle_prefix}/bin/heddle")
endif()

foreach(_heddle_component IN LISTS heddle_FIND_COMPONENTS)
    set(_heddle_launcher "${_heddle_prefix}/bin/heddle" ${_heddle_component} ${HEDDLE_OPTIONS})
    if(NOT _heddle_component MATCHES "^(check|run)$")
        set(heddle_FOUND FALSE)
        set(heddle_NOT_FOUND_MESSAGE "Heddle's components are check and run.")
    elseif(CMAKE_VERSION VERSION_GREATER_EQUAL 3.29)
        set(CMAKE_TEST_LAUNCHER ${_heddle_launcher})
    else()
        set(CMAKE_CROSSCOMPILING_EMULATOR ${_heddle_launcher})
    endif()
endforeach()
unset(_heddle_launcher)
unset(_heddle_prefix)
