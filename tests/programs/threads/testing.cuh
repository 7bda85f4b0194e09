// What the test programs share: managed arrays, seeded bits, digests and expectations.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

inline int failures;

// Prints only the first few failures, since one fault usually spoils every thread.
#define EXPECT_EQUAL(actual, expected, index)                                                      \
    do {                                                                                           \
        long long got = (long long)(actual), wanted = (long long)(expected);                       \
        if (got != wanted && failures++ < 12)                                                      \
            printf("%s:%d: [%lld] %s is %lld, not %lld\n", __func__, __LINE__, (long long)(index), \
                   #actual, got, wanted);                                                          \
    } while (0)

#define EXPECT_EACH(index, count, actual, expected)                                                \
    for (int index = 0; index < (int)(count); index++) EXPECT_EQUAL(actual, expected, index)

#define SUCCEED(call)                                                                              \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess) {                                                               \
            printf("%s:%d: %s\n", __func__, __LINE__, cudaGetErrorName(status));                   \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define FINISH_LAUNCHES()                                                                          \
    do {                                                                                           \
        SUCCEED(cudaGetLastError());                                                               \
        SUCCEED(cudaDeviceSynchronize());                                                          \
    } while (0)

// Zeroed, and kept until the program ends.
template <typename T> T *managed(size_t count) {
    void *items;
    SUCCEED(cudaMallocManaged(&items, count * sizeof(T)));
    memset(items, 0, count * sizeof(T));
    return (T *)items;
}

__host__ __device__ inline uint32_t scramble(uint32_t value) {
    value = (value + 0x9e3779b9u) * 0x85ebca6bu;
    value = (value ^ value >> 15) * 0xc2b2ae35u;
    return value ^ value >> 13;
}

inline uint32_t digest(const void *items, size_t bytes) {
    uint32_t sum = 0;
    for (size_t i = 0; i < bytes; i++) sum = scramble(sum + ((const uint8_t *)items)[i]);
    return sum;
}

// A line to compare with a GPU's. With SHOW_WORDS set, the words behind the digest follow it.
inline void print_digest(const char *name, const void *words, size_t bytes) {
    printf("%s %08x\n", name, digest(words, bytes));
    if (!getenv("SHOW_WORDS")) return;
    for (size_t i = 0; i < bytes / 4; i++) printf(" %x", ((const uint32_t *)words)[i]);
    printf("\n");
}

inline int verdict() {
    printf(failures ? "%d failures\n" : "all passed\n", failures);
    return failures != 0;
}
