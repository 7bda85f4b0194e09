#include "ssa/text.h"

#include <inttypes.h>

static void print_value(const struct ssa_value *value, struct text *text) {
    const struct ptx_operand *leaf = &value->leaf;
    if (value->definition) {
        text_format(text, " v%u", value->id);
        return;
    }
    if (leaf->kind == PTX_IMMEDIATE)
        text_format(text, " %" PRId64, ssa_constant_of(value));
    else if (leaf->kind == PTX_SPECIAL)
        text_format(text, " %s", ptx_special_name(leaf->index));
    else
        text_format(text, " %s.%u", leaf->kind == PTX_ARGUMENT ? "argument" : "variable",
                    leaf->index);
    if (leaf->kind == PTX_SPECIAL && leaf->value) text_format(text, "+%" PRId64, leaf->value);
    text_format(text, ":%u", value->bits);
}

static void print_mark(const struct ssa_instruction *instruction, uint32_t index,
                       struct text *text) {
    const struct ssa_mark *mark = instruction->marks ? &instruction->marks[index] : NULL;
    if (mark) text_format(text, "{%u,%u,%u}", mark->group, mark->bits, mark->selector);
}

static void print_variation(const struct value_facts *facts, struct text *text) {
    text_format(text, " span %u stride %" PRId64 "%s", facts->span, facts->stride,
                facts->repeats && facts->span < SPAN_BLOCK ? " repeats" : "");
}

static void print_facts(const struct value_facts *facts, unsigned bits, struct text *text) {
    struct value_facts unknown = facts_unknown(bits);
    text_add(text, " ;");
    if (facts_vary(facts))
        text_add(text, " varying");
    else
        print_variation(facts, text);
    if (facts->low != unknown.low || facts->high != unknown.high)
        text_format(text, " from %" PRId64 " to %" PRId64, facts->low, facts->high);
}

static void print_instruction(const struct ssa_instruction *instruction,
                              const struct value_facts *facts, struct text *text) {
    text_add(text, "   ");
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ssa_value *result = instruction->results[i];
        if (result)
            text_format(text, " v%u:%u", result->id, result->bits);
        else
            text_add(text, " _");
        print_mark(instruction, instruction->source_count + i, text);
    }
    text_format(text, "%s %s", instruction->result_count ? " =" : "",
                ptx_form_name(&instruction->form).text);
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        print_value(instruction->sources[i], text);
        print_mark(instruction, i, text);
    }
    if (instruction->number) text_format(text, " #%" PRId64, instruction->number);
    const struct ssa_value *first = instruction->result_count ? instruction->results[0] : NULL;
    if (facts && first) print_facts(&facts[first->id], first->bits, text);
    text_add(text, "\n");
}

static void print_block(const struct ssa_block *block, const struct value_facts *facts,
                        struct text *text) {
    static const char *const endings[] = {"exit", "jump", "branch"};
    text_format(text, "b%u:%s%s%s%s", block->index, block->cut ? " " : "", ssa_cut_name(block->cut),
                block->is_stub ? " stub" : "", block->predecessors.count ? " from" : "");
    FOR_EACH_POINTER (before, &block->predecessors) text_format(text, " b%u", before->index);
    text_add(text, "\n");
    FOR_EACH_INSTRUCTION (instruction, block) print_instruction(instruction, facts, text);
    text_format(text, "    %s", endings[block->successor_count]);
    if (block->condition) print_value(block->condition, text);
    for (unsigned i = 0; i < block->successor_count; i++)
        text_format(text, " b%u", block->successors[i]->index);
    text_add(text, "\n");
}

void ssa_print(const struct ssa_function *function, const struct value_facts *facts,
               struct text *text) {
    const struct ssa_geometry *geometry = &function->geometry;
    text_format(text, "function %u %u %u%s%s%s%s%s%s\n", geometry->block[0], geometry->block[1],
                geometry->block[2],
                !geometry->is_merged ? ""
                : geometry->along    ? " merged.y"
                                     : " merged.x",
                geometry->is_careful ? " careful" : "", function->has_windows ? " windows" : "",
                function->has_stack ? " stack" : "", function->maps_ranks ? " ranks" : "",
                function->has_shared ? " shared" : "");
    FOR_EACH_ITEM (slot, &function->slots) {
        text_format(text, "slot %td :%u", slot - function->slots.items, slot->bits);
        print_variation(&slot->sure, text);
        text_add(text, " likely");
        print_variation(&slot->likely, text);
        text_add(text, "\n");
    }
    FOR_EACH_BLOCK (block, function) print_block(block, facts, text);
}
