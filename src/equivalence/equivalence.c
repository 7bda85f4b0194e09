// Proves from a launch's arguments which threads are idle, and that a grid-stride loop is one.
//
// A loop is a grid-stride loop for an extent if the thread with index i does just what the threads
// i, i + extent, i + 2 * extent and so on would do in a launch with a thread for every index. That
// compares effects and not code, so it holds however the compiler has unrolled the loop.
#include "equivalence/walk.h"

#include <stdlib.h>

enum { IDLE_STEPS = 1 << 20, STRIDE_STEPS = 1 << 26 };

static bool are_idle(struct walk *walk, uint64_t first, uint64_t end) {
    walk->indices = (struct value_range){first, end - 1};
    walk->steps_left = IDLE_STEPS;
    return walk_run(walk) && !walk->acts;
}

// The least index up to `most` from which threads are idle, as far as `end`, or if that is zero as
// far again. Zero if there is none.
static uint64_t find_busy(const struct shape_equivalence *equivalence, unsigned axis, uint64_t most,
                          uint64_t end) {
    struct walk walk;
    walk_begin(&walk, equivalence, axis);
    walk.extent = shape_extent(&equivalence->original, axis);
    uint64_t low = 1, high = 1, found = 0;
    // Upwards first: far beyond the data, an index that is scaled would wrap.
    while (low <= high) {
        uint64_t middle = found ? low + (high - low) / 2 : high;
        if (are_idle(&walk, middle, end ? end : min_u64(2 * middle, MAX_EXTENT) + 1)) {
            found = middle;
            high = middle - 1;
        } else {
            low = middle + 1;
            if (!found) high = min_u64(2 * middle, most);
        }
    }
    walk_end(&walk);
    return found;
}

// The threads from `first` up to `end` must all have the same number of turns.
static bool strides_over(struct walk *walk, uint64_t extent, uint64_t first, uint64_t end) {
    uint64_t busy = walk->equivalence->busy[walk->axis];
    if (first == end) return true;
    walk->indices = (struct value_range){first, end - 1};
    walk->extent = extent;
    walk->offset = walk->trace = 0;
    if (!walk_run(walk)) return false;
    uint64_t strided = walk->trace;
    walk->extent = busy;
    walk->trace = 0;
    for (; first + walk->offset < busy; walk->offset += extent)
        if (!walk_run(walk)) return false;
    return walk->trace == strided;
}

static bool strides_by(const struct shape_equivalence *equivalence, unsigned axis,
                       uint64_t extent) {
    struct walk walk;
    walk_begin(&walk, equivalence, axis);
    walk.repeats_loops = true;
    walk.steps_left = STRIDE_STEPS;
    uint64_t longer = equivalence->busy[axis] % extent;
    bool strides =
        strides_over(&walk, extent, 0, longer) && strides_over(&walk, extent, longer, extent);
    walk_end(&walk);
    return strides;
}

// Whether what one index stores may be touched by another.
static bool may_collide(const struct walk_access *store, const struct walk_access *other,
                        struct value_range indices) {
    struct term a = store->address, b = other->address;
    if (a.varies) return true;
    if (a.slope == b.slope && a.rest == b.rest) {
        uint64_t first = min_u64((uint64_t)a.base, (uint64_t)b.base);
        uint64_t end = max_u64((uint64_t)a.base + store->size, (uint64_t)b.base + other->size);
        if (end - first <= (uint64_t)llabs(a.slope)) return false;
    }
    struct value_range stored = term_range(a, indices, PTX_U64);
    struct value_range touched = term_range(b, indices, PTX_U64);
    if (b.varies) {
        // A gather stays in the array that it starts from, and arrays start at least this far
        // apart.
        const int alignment = 256;
        if ((uint64_t)b.base < UINT32_MAX) return true;
        touched = (struct value_range){b.base, (__int128)b.base + alignment - other->size - 1};
    }
    return stored.low < touched.high + other->size && touched.low < stored.high + store->size;
}

// Turns of one thread may rely on their order without racing.
static bool turns_are_independent(const struct shape_equivalence *equivalence, unsigned axis) {
    struct walk walk;
    walk_begin(&walk, equivalence, axis);
    walk.repeats_loops = walk.lists_accesses = true;
    walk.steps_left = IDLE_STEPS;
    walk.extent = equivalence->busy[axis];
    walk.indices = (struct value_range){0, walk.extent - 1};
    bool independent = walk_run(&walk);
    FOR_EACH_ITEM (store, &walk.accesses)
        FOR_EACH_ITEM (other, &walk.accesses)
            if (store->opcode == PTX_OP_ST && may_collide(store, other, walk.indices))
                independent = false;
    walk_end(&walk);
    return independent;
}

static bool try_striding(struct shape_equivalence *equivalence, unsigned axis) {
    uint64_t extent = equivalence->busy[axis],
             busy = find_busy(equivalence, axis, MAX_EXTENT / 2, 0);
    equivalence->busy[axis] = busy;
    if (busy > 1 && turns_are_independent(equivalence, axis) &&
        strides_by(equivalence, axis, divide_up(busy, 2)) &&
        strides_by(equivalence, axis, extent)) {
        equivalence->axes[axis] = AXIS_STRIDED;
        return true;
    }
    equivalence->busy[axis] = extent;
    return false;
}

static void try_guarding(struct shape_equivalence *equivalence, unsigned axis) {
    uint64_t extent = equivalence->busy[axis];
    uint64_t busy = find_busy(equivalence, axis, extent, extent + MAX_EXTRA_THREADS);
    equivalence->axes[axis] = busy ? AXIS_GUARDED : AXIS_EXACT;
    if (busy) equivalence->busy[axis] = busy;
}

static struct shape_reason axis_tie(const struct shape_equivalence *equivalence, unsigned axis) {
    if (equivalence->facts->tie.text) return equivalence->facts->tie;
    if (equivalence->busy[axis] + MAX_EXTRA_THREADS > MAX_EXTENT)
        return (struct shape_reason){.text = "has 2^31 threads or more along one axis"};
    return equivalence->facts->axis_ties[axis];
}

struct shape_equivalence shape_equivalence_of(const struct shape_facts *facts,
                                              const struct launch_shape *original,
                                              const void *arguments) {
    struct shape_equivalence equivalence = {
        .facts = facts, .original = *original, .arguments = arguments};
    for (unsigned axis = 0; axis < 3; axis++) {
        equivalence.busy[axis] = shape_extent(original, axis);
        struct shape_reason tie = axis_tie(&equivalence, axis);
        // Until proved otherwise, each proof allows for extra threads along the other axes.
        equivalence.axes[axis] = tie.text                    ? AXIS_FIXED
                                 : facts->reads_extent[axis] ? AXIS_EXACT
                                                             : AXIS_GUARDED;
        if (!equivalence.limit.text) equivalence.limit = tie;
    }
    bool strides = false;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (equivalence.axes[axis] != AXIS_EXACT) continue;
        if (!strides && (strides = try_striding(&equivalence, axis))) continue;
        if (!equivalence.limit.text)
            equivalence.limit.text =
                "may depend on how many threads there are, as when a value outlives "
                "a turn of a grid-stride loop";
    }
    for (unsigned axis = 0; axis < 3; axis++) {
        if (equivalence.axes[axis] != AXIS_GUARDED) continue;
        try_guarding(&equivalence, axis);
        if (equivalence.axes[axis] == AXIS_EXACT && equivalence.busy[axis] > 1 &&
            !equivalence.limit.text)
            equivalence.limit.text = "has no guard that makes further threads idle";
    }
    return equivalence;
}

static bool allows_along(const struct shape_equivalence *equivalence,
                         const struct launch_shape *shape, unsigned axis) {
    const struct launch_shape *original = &equivalence->original;
    uint64_t extent = shape_extent(shape, axis), original_extent = shape_extent(original, axis);
    if (equivalence->axes[axis] == AXIS_FIXED)
        return shape->grid[axis] == original->grid[axis] &&
               shape->block[axis] == original->block[axis];
    if (extent == original_extent) return true;
    if (equivalence->axes[axis] == AXIS_GUARDED)
        return extent >= equivalence->busy[axis] && extent <= original_extent + MAX_EXTRA_THREADS;
    return equivalence->axes[axis] == AXIS_STRIDED && extent > 0 && extent <= MAX_EXTENT &&
           strides_by(equivalence, axis, extent);
}

bool shape_is_equivalent(const struct shape_equivalence *equivalence,
                         const struct launch_shape *shape) {
    return allows_along(equivalence, shape, 0) && allows_along(equivalence, shape, 1) &&
           allows_along(equivalence, shape, 2);
}
