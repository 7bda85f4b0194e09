// What graphs keep alive: the memory of their allocation nodes, and the program's own objects.
#include "cudart/graph.h"
#include "cudart/handles.h"
#include "cudart/memory.h"

#include <stdlib.h>

// It has its address from the making of its node, and is live from that node's run until freed.
struct graph_memory {
    struct allocation_owner owner;
    struct holding holding; // being live counts as one reference
    struct allocation *allocation;
    struct host_call call;
    _Atomic bool live;
};

struct memory_operation {
    struct operation operation;
    struct graph_memory *memory;
};

// The footprint is the most that was live at once since the last trim.
static _Atomic uint64_t live_bytes, footprint, largest_footprint;

static void raise_to(_Atomic uint64_t *peak, uint64_t value) {
    for (uint64_t old = *peak; old < value && !atomic_compare_exchange_weak(peak, &old, value);)
        continue;
}

static void destroy_memory(struct holding *holding) {
    struct graph_memory *memory =
        (struct graph_memory *)((char *)holding - offsetof(struct graph_memory, holding));
    allocation_destroy(memory->allocation, &memory->call);
    free(memory);
}

static void release_memory(struct allocation *allocation, const struct host_call *call) {
    struct graph_memory *memory = allocation->owner;
    if (!atomic_exchange(&memory->live, false)) return;
    if (runtime.observer.freeing)
        runtime.observer.freeing(runtime.observer.context, call, allocation);
    live_bytes -= allocation->size;
    holding_release(&memory->holding);
}

static enum work_pace note_submission(struct operation *operation) {
    ((struct memory_operation *)operation)->memory->owner.taken =
        operation->kind->node_type == cudaGraphNodeTypeMemAlloc;
    return WORK_QUICK;
}

static void run_allocation(struct operation *operation, const struct work_order *order) {
    struct graph_memory *memory = ((struct memory_operation *)operation)->memory;
    (void)order;
    if (atomic_exchange(&memory->live, true)) return;
    memory->holding.references++;
    if (runtime.observer.allocated)
        runtime.observer.allocated(runtime.observer.context, &memory->call, memory->allocation);
    uint64_t size = memory->allocation->size;
    raise_to(&footprint, atomic_fetch_add(&live_bytes, size) + size);
    raise_to(&largest_footprint, footprint);
}

static void run_free(struct operation *operation, const struct work_order *order) {
    struct graph_memory *memory = ((struct memory_operation *)operation)->memory;
    allocation_release_in_stream(memory->allocation, &operation->call, order);
}

static const struct operation_kind allocation_kind = {cudaGraphNodeTypeMemAlloc, run_allocation,
                                                      .pace = note_submission};
static const struct operation_kind free_kind = {cudaGraphNodeTypeMemFree, run_free,
                                                .pace = note_submission};

static struct operation *create_operation(const struct operation_kind *kind, struct graph *graph,
                                          struct graph_memory *memory) {
    struct memory_operation *operation = operation_create(kind, sizeof *operation);
    operation->memory = memory;
    graph_hold(graph, &memory->holding);
    return &operation->operation;
}

static struct graph_memory *memory_of(const struct node *node) {
    bool has_memory =
        node->type == cudaGraphNodeTypeMemAlloc || node->type == cudaGraphNodeTypeMemFree;
    return has_memory && node->operation ? ((struct memory_operation *)node->operation)->memory
                                         : NULL;
}

// Whether the graph frees the memory as often as it allocates it, all within the marked nodes.
static bool is_done_with(const struct graph *graph, const struct graph_memory *memory,
                         const bool *marks) {
    int balance = 0;
    FOR_EACH_ITEM (node, &graph->nodes) {
        if (memory_of(*node) != memory) continue;
        if (!marks[(*node)->index]) return false;
        balance += (*node)->type == cudaGraphNodeTypeMemAlloc ? 1 : -1;
    }
    return balance == 0;
}

// As on a GPU, a node takes over memory whose use has ended before it starts.
static struct graph_memory *reusable_memory(const struct node *node, size_t size) {
    struct graph *graph = node->graph;
    bool *earlier = allocate_zeroed(graph->nodes.count, sizeof *earlier);
    earlier[node->index] = true;
    graph_mark_ancestors(graph, earlier);
    struct graph_memory *found = NULL;
    for (size_t i = graph->nodes.count; !found && i-- > 0;) {
        const struct node *other = graph->nodes.items[i];
        struct graph_memory *memory = memory_of(other);
        if (other->type == cudaGraphNodeTypeMemFree && earlier[i] &&
            memory->allocation->size == size && is_done_with(graph, memory, earlier))
            found = memory;
    }
    free(earlier);
    return found;
}

static cudaError_t create_memory(size_t size, struct graph_memory **result) {
    struct graph_memory *memory = *result = allocate_zeroed(1, sizeof *memory);
    memory->owner.release = release_memory;
    memory->owner.is_graph = true;
    memory->holding.destroy = destroy_memory;
    describe_call(&memory->call);
    cudaError_t code = allocation_create(
        &(struct allocation){.size = size, .kind = MEMORY_DEVICE, .owner = memory},
        &memory->allocation);
    if (code)
        free(memory);
    else if (runtime.observer.freeing)
        runtime.observer.freeing(runtime.observer.context, NULL, memory->allocation);
    return code;
}

cudaError_t graph_allocation_prepare(struct node *node, size_t size, void **address,
                                     struct operation **operation) {
    REQUIRE(size, "an allocation node needs a size");
    struct graph_memory *memory = reusable_memory(node, size);
    if (!memory) TRY(create_memory(size, &memory));
    *address = (void *)memory->allocation->address;
    *operation = create_operation(&allocation_kind, node->graph, memory);
    return cudaSuccess;
}

cudaError_t graph_free_prepare(struct graph *graph, void *address, struct operation **operation) {
    struct allocation *allocation;
    TRY(allocation_to_free(address, 1 << MEMORY_DEVICE, &allocation));
    const struct allocation_owner *owner = allocation->owner;
    REQUIRE(owner && owner->is_graph,
            "a graph can free only what a graph allocates, which %p is not", address);
    *operation = create_operation(&free_kind, graph, allocation->owner);
    return cudaSuccess;
}

const struct allocation *graph_memory_of(const struct operation *operation) {
    return ((const struct memory_operation *)operation)->memory->allocation;
}

cudaError_t graph_check_memory_free(const struct graph *graph) {
    FOR_EACH_ITEM (node, &graph->nodes) {
        if ((*node)->type != cudaGraphNodeTypeMemAlloc) continue;
        REQUIRE(!memory_of(*node)->owner.taken,
                "what the graph's last launch allocated has not been freed");
    }
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGraphMemTrim(int device) {
    ENTER();
    TRY(check_device(device));
    footprint = live_bytes;
    return cudaSuccess;
}

static bool is_peak(enum cudaGraphMemAttributeType attribute) {
    return attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
}

cudaError_t api_cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute,
                                               void *result) {
    ENTER();
    TRY(check_device(device));
    REQUIRE_POINTER(result);
    REQUIRE(attribute <= cudaGraphMemAttrReservedMemHigh, "%d is not such an attribute", attribute);
    *(uint64_t *)result = is_peak(attribute) ? largest_footprint : footprint;
    return cudaSuccess;
}

cudaError_t api_cudaDeviceSetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute,
                                               void *value) {
    ENTER();
    TRY(check_device(device));
    REQUIRE(is_peak(attribute) && value && !*(uint64_t *)value, "only a peak can be set, to 0");
    largest_footprint = footprint;
    return cudaSuccess;
}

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

cudaError_t api_cudaUserObjectCreate(cudaUserObject_t *result, void *pointer,
                                     cudaHostFn_t destructor, unsigned count, unsigned flags) {
    ENTER();
    REQUIRE_POINTER(result);
    REQUIRE_POINTER(destructor);
    REQUIRE(count && flags == cudaUserObjectNoDestructorSync,
            "the object needs a reference, and the flag cudaUserObjectNoDestructorSync");
    struct user_object *object = allocate_zeroed(1, sizeof *object);
    *object = (struct user_object){{count, destroy_user_object}, NULL, destructor, pointer};
    *result = object->handle = handle_create(HANDLE_USER_OBJECT, object);
    return cudaSuccess;
}

cudaError_t api_cudaUserObjectRetain(cudaUserObject_t handle, unsigned count) {
    ENTER();
    struct holding *object;
    TRY(handle_get(HANDLE_USER_OBJECT, handle, &object));
    object->references += count;
    return cudaSuccess;
}

cudaError_t api_cudaUserObjectRelease(cudaUserObject_t handle, unsigned count) {
    ENTER();
    struct holding *object;
    TRY(handle_get(HANDLE_USER_OBJECT, handle, &object));
    REQUIRE(count && count <= object->references, "the object does not have %u references", count);
    object->references -= count - 1;
    holding_release(object);
    return cudaSuccess;
}

cudaError_t api_cudaGraphRetainUserObject(cudaGraph_t graph_handle, cudaUserObject_t handle,
                                          unsigned count, unsigned flags) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    struct holding *object;
    TRY(graph_get(graph_handle, &graph));
    TRY(handle_get(HANDLE_USER_OBJECT, handle, &object));
    for (unsigned i = 0; i < count; i++) graph_hold(graph, object);
    if (flags & cudaGraphUserObjectMove) object->references -= count;
    return cudaSuccess;
}

cudaError_t api_cudaGraphReleaseUserObject(cudaGraph_t graph_handle, cudaUserObject_t handle,
                                           unsigned count) {
    ENTER();
    LOCK_GRAPHS();
    struct graph *graph;
    struct holding *object;
    TRY(graph_get(graph_handle, &graph));
    TRY(handle_get(HANDLE_USER_OBJECT, handle, &object));
    for (size_t i = graph->holdings.count; count && i-- > 0;) {
        if (graph->holdings.items[i] != object) continue;
        graph->holdings.items[i] = graph->holdings.items[--graph->holdings.count];
        holding_release(object);
        count--;
    }
    REQUIRE(!count, "the graph does not hold that many references");
    return cudaSuccess;
}
