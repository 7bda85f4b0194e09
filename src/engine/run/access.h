// Loads, stores and atomics that generated code leaves to the engine.
#pragma once

#include "engine/run/block.h"

// Bytes by lane, `size` apart.
struct lane_bytes {
    _Alignas(16) uint8_t bytes[WARP_SIZE * ABI_MAX_ACCESS_BYTES];
};

typedef void access_helper(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                           union abi_lanes *operands, uint64_t base, int64_t scale);

// access_dense.c: the usual case, in which all lanes fall in one stretch of one space.
access_helper *access_for_this_cpu(void);
access_helper access_avx2;
// access_runs.c: a shorter way for the simplest of those.
access_helper access_runs_first;

// access.c: any case, a lane at a time.
void access_any(const struct warp_call *call, const uint64_t *addresses);

// Shows the access to the block's observer. Returns the lanes that may go ahead.
uint32_t access_show(const struct warp_call *call, const struct warp_access *access);

// Between a site's operands and bytes by lane.
void access_pack(const struct abi_site *site, const union abi_lanes *values, uint8_t *bytes);
void access_unpack(const struct abi_site *site, const uint8_t *bytes, union abi_lanes *values);

// In the checked tier, the values of a load or store are followed by their "unwritten" bits.
static inline bool access_has_shadows(const struct abi_site *site) {
    return site->form.opcode == PTX_OP_LD   ? site->result_count > site->element_count
           : site->form.opcode == PTX_OP_ST ? site->source_count > 1 + site->element_count
                                            : false;
}

// A GPU hands out shared memory in such units, so a small overrun lands in padding.
enum { SHARED_UNIT_BYTES = 128 };

char *access_translate_registered(const struct abi_block *abi, uint64_t address, uint64_t size);

// Where the host finds `size` bytes of shared, global or constant memory; null if outside.
static inline char *access_translate(const struct abi_block *abi, enum ptx_space space,
                                     uint64_t address, uint64_t size) {
    if (space == PTX_SHARED)
        return address + size <= round_up(abi->shared_bytes, SHARED_UNIT_BYTES) &&
                       address < WINDOW_BYTES
                   ? abi->shared + address
                   : NULL;
    uint64_t host = abi_global_translate(&abi->global, address), offset = host - abi->global.start;
    return offset < abi->global.length && size <= abi->global.length - offset
               ? (char *)host
               : access_translate_registered(abi, address, size);
}

static inline enum access_kind access_kind_of(const struct abi_site *site) {
    enum ptx_opcode opcode = site->form.opcode;
    return opcode == PTX_OP_LD ? ACCESS_LOAD : opcode == PTX_OP_ST ? ACCESS_STORE : ACCESS_ATOMIC;
}

// atomic.c: applies each lane's update, in lane order, at its place. `exclusive` memory is this
// thread's alone. Returns the lanes that wrote.
uint32_t atomic_apply(const struct warp_call *call, uint32_t mask, char *const *places,
                      bool exclusive);
