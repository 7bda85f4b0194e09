// An empty library whose own name is the driver's. It is preloaded and depends on the door, so a
// program that opens the driver gets the door's functions, whatever its search path.
typedef int nothing;
