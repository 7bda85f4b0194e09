// The calls on streams.
#include "runtime/stream/streams.h"
#include "runtime/stream/calls.h"

#include "runtime/device.h"
#include "runtime/handles.h"

#include <stdlib.h>
#include <string.h>

// A thread's own default streams, one for each context. A reset makes such a handle stale.
typedef LIST_OF(cudaStream_t) handle_list;
static pthread_key_t per_thread_key;

cuda_status stream_priority_range(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = GREATEST_PRIORITY;
    return cudaSuccess;
}

static int nearest_priority(int priority) {
    return priority > 0 ? 0 : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
}

static struct user_stream *wrap(struct context *context, struct stream *queue) {
    struct user_stream *stream = allocate_zeroed(1, sizeof *stream);
    stream->context = context;
    stream->queue = queue;
    stream->id = ++context->runtime->stream_serial;
    stream->attributes[cudaLaunchAttributeSynchronizationPolicy].syncPolicy = -1;
    stream->attributes[cudaLaunchAttributeMemSyncDomainMap].memSyncDomainMap.remote = 1;
    return stream;
}

struct user_stream *legacy_stream_create(struct context *context) {
    struct user_stream *stream = wrap(context, context->default_queue);
    stream->handle = cudaStreamLegacy;
    return stream;
}

static struct user_stream *create(struct context *context, unsigned flags, int priority) {
    struct user_stream *stream =
        wrap(context, stream_create(context->default_queue, !(flags & cudaStreamNonBlocking)));
    stream->flags = flags;
    stream->priority = nearest_priority(priority);
    stream->handle = handle_create(context, HANDLE_STREAM, stream);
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

void streams_reset(struct context *context) {
    handles_visit(context, HANDLE_STREAM, destroy);
}

static void end_thread(void *list) {
    handle_list *handles = list;
    FOR_EACH_ITEM (handle, handles) {
        struct user_stream *stream = handle_find(HANDLE_STREAM, *handle);
        if (stream) destroy(stream);
    }
    free(handles->items);
    free(handles);
}

static void create_key(void) {
    pthread_key_create(&per_thread_key, end_thread);
}

static struct user_stream *own_stream(struct context *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    handle_list *handles = pthread_getspecific(per_thread_key);
    if (!handles)
        pthread_setspecific(per_thread_key, handles = allocate_zeroed(1, sizeof *handles));
    FOR_EACH_ITEM (handle, handles) {
        struct user_stream *stream = handle_find(HANDLE_STREAM, *handle);
        if (stream && stream->context == context) return stream;
    }
    struct user_stream *stream = create(context, cudaStreamDefault, 0);
    LIST_PUSH(NULL, handles, stream->handle);
    return stream;
}

cuda_status stream_get(struct call *call, cudaStream_t handle, struct user_stream **stream) {
    if (handle && handle != cudaStreamLegacy && handle != cudaStreamPerThread)
        return handle_get(call, HANDLE_STREAM, handle, stream);
    TRY(check_has_context(call));
    bool own = handle ? handle == cudaStreamPerThread : call->per_thread;
    *stream = own ? own_stream(call->context) : call->context->legacy_stream;
    return cudaSuccess;
}

cuda_status stream_get_for_work(struct call *call, cudaStream_t handle,
                                struct user_stream **stream) {
    TRY(stream_get(call, handle, stream));
    return (*stream)->handle == cudaStreamLegacy ? check_legacy_stream_free(call) : cudaSuccess;
}

cuda_status stream_get_uncaptured(struct call *call, cudaStream_t handle,
                                  struct user_stream **stream) {
    TRY(stream_get_for_work(call, handle, stream));
    return (*stream)->capture ? capture_refuse(call, *stream) : cudaSuccess;
}

void stream_enqueue(struct user_stream *stream, struct stream_operation *operation, bool blocking) {
    operation->context = stream->context;
    operation_announce(operation, 0);
    operation_submit(stream->queue, operation, blocking);
}

cuda_status submit_to(struct call *call, cudaStream_t handle, struct stream_operation *operation) {
    struct user_stream *stream;
    cuda_status code = stream_get_for_work(call, handle, &stream);
    if (code)
        free(operation);
    else if (stream->capture)
        code = capture_operation(call, stream, operation, (cudaGraphEdgeData){0});
    else
        stream_enqueue(stream, operation, false);
    return code;
}

cuda_status runtime_stream_create(struct call *call, cudaStream_t *result, unsigned flags,
                                  int priority) {
    REQUIRE_POINTER(result);
    REQUIRE(flags <= cudaStreamNonBlocking, "%#x is not a stream's flag", flags);
    *result = create(call->context, flags, priority)->handle;
    return cudaSuccess;
}

cuda_status runtime_stream_destroy(struct call *call, cudaStream_t handle) {
    struct user_stream *stream;
    TRY(handle_get(call, HANDLE_STREAM, handle, &stream));
    destroy(stream);
    return cudaSuccess;
}

cuda_status runtime_stream_synchronize(struct call *call, cudaStream_t handle) {
    struct user_stream *stream;
    TRY(stream_get_uncaptured(call, handle, &stream));
    TRY(check_safe_during_capture(call));
    stream_synchronize(stream->queue);
    return notice_progress(stream->context);
}

cuda_status runtime_stream_query(struct call *call, cudaStream_t handle) {
    struct user_stream *stream;
    TRY(stream_get_uncaptured(call, handle, &stream));
    TRY(check_safe_during_capture(call));
    return stream_query(stream->queue) ? notice_progress(stream->context) : cudaErrorNotReady;
}

static cuda_status get_for_result(struct call *call, cudaStream_t handle, const void *result,
                                  struct user_stream **stream) {
    REQUIRE_POINTER(result);
    return stream_get_uncaptured(call, handle, stream);
}

cuda_status runtime_stream_get_flags(struct call *call, cudaStream_t handle, unsigned *flags) {
    struct user_stream *stream;
    TRY(get_for_result(call, handle, flags, &stream));
    *flags = stream->flags;
    return cudaSuccess;
}

cuda_status runtime_stream_get_priority(struct call *call, cudaStream_t handle, int *priority) {
    struct user_stream *stream;
    REQUIRE_POINTER(priority);
    TRY(stream_get_for_work(call, handle, &stream));
    *priority = stream->priority;
    return cudaSuccess;
}

cuda_status runtime_stream_get_id(struct call *call, cudaStream_t handle, unsigned long long *id) {
    struct user_stream *stream;
    TRY(get_for_result(call, handle, id, &stream));
    *id = stream->id;
    return cudaSuccess;
}

cuda_status runtime_stream_get_device(struct call *call, cudaStream_t handle, int *device) {
    struct user_stream *stream;
    TRY(get_for_result(call, handle, device, &stream));
    *device = (int)stream->context->device->ordinal;
    return cudaSuccess;
}

cuda_status check_attribute_value(struct call *call, cudaLaunchAttributeID id,
                                  const cudaLaunchAttributeValue *value) {
    const struct cudaAccessPolicyWindow *window = &value->accessPolicyWindow;
    int most = device_attribute(call->context, cudaDevAttrMaxAccessPolicyWindowSize);
    if (id == cudaLaunchAttributeAccessPolicyWindow)
        REQUIRE(window->num_bytes <= (size_t)most && window->hitRatio >= 0 && window->hitRatio <= 1,
                "a window has at most %d bytes, and a hit ratio from 0 to 1", most);
    if (id == cudaLaunchAttributeSynchronizationPolicy)
        REQUIRE(value->syncPolicy >= cudaSyncPolicyAuto &&
                    value->syncPolicy <= cudaSyncPolicyBlockingSync,
                "%d is not a cudaSynchronizationPolicy", value->syncPolicy);
    return cudaSuccess;
}

static cuda_status get_for_attribute(struct call *call, cudaStream_t handle,
                                     cudaLaunchAttributeID id, const void *value,
                                     struct user_stream **stream) {
    REQUIRE(id == cudaLaunchAttributeAccessPolicyWindow ||
                id == cudaLaunchAttributeSynchronizationPolicy ||
                (id >= cudaLaunchAttributePriority && id <= cudaLaunchAttributeMemSyncDomain),
            "%d is not a stream's attribute", id);
    REQUIRE_POINTER(value);
    return stream_get(call, handle, stream);
}

cuda_status runtime_stream_set_attribute(struct call *call, cudaStream_t handle,
                                         cudaLaunchAttributeID id,
                                         const cudaLaunchAttributeValue *value) {
    struct user_stream *stream;
    TRY(get_for_attribute(call, handle, id, value, &stream));
    TRY(check_attribute_value(call, id, value));
    stream->attributes[id] = *value;
    if (id == cudaLaunchAttributePriority) stream->priority = nearest_priority(value->priority);
    return cudaSuccess;
}

cuda_status runtime_stream_get_attribute(struct call *call, cudaStream_t handle,
                                         cudaLaunchAttributeID id,
                                         cudaLaunchAttributeValue *value) {
    struct user_stream *stream;
    TRY(get_for_attribute(call, handle, id, value, &stream));
    *value = stream->attributes[id];
    if (id == cudaLaunchAttributePriority) value->priority = stream->priority;
    return cudaSuccess;
}

cuda_status runtime_stream_copy_attributes(struct call *call, cudaStream_t target_handle,
                                           cudaStream_t source_handle) {
    struct user_stream *target, *source;
    TRY(stream_get(call, target_handle, &target));
    TRY(stream_get(call, source_handle, &source));
    memmove(target->attributes, source->attributes, sizeof target->attributes);
    target->priority = source->priority;
    return cudaSuccess;
}
