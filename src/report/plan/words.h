// A plan in words and rows, which the terminal, the page and the JSON share. Strings live in the
// report's arena.
#pragma once

#include "report/plan/report.h"
#include "support/units.h"

// How many indices the launch's threads need.
unsigned plan_dimensions(const struct heddle_plan *plan);
// "256" or "32x8".
const char *plan_shape_text(struct arena *arena, struct heddle_shape shape);
// "<<<dim3(40, 40), dim3(16, 16)>>>", with any dynamic shared memory.
const char *plan_launch_text(const struct plan_report *report, const struct heddle_plan *plan);
const char *plan_device_text(const struct plan_report *report);
// "32 registers a thread, 4096 bytes of shared memory, 1 barrier (from ptxas for sm_90)".
const char *plan_kernel_text(const struct plan_report *report);
const char *plan_violation_text(struct arena *arena, const struct heddle_violation *violation);
// What to do about a launch that is not valid.
const char *plan_remedy_text(const struct plan_report *report);
// Why the first of the ranking is best, or what holds another behind it.
const char *plan_reason_text(const struct plan_report *report, const struct heddle_plan *plan);
// Whether the launch needs cudaFuncSetAttribute to get its shared memory.
bool plan_needs_opt_in(const struct plan_report *report);

struct plan_row {
    const char *cells[4];
    bool marked; // a broken limit, or a resource that limits occupancy
};

struct plan_rows {
    LIST_OF(struct plan_row) list;
};

// Cells: a label, a figure, what it means.
struct plan_rows plan_facts(const struct plan_report *report);
struct plan_rows plan_place_facts(const struct plan_report *report);
// Cells: a limit, what the launch asks, the most allowed.
struct plan_rows plan_limit_rows(const struct plan_report *report);
// Cells: a resource, what a block takes, what an SM has, the blocks that it allows.
struct plan_rows plan_resource_rows(const struct plan_report *report);
// Cells: "warning", "help" or "note", and a sentence.
struct plan_rows plan_advice(const struct plan_report *report);

// Occupancy as one thing varies and the rest stays.
enum plan_curve { CURVE_THREADS, CURVE_REGISTERS, CURVE_SHARED, CURVE_COUNT };

struct plan_curve_range {
    const char *title;
    uint64_t now, most;
};

struct plan_curve_range plan_curve_range(const struct plan_report *report, enum plan_curve curve);
double plan_curve_at(const struct plan_report *report, enum plan_curve curve, uint64_t value);

// A grid or a block, drawn with at most so many cells along a side. Which does a cell stand for?
// The last cell is always the last one, where the edge is.
uint64_t plan_sampled(uint64_t cell, uint64_t cells, uint64_t count);
// The share of a block's threads that have an element.
double plan_block_fill(const struct heddle_plan *plan, struct heddle_shape block);
