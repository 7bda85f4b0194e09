// What becomes of a call to the driver API.
#include "preload/shim/entries.h"
#include "preload/shim/shim.h"
#include "support/file.h"

#include <dlfcn.h>
#include <string.h>

enum { NO_DEVICE = 100 };

static int answer_no_device(void) {
    return NO_DEVICE;
}

bool shim_is_driver_function(const char *name) {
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

entry_function *shim_resolve_driver_function(const char *name, const void *caller) {
    if (is_system_probe(name, caller)) return (entry_function *)answer_no_device;
    struct error error;
    error_set(&error, "the program calls %s, and Heddle does not have CUDA's driver API", name);
    error_help(&error, "use the runtime API (cudaMalloc, <<<...>>>), linked with -cudart shared if "
                       "the program is stripped; or run it on a GPU");
    shim_refuse(&error);
}
