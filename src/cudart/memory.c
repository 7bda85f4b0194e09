// The calls that allocate, free, register and describe memory.
#include "cudart/memory.h"

#include "cudart/modules.h"
#include "cudart/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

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

static void announce(struct allocation *allocation) {
    if (!runtime.observer.allocated) return;
    struct host_call call;
    describe_call(&call);
    runtime.observer.allocated(runtime.observer.context, &call, allocation);
}

cudaError_t allocation_create(const struct allocation *request, struct allocation **allocation) {
    *allocation = memory_allocate(runtime.memory, request);
    if (*allocation) {
        announce(*allocation);
        return cudaSuccess;
    }
    struct error error = {0};
    if (memory_is_host_visible(request->kind))
        error_set(&error, "the host cannot back %" PRIu64 " more bytes", request->size);
    else
        error_set(&error,
                  "%" PRIu64 " bytes do not fit: the device has %" PRIu64 " free of %" PRIu64,
                  request->size, memory_available(runtime.memory), memory_capacity(runtime.memory));
    return fail_with((struct host_failure){.code = cudaErrorMemoryAllocation,
                                           .mistake = MISTAKE_OUT_OF_MEMORY,
                                           .error = &error,
                                           .size = request->size});
}

void allocation_destroy(struct allocation *allocation, const struct host_call *call) {
    if (runtime.observer.freeing)
        runtime.observer.freeing(runtime.observer.context, call, allocation);
    memory_free(runtime.memory, allocation);
}

void allocation_release(struct allocation *allocation, const struct host_call *call) {
    const struct allocation_owner *owner = allocation->owner;
    (owner ? owner->release : allocation_destroy)(allocation, call);
}

void allocation_release_in_stream(struct allocation *allocation, const struct host_call *call,
                                  const struct work_order *order) {
    if (runtime.observer.freeing_in_stream)
        runtime.observer.freeing_in_stream(runtime.observer.context, call, allocation, order);
    allocation_release(allocation, call);
}

static bool is_live(const struct allocation *allocation) {
    if (!allocation || allocation->freed) return false;
    const struct allocation_owner *owner = allocation->owner;
    return !owner || !owner->is_graph || owner->taken;
}

cudaError_t allocation_hand_back(struct allocation *allocation) {
    struct allocation_owner *owner = allocation->owner;
    REQUIRE(!owner || !owner->is_graph || atomic_exchange(&owner->taken, false),
            "%#" PRIx64 " is a graph's memory, and is not allocated now", allocation->address);
    return cudaSuccess;
}

void allocations_reset(void) {
    struct host_call call;
    describe_call(&call);
    size_t count;
    struct allocation **all = memory_list(runtime.memory, &count);
    for (size_t i = 0; i < count; i++)
        if (!all[i]->name && all[i]->kind != MEMORY_INTERNAL) allocation_release(all[i], &call);
    free(all);
}

cudaError_t fail_pointer(enum host_mistake mistake, uint64_t address, uint64_t size,
                         const struct error *error) {
    return fail_with((struct host_failure){.code = cudaErrorInvalidValue,
                                           .mistake = mistake,
                                           .error = error,
                                           .address = address,
                                           .size = size,
                                           .allocation = memory_nearest(runtime.memory, address)});
}

static bool is_in_range(uint64_t address) {
    struct abi_global_range range = memory_range(runtime.memory);
    return memory_is_device_address(runtime.memory, address & ~range.half);
}

cudaError_t allocation_of_bytes(uint64_t address, uint64_t size, const char *role,
                                struct allocation **allocation) {
    struct allocation *found = *allocation = memory_find(runtime.memory, address);
    bool live = found && !found->freed;
    struct error error = {0};
    if (live && found->kind == MEMORY_INTERNAL) {
        error_set(&error, "the %s comes from a kernel's malloc or new, which only kernels can use",
                  role);
        error_help(&error, "let a kernel copy it to or from memory from cudaMalloc");
        return fail_pointer(MISTAKE_INVALID_POINTER, address, size, &error);
    }
    if (live ? size <= found->address + found->size - address : address && !is_in_range(address))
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
    return fail_pointer(mistake, address, size, &error);
}

cudaError_t allocation_to_free(const void *pointer, unsigned allowed,
                               struct allocation **allocation) {
    uint64_t address = (uint64_t)pointer;
    struct allocation *found = *allocation = memory_find(runtime.memory, address);
    struct error error = {0};
    if (!found) {
        error_set(&error, "%p is not memory that CUDA allocated, or has been freed", pointer);
    } else if (found->freed) {
        error_set(&error, "%p has already been freed", pointer);
        return fail_pointer(MISTAKE_FREED, address, 0, &error);
    } else if (found->name || !(allowed >> found->kind & 1)) {
        enum memory_kind kind =
            found->name && found->kind == MEMORY_MANAGED ? MEMORY_VARIABLE : found->kind;
        error_set(&error, "%p is %s", pointer, kinds[kind].noun);
        error_help(&error, "%s", kinds[kind].remedy);
    } else if (found->address != address) {
        error_set(&error, "%p is %" PRIu64 " bytes into an allocation of %" PRIu64, pointer,
                  address - found->address, found->size);
        error_help(&error, "pass the pointer that the allocation returned");
    } else {
        return cudaSuccess;
    }
    return fail_pointer(MISTAKE_INVALID_POINTER, address, 0, &error);
}

static cudaError_t allocate(void **result, struct allocation request) {
    REQUIRE_POINTER(result);
    TRY(check_safe_during_capture());
    *result = NULL;
    if (!request.size) return cudaSuccess;
    struct allocation *allocation;
    TRY(allocation_create(&request, &allocation));
    *result = (void *)allocation->address;
    return cudaSuccess;
}

cudaError_t api_cudaMalloc(void **result, size_t size) {
    ENTER();
    return allocate(result, (struct allocation){.size = size, .kind = MEMORY_DEVICE});
}

cudaError_t api_cudaMallocManaged(void **result, size_t size, unsigned flags) {
    ENTER();
    REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost,
            "the flags must be cudaMemAttachGlobal or cudaMemAttachHost, not %#x", flags);
    return allocate(result, (struct allocation){.size = size, .kind = MEMORY_MANAGED});
}

cudaError_t api_cudaMallocHost(void **result, size_t size) {
    ENTER();
    return allocate(result, (struct allocation){.size = size, .kind = MEMORY_PINNED});
}

cudaError_t api_cudaHostAlloc(void **result, size_t size, unsigned flags) {
    ENTER();
    REQUIRE(flags <= (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined),
            "%#x is not a set of this call's flags", flags);
    return allocate(result,
                    (struct allocation){.size = size, .kind = MEMORY_PINNED, .flags = flags});
}

static cudaError_t allocate_pitched(void **result, size_t *pitch, struct cudaExtent extent) {
    REQUIRE_POINTER(pitch);
    struct allocation request = {.kind = MEMORY_DEVICE, .row_bytes = extent.width};
    request.pitch = round_up(min_u64(extent.width, INT64_MAX), PITCH_ALIGNMENT);
    request.size =
        heddle_shape_count(heddle_shape_make(request.pitch, extent.height, extent.depth));
    TRY(allocate(result, request));
    *pitch = request.size ? request.pitch : 0;
    return cudaSuccess;
}

cudaError_t api_cudaMallocPitch(void **result, size_t *pitch, size_t width, size_t height) {
    ENTER();
    return allocate_pitched(result, pitch, (struct cudaExtent){width, height, 1});
}

cudaError_t api_cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent) {
    ENTER();
    REQUIRE_POINTER(result);
    result->xsize = extent.width;
    result->ysize = extent.height;
    return allocate_pitched(&result->ptr, &result->pitch, extent);
}

// Freeing waits for the device, since its work may still use the memory.
static cudaError_t free_after_waiting(const void *pointer, unsigned allowed) {
    if (!pointer) return cudaSuccess;
    struct allocation *allocation;
    TRY(synchronize_device());
    TRY(allocation_to_free(pointer, allowed, &allocation));
    TRY(allocation_hand_back(allocation));
    struct host_call call;
    describe_call(&call);
    allocation_release(allocation, &call);
    return cudaSuccess;
}

cudaError_t api_cudaFree(void *pointer) {
    ENTER();
    return free_after_waiting(pointer, 1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED);
}

cudaError_t api_cudaFreeHost(void *pointer) {
    ENTER();
    return free_after_waiting(pointer, 1 << MEMORY_PINNED);
}

static bool is_mapped(uint64_t address, uint64_t size) {
    uint64_t lead = address % 4096;
    return size <= UINT64_MAX - address &&
           msync((void *)(address - lead), size + lead, MS_ASYNC) == 0;
}

cudaError_t api_cudaHostRegister(void *pointer, size_t size, unsigned flags) {
    ENTER();
    uint64_t address = (uint64_t)pointer;
    REQUIRE_POINTER(pointer);
    REQUIRE(flags < 2 * cudaHostRegisterReadOnly, "%#x is not a set of this call's flags", flags);
    REQUIRE(!is_in_range(address), "%p is memory that CUDA allocated", pointer);
    REQUIRE(size && is_mapped(address, size), "the %zu bytes at %p are not memory", size, pointer);
    TRY(check_safe_during_capture());
    struct allocation *allocation = memory_allocate(
        runtime.memory, &(struct allocation){address, size, MEMORY_REGISTERED, .flags = flags});
    if (!allocation)
        return fail(cudaErrorHostMemoryAlreadyRegistered,
                    "some of the %zu bytes at %p are registered already", size, pointer);
    announce(allocation);
    return cudaSuccess;
}

cudaError_t api_cudaHostUnregister(void *pointer) {
    ENTER();
    REQUIRE_POINTER(pointer);
    if (!memory_find(runtime.memory, (uint64_t)pointer))
        return fail(cudaErrorHostMemoryNotRegistered, "%p is not registered", pointer);
    return free_after_waiting(pointer, 1 << MEMORY_REGISTERED);
}

static cudaError_t get_host_visible(const void *pointer, const void *result,
                                    struct allocation **allocation) {
    REQUIRE_POINTER(result);
    *allocation = memory_find(runtime.memory, (uint64_t)pointer);
    REQUIRE(is_live(*allocation) && (*allocation)->kind >= MEMORY_PINNED,
            "%p is neither pinned nor registered host memory", pointer);
    return cudaSuccess;
}

cudaError_t api_cudaHostGetDevicePointer(void **result, void *pointer, unsigned flags) {
    ENTER();
    struct allocation *allocation;
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    TRY(get_host_visible(pointer, result, &allocation));
    *result = pointer;
    return cudaSuccess;
}

cudaError_t api_cudaHostGetFlags(unsigned *result, void *pointer) {
    ENTER();
    struct allocation *allocation;
    TRY(get_host_visible(pointer, result, &allocation));
    *result = allocation->flags | cudaHostAllocMapped;
    return cudaSuccess;
}

// Writes field by field, since CUDA 12's structure is shorter.
cudaError_t api_cudaPointerGetAttributes(struct cudaPointerAttributes *result,
                                         const void *pointer) {
    ENTER();
    REQUIRE_POINTER(result);
    const struct allocation *found = memory_find(runtime.memory, (uint64_t)pointer);
    bool known = is_live(found);
    if (!known)
        result->type = cudaMemoryTypeUnregistered;
    else if (found->kind == MEMORY_MANAGED)
        result->type = cudaMemoryTypeManaged;
    else
        result->type =
            memory_is_host_visible(found->kind) ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    result->device = known ? 0 : cudaInvalidDeviceId;
    result->devicePointer = known ? (void *)pointer : NULL;
    result->hostPointer = result->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}

cudaError_t api_cudaMemGetInfo(size_t *available, size_t *total) {
    ENTER();
    if (available) *available = memory_available(runtime.memory);
    if (total) *total = memory_capacity(runtime.memory);
    return cudaSuccess;
}

cudaError_t api_cudaGetSymbolAddress(void **result, const void *symbol) {
    ENTER();
    struct allocation *allocation;
    REQUIRE_POINTER(result);
    TRY(symbol_get(symbol, &allocation));
    *result = (void *)allocation->address;
    return cudaSuccess;
}

cudaError_t api_cudaGetSymbolSize(size_t *result, const void *symbol) {
    ENTER();
    struct allocation *allocation;
    REQUIRE_POINTER(result);
    TRY(symbol_get(symbol, &allocation));
    *result = allocation->size;
    return cudaSuccess;
}
