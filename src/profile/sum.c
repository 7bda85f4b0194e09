// Turns the workers' counts, by instruction and basic block, into a profile by source line.
#include "profile/worker.h"

#include <stdlib.h>
#include <string.h>

// The global memory that one instruction ranged over, and the bytes of the sectors that it touched.
struct span {
    uint64_t low, high;
    double bytes;
};

struct sum {
    const struct tally *tally;
    struct arena *arena;
    struct launch_profile *profile;
    LIST_OF(struct span) read, written;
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

// An instruction's atomics share the elements that it ranges over. A warp's colliding atomics on
// integers count once, as the GPU combines them.
static void add_atomic_queue(struct sum *sum, uint32_t index) {
    uint64_t turns = 0, low = UINT64_MAX, high = 0, size = 0;
    FOR_EACH_WORKER(sum) {
        for (const struct site_tally *site = worker->sites[index]; site; site = site->next) {
            if (site->traffic != GLOBAL_ATOMIC) continue;
            turns += site->counts.lanes -
                     (ptx_type_is_float(site->example->type) ? 0 : site->counts.collisions);
            low = min_u64(low, site->low);
            high = max_u64(high, site->high);
            size = site->size;
        }
    }
    if (low < high)
        sum->profile->atomic_queue =
            max_u64(sum->profile->atomic_queue, turns * size / (high - low));
}

// Twice the product of the three numbers in a shape such as .m16n8k16; zero for any other
// instruction.
static uint64_t tensor_operations_of(const struct ptx_form *form) {
    if (form->opcode != PTX_OP_MMA && !(form->opcode == PTX_OP_WMMA && ptx_has(form, PTX_MOD_MMA)))
        return 0;
    for (size_t i = 0; i < COUNT_OF(form->modifiers) && form->modifiers[i]; i++) {
        char *rest = (char *)ptx_modifier_name(form->modifiers[i]);
        uint64_t operations = 2;
        for (const char *axis = "mnk"; *axis && operations; axis++)
            operations = *rest == *axis ? operations * strtoul(rest + 1, &rest, 10) : 0;
        if (operations) return operations;
    }
    return 0;
}

static void add_tensor_work(struct sum *sum, const struct abi_site *site) {
    uint64_t operations = tensor_operations_of(&site->form);
    FOR_EACH_WORKER(sum) {
        uint64_t runs = operations ? worker->basic_blocks[site->basic_block].runs : 0;
        if (runs)
            line_at(sum, site->location)->counters.work.tensor_operations += runs * operations;
    }
}

static void add_accesses(struct sum *sum, uint32_t index, struct abi_location location) {
    struct span span = {.low = UINT64_MAX};
    bool reads = false, writes = false;
    FOR_EACH_WORKER(sum) {
        for (struct site_tally *site = worker->sites[index]; site; site = site->next) {
            site_settle(site);
            struct line_profile *line = line_at(sum, location);
            traffic_counts_add(&line->counters.traffic[site->traffic], &site->counts);
            bool of_texels = traffic_is_of_texels(site->traffic);
            if (!of_texels) line_profile_offer(sum->arena, line, site->traffic, site->example);
            if (!of_texels && !traffic_is_global(site->traffic)) continue;
            span.low = min_u64(span.low, site->low - site->low % SECTOR_BYTES);
            span.high = max_u64(span.high, round_up(site->high, SECTOR_BYTES));
            bool loads = site->traffic == GLOBAL_LOAD || site->traffic == TEXTURE_FETCH ||
                         site->traffic == SURFACE_LOAD;
            reads |= loads || site->traffic == GLOBAL_ATOMIC;
            writes |= !loads;
            span.bytes +=
                (double)(of_texels ? site->counts.bytes : site->counts.units * SECTOR_BYTES);
        }
    }
    if (span.low >= span.high) return;
    if (reads) LIST_PUSH(sum->arena, &sum->read, span);
    if (writes) LIST_PUSH(sum->arena, &sum->written, span);
}

static int compare_spans(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

// Spans that overlap are joined, and none counts for more than the sectors touched within it.
static uint64_t footprint_of(struct span *spans, size_t count, double scale) {
    if (count) qsort(spans, count, sizeof *spans, compare_spans);
    uint64_t footprint = 0;
    for (size_t i = 0; i < count;) {
        struct span joined = spans[i];
        for (i++; i < count && spans[i].low < joined.high; i++) {
            joined.high = max_u64(joined.high, spans[i].high);
            joined.bytes += spans[i].bytes;
        }
        footprint += min_u64(joined.high - joined.low, (uint64_t)(joined.bytes * scale));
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
        add_atomic_queue(sum, i);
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

void tally_sum(const struct tally *tally, struct arena *arena, struct launch_profile *profile) {
    *profile = (struct launch_profile){.kernel = tally->name,
                                       .count = 1,
                                       .sampled = tally->stride > 1,
                                       .blocks = extent_count(tally->grid),
                                       .map = work_map_create(arena, tally->grid)};
    memcpy(profile->grid, tally->grid, sizeof profile->grid);
    memcpy(profile->block, tally->block, sizeof profile->block);
    if (!tally->workers) return;

    struct sum sum = {.tally = tally, .arena = arena, .profile = profile};
    add_blocks(&sum);
    add_kernel(&sum, tally->kernel);
    // By the size of the sample that was planned, so that a launch that ends early is not made up.
    double scale = (double)profile->blocks / divide_up(profile->blocks, tally->stride);
    profile->footprint = footprint_of(sum.read.items, sum.read.count, scale) +
                         footprint_of(sum.written.items, sum.written.count, scale);
    profile->atomic_queue = (uint64_t)(profile->atomic_queue * scale);
    FOR_EACH_ITEM (line, &profile->lines) {
        if (tally->stride > 1) counters_scale(&line->counters, scale);
        counters_add(&profile->total, &line->counters);
    }
}
