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
    double saving, least_gain;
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
    double waste;
};

#define SAY(...) arena_format(adviser->arena, __VA_ARGS__)

static void propose(struct adviser *adviser, const char *kind, double saving, double least_gain,
                    const char *predicate, const char *help) {
    const char *place = advice_place(adviser->arena, adviser->profile, adviser->line);
    struct advice advice = {kind, adviser->line, 0, SAY("%s %s", place, predicate), help};
    LIST_PUSH(adviser->arena, &adviser->proposals, (struct proposal){advice, saving, least_gain});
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
                                  assessment_waste(adviser->assessment, traffic, counts)};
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
        loads.waste += stores.waste;
        traffic_counts_add(&loads.counts, &stores.counts);
        bad_stores = false;
    }
    if (bad_loads) propose_for(adviser, &loads);
    if (bad_stores) propose_for(adviser, &stores);
}

static void check_atomics(struct adviser *adviser, enum traffic traffic) {
    const struct traffic_counts *counts = &adviser->line->counters.traffic[traffic];
    if (2 * counts->collisions <= counts->lanes) return;
    propose(adviser, "atomic-collision", assessment_waste(adviser->assessment, traffic, counts),
            WORTHWHILE_GAIN,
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
    propose(adviser, "constant-conflict",
            assessment_waste(adviser->assessment, CONSTANT_LOAD, counts), WORTHWHILE_GAIN,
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
    // Other blocks fill much of the time for which one waits.
    double exposed = 1.0 / fmin(fmax(adviser->assessment->occupancy.blocks_per_sm, 1), 4);
    propose(adviser, "uneven-barrier",
            exposed * assessment_instruction_cost(adviser->assessment, work->barrier_wait),
            LARGE_GAIN,
            SAY("has a barrier that warps reach unevenly: they wait %.0f%% of the time, %s "
                "instructions each, for the last",
                100.0 * work->barrier_wait / work->barrier_span,
                units_count(work->barrier_wait / work->barriers).text),
            "spread the work before the barrier over all the block's warps");
}

static void check_local_memory(struct adviser *adviser) {
    const struct traffic_counts *traffic = adviser->line->counters.traffic;
    double cost = assessment_traffic_cost(adviser->assessment, LOCAL_LOAD, &traffic[LOCAL_LOAD]) +
                  assessment_traffic_cost(adviser->assessment, LOCAL_STORE, &traffic[LOCAL_STORE]);
    // What is only ever stored there is the arguments of printf.
    if (cost <= 0 || !adviser->profile->total.traffic[LOCAL_LOAD].requests) return;
    propose(adviser, "local-memory", cost, LARGE_GAIN,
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
    propose(adviser, "double-precision", assessment_double_cost(adviser->assessment, work),
            LARGE_GAIN,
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
    propose(
        adviser, "divergence",
        (1 - use) * assessment_instruction_cost(assessment, total->work.instructions),
        WORTHWHILE_GAIN,
        SAY("splits the warp in %.0f%% of its branches: on average %.0f of 32 lanes are active",
            fmax(1, 100.0 * most / culprit->counters.work.branches),
            WARP_SIZE * counters_lane_use(total)),
        "arrange the work so that 32 neighbouring threads take the same path, and as many turns "
        "of a loop");
}

static double gain_from(const struct assessment *assessment, double saving) {
    return assessment->cost / fmax(assessment->cost - saving, assessment->cost / WARP_SIZE);
}

static void accept_proposals(const struct adviser *adviser, struct advice_list *list) {
    FOR_EACH_ITEM (proposal, &adviser->proposals) {
        double together = 0, greatest = 0;
        FOR_EACH_ITEM (other, &adviser->proposals) {
            if (strcmp(other->advice.kind, proposal->advice.kind) != 0) continue;
            together += other->saving;
            greatest = fmax(greatest, other->saving);
        }
        if (gain_from(adviser->assessment, together) < proposal->least_gain ||
            proposal->saving < greatest / 20)
            continue;
        proposal->advice.gain = gain_from(adviser->assessment, proposal->saving);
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
