// The emulated devices of one process, and what they share: an address space, workers and code.
//
// This layer knows no entry points. The runtime API and the driver API are tables over it.
#pragma once

#include "engine/host_observer.h"
#include "engine/streams.h"
#include "protocol/diagnostic.h"
#include "protocol/settings.h"

#include <pthread.h>
#include <stdatomic.h>

struct device {
    unsigned ordinal;
    struct context *primary;
    _Atomic uint64_t allocated_bytes;
    void *default_pool, *current_pool; // handles
    // Of graphs' allocations. The footprint is the most that was live since the last trim.
    _Atomic uint64_t graph_bytes, graph_footprint, largest_graph_footprint;
};

struct runtime {
    const struct settings *settings;
    struct sink *sink;
    struct host_observer observer; // all zeros if nothing observes
    bool observed;
    struct heddle_device model; // of every device
    unsigned device_count;
    struct device devices[SETTINGS_MAX_GPUS];
    struct context *_Atomic contexts; // newest first; none is ever freed
    struct module_registry *modules;
    pthread_mutex_t lock; // for starting, and for the list of contexts

    // Made by the first call that needs more than the devices' description.
    struct memory *_Atomic memory;
    struct streams *streams;
    struct workers *workers;
    struct cache *cache;
    unsigned threads;

    struct capture *_Atomic captures; // under the graphs' lock
    struct pool_registry *pools;
    struct advice_book *advice;

    _Atomic uint64_t launch_serial, stream_serial, capture_serial;
    _Atomic uint64_t waits; // how often the program has waited, which is when pools shrink
    _Atomic unsigned launches_running, launches_polling;
    _Atomic int interrupting_signal;
    const char *_Atomic last_kernel; // see last_kernel_line
    _Atomic uint64_t stop_launches_until_ns;
};

// The arguments must outlive it. `observer` may be null. It is cheap until runtime_start.
struct runtime *runtime_create(const struct settings *settings, struct sink *sink,
                               const struct host_observer *observer);
// Makes the memory and the workers, if that is still to do.
void runtime_start(struct runtime *runtime);
// The threads that run work do not survive a fork, so the child cannot go on, as under CUDA.
bool runtime_was_forked(void);
// Drains the streams and tells the observer. Call it as late as possible in the process's exit.
void runtime_finish(struct runtime *runtime, int status);

// interruption.c: all are safe in a signal handler.
// Ends the running launches, of which one sends a diagnostic of kind "interrupted" and then raises
// `signal` again, with its default action. If none is running, names the last to the command and
// returns false.
bool runtime_interrupt(struct runtime *runtime, int signal);
// As for SIGKILL, but also for a launch that starts within a moment: a program that loops over
// short launches is seldom inside one.
void runtime_stop_kernel(struct runtime *runtime);
void runtime_tell_last_kernel(struct runtime *runtime);
