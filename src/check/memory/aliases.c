#include "check/memory/aliases.h"

#include <string.h>

void aliases_note_read_only(struct usage *usage, const struct abi_site *site,
                            const struct stamped_access *access) {
    if (!usage->read_only_site) {
        written_create(&usage->read_only, usage->buffer->size);
        usage->read_only_site = site;
    }
    uint64_t start = usage->buffer->address;
    if (access->contiguous)
        written_fill(&usage->read_only, access->addresses[0] - start, access->size * WARP_SIZE);
    FOR_EACH_LANE (lane, access->contiguous ? 0 : access->mask)
        written_fill(&usage->read_only, access->addresses[lane] - start, access->size);
}

static void report_restrict(struct watch *watch, const struct usage *usage, uint64_t offset) {
    const struct writer *writer = usage->writer;
    struct occurrence occurrence = {
        .kind = FINDING_RESTRICT_ALIAS, .severity = SEVERITY_WARNING, .count = 1};
    struct finding *finding =
        watch_occur(watch, &watch->findings, usage->read_only_site, occurrence);
    if (!finding) return;
    offset -= offset % writer->element_size;
    text_format(
        &finding->message, "%s writes %s, which it also reads as read-only data",
        phrase_launch(watch->checker, &watch->name).text,
        watch_element(watch, usage->buffer, usage->buffer->address + offset, writer->element_size)
            .text);
    text_add(&finding->help,
             "__restrict__ and __ldg promise that nothing in the launch writes the memory, so "
             "the read may be stale: drop them, or pass separate buffers");
    finding_locate(finding, site_location(watch, usage->read_only_site), "read here");
    finding_locate(finding, writer->store, "written here");
    finding_locate_buffer(finding, usage->buffer);
}

void aliases_end_launch(struct watch *watch, struct usage *usage) {
    if (!usage->read_only_site) return;
    for (size_t i = 0; usage->writer && i < usage->writer->stored.count; i++) {
        struct span stored = usage->writer->stored.items[i];
        struct spans unread = {0};
        written_find_holes(&usage->read_only, stored, 2, &unread);
        uint64_t first = unread.count && unread.items[0].start == stored.start ? unread.items[0].end
                                                                               : stored.start;
        spans_release(&unread);
        if (first == stored.end) continue;
        report_restrict(watch, usage, first);
        break;
    }
    written_release(&usage->read_only);
}

// One array's value is lost if another overwrites it unread. An array that reads what another wrote
// is meant as a second name for it.
struct shared_owner {
    const struct abi_site *writer, *victim;
};

static void report_shared(struct watched_block *block, const struct warp_access *access,
                          const struct abi_site *writer) {
    const struct watch *watch = block->watch;
    const struct abi_variable *variables = ABI_TABLE(watch->kernel, struct abi_variable, variables);
    struct occurrence occurrence = {
        .kind = FINDING_SHARED_ALIAS, .severity = SEVERITY_WARNING, .count = 1};
    struct finding *finding = watch_occur(watch, &block->findings, writer, occurrence);
    if (!finding) return;
    struct phrase lost = watch_variable_name(watch, &variables[access->site->variable]);
    text_format(
        &finding->message,
        "in %s, writing %s overwrites %s: all extern __shared__ arrays start at one address",
        phrase_launch(watch->checker, &watch->name).text,
        watch_variable_name(watch, &variables[writer->variable]).text, lost.text);
    text_add(&finding->help, "declare one array, and point into it for the others");
    finding_locate(finding, site_location(watch, writer), "%s", "");
    finding_locate(finding, site_location(watch, access->site), "%s is read here", lost.text);
}

void aliases_access_shared(struct watched_block *block, const struct warp_access *access,
                           uint32_t mask) {
    const struct abi_site *site = access->site;
    if (!block->shared_owners)
        block->shared_owners =
            allocate_zeroed(block->watch->shared_end, sizeof *block->shared_owners);
    FOR_EACH_LANE (lane, mask) {
        struct shared_owner *owner = &block->shared_owners[access->addresses[lane]];
        bool is_others = owner->writer && owner->writer->variable != site->variable;
        bool is_victim = owner->victim && owner->victim->variable == site->variable;
        bool is_known = site->variable >= 0;
        if (is_known && access->kind == ACCESS_STORE)
            *owner = (struct shared_owner){site, is_others   ? owner->writer
                                                 : is_victim ? NULL
                                                             : owner->victim};
        else if (is_known && is_others && is_victim)
            report_shared(block, access, owner->writer);
        else if (!is_known || is_others)
            *owner = (struct shared_owner){0};
    }
}
