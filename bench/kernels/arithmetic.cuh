// Kernels that compute far more than they move.
#include "formulas.h"

KERNEL mandelbrot(GLOBAL int *steps, int side) {
    int x = INDEX_X, y = INDEX_Y;
    if (x < side && y < side) steps[y * side + x] = escape_time(x, y, side);
}

// Bodies are x, y, z and mass; their number is a multiple of the block's 256 threads.
KERNEL nbody(GLOBAL const float4 *bodies, GLOBAL float *pulls, int count) {
    SHARED float4 tile[256];
    int i = INDEX_X;
    float4 own = bodies[i];
    float x = 0, y = 0, z = 0;
    for (int start = 0; start < count; start += 256) {
        tile[THREAD_X] = bodies[start + THREAD_X];
        BARRIER();
        for (int j = 0; j < 256; j++) {
            float dx = tile[j].x - own.x, dy = tile[j].y - own.y, dz = tile[j].z - own.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float pull = tile[j].w * inverse * inverse * inverse;
            x += dx * pull;
            y += dy * pull;
            z += dz * pull;
        }
        BARRIER();
    }
    pulls[3 * i] = x / count;
    pulls[3 * i + 1] = y / count;
    pulls[3 * i + 2] = z / count;
}

KERNEL black_scholes(GLOBAL const float *prices, GLOBAL const float *strikes,
                     GLOBAL const float *years, GLOBAL float *calls, int count) {
    int i = INDEX_X;
    if (i < count) calls[i] = call_price(prices[i], strikes[i], years[i]);
}

KERNEL ripples(GLOBAL float *heights, int side) {
    int x = INDEX_X, y = INDEX_Y;
    if (x < side && y < side) heights[y * side + x] = ripple_height(x, y);
}
