heddle_room(cache LIBRARIES heddle_support)
