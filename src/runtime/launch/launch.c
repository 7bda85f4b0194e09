// The calls that launch kernels, and the checks that a GPU's driver makes of them.
#include "runtime/launch/launch.h"
#include "runtime/launch/calls.h"

#include "runtime/handles.h"
#include "runtime/module/registers.h"
#include "runtime/stream/calls.h"
#include "runtime/stream/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { UNUSED_ATTRIBUTE = 15 };

static struct launch_operation *create(struct call *call, struct module_kernel *kernel,
                                       const struct launch_request *request) {
    const struct ptx_function *function = kernel->host.function;
    struct launch_operation *operation = operation_create(
        call, &launch_kind, sizeof *operation + round_up(function->argument_bytes, 16));
    operation->kernel = kernel;
    operation->options = request->options;
    operation->resources.kernel.dynamic_shared = (uint32_t)request->shared_bytes; // as CUDA does
    struct launch *launch = &operation->launch;
    launch->source = kernel->source;
    launch->kernel = kernel->host.name;
    memcpy(launch->grid, &request->grid, sizeof launch->grid);
    memcpy(launch->block, &request->block, sizeof launch->block);
    for (int axis = 0; function->blocks_are_clusters && axis < 3; axis++)
        launch->grid[axis] *= function->cluster[axis];
    launch->dynamic_shared_bytes = (uint32_t)request->shared_bytes;
    launch->argument_bytes = function->argument_bytes;
    launch->variable_addresses = kernel_variables(call->context, kernel);
    launch->stack_bytes = call->context->stack_bytes;
    launch->instruction_count = kernel->instruction_count;
    launch->multiprocessors = call->runtime->model.sm_count;
    launch->memory = call->runtime->memory;
    for (size_t i = 0; request->arguments && i < function->parameters.count; i++) {
        const struct ptx_variable *parameter = kernel->host.parameters[i];
        memcpy(operation->arguments + parameter->offset, request->arguments[i], parameter->size);
    }
    return operation;
}

static cuda_status error_for(struct call *call, const struct heddle_validity *validity) {
    enum heddle_rule rule = validity->violations[0].rule;
    if (rule == HEDDLE_RULE_REGISTERS_PER_BLOCK || rule == HEDDLE_RULE_REGISTERS_PER_THREAD)
        return cudaErrorLaunchOutOfResources;
    bool is_about_shape = rule <= HEDDLE_RULE_GRID_Z;
    return is_about_shape ? call->dialect->bad_shape : cudaErrorInvalidValue;
}

static void take_resources(struct launch_operation *operation) {
    uint64_t shared_bytes = operation->resources.kernel.dynamic_shared;
    operation->resources =
        kernel_settings(operation->operation.context, operation->kernel).resources;
    operation->resources.kernel.dynamic_shared = shared_bytes;
}

static cuda_status check_residence(struct call *call, struct launch_operation *operation,
                                   uint64_t blocks) {
    uint64_t resident = operation->launch.resident_blocks;
    if (blocks <= resident) return cudaSuccess;
    if (kernel_count_registers(call->context, operation->kernel))
        return launch_check_shape(call, operation);
    struct error error;
    error_set(&error,
              "all blocks of a cooperative launch must be resident at once, and the device "
              "holds %" PRIu64 " of these, not %" PRIu64,
              resident, blocks);
    error_help(&error, "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    return launch_refuse(call, operation, cudaErrorCooperativeLaunchTooLarge, &error);
}

cuda_status launch_check_shape(struct call *call, struct launch_operation *operation) {
    struct heddle_shape grid = heddle_shape_from(operation->launch.grid);
    struct heddle_shape block = heddle_shape_from(operation->launch.block);
    uint64_t threads = heddle_shape_count(block);
    TRY(launch_choose_cluster(call, operation));
    take_resources(operation);
    if (registers_might_refuse(call->context, &operation->resources, threads) &&
        kernel_count_registers(call->context, operation->kernel))
        take_resources(operation);

    struct heddle_kernel *needs = &operation->resources.kernel;
    struct heddle_validity validity;
    if (!heddle_validate(&call->runtime->model, needs, grid, block, &validity) &&
        operation->resources.origin == RESOURCES_ESTIMATE) {
        needs->registers = 0; // an estimate is never the reason to refuse a launch
        heddle_validate(&call->runtime->model, needs, grid, block, &validity);
    }
    if (validity.count) {
        struct error error;
        launch_explain(operation, &validity, &error);
        return launch_refuse(call, operation, error_for(call, &validity), &error);
    }
    operation->launch.resident_blocks =
        (uint64_t)call->runtime->model.sm_count *
        heddle_occupancy_of(&call->runtime->model, needs, threads).blocks_per_sm;
    // CUDA raises the limit for a kernel whose own frame needs more.
    if (operation->resources.origin != RESOURCES_ESTIMATE &&
        operation->resources.local_bytes > call->context->stack_bytes)
        call->context->stack_bytes = (uint32_t)operation->resources.local_bytes;
    return operation->options.cooperative
               ? check_residence(call, operation, heddle_shape_count(grid))
               : cudaSuccess;
}

// The keys are CU_LAUNCH_PARAM_END, _BUFFER_POINTER and _BUFFER_SIZE.
static cuda_status read_extra(struct call *call, void **extra, size_t room, const void **bytes,
                              size_t *size) {
    for (; extra[0]; extra += 2) {
        REQUIRE((uintptr_t)extra[0] <= 2 && extra[1],
                "`extra` holds an unknown key, or a null value");
        if ((uintptr_t)extra[0] == 1)
            *bytes = extra[1];
        else
            *size = *(size_t *)extra[1];
    }
    REQUIRE(*bytes || !room, "`extra` names no buffer of arguments");
    REQUIRE_ELSE(cudaErrorLaunchOutOfResources, *size <= room,
                 "the packed arguments have %zu bytes, and the kernel's parameters %zu", *size,
                 room);
    return cudaSuccess;
}

cuda_status launch_operation_prepare(struct call *call, const struct launch_request *request,
                                     struct stream_operation **result) {
    struct module_kernel *kernel;
    const struct context *wanted = call->context;
    TRY(kernel_get(call, request->function, &kernel));
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, call->context == wanted || call->lacks_context,
                 "the kernel's module was loaded in a context on device %u, and the launch is in "
                 "another, on device %u",
                 call->context->device->ordinal, wanted->device->ordinal);
    const struct ptx_function *function = kernel->host.function;
    const void *packed = NULL;
    size_t packed_bytes = 0;
    REQUIRE(!request->extra || !request->arguments, "the arguments are given in two ways");
    if (request->extra)
        TRY(read_extra(call, request->extra, function->argument_bytes, &packed, &packed_bytes));
    for (size_t i = 0; i < function->parameters.count && !request->extra; i++)
        REQUIRE(request->arguments && request->arguments[i],
                "there is no pointer to the kernel's argument %zu", i + 1);
    struct launch_operation *operation = create(call, kernel, request);
    if (packed) memcpy(operation->arguments, packed, packed_bytes);
    cuda_status code = launch_check_shape(call, operation);
    if (code)
        free(operation);
    else
        *result = &operation->operation;
    return code;
}

static cuda_status refuse_stream(struct call *call, struct stream_operation *operation,
                                 const struct device *device) {
    struct error error;
    error_set(&error, "the stream belongs to device %u, and the current device is %u",
              device->ordinal, call->context->device->ordinal);
    error_help(&error,
               "call cudaSetDevice(%u) before the launch; each host thread starts on device 0",
               device->ordinal);
    cuda_status code = launch_refuse(call, (struct launch_operation *)operation,
                                     cudaErrorInvalidResourceHandle, &error);
    free(operation);
    return code;
}

cuda_status runtime_launch(struct call *call, struct launch_request request, cudaStream_t handle) {
    struct user_stream *stream;
    struct stream_operation *operation;
    TRY(stream_get_for_work(call, handle, &stream));
    // A stream of another context runs the kernel there, provided that it is on the same device.
    if (stream->context->device == call->context->device || call->dialect->streams_choose_device)
        call->context = stream->context;
    cuda_status code = launch_operation_prepare(call, &request, &operation);
    if (code) {
        capture_spoil(call, handle);
        return code;
    }
    if (stream->context->device != call->context->device)
        return refuse_stream(call, operation, stream->context->device);
    if (stream->capture) {
        cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic,
                                   .type = cudaGraphDependencyTypeProgrammatic};
        return capture_operation(call, stream, operation,
                                 request.options.programmatic ? early : (cudaGraphEdgeData){0});
    }
    stream_enqueue(stream, operation, false);
    return cudaSuccess;
}

// Such an event may fire at any time up to the kernel's end, which is when it does here.
static cudaEvent_t event_of(const cudaLaunchAttribute *attribute) {
    if (attribute->id == cudaLaunchAttributeProgrammaticEvent)
        return attribute->val.programmaticEvent.event;
    bool has_event = attribute->id == cudaLaunchAttributeLaunchCompletionEvent;
    return has_event ? attribute->val.launchCompletionEvent.event : NULL;
}

cuda_status launch_apply_attribute(struct call *call, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value,
                                   struct launch_options *options) {
    REQUIRE((unsigned)id < ATTRIBUTE_COUNT && id != cudaLaunchAttributeSynchronizationPolicy &&
                (int)id != UNUSED_ATTRIBUTE,
            "%d is not a launch's attribute", id);
    TRY(check_attribute_value(call, id, value));
    if (id == cudaLaunchAttributeCooperative) options->cooperative = value->cooperative;
    if (id == cudaLaunchAttributeProgrammaticStreamSerialization)
        options->programmatic = value->programmaticStreamSerializationAllowed;
    if (id == cudaLaunchAttributeClusterDimension) {
        uint32_t *cluster = memcpy(options->cluster, &value->clusterDim, sizeof options->cluster);
        REQUIRE_ELSE(
            cudaErrorInvalidClusterSize, !cluster[0] == !cluster[1] && !cluster[1] == !cluster[2],
            "a cluster cannot be %u by %u by %u blocks", cluster[0], cluster[1], cluster[2]);
    }
    if (id == cudaLaunchAttributeDeviceUpdatableKernelNode &&
        value->deviceUpdatableKernelNode.deviceUpdatable)
        return fail_unsupported(call, "graph nodes that kernels update",
                                "update the node from the host");
    return cudaSuccess;
}

cuda_status runtime_launch_with(struct call *call, struct launch_request request,
                                cudaStream_t stream, const cudaLaunchAttribute *attributes,
                                unsigned count) {
    if (count) REQUIRE_POINTER(attributes);
    for (unsigned i = 0; i < count; i++) {
        TRY(launch_apply_attribute(call, attributes[i].id, &attributes[i].val, &request.options));
        const struct event *event = handle_find(HANDLE_EVENT, event_of(&attributes[i]));
        REQUIRE_ELSE(cudaErrorNotSupported, !event || event->flags & cudaEventDisableTiming,
                     "a launch's event must be made with cudaEventDisableTiming");
    }
    TRY(runtime_launch(call, request, stream));
    for (unsigned i = 0; i < count; i++)
        if (event_of(&attributes[i]))
            TRY(runtime_event_record(call, event_of(&attributes[i]), stream, 0));
    return cudaSuccess;
}
