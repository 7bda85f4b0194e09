// The program's streams and events, and the capture that turns a stream's work into a graph.
#pragma once

#include "runtime/stream/operation.h"

struct capture;

// Where captured work goes on from: these nodes of the capture's graph.
struct capture_point {
    uint64_t capture_id; // 0 if there is none
    LIST_OF(cudaGraphNode_t) nodes;
};

enum { ATTRIBUTE_COUNT = 17 };

struct user_stream {
    struct context *context;
    struct stream *queue;
    cudaStream_t handle;
    unsigned flags;
    int priority;
    uint64_t id;
    cudaLaunchAttributeValue attributes[ATTRIBUTE_COUNT]; // hints that only a GPU can use
    struct capture *_Atomic capture;
    struct capture_point point;
    cudaGraphEdgeData *plain_edges; // handed out by cudaStreamGetCaptureInfo
};

struct event {
    struct context *context;
    cudaEvent_t handle;
    unsigned flags;
    struct stream_mark *mark;   // null until it is recorded
    struct capture_point point; // instead, if it was last recorded in a capture
};

enum { GREATEST_PRIORITY = -5 };

// For the attributes that streams, launches and kernel nodes share.
cuda_status check_attribute_value(struct call *call, cudaLaunchAttributeID id,
                                  const cudaLaunchAttributeValue *value);
cuda_status stream_priority_range(int *least, int *greatest);
struct user_stream *legacy_stream_create(struct context *context);

// Knows the null stream, cudaStreamLegacy and cudaStreamPerThread.
cuda_status stream_get(struct call *call, cudaStream_t handle, struct user_stream **stream);
// The same for a call that gives the stream work, which capture may forbid.
cuda_status stream_get_for_work(struct call *call, cudaStream_t handle,
                                struct user_stream **stream);
// The same for a call that cannot be captured.
cuda_status stream_get_uncaptured(struct call *call, cudaStream_t handle,
                                  struct user_stream **stream);
// Takes the operation.
void stream_enqueue(struct user_stream *stream, struct stream_operation *operation, bool blocking);
// ... and queues or captures it.
cuda_status submit_to(struct call *call, cudaStream_t handle, struct stream_operation *operation);
void streams_reset(struct context *context);

void event_record(struct event *event, struct stream *queue);
void event_await(struct event *event, struct stream *queue);
void events_reset(struct context *context);

// Fails a call that may not be made while a capture is under way, and spoils that capture.
cuda_status check_safe_during_capture(struct call *call);
// The same for a wait for the whole context, which no mode of capture allows.
cuda_status check_context_not_capturing(struct call *call, const struct context *context);
// The same for work in the legacy default stream, which a capturing blocking stream forbids.
cuda_status check_legacy_stream_free(struct call *call);
// Spoils the stream's capture, which does not allow the current call.
cuda_status capture_refuse(struct call *call, struct user_stream *stream);
cuda_status capture_refuse_event(struct call *call, struct event *event, bool spoils);
bool graph_is_being_captured(const struct runtime *runtime, cudaGraph_t graph);
// For a launch that was refused: spoils the capture, if the stream is in one.
void capture_spoil(struct call *call, cudaStream_t handle);
// `edge` says how a kernel depends on the kernels before it.
cuda_status capture_operation(struct call *call, struct user_stream *stream,
                              struct stream_operation *operation, cudaGraphEdgeData edge);
cuda_status capture_node(struct call *call, struct user_stream *stream,
                         struct cudaGraphNodeParams *parameters);
cuda_status capture_record(struct call *call, struct user_stream *stream, struct event *event);
// For a wait in which the stream is capturing, or the event was captured.
cuda_status capture_wait(struct call *call, struct user_stream *stream, struct event *event);
// For a stream that is being destroyed.
void capture_leave(struct user_stream *stream);
