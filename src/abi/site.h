// A site is an instruction that generated code hands to the engine, with its operands in memory.
#pragma once

#include "ptx/instruction.h"

enum { WARP_SIZE = 32, ABI_MAX_OPERANDS = 64, ABI_MAX_ACCESS_BYTES = 32, ABI_MAX_GANG = 128 };
#define ALL_LANES UINT32_MAX

// A warp stores in passes of 128 bytes, in rising order. Where lanes of one pass collide the lowest
// stays, so they store in falling order: the i-th to store is lane `i ^ abi_store_order(size)`.
static inline unsigned abi_store_order(size_t size) {
    return (size <= 4 ? WARP_SIZE : 128 / (unsigned)size) - 1;
}

static inline unsigned abi_next_storing_lane(uint32_t lanes, size_t size) {
    unsigned last_of_pass = (unsigned)__builtin_ctz(lanes) | abi_store_order(size);
    return last_of_pass - (unsigned)__builtin_clz(lanes << (WARP_SIZE - 1 - last_of_pass));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a declared name.
#define FOR_EACH_LANE(lane, mask)                                                                  \
    for (uint32_t lane, lane##_rest = (mask);                                                      \
         lane##_rest && (lane = (uint32_t)__builtin_ctz(lane##_rest), true);                       \
         lane##_rest &= lane##_rest - 1)
// In the order in which a GPU stores `size` bytes a lane.
#define FOR_EACH_STORING_LANE(lane, mask, size)                                                    \
    for (uint32_t lane, lane##_rest = (mask);                                                      \
         lane##_rest && (lane = abi_next_storing_lane(lane##_rest, size), true);                   \
         lane##_rest ^= 1U << lane)
// NOLINTEND(bugprone-macro-parentheses)

// One operand of a whole warp. Anything up to 32 bits, a predicate too, is zero-extended in
// `narrow`. Lanes outside the call's mask hold garbage.
union abi_lanes {
    _Alignas(64) uint32_t narrow[WARP_SIZE];
    uint64_t wide[WARP_SIZE];
};

struct abi_location {
    uint32_t file; // an offset into the kernel's strings; the string is empty without line info
    uint32_t line;
    uint32_t ptx_line;
};

// Lane i of each group of `span` holds that group's base + i * stride. A span of zero is no term.
struct abi_address_term {
    int64_t stride;
    uint32_t span, unused;
};

// How the fast tier passes a gang to the engine: see struct abi_request.
struct abi_gang_site {
    // An address is constant + terms[0] + terms[1] + scale * index.
    uint64_t constant;
    int64_t scale;
    struct abi_address_term terms[2], index;
    int32_t result_stride;
    uint8_t threads;
    uint8_t result_span;   // unless zero, only the first result of each such group is read
    bool is_first_uniform; // the first source is the same in every lane
    bool is_signed;        // the index
    bool only_locates; // the results are the addresses' offsets in their range, and nothing moves
};

struct abi_site {
    struct ptx_form form;
    struct abi_location location;
    uint32_t basic_block;
    uint8_t source_count, result_count;
    bool internal;         // made by Heddle, such as a push on the call stack: not observed
    bool result_used;      // some instruction reads one of its results
    uint64_t wide_sources; // bit i: source i is in `wide`
    uint64_t wide_results;
    uint64_t group_starts; // bit i: source i begins an operand as written, such as {a, b, c}
    uint8_t element_bytes; // of a memory access: each lane moves `element_count` of them
    uint8_t element_count;
    bool strong;      // volatile, relaxed, acquire or release: a vector moves in one piece
    int32_t variable; // which of the kernel's variables the address surely comes from, or -1
    int32_t argument; // else the offset of the one 64-bit argument that is added into it, or -1
    struct abi_gang_site gang;
};
