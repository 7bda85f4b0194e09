#include "check/sync/collectives.h"
#include "check/races/shared.h"
#include "check/shadow/uses.h"

static const char mask_help[] = "name exactly the lanes that get there: take the mask from "
                                "__ballot_sync before the branch, or move the call out of it";

static const char barrier_help[] =
    "every thread of a block that has not exited must reach the same "
    "barrier: move it out of the branch or loop that only some take";

static bool is_block_barrier(const struct abi_site *site) {
    return ptx_class_of(&site->form) == PTX_CLASS_BARRIER;
}

static const char *collective_name(const struct abi_site *site) {
    switch (site->form.opcode) {
    case PTX_OP_SHFL: return "a shuffle";
    case PTX_OP_VOTE: return "a vote";
    case PTX_OP_MATCH: return "a match";
    case PTX_OP_REDUX: return "a warp reduction";
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: return is_block_barrier(site) ? "a barrier" : "__syncwarp";
    default: return "a warp-level instruction";
    }
}

// Returns a new finding whose message has been begun, or null.
static struct finding *occur(struct watched_block *block, enum finding_kind kind,
                             enum severity severity, const struct abi_site *site,
                             const struct abi_site *other) {
    const struct watch *watch = block->watch;
    struct occurrence occurrence = {.kind = kind, .severity = severity, .count = 1};
    if (other) occurrence.keys[0] = site_key(other);
    struct finding *finding = watch_occur(watch, &block->findings, site, occurrence);
    if (!finding) return NULL;
    text_format(&finding->message, "in %s, ", phrase_launch(watch->checker, &watch->name).text);
    if (extent_count(watch->name.grid) > 1)
        finding_note(finding, "first in block %s",
                     phrase_position(watch->name.grid, block->index).text);
    return finding;
}

static void report_outside_own_mask(struct watched_block *block, uint32_t warp, uint32_t lanes,
                                    const struct abi_site *site, uint32_t named) {
    block->derailed = true;
    struct finding *finding = occur(block, FINDING_WARP_SYNC, SEVERITY_ERROR, site, NULL);
    if (!finding) return;
    text_format(&finding->message, "%s runs in %s of warp %u, outside its mask 0x%08x",
                collective_name(site), phrase_lanes(lanes).text, warp, named);
    text_add(&finding->help, "every lane that makes the call must be in the mask that it passes");
    finding_locate(finding, site_location(block->watch, site), "%s", "");
}

void collectives_arrive(void *context, uint32_t warp, uint32_t mask, const struct abi_site *site,
                        const uint32_t *named) {
    struct watched_block *block = context;
    uint32_t first = named[__builtin_ctz(mask)];
    if (is_block_barrier(site)) {
        if (ptx_has(&site->form, PTX_MOD_ARRIVE))
            ordering_arrive(&block->ordering, first, warp, mask);
        return;
    }
    uint32_t outside = 0, wanted = 0;
    // The usual case, in a loop that becomes vector code.
    uint32_t common = mask;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) common &= named[lane];
    if (common == ALL_LANES) return;
    FOR_EACH_LANE (lane, mask) {
        outside |= ~named[lane] & 1u << lane;
        wanted |= named[lane];
    }
    if (outside) report_outside_own_mask(block, warp, outside, site, named[__builtin_ctz(outside)]);
    struct warp_wait *wait = &block->waits[warp];
    if (wanted & ~mask && !wait->lanes && !wait->bypassed)
        *wait = (struct warp_wait){.lanes = mask, .named = wanted, .site = site};
}

// Lanes of a mask may exit instead of coming. But if they skip the call and run code that the
// callers run afterwards, they were alive on the same path, and the mask was wrong.
void collectives_check_bypass(struct watched_block *block, const struct warp_access *access) {
    struct warp_wait *wait = &block->waits[access->warp];
    if (wait->lanes && access->mask & wait->named & ~wait->lanes) {
        wait->bypass = access->site;
        wait->bypassers = access->mask & wait->named & ~wait->lanes;
    }
    if (access->site != wait->bypass || !(access->mask & wait->bypassed)) return;
    struct finding *finding = occur(block, FINDING_WARP_SYNC, SEVERITY_ERROR, wait->site, NULL);
    if (finding) {
        text_format(&finding->message,
                    "%s has the mask 0x%08x, but warp %u branches around it in %s",
                    collective_name(wait->site), wait->named, access->warp,
                    phrase_lanes(wait->bypassers).text);
        text_add(&finding->help, mask_help);
        finding_locate(finding, site_location(block->watch, wait->site), "called by %s",
                       phrase_lanes(wait->bypassed).text);
        finding_locate(finding, site_location(block->watch, access->site),
                       "the others go on here without calling it");
    }
    block->derailed = true;
    *wait = (struct warp_wait){0};
}

static void end_wait(struct warp_wait *wait, const struct warp_collective *collective) {
    if (!(wait->lanes & collective->mask)) return;
    wait->bypassers &= collective->named & ~collective->mask;
    wait->bypassed = collective->mask;
    wait->lanes = 0;
    if (!wait->bypassers) *wait = (struct warp_wait){0};
}

// Shuffles and votes do not order the lanes' own accesses. The matrix instructions do, because
// which lane touches which element is not the program's to know.
static bool orders_memory(const struct abi_site *site) {
    switch (site->form.opcode) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER:
    case PTX_OP_WMMA:
    case PTX_OP_MMA:
    case PTX_OP_LDMATRIX:
    case PTX_OP_STMATRIX: return true;
    default: return false;
    }
}

void collectives_warp_met(void *context, const struct warp_collective *collective) {
    struct watched_block *block = context;
    end_wait(&block->waits[collective->warp], collective);
    if (orders_memory(collective->sites[__builtin_ctz(collective->mask)]))
        ordering_sync_warp(&block->ordering, collective->warp,
                           collective->mask | collective->named);
    else
        ordering_share(&block->ordering, collective->warp, collective->mask);
    FOR_EACH_LANE (lane, collective->source_lanes ? collective->mask : 0)
        if (!(collective->mask >> collective->source_lanes[lane] & 1))
            uses_note_absent_lane(block, collective, lane);
}

// Threads that wait at one instruction.
struct crowd {
    const struct abi_site *site;
    uint32_t count, first;
};

static bool join_crowd(struct crowd *crowd, const struct abi_site *site, uint32_t thread) {
    if (!crowd->site) *crowd = (struct crowd){site, 0, thread};
    if (crowd->site != site) return false;
    crowd->count++;
    return true;
}

static void locate_crowd(const struct watch *watch, struct finding *finding,
                         const struct crowd *crowd) {
    finding_locate(finding, site_location(watch, crowd->site), "%u thread%s here, from thread %s",
                   crowd->count, crowd->count == 1 ? " waits" : "s wait",
                   phrase_position(watch->name.block, crowd->first).text);
}

// barrier.sync, unlike __syncthreads, may be reached at different places, and two calls of one
// function may be meant to meet, as may whole warps in different roles. Those are suspect until the
// block's later barriers show that some threads have passed fewer than others.
static void report_divergence(struct watched_block *block, struct crowd crowds[2], uint32_t threads,
                              bool splits_warp) {
    const struct ptx_form *form = &crowds[0].site->form;
    bool one_line = site_key(crowds[0].site) == site_key(crowds[1].site);
    bool sure =
        splits_warp && !one_line && (form->opcode == PTX_OP_BAR || ptx_has(form, PTX_MOD_ALIGNED));
    // The barrier inside the branch is usually the one written first.
    const struct abi_location *one = &crowds[0].site->location, *other = &crowds[1].site->location;
    bool by_line = one->file == other->file && one->line != other->line;
    const struct crowd *inner =
        &crowds[by_line ? other->line < one->line : other->ptx_line < one->ptx_line];
    const struct crowd *outer = &crowds[inner == crowds];
    block->derailed |= sure;
    struct finding *finding =
        occur(block, FINDING_BARRIER_DIVERGENCE, sure ? SEVERITY_ERROR : SEVERITY_WARNING,
              inner->site, outer->site);
    if (!finding) return;
    text_format(&finding->message,
                "%u of a block's %u threads wait at this barrier and %u at another%s", inner->count,
                block->watch->threads, outer->count, one_line ? " call of it" : "");
    text_add(&finding->help, barrier_help);
    locate_crowd(block->watch, finding, inner);
    locate_crowd(block->watch, finding, outer);
    if (sure) return;
    block->doubtful_barrier = finding;
    block->doubtful_threads = threads;
}

// Only a warning, because nvcc may have merged the code before an early return with the rest.
void collectives_report_skipped(struct watched_block *block) {
    struct skipped_barrier skipped = block->skipped;
    block->skipped.access = NULL;
    struct finding *finding =
        occur(block, FINDING_BARRIER_DIVERGENCE, SEVERITY_WARNING, skipped.barrier, NULL);
    if (!finding) return;
    text_format(
        &finding->message,
        "%u of a block's %u threads wait at this barrier, while others branch around it and go on",
        skipped.waiting, block->watch->threads);
    text_add(&finding->help, barrier_help);
    finding_locate(finding, site_location(block->watch, skipped.barrier), "%s", "");
    finding_locate(finding, site_location(block->watch, skipped.access),
                   "all get here, with or without the barrier");
}

static void note_skippers(struct watched_block *block, const struct barrier_collective *collective,
                          const struct crowd *crowd) {
    for (uint32_t warp = 0; warp < collective->warp_count; warp++) {
        const struct last_access *last = &block->last_accesses[warp];
        if (last->site && !(last->mask & collective->arrived[warp]) &&
            last->site->basic_block > crowd->site->basic_block)
            block->skipped = (struct skipped_barrier){crowd->site, last->site, crowd->count};
    }
}

void collectives_note_skip(struct watched_block *block, struct barrier_skip skip) {
    FOR_EACH_ITEM (known, &block->skips) {
        if (known->ptx_line != skip.ptx_line || known->warp != skip.warp) continue;
        known->lanes |= skip.lanes;
        return;
    }
    LIST_PUSH(NULL, &block->skips, skip);
}

// The threads that skipped the barrier have exited, which is why it opens.
static bool report_skips(struct watched_block *block, const struct barrier_collective *collective,
                         const struct crowd *crowd) {
    FOR_EACH_ITEM (skip, &block->skips) {
        uint32_t waiting = collective->waiting[skip->warp];
        if (skip->ptx_line != crowd->site->location.ptx_line || !(skip->lanes & ~waiting)) continue;
        struct finding *finding =
            occur(block, FINDING_BARRIER_DIVERGENCE, waiting ? SEVERITY_ERROR : SEVERITY_WARNING,
                  crowd->site, NULL);
        if (!finding) return true;
        text_format(&finding->message,
                    "%u of a block's %u threads wait at this barrier, while others branch around "
                    "it and go on",
                    crowd->count, block->watch->threads);
        text_add(&finding->help, barrier_help);
        locate_crowd(block->watch, finding, crowd);
        return true;
    }
    return false;
}

static void check_barrier(struct watched_block *block,
                          const struct barrier_collective *collective) {
    struct crowd crowds[2] = {0};
    uint32_t threads = 0;
    bool splits_warp = false;
    for (uint32_t warp = 0; warp < collective->warp_count; warp++) {
        threads += (uint32_t)__builtin_popcount(collective->waiting[warp]);
        FOR_EACH_LANE (lane, collective->waiting[warp]) {
            uint32_t thread = thread_of(warp, lane);
            splits_warp |=
                collective->sites[thread] !=
                collective->sites[thread_of(warp, __builtin_ctz(collective->waiting[warp]))];
            if (!join_crowd(&crowds[0], collective->sites[thread], thread))
                join_crowd(&crowds[1], collective->sites[thread], thread);
        }
    }
    if (block->doubtful_barrier && threads < block->doubtful_threads) {
        block->doubtful_barrier->severity = SEVERITY_ERROR;
        block->derailed = true;
    }
    if (threads == block->watch->threads) block->skips.count = 0;
    if (block->derailed || !threads) return;
    if (crowds[1].site)
        report_divergence(block, crowds, threads, splits_warp);
    else if (threads < block->watch->threads && !block->skipped.barrier &&
             !block->doubtful_barrier && !report_skips(block, collective, &crowds[0]))
        note_skippers(block, collective, &crowds[0]);
}

void collectives_barrier_met(void *context, const struct barrier_collective *collective) {
    struct watched_block *block = context;
    if (!collective->counted) {
        check_barrier(block, collective);
        ordering_barrier(&block->ordering);
        shared_barrier(block);
        return;
    }
    for (uint32_t warp = 0; warp < collective->warp_count; warp++)
        if (collective->waiting[warp])
            ordering_arrive(&block->ordering, collective->number, warp, collective->waiting[warp]);
    ordering_leave(&block->ordering, collective->number, collective->waiting);
}

static void report_stuck_warp(struct watched_block *block, const struct stuck_thread *stuck,
                              const struct stuck_thread *threads, size_t count) {
    uint32_t warp = stuck->thread / WARP_SIZE, present = 0, absent = 0;
    const struct stuck_thread *other = NULL;
    for (const struct stuck_thread *at = threads; at < threads + count; at++) {
        if (at->thread / WARP_SIZE != warp) continue;
        uint32_t bit = 1u << at->thread % WARP_SIZE;
        bool along = at->site == stuck->site && at->named == stuck->named;
        present |= along ? bit : 0;
        absent |= along ? 0 : bit & stuck->named;
        if (!other && absent) other = at;
    }
    struct finding *finding = occur(block, FINDING_WARP_SYNC, SEVERITY_ERROR, stuck->site, NULL);
    if (!finding) return;
    text_format(&finding->message, "warp %u deadlocks: %s with the mask 0x%08x waits for %s", warp,
                collective_name(stuck->site), stuck->named,
                phrase_lanes(absent ? absent : stuck->named & ~present).text);
    text_add(&finding->help, mask_help);
    finding_locate(finding, site_location(block->watch, stuck->site), "reached by %s",
                   phrase_lanes(present).text);
    if (!other) return;
    struct phrase mask = is_block_barrier(other->site)
                             ? (struct phrase){""}
                             : phrase_format(" with the mask 0x%08x", other->named);
    finding_locate(finding, site_location(block->watch, other->site), "lane %u waits here, at %s%s",
                   other->thread % WARP_SIZE, collective_name(other->site), mask.text);
}

static void report_stuck_block(struct watched_block *block, const struct stuck_thread *threads,
                               size_t count) {
    struct crowd crowds[2] = {0};
    for (const struct stuck_thread *at = threads; at < threads + count; at++)
        if (!join_crowd(&crowds[0], at->site, at->thread))
            join_crowd(&crowds[1], at->site, at->thread);
    struct finding *finding =
        occur(block, FINDING_BARRIER_DIVERGENCE, SEVERITY_ERROR, crowds[0].site, crowds[1].site);
    if (!finding) return;
    text_format(&finding->message,
                "a block deadlocks: %u of its %u threads wait here for others that never come",
                crowds[0].count, block->watch->threads);
    text_add(&finding->help, "every thread that a barrier counts must arrive at that barrier");
    for (int i = 0; i < 2 && crowds[i].site; i++) locate_crowd(block->watch, finding, &crowds[i]);
}

void collectives_deadlocked(void *context, const struct stuck_thread *threads, size_t count) {
    struct watched_block *block = context;
    if (!count || findings_include(&block->findings, FINDING_WARP_SYNC)) return;
    for (size_t i = 0; i < count; i++) {
        if (ptx_class_of(&threads[i].site->form) != PTX_CLASS_WARP) continue;
        report_stuck_warp(block, &threads[i], threads, count);
        return;
    }
    report_stuck_block(block, threads, count);
}
