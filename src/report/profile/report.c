#include "report/profile/report.h"

#include "support/demangle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *dimensions(struct arena *arena, const uint32_t shape[3]) {
    if (shape[2] != 1) return arena_format(arena, "(%u, %u, %u)", shape[0], shape[1], shape[2]);
    if (shape[1] != 1) return arena_format(arena, "(%u, %u)", shape[0], shape[1]);
    return arena_format(arena, "%u", shape[0]);
}

static const char *shape_of(struct arena *arena, const struct launch_profile *profile) {
    unsigned shared = (unsigned)profile->resources.kernel.dynamic_shared;
    return arena_format(arena, "<<<%s, %s%s>>>", dimensions(arena, profile->grid),
                        dimensions(arena, profile->block),
                        shared ? arena_format(arena, ", %u", shared) : "");
}

static struct reviewed_launch review(struct profile_report *report,
                                     const struct launch_profile *profile) {
    struct arena *arena = &report->arena;
    struct reviewed_launch launch = {.profile = profile,
                                     .name = demangle_kernel(arena, profile->kernel),
                                     .shape = shape_of(arena, profile),
                                     .assessment = assess_launch(report->device, profile)};
    // The counts of a launch that faulted say little about the one that was meant.
    if (profile->failed < profile->count) launch.advice = advise(arena, &launch.assessment);
    launch.seconds = launch.assessment.seconds * profile->count;
    struct traffic_counts global = counters_global(&profile->total);
    struct traffic_counts shared = counters_shared(&profile->total);
    launch.metrics[METRIC_COALESCING] = traffic_efficiency(&global);
    launch.metrics[METRIC_OCCUPANCY] = launch.assessment.occupancy.fraction;
    launch.metrics[METRIC_BANKS] = traffic_efficiency(&shared);
    launch.metrics[METRIC_LANES] = counters_lane_use(&profile->total);
    return launch;
}

// Equals keep their order, which is that of their addresses.
static int descending(double a, double b, const void *left, const void *right) {
    if (a != b) return a < b ? 1 : -1;
    return (left > right) - (left < right);
}

static int compare_seconds(const void *left, const void *right) {
    const struct reviewed_launch *const *a = left, *const *b = right;
    return descending((*a)->seconds, (*b)->seconds, *a, *b);
}

static void group_by_kernel(struct profile_report *report) {
    struct arena *arena = &report->arena;
    struct map kernels = {0};
    FOR_EACH_ITEM (launch, &report->launches) {
        const char *name = launch->profile->kernel;
        void **slot = map_slot(arena, &kernels, name, strlen(name));
        if (!*slot) {
            *slot = ARENA_NEW(arena, struct reviewed_kernel, 1);
            LIST_PUSH(arena, &report->kernels, *slot);
        }
        struct reviewed_kernel *kernel = *slot;
        LIST_PUSH(arena, &kernel->launches, launch);
    }
    FOR_EACH_ITEM (kernel, &report->kernels)
        qsort((*kernel)->launches.items, (*kernel)->launches.count, sizeof(void *),
              compare_seconds);
}

void profile_report_review(struct profile_report *report) {
    FOR_EACH_ITEM (profile, &report->program->launches)
        LIST_PUSH(&report->arena, &report->launches, review(report, *profile));
    group_by_kernel(report);
    report->balance = assess_program(report->device, report->program);
    struct advice advice;
    if (advise_on_copies(&report->arena, report->program, &report->balance, &advice))
        LIST_PUSH(&report->arena, &report->advice, advice);
}

const char *metric_name(enum metric metric) {
    static const char *const names[METRIC_COUNT] = {"coalescing", "occupancy", "banks", "lanes"};
    return names[metric];
}

enum tone metric_tone(enum metric metric, double value) {
    if (metric == METRIC_OCCUPANCY) value *= 1.5; // half is enough for most kernels
    return value >= 0.75 ? TONE_GOOD : value >= 0.5 ? TONE_WARNING : TONE_BAD;
}

const char *traffic_title(enum traffic traffic) {
    static const char *const titles[TRAFFIC_COUNT] = {
        "global load",   "global store",  "global atomic", "shared load",
        "shared store",  "shared atomic", "local load",    "local store",
        "constant load", "texture fetch", "surface load",  "surface store",
    };
    return titles[traffic];
}

const char *traffic_unit(enum traffic traffic) {
    if (traffic_is_global(traffic)) return "sectors";
    if (traffic_is_shared(traffic)) return "wavefronts";
    return traffic == CONSTANT_LOAD ? "addresses" : NULL;
}

const char *copy_direction_title(enum copy_direction direction) {
    static const char *const titles[] = {"to the device", "to the host", "within the device"};
    return titles[direction];
}

const char *describe_resources(struct arena *arena, const struct kernel_resources *resources) {
    uint64_t shared = resources->kernel.static_shared + resources->kernel.dynamic_shared;
    return arena_format(
        arena, "%s%s%s%s", units_of(resources->kernel.registers, "register").text,
        resources->origin == RESOURCES_ESTIMATE ? " (estimated)" : "",
        shared ? arena_format(arena, ", %s shared", units_bytes((double)shared).text) : "",
        resources->local_bytes
            ? arena_format(arena, ", %s local", units_bytes(resources->local_bytes).text)
            : "");
}

const char *describe_branches(struct arena *arena, const struct work_counts *work) {
    if (!work->divergent_branches) return "no branch diverges";
    return arena_format(arena, "%s of %s branches diverge",
                        units_brief((double)work->divergent_branches).text,
                        units_brief((double)work->branches).text);
}

const char *describe_roofline(struct arena *arena, const struct reviewed_launch *launch) {
    const struct roofline *roofline = &launch->assessment.roofline;
    struct quantity bytes = units_bytes((double)launch->profile->footprint);
    if (!roofline->operations)
        return arena_format(arena, "no floating-point work on %s", bytes.text);
    return arena_format(arena, "%s %s%s operations on %s: %sFLOP/s, under a roof of %sFLOP/s",
                        units_brief(roofline->operations).text, roofline->precision,
                        strcmp(roofline->precision, "tensor") == 0 ? "-core" : "-precision",
                        bytes.text, units_brief(roofline->achieved).text,
                        units_brief(roofline->attainable).text);
}

static const struct {
    const char *name, *title;
} limits[LIMIT_COUNT] = {
    [LIMIT_ISSUE] = {"issue", "issuing instructions"},
    [LIMIT_INTEGER] = {"integer", "integer arithmetic"},
    [LIMIT_DOUBLE] = {"double", "double precision"},
    [LIMIT_SPECIAL] = {"special", "special functions"},
    [LIMIT_TENSOR] = {"tensor", "tensor cores"},
    [LIMIT_L1] = {"l1", "L1 and shared memory"},
    [LIMIT_CONSTANT] = {"constant", "the constant cache"},
    [LIMIT_L2] = {"l2", "the L2 cache"},
    [LIMIT_MEMORY] = {"memory", "device memory"},
    [LIMIT_ATOMICS] = {"atomics", "atomics"},
    [LIMIT_LATENCY] = {"latency", "latency"},
    [LIMIT_DISPATCH] = {"dispatch", "starting blocks"},
    [LIMIT_LAUNCH] = {"launch", "the launch itself"},
};

const char *limit_name(enum cost_limit limit) {
    return limits[limit].name;
}

const char *limit_title(enum cost_limit limit) {
    return limits[limit].title;
}

double limit_share(const struct assessment *assessment, enum cost_limit limit) {
    return assessment->estimate.floors_us[limit] / assessment->estimate.us;
}

void limits_by_share(const struct assessment *assessment, enum cost_limit sorted[LIMIT_COUNT]) {
    for (enum cost_limit limit = 0; limit < LIMIT_COUNT; limit++) {
        size_t place = limit;
        for (; place && limit_share(assessment, sorted[place - 1]) < limit_share(assessment, limit);
             place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = limit;
    }
}

double bytes_a_second(const struct reviewed_launch *launch) {
    return (double)launch->profile->footprint / launch->seconds;
}

const char *describe_caveat(struct arena *arena, const struct launch_profile *profile) {
    const char *sampled = profile->sampled
                              ? arena_format(arena, "counts are scaled up from %s of %s blocks",
                                             units_count(profile->watched_blocks).text,
                                             units_count(profile->blocks).text)
                              : NULL;
    if (!profile->failed) return sampled;
    return arena_format(arena, "%s ended early, so the counts are incomplete%s%s",
                        units_of(profile->failed, "launch").text, sampled ? "; " : "",
                        sampled ? sampled : "");
}

double line_share(const struct reviewed_launch *launch, const struct line_profile *line) {
    const struct assessment *assessment = &launch->assessment;
    return assessment->cost > 0 ? assessment_cost(assessment, &line->counters) / assessment->cost
                                : 0;
}

static int compare_shares(const void *left, const void *right, void *launch) {
    const struct line_profile *const *a = left, *const *b = right;
    return descending(line_share(launch, *a), line_share(launch, *b), *a, *b);
}

const struct line_profile **lines_by_cost(struct arena *arena,
                                          const struct reviewed_launch *launch) {
    size_t count = launch->profile->lines.count;
    const struct line_profile **lines = ARENA_NEW(arena, const struct line_profile *, count + 1);
    for (size_t i = 0; i < count; i++) lines[i] = &launch->profile->lines.items[i];
    qsort_r(lines, count, sizeof *lines, compare_shares, (void *)launch);
    return lines;
}

const struct advice *line_advice(const struct reviewed_launch *launch,
                                 const struct line_profile *line) {
    FOR_EACH_ITEM (advice, &launch->advice)
        if (advice->line == line) return advice;
    return NULL;
}
