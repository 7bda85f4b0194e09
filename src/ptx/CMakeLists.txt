heddle_layer(ptx LIBRARIES heddle_support heddle_device)
