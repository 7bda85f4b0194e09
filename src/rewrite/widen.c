// Merges accesses that fill an aligned run of 4, 8 or 16 bytes into one.
//
// Loads merge where the first stood, and stores where the last did. Neither passes an access that
// could touch the same bytes.
#include "passes/passes.h"
#include "rewrite/values.h"

enum { WIDEST = 1 << ALIGNMENT_BITS, REACH = 600 };

struct merged {
    struct ptx_instruction access;
    struct ptx_operand words[WIDEST / 4];
    bool begun[WIDEST / 4]; // a store has filled part of the word
    size_t place;           // of the member at which it happens
};

struct member {
    struct value_facts address;
    struct merged *merged;
};

static bool can_merge(const struct ptx_instruction *access) {
    const struct ptx_form *form = &access->form;
    bool is_load = form->opcode == PTX_OP_LD;
    return (is_load || form->opcode == PTX_OP_ST) && form->space != PTX_LOCAL &&
           form->space != PTX_CONST && access->sources[0].kind == PTX_REGISTER &&
           form->vector == 1 &&
           (!form->modifiers[0] || (form->modifiers[0] == PTX_MOD_NC && !form->modifiers[1])) &&
           (!is_load || access->results[0].kind == PTX_REGISTER);
}

static bool shares_base(const struct ptx_instruction *a, const struct ptx_instruction *b) {
    return b->sources[0].kind == PTX_REGISTER && a->sources[0].index == b->sources[0].index &&
           a->form.space == b->form.space;
}

// Whether `other` keeps accesses to the `width` bytes at `start` from moving past it.
static bool stands_between(const struct ptx_instruction *access, int64_t start, unsigned width,
                           const struct ptx_instruction *other) {
    if (operands_name(other->results, other->result_count, access->sources[0].index)) return true;
    if (ptx_has(&access->form, PTX_MOD_NC) || ptx_has(&other->form, PTX_MOD_NC)) return false;
    if (!instruction_has_address(other)) return ptx_class_of(&other->form) != PTX_CLASS_PURE;
    if (space_may_be_global(access->form.space) != space_may_be_global(other->form.space))
        return false;
    if (ptx_class_of(&other->form) != PTX_CLASS_MEMORY || other->form.modifiers[0]) return true;
    if (access->form.opcode == PTX_OP_LD && other->form.opcode == PTX_OP_LD) return false;
    int64_t offset = other->sources[0].value;
    return !shares_base(access, other) ||
           (offset < start + width && start < offset + access_bytes(&other->form));
}

static struct merged *make_merged(struct kernel *kernel, const struct ptx_instruction *first,
                                  int64_t start, unsigned width, size_t place) {
    struct merged *merged = ARENA_NEW(&kernel->arena, struct merged, 1);
    struct ptx_operand operands[1 + WIDEST / 4] = {first->sources[0]};
    struct ptx_form form = first->form;
    bool is_load = form.opcode == PTX_OP_LD;
    form.types[0] = access_bytes(&form) == 8 ? PTX_B64 : PTX_B32;
    form.vector = (uint8_t)(8 * width / ptx_type_bits(form.types[0]));
    operands[0].value = start;
    for (unsigned i = 0; i < form.vector; i++)
        merged->words[i] = operands[1 + i] =
            kernel_add_register(kernel, ptx_type_bits(form.types[0]));
    struct instruction_list list = {0};
    merged->access =
        *build_instruction(&(struct builder){kernel, &list, first->position}, form, operands + 1,
                           is_load ? form.vector : 0, operands, is_load ? 1 : 1 + form.vector);
    for (uint32_t i = 1; i < merged->access.source_count; i++) merged->access.sources[i].group = 2;
    merged->place = place;
    return merged;
}

static bool gather(struct kernel *kernel, const struct instruction_list *list,
                   struct member *members, size_t at, unsigned width) {
    const struct ptx_instruction *first = &list->items[at];
    unsigned size = access_bytes(&first->form), wanted = width / size;
    if (size >= width || members[at].address.aligned < __builtin_ctz(width)) return false;
    int64_t start = first->sources[0].value - (int64_t)(members[at].address.residue % width);
    size_t found[WIDEST], count = 0;
    uint32_t taken = 0;
    for (size_t i = at; i < min_u64(list->count, at + REACH) && count < wanted; i++) {
        const struct ptx_instruction *other = &list->items[i];
        bool alike = can_merge(other) && !members[i].merged && shares_base(first, other) &&
                     other->form.opcode == first->form.opcode &&
                     other->form.modifiers[0] == first->form.modifiers[0] &&
                     access_bytes(&other->form) == size;
        uint64_t offset = alike ? (uint64_t)(other->sources[0].value - start) : width;
        if (offset < width && offset % size == 0 && !(taken >> offset & 1)) {
            taken |= 1U << offset;
            found[count++] = i;
            if (operands_name(other->results, other->result_count, first->sources[0].index)) break;
        } else if (stands_between(first, start, width, other)) {
            break;
        }
    }
    if (count < wanted) return false;
    struct merged *merged = make_merged(kernel, first, start, width,
                                        found[first->form.opcode == PTX_OP_LD ? 0 : count - 1]);
    for (size_t i = 0; i < count; i++) members[found[i]].merged = merged;
    return true;
}

static void take_part(struct builder *builder, const struct ptx_instruction *access,
                      struct merged *merged) {
    unsigned bits = ptx_type_bits(access->form.types[0]), word_bits = merged->words[0].bits;
    unsigned offset = 8 * (unsigned)(access->sources[0].value - merged->access.sources[0].value);
    struct ptx_operand word = merged->words[offset / word_bits],
                       shift = immediate_operand(32, offset % word_bits);
    if (access->form.opcode == PTX_OP_LD) {
        bool is_signed = ptx_type_is_signed(access->form.types[0]);
        struct ptx_form form = {.opcode = PTX_OP_BFE, .types = {integer_type(32, is_signed)}};
        struct ptx_operand part = bits < 32 ? kernel_add_register(builder->kernel, 32) : word;
        if (bits < 32)
            build_instruction(builder, form, &part, 1,
                              (struct ptx_operand[]){word, shift, immediate_operand(32, bits)}, 3);
        build_move(builder, access->results[0], part, is_signed);
        return;
    }
    struct ptx_operand value = build_resized(builder, access->sources[1], word_bits);
    if (bits >= 32) {
        build_move(builder, word, value, false);
        return;
    }
    bool *begun = &merged->begun[offset / word_bits];
    struct ptx_operand sources[] = {value, *begun ? word : immediate_operand(32, 0), shift,
                                    immediate_operand(32, bits)};
    *begun = true;
    build_instruction(builder, (struct ptx_form){.opcode = PTX_OP_BFI, .types = {PTX_B32}}, &word,
                      1, sources, 4);
}

static bool widen_block(struct arena *scratch, struct values *values, struct basic_block *block) {
    struct kernel *kernel = values->rewriter->kernel;
    struct instruction_list old = block->instructions;
    struct member *members = ARENA_NEW(scratch, struct member, old.count + 1);
    for (size_t i = 0; i < old.count; i++) {
        if (can_merge(&old.items[i])) members[i].address = values_of(values, old.items[i].sources);
        values_step(values, &old.items[i]);
    }
    bool changed = false;
    for (size_t i = 0; i < old.count; i++)
        for (unsigned width = WIDEST; width >= 4 && can_merge(&old.items[i]) && !members[i].merged;
             width /= 2)
            changed |= gather(kernel, &old, members, i, width);

    block->instructions = (struct instruction_list){0};
    for (size_t i = 0; i < old.count; i++) {
        struct builder builder = {kernel, &block->instructions, old.items[i].position};
        struct merged *merged = members[i].merged;
        bool is_load = old.items[i].form.opcode == PTX_OP_LD;
        if (!merged) LIST_PUSH(&kernel->arena, builder.list, old.items[i]);
        if (merged && merged->place == i && is_load)
            LIST_PUSH(&kernel->arena, builder.list, merged->access);
        if (merged) take_part(&builder, &old.items[i], merged);
        if (merged && merged->place == i && !is_load)
            LIST_PUSH(&kernel->arena, builder.list, merged->access);
    }
    return changed;
}

bool widen_accesses(struct rewriter *rewriter) {
    struct arena scratch = {0};
    struct values values = values_find(&scratch, rewriter, NO_AXIS);
    bool changed = false;
    for (uint32_t b = 0; b < rewriter->kernel->blocks.count; b++)
        if (values_enter(&values, b))
            changed |= widen_block(&scratch, &values, rewriter->kernel->blocks.items[b]);
    arena_release(&scratch);
    return changed;
}
