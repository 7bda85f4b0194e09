// A handle is a slot's index and the number of times that the slot has been used.
#include "runtime/handles.h"

#include <string.h>

struct handle_slot {
    void *object; // null while unused
    const struct context *owner;
    uint32_t uses;
    enum handle_kind kind;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_OF(struct handle_slot) slots;
static LIST_OF(uint32_t) unused;

static const struct {
    const char *noun;
    cuda_status code;
} kinds[] = {
    [HANDLE_STREAM] = {"stream", cudaErrorInvalidResourceHandle},
    [HANDLE_EVENT] = {"event", cudaErrorInvalidResourceHandle},
    [HANDLE_ARRAY] = {"array", cudaErrorInvalidResourceHandle},
    [HANDLE_MIPMAPPED_ARRAY] = {"mipmapped array", cudaErrorInvalidResourceHandle},
    [HANDLE_TEXTURE] = {"texture", cudaErrorInvalidValue},
    [HANDLE_POOL] = {"memory pool", cudaErrorInvalidValue},
    [HANDLE_GRAPH] = {"graph", cudaErrorInvalidValue},
    [HANDLE_NODE] = {"graph node", cudaErrorInvalidValue},
    [HANDLE_EXECUTABLE] = {"executable graph", cudaErrorInvalidValue},
    [HANDLE_USER_OBJECT] = {"user object", cudaErrorInvalidValue},
    [HANDLE_BACKING] = {"allocation handle", cudaErrorInvalidValue},
    [HANDLE_LINK] = {"linker", cudaErrorInvalidResourceHandle},
    [HANDLE_LIBRARY] = {"library or module", cudaErrorInvalidResourceHandle},
};

void *handle_create(const struct context *owner, enum handle_kind kind, void *object) {
    pthread_mutex_lock(&lock);
    if (!unused.count) {
        LIST_PUSH(NULL, &unused, (uint32_t)slots.count);
        LIST_PUSH(NULL, &slots, (struct handle_slot){0});
    }
    uint32_t index = unused.items[--unused.count];
    uint32_t uses = slots.items[index].uses % UINT32_MAX + 1;
    slots.items[index] = (struct handle_slot){object, owner, uses, kind};
    pthread_mutex_unlock(&lock);
    return (void *)((uint64_t)uses << 32 | index);
}

static struct handle_slot *slot_of(const void *handle) {
    uint32_t index = (uint32_t)(uint64_t)handle;
    struct handle_slot *slot = index < slots.count ? &slots.items[index] : NULL;
    return slot && slot->object && slot->uses == (uint64_t)handle >> 32 ? slot : NULL;
}

void handle_destroy(const void *handle) {
    pthread_mutex_lock(&lock);
    struct handle_slot *slot = slot_of(handle);
    if (slot) {
        slot->object = NULL;
        LIST_PUSH(NULL, &unused, (uint32_t)(slot - slots.items));
    }
    pthread_mutex_unlock(&lock);
}

void *handle_find(enum handle_kind kind, const void *handle) {
    pthread_mutex_lock(&lock);
    struct handle_slot *slot = slot_of(handle);
    void *object = slot && slot->kind == kind ? slot->object : NULL;
    pthread_mutex_unlock(&lock);
    return object;
}

cuda_status handle_get(struct call *call, enum handle_kind kind, const void *handle, void *object) {
    void *found = handle_find(kind, handle);
    memcpy(object, &found, sizeof found);
    if (found) return cudaSuccess;
    return fail(call, kinds[kind].code, "the %s was never created, or has been destroyed",
                kinds[kind].noun);
}

void handles_visit(const struct context *owner, enum handle_kind kind,
                   void (*visit)(void *object)) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < slots.count; i++) {
        struct handle_slot slot = slots.items[i];
        if (!slot.object || slot.kind != kind || slot.owner != owner) continue;
        pthread_mutex_unlock(&lock);
        visit(slot.object);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
}
