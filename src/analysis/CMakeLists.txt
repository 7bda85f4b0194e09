heddle_layer(analysis LIBRARIES heddle_ssa)
