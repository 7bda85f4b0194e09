heddle_layer(protocol LIBRARIES heddle_support)
