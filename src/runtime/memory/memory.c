// The calls that allocate, free, register and describe memory.
#include "runtime/memory/memory.h"
#include "runtime/memory/calls.h"

#include "runtime/device.h"
#include "runtime/module/modules.h"
#include "runtime/stream/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HOST_PAGE_BYTES = 4096, LARGE_PAGE_BYTES = 2 << 20 };

static const struct {
    const char *noun, *remedy;
} kinds[] = {
    [MEMORY_DEVICE] = {"device memory", "free it with cudaFree"},
    [MEMORY_VARIABLE] = {"a __device__ variable", "a variable is never freed"},
    [MEMORY_CONSTANT] = {"a __constant__ variable", "a variable is never freed"},
    [MEMORY_ARRAY] = {"an array's memory", "free it with cudaFreeArray"},
    [MEMORY_INTERNAL] = {"memory from the device's heap", "free it in a kernel, with free"},
    [MEMORY_MANAGED] = {"managed memory", "free it with cudaFree"},
    [MEMORY_PINNED] = {"pinned host memory", "free it with cudaFreeHost"},
    [MEMORY_REGISTERED] = {"registered host memory", "release it with cudaHostUnregister"},
};

static void announce(struct call *call, struct allocation *allocation) {
    if (!call->runtime->observer.allocated) return;
    struct host_call site;
    describe_call(call, &site);
    call->runtime->observer.allocated(call->runtime->observer.context, &site, allocation);
}

static bool counts_against_device(const struct allocation *allocation) {
    return !memory_is_host_visible(allocation->kind) && !allocation->is_reservation;
}

cuda_status allocation_create(struct call *call, const struct allocation *request,
                              struct allocation **allocation) {
    struct allocation placed = *request;
    struct device *device = call->context->device;
    bool on_device = counts_against_device(request);
    placed.context = call->context;
    placed.device = device->ordinal;
    if (request->size >= LARGE_PAGE_BYTES && request->kind >= MEMORY_MANAGED)
        placed.alignment = max_u64(placed.alignment, HOST_PAGE_BYTES);
    bool fits = !on_device || request->size <= device_available_bytes(call->context);
    *allocation = fits ? memory_allocate(call->runtime->memory, &placed) : NULL;
    if (*allocation) {
        if (on_device) device->allocated_bytes += request->size;
        announce(call, *allocation);
        return cudaSuccess;
    }
    struct error error = {0};
    if (memory_is_host_visible(request->kind))
        error_set(&error, "the host cannot back %" PRIu64 " more bytes", request->size);
    else
        error_set(&error,
                  "%" PRIu64 " bytes do not fit: the device has %" PRIu64 " free of %" PRIu64,
                  request->size, device_available_bytes(call->context),
                  device_memory_bytes(call->runtime));
    return fail_with(call, (struct host_failure){.code = cudaErrorMemoryAllocation,
                                                 .mistake = MISTAKE_OUT_OF_MEMORY,
                                                 .error = &error,
                                                 .size = request->size});
}

void allocation_destroy(struct allocation *allocation, const struct host_call *site) {
    struct context *context = allocation->context;
    if (context->runtime->observer.freeing)
        context->runtime->observer.freeing(context->runtime->observer.context, site, allocation);
    if (counts_against_device(allocation)) context->device->allocated_bytes -= allocation->size;
    memory_free(context->runtime->memory, allocation);
}

void allocation_release(struct allocation *allocation, const struct host_call *site) {
    const struct allocation_owner *owner = allocation->owner;
    (owner ? owner->release : allocation_destroy)(allocation, site);
}

void allocation_release_in_stream(struct allocation *allocation, const struct host_call *site,
                                  const struct work_order *order) {
    struct context *context = allocation->context;
    if (context->runtime->observer.freeing_in_stream)
        context->runtime->observer.freeing_in_stream(context->runtime->observer.context, site,
                                                     allocation, order);
    allocation_release(allocation, site);
}

bool allocation_is_live(const struct allocation *allocation) {
    if (!allocation || allocation->freed) return false;
    const struct allocation_owner *owner = allocation->owner;
    return !owner || !owner->is_graph || owner->taken;
}

bool allocation_is_pooled(const struct allocation *allocation) {
    const struct allocation_owner *owner = allocation->owner;
    return owner && owner->hand_back;
}

cuda_status allocation_hand_back(struct call *call, struct allocation *allocation) {
    struct allocation_owner *owner = allocation->owner;
    REQUIRE(!owner || !owner->is_graph || atomic_exchange(&owner->taken, false),
            "%#" PRIx64 " is a graph's memory, and is not allocated now", allocation->address);
    if (allocation_is_pooled(allocation)) owner->hand_back(allocation);
    return cudaSuccess;
}

void allocations_reset(struct call *call) {
    struct host_call site;
    describe_call(call, &site);
    size_t count;
    struct allocation **all = memory_list(call->runtime->memory, &count);
    for (size_t i = 0; i < count; i++)
        if (all[i]->context == call->context && !all[i]->name && all[i]->kind != MEMORY_INTERNAL &&
            !allocation_is_pooled(all[i]) && !all[i]->is_reservation)
            allocation_release(all[i], &site);
    free(all);
}

cuda_status fail_pointer(struct call *call, enum host_mistake mistake, uint64_t address,
                         uint64_t size, const struct error *error) {
    return fail_with(
        call, (struct host_failure){.code = cudaErrorInvalidValue,
                                    .mistake = mistake,
                                    .error = error,
                                    .address = address,
                                    .size = size,
                                    .allocation = memory_nearest(call->runtime->memory, address)});
}

static bool is_in_range(struct context *context, uint64_t address) {
    struct abi_global_range range = memory_range(context->runtime->memory);
    return memory_is_device_address(context->runtime->memory, address & ~range.half);
}

cuda_status allocation_of_bytes(struct call *call, uint64_t address, uint64_t size,
                                const char *role, struct allocation **allocation) {
    struct allocation *found = *allocation = memory_find(call->runtime->memory, address);
    bool live = found && !found->freed;
    struct error error = {0};
    if (live && found->kind == MEMORY_INTERNAL) {
        error_set(&error, "the %s comes from a kernel's malloc or new, which only kernels can use",
                  role);
        error_help(&error, "let a kernel copy it to or from memory from cudaMalloc");
        return fail_pointer(call, MISTAKE_INVALID_POINTER, address, size, &error);
    }
    const struct allocation_owner *owner = live ? found->owner : NULL;
    if (owner && owner->is_usable && !owner->is_usable(found, address, size)) {
        error_set(&error, "the %s is reserved, but not all of it is mapped and accessible", role);
        error_help(&error, "call cuMemMap and cuMemSetAccess first");
        return fail_pointer(call, MISTAKE_INVALID_POINTER, address, size, &error);
    }
    if (live ? size <= found->address + found->size - address
             : address && !is_in_range(call->context, address))
        return cudaSuccess;
    enum host_mistake mistake = MISTAKE_INVALID_POINTER;
    if (live) {
        mistake = MISTAKE_OUT_OF_BOUNDS;
        error_set(&error,
                  "the %s needs %" PRIu64 " bytes at offset %" PRIu64
                  " of an allocation of %" PRIu64,
                  role, size, address - found->address, found->size);
        error_help(&error, "give the size in bytes, and allocate at least as many");
    } else if (found) {
        mistake = MISTAKE_FREED;
        error_set(&error, "the %s, %#" PRIx64 ", has been freed", role, address);
    } else if (address) {
        mistake = MISTAKE_OUT_OF_BOUNDS;
        error_set(&error, "the %s, %#" PRIx64 ", lies in no allocation", role, address);
    } else {
        error_set(&error, "the %s is a null pointer", role);
    }
    return fail_pointer(call, mistake, address, size, &error);
}

cuda_status allocation_to_free(struct call *call, const void *pointer, unsigned allowed,
                               struct allocation **allocation) {
    uint64_t address = (uint64_t)pointer;
    struct allocation *found = *allocation = memory_find(call->runtime->memory, address);
    struct error error = {0};
    if (!found) {
        error_set(&error, "%p is not memory that CUDA allocated, or has been freed", pointer);
    } else if (found->freed) {
        error_set(&error, "%p has already been freed", pointer);
        return fail_pointer(call, MISTAKE_FREED, address, 0, &error);
    } else if (found->name || !(allowed >> found->kind & 1)) {
        enum memory_kind kind =
            found->name && found->kind == MEMORY_MANAGED ? MEMORY_VARIABLE : found->kind;
        error_set(&error, "%p is %s", pointer, kinds[kind].noun);
        error_help(&error, "%s", kinds[kind].remedy);
    } else if (found->is_reservation) {
        error_set(&error, "%p lies in reserved addresses", pointer);
        error_help(&error, "release them with cuMemUnmap and cuMemAddressFree");
    } else if (found->address != address) {
        error_set(&error, "%p is %" PRIu64 " bytes into an allocation of %" PRIu64, pointer,
                  address - found->address, found->size);
        error_help(&error, "pass the pointer that the allocation returned");
    } else {
        return cudaSuccess;
    }
    return fail_pointer(call, MISTAKE_INVALID_POINTER, address, 0, &error);
}

cuda_status runtime_allocate(struct call *call, void **result, struct allocation request) {
    REQUIRE_POINTER(result);
    if (request.size) TRY(check_safe_during_capture(call));
    *result = NULL;
    if (!request.size) return cudaSuccess;
    struct allocation *allocation;
    TRY(allocation_create(call, &request, &allocation));
    *result = (void *)allocation->address;
    return cudaSuccess;
}

cuda_status runtime_malloc_managed(struct call *call, void **result, size_t size, unsigned flags) {
    REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost,
            "the flags must be cudaMemAttachGlobal or cudaMemAttachHost, not %#x", flags);
    return runtime_allocate(call, result,
                            (struct allocation){.size = size, .kind = MEMORY_MANAGED});
}

cuda_status runtime_host_alloc(struct call *call, void **result, size_t size, unsigned flags) {
    REQUIRE(flags <= (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined),
            "%#x is not a set of this call's flags", flags);
    return runtime_allocate(call, result,
                            (struct allocation){.size = size,
                                                .kind = MEMORY_PINNED,
                                                .flags = flags & ~cudaHostAllocPortable});
}

cuda_status runtime_allocate_pitched(struct call *call, void **result, size_t *pitch,
                                     struct cudaExtent extent) {
    REQUIRE_POINTER(pitch);
    struct allocation request = {.kind = MEMORY_DEVICE, .row_bytes = extent.width};
    request.pitch = round_up(min_u64(extent.width, INT64_MAX), PITCH_ALIGNMENT);
    request.size =
        heddle_shape_count(heddle_shape_make(request.pitch, extent.height, extent.depth));
    REQUIRE(request.size < UINT64_MAX, "the size does not fit in 64 bits");
    TRY(runtime_allocate(call, result, request));
    *pitch = request.size ? request.pitch : 0;
    return cudaSuccess;
}

cuda_status runtime_malloc_3d(struct call *call, struct cudaPitchedPtr *result,
                              struct cudaExtent extent) {
    REQUIRE_POINTER(result);
    result->xsize = extent.width;
    result->ysize = extent.height;
    return runtime_allocate_pitched(call, &result->ptr, &result->pitch, extent);
}

// Freeing waits for the device, since its work may still use the memory. A pool's is the exception.
cuda_status runtime_free(struct call *call, const void *pointer, unsigned allowed) {
    TRY(check_safe_during_capture(call));
    if (!pointer) return cudaSuccess;
    struct allocation *allocation = memory_find(call->runtime->memory, (uint64_t)pointer);
    struct context *maker = allocation && allocation->context ? allocation->context : call->context;
    if (allocation && allocation_is_pooled(allocation)) {
        allowed = ~0U;
    } else {
        TRY(context_wait(call->context));
        if (maker != call->context) TRY(context_wait(maker));
    }
    TRY(allocation_to_free(call, pointer, allowed, &allocation));
    TRY(allocation_hand_back(call, allocation));
    struct host_call site;
    describe_call(call, &site);
    allocation_release(allocation, &site);
    return cudaSuccess;
}

static bool is_mapped(uint64_t address, uint64_t size, bool writable) {
    uint64_t lead = address % HOST_PAGE_BYTES;
    if (size > UINT64_MAX - address || msync((void *)(address - lead), size + lead, MS_ASYNC) != 0)
        return false;
    // Pinning faults the pages in too. An older kernel answers EINVAL for any memory at all.
    return !writable || madvise((void *)(address - lead), size + lead, MADV_POPULATE_WRITE) == 0 ||
           madvise((void *)(address - lead), size + lead, MADV_POPULATE_READ) != 0;
}

cuda_status runtime_host_register(struct call *call, void *pointer, size_t size, unsigned flags) {
    uint64_t address = (uint64_t)pointer;
    REQUIRE_POINTER(pointer);
    REQUIRE(flags < 2 * cudaHostRegisterReadOnly, "%#x is not a set of this call's flags", flags);
    REQUIRE(!is_in_range(call->context, address), "%p is memory that CUDA allocated", pointer);
    REQUIRE(size && is_mapped(address, size, !(flags & cudaHostRegisterReadOnly)),
            "the %zu bytes at %p are not memory, or cannot be written", size, pointer);
    TRY(check_safe_during_capture(call));
    struct allocation *allocation = memory_allocate(
        call->runtime->memory,
        &(struct allocation){address, size, MEMORY_REGISTERED,
                             .flags = flags & ~cudaHostRegisterReadOnly, .context = call->context,
                             .device = call->context->device->ordinal});
    if (!allocation)
        return fail(call, cudaErrorHostMemoryAlreadyRegistered,
                    "some of the %zu bytes at %p are registered already", size, pointer);
    announce(call, allocation);
    return cudaSuccess;
}

cuda_status runtime_host_unregister(struct call *call, void *pointer) {
    REQUIRE_POINTER(pointer);
    if (!memory_find(call->runtime->memory, (uint64_t)pointer))
        return fail(call, cudaErrorHostMemoryNotRegistered, "%p is not registered", pointer);
    return runtime_free(call, pointer, 1 << MEMORY_REGISTERED);
}

static cuda_status get_host_visible(struct call *call, const void *pointer, const void *result,
                                    enum memory_kind least, struct allocation **allocation) {
    REQUIRE_POINTER(result);
    *allocation = memory_find(call->runtime->memory, (uint64_t)pointer);
    REQUIRE(allocation_is_live(*allocation) && (*allocation)->kind >= least,
            "%p is neither pinned nor registered host memory", pointer);
    return cudaSuccess;
}

cuda_status runtime_host_get_device_pointer(struct call *call, void **result, void *pointer,
                                            unsigned flags) {
    struct allocation *allocation;
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    TRY(get_host_visible(call, pointer, result, MEMORY_PINNED, &allocation));
    *result = pointer;
    return cudaSuccess;
}

cuda_status runtime_host_get_flags(struct call *call, unsigned *result, void *pointer) {
    struct allocation *allocation;
    TRY(get_host_visible(call, pointer, result, MEMORY_MANAGED, &allocation));
    *result = allocation->flags | cudaHostAllocMapped;
    return cudaSuccess;
}

// Writes field by field, since CUDA 12's structure is shorter.
cuda_status runtime_pointer_get_attributes(struct call *call, struct cudaPointerAttributes *result,
                                           const void *pointer) {
    REQUIRE_POINTER(result);
    const struct allocation *found = memory_find(call->runtime->memory, (uint64_t)pointer);
    bool known = allocation_is_live(found) && found->kind != MEMORY_INTERNAL;
    if (!known)
        result->type = cudaMemoryTypeUnregistered;
    else if (found->kind == MEMORY_MANAGED)
        result->type = cudaMemoryTypeManaged;
    else
        result->type =
            memory_is_host_visible(found->kind) ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    result->device = known ? (int)found->device : cudaInvalidDeviceId;
    result->devicePointer = known ? (void *)pointer : NULL;
    result->hostPointer = result->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}

cuda_status runtime_mem_get_info(struct call *call, size_t *available, size_t *total) {
    if (available) *available = device_available_bytes(call->context);
    if (total) *total = device_memory_bytes(call->runtime);
    return cudaSuccess;
}

cuda_status runtime_get_symbol_address(struct call *call, void **result, const void *symbol) {
    struct allocation *allocation;
    REQUIRE_POINTER(result);
    TRY(symbol_get(call, symbol, &allocation));
    *result = (void *)allocation->address;
    return cudaSuccess;
}

cuda_status runtime_get_symbol_size(struct call *call, size_t *result, const void *symbol) {
    struct allocation *allocation;
    REQUIRE_POINTER(result);
    TRY(symbol_get(call, symbol, &allocation));
    *result = allocation->size;
    return cudaSuccess;
}
