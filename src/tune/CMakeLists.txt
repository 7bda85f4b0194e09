heddle_layer(tune LIBRARIES heddle_rewrite heddle_code heddle_device heddle_engine heddle_profile EXCLUDE gpu/)

# What enters a program on a real GPU. It opens the driver and CUPTI when it runs.
find_path(HEDDLE_CUPTI_HEADERS cupti.h
          HINTS ${HEDDLE_CUDA_ROOT}/include ${HEDDLE_CUDA_ROOT}/extras/CUPTI/include)
if(HEDDLE_CUPTI_HEADERS)
    file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.c)
    add_library(heddle_gpu MODULE ${gpu_sources})
    target_include_directories(heddle_gpu SYSTEM PRIVATE ${HEDDLE_CUPTI_HEADERS})
    target_link_libraries(heddle_gpu PRIVATE heddle_tune cuda_headers)
    target_link_options(heddle_gpu PRIVATE -Wl,--as-needed,--exclude-libs,ALL,-z,nodelete)
    set_target_properties(heddle_gpu PROPERTIES OUTPUT_NAME heddle-gpu
                          LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_PRIVATE_DIR})
else()
    message(STATUS "The CUDA toolkit has no CUPTI: tune and compare will only estimate")
endif()
