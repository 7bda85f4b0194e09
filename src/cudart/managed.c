// Advice about managed memory. Its pages never move here, so advice is only checked and kept for
// cudaMemRangeGetAttribute.
#include "cudart/memory.h"
#include "cudart/streams.h"

#include <string.h>

enum { PAGE_BYTES = 4096 };
enum topic { READ_MOSTLY, PREFERRED, PREFETCHED, ACCESSED_BY_DEVICE, ACCESSED_BY_HOST };

// No two on one topic overlap. Nothing is kept for the default, cudaInvalidDeviceId.
struct advice {
    uint64_t serial, start, end; // an allocation, and whole pages from its start
    enum topic topic;
    int place;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_OF(struct advice) given;

static cudaError_t get_pages(const void *pointer, size_t size, struct advice *pages) {
    struct allocation *allocation;
    TRY(allocation_of_bytes((uint64_t)pointer, size, "range", &allocation));
    REQUIRE(allocation && allocation->kind == MEMORY_MANAGED, "%p is not managed memory", pointer);
    REQUIRE(size, "the range is empty");
    pages->serial = allocation->serial;
    pages->start =
        allocation->address + ((uint64_t)pointer - allocation->address) / PAGE_BYTES * PAGE_BYTES;
    pages->end =
        allocation->address + round_up((uint64_t)pointer + size - allocation->address, PAGE_BYTES);
    return cudaSuccess;
}

static bool overlaps(const struct advice *a, const struct advice *b) {
    return a->serial == b->serial && a->topic == b->topic && a->start < b->end && b->start < a->end;
}

static bool is_stale(const struct advice *advice) {
    const struct allocation *allocation = memory_find(runtime.memory, advice->start);
    return !allocation || allocation->freed || allocation->serial != advice->serial;
}

static void keep(struct advice advice) {
    pthread_mutex_lock(&lock);
    for (size_t i = given.count; i-- > 0;) {
        struct advice old = given.items[i], before = old, after = old;
        bool cut = overlaps(&old, &advice);
        if (!cut && (given.count < given.capacity || !is_stale(&old))) continue;
        given.items[i] = given.items[--given.count];
        before.end = advice.start;
        after.start = advice.end;
        if (cut && before.start < before.end) LIST_PUSH(NULL, &given, before);
        if (cut && after.start < after.end) LIST_PUSH(NULL, &given, after);
    }
    if (advice.place != cudaInvalidDeviceId) LIST_PUSH(NULL, &given, advice);
    pthread_mutex_unlock(&lock);
}

// What holds for every page, else the default.
static int recall(struct advice pages, enum topic topic) {
    pages.topic = topic;
    uint64_t covered = 0;
    int place = cudaInvalidDeviceId;
    pthread_mutex_lock(&lock);
    FOR_EACH_ITEM (advice, &given) {
        if (!overlaps(advice, &pages) || (covered && advice->place != place)) continue;
        place = advice->place;
        covered += min_u64(advice->end, pages.end) - max_u64(advice->start, pages.start);
    }
    pthread_mutex_unlock(&lock);
    return covered == pages.end - pages.start ? place : cudaInvalidDeviceId;
}

static cudaError_t get_place(struct cudaMemLocation location, int *place) {
    REQUIRE(location.type >= cudaMemLocationTypeDevice &&
                location.type <= cudaMemLocationTypeHostNumaCurrent,
            "%d is not a type of location", location.type);
    *place = location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
    return location.type == cudaMemLocationTypeDevice ? check_device(location.id) : cudaSuccess;
}

cudaError_t api_cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise kind,
                              struct cudaMemLocation location) {
    ENTER();
    struct advice advice = {.topic = READ_MOSTLY};
    TRY(get_pages(pointer, size, &advice));
    REQUIRE(location.type || kind != cudaMemAdviseSetReadMostly, "the location has no type");
    switch (kind) {
    case cudaMemAdviseSetReadMostly:
    case cudaMemAdviseUnsetReadMostly: break;
    case cudaMemAdviseSetPreferredLocation:
        TRY(get_place(location, &advice.place));
        // fall through
    case cudaMemAdviseUnsetPreferredLocation: advice.topic = PREFERRED; break;
    case cudaMemAdviseSetAccessedBy:
    case cudaMemAdviseUnsetAccessedBy:
        TRY(get_place(location, &advice.place));
        advice.topic = advice.place == cudaCpuDeviceId ? ACCESSED_BY_HOST : ACCESSED_BY_DEVICE;
        break;
    default: return fail(cudaErrorInvalidValue, "%d is not a cudaMemoryAdvise", kind);
    }
    bool unsets = kind % 2 == 0;
    if (unsets) advice.place = cudaInvalidDeviceId;
    keep(advice);
    return cudaSuccess;
}

static cudaError_t prefetch(const void *pointer, size_t size, struct cudaMemLocation location) {
    struct advice advice = {.topic = PREFETCHED};
    TRY(get_place(location, &advice.place));
    TRY(get_pages(pointer, size, &advice));
    keep(advice);
    return cudaSuccess;
}

cudaError_t api_cudaMemPrefetchAsync(const void *pointer, size_t size,
                                     struct cudaMemLocation location, unsigned flags,
                                     cudaStream_t handle) {
    ENTER();
    struct user_stream *stream;
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    TRY(stream_get_uncaptured(handle, &stream));
    return prefetch(pointer, size, location);
}

// Each location serves the ranges from its index up to the next one's.
cudaError_t api_cudaMemPrefetchBatchAsync(void **pointers, size_t *sizes, size_t count,
                                          struct cudaMemLocation *locations, size_t *indices,
                                          size_t location_count, unsigned long long flags,
                                          cudaStream_t handle) {
    ENTER();
    struct user_stream *stream;
    REQUIRE(pointers && sizes && locations && indices, "one of the arrays is null");
    REQUIRE(location_count && location_count <= count && indices[0] == 0,
            "the %zu locations do not cover the %zu ranges", location_count, count);
    REQUIRE(flags == 0, "the flags must be 0, not %llu", flags);
    TRY(stream_get_uncaptured(handle, &stream));
    for (size_t i = 0, location = 0; i < count; i++) {
        if (location + 1 < location_count && indices[location + 1] == i) location++;
        TRY(prefetch(pointers[i], sizes[i], locations[location]));
    }
    return cudaSuccess;
}

cudaError_t api_cudaStreamAttachMemAsync(cudaStream_t handle, void *pointer, size_t size,
                                         unsigned flags) {
    ENTER();
    struct advice pages;
    struct user_stream *stream;
    REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                flags == cudaMemAttachSingle,
            "%#x is not a flag of this call", flags);
    TRY(stream_get_uncaptured(handle, &stream));
    REQUIRE(flags != cudaMemAttachSingle || stream->handle != cudaStreamLegacy,
            "memory cannot be attached to the default stream alone");
    TRY(get_pages(pointer, 1, &pages));
    REQUIRE(!size || size == memory_find(runtime.memory, (uint64_t)pointer)->size,
            "the size must be 0 or the whole allocation's, not %zu", size);
    return cudaSuccess;
}

static int type_of(int place) {
    if (place == cudaInvalidDeviceId) return cudaMemLocationTypeInvalid;
    return place == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
}

static void list_accessors(struct advice pages, int *result, size_t capacity) {
    size_t count = 0;
    for (enum topic topic = ACCESSED_BY_DEVICE; topic <= ACCESSED_BY_HOST; topic++) {
        int place = recall(pages, topic);
        if (place != cudaInvalidDeviceId && count < capacity) result[count++] = place;
    }
    while (count < capacity) result[count++] = cudaInvalidDeviceId;
}

static cudaError_t get_attribute(int *result, size_t result_size,
                                 enum cudaMemRangeAttribute attribute, struct advice pages) {
    REQUIRE_POINTER(result);
    bool is_list = attribute == cudaMemRangeAttributeAccessedBy;
    REQUIRE(is_list ? result_size && result_size % 4 == 0 : result_size == 4,
            "this attribute does not take %zu bytes", result_size);
    int preferred = recall(pages, PREFERRED), prefetched = recall(pages, PREFETCHED);
    switch (attribute) {
    case cudaMemRangeAttributeReadMostly: *result = recall(pages, READ_MOSTLY) == 0; break;
    case cudaMemRangeAttributeAccessedBy: list_accessors(pages, result, result_size / 4); break;
    case cudaMemRangeAttributePreferredLocation:
    case cudaMemRangeAttributePreferredLocationId: *result = preferred; break;
    case cudaMemRangeAttributePreferredLocationType: *result = type_of(preferred); break;
    case cudaMemRangeAttributeLastPrefetchLocation:
    case cudaMemRangeAttributeLastPrefetchLocationId: *result = prefetched; break;
    case cudaMemRangeAttributeLastPrefetchLocationType: *result = type_of(prefetched); break;
    default: return fail(cudaErrorInvalidValue, "%d is not a cudaMemRangeAttribute", attribute);
    }
    return cudaSuccess;
}

cudaError_t api_cudaMemRangeGetAttribute(void *result, size_t result_size,
                                         enum cudaMemRangeAttribute attribute, const void *pointer,
                                         size_t size) {
    ENTER();
    struct advice pages;
    TRY(get_pages(pointer, size, &pages));
    return get_attribute(result, result_size, attribute, pages);
}

cudaError_t api_cudaMemRangeGetAttributes(void **results, size_t *sizes,
                                          enum cudaMemRangeAttribute *attributes, size_t count,
                                          const void *pointer, size_t size) {
    ENTER();
    struct advice pages;
    REQUIRE(results && sizes && attributes, "one of the three arrays is null");
    TRY(get_pages(pointer, size, &pages));
    for (size_t i = 0; i < count; i++)
        TRY(get_attribute(results[i], sizes[i], attributes[i], pages));
    return cudaSuccess;
}
