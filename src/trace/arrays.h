// Global memory in the program's words: the arrays that a launch is given, and their elements.
#pragma once

#include "engine/host_observer.h"

struct traced_array {
    const char *name;
    uint32_t parameter;        // from 1; zero for a variable
    uint64_t start, low, high; // the pointer, and its allocation
    uint32_t element_size;     // zero unless the kernel's signature tells
    enum ptx_type type;        // of an element or its first member, likewise
};

struct traced_arrays {
    LIST_OF(struct traced_array) all;
    struct memory *memory;
};

struct traced_arrays arrays_of_launch(struct arena *arena, struct memory *memory,
                                      const struct host_launch *launch,
                                      const struct abi_kernel *kernel);
// By a parameter's name or number, or a variable's name. May be null.
const struct traced_array *arrays_find(const struct traced_arrays *arrays, const char *name);
struct traced_array arrays_at(const struct traced_arrays *arrays, uint64_t address);
// "tile" for "_ZZ4rankPiE4tile".
const char *arrays_variable_name(struct arena *arena, const char *mangled);

// Of the array's elements, as a site accesses them.
uint32_t array_element_size(const struct traced_array *array, const struct abi_site *site);
// Appends the number that the bytes hold, or "null" without them.
void array_add_value(struct text *text, const struct traced_array *array,
                     const struct abi_site *site, const uint8_t *bytes);
