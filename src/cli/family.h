// The program and every process that it starts.
//
// While a family lives, the command adopts its orphans and takes signals through family_wait.
#pragma once

#include "support/error.h"

#include <signal.h>
#include <sys/types.h>

struct family {
    pid_t first; // zero once it has ended
    int wait_status;
    sigset_t awaited, blocked_before;
    struct sigaction on_child_before;
};

struct family_signal {
    int number;         // zero for none
    bool from_terminal; // so the whole family has had it too
};

bool family_start(struct family *family, const char *path, const char *const *arguments,
                  char *const *environment, bool discard_output, struct error *error);
// Sleeps until a child ends, a guest calls, a signal comes or the time is up. Returns a signal that
// is meant for the program.
struct family_signal family_wait(struct family *family, uint64_t nanoseconds);
// Whether this is one of its processes, and still running.
bool family_has(pid_t process);
void family_signal_all(int number);
void family_kill(struct family *family);
void family_release(struct family *family);
