// State shared by the files that turn a kernel's functions into one graph.
#pragma once

#include "ir/build.h"
#include "passes/flatten/call_graph.h"

// A device function's parameter lives in registers, eight bytes to each.
struct parameter {
    uint32_t first_register, register_count;
};

// What a program variable stands for in the function being copied.
struct parameter_binding {
    enum { BOUND_NOT_YET, BOUND_VARIABLE, BOUND_FRAME, BOUND_REGISTERS } kind;
    uint32_t where;             // the kernel's variable, or an offset into the frame
    struct parameter parameter; // also of a parameter that has a copy in memory
    bool *stored;               // by register: it holds something that a partial store must keep
};

// One copy of a function's body.
struct instance {
    uint32_t function;
    struct parameter *parameters, *returns;
    uint32_t first_register;
    uint32_t entry, leave;    // its first block, and the empty block that follows its last
    uint32_t local_top;       // where the frames of what it inlines may start
    struct ptx_operand frame; // the stack pointer on entry, if it uses the stack
    struct ptx_position caller;

    // Of a shared body.
    struct ptx_operand return_point; // which of `continuations` to go back to
    LIST_OF(uint32_t) continuations;
};

// A call of a shared body.
struct shared_call {
    bool may_reenter;       // so the caller's registers must be saved around it
    uint32_t save, restore; // empty blocks for that
    uint32_t enter, back;   // the block that jumps to the callee, and the one that it returns to
};

struct flattener {
    struct ptx_program *program;
    const struct ptx_reach *reach;
    struct kernel *kernel;
    struct error *error;
    bool checked;
    struct call_node *nodes;
    struct parameter_binding *bindings; // by program variable
    struct instance **shared_bodies;    // by function
    LIST_OF(struct instance *) shared_order;
    LIST_OF(struct shared_call) shared_calls;
    struct ptx_operand stack_pointer;
    struct ptx_operand
        own_base; // where ranks are mapped: the block's rank, placed as in an address

    struct instance *instance; // being copied
    uint32_t block;            // being filled
    struct builder builder;
};

static inline struct basic_block *flatten_block(const struct flattener *flattener, uint32_t block) {
    return flattener->kernel->blocks.items[block];
}

// flatten.c
void flatten_enter_block(struct flattener *flattener, uint32_t block);
// Ends the current block with a jump, and goes on in `next`.
void flatten_jump(struct flattener *flattener, uint32_t target, uint32_t next);
// Ends the current block with a choice of targets[index].
void flatten_switch(struct flattener *flattener, struct ptx_operand index, const uint32_t *targets,
                    uint32_t count);
struct instance *flatten_declare(struct flattener *flattener, uint32_t function);
bool flatten_body(struct flattener *flattener, struct instance *instance);

// storage.c
struct parameter flatten_add_parameter(struct flattener *flattener, uint32_t variable);
void flatten_open_frame(struct flattener *flattener);
void flatten_close_frame(struct flattener *flattener);
bool flatten_operand(struct flattener *flattener, struct ptx_operand *operand);
// An ld.param or st.param of a variable that lives in registers.
bool flatten_parameter_access(struct flattener *flattener, const struct ptx_instruction *access);
void flatten_widen_constant_address(struct flattener *flattener, struct ptx_operand *address);
void flatten_address_conversion(struct flattener *flattener, const struct ptx_instruction *convert);
void flatten_stack_instruction(struct flattener *flattener, const struct ptx_instruction *stack);

// clusters.c
void flatten_cluster_special(struct flattener *flattener, struct ptx_operand *operand);
void flatten_find_own_base(struct flattener *flattener);
struct ptx_operand flatten_own_base(struct flattener *flattener, unsigned bits);
// From the address, in a register, of a load, store or atomic.
void flatten_take_own_rank(struct flattener *flattener, struct ptx_instruction *access);
void flatten_rank_instruction(struct flattener *flattener,
                              const struct ptx_instruction *instruction);
void flatten_cluster_barrier(struct flattener *flattener, struct ptx_form written);

// warpgroup.c
bool flatten_warpgroup_product(struct flattener *flattener, const struct ptx_instruction *product);

// calls.c
bool flatten_call(struct flattener *flattener, const struct ptx_instruction *call);
// Copies each shared body that was called, and joins it to its callers.
bool flatten_shared_bodies(struct flattener *flattener);
