heddle_layer(trace LIBRARIES heddle_engine heddle_code heddle_passes heddle_ptx heddle_device
             heddle_support)
