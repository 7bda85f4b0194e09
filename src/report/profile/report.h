// The report of `heddle profile`: every launch assessed once, then rendered in three ways.
#pragma once

#include "profile/advice.h"
#include "report/html/page.h"
#include "report/terminal.h"
#include "support/units.h"

struct json_t;

// The figures from 0 to 1 that --fail-under can hold a launch to.
enum metric { METRIC_COALESCING, METRIC_OCCUPANCY, METRIC_BANKS, METRIC_LANES, METRIC_COUNT };

struct reviewed_launch {
    const struct launch_profile *profile;
    const char *name;  // demangled
    const char *shape; // "<<<(40, 40), (16, 16)>>>"
    struct assessment assessment;
    struct advice_list advice;
    double metrics[METRIC_COUNT];
    double seconds; // estimated, for all its repeats
};

// A kernel's launches, those that take longest first.
struct reviewed_kernel {
    LIST_OF(const struct reviewed_launch *) launches;
};

struct profile_report {
    struct arena arena;
    const struct heddle_device *device;
    const struct program_profile *program;
    const char *subject; // what was run
    uint64_t processes;
    LIST_OF(struct reviewed_launch) launches; // as first seen
    LIST_OF(struct reviewed_kernel *) kernels;
    struct balance balance;
    struct advice_list advice; // on the program as a whole
};

// Fills in a report whose fields from `device` to `processes` are set. Release its arena after.
void profile_report_review(struct profile_report *report);
void profile_report_print(struct profile_report *report, struct terminal *terminal);
struct json_t *profile_report_document(const struct profile_report *report);
void profile_report_page(struct profile_report *report, struct page *page);

const char *metric_name(enum metric metric);
enum tone metric_tone(enum metric metric, double value);

// ---- Words that the terminal and the page share

// "global load", and "sectors" (null for local memory, which is counted in bytes alone).
const char *traffic_title(enum traffic traffic);
const char *traffic_unit(enum traffic traffic);
const char *copy_direction_title(enum copy_direction direction);
// "32 registers, 2 KiB shared"
const char *describe_resources(struct arena *arena, const struct kernel_resources *resources);
const char *describe_branches(struct arena *arena, const struct work_counts *work);
const char *describe_roofline(struct arena *arena, const struct reviewed_launch *launch);
// "l1", and "L1 and shared memory".
const char *limit_name(enum cost_limit limit);
const char *limit_title(enum cost_limit limit);
// The part of the estimated time that this limit alone would take.
double limit_share(const struct assessment *assessment, enum cost_limit limit);
void limits_by_share(const struct assessment *assessment, enum cost_limit sorted[LIMIT_COUNT]);
// Of its footprint, by the estimated time.
double bytes_a_second(const struct reviewed_launch *launch);
// Why the counts are not exact and whole, or null.
const char *describe_caveat(struct arena *arena, const struct launch_profile *profile);

// The launch's lines, costliest first.
const struct line_profile **lines_by_cost(struct arena *arena,
                                          const struct reviewed_launch *launch);
// A line's part of the launch's cost, from 0 to 1.
double line_share(const struct reviewed_launch *launch, const struct line_profile *line);
// The best advice on a line, or null.
const struct advice *line_advice(const struct reviewed_launch *launch,
                                 const struct line_profile *line);
