// Gives the NaNs that float arithmetic makes the GPU's bits, 0x7fffffff.
//
// Arithmetic cannot tell one NaN from another, so the CPU's own stay in the registers, and are
// replaced only where a store or a bit operation reads them. Bits that were merely loaded and
// copied must stay as they are, so a register that may hold either kind gets a predicate that says
// which. Nothing is added to a loop's chain of dependent arithmetic.
#include "ir/build.h"
#include "passes/floating.h"

enum origin { COMPUTED = 1, FOREIGN = 2, MIXED = COMPUTED | FOREIGN };

struct register_facts {
    unsigned origins;
    struct ptx_operand is_computed; // for a mixed register whose bits are seen; otherwise a sink
    LIST_OF(uint32_t) copied_to, copied_from;
};

struct quieting {
    struct kernel *kernel;
    struct arena scratch;
    struct register_facts *facts;
    LIST_OF(uint32_t) pending;
};

static bool is_single(enum ptx_type type) {
    return ptx_type_element(type) == PTX_F32;
}

static bool is_plain_copy_of_float(const struct ptx_form *form) {
    return form->types[0] == PTX_F32 && form->types[1] == PTX_F32 && !form->modifiers[0];
}

static bool computes_float(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (!is_single(form->types[0]) || !instruction->result_count ||
        instruction->results[0].bits != ptx_type_bits(form->types[0]))
        return false;
    // From a double or a bfloat16, a NaN keeps its payload.
    if (form->opcode == PTX_OP_CVT)
        return form->types[1] == PTX_F16 ||
               (form->types[1] == PTX_F32 && !is_plain_copy_of_float(form));
    return form->opcode <= PTX_OP_TANH;
}

// How many of its sources, from the first on, an instruction may copy to its one result.
static uint32_t copied_sources(const struct ptx_instruction *instruction) {
    if (instruction->result_count != 1) return 0;
    if (instruction->form.opcode == PTX_OP_SELP) return 2;
    return instruction->form.opcode == PTX_OP_MOV && instruction->source_count == 1;
}

static bool sees_bits(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (copied_sources(instruction)) return false;
    switch (form->opcode) {
    case PTX_OP_SET: return form->types[1] != PTX_F32;
    case PTX_OP_CVT:
        return form->types[1] != PTX_F32 || form->types[0] == PTX_F64 ||
               is_plain_copy_of_float(form);
    case PTX_OP_SETP:
    case PTX_OP_TESTP: return form->types[0] != PTX_F32;
    case PTX_OP_TEX: return false;
    default: return !computes_float(instruction) || ptx_has(form, PTX_MOD_XORSIGN);
    }
}

// A constant that is no NaN has no origin that matters.
static unsigned origins_of(const struct quieting *quieting, const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return quieting->facts[operand->index].origins;
    bool number = operand->kind == PTX_IMMEDIATE && operand->bits == 32 &&
                  (operand->value & INT32_MAX) <= 0x7f800000;
    return number ? 0 : FOREIGN;
}

static void add_origins(struct quieting *quieting, uint32_t reg, unsigned origins) {
    if (!(origins & ~quieting->facts[reg].origins)) return;
    quieting->facts[reg].origins |= origins;
    LIST_PUSH(&quieting->scratch, &quieting->pending, reg);
}

static void note_definitions(struct quieting *quieting, const struct ptx_instruction *instruction) {
    uint32_t copied = copied_sources(instruction);
    for (uint32_t r = 0; r < instruction->result_count; r++) {
        if (instruction->results[r].kind != PTX_REGISTER) continue;
        uint32_t reg = instruction->results[r].index;
        if (!copied) add_origins(quieting, reg, computes_float(instruction) ? COMPUTED : FOREIGN);
        for (uint32_t i = 0; i < copied; i++) {
            const struct ptx_operand *source = &instruction->sources[i];
            add_origins(quieting, reg, origins_of(quieting, source));
            if (source->kind != PTX_REGISTER) continue;
            LIST_PUSH(&quieting->scratch, &quieting->facts[source->index].copied_to, reg);
            LIST_PUSH(&quieting->scratch, &quieting->facts[reg].copied_from, source->index);
        }
    }
}

static void find_origins(struct quieting *quieting) {
    FOR_EACH_ITEM (block, &quieting->kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            note_definitions(quieting, instruction);
    while (quieting->pending.count) {
        const struct register_facts *facts =
            &quieting->facts[quieting->pending.items[--quieting->pending.count]];
        FOR_EACH_ITEM (reg, &facts->copied_to) add_origins(quieting, *reg, facts->origins);
    }
}

static void track(struct quieting *quieting, uint32_t reg) {
    struct register_facts *facts = &quieting->facts[reg];
    if (facts->origins != MIXED || facts->is_computed.kind != PTX_SINK) return;
    facts->is_computed = kernel_add_register(quieting->kernel, 1);
    LIST_PUSH(&quieting->scratch, &quieting->pending, reg);
}

static void choose_tracked_registers(struct quieting *quieting) {
    FOR_EACH_ITEM (block, &quieting->kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            for (uint32_t i = 0; i < instruction->source_count && sees_bits(instruction); i++)
                if (instruction->sources[i].kind == PTX_REGISTER)
                    track(quieting, instruction->sources[i].index);
    while (quieting->pending.count) {
        const struct register_facts *facts =
            &quieting->facts[quieting->pending.items[--quieting->pending.count]];
        FOR_EACH_ITEM (reg, &facts->copied_from) track(quieting, *reg);
    }
}

static struct ptx_operand whether_computed(const struct quieting *quieting,
                                           const struct ptx_operand *operand) {
    unsigned origins = origins_of(quieting, operand);
    return origins == MIXED ? quieting->facts[operand->index].is_computed
                            : immediate_operand(1, origins != FOREIGN);
}

static void build_internal(struct builder *builder, enum ptx_opcode opcode, enum ptx_type type,
                           struct ptx_operand result, const struct ptx_operand *sources,
                           uint32_t count) {
    struct ptx_form form = {
        .opcode = opcode, .vector = 1, .types = {type}, .modifiers = {PTX_MOD_INTERNAL}};
    build_instruction(builder, form, &result, 1, sources, count);
}

static void quiet_source(const struct quieting *quieting, struct builder *builder,
                         struct ptx_operand *source) {
    unsigned origins = origins_of(quieting, source);
    if (!(origins & COMPUTED)) return;
    struct ptx_operand raw = register_operand(builder->kernel, source->index);
    struct ptx_operand quiet = kernel_add_register(builder->kernel, raw.bits);
    build_internal(builder, PTX_OP_QUIET, raw.bits == 32 ? PTX_F32 : PTX_F32X2, quiet, &raw, 1);
    if (origins == MIXED)
        build_internal(builder, PTX_OP_SELP, bits_type(raw.bits), quiet,
                       (struct ptx_operand[]){quiet, raw, whether_computed(quieting, &raw)}, 3);
    source->index = quiet.index;
}

static void track_result(const struct quieting *quieting, struct builder *builder,
                         const struct ptx_instruction *instruction,
                         const struct ptx_operand *result) {
    if (result->kind != PTX_REGISTER) return;
    struct ptx_operand flag = quieting->facts[result->index].is_computed;
    if (flag.kind == PTX_SINK) return;
    struct ptx_operand sources[3] = {immediate_operand(1, computes_float(instruction))};
    uint32_t copied = copied_sources(instruction);
    for (uint32_t i = 0; i < copied; i++)
        sources[i] = whether_computed(quieting, &instruction->sources[i]);
    if (copied == 2) sources[2] = instruction->sources[2];
    build_internal(builder, copied == 2 ? PTX_OP_SELP : PTX_OP_MOV, PTX_PRED, flag, sources,
                   copied == 2 ? 3 : 1);
}

static void rewrite_block(const struct quieting *quieting, struct basic_block *block) {
    struct instruction_list old = block->instructions;
    block->instructions = (struct instruction_list){0};
    FOR_EACH_ITEM (instruction, &old) {
        struct builder builder = {quieting->kernel, &block->instructions, instruction->position};
        for (uint32_t i = 0; i < instruction->source_count && sees_bits(instruction); i++)
            quiet_source(quieting, &builder, &instruction->sources[i]);
        LIST_PUSH(&quieting->kernel->arena, builder.list, *instruction);
        for (uint32_t i = 0; i < instruction->result_count; i++)
            track_result(quieting, &builder, instruction, &instruction->results[i]);
    }
}

void kernel_quiet_nans(struct kernel *kernel) {
    struct quieting quieting = {.kernel = kernel};
    quieting.facts = ARENA_NEW(&quieting.scratch, struct register_facts, kernel->registers.count);
    find_origins(&quieting);
    choose_tracked_registers(&quieting);
    FOR_EACH_ITEM (block, &kernel->blocks) rewrite_block(&quieting, *block);
    arena_release(&quieting.scratch);
}
