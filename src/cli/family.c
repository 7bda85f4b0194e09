#include "cli/family.h"

#include "support/file.h"
#include "support/sink.h"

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

static void take_signals(struct family *family) {
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigemptyset(&family->awaited);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        struct sigaction action;
        sigaction(passed_on[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&family->awaited, passed_on[i]);
    }
    sigaddset(&family->awaited, SIGCHLD);
    sigaddset(&family->awaited, CHANNEL_SIGNAL);
    // A closed pipe on stderr must not cost the program its run, or the user the reports.
    sigaddset(&family->awaited, SIGPIPE);
    sigprocmask(SIG_BLOCK, &family->awaited, &family->blocked_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &family->on_child_before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void family_release(struct family *family) {
    while (sigtimedwait(&family->awaited, NULL, &(struct timespec){0}) > 0) continue;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &family->on_child_before, NULL);
    sigprocmask(SIG_SETMASK, &family->blocked_before, NULL);
}

static void reap(struct family *family) {
    int wait_status;
    for (pid_t ended; (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        if (ended != family->first) continue;
        family->first = 0;
        family->wait_status = wait_status;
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

bool family_start(struct family *family, const char *path, const char *const *arguments,
                  char *const *environment, bool discard_output, struct error *error) {
    // The pipe closes on exec, or else brings back the reason.
    int ends[2], failure = 0;
    if (pipe2(ends, O_CLOEXEC) != 0) return error_set(error, "no pipe: %s", strerror(errno));
    take_signals(family);
    family->first = fork();
    if (family->first == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (discard_output) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        sigaction(SIGCHLD, &family->on_child_before, NULL);
        sigprocmask(SIG_SETMASK, &family->blocked_before, NULL);
        execve(path, (char *const *)arguments, environment);
        failure = errno;
        file_write_all(ends[1], &failure, sizeof failure);
        _exit(STATUS_HEDDLE_FAILED);
    }
    if (family->first < 0) failure = errno;
    close(ends[1]);
    if (read(ends[0], &failure, sizeof failure) > 0) waitpid(family->first, NULL, 0);
    close(ends[0]);
    if (!failure) return true;
    family_release(family);
    error_set(error, "cannot run %s: %s", path, strerror(failure));
    return error_help(error, "%s", remedy_for(failure));
}

struct family_signal family_wait(struct family *family, uint64_t nanoseconds) {
    struct timespec limit = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    siginfo_t details;
    int number = sigtimedwait(&family->awaited, &details, &limit);
    reap(family);
    if (number <= 0 || number == SIGCHLD || number == CHANNEL_SIGNAL || number == SIGPIPE)
        return (struct family_signal){0};
    return (struct family_signal){number, details.si_code == SI_KERNEL && number != SIGHUP};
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

bool family_has(pid_t process) {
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
        if (family_has(process)) count += kill(process, number) == 0;
    }
    closedir(processes);
    return count;
}

void family_signal_all(int number) {
    signal_members(number);
}

void family_kill(struct family *family) {
    if (family->first) kill(family->first, SIGKILL);
    for (int round = 0; round < KILL_ROUNDS && (signal_members(SIGKILL) || family->first); round++)
        family_wait(family, KILL_ROUND_NS);
    reap(family);
}
