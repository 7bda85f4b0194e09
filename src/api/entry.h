// How an entry point is defined: a row that gives its name, its parameters and its work.
//
// The work is an expression that may use `call`. The compiler holds the parameters to the toolkit's
// prototype, and the linker gathers the rows for api_find.
#pragma once

#include "api/api.h"
#include "runtime/call.h"

// What a call needs before its work can begin.
enum entry_needs {
    NEEDS_NOTHING,
    NEEDS_DESCRIPTION,     // no more than that of the devices, so it works after a fault
    NEEDS_MEMORY,          // a context that has started, even if it has faulted
    NEEDS_CONTEXT,         // one that has no sticky error either
    NEEDS_CONTEXT_ANYWHERE // the same, but it may be made inside a callback
};

struct entry_row {
    const char *symbol;
    api_function *function;
    const char *alias; // in place of a function, the symbol whose function serves
    unsigned major;    // the only version of CUDA that it serves, or 0
};

#define ENTRY_ROW(identifier, symbol, function, major)                                             \
    __attribute__((used, section("heddle_entries"),                                                \
                   aligned(8))) static const struct entry_row row_##identifier = {                 \
        symbol, (api_function *)(function), NULL, major}
#define ENTRY_ALIAS(symbol, alias, major)                                                          \
    __attribute__((used, section("heddle_entries"),                                                \
                   aligned(8))) static const struct entry_row row_##symbol = {#symbol, NULL,       \
                                                                              alias, major}

// What the APIs keep for each thread of the program.
struct api_thread {
    bool entered_per_thread; // first: entries.c sets it from assembly
    cuda_status last_error;
    struct context *context; // null until the thread has one
};

extern _Thread_local struct api_thread api_thread __attribute__((tls_model("initial-exec")));

struct runtime *api_runtime(void);
// Whether the program's runtime API is CUDA 12's.
bool api_serves_cuda_12(void);
// A call with the thread's context, or else the first device's primary one.
struct call api_call(const char *name, const struct dialect *dialect);
// What both APIs check, once the call has its context.
cuda_status api_admit(struct call *call, enum entry_needs needs);
void api_note_frame(const void *frame);
cuda_status api_leave(const struct call *call, cuda_status status);
// Whether cuInit or any call of the runtime API has been made.
extern _Atomic bool api_initialized;

// What cuGetProcAddress and cudaGetDriverEntryPoint do.
cuda_status driver_find_function(struct call *call, const char *name, void **result, int version,
                                 uint64_t flags, int *outcome);
