heddle_room(analysis LIBRARIES heddle_ptx)
