// Turns the workers' counts, by instruction and basic block, into a profile by source line.
#include "abi/machine.h"
#include "profile/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The global memory that one instruction ranged over, and the sectors and lines that it touched.
struct span {
    uint64_t low, high;
    double bytes, lines;
};

struct sum {
    const struct tally *tally;
    struct arena *arena;
    struct launch_profile *profile;
    LIST_OF(struct span) read, written, touched;
};

static struct line_profile *line_at(struct sum *sum, struct abi_location location) {
    const char *file = abi_string(sum->tally->kernel, location.file);
    return launch_profile_line(sum->arena, sum->profile, file,
                               *file ? location.line : location.ptx_line);
}

#define FOR_EACH_WORKER(sum)                                                                       \
    for (const struct tally_worker *worker = (sum)->tally->workers; worker; worker = worker->next)

static void add_work(struct sum *sum, const struct abi_work *work) {
    uint64_t runs = 0, idle_lanes = 0;
    FOR_EACH_WORKER(sum) {
        runs += worker->basic_blocks[work->basic_block].runs;
        idle_lanes += worker->basic_blocks[work->basic_block].idle_lanes;
    }
    if (!runs || !work->instructions) return;
    uint64_t lanes = runs * WARP_SIZE - idle_lanes;
    struct work_counts *counts = &line_at(sum, work->location)->counters.work;
    counts->instructions += runs * work->instructions;
    counts->lanes += lanes * work->instructions;
    counts->half_operations += lanes * work->half_operations;
    counts->float_operations += lanes * work->float_operations;
    counts->double_operations += lanes * work->double_operations;
}

static void add_branch(struct sum *sum, uint32_t index, struct abi_location location) {
    FOR_EACH_WORKER(sum) {
        const struct basic_block_tally *block = &worker->basic_blocks[index];
        if (!block->runs || !block->conditional) continue;
        struct line_profile *line = line_at(sum, location);
        line->counters.work.branches += block->runs;
        line->counters.work.divergent_branches += block->divergences;
        branch_example_merge(&line->branch, &block->example);
    }
}

static void add_barrier(struct sum *sum, uint32_t index, struct abi_location location) {
    FOR_EACH_WORKER(sum) {
        const struct barrier_tally *barrier = &worker->barriers[index];
        if (!barrier->warps) continue;
        struct work_counts *counts = &line_at(sum, location)->counters.work;
        counts->barriers += barrier->warps;
        counts->barrier_wait += barrier->wait;
        counts->barrier_span += barrier->span;
    }
}

static void add_tensor_work(struct sum *sum, const struct abi_site *site) {
    uint64_t operations = tensor_operations_of(&site->form);
    FOR_EACH_WORKER(sum) {
        uint64_t runs = operations ? worker->basic_blocks[site->basic_block].runs : 0;
        if (runs)
            line_at(sum, site->location)->counters.work.tensor_operations += runs * operations;
    }
}

// A table that fits the L1 cache is fetched once for each SM, however many blocks read it.
static void estimate_fetches(const struct tally *tally, uint32_t index, struct site_tally *sum) {
    enum { SMALL_TABLE_BYTES = 160 << 10, MOST_SMS = 132 };
    struct fetch seen = {0};
    for (const struct followed_block *block = tally->followed;
         block < tally->followed + MOST_FOLLOWED; block++)
        if (block->fetches) fetch_add(&seen, block->fetches[index]);
    double sectors = (double)sum->counts.units, lines = (double)sum->counts.lines;
    if (traffic_is_of_texels(sum->traffic)) {
        sectors = (double)sum->counts.bytes / SECTOR_BYTES;
        lines = (double)sum->counts.bytes / CACHE_LINE_BYTES;
    }
    if (seen.lines && traffic_is_of_texels(sum->traffic)) {
        sectors = lines = (double)sum->counts.requests * (double)seen.lines / (double)seen.requests;
        sectors *= (double)seen.sectors / (double)seen.lines;
    }
    if (seen.lines) {
        sectors *= (double)seen.new_sectors / (double)seen.sectors;
        lines *= (double)seen.new_lines / (double)seen.lines;
    }
    double span = (double)(sum->high - sum->low), share = 1;
    if (span <= SMALL_TABLE_BYTES && sectors > 0)
        share = fmin(1, MOST_SMS * ceil(span / SECTOR_BYTES) / tally_scale(tally) / sectors);
    sum->counts.l2_sectors = (uint64_t)(share * sectors);
    sum->counts.l2_lines = (uint64_t)(share * lines);
}

static bool loads_global(enum traffic traffic) {
    return traffic == GLOBAL_LOAD || traffic == TEXTURE_FETCH || traffic == SURFACE_LOAD;
}

const struct site_tally *tally_site(const struct tally *tally, uint32_t index, enum traffic traffic,
                                    struct site_tally *sum) {
    *sum = (struct site_tally){.traffic = traffic, .low = UINT64_MAX};
    for (const struct tally_worker *worker = tally->workers; worker; worker = worker->next)
        for (struct site_tally *site = worker->sites[index]; site; site = site->next) {
            if (site->traffic != traffic) continue;
            site_settle(site);
            traffic_counts_add(&sum->counts, &site->counts);
            sum->size = site->size;
            sum->low = min_u64(sum->low, site->low);
            sum->high = max_u64(sum->high, site->high);
            const struct request_example *example = site->example;
            if (example && request_is_worse(traffic, example->cost, example->block, sum->example))
                sum->example = site->example;
        }
    if (loads_global(traffic) && sum->low < sum->high) estimate_fetches(tally, index, sum);
    return sum->counts.requests ? sum : NULL;
}

static void add_accesses(struct sum *sum, uint32_t index, struct abi_location location) {
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        struct site_tally site;
        if (!tally_site(sum->tally, index, traffic, &site)) continue;
        struct line_profile *line = line_at(sum, location);
        traffic_counts_add(&line->counters.traffic[traffic], &site.counts);
        if (site.example) line_profile_offer(sum->arena, line, traffic, site.example);
        if (site.low >= site.high || traffic == CONSTANT_LOAD) continue;
        struct span span = {site.low - site.low % SECTOR_BYTES, round_up(site.high, SECTOR_BYTES),
                            (double)(traffic_is_of_texels(traffic)
                                         ? site.counts.bytes
                                         : site.counts.units * SECTOR_BYTES),
                            (double)site.counts.lines};
        if (loads_global(traffic) || traffic == GLOBAL_ATOMIC)
            LIST_PUSH(sum->arena, &sum->read, span);
        if (!loads_global(traffic)) LIST_PUSH(sum->arena, &sum->written, span);
        LIST_PUSH(sum->arena, &sum->touched, span);
    }
}

static int compare_spans(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

// Spans that overlap are joined, and none counts for more than the sectors touched within it, or
// `line_bytes` for each line.
static uint64_t footprint_of(struct span *spans, size_t count, double scale, double line_bytes) {
    if (count) qsort(spans, count, sizeof *spans, compare_spans);
    uint64_t footprint = 0;
    for (size_t i = 0; i < count;) {
        struct span joined = spans[i];
        for (i++; i < count && spans[i].low < joined.high; i++) {
            joined.high = max_u64(joined.high, spans[i].high);
            joined.bytes += spans[i].bytes;
            joined.lines += spans[i].lines;
        }
        footprint += min_u64(joined.high - joined.low,
                             (uint64_t)(fmax(joined.bytes, line_bytes * joined.lines) * scale));
    }
    return footprint;
}

static void add_kernel(struct sum *sum, const struct abi_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->work.count; i++)
        add_work(sum, &ABI_TABLE(kernel, struct abi_work, work)[i]);
    for (uint32_t i = 0; i < kernel->basic_blocks.count; i++)
        add_branch(sum, i, ABI_TABLE(kernel, struct abi_basic_block, basic_blocks)[i].branch);
    for (uint32_t i = 0; i < kernel->sites.count; i++) {
        struct abi_location location = ABI_TABLE(kernel, struct abi_site, sites)[i].location;
        add_barrier(sum, i, location);
        add_accesses(sum, i, location);

        add_tensor_work(sum, &ABI_TABLE(kernel, struct abi_site, sites)[i]);
    }
}

static void add_blocks(struct sum *sum) {
    struct work_map *map = &sum->profile->map;
    FOR_EACH_WORKER(sum) {
        sum->profile->watched_blocks += worker->blocks;
        for (size_t cell = 0; cell < map->columns * map->rows; cell++) {
            map->blocks[cell] += worker->map.blocks[cell];
            map->instructions[cell] += worker->map.instructions[cell];
        }
    }
}

// By the size of the sample that was planned, so that a launch that ends early is not made up.
double tally_scale(const struct tally *tally) {
    uint64_t blocks = extent_count(tally->grid);
    return (double)blocks /
           (double)(tally->stride ? divide_up(blocks, tally->stride) : tally->begun);
}

void tally_sum(const struct tally *tally, struct arena *arena, struct launch_profile *profile) {
    *profile = (struct launch_profile){.kernel = tally->name,
                                       .count = 1,
                                       .resources = tally->resources,
                                       .sampled = tally->stride != 1,
                                       .blocks = extent_count(tally->grid),
                                       .map = work_map_create(arena, tally->grid)};
    memcpy(profile->grid, tally->grid, sizeof profile->grid);
    memcpy(profile->block, tally->block, sizeof profile->block);
    if (!tally->workers) return;

    struct sum sum = {.tally = tally, .arena = arena, .profile = profile};
    add_blocks(&sum);
    add_kernel(&sum, tally->kernel);
    double scale = tally_scale(tally);
    enum { BURST_BYTES = 64 };
    profile->footprint = footprint_of(sum.read.items, sum.read.count, scale, 0) +
                         footprint_of(sum.written.items, sum.written.count, scale, 0);
    profile->work = (struct cost_work){
        .read_bytes = (double)footprint_of(sum.read.items, sum.read.count, scale, BURST_BYTES),
        .written_bytes =
            (double)footprint_of(sum.written.items, sum.written.count, scale, BURST_BYTES),
        .distinct_bytes =
            (double)footprint_of(sum.touched.items, sum.touched.count, scale, CACHE_LINE_BYTES)};
    FOR_EACH_ITEM (line, &profile->lines) {
        if (profile->sampled) counters_scale(&line->counters, scale);
        counters_add(&profile->total, &line->counters);
    }
}
