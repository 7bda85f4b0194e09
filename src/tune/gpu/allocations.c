// Follows the memory that the program allocates and frees.
#include "tune/gpu/guest.h"

#include <string.h>

static void forget(struct guest *guest, uint64_t address, uint64_t size) {
    for (size_t i = guest->allocations.count; i-- > 0;) {
        const struct region *region = &guest->allocations.items[i].region;
        if (region->address < address + size && address < region->address + region->size)
            guest->allocations.items[i] = guest->allocations.items[--guest->allocations.count];
    }
}

void allocations_add(struct guest *guest, uint64_t address, uint64_t size, bool host_visible) {
    if (size == 0) return;
    forget(guest, address, size);
    LIST_PUSH(NULL, &guest->allocations,
              (struct tracked_allocation){{address, size, .host_visible = host_visible},
                                          api_context(&guest->api)});
}

static bool is_call(const struct driver_call *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

static void follow_device_memory(struct guest *guest, const struct driver_call *call) {
    // What a capture allocates exists only while its graph runs.
    bool from_pool = is_call(call, "cuMemAllocAsync") || is_call(call, "cuMemAllocFromPoolAsync");
    if (is_call(call, "cuMemAlloc") || (from_pool && guest->captures == 0)) {
        const cuMemAlloc_v2_params *made = call->parameters; // all three begin alike
        allocations_add(guest, *made->dptr, made->bytesize, false);
    } else if (is_call(call, "cuMemAllocPitch")) {
        const cuMemAllocPitch_v2_params *made = call->parameters;
        allocations_add(guest, *made->dptr, *made->pPitch * made->Height, false);
    } else if (is_call(call, "cuMemMap")) {
        const cuMemMap_params *made = call->parameters;
        allocations_add(guest, made->ptr, made->size, false);
    } else if (is_call(call, "cuMemUnmap")) {
        const cuMemUnmap_params *freed = call->parameters;
        forget(guest, freed->ptr, freed->size);
    } else if (is_call(call, "cuMemFree") || is_call(call, "cuMemFreeAsync")) {
        forget(guest, ((const cuMemFree_v2_params *)call->parameters)->dptr, 1);
    }
}

static void follow_host_memory(struct guest *guest, const struct driver_call *call) {
    if (is_call(call, "cuMemAllocManaged")) {
        const cuMemAllocManaged_params *made = call->parameters;
        allocations_add(guest, *made->dptr, made->bytesize, true);
    } else if (is_call(call, "cuMemHostAlloc") || is_call(call, "cuMemAllocHost")) {
        const cuMemAllocHost_v2_params *made = call->parameters;
        allocations_add(guest, (uintptr_t)*made->pp, made->bytesize, true);
    } else if (is_call(call, "cuMemHostRegister")) {
        const cuMemHostRegister_v2_params *made = call->parameters;
        allocations_add(guest, (uintptr_t)made->p, made->bytesize, true);
    } else if (is_call(call, "cuMemFreeHost") || is_call(call, "cuMemHostUnregister")) {
        forget(guest, (uintptr_t)((const cuMemFreeHost_params *)call->parameters)->p, 1);
    }
}

void allocations_follow(struct guest *guest, const struct driver_call *call) {
    follow_device_memory(guest, call);
    follow_host_memory(guest, call);
    // A variable whose address the host has taken can reach a kernel as an argument.
    bool managed = is_call(call, "cuLibraryGetManaged");
    if (managed || is_call(call, "cuLibraryGetGlobal") || is_call(call, "cuModuleGetGlobal")) {
        const cuModuleGetGlobal_v2_params *found = call->parameters;
        if (found->dptr && found->bytes)
            allocations_add(guest, *found->dptr, *found->bytes, managed);
    }
}

void allocations_forget_context(struct guest *guest) {
    uint64_t context = api_context(&guest->api);
    for (size_t i = guest->allocations.count; i-- > 0;)
        if (guest->allocations.items[i].context == context)
            guest->allocations.items[i] = guest->allocations.items[--guest->allocations.count];
}

struct regions allocations_list(const struct guest *guest) {
    uint64_t context = api_context(&guest->api);
    struct regions regions = {0};
    FOR_EACH_ITEM (allocation, &guest->allocations) {
        struct region region = allocation->region;
        region.foreign = allocation->context != context;
        LIST_PUSH(NULL, &regions, region);
    }
    return regions;
}

bool allocations_is_on_device(const struct guest *guest, uint64_t address) {
    FOR_EACH_ITEM (allocation, &guest->allocations)
        if (address - allocation->region.address < allocation->region.size)
            return !allocation->region.host_visible;
    return false;
}
