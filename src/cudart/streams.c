// The calls on streams.
#include "cudart/streams.h"

#include "cudart/handles.h"

#include <stdlib.h>
#include <string.h>

static struct user_stream legacy_stream = {.handle = cudaStreamLegacy, .id = 1};
static _Atomic uint64_t last_id = 1;
static pthread_once_t defaults_once = PTHREAD_ONCE_INIT;
static pthread_key_t per_thread_key; // a handle, which a reset makes stale

static struct user_stream *create(unsigned flags, int priority) {
    struct user_stream *stream = allocate_zeroed(1, sizeof *stream);
    stream->queue = stream_create(runtime.streams, !(flags & cudaStreamNonBlocking));
    stream->flags = flags;
    stream->priority = priority > 0                   ? 0
                       : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY
                                                      : priority;
    stream->id = ++last_id;
    stream->handle = handle_create(HANDLE_STREAM, stream);
    return stream;
}

static void destroy(void *object) {
    struct user_stream *stream = object;
    if (stream->capture) capture_leave(stream);
    handle_destroy(stream->handle);
    stream_destroy(stream->queue);
    free(stream->point.nodes.items);
    free(stream->plain_edges);
    free(stream);
}

void streams_reset(void) {
    handles_visit(HANDLE_STREAM, destroy);
}

static void end_thread(void *handle) {
    struct user_stream *stream = handle_find(HANDLE_STREAM, handle);
    if (stream) destroy(stream);
}

static void set_up_defaults(void) {
    legacy_stream.queue = streams_default(runtime.streams);
    pthread_key_create(&per_thread_key, end_thread);
}

static struct user_stream *own_stream(void) {
    struct user_stream *stream = handle_find(HANDLE_STREAM, pthread_getspecific(per_thread_key));
    if (stream) return stream;
    stream = create(cudaStreamDefault, 0);
    pthread_setspecific(per_thread_key, stream->handle);
    return stream;
}

cudaError_t stream_get(cudaStream_t handle, struct user_stream **stream) {
    if (handle && handle != cudaStreamLegacy && handle != cudaStreamPerThread)
        return handle_get(HANDLE_STREAM, handle, stream);
    pthread_once(&defaults_once, set_up_defaults);
    bool own = handle ? handle == cudaStreamPerThread : calling_thread.per_thread;
    *stream = own ? own_stream() : &legacy_stream;
    return cudaSuccess;
}

cudaError_t stream_get_for_work(cudaStream_t handle, struct user_stream **stream) {
    TRY(stream_get(handle, stream));
    return *stream == &legacy_stream ? check_legacy_stream_free() : cudaSuccess;
}

cudaError_t stream_get_uncaptured(cudaStream_t handle, struct user_stream **stream) {
    TRY(stream_get_for_work(handle, stream));
    return (*stream)->capture ? capture_refuse(*stream) : cudaSuccess;
}

cudaError_t submit_to(cudaStream_t handle, struct operation *operation) {
    struct user_stream *stream;
    cudaError_t code = stream_get_for_work(handle, &stream);
    if (code)
        free(operation);
    else if (stream->capture)
        code = capture_operation(stream, operation);
    else
        operation_submit(stream->queue, operation, false);
    return code;
}

static cudaError_t create_for_program(cudaStream_t *result, unsigned flags, int priority) {
    REQUIRE_POINTER(result);
    REQUIRE(flags <= cudaStreamNonBlocking, "%#x is not a stream's flag", flags);
    *result = create(flags, priority)->handle;
    return cudaSuccess;
}

cudaError_t api_cudaStreamCreate(cudaStream_t *result) {
    ENTER();
    return create_for_program(result, cudaStreamDefault, 0);
}

cudaError_t api_cudaStreamCreateWithFlags(cudaStream_t *result, unsigned flags) {
    ENTER();
    return create_for_program(result, flags, 0);
}

cudaError_t api_cudaStreamCreateWithPriority(cudaStream_t *result, unsigned flags, int priority) {
    ENTER();
    return create_for_program(result, flags, priority);
}

cudaError_t api_cudaStreamDestroy(cudaStream_t handle) {
    ENTER();
    struct user_stream *stream;
    TRY(handle_get(HANDLE_STREAM, handle, &stream));
    destroy(stream);
    return cudaSuccess;
}

cudaError_t api_cudaStreamSynchronize(cudaStream_t handle) {
    ENTER();
    struct user_stream *stream;
    TRY(stream_get_uncaptured(handle, &stream));
    TRY(check_safe_during_capture());
    stream_synchronize(stream->queue);
    return notice_progress();
}

cudaError_t api_cudaStreamQuery(cudaStream_t handle) {
    ENTER();
    struct user_stream *stream;
    TRY(stream_get_uncaptured(handle, &stream));
    TRY(check_safe_during_capture());
    return stream_query(stream->queue) ? notice_progress() : cudaErrorNotReady;
}

static cudaError_t get_for_result(cudaStream_t handle, const void *result,
                                  struct user_stream **stream) {
    REQUIRE_POINTER(result);
    return stream_get(handle, stream);
}

cudaError_t api_cudaStreamGetFlags(cudaStream_t handle, unsigned *flags) {
    ENTER();
    struct user_stream *stream;
    TRY(get_for_result(handle, flags, &stream));
    *flags = stream->flags;
    return cudaSuccess;
}

cudaError_t api_cudaStreamGetPriority(cudaStream_t handle, int *priority) {
    ENTER();
    struct user_stream *stream;
    TRY(get_for_result(handle, priority, &stream));
    *priority = stream->priority;
    return cudaSuccess;
}

cudaError_t api_cudaStreamGetId(cudaStream_t handle, unsigned long long *id) {
    ENTER();
    struct user_stream *stream;
    TRY(get_for_result(handle, id, &stream));
    *id = stream->id;
    return cudaSuccess;
}

cudaError_t api_cudaStreamGetDevice(cudaStream_t handle, int *device) {
    ENTER();
    struct user_stream *stream;
    TRY(get_for_result(handle, device, &stream));
    *device = 0;
    return cudaSuccess;
}

static cudaError_t get_for_attribute(cudaStream_t handle, cudaLaunchAttributeID id,
                                     const void *value, struct user_stream **stream) {
    REQUIRE((unsigned)id < ATTRIBUTE_COUNT, "%d is not a stream's attribute", id);
    REQUIRE_POINTER(value);
    return stream_get(handle, stream);
}

cudaError_t api_cudaStreamSetAttribute(cudaStream_t handle, cudaLaunchAttributeID id,
                                       const cudaLaunchAttributeValue *value) {
    ENTER();
    struct user_stream *stream;
    TRY(get_for_attribute(handle, id, value, &stream));
    stream->attributes[id] = *value;
    if (id == cudaLaunchAttributePriority) stream->priority = value->priority;
    return cudaSuccess;
}

cudaError_t api_cudaStreamGetAttribute(cudaStream_t handle, cudaLaunchAttributeID id,
                                       cudaLaunchAttributeValue *value) {
    ENTER();
    struct user_stream *stream;
    TRY(get_for_attribute(handle, id, value, &stream));
    *value = stream->attributes[id];
    if (id == cudaLaunchAttributePriority) value->priority = stream->priority;
    return cudaSuccess;
}

cudaError_t api_cudaStreamCopyAttributes(cudaStream_t target_handle, cudaStream_t source_handle) {
    ENTER();
    struct user_stream *target, *source;
    TRY(stream_get(target_handle, &target));
    TRY(stream_get(source_handle, &source));
    memmove(target->attributes, source->attributes, sizeof target->attributes);
    target->priority = source->priority;
    return cudaSuccess;
}
