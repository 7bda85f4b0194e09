// A launch as an operation: checked when it is called for, run when its stream reaches it.
#pragma once

#include "runtime/module/modules.h"
#include "runtime/stream/operation.h"

// What a launch's attributes ask for, as far as it matters here.
struct launch_options {
    bool cooperative;
    bool programmatic;   // it may start before the kernel ahead of it has ended
    uint32_t cluster[3]; // zeros unless given
};

struct launch_request {
    const void *function;
    dim3 grid, block;
    size_t shared_bytes;
    void **arguments;
    struct launch_options options;
    void **extra; // instead of `arguments`: the driver API's list that names one packed buffer
};

struct launch_operation {
    struct stream_operation operation;
    struct module_kernel *kernel;
    struct kernel_resources resources;
    struct launch launch; // its `arguments` and `services` are set when it runs
    uint64_t serial, fingerprint;
    struct launch_options options;
    bool showed_progress;
    _Alignas(16) uint8_t arguments[];
};

extern const struct operation_kind launch_kind;

cuda_status launch_operation_prepare(struct call *call, const struct launch_request *request,
                                     struct stream_operation **result);
// Refuses a launch that the device would, and sets its resources and resident blocks.
cuda_status launch_check_shape(struct call *call, struct launch_operation *operation);
// Sets the launch's cluster from its attribute and its kernel, or refuses it.
cuda_status launch_choose_cluster(struct call *call, struct launch_operation *operation);
// Most attributes are hints for a GPU. This heeds or refuses the others.
cuda_status launch_apply_attribute(struct call *call, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value,
                                   struct launch_options *options);

uint64_t launch_next_serial(struct context *context);
struct host_launch launch_describe(struct launch_operation *operation,
                                   const struct work_order *order);

// Both tell the user, unless the observer does.
cuda_status launch_refuse(struct call *call, struct launch_operation *operation, cuda_status code,
                          const struct error *error);
void launch_report_fault(const struct launch_operation *operation, enum launch_outcome outcome,
                         const struct launch_fault *fault);
// Says which limits a launch breaks, and what would fit.
void launch_explain(const struct launch_operation *operation,
                    const struct heddle_validity *validity, struct error *error);
cuda_status launch_error_of(enum launch_outcome outcome);

// explain.c
void launch_send_account(const struct launch_operation *operation,
                         const struct launch_account *account, uint64_t elapsed_ns);
