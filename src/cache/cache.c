// Each variant of a kernel has one entry. The thread that marks it busy reads the disk or runs the
// compiler with the lock released, so only those who ask for that same variant wait.
#include "cache/cache.h"

#include "cache/compiler.h"
#include "cache/object.h"
#include "cache/store.h"
#include "support/cache_folder.h"
#include "support/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { DISK_LIMIT = 512 << 20 };

struct cache {
    struct arena arena;
    struct compiler compiler;
    struct store store;
    struct cache_key key;
};

enum entry_state {
    ENTRY_NEW,
    ENTRY_READING,
    ENTRY_NOT_ON_DISK,
    ENTRY_COMPILING,
    ENTRY_READY,
    ENTRY_REFUSED,
};

struct entry {
    struct abi_variant variant;
    enum entry_state state;
    struct compiled_kernel kernel;
    struct loaded_object object;
    const struct error *refusal;
    struct entry *next_variant, *next_in_source;
};

struct cache_source {
    const struct cache *cache;
    const struct ptx_text *texts;
    size_t text_count;
    struct cache_key key;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    struct arena arena;
    struct map kernels; // from a name to its first entry
    struct entry *entries;
};

struct cache *cache_create(const char *compiler_path) {
    struct cache *cache = allocate_zeroed(1, sizeof *cache);
    const char *cpu = getenv("HEDDLE_CPU");
    cache->compiler.path = arena_format(&cache->arena, "%s", compiler_path);
    if (cpu && *cpu) cache->compiler.cpu = arena_format(&cache->arena, "%s", cpu);
    cache->store = (struct store){cache_folder(&cache->arena, "kernels"), DISK_LIMIT};
    cache->key = key_of_compiler(compiler_path, cache->compiler.cpu);
    return cache;
}

void cache_destroy(struct cache *cache) {
    if (!cache) return;
    arena_release(&cache->arena);
    free(cache);
}

struct cache_source *cache_source_create(const struct cache *cache, const struct ptx_text *texts,
                                         size_t count) {
    struct cache_source *source = allocate_zeroed(1, sizeof *source);
    source->cache = cache;
    source->texts = arena_copy(&source->arena, texts, count, sizeof *texts);
    source->text_count = count;
    source->key = key_with_texts(cache->key, texts, count);
    pthread_mutex_init(&source->lock, NULL);
    pthread_cond_init(&source->changed, NULL);
    return source;
}

struct cache_source *cache_source_beside(const struct cache_source *source,
                                         const struct ptx_text *texts, size_t count) {
    return cache_source_create(source->cache, texts, count);
}

void cache_source_destroy(struct cache_source *source) {
    if (!source) return;
    for (struct entry *entry = source->entries; entry; entry = entry->next_in_source) {
        free(entry->kernel.plans);
        object_unload(&entry->object);
    }
    pthread_cond_destroy(&source->changed);
    pthread_mutex_destroy(&source->lock);
    arena_release(&source->arena);
    free(source);
}

static struct entry *entry_for(struct cache_source *source, const char *kernel,
                               const struct abi_variant *variant) {
    void **first = map_slot(&source->arena, &source->kernels, kernel, strlen(kernel));
    for (struct entry *entry = *first; entry; entry = entry->next_variant)
        if (memcmp(&entry->variant, variant, sizeof *variant) == 0) return entry;

    struct entry *entry = ARENA_NEW(&source->arena, struct entry, 1);
    *entry = (struct entry){
        .variant = *variant, .next_variant = *first, .next_in_source = source->entries};
    *first = source->entries = entry;
    return entry;
}

static bool load(struct entry *entry, const struct text *object, struct error *error) {
    struct object_symbol symbols[] = {{.name = ABI_KERNEL_SYMBOL}, {.name = ABI_CODE_SYMBOL}};
    if (!object_load(object->bytes, object->length, symbols, COUNT_OF(symbols), &entry->object,
                     error))
        return false;
    entry->kernel = (struct compiled_kernel){.description = symbols[0].address,
                                             .code = (abi_code *)symbols[1].address};
    return true;
}

static void begin_unlocked(struct cache_source *source, struct entry *entry,
                           enum entry_state state) {
    entry->state = state;
    pthread_mutex_unlock(&source->lock);
}

static void end_unlocked(struct cache_source *source, struct entry *entry, enum entry_state state) {
    pthread_mutex_lock(&source->lock);
    entry->state = state;
    pthread_cond_broadcast(&source->changed);
}

static void read_from_disk(struct cache_source *source, const char *kernel, struct entry *entry) {
    begin_unlocked(source, entry, ENTRY_READING);
    struct text object = {0};
    struct error ignored;
    struct cache_key key = key_with_kernel(source->key, kernel, &entry->variant);
    bool found = store_find(&source->cache->store, key, &object) && load(entry, &object, &ignored);
    text_release(&object);
    end_unlocked(source, entry, found ? ENTRY_READY : ENTRY_NOT_ON_DISK);
}

// A refusal is remembered. After any other failure, the next to ask tries again.
static void compile(struct cache_source *source, const char *kernel, struct entry *entry,
                    struct error *error) {
    begin_unlocked(source, entry, ENTRY_COMPILING);
    const struct cache *cache = source->cache;
    struct text object = {0};
    enum compiler_answer answer = compiler_run(&cache->compiler, source->texts, source->text_count,
                                               kernel, &entry->variant, &object, error);
    enum entry_state state = answer == COMPILER_REFUSED ? ENTRY_REFUSED : ENTRY_NOT_ON_DISK;
    if (answer == COMPILER_DONE && load(entry, &object, error)) {
        store_keep(&cache->store, key_with_kernel(source->key, kernel, &entry->variant), &object);
        state = ENTRY_READY;
    }
    text_release(&object);
    end_unlocked(source, entry, state);
    if (state == ENTRY_REFUSED)
        entry->refusal = arena_copy(&source->arena, error, 1, sizeof *error);
}

static const struct compiled_kernel *unlock_with(struct cache_source *source,
                                                 const struct entry *entry) {
    const struct compiled_kernel *kernel = entry->state == ENTRY_READY ? &entry->kernel : NULL;
    pthread_mutex_unlock(&source->lock);
    return kernel;
}

const struct compiled_kernel *cache_get(struct cache_source *source, const char *kernel,
                                        const struct abi_variant *variant, struct error *error) {
    pthread_mutex_lock(&source->lock);
    struct entry *entry = entry_for(source, kernel, variant);
    if (entry->state == ENTRY_NEW) read_from_disk(source, kernel, entry);
    while (entry->state == ENTRY_READING || entry->state == ENTRY_COMPILING)
        pthread_cond_wait(&source->changed, &source->lock);
    if (entry->state == ENTRY_NOT_ON_DISK) compile(source, kernel, entry, error);
    if (entry->state == ENTRY_REFUSED) *error = *entry->refusal;
    return unlock_with(source, entry);
}

const struct compiled_kernel *cache_peek(struct cache_source *source, const char *kernel,
                                         const struct abi_variant *variant) {
    pthread_mutex_lock(&source->lock);
    struct entry *entry = entry_for(source, kernel, variant);
    if (entry->state == ENTRY_NEW) read_from_disk(source, kernel, entry);
    return unlock_with(source, entry);
}
