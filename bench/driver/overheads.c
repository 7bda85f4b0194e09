// What Heddle costs beside the kernel: a launch, a first launch, compiling, and memory.
#include "driver/bench.h"
#include "support/file.h"
#include "support/process.h"

#include <math.h>
#include <string.h>

enum { MEGABYTE = 1000000, COLD_ROUNDS = 3 };

static void print_row(const char *title, const struct contender *contender) {
    printf("  %-32s", title);
    print_time(contender);
    printf("\n");
}

void section_latency(struct bench *bench) {
    print_heading("Latency: one block of 32 threads, launched and waited for");
    static const enum peer peers[] = {PEER_HEDDLE, PEER_POCL, PEER_POCL_BASIC, PEER_INTEL};
    const struct workload *tiny = workload_named("tiny");
    struct contender contenders[COUNT_OF(peers)];
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        contenders[i] = contender_start(bench, (struct entry){.peer = peers[i], .workload = tiny});
    race(bench, contenders, COUNT_OF(peers), bench->rounds);
    race_compare(bench, tiny, contenders, COUNT_OF(peers));
    race_stop(bench, contenders, COUNT_OF(peers));
    for (size_t i = 0; i < COUNT_OF(peers); i++) print_row(contenders[i].title, &contenders[i]);
    double pocl = fmin(seconds_of(&contenders[1]), seconds_of(&contenders[2]));
    print_figure("Heddle's time over that of PoCL's faster device",
                 seconds_of(&contenders[0]) / pocl, "x");
}

// In PTX as nvcc writes it, an instruction is a line with a tab, no directive, and a semicolon.
static unsigned count_instructions(const char *path) {
    FILE *file = fopen(path, "r");
    unsigned count = 0;
    char line[512];
    while (file && fgets(line, sizeof line, file))
        count += line[0] == '\t' && line[1] != '.' && strchr(line, ';');
    if (file) fclose(file);
    return count;
}

// Starts a worker afresh, and adds the time for it to build and first launch its kernel.
static void sample_first_launch(struct bench *bench, enum peer peer, const char *caches,
                                struct contender *record) {
    struct contender fresh = contender_start(
        bench, (struct entry){.peer = peer, .workload = workload_named("chain"), .caches = caches});
    double seconds = fresh.build_seconds + contender_ask(bench, &fresh, "launch 1");
    contender_stop(bench, &fresh);
    record->samples[record->sample_count++] = seconds;
    if (fresh.absence) record->absence = fresh.absence;
}

void section_first_launch(struct bench *bench) {
    print_heading(arena_format(&bench->arena,
                               "First launch: building and running a kernel of %u PTX instructions",
                               count_instructions(BENCH_FOLDER "/chain-7.ptx")));
    const char *caches = arena_format(&bench->arena, "%s/caches", bench->scratch);
    struct contender heddle = {0}, heddle_warm = {0}, pocl = {0}, pocl_warm = {0}, intel = {0};
    struct error error;
    for (unsigned round = 0; round < min_u64(bench->rounds, COLD_ROUNDS); round++) {
        folder_create(caches, &error);
        sample_first_launch(bench, PEER_HEDDLE, caches, &heddle);
        sample_first_launch(bench, PEER_HEDDLE, caches, &heddle_warm);
        sample_first_launch(bench, PEER_POCL, caches, &pocl);
        sample_first_launch(bench, PEER_POCL, caches, &pocl_warm);
        sample_first_launch(bench, PEER_INTEL, caches, &intel);
        path_remove(caches);
    }
    print_row("Heddle, cold cache", &heddle);
    print_row("Heddle, second run", &heddle_warm);
    print_row("PoCL, cold cache", &pocl);
    print_row("PoCL, second run", &pocl_warm);
    print_row("Intel", &intel);
    print_figure("Heddle's time over PoCL's, both cold", ratio_of(&heddle, &pocl).median, "x");
}

static void sample_compile(struct bench *bench, const char *path, const char *tier,
                           struct contender *record) {
    const char *block = strcmp(tier, "fast") == 0 ? "--block" : NULL; // the general tier takes any
    const char *arguments[] = {BENCH_COMPILER, "--kernel", "chain",   "--tier", tier,
                               path,           block,      "256,1,1", NULL};
    struct text object = {0};
    struct error error;
    int status = 0;
    uint64_t start = now_ns();
    if (!process_run(&(struct process){.arguments = arguments, .output = &object}, &status, &error))
        record->absence = "missing";
    record->samples[record->sample_count++] = (double)(now_ns() - start) * 1e-9;
    text_release(&object);
    if (status == 0) return;
    record->absence = "failed";
    bench->failed = true;
}

void section_compile(struct bench *bench) {
    print_heading("Compile time: heddle-compile from start to end");
    static const char *const paths[] = {BENCH_FOLDER "/chain-7.ptx", BENCH_FOLDER "/chain-70.ptx",
                                        BENCH_FOLDER "/chain-700.ptx"};
    static const char *const tiers[] = {"general", "fast"};
    struct contender records[COUNT_OF(paths)][COUNT_OF(tiers)] = {0};
    printf("  %-16s%11s%11s\n", "instructions", tiers[0], tiers[1]);
    for (size_t length = 0; length < COUNT_OF(paths); length++) {
        unsigned rounds = length == COUNT_OF(paths) - 1 ? 1 : min_u64(bench->rounds, COLD_ROUNDS);
        printf("  %-16u", count_instructions(paths[length]));
        for (size_t tier = 0; tier < COUNT_OF(tiers); tier++) {
            for (unsigned round = 0; round < rounds; round++)
                sample_compile(bench, paths[length], tiers[tier], &records[length][tier]);
            print_time(&records[length][tier]);
        }
        printf("\n");
    }
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++)
        print_figure(
            arena_format(&bench->arena, "Ten times the instructions, %s tier", tiers[tier]),
            seconds_of(&records[2][tier]) / seconds_of(&records[1][tier]), "x");
}

double extra_bytes(struct bench *bench, struct entry entry, long launches) {
    struct contender contender = contender_start(bench, entry);
    contender_ask(bench, &contender, "launch %ld", launches);
    contender_stop(bench, &contender);
    return contender.peak_bytes - 2 * contender.buffer_bytes;
}

void print_memory_growth(struct bench *bench, enum peer peer, long launches, int blocks) {
    // Both sides of each pair are large enough to have started every thread and compiled all code.
    struct entry one = {.peer = peer, .workload = workload_named("tiny")}, some = one, many = one;
    some.size = blocks / 100;
    many.size = blocks;
    print_figure(
        arena_format(&bench->arena, "Growth from %ld launches to %ld", launches / 100, launches),
        (extra_bytes(bench, one, launches) - extra_bytes(bench, one, launches / 100)) / MEGABYTE,
        " MB");
    print_figure(
        arena_format(&bench->arena, "Growth from a grid of %d blocks to %d", some.size, blocks),
        (extra_bytes(bench, many, 1) - extra_bytes(bench, some, 1)) / MEGABYTE, " MB");
}

void section_memory(struct bench *bench) {
    print_heading("Memory: the peak resident size of the program under Heddle");
    struct entry entry = {.workload = workload_named("vector_add")};
    print_figure("Beyond vector_add's own buffers", extra_bytes(bench, entry, 2) / MEGABYTE, " MB");
    print_memory_growth(bench, PEER_HEDDLE, 1000000, 10000000);
}
