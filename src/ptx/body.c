// A function's body: statements, nested scopes, registers and labels.
#include "ptx/body.h"

#include <stdlib.h>

static void count_names(struct body_parser *parser, size_t more) {
    parser->name_count += more;
    if (parser->name_count + parser->locations.resolved.count > PTX_MAX_NAMES)
        lexer_refuse(&parser->parser.lexer,
                     "a function has more than %d names, scopes and locations", PTX_MAX_NAMES);
}

static struct binding *bind_in(struct body_parser *parser, struct map *map, struct token name,
                               struct binding binding) {
    count_names(parser, 1);
    void **slot = map_slot(&parser->scratch, map, name.text, name.length);
    if (*slot) lexer_fail(&parser->parser.lexer, "`%.*s` is declared twice", TOKEN_TEXT(name));
    *slot = arena_copy(&parser->scratch, &binding, 1, sizeof binding);
    return *slot;
}

static struct binding *bind_name(struct body_parser *parser, struct token name,
                                 struct binding binding) {
    return bind_in(parser, &parser->scope->names, name, binding);
}

// The declaration %r<n> that covers a name such as %r12.
static const struct binding *find_range(const struct scope *scope, struct token name) {
    uint64_t number = 0, scale = 1;
    for (size_t length = name.length - 1; length && is_digit(name.text[length]); length--) {
        number += (name.text[length] - '0') * scale;
        if ((scale *= 10) > UINT64_C(10) * UINT32_MAX) break;
        const struct binding *range = map_get(&scope->ranges, name.text, length);
        if (range && number < range->count) return range;
    }
    return NULL;
}

struct binding *body_find(struct body_parser *parser, struct token name) {
    for (struct scope *scope = parser->scope; scope; scope = scope->outer) {
        struct binding *binding = map_get(&scope->names, name.text, name.length);
        if (binding) return binding;
        const struct binding *range = scope->ranges.count ? find_range(scope, name) : NULL;
        if (range) return bind_in(parser, &scope->names, name, *range);
    }
    return NULL;
}

struct ptx_operand body_register(struct body_parser *parser, struct binding *binding,
                                 unsigned part) {
    uint8_t bits = min_u64(binding->bits, 64);
    if (!binding->used) {
        binding->used = true;
        binding->index = parser->body.register_bits.count;
        if (binding->index >= PTX_MAX_REGISTERS)
            lexer_refuse(&parser->parser.lexer, "a function uses more than %d registers",
                         PTX_MAX_REGISTERS);
        for (unsigned i = 0; i < binding->vector * binding->bits / bits; i++)
            LIST_PUSH(&parser->scratch, &parser->body.register_bits, bits);
    }
    return (struct ptx_operand){.kind = PTX_REGISTER, .bits = bits, .index = binding->index + part};
}

void body_allocate_operands(struct body_parser *parser, struct ptx_instruction *instruction,
                            size_t result_count, size_t source_count) {
    struct program_source *program = parser->parser.source;
    program->operand_count += result_count + source_count;
    if (++program->instruction_count > PTX_MAX_PROGRAM_INSTRUCTIONS ||
        program->operand_count > PTX_MAX_PROGRAM_OPERANDS)
        lexer_refuse(&parser->parser.lexer,
                     "the program has more than %d instructions or %d operands",
                     PTX_MAX_PROGRAM_INSTRUCTIONS, PTX_MAX_PROGRAM_OPERANDS);
    instruction->results =
        ARENA_NEW(parser->parser.arena, struct ptx_operand, result_count + source_count);
    instruction->sources = instruction->results + result_count;
    instruction->result_count = result_count;
    instruction->source_count = source_count;
}

void body_use_label(struct body_parser *parser, struct ptx_operand *operand, struct token name,
                    struct scope *scope) {
    count_names(parser, 1);
    operand->kind = PTX_LABEL;
    operand->bits = 32;
    LIST_PUSH(&parser->scratch, &parser->label_uses,
              (struct label_use){operand, name, scope, parser->parser.lexer.line});
}

static void read_registers(struct body_parser *parser) {
    struct lexer *lexer = &parser->parser.lexer;
    struct declared_type type = declaration_type(&parser->parser, PTX_GENERIC);
    struct binding binding = {
        .kind = BINDS_REGISTER, .bits = ptx_type_bits(type.type), .vector = type.vector};
    if (binding.bits == 128 && binding.vector > 1) lexer_fail(lexer, "a .b128 cannot be a vector");
    do {
        struct token name = lexer_expect(lexer, TOKEN_WORD);
        bool is_range = lexer_take(lexer, '<');
        if (is_range) {
            binding.count = lexer_count(lexer, UINT32_MAX, "a number of registers");
            lexer_expect(lexer, '>');
        }
        bind_in(parser, is_range ? &parser->scope->ranges : &parser->scope->names, name, binding);
    } while (lexer_take(lexer, ','));
    lexer_expect(lexer, ';');
}

static uint32_t add_variable(struct body_parser *parser, const struct declarator *declarator) {
    struct parser *outer = &parser->parser;
    const struct ptx_variable *variable = &declarator->variable;
    if (variable->space != PTX_GLOBAL && variable->space != PTX_CONST)
        return parser_add_variable(outer, arena_copy(outer->arena, variable, 1, sizeof *variable));
    const struct symbol *symbol =
        map_get(&outer->source->statics, (const void *)&declarator->name.text,
                sizeof declarator->name.text);
    if (!symbol)
        lexer_refuse(&outer->lexer, "the declaration of `%s` must start a line", variable->name);
    return symbol->index;
}

static void read_variables(struct body_parser *parser, enum ptx_space space) {
    struct declared_type type = declaration_type(&parser->parser, space);
    do {
        struct declarator declarator = declaration_name(&parser->parser, &type);
        declaration_initialiser(&parser->parser, &type, &declarator);
        uint32_t index = add_variable(parser, &declarator);
        bind_name(parser, declarator.name,
                  (struct binding){.kind = BINDS_VARIABLE, .index = index});
        LIST_PUSH(&parser->scratch, &parser->body.variables, index);
    } while (declaration_continues(&parser->parser, &type));
    lexer_expect(&parser->parser.lexer, ';');
}

static void read_directive(struct body_parser *parser) {
    struct lexer *lexer = &parser->parser.lexer;
    if (lexer_take_text(lexer, ".loc")) {
        position_read_location(&parser->parser, &parser->scratch, &parser->locations);
        count_names(parser, 0);
    } else if (lexer_take_text(lexer, ".reg")) {
        read_registers(parser);
    } else if (lexer_take_text(lexer, ".pragma")) {
        parser_skip_pragma(&parser->parser);
    } else {
        enum ptx_space space = spelling_take(&parser->parser, SPELLS_SPACE);
        if (!space) spelling_refuse(&parser->parser, "directive", lexer->token);
        read_variables(parser, space);
    }
}

static void read_label(struct body_parser *parser, struct token name) {
    struct lexer *lexer = &parser->parser.lexer;
    struct binding binding = {
        .kind = BINDS_LABEL, .index = parser->body.instructions.count, .scope = parser->scope};
    if (lexer_take_text(lexer, ".branchtargets")) {
        binding.kind = BINDS_BRANCH_TABLE;
        struct declared_type names = {0};
        do {
            count_names(parser, 1);
            LIST_PUSH(&parser->scratch, &binding.labels,
                      declaration_name(&parser->parser, &names).name);
        } while (declaration_continues(&parser->parser, &names));
        lexer_expect(lexer, ';');
    } else if (lexer_take_text(lexer, ".callprototype") || lexer_take_text(lexer, ".calltargets")) {
        // The call's own operands say as much.
        binding.kind = BINDS_PROTOTYPE;
        while (lexer->token.kind != ';' && lexer->token.kind != TOKEN_END) lexer_advance(lexer);
        lexer_expect(lexer, ';');
    }
    bind_name(parser, name, binding);
}

static void add_instruction(struct body_parser *parser, struct ptx_instruction instruction) {
    struct ptx_body *body = &parser->body;
    if (body->instructions.count == PTX_MAX_INSTRUCTIONS)
        lexer_refuse(&parser->parser.lexer, "a function has more than %d instructions",
                     PTX_MAX_INSTRUCTIONS);
    instruction.position = parser->locations.current;
    instruction.position.ptx_line = parser->statement_line;
    LIST_PUSH(&parser->scratch, &body->instructions, instruction);
}

struct ptx_operand body_temporary(struct body_parser *parser, unsigned bits) {
    struct binding binding = {.kind = BINDS_REGISTER, .bits = bits, .vector = 1};
    return body_register(parser, &binding, 0);
}

void body_emit(struct body_parser *parser, struct ptx_form form, const struct ptx_operand *operands,
               size_t result_count, size_t source_count) {
    struct ptx_instruction instruction = {.form = form, .guard = parser->guard};
    instruction.form.vector = 1;
    body_allocate_operands(parser, &instruction, result_count, source_count);
    for (size_t i = 0; i < result_count + source_count; i++) {
        instruction.results[i] = operands[i];
        instruction.results[i].group = i;
    }
    add_instruction(parser, instruction);
}

// A .reg parameter is a .param variable that is loaded on entry, or stored before each ret.
static void copy_register_parameter(struct body_parser *parser, uint32_t index, bool stores) {
    const struct ptx_variable *variable = parser->parser.source->program.variables.items[index];
    if (!variable->in_register) return;
    struct binding *binding =
        map_get(&parser->outermost->names, variable->name, strlen(variable->name));
    struct ptx_form form = {.opcode = stores ? PTX_OP_ST : PTX_OP_LD, .space = PTX_PARAM};
    form.types[0] = binding->bits == 128 ? PTX_B64 : variable->type;
    for (uint64_t part = 0, offset = 0; offset < variable->size; part++) {
        struct ptx_operand operands[2];
        operands[stores] = body_register(parser, binding, part);
        operands[!stores] = (struct ptx_operand){
            .kind = PTX_VARIABLE, .bits = 64, .index = index, .value = (int64_t)offset};
        body_emit(parser, form, operands, !stores, 1 + stores);
        offset += operands[stores].bits / 8;
    }
}

static void finish_instruction(struct body_parser *parser, struct ptx_instruction instruction) {
    if (instruction.form.opcode == PTX_OP_RET)
        FOR_EACH_ITEM (index, &parser->function->returns)
            copy_register_parameter(parser, *index, true);
    add_instruction(parser, instruction);
    parser->guard = (struct ptx_operand){0};
}

static void read_instruction_or_label(struct body_parser *parser) {
    struct lexer *lexer = &parser->parser.lexer;
    parser->statement_line = lexer->line;
    if (lexer_take(lexer, '@')) parser->guard = operand_read_guard(parser);
    if (lexer->token.kind != TOKEN_WORD) lexer_unexpected(lexer, "an instruction");
    struct token word = lexer_expect(lexer, TOKEN_WORD);
    if (parser->guard.kind == PTX_SINK && lexer_take(lexer, ':')) {
        read_label(parser, word);
        return;
    }
    struct ptx_instruction instruction = {.guard = parser->guard};
    operand_read_instruction(parser, word, &instruction);
    finish_instruction(parser, instruction);
    lexer_expect(lexer, ';');
}

static void open_scope(struct body_parser *parser) {
    count_names(parser, 1);
    struct scope *scope = ARENA_NEW(&parser->scratch, struct scope, 1);
    scope->outer = parser->scope;
    parser->scope = scope;
}

static void read_statements(struct body_parser *parser) {
    struct lexer *lexer = &parser->parser.lexer;
    unsigned depth = 0;
    do {
        if (lexer_take(lexer, '{')) {
            if (++depth > PTX_MAX_NESTING)
                lexer_refuse(lexer, "scopes nest more than %d deep", PTX_MAX_NESTING);
            open_scope(parser);
        } else if (lexer_take(lexer, '}')) {
            depth--;
            parser->scope = parser->scope->outer;
        } else if (lexer->token.kind == TOKEN_SUFFIX) {
            read_directive(parser);
        } else if (!lexer_take(lexer, ';')) {
            read_instruction_or_label(parser);
        }
    } while (depth);
}

// Returns whether any label in use lies after the last instruction.
static bool resolve_labels(struct body_parser *parser) {
    bool reaches_end = false;
    FOR_EACH_ITEM (use, &parser->label_uses) {
        parser->scope = use->scope;
        const struct binding *label = body_find(parser, use->name);
        if (!label || label->kind != BINDS_LABEL) {
            parser->parser.lexer.line = use->line;
            lexer_fail(&parser->parser.lexer, "there is no label `%.*s`", TOKEN_TEXT(use->name));
        }
        use->operand->index = label->index;
        reaches_end |= label->index == parser->body.instructions.count;
    }
    return reaches_end;
}

static bool ends_with_return(const struct ptx_body *body) {
    if (!body->instructions.count) return false;
    const struct ptx_instruction *last = &body->instructions.items[body->instructions.count - 1];
    return last->form.opcode == PTX_OP_RET && last->guard.kind == PTX_SINK;
}

static void bind_parameter(struct body_parser *parser, uint32_t index) {
    const struct ptx_variable *variable = parser->parser.source->program.variables.items[index];
    struct binding binding = {.kind = BINDS_VARIABLE, .index = index};
    unsigned bits = ptx_type_bits(variable->type);
    if (variable->in_register && variable->size != variable->element_size)
        lexer_fail(&parser->parser.lexer, "the register `%s` cannot be an array", variable->name);
    if (variable->in_register)
        binding = (struct binding){
            .kind = BINDS_REGISTER, .bits = bits, .vector = variable->size * 8 / bits};
    bind_name(parser, (struct token){.text = variable->name, .length = strlen(variable->name)},
              binding);
}

static void read_body(struct body_parser *parser, const struct function_source *source) {
    struct lexer *lexer = &parser->parser.lexer;
    lexer->end = source->end;
    lexer_seek(lexer, source->start, source->line);
    parser->carry = (struct binding){.kind = BINDS_REGISTER, .bits = 1, .vector = 1};
    open_scope(parser);
    parser->outermost = parser->scope;
    parser->function = &source->function;
    parser->statement_line = source->line;
    FOR_EACH_ITEM (index, &source->function.parameters) {
        bind_parameter(parser, *index);
        copy_register_parameter(parser, *index, false);
    }
    FOR_EACH_ITEM (index, &source->function.returns) bind_parameter(parser, *index);
    read_statements(parser);
    parser->statement_line = lexer->line;
    if (resolve_labels(parser) || !ends_with_return(&parser->body))
        finish_instruction(parser,
                           (struct ptx_instruction){.form = {.opcode = PTX_OP_RET, .vector = 1}});
}

static bool try_read_body(struct body_parser *parser, const struct function_source *source) {
    if (setjmp(parser->parser.lexer.escape)) return false;
    read_body(parser, source);
    return true;
}

#define MOVE_LIST(arena, list)                                                                     \
    ((list)->items = arena_copy(arena, (list)->items, (list)->count, sizeof *(list)->items),       \
     (list)->capacity = (list)->count)

static struct ptx_body *keep_body(struct arena *arena, struct ptx_body body) {
    MOVE_LIST(arena, &body.instructions);
    MOVE_LIST(arena, &body.register_bits);
    MOVE_LIST(arena, &body.variables);
    return arena_copy(arena, &body, 1, sizeof body);
}

static void add_source_position(struct error *error, struct ptx_position position) {
    if (!position.file) return;
    struct error cause = *error;
    error_set(error, "%s:%u: %s", position.file, position.line, cause.message);
    error->kind = cause.kind;
    error->position.file = position.file;
    error->position.line = position.line;
}

const struct ptx_body *ptx_body_of(struct ptx_program *program, struct ptx_function *function,
                                   struct error *error) {
    if (function->body) return function->body;
    if (!function->defined) {
        error_set(error, "the function `%s` is declared, but no PTX defines it", function->name);
        return NULL;
    }
    struct body_parser *parser = allocate_zeroed(1, sizeof *parser);
    parser_start(&parser->parser, program, function->module, error);
    if (try_read_body(parser, source_of_function(function)))
        function->body = keep_body(&program->arena, parser->body);
    else
        add_source_position(error, parser->locations.current);
    arena_release(&parser->scratch);
    free(parser);
    return function->body;
}
