// The benchmark's kernels. GROUP.cuh holds their text for CUDA and OpenCL; GROUP.c holds their
// inputs, their launch shapes, and the same computation in plain C.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_BUFFERS = 5, MOST_SCALARS = 3 };

struct buffer {
    void *data;
    size_t bytes;
};

// One launch. The kernel takes the buffers, of which the last is its output, and then the scalars.
struct job {
    struct buffer buffers[MOST_BUFFERS];
    int scalars[MOST_SCALARS];
    int buffer_count, scalar_count;
    unsigned grid[3], block[3];
    uint64_t random_state;
};

enum trait {
    CORE = 1 << 0,          // one of the six kernels that have a target against PoCL
    STREAMING = 1 << 1,     // bound by memory bandwidth
    COMPUTE_BOUND = 1 << 2, // should scale with the number of threads
    ACCUMULATES = 1 << 3,   // adds to its output, which must be cleared before each launch
    FLOAT_OUTPUT = 1 << 4,  // rounding may differ
    CHAOTIC = 1 << 5,       // a few results may differ altogether
    PROBE = 1 << 6,         // measures an overhead, and has no place among the kernels
};

struct workload {
    const char *name, *group;
    unsigned traits;
    int size; // elements, or the side of a square or cube
    void (*prepare)(struct job *job, int size);
    void (*run_plain)(const struct job *job);
};

// Null past the last, and for an unknown name.
const struct workload *workload_at(size_t index);
const struct workload *workload_named(const char *name);

// Each adds a buffer: of zeros, of floats from `low` to `high`, or of integers below `bound`.
void *job_zeros(struct job *job, size_t count, size_t size);
float *job_floats(struct job *job, size_t count, float low, float high);
int *job_integers(struct job *job, size_t count, int bound);
uint32_t job_random(struct job *job);
void job_scalar(struct job *job, int value);
// Sets a grid of such blocks that covers width x height x depth threads.
void job_cover(struct job *job, int width, int height, int depth, int block_x, int block_y,
               int block_z);
// A square of floats in and another out, its width and height, and a thread for each element.
void job_image(struct job *job, int side, int block_x, int block_y);
void job_release(struct job *job);

#define WORKLOAD(name, ...)                                                                        \
    void name##_prepare(struct job *job, int size);                                                \
    void name##_plain(const struct job *job);
#include "kernels/workloads.def"
#undef WORKLOAD
