// The library's entry point, and the callback that CUPTI makes around each driver call.
//
// Heddle calls the driver from within that callback, because only there does a launch stand still
// with its arguments at hand. The GPU tests show whether a new driver still allows it.
#include "protocol/diagnostic.h"
#include "tune/gpu/injection.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// The driver call that a thread is making. Calls made within it, Heddle's own too, pass unseen.
struct thread_state {
    unsigned depth;
    char name[64];
    struct driver_call call;
    bool holds_gate, is_launch, is_timed;
    struct driver_launch launch;
    struct pending_timing timing;
    enum tune_total copy;
    uint64_t copy_start_ns;
    bool reached_driver; // the runtime's current launch call did
};

static struct injection injection = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
};
static _Thread_local struct thread_state thread;

void injection_hide_thread(void) {
    thread.depth = 2;
}

static bool call_starts(const char *stem) {
    return strncmp(thread.name, stem, strlen(stem)) == 0;
}

static bool touches_memory(void) {
    return call_starts("cuLaunch") || call_starts("cuGraphLaunch") || call_starts("cuMemcpy") ||
           call_starts("cuMemset") || call_starts("cuMemFree") || call_starts("cuMemUnmap") ||
           call_starts("cuStreamWrite") || call_starts("cuStreamBeginCapture");
}

// A copy is timed as the program would time it, on the host's clock, with the GPU otherwise idle.
static void start_copy(void) {
    struct error ignored;
    thread.copy = copies_direction(&injection, &thread.call);
    if (thread.copy == TOTAL_COUNT) return;
    if (drain_gpus(&injection) || !launches_card(&injection, &ignored)) thread.copy = TOTAL_COUNT;
    thread.copy_start_ns = now_ns();
}

static void enter(const CUpti_CallbackData *data) {
    snprintf(thread.name, sizeof thread.name, "%.*s", (int)strcspn(data->functionName, "_"),
             data->functionName);
    thread.call = (struct driver_call){thread.name, data->functionParams,
                                       strstr(data->functionName, "_pt") != NULL};
    thread.is_launch = launches_read(&thread.call, &thread.launch);
    thread.reached_driver |= thread.is_launch;
    thread.is_timed = thread.is_launch && data->symbolName &&
                      launches_tune(&injection, &thread.launch, data->symbolName, &thread.timing);
    thread.holds_gate = touches_memory();
    if (thread.holds_gate) pthread_rwlock_rdlock(&injection.gate);

    pthread_mutex_lock(&injection.lock);
    thread.copy = TOTAL_COUNT;
    if (injection.tuner.task == TASK_TIME_GPU) start_copy();
    if (call_starts("cuDevicePrimaryCtxReset") || call_starts("cuCtxDestroy")) {
        if (injection.pending.count > 0) drain_gpus(&injection);
        timings_collect(&injection);
    }
    drain_follow(&injection, &thread.call);
    if (thread.is_timed)
        thread.is_timed = timings_start(&injection, &thread.timing, thread.launch.stream);
    pthread_mutex_unlock(&injection.lock);
}

// The GPU was idle when the copy began, but another thread may have queued something since.
static bool finish_copy(void) {
    pthread_mutex_lock(&injection.lock);
    bool done = injection.waits_for_host || injection.pending.count > 0
                    ? !drain_gpus(&injection)
                    : injection.api.cuCtxSynchronize() == CUDA_SUCCESS;
    pthread_mutex_unlock(&injection.lock);
    return done;
}

static void leave(bool succeeded) {
    struct sink *sink = injection.tuner.sink;
    if (thread.copy != TOTAL_COUNT && finish_copy() && succeeded) {
        results_send_total(sink, thread.copy, (double)(now_ns() - thread.copy_start_ns) / 1e3);
        if (thread.copy == TOTAL_COPY_OUT_US) copies_digest(&injection, &thread.call);
    }
    if (thread.is_launch && !succeeded) results_send_total(sink, TOTAL_REFUSED_LAUNCHES, 1);
    if (call_starts("cuGraphLaunch")) results_send_total(sink, TOTAL_GRAPH_LAUNCHES, 1);

    pthread_mutex_lock(&injection.lock);
    if (thread.is_timed) timings_end(&injection, &thread.timing, thread.launch.stream, succeeded);
    if (succeeded) {
        allocations_follow(&injection, &thread.call);
        code_follow(&injection, &thread.call);
        injection.captures += call_starts("cuStreamBeginCapture");
    }
    if (call_starts("cuStreamEndCapture") && injection.captures > 0) injection.captures--;
    if (!thread.is_launch || injection.pending.count > 64) timings_collect(&injection);
    pthread_mutex_unlock(&injection.lock);
    if (thread.holds_gate) pthread_rwlock_unlock(&injection.gate);
}

// The runtime refuses some launches without asking the driver.
static void follow_runtime(const CUpti_CallbackData *data) {
    if (!strstr(data->functionName, "LaunchKernel")) return;
    if (data->callbackSite == CUPTI_API_ENTER)
        thread.reached_driver = false;
    else if (!thread.reached_driver && *(const int *)data->functionReturnValue != 0)
        results_send_total(injection.tuner.sink, TOTAL_REFUSED_LAUNCHES, 1);
}

static void follow_context(CUpti_CallbackId id, const CUpti_ResourceData *details) {
    if (id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED &&
        id != CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        return;
    CUcontext context = details->context; // other events may have no details
    pthread_mutex_lock(&injection.lock);
    FOR_EACH_ITEM (known, &injection.contexts)
        if (*known == context) *known = injection.contexts.items[--injection.contexts.count];
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) LIST_PUSH(NULL, &injection.contexts, context);
    pthread_mutex_unlock(&injection.lock);
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *details) {
    (void)unused;
    const CUpti_CallbackData *data = details;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        follow_context(id, details);
    } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        follow_runtime(data);
    } else if (data->callbackSite == CUPTI_API_ENTER) {
        if (thread.depth++ == 0) enter(data);
    } else if (thread.depth > 0) {
        if (thread.depth == 1) leave(*(const CUresult *)data->functionReturnValue == CUDA_SUCCESS);
        thread.depth--;
    }
}

static bool subscribe(const char *path, struct error *error) {
    void *cupti = dlopen(path, RTLD_NOW);
    if (!cupti) return error_set(error, "cannot open CUPTI: %s", dlerror());
    __typeof__(cuptiSubscribe) *add = dlsym(cupti, "cuptiSubscribe");
    __typeof__(cuptiEnableDomain) *enable = dlsym(cupti, "cuptiEnableDomain");
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = add && enable ? add(&subscriber, on_call, NULL) : CUPTI_ERROR_UNKNOWN;
    if (result == CUPTI_SUCCESS) result = enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (result == CUPTI_SUCCESS) result = enable(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    if (result == CUPTI_SUCCESS) result = enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    if (result == CUPTI_SUCCESS) return true;
    error_set(error, "%s does not let Heddle follow the program (CUPTI's error %d)", path, result);
    return error_help(error, "run no other profiler at the same time, and use a toolkit no newer "
                             "than the driver; or use --estimate");
}

__attribute__((destructor)) static void finish(void) {
    if (injection.tuner.sink) tuner_finish(&injection.tuner);
}

// The driver calls this when it starts, having found the library through CUDA_INJECTION64_PATH.
__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void) {
    if (injection.tuner.sink || !settings_from_environment(&injection.arena, &injection.settings))
        return 1;
    tuner_start(&injection.tuner, &injection.settings, sink_open(injection.settings.channel));
    struct error error = {0};
    if (!api_open(&injection.api, DRIVER_FOR_TUNING, &error) ||
        !subscribe(record_get(&injection.settings.record, "cupti"), &error))
        failure_send(injection.tuner.sink, &error, NULL, NULL);
    return 1;
}
