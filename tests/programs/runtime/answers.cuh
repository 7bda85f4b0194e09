// Prints the runtime's answers, one a line, for comparison with those recorded from a GPU.
#pragma once

#include <cuda_runtime.h>

#include "../threads/testing.cuh"

inline void show_answer(const char *what, cudaError_t returned) {
    cudaError_t last = cudaGetLastError();
    printf("%s: %s", what, cudaGetErrorName(returned));
    if (last != returned) printf(", then %s", cudaGetErrorName(last));
    printf("\n");
    fflush(stdout);
}

#define ANSWER(...) show_answer(#__VA_ARGS__, (__VA_ARGS__))
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

template <typename T> T *on_device(size_t count) {
    T *items;
    SUCCEED(cudaMalloc(&items, count * sizeof(T)));
    SUCCEED(cudaMemset(items, 0, count * sizeof(T)));
    return items;
}

template <typename T> T *pinned(size_t count) {
    T *items;
    SUCCEED(cudaMallocHost(&items, count * sizeof(T)));
    memset(items, 0, count * sizeof(T));
    return items;
}

template <typename T> T fetch(const T *item) {
    T value;
    SUCCEED(cudaMemcpy(&value, item, sizeof value, cudaMemcpyDefault));
    return value;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
    cudaStream_t stream;
    SUCCEED(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

inline cudaEvent_t new_event(unsigned flags = cudaEventDefault) {
    cudaEvent_t event;
    SUCCEED(cudaEventCreateWithFlags(&event, flags));
    return event;
}
