// The report of `heddle run --explain`: how each kernel ran on the CPU, and what slowed it.
#pragma once

#include "protocol/record.h"
#include "report/terminal.h"

#include <jansson.h>

// `kernels` is an object that starts empty. Launches of one kernel and block are added up.
void explanation_add(json_t *kernels, const struct record *record);
// A new array of the kernels, the slowest first.
json_t *explanation_list(json_t *kernels);
void explanation_print(struct terminal *terminal, const json_t *list);
