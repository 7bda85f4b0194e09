#include "profile/gain.h"

#include <math.h>
#include <string.h>

static double busy_us(const struct cost_estimate *estimate) {
    double us = 0;
    for (enum cost_limit limit = 0; limit < LIMIT_LATENCY; limit++)
        us += estimate->floors_us[limit];
    return us;
}

struct gain gain_of(const struct assessment *assessment, const struct cost_launch *changed) {
    struct cost_estimate after = cost_estimate_of(assessment->device, changed);
    return (struct gain){assessment->estimate.us / after.us,
                         busy_us(&assessment->estimate) / fmax(busy_us(&after), 1e-9)};
}

struct gain gain_from_saving(const struct assessment *assessment, const struct cost_work *saved) {
    struct cost_launch changed = assessment->launch;
    cost_work_add(&changed.work, saved, -1.0 / (double)assessment->profile->count);
    double fields[COST_WORK_FIELDS];
    memcpy(fields, &changed.work, sizeof fields);
    for (size_t i = 0; i < COST_WORK_FIELDS; i++) fields[i] = fmax(fields[i], 0);
    memcpy(&changed.work, fields, sizeof fields);
    return gain_of(assessment, &changed);
}

struct cost_launch launch_spread(const struct cost_launch *launch, double factor) {
    enum { PROLOGUE = 12 }; // instructions by which a thread finds its place
    struct cost_launch spread = *launch;
    spread.blocks = (uint64_t)ceil((double)launch->blocks * factor);
    spread.work.longest_path /= factor;
    spread.work.issues += PROLOGUE * (double)divide_up(launch->block_threads, WARP_SIZE) *
                          (double)(spread.blocks - launch->blocks);
    // A thread that has one element left has no loads to overlap.
    if (launch->work.chain_misses > 0)
        spread.work.chain_misses = fmax(spread.work.chain_misses, (double)spread.blocks);
    return spread;
}

struct cost_launch launch_regrouped(const struct cost_launch *launch, uint64_t block_threads) {
    struct cost_launch regrouped = *launch;
    double factor = (double)launch->block_threads / (double)block_threads;
    double filled =
        (double)launch->block_threads / (double)round_up(launch->block_threads, WARP_SIZE);
    regrouped.block_threads = block_threads;
    regrouped.blocks = (uint64_t)ceil((double)launch->blocks * factor);
    struct cost_work paths = work_paths(&launch->work, factor - 1);
    struct cost_work idle = work_instructions(&launch->work, filled - 1);
    paths.longest_path = 0;
    cost_work_add(&regrouped.work, &paths, 1);
    cost_work_add(&regrouped.work, &idle, 1);
    return regrouped;
}

struct cost_work work_instructions(const struct cost_work *work, double share) {
    return (struct cost_work){.issues = share * work->issues,
                              .floats = share * work->floats,
                              .integers = share * work->integers,
                              .doubles = share * work->doubles,
                              .specials = share * work->specials,
                              .load_requests = share * work->load_requests,
                              .store_requests = share * work->store_requests};
}

struct cost_work work_paths(const struct cost_work *work, double share) {
    return (struct cost_work){.path_instructions = share * work->path_instructions,
                              .longest_path = share * work->longest_path,
                              .chain_cycles = share * work->chain_cycles,
                              .chain_misses = share * work->chain_misses,
                              .chain_hits = share * work->chain_hits};
}
