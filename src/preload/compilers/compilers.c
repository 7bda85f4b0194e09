// Notices the compilers' libraries as they are loaded, and holds what their wrappers share.
#include "preload/compilers/compilers.h"

#include "support/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool result_get(struct result_getter getter, void *handle, struct text *result) {
    size_t size = 0;
    *result = (struct text){0};
    if (!getter.size || getter.size(handle, &size) != 0 || size <= 1) return false;
    *result = (struct text){allocate_zeroed(size + 1, 1), size, size + 1};
    return getter.bytes(handle, result->bytes) == 0;
}

const char **options_with(const char *const *options, size_t *count, const char *option) {
    const char **copy = allocate_zeroed(*count + 1, sizeof *copy);
    for (size_t i = 0; i < *count; i++) {
        copy[i] = options[i];
        if (option && options[i] && strcmp(options[i], option) == 0) option = NULL;
    }
    if (option) copy[(*count)++] = option;
    return copy;
}

static bool is_library(const char *path, const char *stem) {
    const char *name = path_name(path);
    return strncmp(name, stem, strlen(stem)) == 0 && !strstr(name, "builtins");
}

static int visit(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    struct exports exports;
    if (is_library(object->dlpi_name, "libnvrtc") && exports_open(&exports, object))
        nvrtc_watch(&exports);
    if (is_library(object->dlpi_name, "libnvJitLink") && exports_open(&exports, object))
        nvjitlink_watch(&exports);
    return 0;
}

__attribute__((constructor)) static void visit_objects(void) {
    int saved_errno = errno;
    dl_iterate_phdr(visit, NULL);
    errno = saved_errno;
}

// The C library's start-up code calls this before the constructors of every object, one at a time.
// The shim has one too.
__attribute__((visibility("default"))) void __gmon_start__(void);
void __gmon_start__(void) {
    static compiler_function *next;
    static bool asked;
    if (!asked) {
        asked = true;
        next = (compiler_function *)dlsym(RTLD_NEXT, "__gmon_start__");
        if (!next) dlerror();
    }
    if (next) next();
    visit_objects();
}
