#include "cli/process/tree.h"

#include "protocol/sink.h"
#include "support/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILL_ROUNDS = 200, KILL_ROUND_NS = 10000000, MAX_GENERATIONS = 4096 };

static void take_signals(struct process_tree *tree) {
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigemptyset(&tree->awaited);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        struct sigaction action;
        sigaction(passed_on[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&tree->awaited, passed_on[i]);
    }
    sigaddset(&tree->awaited, SIGCHLD);
    sigaddset(&tree->awaited, CHANNEL_SIGNAL);
    // A closed pipe on stderr must not cost the program its run, or the user the reports.
    sigaddset(&tree->awaited, SIGPIPE);
    sigprocmask(SIG_BLOCK, &tree->awaited, &tree->blocked_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &tree->on_child_before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void process_tree_release(struct process_tree *tree) {
    while (sigtimedwait(&tree->awaited, NULL, &(struct timespec){0}) > 0) continue;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &tree->on_child_before, NULL);
    sigprocmask(SIG_SETMASK, &tree->blocked_before, NULL);
}

static void reap(struct process_tree *tree) {
    int wait_status;
    for (pid_t ended; (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        if (ended != tree->first) continue;
        tree->first = 0;
        tree->wait_status = wait_status;
    }
}

// The file is known to exist, and to be executable.
static const char *remedy_for(int failure) {
    switch (failure) {
    case ENOENT:
        return "its interpreter is missing: check a script's #! line, and save it with LF line "
               "endings";
    case ENOEXEC:
        return "a script needs a first line such as #!/bin/sh, and a program must be for x86-64";
    case EACCES: return "if its folder is mounted noexec, set TMPDIR to one that is not";
    default: return "";
    }
}

bool process_tree_start(struct process_tree *tree, const char *path, const char *const *arguments,
                        char *const *environment, const char *output, struct error *error) {
    // The pipe closes on exec, or else brings back the reason.
    int ends[2], failure = 0;
    if (pipe2(ends, O_CLOEXEC) != 0) return error_set(error, "no pipe: %s", strerror(errno));
    take_signals(tree);
    tree->first = fork();
    if (tree->first == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (output)
            dup2(open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDOUT_FILENO);
        sigaction(SIGCHLD, &tree->on_child_before, NULL);
        sigprocmask(SIG_SETMASK, &tree->blocked_before, NULL);
        execve(path, (char *const *)arguments, environment);
        failure = errno;
        file_write_all(ends[1], &failure, sizeof failure);
        _exit(STATUS_HEDDLE_FAILED);
    }
    if (tree->first < 0) failure = errno;
    close(ends[1]);
    if (read(ends[0], &failure, sizeof failure) > 0) waitpid(tree->first, NULL, 0);
    close(ends[0]);
    if (!failure) return true;
    process_tree_release(tree);
    error_set(error, "cannot run %s: %s", path, strerror(failure));
    return error_help(error, "%s", remedy_for(failure));
}

struct received_signal process_tree_wait(struct process_tree *tree, uint64_t nanoseconds) {
    struct timespec limit = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    siginfo_t details;
    int number = sigtimedwait(&tree->awaited, &details, &limit);
    reap(tree);
    if (number <= 0 || number == SIGCHLD || number == CHANNEL_SIGNAL || number == SIGPIPE)
        return (struct received_signal){0};
    return (struct received_signal){number, details.si_code == SI_KERNEL && number != SIGHUP};
}

// Zero for a process that has ended.
static pid_t parent_of(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    struct text status = {0};
    struct error ignored;
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    const char *after =
        file_read(path, 4096, &status, &ignored) ? strrchr(status.bytes, ')') : NULL;
    bool runs = after && strlen(after) > 4 && after[2] != 'Z';
    pid_t parent = runs ? (pid_t)strtol(after + 4, NULL, 10) : 0;
    text_release(&status);
    return parent;
}

bool process_tree_has(pid_t process) {
    for (int generation = 0; process > 0 && generation < MAX_GENERATIONS; generation++) {
        process = parent_of(process);
        if (process == getpid()) return true;
    }
    return false;
}

// Returns how many processes there were.
static size_t signal_members(int number) {
    DIR *processes = opendir("/proc");
    if (!processes) return 0;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process_tree_has(process)) count += kill(process, number) == 0;
    }
    closedir(processes);
    return count;
}

void process_tree_signal_all(int number) {
    signal_members(number);
}

void process_tree_kill(struct process_tree *tree) {
    if (tree->first) kill(tree->first, SIGKILL);
    for (int round = 0; round < KILL_ROUNDS && (signal_members(SIGKILL) || tree->first); round++)
        process_tree_wait(tree, KILL_ROUND_NS);
    reap(tree);
}
