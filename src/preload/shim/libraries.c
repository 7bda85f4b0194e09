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
    {"curand", "cuRAND's host library", "its device API, in curand_kernel.h, does run"},
    {"cusolver", "cuSOLVER", WRITE_A_KERNEL},
    {"cusparse", "cuSPARSE", WRITE_A_KERNEL},
    {"cutensor", "cuTENSOR", WRITE_A_KERNEL},
    {"nccl", "NCCL", "it needs real GPUs"},
    {"npp", "NPP", WRITE_A_KERNEL},
    {"nvjpeg", "nvJPEG", WRITE_A_KERNEL},
    {"nvshmem", "NVSHMEM", "it needs real GPUs"},
    {"cufile", "cuFile", "read the file into the host's memory, and copy that"},
};

struct unknown_export {
    const void *inside;
    const char *name;
    const struct unknown_export *next;
};

static const struct unknown_export *_Atomic unknown_exports;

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

void shim_note_unknown_export(const void *inside, const char *name) {
    struct unknown_export *unknown_export = allocate_zeroed(1, sizeof *unknown_export);
    *unknown_export = (struct unknown_export){inside, duplicate_string(name), unknown_exports};
    unknown_exports = unknown_export;
}

void shim_refuse_library(const void *inside) {
    struct error error;
    for (const struct unknown_export *unknown_export = unknown_exports; unknown_export;
         unknown_export = unknown_export->next) {
        if (unknown_export->inside != inside) continue;
        error_set(&error, "the program calls %s, which Heddle does not have", unknown_export->name);
        shim_refuse(&error);
    }
    Dl_info function = {.dli_fname = ""};
    dladdr((const char *)inside - PATCH_BYTES, &function);
    const struct gpu_library *library = shim_find_library(function.dli_fname);
    error_set(&error, "the program calls %s, and Heddle cannot run %s", function.dli_sname,
              library->title);
    error_help(&error, "%s", library->remedy);
    shim_refuse(&error);
}
