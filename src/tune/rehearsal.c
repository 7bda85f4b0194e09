// Points a launch's arguments at stand-ins for the allocations that it writes.
#include "tune/rehearsal.h"

#include "engine/memory.h"
#include "tune/search.h"

#include <string.h>

#define ENOUGH_US 100000.0

struct stand_in {
    const struct allocation *original;
    struct allocation *copy;
};

struct rehearsal {
    struct memory *memory;
    struct arena arena;
    LIST_OF(struct stand_in) stand_ins;
};

enum launch_outcome rehearsal_time_once(struct workers *workers, const struct launch *launch,
                                        struct launch_fault *fault, double *time_us) {
    uint64_t compile_ns = 0, start_ns = now_ns();
    struct launch timed = *launch;
    timed.compile_ns = &compile_ns;
    enum launch_outcome outcome = launch_run(workers, &timed, fault);
    uint64_t elapsed_ns = now_ns() - start_ns;
    *time_us = (double)(elapsed_ns - min_u64(compile_ns, elapsed_ns)) / 1e3;
    return outcome;
}

static const struct stand_in *stand_in_at(const struct rehearsal *rehearsal, uint64_t address) {
    FOR_EACH_ITEM (stand_in, &rehearsal->stand_ins)
        if (address - stand_in->original->address < stand_in->original->size) return stand_in;
    return NULL;
}

static bool add_stand_in(struct rehearsal *rehearsal, uint64_t address) {
    if (!could_be_pointer(address) || stand_in_at(rehearsal, address)) return true;
    const struct allocation *original = memory_find(rehearsal->memory, address);
    // Leave room for the program's other threads.
    if (!original || original->size > memory_available(rehearsal->memory) / 4) return false;
    struct allocation *copy = memory_allocate(
        rehearsal->memory, &(struct allocation){.size = original->size, .kind = MEMORY_INTERNAL});
    if (copy)
        LIST_PUSH(&rehearsal->arena, &rehearsal->stand_ins, (struct stand_in){original, copy});
    return copy != NULL;
}

static uint64_t redirected(const struct rehearsal *rehearsal, uint64_t address) {
    const struct stand_in *stand_in = stand_in_at(rehearsal, address);
    return stand_in ? address + stand_in->copy->address - stand_in->original->address : address;
}

static const void *redirect_arguments(struct rehearsal *rehearsal, const struct launch *launch,
                                      const struct shape_facts *facts) {
    uint8_t *arguments = ARENA_NEW(&rehearsal->arena, uint8_t, launch->argument_bytes + 1);
    if (launch->argument_bytes > 0) memcpy(arguments, launch->arguments, launch->argument_bytes);
    FOR_EACH_ITEM (array, &facts->arrays) {
        if (array->variable) continue;
        uint64_t address = redirected(rehearsal, array_argument(array, launch->arguments));
        memcpy(arguments + array->argument_offset, &address, sizeof address);
    }
    return arguments;
}

// Null if something that the kernel writes has no stand-in.
static const void *redirect(struct rehearsal *rehearsal, const struct launch *launch,
                            const struct shape_facts *facts) {
    FOR_EACH_ITEM (array, &facts->arrays)
        if (array->written_bytes > 0 &&
            (array->variable || !add_stand_in(rehearsal, array_argument(array, launch->arguments))))
            return NULL;
    return redirect_arguments(rehearsal, launch, facts);
}

static void release(struct rehearsal *rehearsal) {
    FOR_EACH_ITEM (stand_in, &rehearsal->stand_ins) memory_free(rehearsal->memory, stand_in->copy);
    arena_release(&rehearsal->arena);
}

static void refresh(const struct rehearsal *rehearsal) {
    FOR_EACH_ITEM (stand_in, &rehearsal->stand_ins) {
        size_t size = stand_in->original->size;
        memcpy(memory_translate(rehearsal->memory, stand_in->copy->address, size),
               memory_translate(rehearsal->memory, stand_in->original->address, size), size);
    }
}

bool rehearsal_time(struct workers *workers, const struct launch *launch,
                    const struct shape_facts *facts, double *time_us) {
    if (facts->communicates || facts->irreversible.text || facts->reads_elsewhere ||
        facts->writes_elsewhere)
        return false;
    struct rehearsal rehearsal = {.memory = launch->memory};
    struct launch moved = *launch;
    moved.arguments = redirect(&rehearsal, launch, facts);
    struct run_times times = {0};
    struct candidate median = {0};
    bool done = moved.arguments != NULL;
    for (double spent_us = 0; done && spent_us < ENOUGH_US && times.count < MAX_RUNS;) {
        struct launch_fault fault;
        refresh(&rehearsal);
        done = rehearsal_time_once(workers, &moved, &fault, time_us) == LAUNCH_DONE;
        // The first run warms up, unless it is long enough to need none.
        if (spent_us > 0 || *time_us >= ENOUGH_US) run_times_add(&times, *time_us, &median);
        spent_us += *time_us + 1;
    }
    release(&rehearsal);
    *time_us = median.time_us;
    return done && times.count > 0;
}

static bool run_redirected(struct workers *workers, struct rehearsal *rehearsal,
                           struct rehearsed_launch rehearsed, const struct shape_facts *facts) {
    struct launch moved = *rehearsed.launch;
    struct launch_fault fault;
    uint64_t *variables = ARENA_NEW(&rehearsal->arena, uint64_t, rehearsed.variable_count + 1);
    for (size_t i = 0; i < rehearsed.variable_count; i++)
        variables[i] = redirected(rehearsal, moved.variable_addresses[i]);
    moved.variable_addresses = variables;
    moved.arguments = redirect_arguments(rehearsal, &moved, facts);
    moved.progress = NULL;
    return launch_run(workers, &moved, &fault) == LAUNCH_DONE;
}

bool rehearsal_compare(struct workers *workers, const struct rehearsed_launch launches[2],
                       const struct launch_memory *memory) {
    const struct shape_facts *facts = memory->equivalence->facts;
    struct memory *device = launches->launch->memory;
    struct rehearsal rehearsals[2] = {{.memory = device}, {.memory = device}};
    bool same = true;
    for (size_t i = 0; i < 2 * facts->arrays.count; i++)
        if (facts->arrays.items[i / 2].written_bytes > 0)
            same = same && add_stand_in(&rehearsals[i % 2], memory->addresses[i / 2]);
    for (unsigned i = 0; same && i < 2; i++) refresh(&rehearsals[i]);
    for (unsigned i = 0; same && i < 2; i++)
        same = run_redirected(workers, &rehearsals[i], launches[i], facts);
    for (size_t i = 0; same && i < rehearsals->stand_ins.count; i++) {
        size_t size = rehearsals->stand_ins.items[i].original->size;
        same = snapshot_is_near(
            memory_translate(device, rehearsals[1].stand_ins.items[i].copy->address, size),
            memory_translate(device, rehearsals[0].stand_ins.items[i].copy->address, size), size,
            facts->float_atomics);
    }
    release(&rehearsals[0]);
    release(&rehearsals[1]);
    return same;
}
