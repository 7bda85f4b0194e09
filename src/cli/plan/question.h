// What the user asks `heddle plan`, and the answer for one kernel.
#pragma once

#include "report/plan/report.h"

// A shape that was not given is all zeros.
struct question {
    struct heddle_shape size, grid, block;
    enum { LOCATE_NOTHING, LOCATE_ELEMENT, LOCATE_THREAD, LOCATE_LANE } locate;
    struct heddle_place place; // the parts that were given
};

// Fills in a report that has its arena, device and kernel. Fails only on a place that lies outside
// the launch, which is wrong usage.
bool question_answer(const struct question *question, struct plan_report *report,
                     struct error *error);
