// An instruction's name and operands, as they are written.
#include "ptx/body.h"
#include "ptx/reach.h"
#include <stdlib.h>

static struct lexer *lexer_of(struct body_parser *parser) {
    return &parser->parser.lexer;
}

// The opcode with all the suffixes that follow it in the text, for a message.
static struct token whole_name(const struct lexer *lexer, struct token opcode) {
    const char *end = opcode.text;
    while (end<lexer->end && * end> ' ' && *end != ';') end++;
    opcode.length = end - opcode.text;
    return opcode;
}

static bool append(uint8_t *list, size_t capacity, uint8_t value) {
    uint8_t *free_slot = memchr(list, 0, capacity);
    if (free_slot) *free_slot = value;
    return free_slot;
}

static bool add_suffix(struct ptx_form *form, struct spelling suffix) {
    if (suffix.kind == SPELLS_TYPE) return append(form->types, sizeof form->types, suffix.value);
    if (suffix.kind == SPELLS_VECTOR) {
        form->vector = suffix.value;
        return true;
    }
    if (suffix.kind == SPELLS_MODIFIER && suffix.value == PTX_MOD_SHARED_CLUSTER &&
        !add_suffix(form, (struct spelling){SPELLS_SPACE, PTX_SHARED}))
        return false;
    if (suffix.kind == SPELLS_SPACE) {
        if (form->space == PTX_GENERIC) {
            form->space = suffix.value;
            return true;
        }
        if (suffix.value != PTX_GLOBAL && suffix.value != PTX_SHARED) return false;
        suffix.value = suffix.value == PTX_GLOBAL ? PTX_MOD_GLOBAL : PTX_MOD_SHARED;
    }
    return append(form->modifiers, sizeof form->modifiers, suffix.value);
}

// wgmma has too many shapes to list them as modifiers.
static bool add_warpgroup_shape(struct ptx_form *form, struct token suffix) {
    char text[16] = {0}, *end;
    memcpy(text, suffix.text, min_u64(suffix.length, sizeof text - 1));
    if (form->opcode != PTX_OP_WGMMA || strncmp(text, ".m64n", 5) != 0) return false;
    unsigned long n = strtoul(text + 5, &end, 10), k = *end == 'k' ? strtoul(end + 1, &end, 10) : 0;
    form->n_tiles = n / 8;
    form->k_tiles = k / 8;
    return !*end && n && k && (n | k) % 8 == 0 && n <= 256 && k <= 256;
}

static struct ptx_form read_form(struct body_parser *parser, struct token opcode) {
    struct lexer *lexer = lexer_of(parser);
    const struct spelling *spelling = spelling_of(&parser->parser, opcode);
    bool known = spelling && spelling->kind == SPELLS_OPCODE;
    struct ptx_form form = {.opcode = known ? spelling->value : 0, .vector = 1};
    for (; known && lexer->token.kind == TOKEN_SUFFIX; lexer_advance(lexer)) {
        spelling = spelling_of(&parser->parser, lexer->token);
        known = spelling ? add_suffix(&form, *spelling) : add_warpgroup_shape(&form, lexer->token);
    }
    // st.bulk, and st.async to global memory, are other instructions under the same names.
    if (known && ptx_class_of(&form) == PTX_CLASS_MEMORY &&
        (ptx_has(&form, PTX_MOD_BULK) ||
         ptx_has(&form, PTX_MOD_ASYNC) != ptx_has(&form, PTX_MOD_MBARRIER_COMPLETE_TX_BYTES)))
        lexer_refuse(lexer, "Heddle does not support `%.*s`",
                     TOKEN_TEXT(whole_name(lexer, opcode)));
    if (!known) spelling_refuse(&parser->parser, "instruction", whole_name(lexer, opcode));
    return form;
}

static struct written_operand *add_operand(struct body_parser *parser, struct ptx_operand operand) {
    struct written_instruction *written = &parser->written;
    if (written->operand_count == COUNT_OF(written->operands))
        lexer_refuse(lexer_of(parser), "an instruction has more than %d operands",
                     PTX_MAX_OPERANDS);
    written->operands[written->operand_count] = (struct written_operand){.operand = operand};
    return &written->operands[written->operand_count++];
}

static struct ptx_operand *last_operand(struct body_parser *parser) {
    return &parser->written.operands[parser->written.operand_count - 1].operand;
}

static void add_immediate(struct body_parser *parser, struct literal literal) {
    add_operand(parser, (struct ptx_operand){.kind = PTX_IMMEDIATE})->literal = literal;
}

// .b0, .h10, .b3210 and so on.
static uint16_t read_selector(struct lexer *lexer) {
    struct token suffix = lexer->token;
    bool halves = suffix.text[1] == 'h';
    size_t count = suffix.length - 2;
    if ((!halves && suffix.text[1] != 'b') || count < 1 || count > (halves ? 2 : 4))
        lexer_unexpected(lexer, "an operand");
    unsigned digits = 0;
    for (size_t i = 2; i < suffix.length; i++) {
        unsigned digit = suffix.text[i] - '0';
        if (digit >= (halves ? 4 : 8)) lexer_unexpected(lexer, "an operand");
        digits = digits << 3 | digit;
    }
    lexer_advance(lexer);
    return ptx_selector(halves, count, digits);
}

static unsigned read_element(struct lexer *lexer, unsigned vector) {
    static const char names[] = "xyzwrgba";
    const char *name = lexer->token.length == 2 ? strchr(names, lexer->token.text[1]) : NULL;
    unsigned element = name ? (name - names) % 4 : vector;
    if (element >= vector) lexer_unexpected(lexer, "an element of the vector");
    lexer_advance(lexer);
    return element;
}

static void read_register(struct body_parser *parser, struct binding *binding) {
    struct lexer *lexer = lexer_of(parser);
    unsigned first = 0, count = binding->bits == 128 ? 2 : binding->vector;
    if (binding->vector > 1 && lexer->token.kind == TOKEN_SUFFIX) {
        first = read_element(lexer, binding->vector);
        count = 1;
    }
    for (unsigned i = 0; i < count; i++)
        add_operand(parser, body_register(parser, binding, first + i));
    if (lexer->token.kind == TOKEN_SUFFIX) last_operand(parser)->selector = read_selector(lexer);
}

static bool read_constant_special(struct body_parser *parser, struct token name) {
    static const struct {
        const char *name;
        unsigned value;
    } constants[] = {
        {"%reserved_smem_offset_begin", 0},
        {"%reserved_smem_offset_0", 0},
        {"%reserved_smem_offset_1", 0},
        {"%reserved_smem_offset_end", 0x120},
        {"%reserved_smem_offset_cap", PTX_RESERVED_SHARED_BYTES},
    };
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (!token_is(&name, constants[i].name)) continue;
        add_immediate(parser, (struct literal){LITERAL_UNSIGNED, constants[i].value});
        return true;
    }
    return false;
}

// %tid and its kin hold x, y, z and a zero.
static void read_vector_special(struct body_parser *parser, enum ptx_special x) {
    struct lexer *lexer = lexer_of(parser);
    bool whole = lexer->token.kind != TOKEN_SUFFIX;
    unsigned first = whole ? 0 : read_element(lexer, 4), last = whole ? 3 : first;
    for (unsigned axis = first; axis <= last; axis++)
        if (axis == 3)
            add_immediate(parser, (struct literal){LITERAL_UNSIGNED, 0});
        else
            add_operand(parser, (struct ptx_operand){.kind = PTX_SPECIAL, .index = x + axis});
}

static void read_special(struct body_parser *parser, struct token name) {
    if (read_constant_special(parser, name)) return;
    const struct spelling *special = spelling_of(&parser->parser, name);
    if (special && special->kind == SPELLS_VECTOR_SPECIAL) {
        read_vector_special(parser, special->value);
        return;
    }
    int64_t number = 0;
    struct token stem = name;
    if (stem.length == strlen("%pm0_64") && memcmp(stem.text + 4, "_64", 3) == 0) stem.length = 4;
    for (int scale = 1; !special && scale <= 10 && is_digit(stem.text[stem.length - 1]);
         scale *= 10) {
        number += (stem.text[--stem.length] - '0') * scale;
        if (token_is(&stem, "%envreg") || token_is(&stem, "%pm"))
            special = spelling_of(&parser->parser, stem);
    }
    if (!special || number >= 32) spelling_refuse(&parser->parser, "register", name);
    add_operand(parser, (struct ptx_operand){
                            .kind = PTX_SPECIAL, .index = special->value, .value = number});
}

static bool at_name(const struct lexer *lexer) {
    return lexer->token.kind == TOKEN_WORD && !token_is(&lexer->token, "WARP_SZ");
}

// array[%r+1] becomes a register that holds the element's address.
static struct ptx_operand read_indexed_element(struct body_parser *parser, struct ptx_operand array,
                                               uint64_t size) {
    struct lexer *lexer = lexer_of(parser);
    struct binding *binding = body_find(parser, lexer_expect(lexer, TOKEN_WORD));
    if (!binding || binding->kind != BINDS_REGISTER || binding->bits < 16 || binding->bits > 64)
        lexer_fail(lexer, "an array's index must be a constant or an integer register");
    struct ptx_operand index = body_temporary(parser, 64), address = body_temporary(parser, 64);
    enum ptx_type type = binding->bits == 64 ? PTX_S64 : binding->bits == 32 ? PTX_S32 : PTX_S16;
    body_emit(parser, (struct ptx_form){.opcode = PTX_OP_CVT, .types = {PTX_S64, type}},
              (struct ptx_operand[]){index, body_register(parser, binding, 0)}, 1, 1);
    if (lexer->token.kind != ']') array.value = (int64_t)(lexer_expression(lexer).bits * size);
    array.bits = 64;
    struct ptx_operand scale = {.kind = PTX_IMMEDIATE, .bits = 64, .value = (int64_t)size};
    body_emit(
        parser,
        (struct ptx_form){.opcode = PTX_OP_MAD, .types = {PTX_S64}, .modifiers = {PTX_MOD_LO}},
        (struct ptx_operand[]){address, index, scale, array}, 1, 3);
    return address;
}

static void read_variable(struct body_parser *parser, uint32_t index) {
    struct lexer *lexer = lexer_of(parser);
    const struct ptx_variable *variable = parser->parser.source->program.variables.items[index];
    if (variable->opaque)
        lexer_refuse(lexer, "Heddle does not support texture and surface references, such as `%s`",
                     variable->name);
    struct ptx_operand operand = {.kind = PTX_VARIABLE, .index = index};
    bool is_element = lexer_take(lexer, '[');
    if (is_element) {
        if (at_name(lexer))
            operand = read_indexed_element(parser, operand, variable->element_size);
        else
            operand.value = (int64_t)(lexer_expression(lexer).bits * variable->element_size);
        lexer_expect(lexer, ']');
    }
    add_operand(parser, operand)->is_element = is_element;
}

static void read_named(struct body_parser *parser) {
    struct lexer *lexer = lexer_of(parser);
    struct token name = lexer_expect(lexer, TOKEN_WORD);
    struct binding *binding = body_find(parser, name);
    const struct symbol *symbol = binding ? NULL : parser_find_symbol(&parser->parser, name);
    if (binding && binding->kind == BINDS_REGISTER)
        read_register(parser, binding);
    else if (binding && binding->kind == BINDS_VARIABLE)
        read_variable(parser, binding->index);
    else if (symbol && symbol->kind == PTX_VARIABLE)
        read_variable(parser, symbol->index);
    else if (symbol)
        add_operand(parser, (struct ptx_operand){.kind = PTX_FUNCTION, .index = symbol->index});
    else if (token_is(&name, "_"))
        add_operand(parser, (struct ptx_operand){.kind = PTX_SINK});
    else if (name.text[0] == '%')
        read_special(parser, name);
    else
        lexer_fail(lexer, "`%.*s` is not a declared register or variable", TOKEN_TEXT(name));
}

static void read_offset(struct body_parser *parser) {
    struct lexer *lexer = lexer_of(parser);
    if (lexer->token.kind != '+' && lexer->token.kind != '-') return;
    struct ptx_operand *operand = last_operand(parser);
    struct literal offset = lexer_expression(lexer);
    if (offset.kind >= LITERAL_F32 || operand->bits == 1 ||
        (operand->kind != PTX_REGISTER && operand->kind != PTX_VARIABLE))
        lexer_fail(lexer, "only an integer can be added, and only to a register or variable");
    operand->value = (int64_t)((uint64_t)operand->value + offset.bits);
}

// A sign before a name belongs to the operand; before anything else, to a constant.
static bool take_sign(struct lexer *lexer, int sign) {
    struct token token = lexer->token;
    uint32_t line = lexer->line;
    if (!lexer_take(lexer, sign)) return false;
    if (at_name(lexer)) return true;
    lexer_seek(lexer, token.text, line);
    return false;
}

static void read_value(struct body_parser *parser) {
    struct lexer *lexer = lexer_of(parser);
    bool negated = take_sign(lexer, '!');
    bool minus = parser->written.form.opcode == PTX_OP_VMAD && take_sign(lexer, '-');
    if (!at_name(lexer)) {
        add_immediate(parser, lexer_expression(lexer));
        return;
    }
    read_named(parser);
    read_offset(parser);
    struct ptx_operand *operand = last_operand(parser);
    if (negated && operand->bits != 1) lexer_fail(lexer, "`!` applies only to a predicate");
    operand->negated = negated;
    if (minus) operand->selector |= PTX_SELECTOR_MINUS;
}

static void read_value_or_list(struct body_parser *parser) {
    struct lexer *lexer = lexer_of(parser);
    bool braced = lexer_take(lexer, '{');
    do read_value(parser);
    while (braced && lexer_take(lexer, ','));
    if (braced) lexer_expect(lexer, '}');
}

static void read_group(struct body_parser *parser) {
    struct lexer *lexer = lexer_of(parser);
    struct written_instruction *written = &parser->written;
    struct written_group group = {.first = written->operand_count};
    if (lexer_take(lexer, '[')) {
        group.shape = SHAPE_ADDRESS;
        do read_value_or_list(parser);
        while (lexer_take(lexer, ','));
        lexer_expect(lexer, ']');
    } else {
        read_value_or_list(parser);
        if (written->operand_count - group.first > 1) group.shape = SHAPE_LIST;
        if (lexer_take(lexer, '|')) {
            group.shape = SHAPE_PAIR;
            read_value(parser);
        }
    }
    if (written->group_count == COUNT_OF(written->groups))
        lexer_fail(lexer, "an instruction has too many operands");
    group.count = written->operand_count - group.first;
    written->groups[written->group_count++] = group;
}

struct ptx_operand operand_read_guard(struct body_parser *parser) {
    struct lexer *lexer = lexer_of(parser);
    bool negated = lexer_take(lexer, '!');
    struct binding *binding =
        lexer->token.kind == TOKEN_WORD ? body_find(parser, lexer->token) : NULL;
    if (!binding || binding->kind != BINDS_REGISTER || binding->bits != 1)
        lexer_unexpected(lexer, "a predicate");
    lexer_advance(lexer);
    struct ptx_operand guard = body_register(parser, binding, 0);
    guard.negated = negated;
    return guard;
}

static void read_indexed_branch(struct body_parser *parser, struct ptx_instruction *instruction) {
    struct lexer *lexer = lexer_of(parser);
    read_value(parser);
    struct ptx_operand index = *last_operand(parser);
    if (index.kind == PTX_IMMEDIATE) {
        index.bits = 32;
        index.value = (uint32_t)parser->written.operands[0].literal.bits;
    }
    if (index.bits != 32) lexer_fail(lexer, "`brx` needs a 32-bit register as its index");
    lexer_expect(lexer, ',');
    const struct binding *table = body_find(parser, lexer_expect(lexer, TOKEN_WORD));
    if (!table || table->kind != BINDS_BRANCH_TABLE)
        lexer_fail(lexer, "`brx` needs a .branchtargets list that is declared before it");
    body_allocate_operands(parser, instruction, 0, 1 + table->labels.count);
    instruction->sources[0] = index;
    for (size_t i = 0; i < table->labels.count; i++) {
        body_use_label(parser, &instruction->sources[1 + i], table->labels.items[i], table->scope);
        instruction->sources[1 + i].group = 1;
    }
}

static void read_call_list(struct body_parser *parser, uint8_t group) {
    struct lexer *lexer = lexer_of(parser);
    if (lexer_take(lexer, ')')) return;
    do {
        unsigned first = parser->written.operand_count;
        read_value(parser);
        if (parser->written.operand_count > first + 1)
            lexer_refuse(lexer, "Heddle needs a call's vectors in .param variables");
        struct ptx_operand *operand = last_operand(parser);
        const struct ptx_program *program = &parser->parser.source->program;
        if (operand->kind > PTX_IMMEDIATE
                ? operand->kind != PTX_VARIABLE ||
                      program->variables.items[operand->index]->space != PTX_PARAM
                : operand->bits == 1)
            lexer_fail(lexer, "a call takes registers, constants and .param variables");
        if (operand->value) lexer_fail(lexer, "a call's operand cannot have an offset");
        if (operand->kind != PTX_REGISTER) operand->bits = 64;
        operand->group = group;
    } while (lexer_take(lexer, ','));
    lexer_expect(lexer, ')');
}

// A constant takes the type of the parameter that it is passed for.
static void fit_call_operands(struct body_parser *parser, struct ptx_instruction *call) {
    const struct ptx_program *program = &parser->parser.source->program;
    const struct ptx_function *callee = call->sources[0].kind == PTX_FUNCTION
                                            ? program->functions.items[call->sources[0].index]
                                            : NULL;
    for (uint32_t i = 0; i < call->result_count; i++)
        if (call->results[i].kind == PTX_IMMEDIATE)
            lexer_fail(lexer_of(parser), "a call's result cannot be a constant");
    for (uint32_t i = 1; i < call->source_count; i++) {
        struct ptx_operand *argument = &call->sources[i];
        if (argument->kind == PTX_SINK)
            lexer_fail(lexer_of(parser), "a call's argument cannot be `_`");
        if (argument->kind != PTX_IMMEDIATE) continue;
        struct literal literal = parser->written.operands[call->result_count + i].literal;
        if (!callee && literal.kind == LITERAL_F64)
            lexer_refuse(lexer_of(parser), "Heddle needs an indirect call's doubles in registers");
        enum ptx_type type =
            callee ? program->variables.items[callee->parameters.items[i - 1]]->type : PTX_B64;
        argument->value =
            (int64_t)literal_bits(literal, ptx_type_is_float(type), type == PTX_F32 ? 32 : 64);
    }
}

static void check_callee(struct body_parser *parser, const struct ptx_instruction *call) {
    const struct ptx_operand *callee = &call->sources[0];
    if (callee->kind == PTX_REGISTER && callee->bits == 64) return;
    if (callee->kind != PTX_FUNCTION)
        lexer_fail(lexer_of(parser), "`call` needs a function or a 64-bit register");
    const struct ptx_function *function =
        parser->parser.source->program.functions.items[callee->index];
    if (function->is_kernel)
        lexer_fail(lexer_of(parser), "the kernel `%s` cannot be called", function->name);
    if (!ptx_call_fits(call, function))
        lexer_fail(lexer_of(parser), "`%s` has %zu parameters and %zu results, unlike its call",
                   function->name, function->parameters.count, function->returns.count);
}

// Widens the arguments for `...` to the callee's parameter, and supplies them if they are left out.
static void complete_variadic_call(struct body_parser *parser, unsigned callee_at) {
    struct ptx_program *program = &parser->parser.source->program;
    struct ptx_operand callee = parser->written.operands[callee_at].operand;
    if (callee.kind != PTX_FUNCTION) return;
    const struct ptx_function *function = program->functions.items[callee.index];
    if (!function->variadic) return;
    size_t count = function->parameters.count;
    if (parser->written.operand_count == callee_at + count) {
        const struct ptx_variable *rest =
            program->variables.items[function->parameters.items[count - 1]];
        uint32_t index = parser_add_variable(
            &parser->parser, arena_copy(parser->parser.arena, rest, 1, sizeof *rest));
        LIST_PUSH(&parser->scratch, &parser->body.variables, index);
        add_operand(parser, (struct ptx_operand){.kind = PTX_VARIABLE,
                                                 .bits = 64,
                                                 .index = index,
                                                 .group = callee.group + 1});
    }
    if (parser->written.operand_count != callee_at + count + 1 ||
        last_operand(parser)->kind != PTX_VARIABLE)
        return;
    struct ptx_variable *given = program->variables.items[last_operand(parser)->index];
    if (given->size > PTX_MAX_VARIADIC_BYTES)
        lexer_refuse(lexer_of(parser),
                     "the arguments for the `...` of `%s` are above the limit of %d bytes",
                     function->name, PTX_MAX_VARIADIC_BYTES);
    given->size = PTX_MAX_VARIADIC_BYTES;
}

static void read_call(struct body_parser *parser, struct ptx_instruction *instruction) {
    struct lexer *lexer = lexer_of(parser);
    struct written_instruction *written = &parser->written;
    uint8_t group = 0;
    if (lexer_take(lexer, '(')) {
        read_call_list(parser, group++);
        lexer_expect(lexer, ',');
    }
    unsigned result_count = written->operand_count;
    read_named(parser);
    if (written->operand_count != result_count + 1) lexer_fail(lexer, "`call` needs one callee");
    if (last_operand(parser)->kind == PTX_FUNCTION) last_operand(parser)->bits = 64;
    last_operand(parser)->group = group++;
    bool more = lexer_take(lexer, ',');
    if (more && lexer_take(lexer, '(')) {
        read_call_list(parser, group);
        more = lexer_take(lexer, ',');
    }
    if (more) lexer_expect(lexer, TOKEN_WORD); // a prototype, or a list of targets
    complete_variadic_call(parser, result_count);
    body_allocate_operands(parser, instruction, result_count,
                           written->operand_count - result_count);
    for (unsigned i = 0; i < written->operand_count; i++)
        instruction->results[i] = written->operands[i].operand;
    check_callee(parser, instruction);
    fit_call_operands(parser, instruction);
}

void operand_read_instruction(struct body_parser *parser, struct token opcode,
                              struct ptx_instruction *instruction) {
    struct lexer *lexer = lexer_of(parser);
    struct written_instruction *written = &parser->written;
    written->group_count = written->operand_count = 0;
    instruction->form = written->form = read_form(parser, opcode);
    switch (written->form.opcode) {
    case PTX_OP_BRA:
        body_allocate_operands(parser, instruction, 0, 1);
        body_use_label(parser, instruction->sources, lexer_expect(lexer, TOKEN_WORD),
                       parser->scope);
        return;
    case PTX_OP_BRX: read_indexed_branch(parser, instruction); return;
    case PTX_OP_CALL: read_call(parser, instruction); return;
    default:
        for (bool more = lexer->token.kind != ';'; more; more = lexer_take(lexer, ','))
            read_group(parser);
        signature_apply(parser, instruction);
    }
}
