// Wraps nvJitLink: keeps each link's inputs. Those that are LTO-IR it links once more, into PTX.
#include "preload/compilers/compilers.h"

#include "support/file.h"
#include "support/words.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// As in nvJitLink.h, which not every toolkit has.
enum { INPUT_CUBIN = 1, INPUT_PTX = 2, INPUT_LTO = 3, INPUT_ANY = 10 };
enum { LARGEST_INPUT = 1 << 30 };

struct nvjitlink {
    int (*create)(void **link, uint32_t count, const char **options);
    int (*add_data)(void *link, int type, const void *data, size_t size, const char *name);
    int (*add_file)(void *link, int type, const char *path);
    int (*complete)(void *link);
    int (*destroy)(void **link);
    struct result_getter ptx, cubin;
};

struct link_input {
    int type;
    struct bundle_part part;
};

struct open_link {
    void *handle;
    struct arena arena;
    struct words options;
    bool optimizes; // with -lto
    LIST_OF(struct link_input) inputs;
    struct open_link *next;
};

static struct nvjitlink copies[LIBRARY_COPIES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct open_link *links;

static struct open_link *find_link(const void *handle, bool removes) {
    pthread_mutex_lock(&lock);
    struct open_link **at = &links;
    while (*at && (*at)->handle != handle) at = &(*at)->next;
    struct open_link *link = *at;
    if (link && removes) *at = link->next;
    pthread_mutex_unlock(&lock);
    return link;
}

static int create(const struct nvjitlink *real, void **handle, uint32_t count,
                  const char **options) {
    int status = real->create(handle, count, options);
    if (status != 0) return status;
    struct open_link *link = allocate_zeroed(1, sizeof *link);
    link->handle = *handle;
    for (uint32_t i = 0; i < count; i++) {
        words_add(&link->arena, &link->options, arena_format(&link->arena, "%s", options[i]));
        link->optimizes |= strcmp(options[i], "-lto") == 0;
    }
    pthread_mutex_lock(&lock);
    link->next = links;
    links = link;
    pthread_mutex_unlock(&lock);
    return status;
}

// Heddle has a device runtime of its own.
static void note_input(void *handle, int type, const char *bytes, size_t size, const char *name) {
    struct open_link *link = find_link(handle, false);
    if (!link || (name && strstr(path_name(name), "cudadevrt"))) return;
    LIST_PUSH(&link->arena, &link->inputs,
              (struct link_input){
                  type, {BUNDLE_CODE, NULL, arena_string(&link->arena, bytes, size), size}});
}

static int add_data(const struct nvjitlink *real, void *handle, int type, const void *data,
                    size_t size, const char *name) {
    int status = real->add_data(handle, type, data, size, name);
    if (status == 0) note_input(handle, type, data, size, name);
    return status;
}

static int add_file(const struct nvjitlink *real, void *handle, int type, const char *path) {
    int status = real->add_file(handle, type, path);
    struct text contents = {0};
    struct error ignored;
    if (status == 0 && file_read(path, LARGEST_INPUT, &contents, &ignored))
        note_input(handle, type, contents.bytes, contents.length, path);
    text_release(&contents);
    return status;
}

// The linker itself tells which inputs are LTO-IR: asked for PTX, it takes no others.
static bool link_into_ptx(const struct nvjitlink *real, const struct open_link *link,
                          const struct link_input *only, const bool *chosen, struct text *ptx) {
    size_t count = link->options.count;
    const char **with_ptx = options_with(link->options.items, &count, "-ptx");
    const char **options = options_with(with_ptx, &count, "-lineinfo");
    void *handle = NULL;
    bool linked = real->create(&handle, (uint32_t)count, options) == 0;
    for (size_t i = 0; linked && i < link->inputs.count; i++) {
        const struct link_input *input = &link->inputs.items[i];
        if (only ? input == only : chosen[i])
            linked = real->add_data(handle, input->type, input->part.bytes, input->part.size,
                                    "input") == 0;
    }
    linked = linked && real->complete(handle) == 0 && result_get(real->ptx, handle, ptx);
    if (handle) real->destroy(&handle);
    free((void *)options);
    free((void *)with_ptx);
    return linked;
}

static bool holds_lto(const struct nvjitlink *real, const struct open_link *link,
                      const struct link_input *input) {
    if (input->type == INPUT_LTO) return true;
    if (!link->optimizes || input->type == INPUT_CUBIN || input->type == INPUT_PTX) return false;
    struct text ptx = {0};
    bool holds = link_into_ptx(real, link, input, NULL, &ptx);
    text_release(&ptx);
    return holds;
}

// The bundle of LTO-IR holds only its sources.
static void add_sources(struct text *bundle, const struct link_input *input) {
    struct text sources = {0};
    struct bundle_part part;
    bundle_find(input->part.bytes, input->part.size, &sources);
    for (size_t cursor = 0; bundle_next(sources.bytes, sources.length, &cursor, &part);)
        bundle_add(bundle, part);
    text_release(&sources);
}

static void keep_inputs(const struct nvjitlink *real, struct open_link *link, struct text cubin) {
    struct text bundle = {0}, ptx = {0};
    bool *is_lto = ARENA_NEW(&link->arena, bool, link->inputs.count + 1), has_lto = false;
    for (size_t i = 0; i < link->inputs.count; i++) {
        const struct link_input *input = &link->inputs.items[i];
        has_lto |= is_lto[i] = holds_lto(real, link, input);
        if (is_lto[i])
            add_sources(&bundle, input);
        else
            bundle_add(&bundle, input->part);
    }
    bool whole = !has_lto || link_into_ptx(real, link, NULL, is_lto, &ptx);
    if (has_lto && whole)
        bundle_add(&bundle, (struct bundle_part){BUNDLE_CODE, NULL, ptx.bytes, strlen(ptx.bytes)});
    if (whole) bundle_keep(cubin.bytes, cubin.length, &bundle);
    text_release(&ptx);
    text_release(&bundle);
}

static int complete(const struct nvjitlink *real, void *handle) {
    int status = real->complete(handle);
    struct open_link *link = find_link(handle, false);
    struct text cubin = {0};
    if (status == 0 && link && result_get(real->cubin, handle, &cubin))
        keep_inputs(real, link, cubin);
    text_release(&cubin);
    return status;
}

static int destroy(const struct nvjitlink *real, void **handle) {
    struct open_link *link = handle ? find_link(*handle, true) : NULL;
    if (link) arena_release(&link->arena);
    free(link);
    return real->destroy(handle);
}

#define DEFINE_WRAPPERS(n)                                                                         \
    static int create_##n(void **handle, uint32_t count, const char **options) {                   \
        return create(&copies[n], handle, count, options);                                         \
    }                                                                                              \
    static int add_data_##n(void *handle, int type, const void *data, size_t size,                 \
                            const char *name) {                                                    \
        return add_data(&copies[n], handle, type, data, size, name);                               \
    }                                                                                              \
    static int add_file_##n(void *handle, int type, const char *path) {                            \
        return add_file(&copies[n], handle, type, path);                                           \
    }                                                                                              \
    static int complete_##n(void *handle) {                                                        \
        return complete(&copies[n], handle);                                                       \
    }                                                                                              \
    static int destroy_##n(void **handle) {                                                        \
        return destroy(&copies[n], handle);                                                        \
    }
FOR_EACH_COPY(DEFINE_WRAPPERS)

#define LIST_WRAPPERS(n)                                                                           \
    {create_##n, add_data_##n, add_file_##n, complete_##n, .destroy = destroy_##n},
static const struct nvjitlink wrappers[LIBRARY_COPIES] = {FOR_EACH_COPY(LIST_WRAPPERS)};

void nvjitlink_watch(const struct exports *exports) {
    struct nvjitlink real;
    if (!EXPORTS_FIND(exports, real.create, "nvJitLinkCreate")) return;
    size_t n = 0;
    for (; n < LIBRARY_COPIES && copies[n].create && copies[n].create != real.create; n++)
        if (real.create == wrappers[n].create) return;
    if (n == LIBRARY_COPIES) return;
    EXPORTS_FIND(exports, real.add_data, "nvJitLinkAddData");
    EXPORTS_FIND(exports, real.add_file, "nvJitLinkAddFile");
    EXPORTS_FIND(exports, real.complete, "nvJitLinkComplete");
    EXPORTS_FIND(exports, real.destroy, "nvJitLinkDestroy");
    EXPORTS_FIND(exports, real.ptx.size, "nvJitLinkGetLinkedPtxSize");
    EXPORTS_FIND(exports, real.ptx.bytes, "nvJitLinkGetLinkedPtx");
    EXPORTS_FIND(exports, real.cubin.size, "nvJitLinkGetLinkedCubinSize");
    EXPORTS_FIND(exports, real.cubin.bytes, "nvJitLinkGetLinkedCubin");
    copies[n] = real;
    exports_replace(exports, "nvJitLinkCreate", (compiler_function *)wrappers[n].create);
    exports_replace(exports, "nvJitLinkAddData", (compiler_function *)wrappers[n].add_data);
    exports_replace(exports, "nvJitLinkAddFile", (compiler_function *)wrappers[n].add_file);
    exports_replace(exports, "nvJitLinkComplete", (compiler_function *)wrappers[n].complete);
    exports_replace(exports, "nvJitLinkDestroy", (compiler_function *)wrappers[n].destroy);
}
