// Scans the top level of each text and links the names that it declares.
#include "ptx/parser.h"

#include <stdlib.h>

void parser_start(struct parser *parser, struct ptx_program *program, uint32_t module,
                  struct error *error) {
    const struct ptx_text *text = &program->texts.items[module];
    *parser = (struct parser){
        .lexer = {.end = text->bytes + text->length, .line = 1, .error = error},
        .source = (struct program_source *)program,
        .arena = &program->arena,
        .module = module,
    };
}

const struct symbol *parser_find_symbol(const struct parser *parser, struct token name) {
    return map_get(&parser->source->modules[parser->module].symbols, name.text, name.length);
}

void parser_count_declaration(struct parser *parser) {
    if (++parser->source->declaration_count > PTX_MAX_DECLARATIONS)
        lexer_refuse(&parser->lexer, "the program has more than %d declarations",
                     PTX_MAX_DECLARATIONS);
}

uint32_t parser_add_variable(struct parser *parser, struct ptx_variable *variable) {
    struct ptx_program *program = &parser->source->program;
    LIST_PUSH(parser->arena, &program->variables, variable);
    return program->variables.count - 1;
}

void parser_skip_pragma(struct parser *parser) {
    do lexer_expect(&parser->lexer, TOKEN_STRING);
    while (lexer_take(&parser->lexer, ','));
    lexer_expect(&parser->lexer, ';');
}

static struct symbol *new_symbol(struct parser *parser, enum ptx_operand_kind kind) {
    struct ptx_program *program = &parser->source->program;
    struct symbol *symbol = ARENA_NEW(parser->arena, struct symbol, 1);
    *symbol = (struct symbol){.kind = kind, .linkage = LINK_EXTERN};
    if (kind == PTX_VARIABLE) {
        symbol->index =
            parser_add_variable(parser, ARENA_NEW(parser->arena, struct ptx_variable, 1));
        return symbol;
    }
    symbol->index = program->functions.count;
    LIST_PUSH(parser->arena, &program->functions,
              &ARENA_NEW(parser->arena, struct function_source, 1)->function);
    return symbol;
}

static struct symbol *declare(struct parser *parser, struct token name, enum ptx_operand_kind kind,
                              enum linkage linkage) {
    struct program_source *source = parser->source;
    void **local =
        map_slot(parser->arena, &source->modules[parser->module].symbols, name.text, name.length);
    void **exported = linkage == LINK_STATIC
                          ? local
                          : map_slot(parser->arena, &source->exported, name.text, name.length);
    if (!*local) *local = *exported ? *exported : new_symbol(parser, kind);
    if (!*exported) *exported = *local;
    struct symbol *symbol = *local;
    if (symbol->kind != kind)
        lexer_fail(&parser->lexer, "`%.*s` is both a function and a variable", TOKEN_TEXT(name));
    return symbol;
}

// Whether this definition is the one to keep: a strong one replaces a weak one.
static bool define(struct parser *parser, struct symbol *symbol, struct token name,
                   enum linkage linkage) {
    if (symbol->linkage != LINK_EXTERN && linkage == LINK_WEAK) return false;
    if (symbol->linkage != LINK_EXTERN && symbol->linkage != LINK_WEAK)
        lexer_fail(&parser->lexer, "`%.*s` is defined twice", TOKEN_TEXT(name));
    symbol->linkage = linkage;
    void **slot = map_slot(parser->arena, &parser->source->defined, name.text, name.length);
    if (!*slot || linkage != LINK_STATIC) *slot = symbol;
    return true;
}

static void read_variables(struct parser *parser, enum ptx_space space, enum linkage linkage) {
    struct declared_type type = declaration_type(parser, space);
    do {
        struct declarator declarator = declaration_name(parser, &type);
        struct symbol *symbol = declare(parser, declarator.name, PTX_VARIABLE, linkage);
        struct ptx_variable *variable = parser->source->program.variables.items[symbol->index];
        if (!variable->name) {
            *variable = declarator.variable;
            variable->external = true;
        }
        if (variable->space != space)
            lexer_fail(&parser->lexer, "`%s` is declared in two state spaces", variable->name);
        uint64_t alignment = max_u64(variable->alignment, declarator.variable.alignment);
        declaration_initialiser(parser, &type, &declarator);
        if (linkage != LINK_EXTERN && define(parser, symbol, declarator.name, linkage))
            *variable = declarator.variable;
        variable->alignment = alignment;
    } while (declaration_continues(parser, &type));
    lexer_expect(&parser->lexer, ';');
}

// These need memory before any body is parsed. The body finds them by their place in the text.
static void read_static_variables(struct parser *parser) {
    enum ptx_space space = spelling_take(parser, SPELLS_SPACE);
    if (!space) spelling_refuse(parser, "directive", parser->lexer.token);
    struct declared_type type = declaration_type(parser, space);
    do {
        struct declarator declarator = declaration_name(parser, &type);
        declaration_initialiser(parser, &type, &declarator);
        struct symbol *symbol = new_symbol(parser, PTX_VARIABLE);
        *parser->source->program.variables.items[symbol->index] = declarator.variable;
        *map_slot(parser->arena, &parser->source->statics, (const void *)&declarator.name.text,
                  sizeof declarator.name.text) = symbol;
    } while (declaration_continues(parser, &type));
}

static void skip_block(struct parser *parser) {
    if (parser->lexer.token.kind != '{') lexer_unexpected(&parser->lexer, "`{`");
    for (size_t depth = 0; !lexer_skip_block(&parser->lexer, &depth);)
        read_static_variables(parser);
}

static variable_list read_parameters(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    variable_list list = {0};
    if (!lexer_take(lexer, '(') || lexer_take(lexer, ')')) return list;
    do {
        bool in_register = lexer_take_text(lexer, ".reg");
        if (!in_register && !lexer_take_text(lexer, ".param")) lexer_unexpected(lexer, "`.param`");
        struct declared_type type = declaration_type(parser, PTX_PARAM);
        struct ptx_variable variable = declaration_name(parser, &type).variable;
        variable.in_register = in_register;
        LIST_PUSH(parser->arena, &list, arena_copy(parser->arena, &variable, 1, sizeof variable));
    } while (lexer_take(lexer, ','));
    lexer_expect(lexer, ')');
    return list;
}

static void lay_out_arguments(struct parser *parser, struct function_source *kernel) {
    uint64_t end = 0;
    FOR_EACH_ITEM (item, &kernel->parameters) {
        struct ptx_variable *parameter = *item;
        parameter->offset = round_up(end, parameter->alignment);
        end = parameter->offset + parameter->size;
        if (end > PTX_MAX_ARGUMENT_BYTES)
            lexer_fail(&parser->lexer, "a kernel's arguments are above the limit of %d bytes",
                       PTX_MAX_ARGUMENT_BYTES);
    }
    kernel->function.argument_bytes = end;
}

// `...` becomes an array without a size. Giving it one lets later passes treat it as any other.
static void size_variadic_parameter(struct function_source *source) {
    if (!source->parameters.count) return;
    struct ptx_variable *last = source->parameters.items[source->parameters.count - 1];
    source->function.variadic = !last->size;
    if (source->function.variadic) last->size = PTX_MAX_VARIADIC_BYTES;
}

static void read_shape(struct lexer *lexer, uint32_t shape[3]) {
    shape[1] = shape[2] = 1;
    unsigned axis = 0;
    do shape[axis++] = lexer_count(lexer, INT32_MAX, "a size");
    while (axis < 3 && lexer_take(lexer, ','));
}

static void read_function_directive(struct parser *parser, struct function_source *source) {
    struct lexer *lexer = &parser->lexer;
    struct ptx_function *function = &source->function;
    struct token directive = lexer_expect(lexer, TOKEN_SUFFIX);
    uint32_t unused[3];
    if (token_is(&directive, ".maxntid")) {
        read_shape(lexer, function->max_threads);
    } else if (token_is(&directive, ".reqntid")) {
        read_shape(lexer, function->required_threads);
    } else if (token_is(&directive, ".minnctapersm")) {
        lexer_count(lexer, INT32_MAX, "a number of blocks");
    } else if (token_is(&directive, ".maxnreg")) {
        function->max_registers = lexer_count(lexer, INT32_MAX, "a number of registers");
    } else if (token_is(&directive, ".pragma")) {
        parser_skip_pragma(parser);
    } else if (token_is(&directive, ".reqnctapercluster")) {
        read_shape(lexer, function->cluster);
    } else if (token_is(&directive, ".explicitcluster")) {
        function->needs_cluster = true;
    } else if (token_is(&directive, ".blocksareclusters")) {
        function->blocks_are_clusters = true;
    } else if (token_is(&directive, ".maxclusterrank")) {
        read_shape(lexer, function->most_cluster_blocks);
    } else if (token_is(&directive, ".maxnctapersm") || token_is(&directive, ".abi_preserve") ||
               token_is(&directive, ".abi_preserve_control")) {
        read_shape(lexer, unused);
    } else if (!token_is(&directive, ".noreturn")) {
        spelling_refuse(parser, "directive", directive);
    }
}

static void read_function(struct parser *parser, bool is_kernel, enum linkage linkage) {
    struct lexer *lexer = &parser->lexer;
    struct function_source source = {
        .function = {.module = parser->module, .is_kernel = is_kernel}};
    parser_count_declaration(parser);
    source.function.target = parser->source->modules[parser->module].target;
    source.function.debug = parser->source->modules[parser->module].debug;
    if (!is_kernel) source.returns = read_parameters(parser);
    struct token name = lexer_expect(lexer, TOKEN_WORD);
    source.function.name = arena_string(parser->arena, name.text, name.length);
    source.parameters = read_parameters(parser);
    if (is_kernel)
        lay_out_arguments(parser, &source);
    else
        size_variadic_parameter(&source);
    while (lexer->token.kind == TOKEN_SUFFIX) read_function_directive(parser, &source);

    struct symbol *symbol = declare(parser, name, PTX_FUNCTION, linkage);
    struct function_source *known =
        source_of_function(parser->source->program.functions.items[symbol->index]);
    bool replaces = !known->function.name;
    if (!lexer_take(lexer, ';')) {
        replaces = define(parser, symbol, name, linkage == LINK_EXTERN ? LINK_VISIBLE : linkage);
        source.function.defined = true;
        source.start = lexer->token.text;
        source.line = lexer->line;
        skip_block(parser);
        source.end = lexer->token.text;
    }
    source.address_taken = known->address_taken;
    if (replaces) *known = source;
}

static struct function_source *read_function_name(struct parser *parser) {
    struct token name = lexer_expect(&parser->lexer, TOKEN_WORD);
    const struct symbol *symbol = parser_find_symbol(parser, name);
    if (!symbol || symbol->kind != PTX_FUNCTION)
        lexer_fail(&parser->lexer, "`%.*s` is not a function", TOKEN_TEXT(name));
    return source_of_function(parser->source->program.functions.items[symbol->index]);
}

static void read_alias(struct parser *parser) {
    struct function_source *alias = read_function_name(parser);
    lexer_expect(&parser->lexer, ',');
    struct function_source copy = *read_function_name(parser);
    lexer_expect(&parser->lexer, ';');
    copy.function.name = alias->function.name;
    copy.address_taken = alias->address_taken;
    *alias = copy;
}

static void read_target(struct parser *parser) {
    struct ptx_module *module = &parser->source->modules[parser->module];
    do {
        struct token word = lexer_expect(&parser->lexer, TOKEN_WORD);
        if (token_is(&word, "map_f64_to_f32")) spelling_refuse(parser, "target", word);
        module->debug |= token_is(&word, "debug");
        if (word.length < 3 || memcmp(word.text, "sm_", 3) != 0) continue;
        unsigned target = 0;
        for (size_t i = 3; i < word.length && i < 8 && is_digit(word.text[i]); i++)
            target = target * 10 + (word.text[i] - '0');
        module->target = target;
    } while (lexer_take(&parser->lexer, ','));
}

static enum linkage read_linkage(struct lexer *lexer) {
    if (lexer_take_text(lexer, ".visible")) return LINK_VISIBLE;
    if (lexer_take_text(lexer, ".extern")) return LINK_EXTERN;
    if (lexer_take_text(lexer, ".weak") || lexer_take_text(lexer, ".common")) return LINK_WEAK;
    return LINK_STATIC;
}

static void read_definition(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    enum linkage linkage = read_linkage(lexer);
    if (lexer->token.kind != TOKEN_SUFFIX) lexer_unexpected(lexer, "a directive");
    bool is_kernel = lexer_take_text(lexer, ".entry");
    if (is_kernel || lexer_take_text(lexer, ".func")) {
        read_function(parser, is_kernel, linkage);
        return;
    }
    struct token directive = lexer->token;
    enum ptx_space space = spelling_take(parser, SPELLS_SPACE);
    if (space != PTX_GLOBAL && space != PTX_CONST && space != PTX_SHARED)
        spelling_refuse(parser, "module-level directive", directive);
    read_variables(parser, space, linkage);
}

static void read_directive(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    if (lexer_take_text(lexer, ".version")) {
        lexer_expect(lexer, TOKEN_NUMBER);
    } else if (lexer_take_text(lexer, ".target")) {
        read_target(parser);
    } else if (lexer_take_text(lexer, ".address_size")) {
        if (lexer_count(lexer, 64, "an address size") != 64)
            lexer_refuse(lexer, "Heddle runs only 64-bit programs");
    } else if (lexer_take_text(lexer, ".file")) {
        position_read_file(parser);
    } else if (lexer_take_text(lexer, ".section")) {
        lexer_advance(lexer);
        skip_block(parser);
    } else if (lexer_take_text(lexer, ".pragma")) {
        parser_skip_pragma(parser);
    } else if (lexer_take_text(lexer, ".alias")) {
        read_alias(parser);
    } else if (!lexer_take(lexer, ';')) {
        read_definition(parser);
    }
}

// Parameters are numbered once every variable at module scope is.
static void number_parameters(struct parser *parser) {
    struct ptx_program *program = &parser->source->program;
    program->module_variable_count = program->variables.count;
    FOR_EACH_ITEM (item, &program->functions) {
        struct ptx_function *function = *item;
        FOR_EACH_ITEM (variable, &source_of_function(function)->parameters)
            LIST_PUSH(parser->arena, &function->parameters, parser_add_variable(parser, *variable));
        FOR_EACH_ITEM (variable, &source_of_function(function)->returns)
            LIST_PUSH(parser->arena, &function->returns, parser_add_variable(parser, *variable));
    }
}

static void read_directives(struct parser *parser) {
    const struct ptx_program *program = &parser->source->program;
    const struct ptx_text *text = &program->texts.items[parser->module];
    if (text->length > PTX_MAX_TEXT_BYTES)
        lexer_refuse(&parser->lexer, "%zu bytes of PTX are above the limit of %d", text->length,
                     PTX_MAX_TEXT_BYTES);
    while (parser->lexer.end > text->bytes && !parser->lexer.end[-1]) parser->lexer.end--;
    lexer_seek(&parser->lexer, text->bytes, 1);
    while (parser->lexer.token.kind != TOKEN_END) read_directive(parser);
    if (parser->module + 1 == program->texts.count) number_parameters(parser);
}

static bool read_module(struct ptx_program *program, uint32_t module, struct error *error) {
    struct parser parser;
    parser_start(&parser, program, module, error);
    if (setjmp(parser.lexer.escape)) return false;
    read_directives(&parser);
    return true;
}

struct ptx_program *ptx_program_read(const struct ptx_text *texts, size_t count,
                                     struct error *error) {
    struct program_source *source = allocate_zeroed(1, sizeof *source);
    struct ptx_program *program = &source->program;
    source->modules = ARENA_NEW(&program->arena, struct ptx_module, count);
    spellings_fill(&program->arena, &source->spellings);
    for (size_t i = 0; i < count; i++) LIST_PUSH(&program->arena, &program->texts, texts[i]);
    for (size_t i = 0; i < count; i++) {
        if (read_module(program, i, error)) continue;
        ptx_program_free(program);
        return NULL;
    }
    return program;
}

void ptx_program_free(struct ptx_program *program) {
    if (!program) return;
    arena_release(&program->arena);
    free(program);
}

static const struct symbol *find_defined(const struct ptx_program *program, const char *name) {
    return map_get(&((const struct program_source *)program)->defined, name, strlen(name));
}

struct ptx_function *ptx_find_kernel(const struct ptx_program *program, const char *name) {
    const struct symbol *symbol = find_defined(program, name);
    if (!symbol || symbol->kind != PTX_FUNCTION) return NULL;
    struct ptx_function *function = program->functions.items[symbol->index];
    return function->is_kernel ? function : NULL;
}

int64_t ptx_find_variable(const struct ptx_program *program, const char *name) {
    const struct symbol *symbol = find_defined(program, name);
    return symbol && symbol->kind == PTX_VARIABLE ? (int64_t)symbol->index : -1;
}
