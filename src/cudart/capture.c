// Stream capture: the work given to a stream, and to those that wait for it, becomes a graph.
#include "cudart/graph.h"
#include "cudart/handles.h"

#include <stdlib.h>

struct capture {
    uint64_t id;
    cudaGraph_t graph;
    bool owns_graph, spoilt;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    LIST_OF(struct user_stream *) streams; // the first began it
    struct capture *next;
};

static struct capture *_Atomic captures;
static uint64_t last_id;
static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

static cudaError_t spoil(struct capture *capture, cudaError_t code, const char *cause) {
    capture->spoilt = true;
    return fail(code, "%s", cause);
}

cudaError_t check_safe_during_capture(void) {
    if (!captures || thread_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
    LOCK_GRAPHS();
    for (struct capture *capture = captures; capture; capture = capture->next) {
        bool forbids = pthread_equal(capture->thread, pthread_self())
                           ? capture->mode != cudaStreamCaptureModeRelaxed
                           : capture->mode == cudaStreamCaptureModeGlobal &&
                                 thread_mode == cudaStreamCaptureModeGlobal;
        if (forbids)
            return spoil(capture, cudaErrorStreamCaptureUnsupported,
                         "this call cannot be made while a stream is being captured");
    }
    return cudaSuccess;
}

static struct capture *capture_of_blocking_stream(void) {
    for (struct capture *capture = captures; capture; capture = capture->next)
        FOR_EACH_ITEM (stream, &capture->streams)
            if (!((*stream)->flags & cudaStreamNonBlocking)) return capture;
    return NULL;
}

cudaError_t check_legacy_stream_free(void) {
    if (!captures) return cudaSuccess;
    LOCK_GRAPHS();
    struct capture *capture = capture_of_blocking_stream();
    if (!capture) return cudaSuccess;
    return spoil(capture, cudaErrorStreamCaptureImplicit,
                 "the default stream would wait for a stream that is being captured");
}

cudaError_t capture_refuse(struct user_stream *stream) {
    LOCK_GRAPHS();
    return spoil(stream->capture, cudaErrorStreamCaptureUnsupported,
                 "this call cannot be made on a stream that is being captured");
}

static cudaError_t capture_of(const struct event *event, struct capture **capture) {
    *capture = captures;
    while (*capture && (*capture)->id != event->point.capture_id) *capture = (*capture)->next;
    REQUIRE(*capture, "the event was last recorded in a capture that has ended");
    return cudaSuccess;
}

cudaError_t capture_refuse_event(struct event *event) {
    LOCK_GRAPHS();
    struct capture *capture;
    TRY(capture_of(event, &capture));
    return spoil(capture, cudaErrorCapturedEvent,
                 "the event was last recorded in a capturing stream");
}

void capture_spoil(cudaStream_t handle) {
    if (!captures) return;
    LOCK_GRAPHS();
    struct user_stream *stream;
    if (stream_get(handle, &stream) == cudaSuccess && stream->capture)
        stream->capture->spoilt = true;
}

static cudaError_t graph_of(const struct capture *capture, struct graph **graph) {
    if (capture->spoilt) return calling_thread.last_error = cudaErrorStreamCaptureInvalidated;
    return graph_get(capture->graph, graph);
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

static cudaError_t append(struct user_stream *stream, struct cudaGraphNodeParams *parameters,
                          struct node **node) {
    struct graph *graph;
    TRY(graph_of(stream->capture, &graph));
    TRY(node_add(graph, stream->point.nodes.items, stream->point.nodes.count, parameters, node));
    set_point(&stream->point, &(*node)->handle, 1);
    return cudaSuccess;
}

cudaError_t capture_node(struct user_stream *stream, struct cudaGraphNodeParams *parameters) {
    LOCK_GRAPHS();
    struct node *node;
    return append(stream, parameters, &node);
}

cudaError_t capture_operation(struct user_stream *stream, struct operation *operation) {
    LOCK_GRAPHS();
    struct node *node;
    cudaError_t code =
        append(stream, &(struct cudaGraphNodeParams){.type = cudaGraphNodeTypeEmpty}, &node);
    if (code) {
        free(operation);
        return code;
    }
    node->type = operation->kind->node_type;
    node->operation = operation;
    return cudaSuccess;
}

cudaError_t capture_record(struct user_stream *stream, struct event *event) {
    LOCK_GRAPHS();
    struct graph *graph;
    TRY(graph_of(stream->capture, &graph));
    event->point.capture_id = stream->capture->id;
    set_point(&event->point, stream->point.nodes.items, stream->point.nodes.count);
    return cudaSuccess;
}

static void join(struct capture *capture, struct user_stream *stream) {
    LIST_PUSH(NULL, &capture->streams, stream);
    stream->point.nodes.count = 0;
    stream->capture = capture;
}

cudaError_t capture_wait(struct user_stream *stream, struct event *event) {
    LOCK_GRAPHS();
    if (!event->point.capture_id && !event->mark) return cudaSuccess;
    if (!event->point.capture_id)
        return spoil(stream->capture, cudaErrorStreamCaptureIsolation,
                     "a captured stream cannot wait for work outside its capture");
    struct capture *capture;
    TRY(capture_of(event, &capture));
    if (stream->handle == cudaStreamLegacy)
        return spoil(capture, cudaErrorStreamCaptureImplicit,
                     "the default stream cannot be captured");
    if (!stream->capture) join(capture, stream);
    if (stream->capture != capture)
        return spoil(stream->capture, cudaErrorStreamCaptureMerge,
                     "the stream and the event belong to different captures");
    add_to_point(&stream->point, event->point.nodes.items, event->point.nodes.count);
    return cudaSuccess;
}

static void end(struct capture *capture, bool keeps_graph) {
    FOR_EACH_ITEM (stream, &capture->streams) (*stream)->capture = NULL;
    if (captures == capture) captures = capture->next;
    for (struct capture *other = captures; other; other = other->next)
        if (other->next == capture) other->next = capture->next;
    struct graph *graph = handle_find(HANDLE_GRAPH, capture->graph);
    if (graph && capture->owns_graph && !keeps_graph) graph_destroy(graph);
    free(capture->streams.items);
    free(capture);
}

void capture_leave(struct user_stream *stream) {
    LOCK_GRAPHS();
    struct capture *capture = stream->capture;
    if (capture->streams.items[0] == stream) {
        end(capture, false);
        return;
    }
    FOR_EACH_ITEM (member, &capture->streams)
        if (*member == stream) *member = capture->streams.items[--capture->streams.count];
}

static cudaError_t begin(cudaStream_t handle, cudaGraph_t graph, enum cudaStreamCaptureMode mode,
                         struct user_stream **stream) {
    REQUIRE(mode <= cudaStreamCaptureModeRelaxed, "%d is not a cudaStreamCaptureMode", mode);
    TRY(stream_get(handle, stream));
    if ((*stream)->handle == cudaStreamLegacy)
        return fail(cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured");
    if ((*stream)->capture)
        return fail(cudaErrorIllegalState, "the stream is being captured already");
    struct capture *capture = allocate_zeroed(1, sizeof *capture);
    *capture = (struct capture){++last_id,
                                graph ? graph : graph_create(true)->handle,
                                .owns_graph = !graph,
                                .mode = mode,
                                .thread = pthread_self(),
                                .next = captures};
    captures = capture;
    join(capture, *stream);
    return cudaSuccess;
}

cudaError_t api_cudaStreamBeginCapture(cudaStream_t handle, enum cudaStreamCaptureMode mode) {
    ENTER();
    LOCK_GRAPHS();
    struct user_stream *stream;
    return begin(handle, NULL, mode, &stream);
}

cudaError_t api_cudaStreamBeginCaptureToGraph(cudaStream_t handle, cudaGraph_t graph_handle,
                                              const cudaGraphNode_t *dependencies,
                                              const cudaGraphEdgeData *edges, size_t count,
                                              enum cudaStreamCaptureMode mode) {
    ENTER();
    LOCK_GRAPHS();
    struct user_stream *stream;
    struct graph *graph;
    (void)edges;
    if (count) REQUIRE_POINTER(dependencies);
    TRY(graph_get(graph_handle, &graph));
    TRY(begin(handle, graph_handle, mode, &stream));
    set_point(&stream->point, dependencies, count);
    return cudaSuccess;
}

static bool mark_point(const struct capture_point *point, const struct graph *graph, bool *marks) {
    bool all_marked = true;
    FOR_EACH_ITEM (handle, &point->nodes) {
        const struct node *node = handle_find(HANDLE_NODE, *handle);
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
    free(awaited);
    return joined;
}

cudaError_t api_cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *result) {
    ENTER();
    LOCK_GRAPHS();
    struct user_stream *stream;
    TRY(stream_get(handle, &stream));
    struct capture *capture = stream->capture;
    if (result) *result = NULL;
    if (!capture) return fail(cudaErrorIllegalState, "the stream is not being captured");
    if (capture->streams.items[0] != stream)
        return spoil(capture, cudaErrorStreamCaptureUnmatched,
                     "the capture began in another stream");
    if (capture->mode != cudaStreamCaptureModeRelaxed &&
        !pthread_equal(capture->thread, pthread_self()))
        return spoil(capture, cudaErrorStreamCaptureWrongThread,
                     "the capture began on another thread");
    struct graph *graph;
    cudaError_t code = graph_of(capture, &graph);
    if (!code && !is_joined(capture, graph))
        code = fail(cudaErrorStreamCaptureUnjoined,
                    "this stream has not waited for all captured work");
    if (!code && result) *result = capture->graph;
    end(capture, !code);
    return code;
}

static cudaError_t get_status(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                              struct user_stream **stream) {
    REQUIRE_POINTER(status);
    TRY(stream_get(handle, stream));
    const struct capture *capture = (*stream)->capture;
    *status = !capture          ? cudaStreamCaptureStatusNone
              : capture->spoilt ? cudaStreamCaptureStatusInvalidated
                                : cudaStreamCaptureStatusActive;
    if ((*stream)->handle == cudaStreamLegacy && capture_of_blocking_stream())
        return fail(cudaErrorStreamCaptureImplicit, "a blocking stream is being captured");
    return cudaSuccess;
}

cudaError_t api_cudaStreamIsCapturing(cudaStream_t handle, enum cudaStreamCaptureStatus *status) {
    ENTER();
    LOCK_GRAPHS();
    struct user_stream *stream;
    return get_status(handle, status, &stream);
}

cudaError_t api_cudaStreamGetCaptureInfo(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                                         unsigned long long *id, cudaGraph_t *graph,
                                         const cudaGraphNode_t **dependencies,
                                         const cudaGraphEdgeData **edges, size_t *count) {
    ENTER();
    LOCK_GRAPHS();
    struct user_stream *stream;
    TRY(get_status(handle, status, &stream));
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

cudaError_t api_cudaStreamUpdateCaptureDependencies(cudaStream_t handle,
                                                    cudaGraphNode_t *dependencies,
                                                    const cudaGraphEdgeData *edges, size_t count,
                                                    unsigned flags) {
    ENTER();
    LOCK_GRAPHS();
    struct user_stream *stream;
    (void)edges;
    if (count) REQUIRE_POINTER(dependencies);
    TRY(stream_get(handle, &stream));
    if (!stream->capture) return fail(cudaErrorIllegalState, "the stream is not being captured");
    (flags & cudaStreamSetCaptureDependencies ? set_point : add_to_point)(&stream->point,
                                                                          dependencies, count);
    return cudaSuccess;
}

cudaError_t api_cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    ENTER_QUERY();
    REQUIRE(mode && *mode <= cudaStreamCaptureModeRelaxed, "that is not a cudaStreamCaptureMode");
    enum cudaStreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return cudaSuccess;
}
