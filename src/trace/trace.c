#include "trace/trace.h"

#include "device/heddle.h"
#include "engine/launch.h"
#include "passes/passes.h"
#include "ptx/program.h"
#include "support/map.h"
#include "trace/replay.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct tracer {
    struct host_observer observer;
    const struct settings *settings;
    struct sink *sink;
    struct memory *memory;
    _Atomic uint64_t matched;
    const char *array; // null unless an element is asked for
    uint64_t element;
    bool follows_thread, follows_writer;
    uint32_t block[3], thread[3];
    pthread_mutex_t lock; // for what follows
    struct arena arena;
    struct map graphs; // by kernel
};

struct trace_watch {
    struct traced_launch traced;
    struct tracer *tracer;
    const struct host_launch *launch;
    struct arena arena;
    uint64_t chosen_block; // UINT64_MAX if the launch has no such thread
    uint32_t chosen_thread;
    _Atomic bool has_followed_writer;
};

struct traced_block {
    struct trace_watch *watch;
    uint64_t index;
    struct text log;
    size_t last_access; // its place in the log
    uint64_t writes;    // of the element
};

static const struct kernel *graph_of(struct tracer *tracer, const struct host_kernel *kernel) {
    pthread_mutex_lock(&tracer->lock);
    void **slot = map_slot(&tracer->arena, &tracer->graphs, (const void *)&kernel, sizeof kernel);
    if (!*slot) {
        // The compiler has read the same text.
        struct error error;
        struct ptx_program *program = ptx_program_read(kernel->texts, kernel->text_count, &error);
        *slot = kernel_flatten(program, ptx_find_kernel(program, kernel->name), false, &error);
        kernel_prepare(*slot, FOR_TRACING);
    }
    const struct kernel *graph = *slot;
    pthread_mutex_unlock(&tracer->lock);
    return graph;
}

static bool is_within(const uint32_t place[3], const uint32_t extent[3]) {
    return place[0] < extent[0] && place[1] < extent[1] && place[2] < extent[2];
}

static void begin_launch(void *context, const struct launch *launch,
                         const struct abi_kernel *code) {
    struct trace_watch *watch = context;
    struct tracer *tracer = watch->tracer;
    struct traced_launch *traced = &watch->traced;
    traced->code = code;
    traced->graph = graph_of(tracer, watch->launch->kernel);
    traced->arrays = arrays_of_launch(&watch->arena, tracer->memory, watch->launch, code);
    traced->target = tracer->array ? arrays_find(&traced->arrays, tracer->array) : NULL;
    if (!tracer->follows_thread || !is_within(tracer->block, launch->grid) ||
        !is_within(tracer->thread, launch->block))
        return;
    watch->chosen_block =
        heddle_flatten(heddle_shape_from(launch->grid), heddle_shape_from(tracer->block));
    watch->chosen_thread = (uint32_t)heddle_flatten(heddle_shape_from(launch->block),
                                                    heddle_shape_from(tracer->thread));
}

static void *begin_block(void *context, uint64_t index) {
    struct trace_watch *watch = context;
    if (!watch->traced.target && index != watch->chosen_block) return NULL;
    struct traced_block *block = allocate_zeroed(1, sizeof *block);
    *block = (struct traced_block){.watch = watch, .index = index};
    return block;
}

static void end_block(void *context) {
    struct traced_block *block = context;
    struct trace_watch *watch = block->watch;
    uint32_t writer = NO_THREAD;
    if (block->writes && watch->traced.writers >= MOST_WRITERS)
        watch->traced.writers += block->writes;
    else if (block->writes)
        writer = replay_writers(&watch->traced, block->index, &block->log);
    if (block->index == watch->chosen_block)
        replay_thread(&watch->traced, block->index, watch->chosen_thread, &block->log);
    else if (writer != NO_THREAD && watch->tracer->follows_writer &&
             !atomic_exchange(&watch->has_followed_writer, true))
        replay_thread(&watch->traced, block->index, writer, &block->log);
    text_release(&block->log);
    free(block);
}

static void add_event(struct traced_block *block, struct trace_event event) {
    text_append(&block->log, (const void *)&event, sizeof event);
}

static void read_values(struct memory *memory, const struct warp_access *access, uint8_t *values) {
    uint64_t low = UINT64_MAX, high = 0;
    FOR_EACH_LANE (lane, access->mask) {
        low = min_u64(low, access->addresses[lane]);
        high = max_u64(high, access->addresses[lane]);
    }
    const uint8_t *all = memory_translate(memory, low, high - low + access->size);
    FOR_EACH_LANE (lane, access->mask) {
        const void *bytes = all ? all + (access->addresses[lane] - low)
                                : memory_translate(memory, access->addresses[lane], access->size);
        if (bytes && access->size == 4)
            memcpy(values + lane * 4, bytes, 4);
        else if (bytes)
            memcpy(values + lane * access->size, bytes, access->size);
    }
}

static uint32_t on_access(void *context, const struct warp_access *access) {
    struct traced_block *block = context;
    const struct traced_launch *launch = &block->watch->traced;
    if (access->space == PTX_PARAM || access->owner || !access->mask) return access->mask;
    bool is_global = access->space == PTX_GLOBAL || access->space == PTX_CONST;
    size_t address_bytes = WARP_SIZE * sizeof *access->addresses;
    size_t value_bytes =
        is_global || access->stored ? WARP_SIZE * access->size + sizeof(uint64_t) : 0;
    uint8_t values[WARP_SIZE * ABI_MAX_ACCESS_BYTES + sizeof(uint64_t)];
    memset(values, 0, value_bytes);
    if (access->stored)
        memcpy(values, access->stored, WARP_SIZE * access->size);
    else if (is_global)
        read_values(launch->arrays.memory, access, values);
    block->last_access = block->log.length;
    add_event(block, (struct trace_event){.site = access->site,
                                          .mask = access->mask,
                                          .basic_block = access->site->basic_block,
                                          .size = (uint16_t)access->size,
                                          .extra_bytes = (uint16_t)(address_bytes + value_bytes),
                                          .kind = EVENT_ACCESS,
                                          .warp = (uint8_t)access->warp,
                                          .access = access->kind,
                                          .space = access->space});
    text_append(&block->log, (const void *)access->addresses, address_bytes);
    text_append(&block->log, (const void *)values, value_bytes);
    FOR_EACH_LANE (lane,
                   is_global && launch->target && access->kind != ACCESS_LOAD ? access->mask : 0)
        block->writes += trace_offset_of_target(launch, access->site, access->addresses[lane],
                                                access->size) >= 0;
    return access->mask;
}

// An atomic's value is what the element holds once the warp has made it.
static void on_atomic_done(void *context, const struct warp_access *access, uint32_t wrote) {
    struct traced_block *block = context;
    (void)wrote;
    if (access->space != PTX_GLOBAL || !access->mask) return;
    char *values = block->log.bytes + block->last_access + sizeof(struct trace_event) +
                   WARP_SIZE * sizeof(uint64_t);
    read_values(block->watch->traced.arrays.memory, access, (uint8_t *)values);
}

static void on_arrive(void *block, uint32_t warp, uint32_t mask, const struct abi_site *site,
                      const uint32_t *named) {
    (void)named;
    if (ptx_class_of(&site->form) == PTX_CLASS_WARP && !site->internal)
        add_event(block, (struct trace_event){.site = site,
                                              .mask = mask,
                                              .basic_block = site->basic_block,
                                              .kind = EVENT_ARRIVAL,
                                              .warp = (uint8_t)warp});
}

static void on_warp_met(void *context, const struct warp_collective *collective) {
    struct traced_block *block = context;
    const struct abi_site *site = collective->sites[__builtin_ctz(collective->mask)];
    if (site->internal || ptx_moves_fragment(&site->form)) return;
    add_event(block, (struct trace_event){.mask = collective->mask,
                                          .extra_bytes = collective->source_lanes ? WARP_SIZE : 0,
                                          .kind = EVENT_MEETING,
                                          .warp = (uint8_t)collective->warp});
    if (collective->source_lanes)
        text_append(&block->log, (const void *)collective->source_lanes, WARP_SIZE);
}

static void on_ran(void *block, uint32_t warp, uint32_t mask, uint32_t basic_block,
                   uint32_t taken) {
    add_event(block, (struct trace_event){.mask = mask,
                                          .basic_block = basic_block,
                                          .taken = taken,
                                          .kind = EVENT_RAN,
                                          .warp = (uint8_t)warp});
}

static const struct observer trace_observer = {
    .tier = ABI_TIER_TRACED,
    .begin_launch = begin_launch,
    .begin_block = begin_block,
    .end_block = end_block,
    .access = on_access,
    .atomic_done = on_atomic_done,
    .arrive = on_arrive,
    .warp_met = on_warp_met,
    .ran = on_ran,
};

static void started(void *context, const struct heddle_device *device, struct memory *memory,
                    struct streams *streams) {
    (void)device, (void)streams;
    ((struct tracer *)context)->memory = memory;
}

static void launching(void *context, const struct host_launch *launch) {
    struct tracer *tracer = context;
    if (!settings_select_launch(tracer->settings, launch->kernel->name, &tracer->matched)) return;
    struct trace_watch *watch = allocate_zeroed(1, sizeof *watch);
    *watch = (struct trace_watch){.traced = {.launch = launch->launch,
                                             .element = tracer->element,
                                             .serial = launch->serial,
                                             .sink = tracer->sink},
                                  .tracer = tracer,
                                  .launch = launch,
                                  .chosen_block = UINT64_MAX};
    launch->launch->observer = &trace_observer;
    launch->launch->watch = watch;
}

static void launched(void *context, const struct host_launch *launch, enum launch_outcome outcome,
                     const struct launch_fault *fault, uint64_t elapsed_ns) {
    const struct tracer *tracer = context;
    (void)outcome, (void)fault, (void)elapsed_ns;
    if (!launch->launch->observer) return;
    struct trace_watch *watch = launch->launch->watch;
    struct text record = {0};
    record_begin(&record, "traced");
    record_add(&record, "kernel", launch->kernel->name);
    record_add_number(&record, "launch", launch->serial);
    record_add_shape(&record, "grid", launch->launch->grid);
    record_add_shape(&record, "block", launch->launch->block);
    record_add_number(&record, "has_array", watch->traced.target != NULL);
    record_add_number(&record, "writers", watch->traced.writers);
    FOR_EACH_ITEM (array, &watch->traced.arrays.all)
        record_add(&record, "array",
                   arena_format(
                       &watch->arena, "%" PRIu64 " %s",
                       array->element_size ? (array->high - array->start) / array->element_size : 0,
                       array->name));
    sink_send(tracer->sink, &record);
    launch->launch->observer = NULL;
    arena_release(&watch->arena);
    free(watch);
}

const struct host_observer *trace_start(const struct settings *settings, struct sink *sink) {
    const struct record *asked = &settings->record;
    struct tracer *tracer = allocate_zeroed(1, sizeof *tracer);
    *tracer = (struct tracer){
        .observer = {.context = tracer,
                     .started = started,
                     .launching = launching,
                     .launched = launched},
        .settings = settings,
        .sink = sink,
        .array = record_get(asked, "array"),
        .element = record_number(asked, "element"),
        .follows_thread = record_get(asked, "thread_index"),
        .follows_writer = record_number(asked, "follows_writer"),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    record_shape(asked, "block_index", tracer->block);
    record_shape(asked, "thread_index", tracer->thread);
    return &tracer->observer;
}
