#include "runtime/stream/operation.h"

#include <string.h>

void *operation_create(struct call *call, const struct operation_kind *kind, size_t size) {
    // Not calloc, which glibc's per-thread cache does not serve.
    struct stream_operation *operation = reallocate(NULL, 1, size);
    memset(operation, 0, size);
    operation->kind = kind;
    operation->size = size;
    operation->context = call->context;
    describe_call(call, &operation->call);
    return operation;
}

struct stream_operation *operation_copy(const struct stream_operation *operation) {
    return memcpy(reallocate(NULL, 1, operation->size), operation, operation->size);
}

void operation_announce(struct stream_operation *operation, uint64_t capture) {
    if (operation->context->runtime->observer.submitting && operation->kind->announce)
        operation->kind->announce(
            operation, (struct host_submission){.call = &operation->call, .capture = capture});
}

void operation_run(struct stream_operation *operation, const struct work_order *order) {
    struct context *context = operation->context;
    if (!context->fault || operation->kind->runs_after_fault)
        operation->kind->run(operation, order);
}

static void run_work(struct work *work) {
    operation_run((struct stream_operation *)work, &work->order);
}

void operation_submit(struct stream *stream, struct stream_operation *operation, bool blocking) {
    enum work_pace pace = operation->kind->pace ? operation->kind->pace(operation) : WORK_QUICK;
    operation->work.run = run_work;
    stream_submit(stream, &operation->work,
                  blocking && pace != WORK_UNPROMISED ? WORK_BLOCKING : pace);
}
