#include "profile/profile.h"

#include "profile/advice.h"
#include "profile/records.h"
#include "profile/tally.h"

#include <pthread.h>

struct profiler {
    struct host_observer observer;
    const struct settings *settings;
    struct sink *sink;
    uint64_t sample;
    _Atomic uint64_t matched;
    const struct heddle_device *device;
    pthread_mutex_t lock; // guards the two below
    struct arena arena;
    struct map leaner; // by kernel and threads
};

static void launching(void *context, const struct host_launch *host) {
    struct profiler *profiler = context;
    if (settings_select_launch(profiler->settings, host->kernel->name, &profiler->matched))
        tally_attach(host->launch, host->resources, profiler->sample);
}

// Fewer registers may be advised only once ptxas has said what it would spill.
static const struct kernel_resources *find_leaner(struct profiler *profiler,
                                                  const struct host_launch *host) {
    uint64_t threads = extent_count(host->launch->block);
    struct heddle_occupancy occupancy =
        heddle_occupancy_of(profiler->device, &host->resources->kernel, threads);
    uint32_t blocks = advice_fuller_blocks(&occupancy);
    if (!blocks || !(occupancy.limiters & 1U << HEDDLE_REGISTERS) ||
        extent_count(host->launch->grid) <=
            (uint64_t)occupancy.blocks_per_sm * profiler->device->sm_count)
        return NULL;
    uint64_t key[] = {(uintptr_t)host->kernel, threads};
    pthread_mutex_lock(&profiler->lock);
    void **slot = map_slot(&profiler->arena, &profiler->leaner, key, sizeof key);
    struct kernel_resources *leaner = *slot;
    if (!leaner) {
        *slot = leaner = ARENA_NEW(&profiler->arena, struct kernel_resources, 1);
        resources_under_bounds(host->kernel->texts[host->kernel->function->module],
                               host->kernel->name, heddle_device_architecture(profiler->device),
                               (uint32_t)threads, blocks, leaner);
    }
    pthread_mutex_unlock(&profiler->lock);
    return leaner->kernel.registers ? leaner : NULL;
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
        tally_finish(launch->watch, find_leaner(profiler, host), &arena, &profile);
        launch->observer = NULL;
        launch->watch = NULL;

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

static void started(void *context, const struct heddle_device *device, struct memory *memory,
                    struct streams *streams) {
    (void)memory, (void)streams;
    ((struct profiler *)context)->device = device;
}

const struct host_observer *profile_start(const struct settings *settings, struct sink *sink) {
    struct profiler *profiler = allocate_zeroed(1, sizeof *profiler);
    profiler->settings = settings;
    profiler->sink = sink;
    pthread_mutex_init(&profiler->lock, NULL);
    profiler->sample = record_number(&settings->record, PROFILE_SAMPLE_FIELD);
    profiler->observer = (struct host_observer){.context = profiler,
                                                .wants_registers = true,
                                                .started = started,
                                                .copying = copying,
                                                .launching = launching,
                                                .launched = launched};
    return &profiler->observer;
}
