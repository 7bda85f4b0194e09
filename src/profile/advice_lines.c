// Advice on source lines. Each rule proposes a saving. A proposal is kept if those of its kind
// together gain enough, so a fault spread over twenty lines is not overlooked.
#include "profile/advice.h"
#include "profile/layout.h"

#include <math.h>
#include <string.h>

// Below this, the excess is what a misaligned row or a stencil's halo costs anyway.
#define WASTEFUL_RATIO 1.75
#define SLIGHT_GAIN 1.03
#define WORTHWHILE_GAIN 1.1
#define LARGE_GAIN 1.25

// A wider stride is an index's doing, and a narrower one may be a struct's.
enum { LARGEST_STRUCT = 120 };

struct proposal {
    struct advice advice;
    struct cost_work saved;
    double least_gain;
    double worth; // its own gain, less one
};

struct adviser {
    struct arena *arena;
    const struct assessment *assessment;
    const struct launch_profile *profile;
    const struct line_profile *line;
    LIST_OF(struct proposal) proposals;
};

// A line's loads, its stores, or both where they have one layout.
struct accesses {
    const char *verb;
    enum traffic traffic;
    struct traffic_counts counts;
    const struct request_example *example;
    struct layout layout;
    struct cost_work waste;
};

#define SAY(...) arena_format(adviser->arena, __VA_ARGS__)

static void propose(struct adviser *adviser, const char *kind, struct cost_work saved,
                    double least_gain, const char *predicate, const char *help) {
    const char *place = advice_place(adviser->arena, adviser->profile, adviser->line);
    struct advice advice = {kind, adviser->line, 0, SAY("%s %s", place, predicate), help};
    struct gain gain = gain_from_saving(adviser->assessment, &saved);
    double worth = fmax(gain.now, gain.in_work) - 1;
    LIST_PUSH(adviser->arena, &adviser->proposals,
              (struct proposal){advice, saved, least_gain, worth});
}

// A pass through the L1 cache or shared memory holds up its warp for two cycles.
static double cycles_of_passes(const struct adviser *adviser, double passes) {
    return 2 * passes / (double)divide_up(adviser->assessment->block_threads, WARP_SIZE);
}

// What a perfect pattern would save.
static struct cost_work waste_of(const struct adviser *adviser, enum traffic traffic,
                                 const struct traffic_counts *counts) {
    enum { LINE_SECTORS = CACHE_LINE_BYTES / SECTOR_BYTES };
    const struct cost_work *work = &adviser->profile->work;
    double ideal = (double)counts->ideal, excess = (double)counts->units - ideal;
    double ideal_lines = fmax(ideal / LINE_SECTORS, (double)counts->requests);
    double lines = fmax((double)counts->lines - ideal_lines, 0);
    if (traffic_is_shared(traffic))
        return (struct cost_work){.shared_wavefronts = excess,
                                  .chain_cycles = cycles_of_passes(adviser, excess)};
    if (traffic == GLOBAL_STORE)
        return (struct cost_work){.store_lines = lines, .store_sectors = excess};
    struct cost_work saved = {.load_lines = lines,
                              .load_sectors = excess,
                              .fetched_sectors = fmax((double)counts->l2_sectors - ideal, 0),
                              .fetched_lines = fmax((double)counts->l2_lines - ideal_lines, 0),
                              .chain_cycles = cycles_of_passes(adviser, lines)};
    for (size_t i = 0; i < COST_DISTANCES; i++)
        saved.rereads[i] = work->rereads[i] * lines / fmax(work->load_lines, 1);
    return saved;
}

static bool is_wasteful(const struct traffic_counts *counts) {
    return counts->units && counts->units >= WASTEFUL_RATIO * counts->ideal;
}

static bool is_flat(const uint32_t block[3]) {
    return block[1] * block[2] == 1;
}

static const char *describe_layout(struct adviser *adviser, const struct accesses *accesses) {
    const struct request_example *example = accesses->example;
    if (example->fragment) return "for a matrix fragment";
    struct quantity distance = layout_distance(example, accesses->layout.stride);
    bool varies = example->cost.units > 1.25 * accesses->counts.units / accesses->counts.requests;
    switch (accesses->layout.kind) {
    case LAYOUT_STRIDED:
        return SAY("with a stride of %s%s", varies ? "as much as " : "", distance.text);
    case LAYOUT_ROWS:
        return SAY("in %u rows at once, %s apart", accesses->layout.rows, distance.text);
    case LAYOUT_GAPS: return "with gaps, where threads take no part";
    case LAYOUT_DENSE: return "across the boundaries of sectors";
    default: return "at scattered addresses";
    }
}

static bool is_transposition(const struct adviser *adviser, const struct accesses *accesses) {
    enum traffic opposite = accesses->traffic == GLOBAL_LOAD ? GLOBAL_STORE : GLOBAL_LOAD;
    const struct traffic_counts *other = &adviser->profile->total.traffic[opposite];
    return !is_flat(adviser->profile->block) && !is_wasteful(other) &&
           2 * other->ideal > accesses->counts.ideal && other->ideal < 2 * accesses->counts.ideal;
}

static const char *global_remedy(const struct adviser *adviser, const struct accesses *accesses) {
    if (accesses->example->fragment)
        return "pass the tile through shared memory, copying whole rows";
    switch (accesses->layout.kind) {
    case LAYOUT_STRIDED:
        if (accesses->layout.stride <= LARGEST_STRUCT)
            return "use an array for each member of a struct (a structure of arrays); if there is "
                   "no struct, let threadIdx.x walk the last index";
        if (is_transposition(adviser, accesses))
            return "let threadIdx.x walk the last index; in a transpose, where loads and stores "
                   "disagree, turn the data round in a tile of shared memory";
        return "let threadIdx.x walk the last index";
    case LAYOUT_ROWS:
        return adviser->profile->block[0] % WARP_SIZE && adviser->profile->block[0] < WARP_SIZE
                   ? "make blockDim.x a multiple of 32, and let threadIdx.x walk the last index"
                   : "let threadIdx.x walk the last index";
    case LAYOUT_GAPS:
        return "pack the work, so that neighbouring threads have neighbouring elements";
    case LAYOUT_DENSE: return "start each row or array at a multiple of 32 bytes";
    default:
        return "sort or group the indices, so that neighbouring threads use neighbouring elements";
    }
}

static const char *shared_remedy(struct adviser *adviser, const struct accesses *accesses) {
    if (accesses->example->fragment) return "pad each row of the tile by 16 bytes";
    uint32_t size = accesses->example->size;
    uint64_t elements = accesses->layout.stride / size;
    switch (accesses->layout.kind) {
    case LAYOUT_STRIDED:
        if (is_flat(adviser->profile->block) || elements < 8)
            return "give neighbouring threads neighbouring elements, or pad the array to make the "
                   "stride odd";
        return SAY("pad each row of the array from %u elements to %u", (unsigned)elements,
                   (unsigned)(elements + divide_up(BANK_BYTES, size)));
    case LAYOUT_ROWS:
        return "make blockDim.x a multiple of 32, or pad the rows so that they start in different "
               "banks";
    default:
        return "arrange the data so that a warp's threads use different banks, or the same word";
    }
}

static void propose_for(struct adviser *adviser, const struct accesses *accesses) {
    const struct traffic_counts *counts = &accesses->counts;
    bool global = traffic_is_global(accesses->traffic);
    const char *predicate =
        SAY("%s%s %s: %s %s a request where %s would do", accesses->verb,
            global ? "" : " shared memory", describe_layout(adviser, accesses),
            units_average(counts->units, counts->requests).text, global ? "sectors" : "wavefronts",
            units_average(counts->ideal, counts->requests).text);
    if (global) {
        propose(adviser, "uncoalesced", accesses->waste, WORTHWHILE_GAIN, predicate,
                global_remedy(adviser, accesses));
        return;
    }
    // A stride has a cheap cure, so a slight gain repays it.
    bool curable = accesses->layout.kind == LAYOUT_STRIDED && accesses->layout.rows == 1;
    propose(adviser, "bank-conflict", accesses->waste, curable ? SLIGHT_GAIN : WORTHWHILE_GAIN,
            predicate, shared_remedy(adviser, accesses));
}

static bool find_waste(const struct adviser *adviser, enum traffic traffic, const char *verb,
                       struct accesses *accesses) {
    const struct traffic_counts *counts = &adviser->line->counters.traffic[traffic];
    const struct request_example *example = adviser->line->examples[traffic];
    if (!example || !is_wasteful(counts)) return false;
    // Heddle and a GPU deal a fragment to the lanes differently, which can double its count.
    if (example->fragment && counts->units <= 2 * counts->ideal) return false;
    *accesses = (struct accesses){verb,
                                  traffic,
                                  *counts,
                                  example,
                                  layout_of(example, adviser->profile->block),
                                  waste_of(adviser, traffic, counts)};
    return true;
}

static void check_accesses(struct adviser *adviser, enum traffic load, enum traffic store) {
    struct accesses loads, stores;
    bool global = traffic_is_global(load);
    bool bad_loads = find_waste(adviser, load, global ? "loads" : "reads", &loads);
    bool bad_stores = find_waste(adviser, store, global ? "stores" : "writes", &stores);
    if (bad_loads && bad_stores && loads.layout.kind == stores.layout.kind &&
        loads.layout.stride == stores.layout.stride) {
        loads.verb = global ? "loads and stores" : "reads and writes";
        cost_work_add(&loads.waste, &stores.waste, 1);
        traffic_counts_add(&loads.counts, &stores.counts);
        bad_stores = false;
    }
    if (bad_loads) propose_for(adviser, &loads);
    if (bad_stores) propose_for(adviser, &stores);
}

static void check_atomics(struct adviser *adviser, enum traffic traffic) {
    const struct traffic_counts *counts = &adviser->line->counters.traffic[traffic];
    if (2 * counts->collisions <= counts->lanes) return;
    const struct cost_work *work = &adviser->profile->work;
    const struct traffic_counts *all = &adviser->profile->total.traffic[traffic];
    double share = (double)counts->collisions / (double)all->lanes;
    double shuffles = 5 * (double)counts->requests;
    struct cost_work saved = {.shuffles = -shuffles, .issues = -2 * shuffles};
    if (traffic == SHARED_ATOMIC) {
        saved.shared_retries = share * work->shared_retries;
        saved.chain_cycles = cycles_of_passes(adviser, 30 * saved.shared_retries);
    } else if (work->atomic_lines > (double)all->requests) { // else ptxas has combined them
        saved.atomic_lines = share * work->atomic_lines;
        saved.atomic_sectors = share * work->atomic_sectors;
        saved.crowded_atomics = share * work->crowded_atomics;
        saved.crowded_passes = share * work->crowded_passes;
        saved.atomic_queue = share * work->atomic_queue;
        saved.float_queue = share * work->float_queue;
    }
    propose(adviser, "atomic-collision", saved, WORTHWHILE_GAIN,
            SAY("has atomics that collide: in each request, %s of %s lanes queue behind another "
                "for one address",
                units_average(counts->collisions, counts->requests).text,
                units_average(counts->lanes, counts->requests).text),
            traffic == GLOBAL_ATOMIC
                ? "combine the values first, with shuffles or in shared memory, and let one thread "
                  "do the atomic"
                : "combine the warp's values with shuffles, and let one lane do the atomic");
}

static void check_constants(struct adviser *adviser) {
    const struct traffic_counts *counts = &adviser->line->counters.traffic[CONSTANT_LOAD];
    if (counts->units <= 4 * counts->requests) return;
    propose(
        adviser, "constant-conflict",
        (struct cost_work){
            .constant_addresses = (double)(counts->units - counts->requests),
            .constant_misses = adviser->profile->work.constant_misses,
            .shared_wavefronts = -3 * (double)counts->requests, // as random banks take
            .chain_cycles = cycles_of_passes(adviser, (double)(counts->units - counts->requests))},
        WORTHWHILE_GAIN,
        SAY("reads %s addresses of constant memory a request, which serves one at a time",
            units_average(counts->units, counts->requests).text),
        "keep a table that threads index differently in shared or global memory");
}

static void check_barriers(struct adviser *adviser) {
    enum { LONG_WAIT = 100 }; // instructions
    const struct work_counts *work = &adviser->line->counters.work;
    if (2 * work->barrier_wait <= work->barrier_span ||
        work->barrier_wait < LONG_WAIT * work->barriers)
        return;
    const struct cost_work *all = &adviser->profile->work;
    double idle = (double)work->barrier_wait / fmax(all->path_instructions, 1) /
                  (double)divide_up(adviser->assessment->block_threads, WARP_SIZE);
    propose(adviser, "uneven-barrier", work_paths(all, fmin(idle, 1)), LARGE_GAIN,
            SAY("has a barrier that warps reach unevenly: they wait %.0f%% of the time, %s "
                "instructions each, for the last",
                100.0 * work->barrier_wait / work->barrier_span,
                units_count(work->barrier_wait / work->barriers).text),
            "spread the work before the barrier over all the block's warps");
}

static void check_local_memory(struct adviser *adviser) {
    const struct traffic_counts *traffic = adviser->line->counters.traffic;
    const struct traffic_counts *all = adviser->profile->total.traffic;
    const struct cost_work *work = &adviser->profile->work;
    double loads = (double)traffic[LOCAL_LOAD].requests,
           stores = (double)traffic[LOCAL_STORE].requests;
    // What is only ever stored there is the arguments of printf.
    if (loads + stores <= 0 || !adviser->profile->resources.local_bytes ||
        !all[LOCAL_LOAD].requests)
        return;
    double share = loads / fmax(work->load_requests, 1);
    struct cost_work saved = {
        .issues = 2 * (loads + stores),
        .load_requests = loads,
        .load_lines = share * work->load_lines,
        .load_sectors = share * work->load_sectors,
        .local_stores = work->local_stores * stores / fmax((double)all[LOCAL_STORE].requests, 1),
        .chain_hits = share * work->chain_hits,
        .chain_cycles = share * fmin(35 * work->chain_hits, 0.9 * work->chain_cycles)};
    propose(adviser, "local-memory", saved, LARGE_GAIN,
            SAY("moves %s through local memory, which is as slow as global memory",
                units_bytes((double)(traffic[LOCAL_LOAD].bytes + traffic[LOCAL_STORE].bytes)).text),
            "index a thread's own arrays with constants, unrolling loops, so that they fit in "
            "registers; and build without -G");
}

static bool moves_doubles(const struct launch_profile *profile) {
    FOR_EACH_ITEM (line, &profile->lines)
        for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            if (traffic_is_global(traffic) && line->examples[traffic] &&
                line->examples[traffic]->size >= 8)
                return true;
    return false;
}

static void check_precision(struct adviser *adviser) {
    const struct heddle_limits *limits = &adviser->assessment->device->limits;
    const struct work_counts *work = &adviser->line->counters.work;
    unsigned slowdown = limits->fp32_lanes / limits->fp64_lanes;
    if (!work->double_operations || slowdown < 8 || moves_doubles(adviser->profile)) return;
    double share =
        (double)work->double_operations / (double)adviser->profile->total.work.double_operations;
    propose(adviser, "double-precision",
            (struct cost_work){.doubles = share * adviser->profile->work.doubles}, LARGE_GAIN,
            SAY("computes in double precision, at 1/%u of this GPU's speed, though the kernel's "
                "data are not doubles",
                slowdown),
            "if floats would do, write constants as 0.5f and call sqrtf, expf and their like");
}

// Idle lanes show up on the lines after a branch, so the branch that splits most warps is blamed.
static void check_divergence(struct adviser *adviser) {
    const struct assessment *assessment = adviser->assessment;
    const struct counters *total = &adviser->profile->total;
    const struct line_profile *culprit = NULL;
    uint64_t most = 0;
    FOR_EACH_ITEM (line, &adviser->profile->lines) {
        if (line->counters.work.divergent_branches <= most) continue;
        most = line->counters.work.divergent_branches;
        culprit = line;
    }
    double filled =
        (double)assessment->block_threads / round_up(assessment->block_threads, WARP_SIZE);
    double use = counters_lane_use(total) / filled;
    if (!culprit || use > 0.75 || assessment->block_threads * assessment->grid_blocks <= WARP_SIZE)
        return;
    adviser->line = culprit;
    struct cost_work saved = work_instructions(&adviser->profile->work, 1 - use);
    struct cost_work paths = work_paths(&adviser->profile->work, 1 - use);
    // With a barrier to wait at, the block's longest warp stays as long.
    if (!total->work.barriers) cost_work_add(&saved, &paths, 1);
    propose(
        adviser, "divergence", saved, WORTHWHILE_GAIN,
        SAY("splits the warp in %.0f%% of its branches: on average %.0f of 32 lanes are active",
            fmax(1, 100.0 * most / culprit->counters.work.branches),
            WARP_SIZE * counters_lane_use(total)),
        "arrange the work so that 32 neighbouring threads take the same path, and as many turns "
        "of a loop");
}

static void accept_proposals(const struct adviser *adviser, struct advice_list *list) {
    FOR_EACH_ITEM (proposal, &adviser->proposals) {
        struct cost_work together = {0};
        double greatest = 0;
        FOR_EACH_ITEM (other, &adviser->proposals) {
            if (strcmp(other->advice.kind, proposal->advice.kind) != 0) continue;
            cost_work_add(&together, &other->saved, 1);
            greatest = fmax(greatest, other->worth);
        }
        struct gain all = gain_from_saving(adviser->assessment, &together);
        if (fmax(all.now, all.in_work) < proposal->least_gain || proposal->worth < greatest / 20)
            continue;
        proposal->advice.gain =
            fmax(gain_from_saving(adviser->assessment, &proposal->saved).now, 1);
        if (all.now < proposal->least_gain)
            proposal->advice.help = SAY("%s; in this launch, other limits hide most of the gain",
                                        proposal->advice.help);
        LIST_PUSH(adviser->arena, list, proposal->advice);
    }
}

void advise_on_lines(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list) {
    struct adviser adviser = {
        .arena = arena, .assessment = assessment, .profile = assessment->profile};
    FOR_EACH_ITEM (line, &assessment->profile->lines) {
        adviser.line = line;
        check_accesses(&adviser, GLOBAL_LOAD, GLOBAL_STORE);
        check_accesses(&adviser, SHARED_LOAD, SHARED_STORE);
        check_atomics(&adviser, GLOBAL_ATOMIC);
        check_atomics(&adviser, SHARED_ATOMIC);
        check_constants(&adviser);
        check_barriers(&adviser);
        check_local_memory(&adviser);
        check_precision(&adviser);
    }
    check_divergence(&adviser);
    accept_proposals(&adviser, list);
}
