// How fast kernels run: beside the peers, and with more threads.
#include "driver/bench.h"

#include <math.h>

enum { PEER_COUNT = PEER_PLAIN + 1 };

struct speed_means {
    struct mean against_best, against_intel, against_pocl, core_against_pocl, streaming;
};

static const struct contender *faster_of(const struct contender *a, const struct contender *b) {
    return a->absence || seconds_of(b) < seconds_of(a) ? b : a;
}

static void race_kernel(struct bench *bench, const struct workload *workload,
                        struct contender *contenders) {
    for (int peer = 0; peer < PEER_COUNT; peer++)
        contenders[peer] = contender_start(
            bench, (struct entry){.peer = peer, .workload = workload, .size = bench->size});
    race(bench, contenders, PEER_COUNT, bench->rounds);
    race_compare(bench, workload, contenders, PEER_COUNT);
    race_stop(bench, contenders, PEER_COUNT);
}

static void report_kernel(const struct workload *workload, const struct contender *contenders,
                          struct speed_means *means) {
    const struct contender *heddle = &contenders[PEER_HEDDLE];
    struct spread best =
        ratio_of(faster_of(&contenders[PEER_INTEL], &contenders[PEER_POCL]), heddle);
    struct spread pocl = ratio_of(&contenders[PEER_POCL], heddle);
    struct spread plain = ratio_of(&contenders[PEER_PLAIN], heddle);
    printf("%-17s", workload->name);
    for (int peer = 0; peer < PEER_COUNT; peer++) print_time(&contenders[peer]);
    print_spread(best);
    print_spread(plain);
    printf("\n");
    mean_add(&means->against_best, workload->name, best.median);
    mean_add(&means->against_intel, workload->name,
             ratio_of(&contenders[PEER_INTEL], heddle).median);
    mean_add(&means->against_pocl, workload->name, pocl.median);
    if (workload->traits & CORE) mean_add(&means->core_against_pocl, workload->name, pocl.median);
    if (workload->traits & STREAMING) mean_add(&means->streaming, workload->name, plain.median);
}

static void print_mean(struct bench *bench, const char *what, const struct mean *mean) {
    const char *label = arena_format(&bench->arena, "%s, geometric mean of %u", what, mean->count);
    print_figure(label, mean_value(mean), "x");
}

static void print_least(struct bench *bench, const char *what, const struct mean *mean) {
    const char *label =
        arena_format(&bench->arena, "%s, worst: %s", what, mean->count ? mean->least_name : "none");
    print_figure(label, mean->count ? mean->least : NAN, "x");
}

void section_kernels(struct bench *bench) {
    print_heading("Kernels: time for a launch, and Heddle's speed-up (least-most over the rounds)");
    printf("%-17s%11s%11s%11s%11s   %-19s   %s\n", "", "Heddle", "Intel", "PoCL", "plain C",
           "over faster OpenCL", "over plain C");
    struct speed_means means = {0};
    struct contender contenders[PEER_COUNT] = {0};
    const struct workload *workload;
    for (size_t i = 0; (workload = workload_at(i)); i++) {
        if (workload->traits & PROBE || !bench_lists(bench->kernels, workload->name)) continue;
        race_kernel(bench, workload, contenders);
        report_kernel(workload, contenders, &means);
    }
    printf("\n");
    for (int peer = PEER_INTEL; peer < PEER_COUNT; peer++)
        if (contenders[peer].device)
            printf("  %s: %s\n", contenders[peer].title, contenders[peer].device);
    if (means.against_intel.count)
        printf("  Over Intel, geometric mean: %.2fx\n", mean_value(&means.against_intel));
    if (means.against_pocl.count)
        printf("  Over PoCL, geometric mean: %.2fx\n", mean_value(&means.against_pocl));
    const char *rival = means.against_intel.count && means.against_pocl.count
                            ? "Over the faster of Intel and PoCL"
                            : "Over the only OpenCL that ran";
    print_mean(bench, rival, &means.against_best);
    print_least(bench, rival, &means.against_best);
    print_mean(bench, "Over PoCL on the core kernels", &means.core_against_pocl);
    print_least(bench, "Streaming bandwidth over plain C's", &means.streaming);
}

void section_scaling(struct bench *bench) {
    print_heading("Scaling: Heddle on compute-bound kernels");
    if (bench->threads < 2) {
        printf("  This needs two threads or more.\n");
        return;
    }
    printf("%-17s%11s%3u threads\n", "", "1 thread", bench->threads);
    struct mean mean = {0};
    const struct workload *workload;
    for (size_t i = 0; (workload = workload_at(i)); i++) {
        if (!(workload->traits & COMPUTE_BOUND) || !bench_lists(bench->kernels, workload->name))
            continue;
        struct entry all = {.workload = workload, .size = bench->size}, one = all;
        one.threads = 1;
        mean_add(&mean, workload->name, race_pair(bench, one, all, bench->rounds));
    }
    if (bench->threads == 2)
        print_mean(bench, "Two threads over one", &mean);
    else
        printf("  Geometric mean: %.2fx\n", mean_value(&mean));
}
