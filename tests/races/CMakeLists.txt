# The unit tests of device memory and streams once more, under ThreadSanitizer.
if(HEDDLE_SANITIZE)
    return()
endif()

set(sources engine/host_memory.c engine/intervals.c engine/memory.c engine/streams.c
            support/arena.c support/base.c support/error.c support/list.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(race_checked STATIC ${sources})
target_include_directories(race_checked PUBLIC ${PROJECT_SOURCE_DIR}/src ../unit)
target_compile_options(race_checked PUBLIC -fsanitize=thread)
target_link_options(race_checked PUBLIC -fsanitize=thread)

foreach(name memory streams)
    add_executable(test_races_${name} ../unit/engine/${name}.c)
    target_link_libraries(test_races_${name} race_checked cmocka)
    add_test(NAME races/${name} COMMAND test_races_${name})
    # Older sanitizers cannot start where the kernel randomises addresses more widely.
    set_tests_properties(races/${name} PROPERTIES TIMEOUT 300
                         SKIP_REGULAR_EXPRESSION "unexpected memory mapping")
endforeach()
