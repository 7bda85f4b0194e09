if(TARGET heddle_engine)
    heddle_room(cudart LIBRARIES heddle_engine heddle_cache heddle_ptx heddle_device cuda_headers)
endif()
