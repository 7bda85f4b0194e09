// Decides what to do about each launch, and searches for the first of each group.
#include "protocol/diagnostic.h"
#include "support/demangle.h"
#include "tune/climb.h"
#include "tune/gpu/injection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// At a group's launches, before it is left alone for good.
enum { MAX_ATTEMPTS = 8 };

// One launch under consideration.
struct attempt {
    struct injection *injection;
    struct card *card;
    const struct driver_launch *launch;
    const struct gpu_kernel *kernel;
    struct heddle_kernel needs;
    struct tune_group *group;
    struct host_stack stack;
    struct candidates candidates;
    struct climb climb;
    LIST_OF(CUmodule) modules; // of rewritten kernels
    struct arena arena;
};

static void send_card(struct injection *injection, const struct heddle_device *device,
                      double copy_rate) {
    int version = 0;
    injection->api.cuDriverGetVersion(&version);
    results_send_card(injection->tuner.sink, device->title, (uint64_t)version, copy_rate);
}

struct card *launches_card(struct injection *injection, struct error *error) {
    uint64_t context = api_context(&injection->api);
    struct card *card = map_get(&injection->cards, &context, sizeof context), opened;
    if (card) return card;
    if (!card_open(&opened, &injection->api, error)) return NULL;
    card = arena_copy(&injection->arena, &opened, 1, sizeof opened);
    *map_slot(&injection->arena, &injection->cards, &context, sizeof context) = card;
    if (injection->tuner.task == TASK_TIME_GPU) card_warm_up_copies(card);
    if (!injection->card_sent)
        send_card(injection, &card->device,
                  injection->tuner.task == TASK_SEARCH ? card_copy_rate(card) : 0);
    injection->card_sent = true;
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
    if (attempt->injection->api.cuModuleGetGlobal(&address, &size, attempt->kernel->module,
                                                  variable->name) != CUDA_SUCCESS)
        return 0;
    allocations_add(attempt->injection, address, size, variable->managed);
    return address;
}

static struct launch_memory find_memory(struct attempt *attempt,
                                        const struct shape_equivalence *equivalence) {
    const struct shape_facts *facts = equivalence->facts;
    const struct ptx_program *program = attempt->kernel->program;
    uint64_t *addresses = ARENA_NEW(&attempt->arena, uint64_t, facts->arrays.count);
    for (size_t i = 0; i < facts->arrays.count; i++) {
        const struct array_use *array = &facts->arrays.items[i];
        addresses[i] = array->variable ? track_variable(attempt, array->variable)
                                       : array_argument(array, equivalence->arguments);
    }
    for (size_t i = 0; facts->writes_elsewhere && i < program->module_variable_count; i++)
        if (program->variables.items[i]->space == PTX_GLOBAL)
            track_variable(attempt, program->variables.items[i]);
    return (struct launch_memory){equivalence, addresses, allocations_list(attempt->injection)};
}

static void leave_alone(struct attempt *attempt, struct shape_reason reason) {
    tuner_leave_alone(&attempt->injection->tuner, attempt->group,
                      attempt->kernel->ptx ? TUNE_LEFT_ALONE : TUNE_NO_PTX, reason,
                      &attempt->stack);
}

static void leave_because(struct attempt *attempt, const char *reason) {
    leave_alone(attempt, (struct shape_reason){.text = reason});
}

static void send_candidate(void *context, size_t index) {
    const struct attempt *attempt = context;
    results_send_candidate(attempt->injection->tuner.sink, attempt->group->summary.group, index,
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
        demangle_kernel(&attempt->arena, attempt->kernel->name),
        original                          ? "its own"
        : candidate_is_rewritten(culprit) ? "a rewritten"
                                          : "another",
        grid[0], grid[1], grid[2], block[0], block[1], block[2], cause);
    error_help(&error, "`heddle check` finds the %s; --kernel leaves this kernel out",
               original ? "fault" : "race that makes the shape matter");
    failure_send(attempt->injection->tuner.sink, &error, attempt->kernel->name, &attempt->stack);
    tuner_finish(&attempt->injection->tuner);
    fflush(NULL);
    _exit(STATUS_HEDDLE_FAILED);
}

static bool load_rewritten(void *context, struct candidate *candidate,
                           const struct rewritten *rewritten) {
    struct attempt *attempt = context;
    CUmodule module;
    if (!candidate_is_rewritten(candidate)) return true;
    candidate->code = rewritten_load(attempt->card, attempt->kernel->module,
                                     &attempt->climb.subject, rewritten, &module);
    if (module) LIST_PUSH(&attempt->arena, &attempt->modules, module);
    return candidate->code;
}

static bool extend(void *context) {
    return climb_extend(&((struct attempt *)context)->climb);
}

static void replay(struct attempt *attempt, const struct launch_memory *memory) {
    struct tuner *tuner = &attempt->injection->tuner;
    uint64_t start_ns = now_ns();
    attempt->candidates = tuner_plan(tuner, attempt->group, &attempt->card->device, &attempt->needs,
                                     memory->equivalence, &attempt->stack);
    attempt->card->launch = attempt->launch;
    attempt->climb = (struct climb){tuner,
                                    attempt->group,
                                    &attempt->card->device,
                                    {attempt->kernel->program, attempt->kernel->ptx,
                                     memory->equivalence, attempt->launch->dynamic_shared, NULL},
                                    &attempt->candidates,
                                    load_rewritten,
                                    .context = attempt};
    bool climbs = climb_begin(&attempt->climb, memory);
    struct search search = {
        .gpu = &attempt->card->gpu,
        .ranges = &memory->ranges,
        .float_atomics = attempt->kernel->facts.float_atomics,
        .candidates = &attempt->candidates,
        .budget_ns = tuner_allowance_ns(tuner),
        .update = send_candidate,
        .extend = climbs ? extend : NULL,
        .context = attempt,
    };
    enum search_outcome outcome = search_run(&search);
    if (outcome == SEARCH_FAULTED) end_program(attempt, search.problem.message);
    if (climbs) climb_end(&attempt->climb);
    FOR_EACH_ITEM (module, &attempt->modules) attempt->injection->api.cuModuleUnload(*module);
    if (outcome == SEARCH_DECLINED) leave_because(attempt, search.problem.message);
    attempt->group->summary.tolerance = search.tolerance;
    tuner_conclude(tuner, attempt->group,
                   outcome == SEARCH_OUT_OF_TIME ? TUNE_OUT_OF_TIME : TUNE_SEARCHED,
                   now_ns() - start_ns);
}

// True if the group's own launches are to be timed instead.
static bool search_if_possible(struct attempt *attempt) {
    const struct shape_facts *facts = &attempt->kernel->facts;
    struct shape_equivalence equivalence =
        shape_equivalence_of(facts, &attempt->launch->shape, gather_arguments(attempt));
    struct launch_memory memory = find_memory(attempt, &equivalence);
    const char *problem = launch_memory_mark_written(&memory, &attempt->card->gpu);
    attempt->group->summary.bytes = launch_memory_bytes(&memory);
    if (problem)
        leave_because(attempt, problem);
    else
        replay(attempt, &memory);
    free(memory.ranges.items);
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
static bool close_gate(struct injection *injection) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += drain_limit_seconds(injection);
    pthread_mutex_unlock(&injection->lock);
    bool closed = pthread_rwlock_timedwrlock(&injection->gate, &deadline) == 0;
    pthread_mutex_lock(&injection->lock);
    return closed;
}

static void settle(struct attempt *attempt) {
    struct injection *injection = attempt->injection;
    struct tune_group *group = attempt->group;
    host_stack_capture(&attempt->stack);
    if (!injection->card_sent) send_card(injection, &attempt->kernel->device, 0);
    struct shape_reason lasting = lasting_obstacle(attempt);
    if (lasting.text) {
        leave_alone(attempt, lasting);
        group->settled = group->timed_in_place = true;
        return;
    }
    bool closed = close_gate(injection);
    if (!group->settled) {
        const char *obstacle =
            closed ? drain_gpus(injection) : "is launched while another thread keeps the GPU busy";
        struct error error;
        if (!obstacle && !(attempt->card = launches_card(injection, &error)))
            obstacle = error.message;
        if (obstacle)
            leave_because(attempt, obstacle);
        else
            group->timed_in_place = search_if_possible(attempt);
        group->settled = !obstacle || ++group->attempts == MAX_ATTEMPTS;
        group->timed_in_place |= obstacle && group->settled;
    }
    if (closed) pthread_rwlock_unlock(&injection->gate);
}

static bool is_valid(struct attempt *attempt) {
    const struct launch_shape *shape = &attempt->launch->shape;
    struct heddle_validity validity;
    attempt->needs = attempt->kernel->needs;
    attempt->needs.dynamic_shared = attempt->launch->dynamic_shared;
    if (heddle_validate(&attempt->kernel->device, &attempt->needs, heddle_shape_from(shape->grid),
                        heddle_shape_from(shape->block), &validity))
        return true;
    char cause[256];
    heddle_violation_text(validity.violations, cause, sizeof cause);
    host_stack_capture(&attempt->stack);
    const char *name = attempt->kernel->name;
    diagnostic_send(attempt->injection->tuner.sink,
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
static void count_captured(struct injection *injection, const struct driver_launch *launch,
                           const char *name) {
    if (shape_threads(&launch->shape) == 0 || shape_blocks(&launch->shape) == 0) return;
    struct tune_group *group =
        tuner_count(&injection->tuner, launch->function, name, &launch->shape);
    if (!group || group->settled) return;
    struct host_stack stack;
    host_stack_capture(&stack);
    tuner_leave_alone(&injection->tuner, group, TUNE_LEFT_ALONE,
                      (struct shape_reason){.text = DURING_CAPTURE}, &stack);
}

static uint64_t allocation_of(void *context, uint64_t address) {
    CUpointer_attribute start = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
    CUdeviceptr found = 0;
    ((struct injection *)context)
        ->api.cuPointerGetAttributes(1, &start, (void *[]){&found}, address);
    return found;
}

static bool consider(struct attempt *attempt, const char *name, struct pending_timing *timing) {
    struct injection *injection = attempt->injection;
    const struct driver_launch *launch = attempt->launch;
    attempt->kernel = code_find_kernel(injection, launch->function, name);
    if (!attempt->kernel) {
        struct tune_group *group =
            tuner_count(&injection->tuner, launch->function, name, &launch->shape);
        if (group)
            tuner_leave_alone(&injection->tuner, group, TUNE_LEFT_ALONE,
                              (struct shape_reason){.text = UNKNOWN_GPU}, NULL);
        return false;
    }
    if (!is_valid(attempt)) return false;
    struct tune_group *group = attempt->group =
        tuner_count(&injection->tuner, launch->function, name, &launch->shape);
    if (group && group->climbed)
        climb_follow(&injection->tuner, group, &launch->shape, launch->dynamic_shared,
                     gather_arguments(attempt), allocation_of, injection);
    if (group && !group->settled) settle(attempt);
    *timing = (struct pending_timing){
        .group = group && group->timed_in_place && group->count <= MAX_RUNS ? group : NULL,
        .communicates = attempt->kernel->problem || attempt->kernel->facts.communicates,
    };
    return timing->group || timing->communicates;
}

bool launches_tune(struct injection *injection, const struct driver_launch *launch,
                   const char *name, struct pending_timing *timing) {
    struct attempt attempt = {.injection = injection, .launch = launch};
    bool timed = false;
    pthread_mutex_lock(&injection->lock);
    if (injection->captures > 0)
        count_captured(injection, launch, name);
    else
        timed = consider(&attempt, name, timing);
    pthread_mutex_unlock(&injection->lock);
    arena_release(&attempt.arena);
    return timed;
}
