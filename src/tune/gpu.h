// What replaying one launch needs of a GPU. The driver provides it, and so do tests.
#pragma once

#include "tune/candidates.h"

enum gpu_outcome { GPU_DONE, GPU_REFUSED, GPU_FAULTED };

// Calls take effect in order. After a fault, every call fails and `failure` says why.
struct gpu {
    // Zero when the memory is full.
    uint64_t (*allocate)(struct gpu *gpu, uint64_t size);
    void (*release)(struct gpu *gpu, uint64_t address);
    void (*copy)(struct gpu *gpu, uint64_t target, uint64_t source, uint64_t size);
    bool (*read)(struct gpu *gpu, void *target, uint64_t source, uint64_t size);
    bool (*equal)(struct gpu *gpu, uint64_t left, uint64_t right, uint64_t size);
    // Runs the launch as this candidate, and waits for it.
    enum gpu_outcome (*run)(struct gpu *gpu, const struct candidate *candidate, double *time_us);
    // Waits for all that was asked. Null if it succeeded; otherwise the driver's words.
    const char *(*failure)(struct gpu *gpu);
    uint64_t (*clock_ns)(struct gpu *gpu);
};
