// Registration and launch stubs: what the code that nvcc writes calls.
#include "api/cudart/cudart.h"
#include "runtime/module/modules.h"

#include <stdlib.h>
#include <string.h>

// The toolkit declares this for C++ only.
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream);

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

static unsigned push_configuration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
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

static cuda_status pop_configuration(struct call *call, dim3 *grid, dim3 *block, size_t *shared,
                                     void *stream) {
    struct configurations *configurations = own_configurations();
    call->name = "cudaLaunchKernel";
    REQUIRE_ELSE(cudaErrorMissingConfiguration, configurations->count,
                 "a kernel was called without <<<grid, block>>>");
    const cudaLaunchConfig_t *configuration = &configurations->items[--configurations->count];
    *grid = configuration->gridDim;
    *block = configuration->blockDim;
    *shared = configuration->dynamicSmemBytes;
    *(cudaStream_t *)stream = configuration->stream;
    return cudaSuccess;
}

static struct module *register_module(const void *wrapper) {
    struct call call;
    cudart_enter(&call, "dlclose", NEEDS_NOTHING);
    return module_register(&call, wrapper);
}

static void end_registration(void) {}

// These three are given further arguments, which say nothing that the PTX does not.
static void register_function(struct module *module, const void *stub, const char *device_stub,
                              const char *name) {
    (void)device_stub;
    module_register_kernel(module, stub, name);
}

static void register_variable(struct module *module, const void *shadow, const char *device_address,
                              const char *name) {
    (void)device_address;
    module_register_variable(module, shadow, name, NULL);
}

static void register_managed(struct module *module, void **pointer, const char *device_address,
                             const char *name) {
    (void)device_address;
    module_register_variable(module, pointer, name, pointer);
}

static char initialize_module(struct module *module) {
    struct call call;
    cudart_enter(&call, "__cudaInitModule", NEEDS_NOTHING);
    return (char)!cudart_leave(module_place_managed(&call, module));
}

// A stub asks once and keeps the answer, so this must succeed whatever state the device is in.
static cudaError_t get_kernel(struct module_kernel **handle, const void *stub) {
    *handle = kernel_of_stub(api_runtime(), stub);
    return *handle ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

EXPORT(__cudaRegisterFatBinary, register_module);
EXPORT(__cudaRegisterFatBinaryEnd, end_registration);
EXPORT(__cudaUnregisterFatBinary, module_unregister);
EXPORT(__cudaRegisterFunction, register_function);
EXPORT(__cudaRegisterVar, register_variable);
EXPORT(__cudaRegisterManagedVar, register_managed);
EXPORT(__cudaInitModule, initialize_module);
EXPORT(__cudaGetKernel, get_kernel);
EXPORT(__cudaPushCallConfiguration, push_configuration);
ENTRY_NEEDING(NEEDS_NOTHING, __cudaPopCallConfiguration,
              (dim3 * grid, dim3 *block, size_t *shared, void *stream),
              pop_configuration(call, grid, block, shared, stream));
