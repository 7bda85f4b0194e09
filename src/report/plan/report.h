// What `heddle plan` found for one kernel, and its renderings.
#pragma once

#include "device/heddle.h"
#include "report/terminal.h"
#include "support/error.h"
#include "support/list.h"

#include <jansson.h>

enum { PLAN_RANKED = 10 };

struct plan_kernel {
    const char *name; // null if only options describe it
    struct heddle_kernel needs;
    uint32_t local_bytes;
    const char *origin;      // of the registers: "machine-code", "ptxas", "estimate" or "options"
    uint32_t architecture;   // that they were counted for, or 0
    uint32_t cluster_blocks; // zero without clusters
    // Why it may be right for one block shape only, along each axis; completes "it ...".
    const char *ties[3];
};

struct plan_report {
    struct arena *arena;
    const struct heddle_device *device;
    struct plan_kernel kernel;
    bool sized;      // if not, the user gave no size or grid, and the grid is one full wave
    bool chosen;     // the user gave no block
    const char *tie; // why no block is proposed, or null
    struct heddle_plan plan;
    struct heddle_plan nearest;              // if `plan` is not valid; not valid if there is none
    struct heddle_plan ranking[PLAN_RANKED]; // best first
    size_t ranked;
    bool located;
    struct heddle_place place;
};

// With one report, everything about it; with several, a line for each.
void plan_print(struct terminal *terminal, const struct plan_report *reports, size_t count);
void plan_print_pictures(struct terminal *terminal, const struct plan_report *report);
// What to do for a kernel that has a `tie`.
const char *plan_tie_text(const struct plan_report *report);
// A kernel and its launch, ready to compile. Null if there is no size, or no valid launch.
const char *plan_code(const struct plan_report *report);
json_t *plan_document(const struct plan_report *reports, size_t count);
bool plan_save_page(const struct plan_report *reports, size_t count, const char *subject,
                    const char *path, struct error *error);
