heddle_layer(libraries LIBRARIES heddle_api)
# As for the APIs' tables.
target_sources(heddle_libraries INTERFACE $<TARGET_OBJECTS:heddle_libraries>)
