// Virtual memory management.
#include "api/driver/driver.h"
#include "runtime/memory/virtual.h"

static cuda_status get_granularity(struct call *call, size_t *result,
                                   const CUmemAllocationProp *properties) {
    REQUIRE(result && properties, "the properties or the place for the result is null");
    *result = MAPPING_UNIT;
    return cudaSuccess;
}

static cuda_status create(struct call *call, CUmemGenericAllocationHandle *result, size_t size,
                          const CUmemAllocationProp *properties, unsigned long long flags) {
    REQUIRE(result && properties, "the properties or the place for the result is null");
    REQUIRE(flags == 0 && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED,
            "the flags must be 0, and the type pinned");
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return fail_unsupported(call, "mapping the host's memory",
                                "allocate it with cuMemHostAlloc");
    _Static_assert(sizeof *properties <= BACKING_NOTE_BYTES, "they must fit");
    return backing_create(call, (void **)result, size, properties->location.id, properties,
                          sizeof *properties);
}

static cuda_status reserve(struct call *call, CUdeviceptr *result, size_t size, size_t alignment,
                           CUdeviceptr hint, unsigned long long flags) {
    (void)hint;
    REQUIRE(flags == 0, "the flags must be 0, not %llu", flags);
    return addresses_reserve(call, (uint64_t *)result, size, alignment);
}

static cuda_status map(struct call *call, CUdeviceptr address, size_t size, size_t offset,
                       CUmemGenericAllocationHandle backing, unsigned long long flags) {
    REQUIRE(flags == 0, "the flags must be 0, not %llu", flags);
    REQUIRE_ELSE(cudaErrorNotSupported, offset == 0, "the offset must be 0");
    return addresses_map(call, address, size, (void *)backing);
}

static cuda_status set_access(struct call *call, CUdeviceptr address, size_t size,
                              const CUmemAccessDesc *accesses, size_t count) {
    REQUIRE(accesses && count, "there are no accesses");
    for (size_t i = 0; i < count; i++)
        TRY(addresses_set_access(call, address, size, accesses[i].location.id, accesses[i].flags));
    return cudaSuccess;
}

static cuda_status get_access(struct call *call, unsigned long long *result,
                              const CUmemLocation *location, CUdeviceptr address) {
    REQUIRE(result && location, "the location or the place for the result is null");
    return addresses_get_access(call, result, address, location->id);
}

ENTRY_BY_HANDLE(cuMemGetAllocationGranularity,
                (size_t * result, const CUmemAllocationProp *properties,
                 CUmemAllocationGranularity_flags which),
                ((void)which, get_granularity(call, result, properties)));
ENTRY_BY_HANDLE(cuMemCreate,
                (CUmemGenericAllocationHandle * result, size_t size,
                 const CUmemAllocationProp *properties, unsigned long long flags),
                create(call, result, size, properties, flags));
ENTRY_BY_HANDLE(cuMemRelease, (CUmemGenericAllocationHandle backing),
                backing_release(call, (void *)backing));
ENTRY_BY_HANDLE(cuMemGetAllocationPropertiesFromHandle,
                (CUmemAllocationProp * result, CUmemGenericAllocationHandle backing),
                backing_get_note(call, (void *)backing, result, sizeof *result));
ENTRY_BY_HANDLE(cuMemRetainAllocationHandle, (CUmemGenericAllocationHandle * result, void *address),
                backing_retain_at(call, (void **)result, (uint64_t)address));
ENTRY_BY_HANDLE(cuMemAddressReserve,
                (CUdeviceptr * result, size_t size, size_t alignment, CUdeviceptr hint,
                 unsigned long long flags),
                reserve(call, result, size, alignment, hint, flags));
ENTRY_BY_HANDLE(cuMemAddressFree, (CUdeviceptr address, size_t size),
                addresses_free(call, address, size));
ENTRY_BY_HANDLE(cuMemMap,
                (CUdeviceptr address, size_t size, size_t offset,
                 CUmemGenericAllocationHandle backing, unsigned long long flags),
                map(call, address, size, offset, backing, flags));
ENTRY_BY_HANDLE(cuMemUnmap, (CUdeviceptr address, size_t size),
                addresses_unmap(call, address, size));
ENTRY_BY_HANDLE(cuMemSetAccess,
                (CUdeviceptr address, size_t size, const CUmemAccessDesc *accesses, size_t count),
                set_access(call, address, size, accesses, count));
ENTRY_BY_HANDLE(cuMemGetAccess,
                (unsigned long long *result, const CUmemLocation *location, CUdeviceptr address),
                get_access(call, result, location, address));
