// Which of a program's memory a launch touches: what must be saved, and how much it moves.
#pragma once

#include "tune/gpu.h"

struct memory_range {
    uint64_t address, size;
    bool host_visible; // managed, pinned or registered
    bool foreign;      // belongs to another GPU
    bool exported;     // another process can reach it
    bool mapped;       // by cuMemMap, so that an array may run on into the next range
    bool written;      // set by launch_memory_mark_written: the launch may write here
};

struct memory_ranges {
    struct memory_range *items;
    size_t count, capacity;
};

struct memory_range *ranges_find(const struct memory_ranges *ranges, uint64_t address);

// One launch's memory.
struct launch_memory {
    const struct shape_equivalence *equivalence;
    const uint64_t *addresses;   // of each of the facts' arrays
    struct memory_ranges ranges; // all that the program has
};

// A 64-bit argument that is added to a pointer may be a plain offset.
static inline bool could_be_pointer(uint64_t value) {
    return value >= UINT64_C(1) << 32 && value < UINT64_C(1) << 57;
}

// The address that an argument's array was given, which may be no pointer at all.
uint64_t array_argument(const struct array_use *array, const void *arguments);
// Marks the ranges that the launch may write. Null if they are all known, and saving them lets it
// be undone; otherwise completes "the kernel ...". The GPU must be idle.
const char *launch_memory_mark_written(struct launch_memory *memory, struct gpu *gpu);
// Bytes read plus bytes written, were each moved once. An array that is reached in a loop counts to
// the end of its allocation. Zero if some accesses cannot be traced to an array.
double launch_memory_bytes(const struct launch_memory *memory);
