#include "check/races/ordering.h"
#include "ir/windows.h"

#include <stdlib.h>
#include <string.h>

// A clock's actors are threads, whole warps and whole blocks.
enum { ACTOR_FIRST_WARP = 1024, ACTOR_BLOCK = 2047, ACTOR_BITS = 11 };

static uint64_t actor_of(uint64_t block, uint32_t unit) {
    return block << ACTOR_BITS | unit;
}

static uint32_t warp_count(const struct ordering *ordering) {
    return (uint32_t)divide_up(ordering->threads, WARP_SIZE);
}

static bool is_whole_warp(const struct ordering *ordering, uint32_t warp, uint32_t mask) {
    uint32_t lanes = (uint32_t)low_bits(ALL_LANES, ordering->threads - warp * WARP_SIZE);
    return (mask & lanes) == lanes;
}

// Returns a time later than every access so far.
static uint32_t step(struct ordering *ordering) {
    if (ordering->accessed && ordering->time < ordering->layout->last_time) ordering->time++;
    ordering->accessed = false;
    return ordering->time;
}

void signals_release(struct signals *signals) {
    FOR_EACH_ITEM (clock, &signals->clocks) clock_release(**clock);
    arena_release(&signals->arena);
    *signals = (struct signals){0};
}

void ordering_begin(struct ordering *ordering, const struct stamp_layout *layout, uint64_t block,
                    uint32_t threads, struct signals *device_signals) {
    memset(ordering, 0, offsetof(struct ordering, warps));
    ordering->layout = layout;
    ordering->block = stamp_block(layout, stamp_of_block(layout, block));
    ordering->threads = threads;
    ordering->device_signals = device_signals;
    memset(ordering->warps, 0, warp_count(ordering) * sizeof *ordering->warps);
}

static void forget_lanes(struct warp_ordering *warp) {
    if (!warp->lanes) return;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) clock_release(warp->lanes->acquired[lane]);
    free(warp->lanes);
    warp->lanes = NULL;
}

void ordering_end(struct ordering *ordering) {
    for (uint32_t warp = 0; warp < warp_count(ordering); warp++) {
        forget_lanes(&ordering->warps[warp]);
        for (int scope = 0; scope < SCOPE_COUNT; scope++)
            clock_release(ordering->warps[warp].fenced[scope]);
    }
    for (int barrier = 0; barrier < BLOCK_BARRIERS; barrier++)
        clock_release(ordering->arrivals[barrier]);
    clock_release(ordering->acquired);
    signals_release(&ordering->signals);
}

static bool clock_covers(const struct clock *clock, uint64_t block, uint32_t thread,
                         uint32_t time) {
    return clock &&
           (time < clock_time(clock, actor_of(block, ACTOR_BLOCK)) ||
            time < clock_time(clock, actor_of(block, ACTOR_FIRST_WARP + thread / WARP_SIZE)) ||
            time < clock_time(clock, actor_of(block, thread)));
}

bool viewpoint_follows(const struct viewpoint *view, const struct stamp_layout *layout,
                       uint32_t lane, uint64_t stamp) {
    if (stamp & STAMP_PENDING) return false;
    uint64_t block = stamp_block(layout, stamp);
    uint32_t thread = stamp_thread(stamp), time = stamp_time(layout, stamp);
    // Once a block's time has run out, its order is unknown, and nothing is held against it.
    if (time == layout->last_time) return true;
    if ((stamp & layout->place_mask) - view->block_base < view->barrier_bound) return true;
    bool same_warp =
        block << layout->block_shift == view->block_base && thread / WARP_SIZE == view->warp;
    if (same_warp && (thread % WARP_SIZE == lane || time < view->warp_time)) return true;
    if (!view->details) return false;

    if (clock_covers(view->details->acquired, block, thread, time)) return true;
    const struct lane_knowledge *lanes = view->details->warps[view->warp].lanes;
    if (!lanes) return false;
    return (same_warp && time < lanes->times[lane][thread % WARP_SIZE]) ||
           clock_covers(lanes->acquired[lane], block, thread, time);
}

static struct lane_knowledge *lanes_of(struct warp_ordering *warp) {
    if (!warp->lanes) warp->lanes = allocate_zeroed(1, sizeof *warp->lanes);
    return warp->lanes;
}

static void join_acquired(struct clock **clock, const struct warp_ordering *warp, uint32_t mask) {
    if (!warp->lanes) return;
    struct clock *previous = NULL;
    FOR_EACH_LANE (lane, mask) {
        if (warp->lanes->acquired[lane] == previous) continue;
        previous = warp->lanes->acquired[lane];
        clock_join(clock, previous);
    }
}

// Lanes that knew the same go on sharing one clock.
void ordering_learn(struct ordering *ordering, uint32_t warp, uint32_t mask, struct clock *news) {
    if (!news || !mask) return;
    ordering->has_clocks = true;
    struct clock **acquired = lanes_of(&ordering->warps[warp])->acquired;
    struct clock *before = NULL, *after = clock_retain(news);
    FOR_EACH_LANE (lane, mask) {
        if (acquired[lane] != before) {
            clock_release(before);
            clock_release(after);
            before = clock_retain(acquired[lane]);
            after = clock_retain(before);
            clock_join(&after, news);
        }
        clock_release(acquired[lane]);
        acquired[lane] = clock_retain(after);
    }
    clock_release(before);
    clock_release(after);
}

// A fence by one thread, then a barrier, then a flag set by another, is a release.
static void pool_fences(struct ordering *ordering) {
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        struct clock *pooled = NULL;
        for (uint32_t warp = 0; warp < warp_count(ordering); warp++)
            clock_join(&pooled, ordering->warps[warp].fenced[scope]);
        for (uint32_t warp = 0; warp < warp_count(ordering); warp++) {
            clock_release(ordering->warps[warp].fenced[scope]);
            ordering->warps[warp].fenced[scope] = clock_retain(pooled);
        }
        clock_release(pooled);
    }
}

void ordering_barrier(struct ordering *ordering) {
    ordering->barrier_time = step(ordering);
    for (uint32_t warp = 0; warp < warp_count(ordering); warp++) {
        join_acquired(&ordering->acquired, &ordering->warps[warp], ALL_LANES);
        forget_lanes(&ordering->warps[warp]);
    }
    if (ordering->has_clocks) pool_fences(ordering);
}

// What any of the lanes knows of each lane of their warp, now that they have come together.
static void gather_times(const struct warp_ordering *warp, uint32_t mask, uint32_t now,
                         uint32_t times[WARP_SIZE]) {
    memset(times, 0, WARP_SIZE * sizeof *times);
    FOR_EACH_LANE (lane, warp->lanes ? mask : 0) {
        const uint32_t *known = warp->lanes->times[lane];
        for (uint32_t other = 0; other < WARP_SIZE; other++)
            times[other] = known[other] > times[other] ? known[other] : times[other];
    }
    FOR_EACH_LANE (lane, mask) times[lane] = now;
}

void ordering_share(struct ordering *ordering, uint32_t warp, uint32_t mask) {
    struct clock *pooled = NULL;
    join_acquired(&pooled, &ordering->warps[warp], mask);
    ordering_learn(ordering, warp, mask, pooled);
    clock_release(pooled);
}

void ordering_sync_warp(struct ordering *ordering, uint32_t warp, uint32_t mask) {
    struct warp_ordering *state = &ordering->warps[warp];
    uint32_t now = step(ordering);
    ordering_share(ordering, warp, mask);
    if (is_whole_warp(ordering, warp, mask)) {
        state->time = now;
        return;
    }
    uint32_t times[WARP_SIZE];
    gather_times(state, mask, now, times);
    FOR_EACH_LANE (lane, mask) memcpy(lanes_of(state)->times[lane], times, sizeof times);
}

// A clock of the lanes' own accesses and all that they come after.
static struct clock *publish(struct ordering *ordering, uint32_t warp, uint32_t mask) {
    const struct warp_ordering *state = &ordering->warps[warp];
    uint32_t now = step(ordering);
    uint32_t warp_time = is_whole_warp(ordering, warp, mask) ? now : state->time;
    struct clock *clock = NULL;
    clock_advance(&clock, actor_of(ordering->block, ACTOR_BLOCK), ordering->barrier_time);
    if (warp_time > ordering->barrier_time)
        clock_advance(&clock, actor_of(ordering->block, ACTOR_FIRST_WARP + warp), warp_time);
    uint32_t times[WARP_SIZE];
    gather_times(state, mask, now, times);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        if (times[lane] > max_u64(warp_time, ordering->barrier_time))
            clock_advance(&clock, actor_of(ordering->block, warp * WARP_SIZE + lane), times[lane]);
    join_acquired(&clock, state, mask);
    clock_join(&clock, ordering->acquired);
    return clock;
}

void ordering_publish(struct ordering *ordering, uint32_t warp, uint32_t mask, struct clock **to) {
    struct clock *clock = publish(ordering, warp, mask);
    clock_join(to, clock);
    clock_release(clock);
}

void ordering_arrive(struct ordering *ordering, uint32_t barrier, uint32_t warp, uint32_t mask) {
    ordering_publish(ordering, warp, mask, &ordering->arrivals[barrier % BLOCK_BARRIERS]);
}

void ordering_leave(struct ordering *ordering, uint32_t barrier, const uint32_t *waiting) {
    struct clock **arrivals = &ordering->arrivals[barrier % BLOCK_BARRIERS];
    for (uint32_t warp = 0; warp < warp_count(ordering); warp++)
        ordering_learn(ordering, warp, waiting[warp], *arrivals);
    clock_release(*arrivals);
    *arrivals = NULL;
    pool_fences(ordering);
}

void ordering_fence(struct ordering *ordering, uint32_t warp, uint32_t mask, enum scope scope) {
    struct clock *clock = publish(ordering, warp, mask);
    for (int reached = 0; reached <= (int)scope; reached++)
        clock_join(&ordering->warps[warp].fenced[reached], clock);
    clock_release(clock);
    ordering->has_clocks = true;
}

static uint64_t word_key(const struct signal_access *access, uint64_t address) {
    return (access->owner << RANK_SHIFT | address) / 4 * 2 + access->shared;
}

static void signal_words(struct signals *signals, const struct signal_access *access,
                         uint64_t address, struct clock *news) {
    for (uint32_t offset = 0; news && offset < access->size; offset += 4) {
        uint64_t key = word_key(access, address + offset);
        void **slot = map_slot(&signals->arena, &signals->by_word, &key, sizeof key);
        if (!*slot) {
            *slot = ARENA_NEW(&signals->arena, struct clock *, 1);
            LIST_PUSH(&signals->arena, &signals->clocks, (struct clock **)*slot);
        }
        clock_join((struct clock **)*slot, news);
    }
}

static void hear_words(const struct signals *signals, const struct signal_access *access,
                       uint64_t address, struct clock **heard) {
    for (uint32_t offset = 0; offset < access->size; offset += 4) {
        uint64_t key = word_key(access, address + offset);
        struct clock **released = (struct clock **)map_get(&signals->by_word, &key, sizeof key);
        if (released) clock_join(heard, *released);
    }
}

static struct signals *device_signals_for(const struct ordering *ordering,
                                          const struct signal_access *access) {
    bool leaves_block = access->shared ? access->owner : access->scope == SCOPE_DEVICE;
    return leaves_block ? ordering->device_signals : NULL;
}

// Takes from `*lanes` those that name the same address as its first.
static uint32_t take_group(const struct signal_access *access, uint32_t *lanes, uint64_t *address) {
    *address = access->addresses[__builtin_ctz(*lanes)];
    uint32_t group = 0;
    FOR_EACH_LANE (lane, *lanes) group |= (uint32_t)(access->addresses[lane] == *address) << lane;
    *lanes &= ~group;
    return group;
}

void ordering_release(struct ordering *ordering, const struct signal_access *access, bool all) {
    struct clock *const *fenced = ordering->warps[access->warp].fenced;
    if (!all && !fenced[SCOPE_BLOCK] && !fenced[SCOPE_DEVICE]) return;
    struct signals *device = device_signals_for(ordering, access);
    for (uint32_t lanes = access->mask; lanes;) {
        uint64_t address;
        uint32_t group = take_group(access, &lanes, &address);
        struct clock *own = all ? publish(ordering, access->warp, group) : NULL;
        signal_words(&ordering->signals, access, address, all ? own : fenced[SCOPE_BLOCK]);
        if (device) signal_words(device, access, address, all ? own : fenced[SCOPE_DEVICE]);
        clock_release(own);
    }
}

void ordering_acquire(struct ordering *ordering, const struct signal_access *access) {
    struct signals *device = device_signals_for(ordering, access);
    if (!ordering->signals.clocks.count && !(device && device->clocks.count)) return;
    for (uint32_t lanes = access->mask; lanes;) {
        uint64_t address;
        uint32_t group = take_group(access, &lanes, &address);
        struct clock *heard = NULL;
        if (device) hear_words(device, access, address, &heard);
        // What was fenced for the whole device needs no second fence to be passed on.
        clock_join(&ordering->warps[access->warp].fenced[SCOPE_DEVICE], heard);
        hear_words(&ordering->signals, access, address, &heard);
        ordering_learn(ordering, access->warp, group, heard);
        clock_release(heard);
    }
}
