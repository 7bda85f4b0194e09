// The runtime's start and end, and its error state.
#include "cudart/runtime.h"

#include "cudart/cudart.h"
#include "cudart/streams.h"
#include "engine/instructions/services.h"
#include "support/process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// How long the exit waits for a kernel that may be waiting for the host.
enum { DRAIN_TURN_NS = 100000000, POLLING_TURNS = 20 };
// How long cudart_stop_kernel waits for a launch. The command asks twice as often.
enum { NEXT_LAUNCH_NS = 200000000 };

struct runtime runtime;
_Thread_local struct calling_thread calling_thread __attribute__((tls_model("initial-exec")));

// The threads that run work do not survive a fork, so the child cannot go on, as under CUDA.
static bool forked;

static _Noreturn void give_up(const struct error *error) {
    failure_send(runtime.sink, error, NULL, NULL);
    _exit(STATUS_HEDDLE_FAILED);
}

void cudart_start(const struct settings *settings, struct sink *sink,
                  const struct host_observer *observer) {
    runtime.settings = settings;
    runtime.sink = sink;
    runtime.observed = observer;
    if (observer) runtime.observer = *observer;
    runtime.stack_bytes = DEFAULT_STACK_BYTES;
    if (!heddle_device_find(settings->device, &runtime.device)) {
        struct error error = {0};
        error_set(&error, "there is no device named '%s'", settings->device);
        give_up(&error);
    }
}

static void note_fork(void) {
    forked = true;
}

static uint64_t memory_asked_for(void) {
    return runtime.settings->memory ? runtime.settings->memory : runtime.device.memory_bytes;
}

static void start_device(void) {
    const struct host_observer *observer = &runtime.observer;
    const struct settings *settings = runtime.settings;
    struct error error = {0};
    struct memory *memory = memory_create(
        &(struct memory_settings){memory_asked_for(), observer->remembers_memory}, &error);
    if (!memory) give_up(&error);
    runtime.threads = settings->threads ? settings->threads : process_usable_cores();
    runtime.streams = streams_create(runtime.observed);
    runtime.workers = workers_create(runtime.threads);
    runtime.cache = cache_create(settings->compiler);
    runtime.services = services_create(memory);
    pthread_atfork(NULL, NULL, note_fork);
    if (observer->started) observer->started(observer->context, &runtime.device, memory);
    runtime.memory = memory;
}

static void start_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!runtime.memory) pthread_once(&once, start_device);
}

uint64_t device_memory_bytes(void) {
    start_once();
    return memory_capacity(runtime.memory);
}

struct memory *cudart_memory(void) {
    return runtime.memory;
}

void tell_last_kernel(void) {
    const char *words = runtime.last_words;
    if (words) sink_send_ready(runtime.sink, words);
}

bool cudart_interrupt(int signal) {
    if (forked) return false;
    // Set first, so that a launch which is just ending either sees it or is not counted below.
    if (signal != SIGKILL) runtime.interrupting_signal = signal;
    if (!runtime.launches_running) {
        tell_last_kernel();
        return false;
    }
    runtime.interrupting_signal = signal;
    workers_interrupt(runtime.workers);
    return true;
}

void cudart_stop_kernel(void) {
    runtime.stop_launches_until_ns = now_ns() + NEXT_LAUNCH_NS;
    cudart_interrupt(SIGKILL);
}

static void drain(void) {
    unsigned polling_turns = 0;
    while (!streams_drain(runtime.streams, DRAIN_TURN_NS)) {
        if (!runtime.launches_polling || ++polling_turns < POLLING_TURNS) continue;
        diagnostic_send(runtime.sink, &(struct diagnostic){
                                          .severity = SEVERITY_WARNING,
                                          .message = "the program exited while a kernel was "
                                                     "still running",
                                          .help = "call cudaDeviceSynchronize() before the end"});
        return;
    }
}

void cudart_finish(void) {
    if (forked || !runtime.memory) return;
    if (!calling_thread.in_callback) drain();
    services_flush(runtime.services);
    if (runtime.observer.exiting) runtime.observer.exiting(runtime.observer.context);
}

void name_call(const char *name) {
    calling_thread.call = name;
    calling_thread.per_thread = calling_thread.entered_per_thread;
    calling_thread.entered_per_thread = false;
}

cudaError_t enter_call(const char *name) {
    name_call(name);
    start_once();
    if (forked) return calling_thread.last_error = cudaErrorInitializationError;
    if (calling_thread.in_callback)
        return fail(cudaErrorNotPermitted, "a stream's callback may not call CUDA");
    cudaError_t sticky = runtime.sticky;
    return sticky ? calling_thread.last_error = sticky : cudaSuccess;
}

void describe_call(struct host_call *call) {
    call->name = calling_thread.call;
    if (runtime.observer.wants_stacks)
        host_stack_capture(&call->stack);
    else
        call->stack = (struct host_stack){0};
}

cudaError_t fail_with(struct host_failure failure) {
    if (runtime.observer.failed) {
        start_once();
        struct host_call call;
        describe_call(&call);
        failure.call = &call;
        failure.code_name = api_cudaGetErrorName(failure.code);
        runtime.observer.failed(runtime.observer.context, &failure);
    }
    return calling_thread.last_error = failure.code;
}

cudaError_t fail(cudaError_t code, const char *format, ...) {
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    return fail_with((struct host_failure){.code = code, .error = &error});
}

cudaError_t fail_as_heddle(cudaError_t code, const struct error *error, const char *kernel) {
    struct host_stack stack;
    host_stack_capture(&stack);
    failure_send(runtime.sink, error, kernel, &stack);
    return calling_thread.last_error = code;
}

cudaError_t fail_unsupported(const char *what, const char *help) {
    struct error error = {0};
    error_set(&error, "%s: Heddle does not support %s", calling_thread.call, what);
    error_help(&error, "%s", help);
    return fail_as_heddle(cudaErrorNotSupported, &error, NULL);
}

int cudart_refuse(const char *name, const struct error *error) {
    name_call(name);
    return fail_as_heddle(cudaErrorNotSupported, error, NULL);
}

cudaError_t check_device(int device) {
    if (device == 0) return cudaSuccess;
    return fail(cudaErrorInvalidDevice, "there is no device %d: the only one is 0", device);
}

cudaError_t notice_progress(void) {
    services_flush(runtime.services);
    cudaError_t fault = runtime.fault;
    if (!fault) return cudaSuccess;
    runtime.sticky = fault;
    return calling_thread.last_error = fault;
}

cudaError_t synchronize_device(void) {
    TRY(check_safe_during_capture());
    streams_synchronize(runtime.streams);
    return notice_progress();
}

static cudaError_t hand_out_error(void) {
    cudaError_t code = calling_thread.last_error;
    if (code && runtime.observer.error_read && runtime.memory) {
        struct host_call call;
        describe_call(&call);
        runtime.observer.error_read(runtime.observer.context, &call, code);
    }
    return code;
}

cudaError_t api_cudaPeekAtLastError(void) {
    ENTER_QUERY();
    return hand_out_error();
}

cudaError_t api_cudaGetLastError(void) {
    ENTER_QUERY();
    cudaError_t code = hand_out_error();
    calling_thread.last_error = cudaSuccess;
    return code;
}

static const struct error_text {
    int code;
    const char *name, *text;
} error_texts[] = {
#define ERROR(code, name, text) {code, name, text},
#include "cudart/errors.def"
};

static struct error_text error_text_of(cudaError_t code) {
    for (size_t i = 0; i < COUNT_OF(error_texts); i++)
        if (error_texts[i].code == (int)code) return error_texts[i];
    return (struct error_text){code, "unrecognized error code", "unrecognized error code"};
}

const char *api_cudaGetErrorName(cudaError_t code) {
    return error_text_of(code).name;
}

const char *api_cudaGetErrorString(cudaError_t code) {
    return error_text_of(code).text;
}
