#include "kernels/workload.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };

static const struct workload workloads[] = {
#define WORKLOAD(name, group, traits, size)                                                        \
    {#name, #group, traits, size, name##_prepare, name##_plain},
#include "kernels/workloads.def"
#undef WORKLOAD
};

const struct workload *workload_at(size_t index) {
    return index < sizeof workloads / sizeof *workloads ? &workloads[index] : NULL;
}

const struct workload *workload_named(const char *name) {
    for (size_t i = 0; workload_at(i); i++)
        if (strcmp(workloads[i].name, name) == 0) return &workloads[i];
    return NULL;
}

void *job_zeros(struct job *job, size_t count, size_t size) {
    assert(job->buffer_count < MOST_BUFFERS);
    void *data = NULL;
    if (posix_memalign(&data, PAGE_BYTES, count * size) != 0) {
        fprintf(stderr, "no memory for a buffer of %zu bytes\n", count * size);
        exit(EXIT_FAILURE);
    }
    job->buffers[job->buffer_count++] = (struct buffer){data, count * size};
    return memset(data, 0, count * size);
}

uint32_t job_random(struct job *job) {
    job->random_state = job->random_state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(job->random_state >> 32);
}

float *job_floats(struct job *job, size_t count, float low, float high) {
    float *values = job_zeros(job, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = low + (high - low) * (float)(job_random(job) >> 8) * 0x1p-24F;
    return values;
}

int *job_integers(struct job *job, size_t count, int bound) {
    int *values = job_zeros(job, count, sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = (int)((uint64_t)job_random(job) * bound >> 32);
    return values;
}

void job_scalar(struct job *job, int value) {
    assert(job->scalar_count < MOST_SCALARS);
    job->scalars[job->scalar_count++] = value;
}

void job_cover(struct job *job, int width, int height, int depth, int block_x, int block_y,
               int block_z) {
    const int threads[] = {width, height, depth}, block[] = {block_x, block_y, block_z};
    for (int axis = 0; axis < 3; axis++) {
        job->block[axis] = block[axis];
        job->grid[axis] = (threads[axis] + block[axis] - 1) / block[axis];
    }
}

void job_release(struct job *job) {
    for (int i = 0; i < job->buffer_count; i++) free(job->buffers[i].data);
}

void job_image(struct job *job, int side, int block_x, int block_y) {
    job_floats(job, (size_t)side * side, 0, 1);
    job_zeros(job, (size_t)side * side, sizeof(float));
    job_scalar(job, side);
    job_scalar(job, side);
    job_cover(job, side, side, 1, block_x, block_y, 1);
}
