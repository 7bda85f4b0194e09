heddle_layer(ssa LIBRARIES heddle_ir)
