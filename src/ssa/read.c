#include "ssa/edit.h"
#include "ssa/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_NUMBER = 1 << 20 }; // of a value or block

struct ssa_reader {
    struct ssa_builder builder;
    struct ssa_value **values; // by id
    struct ssa_block **blocks; // by index
    struct ssa_instruction undefined;
    char *word, *rest; // of the line; `word` is empty at its end
    struct error *error;
};

static void advance(struct ssa_reader *reader) {
    reader->word = reader->rest + strspn(reader->rest, " \t\r");
    reader->rest = reader->word + strcspn(reader->word, " \t\r");
    if (*reader->rest) *reader->rest++ = '\0';
}

static bool take_word(struct ssa_reader *reader, const char *word) {
    if (strcmp(reader->word, word) != 0) return false;
    advance(reader);
    return true;
}

static int64_t take_number(struct ssa_reader *reader, size_t prefix) {
    int64_t number = *reader->word ? strtoll(reader->word + prefix, NULL, 10) : 0;
    advance(reader);
    return number;
}

static bool is_numbered(const char *word, char letter) {
    return word[0] == letter && word[1] >= '0' && word[1] <= '9' &&
           strtoull(word + 1, NULL, 10) < LARGEST_NUMBER;
}

static struct ssa_block *take_block(struct ssa_reader *reader) {
    struct ssa_block **block = &reader->blocks[take_number(reader, 1)];
    if (!*block) *block = ssa_block_create(reader->builder.function, (struct ptx_position){0});
    return *block;
}

static bool find_name(const char *word, size_t length, const char *(*name_of)(unsigned),
                      unsigned first, unsigned end, uint8_t *found) {
    for (unsigned i = first; i < end; i++)
        if (strlen(name_of(i)) == length && memcmp(name_of(i), word, length) == 0) {
            *found = (uint8_t)i;
            return true;
        }
    return false;
}

static bool read_suffix(struct ptx_form *form, const char *word, size_t length) {
    size_t types = strnlen((const char *)form->types, sizeof form->types),
           modifiers = strnlen((const char *)form->modifiers, sizeof form->modifiers);
    char *end;
    if (is_numbered(word, 'v')) return (form->vector = (uint8_t)strtoul(word + 1, NULL, 10));
    if (strncmp(word, "m64n", 4) == 0) {
        form->n_tiles = (uint8_t)(strtoul(word + 4, &end, 10) / 8);
        return *end == 'k' && (form->k_tiles = (uint8_t)(strtoul(end + 1, NULL, 10) / 8));
    }
    return (!form->space &&
            find_name(word, length, ptx_space_name, PTX_GLOBAL, PTX_PARAM + 1, &form->space)) ||
           (types < sizeof form->types &&
            find_name(word, length, ptx_type_name, 1, PTX_TYPE_COUNT, &form->types[types])) ||
           (modifiers < sizeof form->modifiers &&
            find_name(word, length, ptx_modifier_name, 1, PTX_MODIFIER_COUNT,
                      &form->modifiers[modifiers]));
}

// An opcode's own name may hold dots.
static bool read_form(const char *word, struct ptx_form *form) {
    size_t length = strlen(word);
    while (length &&
           ((word[length] && word[length] != '.') ||
            !find_name(word, length, ptx_opcode_name, 0, PTX_OPCODE_COUNT, &form->opcode)))
        length--;
    if (!length) return false;
    for (word += length; *word; word += 1 + length)
        if (!read_suffix(form, word + 1, length = strcspn(word + 1, "."))) return false;
    return true;
}

static struct ssa_value *read_leaf(struct ssa_function *function, const char *word, unsigned bits) {
    struct ptx_operand leaf = {.kind = PTX_SPECIAL, .bits = (uint8_t)bits};
    size_t length = strcspn(word, "+:");
    uint8_t special;
    if (*word == '-' || (*word >= '0' && *word <= '9'))
        return ssa_constant(function, bits, (uint64_t)strtoll(word, NULL, 10));
    if (strncmp(word, "argument.", 9) == 0 || strncmp(word, "variable.", 9) == 0) {
        leaf.kind = *word == 'a' ? PTX_ARGUMENT : PTX_VARIABLE;
        leaf.index = (uint32_t)strtoul(word + 9, NULL, 10);
        return ssa_leaf(function, leaf);
    }
    if (!find_name(word, length, ptx_special_name, 0, PTX_SPECIAL_COUNT, &special)) return NULL;
    leaf.index = special;
    leaf.value = word[length] == '+' ? strtoll(word + length, NULL, 10) : 0;
    return ssa_leaf(function, leaf);
}

static struct ssa_value *read_value(struct ssa_reader *reader) {
    const char *word = reader->word, *width = strchr(word, ':');
    unsigned bits = width ? (unsigned)min_u64(strtoul(width + 1, NULL, 10), 64) : 0;
    if (!is_numbered(word, 'v'))
        return bits ? read_leaf(reader->builder.function, word, bits) : NULL;
    uint32_t id = (uint32_t)strtoul(word + 1, NULL, 10);
    struct ssa_value **value = &reader->values[id];
    if (!*value) {
        *value = ARENA_NEW(&reader->builder.function->arena, struct ssa_value, 1);
        **value = (struct ssa_value){id, .definition = &reader->undefined};
    }
    if (bits) (*value)->bits = (uint8_t)bits;
    return *value;
}

static struct ssa_mark read_mark(const char *word, bool *has_marks) {
    char *at = strchr(word, '{');
    unsigned long fields[3] = {0};
    *has_marks |= at != NULL;
    for (size_t i = 0; at && *at && i < COUNT_OF(fields); i++) fields[i] = strtoul(at + 1, &at, 10);
    return (struct ssa_mark){(uint8_t)fields[0], (uint8_t)fields[1], (uint16_t)fields[2]};
}

struct operand_list {
    LIST_OF(struct ssa_value *) values;
    LIST_OF(struct ssa_mark) marks;
    bool has_marks;
};

static bool read_operands(struct ssa_reader *reader, struct operand_list *list) {
    struct arena *arena = &reader->builder.function->arena;
    for (; *reader->word && *reader->word != '=' && *reader->word != '#'; advance(reader)) {
        struct ssa_value *value = read_value(reader);
        if (!value && *reader->word != '_') return false;
        LIST_PUSH(arena, &list->values, value);
        LIST_PUSH(arena, &list->marks, read_mark(reader->word, &list->has_marks));
    }
    return true;
}

static bool read_instruction(struct ssa_reader *reader) {
    struct ssa_function *function = reader->builder.function;
    struct operand_list results = {0}, sources = {0};
    struct ptx_form form = {0};
    if (strchr(reader->rest, '=') && !(read_operands(reader, &results) && take_word(reader, "=")))
        return false;
    if (!read_form(reader->word, &form)) return false;
    advance(reader);
    if (!read_operands(reader, &sources)) return false;
    struct ssa_instruction *instruction = ssa_instruction_create(function, form, 0, 0);
    instruction->results = results.values.items;
    instruction->result_count = (uint32_t)results.values.count;
    instruction->sources = sources.values.items;
    instruction->source_count = (uint32_t)sources.values.count;
    instruction->number = take_number(reader, 1);
    FOR_EACH_ITEM (mark, &results.marks) LIST_PUSH(&function->arena, &sources.marks, *mark);
    if (results.has_marks || sources.has_marks) instruction->marks = sources.marks.items;
    FOR_EACH_POINTER (result, &results.values)
        if (result) result->definition = instruction;
    ssa_append(&reader->builder, instruction);
    return true;
}

static void read_heading(struct ssa_reader *reader) {
    struct ssa_function *function = reader->builder.function;
    struct ssa_geometry *geometry = &function->geometry;
    for (unsigned axis = 0; axis < 3; axis++)
        geometry->block[axis] = (uint32_t)max_u64((uint64_t)take_number(reader, 0), 1);
    geometry->along = take_word(reader, "merged.y");
    geometry->is_merged = geometry->along || take_word(reader, "merged.x");
    geometry->is_careful = take_word(reader, "careful");
    function->has_windows = take_word(reader, "windows");
    function->has_stack = take_word(reader, "stack");
    function->maps_ranks = take_word(reader, "ranks");
    function->has_shared = take_word(reader, "shared");
}

static struct value_facts read_variation(struct ssa_reader *reader, unsigned bits) {
    struct value_facts facts = facts_unknown(bits);
    if (take_word(reader, "span")) facts.span = (uint16_t)take_number(reader, 0);
    if (take_word(reader, "stride")) facts.stride = take_number(reader, 0);
    facts.repeats = take_word(reader, "repeats") || facts.span == SPAN_BLOCK;
    return facts;
}

static void read_slot(struct ssa_reader *reader) {
    struct ssa_function *function = reader->builder.function;
    advance(reader);
    struct ssa_slot slot = {.bits = (uint8_t)take_number(reader, 1)};
    slot.sure = read_variation(reader, slot.bits);
    slot.likely = take_word(reader, "likely") ? read_variation(reader, slot.bits) : slot.sure;
    LIST_PUSH(&function->arena, &function->slots, slot);
}

static void read_label(struct ssa_reader *reader) {
    struct ssa_function *function = reader->builder.function;
    struct ssa_block *block = reader->builder.block = take_block(reader);
    LIST_PUSH(&function->arena, &function->blocks, block);
    for (unsigned cut = CUT_NONE + 1; ssa_cut_name(cut); cut++)
        if (take_word(reader, ssa_cut_name(cut))) block->cut = cut;
    block->is_stub = take_word(reader, "stub");
    take_word(reader, "from");
    while (is_numbered(reader->word, 'b'))
        LIST_PUSH(&function->arena, &block->predecessors, take_block(reader));
}

static bool read_line(struct ssa_reader *reader) {
    struct ssa_block *block = reader->builder.block;
    if (take_word(reader, "function")) {
        read_heading(reader);
    } else if (take_word(reader, "slot")) {
        read_slot(reader);
    } else if (is_numbered(reader->word, 'b')) {
        read_label(reader);
    } else if (!block || !*reader->word || take_word(reader, "exit")) {
        return !*reader->word;
    } else if (strcmp(reader->word, "jump") == 0 || strcmp(reader->word, "branch") == 0) {
        bool branches = *reader->word == 'b';
        advance(reader);
        if (branches && !(block->condition = read_value(reader))) return false;
        if (branches) advance(reader);
        while (is_numbered(reader->word, 'b') && block->successor_count < 2)
            block->successors[block->successor_count++] = take_block(reader);
    } else if (!read_instruction(reader)) {
        return false;
    }
    return !*reader->word;
}

// Leaves are numbered after every value that the text names, so that it prints as it was.
static uint32_t count_values(const char *text) {
    uint32_t count = 0;
    for (const char *at = text; (at = strchr(at, 'v')); at++)
        if (is_numbered(at, 'v')) count = (uint32_t)max_u64(count, strtoul(at + 1, NULL, 10) + 1);
    return count;
}

static bool read_lines(struct ssa_reader *reader, char *text) {
    for (unsigned number = 1; text; number++) {
        reader->rest = strsep(&text, "\n");
        reader->rest[strcspn(reader->rest, ";")] = '\0';
        advance(reader);
        if (!read_line(reader))
            return error_set(reader->error, "line %u: cannot read `%s`", number, reader->word);
    }
    return reader->builder.block || error_set(reader->error, "the text has no block");
}

struct ssa_function *ssa_read(const char *text, struct error *error) {
    struct ssa_function *function = allocate_zeroed(1, sizeof *function);
    function->value_count = count_values(text);
    struct ssa_reader reader = {
        {.function = function},
        ARENA_NEW(&function->arena, struct ssa_value *, function->value_count),
        allocate_zeroed(LARGEST_NUMBER, sizeof *reader.blocks),
        .error = error};
    bool is_read = read_lines(&reader, arena_string(&function->arena, text, strlen(text)));
    free((void *)reader.blocks);
    if (is_read) ssa_order(function);
    if (is_read && ssa_validate(function, error)) return function;
    ssa_free(function);
    return NULL;
}
