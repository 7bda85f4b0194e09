// Checks an instruction's operands against its row in opcodes.def, and gives each its width.
//
// Later passes rely on this: counts fit the form, results are registers or sinks, predicates stand
// only where predicates belong, and no register is narrower than the type that it holds.
#include "ptx/body.h"

static const char *conversion_letters(const struct ptx_form *form) {
    if (ptx_has(form, PTX_MOD_PACK)) return form->types[2] ? "i=iii" : "i=ii";
    bool pair = ptx_type_element(form->types[0]) != form->types[0];
    return pair && form->types[1] == PTX_F32 ? "t=uu" : "t=u";
}

static bool combines_predicate(const struct ptx_form *form) {
    return ptx_has(form, PTX_MOD_AND) || ptx_has(form, PTX_MOD_OR) || ptx_has(form, PTX_MOD_XOR);
}

static const char *letters_of(const struct written_instruction *written) {
    const struct ptx_form *form = &written->form;
    switch (form->opcode) {
    case PTX_OP_CVT: return conversion_letters(form);
    case PTX_OP_SET: return combines_predicate(form) ? "t=uup" : "t=uu";
    case PTX_OP_SETP: return combines_predicate(form) ? "Q=ttp" : "Q=tt";
    case PTX_OP_LOP3: return combines_predicate(form) ? "P=tttip" : "t=ttti";
    case PTX_OP_SHFL: return ptx_has(form, PTX_MOD_SYNC) ? "P=tiii" : "P=tii";
    case PTX_OP_VOTE: return ptx_has(form, PTX_MOD_SYNC) ? "t=pi" : "t=p";
    case PTX_OP_ATOM:
        if (ptx_has(form, PTX_MOD_CAS)) return "T=aTT";
        break;
    case PTX_OP_ST:
    case PTX_OP_RED:
        if (ptx_has(form, PTX_MOD_ASYNC)) return "=aTa";
        break;
    case PTX_OP_WGMMA:
        if (form->n_tiles) return "x=xxx?x*";
        break;
    case PTX_OP_BAR:
    case PTX_OP_BARRIER:
        if (ptx_has(form, PTX_MOD_CLUSTER)) return "=";
        if (ptx_has(form, PTX_MOD_WARP)) return "=i";
        if (ptx_has(form, PTX_MOD_RED)) return written->group_count == 4 ? "t=iip" : "t=ip";
        if (ptx_has(form, PTX_MOD_ARRIVE)) return "=ii";
        break;
    case PTX_OP_WMMA:
        if (ptx_has(form, PTX_MOD_LOAD)) return "x=a?i";
        if (ptx_has(form, PTX_MOD_STORE)) return "=ax?i";
        break;
    case PTX_OP_MBARRIER:
        if (ptx_has(form, PTX_MOD_PENDING_COUNT)) return "i=x";
        if (written->group_count && written->groups[0].shape != SHAPE_ADDRESS) return "x=a?x*";
        break;
    default: break;
    }
    return ptx_opcode_operands(form->opcode);
}

struct checker {
    struct lexer *lexer;
    struct written_instruction *written;
    unsigned group;
    bool is_result;
};

static _Noreturn void reject(const struct checker *checker, const char *complaint) {
    lexer_fail(checker->lexer, "operand %u of `%s` %s", checker->group + 1,
               ptx_form_name(&checker->written->form).text, complaint);
}

// Loads, stores and conversions may keep a narrow value in a wider register.
static bool allows_wider(const struct ptx_form *form) {
    enum ptx_class class = ptx_class_of(form);
    return form->opcode == PTX_OP_CVT || class == PTX_CLASS_MEMORY || class == PTX_CLASS_ENGINE;
}

// With `bits` 0, any width will do.
static void fit(const struct checker *checker, struct written_operand *written, unsigned bits,
                bool is_float) {
    struct ptx_operand *operand = &written->operand;
    const struct ptx_form *form = &checker->written->form;
    operand->group = checker->group;
    if (checker->is_result ? operand->kind > PTX_REGISTER || operand->negated || operand->value
                           : operand->kind == PTX_SINK)
        reject(checker, checker->is_result ? "must be a plain register" : "cannot be `_`");
    if (operand->selector && (form->opcode < PTX_OP_VADD || form->opcode > PTX_OP_VSET4))
        reject(checker, "cannot select bytes or halves");
    if (operand->kind == PTX_REGISTER) {
        bool wider = bits > 1 && operand->bits > bits && allows_wider(form);
        if (bits && operand->bits != bits && !wider)
            reject(checker, bits == 1 ? "must be a predicate" : "is a register of the wrong width");
        return;
    }
    if (!bits)
        bits = operand->kind == PTX_IMMEDIATE && written->literal.kind == LITERAL_F32 ? 32 : 64;
    bool is_predicate =
        operand->kind == PTX_SPECIAL && operand->index == PTX_SPECIAL_IS_EXPLICIT_CLUSTER;
    if (bits == 1 && operand->kind > PTX_IMMEDIATE && !is_predicate)
        reject(checker, "must be a predicate");
    operand->bits = bits;
    if (operand->kind == PTX_IMMEDIATE)
        operand->value = (int64_t)literal_bits(written->literal, is_float, bits);
}

static enum ptx_type type_of_letter(const struct checker *checker, char letter) {
    if (letter == 'i') return PTX_B32;
    if (letter == 'p' || letter == 'Q') return PTX_PRED;
    enum ptx_type type = checker->written->form.types[letter == 'u' ? 1 : letter == 'v' ? 2 : 0];
    if (type != PTX_PRED && ptx_type_bits(type) < 8) reject(checker, "has no usable type");
    return type;
}

static bool takes_floats(enum ptx_type type) {
    return type == PTX_F32 || type == PTX_F64;
}

static void fit_address(const struct checker *checker, struct written_group group) {
    struct written_operand *members = &checker->written->operands[group.first];
    const struct ptx_form *form = &checker->written->form;
    bool has_coordinates = form->opcode >= PTX_OP_TEX && form->opcode <= PTX_OP_SUQ;
    bool is_element =
        group.count == 1 && (members[0].is_element || members[0].operand.kind == PTX_VARIABLE);
    if ((group.shape != SHAPE_ADDRESS && !is_element) || (group.count > 1 && !has_coordinates))
        reject(checker, "must be an [address]");
    fit(checker, &members[0], 0, false);
    if (members[0].operand.bits < 32) reject(checker, "must be a 32-bit or 64-bit address");
    for (unsigned i = 1; i < group.count; i++)
        fit(checker, &members[i], 32, form->types[1] == PTX_F32);
}

static void fit_list(const struct checker *checker, struct written_group group,
                     enum ptx_type type) {
    const struct ptx_form *form = &checker->written->form;
    unsigned bits = ptx_type_bits(type), count = form->vector * (bits == 128 ? 2 : 1);
    bool packs = form->opcode == PTX_OP_MOV && form->vector == 1 && bits >= 8 * group.count &&
                 (group.count == 2 || group.count == 4);
    if (packs) count = group.count;
    if (group.count != count || group.shape == SHAPE_PAIR ||
        (bits == 1 && form->opcode != PTX_OP_MOV))
        reject(checker, "has the wrong number of parts for its type");
    for (unsigned i = 0; i < count; i++)
        fit(checker, &checker->written->operands[group.first + i],
            packs ? bits / count : min_u64(bits, 64), !packs && takes_floats(type));
}

// The width of an operand that its row leaves open, or 0 for its own.
static unsigned loose_bits(const struct ptx_form *form, const struct written_operand *written) {
    bool in_words = (form->opcode >= PTX_OP_WMMA && form->opcode <= PTX_OP_STMATRIX) ||
                    form->opcode == PTX_OP_TEX || form->opcode == PTX_OP_TLD4;
    return written->operand.kind == PTX_IMMEDIATE && in_words && form->types[0] != PTX_F64 ? 32 : 0;
}

static void fit_group(const struct checker *checker, char letter) {
    struct written_group group = checker->written->groups[checker->group];
    struct written_operand *members = &checker->written->operands[group.first];
    if (letter == 'a') {
        fit_address(checker, group);
        return;
    }
    if (letter == 'x') {
        for (unsigned i = 0; i < group.count; i++)
            fit(checker, &members[i], loose_bits(&checker->written->form, &members[i]), false);
        return;
    }
    if (group.shape == SHAPE_ADDRESS) reject(checker, "cannot be an [address]");
    enum ptx_type type = type_of_letter(checker, letter);
    if (letter == 'T') {
        fit_list(checker, group, type);
        return;
    }
    unsigned bits = ptx_type_bits(type);
    if (letter == 'w' && ptx_has(&checker->written->form, PTX_MOD_WIDE)) bits *= 2;
    bool paired = (letter == 'P' || letter == 'Q') && group.shape == SHAPE_PAIR;
    if (group.count != 1u + paired) reject(checker, "must be a single value");
    if (bits > 64 || bits == 2) reject(checker, "has no usable type");
    fit(checker, &members[0], bits, takes_floats(type));
    if (paired) fit(checker, &members[1], 1, false);
}

// Returns how many of the written operands are results.
static unsigned fit_groups(struct checker *checker, const char *letters) {
    const struct written_instruction *written = checker->written;
    unsigned result_count = 0;
    bool optional = false;
    checker->is_result = true;
    for (const char *letter = letters; *letter; letter++) {
        if (*letter == '=') {
            checker->is_result = false;
        } else if (*letter == '?') {
            optional = true;
        } else if (checker->group < written->group_count) {
            if (*letter == '*') letter--;
            fit_group(checker, *letter);
            if (checker->is_result) result_count += written->groups[checker->group].count;
            checker->group++;
        } else if (!optional) {
            reject(checker, "is missing");
        }
    }
    if (checker->group < written->group_count) reject(checker, "is one too many");
    return result_count;
}

// A cache policy changes nothing here, so later passes never see it.
static void drop_cache_policy(struct written_instruction *written) {
    if (!ptx_has(&written->form, PTX_MOD_L2_CACHE_HINT) || !written->group_count) return;
    ptx_remove(&written->form, PTX_MOD_L2_CACHE_HINT);
    written->operand_count = written->groups[--written->group_count].first;
}

void signature_apply(struct body_parser *parser, struct ptx_instruction *instruction) {
    struct written_instruction *written = &parser->written;
    drop_cache_policy(written);
    const struct ptx_form *form = &written->form;
    struct checker checker = {.lexer = &parser->parser.lexer, .written = written};
    unsigned results = fit_groups(&checker, letters_of(written));
    unsigned sources = written->operand_count - results;
    bool carries_out = ptx_has(form, PTX_MOD_CC) && ptx_class_of(form) == PTX_CLASS_PURE;
    bool carries_in = form->opcode >= PTX_OP_ADDC && form->opcode <= PTX_OP_MADC;

    instruction->form = *form;
    if (form->opcode == PTX_OP_CP && !ptx_has(form, PTX_MOD_BULK) && sources == 4 &&
        written->operands[3].operand.bits == 1)
        instruction->form.types[0] = PTX_PRED;
    body_allocate_operands(parser, instruction, results + carries_out, sources + carries_in);
    for (unsigned i = 0; i < results; i++) instruction->results[i] = written->operands[i].operand;
    for (unsigned i = 0; i < sources; i++)
        instruction->sources[i] = written->operands[results + i].operand;
    if (!carries_out && !carries_in) return;
    struct ptx_operand carry = body_register(parser, &parser->carry, 0);
    carry.group = written->group_count;
    if (carries_out) instruction->results[results] = carry;
    if (carries_in) instruction->sources[sources] = carry;
}
