// The program's streams and events, and the capture that turns a stream's work into a graph.
#pragma once

#include "cudart/operation.h"

struct capture;

// Where captured work goes on from: these nodes of the capture's graph.
struct capture_point {
    uint64_t capture_id; // 0 if there is none
    LIST_OF(cudaGraphNode_t) nodes;
};

enum { ATTRIBUTE_COUNT = 17 };

struct user_stream {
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
    cudaEvent_t handle;
    unsigned flags;
    struct stream_mark *mark;   // null until it is recorded
    struct capture_point point; // instead, if it was last recorded in a capture
};

enum { GREATEST_PRIORITY = -5 };

// Knows the null stream, cudaStreamLegacy and cudaStreamPerThread.
cudaError_t stream_get(cudaStream_t handle, struct user_stream **stream);
// The same for a call that gives the stream work, which capture may forbid.
cudaError_t stream_get_for_work(cudaStream_t handle, struct user_stream **stream);
// The same for a call that cannot be captured.
cudaError_t stream_get_uncaptured(cudaStream_t handle, struct user_stream **stream);
// Takes the operation, and queues or captures it.
cudaError_t submit_to(cudaStream_t handle, struct operation *operation);
void streams_reset(void);

void event_record(struct event *event, struct stream *queue);
void event_await(struct event *event, struct stream *queue);
void events_reset(void);

// Fails a call that may not be made while a capture is under way, and spoils that capture.
cudaError_t check_safe_during_capture(void);
// The same for work in the legacy default stream, which a capturing blocking stream forbids.
cudaError_t check_legacy_stream_free(void);
// Spoils the stream's capture, which does not allow the current call.
cudaError_t capture_refuse(struct user_stream *stream);
cudaError_t capture_refuse_event(struct event *event);
// For a launch that was refused: spoils the capture, if the stream is in one.
void capture_spoil(cudaStream_t handle);
cudaError_t capture_operation(struct user_stream *stream, struct operation *operation);
cudaError_t capture_node(struct user_stream *stream, struct cudaGraphNodeParams *parameters);
cudaError_t capture_record(struct user_stream *stream, struct event *event);
// For a wait in which the stream is capturing, or the event was captured.
cudaError_t capture_wait(struct user_stream *stream, struct event *event);
// For a stream that is being destroyed.
void capture_leave(struct user_stream *stream);
