// Stream capture: the work given to a stream, and to those that wait for it, becomes a graph.
#include "runtime/graph/graph.h"
#include "runtime/handles.h"
#include "runtime/memory/transfers.h"
#include "runtime/stream/calls.h"

#include <stdlib.h>

struct capture {
    uint64_t id;
    cudaGraph_t graph;
    bool owns_graph, spoilt;
    struct capture_point abandoned; // where streams stood that were destroyed meanwhile
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    LIST_OF(struct user_stream *) streams; // the first began it
    struct capture *next;
};

static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

static cuda_status spoil(struct call *call, struct capture *capture, cuda_status code,
                         const char *cause) {
    capture->spoilt = true;
    return fail(call, code, "%s", cause);
}

cuda_status check_safe_during_capture(struct call *call) {
    if (!call->runtime->captures || thread_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
    LOCK_GRAPHS();
    for (struct capture *capture = call->runtime->captures; capture; capture = capture->next) {
        bool forbids = pthread_equal(capture->thread, pthread_self())
                           ? capture->mode != cudaStreamCaptureModeRelaxed
                           : capture->mode == cudaStreamCaptureModeGlobal &&
                                 thread_mode == cudaStreamCaptureModeGlobal;
        if (forbids)
            return spoil(call, capture, cudaErrorStreamCaptureUnsupported,
                         "this call cannot be made while a stream is being captured");
    }
    return cudaSuccess;
}

static struct capture *capture_in(const struct context *context, bool only_blocking) {
    for (struct capture *capture = context->runtime->captures; capture; capture = capture->next)
        FOR_EACH_ITEM (stream, &capture->streams)
            if ((*stream)->context == context &&
                !(only_blocking && (*stream)->flags & cudaStreamNonBlocking))
                return capture;
    return NULL;
}

cuda_status check_context_not_capturing(struct call *call, const struct context *context) {
    if (!call->runtime->captures) return cudaSuccess;
    LOCK_GRAPHS();
    struct capture *capture = capture_in(context, false);
    if (!capture) return cudaSuccess;
    return spoil(call, capture, cudaErrorStreamCaptureUnsupported,
                 "this call would wait for a stream that is being captured");
}

bool graph_is_being_captured(const struct runtime *runtime, cudaGraph_t graph) {
    for (const struct capture *capture = runtime->captures; capture; capture = capture->next)
        if (capture->graph == graph && capture->owns_graph) return true;
    return false;
}

cuda_status check_legacy_stream_free(struct call *call) {
    if (!call->runtime->captures) return cudaSuccess;
    LOCK_GRAPHS();
    struct capture *capture = capture_in(call->context, true);
    if (!capture) return cudaSuccess;
    return spoil(call, capture, cudaErrorStreamCaptureImplicit,
                 "the default stream would wait for a stream that is being captured");
}

cuda_status capture_refuse(struct call *call, struct user_stream *stream) {
    LOCK_GRAPHS();
    return spoil(call, stream->capture, cudaErrorStreamCaptureUnsupported,
                 "this call cannot be made on a stream that is being captured");
}

static cuda_status capture_of(struct call *call, const struct event *event,
                              struct capture **capture) {
    *capture = call->runtime->captures;
    while (*capture && (*capture)->id != event->point.capture_id) *capture = (*capture)->next;
    REQUIRE(*capture, "the event was last recorded in a capture that has ended");
    return cudaSuccess;
}

cuda_status capture_refuse_event(struct call *call, struct event *event, bool spoils) {
    LOCK_GRAPHS();
    struct capture *capture;
    TRY(capture_of(call, event, &capture));
    capture->spoilt |= spoils;
    return fail(call, cudaErrorCapturedEvent, "the event was last recorded in a capturing stream");
}

void capture_spoil(struct call *call, cudaStream_t handle) {
    if (!call->runtime->captures) return;
    LOCK_GRAPHS();
    struct user_stream *stream;
    if (stream_get(call, handle, &stream) == cudaSuccess && stream->capture)
        stream->capture->spoilt = true;
}

static cuda_status graph_of(struct call *call, const struct capture *capture,
                            struct graph **graph) {
    if (capture->spoilt) return cudaErrorStreamCaptureInvalidated;
    return graph_get(call, capture->graph, graph);
}

static void add_to_point(struct capture_point *point, const cudaGraphNode_t *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool present = false;
        FOR_EACH_ITEM (node, &point->nodes) present |= *node == nodes[i];
        if (!present) LIST_PUSH(NULL, &point->nodes, nodes[i]);
    }
}

static void set_point(struct capture_point *point, const cudaGraphNode_t *nodes, size_t count) {
    point->nodes.count = 0;
    add_to_point(point, nodes, count);
}

static cuda_status append(struct call *call, struct user_stream *stream,
                          struct cudaGraphNodeParams *parameters, struct graph_node **node) {
    struct graph *graph;
    TRY(graph_of(call, stream->capture, &graph));
    TRY(node_add(call, graph, stream->point.nodes.items, stream->point.nodes.count, parameters,
                 node));
    set_point(&stream->point, &(*node)->handle, 1);
    return cudaSuccess;
}

cuda_status capture_node(struct call *call, struct user_stream *stream,
                         struct cudaGraphNodeParams *parameters) {
    LOCK_GRAPHS();
    struct graph_node *node;
    return append(call, stream, parameters, &node);
}

cuda_status capture_operation(struct call *call, struct user_stream *stream,
                              struct stream_operation *operation, cudaGraphEdgeData edge) {
    LOCK_GRAPHS();
    struct graph_node *node;
    cuda_status code =
        append(call, stream, &(struct cudaGraphNodeParams){.type = cudaGraphNodeTypeEmpty}, &node);
    if (code) {
        free(operation);
        return code;
    }
    node->type = operation->kind->node_type;
    node->operation = operation;
    operation->context = stream->context;
    operation_announce(operation, stream->capture->id);
    transfer_keep(operation);
    if (node->type != cudaGraphNodeTypeKernel) return cudaSuccess;
    if (stream->priority)
        node_attributes(node)[cudaLaunchAttributePriority].priority = stream->priority;
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (node->dependencies.items[i]->type == cudaGraphNodeTypeKernel)
            node->edges.items[i] = edge;
    return cudaSuccess;
}

cuda_status capture_record(struct call *call, struct user_stream *stream, struct event *event) {
    LOCK_GRAPHS();
    struct graph *graph;
    TRY(graph_of(call, stream->capture, &graph));
    event->point.capture_id = stream->capture->id;
    set_point(&event->point, stream->point.nodes.items, stream->point.nodes.count);
    return cudaSuccess;
}

static void join(struct capture *capture, struct user_stream *stream) {
    LIST_PUSH(NULL, &capture->streams, stream);
    stream->point.nodes.count = 0;
    stream->capture = capture;
}

cuda_status capture_wait(struct call *call, struct user_stream *stream, struct event *event) {
    LOCK_GRAPHS();
    if (!event->point.capture_id && !event->mark) return cudaSuccess;
    if (!event->point.capture_id)
        return spoil(call, stream->capture, cudaErrorStreamCaptureIsolation,
                     "a captured stream cannot wait for work outside its capture");
    struct capture *capture;
    TRY(capture_of(call, event, &capture));
    if (stream->handle == cudaStreamLegacy)
        return spoil(call, capture, cudaErrorStreamCaptureImplicit,
                     "the default stream cannot be captured");
    if (!stream->capture) join(capture, stream);
    if (stream->capture != capture)
        return spoil(call, stream->capture, cudaErrorStreamCaptureMerge,
                     "the stream and the event belong to different captures");
    add_to_point(&stream->point, event->point.nodes.items, event->point.nodes.count);
    return cudaSuccess;
}

static void end(struct capture *capture, bool keeps_graph) {
    struct runtime *runtime = capture->streams.items[0]->context->runtime;
    if (runtime->observer.capturing)
        runtime->observer.capturing(runtime->observer.context, capture->id, false);
    FOR_EACH_ITEM (stream, &capture->streams) (*stream)->capture = NULL;
    if (runtime->captures == capture) runtime->captures = capture->next;
    for (struct capture *other = runtime->captures; other; other = other->next)
        if (other->next == capture) other->next = capture->next;
    struct graph *graph = handle_find(HANDLE_GRAPH, capture->graph);
    if (graph && capture->owns_graph && !keeps_graph) graph_destroy(graph);
    free(capture->streams.items);
    free(capture->abandoned.nodes.items);
    free(capture);
}

void capture_leave(struct user_stream *stream) {
    LOCK_GRAPHS();
    struct capture *capture = stream->capture;
    if (capture->streams.items[0] == stream) {
        end(capture, false);
        return;
    }
    add_to_point(&capture->abandoned, stream->point.nodes.items, stream->point.nodes.count);
    FOR_EACH_ITEM (member, &capture->streams)
        if (*member == stream) *member = capture->streams.items[--capture->streams.count];
}

static cuda_status begin(struct call *call, cudaStream_t handle, cudaGraph_t graph,
                         enum cudaStreamCaptureMode mode, struct user_stream **stream) {
    REQUIRE(mode <= cudaStreamCaptureModeRelaxed, "%d is not a cudaStreamCaptureMode", mode);
    TRY(stream_get(call, handle, stream));
    if ((*stream)->handle == cudaStreamLegacy)
        return fail(call, cudaErrorStreamCaptureUnsupported,
                    "the default stream cannot be captured");
    if ((*stream)->capture)
        return fail(call, cudaErrorIllegalState, "the stream is being captured already");
    struct capture *capture = allocate_zeroed(1, sizeof *capture);
    *capture = (struct capture){++call->runtime->capture_serial,
                                graph ? graph : graph_create(call->context, true)->handle,
                                .owns_graph = !graph,
                                .mode = mode,
                                .thread = pthread_self(),
                                .next = call->runtime->captures};
    call->runtime->captures = capture;
    const struct host_observer *observer = &call->runtime->observer;
    if (observer->capturing) observer->capturing(observer->context, capture->id, true);
    join(capture, *stream);
    return cudaSuccess;
}

cuda_status runtime_stream_begin_capture(struct call *call, cudaStream_t handle,
                                         enum cudaStreamCaptureMode mode) {
    LOCK_GRAPHS();
    struct user_stream *stream;
    return begin(call, handle, NULL, mode, &stream);
}

cuda_status runtime_stream_begin_capture_to_graph(struct call *call, cudaStream_t handle,
                                                  cudaGraph_t graph_handle,
                                                  const cudaGraphNode_t *dependencies,
                                                  const cudaGraphEdgeData *edges, size_t count,
                                                  enum cudaStreamCaptureMode mode) {
    LOCK_GRAPHS();
    struct user_stream *stream;
    struct graph *graph;
    (void)edges;
    if (count) REQUIRE_POINTER(dependencies);
    TRY(graph_get(call, graph_handle, &graph));
    TRY(begin(call, handle, graph_handle, mode, &stream));
    set_point(&stream->point, dependencies, count);
    return cudaSuccess;
}

static bool mark_point(const struct capture_point *point, const struct graph *graph, bool *marks) {
    bool all_marked = true;
    FOR_EACH_ITEM (handle, &point->nodes) {
        const struct graph_node *node = handle_find(HANDLE_NODE, *handle);
        if (!node || node->graph != graph) continue;
        all_marked &= marks[node->index];
        marks[node->index] = true;
    }
    return all_marked;
}

// Whether the first stream has waited for all the work of the others.
static bool is_joined(const struct capture *capture, struct graph *graph) {
    bool *awaited = allocate_zeroed(graph->nodes.count, sizeof *awaited), joined = true;
    mark_point(&capture->streams.items[0]->point, graph, awaited);
    graph_mark_ancestors(graph, awaited);
    FOR_EACH_ITEM (stream, &capture->streams)
        joined &= mark_point(&(*stream)->point, graph, awaited);
    joined &= mark_point(&capture->abandoned, graph, awaited);
    free(awaited);
    return joined;
}

cuda_status runtime_stream_end_capture(struct call *call, cudaStream_t handle,
                                       cudaGraph_t *result) {
    LOCK_GRAPHS();
    struct user_stream *stream;
    TRY(stream_get(call, handle, &stream));
    struct capture *capture = stream->capture;
    if (result) *result = NULL;
    if (!capture) return fail(call, cudaErrorIllegalState, "the stream is not being captured");
    if (capture->streams.items[0] != stream)
        return spoil(call, capture, cudaErrorStreamCaptureUnmatched,
                     "the capture began in another stream");
    struct graph *graph = NULL;
    cuda_status code =
        capture->mode != cudaStreamCaptureModeRelaxed &&
                !pthread_equal(capture->thread, pthread_self())
            ? fail(call, cudaErrorStreamCaptureWrongThread, "the capture began on another thread")
            : graph_of(call, capture, &graph);
    if (!code && !is_joined(capture, graph))
        code = fail(call, cudaErrorStreamCaptureUnjoined,
                    "this stream has not waited for all captured work");
    if (!code && result) *result = capture->graph;
    end(capture, !code);
    return code;
}

static cuda_status get_status(struct call *call, cudaStream_t handle,
                              enum cudaStreamCaptureStatus *status, struct user_stream **stream) {
    REQUIRE_POINTER(status);
    TRY(stream_get(call, handle, stream));
    const struct capture *capture = (*stream)->capture;
    *status = !capture          ? cudaStreamCaptureStatusNone
              : capture->spoilt ? cudaStreamCaptureStatusInvalidated
                                : cudaStreamCaptureStatusActive;
    if ((*stream)->handle == cudaStreamLegacy && capture_in(call->context, true))
        return fail(call, cudaErrorStreamCaptureImplicit, "a blocking stream is being captured");
    return cudaSuccess;
}

cuda_status runtime_stream_is_capturing(struct call *call, cudaStream_t handle,
                                        enum cudaStreamCaptureStatus *status) {
    LOCK_GRAPHS();
    struct user_stream *stream;
    return get_status(call, handle, status, &stream);
}

cuda_status runtime_stream_get_capture_info(struct call *call, cudaStream_t handle,
                                            enum cudaStreamCaptureStatus *status,
                                            unsigned long long *id, cudaGraph_t *graph,
                                            const cudaGraphNode_t **dependencies,
                                            const cudaGraphEdgeData **edges, size_t *count) {
    LOCK_GRAPHS();
    struct user_stream *stream;
    TRY(get_status(call, handle, status, &stream));
    if (*status != cudaStreamCaptureStatusActive) return cudaSuccess;
    if (id) *id = stream->capture->id;
    if (graph) *graph = stream->capture->graph;
    if (dependencies) *dependencies = stream->point.nodes.items;
    if (count) *count = stream->point.nodes.count;
    if (edges) {
        free(stream->plain_edges);
        *edges = stream->plain_edges = allocate_zeroed(stream->point.nodes.count, sizeof **edges);
    }
    return cudaSuccess;
}

cuda_status runtime_stream_update_capture_dependencies(struct call *call, cudaStream_t handle,
                                                       cudaGraphNode_t *dependencies,
                                                       const cudaGraphEdgeData *edges, size_t count,
                                                       unsigned flags) {
    LOCK_GRAPHS();
    struct user_stream *stream;
    (void)edges;
    if (count) REQUIRE_POINTER(dependencies);
    TRY(stream_get(call, handle, &stream));
    if (!stream->capture)
        return fail(call, cudaErrorIllegalState, "the stream is not being captured");
    (flags & cudaStreamSetCaptureDependencies ? set_point : add_to_point)(&stream->point,
                                                                          dependencies, count);
    return cudaSuccess;
}

cuda_status runtime_thread_exchange_stream_capture_mode(struct call *call,
                                                        enum cudaStreamCaptureMode *mode) {
    REQUIRE(mode && *mode <= cudaStreamCaptureModeRelaxed, "that is not a cudaStreamCaptureMode");
    enum cudaStreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return cudaSuccess;
}
