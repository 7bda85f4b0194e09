// Loads the runtime library at the first call, and finds Heddle's version of each function in it.
#include "preload/shim/shim.h"

#include "preload/shim/entries.h"
#include "support/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NEWEST_RUNTIME = 13, OLDEST_RUNTIME = 12 };

static unsigned runtime_major;

static void forget_functions(void) {
    for (struct entry *entry = entries; entry < entries_end; entry++)
        if (entry->function) entry->function = NULL;
}

// The runtime library then learns of a child's first call.
static void forget_at_fork(void) {
    pthread_atfork(NULL, NULL, forget_functions);
}

// No lock is held here: a constructor that calls CUDA already holds the loader's.
static const struct runtime_library *load_runtime_library(void) {
    static const struct runtime_library *_Atomic loaded;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (loaded) return loaded;
    Dl_info self;
    char path[PATH_MAX] = RUNTIME_LIBRARY;
    if (dladdr(entries, &self))
        snprintf(path, sizeof path, "%.*s" RUNTIME_LIBRARY,
                 (int)(path_name(self.dli_fname) - self.dli_fname), self.dli_fname);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    loaded = library ? dlsym(library, RUNTIME_LIBRARY_SYMBOL) : NULL;
    if (!loaded) {
        fprintf(stderr, "heddle: error: %s\n", dlerror());
        _exit(STATUS_HEDDLE_FAILED);
    }
    pthread_once(&once, forget_at_fork);
    return loaded;
}

entry_function *shim_find_quietly(const char *name) {
    return load_runtime_library()->find_quietly(name);
}

void shim_refuse(const struct error *error) {
    fflush(NULL);
    load_runtime_library()->fail(error);
    _exit(STATUS_HEDDLE_FAILED);
}

void shim_expect_runtime(unsigned major, const char *path) {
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
    shim_refuse(&error);
}

entry_function *shim_resolve(struct entry *entry, const void *caller) {
    int saved_errno = errno;
    bool varies = shim_depends_on_caller(entry->name);
    entry_function *function = varies ? shim_answer_for_caller(entry->name, caller) : NULL;
    if (!function)
        function = load_runtime_library()->find(entry->name,
                                                runtime_major ? runtime_major : NEWEST_RUNTIME);
    if (!varies) entry->function = function;
    errno = saved_errno;
    return function ? function : (entry_function *)shim_answer_not_supported;
}
