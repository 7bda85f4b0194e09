heddle_room(ptx LIBRARIES heddle_support heddle_device zstd lz4)
