// What only a kernel's source, or the client that compiled it, knows of its parameters.
#pragma once

#include "abi/kernel.h"
#include "support/arena.h"

enum kernel_language { LANGUAGE_CUDA, LANGUAGE_NUMBA, LANGUAGE_TRITON };

struct source_parameter {
    const char *name;      // null if it is unknown, or the parameter is no array
    enum ptx_type type;    // of an element, or of its first member
    uint32_t element_size; // zero if that is unknown
};

struct source_signature {
    enum kernel_language language;
    struct source_parameter *parameters; // one for each in the PTX
};

// From a client's hook: a line of "TYPE NAME" for each parameter, with NumPy's types. Thread-safe.
void parameters_describe(const char *mangled, const char *language, const char *lines);
struct source_signature parameters_find(struct arena *arena, const struct abi_kernel *kernel,
                                        const char *mangled, uint32_t count);
