// A context: what one user of a device owns there, and loses to a fault or a reset. Each device has
// a primary one, which the runtime API uses. The driver API can make more.
#pragma once

#include "runtime/runtime.h"

#include <driver_types.h>

// Both APIs give these the same numbers. The driver's table translates the few that it lacks.
typedef enum cudaError cuda_status;

struct call;

// Settings that change little here, kept for the program to read back.
struct context_preferences {
    _Atomic unsigned flags;
    _Atomic enum cudaFuncCache cache;
    _Atomic size_t pending_launches, fetch_bytes, persisting_bytes;
};

struct context {
    struct runtime *runtime;
    struct device *device;
    struct context *next;
    uint64_t id;
    _Atomic bool active;      // in use, as the program sees it
    _Atomic unsigned retains; // of a primary one
    _Atomic bool retained_by_runtime;
    struct context_preferences preferences;
    _Atomic uint32_t stack_bytes;
    _Atomic uint32_t peers; // a bit for each other device whose memory its kernels may touch

    // A kernel's fault skips all later work at once. The program learns of it when it next waits
    // or queries, as on a GPU; from then on it is sticky, and every call returns it.
    _Atomic cuda_status fault, sticky;

    // Made by context_start.
    _Atomic bool started;
    struct stream *default_queue;
    struct user_stream *legacy_stream;
    struct device_services *services;
};

struct context *context_create(struct runtime *runtime, struct device *device);
void context_start(struct context *context);
// Whether the program's handle is one.
bool context_exists(const struct runtime *runtime, const void *handle);
// Frees all that it owns, and leaves it inactive.
void context_reset(struct call *call, struct context *context);

// Ends a call that waited or queried: prints kernels' output and returns any kernel's fault.
cuda_status notice_progress(struct context *context);
cuda_status context_wait(struct context *context);
// The same for a call whose purpose is to wait, which no capture of the context survives.
cuda_status context_synchronize(struct call *call, struct context *context);
// ... and for one that waits before it frees something.
cuda_status synchronize_device(struct call *call);

unsigned context_flags(const struct context *context);
cuda_status context_set_flags(struct call *call, struct context *context, unsigned flags);
cuda_status context_get_limit(struct call *call, size_t *result, enum cudaLimit limit);
cuda_status context_set_limit(struct call *call, enum cudaLimit limit, size_t value);
cuda_status context_set_cache_preference(struct call *call, enum cudaFuncCache preference);
cuda_status context_set_peer_access(struct call *call, int peer, bool enables, unsigned flags);
