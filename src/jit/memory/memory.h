// Loads, stores and atomics: by rows, by lanes, or through the engine.
#pragma once

#include "jit/emitter.h"

// Each lane's place in the host's memory: host + scale * index. That of a lane that is off is safe.
struct lane_addresses {
    LLVMValueRef host, indices[MAX_PARTS];
    unsigned index_bits;
    int64_t scale;
    bool may_be_regular;                    // worth testing for the two ways below
    LLVMValueRef is_uniform, is_contiguous; // within each part; null unless known already
};

// An address whose range has been tested in this basic block.
struct tested_base {
    struct ptx_operand operand;
    const struct value *value; // of the register, if it is one
    enum ptx_space space;
    unsigned alignment;
    bool by_lane;                 // for a gather, rather than for rows
    LLVMValueRef hosts[MAX_ROWS]; // of each base; of index 0, for a gather
    struct lane_addresses lanes;  // for a gather, but for its host
};

// A word that came with its neighbours, before the block asked for it.
struct loaded_word {
    const struct value *base;
    int64_t offset;
    enum ptx_space space;
    const struct value *value;
};

// access.c
bool emit_access(struct emitter *emitter, const struct operation *operation);
bool access_describe(struct emitter *emitter, const struct ptx_instruction *access,
                     struct abi_site *site);
// Extends an element of memory to its register.
void access_write_result(struct emitter *emitter, const struct ptx_instruction *access,
                         unsigned index, const struct value *element);

// ranges.c
// As abi_global_translate, for one address or a vector of them.
LLVMValueRef range_translate(struct emitter *emitter, LLVMValueRef address);
// Of an address that is translated already.
LLVMValueRef range_holds_global(struct emitter *emitter, LLVMValueRef host, unsigned size);
// Where the host finds an address, if `inside`. In local memory, that is the word of lane 0.
LLVMValueRef range_find_host(struct emitter *emitter, enum ptx_space space, unsigned size,
                             LLVMValueRef address, LLVMValueRef *inside);
struct tested_base tested_describe(struct emitter *emitter, const struct operation *operation,
                                   enum ptx_space space, unsigned size, bool by_lane);
// Fills in where the address leads, if an earlier test covers it.
bool tested_reuse(const struct emitter *emitter, struct tested_base *wanted);

// An address as start + scale * index.
struct address_terms {
    LLVMValueRef start;
    int64_t scale;
    const struct value *index; // 32 bits wide, unless it is the whole of a 64-bit address
    bool is_signed;
};

// rows.c, gather.c: false if the access has to be made another way.
bool emit_gather(struct emitter *emitter, const struct operation *operation,
                 const struct abi_site *site, const struct address_terms *terms);
bool access_is_inline(struct emitter *emitter, const struct operation *operation,
                      const struct abi_site *site);
bool emit_inline_access(struct emitter *emitter, const struct operation *operation,
                        const struct abi_site *site);

// prefetch.c: for an access to global memory that goes by rows.
void prefetch_rows(const struct emitter *emitter, const struct operation *access,
                   const LLVMValueRef *hosts);

// lane_loads.c
// Of one index, or a vector of them.
LLVMValueRef lane_host(const struct emitter *emitter, const struct lane_addresses *addresses,
                       LLVMValueRef index, int64_t offset);
LLVMValueRef lanes_first_index(const struct emitter *emitter,
                               const struct lane_addresses *addresses, unsigned part);
// Whether each lane lies so many bytes after the one before it in its part.
LLVMValueRef lanes_lie_apart(const struct emitter *emitter, const struct lane_addresses *addresses,
                             unsigned bytes);
bool lanes_may_be_contiguous(const struct emitter *emitter, const struct lane_addresses *addresses,
                             const struct abi_site *site);
// Writes the load's result if an earlier load brought it.
bool load_from_neighbours(struct emitter *emitter, const struct ptx_instruction *load);
void load_by_lanes(struct emitter *emitter, const struct ptx_instruction *load,
                   const struct abi_site *site, const struct lane_addresses *addresses);
