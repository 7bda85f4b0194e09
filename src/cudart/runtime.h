// The state that the runtime's calls share, and how a call begins and fails.
//
// CUDA's interface has no context argument, so this room alone keeps its state in globals.
#pragma once

#include "cudart/api.h"
#include "engine/host_observer.h"
#include "engine/streams.h"
#include "protocol/diagnostic.h"
#include "protocol/settings.h"

#include <pthread.h>
#include <stdatomic.h>

struct runtime {
    const struct settings *settings;
    struct sink *sink;
    struct host_observer observer; // all zeros if nothing observes
    bool observed;
    struct heddle_device device;
    unsigned threads;
    _Atomic bool serves_cuda_12;

    // Made by the first call that needs more than the device's description.
    struct memory *_Atomic memory;
    struct streams *streams;
    struct workers *workers;
    struct cache *cache;
    struct device_services *services;

    // A kernel's fault skips all later work at once. The program learns of it when it next waits
    // or queries, as on a GPU; from then on it is sticky, and every call returns it.
    _Atomic cudaError_t fault, sticky;
    _Atomic uint32_t stack_bytes;
    _Atomic unsigned launches_running, launches_polling;
    _Atomic int interrupting_signal;
    const char *_Atomic last_words; // those of the kernel that was launched last
    _Atomic uint64_t stop_launches_until_ns;
};

extern struct runtime runtime;

enum { DEFAULT_STACK_BYTES = 1024 };

struct calling_thread {
    bool entered_per_thread; // first: entries.c sets it from assembly
    bool per_thread;         // in this call, stream 0 means the thread's own default stream
    bool in_callback;
    const char *call;
    cudaError_t last_error;
};

extern _Thread_local struct calling_thread calling_thread
    __attribute__((tls_model("initial-exec")));

// Returns from the function unless the step succeeds.
#define TRY(step)                                                                                  \
    do {                                                                                           \
        cudaError_t step_error = (step);                                                           \
        if (step_error != cudaSuccess) return step_error;                                          \
    } while (0)

// An api_NAME function begins with one of these. The first is for calls that need no more than the
// device's description, and work after a fault.
#define ENTER_QUERY() name_call(__func__ + sizeof "api")
#define ENTER() TRY(enter_call(__func__ + sizeof "api"))
void name_call(const char *name);
cudaError_t enter_call(const char *name);
void describe_call(struct host_call *call);

// Each makes `code` the thread's last error, tells the observer, and returns it.
PRINTF_LIKE(2) cudaError_t fail(cudaError_t code, const char *format, ...);
cudaError_t fail_with(struct host_failure failure);
// For what CUDA can do and Heddle cannot: the command will exit 125. `what` is a noun phrase.
cudaError_t fail_unsupported(const char *what, const char *help);
// The same for an error that says it all.
cudaError_t fail_as_heddle(cudaError_t code, const struct error *error, const char *kernel);

// Fails the call with cudaErrorInvalidValue unless the condition holds, or the pointer is set.
#define REQUIRE(condition, ...)                                                                    \
    TRY((condition) ? cudaSuccess : fail(cudaErrorInvalidValue, __VA_ARGS__))
#define REQUIRE_POINTER(pointer) REQUIRE(pointer, "the argument for the %s is null", #pointer)
cudaError_t check_device(int device);
uint64_t device_memory_bytes(void);

// Names the latest kernel to the command. Safe in a signal handler.
void tell_last_kernel(void);

// Ends a call that waited or queried: prints kernels' output and returns any kernel's fault.
cudaError_t notice_progress(void);
cudaError_t synchronize_device(void);
