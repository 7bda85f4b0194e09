// An empty library whose own name is the driver's. It is preloaded and depends on the shim, so a
// program that opens the driver gets the shim's functions, whatever its search path.
typedef int nothing;
