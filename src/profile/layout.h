// How a request's lanes lie in memory, in the terms that the kernel's author thinks in.
#pragma once

#include "profile/counters.h"
#include "support/units.h"

enum layout_kind {
    LAYOUT_DENSE,   // neighbouring threads have the same or neighbouring elements
    LAYOUT_ROWS,    // so they do within a row of the block, but the warp holds several rows
    LAYOUT_GAPS,    // so they would, but threads in between take no part
    LAYOUT_STRIDED, // neighbouring threads are a fixed distance apart
    LAYOUT_SCATTERED,
};

struct layout {
    enum layout_kind kind;
    uint64_t stride; // bytes between neighbouring threads, or with LAYOUT_ROWS between rows
    unsigned rows;   // of the block, among the lanes that take part
};

struct layout layout_of(const struct request_example *example, const uint32_t block[3]);
// "640 floats"; "7 elements" of a type without such a name; "28 bytes" if not whole elements.
struct quantity layout_distance(const struct request_example *example, uint64_t bytes);
