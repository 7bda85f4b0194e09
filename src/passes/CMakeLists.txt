heddle_layer(passes LIBRARIES heddle_analysis)
