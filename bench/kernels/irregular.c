// Inputs and plain C for irregular.cuh.
#include "kernels/workload.h"

enum { BINS = 256, TABLE_LENGTH = 1 << 18 };

void histogram_prepare(struct job *job, int size) {
    job_integers(job, size, BINS);
    job_zeros(job, BINS, sizeof(int));
    job_scalar(job, size);
    job_cover(job, size, 1, 1, 256, 1, 1);
}

void histogram_plain(const struct job *job) {
    const int *values = job->buffers[0].data;
    int *bins = job->buffers[1].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
#pragma omp atomic
        bins[values[i]]++;
    }
}

void histogram_shared_prepare(struct job *job, int size) {
    histogram_prepare(job, size);
    job->grid[0] = 132 * 4;
}

void histogram_shared_plain(const struct job *job) {
    const int *values = job->buffers[0].data;
    int *bins = job->buffers[1].data;
    int count = job->scalars[0];
#pragma omp parallel for reduction(+ : bins[:BINS])
    for (int i = 0; i < count; i++) bins[values[i]]++;
}

void gather_prepare(struct job *job, int size) {
    job_floats(job, TABLE_LENGTH, 0, 1);
    job_integers(job, size, TABLE_LENGTH);
    job_zeros(job, size, sizeof(float));
    job_scalar(job, size);
    job_cover(job, size, 1, 1, 256, 1, 1);
}

void gather_plain(const struct job *job) {
    const float *table = job->buffers[0].data;
    const int *indices = job->buffers[1].data;
    float *out = job->buffers[2].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int i = 0; i < count; i++) out[i] = table[indices[i]];
}

void sparse_product_prepare(struct job *job, int size) {
    int *starts = job_zeros(job, (size_t)size + 1, sizeof *starts);
    for (int row = 0; row < size; row++) {
        uint32_t longest = job_random(job) % 16 ? 16 : 64;
        starts[row + 1] = starts[row] + 1 + (int)(job_random(job) % longest);
    }
    job_integers(job, starts[size], size);
    job_floats(job, starts[size], 0, 1);
    job_floats(job, size, 0, 1);
    job_zeros(job, size, sizeof(float));
    job_scalar(job, size);
    job_cover(job, size, 1, 1, 128, 1, 1);
}

void sparse_product_plain(const struct job *job) {
    const int *starts = job->buffers[0].data, *columns = job->buffers[1].data;
    const float *values = job->buffers[2].data, *x = job->buffers[3].data;
    float *y = job->buffers[4].data;
    int rows = job->scalars[0];
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        float sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}
