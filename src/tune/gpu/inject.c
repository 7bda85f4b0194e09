// The library's entry point, and the callback that CUPTI makes around each driver call.
//
// Heddle calls the driver from within that callback, because only there does a launch stand still
// with its arguments at hand. The GPU tests show whether a new driver still allows it.
#include "support/diagnostic.h"
#include "tune/gpu/guest.h"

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

static struct guest guest = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
};
static _Thread_local struct thread_state thread;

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
    thread.copy = copies_direction(&guest, &thread.call);
    if (thread.copy == TOTAL_COUNT) return;
    if (timings_obstacle(&guest) || !launches_card(&guest, &ignored) ||
        guest.api.cuCtxSynchronize() != CUDA_SUCCESS)
        thread.copy = TOTAL_COUNT;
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
                      launches_tune(&guest, &thread.launch, data->symbolName, &thread.timing);
    thread.holds_gate = touches_memory();
    if (thread.holds_gate) pthread_rwlock_rdlock(&guest.gate);

    pthread_mutex_lock(&guest.lock);
    thread.copy = TOTAL_COUNT;
    if (guest.tuner.task == TASK_TIME_GPU) start_copy();
    if (call_starts("cuDevicePrimaryCtxReset") || call_starts("cuCtxDestroy")) {
        guest.api.cuCtxSynchronize();
        timings_collect(&guest);
        allocations_forget_context(&guest);
    }
    if (thread.is_timed)
        thread.is_timed = timings_start(&guest, &thread.timing, thread.launch.stream);
    pthread_mutex_unlock(&guest.lock);
}

static void leave(bool succeeded) {
    struct sink *sink = guest.tuner.sink;
    if (thread.copy != TOTAL_COUNT && guest.api.cuCtxSynchronize() == CUDA_SUCCESS && succeeded)
        results_send_total(sink, thread.copy, (double)(now_ns() - thread.copy_start_ns) / 1e3);
    if (thread.is_launch && !succeeded) results_send_total(sink, TOTAL_REFUSED_LAUNCHES, 1);
    if (call_starts("cuGraphLaunch")) results_send_total(sink, TOTAL_GRAPH_LAUNCHES, 1);

    pthread_mutex_lock(&guest.lock);
    if (thread.is_timed) timings_end(&guest, &thread.timing, thread.launch.stream, succeeded);
    if (succeeded) {
        allocations_follow(&guest, &thread.call);
        images_follow(&guest, &thread.call);
        guest.captures += call_starts("cuStreamBeginCapture");
    }
    if (call_starts("cuStreamEndCapture") && guest.captures > 0) guest.captures--;
    if (!thread.is_launch || guest.pending.count > 64) timings_collect(&guest);
    pthread_mutex_unlock(&guest.lock);
    if (thread.holds_gate) pthread_rwlock_unlock(&guest.gate);
}

// The runtime refuses some launches without asking the driver.
static void follow_runtime(const CUpti_CallbackData *data) {
    if (!strstr(data->functionName, "LaunchKernel")) return;
    if (data->callbackSite == CUPTI_API_ENTER)
        thread.reached_driver = false;
    else if (!thread.reached_driver && *(const int *)data->functionReturnValue != 0)
        results_send_total(guest.tuner.sink, TOTAL_REFUSED_LAUNCHES, 1);
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *details) {
    (void)unused, (void)id;
    const CUpti_CallbackData *data = details;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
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
    if (result == CUPTI_SUCCESS) return true;
    error_set(error, "%s does not let Heddle follow the program (CUPTI's error %d)", path, result);
    return error_help(error, "run no other profiler at the same time, and use a toolkit no newer "
                             "than the driver; or use --estimate");
}

__attribute__((destructor)) static void finish(void) {
    if (guest.tuner.sink) tuner_finish(&guest.tuner);
}

// The driver calls this when it starts, having found the library through CUDA_INJECTION64_PATH.
__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void) {
    if (guest.tuner.sink || !settings_from_environment(&guest.arena, &guest.settings)) return 1;
    tuner_start(&guest.tuner, &guest.settings, sink_open(guest.settings.channel));
    struct error error = {0};
    if (!api_open(&guest.api, DRIVER_FOR_TUNING, &error) ||
        !subscribe(record_get(&guest.settings.record, "cupti"), &error))
        failure_send(guest.tuner.sink, &error, NULL, NULL);
    return 1;
}
