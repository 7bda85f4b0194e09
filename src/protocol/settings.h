// What the command tells its CUDA processes. It travels as one record in the environment.
#pragma once

#include "protocol/record.h"

enum { SETTINGS_MAX_GPUS = 16 };

struct settings {
    const char *command;           // "run", "check", "profile", "tune" or "compare"
    const char *channel;           // for sink_open
    const char *device;            // a name that the device table knows
    const char *compiler;          // the path of heddle-compile
    uint32_t gpus;                 // zero: one
    uint32_t threads;              // zero: the cores that the process may use
    uint64_t memory;               // zero: the device's, or what the host can back
    bool progress;                 // someone is watching a terminal
    bool explains;                 // a record tells how each launch ran
    LIST_OF(const char *) kernels; // globs; none selects every kernel
    uint64_t launch_skip;
    uint64_t launch_count; // zero: no limit
    // In the program, the whole record: read a command's own fields from it with record_get.
    struct record record;
};

// Begins the record. A command may add fields of its own.
void settings_write(struct text *line, const struct settings *settings);
// False in a process that the command did not start.
bool settings_from_environment(struct arena *arena, struct settings *settings);

// Whether --kernel names this kernel, given as the PTX spells it. A glob may match that spelling,
// or the demangled name with or without its namespaces and template arguments.
bool settings_match_kernel(const struct settings *settings, const char *kernel);
// ... and --launch-skip and --launch-count take this launch. `matched` starts at zero, and counts
// the launches that matched. Thread-safe.
bool settings_select_launch(const struct settings *settings, const char *kernel,
                            _Atomic uint64_t *matched);
