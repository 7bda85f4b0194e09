// Inputs and plain C for tiny.cuh and chain.cuh.
#include "kernels/workload.h"

enum { TINY_THREADS = 32, CHAIN_THREADS = 256, CHAIN_LINKS = 7 };

// The size is the number of blocks.
void tiny_prepare(struct job *job, int size) {
    job_zeros(job, TINY_THREADS, sizeof(int));
    job_cover(job, TINY_THREADS, 1, 1, TINY_THREADS, 1, 1);
    job->grid[0] = size;
}

void tiny_plain(const struct job *job) {
    int *out = job->buffers[0].data;
    for (int i = 0; i < TINY_THREADS; i++) out[i] = i;
}

void chain_prepare(struct job *job, int size) {
    int count = CHAIN_THREADS;
    while (count < size) count *= 2;
    job_integers(job, count, 1 << 30);
    job_zeros(job, count, sizeof(unsigned));
    job_scalar(job, count - 1);
    job_cover(job, count, 1, 1, CHAIN_THREADS, 1, 1);
}

void chain_plain(const struct job *job) {
    const unsigned *in = job->buffers[0].data;
    unsigned *out = job->buffers[1].data;
    int mask = job->scalars[0];
    for (int i = 0; i <= mask; i++) {
        unsigned value = i;
        out[i] = 0;
        for (int link = 0; link < CHAIN_LINKS; link++) {
            value = value * 31 + in[(i + link) & mask];
            if (value % 8 == 3) out[i] += value >> 5;
        }
    }
}
