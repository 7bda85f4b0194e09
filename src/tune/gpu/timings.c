// Times the launches that cannot be replayed where they stand. Such a kernel may be waiting for
// the host, so nothing here waits for it.
#include "tune/gpu/guest.h"

struct group_timing {
    struct run_times times;
    struct candidate original;
};

static void discard(const struct guest *guest, const struct pending_timing *timing) {
    if (timing->start) guest->api.cuEventDestroy(timing->start);
    if (timing->end) guest->api.cuEventDestroy(timing->end);
}

bool timings_start(struct guest *guest, struct pending_timing *timing, CUstream stream) {
    const struct driver_api *api = &guest->api;
    if (api->cuEventCreate(&timing->start, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
        api->cuEventCreate(&timing->end, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
        api->cuEventRecord(timing->start, stream) == CUDA_SUCCESS)
        return true;
    discard(guest, timing);
    return false;
}

void timings_end(struct guest *guest, struct pending_timing *timing, CUstream stream,
                 bool launched) {
    if (launched && guest->api.cuEventRecord(timing->end, stream) == CUDA_SUCCESS)
        LIST_PUSH(NULL, &guest->pending, *timing);
    else
        discard(guest, timing);
}

static void report(struct guest *guest, struct tune_group *group, double time_us) {
    if (!group->state) group->state = ARENA_NEW(&guest->arena, struct group_timing, 1);
    struct group_timing *timing = group->state;
    timing->original.shape = group->shape;
    run_times_add(&timing->times, time_us, &timing->original);
    results_send_candidate(guest->tuner.sink, group->summary.group, 0, &timing->original);
}

void timings_collect(struct guest *guest) {
    if (guest->captures > 0) return; // a query would spoil the capture
    for (size_t i = guest->pending.count; i-- > 0;) {
        struct pending_timing *timing = &guest->pending.items[i];
        CUresult result = guest->api.cuEventQuery(timing->end);
        if (result == CUDA_ERROR_NOT_READY) continue;
        float milliseconds = 0;
        if (result == CUDA_SUCCESS)
            result = guest->api.cuEventElapsedTime(&milliseconds, timing->start, timing->end);
        if (result != CUDA_SUCCESS)
            results_send_total(guest->tuner.sink, TOTAL_FAULTED_LAUNCHES, 1);
        else if (timing->group)
            report(guest, timing->group, milliseconds * 1e3);
        discard(guest, timing);
        *timing = guest->pending.items[--guest->pending.count];
    }
}

static bool one_communicates(const struct guest *guest) {
    FOR_EACH_ITEM (timing, &guest->pending)
        if (timing->communicates) return true;
    return false;
}

const char *timings_obstacle(struct guest *guest) {
    // Most kernels that could wait for the host are only waiting for their own blocks.
    const uint64_t patience_ns = 250000000, start_ns = now_ns();
    if (guest->captures > 0)
        return "is launched while a graph is being captured, when nothing can be replayed";
    while (one_communicates(guest) && now_ns() - start_ns < patience_ns) timings_collect(guest);
    if (one_communicates(guest))
        return "is launched while another kernel runs that may be waiting for it, or for the host";
    return NULL;
}
