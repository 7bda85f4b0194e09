// Turns short branches that part a warp's lanes into straight code, which chooses among the
// results.
//
// A load in such a branch becomes PTX_MOD_GUARDED, with its predicate as one more source. Lanes
// whose predicate is false get any value, and cannot fault.
#include "analysis/variation.h"
#include "ir/build.h"
#include "ir/effects.h"
#include "passes/idioms.h"
#include "passes/passes.h"

// In simple instructions. Parting a warp and joining it again costs about as much as an arm may.
enum { LONGEST_ARM = 24, COSTLY_INSTRUCTION = 6 };

struct lineariser {
    struct kernel *kernel;
    const uint8_t *variation;
    size_t known_registers; // those that it describes
    uint32_t *entrances;    // by block
    bool *gathers;          // by loop header
};

// What an arm writes goes to new registers.
struct renamed {
    uint32_t reg;
    struct ptx_operand values[2]; // by side
};

struct choice {
    struct builder builder;
    struct ptx_operand condition;
    LIST_OF(struct renamed) renamed;
};

static bool is_erratic(const struct lineariser *lineariser, const struct ptx_operand *operand) {
    return (operand->kind == PTX_REGISTER && operand->index >= lineariser->known_registers) ||
           variation_of(lineariser->variation, operand) == VARIES_ERRATICALLY;
}

// Wild addresses are for the general tier, so only those that neighbours also use are tried. A loop
// that gathers keeps its branches for lanes that run alone.
static bool can_speculate(const struct lineariser *lineariser, const struct basic_block *arm,
                          const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) == PTX_CLASS_PURE) return true;
    bool is_plain =
        form->opcode == PTX_OP_LD && !instruction_polls(instruction) &&
        !ptx_has(form, PTX_MOD_GUARDED) &&
        (form->space == PTX_GLOBAL || form->space == PTX_CONST || form->space == PTX_SHARED);
    const struct ptx_operand *address = instruction->sources;
    return is_plain && !is_erratic(lineariser, address) &&
           variation_of(lineariser->variation, address) &&
           (arm->loop == NO_BLOCK || !lineariser->gathers[arm->loop]);
}

static unsigned cost_of(const struct ptx_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_MOV: return 0;
    case PTX_OP_DIV:
    case PTX_OP_REM:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_EX2:
    case PTX_OP_LG2:
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_TANH:
        return COSTLY_INSTRUCTION << (ptx_type_bits(instruction->form.types[0]) == 64);
    default: return 1 + (instruction->form.types[0] == PTX_F64);
    }
}

static bool is_short_arm(const struct lineariser *lineariser, uint32_t head, uint32_t b) {
    const struct basic_block *arm = lineariser->kernel->blocks.items[b];
    unsigned cost = 0;
    if (b <= head || lineariser->entrances[b] != 1 ||
        arm->loop != lineariser->kernel->blocks.items[head]->loop)
        return false;
    FOR_EACH_ITEM (instruction, &arm->instructions) {
        cost += cost_of(instruction);
        if (cost > LONGEST_ARM || !can_speculate(lineariser, arm, instruction)) return false;
    }
    return true;
}

static struct renamed *find_renamed(const struct choice *choice, uint32_t reg) {
    FOR_EACH_ITEM (renamed, &choice->renamed)
        if (renamed->reg == reg) return renamed;
    return NULL;
}

static void read_renamed(const struct choice *choice, struct ptx_operand *source, unsigned side) {
    const struct renamed *renamed =
        source->kind == PTX_REGISTER ? find_renamed(choice, source->index) : NULL;
    if (renamed) source->index = renamed->values[side].index;
}

static struct ptx_operand taking(const struct choice *choice, unsigned side) {
    struct ptx_operand predicate = choice->condition;
    predicate.negated ^= side;
    return predicate;
}

// Appends a copy of the arm on this side.
static void speculate(struct choice *choice, const struct basic_block *arm, unsigned side) {
    struct kernel *kernel = choice->builder.kernel;
    FOR_EACH_ITEM (original, &arm->instructions) {
        struct ptx_instruction copy = *original;
        bool loads = copy.form.opcode == PTX_OP_LD;
        copy.sources = ARENA_NEW(&kernel->arena, struct ptx_operand, copy.source_count + loads);
        copy.results =
            arena_copy(&kernel->arena, copy.results, copy.result_count, sizeof *copy.results);
        for (uint32_t i = 0; i < copy.source_count; i++) {
            copy.sources[i] = original->sources[i];
            read_renamed(choice, &copy.sources[i], side);
        }
        if (loads) {
            copy.sources[copy.source_count++] = taking(choice, side);
            form_add_modifier(&copy.form, PTX_MOD_GUARDED);
        }
        for (struct ptx_operand *result = copy.results; result < copy.results + copy.result_count;
             result++) {
            if (result->kind != PTX_REGISTER) continue;
            struct ptx_operand old = register_operand(kernel, result->index);
            if (!find_renamed(choice, old.index))
                LIST_PUSH(&kernel->arena, &choice->renamed,
                          (struct renamed){old.index, {old, old}});
            result->index = (find_renamed(choice, old.index)->values[side] =
                                 kernel_add_register(kernel, old.bits))
                                .index;
        }
        LIST_PUSH(&kernel->arena, choice->builder.list, copy);
    }
}

static struct ptx_operand choose_predicate(struct choice *choice,
                                           const struct ptx_operand values[2]) {
    struct builder *builder = &choice->builder;
    return build_value(builder, PTX_OP_OR,
                       build_value(builder, PTX_OP_AND, values[0], taking(choice, 0)),
                       build_value(builder, PTX_OP_AND, values[1], taking(choice, 1)));
}

static void choose(struct choice *choice, const struct renamed *renamed) {
    struct ptx_operand target = register_operand(choice->builder.kernel, renamed->reg);
    if (target.bits == 1) {
        build_move(&choice->builder, target, choose_predicate(choice, renamed->values), false);
        return;
    }
    struct ptx_form form = {.opcode = PTX_OP_SELP, .types = {bits_type(target.bits)}};
    build_instruction(
        &choice->builder, form, &target, 1,
        (struct ptx_operand[]){renamed->values[0], renamed->values[1], choice->condition}, 3);
}

// The condition is copied, since an arm may overwrite it.
static struct choice begin_choice(struct kernel *kernel, struct basic_block *head) {
    struct choice choice = {{kernel, &head->instructions, head->position},
                            .condition = head->condition};
    choice.condition =
        build_value(&choice.builder, PTX_OP_OR, head->condition, immediate_operand(1, 0));
    return choice;
}

static void absorb(struct lineariser *lineariser, struct basic_block *head, uint32_t b) {
    struct basic_block *next = lineariser->kernel->blocks.items[b];
    FOR_EACH_ITEM (instruction, &next->instructions)
        LIST_PUSH(&lineariser->kernel->arena, &head->instructions, *instruction);
    head->terminator = next->terminator;
    head->successors[0] = next->successors[0];
    head->successors[1] = next->successors[1];
    head->condition = next->condition;
    head->barrier = next->barrier;
    head->position = next->position;
    head->user_branch = next->user_branch;
    *next = (struct basic_block){.terminator = END_EXIT};
}

// if (c) a; else b;   where either arm may be absent.
static bool join_arms(struct lineariser *lineariser, uint32_t h) {
    struct kernel *kernel = lineariser->kernel;
    struct basic_block *head = kernel->blocks.items[h];
    uint32_t ends[2];
    for (unsigned side = 0; side < 2; side++) {
        const struct basic_block *arm = kernel->blocks.items[ends[side] = head->successors[side]];
        if (arm->terminator == END_JUMP && is_short_arm(lineariser, h, ends[side]))
            ends[side] = arm->successors[0];
    }
    uint32_t join = ends[0];
    if (ends[1] != join || join <= h) return false;
    struct choice choice = begin_choice(kernel, head);
    for (unsigned side = 0; side < 2; side++) {
        if (head->successors[side] == join) continue;
        speculate(&choice, kernel->blocks.items[head->successors[side]], side);
        *kernel->blocks.items[head->successors[side]] =
            (struct basic_block){.terminator = END_EXIT};
    }
    FOR_EACH_ITEM (renamed, &choice.renamed)
        if (block_needs(kernel, join, renamed->reg)) choose(&choice, renamed);
    block_jump(head, join);
    if (--lineariser->entrances[join] == 1) absorb(lineariser, head, join);
    return true;
}

// if (c && d), as two branches to one place.
static bool join_tests(struct lineariser *lineariser, uint32_t h, unsigned side) {
    struct kernel *kernel = lineariser->kernel;
    struct basic_block *head = kernel->blocks.items[h],
                       *test = kernel->blocks.items[head->successors[side]];
    uint32_t common = head->successors[!side];
    if (test->terminator != END_BRANCH || !is_short_arm(lineariser, h, head->successors[side]) ||
        (test->successors[0] == common) == (test->successors[1] == common))
        return false;
    uint32_t other = test->successors[test->successors[0] == common];
    if (other <= h || common <= h) return false;
    struct choice choice = begin_choice(kernel, head);
    speculate(&choice, test, side);
    struct ptx_operand goes_on = test->condition;
    read_renamed(&choice, &goes_on, side);
    goes_on.negated ^= test->successors[0] == common;
    goes_on = build_value(&choice.builder, PTX_OP_AND, goes_on, taking(&choice, side));
    FOR_EACH_ITEM (renamed, &choice.renamed) {
        if (block_needs(kernel, common, renamed->reg))
            choose(&choice, renamed);
        else if (block_needs(kernel, other, renamed->reg))
            build_move(&choice.builder, register_operand(kernel, renamed->reg),
                       renamed->values[side], false);
    }
    *test = (struct basic_block){.terminator = END_EXIT};
    block_branch(head, goes_on, other, common);
    lineariser->entrances[common]--;
    return true;
}

void kernel_linearise(struct kernel *kernel) {
    kernel_find_liveness(kernel);
    struct lineariser lineariser = {kernel, kernel_find_variation(kernel), kernel->registers.count,
                                    ARENA_NEW(&kernel->arena, uint32_t, kernel->blocks.count),
                                    ARENA_NEW(&kernel->arena, bool, kernel->blocks.count)};
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        lineariser.entrances[b] = (uint32_t)block->predecessors.count;
        FOR_EACH_ITEM (instruction, &block->instructions)
            if (block->loop != NO_BLOCK && ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY)
                lineariser.gathers[block->loop] |= is_erratic(&lineariser, instruction->sources);
    }
    // Inner branches come later, and are straight by the time that the outer ones are tried.
    for (uint32_t b = (uint32_t)kernel->blocks.count; b--;) {
        const struct basic_block *block = kernel->blocks.items[b];
        while (block->terminator == END_BRANCH && is_erratic(&lineariser, &block->condition) &&
               (join_arms(&lineariser, b) || join_tests(&lineariser, b, 0) ||
                join_tests(&lineariser, b, 1)))
            continue;
    }
    kernel_order(kernel);
}
