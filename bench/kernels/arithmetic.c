// Inputs and plain C for arithmetic.cuh.
#include "kernels/workload.h"

#include <math.h>

#define FUNCTION static inline
#include "kernels/formulas.h"

void mandelbrot_prepare(struct job *job, int size) {
    job_zeros(job, (size_t)size * size, sizeof(int));
    job_scalar(job, size);
    job_cover(job, size, size, 1, 16, 16, 1);
}

void mandelbrot_plain(const struct job *job) {
    int *steps = job->buffers[0].data;
    int side = job->scalars[0];
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) steps[y * side + x] = escape_time(x, y, side);
}

void nbody_prepare(struct job *job, int size) {
    int count = (size + 255) / 256 * 256;
    job_floats(job, (size_t)count * 4, 0, 1);
    job_zeros(job, (size_t)count * 3, sizeof(float));
    job_scalar(job, count);
    job_cover(job, count, 1, 1, 256, 1, 1);
}

void nbody_plain(const struct job *job) {
    const float(*bodies)[4] = job->buffers[0].data;
    float *pulls = job->buffers[1].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        float x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
        for (int j = 0; j < count; j++) {
            float dx = bodies[j][0] - bodies[i][0], dy = bodies[j][1] - bodies[i][1];
            float dz = bodies[j][2] - bodies[i][2];
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
            float pull = bodies[j][3] * inverse * inverse * inverse;
            x += dx * pull;
            y += dy * pull;
            z += dz * pull;
        }
        pulls[3 * i] = x / count;
        pulls[3 * i + 1] = y / count;
        pulls[3 * i + 2] = z / count;
    }
}

void black_scholes_prepare(struct job *job, int size) {
    job_floats(job, size, 5, 30);
    job_floats(job, size, 1, 100);
    job_floats(job, size, 0.25F, 10);
    job_zeros(job, size, sizeof(float));
    job_scalar(job, size);
    job_cover(job, size, 1, 1, 128, 1, 1);
}

void black_scholes_plain(const struct job *job) {
    const float *prices = job->buffers[0].data, *strikes = job->buffers[1].data;
    const float *years = job->buffers[2].data;
    float *calls = job->buffers[3].data;
    int count = job->scalars[0];
#pragma omp parallel for
    for (int i = 0; i < count; i++) calls[i] = call_price(prices[i], strikes[i], years[i]);
}

void ripples_prepare(struct job *job, int size) {
    mandelbrot_prepare(job, size);
}

void ripples_plain(const struct job *job) {
    float *heights = job->buffers[0].data;
    int side = job->scalars[0];
#pragma omp parallel for
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) heights[y * side + x] = ripple_height(x, y);
}
