heddle_layer(device LIBRARIES heddle_support ${CMAKE_DL_LIBS} m)
target_link_libraries(heddle_device PRIVATE cuda_headers)

# libheddle is the public part of this layer, which needs nothing but the C library.
add_library(heddle_library STATIC choose.c names.c occupancy.c shape.c table.c validity.c)
set_target_properties(heddle_library PROPERTIES OUTPUT_NAME heddle PUBLIC_HEADER heddle.h
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(heddle_library
    PRIVATE ${PROJECT_SOURCE_DIR}/src
    INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
configure_file(heddle.h ${PROJECT_BINARY_DIR}/include/heddle.h COPYONLY)
