#include "tune/climb.h"

#include "ir/kernel.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DOUBLINGS = 6, MOST_ALONG_AN_AXIS = 4, MOST_UNROLLING = 3, SECONDS_FOR_A_KERNEL = 18 };

// Every assumption, of which rewrite_kernel keeps those that help.
static struct rewrites generous(struct rewrites rewrites) {
    rewrites.constants = rewrites.distinct = rewrites.wide = true;
    return rewrites;
}

bool climb_begin(struct climb *climb, const struct launch_memory *memory) {
    struct arena *arena = &climb->tuner->arena;
    const struct shape_facts *facts = climb->subject.equivalence->facts;
    struct tune_group *group = climb->group;
    if (!climb->tuner->rewrites ||
        (group->summary.not_rewritten = rewrite_obstacle(&climb->subject)))
        return false;
    uint64_t *allocations = ARENA_NEW(arena, uint64_t, facts->arrays.count + 1);
    for (size_t i = 0; i < facts->arrays.count; i++) {
        // Mapped ranges may be neighbours that one array runs across, or the same memory twice.
        const struct memory_range *range = ranges_find(&memory->ranges, memory->addresses[i]);
        if (range) allocations[i] = range->mapped ? 1 : range->address;
    }
    climb->subject.allocations = allocations;
    uint64_t span_ns =
        min_u64(tuner_allowance_ns(climb->tuner), SECONDS_FOR_A_KERNEL * UINT64_C(1000000000));
    climb->deadline_ns = now_ns() + span_ns;
    climb->exploring_ns = climb->deadline_ns - span_ns / 3;

    struct rewritten rewritten;
    if (!rewrite_kernel(&climb->subject, &(struct rewrites){.constants = true}, group->shape.block,
                        &rewritten)) {
        group->summary.not_rewritten = "has more than 48 KiB of shared memory";
        return false;
    }
    FOR_EACH_ITEM (argument, &rewritten.arguments)
        LIST_PUSH(arena, &group->first_arguments, *argument);
    group->first_dynamic_shared = climb->subject.dynamic_shared;
    group->climbed = true;
    kernel_free(rewritten.kernel);
    return true;
}

static const struct candidate *find(const struct climb *climb, const struct rewritten *rewritten) {
    FOR_EACH_ITEM (known, climb->candidates)
        if (memcmp(&known->rewrites, &rewritten->rewrites, sizeof known->rewrites) == 0 &&
            memcmp(&known->shape, &rewritten->shape, sizeof known->shape) == 0)
            return known;
    return NULL;
}

static bool is_valid(const struct climb *climb, const struct candidate *candidate,
                     uint32_t shared_bytes) {
    const struct launch_shape *shape = &candidate->shape;
    return heddle_validate(climb->device, &(struct heddle_kernel){.static_shared = shared_bytes},
                           heddle_shape_from(shape->grid), heddle_shape_from(shape->block), NULL) &&
           (candidate_is_rewritten(candidate) ||
            shape_is_equivalent(climb->subject.equivalence, shape));
}

static void add(struct climb *climb, struct rewrites rewrites, const uint32_t block[3],
                uint64_t deadline_ns) {
    struct rewritten rewritten;
    unsigned doublings = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        const struct shape_equivalence *equivalence = climb->subject.equivalence;
        bool fixed = equivalence->axes[axis] == AXIS_FIXED;
        if (rewrites.doublings[axis] > MOST_ALONG_AN_AXIS ||
            rewrites_factor(&rewrites, axis) >
                (fixed ? equivalence->original.grid[axis] : equivalence->busy[axis]))
            return;
        if (!rewrites.doublings[axis] || fixed) rewrites.apart &= (uint8_t) ~(1U << axis);
        doublings += rewrites.doublings[axis];
    }
    if (doublings > MOST_DOUBLINGS || now_ns() > deadline_ns ||
        !rewrite_kernel(&climb->subject, &rewrites, block, &rewritten))
        return;
    struct candidate candidate = {.shape = rewritten.shape, .rewrites = rewritten.rewrites};
    if (!find(climb, &rewritten) && is_valid(climb, &candidate, rewritten.shared_bytes)) {
        if (!climb->prepare(climb->context, &candidate, &rewritten))
            candidate.state = CANDIDATE_REFUSED;
        else if (climb->verify && getenv("HEDDLE_VERIFY_REWRITES") &&
                 !climb->verify(climb->context, &rewritten))
            candidate.state = CANDIDATE_DIFFERS;
        LIST_PUSH(&climb->tuner->arena, climb->candidates, candidate);
        results_send_candidate(climb->tuner->sink, climb->group->summary.group,
                               climb->candidates->count - 1, &candidate);
        climb->group->summary.planned++;
    }
    kernel_free(rewritten.kernel);
}

static void explore(struct climb *climb, struct rewrites rewrites, const uint32_t block[3]) {
    uint64_t threads = extent_count(block);
    bool as_written =
        memcmp(block, climb->group->shape.block, sizeof climb->group->shape.block) == 0;
    if (as_written || (threads >= HEDDLE_WARP_SIZE && threads <= 1024))
        add(climb, generous(rewrites), block, climb->exploring_ns);
}

static bool is_open(const struct climb *climb, unsigned axis) {
    return climb->subject.equivalence->axes[axis] != AXIS_FIXED &&
           climb->subject.equivalence->busy[axis] > 1;
}

static void seed(struct climb *climb) {
    // Doublings along the axis that threadIdx.x walks and along the other, the likeliest first.
    static const uint8_t tiles[][2] = {{2, 0}, {2, 2}, {0, 0}, {2, 3}, {0, 2}, {4, 0}};
    uint32_t block[3];
    memcpy(block, candidates_best(climb->candidates)->shape.block, sizeof block);
    bool is_plane = is_open(climb, 0) && is_open(climb, 1),
         walks_y = is_plane && block[0] < block[1];
    for (size_t i = 0; is_plane && i < 2 * COUNT_OF(tiles); i++) {
        const uint8_t *tile = tiles[i % COUNT_OF(tiles)];
        struct rewrites rewrites = {.swapped = walks_y != (i >= COUNT_OF(tiles))};
        rewrites.doublings[rewrites.swapped] = tile[0];
        rewrites.doublings[!rewrites.swapped] = tile[1];
        if (i < COUNT_OF(tiles) + 2) explore(climb, rewrites, (uint32_t[]){32, tile[1] ? 4 : 8, 1});
    }
    explore(climb, (struct rewrites){0}, block);
    for (unsigned axis = 0; axis < 3; axis++) {
        bool is_line = !is_plane && is_open(climb, axis);
        if (is_line && extent_count(block) == block[axis]) block[axis] = 256;
        for (uint8_t doublings = 1;
             doublings <= (is_line ? MOST_ALONG_AN_AXIS : 2) && (!is_plane || axis == 2);
             doublings++) {
            struct rewrites rewrites = {0};
            rewrites.doublings[axis] = doublings;
            explore(climb, rewrites, block);
            rewrites.apart = (uint8_t)(1U << axis);
            if (is_line && doublings == 2) explore(climb, rewrites, block);
        }
    }
}

static void vary_work(struct climb *climb, const struct candidate *leader, unsigned axis) {
    struct rewrites more = leader->rewrites, fewer = more, spread = more;
    more.doublings[axis]++;
    explore(climb, more, leader->shape.block);
    if (!fewer.doublings[axis]--) return;
    explore(climb, fewer, leader->shape.block);
    spread.apart ^= (uint8_t)(1U << axis);
    explore(climb, spread, leader->shape.block);
}

static void vary_block(struct climb *climb, const struct candidate *leader, unsigned axis) {
    unsigned own = leader->rewrites.swapped && axis < 2 ? !axis : axis;
    uint32_t block[3];
    memcpy(block, leader->shape.block, sizeof block);
    if (!is_open(climb, own)) return;
    block[axis] *= 2;
    explore(climb, leader->rewrites, block);
    if (!(block[axis] /= 4)) return;
    explore(climb, leader->rewrites, block);
    if (axis == 2 || !is_open(climb, !own)) return;
    block[!axis] *= 2;
    explore(climb, leader->rewrites, block);
}

static void add_neighbours(struct climb *climb, struct candidate leader) {
    for (unsigned axis = 0; axis < 3; axis++) vary_work(climb, &leader, axis);
    struct rewrites other = leader.rewrites;
    if (other.unrolling++ < MOST_UNROLLING) explore(climb, other, leader.shape.block);
    for (unsigned axis = 0; axis < 3; axis++) vary_block(climb, &leader, axis);
    // For registers that fill the SM with warps, and that half fill it.
    uint64_t fullest = min_u64(climb->device->limits.threads_per_sm / shape_threads(&leader.shape),
                               climb->device->limits.blocks_per_sm);
    other = leader.rewrites;
    for (uint64_t resident = fullest; resident > 0 && resident >= fullest / 2; resident /= 2) {
        other.resident = (uint8_t)resident;
        explore(climb, other, leader.shape.block);
    }
}

static const struct candidate *fastest_rewritten(const struct candidates *candidates) {
    const struct candidate *fastest = NULL;
    FOR_EACH_ITEM (candidate, candidates)
        if (candidate_is_rewritten(candidate) && candidate->state == CANDIDATE_TIMED &&
            (!fastest || candidate->time_us < fastest->time_us))
            fastest = candidate;
    return fastest;
}

bool climb_extend(struct climb *climb) {
    struct candidates *candidates = climb->candidates;
    size_t count = candidates->count;
    if (candidates->items->state != CANDIDATE_TIMED || candidates_show_race(candidates))
        return false;
    const struct candidate *leader = fastest_rewritten(candidates);
    if (!climb->seeded) {
        seed(climb);
        climb->seeded = true;
    } else if (leader && (!climb->explored ||
                          candidate_is_faster(leader, &candidates->items[climb->explored - 1]))) {
        climb->explored = (size_t)(leader - candidates->items) + 1;
        add_neighbours(climb, *leader);
    }
    if (candidates->count > count) return true;
    // Each rewrite of the best is taken away in turn, which shows what it gains.
    const struct candidate best = *candidates_best(candidates);
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++)
        if (rewrites_have(&best.rewrites, kind))
            add(climb, rewrites_without(best.rewrites, kind), best.shape.block, climb->deadline_ns);
    return candidates->count > count;
}

static double gain_of(const struct climb *climb, const struct candidate *candidate,
                      enum rewrite_kind kind) {
    struct rewrites fewer = rewrites_without(candidate->rewrites, kind);
    struct rewritten rewritten;
    if (!rewrites_have(&candidate->rewrites, kind) ||
        !rewrite_kernel(&climb->subject, &fewer, candidate->shape.block, &rewritten))
        return 0;
    const struct candidate *other = find(climb, &rewritten);
    kernel_free(rewritten.kernel);
    return other && other->state == CANDIDATE_TIMED ? other->time_us / candidate->time_us : 0;
}

static bool are_all_distinct(const struct rewritten *rewritten) {
    FOR_EACH_ITEM (a, &rewritten->arguments)
        FOR_EACH_ITEM (b, &rewritten->arguments)
            if (a != b && a->is_written && a->allocation == b->allocation) return false;
    return true;
}

// False if it turns out to give other results.
static bool offer(struct climb *climb, size_t index) {
    struct candidate *candidate = &climb->candidates->items[index];
    struct rewritten rewritten;
    struct text launcher = {0};
    if (!rewrite_kernel(&climb->subject, &candidate->rewrites, candidate->shape.block, &rewritten))
        return false;
    bool right = !climb->verify || climb->verify(climb->context, &rewritten);
    if (right) {
        rewritten_print_launcher(&climb->subject, &rewritten, &launcher);
        struct tune_offer made = {.index = index,
                                  .launcher = launcher.bytes,
                                  .all_distinct = are_all_distinct(&rewritten)};
        for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++)
            made.gains[kind] = gain_of(climb, candidate, kind);
        results_send_offer(climb->tuner->sink, climb->group->summary.group, &made);
    }
    text_release(&launcher);
    kernel_free(rewritten.kernel);
    return right;
}

void climb_end(struct climb *climb) {
    struct candidates *candidates = climb->candidates;
    bool *offered = ARENA_NEW(&climb->tuner->arena, bool, candidates->count);
    for (candidates->broken = 0; candidates->broken < 2 * ASSUMES_ALIGNMENT;) {
        size_t index = (size_t)(candidates_best(candidates) - candidates->items);
        if (!candidate_is_rewritten(&candidates->items[index]) || offered[index] ||
            (offered[index] = offer(climb, index))) {
            candidates->broken += ASSUMES_CONSTANTS;
            continue;
        }
        candidates->items[index].state = CANDIDATE_DIFFERS;
        results_send_candidate(climb->tuner->sink, climb->group->summary.group, index,
                               &candidates->items[index]);
    }
    candidates->broken = 0;
}

static uint64_t value_in(const uint8_t *arguments, const struct argument_use *argument) {
    uint64_t value = 0;
    memcpy(&value, arguments + argument->offset, argument->bits / 8);
    return value;
}

void climb_follow(struct tuner *tuner, struct tune_group *group, const struct launch_shape *shape,
                  uint32_t dynamic_shared, const uint8_t *arguments,
                  uint64_t (*allocation_of)(void *context, uint64_t address), void *context) {
    unsigned broken = group->broken;
    if (memcmp(shape, &group->shape, sizeof *shape) != 0 ||
        dynamic_shared != group->first_dynamic_shared)
        broken |= ASSUMES_SHAPE;
    FOR_EACH_ITEM (argument, &group->first_arguments) {
        uint64_t value = value_in(arguments, argument);
        if (value == argument->value) continue;
        if (argument->is_constant) broken |= ASSUMES_CONSTANTS;
        if (!argument->is_pointer) continue;
        if ((value ^ argument->value) % REWRITE_ALIGNMENT) broken |= ASSUMES_ALIGNMENT;
        FOR_EACH_ITEM (other, &group->first_arguments)
            if (other->is_pointer && other->allocation != argument->allocation &&
                (other->is_written || argument->is_written) &&
                allocation_of(context, value) == allocation_of(context, value_in(arguments, other)))
                broken |= ASSUMES_DISTINCT;
    }
    if (broken != group->broken) results_send_broken(tuner->sink, group->summary.group, broken);
    group->broken = broken;
}
