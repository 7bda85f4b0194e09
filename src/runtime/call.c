#include "runtime/call.h"

#include <stdarg.h>
#include <stdio.h>

void describe_call(const struct call *call, struct host_call *site) {
    site->name = call->name;
    if (call->runtime->observer.wants_stacks)
        host_stack_capture(&site->stack);
    else
        site->stack = (struct host_stack){0};
}

cuda_status fail_with(const struct call *call, struct host_failure failure) {
    const struct host_observer *observer = &call->runtime->observer;
    if (observer->failed) {
        runtime_start(call->runtime);
        struct host_call site;
        describe_call(call, &site);
        failure.call = &site;
        failure.code_name = call->dialect->status_name(failure.code);
        observer->failed(observer->context, &failure);
    }
    return failure.code;
}

cuda_status fail(const struct call *call, cuda_status code, const char *format, ...) {
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    return fail_with(call, (struct host_failure){.code = code, .error = &error});
}

cuda_status fail_as_heddle(const struct call *call, cuda_status code, const struct error *error,
                           const char *kernel) {
    struct host_stack stack;
    host_stack_capture(&stack);
    failure_send(call->runtime->sink, error, kernel, &stack);
    return code;
}

cuda_status fail_unsupported(const struct call *call, const char *what, const char *help) {
    struct error error;
    error_set(&error, "%s: Heddle does not support %s", call->name, what);
    error_help(&error, "%s", help);
    return fail_as_heddle(call, cudaErrorNotSupported, &error, NULL);
}

cuda_status answer(const struct call *call, int *result, int value) {
    REQUIRE_POINTER(result);
    *result = value;
    return cudaSuccess;
}

cuda_status check_device(const struct call *call, int device) {
    unsigned count = call->runtime->device_count;
    if ((unsigned)device < count) return cudaSuccess;
    struct error error;
    if (count == 1)
        error_set(&error, "there is no device %d: the only one is 0", device);
    else
        error_set(&error, "there is no device %d: the last is %u", device, count - 1);
    if (device > 0 && device < SETTINGS_MAX_GPUS)
        error_help(&error, "--gpus %d emulates that many", device + 1);
    return fail_with(call, (struct host_failure){.code = cudaErrorInvalidDevice, .error = &error});
}

cuda_status check_has_context(const struct call *call) {
    if (!call->lacks_context) return cudaSuccess;
    struct error error;
    error_set(&error, "the calling thread has no current context");
    error_help(&error, "call cuDevicePrimaryCtxRetain and cuCtxSetCurrent in this thread first");
    return fail_with(call,
                     (struct host_failure){.code = cudaErrorDeviceUninitialized, .error = &error});
}
