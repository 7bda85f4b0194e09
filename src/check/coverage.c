#include "check/coverage.h"

#include "protocol/record.h"
#include <stdlib.h>

void coverage_ran(void *context, uint32_t warp, uint32_t mask, uint32_t basic_block,
                  uint32_t taken) {
    struct watched_block *block = context;
    (void)warp, (void)taken;
    if (!block->runs)
        block->runs =
            allocate_zeroed(block->watch->kernel->basic_blocks.count, sizeof *block->runs);
    block->runs[basic_block] += (unsigned)__builtin_popcount(mask);
}

void coverage_end_block(struct watched_block *block) {
    for (uint32_t b = 0; block->runs && b < block->watch->kernel->basic_blocks.count; b++)
        block->watch->runs[b] += block->runs[b];
    free(block->runs);
}

// A line comes once for each basic block that it has a share in.
void coverage_send(const struct watch *watch) {
    if (!watch->kernel || !watch->checker->covers) return;
    const struct abi_work *work = ABI_TABLE(watch->kernel, struct abi_work, work);
    struct text record = {0};
    record_begin(&record, "coverage");
    for (uint32_t i = 0, file = UINT32_MAX; i < watch->kernel->work.count; i++) {
        if (!work[i].location.line) continue;
        if (work[i].location.file != file)
            record_add(&record, "file", abi_string(watch->kernel, file = work[i].location.file));
        record_add_numbers(&record, "line",
                           (uint64_t[]){work[i].location.line, watch->runs[work[i].basic_block]},
                           2);
    }
    sink_send(watch->checker->sink, &record);
}
