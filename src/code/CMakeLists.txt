heddle_layer(code LIBRARIES heddle_cache heddle_binary)
