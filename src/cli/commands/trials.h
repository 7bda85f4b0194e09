// What `tune` and `compare` share: the choice between a GPU and the model, sweeps, and running the
// program once for each of a sweep's values.
#pragma once

#include "cli/command.h"
#include "report/tune/trial.h"
#include "tune/tuner.h"

struct trial_options {
    struct words sweeps;
    bool estimate, measure, rewrite;
    const char *patch;
    double budget;
};

// For both commands' tables of options.
#define TRIAL_OPTION(name, value, help, type, field)                                               \
    { name, value, help, type, offsetof(struct trial_options, field), 0, 0 }
#define TRIAL_OPTIONS                                                                              \
    TRIAL_OPTION("--sweep", "NAME=V1,V2,...", "build and measure once for each value of a macro",  \
                 OPTION_LIST, sweeps),                                                             \
        TRIAL_OPTION("--estimate", NULL, "use the cost model, even if a GPU is present",           \
                     OPTION_FLAG, estimate),                                                       \
        TRIAL_OPTION("--measure", NULL, "fail rather than estimate if there is no GPU",            \
                     OPTION_FLAG, measure)

struct trial_runner {
    struct invocation *invocation;
    struct trials trials;
    const char *cupti, *injection; // on a GPU: the libraries' paths
    const char *output;            // if set, runs are for comparing: their stdout goes to this file
    bool stopped;                  // by Ctrl-C or --timeout: run no more
    bool failed;                   // Heddle could not do the job, and has said why
};

// Reads the options, and lists the trials. Returns zero, or the status after saying what is wrong.
int trials_begin(struct trial_runner *runner, struct invocation *invocation);
// Runs the program, adds to the trial's results, and sets its status.
void trials_run(struct trial_runner *runner, struct trial *trial, enum tune_task task);
// Saves the reports that were asked for, releases the trials and returns the exit status.
int trials_end(struct trial_runner *runner, struct json_t *(*describe)(const struct trials *trials),
               bool (*save_page)(const struct trials *trials, const char *path,
                                 struct error *error));
