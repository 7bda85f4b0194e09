// ptxas lays out shared memory, so it knows which neighbouring accesses one wide one can make.
#include "jit/machine/machine.h"

#include "support/map.h"

enum { WIDEST_LOG = 4, WIDEST = 1 << WIDEST_LOG, UNSEEN = UINT8_MAX };

// A value's lowest `bits` bits are those of `low`.
struct low_bits {
    uint8_t bits, low;
};

static struct low_bits known(uint64_t bits, uint64_t value) {
    bits = min_u64(bits, WIDEST_LOG);
    return (struct low_bits){(uint8_t)bits, (uint8_t)low_bits(value, (unsigned)bits)};
}

static unsigned zeros_of(struct low_bits value) {
    return (unsigned)__builtin_ctz(value.low | 1U << value.bits);
}

static struct low_bits sum(struct low_bits a, struct low_bits b) {
    return known(min_u64(a.bits, b.bits), (uint64_t)a.low + b.low);
}

static struct low_bits product(struct low_bits a, struct low_bits b) {
    return known(min_u64(a.bits + zeros_of(b), b.bits + zeros_of(a)), (uint64_t)a.low * b.low);
}

static struct low_bits either(struct low_bits a, struct low_bits b) {
    if (a.bits == UNSEEN) return b;
    return known(zeros_of(known(min_u64(a.bits, b.bits), a.low ^ b.low)), a.low);
}

static struct low_bits of_operand(const struct kernel *kernel, const struct low_bits *registers,
                                  const struct ptx_operand *operand) {
    struct low_bits offset = known(WIDEST_LOG, (uint64_t)operand->value);
    if (operand->kind == PTX_IMMEDIATE) return offset;
    if (operand->kind == PTX_VARIABLE)
        return sum(offset, known(WIDEST_LOG, kernel->variables.items[operand->index].address));
    bool seen = operand->kind == PTX_REGISTER && registers[operand->index].bits != UNSEEN;
    return seen ? sum(offset, registers[operand->index]) : known(0, 0);
}

static struct low_bits of_result(const struct kernel *kernel, const struct low_bits *registers,
                                 const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    struct low_bits in[3] = {0};
    for (uint32_t i = 0; i < min_u64(instruction->source_count, COUNT_OF(in)); i++)
        in[i] = of_operand(kernel, registers, &instruction->sources[i]);
    if (instruction->result_count != 1 || !type_is_whole(form->types[0]) ||
        ptx_has(form, PTX_MOD_HI))
        return known(0, 0);
    switch (form->opcode) {
    case PTX_OP_MOV: return in[0];
    case PTX_OP_CVT: return type_is_whole(form->types[1]) ? in[0] : known(0, 0);
    case PTX_OP_ADD: return sum(in[0], in[1]);
    case PTX_OP_SUB: return sum(in[0], known(in[1].bits, -(uint64_t)in[1].low));
    case PTX_OP_MUL: return product(in[0], in[1]);
    case PTX_OP_MAD: return sum(product(in[0], in[1]), in[2]);
    case PTX_OP_OR: return known(min_u64(in[0].bits, in[1].bits), in[0].low | in[1].low);
    case PTX_OP_XOR: return known(min_u64(in[0].bits, in[1].bits), in[0].low ^ in[1].low);
    case PTX_OP_AND: return known(max_u64(zeros_of(in[0]), zeros_of(in[1])), 0);
    case PTX_OP_SELP: return either(in[0], in[1]);
    case PTX_OP_SHL: {
        const struct ptx_operand *count = &instruction->sources[1];
        if (count->kind != PTX_IMMEDIATE) return known(zeros_of(in[0]), 0);
        return product(in[0], known(WIDEST_LOG, 1U << min_u64((uint64_t)count->value, WIDEST_LOG)));
    }
    default: return known(0, 0);
    }
}

static struct low_bits *find_low_bits(struct arena *arena, const struct kernel *kernel) {
    struct low_bits *registers = ARENA_NEW(arena, struct low_bits, kernel->registers.count);
    for (size_t i = 0; i < kernel->registers.count; i++) registers[i].bits = UNSEEN;
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_ITEM (block, &kernel->blocks)
            FOR_EACH_ITEM (instruction, &(*block)->instructions)
                for (uint32_t i = 0; i < instruction->result_count; i++) {
                    if (instruction->results[i].kind != PTX_REGISTER) continue;
                    struct low_bits *kept = &registers[instruction->results[i].index];
                    struct low_bits met = either(*kept, of_result(kernel, registers, instruction));
                    changed |= met.bits != kept->bits;
                    *kept = met;
                }
    }
    return registers;
}

// The accesses that one wide one could make.
struct window {
    struct abi_step *leader;
    uint32_t bytes; // a bit for each
};

struct widener {
    struct arena arena;
    const struct kernel *kernel;
    const struct low_bits *registers;
    uint64_t *versions; // by register: how often it has been written
};

// Null if the access cannot be part of one `width` bytes wide. `run` counts changes between loading
// and storing, which nothing moves across.
static struct window *enter_window(struct widener *widener, struct map *windows,
                                   const struct ptx_instruction *access, unsigned width,
                                   uint64_t run) {
    const struct ptx_operand *address = &access->sources[0];
    struct low_bits place = of_operand(widener->kernel, widener->registers, address);
    unsigned size = ptx_type_bits(access->form.types[0]) / 8 * access->form.vector;
    if (size < 4 || size >= width || 1U << place.bits < width ||
        ptx_has(&access->form, PTX_MOD_VOLATILE))
        return NULL;
    unsigned within = place.low % width;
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
    struct widener widener = {.kernel = kernel};
    widener.registers = find_low_bits(&widener.arena, kernel);
    widener.versions = ARENA_NEW(&widener.arena, uint64_t, kernel->registers.count);
    for (size_t b = 0; b < kernel->blocks.count; b++)
        for (unsigned width = WIDEST; width > 4; width /= 2)
            widen_block(&widener, kernel->blocks.items[b],
                        code->steps.items + code->schedules[b].first_step, width);
    arena_release(&widener.arena);
}
