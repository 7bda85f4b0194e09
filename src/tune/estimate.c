// Ranks a launch's candidates with the cost model, from a few blocks of each.
#include "tune/estimate.h"

#include "tune/ranges.h"
#include "tune/rehearsal.h"
#include "tune/sample.h"
#include "tune/simulation.h"
#include "tune/tuner.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct estimator {
    struct host_observer observer;
    struct tuner tuner;
    pthread_mutex_t lock; // guards the tuner and both maps
    const struct heddle_device *device;
    struct memory *memory;
    struct map programs; // by their texts
    struct map kernels;  // by host_kernel
};

struct analysed_kernel {
    struct ptx_program *program;
    struct ptx_function *function;
    struct shape_facts facts;
    bool known; // otherwise the engine cannot run it either, and will say why
};

// The first launch of a group.
struct subject {
    struct estimator *estimator;
    struct workers *workers;
    const struct host_launch *launch;
    struct tune_group *group;
    struct shape_equivalence equivalence;
    struct launch_memory memory;
    struct cost_work work; // of the original
    struct arena arena;
};

static const struct analysed_kernel *analyse(struct estimator *estimator,
                                             const struct host_kernel *kernel) {
    struct arena *arena = &estimator->tuner.arena;
    struct error ignored;
    void **slot = map_slot(arena, &estimator->kernels, (const void *)&kernel, sizeof kernel);
    if (*slot) return *slot;
    struct analysed_kernel *analysed = *slot = ARENA_NEW(arena, struct analysed_kernel, 1);
    // The runtime's own copy is not ours to parse further.
    slot =
        map_slot(arena, &estimator->programs, (const void *)&kernel->texts, sizeof kernel->texts);
    if (!*slot) *slot = ptx_program_read(kernel->texts, kernel->text_count, &ignored);
    struct ptx_program *program = *slot;
    struct ptx_function *function = program ? ptx_find_kernel(program, kernel->name) : NULL;
    analysed->program = program;
    analysed->function = function;
    analysed->known =
        function && shape_facts_of(arena, program, function, &analysed->facts, &ignored);
    return analysed;
}

static struct launch_memory find_memory(struct subject *subject,
                                        const struct ptx_program *program) {
    const struct shape_facts *facts = subject->equivalence.facts;
    const struct launch *launch = subject->launch->launch;
    uint64_t *addresses = ARENA_NEW(&subject->arena, uint64_t, facts->arrays.count);
    for (size_t i = 0; i < facts->arrays.count; i++) {
        const struct array_use *array = &facts->arrays.items[i];
        addresses[i] =
            array->variable
                ? launch->variable_addresses[ptx_find_variable(program, array->variable->name)]
                : array_argument(array, launch->arguments);
    }
    struct launch_memory memory = {&subject->equivalence, addresses, {0}};
    for (size_t i = 0; i < facts->arrays.count; i++) {
        const struct allocation *found = memory_find(subject->estimator->memory, addresses[i]);
        if (found && !ranges_find(&memory.ranges, found->address))
            LIST_PUSH(&subject->arena, &memory.ranges,
                      (struct memory_range){.address = found->address, .size = found->size});
    }
    return memory;
}

static void send_estimate(const struct subject *subject, size_t index, struct candidate *candidate,
                          const struct cost_work *work) {
    struct cost_launch launch = {.kernel = subject->launch->resources->kernel,
                                 .local_bytes = subject->launch->resources->local_bytes,
                                 .blocks = shape_blocks(&candidate->shape),
                                 .block_threads = shape_threads(&candidate->shape),
                                 .work = *work};
    candidate->time_us = cost_estimate_of(subject->estimator->device, &launch).us;
    candidate->state = CANDIDATE_TIMED;
    results_send_candidate(subject->estimator->tuner.sink, subject->group->summary.group, index,
                           candidate);
}

// Stops unfinished at a block that faults or is interrupted.
static enum tune_status estimate_by_replay(struct subject *subject, struct candidates *candidates) {
    uint64_t deadline_ns = now_ns() + tuner_allowance_ns(&subject->estimator->tuner);

    for (size_t i = 0; i < candidates->count; i++) {
        if (i > 0 && now_ns() > deadline_ns) return TUNE_OUT_OF_TIME;
        struct candidate *candidate = &candidates->items[i];
        struct launch launch = *subject->launch->launch;
        memcpy(launch.grid, candidate->shape.grid, sizeof launch.grid);
        memcpy(launch.block, candidate->shape.block, sizeof launch.block);
        struct cost_work counted, work = {0};
        if (!sample_by_replay(subject->workers, &launch, subject->launch->resources, &counted))
            return TUNE_UNFINISHED;
        if (i == 0) subject->work = counted;

        // Every shape has the same threads do the same, so scaling each sample to one total takes
        // out the luck of which blocks it holds. A grid-stride loop's start is not the same.
        bool alike = !axes_stride(subject->equivalence.axes) && counted.lane_instructions > 0;
        cost_work_add(&work, &counted,
                      alike ? subject->work.lane_instructions / counted.lane_instructions : 1);
        cost_work_keep_bytes(&work, &subject->work);
        work.longest_path = counted.longest_path;
        send_estimate(subject, i, candidate, &work);
    }
    return TUNE_SEARCHED;
}

// False if the launch has to be watched as it runs instead.
static bool look_into(struct subject *subject) {
    struct tuner *tuner = &subject->estimator->tuner;
    const struct host_launch *launch = subject->launch;
    const struct analysed_kernel *kernel = analyse(subject->estimator, launch->kernel);
    struct tune_group *group = subject->group;
    const struct shape_facts *facts = &kernel->facts;
    struct shape_reason obstacle = facts->communicates ? facts->tie : facts->irreversible;
    if (!kernel->known) obstacle.text = "cannot be analysed";
    if (launch->cooperative && !obstacle.text) obstacle.text = "is launched cooperatively";
    if (kernel->known) {
        subject->equivalence =
            shape_equivalence_of(facts, &group->shape, launch->launch->arguments);
        subject->memory = find_memory(subject, kernel->program);
        group->summary.bytes = launch_memory_bytes(&subject->memory);
    }
    if (obstacle.text) {
        tuner_leave_alone(tuner, group, TUNE_LEFT_ALONE, obstacle, &launch->call->stack);
        return !kernel->known;
    }
    uint64_t start_ns = now_ns();
    struct candidates candidates =
        tuner_plan(tuner, group, subject->estimator->device, &launch->resources->kernel,
                   &subject->equivalence, &launch->call->stack);
    enum tune_status status = estimate_by_replay(subject, &candidates);
    struct climb climb = {tuner,
                          group,
                          subject->estimator->device,
                          {kernel->program, kernel->function, &subject->equivalence,
                           launch->launch->dynamic_shared_bytes, NULL},
                          .candidates = &candidates};
    if (status == TUNE_SEARCHED)
        simulation_climb(climb, subject->workers, launch, &subject->memory, &subject->work);
    if (candidates.items[0].state != CANDIDATE_TIMED)

        tuner_leave_alone(tuner, group, TUNE_LEFT_ALONE,
                          (struct shape_reason){.text = "does not run to its end"}, NULL);
    tuner_conclude(tuner, group, status, now_ns() - start_ns);
    return true;
}

static enum launch_outcome watch(const struct subject *subject, struct launch_fault *fault) {
    struct cost_work work;
    enum launch_outcome outcome = sample_by_watching(subject->workers, subject->launch->launch,
                                                     subject->launch->resources, fault, &work);
    struct candidate original = {.shape = subject->group->shape};
    if (outcome == LAUNCH_DONE) send_estimate(subject, 0, &original, &work);
    return outcome;
}

// A group's state is the time of one of its launches, if they can be rehearsed.
static void rehearse(struct subject *subject) {
    const struct analysed_kernel *kernel = analyse(subject->estimator, subject->launch->kernel);
    double time_us;
    if (kernel->known && !subject->launch->cooperative &&
        rehearsal_time(subject->workers, subject->launch->launch, &kernel->facts, &time_us))
        subject->group->state =
            arena_copy(&subject->estimator->tuner.arena, &time_us, 1, sizeof time_us);
}

static enum launch_outcome time_engine(const struct subject *subject, struct launch_fault *fault) {
    const double *rehearsed_us = subject->group->state;
    double time_us;
    enum launch_outcome outcome =
        rehearsal_time_once(subject->workers, subject->launch->launch, fault, &time_us);
    results_send_total(subject->estimator->tuner.sink, TOTAL_CPU_US,
                       rehearsed_us ? *rehearsed_us : time_us);
    return outcome;
}

static uint64_t allocation_of(void *memory, uint64_t address) {
    const struct allocation *allocation = memory_find(memory, address);
    return allocation ? allocation->address : 0;
}

static enum launch_outcome run_launch(void *context, struct workers *workers,
                                      const struct host_launch *launch,
                                      struct launch_fault *fault) {
    struct estimator *estimator = context;
    struct subject subject = {.estimator = estimator, .workers = workers, .launch = launch};
    struct launch_shape shape;
    memcpy(shape.grid, launch->launch->grid, sizeof shape.grid);
    memcpy(shape.block, launch->launch->block, sizeof shape.block);

    pthread_mutex_lock(&estimator->lock);
    subject.group = tuner_count(&estimator->tuner, launch->kernel, launch->kernel->name, &shape);
    bool first = subject.group && subject.group->count == 1;
    bool times_engine = subject.group && estimator->tuner.task == TASK_TIME_CPU;
    if (subject.group && subject.group->climbed)
        climb_follow(&estimator->tuner, subject.group, &shape, launch->launch->dynamic_shared_bytes,
                     launch->launch->arguments, allocation_of, estimator->memory);
    if (first && times_engine) rehearse(&subject);
    bool must_watch = first && !times_engine && !look_into(&subject);
    pthread_mutex_unlock(&estimator->lock);
    arena_release(&subject.arena);

    enum launch_outcome outcome = times_engine ? time_engine(&subject, fault)
                                  : must_watch ? watch(&subject, fault)
                                               : launch_run(workers, launch->launch, fault);
    if (outcome != LAUNCH_DONE && outcome != LAUNCH_INTERRUPTED)
        results_send_total(estimator->tuner.sink, TOTAL_FAULTED_LAUNCHES, 1);
    return outcome;
}

static bool is_on_host(const struct host_region *region) {
    return !region->allocation || memory_is_host_visible(region->allocation->kind);
}

static void copying(void *context, const struct host_transfer *transfer) {
    struct estimator *estimator = context;
    bool to_device = is_on_host(&transfer->source);
    if (estimator->tuner.task != TASK_TIME_GPU || to_device == is_on_host(&transfer->target))
        return;
    bool pinned = (to_device ? transfer->source : transfer->target).allocation != NULL;
    uint64_t bytes = transfer->row_bytes * transfer->rows * transfer->slices;
    if (!to_device && bytes == transfer->row_bytes)
        tuner_digest(&estimator->tuner,
                     memory_translate(estimator->memory, transfer->source.address, bytes), bytes);
    results_send_total(estimator->tuner.sink, to_device ? TOTAL_COPY_IN_US : TOTAL_COPY_OUT_US,
                       cost_copy_us(estimator->device, bytes, to_device, pinned));
}

static void failed(void *context, const struct host_failure *failure) {
    struct estimator *estimator = context;
    if (failure->mistake == MISTAKE_INVALID_LAUNCH)
        results_send_total(estimator->tuner.sink, TOTAL_REFUSED_LAUNCHES, 1);
}

static void started(void *context, const struct heddle_device *device, struct memory *memory,
                    struct streams *streams) {
    (void)streams;
    struct estimator *estimator = context;
    estimator->device = device;
    estimator->memory = memory;
}

static void exiting(void *context, int status) {
    (void)status;
    struct estimator *estimator = context;
    pthread_mutex_lock(&estimator->lock);
    tuner_finish(&estimator->tuner);
    pthread_mutex_unlock(&estimator->lock);
}

const struct host_observer *tune_start(const struct settings *settings, struct sink *sink) {
    struct estimator *estimator = allocate_zeroed(1, sizeof *estimator);
    tuner_start(&estimator->tuner, settings, sink);
    pthread_mutex_init(&estimator->lock, NULL);
    estimator->observer = (struct host_observer){
        .context = estimator,
        .wants_stacks = estimator->tuner.task == TASK_SEARCH,
        .wants_registers = estimator->tuner.task != TASK_TIME_CPU,
        .started = started,
        .copying = copying,
        .run_launch = run_launch,
        .failed = failed,
        .exiting = exiting,
    };
    return &estimator->observer;
}
