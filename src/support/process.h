// Runs helper programs, never through a shell.
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "support/text.h"

struct process {
    const char *const *arguments; // null-terminated; the first is looked up on PATH
    // Changes to this process's environment, null-terminated: "NAME=VALUE" sets, "NAME" removes.
    const char *const *environment;
    const void *input; // its stdin, which is otherwise empty
    size_t input_length;
    struct text *output, *errors; // receive stdout and stderr; null leaves the stream as ours
};

// Runs it to its end. False if it could not be started; otherwise `status` is its exit status, or
// 128 + N after signal N. Safe inside a CUDA process: it is thread-safe, the helper inherits
// neither Heddle's preload nor blocked signals, and the program's SIGCHLD handler and wait() never
// see it.
bool process_run(const struct process *process, int *status, struct error *error);

// This process's environment with `changes` made, as above.
char **process_environment(struct arena *arena, const char *const *changes);
// The executable that PATH gives for `name`, or null. A name with a slash is only tested.
char *process_find(struct arena *arena, const char *name);
// A status from waitpid as a shell would report it.
int process_exit_status(int wait_status);
// How many cores this process may run on.
unsigned process_usable_cores(void);
