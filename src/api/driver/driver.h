// The rows of the driver API. See api/entry.h.
//
// A row gives the function's plain name. cuda.h turns that into the symbol of its newest version.
#pragma once

#include "api/entry.h"

#include <cuda.h>

cuda_status driver_enter(struct call *call, const char *name, enum entry_needs needs,
                         bool needs_current);
CUresult driver_result(cuda_status status);
const char *driver_status_name(cuda_status status);

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` come in their own.
#define DRIVER_FUNCTION(function, name, needs, needs_current, parameters, work)                    \
    static CUresult function parameters {                                                          \
        struct call begun, *call = &begun;                                                         \
        api_note_frame(__builtin_dwarf_cfa());                                                     \
        cuda_status refusal = driver_enter(call, name, needs, needs_current);                      \
        return driver_result(api_leave(call, refusal ? refusal : (work)));                         \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define DRIVER_ROW(symbol, ...)                                                                    \
    DRIVER_FUNCTION(entry_##symbol, __VA_ARGS__)                                                   \
    ENTRY_ROW(symbol, #symbol, entry_##symbol, 0)
#define CHECKED_ROW(symbol, ...)                                                                   \
    static __typeof__(symbol) entry_##symbol;                                                      \
    DRIVER_ROW(symbol, __VA_ARGS__)
#define NEWEST_ROW(symbol, ...) CHECKED_ROW(symbol, __VA_ARGS__)

#define ENTRY(name, ...) NEWEST_ROW(name, #name, NEEDS_CONTEXT, true, __VA_ARGS__)
// For a call whose handles say where it works, so that the thread needs no context.
#define ENTRY_BY_HANDLE(name, ...) NEWEST_ROW(name, #name, NEEDS_CONTEXT, false, __VA_ARGS__)
#define ENTRY_NEEDING(needs, name, ...) NEWEST_ROW(name, #name, needs, false, __VA_ARGS__)
#define QUERY(name, ...) NEWEST_ROW(name, #name, NEEDS_DESCRIPTION, false, __VA_ARGS__)
// For an earlier version, by its symbol, which the header no longer declares.
#define OLDER(symbol, ...)                                                                         \
    DRIVER_FUNCTION(older_##symbol, #symbol, NEEDS_CONTEXT, false, __VA_ARGS__)                    \
    ENTRY_ROW(older_##symbol, #symbol, older_##symbol, 0)

// The runtime's twin of one of the driver's types, which NVIDIA lays out alike.
#define AS(type, pointer)                                                                          \
    ((void)sizeof(char[sizeof(type) == sizeof *(pointer) ? 1 : -1]), (type *)(pointer))

// `result` counts bytes along x.
cuda_status driver_read_copy(struct call *call, const CUDA_MEMCPY3D *copy,
                             struct cudaMemcpy3DParms *result);
