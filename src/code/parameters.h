// The names of a kernel's parameters, which only its source has.
#pragma once

#include "abi/kernel.h"
#include "support/words.h"

// Empty if the source is not at hand, or has no definition of the kernel with `count` parameters.
// A parameter that is not a pointer has an empty name, since it may hold several.
struct words parameter_names(struct arena *arena, const struct abi_kernel *kernel,
                             const char *mangled, uint32_t count);
