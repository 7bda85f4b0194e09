// The rows of the runtime API. See api/entry.h.
#pragma once

#include "api/entry.h"

enum { NEWEST_CUDA_12 = 12090 };

cuda_status cudart_enter(struct call *call, const char *name, enum entry_needs needs);
const char *cudart_status_name(cuda_status status);

// Keeps an error for cudaGetLastError.
static inline cuda_status cudart_leave(cuda_status status) {
    if (status && status != cudaErrorNotReady) api_thread.last_error = status;
    return status;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` come in their own.
#define CUDART_FUNCTION(function, name, needs, parameters, work)                                   \
    static cudaError_t function parameters {                                                       \
        struct call begun, *call = &begun;                                                         \
        api_note_frame(__builtin_dwarf_cfa());                                                     \
        cuda_status refusal = cudart_enter(call, name, needs);                                     \
        return cudart_leave(api_leave(call, refusal ? refusal : (work)));                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define ENTRY_NEEDING(needs, name, parameters, work)                                               \
    static __typeof__(name) entry_##name;                                                          \
    CUDART_FUNCTION(entry_##name, #name, needs, parameters, work)                                  \
    ENTRY_ROW(name, #name, entry_##name, 0)

#define ENTRY(...) ENTRY_NEEDING(NEEDS_CONTEXT, __VA_ARGS__)
#define QUERY(...) ENTRY_NEEDING(NEEDS_DESCRIPTION, __VA_ARGS__)
#define ENTRY_ANYWHERE(...) ENTRY_NEEDING(NEEDS_CONTEXT_ANYWHERE, __VA_ARGS__)
// For a function that is written out, since it returns no status or must leave the last error be.
#define EXPORT(name, function) ENTRY_ROW(name, #name, function, 0)

// Fills the cudaDeviceProp of CUDA `major`.
cuda_status cudart_device_properties(struct call *call, void *result, int device, unsigned major);
