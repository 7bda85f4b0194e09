// Chooses the loops that get a sprint: short ones that only load and compute, and that a warp's
// lanes leave together.
#include "jit/loops/loops.h"

enum { LONGEST_LOOP = 150, MOST_PARTS = 24, MOST_ROW_LOADS = 64, TURNS_BEFORE_SPRINT = 4 };

// The vector registers that go round the loop.
static unsigned count_parts(const struct emitter *emitter, uint32_t header,
                            struct bitset counters) {
    unsigned parts = 0;
    FOR_EACH_BIT (slot, emitter_block(emitter, header)->live_in) {
        uint32_t reg = emitter->kernel->slotted.items[slot];
        if (slot_shape(emitter, reg, true).kind == SHAPE_VARYING && !bitset_has(counters, slot) &&
            block_writes(emitter_block(emitter, header), reg))
            parts += emitter->part_count << (emitter->kernel->registers.items[reg].bits == 64);
    }
    return parts;
}

static void plan_sprint(struct emitter *emitter, uint32_t header) {
    const struct basic_block *block = emitter_block(emitter, header);
    struct vector_work work = emitter->divergence.work[header];
    if (block->terminator != END_BRANCH || work.splits ||
        block->instructions.count > LONGEST_LOOP ||
        block_only_exits(
            emitter_block(emitter, block->successors[block->successors[0] == header])) ||
        !block_only_loads_and_computes(block))
        return;
    struct sprint sprint = {.starts_at_once = work.scattered_accesses != 0,
                            .inductions = inductions_find(emitter->kernel, header)};
    unsigned parts = count_parts(emitter, header, sprint.inductions.counters);
    unsigned row_loads = sprint.inductions.steady_loads * emitter->layout.rows;
    if (!row_loads || row_loads > MOST_ROW_LOADS || parts > MOST_PARTS) return;
    unsigned registers = emitter->vectors.cpu.avx512 ? 32 : 16;
    sprint.warps = !sprint.starts_at_once && 4 * parts <= registers ? 2 : 1;
    emitter->sprints[header] = sprint;
    // A loop that ends sooner would not repay the tests.
    emitter->turn_costs[header] = TIME_SLICE / TURNS_BEFORE_SPRINT + 1;
}

void sprints_plan(struct emitter *emitter) {
    const struct kernel *kernel = emitter->kernel;
    emitter->sprints = ARENA_NEW(&emitter->arena, struct sprint, kernel->blocks.count);
    for (uint32_t b = 0; b < kernel->blocks.count; b++)
        if (emitter_block(emitter, b)->loop_end == b && emitter->turn_costs[b] &&
            emitter->turn_costs[b] < TIME_SLICE)
            plan_sprint(emitter, b);
}
