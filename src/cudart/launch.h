// A launch as an operation: checked when it is called for, run when its stream reaches it.
#pragma once

#include "cudart/modules.h"
#include "cudart/operation.h"

struct launch_request {
    const void *function;
    dim3 grid, block;
    size_t shared_bytes;
    void **arguments;
    bool cooperative;
};

struct launch_operation {
    struct operation operation;
    struct kernel *kernel;
    struct kernel_resources resources;
    struct launch launch; // its `arguments` and `services` are set when it runs
    uint64_t serial, fingerprint;
    bool cooperative, showed_progress;
    _Alignas(16) uint8_t arguments[];
};

extern const struct operation_kind launch_kind;

cudaError_t launch_operation_prepare(const struct launch_request *request,
                                     struct operation **result);
// Refuses a launch that the device would, and sets its resources and resident blocks.
cudaError_t launch_check_shape(struct launch_operation *operation);
// Most attributes are hints for a GPU. This heeds or refuses the others.
cudaError_t launch_apply_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                                   bool *cooperative);

uint64_t launch_next_serial(void);
struct host_launch launch_describe(struct launch_operation *operation,
                                   const struct work_order *order);

// Both tell the user, unless the observer does.
cudaError_t launch_refuse(struct launch_operation *operation, cudaError_t code,
                          const struct error *error);
void launch_report_fault(const struct launch_operation *operation, enum launch_outcome outcome,
                         const struct launch_fault *fault);
// Says which limits a launch breaks, and what would fit.
void launch_explain(const struct launch_operation *operation,
                    const struct heddle_validity *validity, struct error *error);
cudaError_t launch_error_of(enum launch_outcome outcome);
