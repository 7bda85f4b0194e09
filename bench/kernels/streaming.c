// Inputs and plain C for streaming.cuh.
#include "kernels/workload.h"

void vector_add_prepare(struct job *job, int size) {
    job_floats(job, size, 0, 1);
    job_floats(job, size, 0, 1);
    job_zeros(job, size, sizeof(float));
    job_scalar(job, size);
    job_cover(job, size, 1, 1, 256, 1, 1);
}

void vector_add_plain(const struct job *job) {
    const float *a = job->buffers[0].data, *b = job->buffers[1].data;
    float *sum = job->buffers[2].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int i = 0; i < count; i++) sum[i] = a[i] + b[i];
}

void grid_stride_prepare(struct job *job, int size) {
    vector_add_prepare(job, size);
    job->grid[0] = 132 * 8; // what fills an H100
}

void grid_stride_plain(const struct job *job) {
    const float *x = job->buffers[0].data, *y = job->buffers[1].data;
    float *out = job->buffers[2].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int i = 0; i < count; i++) out[i] = 2.5F * x[i] + y[i];
}

void scale_2d_prepare(struct job *job, int size) {
    job_image(job, size, 16, 16);
}

void scale_2d_plain(const struct job *job) {
    const float *in = job->buffers[0].data;
    float *out = job->buffers[1].data;
    int count = job->scalars[0] * job->scalars[1];
#pragma omp parallel for
    for (int i = 0; i < count; i++) out[i] = 0.5F * in[i];
}

void grayscale_prepare(struct job *job, int size) {
    unsigned char *rgb = job_zeros(job, size, 3);
    for (size_t i = 0; i < (size_t)size * 3; i++) rgb[i] = job_random(job) >> 24;
    job_zeros(job, size, 1);
    job_scalar(job, size);
    job_cover(job, size, 1, 1, 256, 1, 1);
}

void grayscale_plain(const struct job *job) {
    const unsigned char *rgb = job->buffers[0].data;
    unsigned char *gray = job->buffers[1].data;
    int count = job->scalars[0];
#pragma omp parallel for simd
    for (int i = 0; i < count; i++)
        gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}
