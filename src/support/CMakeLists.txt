heddle_room(support LIBRARIES Threads::Threads m)
