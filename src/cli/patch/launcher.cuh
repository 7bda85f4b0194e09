#ifndef HEDDLE_VALUE
#include <cuda.h>
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { HEDDLE_MOST_ARGUMENT_BYTES = 32768 };

// One launch as the program asks for it.
struct heddle_call {
    const void *kernel;
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    const unsigned char *arguments; // laid out as the kernel's parameters

    template <class heddle_word> heddle_word word(size_t offset) const {
        heddle_word value;
        memcpy(&value, arguments + offset, sizeof value);
        return value;
    }

    bool is(const char *symbol, dim3 tuned_grid, dim3 tuned_block,
            size_t tuned_shared_bytes) const {
        const char *name = "";
        return memcmp(&grid, &tuned_grid, sizeof grid) == 0 &&
               memcmp(&block, &tuned_block, sizeof block) == 0 &&
               shared_bytes == tuned_shared_bytes &&
               cudaFuncGetName(&name, kernel) == cudaSuccess && strcmp(name, symbol) == 0;
    }

    // Where the allocation that a pointer leads into starts,  or zero if that is not known.
    uint64_t allocation(size_t offset) const {
        typedef CUresult (*asker)(unsigned, CUpointer_attribute *, void **, CUdeviceptr);
        static const asker ask = [] {
            void *found = nullptr;
            cudaGetDriverEntryPointByVersion("cuPointerGetAttributes", &found, 12000,
                                             cudaEnableDefault);
            return reinterpret_cast<asker>(found);
        }();
        CUpointer_attribute kind = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
        CUdeviceptr start = 0;
        void *answer = &start;
        return ask && ask(1, &kind, &answer, word<uint64_t>(offset)) == CUDA_SUCCESS ? start : 0;
    }
};

static inline bool heddle_device_is(int architecture) {
    int device = 0, major = 0, minor = 0;
    return cudaGetDevice(&device) == cudaSuccess &&
           cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device) ==
               cudaSuccess &&
           cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device) ==
               cudaSuccess &&
           10 * major + minor == architecture;
}

// FNV-1a of the first `length` bytes, the terminator included if it comes first. Carriage returns
// do not count.
static inline uint64_t heddle_digest(const char *text, size_t length) {
    uint64_t digest = 14695981039346656037U;
    for (; length; text++) {
        if (*text == '\r') continue;
        digest = (digest ^ static_cast<unsigned char>(*text)) * 1099511628211U;
        length = *text ? length - 1 : 0;
    }
    return digest;
}

template <class... heddle_types> struct heddle_launcher {
    bool (*try_tuned)(const heddle_call &);
    void (*kernel)(heddle_types...);
    heddle_call call;

    template <class heddle_type>
    static size_t put(unsigned char *bytes, size_t end, const heddle_type &value) {
        end += -end % alignof(heddle_type);
        memcpy(bytes + end, static_cast<const void *>(&value), sizeof value);
        return end + sizeof value;
    }

    void operator()(heddle_types... values) {
        unsigned char bytes[HEDDLE_MOST_ARGUMENT_BYTES];
        size_t end = 0;
        const size_t ends[] = {0, (end = put(bytes, end, values))...};
        static_cast<void>(ends);
        call.arguments = bytes;
        if (!try_tuned(call))
            kernel<<<call.grid, call.block, call.shared_bytes, call.stream>>>(values...);
    }
};

// heddle_launch(tuned, kernel, grid, block)(arguments) stands for kernel<<<grid,
// block>>>(arguments).
template <class... heddle_types>
static heddle_launcher<heddle_types...>
heddle_launch(bool (*try_tuned)(const heddle_call &), void (*kernel)(heddle_types...), dim3 grid,
              dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0) {
    return {try_tuned,
            kernel,
            {reinterpret_cast<const void *>(kernel), grid, block, shared_bytes, stream, nullptr}};
}

#define HEDDLE_SPELLING(...) #__VA_ARGS__
#define HEDDLE_VALUE(...) HEDDLE_SPELLING(__VA_ARGS__)
#endif
