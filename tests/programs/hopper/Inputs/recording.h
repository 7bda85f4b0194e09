// For programs whose output was recorded on a GPU: seeded inputs, and hashes of results.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct Random {
    uint64_t state;

    uint32_t next() {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return state >> 32;
    }
    int below(int bound) {
        return (int)(next() % bound);
    }
};

// With RAW_RESULTS set, the bytes are also appended to that file, to find where two runs differ.
inline uint32_t hash_of(const void *bytes, size_t size, uint32_t hash = 2166136261U) {
    if (const char *path = getenv("RAW_RESULTS")) {
        FILE *raw = fopen(path, "a");
        fwrite(&size, sizeof size, 1, raw);
        fwrite(bytes, 1, size, raw);
        fclose(raw);
    }
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
    return hash;
}

// A fault spoils its process, so the cases after one go on in another.
template <class Case> void run_cases(int count, Case run) {
    int *next = (int *)mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    while (*next < count) {
        if (fork() == 0) {
            do run((*next)++);
            while (*next < count && cudaDeviceSynchronize() == cudaSuccess);
            exit(0);
        }
        wait(nullptr);
    }
}
