// Waits for the program's queued work, but never for ever: that work may be waiting for the very
// thread that Heddle has stopped. The driver has no timed wait, so a thread of Heddle's does it.
#include "tune/gpu/injection.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

struct drain {
    const struct driver_api *api;
    pthread_t thread;
    LIST_OF(CUcontext) contexts;
    CUresult result; // of the last
};

void drain_follow(struct injection *injection, const struct driver_call *call) {
    static const char *const stems[] = {
        "cuLaunchHostFunc", "cuStreamAddCallback",      "cuStreamWaitValue",   "cuStreamBatchMemOp",
        "cuGraphLaunch",    "cuWaitExternalSemaphores", "cuIpcOpenEventHandle"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        injection->waits_for_host |= strncmp(call->name, stems[i], strlen(stems[i])) == 0;
}

unsigned drain_limit_seconds(const struct injection *injection) {
    return injection->waits_for_host ? 1 : 20;
}

static void *synchronise(void *argument) {
    struct drain *drain = argument;
    injection_hide_thread();
    FOR_EACH_ITEM (context, &drain->contexts) {
        drain->result = drain->api->cuCtxSetCurrent(*context);
        if (drain->result == CUDA_SUCCESS) drain->result = drain->api->cuCtxSynchronize();
    }
    return NULL;
}

static bool start(struct injection *injection) {
    struct drain *drain = injection->drain = allocate_zeroed(1, sizeof *drain);
    CUcontext current = NULL;
    drain->api = &injection->api;
    injection->api.cuCtxGetCurrent(&current);
    FOR_EACH_ITEM (context, &injection->contexts)
        if (*context != current) LIST_PUSH(NULL, &drain->contexts, *context);
    LIST_PUSH(NULL, &drain->contexts, current);
    if (pthread_create(&drain->thread, NULL, synchronise, drain) == 0) return true;
    free(drain->contexts.items);
    free(drain);
    injection->drain = NULL;
    return false;
}

static bool finish(struct injection *injection, unsigned seconds, CUresult *result) {
    struct drain *drain = injection->drain;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    if (pthread_timedjoin_np(drain->thread, NULL, &deadline) != 0) return false;
    *result = drain->result;
    free(drain->contexts.items);
    free(drain);
    injection->drain = NULL;
    return true;
}

const char *drain_gpus(struct injection *injection) {
    // A program that holds its streams in every step must not pay for it in every step.
    enum { MAX_FAILED_DRAINS = 4 };
    const char *const held = "is launched while earlier work has not ended, which may be waiting "
                             "for the host, as in a host function";
    CUresult result;
    if (injection->captures > 0) return DURING_CAPTURE;
    if (timings_one_waits(injection))
        return "is launched while another kernel runs that may be waiting for it, or for the host";
    if (injection->failed_drains == MAX_FAILED_DRAINS ||
        (injection->drain && !finish(injection, 0, &result)))
        return held;
    if (!start(injection)) return "cannot be replayed: no thread could be started";
    if (!finish(injection, drain_limit_seconds(injection), &result)) {
        injection->failed_drains++;
        return held;
    }
    if (result == CUDA_SUCCESS) return NULL;
    // An earlier kernel's fault is for the program to find.
    results_send_total(injection->tuner.sink, TOTAL_FAULTED_LAUNCHES, 1);
    return "is launched after another kernel has faulted";
}
