// libheddle-compilers.so: watches NVIDIA's compilers, and keeps the PTX behind each cubin that they
// make (code/bundle.h). It is preloaded into every process, on a GPU too, and needs only libc.
//
// The compilers' code is left as it is. A client that looks up one of a few documented functions
// gets a wrapper, which calls the real one.
#pragma once

#include "code/bundle.h"

#include <link.h>

// One process may hold several releases of a library, so each wrapper exists this many times.
enum { LIBRARY_COPIES = 3 };
#define FOR_EACH_COPY(define) define(0) define(1) define(2)

typedef void compiler_function(void);

// The functions that a loaded object exports.
struct exports {
    const struct dl_phdr_info *object;
    Elf64_Sym *symbols;
    size_t count;
    const char *names;
};

// False if it exports nothing.
bool exports_open(struct exports *exports, const struct dl_phdr_info *object);
// A name also stands for its versions, such as __NAME_13_0. Null if there is none.
compiler_function *exports_find(const struct exports *exports, const char *name);
// From now on, whoever looks the name up or has imported it gets `wrapper`.
void exports_replace(const struct exports *exports, const char *name, compiler_function *wrapper);

#define EXPORTS_FIND(exports, field, name)                                                         \
    ((field) = (__typeof__(field))exports_find(exports, name))

void nvrtc_watch(const struct exports *exports);
void nvjitlink_watch(const struct exports *exports);

// How both libraries hand out a result: its size, then its bytes. Zero is success.
struct result_getter {
    int (*size)(void *handle, size_t *size);
    int (*bytes)(void *handle, void *bytes);
};

// False if there is no such result. The caller releases it.
bool result_get(struct result_getter getter, void *handle, struct text *result);
// A copy of the options on the heap, with one more unless it is there already.
const char **options_with(const char *const *options, size_t *count, const char *option);
