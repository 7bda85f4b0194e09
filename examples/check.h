// CUDA calls report failure only through their result, so the examples wrap each one in CHECK.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(call) check_status((call), #call, __FILE__, __LINE__)

inline void check_status(cudaError_t status, const char *call, const char *file, int line) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s:%d: %s failed: %s\n", file, line, call, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}
