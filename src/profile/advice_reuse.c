// Advice on the steps by which a sound kernel becomes a fast one: each makes more of every load.
#include "profile/advice.h"

#include "support/units.h"

#include <math.h>

#define LEAST_GAIN 1.2

struct adviser {
    struct arena *arena;
    const struct assessment *assessment;
    const struct counters *total;
    const struct cost_work *work; // of one launch
    struct advice_list *list;
};

#define SAY(...) arena_format(adviser->arena, __VA_ARGS__)

static bool give(struct adviser *adviser, const char *kind, const struct line_profile *line,
                 const struct cost_launch *changed, const char *message, const char *help) {
    double gain = gain_of(adviser->assessment, changed).now;
    if (gain < LEAST_GAIN) return false;
    if (line)
        message =
            SAY("%s %s", advice_place(adviser->arena, adviser->assessment->profile, line), message);
    LIST_PUSH(adviser->arena, adviser->list, (struct advice){kind, line, gain, message, help});
    return true;
}

static const struct line_profile *busiest_line(const struct adviser *adviser,
                                               enum traffic traffic) {
    const struct line_profile *busiest = NULL;
    FOR_EACH_ITEM (line, &adviser->assessment->profile->lines)
        if (!busiest ||
            line->counters.traffic[traffic].requests > busiest->counters.traffic[traffic].requests)
            busiest = line;
    return busiest;
}

static void take(struct cost_launch *launch, struct cost_work saved) {
    cost_work_add(&launch->work, &saved, -1);
}

// Each thread does the work of `factor`, and what it needs for each comes as one request. They are
// independent, so its chain of waits grows no longer.
static struct cost_launch coarsened(const struct cost_launch *launch, double factor) {
    struct cost_launch coarse = *launch;
    double saved = 1 - 1 / factor;
    coarse.blocks = (uint64_t)ceil((double)launch->blocks / factor);
    take(&coarse, work_paths(&launch->work, saved));
    coarse.work.longest_path = launch->work.longest_path;
    coarse.work.issues -=
        saved * (launch->work.issues - launch->work.floats - launch->work.doubles);
    coarse.work.integers /= factor;
    coarse.work.barriers /= factor;
    return coarse;
}

// A sum that lives in memory makes each iteration wait for the last one's store.
static bool check_stores_in_loops(struct adviser *adviser) {
    const struct cost_work *work = adviser->work;
    const struct traffic_counts *stores = &adviser->total->traffic[GLOBAL_STORE];
    const struct line_profile *line = busiest_line(adviser, GLOBAL_STORE);
    double times =
        (double)stores->bytes / fmax(adviser->assessment->profile->work.written_bytes, 1);
    if (times < 8 || !line->counters.traffic[GLOBAL_LOAD].requests || adviser->total->work.barriers)
        return false;
    double share = 1 - 1 / times;
    struct cost_launch changed = adviser->assessment->launch;
    take(&changed, work_paths(work, 0.8)); // the loads of several iterations overlap
    take(&changed, (struct cost_work){.issues = share * work->store_requests,
                                      .store_requests = share * work->store_requests,
                                      .store_lines = share * work->store_lines,
                                      .store_sectors = share * work->store_sectors});
    return give(adviser, "store-in-loop", line, &changed,
                SAY("stores to each element %.0f times", times),
                "keep the sum in a variable and store it once, or mark the pointers __restrict__");
}

// A tile is read four words at a time along its rows, and its address is a constant offset.
static bool check_rereads(struct adviser *adviser) {
    const struct cost_work *work = adviser->work;
    const struct traffic_counts *loads = &adviser->total->traffic[GLOBAL_LOAD];
    double times = work->load_sectors / fmax(work->fetched_sectors, 1);
    double warps = (double)adviser->assessment->grid_blocks *
                   (double)divide_up(adviser->assessment->block_threads, WARP_SIZE);
    if (times < 4 || work->shared_requests > 0 || work->load_requests < 32 * warps ||
        traffic_efficiency(loads) < 0.5 || work->tensor > 0)
        return false;
    struct cost_launch tiled = adviser->assessment->launch;
    double kept = fmax(work->fetched_sectors / 4 / work->load_requests, 1 / times / 2);
    double moved = (1 - kept) * work->load_requests;
    take(&tiled, (struct cost_work){.issues = moved,
                                    .integers = fmin(moved / 2, work->integers),
                                    .load_requests = moved,
                                    .load_lines = (1 - kept) * work->load_lines,
                                    .load_sectors = (1 - kept) * work->load_sectors,
                                    .shared_requests = -0.625 * moved,
                                    .shared_wavefronts = -0.75 * moved,
                                    .chain_misses = 0.75 * work->chain_misses,
                                    .chain_hits = work->chain_hits});
    for (size_t i = 0; i < COST_DISTANCES; i++) tiled.work.rereads[i] = 0;
    return give(
        adviser, "reread", busiest_line(adviser, GLOBAL_LOAD), &tiled,
        SAY("reads global memory that its block has read before: each sector %.0f times", times),
        "copy a tile into shared memory once, with __syncthreads() around its use, and read that");
}

// With four times the outputs as a square, each loaded value serves twice as many products.
static bool check_loads_for_each_product(struct adviser *adviser) {
    const struct cost_work *work = adviser->work;
    double products = work->floats + work->doubles,
           loads = work->shared_requests + work->load_requests;
    bool shares = work->shared_requests > 8 * work->load_requests ||
                  work->load_sectors > 8 * work->fetched_sectors;
    if (!shares || products < loads / 2.5 || products > 6 * loads || work->tensor > 0 ||
        work->longest_path < 256)
        return false;
    struct cost_launch coarse = coarsened(&adviser->assessment->launch, 4);
    coarse.kernel.registers =
        (uint32_t)min_u64(2 * coarse.kernel.registers, 65536 / coarse.block_threads);
    take(&coarse, (struct cost_work){.shared_requests = work->shared_requests / 2,
                                     .shared_wavefronts = work->shared_wavefronts / 2,
                                     .load_requests = work->load_requests / 2,
                                     .load_lines = work->load_lines / 2,
                                     .load_sectors = work->load_sectors / 2,
                                     .fetched_lines = work->fetched_lines / 2,
                                     .fetched_sectors = work->fetched_sectors / 2});
    enum traffic traffic = work->shared_requests > work->load_requests ? SHARED_LOAD : GLOBAL_LOAD;
    return give(adviser, "more-outputs", busiest_line(adviser, traffic), &coarse,
                SAY("does %.1f floating-point instructions for each load, so loads set the pace",
                    products / loads),
                "let each thread compute several outputs, such as 2x2 or 4x4, with their sums in "
                "registers, so that each loaded value serves several");
}

static bool check_width(struct adviser *adviser) {
    const struct cost_work *work = adviser->work;
    struct traffic_counts global = counters_global(adviser->total);
    double width = (double)global.bytes / fmax((double)global.lanes, 1);
    if (!global.requests || width > 4 || traffic_efficiency(&global) < 0.95 ||
        work->load_sectors > 1.5 * work->fetched_sectors || adviser->total->work.barriers ||
        work->atomic_lines > 0 || work->longest_path > 64)
        return false;
    struct cost_launch wide = coarsened(&adviser->assessment->launch, 4);
    double narrow = 1 - width / 4; // of the lines, which such requests do not fill
    take(&wide, (struct cost_work){.load_requests = 0.75 * work->load_requests,
                                   .store_requests = 0.75 * work->store_requests,
                                   .load_lines = narrow * work->load_lines,
                                   .fetched_lines = narrow * work->fetched_lines,
                                   .store_lines = narrow * work->store_lines});
    return give(
        adviser, "narrow-access",
        busiest_line(adviser, work->load_requests > 0 ? GLOBAL_LOAD : GLOBAL_STORE), &wide,
        SAY("moves only %s a thread, too little to keep memory busy",
            units_of((uint64_t)lround(width), "byte").text),
        SAY("give each thread 4 adjacent elements, as one %s; `heddle tune --rewrite` tries that",
            width < 2   ? "uchar4"
            : width < 4 ? "short4"
                        : "float4 or int4"));
}

void advise_on_reuse(struct arena *arena, const struct assessment *assessment,
                     struct advice_list *list) {
    struct adviser adviser = {arena, assessment, &assessment->profile->total,
                              &assessment->launch.work, list};
    // One step at a time, in the order in which they are best taken.
    (void)(check_stores_in_loops(&adviser) || check_rereads(&adviser) ||
           check_loads_for_each_product(&adviser) || check_width(&adviser));
}
