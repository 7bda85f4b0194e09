// Declarations of variables, and their initialisers.
#include "ptx/parser.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t read_alignment(struct lexer *lexer) {
    uint64_t alignment = lexer_count(lexer, PTX_MAX_ALIGNMENT, "an alignment");
    if (!alignment || (alignment & (alignment - 1)))
        lexer_fail(lexer, "an alignment of %" PRIu64 " is not a power of two", alignment);
    return alignment;
}

// Returns whether it is .managed.
static void skip_until(struct lexer *lexer, int closer) {
    while (lexer->token.kind != closer && lexer->token.kind != TOKEN_END) lexer_advance(lexer);
    lexer_expect(lexer, closer);
}

static bool read_attribute(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    lexer_expect(lexer, '(');
    bool managed = lexer_take_text(lexer, ".managed");
    if (!managed) {
        if (!lexer_take_text(lexer, ".unified")) spelling_refuse(parser, "attribute", lexer->token);
        skip_until(lexer, ')');
    }
    lexer_expect(lexer, ')');
    return managed;
}

struct declared_type declaration_type(struct parser *parser, enum ptx_space space) {
    struct lexer *lexer = &parser->lexer;
    struct declared_type type = {.space = space, .vector = 1};
    while (lexer->token.kind == TOKEN_SUFFIX) {
        unsigned value;
        if ((value = spelling_take(parser, SPELLS_TYPE))) {
            type.type = value;
        } else if ((value = spelling_take(parser, SPELLS_VECTOR))) {
            type.vector = value;
        } else if (lexer_take_text(lexer, ".align")) {
            type.alignment = read_alignment(lexer);
        } else if (lexer_take_text(lexer, ".attribute")) {
            type.managed = read_attribute(parser);
        } else if (lexer_take_text(lexer, ".texref") || lexer_take_text(lexer, ".surfref")) {
            type.type = PTX_B64;
            type.opaque = true;
        } else if (lexer_take_text(lexer, ".ptr")) {
            // These describe what the parameter points to.
            spelling_take(parser, SPELLS_SPACE);
            if (lexer_take_text(lexer, ".align")) read_alignment(lexer);
        } else {
            spelling_refuse(parser, "type", lexer->token);
        }
    }
    bool in_register = space == PTX_GENERIC;
    if (ptx_type_bits(type.type) < 8 && !(in_register && type.type == PTX_PRED))
        lexer_unexpected(lexer, "a type");
    return type;
}

static struct token read_name(struct parser *parser, struct declared_type *type) {
    struct lexer *lexer = &parser->lexer;
    if (type->next_member == type->member_count) {
        type->stem = lexer_expect(lexer, TOKEN_WORD);
        if (!lexer_take(lexer, '<')) return type->stem;
        type->next_member = 0;
        type->member_count = lexer_count(lexer, PTX_MAX_DECLARATIONS, "a number of variables");
        if (!type->member_count) lexer_fail(lexer, "a range of variables is empty");
        lexer_expect(lexer, '>');
    }
    char *name = ARENA_NEW(parser->arena, char, type->stem.length + 11);
    int length =
        sprintf(name, "%.*s%" PRIu32, (int)type->stem.length, type->stem.text, type->next_member++);
    return (struct token){.kind = TOKEN_WORD, .text = name, .length = (size_t)length};
}

bool declaration_continues(struct parser *parser, const struct declared_type *type) {
    return type->next_member < type->member_count || lexer_take(&parser->lexer, ',');
}

struct declarator declaration_name(struct parser *parser, struct declared_type *type) {
    struct lexer *lexer = &parser->lexer;
    struct declarator declarator = {.name = read_name(parser, type)};
    parser_count_declaration(parser);
    uint64_t counts[PTX_MAX_DIMENSIONS + 1];
    while (lexer_take(lexer, '[')) {
        if (declarator.levels == PTX_MAX_DIMENSIONS)
            lexer_refuse(lexer, "an array has more than %d dimensions", PTX_MAX_DIMENSIONS);
        counts[declarator.levels++] = lexer->token.kind == ']' ? 0 : lexer_expression(lexer).bits;
        lexer_expect(lexer, ']');
    }
    if (type->vector > 1) counts[declarator.levels++] = type->vector;
    uint64_t scalar_size = ptx_type_bits(type->type) / 8, size = scalar_size;
    declarator.strides[declarator.levels] = size;
    for (unsigned level = declarator.levels; level--;) {
        if (__builtin_mul_overflow(size, counts[level], &size) || size > PTX_MAX_VARIABLE_BYTES)
            lexer_fail(lexer, "`%.*s` is above the limit of %" PRIu64 " bytes",
                       TOKEN_TEXT(declarator.name), PTX_MAX_VARIABLE_BYTES);
        declarator.strides[level] = size;
    }
    declarator.variable = (struct ptx_variable){
        .name = arena_string(parser->arena, declarator.name.text, declarator.name.length),
        .space = type->space,
        .size = size,
        .alignment = type->alignment ? type->alignment : scalar_size * type->vector,
        .element_size = scalar_size * type->vector,
        .module = parser->module,
        .managed = type->managed,
        .opaque = type->opaque,
        .type = type->type,
    };
    return declarator;
}

struct initialiser {
    struct parser *parser;
    enum ptx_type type;
    struct declarator *declarator;
    uint8_t *bytes;
    uint64_t size, capacity;
};

static void store(struct initialiser *initialiser, uint64_t offset, uint64_t bits) {
    struct parser *parser = initialiser->parser;
    uint64_t size = ptx_type_bits(initialiser->type) / 8, end = offset + size;
    parser->source->initial_bytes += end - min_u64(end, initialiser->size);
    if (parser->source->initial_bytes > PTX_MAX_INITIAL_BYTES)
        lexer_refuse(&parser->lexer, "initialisers are above the limit of %d bytes",
                     PTX_MAX_INITIAL_BYTES);
    if (end > initialiser->capacity) {
        initialiser->capacity = end * 2;
        uint8_t *grown = ARENA_NEW(parser->arena, uint8_t, initialiser->capacity);
        if (initialiser->size) memcpy(grown, initialiser->bytes, initialiser->size);
        initialiser->bytes = grown;
    }
    memcpy(initialiser->bytes + offset, &bits, min_u64(size, sizeof bits));
    initialiser->size = max_u64(initialiser->size, end);
}

// name or generic(name), which are the same address here, with an optional offset.
static struct ptx_relocation read_address(struct parser *parser, uint64_t offset) {
    struct lexer *lexer = &parser->lexer;
    struct token name = lexer_expect(lexer, TOKEN_WORD);
    if (token_is(&name, "generic") && lexer_take(lexer, '(')) {
        name = lexer_expect(lexer, TOKEN_WORD);
        lexer_expect(lexer, ')');
    }
    const struct symbol *symbol = parser_find_symbol(parser, name);
    if (!symbol) lexer_fail(lexer, "`%.*s` is not declared", TOKEN_TEXT(name));
    struct ptx_program *program = &parser->source->program;
    if (symbol->kind == PTX_FUNCTION) {
        source_of_function(program->functions.items[symbol->index])->address_taken = true;
    } else {
        enum ptx_space space = program->variables.items[symbol->index]->space;
        if (space != PTX_GLOBAL && space != PTX_CONST)
            lexer_fail(lexer, "`%.*s` has no fixed address", TOKEN_TEXT(name));
    }
    struct ptx_operand target = {.kind = symbol->kind, .bits = 64, .index = symbol->index};
    if (lexer->token.kind == '+' || lexer->token.kind == '-')
        target.value = (int64_t)lexer_expression(lexer).bits;
    return (struct ptx_relocation){.offset = offset, .target = target};
}

static void add_relocation(struct initialiser *initialiser, struct ptx_relocation relocation) {
    struct ptx_variable *variable = &initialiser->declarator->variable;
    if (variable->size && relocation.offset + 8 > variable->size)
        lexer_fail(&initialiser->parser->lexer, "an address runs past the end of `%s`",
                   variable->name);
    parser_count_declaration(initialiser->parser);
    LIST_PUSH(initialiser->parser->arena, &variable->relocations, relocation);
}

// A pointer in a packed structure is written as its eight bytes: 0xFF(p), 0xFF00(p) and so on.
static uint64_t read_masked_byte(struct initialiser *initialiser, uint64_t offset, uint64_t mask) {
    struct lexer *lexer = &initialiser->parser->lexer;
    unsigned byte = mask ? __builtin_ctzll(mask) / 8 : 0;
    if (mask != UINT64_C(0xff) << 8 * byte) lexer_fail(lexer, "a mask must select one byte");
    if (lexer->token.kind != TOKEN_WORD) return (lexer_expression(lexer).bits & mask) >> 8 * byte;
    struct ptx_relocation relocation = read_address(initialiser->parser, offset);
    const struct ptx_variable *variable = &initialiser->declarator->variable;
    size_t count = variable->relocations.count;
    if (byte == 0)
        add_relocation(initialiser, relocation);
    else if (!count || variable->relocations.items[count - 1].offset + byte != offset)
        lexer_refuse(lexer, "Heddle needs the bytes of an address whole and in order");
    return 0;
}

static void read_scalar(struct initialiser *initialiser, uint64_t offset) {
    struct lexer *lexer = &initialiser->parser->lexer;
    unsigned bits = ptx_type_bits(initialiser->type);
    uint64_t value = 0;
    if (lexer->token.kind == TOKEN_WORD && !token_is(&lexer->token, "WARP_SZ")) {
        if (bits != 64)
            lexer_refuse(lexer, "Heddle needs 64 bits for an address in an initialiser");
        add_relocation(initialiser, read_address(initialiser->parser, offset));
    } else {
        struct literal literal = lexer_expression(lexer);
        value = literal_bits(literal, ptx_type_is_float(initialiser->type), min_u64(bits, 64));
        if (lexer_take(lexer, '(')) {
            value = read_masked_byte(initialiser, offset, literal.bits);
            lexer_expect(lexer, ')');
        }
    }
    store(initialiser, offset, value);
}

// Returns the offset after the last value that is given. Unlike C, ptxas does not pad a short row.
static uint64_t read_level(struct initialiser *initialiser, unsigned level, uint64_t offset) {
    struct lexer *lexer = &initialiser->parser->lexer;
    const struct declarator *declarator = initialiser->declarator;
    if (level == declarator->levels) {
        read_scalar(initialiser, offset);
        return offset + declarator->strides[level];
    }
    lexer_expect(lexer, '{');
    bool unsized = level == 0 && !declarator->strides[0] && declarator->strides[1];
    uint64_t declared = 0, room = unsized ? PTX_MAX_VARIABLE_BYTES : declarator->strides[level];
    while (lexer->token.kind != '}') {
        if (declared >= room)
            lexer_fail(lexer, "`%s` has too many initial values", declarator->variable.name);
        offset = read_level(initialiser, level + 1, offset);
        declared += declarator->strides[level + 1];
        if (!lexer_take(lexer, ',')) break;
    }
    lexer_expect(lexer, '}');
    return unsized ? declared : offset;
}

void declaration_initialiser(struct parser *parser, const struct declared_type *type,
                             struct declarator *declarator) {
    if (!lexer_take(&parser->lexer, '=')) return;
    struct ptx_variable *variable = &declarator->variable;
    if (type->opaque) {
        skip_until(&parser->lexer, '}');
        return;
    }
    if (type->space != PTX_GLOBAL && type->space != PTX_CONST)
        lexer_fail(&parser->lexer, "only .global and .const variables can be initialised");
    struct initialiser initialiser = {
        .parser = parser, .type = type->type, .declarator = declarator};
    uint64_t end = read_level(&initialiser, 0, 0);
    FOR_EACH_ITEM (relocation, &variable->relocations) end = max_u64(end, relocation->offset + 8);
    if (!variable->size) variable->size = end;
    variable->initial = initialiser.bytes;
    variable->initial_size = initialiser.size;
}
