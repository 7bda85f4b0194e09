#include "support/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char *(*cxa_demangle)(const char *name, char *buffer, size_t *length, int *status);

static void load_demangler(void) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library) cxa_demangle = dlsym(library, "__cxa_demangle");
}

// With separate compilation, nvcc puts "__nv_static_N__", N characters and "_" before the mangled
// name of a static kernel.
static const char *skip_static_prefix(const char *name) {
    static const char prefix[] = "__nv_static_";
    if (strncmp(name, prefix, strlen(prefix)) != 0) return name;
    const char *mangled = strstr(name, "__Z");
    return mangled ? mangled + 1 : name;
}

static void drop_parameters(char *name) {
    int depth = 0;
    for (char *at = strrchr(name, ')'); at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

char *demangle_signature(struct arena *arena, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *mangled = skip_static_prefix(name);
    if (strncmp(mangled, "_Z", 2) != 0) return NULL;
    pthread_once(&once, load_demangler);
    char *full = cxa_demangle ? cxa_demangle(mangled, NULL, NULL, NULL) : NULL;
    char *result = full ? arena_string(arena, full, strlen(full)) : NULL;
    free(full);
    return result;
}

char *demangle_kernel(struct arena *arena, const char *name) {
    char *full = demangle_signature(arena, name);
    if (!full) return arena_string(arena, name, strlen(name));
    drop_parameters(full);
    // Numba tags a name with its options, and puts it in its module.
    for (char *tag, *end; (tag = strstr(full, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
    if (strncmp(full, "__main__::", 10) == 0) return full + 10;
    return strncmp(full, "void ", 5) == 0 ? full + 5 : full;
}

const char *demangle_brief(struct arena *arena, const char *name) {
    enum { LONGEST = 60 };
    if (strlen(name) <= LONGEST) return name;
    const char *bare = arena_string(arena, name, strcspn(name, "<")), *scope = strrchr(bare, ':');
    return strlen(bare) > LONGEST && scope ? scope + 1 : bare;
}
