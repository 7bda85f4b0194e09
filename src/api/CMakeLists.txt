heddle_layer(api LIBRARIES heddle_runtime)

# Nothing refers to the tables' rows by name, so the linker must be handed every object.
target_sources(heddle_api INTERFACE $<TARGET_OBJECTS:heddle_api>)
