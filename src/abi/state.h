// What generated code and the engine both know about a running block and its warps.
//
// A register that lives from one basic block into another has a slot after its warp's header, so a
// warp can stop at the start of any block, and there is nothing to save. Both tiers give a varying
// register the same slot. The fast tier keeps the bases of the others further on; the engine
// spreads them into their lanes (struct abi_transfer) when a block falls back to the general tier.
#pragma once

#include "abi/address.h"
#include "abi/kernel.h"

#include <stdatomic.h>

enum { ABI_MAX_THREADS = 1024, ABI_MAX_WARPS = ABI_MAX_THREADS / WARP_SIZE };
enum { HOST_LINE_BYTES = 64 };
#define ABI_NO_BLOCK UINT32_MAX

// An entry is a place to take a warp up: a basic block, in the code for a warp with all its lanes
// on (converged) or in the code that follows a mask. The general tier has only the latter.
enum { ABI_NO_ENTRY = 0 };

static inline uint32_t abi_entry(uint32_t basic_block, bool converged) {
    return 1 + 2 * basic_block + converged;
}

static inline uint32_t abi_entry_block(uint32_t entry) {
    return (entry - 1) / 2;
}

static inline bool abi_entry_is_converged(uint32_t entry) {
    return (entry - 1) % 2;
}

// Fast tier: added to the entry of a warp that stops at a barrier.
enum { ABI_AT_BARRIER = 1 << 30 };

// Why warps stopped. Each goes on at its `resume`. One that exits sets nothing.
enum abi_stop {
    ABI_STOP_BARRIER = 1,    // fast tier only
    ABI_STOP_TALLY = 2,      // ... and the barrier counts votes
    ABI_STOP_POLL = 4,       // it has polled for a while
    ABI_STOP_TURN = 8,       // it lets its neighbours take the same turn of a loop
    ABI_STOP_FALL_BACK = 16, // the general tier must go on; no later warp ran
    ABI_STOP_INTERRUPT = 32, // no later warp ran
};

// How often a loop that polls goes round before its warp stops.
enum { ABI_POLL_TURNS = 8 };

// Local memory is interleaved by words, as on a GPU, so that one address for a whole warp is one
// run of bytes.
static inline uint64_t abi_local_offset(uint64_t address, unsigned lane) {
    return address / 4 * 4 * WARP_SIZE + lane * 4 + address % 4;
}

struct abi_warp {
    _Alignas(64) uint32_t resume; // an entry
    uint32_t mask;                // the lanes that run there, unless the entry is converged
    uint32_t live;                // those that have not exited
    uint32_t earliest;            // the first block at which lanes are parked, or ABI_NO_BLOCK
    uint32_t earliest_mask;       // those lanes, or zero
    uint32_t parked_behind;       // how many later groups the engine holds
    uint32_t first_thread;
    uint32_t polls; // turns of polling loops since it last stopped for that
    char *local;
    struct warp *owner; // the engine's side
};

// Operands are the site's sources and then its results.
struct abi_helpers {
    // A load, store or atomic. Each lane's address is `base` plus its first source: as it is if
    // wide, or else signed and times `scale`. Values are as wide as the memory's elements.
    void (*access)(struct abi_warp *, const struct abi_site *, uint32_t mask,
                   union abi_lanes *operands, uint64_t base, int64_t scale);
    // Where the host finds one lane's address for a load or store, unless that faults.
    char *(*locate)(struct abi_warp *, const struct abi_site *, uint32_t lane, uint64_t address);
    // An instruction of the engine class.
    void (*execute)(struct abi_warp *, const struct abi_site *, uint32_t mask,
                    union abi_lanes *operands);
    // An instruction of the warp class, which starts its block. Returns the lanes that have their
    // results. The others wait, and come to the block again.
    uint32_t (*meet)(struct abi_warp *, const struct abi_site *, uint32_t mask,
                     union abi_lanes *operands);
    // The lanes wait at a barrier, and then go on at `next`.
    void (*arrive)(struct abi_warp *, const struct abi_site *, uint32_t mask,
                   union abi_lanes *operands, uint32_t next);
    void (*retire)(struct abi_warp *, uint32_t mask);
    void (*park)(struct abi_warp *, uint32_t basic_block, uint32_t mask);
    // Parks the lanes, if any, and takes up the earliest that are parked: sets the warp's mask and
    // returns their entry, or ABI_NO_ENTRY.
    uint32_t (*take_next)(struct abi_warp *, uint32_t basic_block, uint32_t mask);
    void (*ran)(struct abi_warp *, uint32_t basic_block, uint32_t mask, uint32_t taken);
};

struct abi_block {
    uint32_t index[3];
    uint32_t row_thread[3]; // where blocks merge: threadIdx, but along their axis
    uint32_t multiprocessor;
    uint32_t true_votes; // fast tier: at the barrier that warps are reaching
    // Fast tier: otherwise the code passes a barrier by itself once every warp has stopped there.
    bool barrier_needs_engine;
    struct abi_warp *stopped; // the warp that fell back or was interrupted

    // The same for a whole launch.
    uint32_t grid[3], size[3];
    uint32_t multiprocessors, dynamic_shared_bytes;
    uint32_t cluster[3], cluster_blocks, has_cluster;
    uint64_t launch_number;
    uint64_t warp_bytes; // from one warp's header to the next
    struct abi_global_range global;
    uint64_t minus_global_start; // x86 adds without a copy, but cannot subtract so
    // A row of a pure output bypasses the cache if its address has none of these bits.
    uint64_t bypass_mask;
    char *shared;
    uint64_t shared_bytes, local_bytes;
    const char *arguments;
    const uint64_t *variable_addresses;
    const uint32_t *environment;
    const atomic_uchar *interrupted;
    struct abi_helpers helpers;
    _Alignas(64) uint32_t thread_index[3][ABI_MAX_THREADS];
};
