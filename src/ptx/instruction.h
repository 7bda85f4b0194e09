// One PTX instruction, as the parser makes it and every later pass reads it.
#pragma once

#include "support/base.h"

// How an instruction is carried out.
enum ptx_class {
    PTX_CLASS_PURE,    // results depend only on the same lane's sources: jit/compute.h
    PTX_CLASS_MEMORY,  // ld, ldu, st, atom, red: sources[0] is the address
    PTX_CLASS_CONTROL, // bra, brx, call, ret, exit
    PTX_CLASS_BARRIER, // threads of a block meet: bar, barrier
    PTX_CLASS_WARP,    // lanes of a warp meet: shfl, vote, match, redux, elect, mma, bar.warp
    PTX_CLASS_ENGINE,  // anything else, run by a C function: engine/instruction.h
    PTX_CLASS_HINT,    // changes nothing that a program can see: prefetch, pmevent
};

enum ptx_opcode {
#define OPCODE(name, ...) PTX_OP_##name,
#include "ptx/opcodes.def"
    PTX_OPCODE_COUNT
};

enum ptx_modifier {
    PTX_MOD_NONE,
#define MODIFIER(name, ...) PTX_MOD_##name,
#include "ptx/modifiers.def"
    PTX_MODIFIER_COUNT
};

enum ptx_type {
    PTX_TYPE_NONE,
#define TYPE(name, ...) PTX_##name,
#include "ptx/types.def"
    PTX_TYPE_COUNT
};

enum ptx_special {
#define SPECIAL(name, ...) PTX_SPECIAL_##name,
#include "ptx/specials.def"
    PTX_SPECIAL_COUNT
};

enum ptx_space { PTX_GENERIC, PTX_GLOBAL, PTX_SHARED, PTX_LOCAL, PTX_CONST, PTX_PARAM };

// An instruction's name with all its suffixes. Holds no pointer: compiled kernels store it as is.
struct ptx_form {
    uint8_t opcode;           // enum ptx_opcode
    uint8_t space;            // enum ptx_space: the first one written
    uint8_t vector;           // 2, 4 or 8 for .v2, .v4, .v8; otherwise 1
    uint8_t types[4];         // enum ptx_type, as written
    uint8_t modifiers[11];    // enum ptx_modifier, as written; the rest are PTX_MOD_NONE
    uint8_t n_tiles, k_tiles; // wgmma's .m64nNkK, in eighths
};

enum ptx_operand_kind {
    PTX_SINK,      // `_`
    PTX_REGISTER,  // index: into the function's registers
    PTX_IMMEDIATE, // value: the bits, already in the format that the instruction reads
    PTX_SPECIAL,   // index: enum ptx_special
    PTX_VARIABLE,  // index: into the program's variables. Stands for its address in its own space
    PTX_FUNCTION,  // index: into the program's functions
    PTX_LABEL,     // index: of the instruction that follows the label
    PTX_ARGUMENT,  // made by analysis/: the kernel's parameter bytes at offset `index`
};

struct ptx_operand {
    uint8_t kind;      // enum ptx_operand_kind
    uint8_t bits;      // 1 for a predicate, else 8, 16, 32 or 64: a register's declared width, or
                       // the width at which the instruction reads any other kind
    uint8_t group;     // its place among the operands as written; members of {a, b} share one
    bool negated;      // !p
    uint16_t selector; // a video instruction's .b0, .h1 and so on: see ptx_selector; 0 if none
    uint32_t index;
    int64_t value; // of an immediate; otherwise the offset in [base+offset] or variable+offset
};

// A selector has three bits for each digit, the last digit lowest, and then its shape.
enum { PTX_SELECTOR_MINUS = 0x8000 }; // vmad's -a

static inline uint16_t ptx_selector(bool halves, unsigned count, unsigned digits) {
    return (uint16_t)((count + (halves ? 4 : 0)) << 12 | digits);
}

static inline bool ptx_selects_halves(uint16_t selector) {
    return (selector >> 12 & 7) > 4;
}

static inline unsigned ptx_selector_count(uint16_t selector) {
    return (selector >> 12 & 7) - (ptx_selects_halves(selector) ? 4 : 0);
}

static inline unsigned ptx_selector_digit(uint16_t selector, unsigned from_last) {
    return selector >> 3 * from_last & 7;
}

// The innermost line outside the toolkit's headers, so that atomicAdd is charged to its caller.
struct ptx_position {
    const char *file; // null without line information
    uint32_t line;
    uint32_t ptx_line;
    bool in_toolkit; // no such line is known: `file` is one of the toolkit's headers
};

// Braces, `d|p` pairs and call lists are flattened. Addresses are sources, even a store's.
//   call: results are the return parameters; sources are the callee, then the arguments.
//   brx:  sources are the index, then every label of the table.
//   tex and its kin: the handle and the coordinates in [a, {x, y}] share a group.
//   cp.async has the type .pred where its fourth source is a predicate, not a size.
//   .L2::cache_hint is dropped with its operand.
//   A .b128 register is two 64-bit registers, low half first.
//   .cc adds the function's carry predicate as the last result; addc, subc and madc add it as the
//   last source.
struct ptx_instruction {
    struct ptx_form form;
    struct ptx_operand guard; // @p; PTX_SINK if there is none
    struct ptx_operand *results, *sources;
    uint32_t result_count, source_count;
    struct ptx_position position;
};

static inline bool ptx_has(const struct ptx_form *form, enum ptx_modifier modifier) {
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++)
        if (form->modifiers[i] == modifier) return true;
    return false;
}

// wmma.load or wmma.store.
static inline bool ptx_moves_fragment(const struct ptx_form *form) {
    return form->opcode == PTX_OP_WMMA && !ptx_has(form, PTX_MOD_MMA);
}

static inline bool ptx_is_fetch(const struct ptx_form *form) {
    return form->opcode == PTX_OP_TEX || form->opcode == PTX_OP_TLD4;
}

static inline bool ptx_reaches_texels(const struct ptx_form *form) {
    return ptx_is_fetch(form) || form->opcode == PTX_OP_SULD || form->opcode == PTX_OP_SUST ||
           form->opcode == PTX_OP_SURED;
}

void ptx_remove(struct ptx_form *form, enum ptx_modifier modifier);
enum ptx_class ptx_class_of(const struct ptx_form *form);
// The letters of its row in opcodes.def; null if it cannot be written in PTX.
const char *ptx_opcode_operands(enum ptx_opcode opcode);
unsigned ptx_type_bits(enum ptx_type type);
// The type of each half of a packed type such as .f16x2; otherwise the type itself.
enum ptx_type ptx_type_element(enum ptx_type type);
bool ptx_type_is_signed(enum ptx_type type);
bool ptx_type_is_float(enum ptx_type type);

// Spellings, without the leading dot.
const char *ptx_opcode_name(enum ptx_opcode opcode);
const char *ptx_modifier_name(enum ptx_modifier modifier);
const char *ptx_type_name(enum ptx_type type);
const char *ptx_space_name(enum ptx_space space);
const char *ptx_special_name(enum ptx_special special);

struct ptx_form_name {
    char text[128];
};
// Such as "ld.global.v4.f32".
struct ptx_form_name ptx_form_name(const struct ptx_form *form);

// Which lanes an instruction of the warp class waits for.
enum member_mask { MEMBERS_NAMED, MEMBERS_ACTIVE, MEMBERS_ALL };

// A named mask is the last source.
static inline enum member_mask member_mask_of(const struct ptx_form *form) {
    switch (form->opcode) {
    case PTX_OP_SHFL:
    case PTX_OP_VOTE: return ptx_has(form, PTX_MOD_SYNC) ? MEMBERS_NAMED : MEMBERS_ACTIVE;
    case PTX_OP_BAR:
    case PTX_OP_BARRIER:
    case PTX_OP_MATCH:
    case PTX_OP_REDUX:
    case PTX_OP_ELECT: return MEMBERS_NAMED;
    default: return MEMBERS_ALL;
    }
}

static inline bool special_tells_lanes_apart(enum ptx_special special) {
    return special == PTX_SPECIAL_LANEID ||
           (special >= PTX_SPECIAL_LANEMASK_EQ && special <= PTX_SPECIAL_LANEMASK_GT);
}
