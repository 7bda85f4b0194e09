// What it costs to watch a kernel: `check` beside Oclgrind, and `profile` beside `run`.
#include "driver/bench.h"

#include <math.h>

enum { OBSERVED_ROUNDS = 2 };

// Oclgrind takes seconds even at these sizes. The larger has about ten times the work.
static const struct check_case {
    const char *name;
    int size, larger_size;
    double more_work;
} check_cases[] = {
    {"vector_add", 1 << 18, 10 << 18, 10},
    {"matmul_tiled", 96, 208, (208.0 / 96) * (208.0 / 96) * (208.0 / 96)},
};

static void measure_check(struct bench *bench, const struct check_case *test) {
    const struct workload *workload = workload_named(test->name);
    struct entry small = {.peer = PEER_HEDDLE_CHECK, .workload = workload, .size = test->size};
    struct entry large = small, simulated = small;
    large.size = test->larger_size;
    simulated.peer = PEER_OCLGRIND;

    struct contender contenders[] = {contender_start(bench, large), contender_start(bench, small),
                                     contender_start(bench, simulated)};
    struct contender *oclgrind = &contenders[2];
    race(bench, contenders, 2, bench->rounds);
    oclgrind->samples[oclgrind->sample_count++] = contender_ask(bench, oclgrind, "launch 1");
    race_compare(bench, workload, contenders + 1, 2);
    race_stop(bench, contenders, COUNT_OF(contenders));

    printf("%s, size %d: Oclgrind", test->name, test->size);
    print_time(oclgrind);
    printf(", check");
    print_time(&contenders[1]);
    printf("\n");
    print_figure("Speed-up over oclgrind --data-races",
                 seconds_of(oclgrind) / seconds_of(&contenders[1]), "x");
    print_figure("Time for each unit of work at ten times the work, over before",
                 ratio_of(&contenders[0], &contenders[1]).median / test->more_work, "x");
}

// What `check` holds beyond `run`, for each byte of device memory.
static void measure_check_memory(struct bench *bench, int size) {
    struct entry run = {.workload = workload_named("vector_add"), .size = size}, check = run;
    check.peer = PEER_HEDDLE_CHECK;
    double device_bytes = 3.0 * size * sizeof(float);
    print_figure(arena_format(&bench->arena, "Memory over vector_add's %.0f MB of device memory",
                              device_bytes * 1e-6),
                 (extra_bytes(bench, check, 1) - extra_bytes(bench, run, 1)) / device_bytes, "x");
}

void section_check(struct bench *bench) {
    print_heading("Check: time for a launch, compiling left out");
    for (size_t i = 0; i < COUNT_OF(check_cases); i++)
        if (bench_lists(bench->kernels, check_cases[i].name)) measure_check(bench, &check_cases[i]);
    measure_check_memory(bench, 1 << 20);
    measure_check_memory(bench, 10 << 20);
}

void section_profile(struct bench *bench) {
    print_heading("Profile: time for a launch, compiling left out");
    printf("%-17s%11s%11s\n", "", "profile", "run");
    struct mean mean = {0};
    const struct workload *workload;
    for (size_t i = 0; (workload = workload_at(i)); i++) {
        if (workload->traits & PROBE || !bench_lists(bench->kernels, workload->name)) continue;
        struct entry run = {.workload = workload, .size = bench->size}, profile = run;
        profile.peer = PEER_HEDDLE_PROFILE;
        mean_add(&mean, workload->name,
                 race_pair(bench, profile, run, min_u64(bench->rounds, OBSERVED_ROUNDS)));
    }
    print_figure(arena_format(&bench->arena, "Time over run's, geometric mean of %u", mean.count),
                 mean_value(&mean), "x");
    print_memory_growth(bench, PEER_HEDDLE_PROFILE, 100000, 1000000);
}
