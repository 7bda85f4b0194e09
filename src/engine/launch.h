// Runs one launch to its end, on the calling thread and the pool's workers.
#pragma once

#include "abi/address.h"
#include "cache/cache.h"

struct launch_account;
struct memory;
struct observer;
struct workers;
struct device_services;

struct launch {
    struct cache_source *source;
    const char *kernel; // as the PTX spells it
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; // zeros without one
    uint32_t dynamic_shared_bytes;
    const void *arguments; // laid out as the kernel's parameters
    uint32_t argument_bytes;
    const uint64_t *variable_addresses; // by module variable: of each .global and .const one
    uint32_t instruction_count;         // in the PTX that it reaches: what compiling will cost
    uint32_t stack_bytes;               // cudaLimitStackSize
    uint32_t multiprocessors;
    uint64_t resident_blocks; // how many blocks the emulated device would hold at once
    uint32_t environment[32]; // %envreg; a cooperative launch has its workspace in 1 and 2
    struct memory *memory;
    struct device_services *services; // printf, the device heap, textures
    const struct observer *observer;  // null for a launch that nothing watches
    void *watch;                      // the observer's state for this launch
    const uint64_t *only_blocks;      // if not null, the blocks to run, in increasing order
    size_t only_block_count;
    uint64_t *compile_ns;           // if not null, gains the time spent finding and compiling code
    struct launch_account *account; // if not null, is filled in
    // Called about ten times a second during a long launch. May be null.
    void (*progress)(const struct launch *launch, uint64_t blocks_done, uint64_t elapsed_ns);
};

enum { MAX_CLUSTER_BLOCKS = 16 };

static inline uint32_t launch_cluster_blocks(const struct launch *launch) {
    return launch->cluster[0] ? launch->cluster[0] * launch->cluster[1] * launch->cluster[2] : 1;
}

enum launch_outcome {
    LAUNCH_DONE,
    LAUNCH_ILLEGAL_ADDRESS,
    LAUNCH_MISALIGNED_ADDRESS,
    LAUNCH_STACK_OVERFLOW,
    LAUNCH_ILLEGAL_INSTRUCTION,
    LAUNCH_OUTSIDE_CLUSTER, // an access to shared memory that no running block of the cluster has
    LAUNCH_ASSERTED,
    LAUNCH_TRAPPED,
    LAUNCH_DEADLOCKED,
    LAUNCH_INTERRUPTED,
    LAUNCH_UNSUPPORTED, // Heddle could not do the job
};

// Where and why a launch ended early. Of several faults, the one in the lowest block.
struct launch_fault {
    struct error error; // such as "stores 4 bytes at 0x10, which is not device memory"
    const char *file;   // empty or null if unknown
    uint32_t line;
    bool has_thread;
    uint32_t block[3], thread[3];
    uint64_t address;
};

// `count` threads run blocks at once, the caller of launch_run included.
struct workers *workers_create(unsigned count);
// Ends every running launch with LAUNCH_INTERRUPTED. Safe in a signal handler.
void workers_interrupt(struct workers *workers);

// Thread-safe: launches from several threads share the pool, and each makes progress.
// The shape must be valid.
enum launch_outcome launch_run(struct workers *workers, const struct launch *launch,
                               struct launch_fault *fault);

// Compiles what launch_run needs first and describes it. Null if Heddle cannot run the kernel.
const struct abi_kernel *launch_prepare(struct workers *workers, const struct launch *launch,
                                        struct error *error);
