// Stream-ordered allocation. Memory is allocated at the call, and freed when the stream gets there.
// A pool keeps accounts only: the device's memory does its own reuse.
#include "cudart/handles.h"
#include "cudart/memory.h"
#include "cudart/streams.h"

#include <stdlib.h>

enum { RESERVATION_BYTES = 32 << 20, REUSE_POLICIES = 3 };

// Outlives its handle for as long as it has allocations.
struct pool {
    struct allocation_owner owner;
    cudaMemPool_t handle;
    enum memory_kind kind;
    uint64_t max_bytes, allocations;
    int reuse[REUSE_POLICIES];
    uint64_t threshold, used, most_used, reserved, most_reserved;
};

// A free that its stream has not reached. A later allocation in that stream may take its memory.
struct pending_free {
    struct operation operation;
    struct allocation *allocation; // null once taken
    struct stream *queue;
    struct pending_free *next, **link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pending_free *pending;
static cudaMemPool_t default_pool, current_pool;

static void release(struct allocation *allocation, const struct host_call *call) {
    struct pool *pool = allocation->owner;
    pthread_mutex_lock(&lock);
    pool->used -= allocation->size;
    pool->reserved =
        min_u64(pool->reserved, max_u64(pool->threshold, round_up(pool->used, RESERVATION_BYTES)));
    if (--pool->allocations == 0 && !pool->handle) free(pool);
    pthread_mutex_unlock(&lock);
    allocation_destroy(allocation, call);
}

static cudaMemPool_t create(enum memory_kind kind, uint64_t max_bytes) {
    struct pool *pool = allocate_zeroed(1, sizeof *pool);
    *pool = (struct pool){
        {.release = release}, .kind = kind, .max_bytes = max_bytes, .reuse = {1, 1, 1}};
    return pool->handle = handle_create(HANDLE_POOL, pool);
}

static void destroy(void *object) {
    struct pool *pool = object;
    pthread_mutex_lock(&lock);
    if (pool->handle == current_pool) current_pool = NULL;
    if (pool->handle == default_pool) default_pool = NULL;
    handle_destroy(pool->handle);
    pool->handle = NULL;
    if (!pool->allocations) free(pool);
    pthread_mutex_unlock(&lock);
}

void pools_reset(void) {
    handles_visit(HANDLE_POOL, destroy);
}

static cudaMemPool_t device_pool(bool current) {
    pthread_mutex_lock(&lock);
    if (!default_pool) default_pool = create(MEMORY_DEVICE, 0);
    cudaMemPool_t handle = current && current_pool ? current_pool : default_pool;
    pthread_mutex_unlock(&lock);
    return handle;
}

// Without this, a host that runs ahead of its stream would hold every turn's memory at once.
static struct allocation *take_pending(const struct pool *pool, struct stream *queue, size_t size) {
    struct allocation *taken = NULL;
    pthread_mutex_lock(&lock);
    for (struct pending_free *entry = pending; entry && !taken; entry = entry->next) {
        struct allocation *allocation = entry->allocation;
        if (!allocation || entry->queue != queue || allocation->owner != pool ||
            allocation->size != size)
            continue;
        taken = allocation;
        entry->allocation = NULL;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

static bool has_room(const struct pool *pool, size_t size) {
    pthread_mutex_lock(&lock);
    bool fits = !pool->max_bytes || size <= pool->max_bytes - min_u64(pool->used, pool->max_bytes);
    pthread_mutex_unlock(&lock);
    return fits;
}

static cudaError_t allocate_afresh(struct pool *pool, struct stream *queue, size_t size,
                                   struct allocation **allocation) {
    if (!has_room(pool, size) || size > memory_available(runtime.memory)) stream_synchronize(queue);
    if (!has_room(pool, size))
        return fail(cudaErrorMemoryAllocation, "%zu more bytes would pass the pool's limit", size);
    TRY(allocation_create(&(struct allocation){.size = size, .kind = pool->kind, .owner = pool},
                          allocation));
    pthread_mutex_lock(&lock);
    pool->allocations++;
    pool->used += size;
    pool->reserved = max_u64(pool->reserved, round_up(pool->used, RESERVATION_BYTES));
    pool->most_used = max_u64(pool->most_used, pool->used);
    pool->most_reserved = max_u64(pool->most_reserved, pool->reserved);
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

static cudaError_t allocate(void **result, size_t size, cudaMemPool_t handle,
                            cudaStream_t stream_handle) {
    struct pool *pool;
    struct user_stream *stream;
    REQUIRE_POINTER(result);
    TRY(handle_get(HANDLE_POOL, handle, &pool));
    TRY(stream_get_for_work(stream_handle, &stream));
    *result = NULL;
    if (!size) return cudaSuccess;
    if (stream->capture) {
        struct cudaGraphNodeParams node = {cudaGraphNodeTypeMemAlloc, .alloc = {.bytesize = size}};
        TRY(capture_node(stream, &node));
        *result = node.alloc.dptr;
        return cudaSuccess;
    }
    struct allocation *allocation = NULL;
    if (!runtime.observer.remembers_memory) allocation = take_pending(pool, stream->queue, size);
    if (!allocation) TRY(allocate_afresh(pool, stream->queue, size, &allocation));
    *result = (void *)allocation->address;
    return cudaSuccess;
}

cudaError_t api_cudaMallocAsync(void **result, size_t size, cudaStream_t stream) {
    ENTER();
    return allocate(result, size, device_pool(true), stream);
}

cudaError_t api_cudaMallocFromPoolAsync(void **result, size_t size, cudaMemPool_t pool,
                                        cudaStream_t stream) {
    ENTER();
    return allocate(result, size, pool, stream);
}

static void run_free(struct operation *operation, const struct work_order *order) {
    struct pending_free *entry = (struct pending_free *)operation;
    pthread_mutex_lock(&lock);
    *entry->link = entry->next;
    if (entry->next) entry->next->link = entry->link;
    pthread_mutex_unlock(&lock);
    if (entry->allocation) allocation_release_in_stream(entry->allocation, &operation->call, order);
}

static const struct operation_kind free_kind = {cudaGraphNodeTypeMemFree, run_free,
                                                .runs_after_fault = true};

// A graph allocates the same memory at each launch, so its memory may await several frees.
static bool add_pending(struct pending_free *entry) {
    const struct allocation_owner *owner = entry->allocation->owner;
    bool repeats = false;
    pthread_mutex_lock(&lock);
    for (const struct pending_free *other = pending; other && !repeats; other = other->next)
        repeats = other->allocation == entry->allocation && !(owner && owner->is_graph);
    if (!repeats) {
        entry->next = pending;
        entry->link = &pending;
        if (pending) pending->link = &entry->next;
        pending = entry;
    }
    pthread_mutex_unlock(&lock);
    return !repeats;
}

cudaError_t api_cudaFreeAsync(void *pointer, cudaStream_t handle) {
    ENTER();
    struct user_stream *stream;
    struct allocation *allocation;
    TRY(stream_get_for_work(handle, &stream));
    if (!pointer) return cudaSuccess;
    if (stream->capture)
        return capture_node(
            stream, &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemFree, .free = {pointer}});
    const struct allocation *found = memory_find(runtime.memory, (uint64_t)pointer);
    TRY(allocation_to_free(pointer, found && found->owner ? ~0U : 1 << MEMORY_DEVICE, &allocation));
    TRY(allocation_hand_back(allocation));
    struct pending_free *entry = operation_create(&free_kind, sizeof *entry);
    entry->allocation = allocation;
    entry->queue = stream->queue;
    if (!add_pending(entry)) {
        struct error error = {0};
        free(entry);
        error_set(&error, "%p has already been freed", pointer);
        return fail_pointer(MISTAKE_FREED, (uint64_t)pointer, 0, &error);
    }
    operation_submit(stream->queue, &entry->operation, false);
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetDefaultMemPool(cudaMemPool_t *result, int device) {
    ENTER();
    REQUIRE_POINTER(result);
    TRY(check_device(device));
    *result = device_pool(false);
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetMemPool(cudaMemPool_t *result, int device) {
    ENTER();
    REQUIRE_POINTER(result);
    TRY(check_device(device));
    *result = device_pool(true);
    return cudaSuccess;
}

cudaError_t api_cudaDeviceSetMemPool(int device, cudaMemPool_t handle) {
    ENTER();
    struct pool *pool;
    TRY(check_device(device));
    TRY(handle_get(HANDLE_POOL, handle, &pool));
    pthread_mutex_lock(&lock);
    current_pool = handle;
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolCreate(cudaMemPool_t *result,
                                  const struct cudaMemPoolProps *properties) {
    ENTER();
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(properties);
    bool managed = properties->allocType == cudaMemAllocationTypeManaged;
    bool on_device = properties->location.type == cudaMemLocationTypeDevice;
    REQUIRE(managed ||
                (properties->allocType == cudaMemAllocationTypePinned && properties->location.type),
            "the pool's allocation type or location is not set");
    REQUIRE(!on_device || properties->location.id == 0, "there is no device %d",
            properties->location.id);
    *result = create(managed     ? MEMORY_MANAGED
                     : on_device ? MEMORY_DEVICE
                                 : MEMORY_PINNED,
                     properties->maxSize);
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolDestroy(cudaMemPool_t handle) {
    ENTER();
    struct pool *pool;
    TRY(handle_get(HANDLE_POOL, handle, &pool));
    REQUIRE(handle != device_pool(false), "the default pool cannot be destroyed");
    destroy(pool);
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolTrimTo(cudaMemPool_t handle, size_t kept) {
    ENTER();
    struct pool *pool;
    TRY(handle_get(HANDLE_POOL, handle, &pool));
    pthread_mutex_lock(&lock);
    kept = max_u64(min_u64(kept, pool->reserved), pool->used);
    pool->reserved = round_up(kept, RESERVATION_BYTES);
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

static cudaError_t get_for_attribute(cudaMemPool_t handle, enum cudaMemPoolAttr attribute,
                                     const void *value, struct pool **pool) {
    REQUIRE_POINTER(value);
    REQUIRE(attribute >= cudaMemPoolReuseFollowEventDependencies &&
                attribute <= cudaMemPoolAttrUsedMemHigh,
            "%d is not a pool's attribute", attribute);
    return handle_get(HANDLE_POOL, handle, pool);
}

cudaError_t api_cudaMemPoolGetAttribute(cudaMemPool_t handle, enum cudaMemPoolAttr attribute,
                                        void *value) {
    ENTER();
    struct pool *pool;
    TRY(get_for_attribute(handle, attribute, value, &pool));
    pthread_mutex_lock(&lock);
    const uint64_t sizes[] = {pool->threshold, pool->reserved, pool->most_reserved, pool->used,
                              pool->most_used};
    if (attribute < cudaMemPoolAttrReleaseThreshold)
        *(int *)value = pool->reuse[attribute - cudaMemPoolReuseFollowEventDependencies];
    else
        *(uint64_t *)value = sizes[attribute - cudaMemPoolAttrReleaseThreshold];
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolSetAttribute(cudaMemPool_t handle, enum cudaMemPoolAttr attribute,
                                        void *value) {
    ENTER();
    struct pool *pool;
    TRY(get_for_attribute(handle, attribute, value, &pool));
    bool is_peak =
        attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    REQUIRE(attribute <= cudaMemPoolAttrReleaseThreshold || (is_peak && !*(uint64_t *)value),
            "a pool's use cannot be set, and its peak can only be reset to 0");
    pthread_mutex_lock(&lock);
    switch (attribute) {
    case cudaMemPoolAttrReleaseThreshold: pool->threshold = *(uint64_t *)value; break;
    case cudaMemPoolAttrReservedMemHigh: pool->most_reserved = pool->reserved; break;
    case cudaMemPoolAttrUsedMemHigh: pool->most_used = pool->used; break;
    default: pool->reuse[attribute - cudaMemPoolReuseFollowEventDependencies] = *(int *)value != 0;
    }
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

// The one device can always use every pool.
cudaError_t api_cudaMemPoolSetAccess(cudaMemPool_t handle, const struct cudaMemAccessDesc *accesses,
                                     size_t count) {
    ENTER();
    struct pool *pool;
    TRY(handle_get(HANDLE_POOL, handle, &pool));
    if (count) REQUIRE_POINTER(accesses);
    for (size_t i = 0; i < count; i++) TRY(check_device(accesses[i].location.id));
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolGetAccess(enum cudaMemAccessFlags *result, cudaMemPool_t handle,
                                     struct cudaMemLocation *location) {
    ENTER();
    struct pool *pool;
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(location);
    TRY(handle_get(HANDLE_POOL, handle, &pool));
    TRY(check_device(location->id));
    bool reaches =
        location->type == cudaMemLocationTypeDevice || memory_is_host_visible(pool->kind);
    *result = reaches ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
    return cudaSuccess;
}
