// The program and every process that it starts.
//
// While a tree lives, the command adopts its orphans and takes signals through process_tree_wait.
#pragma once

#include "support/error.h"

#include <signal.h>
#include <sys/types.h>

struct process_tree {
    pid_t first; // zero once it has ended
    int wait_status;
    sigset_t awaited, blocked_before;
    struct sigaction on_child_before;
};

struct received_signal {
    int number;         // zero for none
    bool from_terminal; // so the whole tree has had it too
};

bool process_tree_start(struct process_tree *tree, const char *path, const char *const *arguments,
                        char *const *environment, const char *output, struct error *error);
// Sleeps until a child ends, a CUDA process calls, a signal comes or the time is up. Returns a
// signal that is meant for the program.
struct received_signal process_tree_wait(struct process_tree *tree, uint64_t nanoseconds);
// Whether this is one of its processes, and still running.
bool process_tree_has(pid_t process);
void process_tree_signal_all(int number);
void process_tree_kill(struct process_tree *tree);
void process_tree_release(struct process_tree *tree);
