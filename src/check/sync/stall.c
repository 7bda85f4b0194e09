#include "check/sync/stall.h"

#include <inttypes.h>

#define STALL_NS UINT64_C(2000000000)
enum { STALL_FACTOR_WITH_STREAMS = 5, LONGEST_CYCLE = 64 };

void stall_note_read(struct watched_block *block, const struct abi_site *site, uint32_t thread,
                     struct buffer *buffer) {
    struct stall *stall = &block->watch->stall;
    stall->site = site;
    stall->block = block->index;
    stall->thread = thread;
    stall->buffer = buffer;
    stall->may_progress |= buffer && memory_is_host_visible(buffer->kind);
}

static void report(struct watch *watch) {
    const struct stall *stall = &watch->stall;
    struct occurrence occurrence = {
        .kind = FINDING_BARRIER_DIVERGENCE, .severity = SEVERITY_ERROR, .count = 1};
    struct finding *finding = watch_occur(watch, &watch->findings, stall->site, occurrence);
    if (!finding) return;
    text_format(&finding->message, "%s deadlocks: %s polls %s, which no running thread changes",
                phrase_launch(watch->checker, &watch->name).text,
                phrase_thread(&watch->name, stall->block, stall->thread).text,
                stall->buffer ? watch_buffer_name(watch, stall->buffer).text
                : stall->site->form.opcode == PTX_OP_MBARRIER ? "an mbarrier"
                                                              : "shared memory");
    finding_locate(finding, site_location(watch, stall->site), "%s", "");
    uint64_t blocks = extent_count(watch->name.grid), resident = watch->launch->resident_blocks;
    if (stall->buffer && blocks > resident)
        text_format(&finding->help,
                    "the device holds %" PRIu64 " of the %" PRIu64 " blocks at once, so none may "
                    "wait for a later one: use a cooperative launch, or two launches",
                    resident, blocks);
    else
        text_add(&finding->help, "check that every path releases the lock, sets the flag or "
                                 "arrives, and that the count waited for can be reached");
}

bool stall_judge(void *context, uint64_t fingerprint) {
    struct watch *watch = context;
    struct stall *stall = &watch->stall;
    if (!watch->serial) return false;
    bool repeats = fingerprint == stall->fingerprint;
    if (stall->may_progress || !stall->site || (!repeats && ++stall->novelties > LONGEST_CYCLE))
        *stall = (struct stall){.fingerprint = fingerprint, .since_ns = now_ns()};
    if (!repeats || !stall->site) return false;
    stall->novelties = 0;
    uint64_t limit_ns =
        STALL_NS * (watch->checker->several_streams ? STALL_FACTOR_WITH_STREAMS : 1);
    if (watch->checker->running > 1) stall->since_ns = now_ns();
    if (now_ns() - stall->since_ns < limit_ns) return false;
    report(watch);
    return true;
}
