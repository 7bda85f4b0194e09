// Wraps NVRTC: has it write line information, and keeps each result's PTX and source.
#include "preload/compilers/compilers.h"

#include "support/list.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct nvrtc {
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(void *program, int count, const char *const *options);
    int (*destroy)(void **program);
    struct result_getter ptx, cubin, lto;
};

struct open_program {
    void *handle;
    struct text sources; // a bundle
};

static struct nvrtc copies[LIBRARY_COPIES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_OF(struct open_program) programs;

static int create(const struct nvrtc *nvrtc, void **handle, const char *source, const char *name,
                  int count, const char *const *headers, const char *const *names) {
    int status = nvrtc->create(handle, source, name, count, headers, names);
    if (status != 0) return status;
    struct open_program program = {*handle, {0}};
    bundle_add(&program.sources,
               (struct bundle_part){BUNDLE_SOURCE, name && *name ? name : "default_program", source,
                                    strlen(source)});
    pthread_mutex_lock(&lock);
    LIST_PUSH(NULL, &programs, program);
    pthread_mutex_unlock(&lock);
    return status;
}

// The caller releases the result.
static struct text take_sources(const void *handle) {
    struct text sources = {0};
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < programs.count && !sources.length; i++) {
        if (programs.items[i].handle != handle) continue;
        sources = programs.items[i].sources;
        programs.items[i] = programs.items[--programs.count];
    }
    pthread_mutex_unlock(&lock);
    return sources;
}

static void keep_results(const struct nvrtc *nvrtc, void *handle) {
    struct text bundle = take_sources(handle), ptx, cubin, lto;
    bool has_ptx = result_get(nvrtc->ptx, handle, &ptx);
    bool has_cubin = result_get(nvrtc->cubin, handle, &cubin);
    if (result_get(nvrtc->lto, handle, &lto)) bundle_keep(lto.bytes, lto.length, &bundle);
    if (has_ptx && has_cubin) {
        bundle_add(&bundle, (struct bundle_part){BUNDLE_CODE, NULL, ptx.bytes, strlen(ptx.bytes)});
        bundle_keep(cubin.bytes, cubin.length, &bundle);
    } else if (has_ptx) {
        bundle_keep(ptx.bytes, strlen(ptx.bytes), &bundle);
    }
    text_release(&bundle);
    text_release(&ptx);
    text_release(&cubin);
    text_release(&lto);
}

static bool asks_for_lines(const char *option) {
    static const char *const spellings[] = {"-G", "--device-debug", "-lineinfo",
                                            "--generate-line-info"};
    for (size_t i = 0; option && i < COUNT_OF(spellings); i++)
        if (strcmp(option, spellings[i]) == 0) return true;
    return false;
}

static int compile(const struct nvrtc *nvrtc, void *handle, int given, const char *const *options) {
    if (given < 0 || (given && !options)) return nvrtc->compile(handle, given, options);
    size_t count = (size_t)given;
    bool has_lines = false;
    for (size_t i = 0; i < count; i++) has_lines |= asks_for_lines(options[i]);
    const char **all = options_with(options, &count, has_lines ? NULL : "-lineinfo");
    int status = nvrtc->compile(handle, (int)count, all);
    free((void *)all);
    if (status == 0) keep_results(nvrtc, handle);
    return status;
}

static int destroy(const struct nvrtc *nvrtc, void **handle) {
    struct text sources = take_sources(handle ? *handle : NULL);
    text_release(&sources);
    return nvrtc->destroy(handle);
}

#define DEFINE_WRAPPERS(n)                                                                         \
    static int create_##n(void **handle, const char *source, const char *name, int count,          \
                          const char *const *headers, const char *const *names) {                  \
        return create(&copies[n], handle, source, name, count, headers, names);                    \
    }                                                                                              \
    static int compile_##n(void *handle, int count, const char *const *options) {                  \
        return compile(&copies[n], handle, count, options);                                        \
    }                                                                                              \
    static int destroy_##n(void **handle) {                                                        \
        return destroy(&copies[n], handle);                                                        \
    }
FOR_EACH_COPY(DEFINE_WRAPPERS)

#define LIST_WRAPPERS(n) {.create = create_##n, .compile = compile_##n, .destroy = destroy_##n},
static const struct nvrtc wrappers[LIBRARY_COPIES] = {FOR_EACH_COPY(LIST_WRAPPERS)};

void nvrtc_watch(const struct exports *exports) {
    struct nvrtc real;
    if (!EXPORTS_FIND(exports, real.create, "nvrtcCreateProgram")) return;
    // A library that was closed and opened again may lie where it did.
    size_t n = 0;
    for (; n < LIBRARY_COPIES && copies[n].create && copies[n].create != real.create; n++)
        if (real.create == wrappers[n].create) return;
    if (n == LIBRARY_COPIES) return;
    EXPORTS_FIND(exports, real.compile, "nvrtcCompileProgram");
    EXPORTS_FIND(exports, real.destroy, "nvrtcDestroyProgram");
    EXPORTS_FIND(exports, real.ptx.size, "nvrtcGetPTXSize");
    EXPORTS_FIND(exports, real.ptx.bytes, "nvrtcGetPTX");
    EXPORTS_FIND(exports, real.cubin.size, "nvrtcGetCUBINSize");
    EXPORTS_FIND(exports, real.cubin.bytes, "nvrtcGetCUBIN");
    EXPORTS_FIND(exports, real.lto.size, "nvrtcGetLTOIRSize");
    EXPORTS_FIND(exports, real.lto.bytes, "nvrtcGetLTOIR");
    copies[n] = real;
    exports_replace(exports, "nvrtcCreateProgram", (compiler_function *)wrappers[n].create);
    exports_replace(exports, "nvrtcCompileProgram", (compiler_function *)wrappers[n].compile);
    exports_replace(exports, "nvrtcDestroyProgram", (compiler_function *)wrappers[n].destroy);
}
