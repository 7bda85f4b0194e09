// Turns a tally into what the cost model is fed, for profile, tune and compare alike.
#include "abi/machine.h"
#include "profile/worker.h"

#include <math.h>

static double runs_of(const struct tally *tally, uint32_t basic_block) {
    uint64_t runs = 0;
    for (const struct tally_worker *worker = tally->workers; worker; worker = worker->next)
        runs += worker->basic_blocks[basic_block].runs;
    return (double)runs;
}

static double wavefronts_of(const struct abi_step *step, const struct site_tally *site) {
    if (!step->width) return (double)site->counts.units;
    uint64_t addresses[WARP_SIZE];
    FOR_EACH_LANE (lane, site->example->mask)
        addresses[lane] = site->example->addresses[lane] / step->width * step->width;
    struct request_cost cost =
        pattern_shared(addresses, site->example->mask, step->width, site->traffic == SHARED_LOAD);
    return (double)site->counts.units * cost.units / site->example->cost.units;
}

static double slices_of(const struct site_tally *site) {
    enum { SLICE_BYTES = 1024 };
    return fmax((double)(site->high - site->low) / SLICE_BYTES, 1);
}

static void add_constants(struct cost_work *work, const struct site_tally *site) {
    enum { CONSTANT_CACHE_BYTES = 2048 };
    double addresses = (double)(site->counts.units - site->counts.requests);
    work->constant_addresses += addresses;
    work->constant_misses +=
        addresses * fmax(1 - CONSTANT_CACHE_BYTES / (double)(site->high - site->low), 0);
}

// An instruction's atomics share the elements that it ranges over. A warp's colliding atomics on
// integers count once if they all meet, as ptxas then combines them.
static void add_atomics(struct cost_work *work, const struct site_tally *site) {
    const struct traffic_counts *counts = &site->counts;
    bool combined = !ptx_type_is_float(site->example->type) &&
                    counts->collisions + counts->requests == counts->lanes;
    double turns = (double)(combined ? counts->requests : counts->lanes);

    double sectors = (double)(combined ? counts->requests : counts->l2_sectors);
    work->atomic_sectors += sectors;
    work->atomic_lines += (double)(combined ? counts->requests : counts->l2_lines);
    work->crowded_atomics += sectors / slices_of(site);
    work->crowded_passes += (double)(combined ? 0 : counts->l2_lines) / slices_of(site);
    double *queue =
        ptx_type_is_float(site->example->type) ? &work->float_queue : &work->atomic_queue;
    *queue = fmax(*queue, turns * site->size / (double)(site->high - site->low));
}

// Where lanes index an array of their own differently, each touches another line.
static void add_local(const struct tally *tally, struct cost_work *work, uint32_t index,
                      const struct site_tally *site) {
    struct fetch seen = {0};
    for (size_t i = 0; i < MOST_FOLLOWED; i++)
        if (tally->followed[i].fetches) fetch_add(&seen, tally->followed[i].fetches[index]);
    double requests = (double)site->counts.requests;
    double lines = seen.requests ? requests * (double)seen.lines / (double)seen.requests : requests;
    if (site->traffic == LOCAL_STORE) {
        work->local_stores += lines;
        return;
    }
    work->load_requests += requests;
    work->load_lines += lines;
    work->load_sectors += fmax(lines, (double)site->counts.bytes / SECTOR_BYTES);
}

static void add_traffic(const struct tally *tally, struct cost_work *work,
                        const struct abi_step *step, const struct site_tally *site) {
    const struct traffic_counts *counts = &site->counts;
    const struct abi_site *sites = ABI_TABLE(tally->kernel, struct abi_site, sites);
    double requests = (double)counts->requests, lines = (double)counts->lines;
    if (!traffic_is_atomic(site->traffic)) {
        work->fetched_lines += (double)counts->l2_lines;
        work->fetched_sectors += (double)counts->l2_sectors;
    }
    switch (site->traffic) {
    case GLOBAL_LOAD:
        if (site->example->fragment) { // by words, in four requests of eight rows each
            lines = (double)counts->bytes / 16;
            requests = lines / 8;
        }
        work->load_requests += requests;
        work->load_lines += lines;
        work->load_sectors += (double)counts->units;
        break;
    case GLOBAL_STORE:
        work->store_requests += requests;
        work->store_lines += lines;
        work->crowded_stores += (double)counts->units / slices_of(site);
        work->store_sectors += (double)counts->units;
        break;
    case GLOBAL_ATOMIC: add_atomics(work, site); break;
    case SHARED_LOAD:
    case SHARED_STORE:
        if (step->merged) break;
        work->shared_requests += requests;
        work->shared_wavefronts += wavefronts_of(step, site);
        break;
    case SHARED_ATOMIC:
        if (shared_atomic_retries(&sites[step->site].form))
            work->shared_retries += (double)counts->passes;
        else
            work->shared_atomic_passes += (double)counts->units;
        break;
    case LOCAL_LOAD:
    case LOCAL_STORE:
        // Without a stack frame, ptxas has found registers for what the PTX keeps in local memory.
        if (tally->resources.local_bytes) add_local(tally, work, (uint32_t)step->site, site);
        break;
    case CONSTANT_LOAD: add_constants(work, site); break;
    case SURFACE_STORE:
        work->store_lines += (double)counts->bytes / CACHE_LINE_BYTES;
        work->store_sectors += (double)counts->bytes / SECTOR_BYTES;
        work->texture_requests += requests;
        break;
    default: work->texture_requests += requests; break;
    }
}

static void add_step(const struct tally *tally, struct cost_work *work, const struct abi_step *step,
                     double runs) {
    work->issues += runs * step->work.issues;
    work->floats += runs * step->work.floats;
    work->integers += runs * step->work.integers;
    work->doubles += runs * step->work.doubles;
    work->specials += runs * step->work.specials;
    work->shuffles += runs * step->work.shuffles;
    work->local_stores += runs * step->work.stack / 2;
    work->load_lines += runs * step->work.stack / 2;
    work->tensor += runs * step->work.tensor;
    struct site_tally site;
    for (enum traffic traffic = 0; step->site >= 0 && traffic < TRAFFIC_COUNT; traffic++)
        if (tally_site(tally, (uint32_t)step->site, traffic, &site))
            add_traffic(tally, work, step, &site);
}

// A stack frame beyond the PTX's own arrays holds spilled values. In a basic block that has more
// alive than there are registers, a like share of the operands comes from there.
static double spills_with(const struct tally *tally, const struct kernel_resources *resources) {
    enum { RESERVED_REGISTERS = 6 };
    const struct abi_kernel *kernel = tally->kernel;
    double spilled = ((double)resources->local_bytes - kernel->local_bytes) / 4, spills = 0;
    for (uint32_t b = 0; spilled > 0 && b < kernel->schedules.count; b++) {
        const struct abi_schedule *schedule = ABI_TABLE(kernel, struct abi_schedule, schedules) + b;
        const struct abi_step *steps =
            ABI_TABLE(kernel, struct abi_step, steps) + schedule->first_step;
        double excess =
            (double)schedule->live_words + RESERVED_REGISTERS - resources->kernel.registers;
        double operands = 0;
        for (uint32_t i = 0; i < schedule->step_count; i++)
            operands +=
                steps[i].work.issues > 0 ? steps[i].source_count + steps[i].result_count : 0;
        if (excess > 0)
            spills += runs_of(tally, b) * operands * fmin(spilled, excess) / schedule->live_words;
    }
    return spills;
}

static double cached_loads(const struct tally *tally) {
    static const enum traffic kinds[] = {GLOBAL_LOAD, GLOBAL_ATOMIC, TEXTURE_FETCH, SURFACE_LOAD,
                                         LOCAL_LOAD};
    double requests = 0;
    struct site_tally site;
    for (uint32_t index = 0; index < tally->kernel->sites.count; index++)
        for (size_t i = 0; i < COUNT_OF(kinds) - !tally->resources.local_bytes; i++)
            if (tally_site(tally, index, kinds[i], &site)) requests += (double)site.counts.requests;
    return requests;
}

// What the followed blocks did for each instruction and load stands for all.
static void add_followed(const struct tally *tally, struct cost_work *work) {
    double all_loads = cached_loads(tally);
    double span = 0, loads = 0, lines = 0;
    struct cost_work followed = {0};
    for (const struct followed_block *block = tally->followed;
         block < tally->followed + MOST_FOLLOWED; block++) {
        span += (double)block->span;
        loads += (double)block->loads;
        followed.chain_cycles += block->end.cycles - NOMINAL_MISS_CYCLES * block->end.misses;
        followed.chain_misses += block->end.misses;
        followed.chain_hits += block->end.hits;
        for (uint32_t site = 0; block->fetches && site < tally->kernel->sites.count; site++)
            lines += (double)block->fetches[site].lines;
    }

    work->chain_cycles = followed.chain_cycles * work->path_instructions / fmax(span, 1);
    work->chain_misses = followed.chain_misses * all_loads / fmax(loads, 1);
    work->chain_hits = followed.chain_hits * all_loads / fmax(loads, 1);
    for (size_t i = 0; lines > 0 && i < MOST_FOLLOWED; i++)
        for (size_t distance = 0; distance < COST_DISTANCES; distance++)
            work->rereads[distance] +=
                (double)tally->followed[i].reuse.rereads[distance] * work->load_lines / lines;
}

void tally_find_work(const struct tally *tally, struct launch_profile *profile) {
    const struct abi_kernel *kernel = tally->kernel;
    struct cost_work work = {.spills = spills_with(tally, &tally->resources)};
    for (uint32_t b = 0; b < kernel->schedules.count; b++) {
        const struct abi_schedule *schedule = ABI_TABLE(kernel, struct abi_schedule, schedules) + b;
        const struct abi_step *steps =
            ABI_TABLE(kernel, struct abi_step, steps) + schedule->first_step;
        double runs = runs_of(tally, b);
        for (uint32_t i = 0; runs > 0 && i < schedule->step_count; i++)
            add_step(tally, &work, &steps[i], runs);
    }
    uint64_t longest = 0;
    for (const struct tally_worker *worker = tally->workers; worker; worker = worker->next) {
        work.path_instructions += (double)worker->path_instructions;
        longest = max_u64(longest, worker->longest_path);
    }
    add_followed(tally, &work);
    cost_work_add(&profile->work, &work, tally_scale(tally));
    profile->work.longest_path = (double)longest;
    profile->work.lane_instructions = (double)profile->total.work.lanes;
    profile->work.barriers = (double)profile->total.work.barriers;
    profile->leaner_spills = tally_scale(tally) * spills_with(tally, &profile->leaner);
}
