// Decides what to do about each launch, and searches for the first of each group.
#include "support/demangle.h"
#include "support/diagnostic.h"
#include "tune/gpu/guest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// One launch under consideration.
struct attempt {
    struct guest *guest;
    struct card *card;
    const struct driver_launch *launch;
    const struct gpu_kernel *kernel;
    struct heddle_kernel needs;
    struct tune_group *group;
    struct host_stack stack;
    struct candidates candidates;
    struct arena arena;
};

struct card *launches_card(struct guest *guest, struct error *error) {
    uint64_t context = api_context(&guest->api);
    struct card *card = map_get(&guest->cards, &context, sizeof context), opened;
    if (card) return card;
    if (!card_open(&opened, &guest->api, error)) return NULL;
    card = arena_copy(&guest->arena, &opened, 1, sizeof opened);
    *map_slot(&guest->arena, &guest->cards, &context, sizeof context) = card;
    int version = 0;
    guest->api.cuDriverGetVersion(&version);
    if (guest->tuner.task == TASK_TIME_GPU) card_warm_up_copies(card);
    if (!guest->card_sent)
        results_send_card(guest->tuner.sink, card->device.title, (uint64_t)version,
                          guest->tuner.task == TASK_SEARCH ? card_copy_rate(card) : 0);
    guest->card_sent = true;
    return card;
}

#define SHAPE_OF(given)                                                                            \
    {                                                                                              \
        {(given)->gridDimX, (given)->gridDimY, (given)->gridDimZ}, {                               \
            (given)->blockDimX, (given)->blockDimY, (given)->blockDimZ                             \
        }                                                                                          \
    }

bool launches_read(const struct driver_call *call, struct driver_launch *launch) {
    bool cooperative = strcmp(call->name, "cuLaunchCooperativeKernel") == 0;
    if (cooperative || strcmp(call->name, "cuLaunchKernel") == 0) {
        const cuLaunchKernel_params *given = call->parameters; // alike up to `extra`
        *launch = (struct driver_launch){
            given->f,       SHAPE_OF(given),     given->sharedMemBytes,
            given->hStream, given->kernelParams, cooperative ? NULL : given->extra,
            cooperative};
    } else if (strcmp(call->name, "cuLaunchKernelEx") == 0) {
        const cuLaunchKernelEx_params *given = call->parameters;
        const CUlaunchConfig *config = given->config;
        if (!config) return false;
        *launch = (struct driver_launch){given->f,
                                         SHAPE_OF(config),
                                         config->sharedMemBytes,
                                         config->hStream,
                                         given->kernelParams,
                                         given->extra,
                                         config->numAttrs > 0};
    } else {
        return false;
    }
    if (call->per_thread && !launch->stream) launch->stream = CU_STREAM_PER_THREAD;
    return true;
}

static const void *gather_arguments(struct attempt *attempt) {
    const struct ptx_function *function = attempt->kernel->ptx;
    const struct driver_launch *launch = attempt->launch;
    for (void **extra = launch->extra; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) return extra[1];
    uint8_t *bytes = ARENA_NEW(&attempt->arena, uint8_t, function->argument_bytes + 1);
    for (size_t i = 0; launch->parameters && i < function->parameters.count; i++) {
        const struct ptx_variable *parameter =
            attempt->kernel->program->variables.items[function->parameters.items[i]];
        memcpy(bytes + parameter->offset, launch->parameters[i], parameter->size);
    }
    return bytes;
}

// Zero if the driver does not know it.
static uint64_t track_variable(struct attempt *attempt, const struct ptx_variable *variable) {
    CUdeviceptr address;
    size_t size;
    if (attempt->guest->api.cuModuleGetGlobal(&address, &size, attempt->kernel->module,
                                              variable->name) != CUDA_SUCCESS)
        return 0;
    allocations_add(attempt->guest, address, size, variable->managed);
    return address;
}

static struct footprint find_footprint(struct attempt *attempt,
                                       const struct shape_freedom *freedom) {
    const struct shape_facts *facts = freedom->facts;
    const struct ptx_program *program = attempt->kernel->program;
    uint64_t *addresses = ARENA_NEW(&attempt->arena, uint64_t, facts->arrays.count);
    for (size_t i = 0; i < facts->arrays.count; i++) {
        const struct array_use *array = &facts->arrays.items[i];
        addresses[i] = array->variable ? track_variable(attempt, array->variable)
                                       : array_argument(array, freedom->arguments);
    }
    for (size_t i = 0; facts->writes_elsewhere && i < program->module_variable_count; i++)
        if (program->variables.items[i]->space == PTX_GLOBAL)
            track_variable(attempt, program->variables.items[i]);
    return (struct footprint){freedom, addresses, allocations_list(attempt->guest)};
}

static void leave_alone(struct attempt *attempt, struct shape_reason reason) {
    tuner_leave_alone(&attempt->guest->tuner, attempt->group,
                      attempt->kernel->ptx ? TUNE_LEFT_ALONE : TUNE_NO_PTX, reason,
                      &attempt->stack);
}

static void leave_because(struct attempt *attempt, const char *reason) {
    leave_alone(attempt, (struct shape_reason){.text = reason});
}

static void send_candidate(void *context, size_t index) {
    const struct attempt *attempt = context;
    results_send_candidate(attempt->guest->tuner.sink, attempt->group->summary.group, index,
                           &attempt->candidates.items[index]);
}

// A fault destroys the context and all its memory: the program cannot go on.
static _Noreturn void end_program(struct attempt *attempt, const char *cause) {
    const struct candidate *culprit = attempt->candidates.items;
    FOR_EACH_ITEM (candidate, &attempt->candidates)
        if (candidate->state == CANDIDATE_FAULTED) culprit = candidate;
    const uint32_t *grid = culprit->shape.grid, *block = culprit->shape.block;
    bool original = culprit == attempt->candidates.items;
    struct error error;
    error_set(
        &error,
        "%s faulted in %s shape, a grid of %ux%ux%u blocks of %ux%ux%u (%s); the GPU's memory "
        "is lost, so the program was ended",
        demangle_kernel(&attempt->arena, attempt->kernel->name), original ? "its own" : "another",
        grid[0], grid[1], grid[2], block[0], block[1], block[2], cause);
    error_help(&error, "`heddle check` finds the %s; --kernel leaves this kernel out",
               original ? "fault" : "race that makes the shape matter");
    failure_send(attempt->guest->tuner.sink, &error, attempt->kernel->name, &attempt->stack);
    tuner_finish(&attempt->guest->tuner);
    fflush(NULL);
    _exit(STATUS_HEDDLE_FAILED);
}

static void replay(struct attempt *attempt, const struct footprint *footprint) {
    struct tuner *tuner = &attempt->guest->tuner;
    uint64_t start_ns = now_ns();
    attempt->candidates = tuner_plan(tuner, attempt->group, &attempt->card->device, &attempt->needs,
                                     footprint->freedom, &attempt->stack);
    attempt->card->launch = attempt->launch;
    struct search search = {
        .gpu = &attempt->card->gpu,
        .regions = &footprint->regions,
        .float_atomics = attempt->kernel->facts.float_atomics,
        .candidates = &attempt->candidates,
        .budget_ns = tuner_allowance_ns(tuner),
        .update = send_candidate,
        .context = attempt,
    };
    enum search_outcome outcome = search_run(&search);
    if (outcome == SEARCH_FAULTED) end_program(attempt, search.problem.message);
    if (outcome == SEARCH_DECLINED) leave_because(attempt, search.problem.message);
    attempt->group->summary.tolerance = search.tolerance;
    tuner_conclude(tuner, attempt->group,
                   outcome == SEARCH_OUT_OF_TIME ? TUNE_OUT_OF_TIME : TUNE_SEARCHED,
                   now_ns() - start_ns);
}

// True if the group's own launches are to be timed instead.
static bool search_if_possible(struct attempt *attempt) {
    const struct shape_facts *facts = &attempt->kernel->facts;
    struct shape_freedom freedom =
        shape_freedom_of(facts, &attempt->launch->shape, gather_arguments(attempt));
    struct footprint footprint = find_footprint(attempt, &freedom);
    const char *problem = footprint_mark_written(&footprint);
    attempt->group->summary.bytes = footprint_bytes(&footprint);
    // An earlier kernel's fault is for the program to find.
    if (!problem && attempt->guest->api.cuCtxSynchronize() != CUDA_SUCCESS) {
        problem = "is launched after another kernel has faulted";
        results_send_total(attempt->guest->tuner.sink, TOTAL_FAULTED_LAUNCHES, 1);
    }
    if (problem)
        leave_because(attempt, problem);
    else
        replay(attempt, &footprint);
    free(footprint.regions.items);
    return problem || attempt->candidates.items[0].state != CANDIDATE_TIMED;
}

// What rules replays out for every launch of the group.
static struct shape_reason lasting_obstacle(const struct attempt *attempt) {
    const struct gpu_kernel *kernel = attempt->kernel;
    if (kernel->problem) return (struct shape_reason){.text = kernel->problem};
    if (kernel->facts.irreversible.text) return kernel->facts.irreversible;
    if (kernel->facts.communicates) return kernel->facts.tie;
    if (attempt->launch->special)
        return (struct shape_reason){.text = "is launched cooperatively or with launch attributes"};
    return (struct shape_reason){0};
}

// Keeps the program's other threads off the GPU. Called, and returns, with `lock` held.
static bool close_gate(struct guest *guest) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 10;
    pthread_mutex_unlock(&guest->lock);
    bool closed = pthread_rwlock_timedwrlock(&guest->gate, &deadline) == 0;
    pthread_mutex_lock(&guest->lock);
    return closed;
}

static void settle(struct attempt *attempt) {
    struct guest *guest = attempt->guest;
    struct tune_group *group = attempt->group;
    host_stack_capture(&attempt->stack);
    struct shape_reason lasting = lasting_obstacle(attempt);
    if (lasting.text) {
        leave_alone(attempt, lasting);
        group->settled = group->timed_in_place = true;
        return;
    }
    bool closed = close_gate(guest);
    if (!group->settled) {
        const char *obstacle = closed ? timings_obstacle(guest)
                                      : "is launched while another thread keeps the GPU busy";
        if (obstacle)
            leave_because(attempt, obstacle);
        else
            group->timed_in_place = search_if_possible(attempt);
        group->settled = !obstacle;
    }
    if (closed) pthread_rwlock_unlock(&guest->gate);
}

static bool is_valid(struct attempt *attempt) {
    const struct launch_shape *shape = &attempt->launch->shape;
    struct heddle_validity validity;
    attempt->needs = attempt->kernel->needs;
    attempt->needs.dynamic_shared = attempt->launch->dynamic_shared;
    if (heddle_validate(&attempt->card->device, &attempt->needs, heddle_shape_from(shape->grid),
                        heddle_shape_from(shape->block), &validity))
        return true;
    char cause[256];
    heddle_violation_text(validity.violations, cause, sizeof cause);
    host_stack_capture(&attempt->stack);
    const char *name = attempt->kernel->name;
    diagnostic_send(attempt->guest->tuner.sink,
                    &(struct diagnostic){
                        .severity = SEVERITY_ERROR,
                        .kind = "invalid-launch",
                        .message = arena_format(&attempt->arena, "%s never ran: %s",
                                                demangle_kernel(&attempt->arena, name), cause),
                        .kernel = name,
                        .locations = {{.stack = &attempt->stack}},
                    });
    return false;
}

// During a capture even setting up would spoil the graph, so the kernel stays unknown.
static void count_captured(struct guest *guest, const struct driver_launch *launch,
                           const char *name) {
    if (shape_threads(&launch->shape) == 0 || shape_blocks(&launch->shape) == 0) return;
    struct tune_group *group = tuner_count(&guest->tuner, launch->function, name, &launch->shape);
    if (!group || group->settled) return;
    struct host_stack stack;
    host_stack_capture(&stack);
    tuner_leave_alone(&guest->tuner, group, TUNE_LEFT_ALONE,
                      (struct shape_reason){.text = timings_obstacle(guest)}, &stack);
}

static bool consider(struct attempt *attempt, const char *name, struct pending_timing *timing) {
    struct guest *guest = attempt->guest;
    const struct driver_launch *launch = attempt->launch;
    struct error error;
    attempt->card = launches_card(guest, &error);
    if (!attempt->card) {
        struct tune_group *group =
            tuner_count(&guest->tuner, launch->function, name, &launch->shape);
        if (group)
            tuner_leave_alone(&guest->tuner, group, TUNE_LEFT_ALONE,
                              (struct shape_reason){.text = error.message}, NULL);
        return false;
    }
    attempt->kernel = images_find_kernel(guest, &attempt->card->device, launch->function, name);
    if (!is_valid(attempt)) return false;
    struct tune_group *group = attempt->group =
        tuner_count(&guest->tuner, launch->function, name, &launch->shape);
    if (group && !group->settled) settle(attempt);
    *timing = (struct pending_timing){
        .group = group && group->timed_in_place && group->count <= MAX_RUNS ? group : NULL,
        .communicates = attempt->kernel->problem || attempt->kernel->facts.communicates,
    };
    return timing->group || timing->communicates;
}

bool launches_tune(struct guest *guest, const struct driver_launch *launch, const char *name,
                   struct pending_timing *timing) {
    struct attempt attempt = {.guest = guest, .launch = launch};
    bool timed = false;
    pthread_mutex_lock(&guest->lock);
    if (guest->captures > 0)
        count_captured(guest, launch, name);
    else
        timed = consider(&attempt, name, timing);
    pthread_mutex_unlock(&guest->lock);
    arena_release(&attempt.arena);
    return timed;
}
