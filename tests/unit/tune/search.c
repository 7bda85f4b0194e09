// The search against a simulated GPU whose clock is noisy and whose kernel sums floats.
#include "tune/search.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

enum { ELEMENTS = 200000, SHAPES = 4 };

// The n-th candidate has a block n + 1 threads long.
struct simulation {
    struct gpu gpu;
    float *data, *bystander;
    double times_us[SHAPES], noise, clock_us;
    float rounding, errors[SHAPES];
    bool strays; // the last shape writes where no other does
    unsigned runs, live_allocations;
    struct candidate items[SHAPES];
    struct candidates candidates;
    struct search search;
};

static uint64_t allocate(struct gpu *gpu, uint64_t size) {
    ((struct simulation *)gpu)->live_allocations++;
    return (uintptr_t)malloc(size);
}

static void release(struct gpu *gpu, uint64_t address) {
    ((struct simulation *)gpu)->live_allocations--;
    free((void *)address);
}

static bool read_bytes(struct gpu *gpu, void *target, uint64_t source, uint64_t size) {
    (void)gpu;
    return memcpy(target, (void *)source, size);
}

static void copy(struct gpu *gpu, uint64_t target, uint64_t source, uint64_t size) {
    read_bytes(gpu, (void *)target, source, size);
}

static bool equal(struct gpu *gpu, uint64_t left, uint64_t right, uint64_t size) {
    (void)gpu;
    return memcmp((void *)left, (void *)right, size) == 0;
}

static enum gpu_outcome run(struct gpu *gpu, const struct candidate *candidate, double *time_us) {
    struct simulation *simulation = (struct simulation *)gpu;
    unsigned index = candidate->shape.block[0] - 1, dice = ++simulation->runs * 2654435761U >> 29;
    simulation->data[ELEMENTS - 1] +=
        1000 + simulation->errors[index] + simulation->rounding * (float)dice;
    if (simulation->strays && index == SHAPES - 1) *simulation->bystander = 1;
    *time_us = simulation->times_us[index] * (1 + simulation->noise * dice / 7);
    simulation->clock_us += *time_us;
    return GPU_DONE;
}

static const char *failure(struct gpu *gpu) {
    (void)gpu;
    return NULL;
}

static uint64_t clock_ns(struct gpu *gpu) {
    return (uint64_t)(((struct simulation *)gpu)->clock_us * 1e3);
}

static void ignore(void *context, size_t index) {
    (void)context, (void)index;
}

// Whatever the outcome, memory must be as it was, and every copy of it freed.
static enum search_outcome simulate(struct simulation *simulation) {
    float bystander = 0, *data = simulation->data = allocate_zeroed(ELEMENTS, sizeof(float));
    simulation->bystander = &bystander;
    simulation->gpu =
        (struct gpu){allocate, release, copy, read_bytes, equal, run, failure, clock_ns};
    for (uint32_t i = 0; i < SHAPES; i++) simulation->items[i].shape.block[0] = i + 1;
    simulation->candidates = (struct candidates){simulation->items, SHAPES, SHAPES, 0};
    struct memory_range ranges[] = {{(uintptr_t)data, ELEMENTS * sizeof(float), .written = true},
                                    {.address = (uintptr_t)&bystander, .size = sizeof bystander}};
    struct search search = simulation->search;
    search.gpu = &simulation->gpu;
    search.ranges = &(struct memory_ranges){ranges, 2, 2};
    search.candidates = &simulation->candidates;
    search.update = ignore;
    if (!search.budget_ns) search.budget_ns = UINT64_C(1) << 40;
    enum search_outcome outcome = search_run(&search);
    simulation->search.tolerance = search.tolerance;
    simulation->bystander = NULL;
    assert_true(data[ELEMENTS - 1] == 0 && bystander == 0);
    assert_int_equal(simulation->live_allocations, 0);
    free(data);
    return outcome;
}

static size_t best_of(const struct simulation *simulation) {
    return (size_t)(candidates_best(&simulation->candidates) - simulation->items);
}

static void finds_the_fastest_and_drops_losers(void **state) {
    (void)state;
    struct simulation simulation = {.times_us = {500, 900, 300, 330}, .noise = 0.02};
    assert_int_equal(simulate(&simulation), SEARCH_COMPLETE);
    assert_int_equal(best_of(&simulation), 2);
    assert_int_equal(simulation.items[1].runs, 1);
    assert_int_equal(simulation.items[2].runs, MAX_RUNS);
    assert_in_range(simulation.items[2].time_us, 300, 306);
}

static void a_gain_within_the_noise_is_none(void **state) {
    (void)state;
    struct simulation noisy = {.times_us = {500, 900, 485, 900}, .noise = 0.1};
    struct simulation quiet = {.times_us = {500, 900, 485, 900}};
    simulate(&noisy);
    simulate(&quiet);
    assert_int_equal(best_of(&noisy), 0);
    assert_int_equal(best_of(&quiet), 2);
}

static void keeps_to_its_budget(void **state) {
    (void)state;
    struct simulation simulation = {.times_us = {1e6, 9e5, 1e6, 1e5},
                                    .search.budget_ns = 5000000000};
    assert_int_equal(simulate(&simulation), SEARCH_OUT_OF_TIME);
    assert_true(simulation.clock_us <= 5e6);
    assert_int_equal(best_of(&simulation), 1);
    assert_int_equal(simulation.items[3].state, CANDIDATE_UNTRIED);
}

static void tolerates_only_what_the_original_shows(void **state) {
    (void)state;
    struct simulation varying = {.times_us = {500, 400, 300, 200},
                                 .rounding = 0.001F,
                                 .errors = {0, 0.05F, 0, 1},
                                 .search.float_atomics = PTX_F32};
    struct simulation steady = varying, unexplained = varying;
    steady.rounding = 0;
    unexplained.search.float_atomics = PTX_TYPE_NONE;

    assert_int_equal(simulate(&varying), SEARCH_COMPLETE);
    assert_true(varying.search.tolerance > 0);
    assert_int_equal(varying.items[1].state, CANDIDATE_TIMED);
    assert_int_equal(varying.items[3].state, CANDIDATE_DIFFERS);

    assert_int_equal(simulate(&steady), SEARCH_COMPLETE);
    assert_true(steady.search.tolerance == 0);
    assert_int_equal(steady.items[1].state, CANDIDATE_DIFFERS);

    assert_int_equal(simulate(&unexplained), SEARCH_DECLINED);
    assert_int_equal(unexplained.items[1].state, CANDIDATE_UNTRIED);
}

static void sees_a_write_to_another_allocation(void **state) {
    (void)state;
    struct simulation simulation = {.times_us = {500, 400, 300, 200}, .strays = true};
    simulate(&simulation);
    assert_int_equal(simulation.items[3].state, CANDIDATE_DIFFERS);
    assert_int_equal(best_of(&simulation), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_fastest_and_drops_losers),
        cmocka_unit_test(a_gain_within_the_noise_is_none),
        cmocka_unit_test(keeps_to_its_budget),
        cmocka_unit_test(tolerates_only_what_the_original_shows),
        cmocka_unit_test(sees_a_write_to_another_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
