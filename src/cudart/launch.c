// The calls that launch kernels, and the checks that a GPU's driver makes of them.
#include "cudart/launch.h"

#include "cudart/registers.h"
#include "cudart/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTED_LAUNCHES = 16 };

// The arguments of one <<<launch>>> may make another.
struct configurations {
    cudaLaunchConfig_t items[MAX_NESTED_LAUNCHES];
    unsigned count;
};

// They are on the heap: a library that is loaded late has little room for thread-local data.
static _Thread_local struct configurations *thread_configurations;
static pthread_key_t configurations_key;

static void free_configurations(void *configurations) {
    free(configurations);
    thread_configurations = NULL;
}

static void create_configurations_key(void) {
    pthread_key_create(&configurations_key, free_configurations);
}

static struct configurations *own_configurations(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (thread_configurations) return thread_configurations;
    pthread_once(&once, create_configurations_key);
    thread_configurations = allocate_zeroed(1, sizeof *thread_configurations);
    pthread_setspecific(configurations_key, thread_configurations);
    return thread_configurations;
}

static struct launch_operation *create(struct kernel *kernel,
                                       const struct launch_request *request) {
    const struct ptx_function *function = kernel->host.function;
    struct launch_operation *operation =
        operation_create(&launch_kind, sizeof *operation + round_up(function->argument_bytes, 16));
    operation->kernel = kernel;
    operation->cooperative = request->cooperative;
    operation->resources.kernel.dynamic_shared = request->shared_bytes;
    struct launch *launch = &operation->launch;
    launch->source = kernel->source;
    launch->kernel = kernel->host.name;
    memcpy(launch->grid, &request->grid, sizeof launch->grid);
    memcpy(launch->block, &request->block, sizeof launch->block);
    launch->dynamic_shared_bytes = (uint32_t)min_u64(request->shared_bytes, UINT32_MAX);
    launch->argument_bytes = function->argument_bytes;
    launch->variable_addresses = kernel->variable_addresses;
    launch->stack_bytes = runtime.stack_bytes;
    launch->instruction_count = kernel->instruction_count;
    launch->matrix_count = kernel->matrix_count;
    launch->multiprocessors = runtime.device.sm_count;
    launch->memory = runtime.memory;
    for (size_t i = 0; i < function->parameters.count; i++) {
        const struct ptx_variable *parameter = kernel->host.parameters[i];
        memcpy(operation->arguments + parameter->offset, request->arguments[i], parameter->size);
    }
    return operation;
}

static cudaError_t error_for(const struct heddle_validity *validity) {
    enum heddle_rule rule = validity->violations[0].rule;
    if (rule == HEDDLE_RULE_REGISTERS_PER_BLOCK || rule == HEDDLE_RULE_REGISTERS_PER_THREAD)
        return cudaErrorLaunchOutOfResources;
    bool is_about_shape = rule <= HEDDLE_RULE_GRID_Z;
    return is_about_shape && runtime.serves_cuda_12 ? cudaErrorInvalidConfiguration
                                                    : cudaErrorInvalidValue;
}

static void take_resources(struct launch_operation *operation) {
    uint64_t shared_bytes = operation->resources.kernel.dynamic_shared;
    operation->resources = kernel_settings(operation->kernel).resources;
    operation->resources.kernel.dynamic_shared = shared_bytes;
}

static cudaError_t check_residence(struct launch_operation *operation, uint64_t blocks) {
    uint64_t resident = operation->launch.resident_blocks;
    if (blocks <= resident) return cudaSuccess;
    if (kernel_count_registers(operation->kernel)) return launch_check_shape(operation);
    struct error error;
    error_set(&error,
              "all blocks of a cooperative launch must be resident at once, and the device "
              "holds %" PRIu64 " of these, not %" PRIu64,
              resident, blocks);
    error_help(&error, "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    return launch_refuse(operation, cudaErrorCooperativeLaunchTooLarge, &error);
}

cudaError_t launch_check_shape(struct launch_operation *operation) {
    struct heddle_shape grid = heddle_shape_from(operation->launch.grid);
    struct heddle_shape block = heddle_shape_from(operation->launch.block);
    uint64_t threads = heddle_shape_count(block);
    take_resources(operation);
    if (registers_might_refuse(&operation->resources, threads) &&
        kernel_count_registers(operation->kernel))
        take_resources(operation);

    struct heddle_kernel *needs = &operation->resources.kernel;
    struct heddle_validity validity;
    if (!heddle_validate(&runtime.device, needs, grid, block, &validity) &&
        operation->resources.origin == RESOURCES_ESTIMATE) {
        needs->registers = 0; // an estimate is never the reason to refuse a launch
        heddle_validate(&runtime.device, needs, grid, block, &validity);
    }
    if (validity.count) {
        struct error error;
        launch_explain(operation, &validity, &error);
        return launch_refuse(operation, error_for(&validity), &error);
    }
    operation->launch.resident_blocks =
        (uint64_t)runtime.device.sm_count *
        heddle_occupancy_of(&runtime.device, needs, threads).blocks_per_sm;
    return operation->cooperative ? check_residence(operation, heddle_shape_count(grid))
                                  : cudaSuccess;
}

cudaError_t launch_operation_prepare(const struct launch_request *request,
                                     struct operation **result) {
    struct kernel *kernel;
    TRY(kernel_get(request->function, &kernel));
    for (size_t i = 0; i < kernel->host.function->parameters.count; i++)
        REQUIRE(request->arguments && request->arguments[i],
                "there is no pointer to the kernel's argument %zu", i + 1);
    struct launch_operation *operation = create(kernel, request);
    cudaError_t code = launch_check_shape(operation);
    if (code)
        free(operation);
    else
        *result = &operation->operation;
    return code;
}

static cudaError_t submit_launch(struct launch_request request, cudaStream_t stream) {
    struct operation *operation;
    cudaError_t code = launch_operation_prepare(&request, &operation);
    if (code) capture_spoil(stream);
    return code ? code : submit_to(stream, operation);
}

unsigned api___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                         cudaStream_t stream) {
    struct configurations *configurations = own_configurations();
    if (configurations->count == MAX_NESTED_LAUNCHES) {
        // An exception between a push and its pop leaves an entry behind, so the oldest goes.
        configurations->count--;
        memmove(configurations->items, configurations->items + 1,
                configurations->count * sizeof *configurations->items);
    }
    configurations->items[configurations->count++] =
        (cudaLaunchConfig_t){grid, block, shared, .stream = stream};
    return 0;
}

cudaError_t api___cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream) {
    struct configurations *configurations = own_configurations();
    if (!configurations->count) {
        name_call("cudaLaunchKernel");
        return fail(cudaErrorMissingConfiguration, "a kernel was called without <<<grid, block>>>");
    }
    const cudaLaunchConfig_t *configuration = &configurations->items[--configurations->count];
    *grid = configuration->gridDim;
    *block = configuration->blockDim;
    *shared = configuration->dynamicSmemBytes;
    *(cudaStream_t *)stream = configuration->stream;
    return cudaSuccess;
}

cudaError_t api_cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                 size_t shared, cudaStream_t stream) {
    ENTER();
    return submit_launch((struct launch_request){function, grid, block, shared, arguments, false},
                         stream);
}

cudaError_t api___cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block, void **arguments,
                                   size_t shared, cudaStream_t stream) {
    return api_cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

cudaError_t api_cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                            void **arguments, size_t shared, cudaStream_t stream) {
    ENTER();
    return submit_launch((struct launch_request){function, grid, block, shared, arguments, true},
                         stream);
}

// Such an event may fire at any time up to the kernel's end, which is when it does here.
static cudaEvent_t event_of(const cudaLaunchAttribute *attribute) {
    if (attribute->id == cudaLaunchAttributeProgrammaticEvent)
        return attribute->val.programmaticEvent.event;
    bool has_event = attribute->id == cudaLaunchAttributeLaunchCompletionEvent;
    return has_event ? attribute->val.launchCompletionEvent.event : NULL;
}

cudaError_t launch_apply_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                                   bool *cooperative) {
    REQUIRE((unsigned)id < ATTRIBUTE_COUNT, "%d is not a launch's attribute", id);
    if (id == cudaLaunchAttributeCooperative) *cooperative = value->cooperative;
    if (id == cudaLaunchAttributeClusterDimension &&
        (value->clusterDim.x > 1 || value->clusterDim.y > 1 || value->clusterDim.z > 1))
        return fail_unsupported("thread block clusters", "launch without a cluster dimension");
    if (id == cudaLaunchAttributeDeviceUpdatableKernelNode &&
        value->deviceUpdatableKernelNode.deviceUpdatable)
        return fail_unsupported("graph nodes that kernels update", "update the node from the host");
    return cudaSuccess;
}

cudaError_t api_cudaLaunchKernelExC(const cudaLaunchConfig_t *configuration, const void *function,
                                    void **arguments) {
    ENTER();
    REQUIRE_POINTER(configuration);
    const cudaLaunchAttribute *attributes = configuration->attrs;
    if (configuration->numAttrs) REQUIRE_POINTER(attributes);
    struct launch_request request = {function,
                                     configuration->gridDim,
                                     configuration->blockDim,
                                     configuration->dynamicSmemBytes,
                                     arguments,
                                     false};
    for (unsigned i = 0; i < configuration->numAttrs; i++)
        TRY(launch_apply_attribute(attributes[i].id, &attributes[i].val, &request.cooperative));
    TRY(submit_launch(request, configuration->stream));
    for (unsigned i = 0; i < configuration->numAttrs; i++) {
        calling_thread.entered_per_thread = event_of(&attributes[i]) && calling_thread.per_thread;
        if (event_of(&attributes[i]))
            TRY(api_cudaEventRecord(event_of(&attributes[i]), configuration->stream));
    }
    return cudaSuccess;
}
