heddle_layer(support LIBRARIES Threads::Threads m)
