// printf and faults.
#pragma once

#include "probe.cuh"

__global__ void say(int which, int *r) {
    const char *none = (const char *)(size_t)r[1];
    if (which == 0) printf("%*d|%-*d|%.*f|", 5, 1, 4, 2, 2, 3.14159);
    if (which == 2) printf("%s|%5s|%.2s|%c|%%|%p", none, "ab", "abcd", 'x', (void *)0);
    if (which == 3) printf("%a %e %G %F %#x %+i %05o", 1.5, 1e10, 1e-10, 2.5, 255, 3, 8);
    if (which == 4) {
        r[0] = printf("a");
        r[2] = printf("%d%d", 1, 2);
        r[3] = printf(none);
        r[4] = printf("");
    }
    if (which == 5) printf("%y %d|%", 1, 2);
    if (which == 6) printf("%2$d %1$d", 1, 2);
    if (which == 7) printf("%lc|%lf|%llx|%lu|%'d", 65, 1.0, ~0ull, ~0ul, 1234567);
}

static void says(int w) {
    int *r = pinned<int>();
    printed([&] { say<<<1, 1>>>(w, r); });
    if (w == 4) note("%d %d %d %d", r[0], r[2], r[3], r[4]);
}

__device__ __noinline__ int deep(int n) {
    volatile int a[16];
    a[n & 15] = n;
    return n ? deep(n - 1) + a[n & 15] : 0;
}

__global__ void fault(int which, int *p, int n) {
    __shared__ int s[32];
    if (which == 0) assert(!p);
    if (which == 1) __trap();
    if (which == 2) *(volatile int *)((char *)p + n) = 1;
    if (which == 3) {
        ((volatile int *)s)[n] = 1;
        *p = s[0];
    }
    if (which == 4) *p = deep(n);
    if (which == 5) {
        int l[4] = {};
        int *volatile q = l;
        atomicAdd(q, 1);
        *p = l[0];
    }
    if (which == 6) {
        printf("before");
        *(volatile int *)(size_t)n = 1;
    }
}

static void faults(int w, int n = 0) {
    fault<<<1, 1>>>(w, on_device<int>(), n);
    status(cudaDeviceSynchronize());
    spent = true;
}

PROBE(printf, stars) {
    says(0);
}

PROBE(printf, strings) {
    says(2);
}

PROBE(printf, floats) {
    says(3);
}

PROBE(printf, returns) {
    says(4);
}

PROBE(printf, unknown) {
    says(5);
}

PROBE(printf, positions) {
    says(6);
}

PROBE(printf, limit_after_use) {
    status(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 32 << 20));
}

PROBE(fault1, assert_then_reset) {
    faults(0);
    last_error();
    last_error();
    status(cudaDeviceReset());
    status(cudaSetDevice(0));
    void *p;
    status(cudaMalloc(&p, 4));
}

PROBE(fault3, misaligned) {
    faults(2, 1);
}

PROBE(fault3, shared_far) {
    faults(3, 100000);
}

PROBE(fault4, recursion) {
    faults(4, 1000);
}

PROBE(fault4, atomic_on_local) {
    faults(5);
}

PROBE(fault2, what_still_answers) {
    auto e = new_event();
    faults(1);
    int d;
    status(cudaGetDevice(&d));
    status(cudaSetDevice(0));
    status(cudaDeviceGetAttribute(&d, cudaDevAttrWarpSize, 0));
    status(cudaEventDestroy(e));
    status(cudaFree(0));
    cudaGraph_t g;
    status(cudaGraphCreate(&g, 0));
    cudaPointerAttributes a;
    status(cudaPointerGetAttributes(&a, &d));
}

PROBE(printf2, wide) {
    says(7);
}
