// Device arrays that free themselves, so that each case is a line or two.
#pragma once

#include <cstdio>
#include <cstring>
#include <vector>

template <class T>
struct Unwritten {
    T *data;
    size_t count;
    explicit Unwritten(size_t count)
        : count(count) {
        cudaMalloc(&data, count * sizeof(T));
    }
    Unwritten(const Unwritten &) = delete;
    ~Unwritten() {
        cudaFree(data);
    }
    operator T *() const {
        return data;
    }
    std::vector<T> fetch() const {
        std::vector<T> host(count);
        cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
        return host;
    }
};

template <class T>
struct Zeros : Unwritten<T> {
    explicit Zeros(size_t count)
        : Unwritten<T>(count) {
        cudaMemset(this->data, 0, count * sizeof(T));
    }
};

#define GLOBAL_INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define BARRIER(instruction) asm volatile(instruction \
                                          :           \
                                          :           \
                                          : "memory")
