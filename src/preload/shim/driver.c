// The calls to the driver that do not reach the runtime library, because of who makes them.
#include "preload/shim/entries.h"
#include "preload/shim/shim.h"
#include "support/file.h"

#include <dlfcn.h>
#include <string.h>

enum { NO_DEVICE = 100, NOT_SUPPORTED = 801 };

int shim_answer_not_supported(void) {
    return NOT_SUPPORTED;
}

static int answer_no_device(void) {
    return NO_DEVICE;
}

// These look for a driver in every program that uses them, and do without one: MPI with its
// transports and plug-ins, OpenMP's offloading, and hwloc.
static const char *const probing_libraries[] = {
    "libmpi",    "libopen-pal", "libmca_", "mca_",         "libucp",   "libuct", "libucm", "libucc",
    "libfabric", "libpsm",      "libgomp", "libomptarget", "libhwloc", "hwloc_", "libpmix"};

// These ask for one of the driver's private tables, and do without it.
static const char *const compilers[] = {"libnvrtc", "libnvJitLink", "libnvvm"};

static bool is_among(const char *path, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(path_name(path), prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
}

bool shim_depends_on_caller(const char *name) {
    return strcmp(name, "cuInit") == 0 || strcmp(name, "cuGetExportTable") == 0;
}

entry_function *shim_answer_for_caller(const char *name, const void *caller) {
    Dl_info object = {.dli_fname = "the program"};
    dladdr(caller, &object);
    if (strcmp(name, "cuInit") == 0)
        return is_among(object.dli_fname, probing_libraries, COUNT_OF(probing_libraries))
                   ? (entry_function *)answer_no_device
                   : NULL;
    if (is_among(object.dli_fname, compilers, COUNT_OF(compilers)))
        return (entry_function *)shim_answer_not_supported;
    struct error error;
    error_set(&error,
              "%s asks for the driver's private tables, as a stripped copy of CUDA's runtime does",
              object.dli_fname);
    error_help(&error, "link it with `nvcc -cudart shared`, or do not strip it; from Python, use "
                       "cuda.bindings.driver rather than cuda.bindings.runtime");
    shim_refuse(&error);
}
