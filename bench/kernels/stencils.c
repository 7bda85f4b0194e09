// Inputs and plain C for stencils.cuh.
#include "kernels/workload.h"

#include <math.h>

void stencil_prepare(struct job *job, int size) {
    job_image(job, size, 16, 16);
}

void stencil_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int width = job->scalars[0], height = job->scalars[1];
#pragma omp parallel for
    for (int y = 1; y < height - 1; y++)
        for (int i = y * width + 1; i < (y + 1) * width - 1; i++)
            out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

void convolution_prepare(struct job *job, int size) {
    job_image(job, size, 32, 8);
}

static int clamp(int value, int count) {
    return value < 0 ? 0 : value >= count ? count - 1 : value;
}

void convolution_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int width = job->scalars[0], height = job->scalars[1];
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += in[clamp(y + dy, height) * width + clamp(x + dx, width)] *
                           (9 - dx * dx - dy * dy);
            out[y * width + x] = sum * (1.0F / 125);
        }
    }
}

void stencil_3d_prepare(struct job *job, int size) {
    job_floats(job, (size_t)size * size * size, 0, 1);
    job_zeros(job, (size_t)size * size * size, sizeof(float));
    job_scalar(job, size);
    job_cover(job, size, size, size, 8, 8, 4);
}

void stencil_3d_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int side = job->scalars[0], plane = side * side;
#pragma omp parallel for
    for (int z = 1; z < side - 1; z++)
        for (int row = z * plane + side; row < (z + 1) * plane - side; row += side)
            for (int i = row + 1; i < row + side - 1; i++)
                out[i] = 0.4F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - side] +
                                                in[i + side] + in[i - plane] + in[i + plane]);
}

void odd_block_prepare(struct job *job, int size) {
    job_image(job, size, 20, 7);
}

void odd_block_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int width = job->scalars[0], height = job->scalars[1];
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        for (int x = 0, i = y * width; x < width; x++, i++) {
            float across = x + 1 < width ? in[i + 1] - in[i] : 0;
            float down = y + 1 < height ? in[i + width] - in[i] : 0;
            out[i] = fabsf(across) + fabsf(down);
        }
    }
}
