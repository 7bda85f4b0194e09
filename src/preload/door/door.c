// Decides what each of CUDA's functions does in this process: Heddle's version, or a refusal.
#include "preload/door/door.h"

#include "preload/door/entries.h"
#include "support/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NEWEST_RUNTIME = 13, OLDEST_RUNTIME = 12, NO_DEVICE = 100, NOT_SUPPORTED = 801 };

#define WRITE_A_KERNEL "write this step as a kernel, or run the program on a GPU"
#define BUILD_WITH_NVCC "build the kernels with nvcc, or run the program on a GPU"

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
    {"nvrtc", "NVRTC", BUILD_WITH_NVCC},
    {"nvJitLink", "nvJitLink", BUILD_WITH_NVCC},
};

struct newcomer {
    const void *inside;
    const char *name;
    const struct newcomer *next;
};

static const struct newcomer *_Atomic newcomers;
static unsigned runtime_major;

static void forget_functions(void) {
    for (struct entry *entry = entries; entry < entries_end; entry++)
        if (entry->function) entry->function = NULL;
}

// The guest then learns of a child's first call.
static void forget_at_fork(void) {
    pthread_atfork(NULL, NULL, forget_functions);
}

// No lock is held here: a constructor that calls CUDA already holds the loader's.
static const struct guest *load_guest(void) {
    static const struct guest *_Atomic loaded;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (loaded) return loaded;
    Dl_info self;
    char path[PATH_MAX] = GUEST_LIBRARY;
    if (dladdr(entries, &self))
        snprintf(path, sizeof path, "%.*s" GUEST_LIBRARY,
                 (int)(path_name(self.dli_fname) - self.dli_fname), self.dli_fname);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    loaded = library ? dlsym(library, GUEST_SYMBOL) : NULL;
    if (!loaded) {
        fprintf(stderr, "heddle: error: %s\n", dlerror());
        _exit(STATUS_HEDDLE_FAILED);
    }
    pthread_once(&once, forget_at_fork);
    return loaded;
}

void door_refuse(const struct error *error) {
    fflush(NULL);
    load_guest()->fail(error);
    _exit(STATUS_HEDDLE_FAILED);
}

void door_expect_runtime(unsigned major, const char *path) {
    struct error error;
    if (major < OLDEST_RUNTIME || major > NEWEST_RUNTIME)
        error_set(&error, "%s was not built with CUDA %d or %d, the two that Heddle runs", path,
                  OLDEST_RUNTIME, NEWEST_RUNTIME);
    else if (runtime_major && runtime_major != major)
        error_set(&error, "%s was built with CUDA %u, and another part of the program with CUDA %u",
                  path, major, runtime_major);
    else {
        runtime_major = major;
        return;
    }
    error_help(&error, "build it again; `heddle doctor --install` fetches a suitable nvcc");
    door_refuse(&error);
}

const struct gpu_library *door_find_library(const char *path) {
    const char *name = path_name(path);
    for (size_t i = 0; strncmp(name, "lib", 3) == 0 && i < COUNT_OF(gpu_libraries); i++)
        if (strncmp(name + 3, gpu_libraries[i].prefix, strlen(gpu_libraries[i].prefix)) == 0)
            return &gpu_libraries[i];
    return NULL;
}

bool door_permits(const char *name) {
    static const char *const permitted[] = {"curandGetDirectionVectors",
                                            "curandGetScrambleConstants", "curandGetVersion",
                                            "curandGetProperty"};
    for (size_t i = 0; i < COUNT_OF(permitted); i++)
        if (strncmp(name, permitted[i], strlen(permitted[i])) == 0) return true;
    return false;
}

void door_note_newcomer(const void *inside, const char *name) {
    struct newcomer *newcomer = allocate_zeroed(1, sizeof *newcomer);
    *newcomer = (struct newcomer){inside, duplicate_string(name), newcomers};
    newcomers = newcomer;
}

void door_refuse_library(const void *inside) {
    struct error error;
    for (const struct newcomer *newcomer = newcomers; newcomer; newcomer = newcomer->next) {
        if (newcomer->inside != inside) continue;
        error_set(&error, "the program calls %s, which Heddle does not have", newcomer->name);
        door_refuse(&error);
    }
    Dl_info function = {.dli_fname = ""};
    dladdr((const char *)inside - PATCH_BYTES, &function);
    const struct gpu_library *library = door_find_library(function.dli_fname);
    error_set(&error, "the program calls %s, and Heddle cannot run %s", function.dli_sname,
              library->title);
    error_help(&error, "%s", library->remedy);
    door_refuse(&error);
}

static int answer_no_device(void) {
    return NO_DEVICE;
}

static int answer_not_supported(void) {
    return NOT_SUPPORTED;
}

static bool is_driver_function(const char *name) {
    return strncmp(name, "cu", 2) == 0 && name[2] != 'd';
}

// These look for a driver in every program that uses them, and do without one: MPI with its
// transports and plug-ins, OpenMP's offloading, and hwloc.
static const char *const probing_libraries[] = {
    "libmpi",    "libopen-pal", "libmca_", "mca_",         "libucp",   "libuct", "libucm", "libucc",
    "libfabric", "libpsm",      "libgomp", "libomptarget", "libhwloc", "hwloc_", "libpmix"};

static bool is_system_probe(const char *name, const void *caller) {
    Dl_info object;
    if ((strcmp(name, "cuInit") != 0 && strcmp(name, "cuCtxGetCurrent") != 0) ||
        !dladdr(caller, &object))
        return false;
    const char *file = path_name(object.dli_fname);
    for (size_t i = 0; i < COUNT_OF(probing_libraries); i++)
        if (strncmp(file, probing_libraries[i], strlen(probing_libraries[i])) == 0) return true;
    return false;
}

static guest_function *resolve_driver_function(const char *name, const void *caller) {
    if (is_system_probe(name, caller)) return (guest_function *)answer_no_device;
    struct error error;
    error_set(&error, "the program calls %s, and Heddle does not have CUDA's driver API", name);
    error_help(&error, "use the runtime API (cudaMalloc, <<<...>>>), linked with -cudart shared if "
                       "the program is stripped; or run it on a GPU");
    door_refuse(&error);
}

guest_function *door_resolve(struct entry *entry, const void *caller) {
    if (is_driver_function(entry->name)) return resolve_driver_function(entry->name, caller);
    int saved_errno = errno;
    guest_function *function =
        load_guest()->find(entry->name, runtime_major ? runtime_major : NEWEST_RUNTIME);
    entry->function = function;
    errno = saved_errno;
    return function ? function : (guest_function *)answer_not_supported;
}
