#include "runtime/memory/virtual.h"

#include "runtime/device.h"
#include "runtime/handles.h"
#include "runtime/memory/memory.h"
#include "support/file.h"
#include "support/lock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct backing {
    void *handle;
    _Atomic unsigned references; // the program's, and one for each mapping
    int file;
    size_t size;
    struct device *device;
    char note[BACKING_NOTE_BYTES];
};

struct mapping {
    uint64_t address;
    struct backing *backing;
    uint8_t access[SETTINGS_MAX_GPUS];
};

struct address_range {
    struct allocation_owner owner;
    pthread_mutex_t lock;
    struct allocation *allocation;
    LIST_OF(struct mapping) mappings;
};

cuda_status backing_create(struct call *call, void **result, size_t size, int device,
                           const void *note, size_t note_bytes) {
    struct context *primary;
    TRY(device_get(call, device, &primary));
    REQUIRE(size && size % MAPPING_UNIT == 0, "%zu is not a multiple of the granularity, %d", size,
            MAPPING_UNIT);
    int file = size <= device_available_bytes(primary) ? file_in_memory() : -1;
    if (file < 0 || ftruncate(file, (off_t)size) != 0) {
        if (file >= 0) close(file);
        return fail(call, cudaErrorMemoryAllocation,
                    "%zu more bytes do not fit, or the process has too many open files", size);
    }
    struct backing *backing = allocate_zeroed(1, sizeof *backing);
    *backing = (struct backing){handle_create(NULL, HANDLE_BACKING, backing), 1, file, size,
                                .device = primary->device};
    memcpy(backing->note, note, note_bytes);
    backing->device->allocated_bytes += size;
    *result = backing->handle;
    return cudaSuccess;
}

cuda_status backing_get_note(struct call *call, void *handle, void *note, size_t note_bytes) {
    struct backing *backing;
    REQUIRE_POINTER(note);
    TRY(handle_get(call, HANDLE_BACKING, handle, &backing));
    memcpy(note, backing->note, note_bytes);
    return cudaSuccess;
}

static void release(struct backing *backing) {
    if (--backing->references) return;
    backing->device->allocated_bytes -= backing->size;
    handle_destroy(backing->handle);
    close(backing->file);
    free(backing);
}

cuda_status backing_release(struct call *call, void *handle) {
    struct backing *backing;
    TRY(handle_get(call, HANDLE_BACKING, handle, &backing));
    release(backing);
    return cudaSuccess;
}

static struct mapping *mapping_at(const struct address_range *range, uint64_t address) {
    FOR_EACH_ITEM (mapping, &range->mappings)
        if (address - mapping->address < mapping->backing->size) return mapping;
    return NULL;
}

static bool is_usable(const struct allocation *allocation, uint64_t address, uint64_t size) {
    static const uint8_t none[SETTINGS_MAX_GPUS];
    struct address_range *range = allocation->owner;
    HOLD_LOCK(&range->lock);
    for (uint64_t end = address + size; address < end;) {
        const struct mapping *mapping = mapping_at(range, address);
        if (!mapping || memcmp(mapping->access, none, sizeof none) == 0) return false;
        address = mapping->address + mapping->backing->size;
    }
    return true;
}

cuda_status addresses_reserve(struct call *call, uint64_t *result, size_t size, size_t alignment) {
    REQUIRE_POINTER(result);
    REQUIRE(size && size % MAPPING_UNIT == 0 && !(alignment & (alignment - 1)),
            "the size must be a multiple of %d, and the alignment a power of two", MAPPING_UNIT);
    struct address_range *range = allocate_zeroed(1, sizeof *range);
    range->owner.is_usable = is_usable;
    pthread_mutex_init(&range->lock, NULL);
    struct allocation request = {.size = size,
                                 .kind = MEMORY_DEVICE,
                                 .alignment = max_u64(alignment, MAPPING_UNIT),
                                 .is_reservation = true,
                                 .owner = range};
    cuda_status code = allocation_create(call, &request, &range->allocation);
    if (code)
        free(range);
    else
        *result = range->allocation->address;
    return code;
}

static cuda_status get_range(struct call *call, uint64_t address, size_t size,
                             struct address_range **range) {
    const struct allocation *found = memory_find(call->runtime->memory, address);
    REQUIRE(found && !found->freed && found->is_reservation && size &&
                size <= found->address + found->size - address,
            "the %zu bytes at %#" PRIx64 " do not lie in one reservation", size, address);
    *range = found->owner;
    return cudaSuccess;
}

cuda_status addresses_free(struct call *call, uint64_t address, size_t size) {
    struct address_range *range;
    struct host_call site;
    TRY(get_range(call, address, size, &range));
    REQUIRE(size == range->allocation->size && !range->mappings.count,
            "only a whole reservation can be freed, once nothing is mapped there");
    describe_call(call, &site);
    allocation_destroy(range->allocation, &site);
    free(range->mappings.items);
    free(range);
    return cudaSuccess;
}

static bool place_pages(const struct call *call, uint64_t address, size_t size, int file) {
    int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    return mmap(memory_translate(call->runtime->memory, address, size), size,
                PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0) != MAP_FAILED;
}

cuda_status addresses_map(struct call *call, uint64_t address, size_t size, void *handle) {
    struct address_range *range;
    struct backing *backing;
    TRY(get_range(call, address, size, &range));
    TRY(handle_get(call, HANDLE_BACKING, handle, &backing));
    REQUIRE(address % MAPPING_UNIT == 0 && size <= backing->size,
            "the address is not a multiple of %d, or the size passes the handle's", MAPPING_UNIT);
    REQUIRE_ELSE(cudaErrorNotSupported, size == backing->size,
                 "all %zu bytes of a handle are mapped at once", backing->size);
    HOLD_LOCK(&range->lock);
    FOR_EACH_ITEM (mapping, &range->mappings)
        REQUIRE(mapping->address >= address + size ||
                    address >= mapping->address + mapping->backing->size,
                "some of these addresses are mapped already");
    REQUIRE_ELSE(cudaErrorMemoryAllocation, place_pages(call, address, size, backing->file),
                 "the host refuses the mapping");
    backing->references++;
    LIST_PUSH(NULL, &range->mappings, (struct mapping){.address = address, backing});
    return cudaSuccess;
}

static cuda_status check_whole_mappings(struct call *call, const struct address_range *range,
                                        uint64_t address, size_t size) {
    for (uint64_t end = address + size; address < end;) {
        const struct mapping *mapping = mapping_at(range, address);
        REQUIRE(mapping && mapping->address == address && mapping->backing->size <= end - address,
                "the addresses do not consist of whole mappings");
        address += mapping->backing->size;
    }
    return cudaSuccess;
}

cuda_status addresses_unmap(struct call *call, uint64_t address, size_t size) {
    struct address_range *range;
    TRY(get_range(call, address, size, &range));
    TRY(context_wait(call->context));
    HOLD_LOCK(&range->lock);
    TRY(check_whole_mappings(call, range, address, size));
    REQUIRE_ELSE(cudaErrorMemoryAllocation, place_pages(call, address, size, -1),
                 "the host refuses to unmap");
    for (size_t i = range->mappings.count; i-- > 0;) {
        if (range->mappings.items[i].address - address >= size) continue;
        release(range->mappings.items[i].backing);
        LIST_REMOVE(&range->mappings, i);
    }
    return cudaSuccess;
}

cuda_status addresses_set_access(struct call *call, uint64_t address, size_t size, int device,
                                 unsigned flags) {
    struct address_range *range;
    TRY(check_device(call, device));
    TRY(get_range(call, address, size, &range));
    HOLD_LOCK(&range->lock);
    TRY(check_whole_mappings(call, range, address, size));
    FOR_EACH_ITEM (mapping, &range->mappings)
        if (mapping->address - address < size) mapping->access[device] = (uint8_t)flags;
    if (flags) range->owner.accessors |= 1U << device;
    return cudaSuccess;
}

static cuda_status get_mapping(struct call *call, uint64_t address, struct mapping *mapping) {
    struct address_range *range;
    TRY(get_range(call, address, 1, &range));
    HOLD_LOCK(&range->lock);
    REQUIRE(mapping_at(range, address), "nothing is mapped at %#" PRIx64, address);
    *mapping = *mapping_at(range, address);
    return cudaSuccess;
}

cuda_status addresses_get_access(struct call *call, unsigned long long *flags, uint64_t address,
                                 int device) {
    struct mapping mapping;
    TRY(check_device(call, device));
    TRY(get_mapping(call, address, &mapping));
    *flags = mapping.access[device];
    return cudaSuccess;
}

cuda_status backing_retain_at(struct call *call, void **result, uint64_t address) {
    struct mapping mapping;
    REQUIRE_POINTER(result);
    TRY(get_mapping(call, address, &mapping));
    mapping.backing->references++;
    *result = mapping.backing->handle;
    return cudaSuccess;
}
