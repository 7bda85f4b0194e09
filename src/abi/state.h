// What generated code and the engine both know about a running block and its warps.
//
// A register that lives from one basic block into another has a slot after its warp's header, so a
// warp of the general tier can stop at the start of any block, and there is nothing to save. The
// fast tier fills those slots for the threads that it hands over.
#pragma once

#include "abi/address.h"
#include "abi/kernel.h"
#include "abi/texture.h"

#include <stdatomic.h>

enum { ABI_MAX_THREADS = 1024, ABI_MAX_WARPS = ABI_MAX_THREADS / WARP_SIZE };
enum { HOST_LINE_BYTES = 64 };
#define ABI_NO_BLOCK UINT32_MAX

// Why the code returned.
enum abi_stop {
    ABI_STOP_DONE,
    ABI_STOP_POLL,      // it has polled for a while
    ABI_STOP_TURN,      // fast tier: it lets neighbouring blocks take the same turn of a loop
    ABI_STOP_INTERRUPT, // the fast tier asks the engine instead
};

// How often a loop that polls goes round before its warp stops.
enum { ABI_POLL_TURNS = 8 };

// Local memory is interleaved by words, as on a GPU, so that one address for a whole warp is one
// run of bytes.
static inline uint64_t abi_local_offset(uint64_t address, unsigned lane) {
    return address / 4 * 4 * WARP_SIZE + lane * 4 + address % 4;
}

struct abi_warp {
    _Alignas(64) uint32_t resume; // a basic block
    uint32_t mask;                // the lanes that run there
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
    // returns their basic block, or ABI_NO_BLOCK.
    uint32_t (*take_next)(struct abi_warp *, uint32_t basic_block, uint32_t mask);
    void (*ran)(struct abi_warp *, uint32_t basic_block, uint32_t mask, uint32_t taken);
    // The fast tier's way to an instruction that need not wait, for the warp of `first_thread`.
    // Both the site and its number are given, since finding one from the other delays the work.
    void (*run)(struct abi_block *, const struct abi_site *, uint32_t mask,
                union abi_lanes *operands, uint32_t first_thread, uint32_t site_number);
    // All else that it asks, for the gang in the block's request: an access or a meeting,
    // with the operands of one warp after another; a `hand_over`; or at a `cut`, the report of an
    // interrupt.
    void (*serve)(struct abi_block *, const struct abi_site *, union abi_lanes *operands);
    // Never null: for a bad handle, it gives one that leaves every fetch to the engine.
    const struct abi_texture *(*find_texture)(struct abi_block *, uint64_t handle);
    void (*replay_sums)(struct abi_block *block);
};

struct abi_request {
    uint32_t first_thread, masks[ABI_MAX_GANG / WARP_SIZE];
    uint64_t terms[2][ABI_MAX_GANG]; // a base for each group
    uint32_t indices[ABI_MAX_GANG];
    int32_t offsets[ABI_MAX_GANG]; // the answer, by thread
};

enum { ABI_LATE_SUMS = 1024, ABI_LOGGED_SUMS = 32768 };
enum { ABI_SUM_F32, ABI_SUM_F64, ABI_SUM_U64, ABI_SUM_U32, ABI_SUM_KINDS = 3 };

struct abi_logged_sum {
    uint64_t place; // the host's address, plus the kind
    uint64_t amount;
};

// Atomic sums that may wait gather here, so that workers do not fight over their cache lines.
// They are logged, since each addition of floats must round as it would have. Sums of 32-bit
// integers first keep a total, at the entry that the low bits of their address give.
struct abi_late_sums {
    // Set for the rest of a launch once sums are seen to go to many places. They then skip the
    // totals; and the log too, if the kernel has direct atomics.
    bool are_scattered;
    uint32_t logged;
    struct abi_logged_sum *log;
    uint32_t *places[ABI_LATE_SUMS];
    uint32_t amounts[ABI_LATE_SUMS];
};

enum { ABI_FAILURE_COUNTS = 31, ABI_REGISTERED_SPANS = 4 };

struct abi_block {
    uint32_t index[3];
    uint32_t row_thread[3]; // where blocks merge: threadIdx, but along their axis
    uint32_t multiprocessor;
    // For the fast tier.
    uint32_t thread_count;
    uint32_t resume; // where it goes on; zero at the start
    bool has_handed_over;
    bool takes_rivals;                    // see struct abi_kernel
    uint8_t failures[ABI_FAILURE_COUNTS]; // in a row, of a region's hopeful copy; any value will do
    // If the kernel notes exits. Lanes past the block's end count too.
    uint32_t exited[ABI_MAX_WARPS];

    // The same for a whole launch.
    uint32_t grid[3], size[3];
    uint32_t multiprocessors, dynamic_shared_bytes;
    uint32_t cluster[3], cluster_blocks, has_cluster;
    uint64_t launch_number;
    uint64_t warp_bytes; // from one warp's header to the next
    struct abi_global_range global;
    char *global_start;
    struct abi_span registered[ABI_REGISTERED_SPANS]; // for careful code: what arguments point into
    // A row of a pure output bypasses the cache if its address has none of these bits.
    uint64_t bypass_mask;
    char *shared, *local, *warps;
    char *frame; // the fast tier's own. Its first bytes are zeros between blocks
    uint64_t shared_bytes, local_bytes;
    const char *arguments;
    const uint64_t *variable_addresses;
    const uint32_t *environment;
    const atomic_uchar *interrupted;
    struct abi_helpers helpers;
    struct abi_request request;
    struct abi_late_sums sums;
    _Alignas(64) uint32_t thread_index[3][ABI_MAX_THREADS];
};
