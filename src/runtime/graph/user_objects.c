// The program's own objects, which graphs keep alive.
#include "runtime/graph/calls.h"
#include "runtime/graph/graph.h"
#include "runtime/handles.h"

#include <stdlib.h>

struct user_object {
    struct holding holding;
    cudaUserObject_t handle;
    cudaHostFn_t destroy;
    void *pointer;
};

static void destroy_user_object(struct holding *holding) {
    struct user_object *object = (struct user_object *)holding;
    handle_destroy(object->handle);
    object->destroy(object->pointer);
    free(object);
}

cuda_status runtime_user_object_create(struct call *call, cudaUserObject_t *result, void *pointer,
                                       cudaHostFn_t destructor, unsigned count, unsigned flags) {
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(destructor);
    REQUIRE(count && flags == cudaUserObjectNoDestructorSync,
            "the object needs a reference, and the flag cudaUserObjectNoDestructorSync");
    struct user_object *object = allocate_zeroed(1, sizeof *object);
    *object = (struct user_object){{count, destroy_user_object}, NULL, destructor, pointer};
    *result = object->handle = handle_create(NULL, HANDLE_USER_OBJECT, object);
    return cudaSuccess;
}

cuda_status runtime_user_object_retain(struct call *call, cudaUserObject_t handle, unsigned count) {
    struct holding *object;
    TRY(handle_get(call, HANDLE_USER_OBJECT, handle, &object));
    REQUIRE(count, "the count is zero");
    object->references += count;
    return cudaSuccess;
}

cuda_status runtime_user_object_release(struct call *call, cudaUserObject_t handle,
                                        unsigned count) {
    struct holding *object;
    TRY(handle_get(call, HANDLE_USER_OBJECT, handle, &object));
    REQUIRE(count && count <= object->references, "the object does not have %u references", count);
    object->references -= count - 1;
    holding_release(object);
    return cudaSuccess;
}

cuda_status runtime_graph_retain_user_object(struct call *call, cudaGraph_t graph_handle,
                                             cudaUserObject_t handle, unsigned count,
                                             unsigned flags) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct holding *object;
    TRY(graph_get(call, graph_handle, &graph));
    TRY(handle_get(call, HANDLE_USER_OBJECT, handle, &object));
    REQUIRE(count && flags <= cudaGraphUserObjectMove,
            "the count is zero, or %#x is no flag of this call", flags);
    for (unsigned i = 0; i < count; i++) graph_hold(graph, object);
    if (flags & cudaGraphUserObjectMove) object->references -= count;
    return cudaSuccess;
}

cuda_status runtime_graph_release_user_object(struct call *call, cudaGraph_t graph_handle,
                                              cudaUserObject_t handle, unsigned count) {
    LOCK_GRAPHS();
    struct graph *graph;
    struct holding *object;
    TRY(graph_get(call, graph_handle, &graph));
    TRY(handle_get(call, HANDLE_USER_OBJECT, handle, &object));
    for (size_t i = graph->holdings.count; count && i-- > 0;) {
        if (graph->holdings.items[i] != object) continue;
        graph->holdings.items[i] = graph->holdings.items[--graph->holdings.count];
        holding_release(object);
        count--;
    }
    return cudaSuccess;
}
