// Chooses the loops that get a copy for one lane at a time, and how few lanes make it the quicker.
#include "jit/loops/loops.h"

// Rough cycles.
enum { SCATTERED_ACCESS = 40, SCATTERED_PART = 8, INSTRUCTIONS_A_CYCLE = 3, LANE_OVERHEAD = 2 };
enum { FEWEST_LANES_WORTH_A_COPY = 4, LONGEST_LOOP = 400 };

static bool can_run_alone(const struct kernel *kernel, const struct ptx_instruction *instruction) {
    enum ptx_class class = ptx_class_of(&instruction->form);
    return class == PTX_CLASS_PURE ||
           (class == PTX_CLASS_MEMORY && solo_can_access(kernel, &instruction->form));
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

static unsigned most_lanes(const struct emitter *emitter, uint32_t header) {
    uint64_t length = 0, vector = 0, alone = 0;
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++) {
        FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions) {
            if (!can_run_alone(emitter->kernel, instruction)) return 0;
            alone += ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY;
            length++;
        }
        struct vector_work work = emitter->divergence.work[b];
        vector +=
            work.scattered_accesses * (SCATTERED_ACCESS + SCATTERED_PART * emitter->part_count) +
            work.instructions * emitter->part_count / INSTRUCTIONS_A_CYCLE;
    }
    alone += length / INSTRUCTIONS_A_CYCLE + LANE_OVERHEAD;
    return length > LONGEST_LOOP ? 0 : (unsigned)min_u64(vector / alone, WARP_SIZE);
}

void solos_plan(struct emitter *emitter) {
    const struct kernel *kernel = emitter->kernel;
    emitter->solos = ARENA_NEW(&emitter->arena, struct solo, kernel->blocks.count);
    for (uint32_t b = 0; emitter_is_fast(emitter) && b < kernel->blocks.count; b++) {
        if (!block_heads_plain_loop(kernel, b) || emitter_block(emitter, b)->polls) continue;
        unsigned lanes = most_lanes(emitter, b);
        if (lanes >= FEWEST_LANES_WORTH_A_COPY && exits_allow_solo(emitter, b))
            emitter->solos[b].most_lanes = lanes;
    }
}
