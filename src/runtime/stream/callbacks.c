// Calls of the program's own code, as work in a stream.
#include "engine/instructions/services.h"
#include "runtime/stream/calls.h"
#include "runtime/stream/streams.h"

static _Thread_local bool in_callback __attribute__((tls_model("initial-exec")));

bool callback_is_running(void) {
    return in_callback;
}

static void run_callback(struct stream_operation *operation, const struct work_order *order) {
    struct context *context = operation->context;
    const struct callback *callback = (struct callback *)operation;
    const struct host_observer *observer = &context->runtime->observer;
    if (observer->signalling) observer->signalling(observer->context, order);
    services_flush(context->services);
    in_callback = true;
    if (callback->stream_function)
        callback->stream_function(callback->stream, context->fault, callback->argument);
    else if (!context->fault)
        callback->function(callback->argument);
    in_callback = false;
}

static enum work_pace callback_pace(struct stream_operation *operation) {
    (void)operation;
    return WORK_CALLBACK;
}

static const struct operation_kind callback_kind = {cudaGraphNodeTypeHost, run_callback,
                                                    callback_pace, .runs_after_fault = true};

cuda_status callback_prepare(struct call *call, cudaHostFn_t function, void *argument,
                             struct stream_operation **operation) {
    REQUIRE_POINTER(function);
    struct callback *callback = operation_create(call, &callback_kind, sizeof *callback);
    callback->function = function;
    callback->argument = argument;
    *operation = &callback->operation;
    return cudaSuccess;
}

cuda_status runtime_launch_host_func(struct call *call, cudaStream_t handle, cudaHostFn_t function,
                                     void *argument) {
    struct stream_operation *operation;
    TRY(callback_prepare(call, function, argument, &operation));
    return submit_to(call, handle, operation);
}

cuda_status runtime_stream_add_callback(struct call *call, cudaStream_t handle,
                                        cudaStreamCallback_t function, void *argument,
                                        unsigned flags) {
    REQUIRE_POINTER(function);
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    struct user_stream *stream;
    TRY(stream_get_uncaptured(call, handle, &stream));
    struct callback *callback = operation_create(call, &callback_kind, sizeof *callback);
    callback->stream_function = function;
    callback->stream = handle;
    callback->argument = argument;
    stream_enqueue(stream, &callback->operation, false);
    return cudaSuccess;
}
