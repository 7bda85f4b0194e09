// A program: one or more PTX modules, linked by name.
//
// Reading a program only scans its declarations. A function's body is parsed when it is first
// asked for, so a program with hundreds of kernels pays for those it launches, and an instruction
// that Heddle lacks stops only the kernels that hold it. A program is not thread-safe.
#pragma once

#include "ptx/instruction.h"
#include "support/error.h"
#include "support/list.h"

struct ptx_text {
    const char *bytes;
    size_t length;
};

// Eight bytes of an initialiser that hold an address.
struct ptx_relocation {
    uint64_t offset;
    struct ptx_operand target; // PTX_VARIABLE or PTX_FUNCTION
};

// Variables of every scope, parameters included. Those at module scope come first, so their
// indices do not depend on which bodies have been parsed; so do all .global and .const variables.
struct ptx_variable {
    const char *name;
    enum ptx_space space;
    uint64_t size, alignment;
    enum ptx_type type;
    uint32_t element_size;
    uint32_t offset; // a kernel parameter's place among the argument bytes
    uint32_t module; // which text declares it
    bool managed;
    bool opaque;      // a texture or surface reference, which may be declared but not used
    bool in_register; // a parameter that is declared as .reg
    bool external;    // declared and defined nowhere: dynamic shared memory, or a missing symbol
    const uint8_t *initial; // `initial_size` bytes, then zeros
    uint64_t initial_size;
    LIST_OF(struct ptx_relocation) relocations;
};

struct ptx_body {
    LIST_OF(struct ptx_instruction) instructions; // ends with an unguarded ret
    LIST_OF(uint8_t) register_bits;               // each register's width
    LIST_OF(uint32_t) variables;                  // declared inside, in any nested scope
};

struct ptx_function {
    const char *name;
    uint32_t module;
    unsigned target; // of its module: 90 for sm_90
    bool is_kernel;
    bool debug;                            // built with -G, so that ptxas would not optimise it
    bool variadic;                         // its last parameter holds the arguments for `...`
    bool defined;                          // false for vprintf, malloc and their like
    LIST_OF(uint32_t) parameters, returns; // variables in .param space
    uint32_t argument_bytes;               // of a kernel
    uint32_t max_threads[3];               // .maxntid; zeros if absent
    uint32_t required_threads[3];          // .reqntid; zeros if absent
    uint32_t max_registers;                // .maxnreg; zero if absent
    uint32_t cluster[3];                   // .reqnctapercluster; zeros if absent
    uint32_t most_cluster_blocks[3];       // .maxclusterrank, in the first; zero if absent
    bool needs_cluster;                    // .explicitcluster
    bool blocks_are_clusters;              // .blocksareclusters: the grid counts clusters
    struct ptx_body *body;                 // null until ptx_body_of
};

struct ptx_program {
    struct arena arena;
    LIST_OF(struct ptx_text) texts;
    LIST_OF(struct ptx_function *) functions;
    LIST_OF(struct ptx_variable *) variables;
    size_t module_variable_count;
};

// The texts must outlive the program.
struct ptx_program *ptx_program_read(const struct ptx_text *texts, size_t count,
                                     struct error *error);
void ptx_program_free(struct ptx_program *program);

// Null, and -1, if there is none.
struct ptx_function *ptx_find_kernel(const struct ptx_program *program, const char *name);
int64_t ptx_find_variable(const struct ptx_program *program, const char *name);

const struct ptx_body *ptx_body_of(struct ptx_program *program, struct ptx_function *function,
                                   struct error *error);

static inline bool ptx_call_fits(const struct ptx_instruction *call,
                                 const struct ptx_function *function) {
    return call->source_count - 1 == function->parameters.count &&
           call->result_count == function->returns.count;
}

// What a function pointer holds. No memory lies there.
static inline uint64_t ptx_function_address(uint32_t function_index) {
    return 0x10000 + UINT64_C(16) * function_index;
}
