// A race in rounds. Every candidate runs and has its memory checked; those still in with a
// chance then take turns, so that a drifting clock touches all alike.
#include "tune/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    VARIATION_RUNS = 2,        // of the original, to see whether its results repeat
    ATOMIC_VARIATION_RUNS = 7, // where they may well not
    CHECKED_RUNS = 2,          // of each candidate
    REFERENCE_RUNS = 5,        // at least, for the candidates that every report shows
};
#define WARM_UP_US 5000.0
#define SCREENING_SHARE 0.7 // of the budget

struct race {
    struct search *search;
    struct snapshot snapshot;
    struct run_times *times; // by candidate
    uint64_t start_ns;
    bool faulted, out_of_time;
};

static double quantile(const struct run_times *times, double fraction) {
    double place = fraction * (times->count - 1), rest = place - floor(place);
    return times->sorted[(size_t)floor(place)] * (1 - rest) +
           times->sorted[(size_t)ceil(place)] * rest;
}

void run_times_add(struct run_times *times, double time_us, struct candidate *candidate) {
    if (times->count == MAX_RUNS) return;
    size_t at = times->count++;
    for (; at > 0 && times->sorted[at - 1] > time_us; at--)
        times->sorted[at] = times->sorted[at - 1];
    times->sorted[at] = time_us;
    candidate->state = CANDIDATE_TIMED;
    candidate->runs = times->count;
    candidate->time_us = quantile(times, 0.5);
    candidate->spread_us = quantile(times, 0.75) - quantile(times, 0.25);
}

// Whether one more run like the original's fits in this share of the budget.
static bool has_time(struct race *race, double share) {
    struct search *search = race->search;
    double spent = (double)(search->gpu->clock_ns(search->gpu) - race->start_ns);
    double next = search->candidates->items[0].time_us * 1e3;
    if (spent + next <= share * (double)search->budget_ns) return true;
    race->out_of_time = true;
    return false;
}

static void set_state(struct race *race, size_t index, enum candidate_state state) {
    race->search->candidates->items[index].state = state;
    race->search->update(race->search->context, index);
}

static void add_time(struct race *race, size_t index, double time_us) {
    run_times_add(&race->times[index], time_us, &race->search->candidates->items[index]);
    race->search->update(race->search->context, index);
}

// From the memory that the launch first found.
static bool replay(struct race *race, size_t index, double *time_us) {
    struct search *search = race->search;
    snapshot_restore(&race->snapshot);
    enum gpu_outcome outcome =
        search->gpu->run(search->gpu, &search->candidates->items[index], time_us);
    if (outcome == GPU_DONE) return true;
    race->faulted = outcome == GPU_FAULTED;
    set_state(race, index, race->faulted ? CANDIDATE_FAULTED : CANDIDATE_REFUSED);
    return false;
}

// Learns what the original leaves in memory, and warms the GPU up. Its first run is not timed.
static bool run_original(struct race *race) {
    struct search *search = race->search;
    double time_us;
    if (!replay(race, 0, &time_us)) return error_set(&search->problem, "was refused by the driver");
    if (!snapshot_keep_result(&race->snapshot, &search->problem)) return false;
    search->candidates->items[0].time_us = time_us;

    bool alone = search->candidates->count == 1 && !search->extend;
    unsigned runs = search->float_atomics && !alone ? ATOMIC_VARIATION_RUNS : VARIATION_RUNS;
    bool repeats = true;
    double warmed_us = time_us;
    for (unsigned run = 0; run < runs && repeats && (run == 0 || has_time(race, 0.5)); run++) {
        if (!replay(race, 0, &time_us)) return false;
        repeats = snapshot_note_variation(&race->snapshot) || alone;
        warmed_us += time_us;
    }
    for (unsigned run = 0; run < 50 && warmed_us < WARM_UP_US && repeats; run++) {
        if (!replay(race, 0, &time_us)) return false;
        warmed_us += time_us;
    }
    add_time(race, 0, time_us);
    search->tolerance = repeats && !alone ? snapshot_tolerance(&race->snapshot) : 0;
    return repeats ||
           error_set(&search->problem, "gives other results from run to run, so no other "
                                       "shape can be checked against it");
}

static void run_candidate(struct race *race, size_t index) {
    double time_us;
    if (!replay(race, index, &time_us)) return;
    if (index == 0 || race->times[index].count >= CHECKED_RUNS || snapshot_matches(&race->snapshot))
        add_time(race, index, time_us);
    else
        set_state(race, index, CANDIDATE_DIFFERS);
}

static double least_median(const struct candidates *candidates) {
    double least = INFINITY;
    FOR_EACH_ITEM (candidate, candidates)
        if (candidate->state == CANDIDATE_TIMED) least = fmin(least, candidate->time_us);
    return least;
}

// Disturbances only ever add time, so a candidate stays while its fastest run is near the lead.
static bool is_contender(const struct race *race, size_t index, double lead_us) {
    const struct candidate *candidate = &race->search->candidates->items[index];
    const struct run_times *times = &race->times[index];
    if (candidate->state != CANDIDATE_TIMED || times->count == MAX_RUNS) return false;
    if ((index == 0 || candidate->fullest) && times->count < REFERENCE_RUNS) return true;
    double margin = times->count < 2   ? 0.3
                    : times->count < 3 ? 0.08
                    : times->count < 5 ? 0.03
                                       : 0.01;
    double slack_us = times->count < 2 ? 5 : 0.25;
    return times->sorted[0] <= lead_us * (1 + margin) + slack_us;
}

// False when there is nothing more to learn.
static bool run_round(struct race *race) {
    const struct candidates *candidates = race->search->candidates;
    double lead_us = least_median(candidates);
    bool ran = false;
    for (size_t i = 0; i < candidates->count && !race->faulted; i++) {
        if (!is_contender(race, i, lead_us)) continue;
        if (!has_time(race, 1)) return false;
        run_candidate(race, i);
        ran = true;
    }
    return ran && !race->faulted;
}

static enum search_outcome run_race(struct race *race) {
    struct search *search = race->search;
    if (!snapshot_take(&race->snapshot, search->ranges, &search->problem) || !run_original(race))
        return SEARCH_DECLINED;
    size_t next = 1;
    do {
        size_t count = search->candidates->count;
        struct run_times *times = allocate_zeroed(count, sizeof *times);
        memcpy(times, race->times, next * sizeof *times);
        free(race->times);
        race->times = times;
        for (double share = next == 1 ? SCREENING_SHARE : 1; next < count && !race->faulted; next++)
            if (search->candidates->items[next].state == CANDIDATE_UNTRIED && has_time(race, share))
                run_candidate(race, next);
        while (run_round(race)) {
        }
    } while (search->extend && !race->faulted && !race->out_of_time &&
             search->extend(search->context));
    return race->out_of_time ? SEARCH_OUT_OF_TIME : SEARCH_COMPLETE;
}

enum search_outcome search_run(struct search *search) {
    struct gpu *gpu = search->gpu;
    struct race race = {
        .search = search,
        .snapshot = {.gpu = gpu, .float_atomics = search->float_atomics},
        .times = allocate_zeroed(1, sizeof *race.times),
        .start_ns = gpu->clock_ns(gpu),
    };
    enum search_outcome outcome = run_race(&race);
    snapshot_release(&race.snapshot);
    free(race.times);
    const char *failure = gpu->failure(gpu);
    if (!failure) return outcome;
    error_set(&search->problem, "%s", failure);
    return SEARCH_FAULTED;
}
