#include "profile/profile.h"

#include "profile/records.h"
#include "profile/tally.h"

struct profiler {
    struct host_observer observer;
    const struct settings *settings;
    struct sink *sink;
    uint64_t sample;
    _Atomic uint64_t matched;
};

static void launching(void *context, const struct host_launch *host) {
    struct profiler *profiler = context;
    if (settings_select_launch(profiler->settings, host->kernel->name, &profiler->matched))
        tally_attach(host->launch, profiler->sample);
}

static void launched(void *context, const struct host_launch *host, enum launch_outcome outcome,
                     const struct launch_fault *fault, uint64_t elapsed_ns) {
    (void)fault, (void)elapsed_ns;
    struct profiler *profiler = context;
    struct launch *launch = host->launch;
    struct arena arena = {0};
    struct text line = {0};
    if (launch->watch) {
        struct launch_profile profile;
        tally_finish(launch->watch, &arena, &profile);
        launch->observer = NULL;
        launch->watch = NULL;
        profile.resources = *host->resources;
        profile.failed = outcome != LAUNCH_DONE;
        if (outcome != LAUNCH_UNSUPPORTED) records_write_launch(&line, &profile);
    } else {
        records_write_passed_over(&line);
    }
    if (line.length) sink_send(profiler->sink, &line);
    arena_release(&arena);
}

static void copying(void *context, const struct host_transfer *transfer) {
    struct profiler *profiler = context;
    bool from_device = host_region_is_on_device(&transfer->source),
         to_device = host_region_is_on_device(&transfer->target);
    if (!from_device && !to_device) return;
    struct text line = {0};
    records_write_copy(&line,
                       !to_device    ? COPY_TO_HOST
                       : from_device ? COPY_ON_DEVICE
                                     : COPY_TO_DEVICE,
                       transfer->row_bytes * transfer->rows * transfer->slices,
                       transfer->source.allocation && transfer->target.allocation);
    sink_send(profiler->sink, &line);
}

const struct host_observer *profile_start(const struct settings *settings, struct sink *sink) {
    struct profiler *profiler = allocate_zeroed(1, sizeof *profiler);
    profiler->settings = settings;
    profiler->sink = sink;
    profiler->sample = record_number(&settings->record, PROFILE_SAMPLE_FIELD);
    profiler->observer = (struct host_observer){.context = profiler,
                                                .wants_registers = true,
                                                .copying = copying,
                                                .launching = launching,
                                                .launched = launched};
    return &profiler->observer;
}
