// Plans the fast form's innermost loops: which registers stay out of memory around each.
#include "jit/emitter.h"

// Beyond these, LLVM would only spill them, and every exit would have to store them again.
enum { MOST_SCALARS = 12, MOST_PARTS = 24 };

static bool is_innermost(const struct emitter *emitter, uint32_t header) {
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        if (emitter_block(emitter, b)->loop != header ||
            emitter_block(emitter, b)->ending == END_BARRIER)
            return false;
    return true;
}

struct budget {
    unsigned scalars, parts;
};

static void keep_register(struct emitter *emitter, uint32_t header, uint32_t reg,
                          struct budget *budget) {
    const struct kernel_register *described = &emitter->kernel->registers.items[reg];
    if (described->home == NO_REGISTER ||
        bitset_has(emitter->loop_registers[header], described->home))
        return;
    unsigned scalars =
        described->bits == 1 ? 1 : shape_base_count(emitter, home_shape(emitter, reg, true));
    unsigned parts = scalars ? 0 : emitter->part_count << (described->bits == 64);
    if (scalars > budget->scalars || parts > budget->parts) return;
    budget->scalars -= scalars;
    budget->parts -= parts;
    bitset_add(emitter->loop_registers[header], described->home);
}

static bool is_needed_at_a_join(const struct emitter *emitter, uint32_t header, uint32_t reg) {
    for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
        if (emitter_block(emitter, b)->predecessors.count > 1 &&
            block_needs(emitter->kernel, b, reg))
            return true;
    return false;
}

// Those that go round the loop come first.
static void choose_registers(struct emitter *emitter, uint32_t header) {
    struct budget budget = {MOST_SCALARS, MOST_PARTS};
    emitter->loop_registers[header] = bitset_create(&emitter->arena, emitter->kernel->homed.count);
    for (int round = 0; round < 2; round++)
        for (uint32_t b = header; b <= emitter_block(emitter, header)->loop_end; b++)
            FOR_EACH_ITEM (instruction, &emitter_block(emitter, b)->instructions)
                for (uint32_t i = 0; i < instruction->result_count; i++) {
                    uint32_t reg = instruction->results[i].index;
                    if (instruction->results[i].kind == PTX_REGISTER &&
                        (round ? is_needed_at_a_join(emitter, header, reg)
                               : block_needs(emitter->kernel, header, reg)))
                        keep_register(emitter, header, reg, &budget);
                }
}

void loops_plan(struct emitter *emitter) {
    size_t count = emitter->kernel->blocks.count;
    emitter->loop_registers = ARENA_NEW(&emitter->arena, struct bitset, count);
    emitter->takes_turns = ARENA_NEW(&emitter->arena, bool, count);
    for (uint32_t b = 0; emitter_is_fast(emitter) && b < count; b++)
        if (emitter_block(emitter, b)->loop_end != NO_BLOCK && is_innermost(emitter, b))
            choose_registers(emitter, b);
}
