// Groups a process's launches, so that thousands of them cost a few searches.
#include "tune/tuner.h"

#include <math.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct group_key {
    const void *identity;
    uint32_t block[3];
    uint32_t size_powers[3];
};

void tuner_start(struct tuner *tuner, const struct settings *settings, struct sink *sink) {
    tuner->settings = settings;
    tuner->sink = sink;
    tuner->task = (enum tune_task)record_number(&settings->record, "task");
    tuner->rewrites = record_number(&settings->record, "rewrites");
    tuner->digests = record_number(&settings->record, "digests");
    tuner->budget_ns = (uint64_t)fmin(record_real(&settings->record, "budget") * 1e9, 1e18);
}

static struct tune_group *add_group(struct tuner *tuner, const char *kernel,
                                    const struct launch_shape *shape) {
    struct tune_group *group = ARENA_NEW(&tuner->arena, struct tune_group, 1);
    group->summary.group = tuner->groups.count;
    group->summary.kernel = arena_string(&tuner->arena, kernel, strlen(kernel));
    group->shape = *shape;
    group->count_sent = 1;
    LIST_PUSH(&tuner->arena, &tuner->groups, group);
    return group;
}

static void send_count(struct tuner *tuner, struct tune_group *group) {
    // The run on the GPU's side has counted them.
    if (tuner->task != TASK_TIME_CPU)
        results_send_count(tuner->sink, group->summary.group, group->count);
    group->count_sent = group->count;
}

struct tune_group *tuner_count(struct tuner *tuner, const void *identity, const char *kernel,
                               const struct launch_shape *shape) {
    if (!settings_select_launch(tuner->settings, kernel, &tuner->matched)) return NULL;
    struct group_key key = {.identity = identity};
    for (unsigned axis = 0; axis < 3; axis++) {
        key.block[axis] = shape->block[axis];
        key.size_powers[axis] = (uint32_t)lround(log2((double)shape_extent(shape, axis)));
    }
    void **slot = map_slot(&tuner->arena, &tuner->groups_by_key, &key, sizeof key);
    if (!*slot) *slot = add_group(tuner, kernel, shape);
    struct tune_group *group = *slot;
    // Often enough that a program which is killed has its counts within 1%.
    if (++group->count > group->count_sent + group->count_sent / 100) send_count(tuner, group);
    return group;
}

void tuner_finish(struct tuner *tuner) {
    FOR_EACH_ITEM (group, &tuner->groups)
        if ((*group)->count > (*group)->count_sent) send_count(tuner, *group);
}

struct candidates tuner_plan(struct tuner *tuner, struct tune_group *group,
                             const struct heddle_device *device, const struct heddle_kernel *kernel,
                             const struct shape_equivalence *equivalence,
                             const struct host_stack *stack) {
    struct candidates candidates = {0};
    if (tuner->task == TASK_SEARCH)
        candidates = candidates_list(&tuner->arena, device, kernel, equivalence);
    else
        LIST_PUSH(&tuner->arena, &candidates, (struct candidate){.shape = equivalence->original});
    candidates_order(&candidates, device, kernel, equivalence);

    struct tune_summary *summary = &group->summary;
    summary->status = TUNE_UNFINISHED;
    summary->reason = equivalence->limit;
    memcpy(summary->axes, equivalence->axes, sizeof summary->axes);
    memcpy(summary->busy, equivalence->busy, sizeof summary->busy);
    summary->registers = kernel->registers;
    summary->planned = candidates.count;
    results_send_summary(tuner->sink, summary, stack);
    for (size_t i = 0; i < candidates.count; i++)
        results_send_candidate(tuner->sink, summary->group, i, &candidates.items[i]);
    return candidates;
}

void tuner_leave_alone(struct tuner *tuner, struct tune_group *group, enum tune_status status,
                       struct shape_reason reason, const struct host_stack *stack) {
    struct tune_summary *summary = &group->summary;
    if (summary->status == status && strcmp(summary->reason.text, reason.text) == 0) return;
    if (summary->planned == 0) {
        summary->planned = 1;
        results_send_candidate(tuner->sink, summary->group, 0,
                               &(struct candidate){.shape = group->shape});
    }
    summary->status = status;
    summary->reason = reason;
    summary->reason.text = arena_string(&tuner->arena, reason.text, strlen(reason.text));
    results_send_summary(tuner->sink, summary, stack);
}

uint64_t tuner_allowance_ns(const struct tuner *tuner) {
    return tuner->budget_ns / 2;
}

void tuner_conclude(struct tuner *tuner, struct tune_group *group, enum tune_status status,
                    uint64_t elapsed_ns) {
    struct tune_summary *summary = &group->summary;
    tuner->budget_ns -= min_u64(elapsed_ns, tuner->budget_ns);
    if (summary->status == TUNE_UNFINISHED)
        summary->status = summary->planned == 1 ? TUNE_LEFT_ALONE : status;
    if (summary->status == TUNE_LEFT_ALONE && !summary->reason.text)
        summary->reason.text = "has too few threads for another block of whole warps";
    summary->search_us = (double)elapsed_ns / 1e3;
    results_send_summary(tuner->sink, summary, NULL);
}

void tuner_digest(const struct tuner *tuner, const void *bytes, size_t size) {
    if (tuner->digests && bytes)
        results_send_total(tuner->sink, TOTAL_DIGEST, (uint32_t)XXH3_64bits(bytes, size));
}
