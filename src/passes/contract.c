// Turns mul with add or sub into fma, by the rules that ptxas's machine code shows:
//   - Neither has a rounding modifier, and they agree on .ftz. Only the sum may saturate.
//   - They lie in one block, with at most moves and negations between them.
//   - Every use of the product fuses, or none does.
//   - Of two products in one sum, the one with fewer uses fuses, or else the first.
#include "ir/build.h"
#include "passes/floating.h"

struct product {
    const struct ptx_instruction *multiply;
    uint32_t sums;
    bool needed;                   // as a rounded value, so it does not fuse
    struct ptx_operand factors[2]; // copies, made where it was multiplied
};

// A product or its negative.
struct term {
    struct product *product;
    bool negated;
};

// What one instruction has to do with products.
struct role {
    struct product *yields; // it multiplies, moves or negates
    struct term terms[2];   // it is a sum
};

struct contraction {
    struct kernel *kernel;
    struct arena scratch;
    struct term *held; // by register; empty between blocks
};

static bool may_fuse(const struct ptx_form *form) {
    if (!ptx_type_is_float(form->types[0])) return false;
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++) {
        enum ptx_modifier modifier = form->modifiers[i];
        if (modifier != PTX_MOD_NONE && modifier != PTX_MOD_FTZ &&
            (modifier != PTX_MOD_SAT || form->opcode == PTX_OP_MUL))
            return false;
    }
    return true;
}

static bool starts_product(const struct ptx_instruction *instruction) {
    return instruction->form.opcode == PTX_OP_MUL && may_fuse(&instruction->form);
}

static struct term term_in(const struct contraction *contraction,
                           const struct ptx_operand *operand) {
    return operand->kind == PTX_REGISTER ? contraction->held[operand->index] : (struct term){0};
}

static bool continues(const struct ptx_form *form, const struct product *product) {
    const struct ptx_form *multiply = &product->multiply->form;
    return may_fuse(form) && form->types[0] == multiply->types[0] &&
           ptx_has(form, PTX_MOD_FTZ) == ptx_has(multiply, PTX_MOD_FTZ);
}

// Notes how the instruction uses products, and returns the term that its result holds.
static struct term read_terms(struct contraction *contraction,
                              const struct ptx_instruction *instruction, struct role *role) {
    const struct ptx_form *form = &instruction->form;
    bool copies = form->opcode == PTX_OP_MOV && instruction->source_count == 1 &&
                  instruction->result_count == 1;
    bool sums = form->opcode == PTX_OP_ADD || form->opcode == PTX_OP_SUB;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        struct term term = term_in(contraction, &instruction->sources[i]);
        if (!term.product) continue;
        if (copies) return term;
        if (form->opcode == PTX_OP_NEG && continues(form, term.product))
            return (struct term){term.product, !term.negated};
        if (sums && continues(form, term.product)) {
            role->terms[i] =
                (struct term){term.product, term.negated != (form->opcode == PTX_OP_SUB && i == 1)};
            term.product->sums++;
        } else {
            term.product->needed = true;
        }
    }
    if (!starts_product(instruction)) return (struct term){0};
    struct product *product = ARENA_NEW(&contraction->scratch, struct product, 1);
    product->multiply = instruction;
    return (struct term){product, false};
}

static bool outlives_block(const struct kernel *kernel, struct basic_block *block, uint32_t reg) {
    for (unsigned i = 0; i < block_successor_count(block); i++)
        if (block_needs(kernel, block->successors[i], reg)) return true;
    uint32_t count;
    const struct ptx_operand *sources = block_terminator_sources(block, &count);
    return operands_name(sources, count, reg);
}

static void find_roles(struct contraction *contraction, struct basic_block *block,
                       struct role *roles) {
    for (size_t n = 0; n < block->instructions.count; n++) {
        const struct ptx_instruction *instruction = &block->instructions.items[n];
        struct term term = read_terms(contraction, instruction, &roles[n]);
        roles[n].yields = term.product;
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i].kind == PTX_REGISTER)
                contraction->held[instruction->results[i].index] = term;
    }
    for (size_t n = 0; n < block->instructions.count; n++) {
        const struct ptx_operand *result = block->instructions.items[n].results;
        struct product *product = roles[n].yields ? term_in(contraction, result).product : NULL;
        if (!product) continue;
        product->needed |= outlives_block(contraction->kernel, block, result->index);
        contraction->held[result->index] = (struct term){0};
    }
}

static bool fuses(const struct product *product) {
    return product && product->sums && !product->needed;
}

static void settle_rivals(struct role *roles, size_t count) {
    for (size_t n = 0; n < count; n++) {
        struct product *first = roles[n].terms[0].product, *second = roles[n].terms[1].product;
        if (fuses(first) && fuses(second))
            (second->sums < first->sums ? first : second)->needed = true;
    }
}

static struct ptx_operand build_copy(struct builder *builder, struct ptx_operand value) {
    if (value.kind != PTX_REGISTER) return value;
    struct ptx_operand copy = kernel_add_register(builder->kernel, value.bits);
    build_move(builder, copy, value, false);
    return copy;
}

static struct ptx_operand build_negative(struct builder *builder, struct ptx_operand value,
                                         enum ptx_type type) {
    unsigned element_bits = ptx_type_bits(ptx_type_element(type));
    uint64_t signs = UINT64_C(1) << (element_bits - 1) | UINT64_C(1) << (value.bits - 1);
    if (value.kind == PTX_IMMEDIATE)
        return immediate_operand(value.bits, (uint64_t)value.value ^ signs);
    if (type != PTX_F32)
        return build_value(builder, PTX_OP_XOR, value, immediate_operand(value.bits, signs));
    // As arithmetic, which spares a float the quieting that a bit operation needs.
    struct ptx_operand negative = kernel_add_register(builder->kernel, value.bits);
    struct ptx_form form = {
        .opcode = PTX_OP_NEG, .vector = 1, .types = {PTX_F32}, .modifiers = {PTX_MOD_INTERNAL}};
    build_instruction(builder, form, &negative, 1, &value, 1);
    return negative;
}

static void build_fused(struct builder *builder, const struct ptx_instruction *sum, unsigned side,
                        struct term term) {
    struct ptx_form form = sum->form;
    struct ptx_operand sources[] = {term.product->factors[0], term.product->factors[1],
                                    sum->sources[!side]};
    if (term.negated) sources[1] = build_negative(builder, sources[1], form.types[0]);
    if (form.opcode == PTX_OP_SUB && side == 0)
        sources[2] = build_negative(builder, sources[2], form.types[0]);
    form.opcode = PTX_OP_FMA;
    build_instruction(builder, form, sum->results, 1, sources, COUNT_OF(sources));
}

static void contract_block(struct contraction *contraction, struct basic_block *block) {
    struct instruction_list old = block->instructions;
    struct role *roles = ARENA_NEW(&contraction->scratch, struct role, old.count);
    find_roles(contraction, block, roles);
    settle_rivals(roles, old.count);
    block->instructions = (struct instruction_list){0};
    for (size_t n = 0; n < old.count; n++) {
        const struct ptx_instruction *instruction = &old.items[n];
        struct builder builder = {contraction->kernel, &block->instructions, instruction->position};
        struct product *product = roles[n].yields;
        unsigned side = !fuses(roles[n].terms[0].product);
        if (fuses(roles[n].terms[side].product))
            build_fused(&builder, instruction, side, roles[n].terms[side]);
        else if (!fuses(product))
            LIST_PUSH(&contraction->kernel->arena, builder.list, *instruction);
        else if (product->multiply == instruction)
            for (unsigned i = 0; i < 2; i++)
                product->factors[i] = build_copy(&builder, instruction->sources[i]);
    }
}

static bool holds_product(const struct basic_block *block) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (starts_product(instruction)) return true;
    return false;
}

void kernel_contract(struct kernel *kernel) {
    if (kernel->function->debug) return;
    struct contraction contraction = {.kernel = kernel};
    FOR_EACH_ITEM (block, &kernel->blocks) {
        if (!holds_product(*block)) continue;
        if (!contraction.held) {
            kernel_find_liveness(kernel);
            contraction.held =
                ARENA_NEW(&contraction.scratch, struct term, kernel->registers.count);
        }
        contract_block(&contraction, *block);
    }
    arena_release(&contraction.scratch);
}
