// Inputs and plain C for matrices.cuh. The C follows each kernel's own order of work.
#include "kernels/workload.h"

void transpose_tiled_prepare(struct job *job, int size) {
    job_image(job, (size + 31) / 32 * 32, 32, 32);
    job->block[1] = 8; // each thread moves four rows
}

void transpose_tiled_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int width = job->scalars[0], height = job->scalars[1];
#pragma omp parallel for
    for (int top = 0; top < height; top += 32) {
        for (int left = 0; left < width; left += 32) {
            float tile[32][32];
            for (int y = 0; y < 32; y++)
                for (int x = 0; x < 32; x++) tile[y][x] = in[(top + y) * width + left + x];
            for (int x = 0; x < 32; x++)
                for (int y = 0; y < 32; y++) out[(left + x) * height + top + y] = tile[y][x];
        }
    }
}

void matmul_prepare(struct job *job, int size) {
    job_floats(job, (size_t)size * size, 0, 1);
    job_floats(job, (size_t)size * size, 0, 1);
    job_zeros(job, (size_t)size * size, sizeof(float));
    job_scalar(job, size);
    job_cover(job, size, size, 1, 16, 16, 1);
}

void matmul_plain(const struct job *job) {
    const float *a = job->buffers[0].data, *b = job->buffers[1].data;
    float *product = job->buffers[2].data;
    int side = job->scalars[0];
#pragma omp parallel for
    for (int row = 0; row < side; row++) {
        for (int column = 0; column < side; column++) {
            float sum = 0;
            for (int k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
            product[row * side + column] = sum;
        }
    }
}

void matmul_tiled_prepare(struct job *job, int size) {
    matmul_prepare(job, (size + 15) / 16 * 16);
}

void matmul_tiled_plain(const struct job *job) {
    const float *a = job->buffers[0].data, *b = job->buffers[1].data;
    float *product = job->buffers[2].data;
    int side = job->scalars[0];
#pragma omp parallel for
    for (int top = 0; top < side; top += 16) {
        for (int left = 0; left < side; left += 16) {
            float sums[16][16] = {{0}};
            for (int start = 0; start < side; start += 16)
                for (int y = 0; y < 16; y++)
                    for (int k = start; k < start + 16; k++)
                        for (int x = 0; x < 16; x++)
                            sums[y][x] += a[(top + y) * side + k] * b[k * side + left + x];
            for (int y = 0; y < 16; y++)
                for (int x = 0; x < 16; x++) product[(top + y) * side + left + x] = sums[y][x];
        }
    }
}
