#include "check/sync/clusters.h"

#include "check/races/clock.h"
#include <stdlib.h>

struct watched_cluster {
    struct clock *arrivals, *opened;
};

static struct watched_cluster *cluster_of(struct watched_block *block) {
    if (block->cluster) return block->cluster;
    struct watch *watch = block->watch;
    const uint32_t *size = watch->launch->cluster;
    struct heddle_shape place = heddle_unflatten(heddle_shape_from(watch->name.grid), block->index);
    if (size[0])
        place = (struct heddle_shape){place.x / size[0], place.y / size[1], place.z / size[2]};
    void **slot = map_slot(&watch->arena, &watch->cluster_at, &place, sizeof place);
    if (!*slot) {
        *slot = ARENA_NEW(&watch->arena, struct watched_cluster, 1);
        LIST_PUSH(&watch->arena, &watch->clusters, *slot);
    }
    return block->cluster = *slot;
}

void clusters_arrive(struct watched_block *block, uint32_t warp, uint32_t mask) {
    if (block->watch->serial)
        ordering_publish(&block->ordering, warp, mask, &cluster_of(block)->arrivals);
}

void clusters_met(void *context) {
    struct watched_block *block = context;
    struct watched_cluster *cluster = block->watch->serial ? cluster_of(block) : NULL;
    if (!cluster || !cluster->arrivals) return;
    clock_release(cluster->opened);
    *cluster = (struct watched_cluster){.opened = cluster->arrivals};
}

void clusters_leave(struct watched_block *block, uint32_t warp, uint32_t mask) {
    ordering_learn(&block->ordering, warp, mask, cluster_of(block)->opened);
}

// Each thread's latest visit stands for its earlier ones.
void clusters_note_visit(struct watched_block *owner, uint64_t stamp) {
    uint64_t actor = stamp & owner->watch->layout.actor_mask;
    FOR_EACH_ITEM (visit, &owner->visits) {
        if ((*visit & owner->watch->layout.actor_mask) != actor) continue;
        *visit = stamp;
        return;
    }
    LIST_PUSH(NULL, &owner->visits, stamp);
}

static void report_exit(struct watched_block *block, uint64_t visit) {
    const struct watch *watch = block->watch;
    const struct abi_site *site = &watch->sites[stamp_site(&watch->layout, visit)];
    struct occurrence occurrence = {
        .kind = FINDING_USE_AFTER_FREE, .severity = SEVERITY_ERROR, .count = 1};
    struct finding *finding = watch_occur(watch, &block->findings, site, occurrence);
    if (!finding) return;
    text_format(
        &finding->message, "in %s, %s uses the shared memory of block %s, which may have exited",
        phrase_launch(watch->checker, &watch->name).text,
        phrase_thread(&watch->name, stamp_block(&watch->layout, visit), stamp_thread(visit)).text,
        phrase_position(watch->name.grid, block->index).text);
    text_add(&finding->help,
             "call cluster.sync() after the last such access, before any block returns");
    finding_locate(finding, site_location(watch, site), "%s", "");
}

void clusters_end_block(struct watched_block *block) {
    if (!block->visits.count) return;
    ordering_barrier(&block->ordering);
    struct viewpoint view = ordering_viewpoint(&block->ordering, 0);
    FOR_EACH_ITEM (visit, &block->visits)
        if (!block->watch->has_stopped &&
            !viewpoint_follows(&view, &block->watch->layout, 0, *visit))
            report_exit(block, *visit);
    free(block->visits.items);
}

void clusters_end_launch(struct watch *watch) {
    FOR_EACH_ITEM (cluster, &watch->clusters) {
        clock_release((*cluster)->arrivals);
        clock_release((*cluster)->opened);
    }
}
