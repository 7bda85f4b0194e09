#include "tune/simulation.h"

#include "tune/rehearsal.h"
#include "tune/sample.h"

#include <stdlib.h>
#include <string.h>

struct simulation {
    struct climb *climb;
    struct workers *workers;
    const struct host_launch *launch;
    const struct launch_memory *memory;
    const struct cost_work *original;
};

// A rewritten kernel that the engine can run.
struct loaded {
    struct text ptx;
    struct ptx_program *program;
    struct launch launch;
};

static bool load(const struct simulation *simulation, const struct rewritten *rewritten,
                 struct loaded *loaded) {
    const struct rewrite_subject *subject = &simulation->climb->subject;
    const struct launch *original = simulation->launch->launch;
    struct error ignored;
    *loaded = (struct loaded){.launch = *original};
    rewritten_print_module(subject, rewritten, NULL, &loaded->ptx);
    struct ptx_text text = {loaded->ptx.bytes, loaded->ptx.length};
    loaded->launch.source = cache_source_beside(original->source, &text, 1);
    if (!(loaded->program = ptx_program_read(&text, 1, &ignored))) return false;
    uint64_t *addresses =
        ARENA_NEW(&loaded->program->arena, uint64_t, loaded->program->module_variable_count + 1);
    for (size_t i = 0; i < loaded->program->module_variable_count; i++) {
        int64_t index =
            ptx_find_variable(subject->program, loaded->program->variables.items[i]->name);
        if (index < 0) return false;
        addresses[i] = original->variable_addresses[index];
    }
    loaded->launch.variable_addresses = addresses;
    loaded->launch.kernel = REWRITTEN_KERNEL;
    loaded->launch.dynamic_shared_bytes = 0;
    loaded->launch.instruction_count = (uint32_t)(text.length / 30);
    memcpy(loaded->launch.grid, rewritten->shape.grid, sizeof loaded->launch.grid);
    memcpy(loaded->launch.block, rewritten->shape.block, sizeof loaded->launch.block);
    return true;
}

static void unload(struct loaded *loaded) {
    cache_source_destroy(loaded->launch.source);
    ptx_program_free(loaded->program);
    text_release(&loaded->ptx);
}

static bool estimate(void *context, struct candidate *candidate,
                     const struct rewritten *rewritten) {
    const struct simulation *simulation = context;
    const struct heddle_device *device = simulation->climb->device;
    struct loaded loaded;
    struct kernel_resources resources;
    struct error ignored;
    struct cost_launch launch = {.blocks = shape_blocks(&candidate->shape),
                                 .block_threads = shape_threads(&candidate->shape)};
    // Without ptxas's word, neither are the registers known nor would a GPU take the code.
    bool done =
        load(simulation, rewritten, &loaded) &&
        resources_find(&(struct resources_query){device, REWRITTEN_KERNEL,
                                                 .program = loaded.program, .may_run_ptxas = true},
                       &resources, &ignored) &&
        resources.origin == RESOURCES_PTXAS &&
        sample_by_replay(simulation->workers, &loaded.launch, &resources, &launch.work);
    unload(&loaded);
    if (!done) return false;
    launch.kernel = resources.kernel;
    launch.local_bytes = resources.local_bytes;
    cost_work_keep_bytes(&launch.work, simulation->original);
    candidate->time_us = cost_estimate_of(device, &launch).us;
    candidate->state = CANDIDATE_TIMED;
    return true;
}

static bool verify(void *context, const struct rewritten *rewritten) {
    const struct simulation *simulation = context;
    struct loaded loaded;
    bool agree = load(simulation, rewritten, &loaded);
    if (agree) {
        const struct rehearsed_launch launches[] = {
            {simulation->launch->launch, simulation->climb->subject.program->module_variable_count},
            {&loaded.launch, loaded.program->module_variable_count}};
        agree = rehearsal_compare(simulation->workers, launches, simulation->memory);
    }
    unload(&loaded);
    return agree;
}

void simulation_climb(struct climb climb, struct workers *workers, const struct host_launch *launch,
                      const struct launch_memory *memory, const struct cost_work *work) {
    struct simulation simulation = {&climb, workers, launch, memory, work};
    const struct shape_facts *facts = memory->equivalence->facts;
    climb.prepare = estimate;
    climb.verify = verify;
    climb.context = &simulation;
    if (climb.tuner->rewrites && (facts->reads_elsewhere || facts->writes_elsewhere)) {
        climb.group->summary.not_rewritten =
            "follows pointers from memory, so that only a GPU can verify a rewrite";
        return;
    }
    if (!climb_begin(&climb, memory)) return;
    while (climb_extend(&climb)) continue;
    climb_end(&climb);
}
