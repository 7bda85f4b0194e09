// A helper's streams are files in memory, so nothing has to pump them while it runs. Its parent is
// a go-between that shares our memory and ends without a signal: to the program around us, no child
// ever existed.
#include "support/process.h"

#include "support/file.h"
#include "support/list.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GO_BETWEEN_STACK_BYTES = 256 << 10 };

// clone() by the name that sanitizers leave alone: they would take it for a fork.
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

struct helper {
    const char *path;
    char *const *arguments, *const *environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure; // an errno
    int wait_status;
};

static bool same_variable(const char *left, const char *right) {
    size_t length = strcspn(left, "=");
    return length == strcspn(right, "=") && memcmp(left, right, length) == 0;
}

static char **change_environment(struct arena *arena, char **base, const char *const *changes) {
    LIST_OF(char *) result = {0};
    for (; base && *base; base++) {
        bool changed = false;
        for (const char *const *change = changes; change && *change; change++)
            changed |= same_variable(*change, *base);
        if (!changed) LIST_PUSH(arena, &result, *base);
    }
    for (; changes && *changes; changes++)
        if (strchr(*changes, '=')) LIST_PUSH(arena, &result, (char *)*changes);
    LIST_PUSH(arena, &result, NULL);
    return result.items;
}

char **process_environment(struct arena *arena, const char *const *changes) {
    return change_environment(arena, environ, changes);
}

static bool is_executable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *process_find(struct arena *arena, const char *name) {
    if (strchr(name, '/')) return is_executable(name) ? arena_format(arena, "%s", name) : NULL;
    const char *search = getenv("PATH");
    char *rest = arena_format(arena, "%s", search ? search : "/usr/bin:/bin");
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *path = arena_format(arena, "%s/%s", *folder ? folder : ".", name);
        if (is_executable(path)) return path;
    }
    return NULL;
}

int process_exit_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static void spawn_and_wait(struct helper *helper) {
    pid_t child;
    helper->failure = posix_spawn(&child, helper->path, &helper->actions, &helper->attributes,
                                  helper->arguments, helper->environment);
    if (!helper->failure && waitpid(child, &helper->wait_status, 0) < 0) helper->failure = errno;
}

static int go_between(void *helper) {
    // If the program ignores SIGCHLD, so do we, and the helper's status would be thrown away.
    static const uint64_t default_action[4] = {0};
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    spawn_and_wait(helper);
    return 0;
}

static void run_unseen(struct helper *helper) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    char *stack = reallocate(NULL, GO_BETWEEN_STACK_BYTES, 1);
    helper->failure = ECHILD;
    pid_t between = __clone(go_between, stack + GO_BETWEEN_STACK_BYTES,
                            CLONE_VM | CLONE_VFORK | CLONE_FILES, helper);
    if (between > 0)
        waitpid(between, NULL, __WCLONE);
    else
        spawn_and_wait(helper); // emulators allow only the usual kinds of clone
    free(stack);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void run_with_streams(struct helper *helper, const int streams[3]) {
    posix_spawn_file_actions_init(&helper->actions);
    for (int i = 0; i < 3; i++)
        if (streams[i] >= 0) posix_spawn_file_actions_adddup2(&helper->actions, streams[i], i);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&helper->attributes);
    posix_spawnattr_setsigmask(&helper->attributes, &none);
    posix_spawnattr_setflags(&helper->attributes, POSIX_SPAWN_SETSIGMASK);
    run_unseen(helper);
    posix_spawnattr_destroy(&helper->attributes);
    posix_spawn_file_actions_destroy(&helper->actions);
}

static bool open_streams(const struct process *process, int streams[3]) {
    streams[0] = file_in_memory();
    streams[1] = process->output ? file_in_memory() : -1;
    streams[2] = process->errors ? file_in_memory() : -1;
    return streams[0] >= 0 && (!process->output || streams[1] >= 0) &&
           (!process->errors || streams[2] >= 0) &&
           file_write_all(streams[0], process->input, process->input_length) &&
           lseek(streams[0], 0, SEEK_SET) == 0;
}

static bool collect(int stream, struct text *text) {
    return !text || (lseek(stream, 0, SEEK_SET) == 0 && file_read_all(stream, SIZE_MAX, text));
}

bool process_run(const struct process *process, int *status, struct error *error) {
    static const char *const leave_heddle[] = {SETTINGS_VARIABLE, "LD_PRELOAD", NULL};
    struct arena arena = {0};
    char **inherited = process_environment(&arena, getenv(SETTINGS_VARIABLE) ? leave_heddle : NULL);
    const char *name = process->arguments[0];
    struct helper helper = {
        .path = strchr(name, '/') ? name : process_find(&arena, name),
        .arguments = (char *const *)process->arguments,
        .environment = change_environment(&arena, inherited, process->environment),
    };
    int streams[3];
    if (!open_streams(process, streams))
        helper.failure = errno;
    else if (!helper.path)
        helper.failure = ENOENT;
    else
        run_with_streams(&helper, streams);
    if (!helper.failure &&
        !(collect(streams[1], process->output) && collect(streams[2], process->errors)))
        helper.failure = errno;
    for (int i = 0; i < 3; i++)
        if (streams[i] >= 0) close(streams[i]);
    arena_release(&arena);
    *status = process_exit_status(helper.wait_status);
    return !helper.failure || error_set(error, "cannot run %s: %s", name, strerror(helper.failure));
}

unsigned process_usable_cores(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return (unsigned)CPU_COUNT(&cores);
    return (unsigned)max_u64(1, (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
}
