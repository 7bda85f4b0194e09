#include "check/races/dependent.h"

#include "check/races/streams.h"

static void report(struct watched_block *block, const struct warp_access *access, uint32_t lane,
                   struct buffer *buffer, const struct footprint *earlier) {
    const struct watch *watch = block->watch;
    struct occurrence occurrence = {
        .kind = FINDING_GLOBAL_RACE, .severity = SEVERITY_ERROR, .count = 1, .subject = buffer};
    struct finding *finding = watch_occur(watch, &block->findings, access->site, occurrence);
    if (!finding) return;
    text_format(&finding->message, "%s %s %s without waiting for %s, which writes it",
                phrase_launch(watch->checker, &watch->name).text, access_verb(access),
                watch_element(watch, buffer, access->addresses[lane],
                              site_element_size(access->site, access->size))
                    .text,
                phrase_work(watch->checker, earlier).text);
    text_add(&finding->help, "a launch with programmatic serialization may start early: call "
                             "cudaGridDependencySynchronize() before this access");
    finding_locate(finding, site_location(watch, access->site), "%s", "");
    finding_locate(finding, earlier->line, "the earlier launch writes it here");
}

void dependent_check(struct watched_block *block, const struct warp_access *access,
                     const struct reach *reach) {
    const struct watch *watch = block->watch;
    checker_lock(watch->checker);
    FOR_EACH_ITEM (item, &reach->buffer->footprints) {
        const struct footprint *earlier = *item;
        if (earlier->call || earlier->stream != watch->order->stream ||
            earlier->position + 1 != watch->order->position)
            continue;
        FOR_EACH_LANE (lane, reach->lanes) {
            uint64_t offset = access->addresses[lane] - reach->buffer->address;
            struct span bytes = {offset, offset + access->size}, first;
            if (spans_overlap(&earlier->touched[WEAK_WRITE], &(struct spans){&bytes, 1, 1}, &first))
                report(block, access, lane, reach->buffer, earlier);
        }
    }
    checker_unlock(watch->checker);
}
