// Runs a thread's copies side by side, an instruction of each in turn.
//
// An instruction is repeated only along the axes where its result differs, so what copies share is
// loaded or computed once. At a branch where they may disagree, they go on together if they agree.
// Otherwise each runs alone as far as the branch's join.
#include "ir/effects.h"
#include "passes/passes.h"
#include "rewrite/values.h"

#include <stdlib.h>

enum { LONGEST_JAMMED = 16000, LARGEST_OFFSET = 1 << 22 };

// A copy is numbered by its places along the axes, each in a field of bits.
struct jammer {
    struct arena arena;
    struct kernel *kernel;
    const struct rewrites *rewrites;
    struct values along[3];
    uint32_t fields[3], all;
    uint32_t block_count, register_count; // before jamming
    struct basic_block *blocks;           // as they were
    struct bitset *regions;               // by block: see values_region
    uint32_t *differs;                    // by register: the fields along which it has copies
    uint32_t **names;                     // by register and copy, plus one
    size_t length;
};

static uint32_t place_of(const struct jammer *jammer, uint32_t copy, unsigned axis) {
    return jammer->fields[axis]
               ? (copy & jammer->fields[axis]) >> __builtin_ctz(jammer->fields[axis])
               : 0;
}

// The copy after this one among those that have only these fields; zero after the last.
static uint32_t next_copy(uint32_t copy, uint32_t fields) {
    return (copy - fields) & fields;
}

static uint32_t differing(const struct jammer *jammer, const struct ptx_operand *operands,
                          uint32_t count) {
    uint32_t fields = 0;
    for (uint32_t i = 0; i < count; i++)
        for (unsigned axis = 0; axis < 3 && operands[i].kind != PTX_SINK; axis++) {
            struct value_facts facts = values_of(&jammer->along[axis], &operands[i]);
            if (!facts_are_uniform(&facts, SPAN_BLOCK)) fields |= jammer->fields[axis];
        }
    return fields;
}

static bool enter(struct jammer *jammer, uint32_t block) {
    bool runs = true;
    for (unsigned axis = 0; axis < 3; axis++) runs &= values_enter(&jammer->along[axis], block);
    return runs;
}

static void step(struct jammer *jammer, const struct ptx_instruction *instruction) {
    for (unsigned axis = 0; axis < 3; axis++) values_step(&jammer->along[axis], instruction);
}

static uint32_t copies_of_results(const struct jammer *jammer,
                                  const struct ptx_instruction *instruction) {
    uint32_t fields = 0;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            fields |= jammer->differs[instruction->results[i].index];
    return fields;
}

static bool add_copies(struct jammer *jammer, const struct ptx_operand *operands, uint32_t count,
                       uint32_t fields) {
    bool changed = false;
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i].kind != PTX_REGISTER) continue;
        changed |= (fields & ~jammer->differs[operands[i].index]) != 0;
        jammer->differs[operands[i].index] |= fields;
    }
    return changed;
}

static bool carries(const struct ptx_instruction *instruction) {
    enum ptx_opcode opcode = instruction->form.opcode;
    return ptx_has(&instruction->form, PTX_MOD_CC) || opcode == PTX_OP_ADDC ||
           opcode == PTX_OP_SUBC || opcode == PTX_OP_MADC;
}

static void find_differences(struct jammer *jammer) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = 0; b < jammer->block_count; b++) {
            if (!enter(jammer, b)) continue;
            FOR_EACH_BIT (slot, jammer->blocks[b].live_in) {
                struct ptx_operand live =
                    register_operand(jammer->kernel, jammer->kernel->slotted.items[slot]);
                changed |= add_copies(jammer, &live, 1, differing(jammer, &live, 1));
            }
            FOR_EACH_ITEM (instruction, &jammer->blocks[b].instructions) {
                step(jammer, instruction);
                uint32_t fields =
                    differing(jammer, instruction->results, instruction->result_count);
                changed |= add_copies(jammer, instruction->results, instruction->result_count,
                                      fields | copies_of_results(jammer, instruction));
            }
        }
    }
}

static struct ptx_operand in_copy(struct jammer *jammer, struct ptx_operand operand,
                                  uint32_t copy) {
    if (operand.kind == PTX_SPECIAL && operand.index >= SPECIAL_COPY) {
        operand.kind = PTX_IMMEDIATE;
        operand.value = place_of(jammer, copy, operand.index - SPECIAL_COPY);
    } else if (operand.kind == PTX_REGISTER) {
        uint32_t **names = &jammer->names[operand.index];
        if (!*names) *names = ARENA_NEW(&jammer->arena, uint32_t, jammer->all + 1);
        uint32_t *name = &(*names)[copy & jammer->differs[operand.index]];
        if (!*name) *name = kernel_add_register(jammer->kernel, operand.bits).index + 1;
        operand.index = *name - 1;
    }
    return operand;
}

// `own` has the registers that a copy running alone has to itself, plus one. It may be null.
static struct ptx_operand *in_copy_all(struct jammer *jammer, const struct ptx_operand *operands,
                                       uint32_t count, uint32_t copy, const uint32_t *own) {
    struct ptx_operand *copies =
        arena_copy(&jammer->kernel->arena, operands, count, sizeof *operands);
    for (uint32_t i = 0; i < count; i++) {
        if (own && copies[i].kind == PTX_REGISTER && own[copies[i].index])
            copies[i].index = own[copies[i].index] - 1;
        else
            copies[i] = in_copy(jammer, copies[i], copy);
    }
    return copies;
}

static struct ptx_instruction *add_copy(struct jammer *jammer, struct basic_block *block,
                                        struct ptx_instruction instruction, uint32_t copy,
                                        const uint32_t *own) {
    instruction.sources =
        in_copy_all(jammer, instruction.sources, instruction.source_count, copy, own);
    instruction.results =
        in_copy_all(jammer, instruction.results, instruction.result_count, copy, own);
    LIST_PUSH(&jammer->kernel->arena, &block->instructions, instruction);
    jammer->length++;
    return &block->instructions.items[block->instructions.count - 1];
}

// The first copy's address and an offset, where the stride is known. That shows what lies side by
// side.
static struct ptx_operand address_in_copy(struct jammer *jammer, struct ptx_operand address,
                                          uint32_t copy) {
    for (unsigned axis = 0; axis < 3 && address.kind == PTX_REGISTER; axis++) {
        struct value_facts value = values_of(&jammer->along[axis], &address);
        if (value.span < SPAN_BLOCK || llabs(value.stride) > LARGEST_OFFSET) continue;
        address.value += value.stride * place_of(jammer, copy, axis);
        copy &= ~jammer->fields[axis];
    }
    return in_copy(jammer, address, copy);
}

static int compare_places(const void *left, const void *right) {
    const struct ptx_operand *a = ((const struct ptx_instruction *)left)->sources,
                             *b = ((const struct ptx_instruction *)right)->sources;
    return a->index != b->index ? (a->index > b->index) - (a->index < b->index)
                                : (a->value > b->value) - (a->value < b->value);
}

static void jam_instruction(struct jammer *jammer, struct basic_block *block,
                            const struct ptx_instruction *instruction) {
    enum ptx_opcode opcode = instruction->form.opcode;
    uint32_t fields = copies_of_results(jammer, instruction), copy = 0;
    if (!instruction_result_is_used(instruction))
        fields = differing(jammer, instruction->sources, instruction->source_count);
    if (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED) fields = jammer->all;
    size_t first = block->instructions.count;
    struct instruction_list moves = {0};
    do {
        struct ptx_instruction *added = add_copy(jammer, block, *instruction, copy, NULL);
        if (instruction_has_address(instruction))
            added->sources[0] = address_in_copy(jammer, instruction->sources[0], copy);
        // A later copy may still need the address that a result replaces.
        for (uint32_t i = 0;
             fields && instruction_has_address(instruction) && i < added->result_count; i++) {
            struct ptx_operand *result = &added->results[i], kept = *result;
            if (result->kind != PTX_REGISTER ||
                !operands_name(instruction->sources, 1, instruction->results[i].index))
                continue;
            result->index = kernel_add_register(jammer->kernel, result->bits).index;
            build_move(&(struct builder){jammer->kernel, &moves, instruction->position}, kept,
                       *result, false);
        }
    } while ((copy = next_copy(copy, fields)));
    if (opcode == PTX_OP_ST)
        qsort(block->instructions.items + first, block->instructions.count - first,
              sizeof *instruction, compare_places);
    FOR_EACH_ITEM (move, &moves) LIST_PUSH(&jammer->kernel->arena, &block->instructions, *move);
}

static struct basic_block *new_block(struct jammer *jammer, uint32_t *index) {
    *index = kernel_add_block(jammer->kernel);
    return jammer->kernel->blocks.items[*index];
}

// One copy's way through a region. Returns where it starts; it goes on to `next`.
static uint32_t add_lone_copy(struct jammer *jammer, uint32_t branch, struct bitset region,
                              uint32_t copy, uint32_t next, struct builder *at_join) {
    struct kernel *kernel = jammer->kernel;
    uint32_t join = jammer->along[0].joins[branch], start;
    uint32_t *own = ARENA_NEW(&jammer->arena, uint32_t, jammer->register_count);
    uint32_t *places = ARENA_NEW(&jammer->arena, uint32_t, jammer->block_count);
    const struct basic_block *fork = &jammer->blocks[branch];
    struct basic_block *first = new_block(jammer, &start);
    FOR_EACH_BIT (b, region) {
        places[b] = kernel_add_block(kernel);
        FOR_EACH_ITEM (instruction, &jammer->blocks[b].instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++) {
                uint32_t reg = instruction->results[i].index;
                if (instruction->results[i].kind != PTX_REGISTER || own[reg]) continue;
                struct ptx_operand together = in_copy(jammer, register_operand(kernel, reg), copy);
                struct ptx_operand alone = kernel_add_register(kernel, together.bits);
                own[reg] = alone.index + 1;
                if (block_needs(kernel, fork->successors[0], reg) ||
                    block_needs(kernel, fork->successors[1], reg))
                    build_move(&(struct builder){kernel, &first->instructions, fork->position},
                               alone, together, false);
                if (join != NO_BLOCK && block_needs(kernel, join, reg))
                    build_move(at_join, together, alone, false);
            }
    }
    if (join != NO_BLOCK) places[join] = next;
    block_branch(first, in_copy(jammer, fork->condition, copy), places[fork->successors[0]],
                 places[fork->successors[1]]);
    FOR_EACH_BIT (b, region) {
        const struct basic_block *old = &jammer->blocks[b];
        struct basic_block *block = kernel->blocks.items[places[b]];
        FOR_EACH_ITEM (instruction, &old->instructions)
            add_copy(jammer, block, *instruction, copy, own);
        block_jump(block, old->terminator == END_EXIT ? next : places[old->successors[0]]);
        if (old->terminator == END_BRANCH)
            block_branch(block, *in_copy_all(jammer, &old->condition, 1, copy, own),
                         places[old->successors[0]], places[old->successors[1]]);
    }
    return start;
}

// False if other threads must be met there. Only loads, stores and loops gain from going together.
static bool examine_region(const struct jammer *jammer, struct bitset region, bool *gains) {
    FOR_EACH_BIT (b, region) {
        if (jammer->blocks[b].terminator == END_BARRIER) return false;
        *gains |= jammer->blocks[b].loop_end != NO_BLOCK;
        FOR_EACH_ITEM (instruction, &jammer->blocks[b].instructions) {
            if (ptx_class_of(&instruction->form) == PTX_CLASS_WARP ||
                form_is_strong(&instruction->form))
                return false;
            *gains |= instruction_has_address(instruction) && instruction->form.space != PTX_LOCAL;
        }
    }
    return true;
}

static bool jam_branch(struct jammer *jammer, uint32_t b, uint32_t fields) {
    struct kernel *kernel = jammer->kernel;
    struct basic_block *block = kernel->blocks.items[b];
    const struct basic_block *old = &jammer->blocks[b];
    struct bitset region = jammer->regions[b];
    bool gains = false;
    if (!examine_region(jammer, region, &gains)) return false;
    uint32_t alone, together, join = jammer->along[0].joins[b], copy = 0;
    struct basic_block *last = new_block(jammer, &alone);
    if (join != NO_BLOCK) block_jump(last, join);
    for (uint32_t lone = jammer->all + 1; lone-- && jammer->length <= LONGEST_JAMMED;)
        alone = add_lone_copy(jammer, b, region, lone, alone,
                              &(struct builder){kernel, &last->instructions, old->position});
    block_jump(block, alone);
    if (!gains) return true;

    struct builder builder = {kernel, &block->instructions, old->position};
    struct ptx_operand lead = in_copy(jammer, old->condition, 0), split = immediate_operand(1, 0);
    while ((copy = next_copy(copy, fields)))
        split = build_value(
            &builder, PTX_OP_OR, split,
            build_value(&builder, PTX_OP_XOR, lead, in_copy(jammer, old->condition, copy)));
    block_branch(new_block(jammer, &together), lead, old->successors[0], old->successors[1]);
    block_branch(block, split, alone, together);
    return true;
}

// The carry is one flag, so a chain of instructions that pass it on is repeated whole.
static size_t jam_carry_chain(struct jammer *jammer, struct basic_block *block,
                              const struct instruction_list *list, size_t first) {
    size_t end = first + 1;
    while (end < list->count && carries(&list->items[end])) end++;
    for (uint32_t copy = 0; copy <= jammer->all; copy++)
        for (size_t i = first; i < end; i++) add_copy(jammer, block, list->items[i], copy, NULL);
    return end;
}

static bool jam_block(struct jammer *jammer, uint32_t b) {
    struct basic_block *block = jammer->kernel->blocks.items[b];
    const struct basic_block *old = &jammer->blocks[b];
    block->instructions = (struct instruction_list){0};
    if (!enter(jammer, b)) {
        block->terminator = END_EXIT;
        return true;
    }
    for (size_t i = 0, done = 0; i < old->instructions.count; i++) {
        const struct ptx_instruction *instruction = &old->instructions.items[i];
        if (i >= done && carries(instruction))
            done = jam_carry_chain(jammer, block, &old->instructions, i);
        if (i >= done) jam_instruction(jammer, block, instruction);
        step(jammer, instruction);
    }
    if (block->terminator != END_BRANCH) return true;
    uint32_t fields = differing(jammer, &old->condition, 1);
    block->condition = in_copy(jammer, old->condition, 0);
    return !fields || jam_branch(jammer, b, fields);
}

// Each copy of a chain needs its own registers, and none may be broken by another instruction.
static bool separate_carry_chains(struct jammer *jammer) {
    for (const struct basic_block *block = jammer->blocks;
         block < jammer->blocks + jammer->block_count; block++)
        FOR_EACH_ITEM (instruction, &block->instructions) {
            if (!carries(instruction)) continue;
            enum ptx_opcode opcode = instruction->form.opcode;
            bool takes = opcode == PTX_OP_ADDC || opcode == PTX_OP_SUBC || opcode == PTX_OP_MADC;
            if (takes && (instruction == block->instructions.items || !carries(instruction - 1)))
                return false;
            add_copies(jammer, instruction->results, instruction->result_count, jammer->all);
        }
    return true;
}

bool jam_copies(struct rewriter *rewriter) {
    struct kernel *kernel = rewriter->kernel;
    struct jammer jammer = {.kernel = kernel, .rewrites = rewriter->rewrites};
    for (unsigned axis = 0; axis < 3; axis++) {
        jammer.fields[axis] = (jammer.all + 1) * (rewrites_factor(rewriter->rewrites, axis) - 1);
        jammer.all |= jammer.fields[axis];
    }
    if (!jammer.all) return true;
    for (unsigned axis = 0; axis < 3; axis++)
        jammer.along[axis] = values_find(&jammer.arena, rewriter, axis);
    jammer.block_count = (uint32_t)kernel->blocks.count;
    jammer.register_count = (uint32_t)kernel->registers.count;
    jammer.blocks = ARENA_NEW(&jammer.arena, struct basic_block, jammer.block_count);
    jammer.regions = ARENA_NEW(&jammer.arena, struct bitset, jammer.block_count);
    for (uint32_t b = 0; b < jammer.block_count; b++) {
        jammer.blocks[b] = *kernel->blocks.items[b];
        jammer.regions[b] = values_region(&jammer.arena, &jammer.along[0], b);
    }
    jammer.differs = ARENA_NEW(&jammer.arena, uint32_t, jammer.register_count);
    jammer.names = ARENA_NEW(&jammer.arena, uint32_t *, jammer.register_count);
    bool done = separate_carry_chains(&jammer);
    find_differences(&jammer);
    for (uint32_t b = 0; done && b < jammer.block_count; b++)
        done = jam_block(&jammer, b) && jammer.length <= LONGEST_JAMMED;
    arena_release(&jammer.arena);
    if (done) kernel_simplify(kernel);
    return done;
}
