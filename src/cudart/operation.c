// What all operations share, and the simplest kind: callbacks.
#include "cudart/operation.h"

#include "cudart/streams.h"
#include "engine/instructions/services.h"

#include <string.h>

void *operation_create(const struct operation_kind *kind, size_t size) {
    // Not calloc, which glibc's per-thread cache does not serve.
    struct operation *operation = reallocate(NULL, 1, size);
    memset(operation, 0, size);
    operation->kind = kind;
    operation->size = size;
    describe_call(&operation->call);
    return operation;
}

struct operation *operation_copy(const struct operation *operation) {
    return memcpy(reallocate(NULL, 1, operation->size), operation, operation->size);
}

void operation_run(struct operation *operation, const struct work_order *order) {
    if (!runtime.fault || operation->kind->runs_after_fault) operation->kind->run(operation, order);
}

static void run_work(struct work *work) {
    operation_run((struct operation *)work, &work->order);
}

void operation_submit(struct stream *stream, struct operation *operation, bool blocking) {
    enum work_pace pace = operation->kind->pace ? operation->kind->pace(operation) : WORK_QUICK;
    operation->work.run = run_work;
    stream_submit(stream, &operation->work, blocking ? WORK_BLOCKING : pace);
}

static void run_callback(struct operation *operation, const struct work_order *order) {
    const struct callback *callback = (struct callback *)operation;
    (void)order;
    services_flush(runtime.services);
    calling_thread.in_callback = true;
    if (callback->stream_function)
        callback->stream_function(callback->stream, runtime.fault, callback->argument);
    else if (!runtime.fault)
        callback->function(callback->argument);
    calling_thread.in_callback = false;
}

static enum work_pace callback_pace(struct operation *operation) {
    (void)operation;
    return WORK_CALLBACK;
}

static const struct operation_kind callback_kind = {cudaGraphNodeTypeHost, run_callback,
                                                    callback_pace, .runs_after_fault = true};

cudaError_t callback_prepare(cudaHostFn_t function, void *argument, struct operation **operation) {
    REQUIRE_POINTER(function);
    struct callback *callback = operation_create(&callback_kind, sizeof *callback);
    callback->function = function;
    callback->argument = argument;
    *operation = &callback->operation;
    return cudaSuccess;
}

cudaError_t api_cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void *argument) {
    ENTER();
    struct operation *operation;
    TRY(callback_prepare(function, argument, &operation));
    return submit_to(handle, operation);
}

cudaError_t api_cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function,
                                      void *argument, unsigned flags) {
    ENTER();
    REQUIRE_POINTER(function);
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    struct user_stream *stream;
    TRY(stream_get_uncaptured(handle, &stream));
    struct callback *callback = operation_create(&callback_kind, sizeof *callback);
    callback->stream_function = function;
    callback->stream = handle;
    callback->argument = argument;
    operation_submit(stream->queue, &callback->operation, false);
    return cudaSuccess;
}
