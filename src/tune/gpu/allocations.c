// Follows the memory that the program allocates and frees.
#include "tune/gpu/injection.h"

#include <string.h>

static void forget(struct injection *injection, uint64_t address, uint64_t size) {
    for (size_t i = injection->allocations.count; i-- > 0;) {
        const struct memory_range *range = &injection->allocations.items[i].range;
        if (range->address < address + size && address < range->address + range->size)
            injection->allocations.items[i] =
                injection->allocations.items[--injection->allocations.count];
    }
}

// What the driver says lies at an address. All zero if nothing does.
struct pointer_facts {
    unsigned long long buffer;
    unsigned type, managed;
    int device;
};

static struct pointer_facts ask_driver(const struct injection *injection, uint64_t address) {
    struct pointer_facts facts = {0};
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&facts.buffer, &facts.type, &facts.managed, &facts.device};
    injection->api.cuPointerGetAttributes(COUNT_OF(asked), asked, answers, address);
    return facts;
}

static struct tracked_allocation *find(const struct injection *injection, uint64_t address) {
    FOR_EACH_ITEM (allocation, &injection->allocations)
        if (address - allocation->range.address < allocation->range.size) return allocation;
    return NULL;
}

void allocations_add(struct injection *injection, uint64_t address, uint64_t size,
                     bool host_visible) {
    if (size == 0) return;
    struct pointer_facts facts = ask_driver(injection, address);
    host_visible |= facts.managed || facts.type == CU_MEMORYTYPE_HOST;
    forget(injection, address, size);
    LIST_PUSH(NULL, &injection->allocations,
              (struct tracked_allocation){.range = {address, size, .host_visible = host_visible},
                                          .context = api_context(&injection->api),
                                          .buffer = facts.buffer});
}

static bool is_call(const struct driver_call *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

static void follow_device_memory(struct injection *injection, const struct driver_call *call) {
    // What a capture allocates exists only while its graph runs.
    bool from_pool = is_call(call, "cuMemAllocAsync") || is_call(call, "cuMemAllocFromPoolAsync");
    if (is_call(call, "cuMemAlloc") || (from_pool && injection->captures == 0)) {
        const cuMemAlloc_v2_params *made = call->parameters; // all three begin alike
        allocations_add(injection, *made->dptr, made->bytesize, false);
    } else if (is_call(call, "cuMemAllocPitch")) {
        const cuMemAllocPitch_v2_params *made = call->parameters;
        allocations_add(injection, *made->dptr, *made->pPitch * made->Height, false);
    } else if (is_call(call, "cuMemMap")) {
        const cuMemMap_params *made = call->parameters;
        allocations_add(injection, made->ptr, made->size, false);
        struct tracked_allocation *mapping = find(injection, made->ptr);
        if (mapping) mapping->range.mapped = true, mapping->handle = made->handle;
    } else if (is_call(call, "cuMemUnmap")) {
        const cuMemUnmap_params *freed = call->parameters;
        forget(injection, freed->ptr, freed->size);
    } else if (is_call(call, "cuMemFree") || is_call(call, "cuMemFreeAsync")) {
        forget(injection, ((const cuMemFree_v2_params *)call->parameters)->dptr, 1);
    }
}

static void follow_host_memory(struct injection *injection, const struct driver_call *call) {
    if (is_call(call, "cuMemAllocManaged")) {
        const cuMemAllocManaged_params *made = call->parameters;
        allocations_add(injection, *made->dptr, made->bytesize, true);
    } else if (is_call(call, "cuMemHostAlloc") || is_call(call, "cuMemAllocHost")) {
        const cuMemAllocHost_v2_params *made = call->parameters;
        allocations_add(injection, (uintptr_t)*made->pp, made->bytesize, true);
    } else if (is_call(call, "cuMemHostRegister")) {
        const cuMemHostRegister_v2_params *made = call->parameters;
        allocations_add(injection, (uintptr_t)made->p, made->bytesize, true);
    } else if (is_call(call, "cuMemFreeHost") || is_call(call, "cuMemHostUnregister")) {
        forget(injection, (uintptr_t)((const cuMemFreeHost_params *)call->parameters)->p, 1);
    }
}

// What other processes hand over in any other way is never tracked.
static void follow_sharing(struct injection *injection, const struct driver_call *call) {
    struct tracked_allocation *exported = NULL;
    if (is_call(call, "cuIpcGetMemHandle"))
        exported = find(injection, ((const cuIpcGetMemHandle_params *)call->parameters)->dptr);
    else if (is_call(call, "cuMemPoolExportPointer"))
        exported = find(injection, ((const cuMemPoolExportPointer_params *)call->parameters)->ptr);
    else if (is_call(call, "cuMemExportToShareableHandle"))
        LIST_PUSH(NULL, &injection->exported_handles,
                  ((const cuMemExportToShareableHandle_params *)call->parameters)->handle);
    else if (is_call(call, "cuMemImportFromShareableHandle") ||
             is_call(call, "cuMulticastCreate")) // both begin with the handle
        LIST_PUSH(NULL, &injection->exported_handles,
                  *((const cuMemImportFromShareableHandle_params *)call->parameters)->handle);
    if (exported) exported->range.exported = true;
}

void allocations_follow(struct injection *injection, const struct driver_call *call) {
    follow_device_memory(injection, call);
    follow_host_memory(injection, call);
    follow_sharing(injection, call);
    // A variable whose address the host has taken can reach a kernel as an argument.
    bool managed = is_call(call, "cuLibraryGetManaged");
    if (managed || is_call(call, "cuLibraryGetGlobal") || is_call(call, "cuModuleGetGlobal")) {
        const cuModuleGetGlobal_v2_params *found = call->parameters;
        if (found->dptr && found->bytes)
            allocations_add(injection, *found->dptr, *found->bytes, managed);
    }
}

// Memory also ends with its context, its module or its pool, so the driver has the last word.
struct memory_ranges allocations_list(struct injection *injection) {
    uint64_t context = api_context(&injection->api);
    CUdevice device = 0;
    injection->api.cuCtxGetDevice(&device);
    struct memory_ranges ranges = {0};
    size_t kept = 0;
    FOR_EACH_ITEM (allocation, &injection->allocations) {
        struct memory_range range = allocation->range;
        struct pointer_facts now = ask_driver(injection, range.address);
        if (now.type == 0 || (!range.mapped && now.buffer != allocation->buffer)) continue;
        injection->allocations.items[kept++] = *allocation;
        range.foreign = now.device != device || (!range.mapped && allocation->context != context);
        FOR_EACH_ITEM (handle, &injection->exported_handles)
            range.exported |= *handle == allocation->handle;
        LIST_PUSH(NULL, &ranges, range);
    }
    injection->allocations.count = kept;
    return ranges;
}

bool allocations_is_on_device(const struct injection *injection, uint64_t address) {
    const struct tracked_allocation *allocation = find(injection, address);
    return allocation && !allocation->range.host_visible;
}
