// The two libraries that enter the user's program.
//
// Every process of a run preloads the shim (libcudart.so.13, from shim/), which is small and needs
// only the C library. It exports CUDA's names, and points statically linked copies of them at its
// own. At the first call it loads the runtime library (libheddle-runtime.so), which holds the
// runtime and the observers, and exports only this table.
#pragma once

#include "support/error.h"

#define SHIM_LIBRARY "libcudart.so.13"
#define DRIVER_LIBRARY "libheddle-driver.so"
#define LIBC_LIBRARY "libheddle-libc.so"
#define COMPILERS_LIBRARY "libheddle-compilers.so"
#define RUNTIME_LIBRARY "libheddle-runtime.so"
#define RUNTIME_LIBRARY_SYMBOL "heddle_runtime_library"

typedef void entry_function(void);

struct runtime_library {
    // Heddle's version of a function of CUDA `major`'s runtime. For one that it lacks, tells the
    // command and returns null.
    entry_function *(*find)(const char *name, unsigned major);
    // The same for a function of one of NVIDIA's libraries, and it tells nobody.
    entry_function *(*find_quietly)(const char *name);
    // Tells the command that Heddle cannot run this program.
    void (*fail)(const struct error *error);
};
