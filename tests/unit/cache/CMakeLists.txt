# The loader is tested on an object from LLVM's own code generator.
find_program(HEDDLE_LLC llc HINTS /usr/lib/llvm-19/bin REQUIRED)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernel.ll)
set(object ${CMAKE_CURRENT_BINARY_DIR}/kernel.o)
add_custom_command(OUTPUT ${object} DEPENDS ${source} VERBATIM
                   COMMAND ${HEDDLE_LLC} -relocation-model=pic -filetype=obj ${source} -o ${object})
add_custom_target(stand_in_object DEPENDS ${object})
foreach(test test_cache_cache test_cache_object)
    add_dependencies(${test} stand_in_object)
    target_compile_definitions(${test} PRIVATE STAND_IN_OBJECT="${object}"
                               STAND_IN_COMPILER="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/compiler")
endforeach()
