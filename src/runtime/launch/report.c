// Tells the user of a launch that was refused, or that ended in a fault.
#include "runtime/launch/launch.h"

#include "support/demangle.h"
#include "support/units.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_REFUSALS_TOLD = 20 }; // of one kernel

static const struct {
    cuda_status code;
    const char *kind, *help;
} outcomes[] = {
    [LAUNCH_ILLEGAL_ADDRESS] = {cudaErrorIllegalAddress, "invalid-pointer",
                                "`heddle check` tells which allocation was meant"},
    [LAUNCH_MISALIGNED_ADDRESS] = {cudaErrorMisalignedAddress, "misaligned", NULL},
    [LAUNCH_STACK_OVERFLOW] =
        {cudaErrorIllegalAddress, "stack-overflow",
         "raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, BYTES)"},
    [LAUNCH_ILLEGAL_INSTRUCTION] = {cudaErrorIllegalInstruction, "illegal-instruction", NULL},
    [LAUNCH_ASSERTED] = {cudaErrorAssert, "assertion", NULL},
    [LAUNCH_OUTSIDE_CLUSTER] = {cudaErrorLaunchFailure, "outside-cluster", NULL},
    [LAUNCH_TRAPPED] = {cudaErrorLaunchFailure, "trap", NULL},
    [LAUNCH_DEADLOCKED] = {cudaErrorLaunchTimeout, "deadlock",
                           "`heddle check` tells where each thread is waiting"},
    [LAUNCH_INTERRUPTED] = {cudaErrorLaunchTimeout, "interrupted", NULL},
    [LAUNCH_UNSUPPORTED] = {cudaErrorNotSupported, NULL, NULL},
};

cuda_status launch_error_of(enum launch_outcome outcome) {
    return outcomes[outcome].code;
}

static void add_chevrons(struct text *text, struct heddle_shape grid, struct heddle_shape block,
                         uint64_t shared_bytes) {
    text_format(text, "<<<%s, %s", units_dim3(grid.x, grid.y, grid.z).text,
                units_dim3(block.x, block.y, block.z).text);
    if (shared_bytes) text_format(text, ", %" PRIu64, shared_bytes);
    text_add(text, ">>>");
}

static void add_launch(struct text *text, const struct launch_operation *operation) {
    struct arena arena = {0};
    text_add(text, demangle_kernel(&arena, operation->launch.kernel));
    arena_release(&arena);
    add_chevrons(text, heddle_shape_from(operation->launch.grid),
                 heddle_shape_from(operation->launch.block),
                 operation->resources.kernel.dynamic_shared);
}

static void suggest(const struct launch_operation *operation, enum heddle_rule rule,
                    struct error *error) {
    struct context *context = operation->operation.context;
    const struct heddle_kernel *needs = &operation->resources.kernel;
    struct heddle_shape grid = heddle_shape_from(operation->launch.grid);
    struct heddle_shape block = heddle_shape_from(operation->launch.block);
    error->help[0] = '\0';
    if (rule == HEDDLE_RULE_EMPTY_GRID) {
        error_help(error, "round the number of blocks up, and skip the launch if there is no work");
    } else if (rule == HEDDLE_RULE_SHARED_OPT_IN) {
        error_help(error,
                   "first call cudaFuncSetAttribute(kernel, "
                   "cudaFuncAttributeMaxDynamicSharedMemorySize, %" PRIu64 ")",
                   needs->dynamic_shared);
    } else if (rule != HEDDLE_RULE_EMPTY_BLOCK &&
               heddle_nearest_valid(&context->runtime->model, needs, &grid, &block)) {
        struct text shape = {0};
        add_chevrons(&shape, grid, block, needs->dynamic_shared);
        bool is_flat = block.y * block.z * grid.y * grid.z == 1;
        error_help(error, "launch %s and index with blockIdx.x * blockDim.x + threadIdx.x%s",
                   text_string(&shape), is_flat ? "" : ", and likewise in y and z");
        text_release(&shape);
    }
}

void launch_explain(const struct launch_operation *operation,
                    const struct heddle_validity *validity, struct error *error) {
    struct text causes = {0};
    for (size_t i = 0; i < validity->count; i++) {
        enum heddle_rule rule = validity->violations[i].rule;
        bool repeats = i > 0 && validity->violations[0].rule == HEDDLE_RULE_THREADS_PER_BLOCK &&
                       (rule == HEDDLE_RULE_BLOCK_X || rule == HEDDLE_RULE_BLOCK_Y ||
                        rule == HEDDLE_RULE_REGISTERS_PER_BLOCK);
        if (repeats) continue;
        char cause[256];
        heddle_violation_text(&validity->violations[i], cause, sizeof cause);
        text_format(&causes, "%s%s", i ? "; " : "", cause);
    }
    error_set(error, "%s", text_string(&causes));
    text_release(&causes);
    suggest(operation, validity->violations[0].rule, error);
}

static bool is_new_refusal(const struct launch_operation *operation) {
    uint64_t hash = operation->resources.kernel.dynamic_shared + 1;
    for (unsigned axis = 0; axis < 3; axis++)
        hash = (hash * 1000003 + operation->launch.grid[axis]) * 1000003 +
               operation->launch.block[axis];
    struct module_kernel *kernel = operation->kernel;
    return atomic_exchange(&kernel->last_refusal, hash) != hash &&
           kernel->refusals++ < MOST_REFUSALS_TOLD;
}

cuda_status launch_refuse(struct call *call, struct launch_operation *operation, cuda_status code,
                          const struct error *error) {
    if (!call->runtime->observer.reports_faults && is_new_refusal(operation)) {
        struct text message = {0};
        struct host_stack stack;
        host_stack_capture(&stack);
        add_launch(&message, operation);
        text_format(&message, " never ran: %s", error->message);
        diagnostic_send(call->runtime->sink,
                        &(struct diagnostic){.severity = SEVERITY_ERROR,
                                             .kind = "invalid-launch",
                                             .message = text_string(&message),
                                             .help = error->help[0] ? error->help : NULL,
                                             .kernel = operation->launch.kernel,
                                             .locations = {{.stack = &stack}}});
        text_release(&message);
    }
    operation->serial = launch_next_serial(call->context);
    struct host_launch described = launch_describe(operation, NULL);
    return fail_with(call, (struct host_failure){.code = code,
                                                 .mistake = MISTAKE_INVALID_LAUNCH,
                                                 .error = error,
                                                 .launch = &described});
}

void launch_report_fault(const struct launch_operation *operation, enum launch_outcome outcome,
                         const struct launch_fault *fault) {
    struct context *context = operation->operation.context;
    bool is_heddles = outcome == LAUNCH_UNSUPPORTED;
    if (context->runtime->observer.reports_faults && !is_heddles && outcome != LAUNCH_INTERRUPTED)
        return;
    struct text message = {0};
    add_launch(&message, operation);
    text_add(&message, is_heddles ? " cannot run: " : fault->has_thread ? ": " : " ");
    if (fault->has_thread)
        text_format(&message, "thread (%u, %u, %u) of block (%u, %u, %u) ", fault->thread[0],
                    fault->thread[1], fault->thread[2], fault->block[0], fault->block[1],
                    fault->block[2]);
    text_add(&message, fault->error.message);
    diagnostic_send(context->runtime->sink,
                    &(struct diagnostic){
                        .severity = is_heddles ? SEVERITY_FAILURE : SEVERITY_ERROR,
                        .kind = outcomes[outcome].kind,
                        .message = text_string(&message),
                        .help = fault->error.help[0] ? fault->error.help : outcomes[outcome].help,
                        .kernel = operation->launch.kernel,
                        .locations = {{.file = fault->file, .line = fault->line}}});
    text_release(&message);
}
