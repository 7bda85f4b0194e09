// An operation is a call's work, checked and ready: a stream runs it, or a graph keeps it.
//
// Each kind begins with this header and is one heap block with no pointer into itself, so that a
// graph can submit a copy.
#pragma once

#include "runtime/call.h"

struct stream_operation;

struct operation_kind {
    enum cudaGraphNodeType node_type;
    void (*run)(struct stream_operation *operation, const struct work_order *order);
    // Called as the operation is submitted. Null stands for WORK_QUICK.
    enum work_pace (*pace)(struct stream_operation *operation);
    bool runs_after_fault;
    // Calls the observer's `submitting`, if it minds such work.
    void (*announce)(struct stream_operation *operation, struct host_submission submission);
};

struct stream_operation {
    struct work work;
    const struct operation_kind *kind;
    size_t size;
    struct context *context; // whose faults skip it, and whose services it uses
    struct host_call call;
};

// Zeroed but for the header, which describes the current call.
void *operation_create(struct call *call, const struct operation_kind *kind, size_t size);
struct stream_operation *operation_copy(const struct stream_operation *operation);
void operation_announce(struct stream_operation *operation, uint64_t capture);
// Takes the operation.
void operation_submit(struct stream *stream, struct stream_operation *operation, bool blocking);
// Runs it here and now, as part of other work.
void operation_run(struct stream_operation *operation, const struct work_order *order);

// A call of the program's own code.
struct callback {
    struct stream_operation operation;
    cudaHostFn_t function; // or else `stream_function`
    cudaStreamCallback_t stream_function;
    cudaStream_t stream;
    void *argument;
};

cuda_status callback_prepare(struct call *call, cudaHostFn_t function, void *argument,
                             struct stream_operation **operation);
// Whether the calling thread is inside one.
bool callback_is_running(void);
