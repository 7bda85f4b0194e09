// What becomes of a call to one of NVIDIA's libraries, or to a function that Heddle never heard of.
#include "preload/shim/entries.h"
#include "preload/shim/shim.h"
#include "support/file.h"

#include <dlfcn.h>
#include <string.h>

#define WRITE_A_KERNEL "write this step as a kernel, or run the program on a GPU"

static const struct gpu_library gpu_libraries[] = {
    {"cublas", "cuBLAS", WRITE_A_KERNEL},
    {"cudnn", "cuDNN", WRITE_A_KERNEL},
    {"cufft", "cuFFT", WRITE_A_KERNEL},
    {"curand", "cuRAND's host library", "its device API, in curand_kernel.h, runs too"},
    {"cusolver", "cuSOLVER", WRITE_A_KERNEL},
    {"cusparse", "cuSPARSE", WRITE_A_KERNEL},
    {"cutensor", "cuTENSOR", WRITE_A_KERNEL},
    {"nccl", "NCCL", "it needs real GPUs"},
    {"npp", "NPP", WRITE_A_KERNEL},
    {"nvjpeg", "nvJPEG", WRITE_A_KERNEL},
    {"nvshmem", "NVSHMEM", "it needs real GPUs"},
    {"cufile", "cuFile", "read the file into the host's memory, and copy that"},
};

// A function that has been patched to call entry_library.
struct patched {
    const void *inside;
    const char *name;
    const struct gpu_library *library; // null for the runtime's
    entry_function *_Atomic ours;
    struct patched *next;
};

static struct patched *_Atomic patched[1024]; // by address

static struct patched *_Atomic *bucket_of(const void *inside) {
    return &patched[(uintptr_t)inside / 16 % COUNT_OF(patched)];
}

const struct gpu_library *shim_find_library(const char *path) {
    const char *name = path_name(path);
    for (size_t i = 0; strncmp(name, "lib", 3) == 0 && i < COUNT_OF(gpu_libraries); i++)
        if (strncmp(name + 3, gpu_libraries[i].prefix, strlen(gpu_libraries[i].prefix)) == 0)
            return &gpu_libraries[i];
    return NULL;
}

bool shim_permits(const char *name) {
    static const char *const permitted[] = {"curandGetDirectionVectors",
                                            "curandGetScrambleConstants", "curandGetVersion",
                                            "curandGetProperty"};
    for (size_t i = 0; i < COUNT_OF(permitted); i++)
        if (strncmp(name, permitted[i], strlen(permitted[i])) == 0) return true;
    return false;
}

void shim_note_patched(const void *inside, const char *name, const struct gpu_library *library) {
    struct patched *function = allocate_zeroed(1, sizeof *function);
    *function = (struct patched){inside, duplicate_string(name), library, NULL, *bucket_of(inside)};
    *bucket_of(inside) = function;
}

entry_function *shim_resolve_patched(const void *inside) {
    struct patched *function = *bucket_of(inside);
    while (function->inside != inside) function = function->next;
    if (!function->ours && function->library) function->ours = shim_find_quietly(function->name);
    if (function->ours) return function->ours;
    struct error error;
    error_set(&error, "the program calls %s, which Heddle does not have", function->name);
    if (function->library)
        error_help(&error, "docs/libraries.md says what works of %s; %s", function->library->title,
                   function->library->remedy);
    shim_refuse(&error);
}
