// ptxas lays out shared memory, so it knows which neighbouring accesses one wide one can make.
#include "jit/machine/machine.h"

#include "analysis/registers.h"
#include "support/map.h"

enum { WIDEST = 16 };

// The accesses that one wide one could make.
struct window {
    struct abi_step *leader;
    uint32_t bytes; // a bit for each
};

struct widener {
    struct arena arena;
    const struct register_analysis *registers;
    uint64_t *versions; // by register: how often it has been written
};

// Null if the access cannot be part of one `width` bytes wide. `run` counts changes between loading
// and storing, which nothing moves across.
static struct window *enter_window(struct widener *widener, struct map *windows,
                                   const struct ptx_instruction *access, unsigned width,
                                   uint64_t run) {
    const struct ptx_operand *address = &access->sources[0];
    struct value_facts place = registers_read(widener->registers, address).value;
    unsigned size = ptx_type_bits(access->form.types[0]) / 8 * access->form.vector;
    if (size < 4 || size >= width || place.aligned < trailing_zeros(width) ||
        ptx_has(&access->form, PTX_MOD_VOLATILE))
        return NULL;
    unsigned within = place.residue % width;
    uint64_t key[] = {address->kind, address->index, (uint64_t)address->value - within, run,
                      address->kind == PTX_REGISTER ? widener->versions[address->index] : 0};
    void **slot = map_slot(&widener->arena, windows, key, sizeof key);
    if (!*slot) *slot = ARENA_NEW(&widener->arena, struct window, 1);
    struct window *window = *slot;
    window->bytes |= ((1U << size) - 1) << within;
    return window;
}

static void widen_block(struct widener *widener, const struct basic_block *block,
                        struct abi_step *steps, unsigned width) {
    struct map windows = {0};
    struct window **chosen = ARENA_NEW(&widener->arena, struct window *, block->instructions.count);
    uint64_t run = 0; // odd while storing
    for (size_t i = 0; i < block->instructions.count; i++) {
        const struct ptx_instruction *instruction = &block->instructions.items[i];
        enum ptx_opcode opcode = instruction->form.opcode;
        if (instruction->form.space == PTX_SHARED && (opcode == PTX_OP_LD || opcode == PTX_OP_ST)) {
            run += run % 2 != (opcode == PTX_OP_ST);
            if (!steps[i].merged && !steps[i].width)
                chosen[i] = enter_window(widener, &windows, instruction, width, run);
        }
        for (uint32_t k = 0; k < instruction->result_count; k++)
            if (instruction->results[k].kind == PTX_REGISTER)
                widener->versions[instruction->results[k].index]++;
    }
    for (size_t i = 0; i < block->instructions.count; i++) {
        // A load may take in a word that nothing needs.
        unsigned enough = steps[i].kind == STEP_LOAD ? width - width / 4 : width;
        if (!chosen[i] || (unsigned)__builtin_popcount(chosen[i]->bytes) < enough) continue;
        if (chosen[i]->leader) {
            steps[i].merged = true;
            steps[i].work.issues = 0;
        } else {
            chosen[i]->leader = &steps[i];
            steps[i].width = (uint8_t)width;
        }
    }
}

void machine_widen(const struct kernel *kernel, struct machine_code *code) {
    struct widener widener = {0};
    widener.registers = registers_analyse(&widener.arena, kernel);
    widener.versions = ARENA_NEW(&widener.arena, uint64_t, kernel->registers.count);
    for (size_t b = 0; b < kernel->blocks.count; b++)
        for (unsigned width = WIDEST; width > 4; width /= 2)
            widen_block(&widener, kernel->blocks.items[b],
                        code->steps.items + code->schedules[b].first_step, width);
    arena_release(&widener.arena);
}
