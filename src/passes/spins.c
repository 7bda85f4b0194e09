// Finds loops that wait on a plain load. They race, but they end on a GPU, and so must end here.
//
// A loop waits if a load decides when it ends, and nothing that it advances itself does. What else
// it does meanwhile, such as counting its turns, is beside the point.
#include "ir/kernel.h"
#include "passes/passes.h"

#include <string.h>

// What a value depends on: memory that other threads may write, or the loop's earlier turns.
enum { LOADED = 1, ADVANCED = 2 };

struct loop {
    const struct kernel *kernel;
    uint32_t header, end;
    bool has_barrier;
    uint8_t *at_start, *written; // for each register: as a turn starts, and from writes during it
    uint8_t anywhere, at_exits;
};

static uint8_t origin_of(const struct loop *loop, const struct ptx_operand *operand) {
    if (operand->kind != PTX_REGISTER) return 0;
    return loop->at_start[operand->index] | loop->written[operand->index];
}

// At a barrier the block's other threads have their turn anyway.
static uint8_t origin_of_memory(const struct loop *loop, const struct ptx_form *form) {
    if (form->opcode != PTX_OP_LD || ptx_has(form, PTX_MOD_NC)) return 0;
    if (form->space == PTX_LOCAL || (form->space == PTX_SHARED && loop->has_barrier))
        return ADVANCED;
    return form->space == PTX_CONST || form->space == PTX_PARAM ? 0 : LOADED;
}

static void follow_block(struct loop *loop, const struct basic_block *block) {
    FOR_EACH_ITEM (instruction, &block->instructions) {
        uint8_t origin = origin_of_memory(loop, &instruction->form);
        for (uint32_t i = 0; i < instruction->source_count; i++)
            origin |= origin_of(loop, &instruction->sources[i]);
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i].kind == PTX_REGISTER)
                loop->written[instruction->results[i].index] |= origin;
        loop->anywhere |= origin;
    }
    if (block->terminator == END_BRANCH &&
        (block->successors[0] > loop->end || block->successors[1] > loop->end))
        loop->at_exits |= origin_of(loop, &block->condition);
}

// A register that goes round counts as advanced, unless the last turn followed only reloaded it.
static void follow_turn(struct loop *loop) {
    struct basic_block *const *blocks = loop->kernel->blocks.items;
    loop->anywhere = loop->at_exits = 0;
    for (uint32_t b = loop->header; b <= loop->end; b++) {
        loop->has_barrier |= block_ends_at_plain_barrier(blocks[b]);
        FOR_EACH_ITEM (instruction, &blocks[b]->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++) {
                uint32_t reg = instruction->results[i].index;
                if (instruction->results[i].kind == PTX_REGISTER &&
                    block_needs(loop->kernel, loop->header, reg))
                    loop->at_start[reg] = loop->written[reg] == LOADED ? LOADED : ADVANCED;
            }
    }
    memset(loop->written, 0, loop->kernel->registers.count);
    for (uint32_t b = loop->header; b <= loop->end; b++) follow_block(loop, blocks[b]);
}

static bool spins(const struct kernel *kernel, uint32_t header) {
    struct arena scratch = {0};
    struct loop loop = {.kernel = kernel,
                        .header = header,
                        .end = kernel->blocks.items[header]->loop_end,
                        .at_start = ARENA_NEW(&scratch, uint8_t, kernel->registers.count),
                        .written = ARENA_NEW(&scratch, uint8_t, kernel->registers.count)};
    follow_turn(&loop);
    follow_turn(&loop);
    bool advances = memchr(loop.at_start, ADVANCED, kernel->registers.count);
    arena_release(&scratch);
    return loop.at_exits == LOADED || (loop.anywhere == LOADED && !advances);
}

void kernel_find_spins(struct kernel *kernel) {
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        if (block->loop_end != NO_BLOCK && !block->polls) block->polls = spins(kernel, b);
    }
}
