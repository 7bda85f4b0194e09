// What the parts of the parser share. Private to this folder.
//
//   module.c       scans a text's top level and links its names
//   declaration.c  variables and their initialisers
//   body.c         a function's statements, scopes and labels
//   operand.c      an instruction's name and operands, as written
//   signature.c    checks those against the opcode's row and flattens them
//   position.c     .file and .loc
//   spelling.c     words from the tables
#pragma once

#include "ptx/bounds.h"
#include "ptx/lexer.h"
#include "ptx/program.h"
#include "support/map.h"

enum linkage { LINK_STATIC, LINK_EXTERN, LINK_WEAK, LINK_VISIBLE };

// A name at module scope.
struct symbol {
    enum ptx_operand_kind kind; // PTX_VARIABLE or PTX_FUNCTION
    uint32_t index;
    enum linkage linkage; // of the definition in force; LINK_EXTERN while there is none
};

struct ptx_module {
    struct map symbols; // name → struct symbol
    struct map files;   // .file number → struct source_file
    unsigned target;
    bool debug;
};

typedef LIST_OF(struct ptx_variable *) variable_list;

// A ptx_function, and where its text lies.
struct function_source {
    struct ptx_function function;
    variable_list parameters, returns;
    const char *start, *end; // of the body, braces included
    uint32_t line;
    bool address_taken;
    const struct ptx_reach *reach;
};

// A ptx_program, and what is needed to parse more of it.
struct program_source {
    struct ptx_program program;
    struct ptx_module *modules;
    struct map exported;  // name → struct symbol
    struct map defined;   // name → struct symbol, static ones included
    struct map statics;   // a name's place in the text → struct symbol, for .global in a body
    struct map spellings; // word → struct spelling
    uint64_t initial_bytes, declaration_count, instruction_count, operand_count;
    bool addresses_scanned;
};

struct parser {
    struct lexer lexer;
    struct program_source *source;
    struct arena *arena; // the program's
    uint32_t module;
};

static inline struct function_source *source_of_function(struct ptx_function *function) {
    return (struct function_source *)function;
}

void parser_start(struct parser *parser, struct ptx_program *program, uint32_t module,
                  struct error *error);
const struct symbol *parser_find_symbol(const struct parser *parser, struct token name);
void parser_count_declaration(struct parser *parser);
uint32_t parser_add_variable(struct parser *parser, struct ptx_variable *variable);
void parser_skip_pragma(struct parser *parser);

// spelling.c: what a word from the tables stands for.
struct spelling {
    enum {
        SPELLS_OPCODE,
        SPELLS_MODIFIER,
        SPELLS_TYPE,
        SPELLS_SPACE,
        SPELLS_VECTOR,
        SPELLS_SPECIAL,
        SPELLS_VECTOR_SPECIAL, // value: its x
    } kind;
    uint8_t value;
};

void spellings_fill(struct arena *arena, struct map *spellings);
const struct spelling *spelling_of(const struct parser *parser, struct token token);
// Takes the token and returns its value if it is of this kind; otherwise returns 0.
unsigned spelling_take(struct parser *parser, unsigned kind);
// Fails, naming the feature if the word belongs to one that Heddle leaves out.
_Noreturn void spelling_refuse(struct parser *parser, const char *what, struct token word);

// declaration.c: all that stands between a state space and a name.
struct declared_type {
    enum ptx_space space;
    enum ptx_type type;
    unsigned vector;
    uint64_t alignment;
    bool managed;
    bool opaque; // .texref or .surfref
    // Of the range, such as g<3>, whose members are being declared.
    struct token stem;
    uint32_t next_member, member_count;
};

struct declared_type declaration_type(struct parser *parser, enum ptx_space space);

struct declarator {
    struct token name;
    struct ptx_variable variable;
    uint64_t strides[PTX_MAX_DIMENSIONS + 2]; // bytes in what each level of braces encloses
    unsigned levels;
};

// A name and its dimensions.
struct declarator declaration_name(struct parser *parser, struct declared_type *type);
// Whether the declaration has another name.
bool declaration_continues(struct parser *parser, const struct declared_type *type);
// Reads `= ...`, if it is there, into the declarator's variable.
void declaration_initialiser(struct parser *parser, const struct declared_type *type,
                             struct declarator *declarator);

// position.c
struct locations {
    struct ptx_position current;
    struct map resolved; // file, line and column → the position charged for it
};

void position_read_file(struct parser *parser);
void position_read_location(struct parser *parser, struct arena *scratch,
                            struct locations *locations);
