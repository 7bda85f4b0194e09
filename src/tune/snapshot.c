// Saves, compares and restores the memory that replays of a launch write.
#include "tune/snapshot.h"

#include "support/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Memory that the analysis says is not written is still watched, up to these limits.
enum { MAX_WATCHED_RANGES = 32 };
#define MAX_WATCHED_BYTES (UINT64_C(2) << 30)

// A candidate may stray this many times as far as the original was seen to.
enum { VARIATION_MARGIN = 8 };

static bool too_full(struct error *error, uint64_t size) {
    return error_set(error, "needs copies of %s to be replayed, and the GPU has no room for them",
                     units_bytes((double)size).text);
}

static bool save(struct snapshot *snapshot, const struct memory_range *range) {
    struct gpu *gpu = snapshot->gpu;
    uint64_t copy = gpu->allocate(gpu, range->size);
    if (!copy) return false;
    gpu->copy(gpu, copy, range->address, range->size);
    LIST_PUSH(NULL, &snapshot->ranges,
              (struct saved_range){.address = range->address,
                                   .size = range->size,
                                   .before = copy,
                                   .written = range->written});
    return true;
}

// Leaves the room that keeping the result will need.
static void watch_unwritten(struct snapshot *snapshot, const struct memory_ranges *ranges) {
    struct gpu *gpu = snapshot->gpu;
    uint64_t written = 0, watched = 0;
    FOR_EACH_ITEM (saved, &snapshot->ranges) written += saved->size;
    uint64_t reserve = gpu->allocate(gpu, written + 1);
    if (!reserve) return;
    FOR_EACH_ITEM (range, ranges) {
        if (range->written || range->host_visible || range->foreign || range->exported) continue;
        if (snapshot->ranges.count >= MAX_WATCHED_RANGES) break;
        if (watched + range->size <= MAX_WATCHED_BYTES && save(snapshot, range))
            watched += range->size;
    }
    gpu->release(gpu, reserve);
}

bool snapshot_take(struct snapshot *snapshot, const struct memory_ranges *ranges,
                   struct error *error) {
    FOR_EACH_ITEM (range, ranges)
        if (range->written && !save(snapshot, range)) return too_full(error, range->size);
    watch_unwritten(snapshot, ranges);
    return true;
}

bool snapshot_keep_result(struct snapshot *snapshot, struct error *error) {
    struct gpu *gpu = snapshot->gpu;
    FOR_EACH_ITEM (saved, &snapshot->ranges) {
        if (gpu->equal(gpu, saved->address, saved->before, saved->size)) continue;
        saved->after = gpu->allocate(gpu, saved->size);
        if (!saved->after) {
            snapshot->disturbed = true;
            return too_full(error, saved->size);
        }
        gpu->copy(gpu, saved->after, saved->address, saved->size);
    }
    return true;
}

static bool is_as_expected(const struct snapshot *snapshot, const struct saved_range *saved) {
    uint64_t expected = saved->after ? saved->after : saved->before;
    return snapshot->gpu->equal(snapshot->gpu, saved->address, expected, saved->size);
}

static double relative_tolerance(enum ptx_type type) {
    return type == PTX_F64 ? 1e-10 : 1e-4;
}

// NaN for bits that no sum of ordinary numbers gives: small integers read as subnormals.
static double element_at(const uint8_t *bytes, enum ptx_type type) {
    float narrow;
    double wide;
    if (type == PTX_F64) {
        memcpy(&wide, bytes, sizeof wide);
        return isnormal(wide) || wide == 0 ? wide : NAN;
    }
    memcpy(&narrow, bytes, sizeof narrow);
    return isnormal(narrow) || narrow == 0 ? narrow : NAN;
}

// The most by which an element passes `relative` times its size. Infinite if it is no number.
static double excess_in(const uint8_t *got, const uint8_t *expected, size_t size,
                        enum ptx_type type, double relative) {
    size_t width = ptx_type_bits(type) / 8, at = 0;
    double excess = 0;
    for (; at + width <= size; at += width) {
        if (memcmp(got + at, expected + at, width) == 0) continue;
        double a = element_at(got + at, type), b = element_at(expected + at, type);
        if (isnan(a) || isnan(b)) return INFINITY;
        excess = fmax(excess, fabs(a - b) - relative * fabs(b));
    }
    return memcmp(got + at, expected + at, size - at) == 0 ? excess : INFINITY;
}

bool snapshot_is_near(const uint8_t *got, const uint8_t *expected, size_t size,
                      enum ptx_type float_atomics) {
    if (float_atomics == PTX_TYPE_NONE) return memcmp(got, expected, size) == 0;
    return excess_in(got, expected, size, float_atomics, relative_tolerance(float_atomics)) <= 0;
}

// Sums are often a small part of their allocation, so only the parts that differ come to the host.
static double excess_between(const struct snapshot *snapshot, uint64_t got, uint64_t expected,
                             uint64_t size, double relative) {
    enum { CHUNK = 1 << 18 };
    struct gpu *gpu = snapshot->gpu;
    double excess = 0;
    if (size > CHUNK) {
        uint64_t part = round_up(size / 4, CHUNK);
        for (uint64_t at = 0; at < size && isfinite(excess); at += part) {
            uint64_t length = min_u64(part, size - at);
            if (!gpu->equal(gpu, got + at, expected + at, length))
                excess = fmax(excess,
                              excess_between(snapshot, got + at, expected + at, length, relative));
        }
        return excess;
    }
    uint8_t *bytes = allocate_zeroed(2, size);
    excess = gpu->read(gpu, bytes, got, size) && gpu->read(gpu, bytes + size, expected, size)
                 ? excess_in(bytes, bytes + size, size, snapshot->float_atomics, relative)
                 : INFINITY;
    free(bytes);
    return excess;
}

static double excess_of(const struct snapshot *snapshot, const struct saved_range *saved,
                        double relative) {
    if (!saved->after || snapshot->float_atomics == PTX_TYPE_NONE) return INFINITY;
    return excess_between(snapshot, saved->address, saved->after, saved->size, relative);
}

bool snapshot_note_variation(struct snapshot *snapshot) {
    FOR_EACH_ITEM (saved, &snapshot->ranges) {
        if (is_as_expected(snapshot, saved)) continue;
        saved->varies = true;
        saved->variation = fmax(saved->variation, excess_of(snapshot, saved, 0));
        if (isinf(saved->variation)) {
            snapshot->disturbed = true;
            return false;
        }
    }
    return true;
}

bool snapshot_matches(struct snapshot *snapshot) {
    double relative = relative_tolerance(snapshot->float_atomics);
    FOR_EACH_ITEM (saved, &snapshot->ranges) {
        if (is_as_expected(snapshot, saved)) continue;
        if (saved->varies &&
            excess_of(snapshot, saved, relative) <= VARIATION_MARGIN * saved->variation)
            continue;
        snapshot->disturbed = true;
        return false;
    }
    return true;
}

double snapshot_tolerance(const struct snapshot *snapshot) {
    FOR_EACH_ITEM (saved, &snapshot->ranges)
        if (saved->varies) return relative_tolerance(snapshot->float_atomics);
    return 0;
}

void snapshot_restore(struct snapshot *snapshot) {
    struct gpu *gpu = snapshot->gpu;
    FOR_EACH_ITEM (saved, &snapshot->ranges) {
        if (!saved->after && !snapshot->disturbed) continue;
        if (saved->written || !gpu->equal(gpu, saved->address, saved->before, saved->size))
            gpu->copy(gpu, saved->address, saved->before, saved->size);
    }
    snapshot->disturbed = false;
}

void snapshot_release(struct snapshot *snapshot) {
    struct gpu *gpu = snapshot->gpu;
    snapshot->disturbed = true;
    snapshot_restore(snapshot);
    gpu->failure(gpu);
    FOR_EACH_ITEM (saved, &snapshot->ranges) {
        gpu->release(gpu, saved->before);
        if (saved->after) gpu->release(gpu, saved->after);
    }
    free(snapshot->ranges.items);
    snapshot->ranges.items = NULL;
    snapshot->ranges.count = snapshot->ranges.capacity = 0;
}
