// Chooses the loops that get a copy for one lane at a time, and how few lanes make it the quicker.
#include "jit/loops/loops.h"

// Rough cycles.
enum { SCATTERED_ACCESS = 40, SCATTERED_PART = 8, INSTRUCTIONS_A_CYCLE = 3, LANE_OVERHEAD = 2 };
enum { FEWEST_LANES_WORTH_A_COPY = 4, LONGEST_LOOP = 400, INNER_TURNS = 8, RAGGED_IDLENESS = 3 };

static bool can_run_alone(const struct kernel *kernel, const struct ptx_instruction *instruction) {
    enum ptx_class class = ptx_class_of(&instruction->form);
    return class == PTX_CLASS_PURE ||
           (class == PTX_CLASS_MEMORY && solo_can_access(kernel, instruction));
}

// A lane leaves its results in its own part of their slots, so they must be varying.
static bool can_leave_for(const struct emitter *emitter, uint32_t header, uint32_t target) {
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++) {
                uint32_t reg = instruction->results[i].index;
                if (instruction->results[i].kind == PTX_REGISTER &&
                    block_needs(emitter->kernel, target, reg) &&
                    slot_shape(emitter, reg, false).kind != SHAPE_VARYING)
                    return false;
            }
    return true;
}

// The rest of the code knows where lanes may be parked. A solo may leave them at those places, and
// at the one to which a warp's last lanes would go together.
static bool exits_allow_solo(struct emitter *emitter, uint32_t header) {
    uint32_t end = emitter_block(emitter, header)->loop_end, together = NO_BLOCK;
    for (uint32_t b = header; b <= end; b++)
        for (unsigned i = 0; i < block_successor_count(emitter_block(emitter, b)); i++) {
            uint32_t target = emitter_block(emitter, b)->successors[i];
            if (target <= end || block_only_exits(emitter_block(emitter, target))) continue;
            if (!can_leave_for(emitter, header, target)) return false;
            if (target == together || bitset_has(emitter->divergence.frontiers[header], target))
                continue;
            if (together != NO_BLOCK) return false;
            together = target;
        }
    if (together != NO_BLOCK) bitset_add(emitter->divergence.may_wait, together);
    return true;
}

// One way in, and nothing that waits for another thread.
static bool is_private_nest(const struct kernel *kernel, uint32_t header) {
    uint32_t end = kernel->blocks.items[header]->loop_end;
    for (uint32_t b = header; end != NO_BLOCK && b <= end; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (block->polls || block->terminator == END_BARRIER) return false;
        FOR_EACH_ITEM (before, &block->predecessors)
            if (b != header && *before < header) return false;
    }
    return end != NO_BLOCK;
}

// Lanes leave an inner loop at different turns, and then stand idle.
static bool is_ragged(const struct emitter *emitter, uint32_t header) {
    uint32_t end = emitter_block(emitter, header)->loop_end;
    for (uint32_t b = header; b <= end; b++) {
        const struct basic_block *block = emitter_block(emitter, b);
        if (emitter->divergence.work[b].splits &&
            (block->successors[0] > end || block->successors[1] > end))
            return true;
    }
    return false;
}

static unsigned most_lanes(const struct emitter *emitter, uint32_t header) {
    uint64_t length = 0, vector = 0, alone = LANE_OVERHEAD * INSTRUCTIONS_A_CYCLE, turns = 1,
             idleness = 1;
    bool has_atomics = false;
    for (uint32_t b = header, inner_end = header; b <= emitter_block(emitter, header)->loop_end;
         b++) {
        const struct basic_block *block = emitter_block(emitter, b);
        if (b > inner_end) turns = idleness = 1;
        if (b > inner_end && block->loop_end != NO_BLOCK)
            inner_end = block->loop_end, turns = INNER_TURNS;
        if (b > header && block->loop_end != NO_BLOCK && is_ragged(emitter, b))
            idleness = RAGGED_IDLENESS;
        FOR_EACH_ITEM (instruction, &block->instructions) {
            if (!can_run_alone(emitter->kernel, instruction)) return 0;
            has_atomics |=
                instruction->form.opcode == PTX_OP_ATOM || instruction->form.opcode == PTX_OP_RED;

            alone += turns * (1 + INSTRUCTIONS_A_CYCLE *
                                      (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY));
            length++;
        }
        struct vector_work work = emitter->divergence.work[b];
        vector +=
            turns * idleness *
            (work.scattered_accesses * (SCATTERED_ACCESS + SCATTERED_PART * emitter->part_count) *
                 INSTRUCTIONS_A_CYCLE +
             work.instructions * emitter->part_count);
    }
    // In a nest, an atomic mostly notes a rare find in a search that lanes make side by side.
    if (has_atomics && !block_heads_plain_loop(emitter->kernel, header)) return 0;
    return length > LONGEST_LOOP ? 0 : (unsigned)min_u64(vector / alone, WARP_SIZE);
}

void solos_plan(struct emitter *emitter) {
    const struct kernel *kernel = emitter->kernel;
    emitter->solos = ARENA_NEW(&emitter->arena, struct solo, kernel->blocks.count);
    for (uint32_t b = 0; emitter_is_fast(emitter) && b < kernel->blocks.count; b++) {
        if (!is_private_nest(kernel, b)) continue;
        unsigned lanes = most_lanes(emitter, b);
        unsigned fewest =
            block_heads_plain_loop(kernel, b) ? FEWEST_LANES_WORTH_A_COPY : WARP_SIZE / 2;
        if (lanes >= fewest && exits_allow_solo(emitter, b)) emitter->solos[b].most_lanes = lanes;
    }
}
