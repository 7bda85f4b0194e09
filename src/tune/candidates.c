// Lists a launch's candidates: blocks of whole warps, each with the grids that suit it.
#include "tune/candidates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIDES = 48 };

struct sides {
    uint32_t lengths[MAX_SIDES];
    size_t count;
};

struct listing {
    struct arena *arena;
    const struct heddle_device *device;
    const struct heddle_kernel *kernel;
    const struct shape_equivalence *equivalence;
    struct candidates candidates;
};

static bool is_open(const struct shape_equivalence *equivalence, unsigned axis) {
    return equivalence->axes[axis] != AXIS_FIXED &&
           (equivalence->busy[axis] > 1 || equivalence->original.block[axis] > 1);
}

static unsigned open_axes(const struct shape_equivalence *equivalence) {
    return is_open(equivalence, 0) + is_open(equivalence, 1) + is_open(equivalence, 2);
}

static void add_side(struct sides *sides, uint32_t length) {
    for (size_t i = 0; i < sides->count; i++)
        if (sides->lengths[i] == length) return;
    if (sides->count < MAX_SIDES) sides->lengths[sides->count++] = length;
}

// Powers of two, and in one dimension, where there are few of those, the lengths between them.
static struct sides sides_along(const struct shape_equivalence *equivalence, unsigned axis) {
    struct sides sides = {0};
    add_side(&sides, equivalence->original.block[axis]);
    if (!is_open(equivalence, axis)) return sides;
    uint64_t busy = equivalence->busy[axis];
    bool alone = open_axes(equivalence) == 1;
    for (uint32_t length = 1; length <= 1024 && length / 2 < busy; length *= 2) {
        add_side(&sides, length);
        if (alone && length >= 64 && length < 1024) add_side(&sides, length + length / 2);
    }
    if (alone && equivalence->axes[axis] == AXIS_EXACT && busy % 64 != 0)
        for (uint32_t length = 1024; length >= HEDDLE_WARP_SIZE; length--)
            if (busy % length == 0) add_side(&sides, length);
    return sides;
}

static struct candidate *add_shape(struct listing *listing, const struct launch_shape *shape) {
    FOR_EACH_ITEM (known, &listing->candidates)
        if (memcmp(&known->shape, shape, sizeof *shape) == 0) return known;
    if (!heddle_validate(listing->device, listing->kernel, heddle_shape_from(shape->grid),
                         heddle_shape_from(shape->block), NULL) ||
        !shape_is_equivalent(listing->equivalence, shape))
        return NULL;
    LIST_PUSH(listing->arena, &listing->candidates, (struct candidate){.shape = *shape});
    return &listing->candidates.items[listing->candidates.count - 1];
}

// One thread for each index.
static struct launch_shape covering(const struct shape_equivalence *equivalence,
                                    const uint32_t block[3]) {
    struct launch_shape shape = equivalence->original;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (equivalence->axes[axis] == AXIS_FIXED) continue;
        shape.block[axis] = block[axis];
        shape.grid[axis] = (uint32_t)divide_up(equivalence->busy[axis], block[axis]);
    }
    return shape;
}

// For a grid-stride kernel, shortens the grid to about this many blocks on each SM.
static struct launch_shape shortened(const struct listing *listing, struct launch_shape shape,
                                     uint64_t blocks_per_sm) {
    for (unsigned axis = 0; axis < 3; axis++) {
        if (listing->equivalence->axes[axis] != AXIS_STRIDED) continue;
        uint64_t across = shape_blocks(&shape) / shape.grid[axis];
        uint64_t length = divide_up(blocks_per_sm * listing->device->sm_count, across);
        shape.grid[axis] = (uint32_t)min_u64(shape.grid[axis], length);
    }
    return shape;
}

static uint32_t resident_blocks(const struct listing *listing, const struct launch_shape *shape) {
    return heddle_occupancy_of(listing->device, listing->kernel, shape_threads(shape))
        .blocks_per_sm;
}

static void add_block(struct listing *listing, const uint32_t block[3]) {
    static const double waves[] = {0.5, 1, 2, 4, 16, 64};
    const struct shape_equivalence *equivalence = listing->equivalence;
    struct launch_shape shape = covering(equivalence, block);
    uint64_t threads = shape_threads(&shape);
    if (threads < HEDDLE_WARP_SIZE || threads > listing->device->limits.threads_per_block) return;
    if (threads % HEDDLE_WARP_SIZE != 0 && open_axes(equivalence) > 1) return;
    add_shape(listing, &shape);
    uint32_t resident = resident_blocks(listing, &shape);
    for (size_t i = 0; i < COUNT_OF(waves); i++) {
        struct launch_shape fewer = shortened(listing, shape, (uint64_t)ceil(waves[i] * resident));
        if (shape_blocks(&fewer) < shape_blocks(&shape)) add_shape(listing, &fewer);
    }
}

// The occupancy call gives only a count. People lay it out a warp wide: 1024 becomes 32x32.
static void add_fullest(struct listing *listing) {
    const struct shape_equivalence *equivalence = listing->equivalence;
    uint32_t fullest = heddle_fullest_block(listing->device, listing->kernel), left = fullest;
    uint32_t block[3];
    for (unsigned axis = 0; axis < 3; axis++)
        if (!is_open(equivalence, axis)) left /= block[axis] = equivalence->original.block[axis];
    bool split = open_axes(equivalence) > 1;
    for (unsigned axis = 0; axis < 3 && left > 0; axis++) {
        if (!is_open(equivalence, axis)) continue;
        block[axis] = split ? (uint32_t)min_u64(left, HEDDLE_WARP_SIZE) : left;
        left /= block[axis];
        split = false;
    }
    if (left == 0) return;
    struct launch_shape shape = covering(equivalence, block);
    if (shape_threads(&shape) != fullest) return;
    shape = shortened(listing, shape, resident_blocks(listing, &shape));
    struct candidate *candidate = add_shape(listing, &shape);
    if (candidate) candidate->fullest = true;
}

struct candidates candidates_list(struct arena *arena, const struct heddle_device *device,
                                  const struct heddle_kernel *kernel,
                                  const struct shape_equivalence *equivalence) {
    struct listing listing = {arena, device, kernel, equivalence, {0}};
    LIST_PUSH(arena, &listing.candidates, (struct candidate){.shape = equivalence->original});
    if (open_axes(equivalence) == 0) return listing.candidates;
    struct sides x = sides_along(equivalence, 0), y = sides_along(equivalence, 1),
                 z = sides_along(equivalence, 2);
    for (size_t i = 0; i < x.count; i++)
        for (size_t j = 0; j < y.count; j++)
            for (size_t k = 0; k < z.count; k++)
                add_block(&listing, (uint32_t[]){x.lengths[i], y.lengths[j], z.lengths[k]});
    add_fullest(&listing);
    return listing.candidates;
}

static int compare_times(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    if (a->time_us != b->time_us) return a->time_us < b->time_us ? -1 : 1;
    // Of equals, the wider block touches fewer pages of memory.
    if (a->shape.block[0] != b->shape.block[0])
        return a->shape.block[0] > b->shape.block[0] ? -1 : 1;
    return memcmp(&a->shape, &b->shape, sizeof a->shape);
}

void candidates_order(struct candidates *candidates, const struct heddle_device *device,
                      const struct heddle_kernel *kernel,
                      const struct shape_equivalence *equivalence) {
    struct heddle_shape size =
        heddle_shape_make(equivalence->busy[0], equivalence->busy[1], equivalence->busy[2]);
    FOR_EACH_ITEM (candidate, candidates) {
        const struct launch_shape *shape = &candidate->shape;
        struct cost_launch launch = {
            .kernel = *kernel,
            .blocks = shape_blocks(shape),
            .block_threads = shape_threads(shape),
            .work = cost_work_of_copying(size, heddle_shape_from(shape->block)),
        };
        candidate->time_us = cost_estimate_of(device, &launch).us;
    }
    qsort(candidates->items + 1, candidates->count - 1, sizeof *candidates->items, compare_times);
    FOR_EACH_ITEM (candidate, candidates) candidate->time_us = 0;
}

// A few runs say little about their own spread, and an estimate says nothing.
static double noise_us(const struct candidate *candidate) {
    const double event_jitter_us = 0.25;
    double share = candidate->runs == 0 ? 0.015 : candidate->runs < 3 ? 0.03 : 0.005;
    return fmax(fmax(candidate->spread_us, share * candidate->time_us), event_jitter_us);
}

bool candidate_is_faster(const struct candidate *candidate, const struct candidate *other) {
    return other->time_us - candidate->time_us > noise_us(candidate) + noise_us(other);
}

bool candidates_show_race(const struct candidates *candidates) {
    FOR_EACH_ITEM (candidate, candidates)
        if ((candidate->state == CANDIDATE_DIFFERS || candidate->state == CANDIDATE_FAULTED) &&
            !candidate_is_rewritten(candidate))
            return true;
    return false;
}

static bool is_eligible(const struct candidates *candidates, const struct candidate *candidate) {
    const struct rewrites *rewrites = &candidate->rewrites;
    unsigned assumed = ASSUMES_SHAPE * candidate_is_rewritten(candidate) |
                       ASSUMES_CONSTANTS * rewrites->constants |
                       ASSUMES_DISTINCT * rewrites->distinct | ASSUMES_ALIGNMENT * rewrites->wide;
    return candidate->state == CANDIDATE_TIMED && !(assumed & candidates->broken) &&
           candidate_is_faster(candidate, candidates->items);
}

const struct candidate *candidates_best(const struct candidates *candidates) {
    const struct candidate *original = candidates->items, *fastest = original;
    // If its threads race, a shape that matched may only have been lucky.
    if (original->state != CANDIDATE_TIMED || candidates_show_race(candidates)) return original;
    FOR_EACH_ITEM (candidate, candidates)
        if (is_eligible(candidates, candidate) && candidate->time_us < fastest->time_us)
            fastest = candidate;
    const struct candidate *best = fastest;
    FOR_EACH_ITEM (candidate, candidates) {
        int more = (int)rewrites_count(&candidate->rewrites) - (int)rewrites_count(&best->rewrites);
        if (is_eligible(candidates, candidate) && !candidate_is_faster(fastest, candidate) &&
            (more < 0 || (more == 0 && candidate->time_us < best->time_us)))
            best = candidate;
    }
    return best;
}

const char *candidate_state_name(enum candidate_state state) {
    static const char *const names[] = {"untried", "timed", "differs", "refused", "faulted"};
    return state < COUNT_OF(names) ? names[state] : names[CANDIDATE_UNTRIED];
}
