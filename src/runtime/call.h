// One call of an API, which is handed down to all that serves it, and how such a call fails.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include "runtime/context.h"

#include <cuda_runtime_api.h>

#if CUDART_VERSION < 13000
#error "Building Heddle takes the headers of CUDA 13 or later. It then runs CUDA 12's programs too."
#endif

// How an API words its answers.
struct dialect {
    const char *(*status_name)(cuda_status status);
    cuda_status bad_shape;      // for a launch with too many threads or blocks
    bool streams_choose_device; // a launch runs where its stream is, whatever device is current
};

struct call {
    struct runtime *runtime;
    struct context *context; // the calling thread's current one
    const struct dialect *dialect;
    const char *name;
    bool lacks_context; // the thread has none, and `context` only stands in
    bool per_thread;    // stream 0 means the thread's own default stream
};

// Returns from the function unless the step succeeds.
#define TRY(step)                                                                                  \
    do {                                                                                           \
        cuda_status step_status = (step);                                                          \
        if (step_status != cudaSuccess) return step_status;                                        \
    } while (0)

void describe_call(const struct call *call, struct host_call *site);

// Each tells the observer of the program's mistake, and returns `code`.
PRINTF_LIKE(3) cuda_status fail(const struct call *call, cuda_status code, const char *format, ...);
cuda_status fail_with(const struct call *call, struct host_failure failure);
// For what CUDA can do and Heddle cannot: the command will exit 125. `what` is a noun phrase.
cuda_status fail_unsupported(const struct call *call, const char *what, const char *help);
// The same for an error that says it all.
cuda_status fail_as_heddle(const struct call *call, cuda_status code, const struct error *error,
                           const char *kernel);

// Each returns from a function that has a `call`, unless the condition holds or the pointer is set.
#define REQUIRE_ELSE(code, condition, ...)                                                         \
    TRY((condition) ? cudaSuccess : fail(call, code, __VA_ARGS__))
#define REQUIRE(condition, ...) REQUIRE_ELSE(cudaErrorInvalidValue, condition, __VA_ARGS__)
#define REQUIRE_POINTER(pointer) REQUIRE(pointer, "the argument for the %s is null", #pointer)

// For a call whose whole work is to hand out a number.
cuda_status answer(const struct call *call, int *result, int value);
cuda_status check_device(const struct call *call, int device);
cuda_status check_has_context(const struct call *call);
