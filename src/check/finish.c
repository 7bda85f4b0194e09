// The end of a launch: gathers what it touched, drops findings that only follow from others, and
// reports the rest.
#include "check/coverage.h"
#include "check/host/guards.h"
#include "check/memory/aliases.h"
#include "check/memory/inputs.h"
#include "check/memory/output.h"
#include "check/races/commit.h"
#include "check/races/streams.h"
#include "check/sync/clusters.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static void add_page(struct footprint *footprint, const struct shadow_page *page, bool digests) {
    for (enum access_class class = 0; class < CLASS_COUNT; class ++)
        page_touched(page, class, &footprint->touched[class]);
    if (digests && page->values)
        footprint->digest =
            XXH3_64bits_withSeed(page->values, PAGE_BYTES, footprint->digest + page->number);
}

static void note_stores(struct writer *writer, const struct footprint *footprint) {
    const struct spans *weak = &footprint->touched[WEAK_WRITE];
    const struct spans *strong = &footprint->touched[STRONG_WRITE];
    for (size_t i = 0, j = 0; i < weak->count || j < strong->count;) {
        bool takes_weak = j == strong->count ||
                          (i < weak->count && weak->items[i].start < strong->items[j].start);
        struct span span = takes_weak ? weak->items[i++] : strong->items[j++];
        spans_add(&writer->stored, span.start, span.end);
    }
}

static struct footprint *create_footprint(const struct watch *watch, const struct abi_site *site) {
    struct footprint *footprint = allocate_zeroed(1, sizeof *footprint);
    footprint->launch = watch->name;
    footprint->listens = watch->serial;
    footprint->line = checker_keep_location(watch->checker, site_location(watch, site));
    return footprint;
}

// Takes the usage's pages from the front of `*pages`.
static struct footprint *take_footprint(const struct watch *watch, const struct usage *usage,
                                        struct shadow_page ***pages) {
    struct footprint *footprint = create_footprint(watch, usage->first_site);
    for (; **pages && (**pages)->region == usage->region; ++*pages)
        add_page(footprint, **pages, watch->checker->several_streams);
    for (int class = 0; class < CLASS_COUNT; class ++) {
        FOR_EACH_ITEM (span, &footprint->touched[class]) {
            span->start -= usage->buffer->address;
            span->end -= usage->buffer->address;
        }
    }
    if (usage->writer) {
        footprint->line = usage->writer->store;
        footprint->element_size = usage->writer->element_size;
        note_stores(usage->writer, footprint);
    }
    return footprint;
}

static void hand_over_usages(struct watch *watch, const struct work_order *order) {
    struct shadow_page **sorted = pages_sorted(&watch->history.pages), **next = sorted;
    struct visit_list visits = {0};
    FOR_EACH_ITEM (usage, &watch->usages)
        LIST_PUSH(NULL, &visits,
                  (struct buffer_visit){(*usage)->buffer, take_footprint(watch, *usage, &next)});
    free((void *)sorted);
    inputs_sort(&watch->inputs);
    FOR_EACH_ITEM (input, &watch->inputs.all) {
        struct footprint *footprint = create_footprint(watch, (*input)->first_site);
        footprint->touched[WEAK_READ] = input_finish(*input);
        LIST_PUSH(NULL, &visits, (struct buffer_visit){(*input)->buffer, footprint});
    }
    uint64_t largest = 0, read = 0;
    FOR_EACH_ITEM (visit, &visits) {
        if (!visit->footprint->touched[WEAK_READ].count || visit->buffer->size <= largest) continue;
        largest = visit->buffer->size;
        read = spans_bytes(&visit->footprint->touched[WEAK_READ]);
    }
    FOR_EACH_ITEM (usage, &watch->usages)
        if ((*usage)->writer)
            (*usage)->writer->read_whole_input =
                read == largest && largest >= (*usage)->buffer->size;
    checker_lock(watch->checker);
    FOR_EACH_ITEM (usage, &watch->usages) {
        aliases_end_launch(watch, *usage);
        output_end_launch(watch, *usage);
    }
    // A buffer that the kernel was given and left alone is still its output, if nothing else's.
    FOR_EACH_ITEM (argument, &watch->arguments) {
        struct buffer *buffer = argument->buffer;
        if (buffer->writer || buffer->last_fill.bytes || buffer->freed) continue;
        buffer->writer = allocate_zeroed(1, sizeof *buffer->writer);
        *buffer->writer = (struct writer){.launch = watch->name, .data_dependent = watch->serial};
    }
    bool signals = false;
    FOR_EACH_ITEM (visit, &visits)
        signals |= watch->signals_host && memory_is_host_visible(visit->buffer->kind) &&
                   visit->footprint->touched[STRONG_WRITE].count;
    streams_add(watch->checker, order, &visits);
    if (signals) guards_release(watch->checker, order);
    checker_unlock(watch->checker);
}

static enum finding_kind kind_of_outcome(enum launch_outcome outcome) {
    switch (outcome) {
    case LAUNCH_ILLEGAL_ADDRESS: return FINDING_INVALID_POINTER;
    case LAUNCH_MISALIGNED_ADDRESS: return FINDING_MISALIGNED;
    case LAUNCH_OUTSIDE_CLUSTER:
    case LAUNCH_STACK_OVERFLOW: return FINDING_OUT_OF_BOUNDS;
    case LAUNCH_DEADLOCKED: return FINDING_BARRIER_DIVERGENCE;
    default: return FINDING_KERNEL_ABORT;
    }
}

static void add_fault(struct watch *watch, enum launch_outcome outcome,
                      const struct launch_fault *fault) {
    if (outcome == LAUNCH_DONE || outcome == LAUNCH_UNSUPPORTED || outcome == LAUNCH_INTERRUPTED)
        return;
    bool explained = findings_include(&watch->findings, FINDING_WARP_SYNC) ||
                     findings_include(&watch->findings, FINDING_BARRIER_DIVERGENCE);
    if (explained && (outcome == LAUNCH_DEADLOCKED || outcome == LAUNCH_ILLEGAL_INSTRUCTION))
        return;
    const struct launch_name *name = &watch->name;
    struct finding *finding = finding_create(kind_of_outcome(outcome), SEVERITY_ERROR);
    if (outcome == LAUNCH_OUTSIDE_CLUSTER && strstr(fault->error.message, "exited"))
        finding->kind = FINDING_USE_AFTER_FREE;
    finding->kernel = name->kernel;
    text_format(&finding->message, "in %s, ", phrase_launch(watch->checker, name).text);
    if (fault->has_thread) {
        uint64_t block =
            heddle_flatten(heddle_shape_from(name->grid), heddle_shape_from(fault->block));
        uint64_t thread =
            heddle_flatten(heddle_shape_from(name->block), heddle_shape_from(fault->thread));
        text_format(&finding->message, "%s ", phrase_thread(name, block, (uint32_t)thread).text);
    }
    text_add(&finding->message, fault->error.message);
    text_add(&finding->help, fault->error.help);
    if (fault->line)
        finding_locate(finding, (struct location){.file = fault->file, .line = fault->line}, "%s",
                       "");
    LIST_PUSH(NULL, &watch->findings, finding);
}

// A value may be unwritten only because its writer lost a race, or missed its target.
static bool follows_from_another(const struct watch *watch, const struct finding *finding) {
    if (finding->kind != FINDING_UNINITIALIZED_READ) return false;
    FOR_EACH_ITEM (item, &watch->findings) {
        const struct finding *other = *item;
        bool spoils = other->kind == FINDING_SHARED_RACE || other->kind == FINDING_GLOBAL_RACE ||
                      other->kind == FINDING_MISALIGNED;
        if (spoils && other->severity == SEVERITY_ERROR && other->subject == finding->subject)
            return true;
    }
    return false;
}

// Once a launch has gone wrong, what it should have written is not reported as unwritten again.
static void excuse_buffers(struct watch *watch, enum launch_outcome outcome) {
    bool went_wrong = outcome != LAUNCH_DONE;
    FOR_EACH_ITEM (finding, &watch->findings) went_wrong |= (*finding)->severity == SEVERITY_ERROR;
    if (!went_wrong) return;
    FOR_EACH_ITEM (usage, &watch->usages) (*usage)->buffer->excused = true;
    FOR_EACH_ITEM (argument, &watch->arguments) argument->buffer->excused = true;
}

void watch_finish(struct watch *watch, const struct host_launch *launch,
                  enum launch_outcome outcome, const struct launch_fault *fault) {
    commit_end(watch);
    clusters_end_launch(watch);
    coverage_send(watch);
    add_fault(watch, outcome, fault);
    hand_over_usages(watch, launch->order);
    excuse_buffers(watch, outcome);
    FOR_EACH_ITEM (item, &watch->findings) {
        struct finding *finding = *item;
        if (follows_from_another(watch, finding)) continue;
        bounds_conclude(finding);
        if (watch->signature) finding_translate(finding, watch->signature->language);
        if (finding->kind != FINDING_UNWRITTEN_OUTPUT)
            finding_locate(finding, (struct location){.stack = watch->name.stack}, "launched here");
        checker_lock(watch->checker);
        outbox_send(&watch->checker->outbox, finding);
        checker_unlock(watch->checker);
    }
    findings_release(&watch->findings);
    pages_release(&watch->history.pages);
    signals_release(&watch->signals);
    arena_release(&watch->inputs.arena);
    arena_release(&watch->arena);
    free(watch);
}
