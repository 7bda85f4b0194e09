// Launches that kernels make.
//
// CUDA 12 and 13 give a parent no way to wait for its children. So the device's side of the
// runtime, which is PTX that joins the program, only lists them in a buffer. They run in turn once
// the parent has ended, each with its own descendants, and tail launches last.
#pragma once

#include "code/code.h"
#include "runtime/launch/launch.h"

#define DEVICE_RUNTIME_PREFIX "__cudaCDP2"

// Adds that PTX if the code calls the device runtime, in place of NVIDIA's.
void device_runtime_link(struct arena *arena, struct code *code);

// The same for the grid's barrier, in grid_group.c.
void grid_group_link(struct arena *arena, struct code *code);
// Judges by the first line that names such a function.
bool ptx_text_only_declares(const struct ptx_text *text, const char *function, bool *defines);

// Runs the launch and its descendants, each by `run`.
void device_runtime_run(struct launch_operation *parent, const struct work_order *order,
                        void (*run)(struct launch_operation *operation,
                                    const struct work_order *order));
