// Finds the kernels in a file of the user's, and what each asks of the device.
#pragma once

#include "cli/command.h"
#include "report/plan/report.h"

struct found_kernels {
    LIST_OF(struct plan_kernel) list; // those that the patterns select, by name
    struct words passed_over;         // the names of the others
};

// The file is CUDA source, PTX, a cubin, or anything that holds fat binaries: a program, a library
// or an object. No patterns select every kernel. Fails if the file has none at all.
bool kernels_find(struct invocation *invocation, const char *path, const struct words *patterns,
                  struct found_kernels *found, struct error *error);
