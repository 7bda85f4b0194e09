// The opaque handles that the program holds. A stale or made-up one is recognised, never followed.
#pragma once

#include "cudart/runtime.h"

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
    HANDLE_LIBRARY,
};

void *handle_create(enum handle_kind kind, void *object);
void handle_destroy(const void *handle);
// Null unless the handle is live and of that kind.
void *handle_find(enum handle_kind kind, const void *handle);
// The same, but fails the call. `object` is the address of a pointer.
cudaError_t handle_get(enum handle_kind kind, const void *handle, void *object);
// Calls `visit`, which may destroy handles, with each live object of the kind.
void handles_visit(enum handle_kind kind, void (*visit)(void *object));
