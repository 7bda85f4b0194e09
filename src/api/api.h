// CUDA's two APIs, as the library that enters the user's program sees them.
#pragma once

#include "runtime/runtime.h"

typedef void api_function(void);

// Call it once, before any entry point. Those have no argument by which to find their runtime.
void api_serve(struct runtime *runtime);

// Heddle's version of an exported function of NVIDIA's runtime or driver, with the signature that
// it has in CUDA `major` (12 or 13). Null if Heddle lacks it.
api_function *api_find(const char *symbol, unsigned major);

// What a function that Heddle lacks should do. Tells the command, which will exit 125, and
// returns "not supported", which cudaGetLastError then gives too.
int api_refuse(const char *name, const struct error *error);
