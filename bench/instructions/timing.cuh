// What these benchmarks share. Run each as `heddle run --threads 1 FILE [-- PART-OF-A-NAME]`.
#pragma once

#include <cstdio>
#include <cstring>
#include <ctime>
#include <vector>

inline const char *wanted = "";

inline double processor_ns() {
    timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

// Prints the processor time of the best launch, for each unit of its work.
template <typename Launch> void timed(const char *name, double units, Launch launch) {
    if (!strstr(name, wanted)) return;
    double best = 1e18, spent = 0;
    for (int round = 0; round < 4 || spent < 1e8; round++) {
        double start = processor_ns();
        launch();
        if (cudaDeviceSynchronize() != cudaSuccess) exit(1);
        double time = processor_ns() - start;
        best = time < best ? time : best;
        spent += round ? time : 0;
    }
    printf("%-40s %8.2f ns\n", name, best / units);
}

// Small numbers of no pattern, in device memory.
template <typename T> T *filled(size_t count, float scale = 1) {
    std::vector<T> items(count);
    for (size_t i = 0; i < count; i++) items[i] = (T)((i * 2654435761u >> 13) % 61 * scale);
    T *copy;
    cudaMalloc(&copy, count * sizeof(T));
    cudaMemcpy(copy, items.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
}
