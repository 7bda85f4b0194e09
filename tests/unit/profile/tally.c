// The observer, driven as the engine drives it, and its counts on their way to the command.
#include "profile/tally.h"
#include "abi/machine.h"
#include "engine/observer.h"
#include "profile/records.h"
#include "unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Line 10 loads, line 11 branches to line 12, and line 13 is a barrier.
struct description {
    struct abi_kernel kernel;
    struct abi_site sites[2];
    struct abi_basic_block basic_blocks[2];
    struct abi_work work[2];
    struct abi_schedule schedules[2];
    char strings[8];
};

#define TABLE(name) .name = {offsetof(struct description, name), COUNT_OF(description.name)}

static const struct description description = {
    .kernel = {TABLE(sites), TABLE(basic_blocks), TABLE(work), TABLE(schedules), TABLE(strings)},
    .sites = {{.location = {1, 10, 0}}, {.location = {1, 13, 0}}},
    .basic_blocks = {{.branch = {1, 11, 0}, .conditional = true}},
    .work = {{.location = {1, 10, 0}, .instructions = 5, .float_operations = 2},
             {.location = {1, 12, 0}, .basic_block = 1, .instructions = 20}},
    .strings = "\0a.cu",
};

struct run {
    struct launch launch;
    struct tally *tally;
    struct arena arena;
    struct launch_profile profile;
};

static void begin(struct run *run, uint32_t blocks, uint64_t sample) {
    *run = (struct run){.launch = {.kernel = "k", .grid = {blocks, 1, 1}, .block = {64, 1, 1}}};
    run->tally = tally_attach(&run->launch, &(struct kernel_resources){0}, sample);
    run->launch.observer->begin_launch(run->tally, &run->launch, &description.kernel);
}

static const struct counters *finish(struct run *run) {
    tally_finish(run->tally, NULL, &run->arena, &run->profile);
    return &run->profile.total;
}

static void load(const struct run *run, void *block, enum ptx_space space, uint32_t size,
                 uint32_t mask, const uint64_t *addresses) {
    struct warp_access access = {.site = description.sites,
                                 .mask = mask,
                                 .space = space,
                                 .size = size,
                                 .addresses = addresses};
    assert_int_equal(run->launch.observer->access(block, &access), mask);
}

// Blocks from the third on load with a stride of two floats.
static void run_block(const struct run *run, uint64_t index) {
    const struct observer *observer = run->launch.observer;
    void *block = observer->begin_block(run->tally, index);
    if (!block) return;
    uint64_t addresses[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        addresses[lane] = 0x10000 + 256 * index + (index < 2 ? 4 : 8) * lane;
    load(run, block, PTX_GLOBAL, 4, ALL_LANES, addresses);
    observer->ran(block, 0, ALL_LANES, 0, 0xff);
    observer->ran(block, 0, 0xff, 1, 0);
    observer->ran(block, 1, ALL_LANES, 0, 0);

    const uint32_t everyone[] = {ALL_LANES, ALL_LANES};
    const struct abi_site *sites[2 * WARP_SIZE];
    for (size_t i = 0; i < COUNT_OF(sites); i++) sites[i] = &description.sites[1];
    observer->barrier_met(
        block, &(struct barrier_collective){
                   .warp_count = 2, .arrived = everyone, .waiting = everyone, .sites = sites});
    observer->end_block(block);
}

static void counts_work_by_line(void **state) {
    (void)state;
    struct run run;
    begin(&run, 1, 0);
    run_block(&run, 0);
    const struct work_counts *total = &finish(&run)->work;
    assert_int_equal(total->instructions, 2 * 5 + 20);
    assert_int_equal(total->lanes, 64 * 5 + 8 * 20);
    assert_int_equal(total->float_operations, 64 * 2);
    assert_int_equal(run.profile.map.instructions[0], 30);
    assert_int_equal(run.profile.footprint, 128);

    assert_int_equal(run.profile.lines.count, 4);
    const struct line_profile *lines = run.profile.lines.items;
    assert_int_equal(lines[0].counters.traffic[GLOBAL_LOAD].units, 4);
    assert_int_equal(lines[1].counters.work.branches, 2);
    assert_int_equal(lines[1].counters.work.divergent_branches, 1);
    assert_int_equal(lines[1].branch.taken, 0xff);
    assert_int_equal(lines[3].counters.work.barrier_wait, 20);
    assert_int_equal(lines[3].counters.work.barrier_span, 2 * 25);
    arena_release(&run.arena);
}

// Requests that repeat, shift, change shape or change space: remembering must never alter a count.
static void remembering_matches_counting_afresh(void **state) {
    (void)state;
    unsigned seed = 1;
    for (uint32_t size = 1; size <= 16; size *= 2) {
        struct run run;
        begin(&run, 1, 0);
        void *block = run.launch.observer->begin_block(run.tally, 0);
        uint64_t addresses[WARP_SIZE], offsets[WARP_SIZE] = {0}, sectors = 0, lines = 0,
                                       wavefronts = 0;
        uint32_t mask = ALL_LANES;
        for (int i = 0; i < 4000; i++) {
            if (rand_r(&seed) % 8 == 0) offsets[rand_r(&seed) % WARP_SIZE] = rand_r(&seed) % 300;
            if (rand_r(&seed) % 16 == 0)
                mask = rand_r(&seed) % 2 ? ALL_LANES : (uint32_t)rand_r(&seed) | 256;
            uint64_t base = rand_r(&seed) % 500;
            offsets[8] ^= rand_r(&seed) % 2; // to and fro, so that old arrangements come back

            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                addresses[lane] =
                    mask >> lane & 1 ? (base + offsets[lane]) * size : (uint64_t)rand_r(&seed);
            load(&run, block, PTX_GLOBAL, size, mask, addresses);
            load(&run, block, PTX_SHARED, size, mask, addresses);
            sectors += pattern_global(addresses, mask, size).units;
            lines += pattern_global(addresses, mask, size).lines;
            wavefronts += pattern_shared(addresses, mask, size, true).units;
        }
        run.launch.observer->end_block(block);
        const struct counters *total = finish(&run);
        assert_int_equal(total->traffic[GLOBAL_LOAD].units, sectors);
        assert_int_equal(total->traffic[GLOBAL_LOAD].lines, lines);
        assert_int_equal(total->traffic[SHARED_LOAD].units, wavefronts);
        arena_release(&run.arena);
    }
}

static void *run_even_blocks(void *run) {
    for (uint64_t index = 0; index < 100; index += 2) run_block(run, index);
    return NULL;
}

static void workers_do_not_change_the_record(void **state) {
    (void)state;
    struct run alone, shared;
    begin(&alone, 100, 0);
    for (uint64_t index = 0; index < 100; index++) run_block(&alone, index);
    begin(&shared, 100, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, run_even_blocks, &shared);
    for (uint64_t index = 1; index < 100; index += 2) run_block(&shared, index);
    pthread_join(thread, NULL);

    struct run *runs[] = {&alone, &shared};
    struct text records[2] = {0};
    for (int i = 0; i < 2; i++) {
        finish(runs[i]);
        assert_int_equal(runs[i]->profile.lines.items[0].examples[GLOBAL_LOAD]->block, 2);
        records_write_launch(&records[i], &runs[i]->profile);
        arena_release(&runs[i]->arena);
    }
    assert_string_equal(records[0].bytes, records[1].bytes);
    for (int i = 0; i < 2; i++) text_release(&records[i]);
}

static void a_sample_is_scaled_up(void **state) {
    (void)state;
    struct run run;
    begin(&run, 1003, 10);
    for (uint64_t index = 0; index < 1003; index++) run_block(&run, index);
    assert_int_equal(finish(&run)->traffic[GLOBAL_LOAD].requests, 1003);
    assert_int_equal(run.profile.watched_blocks, 10);
    assert_true(run.profile.sampled);
    arena_release(&run.arena);
}

static void repeats_are_folded(void **state) {
    (void)state;
    struct program_profile program = {0};
    const uint32_t grids[] = {3, 4, 3};
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        struct run run;
        begin(&run, grids[i], 0);
        for (uint64_t index = 0; index < grids[i]; index++) run_block(&run, index);
        finish(&run);
        struct text line = {0};
        struct record record;
        records_write_launch(&line, &run.profile);
        assert_true(record_parse(&run.arena, line.bytes, line.length, &record));
        program_profile_add(&program, &record);
        text_release(&line);
        arena_release(&run.arena);
    }
    assert_int_equal(program.launches.count, 2);
    const struct launch_profile *folded = program.launches.items[0];
    assert_int_equal(folded->count, 2);
    assert_int_equal(folded->total.traffic[GLOBAL_LOAD].units, 2 * (4 + 4 + 8));
    assert_string_equal(folded->lines.items[0].file, "a.cu");
    assert_int_equal(folded->lines.items[0].examples[GLOBAL_LOAD]->addresses[31], 8 * 31);
    arena_release(&program.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_work_by_line),
        cmocka_unit_test(remembering_matches_counting_afresh),
        cmocka_unit_test(workers_do_not_change_the_record),
        cmocka_unit_test(a_sample_is_scaled_up),
        cmocka_unit_test(repeats_are_folded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
