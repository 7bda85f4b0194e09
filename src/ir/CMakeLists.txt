heddle_layer(ir LIBRARIES heddle_ptx)
