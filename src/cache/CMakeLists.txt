heddle_layer(cache LIBRARIES heddle_binary)
