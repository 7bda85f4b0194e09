// The life of a device's services: limits, buffered output and the table of texture objects.
#include "engine/instructions/sampler.h"
#include "engine/instructions/state.h"
#include "engine/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_PRINTF_BYTES = 8650752, DEFAULT_HEAP_BYTES = 8 << 20 };

struct device_services *services_create(struct memory *memory) {
    struct device_services *services = allocate_zeroed(1, sizeof *services);
    pthread_mutex_init(&services->lock, NULL);
    services->memory = memory;
    services->limits[SERVICES_PRINTF_BYTES] = DEFAULT_PRINTF_BYTES;
    services->limits[SERVICES_HEAP_BYTES] = DEFAULT_HEAP_BYTES;
    services->first_free_handle = 1;
    return services;
}

void services_destroy(struct device_services *services) {
    if (!services) return;
    for (size_t page = 0; page < TEXTURE_PAGES && services->texture_pages[page]; page++) {
        for (size_t slot = 0; slot < TEXTURE_PAGE_SLOTS; slot++)
            free(services->texture_pages[page][slot]);
        free((void *)services->texture_pages[page]);
    }
    if (services->heap.allocation) memory_free(services->memory, services->heap.allocation);
    free(services->heap.granules);
    text_release(&services->output);
    text_release(&services->assertions);
    pthread_mutex_destroy(&services->lock);
    free(services);
}

static void drain(struct text *text, FILE *stream) {
    if (!text->length) return;
    fwrite(text->bytes, 1, text->length, stream);
    fflush(stream);
    text_release(text);
}

void services_flush(struct device_services *services) {
    pthread_mutex_lock(&services->lock);
    drain(&services->output, stdout);
    drain(&services->assertions, stderr);
    pthread_mutex_unlock(&services->lock);
}

uint64_t services_get_limit(struct device_services *services, enum services_limit limit) {
    pthread_mutex_lock(&services->lock);
    uint64_t bytes = services->limits[limit];
    pthread_mutex_unlock(&services->lock);
    return bytes;
}

bool services_set_limit(struct device_services *services, enum services_limit limit,
                        uint64_t bytes) {
    pthread_mutex_lock(&services->lock);
    bool in_use =
        limit == SERVICES_HEAP_BYTES ? !!services->heap.allocation : services->has_printed;
    if (!in_use) services->limits[limit] = bytes;
    pthread_mutex_unlock(&services->lock);
    return !in_use;
}

static struct texture *_Atomic *slot_of(struct device_services *services, uint64_t handle) {
    if (handle / TEXTURE_PAGE_SLOTS >= TEXTURE_PAGES) return NULL;
    struct texture *_Atomic *page = services->texture_pages[handle / TEXTURE_PAGE_SLOTS];
    return page ? &page[handle % TEXTURE_PAGE_SLOTS] : NULL;
}

const struct texture *services_find_texture(struct device_services *services, uint64_t handle) {
    struct texture *_Atomic *slot = slot_of(services, handle);
    return slot ? *slot : NULL;
}

uint64_t services_add_texture(struct device_services *services, const struct texture *texture) {
    pthread_mutex_lock(&services->lock);
    uint64_t handle = services->first_free_handle;
    while (services_find_texture(services, handle)) handle++;
    uint64_t page = handle / TEXTURE_PAGE_SLOTS;
    if (page < TEXTURE_PAGES) {
        if (!services->texture_pages[page])
            services->texture_pages[page] = allocate_zeroed(TEXTURE_PAGE_SLOTS, sizeof(void *));
        struct texture *copy = allocate_zeroed(1, sizeof *copy);
        *copy = *texture;
        sampler_prepare(copy);
        *slot_of(services, handle) = copy;
        services->first_free_handle = handle + 1;
    }
    pthread_mutex_unlock(&services->lock);
    return page < TEXTURE_PAGES ? handle : 0;
}

bool services_remove_texture(struct device_services *services, uint64_t handle) {
    pthread_mutex_lock(&services->lock);
    struct texture *_Atomic *slot = slot_of(services, handle);
    struct texture *texture = slot ? *slot : NULL;
    bool found = texture != NULL;
    if (found) {
        *slot = NULL;
        free(texture);
        services->first_free_handle = min_u64(services->first_free_handle, handle);
    }
    pthread_mutex_unlock(&services->lock);
    return found;
}
