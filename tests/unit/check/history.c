// Holds the race detector to a plain vector-clock model, on seeded random executions.
#include "check/races/history.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 2, WARPS = 2, THREADS = WARPS * WARP_SIZE, ALL = BLOCKS * THREADS };
enum { BYTES = 2048, MOST_ACCESSES = 2048, STEPS = 24 };

struct model_access {
    uint32_t thread, time, start, size;
    bool writes;
};

struct world {
    uint64_t seed;
    struct stamp_layout layout;
    struct ordering blocks[BLOCKS];
    struct signals signals;
    struct history history;
    bool with_rows, detected;

    uint32_t clocks[ALL][ALL], released[ALL];
    struct model_access accesses[MOST_ACCESSES];
    size_t access_count;
    bool raced;
};

static uint32_t random_below(struct world *world, uint32_t bound) {
    world->seed = world->seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(world->seed >> 33) % bound;
}

static bool note_clash(void *context, const struct clash *clash) {
    *(bool *)context |= !clash->equal_values;
    return true;
}

static struct world *create_world(uint64_t seed) {
    struct world *world = allocate_zeroed(1, sizeof *world);
    world->seed = seed;
    world->layout = stamp_layout_for(BLOCKS, 1);
    world->history = (struct history){
        .layout = &world->layout, .clashed = note_clash, .context = &world->detected};
    for (uint32_t block = 0; block < BLOCKS; block++)
        ordering_begin(&world->blocks[block], &world->layout, block, THREADS, &world->signals);
    for (uint32_t thread = 0; thread < ALL; thread++) world->clocks[thread][thread] = 1;
    return world;
}

static void destroy_world(struct world *world) {
    for (uint32_t block = 0; block < BLOCKS; block++) ordering_end(&world->blocks[block]);
    signals_release(&world->signals);
    pages_release(&world->history.pages);
    free(world);
}

static void join(uint32_t *clock, const uint32_t *other) {
    for (uint32_t i = 0; i < ALL; i++) clock[i] = (uint32_t)max_u64(clock[i], other[i]);
}

static void model_meet(struct world *world, uint32_t first, uint32_t count) {
    uint32_t joined[ALL] = {0};
    for (uint32_t thread = first; thread < first + count; thread++)
        join(joined, world->clocks[thread]);
    for (uint32_t thread = first; thread < first + count; thread++) {
        join(world->clocks[thread], joined);
        world->clocks[thread][thread]++;
    }
}

static void model_touch(struct world *world, struct model_access access) {
    for (size_t i = 0; i < world->access_count; i++) {
        const struct model_access *old = &world->accesses[i];
        world->raced |= (old->writes || access.writes) && old->start < access.start + access.size &&
                        access.start < old->start + old->size &&
                        old->time > world->clocks[access.thread][old->thread];
    }
    world->accesses[world->access_count++] = access;
}

// A few lanes, or a whole row of them, touch bytes around a page's edge. No two stores are equal.
static void touch(struct world *world, uint32_t block, uint32_t warp) {
    uint32_t size = 1u << random_below(world, 4), mask = 0;
    bool writes = random_below(world, 4) == 0;
    for (uint32_t i = random_below(world, 3); i < 3; i++) mask |= 1u << random_below(world, 4) * 9;
    bool row = world->with_rows && random_below(world, 2);
    if (world->with_rows) size = 4;
    uint32_t start = BYTES / 2 - random_below(world, 5) * 64;
    mask = row ? ALL_LANES : mask;
    uint64_t addresses[WARP_SIZE] = {0};
    uint8_t stored[WARP_SIZE * 8];
    FOR_EACH_LANE (lane, mask) {
        uint32_t thread = block * THREADS + warp * WARP_SIZE + lane;
        addresses[lane] =
            row ? start + lane * size : BYTES / 2 - 64 + random_below(world, 128 / size) * size;
        memset(stored + lane * size, (int)world->access_count + 1, size);
        if (size > 1) stored[lane * size + 1] = (uint8_t)(world->access_count >> 8);
        model_touch(world, (struct model_access){thread, world->clocks[thread][thread],
                                                 (uint32_t)addresses[lane], size, writes});
    }
    struct ordering *ordering = &world->blocks[block];
    history_record(&world->history,
                   &(struct stamped_access){.class = writes ? WEAK_WRITE : WEAK_READ,
                                            .size = size,
                                            .mask = mask,
                                            .contiguous = row,
                                            .stamp = ordering_stamp(ordering, warp, 0),
                                            .view = ordering_viewpoint(ordering, warp),
                                            .addresses = addresses,
                                            .stored = writes ? stored : NULL});
}

static void pass_flag(struct world *world, uint32_t block, uint32_t warp) {
    uint32_t lane = random_below(world, 4) * 9, thread = block * THREADS + warp * WARP_SIZE + lane;
    uint64_t addresses[WARP_SIZE] = {0};
    struct signal_access flag = {warp, 1u << lane, addresses, 4, false, SCOPE_DEVICE, 0};
    ordering_release(&world->blocks[block], &flag, true);
    ordering_acquire(&world->blocks[block], &flag);
    join(world->released, world->clocks[thread]);
    join(world->clocks[thread], world->released);
    world->clocks[thread][thread]++;
}

static void take_step(struct world *world, bool with_flags) {
    uint32_t block = random_below(world, BLOCKS) * (random_below(world, 4) == 0 || with_flags);
    uint32_t warp = random_below(world, WARPS), choice = random_below(world, with_flags ? 16 : 8);
    if (choice < 4) {
        touch(world, block, warp);
    } else if (choice < 6) {
        ordering_barrier(&world->blocks[block]);
        model_meet(world, block * THREADS, THREADS);
    } else if (choice < 8) {
        uint32_t lanes = choice == 6 ? WARP_SIZE : WARP_SIZE / 2;
        uint32_t first = random_below(world, WARP_SIZE / lanes) * lanes;
        ordering_sync_warp(&world->blocks[block], warp,
                           (uint32_t)low_bits(ALL_LANES, lanes) << first);
        model_meet(world, block * THREADS + warp * WARP_SIZE + first, lanes);
    } else {
        pass_flag(world, block, warp);
    }
}

// Returns how many executions raced. The detector must tell at the very access that does.
static unsigned compare_executions(unsigned count, bool with_flags, unsigned *missed) {
    unsigned racy = 0;
    for (unsigned seed = 1; seed <= count; seed++) {
        struct world *world = create_world(seed);
        world->with_rows = seed % 3 == 0;
        for (int step = 0; step < STEPS * (1 + with_flags) && !world->raced; step++) {
            take_step(world, with_flags);
            assert_true(world->raced || !world->detected);
        }
        racy += world->raced;
        *missed += world->raced && !world->detected;
        destroy_world(world);
    }
    return racy;
}

static void agrees_under_barriers_and_syncwarp(void **state) {
    (void)state;
    unsigned missed = 0;
    assert_in_range(compare_executions(3000, false, &missed), 300, 2700);
    assert_int_equal(missed, 0);
}

// Two stamps cannot stand for every reader once flags order them one by one.
static void never_errs_and_seldom_misses_under_flags(void **state) {
    (void)state;
    unsigned missed = 0;
    assert_in_range(compare_executions(3000, true, &missed), 300, 2700);
    assert_in_range(missed, 0, 15);
}

static void streams_through_memory_in_little_shadow(void **state) {
    (void)state;
    enum { STREAMED_BYTES = 32 << 20, ROW_BYTES = WARP_SIZE * 4 };
    struct world *world = create_world(1);
    uint64_t addresses[WARP_SIZE];
    struct stamped_access access = {.class = WEAK_READ,
                                    .size = 4,
                                    .mask = ALL_LANES,
                                    .stamp = ordering_stamp(&world->blocks[0], 0, 0),
                                    .view = ordering_viewpoint(&world->blocks[0], 0),
                                    .addresses = addresses};
    for (uint64_t row = 0; row < STREAMED_BYTES; row += ROW_BYTES) {
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = row + lane * 4;
        history_record(&world->history, &access);
    }
    assert_in_range(world->history.pages.open_bytes, 1, STREAMED_BYTES / 16);

    // The first page has been packed, and still knows which lane read each word.
    static const uint8_t stored[ROW_BYTES] = {1};
    access.class = WEAK_WRITE;
    access.stored = stored;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = lane * 4;
    history_record(&world->history, &access);
    assert_false(world->detected);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = ROW_BYTES + (lane ^ 1) * 4;
    history_record(&world->history, &access);
    assert_true(world->detected);
    destroy_world(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_under_barriers_and_syncwarp),
        cmocka_unit_test(never_errs_and_seldom_misses_under_flags),
        cmocka_unit_test(streams_through_memory_in_little_shadow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
