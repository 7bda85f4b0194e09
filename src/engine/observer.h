// What the engine tells an observer of a launch, one call for each warp and instruction.
//
// Calls about one block come from one thread, in the order of execution. Different blocks may be
// reported at the same time, except in a launch that polls or uses an atomic's result: that runs on
// one worker, in a fixed order. Any function may be null.
#pragma once

#include "abi/kernel.h"

struct launch;

enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC };

// Of suld, sust and sured.
static inline enum access_kind surface_access_kind(enum ptx_opcode opcode) {
    if (opcode == PTX_OP_SULD) return ACCESS_LOAD;
    return opcode == PTX_OP_SUST ? ACCESS_STORE : ACCESS_ATOMIC;
}

// Order and scope are among the site's modifiers. A generic access whose lanes fall in several
// spaces is reported once for each. Textures and surfaces show as the global memory that holds
// their texels, row after row; a fetch is one access for each texel that its lanes blend.
struct warp_access {
    const struct abi_site *site;
    uint32_t warp, mask;
    enum access_kind kind;
    enum ptx_space space;      // never generic
    uint32_t size;             // bytes a lane, a whole vector
    const uint64_t *addresses; // by lane, within the space
    const uint8_t *stored;     // a store's bytes, `size` apart by lane; otherwise null
    // Checked tier: a set bit for each bit never written, laid out like `stored`. For a load it
    // starts as zeros and the observer fills it in. Null where values are not followed.
    uint8_t *unwritten;
    void *owner; // if the shared memory is another block's: the state of that block
};

// A lane outside a surface, in the boundary mode that traps. Each is bytes, rows and slices.
struct surface_stray {
    const struct abi_site *site;
    uint32_t warp, lane;
    uint32_t size, texel_bytes;
    int32_t position[3];
    uint32_t extent[3];
    uint64_t address; // of the surface
};

// Lanes that met at a shuffle, a vote, __syncwarp or their like.
struct warp_collective {
    uint32_t warp, mask;
    uint32_t named;                      // the member mask that they gave
    const struct abi_site *const *sites; // by lane
    const uint8_t *source_lanes;         // of a shuffle, by lane; otherwise null
};

// Threads that a barrier is about to release.
struct barrier_collective {
    uint32_t number;
    uint32_t warp_count;
    const uint32_t *arrived;             // by warp; includes those that did not wait (bar.arrive)
    const uint32_t *waiting;             // by warp
    const struct abi_site *const *sites; // by thread
    bool counted;                        // names a thread count rather than the whole block
};

// A thread that can never go on.
struct stuck_thread {
    uint32_t thread;
    const struct abi_site *site;
    uint32_t named; // its member mask or barrier number
};

struct observer {
    enum abi_tier tier;
    void (*begin_launch)(void *watch, const struct launch *launch, const struct abi_kernel *kernel);
    // Returns the state that the block's other calls receive. Null leaves the block unwatched.
    void *(*begin_block)(void *watch, uint64_t block_index);
    void (*end_block)(void *block); // also after a fault

    // The launch is ending early: blocks after this one may never begin.
    void (*stopped)(void *watch, uint64_t block_index);

    // Every resident block is polling, and no other can start. `fingerprint` is a hash of their
    // warps. True ends the launch as deadlocked.
    bool (*stalled)(void *watch, uint64_t fingerprint);

    // Before the access. Returns the lanes that may go ahead: the rest load zeros and store
    // nothing.
    uint32_t (*access)(void *block, const struct warp_access *access);
    // True if the lane is to skip the access, and the launch to go on.
    bool (*strayed)(void *block, const struct surface_stray *stray);
    // After an atomic: the lanes that wrote, which a failed compare-and-swap does not.
    void (*atomic_done)(void *block, const struct warp_access *access, uint32_t wrote);
    // Any instruction that the engine runs other than an access or a collective, before it runs:
    // fences, mbarrier, cp.async, printf, and the checks that the checked tier adds.
    void (*instruction)(void *block, uint32_t warp, uint32_t mask, const struct abi_site *site,
                        const union abi_lanes *sources, union abi_lanes *results);
    void (*instruction_done)(void *block, uint32_t warp, uint32_t mask, const struct abi_site *site,
                             const union abi_lanes *sources, union abi_lanes *results);
    // Lanes reach a barrier or a warp-level instruction, with the masks or numbers that they name.
    void (*arrive)(void *block, uint32_t warp, uint32_t mask, const struct abi_site *site,
                   const uint32_t *named);
    void (*warp_met)(void *block, const struct warp_collective *collective);
    void (*barrier_met)(void *block, const struct barrier_collective *collective);
    // A lane arrives at an mbarrier, or its copy is counted there. `owner` is the state of the
    // block
    // that has the mbarrier, and `address` is within that block.
    void (*mbarrier_told)(void *block, uint32_t thread, const struct abi_site *site, void *owner,
                          uint32_t address);
    // The barrier of the block's cluster opens. Each of its blocks is told, one after another.
    void (*cluster_met)(void *block);
    void (*deadlocked)(void *block, const struct stuck_thread *threads, size_t count);

    // Traced tier: a warp ran a basic block; `taken` are the lanes that took its branch.
    void (*ran)(void *block, uint32_t warp, uint32_t mask, uint32_t basic_block, uint32_t taken);
};
