// Inputs and plain C for cooperative.cuh.
#include "kernels/workload.h"

#include <string.h>

enum { BLOCK = 256 };

static int whole_blocks(int size) {
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static void prepare_floats(struct job *job, int count, int outputs) {
    job_floats(job, count, 0, 1);
    job_zeros(job, outputs, sizeof(float));
    job_scalar(job, count);
    job_cover(job, count, 1, 1, BLOCK, 1, 1);
}

void reduce_prepare(struct job *job, int size) {
    prepare_floats(job, whole_blocks(size), whole_blocks(size) / BLOCK);
}

void reduce_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *sums = job->buffers[1].data;
    int blocks = job->scalars[0] / BLOCK;
#pragma omp parallel for
    for (int block = 0; block < blocks; block++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < BLOCK; i++) sum += in[block * BLOCK + i];
        sums[block] = sum;
    }
}

void reduce_shuffle_prepare(struct job *job, int size) {
    reduce_prepare(job, size);
}

void reduce_shuffle_plain(const struct job *job) {
    reduce_plain(job);
}

void scan_prepare(struct job *job, int size) {
    prepare_floats(job, whole_blocks(size), whole_blocks(size));
}

void scan_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int start = 0; start < count; start += BLOCK) {
        float sum = 0;
        for (int i = start; i < start + BLOCK; i++) out[i] = sum += in[i];
    }
}

void scan_shuffle_prepare(struct job *job, int size) {
    scan_prepare(job, size);
}

void scan_shuffle_plain(const struct job *job) {
    scan_plain(job);
}

void bitonic_sort_prepare(struct job *job, int size) {
    job_integers(job, whole_blocks(size), 1 << 30);
    job_zeros(job, whole_blocks(size), sizeof(int));
    job_cover(job, size, 1, 1, BLOCK, 1, 1);
}

static void merge_step(int *keys, int run, int step) {
    for (int start = 0; start < BLOCK; start += 2 * step) {
        for (int i = start; i < start + step; i++) {
            int low = keys[i] < keys[i + step] ? keys[i] : keys[i + step];
            int high = keys[i] < keys[i + step] ? keys[i + step] : keys[i];
            keys[i] = start & run ? high : low;
            keys[i + step] = start & run ? low : high;
        }
    }
}

void bitonic_sort_plain(const struct job *job) {
    const int *in = job->buffers[0].data;
    int *out = job->buffers[1].data;
    int count = (int)job->grid[0] * BLOCK;
#pragma omp parallel for
    for (int start = 0; start < count; start += BLOCK) {
        memcpy(out + start, in + start, BLOCK * sizeof *in);
        for (int run = 2; run <= BLOCK; run *= 2)
            for (int step = run / 2; step > 0; step /= 2) merge_step(out + start, run, step);
    }
}
