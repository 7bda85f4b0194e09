// Kernels that compute much and move little, in every type, with short and long dependent chains.
#include "corpus.cuh"

#include <cstdint>

template <class T, int CHAINS> __global__ void chains(const float *a, float *out, int turns) {
    T values[CHAINS], factor = a[X];
    for (int k = 0; k < CHAINS; k++) values[k] = k;
    for (int turn = 0; turn < turns; turn++)
        for (int k = 0; k < CHAINS; k++) values[k] = values[k] * factor + factor;
    for (int k = 1; k < CHAINS; k++) values[0] += values[k];
    out[X] = (float)values[0];
}
#define ITERATE(name, T, step)                                                                     \
    __global__ void name(const float *a, float *out, int turns) {                                  \
        T x = T(a[X] * 100 + 1), y = T(a[X + 1] * 100 + 2);                                        \
        for (int turn = 0; turn < turns; turn++) x = (step);                                       \
        out[X] = (float)(x + y);                                                                   \
    }
ITERATE(quotients, float, 1 + y / x)
ITERATE(roots, float, sqrtf(x + y))
ITERATE(fast_functions, float, __expf(__sinf(x)) + __logf(y + x))
ITERATE(sines, float, sinf(x) + cosf(y + x))
ITERATE(powers, float, powf(x + y, 0.3f) + tanhf(x))
ITERATE(roundings, float, floorf(x * 0.37f) + (float)(int)(y + x * 0.1f))
ITERATE(double_quotients, double, 1 + y / x)
ITERATE(double_roots, double, sqrt(x + y))
ITERATE(double_functions, double, exp(sin(x)) + log(y + x))
ITERATE(mixed_precision, float, x * 0.3 + y * 0.1)
ITERATE(remainders, int, (x * 7 + turn) % y + (x + 1000) / y)
ITERATE(long_remainders, uint64_t, (x * 6364136223846793005ULL + 1) % (y << 30 | 1))
ITERATE(long_products, uint64_t, (x ^ x >> 29) * 0xbf58476d1ce4e5b9ULL + y)
ITERATE(bit_counts, unsigned, __brev(x + y) + __popc(x) + __clz(x))
ITERATE(hashes, unsigned, mix(x + y))

__global__ void half_pairs(const float *a, half2 *out, int turns) {
    half2 x = __float2half2_rn(a[X]), y = x, z = x;
    for (int turn = 0; turn < turns; turn++) {
        y = __hfma2(y, x, x);
        z = __hfma2(z, x, y);
    }
    out[X] = z;
}
__global__ void cipher(const unsigned *keys, unsigned *out, int rounds) {
    unsigned s[4] = {keys[X], 1, 2, (unsigned)X};
    for (int round = 0; round < rounds; round++)
        for (int k = 0; k < 4; k++) {
            s[k] += s[(k + 1) % 4] ^ (s[(k + 2) % 4] & ~s[(k + 3) % 4]);
            s[k] = (s[k] << (7 + k) | s[k] >> (25 - k)) + s[(k + 1) % 4] + round;
        }
    out[X] = s[0] ^ s[3];
}
template <class T> __global__ void mandelbrot(int *out, int n, int limit) {
    T left = T(3) * X / n - 2, top = T(3) * Y / n - T(1.5), x = 0, y = 0;
    int turn = 0;
    for (; turn < limit && x * x + y * y < 4; turn++) {
        T next = x * x - y * y + left;
        y = 2 * x * y + top;
        x = next;
    }
    out[Y * n + X] = turn;
}
__device__ void pull(float4 self, float4 other, float3 &force) {
    float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
    float inverse = rsqrtf(x * x + y * y + z * z + 1e-4f),
          scale = other.w * inverse * inverse * inverse;
    force = make_float3(force.x + x * scale, force.y + y * scale, force.z + z * scale);
}
__global__ void gravity(const float4 *bodies, float3 *out, int n) {
    float3 force = {};
    for (int i = 0; i < n; i++) pull(bodies[X], bodies[i], force);
    out[X] = force;
}
__global__ void gravity_tiles(const float4 *bodies, float3 *out, int n) {
    __shared__ float4 tile[256];
    float4 self = bodies[X];
    float3 force = {};
    for (int first = 0; first < n; first += 256) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < 256; i++) pull(self, tile[i], force);
        __syncthreads();
    }
    out[X] = force;
}
__constant__ float4 atoms[1024];
__global__ void potential(float *out, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) {
        float x = atoms[i].x - X, y = atoms[i].y - 1;
        sum += atoms[i].w / sqrtf(x * x + y * y + atoms[i].z + 1);
    }
    out[X] = sum;
}
template <class T> __global__ void price_options(const float *a, const float *b, float *out) {
    T spot = a[X] * 50 + 50, years = b[X] + T(0.1), spread = T(0.3) * sqrt(years);
    T d = (log(spot / 70) + T(0.065) * years) / spread;
    out[X] = spot * erfc(-d) - 70 * exp(T(-0.02) * years) * erfc(spread - d);
}
__global__ void gelu(const float *a, float *out) {
    float x = a[X];
    out[X] = 0.5f * x * (1 + tanhf(0.79788f * (x + 0.044715f * x * x * x)));
}
__global__ void random_walk(float *out, int steps) {
    unsigned state = mix(X + 1);
    float price = 1;
    for (int step = 0; step < steps; step++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        float u = (float)(state >> 16) / 65536 + 1e-6f, v = (float)(state & 0xffff) / 65536;
        price *= expf(0.01f * sqrtf(-2 * logf(u)) * cospif(2 * v));
    }
    out[X] = price;
}
__global__ void lorenz(const float *a, float *out, int steps) {
    double x = a[X], y = 1, z = 20;
    for (int step = 0; step < steps; step++) {
        double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 2.6 * z;
        x += 0.001 * dx, y += 0.001 * dy, z += 0.001 * dz;
    }
    out[X] = (float)x;
}
__global__ void fourier(const float *a, float2 *out, int n) {
    float2 sum = {};
    for (int k = 0; k < n; k++) {
        float sine, cosine;
        sincosf(-6.2831853f * (float)(k * X % n) / n, &sine, &cosine);
        sum = make_float2(sum.x + a[k] * cosine, sum.y + a[k] * sine);
    }
    out[X] = sum;
}
__global__ void cast_rays(const float4 *spheres, float *out, int n, int count) {
    float x = (float)X / n, y = (float)Y / n, nearest = 10, shade = 0;
    for (int i = 0; i < count; i++) {
        float4 sphere = spheres[i];
        float depth =
            0.02f * sphere.w - (x - sphere.x) * (x - sphere.x) - (y - sphere.y) * (y - sphere.y);
        if (depth > 0 && sphere.z - sqrtf(depth) < nearest) {
            nearest = sphere.z - sqrtf(depth);
            shade = powf(depth / sphere.w, 0.4f);
        }
    }
    out[Y * n + X] = shade;
}

void launch_all() {
    using Iterating = void(const float *, float *, int);
    Iterating *const quick[] = {chains<float, 1>,  chains<float, 8>,    chains<double, 1>,
                                chains<double, 4>, chains<unsigned, 4>, mixed_precision,
                                long_products,     bit_counts,          hashes,
                                roundings,         fast_functions};
    Iterating *const slow[] = {
        quotients,        roots,      sines,          powers, double_quotients, double_roots,
        double_functions, remainders, long_remainders};
    for (Iterating *kernel : quick) {
        LAUNCH(kernel, 16, 32, a, out, 2000);
        LAUNCH(kernel, 132, 256, a, out, 1000);
        LAUNCH(kernel, 2000, 256, a, out, 200);
    }
    for (Iterating *kernel : slow) {
        LAUNCH(kernel, 16, 32, a, out, 200);
        LAUNCH(kernel, 132, 256, a, out, 100);
        LAUNCH(kernel, 2000, 256, a, out, 20);
    }
    for (int blocks : {64, 1500}) {
        LAUNCH(half_pairs, blocks, 256, a, as<half2>(out), 400);
        LAUNCH(cipher, blocks, 256, keys, as<unsigned>(out), 64);
        LAUNCH(potential, blocks, 128, out, 200);
        LAUNCH(random_walk, blocks, 128, out, 50);
        LAUNCH(lorenz, blocks, 128, a, out, 500);
    }
    for (int n : {256, 1024}) {
        const dim3 square(16, 16);
        LAUNCH(mandelbrot<float>, cover(n, n, square), square, as<int>(out), n, 500);
        LAUNCH(mandelbrot<double>, cover(n, n, square), square, as<int>(out), n, 200);
        LAUNCH(cast_rays, cover(n, n, square), square, as<float4>(a), out, n, 40);
        LAUNCH(gravity, n / 16, 128, as<float4>(a), as<float3>(out), 8 * n);
        LAUNCH(gravity_tiles, n / 4, 256, as<float4>(a), as<float3>(out), 1024);
        LAUNCH(fourier, n / 16, 64, a, as<float2>(out), 2 * n);
    }
    for (int n : {128 * K, 2 * M}) {
        LAUNCH(price_options<float>, n / 256, 256, a, b, out);
        LAUNCH(price_options<double>, n / 512, 256, a, b, out);
        LAUNCH(gelu, n / 128, 256, a, out);
    }
}
