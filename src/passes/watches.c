#include "passes/watches.h"
#include "passes/idioms.h"

#include <string.h>

enum { MOST_DETAILS = 6, LOOKAHEAD = 32, LOGARITHM_TAIL = 8 };

void build_watch(struct builder *builder, enum watch_event event, enum ptx_type type,
                 struct ptx_operand value, const struct ptx_operand *details, uint32_t count) {
    struct ptx_operand sources[WATCH_DETAILS + MOST_DETAILS] = {value,
                                                                immediate_operand(32, event)};
    for (uint32_t i = 0; i < count; i++) sources[WATCH_DETAILS + i] = details[i];
    build_instruction(builder,
                      (struct ptx_form){.opcode = PTX_OP_WATCH, .vector = 1, .types = {type}}, NULL,
                      0, sources, WATCH_DETAILS + count);
}

static bool can_be_infinite(enum ptx_type type) {
    return type == PTX_F16 || type == PTX_F16X2 || type == PTX_BF16 || type == PTX_BF16X2 ||
           type == PTX_F32 || type == PTX_F64;
}

static bool is_infinite_literal(const struct ptx_operand *operand) {
    uint64_t bits = (uint64_t)operand->value;
    return operand->kind == PTX_IMMEDIATE &&
           (operand->bits == 64 ? bits << 1 == UINT64_C(0x7ff) << 53
                                : (uint32_t)bits << 1 == UINT32_C(0xff) << 24);
}

// CUDA's logarithms choose their infinity just after they have multiplied by one. A program's own
// choice of an infinity is a mask.
static bool ends_logarithm(const struct ptx_instruction *instruction, unsigned *steps_left) {
    enum ptx_opcode opcode = instruction->form.opcode;
    bool ends =
        *steps_left && opcode == PTX_OP_SELP && is_infinite_literal(&instruction->sources[0]);
    *steps_left = ends || !*steps_left ? 0 : *steps_left - 1;
    if (opcode == PTX_OP_FMA && is_infinite_literal(&instruction->sources[1]))
        *steps_left = LOGARITHM_TAIL;
    return ends;
}

static bool is_arithmetic(const struct ptx_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_FMA:
    case PTX_OP_DIV:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_LG2:
    case PTX_OP_EX2:
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_NEG:
    case PTX_OP_ABS:
    case PTX_OP_CVT:
        return can_be_infinite(instruction->form.types[0]) && instruction->result_count == 1 &&
               instruction->results->kind == PTX_REGISTER && instruction->source_count <= 3;
    default: return false;
    }
}

// Copies the operands that the instruction overwrites.
static void watch_result(struct builder *builder, const struct ptx_instruction *instruction,
                         uint32_t operand_count) {
    const struct ptx_form *form = &instruction->form;
    struct ptx_operand details[MOST_DETAILS] = {
        immediate_operand(32, form->opcode),
        immediate_operand(32, form->types[form->opcode == PTX_OP_CVT])};
    for (uint32_t i = 0; i < operand_count; i++) {
        struct ptx_operand source = instruction->sources[i];
        bool is_overwritten = operands_name(&source, 1, instruction->results->index);
        details[2 + i] = is_overwritten ? build_resized(builder, source, source.bits) : source;
    }
    LIST_PUSH(&builder->kernel->arena, builder->list, *instruction);
    build_watch(builder, WATCH_RESULT, form->types[0], *instruction->results, details,
                2 + operand_count);
}

static void watch_operand(struct builder *builder, enum watch_event event,
                          const struct ptx_instruction *instruction, uint32_t source) {
    if (source < instruction->source_count && instruction->sources[source].kind == PTX_REGISTER)
        build_watch(builder, event, instruction->form.types[0], instruction->sources[source], NULL,
                    0);
}

// isnan and isfinite are how a program copes.
static bool tests_finiteness(const struct ptx_instruction *comparison) {
    const struct ptx_operand *sources = comparison->sources;
    return ptx_has(&comparison->form, PTX_MOD_NAN) || ptx_has(&comparison->form, PTX_MOD_NUM) ||
           is_infinite_literal(&sources[1]) ||
           (sources[0].kind == PTX_REGISTER && operands_name(&sources[1], 1, sources[0].index));
}

static void watch_floats(struct builder *builder, const struct ptx_instruction *instruction,
                         unsigned *logarithm_steps) {
    bool is_logarithm = ends_logarithm(instruction, logarithm_steps);
    enum ptx_opcode opcode = instruction->form.opcode;
    bool is_float = can_be_infinite(instruction->form.types[0]);
    if (is_float && opcode == PTX_OP_SETP && !tests_finiteness(instruction)) {
        watch_operand(builder, WATCH_COMPARISON, instruction, 0);
        watch_operand(builder, WATCH_COMPARISON, instruction, 1);
    }
    if (is_float && (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED))
        watch_operand(builder, WATCH_ATOMIC_OPERAND, instruction, 1);
    if (is_arithmetic(instruction))
        watch_result(builder, instruction, instruction->source_count);
    else if (is_float && is_logarithm)
        watch_result(builder, instruction, 0);
    else
        LIST_PUSH(&builder->kernel->arena, builder->list, *instruction);
}

static void mark_if_awaited(struct ptx_instruction *load, const struct ptx_instruction *end) {
    struct ptx_operand derived[LOOKAHEAD + 1] = {load->results[0]};
    uint32_t count = 1;
    for (const struct ptx_instruction *at = load + 1; at < end && at - load <= LOOKAHEAD; at++) {
        enum ptx_class class = ptx_class_of(&at->form);
        if (class != PTX_CLASS_PURE && class != PTX_CLASS_WARP && at->form.opcode != PTX_OP_LD)
            return;
        bool takes = false;
        for (uint32_t i = 0; i < at->source_count; i++)
            takes |= at->sources[i].kind == PTX_REGISTER &&
                     operands_name(derived, count, at->sources[i].index);
        if (takes && class == PTX_CLASS_WARP) {
            const struct ptx_operand *members = &at->sources[at->source_count - 1];
            if (members->kind == PTX_IMMEDIATE && (uint32_t)members->value == UINT32_MAX)
                form_add_modifier(&load->form, PTX_MOD_AWAITED);
            return;
        }
        if (takes && at->result_count) derived[count++] = at->results[0];
    }
}

static void mark_if_update(struct ptx_instruction *load, struct ptx_instruction *end) {
    const struct ptx_operand *address = load->sources;
    for (struct ptx_instruction *at = load + 1; at < end && at - load <= LOOKAHEAD; at++) {
        if (at->form.opcode != PTX_OP_ST || at->sources->kind != address->kind ||
            at->sources->index != address->index || at->sources->value != address->value)
            continue;
        if (!ptx_has(&at->form, PTX_MOD_UPDATE)) form_add_modifier(&at->form, PTX_MOD_UPDATE);
        form_add_modifier(&load->form, PTX_MOD_UPDATE);
        return;
    }
}

// The first barrier among the blocks from `first` up to `end`, or null.
static const struct basic_block *barrier_among(const struct kernel *kernel, uint32_t first,
                                               size_t end) {
    for (uint32_t b = first; b < end; b++)
        if (block_ends_at_plain_barrier(kernel->blocks.items[b])) return kernel->blocks.items[b];
    return NULL;
}

// Threads that return early are on their way to no other barrier.
static void watch_skip(struct builder *builder, uint32_t b, uint32_t last_barrier) {
    const struct kernel *kernel = builder->kernel;
    const struct basic_block *block = kernel->blocks.items[b];
    if (block->terminator != END_BRANCH || !block->user_branch) return;
    bool skips_if_true = block->successors[0] > block->successors[1];
    uint32_t inside = block->successors[skips_if_true], join = block->successors[!skips_if_true];
    bool stays_in_loop = block->loop != NO_BLOCK && kernel->blocks.items[join]->loop == block->loop;
    if (inside <= b || (join > last_barrier && !stays_in_loop)) return;
    const struct basic_block *skipped =
        barrier_among(kernel, inside, min_u64(join, last_barrier + 1));
    if (!skipped) return;
    struct ptx_operand skips = block->condition;
    struct ptx_operand line = immediate_operand(32, skipped->barrier.position.ptx_line);
    skips.negated ^= !skips_if_true;
    build_watch(builder, WATCH_SKIPPED_BARRIER, PTX_PRED, skips, &line, 1);
}

// Which registers a wgmma may still be writing. It follows the blocks in their order, and takes any
// wait to end all products, so it errs towards silence.
static void watch_accumulators(struct builder *builder, const struct ptx_instruction *instruction,
                               uint32_t *issued_in, uint32_t *period) {
    bool is_product = instruction->form.opcode == PTX_OP_WGMMA, reads = false;
    *period += is_product && ptx_has(&instruction->form, PTX_MOD_WAIT_GROUP);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        reads |= instruction->sources[i].kind == PTX_REGISTER &&
                 issued_in[instruction->sources[i].index] == *period;
    bool moves = instruction->form.opcode == PTX_OP_MOV;
    if (reads && !is_product && !moves)
        build_watch(builder, WATCH_ACCUMULATOR, PTX_PRED, immediate_operand(1, 1), NULL, 0);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            issued_in[instruction->results[i].index] = is_product || (moves && reads) ? *period : 0;
}

void kernel_add_watches(struct kernel *kernel) {
    uint32_t last_barrier = 0, period = 1, logarithm_steps = 0;
    uint32_t *issued_in = ARENA_NEW(&kernel->arena, uint32_t, kernel->registers.count);
    for (uint32_t b = 0; b < kernel->blocks.count; b++)
        if (block_ends_at_plain_barrier(kernel->blocks.items[b])) last_barrier = b;
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        struct instruction_list old = block->instructions;
        struct builder builder = {kernel, &block->instructions, block->position};
        block->instructions = (struct instruction_list){0};
        FOR_EACH_ITEM (instruction, &old) {
            builder.position = instruction->position;
            if (instruction->form.opcode == PTX_OP_LD && instruction->result_count) {
                mark_if_awaited(instruction, old.items + old.count);
                mark_if_update(instruction, old.items + old.count);
            }
            watch_accumulators(&builder, instruction, issued_in, &period);
            watch_floats(&builder, instruction, &logarithm_steps);
        }
        builder.position = block->position;
        watch_skip(&builder, b, last_barrier);
    }
}
