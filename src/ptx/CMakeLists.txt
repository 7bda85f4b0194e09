heddle_room(ptx LIBRARIES heddle_support zstd lz4)
