// Turns a launch into a job: picks its code, and how its blocks are shared out.
#include "engine/memory.h"
#include "engine/run/block.h"
#include "engine/run/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Waking another thread costs about as much as this many instructions of a warp.
    WARP_INSTRUCTIONS_WORTH_SHARING = 20000,
    CHUNK_THREADS = 32768,
    CHUNKS_A_THREAD = 16,
    OBSERVED_CHUNK = 8,
    // Threads that take turns through a grid-stride loop, so that each turn reads a long run.
    TURN_THREADS = 2048,
};

static bool plan_sites(const struct compiled_kernel *compiled, const char *name,
                       struct error *error) {
    const struct abi_kernel *kernel = compiled->description;
    if (!kernel->has_handled_sites || compiled->plans) return true;
    const struct abi_site *sites = ABI_TABLE(kernel, struct abi_site, sites);
    struct site_plan *plans = allocate_zeroed(kernel->sites.count + 1, sizeof *plans), *none = NULL;
    for (uint32_t i = 0; i < kernel->sites.count; i++) {
        enum ptx_class class = ptx_class_of(&sites[i].form);
        plans[i].handler = handler_of(&sites[i], plans[i].notes);
        if ((class != PTX_CLASS_ENGINE && class != PTX_CLASS_WARP) || plans[i].handler) continue;
        free(plans);
        error_set(error, "Heddle lacks the instruction %s, at line %u of the PTX of %s",
                  ptx_form_name(&sites[i].form).text, sites[i].location.ptx_line, name);
        return error_help(error, "docs/instructions.md lists the instructions that Heddle runs");
    }
    if (!atomic_compare_exchange_strong(&((struct compiled_kernel *)compiled)->plans, &none, plans))
        free(plans);
    return true;
}

struct abi_variant launch_variant(const struct launch *launch, enum abi_tier tier) {
    const uint32_t *block = launch->block;
    if (!abi_tier_is_fast(tier)) return (struct abi_variant){.tier = tier};
    bool needs_care = memory_has_registered(launch->memory) ||
                      memory_range(launch->memory).length > ABI_NEAR_RANGE_BYTES ||
                      launch->grid[0] > (INT32_MAX - ABI_MAX_THREADS) / block[0];
    return (struct abi_variant){tier, {block[0], block[1], block[2]}, .is_careful = needs_care};
}

// A pointer into the middle of an allocation may have been set back from a later one. Two
// reservations may map the same memory.
static struct abi_span reach_of_argument(const struct launch *launch, unsigned word) {
    uint64_t address;
    memcpy(&address, (const char *)launch->arguments + word * sizeof address, sizeof address);
    const struct allocation *allocation = memory_find(launch->memory, address);
    if (!allocation || allocation->is_reservation) return (struct abi_span){0, UINT64_MAX};
    return (struct abi_span){allocation->address, address == allocation->address
                                                      ? allocation->size
                                                      : UINT64_MAX - allocation->address};
}

static bool arguments_are_separate(const struct launch *launch, const struct abi_kernel *kernel) {
    struct abi_span reaches[32];
    for (uint32_t all = kernel->written_arguments | kernel->other_arguments; all; all &= all - 1)
        reaches[__builtin_ctz(all)] = reach_of_argument(launch, __builtin_ctz(all));
    for (uint32_t written = kernel->written_arguments; written; written &= written - 1)
        for (uint32_t others = kernel->other_arguments & ~(written & -written); others;
             others &= others - 1) {
            struct abi_span a = reaches[__builtin_ctz(written)], b = reaches[__builtin_ctz(others)];
            if (a.start - b.start < b.length || b.start - a.start < a.length) return false;
        }
    return true;
}

static const struct compiled_kernel *compile(const struct launch *launch, enum abi_tier tier,
                                             struct error *error) {
    struct abi_variant variant = launch_variant(launch, tier);
    const struct compiled_kernel *kernel =
        cache_get(launch->source, launch->kernel, &variant, error);
    variant.may_alias = kernel && !arguments_are_separate(launch, kernel->description);
    if (variant.may_alias) kernel = cache_get(launch->source, launch->kernel, &variant, error);
    return kernel && plan_sites(kernel, launch->kernel, error) ? kernel : NULL;
}

const struct compiled_kernel *job_compile(struct job *job, enum abi_tier tier,
                                          struct error *error) {
    uint64_t start = job->launch->compile_ns || job->launch->account ? now_ns() : 0;
    const struct compiled_kernel *kernel = compile(job->launch, tier, error);
    if (start) job->compile_ns += now_ns() - start;
    return kernel;
}

void job_consider_fast_tier(struct job *job) {
    uint64_t done = job->finished, spent = now_ns() - job->general_since_ns;
    double left = (double)spent / (double)max_u64(done, 1) *
                  (double)(job->block_count - min_u64(job->taken, job->block_count));
    if (!done ||
        !tier_policy_repays(workers_tier_policy(job->workers), job->launch,
                            (uint64_t)fmin(left, 1e18)) ||
        atomic_exchange(&job->speeding_up, true))
        return;
    struct error error;
    job->faster = job_compile(job, ABI_TIER_FAST, &error);
}

// Sets the job's tier and kernel. Returns whether that is the tier that it should have had.
static bool choose_code(struct job *job, struct error *error) {
    const struct launch *launch = job->launch;
    struct tier_policy *policy = workers_tier_policy(job->workers);
    job->tier = launch->observer ? launch->observer->tier
                                 : tier_policy_choose(policy, launch,
                                                      !launch->only_blocks &&
                                                          launch_cluster_blocks(launch) == 1);
    job->kernel = job_compile(job, job->tier, error);
    if (job->kernel || !abi_tier_is_fast(job->tier) || policy->choice == TIERS_FAST) return true;
    job->kernel = job_compile(job, job->tier = ABI_TIER_GENERAL, error);
    return false;
}

const struct abi_kernel *launch_prepare(struct workers *workers, const struct launch *launch,
                                        struct error *error) {
    struct job job = {.launch = launch, .workers = workers};
    choose_code(&job, error);
    return job.kernel ? job.kernel->description : NULL;
}

static unsigned threads_worth_using(const struct job *job) {
    const struct abi_kernel *kernel = job->kernel->description;
    if (job->launch->observer && abi_kernel_is_serial(kernel)) return 1;
    uint64_t warps =
        min_u64(job->block_count, UINT32_MAX) * divide_up(job->block_threads, WARP_SIZE);
    if (abi_tier_is_fast(job->tier) && !kernel->has_loops &&
        (double)warps * kernel->instruction_count < WARP_INSTRUCTIONS_WORTH_SHARING)
        return 1;
    return (unsigned)min_u64(workers_count(job->workers), job->block_count);
}

static void plan_shares(struct job *job, unsigned threads) {
    const struct launch *launch = job->launch;
    const struct abi_kernel *kernel = job->kernel->description;
    uint64_t even_share = divide_up(job->block_count, threads);
    uint64_t chunk = min_u64(even_share / CHUNKS_A_THREAD, CHUNK_THREADS / job->block_threads);
    job->threads = threads;
    job->resident_share = 1;
    if (kernel->strides_by_grid) {
        job->resident_share = (uint32_t)min_u64(divide_up(TURN_THREADS, job->block_threads),
                                                divide_up(even_share, 2));
        chunk = round_up(max_u64(chunk, 1), job->resident_share);
    }
    if (launch->observer) chunk = min_u64(chunk, OBSERVED_CHUNK);
    // A block that waits for an earlier one must find that one started.
    if (kernel->polls) chunk = 1;
    bool cooperative = launch->environment[1] || launch->environment[2];
    if (cooperative) job->resident_share = (uint32_t)even_share;
    if (job->general_since_ns) chunk = 1;
    job->chunk = (uint32_t)max_u64(chunk, 1);
}

static void run_job(struct job *job) {
    const struct launch *launch = job->launch;
    if (launch->observer && launch->observer->begin_launch)
        launch->observer->begin_launch(launch->watch, launch, job->kernel->description);
    unsigned threads = threads_worth_using(job);
    if (job->kernel->description->merges_blocks) placement_plan_rows(job, threads);
    plan_shares(job, threads);
    if (threads > 1)
        workers_share(job->workers, job);
    else
        job_work(job, true);
}

static void close_account(const struct job *job) {
    const struct launch *launch = job->launch;
    struct launch_account *account = launch->account;
    const struct compiled_kernel *fast = abi_tier_is_fast(job->tier) ? job->kernel : job->faster;
    account->compile_ns = job->compile_ns;
    if (fast != job->kernel)
        account->why_general = tier_policy_reason(workers_tier_policy(job->workers), launch);
    if (!fast) return;
    account->fast = fast->description;
    account->fast_blocks =
        launch_block_count(launch) * job->cluster_blocks - account->general_blocks;
}

enum launch_outcome launch_run(struct workers *workers, const struct launch *launch,
                               struct launch_fault *fault) {
    struct job job = {
        .launch = launch,
        .workers = workers,
        .number = workers_number_launch(workers),
        .block_count = launch_block_count(launch),
        .block_threads = launch->block[0] * launch->block[1] * launch->block[2],
        .cluster_blocks = launch_cluster_blocks(launch),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .fault = fault,
        .failed_block = UINT64_MAX,
    };
    struct error error;
    bool lacks_fast_tier = !choose_code(&job, &error);
    if (!job.kernel) {
        *fault = (struct launch_fault){.error = error};
        return LAUNCH_UNSUPPORTED;
    }
    if (job.tier == ABI_TIER_GENERAL && !launch->observer && !lacks_fast_tier)
        job.general_since_ns = now_ns();
    if (job.block_count) run_job(&job);
    if (job.general_since_ns && !job.faster)
        tier_policy_spend(workers_tier_policy(workers), launch, now_ns() - job.general_since_ns);
    if (launch->compile_ns) *launch->compile_ns += job.compile_ns;
    if (launch->account) close_account(&job);
    if (launch->account && lacks_fast_tier)
        launch->account->why_general =
            "the fast form could not be compiled; HEDDLE_FORM=fast says why";
    return job.outcome;
}
