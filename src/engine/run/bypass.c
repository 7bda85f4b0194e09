// Decides when a launch's pure outputs (passes/ssa/unobserved.c) are stored around the cache.
#include "engine/run/block.h"
#include "engine/run/job.h"

#include <stdio.h>

enum { SMALLEST_CACHE = 4 << 20, MOST_ARGUMENT_BYTES = 128 };

// sysconf adds up caches that no one core can use.
static uint64_t last_cache_bytes(void) {
    static _Atomic uint64_t known;
    uint64_t bytes = atomic_load(&known);
    if (bytes) return bytes;
    char text[32] = "";
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/cache/index3/size", "re");
    uint64_t kibibytes = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (file) fclose(file);
    bytes = kibibytes ? max_u64(kibibytes << 10, SMALLEST_CACHE) : UINT64_MAX;
    atomic_store(&known, bytes);
    return bytes;
}

// As in scale(x, x): the output's lines are then in the cache anyway.
static bool repeats_a_pointer(const struct launch *launch) {
    const char *start = launch->arguments;
    uint64_t word;
    size_t end = min_u64(launch->argument_bytes, MOST_ARGUMENT_BYTES) / sizeof word * sizeof word;
    for (size_t later = 0; later < end; later += sizeof word) {
        memcpy(&word, start + later, sizeof word);
        for (size_t at = 0; word > UINT32_MAX && at < later; at += sizeof word)
            if (memcmp(start + at, &word, sizeof word) == 0) return true;
    }
    return false;
}

void bypass_decide(struct block *block, uint64_t turns) {
    const struct job *job = block->job;
    double bytes = (double)block->prepared->description->output_bytes * job->block_threads *
                   (double)job->block_count * (double)turns;
    // The inputs are seldom smaller.
    bool overflows = 2 * bytes >= SMALLEST_CACHE && 2 * bytes >= (double)last_cache_bytes();
    block->abi.bypass_mask =
        overflows && !repeats_a_pointer(job->launch) ? HOST_LINE_BYTES - 1 : UINT64_MAX;
}
