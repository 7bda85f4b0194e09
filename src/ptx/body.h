// The state of parsing one function's body. Private to the parser.
#pragma once

#include "ptx/parser.h"

// What a name inside a function stands for.
struct binding {
    enum { BINDS_REGISTER, BINDS_VARIABLE, BINDS_LABEL, BINDS_BRANCH_TABLE, BINDS_PROTOTYPE } kind;
    uint32_t index; // of a register: its first part, given out when it is first used
    bool used;
    uint8_t bits, vector;
    uint32_t count; // of the registers in a range, %r<count>
    struct scope *scope;
    LIST_OF(struct token) labels;
};

struct scope {
    struct scope *outer;
    struct map names, ranges; // → struct binding
};

// A label may be defined after its use, so all are looked up at the end.
struct label_use {
    struct ptx_operand *operand;
    struct token name;
    struct scope *scope;
    uint32_t line;
};

// An operand as written, before the opcode's row says how it is read.
struct written_operand {
    struct ptx_operand operand;
    struct literal literal; // of an immediate
    bool is_element;        // written as array[index]
};

struct written_group {
    enum { SHAPE_SINGLE, SHAPE_LIST, SHAPE_PAIR, SHAPE_ADDRESS } shape;
    unsigned first, count;
};

struct written_instruction {
    struct ptx_form form;
    unsigned group_count, operand_count;
    struct written_group groups[16];
    struct written_operand operands[PTX_MAX_OPERANDS];
};

struct body_parser {
    struct parser parser;
    struct arena scratch;
    struct ptx_body body; // in the scratch arena until it is whole
    const struct ptx_function *function;
    struct scope *scope, *outermost;
    struct ptx_operand guard; // of the instruction being read
    uint32_t statement_line;
    struct locations locations;
    LIST_OF(struct label_use) label_uses;
    struct binding carry;
    size_t name_count;
    struct written_instruction written;
};

// body.c
struct binding *body_find(struct body_parser *parser, struct token name);
// Part of a register: an element of a vector, or a half of a .b128.
struct ptx_operand body_register(struct body_parser *parser, struct binding *binding,
                                 unsigned part);
// For what one written instruction needs done before it, under the same guard.
struct ptx_operand body_temporary(struct body_parser *parser, unsigned bits);
void body_emit(struct body_parser *parser, struct ptx_form form, const struct ptx_operand *operands,
               size_t result_count, size_t source_count);
// Room for an instruction's operands.
void body_allocate_operands(struct body_parser *parser, struct ptx_instruction *instruction,
                            size_t result_count, size_t source_count);
void body_use_label(struct body_parser *parser, struct ptx_operand *operand, struct token name,
                    struct scope *scope);

// operand.c: reads from after the opcode's word up to the semicolon.
void operand_read_instruction(struct body_parser *parser, struct token opcode,
                              struct ptx_instruction *instruction);
struct ptx_operand operand_read_guard(struct body_parser *parser);

// signature.c: makes the instruction from parser->written.
void signature_apply(struct body_parser *parser, struct ptx_instruction *instruction);
