// ptxas takes up to seconds for one kernel of a large module, so it runs seldom, and only once.
#include "runtime/module/registers.h"

#include "cache/store.h"
#include "support/cache_folder.h"

#include <string.h>

enum { DISK_LIMIT = 8 << 20 };

bool registers_might_refuse(struct context *context, const struct kernel_resources *resources,
                            uint64_t threads) {
    const struct heddle_limits *limits = &context->runtime->model.limits;
    const struct heddle_kernel *needs = &resources->kernel;
    // ptxas keeps a kernel that has launch bounds within the registers that they allow.
    bool is_bounded = needs->max_threads || heddle_shape_count(needs->required_block);
    if (resources->origin != RESOURCES_ESTIMATE || is_bounded ||
        threads > limits->threads_per_block)
        return false;
    // A check would rather wait than miss a refusal.
    uint64_t most =
        context->runtime->observer.reports_faults ? 4 * needs->registers : needs->registers * 3 / 2;
    return min_u64(most, limits->registers_per_thread) * threads > limits->registers_per_block;
}

static struct cache_key key_of(struct context *context, const struct resources_query *query) {
    uint32_t architecture = heddle_device_architecture(query->device);
    struct cache_key key = key_of_compiler(context->runtime->settings->compiler, NULL);
    key = key_with_texts(key, query->program->texts.items, query->program->texts.count);
    key = key_with_bytes(key, query->kernel, strlen(query->kernel));
    return key_with_bytes(key, &architecture, sizeof architecture);
}

static bool count(struct context *context, const struct resources_query *query,
                  struct kernel_resources *resources, struct error *error) {
    struct arena arena = {0};
    struct store store = {cache_folder(&arena, "registers"), DISK_LIMIT};
    struct cache_key key = key_of(context, query);
    struct text entry = {0};
    bool found = store_find(&store, key, &entry) && entry.length == sizeof *resources;
    if (found) {
        memcpy(resources, entry.bytes, sizeof *resources);
    } else {
        found = resources_find(query, resources, error);
        text_release(&entry);
        text_append(&entry, resources, sizeof *resources);
        if (found && resources->origin == RESOURCES_PTXAS) store_keep(&store, key, &entry);
    }
    text_release(&entry);
    arena_release(&arena);
    return found;
}

bool registers_find(struct context *context, const struct resources_query *query,
                    struct kernel_resources *resources, struct error *error) {
    struct resources_query quick = *query;
    quick.may_run_ptxas = false;
    if (!resources_find(&quick, resources, error)) return false;
    return !query->may_run_ptxas || resources->origin != RESOURCES_ESTIMATE ||
           count(context, query, resources, error);
}
