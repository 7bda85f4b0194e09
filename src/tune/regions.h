// Which of a program's memory a launch touches: what must be saved, and how much it moves.
#pragma once

#include "analysis/freedom.h"

struct region {
    uint64_t address, size;
    bool host_visible; // managed, pinned or registered
    bool foreign;      // belongs to another GPU
    bool written;      // set by footprint_mark_written: the launch may write here
};

struct regions {
    struct region *items;
    size_t count, capacity;
};

struct region *regions_find(const struct regions *regions, uint64_t address);

// One launch's memory.
struct footprint {
    const struct shape_freedom *freedom;
    const uint64_t *addresses; // of each of the facts' arrays
    struct regions regions;    // all that the program has
};

// A 64-bit argument that is added to a pointer may be a plain offset.
static inline bool could_be_pointer(uint64_t value) {
    return value >= UINT64_C(1) << 32 && value < UINT64_C(1) << 57;
}

// The address that an argument's array was given, which may be no pointer at all.
uint64_t array_argument(const struct array_use *array, const void *arguments);
// Marks the regions that the launch may write. Null if saving them lets it be undone; otherwise
// completes "the kernel ...".
const char *footprint_mark_written(struct footprint *footprint);
// Bytes read plus bytes written, were each moved once. An array that is reached in a loop counts to
// the end of its allocation. Zero if some accesses cannot be traced to an array.
double footprint_bytes(const struct footprint *footprint);
