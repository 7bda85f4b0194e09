#include "check/races/races.h"
#include "check/memory/output.h"
#include "ptx/reach.h"

#include <string.h>

// One of a race's two accesses.
struct party {
    const struct abi_site *site;
    const struct site_facts *facts;
    enum access_class class;
    uint64_t block;
    uint32_t thread;
    bool pending;
};

struct race {
    const struct watch *watch;
    struct party earlier, later;
    struct buffer *buffer; // null in shared memory
    uint64_t address;
    uint32_t size;
};

static struct party party_of(const struct watch *watch, uint64_t stamp, enum access_class class) {
    uint32_t site = stamp_site(&watch->layout, stamp);
    return (struct party){
        &watch->sites[site], &watch->facts[site],  class, stamp_block(&watch->layout, stamp),
        stamp_thread(stamp), stamp & STAMP_PENDING};
}

static struct race race_of(const struct watch *watch, const struct clash *clash) {
    const struct stamped_access *access = clash->access;
    struct race race = {
        .watch = watch,
        .earlier = party_of(watch, clash->earlier, clash->earlier_class),
        .later = party_of(watch, access->stamp + clash->lane, access->class),
    };
    race.size = site_element_size(race.later.site, access->size);
    race.address = clash->address - clash->address % race.size;
    return race;
}

static bool both_strong(const struct race *race) {
    return class_is_strong(race->earlier.class) && class_is_strong(race->later.class);
}

static bool both_write(const struct race *race) {
    return class_writes(race->earlier.class) && class_writes(race->later.class);
}

static bool in_one_block(const struct race *race) {
    return race->earlier.block == race->later.block;
}

static bool in_one_warp(const struct race *race) {
    return in_one_block(race) && race->earlier.thread / WARP_SIZE == race->later.thread / WARP_SIZE;
}

// A load that waits in a loop is no longer volatile here: see passes/idioms.h.
static bool counts_on_lockstep(const struct race *race) {
    return !race->buffer && in_one_warp(race) && !both_write(race) &&
           race->earlier.facts->is_volatile && race->later.facts->is_volatile;
}

static bool scopes_fall_short(const struct race *race) {
    return !in_one_block(race) &&
           (race->earlier.facts->scope == SCOPE_BLOCK || race->later.facts->scope == SCOPE_BLOCK);
}

// A plain load often just seeds a compare-and-swap loop, where any value will do.
static bool may_seed_a_swap(const struct race *race) {
    return (race->earlier.class == WEAK_READ && ptx_has(&race->later.site->form, PTX_MOD_CAS)) ||
           (race->later.class == WEAK_READ && ptx_has(&race->earlier.site->form, PTX_MOD_CAS));
}

static bool is_in_library(const struct race *race, const struct party *party) {
    const char *file = site_location(race->watch, party->site).file;
    return strstr(file, "/include/cccl/") || strstr(file, "/include/thrust/") ||
           strstr(file, "/include/cub/");
}

// Thrust races with itself where it has reasoned that no harm follows, as in an in-place unique.
static enum severity severity_of(const struct race *race) {
    bool in_library = race->watch->is_library_kernel && is_in_library(race, &race->earlier) &&
                      is_in_library(race, &race->later);
    return in_library || may_seed_a_swap(race) ? SEVERITY_WARNING : SEVERITY_ERROR;
}

static const char *verb_of(const struct party *party) {
    if (party->facts->atomic) return "atomically updates";
    if (party->facts->fetches) return "fetches";
    return class_writes(party->class) ? "writes" : "reads";
}

// Whether one of the two is half of a plain read-modify-write, as `bins[i]++` is.
static bool updates_in_place(const struct race *race) {
    const struct party *reader = class_writes(race->earlier.class) ? &race->later : &race->earlier;
    return ptx_has(&reader->site->form, PTX_MOD_UPDATE);
}

static const char *remedy_for(const struct race *race) {
    if (severity_of(race) == SEVERITY_WARNING)
        return may_seed_a_swap(race)
                   ? "that is harmless if the value read only seeds the compare-and-swap"
                   : "both accesses are the library's own: check that its inputs and outputs may "
                     "overlap";
    if (race->earlier.pending)
        return "wait for the asynchronous copy before touching its target, then synchronise the "
               "threads that share it";
    if (race->earlier.facts->fetches || race->later.facts->fetches)
        return "a texture fetch need not see what its own launch writes, even after a barrier: "
               "write to a second buffer or array, and fetch from that in the next launch";
    if (counts_on_lockstep(race))
        return "the lanes of a warp do not run in lockstep, and volatile does not make them: put "
               "__syncwarp() between the write and the read, or use shuffles";
    if (both_strong(race))
        return "an atomic of block scope is atomic only among the threads of one block: use one "
               "of device scope";
    if (!in_one_block(race) && race->watch->kernel->polls && race->buffer)
        return "a flag or a lock orders data only behind a fence: call __threadfence() between "
               "writing the data and setting the flag";
    bool one_line = site_key(race->earlier.site) == site_key(race->later.site);
    if (one_line && both_write(race) && !updates_in_place(race))
        return "give each thread an element of its own, or combine their values with an atomic";
    if (one_line && (race->buffer || updates_in_place(race)))
        return updates_in_place(race)
                   ? "threads update one element: use an atomic, such as atomicAdd"
                   : "a thread reads what another overwrites: write the results to a second array";
    if (!in_one_block(race) && !race->buffer) return "put cluster.sync() between the two accesses";
    if (!in_one_block(race))
        return "blocks run in any order: split the work into two launches, use atomics on both "
               "sides, or publish the data with __threadfence() and an atomic flag";
    if (one_line)
        return "a thread reads what another overwrites: read first, call __syncthreads(), then "
               "write";
    return in_one_warp(race) ? "put __syncthreads() between the two accesses, or __syncwarp() if "
                               "only lanes of one warp share the data"
                             : "put __syncthreads() between the two accesses";
}

static void describe(const struct race *race, struct finding *finding) {
    const struct watch *watch = race->watch;
    bool later_leads = class_writes(race->later.class);
    const struct party *first = later_leads ? &race->later : &race->earlier;
    const struct party *second = later_leads ? &race->earlier : &race->later;
    struct phrase one = phrase_thread(&watch->name, first->block, first->thread);
    struct phrase other = phrase_thread(&watch->name, second->block, second->thread);
    struct phrase element = watch_element(watch, race->buffer, race->address, race->size);
    text_format(&finding->message, "in %s, %s %s %s and %s %s it, with nothing to order them",
                phrase_launch(watch->checker, &watch->name).text, one.text,
                first->pending ? "is still copying to" : verb_of(first), element.text, other.text,
                verb_of(second));
    text_add(&finding->help, remedy_for(race));
    finding->ptx_line = first->site->location.ptx_line;
    finding_locate(finding, site_location(watch, first->site), "%s %s it here", one.text,
                   verb_of(first));
    finding_locate(finding, site_location(watch, second->site), "%s %s it here", other.text,
                   verb_of(second));
    if (race->buffer) finding_locate_buffer(finding, race->buffer);
}

// Races that share a line are one mistake. Without lines, those on one piece of memory are.
static void report(const struct race *race, struct findings *findings) {
    const struct watch *watch = race->watch;
    const void *subject =
        race->buffer ? (const void *)race->buffer : watch_shared_variable_at(watch, race->address);
    bool by_subject = !race->later.site->location.line || counts_on_lockstep(race);
    struct occurrence occurrence = {
        .kind = race->buffer ? FINDING_GLOBAL_RACE : FINDING_SHARED_RACE,
        .severity = severity_of(race),
        .count = 1,
        .weight = !in_one_warp(race) + !in_one_block(race),
        .subject = subject,
        .keys = {site_key(race->earlier.site), by_subject ? subject_key(subject) : 0},
        .locations = {[1] = site_location(watch, race->earlier.site)},
    };
    struct finding *finding = watch_occur(watch, findings, race->later.site, occurrence);
    if (!finding) return;
    describe(race, finding);
}

static bool is_race(const struct race *race, const struct clash *clash) {
    if (clash->equal_values) return false;
    // The warp could not have gone on without the value.
    if (in_one_warp(race) && ptx_has(&race->earlier.site->form, PTX_MOD_AWAITED) &&
        race->earlier.site != race->later.site)
        return false;
    return !both_strong(race) || counts_on_lockstep(race) || scopes_fall_short(race);
}

bool races_shared_clash(void *context, const struct clash *clash) {
    struct watched_block *block = context;
    struct race race = race_of(block->watch, clash);
    // Cooperative groups keep their scratch in the reserved bytes, and order it by shuffles.
    if (!is_race(&race, clash) || race.address < PTX_RESERVED_SHARED_BYTES) return false;
    if (!block->derailed) report(&race, &block->findings);
    return true;
}

bool races_global_clash(void *context, const struct clash *clash) {
    struct watch *watch = context;
    struct race race = race_of(watch, clash);
    struct usage *usage = watch->usages.items[clash->access->region];
    race.buffer = usage->buffer;
    if (both_write(&race) && !both_strong(&race))
        output_note_overlap(watch, usage, race.address, clash->earlier,
                            clash->access->stamp + clash->lane);
    if (!is_race(&race, clash)) return false;
    report(&race, &watch->findings);
    // A write that races with a read may clash with another write as well.
    return both_write(&race) || !class_writes(race.later.class);
}
