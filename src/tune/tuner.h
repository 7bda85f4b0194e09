// What measuring and estimating share inside the user's process: groups, kernels and the budget.
//
// Nothing here is thread-safe.
#pragma once

#include "protocol/settings.h"
#include "support/map.h"
#include "tune/results.h"

// The settings' field "task".
enum tune_task {
    TASK_SEARCH,   // find the best shapes
    TASK_TIME_GPU, // time the launches as they are, and the copies
    TASK_TIME_CPU, // time the engine
};

struct tune_group {
    struct tune_summary summary;
    struct launch_shape shape; // of its first launch
    uint64_t count, count_sent;
    unsigned attempts;   // at a search, which the program's other work kept from starting
    bool settled;        // no later launch needs to be looked into
    bool timed_in_place; // on a GPU: its launches cannot be replayed
                         // What its rewrites took for granted at the first launch, and what later
                         // ones have broken.
    bool climbed;
    LIST_OF(struct argument_use) first_arguments;
    uint32_t first_dynamic_shared;
    unsigned broken;
    void *state; // belongs to whoever times the group
};

struct tuner {
    const struct settings *settings;
    struct sink *sink;
    enum tune_task task;
    bool rewrites, digests; // the settings' fields of these names
    uint64_t budget_ns;     // what is left for searching
    _Atomic uint64_t matched;
    struct arena arena;
    struct map groups_by_key;
    LIST_OF(struct tune_group *) groups;
};

void tuner_start(struct tuner *tuner, const struct settings *settings, struct sink *sink);
// Counts a launch. Null if the user's selection leaves it out. `identity` tells kernels apart.
struct tune_group *tuner_count(struct tuner *tuner, const void *identity, const char *kernel,
                               const struct launch_shape *shape);
// Sends the final counts.
void tuner_finish(struct tuner *tuner);

// Lists a launch's candidates, notes in the summary what is open to it, and sends all that.
struct candidates tuner_plan(struct tuner *tuner, struct tune_group *group,
                             const struct heddle_device *device, const struct heddle_kernel *kernel,
                             const struct shape_equivalence *equivalence,
                             const struct host_stack *stack);
// Says that a group will not be searched, at least for now.
void tuner_leave_alone(struct tuner *tuner, struct tune_group *group, enum tune_status status,
                       struct shape_reason reason, const struct host_stack *stack);

// Adds bytes that the program copies back to TOTAL_DIGEST.
void tuner_digest(const struct tuner *tuner, const void *bytes, size_t size);

// One search may take half of what is left, so that later kernels get their turn.
uint64_t tuner_allowance_ns(const struct tuner *tuner);
// Ends a search that took so long. A group that was left alone meanwhile stays so.
void tuner_conclude(struct tuner *tuner, struct tune_group *group, enum tune_status status,
                    uint64_t elapsed_ns);
