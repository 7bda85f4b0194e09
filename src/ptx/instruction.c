// What the tables say about opcodes, modifiers, types and special registers.
#include "ptx/instruction.h"

#include <stdio.h>
#include <string.h>

_Static_assert(PTX_OPCODE_COUNT <= 256 && PTX_MODIFIER_COUNT <= 256, "a form stores bytes");

static const struct {
    const char *spelling;
    enum ptx_class class;
    const char *operands;
} opcodes[] = {
#define OPCODE(name, spelling, class, operands, meaning) {spelling, PTX_CLASS_##class, operands},
#include "ptx/opcodes.def"
};

static const char *const modifiers[] = {
    "",
#define MODIFIER(name, spelling) spelling,
#include "ptx/modifiers.def"
};

static const struct {
    const char *spelling;
    unsigned bits;
    enum { UNTYPED, UNSIGNED, SIGNED, FLOAT } kind;
} types[] = {
    {"", 0, UNTYPED},
#define TYPE(name, spelling, bits, kind) {spelling, bits, kind},
#include "ptx/types.def"
};

static const char *const specials[] = {
#define SPECIAL(name, spelling) spelling,
#include "ptx/specials.def"
};

void ptx_remove(struct ptx_form *form, enum ptx_modifier modifier) {
    size_t kept = 0;
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++)
        if (form->modifiers[i] != modifier) form->modifiers[kept++] = form->modifiers[i];
    while (kept < COUNT_OF(form->modifiers)) form->modifiers[kept++] = PTX_MOD_NONE;
}

enum ptx_class ptx_class_of(const struct ptx_form *form) {
    if (form->opcode == PTX_OP_BAR && ptx_has(form, PTX_MOD_WARP)) return PTX_CLASS_WARP;
    if (ptx_moves_fragment(form)) return PTX_CLASS_ENGINE;
    return opcodes[form->opcode].class;
}

const char *ptx_opcode_operands(enum ptx_opcode opcode) {
    return opcodes[opcode].operands;
}

unsigned ptx_type_bits(enum ptx_type type) {
    return types[type].bits;
}

enum ptx_type ptx_type_element(enum ptx_type type) {
    switch (type) {
    case PTX_U16X2: return PTX_U16;
    case PTX_S16X2: return PTX_S16;
    case PTX_F16X2: return PTX_F16;
    case PTX_BF16X2: return PTX_BF16;
    case PTX_F32X2: return PTX_F32;
    case PTX_E4M3X2: return PTX_E4M3;
    case PTX_E5M2X2: return PTX_E5M2;
    case PTX_E2M3X2: return PTX_E2M3;
    case PTX_E3M2X2: return PTX_E3M2;
    case PTX_E2M1X2: return PTX_E2M1;
    case PTX_UE8M0X2: return PTX_UE8M0;
    default: return type;
    }
}

bool ptx_type_is_signed(enum ptx_type type) {
    return types[type].kind == SIGNED;
}

bool ptx_type_is_float(enum ptx_type type) {
    return types[type].kind == FLOAT;
}

const char *ptx_opcode_name(enum ptx_opcode opcode) {
    return opcodes[opcode].spelling;
}

const char *ptx_modifier_name(enum ptx_modifier modifier) {
    return modifiers[modifier];
}

const char *ptx_type_name(enum ptx_type type) {
    return types[type].spelling;
}

const char *ptx_space_name(enum ptx_space space) {
    static const char *const names[] = {"generic", "global", "shared", "local", "const", "param"};
    return names[space];
}

const char *ptx_special_name(enum ptx_special special) {
    return specials[special];
}

static void add_suffix(struct ptx_form_name *name, const char *suffix) {
    size_t length = strlen(name->text);
    if (*suffix) snprintf(name->text + length, sizeof name->text - length, ".%s", suffix);
}

// Whether a modifier reads as part of the name, as in cp.async.bulk and cvta.to.
static bool precedes_space(const struct ptx_form *form, enum ptx_modifier modifier) {
    if (ptx_class_of(form) == PTX_CLASS_MEMORY)
        return modifier >= PTX_MOD_WEAK && modifier <= PTX_MOD_SYS;
    return modifier != PTX_MOD_GLOBAL && modifier != PTX_MOD_SHARED;
}

struct ptx_form_name ptx_form_name(const struct ptx_form *form) {
    struct ptx_form_name name;
    snprintf(name.text, sizeof name.text, "%s", ptx_opcode_name(form->opcode));
    size_t next = 0;
    while (next < COUNT_OF(form->modifiers) && precedes_space(form, form->modifiers[next]))
        add_suffix(&name, modifiers[form->modifiers[next++]]);
    if (form->space != PTX_GENERIC) add_suffix(&name, ptx_space_name(form->space));
    while (next < COUNT_OF(form->modifiers)) add_suffix(&name, modifiers[form->modifiers[next++]]);
    if (form->n_tiles) {
        char shape[16];
        snprintf(shape, sizeof shape, "m64n%dk%d", 8 * form->n_tiles, 8 * form->k_tiles);
        add_suffix(&name, shape);
    }
    if (form->vector > 1) {
        char vector[8];
        snprintf(vector, sizeof vector, "v%d", form->vector);
        add_suffix(&name, vector);
    }
    for (size_t i = 0; i < COUNT_OF(form->types); i++)
        add_suffix(&name, ptx_type_name(form->types[i]));
    return name;
}
