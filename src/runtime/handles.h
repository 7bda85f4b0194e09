// The opaque handles that the program holds. A stale or made-up one is recognised, never followed.
#pragma once

#include "runtime/call.h"

enum handle_kind {
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_ARRAY,
    HANDLE_MIPMAPPED_ARRAY,
    HANDLE_TEXTURE, // never handed out: it lets a reset find the descriptions
    HANDLE_POOL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXECUTABLE,
    HANDLE_USER_OBJECT,
    HANDLE_BACKING,
    HANDLE_LINK,
    HANDLE_LIBRARY, // or a module of the driver API
};

// Handles are names within the process. One without an owner outlives every reset.
void *handle_create(const struct context *owner, enum handle_kind kind, void *object);
void handle_destroy(const void *handle);
// Null unless the handle is live and of that kind.
void *handle_find(enum handle_kind kind, const void *handle);
// The same, but fails the call. `object` is the address of a pointer.
cuda_status handle_get(struct call *call, enum handle_kind kind, const void *handle, void *object);
// Calls `visit`, which may destroy handles, with each live object of the kind that the context
// owns.
void handles_visit(const struct context *owner, enum handle_kind kind, void (*visit)(void *object));
