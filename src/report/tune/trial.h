// One build and run of the program under `tune` or `compare`, and what their reports share.
#pragma once

#include "support/units.h"
#include "tune/results.h"

#include <jansson.h>

enum trial_status {
    TRIAL_NOT_RUN, // an earlier one was interrupted
    TRIAL_OK,
    TRIAL_NOT_BUILT,
    TRIAL_REFUSED, // one of its launches was
    TRIAL_FAILED,
    TRIAL_INTERRUPTED,
    TRIAL_EMPTY, // no kernel ran
};

struct define {
    const char *name, *value;
};

struct trial {
    LIST_OF(struct define) defines; // from the sweeps
    enum trial_status status;
    int exit_status;
    struct tune_results results; // kernels demangled, places located, the costliest first
};

// At least one.
struct trials {
    struct trial *items;
    size_t count, capacity;
    const char *subject; // the target, as typed
    const struct heddle_device *device;
    bool measured;
};

// "N=256 TILE=8", or "the program" without a sweep.
const char *trial_name(struct arena *arena, const struct trial *trial);
// "ok", "refused" and so on; and the same as a phrase, such as "a launch was refused".
const char *trial_status_name(const struct trial *trial);
const char *trial_status_text(struct arena *arena, const struct trial *trial);
// {"N": "256"}
json_t *trial_defines(const struct trial *trial);

// The time of all launches that were timed, as they are and in their best shapes.
double trial_original_us(const struct trial *trial);
double trial_best_us(const struct trial *trial);
// Whether those are of all its launches.
bool trial_is_fully_timed(const struct trial *trial);

// With no sweep and no launch, there is nothing to show.
bool trials_are_blank(const struct trials *trials);
// "measured on NVIDIA H100 with a CUDA 13.0 driver", or "estimated for ...".
const char *trials_basis(struct arena *arena, const struct trials *trials);
// {"format", "command", "device", "measured"}, and of a real GPU "card" and "driver".
json_t *trials_document(const struct trials *trials, const char *command);
