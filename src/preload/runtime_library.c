// Joins the runtime to the observer that the command asked for.
#include "preload/runtime_library.h"

#include "api/api.h"
#include "preload/signals.h"
#include "protocol/diagnostic.h"

#include "check/check.h"
#include "profile/profile.h"
#include "trace/trace.h"
#include "tune/estimate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *command;
    const struct host_observer *(*start)(const struct settings *settings, struct sink *sink);
} observers[] = {
    {"check", check_start}, {"profile", profile_start}, {"trace", trace_start},
    {"tune", tune_start},   {"compare", tune_start},
};

static struct {
    struct arena arena;
    struct settings settings;
    struct sink *sink;
    struct runtime *runtime;
    _Atomic pid_t announced;
} process;

static void start(void) {
    if (!settings_from_environment(&process.arena, &process.settings)) {
        fputs("heddle: error: this process has Heddle's CUDA runtime but not its settings\n"
              "   help: start it with `heddle run`, and let " SETTINGS_VARIABLE " reach it\n",
              stderr);
        _exit(STATUS_HEDDLE_FAILED);
    }
    process.sink = sink_open(process.settings.channel);
    const struct host_observer *observer = NULL;
    for (size_t i = 0; i < COUNT_OF(observers); i++)
        if (strcmp(observers[i].command, process.settings.command) == 0)
            observer = observers[i].start(&process.settings, process.sink);
    process.runtime = runtime_create(&process.settings, process.sink, observer);
    api_serve(process.runtime);
    signals_install(process.runtime);
}

static void start_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

// A forked child counts from its own first call.
static void announce(void) {
    if (atomic_exchange(&process.announced, getpid()) == getpid()) return;
    struct text line = {0};
    record_begin(&line, "process");
    sink_send(process.sink, &line);
}

static entry_function *find(const char *name, unsigned major) {
    start_once();
    if (strcmp(name, "__cudaUnregisterFatBinary") != 0) announce();
    entry_function *function = api_find(name, major);
    if (function) return function;
    struct error error;
    error_set(&error, "the program calls %s, which Heddle does not have", name);
    error_help(&error, "this call needs a real GPU; docs/calls.md lists those that Heddle has");
    api_refuse(name, &error);
    return NULL;
}

static entry_function *find_quietly(const char *name) {
    start_once();
    announce();
    return api_find(name, 0);
}

static void fail(const struct error *error) {
    start_once();
    struct host_stack stack;
    host_stack_capture(&stack);
    failure_send(process.sink, error, NULL, &stack);
}

__attribute__((visibility("default")))
const struct runtime_library heddle_runtime_library = {find, find_quietly, fail};

static void finish(int status, void *unused) {
    (void)unused;
    if (process.announced == getpid()) runtime_finish(process.runtime, status);
}

// A handler that is registered while destructors are running is called after the last of them.
__attribute__((destructor)) static void finish_last(void) {
    on_exit(finish, NULL);
}
