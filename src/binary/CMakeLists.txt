heddle_layer(binary LIBRARIES heddle_ptx zstd lz4)
