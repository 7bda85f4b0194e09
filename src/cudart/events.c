// The calls on events. An event is a handle for the latest mark that it was given.
#include "cudart/handles.h"
#include "cudart/streams.h"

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

void events_reset(void) {
    handles_visit(HANDLE_EVENT, destroy);
}

static cudaError_t create(cudaEvent_t *result, unsigned flags) {
    REQUIRE_POINTER(result);
    REQUIRE(flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess),
            "%#x is not a set of an event's flags", flags);
    REQUIRE(!(flags & cudaEventInterprocess) || flags & cudaEventDisableTiming,
            "cudaEventInterprocess needs cudaEventDisableTiming");
    struct event *event = allocate_zeroed(1, sizeof *event);
    event->flags = flags;
    *result = event->handle = handle_create(HANDLE_EVENT, event);
    return cudaSuccess;
}

cudaError_t api_cudaEventCreate(cudaEvent_t *result) {
    ENTER();
    return create(result, cudaEventDefault);
}

cudaError_t api_cudaEventCreateWithFlags(cudaEvent_t *result, unsigned flags) {
    ENTER();
    return create(result, flags);
}

cudaError_t api_cudaEventDestroy(cudaEvent_t handle) {
    ENTER();
    struct event *event;
    TRY(handle_get(HANDLE_EVENT, handle, &event));
    destroy(event);
    return cudaSuccess;
}

static cudaError_t record(cudaEvent_t handle, cudaStream_t stream_handle, unsigned flags) {
    struct event *event;
    struct user_stream *stream;
    REQUIRE(flags <= cudaEventRecordExternal, "%#x is not a flag of this call", flags);
    TRY(handle_get(HANDLE_EVENT, handle, &event));
    TRY(stream_get_for_work(stream_handle, &stream));
    if (stream->capture && flags)
        return capture_node(stream, &(struct cudaGraphNodeParams){cudaGraphNodeTypeEventRecord,
                                                                  .eventRecord = {handle}});
    if (stream->capture) return capture_record(stream, event);
    event_record(event, stream->queue);
    return cudaSuccess;
}

cudaError_t api_cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    ENTER();
    return record(event, stream, cudaEventRecordDefault);
}

cudaError_t api_cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    ENTER();
    return record(event, stream, flags);
}

cudaError_t api_cudaStreamWaitEvent(cudaStream_t stream_handle, cudaEvent_t handle,
                                    unsigned flags) {
    ENTER();
    struct event *event;
    struct user_stream *stream;
    REQUIRE(flags <= cudaEventWaitExternal, "%#x is not a flag of this call", flags);
    TRY(handle_get(HANDLE_EVENT, handle, &event));
    TRY(stream_get_for_work(stream_handle, &stream));
    if (stream->capture && flags)
        return capture_node(stream, &(struct cudaGraphNodeParams){cudaGraphNodeTypeWaitEvent,
                                                                  .eventWait = {handle}});
    if (stream->capture || event->point.capture_id) return capture_wait(stream, event);
    event_await(event, stream->queue);
    return cudaSuccess;
}

static cudaError_t get_uncaptured(cudaEvent_t handle, struct event **event) {
    TRY(handle_get(HANDLE_EVENT, handle, event));
    return (*event)->point.capture_id ? capture_refuse_event(*event) : check_safe_during_capture();
}

static cudaError_t check_event(cudaEvent_t handle, bool waits) {
    struct event *event;
    TRY(get_uncaptured(handle, &event));
    struct stream_mark *mark = retain_mark(event);
    if (mark && waits) mark_synchronize(mark);
    bool reached = !mark || waits || mark_query(mark);
    mark_release(mark);
    return reached ? notice_progress() : cudaErrorNotReady;
}

cudaError_t api_cudaEventQuery(cudaEvent_t event) {
    ENTER();
    return check_event(event, false);
}

cudaError_t api_cudaEventSynchronize(cudaEvent_t event) {
    ENTER();
    return check_event(event, true);
}

static cudaError_t time_of(struct event *event, const char *which, uint64_t *time) {
    if (event->flags & cudaEventDisableTiming)
        return fail(cudaErrorInvalidResourceHandle, "the %s event has timing disabled", which);
    struct stream_mark *mark = retain_mark(event);
    if (!mark)
        return fail(cudaErrorInvalidResourceHandle, "the %s event was never recorded", which);
    *time = mark_query(mark) ? mark_time(mark) : 0;
    mark_release(mark);
    return cudaSuccess;
}

cudaError_t api_cudaEventElapsedTime(float *result, cudaEvent_t start_handle,
                                     cudaEvent_t end_handle) {
    ENTER();
    REQUIRE_POINTER(result);
    struct event *start, *end;
    uint64_t start_ns = 0, end_ns = 0;
    TRY(get_uncaptured(start_handle, &start));
    TRY(get_uncaptured(end_handle, &end));
    TRY(time_of(start, "start", &start_ns));
    TRY(time_of(end, "end", &end_ns));
    if (!start_ns || !end_ns) return cudaErrorNotReady;
    *result = (float)((double)(int64_t)(end_ns - start_ns) / 1e6);
    return cudaSuccess;
}
