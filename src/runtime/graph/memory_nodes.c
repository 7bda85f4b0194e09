// The memory of graphs' allocation nodes.
#include "runtime/graph/calls.h"
#include "runtime/graph/graph.h"
#include "runtime/memory/memory.h"

#include <stdlib.h>

// It has its address from the making of its node, and is live from that node's run until freed.
struct graph_memory {
    struct allocation_owner owner;
    struct holding holding; // being live counts as one reference
    struct allocation *allocation;
    struct host_call call;
    _Atomic bool live;
    const struct graph *graph; // the one that allocates it; only compared
    bool outlives_graph;       // that graph does not free it
};

struct memory_operation {
    struct stream_operation operation;
    struct graph_memory *memory;
    bool is_foreign; // another graph allocates it
};

static struct device *device_of(const struct allocation *allocation) {
    return &allocation->context->runtime->devices[allocation->device];
}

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

static void release_memory(struct allocation *allocation, const struct host_call *site) {
    struct context *context = allocation->context;
    struct graph_memory *memory = allocation->owner;
    if (!atomic_exchange(&memory->live, false)) return;
    if (context->runtime->observer.freeing)
        context->runtime->observer.freeing(context->runtime->observer.context, site, allocation);
    device_of(allocation)->graph_bytes -= allocation->size;
    holding_release(&memory->holding);
}

static enum work_pace note_submission(struct stream_operation *operation) {
    ((struct memory_operation *)operation)->memory->owner.taken =
        operation->kind->node_type == cudaGraphNodeTypeMemAlloc;
    return WORK_QUICK;
}

static void run_allocation(struct stream_operation *operation, const struct work_order *order) {
    struct context *context = operation->context;
    struct graph_memory *memory = ((struct memory_operation *)operation)->memory;
    (void)order;
    if (atomic_exchange(&memory->live, true)) return;
    memory->holding.references++;
    if (context->runtime->observer.allocated)
        context->runtime->observer.allocated(context->runtime->observer.context, &memory->call,
                                             memory->allocation);
    uint64_t size = memory->allocation->size;
    struct device *device = device_of(memory->allocation);
    raise_to(&device->graph_footprint, atomic_fetch_add(&device->graph_bytes, size) + size);
    raise_to(&device->largest_graph_footprint, device->graph_footprint);
}

static void run_free(struct stream_operation *operation, const struct work_order *order) {
    struct graph_memory *memory = ((struct memory_operation *)operation)->memory;
    allocation_release_in_stream(memory->allocation, &operation->call, order);
}

static const struct operation_kind allocation_kind = {cudaGraphNodeTypeMemAlloc, run_allocation,
                                                      .pace = note_submission};
static const struct operation_kind free_kind = {cudaGraphNodeTypeMemFree, run_free,
                                                .pace = note_submission};

static struct stream_operation *create_operation(struct call *call,
                                                 const struct operation_kind *kind,
                                                 struct graph *graph, struct graph_memory *memory) {
    struct memory_operation *operation = operation_create(call, kind, sizeof *operation);
    operation->memory = memory;
    operation->is_foreign = memory->graph != graph;
    graph_hold(graph, &memory->holding);
    return &operation->operation;
}

static struct graph_memory *memory_of(const struct graph_node *node) {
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
static struct graph_memory *reusable_memory(const struct graph_node *node, size_t size) {
    struct graph *graph = node->graph;
    bool *earlier = allocate_zeroed(graph->nodes.count, sizeof *earlier);
    earlier[node->index] = true;
    graph_mark_ancestors(graph, earlier);
    struct graph_memory *found = NULL;
    for (size_t i = graph->nodes.count; !found && i-- > 0;) {
        const struct graph_node *other = graph->nodes.items[i];
        struct graph_memory *memory = memory_of(other);
        if (other->type == cudaGraphNodeTypeMemFree && earlier[i] &&
            memory->allocation->size == size && is_done_with(graph, memory, earlier))
            found = memory;
    }
    free(earlier);
    return found;
}

static cuda_status create_memory(struct call *call, size_t size, int device,
                                 struct graph_memory **result) {
    struct graph_memory *memory = *result = allocate_zeroed(1, sizeof *memory);
    memory->owner.release = release_memory;
    memory->owner.is_graph = true;
    memory->holding.destroy = destroy_memory;
    describe_call(call, &memory->call);
    struct call on_device = *call;
    if (call->context->device->ordinal != (unsigned)device)
        on_device.context = call->runtime->devices[device].primary;
    cuda_status code = allocation_create(
        &on_device, &(struct allocation){.size = size, .kind = MEMORY_DEVICE, .owner = memory},
        &memory->allocation);
    if (code)
        free(memory);
    else if (call->runtime->observer.freeing)
        call->runtime->observer.freeing(call->runtime->observer.context, NULL, memory->allocation);
    return code;
}

cuda_status graph_allocation_prepare(struct call *call, struct graph_node *node,
                                     struct cudaMemAllocNodeParamsV2 *parameters,
                                     struct stream_operation **operation) {
    struct cudaMemLocation location = parameters->poolProps.location;
    REQUIRE(parameters->bytesize, "an allocation node needs a size");
    REQUIRE(parameters->poolProps.allocType == cudaMemAllocationTypePinned &&
                location.type == cudaMemLocationTypeDevice &&
                (unsigned)location.id < call->runtime->device_count,
            "the node's poolProps must name pinned memory on a device");
    REQUIRE_ELSE(cudaErrorNotSupported, !node->graph->parent,
                 "a child graph cannot gain memory nodes");
    struct graph_memory *memory = reusable_memory(node, parameters->bytesize);
    if (!memory) TRY(create_memory(call, parameters->bytesize, location.id, &memory));
    memory->graph = node->graph;
    memory->outlives_graph = true;
    parameters->dptr = (void *)memory->allocation->address;
    *operation = create_operation(call, &allocation_kind, node->graph, memory);
    return cudaSuccess;
}

cuda_status graph_free_prepare(struct call *call, struct graph *graph, void *address,
                               struct stream_operation **operation) {
    struct allocation *allocation;
    TRY(allocation_to_free(call, address, 1 << MEMORY_DEVICE, &allocation));
    const struct allocation_owner *owner = allocation->owner;
    REQUIRE(owner && owner->is_graph,
            "a graph can free only what a graph allocates, which %p is not", address);
    struct graph_memory *memory = allocation->owner;
    bool repeats = !memory->outlives_graph;
    if (memory->graph != graph)
        FOR_EACH_ITEM (node, &graph->nodes) repeats |= memory_of(*node) == memory;
    REQUIRE(!repeats, "a graph frees %p already", address);
    memory->outlives_graph = memory->graph != graph;
    *operation = create_operation(call, &free_kind, graph, memory);
    return cudaSuccess;
}

const struct allocation *graph_memory_of(const struct stream_operation *operation) {
    return ((const struct memory_operation *)operation)->memory->allocation;
}

cuda_status graph_check_memory(struct call *call, const struct graph *graph, bool frees_first) {
    FOR_EACH_ITEM (item, &graph->nodes) {
        const struct graph_node *node = *item;
        const struct graph_memory *memory = memory_of(node);
        if (node->type == cudaGraphNodeTypeMemAlloc)
            REQUIRE(frees_first || !memory->owner.taken,
                    "what the graph's last launch allocated has not been freed");
        else if (memory && ((struct memory_operation *)node->operation)->is_foreign)
            REQUIRE(memory->owner.taken, "the graph frees memory that is not allocated now");
    }
    return cudaSuccess;
}

cuda_status runtime_device_graph_mem_trim(struct call *call, int device) {
    TRY(check_device(call, device));
    struct device *state = &call->runtime->devices[device];
    state->graph_footprint = state->graph_bytes;
    return cudaSuccess;
}

static bool is_peak(enum cudaGraphMemAttributeType attribute) {
    return attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
}

cuda_status runtime_device_get_graph_mem_attribute(struct call *call, int device,
                                                   enum cudaGraphMemAttributeType attribute,
                                                   void *result) {
    TRY(check_device(call, device));
    REQUIRE_POINTER(result);
    REQUIRE(attribute <= cudaGraphMemAttrReservedMemHigh, "%d is not such an attribute", attribute);
    const struct device *state = &call->runtime->devices[device];
    *(uint64_t *)result =
        round_up(is_peak(attribute) ? state->largest_graph_footprint : state->graph_footprint,
                 RESERVATION_BYTES);
    return cudaSuccess;
}

cuda_status runtime_device_set_graph_mem_attribute(struct call *call, int device,
                                                   enum cudaGraphMemAttributeType attribute,
                                                   void *value) {
    TRY(check_device(call, device));
    REQUIRE(is_peak(attribute) && value && !*(uint64_t *)value, "only a peak can be set, to 0");
    struct device *state = &call->runtime->devices[device];
    state->largest_graph_footprint = state->graph_footprint;
    return cudaSuccess;
}
