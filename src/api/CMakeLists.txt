include(driver/Headers.cmake)
heddle_layer(api LIBRARIES heddle_runtime)
target_include_directories(heddle_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Nothing refers to the tables' rows by name, so the linker must be handed every object.
target_sources(heddle_api INTERFACE $<TARGET_OBJECTS:heddle_api>)
