// Stream-ordered allocation. Memory is allocated at the call, and freed when the stream gets there.
// A pool keeps accounts only: the device's memory does its own reuse.
#include "runtime/device.h"
#include "runtime/handles.h"
#include "runtime/memory/calls.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/streams.h"
#include "support/lock.h"

#include <stdlib.h>
#include <string.h>

enum { REUSE_POLICIES = 3 };

// Outlives its handle for as long as it has allocations.
struct pool {
    struct allocation_owner owner;
    cudaMemPool_t handle;
    enum memory_kind kind;
    struct device *device;
    uint64_t waits_at_last_free;
    uint64_t max_bytes, allocations;
    int reuse[REUSE_POLICIES];
    uint64_t threshold, used, most_used, reserved, most_reserved;
};

// A free that its stream has not reached. A later allocation in that stream may take its memory.
struct pending_free {
    struct stream_operation operation;
    struct allocation *allocation; // null once taken
    struct stream *queue;
    struct pending_free *next, **link;
};

struct pool_registry {
    pthread_mutex_t lock;
    struct pending_free *pending;
    cudaMemPool_t host_pools[2]; // the default ones for pinned and for managed memory
};

#define LOCK_POOLS(runtime) HOLD_LOCK(&(runtime)->pools->lock)

struct pool_registry *pool_registry_create(void) {
    struct pool_registry *pools = allocate_zeroed(1, sizeof *pools);
    pthread_mutex_init(&pools->lock, NULL);
    return pools;
}

// A pool gives back what lies above its threshold when the program next waits.
static void shrink(const struct runtime *runtime, struct pool *pool) {
    if (pool->waits_at_last_free != runtime->waits)
        pool->reserved = min_u64(pool->reserved,
                                 max_u64(pool->threshold, round_up(pool->used, RESERVATION_BYTES)));
}

static void hand_back(struct allocation *allocation) {
    struct runtime *runtime = allocation->context->runtime;
    struct pool *pool = allocation->owner;
    LOCK_POOLS(runtime);
    shrink(runtime, pool);
    pool->used -= allocation->size;
    pool->waits_at_last_free = runtime->waits;
}

static void release(struct allocation *allocation, const struct host_call *site) {
    struct runtime *runtime = allocation->context->runtime;
    struct pool *pool = allocation->owner;
    allocation_destroy(allocation, site);
    LOCK_POOLS(runtime);
    if (--pool->allocations == 0 && !pool->handle) free(pool);
}

cudaMemPool_t allocation_pool(const struct allocation *allocation) {
    return allocation_is_pooled(allocation) ? ((struct pool *)allocation->owner)->handle : NULL;
}

// Pools belong to a device, and outlast its reset.
static cudaMemPool_t create(struct device *device, enum memory_kind kind, uint64_t max_bytes) {
    struct pool *pool = allocate_zeroed(1, sizeof *pool);
    *pool = (struct pool){{release, .hand_back = hand_back,
                           .accessors = kind == MEMORY_PINNED ? 0 : 1U << device->ordinal},
                          .kind = kind,
                          .device = device,
                          .max_bytes = round_up(min_u64(max_bytes, INT64_MAX), RESERVATION_BYTES),
                          .reuse = {1, 1, 1}};
    return pool->handle = handle_create(NULL, HANDLE_POOL, pool);
}

static cudaMemPool_t device_pool(struct runtime *runtime, struct device *device, bool current) {
    LOCK_POOLS(runtime);
    if (!device->default_pool) device->default_pool = create(device, MEMORY_DEVICE, 0);
    return current && device->current_pool ? device->current_pool : device->default_pool;
}

// Without this, a host that runs ahead of its stream would hold every turn's memory at once.
static struct allocation *take_pending(struct runtime *runtime, const struct pool *pool,
                                       struct stream *queue, size_t size) {
    LOCK_POOLS(runtime);
    for (struct pending_free *entry = runtime->pools->pending; entry; entry = entry->next) {
        struct allocation *allocation = entry->allocation;
        if (!allocation || entry->queue != queue || allocation->owner != pool ||
            allocation->size != size)
            continue;
        entry->allocation = NULL;
        return allocation;
    }
    return NULL;
}

static bool has_room(struct runtime *runtime, const struct pool *pool, size_t size) {
    LOCK_POOLS(runtime);
    return !pool->max_bytes || size <= pool->max_bytes - min_u64(pool->used, pool->max_bytes);
}

static void count_allocation(struct runtime *runtime, struct pool *pool, size_t size, bool is_new) {
    LOCK_POOLS(runtime);
    shrink(runtime, pool);
    pool->allocations += is_new;
    pool->used += size;
    pool->reserved = max_u64(pool->reserved, round_up(pool->used, RESERVATION_BYTES));
    pool->most_used = max_u64(pool->most_used, pool->used);
    pool->most_reserved = max_u64(pool->most_reserved, pool->reserved);
}

static cuda_status allocate_in_graph(struct call *call, void **result, size_t size,
                                     const struct pool *pool, struct user_stream *stream) {
    REQUIRE_ELSE(cudaErrorNotSupported, pool->kind == MEMORY_DEVICE,
                 "a graph can allocate only device memory");
    struct cudaMemLocation location = {cudaMemLocationTypeDevice, (int)pool->device->ordinal};
    struct cudaGraphNodeParams node = {
        cudaGraphNodeTypeMemAlloc,
        .alloc = {{cudaMemAllocationTypePinned, .location = location}, .bytesize = size}};
    TRY(capture_node(call, stream, &node));
    *result = node.alloc.dptr;
    return cudaSuccess;
}

cuda_status runtime_pool_allocate(struct call *call, void **result, size_t size,
                                  cudaMemPool_t handle, cudaStream_t stream_handle) {
    struct runtime *runtime = call->runtime;
    struct pool *pool;
    struct user_stream *stream;
    REQUIRE_POINTER(result);
    TRY(handle_get(call, HANDLE_POOL, handle, &pool));
    TRY(stream_get_for_work(call, stream_handle, &stream));
    *result = NULL;
    if (!size) return cudaSuccess;
    if (stream->capture) return allocate_in_graph(call, result, size, pool, stream);
    TRY(check_safe_during_capture(call));
    REQUIRE_ELSE(cudaErrorMemoryAllocation, has_room(runtime, pool, size),
                 "%zu more bytes would pass the pool's limit", size);
    struct allocation *allocation = runtime->observer.remembers_memory
                                        ? NULL
                                        : take_pending(runtime, pool, stream->queue, size);
    bool is_new = !allocation;
    if (is_new) {
        struct call on_device = *call;
        on_device.context = pool->device->primary;
        if (size > device_available_bytes(on_device.context)) stream_synchronize(stream->queue);
        TRY(allocation_create(&on_device,
                              &(struct allocation){.size = size, .kind = pool->kind, .owner = pool},
                              &allocation));
    }
    count_allocation(runtime, pool, size, is_new);
    if (runtime->observer.allocated_in_stream) {
        struct stream_mark *mark = stream_mark(stream->queue);
        runtime->observer.allocated_in_stream(runtime->observer.context, allocation,
                                              mark_order(mark));
        mark_release(mark);
    }
    *result = (void *)allocation->address;
    return cudaSuccess;
}

cuda_status runtime_malloc_async(struct call *call, void **result, size_t size,
                                 cudaStream_t handle) {
    struct user_stream *stream;
    TRY(stream_get(call, handle, &stream));
    return runtime_pool_allocate(call, result, size,
                                 device_pool(call->runtime, stream->context->device, true), handle);
}

static void run_free(struct stream_operation *operation, const struct work_order *order) {
    struct pending_free *entry = (struct pending_free *)operation;
    {
        LOCK_POOLS(operation->context->runtime);
        *entry->link = entry->next;
        if (entry->next) entry->next->link = entry->link;
    }
    if (entry->allocation) allocation_release_in_stream(entry->allocation, &operation->call, order);
}

static const struct operation_kind free_kind = {cudaGraphNodeTypeMemFree, run_free,
                                                .runs_after_fault = true};

static bool is_pending(struct runtime *runtime, const struct allocation *allocation) {
    const struct allocation_owner *owner = allocation->owner;
    // A graph allocates the same memory at each launch, so its memory may await several frees.
    if (owner && owner->is_graph) return false;
    LOCK_POOLS(runtime);
    for (const struct pending_free *entry = runtime->pools->pending; entry; entry = entry->next)
        if (entry->allocation == allocation) return true;
    return false;
}

static void add_pending(struct runtime *runtime, struct pending_free *entry) {
    LOCK_POOLS(runtime);
    entry->link = &runtime->pools->pending;
    entry->next = *entry->link;
    if (entry->next) entry->next->link = &entry->next;
    *entry->link = entry;
}

cuda_status runtime_free_async(struct call *call, void *pointer, cudaStream_t handle) {
    struct user_stream *stream;
    struct allocation *allocation;
    TRY(stream_get_for_work(call, handle, &stream));
    if (!pointer) return cudaSuccess;
    if (stream->capture)
        return capture_node(
            call, stream,
            &(struct cudaGraphNodeParams){cudaGraphNodeTypeMemFree, .free = {pointer}});
    const struct allocation *found = memory_find(call->runtime->memory, (uint64_t)pointer);
    TRY(check_safe_during_capture(call));
    REQUIRE_ELSE(cudaErrorNotSupported, !found || found->owner || found->kind != MEMORY_MANAGED,
                 "managed memory is freed with cudaFree");
    TRY(allocation_to_free(call, pointer, found && found->owner ? ~0U : 1 << MEMORY_DEVICE,
                           &allocation));
    if (is_pending(call->runtime, allocation)) {
        struct error error;
        error_set(&error, "%p has already been freed", pointer);
        return fail_pointer(call, MISTAKE_FREED, (uint64_t)pointer, 0, &error);
    }
    TRY(allocation_hand_back(call, allocation));
    struct pending_free *entry = operation_create(call, &free_kind, sizeof *entry);
    entry->allocation = allocation;
    entry->queue = stream->queue;
    add_pending(call->runtime, entry);
    stream_enqueue(stream, &entry->operation, false);
    return cudaSuccess;
}

cuda_status runtime_device_get_default_mem_pool(struct call *call, cudaMemPool_t *result,
                                                int device) {
    REQUIRE_POINTER(result);
    TRY(check_device(call, device));
    *result = device_pool(call->runtime, &call->runtime->devices[device], false);
    return cudaSuccess;
}

cuda_status runtime_device_get_mem_pool(struct call *call, cudaMemPool_t *result, int device) {
    REQUIRE_POINTER(result);
    REQUIRE((unsigned)device < call->runtime->device_count, "there is no device %d", device);
    *result = device_pool(call->runtime, &call->runtime->devices[device], true);
    return cudaSuccess;
}

cuda_status runtime_pool_at(struct call *call, cudaMemPool_t *result,
                            struct cudaMemLocation location, enum cudaMemAllocationType type,
                            bool current) {
    bool managed = type == cudaMemAllocationTypeManaged;
    REQUIRE(managed || type == cudaMemAllocationTypePinned, "%d is not a type of allocation", type);
    if (!managed && location.type == cudaMemLocationTypeDevice)
        return (current ? runtime_device_get_mem_pool
                        : runtime_device_get_default_mem_pool)(call, result, location.id);
    REQUIRE_POINTER(result);
    LOCK_POOLS(call->runtime);
    cudaMemPool_t *pool = &call->runtime->pools->host_pools[managed];
    if (!*pool) *pool = create(call->runtime->devices, managed ? MEMORY_MANAGED : MEMORY_PINNED, 0);
    *result = *pool;
    return cudaSuccess;
}

cuda_status runtime_device_set_mem_pool(struct call *call, int device, cudaMemPool_t handle) {
    struct pool *pool;
    TRY(handle_get(call, HANDLE_POOL, handle, &pool));
    REQUIRE(pool->kind == MEMORY_DEVICE && pool->device->ordinal == (unsigned)device,
            "the pool is not on device %d", device);
    LOCK_POOLS(call->runtime);
    pool->device->current_pool = handle;
    return cudaSuccess;
}

cuda_status runtime_mem_pool_create(struct call *call, cudaMemPool_t *result,
                                    const struct cudaMemPoolProps *properties) {
    static const unsigned char zeros[sizeof properties->reserved];
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(properties);
    bool managed = properties->allocType == cudaMemAllocationTypeManaged;
    bool on_device = properties->location.type == cudaMemLocationTypeDevice;
    unsigned device = on_device ? (unsigned)properties->location.id : 0;
    REQUIRE(managed ||
                (properties->allocType == cudaMemAllocationTypePinned && properties->location.type),
            "the pool's allocation type or location is not set");
    REQUIRE(device < call->runtime->device_count, "there is no device %d", properties->location.id);
    REQUIRE(memcmp(properties->reserved, zeros, sizeof zeros) == 0,
            "the reserved fields must be zero");
    TRY(check_safe_during_capture(call));
    enum memory_kind kind = managed ? MEMORY_MANAGED : on_device ? MEMORY_DEVICE : MEMORY_PINNED;
    *result = create(&call->runtime->devices[device], kind, properties->maxSize);
    return cudaSuccess;
}

static cuda_status get_pool(struct call *call, cudaMemPool_t handle, struct pool **pool) {
    TRY(handle_get(call, HANDLE_POOL, handle, pool));
    return check_safe_during_capture(call);
}

cuda_status runtime_mem_pool_destroy(struct call *call, cudaMemPool_t handle) {
    struct pool *pool;
    TRY(get_pool(call, handle, &pool));
    REQUIRE(handle != device_pool(call->runtime, pool->device, false),
            "the default pool cannot be destroyed");
    LOCK_POOLS(call->runtime);
    if (handle == pool->device->current_pool) pool->device->current_pool = NULL;
    handle_destroy(handle);
    pool->handle = NULL;
    if (!pool->allocations) free(pool);
    return cudaSuccess;
}

cuda_status runtime_mem_pool_trim_to(struct call *call, cudaMemPool_t handle, size_t kept) {
    struct pool *pool;
    TRY(get_pool(call, handle, &pool));
    LOCK_POOLS(call->runtime);
    shrink(call->runtime, pool);
    kept = max_u64(min_u64(kept, pool->reserved), pool->used);
    pool->reserved = round_up(kept, RESERVATION_BYTES);
    return cudaSuccess;
}

static cuda_status get_for_attribute(struct call *call, cudaMemPool_t handle,
                                     enum cudaMemPoolAttr attribute, const void *value,
                                     struct pool **pool) {
    REQUIRE_POINTER(value);
    REQUIRE(attribute >= cudaMemPoolReuseFollowEventDependencies &&
                attribute <= cudaMemPoolAttrUsedMemHigh,
            "%d is not a pool's attribute", attribute);
    return get_pool(call, handle, pool);
}

cuda_status runtime_mem_pool_get_attribute(struct call *call, cudaMemPool_t handle,
                                           enum cudaMemPoolAttr attribute, void *value) {
    struct pool *pool;
    TRY(get_for_attribute(call, handle, attribute, value, &pool));
    LOCK_POOLS(call->runtime);
    shrink(call->runtime, pool);
    const uint64_t sizes[] = {pool->threshold, pool->reserved, pool->most_reserved, pool->used,
                              pool->most_used};
    if (attribute < cudaMemPoolAttrReleaseThreshold)
        *(int *)value = pool->reuse[attribute - cudaMemPoolReuseFollowEventDependencies];
    else
        *(uint64_t *)value = sizes[attribute - cudaMemPoolAttrReleaseThreshold];
    return cudaSuccess;
}

cuda_status runtime_mem_pool_set_attribute(struct call *call, cudaMemPool_t handle,
                                           enum cudaMemPoolAttr attribute, void *value) {
    struct pool *pool;
    TRY(get_for_attribute(call, handle, attribute, value, &pool));
    bool is_peak =
        attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    REQUIRE(attribute <= cudaMemPoolAttrReleaseThreshold || (is_peak && !*(uint64_t *)value),
            "a pool's use cannot be set, and its peak can only be reset to 0");
    LOCK_POOLS(call->runtime);
    shrink(call->runtime, pool);
    switch (attribute) {
    case cudaMemPoolAttrReleaseThreshold: pool->threshold = *(uint64_t *)value; break;
    case cudaMemPoolAttrReservedMemHigh: pool->most_reserved = pool->reserved; break;
    case cudaMemPoolAttrUsedMemHigh: pool->most_used = pool->used; break;
    default: pool->reuse[attribute - cudaMemPoolReuseFollowEventDependencies] = *(int *)value != 0;
    }
    return cudaSuccess;
}

cuda_status runtime_mem_pool_set_access(struct call *call, cudaMemPool_t handle,
                                        const struct cudaMemAccessDesc *accesses, size_t count) {
    struct pool *pool;
    TRY(handle_get(call, HANDLE_POOL, handle, &pool));
    if (count) REQUIRE_POINTER(accesses);
    for (const struct cudaMemAccessDesc *access = accesses; access < accesses + count; access++) {
        if (access->location.type != cudaMemLocationTypeDevice) continue;
        TRY(check_device(call, access->location.id));
        REQUIRE_ELSE(cudaErrorNotSupported, access->flags != cudaMemAccessFlagsProtRead,
                     "a pool cannot be read-only");
        bool is_own =
            pool->kind == MEMORY_DEVICE && pool->device->ordinal == (unsigned)access->location.id;
        REQUIRE_ELSE(cudaErrorInvalidDevice, access->flags || !is_own,
                     "a device can always use its own pools");
        uint32_t bit = 1U << access->location.id;
        pool->owner.accessors =
            access->flags ? pool->owner.accessors | bit : pool->owner.accessors & ~bit;
    }
    return cudaSuccess;
}

cuda_status runtime_mem_pool_get_access(struct call *call, enum cudaMemAccessFlags *result,
                                        cudaMemPool_t handle, struct cudaMemLocation *location) {
    struct pool *pool;
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(location);
    TRY(handle_get(call, HANDLE_POOL, handle, &pool));
    TRY(check_device(call, location->id));
    bool reaches = location->type == cudaMemLocationTypeDevice
                       ? pool->owner.accessors >> location->id & 1
                       : memory_is_host_visible(pool->kind);
    *result = reaches ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
    return cudaSuccess;
}
