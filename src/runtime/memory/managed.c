// Advice about managed memory. Its pages never move here, so advice is only checked and kept for
// cudaMemRangeGetAttribute.
#include "runtime/memory/calls.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/streams.h"
#include "support/lock.h"

#include <string.h>

enum { PAGE_BYTES = 4096 };
// A topic for each device follows the last.
enum { READ_MOSTLY, PREFERRED, PREFETCHED, ACCESSED_BY_HOST };

// No two on one topic overlap. Nothing is kept for the default, cudaInvalidDeviceId.
struct page_advice {
    uint64_t serial, start, end; // an allocation, and whole pages from its start
    unsigned topic;
    int place;
};

struct advice_book {
    pthread_mutex_t lock;
    LIST_OF(struct page_advice) given;
};

struct advice_book *advice_book_create(void) {
    struct advice_book *book = allocate_zeroed(1, sizeof *book);
    pthread_mutex_init(&book->lock, NULL);
    return book;
}

static cuda_status get_pages(struct call *call, const void *pointer, size_t size,
                             struct page_advice *pages) {
    struct allocation *allocation;
    TRY(allocation_of_bytes(call, (uint64_t)pointer, size, "range", &allocation));
    REQUIRE(allocation && allocation->kind == MEMORY_MANAGED, "%p is not managed memory", pointer);
    REQUIRE(size, "the range is empty");
    pages->serial = allocation->serial;
    pages->start =
        allocation->address + ((uint64_t)pointer - allocation->address) / PAGE_BYTES * PAGE_BYTES;
    pages->end =
        allocation->address + round_up((uint64_t)pointer + size - allocation->address, PAGE_BYTES);
    return cudaSuccess;
}

static bool overlaps(const struct page_advice *a, const struct page_advice *b) {
    return a->serial == b->serial && a->topic == b->topic && a->start < b->end && b->start < a->end;
}

static bool is_stale(struct context *context, const struct page_advice *advice) {
    const struct allocation *allocation = memory_find(context->runtime->memory, advice->start);
    return !allocation || allocation->freed || allocation->serial != advice->serial;
}

static void keep(struct context *context, struct page_advice advice) {
    struct advice_book *book = context->runtime->advice;
    HOLD_LOCK(&book->lock);
    for (size_t i = book->given.count; i-- > 0;) {
        struct page_advice old = book->given.items[i], before = old, after = old;
        bool cut = overlaps(&old, &advice);
        if (!cut && (book->given.count < book->given.capacity || !is_stale(context, &old)))
            continue;
        book->given.items[i] = book->given.items[--book->given.count];
        before.end = advice.start;
        after.start = advice.end;
        if (cut && before.start < before.end) LIST_PUSH(NULL, &book->given, before);
        if (cut && after.start < after.end) LIST_PUSH(NULL, &book->given, after);
    }
    if (advice.place != cudaInvalidDeviceId) LIST_PUSH(NULL, &book->given, advice);
}

// What holds for every page, else the default.
static int recall(struct context *context, struct page_advice pages, unsigned topic) {
    pages.topic = topic;
    uint64_t covered = 0;
    int place = cudaInvalidDeviceId;
    struct advice_book *book = context->runtime->advice;
    HOLD_LOCK(&book->lock);
    FOR_EACH_ITEM (advice, &book->given) {
        if (!overlaps(advice, &pages) || (covered && advice->place != place)) continue;
        place = advice->place;
        covered += min_u64(advice->end, pages.end) - max_u64(advice->start, pages.start);
    }
    return covered == pages.end - pages.start ? place : cudaInvalidDeviceId;
}

static cuda_status get_place(struct call *call, struct cudaMemLocation location, int *place) {
    REQUIRE(location.type >= cudaMemLocationTypeDevice &&
                location.type <= cudaMemLocationTypeHostNumaCurrent,
            "%d is not a type of location", location.type);
    *place = location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
    return location.type == cudaMemLocationTypeDevice ? check_device(call, location.id)
                                                      : cudaSuccess;
}

cuda_status runtime_mem_advise(struct call *call, const void *pointer, size_t size,
                               enum cudaMemoryAdvise kind, struct cudaMemLocation location) {
    struct page_advice advice = {.topic = READ_MOSTLY};
    TRY(get_pages(call, pointer, size, &advice));
    TRY(check_safe_during_capture(call));
    REQUIRE(location.type, "the location has no type");
    bool needs_place =
        kind == cudaMemAdviseSetPreferredLocation || kind >= cudaMemAdviseSetAccessedBy;
    REQUIRE(!needs_place || location.type != cudaMemLocationTypeDevice ||
                (unsigned)location.id < call->runtime->device_count,
            "there is no device %d", location.id);
    REQUIRE(kind < cudaMemAdviseSetAccessedBy || location.type <= cudaMemLocationTypeHost,
            "access cannot be advised for a NUMA node");
    switch (kind) {
    case cudaMemAdviseSetReadMostly:
    case cudaMemAdviseUnsetReadMostly: break;
    case cudaMemAdviseSetPreferredLocation:
        TRY(get_place(call, location, &advice.place));
        // fall through
    case cudaMemAdviseUnsetPreferredLocation: advice.topic = PREFERRED; break;
    case cudaMemAdviseSetAccessedBy:
    case cudaMemAdviseUnsetAccessedBy:
        TRY(get_place(call, location, &advice.place));
        advice.topic = ACCESSED_BY_HOST + (unsigned)(advice.place - cudaCpuDeviceId);
        break;
    default: return fail(call, cudaErrorInvalidValue, "%d is not a cudaMemoryAdvise", kind);
    }
    bool unsets = kind % 2 == 0;
    if (unsets) advice.place = cudaInvalidDeviceId;
    keep(call->context, advice);
    return cudaSuccess;
}

static cuda_status prefetch(struct call *call, const void *pointer, size_t size,
                            struct cudaMemLocation location) {
    struct page_advice advice = {.topic = PREFETCHED};
    TRY(get_place(call, location, &advice.place));
    TRY(get_pages(call, pointer, size, &advice));
    keep(call->context, advice);
    return cudaSuccess;
}

cuda_status runtime_mem_prefetch_async(struct call *call, const void *pointer, size_t size,
                                       struct cudaMemLocation location, unsigned flags,
                                       cudaStream_t handle) {
    struct user_stream *stream;
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    TRY(stream_get_uncaptured(call, handle, &stream));
    return prefetch(call, pointer, size, location);
}

// Each location serves the ranges from its index up to the next one's.
cuda_status runtime_mem_prefetch_batch_async(struct call *call, void **pointers, size_t *sizes,
                                             size_t count, struct cudaMemLocation *locations,
                                             size_t *indices, size_t location_count,
                                             unsigned long long flags, cudaStream_t handle) {
    struct user_stream *stream;
    REQUIRE(pointers && sizes && locations && indices, "one of the arrays is null");
    REQUIRE(location_count && location_count <= count && indices[0] == 0,
            "the %zu locations do not cover the %zu ranges", location_count, count);
    REQUIRE(flags == 0, "the flags must be 0, not %llu", flags);
    TRY(stream_get_uncaptured(call, handle, &stream));
    for (size_t i = 0, location = 0; i < count; i++) {
        if (location + 1 < location_count && indices[location + 1] == i) location++;
        TRY(prefetch(call, pointers[i], sizes[i], locations[location]));
    }
    return cudaSuccess;
}

cuda_status runtime_stream_attach_mem_async(struct call *call, cudaStream_t handle, void *pointer,
                                            size_t size, unsigned flags) {
    struct page_advice pages;
    struct user_stream *stream;
    REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                flags == cudaMemAttachSingle,
            "%#x is not a flag of this call", flags);
    TRY(stream_get_uncaptured(call, handle, &stream));
    REQUIRE(flags != cudaMemAttachSingle || stream->handle != cudaStreamLegacy,
            "memory cannot be attached to the default stream alone");
    TRY(get_pages(call, pointer, 1, &pages));
    const struct allocation *whole = memory_find(call->runtime->memory, (uint64_t)pointer);
    REQUIRE((uint64_t)pointer == whole->address && (!size || size == whole->size),
            "only a whole allocation can be attached");
    return cudaSuccess;
}

static int type_of(int place) {
    if (place == cudaInvalidDeviceId) return cudaMemLocationTypeInvalid;
    return place == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
}

static void list_accessors(struct call *call, struct page_advice pages, int *result,
                           size_t capacity) {
    size_t count = 0;
    for (unsigned i = 1, places = call->runtime->device_count + 1; i <= places; i++) {
        int place = recall(call->context, pages, ACCESSED_BY_HOST + i % places);
        if (place != cudaInvalidDeviceId && count < capacity) result[count++] = place;
    }
    while (count < capacity) result[count++] = cudaInvalidDeviceId;
}

static cuda_status get_attribute(struct call *call, int *result, size_t result_size,
                                 enum cudaMemRangeAttribute attribute, struct page_advice pages) {
    REQUIRE_POINTER(result);
    bool is_list = attribute == cudaMemRangeAttributeAccessedBy;
    REQUIRE(is_list ? result_size && result_size % 4 == 0 : result_size == 4,
            "this attribute does not take %zu bytes", result_size);
    int preferred = recall(call->context, pages, PREFERRED),
        prefetched = recall(call->context, pages, PREFETCHED);
    switch (attribute) {
    case cudaMemRangeAttributeReadMostly:
        *result = recall(call->context, pages, READ_MOSTLY) == 0;
        break;
    case cudaMemRangeAttributeAccessedBy:
        list_accessors(call, pages, result, result_size / 4);
        break;
    case cudaMemRangeAttributePreferredLocation:
    case cudaMemRangeAttributePreferredLocationId: *result = preferred; break;
    case cudaMemRangeAttributePreferredLocationType: *result = type_of(preferred); break;
    case cudaMemRangeAttributeLastPrefetchLocation:
    case cudaMemRangeAttributeLastPrefetchLocationId: *result = prefetched; break;
    case cudaMemRangeAttributeLastPrefetchLocationType: *result = type_of(prefetched); break;
    default:
        return fail(call, cudaErrorInvalidValue, "%d is not a cudaMemRangeAttribute", attribute);
    }
    return cudaSuccess;
}

cuda_status runtime_mem_range_get_attribute(struct call *call, void *result, size_t result_size,
                                            enum cudaMemRangeAttribute attribute,
                                            const void *pointer, size_t size) {
    struct page_advice pages;
    TRY(get_pages(call, pointer, size, &pages));
    return get_attribute(call, result, result_size, attribute, pages);
}

cuda_status runtime_mem_range_get_attributes(struct call *call, void **results, size_t *sizes,
                                             enum cudaMemRangeAttribute *attributes, size_t count,
                                             const void *pointer, size_t size) {
    struct page_advice pages;
    REQUIRE(results && sizes && attributes, "one of the three arrays is null");
    TRY(get_pages(call, pointer, size, &pages));
    for (size_t i = 0; i < count; i++)
        TRY(get_attribute(call, results[i], sizes[i], attributes[i], pages));
    return cudaSuccess;
}
