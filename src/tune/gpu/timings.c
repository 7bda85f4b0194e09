// Times the launches that cannot be replayed where they stand. Such a kernel may be waiting for
// the host, so nothing here waits for it.
#include "tune/gpu/injection.h"

struct group_timing {
    struct run_times times;
    struct candidate original;
};

static void discard(const struct injection *injection, const struct pending_timing *timing) {
    if (timing->start) injection->api.cuEventDestroy(timing->start);
    if (timing->end) injection->api.cuEventDestroy(timing->end);
}

bool timings_start(struct injection *injection, struct pending_timing *timing, CUstream stream) {
    const struct driver_api *api = &injection->api;
    if (api->cuEventCreate(&timing->start, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
        api->cuEventCreate(&timing->end, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
        api->cuEventRecord(timing->start, stream) == CUDA_SUCCESS)
        return true;
    discard(injection, timing);
    return false;
}

void timings_end(struct injection *injection, struct pending_timing *timing, CUstream stream,
                 bool launched) {
    if (launched && injection->api.cuEventRecord(timing->end, stream) == CUDA_SUCCESS)
        LIST_PUSH(NULL, &injection->pending, *timing);
    else
        discard(injection, timing);
}

static void report(struct injection *injection, struct tune_group *group, double time_us) {
    if (!group->state) group->state = ARENA_NEW(&injection->arena, struct group_timing, 1);
    struct group_timing *timing = group->state;
    timing->original.shape = group->shape;
    run_times_add(&timing->times, time_us, &timing->original);
    results_send_candidate(injection->tuner.sink, group->summary.group, 0, &timing->original);
}

void timings_collect(struct injection *injection) {
    if (injection->captures > 0) return; // a query would spoil the capture
    for (size_t i = injection->pending.count; i-- > 0;) {
        struct pending_timing *timing = &injection->pending.items[i];
        CUresult result = injection->api.cuEventQuery(timing->end);
        if (result == CUDA_ERROR_NOT_READY) continue;
        float milliseconds = 0;
        if (result == CUDA_SUCCESS)
            result = injection->api.cuEventElapsedTime(&milliseconds, timing->start, timing->end);
        if (result != CUDA_SUCCESS)
            results_send_total(injection->tuner.sink, TOTAL_FAULTED_LAUNCHES, 1);
        else if (timing->group)
            report(injection, timing->group, milliseconds * 1e3);
        discard(injection, timing);
        *timing = injection->pending.items[--injection->pending.count];
    }
}

static bool one_communicates(const struct injection *injection) {
    FOR_EACH_ITEM (timing, &injection->pending)
        if (timing->communicates) return true;
    return false;
}

bool timings_one_waits(struct injection *injection) {
    // Most kernels that could wait for the host are only waiting for their own blocks.
    const uint64_t limit_ns = 250000000, start_ns = now_ns();
    while (one_communicates(injection) && now_ns() - start_ns < limit_ns)
        timings_collect(injection);
    return one_communicates(injection);
}
