// The calls on events. An event is a handle for the latest mark that it was given.
#include "runtime/handles.h"
#include "runtime/stream/calls.h"
#include "runtime/stream/streams.h"

#include <stdlib.h>

static pthread_mutex_t marks_lock = PTHREAD_MUTEX_INITIALIZER;

static struct stream_mark *retain_mark(struct event *event) {
    pthread_mutex_lock(&marks_lock);
    struct stream_mark *mark = event->mark ? mark_retain(event->mark) : NULL;
    pthread_mutex_unlock(&marks_lock);
    return mark;
}

void event_record(struct event *event, struct stream *queue) {
    struct stream_mark *mark = stream_mark(queue);
    pthread_mutex_lock(&marks_lock);
    mark_release(event->mark);
    event->mark = mark;
    if (event->point.capture_id) event->point.capture_id = 0;
    pthread_mutex_unlock(&marks_lock);
}

void event_await(struct event *event, struct stream *queue) {
    struct stream_mark *mark = retain_mark(event);
    if (mark) stream_await(queue, mark);
    mark_release(mark);
}

static void destroy(void *object) {
    struct event *event = object;
    handle_destroy(event->handle);
    mark_release(event->mark);
    free(event->point.nodes.items);
    free(event);
}

void events_reset(struct context *context) {
    handles_visit(context, HANDLE_EVENT, destroy);
}

cuda_status runtime_event_create(struct call *call, cudaEvent_t *result, unsigned flags) {
    REQUIRE_POINTER(result);
    REQUIRE(flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess),
            "%#x is not a set of an event's flags", flags);
    REQUIRE(!(flags & cudaEventInterprocess) || flags & cudaEventDisableTiming,
            "cudaEventInterprocess needs cudaEventDisableTiming");
    struct event *event = allocate_zeroed(1, sizeof *event);
    event->context = call->context;
    event->flags = flags;
    *result = event->handle = handle_create(call->context, HANDLE_EVENT, event);
    return cudaSuccess;
}

cuda_status runtime_event_destroy(struct call *call, cudaEvent_t handle) {
    struct event *event;
    TRY(handle_get(call, HANDLE_EVENT, handle, &event));
    destroy(event);
    return cudaSuccess;
}

cuda_status runtime_event_record(struct call *call, cudaEvent_t handle, cudaStream_t stream_handle,
                                 unsigned flags) {
    struct event *event;
    struct user_stream *stream;
    REQUIRE(flags <= cudaEventRecordExternal, "%#x is not a flag of this call", flags);
    TRY(handle_get(call, HANDLE_EVENT, handle, &event));
    TRY(stream_get_for_work(call, stream_handle, &stream));
    REQUIRE_ELSE(
        cudaErrorInvalidResourceHandle, event->context == stream->context,
        "the event was made for device %u, and the stream for %s", event->context->device->ordinal,
        event->context->device == stream->context->device ? "another context" : "another device");
    REQUIRE_ELSE(cudaErrorIllegalState, stream->capture || !flags,
                 "an event is external only to a capture");
    if (flags)
        return capture_node(
            call, stream,
            &(struct cudaGraphNodeParams){cudaGraphNodeTypeEventRecord, .eventRecord = {handle}});
    if (stream->capture) return capture_record(call, stream, event);
    event_record(event, stream->queue);
    return cudaSuccess;
}

cuda_status runtime_stream_wait_event(struct call *call, cudaStream_t stream_handle,
                                      cudaEvent_t handle, unsigned flags) {
    struct event *event;
    struct user_stream *stream;
    REQUIRE(flags <= cudaEventWaitExternal, "%#x is not a flag of this call", flags);
    TRY(handle_get(call, HANDLE_EVENT, handle, &event));
    TRY(stream_get_for_work(call, stream_handle, &stream));
    REQUIRE_ELSE(cudaErrorIllegalState, stream->capture || !flags,
                 "an event is external only to a capture");
    if (flags)
        return capture_node(
            call, stream,
            &(struct cudaGraphNodeParams){cudaGraphNodeTypeWaitEvent, .eventWait = {handle}});
    if (stream->capture || event->point.capture_id) return capture_wait(call, stream, event);
    event_await(event, stream->queue);
    return cudaSuccess;
}

static cuda_status get_uncaptured(struct call *call, cudaEvent_t handle, bool spoils,
                                  struct event **event) {
    TRY(handle_get(call, HANDLE_EVENT, handle, event));
    if ((*event)->point.capture_id) return capture_refuse_event(call, *event, spoils);
    return spoils ? check_safe_during_capture(call) : cudaSuccess;
}

cuda_status runtime_event_check(struct call *call, cudaEvent_t handle, bool waits) {
    struct event *event;
    TRY(get_uncaptured(call, handle, true, &event));
    struct stream_mark *mark = retain_mark(event);
    if (mark && waits) mark_synchronize(mark);
    bool reached = !mark || waits || mark_query(mark);
    mark_release(mark);
    return reached ? notice_progress(event->context) : cudaErrorNotReady;
}

static cuda_status time_of(struct call *call, struct event *event, const char *which,
                           uint64_t *time) {
    if (event->flags & cudaEventDisableTiming)
        return fail(call, cudaErrorInvalidResourceHandle, "the %s event has timing disabled",
                    which);
    struct stream_mark *mark = retain_mark(event);
    if (!mark)
        return fail(call, cudaErrorInvalidResourceHandle, "the %s event was never recorded", which);
    *time = mark_query(mark) ? mark_time(mark) : 0;
    mark_release(mark);
    return cudaSuccess;
}

cuda_status runtime_event_elapsed_time(struct call *call, float *result, cudaEvent_t start_handle,
                                       cudaEvent_t end_handle) {
    REQUIRE_POINTER(result);
    struct event *start, *end;
    uint64_t start_ns = 0, end_ns = 0;
    TRY(get_uncaptured(call, start_handle, false, &start));
    TRY(get_uncaptured(call, end_handle, false, &end));
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, start->context->device == end->context->device,
                 "the events belong to different devices");
    TRY(time_of(call, start, "start", &start_ns));
    TRY(time_of(call, end, "end", &end_ns));
    if (!start_ns || !end_ns) return cudaErrorNotReady;
    *result = (float)((double)(int64_t)(end_ns - start_ns) / 1e6);
    return cudaSuccess;
}
