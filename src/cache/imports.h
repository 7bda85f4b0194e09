// The few C library functions that a compiled kernel may call.
#pragma once

#include "support/base.h"

// Zero for any other name.
uintptr_t imports_find(const char *name);
