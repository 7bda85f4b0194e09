// Within a region, each step starts as soon as its sources are ready, as ptxas would arrange. The
// next region starts when all have. Loads still under way then hold up only those that use them.
#include "profile/follower.h"

#include "abi/machine.h"

#include <stdlib.h>

enum { LONGEST_SPAN = 1 << 15, MOST_IN_FLIGHT = 64, MOST_GROUPS = 8, OTHER_REGISTERS = 14 };
enum {
    SHARED_CYCLES = 23,
    L1_CYCLES = 33,
    CONSTANT_CYCLES = 20,
    TEXTURE_CYCLES = 100,
    PASS_CYCLES = 2,
    RETRY_CYCLES = 60,
};

// What a site's latest request met with.
struct outcome {
    uint32_t cycles; // zero if there was none
    bool shared, cached, missed;
    bool blocks; // the warp does nothing else meanwhile
};

struct followed_warp {
    struct moment *ready; // by register
    struct moment region_start, latest_start;
    struct moment latest_store[2]; // to other memory, and to shared
    float issues;                  // in this region
    uint32_t region_runs;
    uint64_t position, accesses;
    uint32_t loaded_words; // the latest of them are `in_flight`
    struct moment in_flight[MOST_IN_FLIGHT];
    uint32_t group_count;
    struct moment copies, groups[MOST_GROUPS];
};

struct follower {
    const struct abi_kernel *kernel;
    struct followed_block *result;
    struct outcome *outcomes; // by site
    uint32_t flight_words;    // how many loaded words the registers leave room for
    bool keeps_local;         // else ptxas has found registers for the PTX's local memory
    uint32_t warp_count;
    struct followed_warp warps[];
};

struct follower *follower_start(const struct abi_kernel *kernel,
                                const struct kernel_resources *resources, uint32_t warp_count,
                                struct followed_block *result) {
    struct follower *follower =
        allocate_zeroed(1, sizeof *follower + warp_count * sizeof *follower->warps);
    uint32_t registers = (uint32_t)max_u64(resources->kernel.registers, 2 * OTHER_REGISTERS);
    *follower = (struct follower){
        .kernel = kernel,
        .result = result,
        .outcomes = allocate_zeroed(kernel->sites.count + 1, sizeof *follower->outcomes),
        .flight_words = (uint32_t)min_u64(registers - OTHER_REGISTERS, MOST_IN_FLIGHT),
        .keeps_local = resources->local_bytes != 0,
        .warp_count = warp_count};
    result->fetches = allocate_zeroed(kernel->sites.count + 1, sizeof *result->fetches);
    for (uint32_t i = 0; i < warp_count; i++)
        follower->warps[i].ready =
            allocate_zeroed(kernel->step_registers + 1, sizeof(struct moment));
    return follower;
}

static bool is_done(const struct follower *follower, const struct followed_warp *warp) {
    return warp->position >= LONGEST_SPAN || reuse_is_full(&follower->result->reuse);
}

static bool note_fetch(struct follower *follower, const struct warp_access *access, size_t site) {
    struct followed_warp *warp = &follower->warps[access->warp];
    struct fetch fetch =
        reuse_note(&follower->result->reuse, access, warp->position + warp->accesses++);
    fetch.requests = !follower->outcomes[site].cycles; // a filtered fetch is several accesses
    fetch_add(&follower->result->fetches[site], fetch);
    return fetch.new_sectors != 0;
}

static uint32_t passes_of(const struct warp_access *access) {
    const uint64_t *addresses = access->addresses;
    uint64_t distinct[WARP_SIZE];
    if (access->space == PTX_CONST) return pattern_constant(addresses, access->mask).units;
    if (access->space == PTX_GLOBAL)
        return pattern_distinct(addresses, access->mask, CACHE_LINE_BYTES, distinct);
    if (access->space != PTX_SHARED) return 1;
    struct request_cost cost =
        pattern_shared(addresses, access->mask, access->size, access->kind == ACCESS_LOAD);
    bool retries = access->kind == ACCESS_ATOMIC && shared_atomic_retries(&access->site->form);
    if (retries) pattern_atomic_passes(addresses, access->mask, &cost);
    return retries ? cost.passes : cost.units;
}

void follower_access(struct follower *follower, const struct warp_access *access) {
    if (!access->mask || is_done(follower, &follower->warps[access->warp])) return;
    const struct ptx_form *form = &access->site->form;
    size_t site = (size_t)(access->site - ABI_TABLE(follower->kernel, struct abi_site, sites));
    struct outcome *outcome = &follower->outcomes[site];
    uint32_t cycles = 0, passes = passes_of(access);
    if (access->space == PTX_SHARED) {
        outcome->shared = true;
        outcome->blocks = access->kind == ACCESS_ATOMIC && shared_atomic_retries(form);
        cycles = outcome->blocks ? RETRY_CYCLES * passes : SHARED_CYCLES;
    } else if (access->space == PTX_CONST) {
        cycles = CONSTANT_CYCLES;
    } else if (access->space == PTX_GLOBAL || follower->keeps_local) {
        cycles = ptx_reaches_texels(form) ? TEXTURE_CYCLES : L1_CYCLES;
        follower->result->loads += !outcome->cached && access->kind != ACCESS_STORE;
        outcome->cached = true;
        if (access->kind == ACCESS_ATOMIC || access->site->strong)
            outcome->missed = true;
        else if (access->kind == ACCESS_LOAD || access->space == PTX_LOCAL)
            outcome->missed |= note_fetch(follower, access, site);
    }
    if (cycles) outcome->cycles = (uint32_t)max_u64(outcome->cycles, cycles) + PASS_CYCLES * passes;
}

static void wait_for(struct moment *moment, struct moment other) {
    if (other.cycles > moment->cycles) *moment = other;
}

static struct moment after(struct moment start, struct outcome outcome) {
    start.cycles += (float)(outcome.cycles + outcome.missed * NOMINAL_MISS_CYCLES);
    start.misses += outcome.missed;
    start.hits += outcome.cached && !outcome.missed;
    return start;
}

static void end_region(struct followed_warp *warp, struct moment not_before) {
    warp->region_start.cycles += warp->issues;
    wait_for(&warp->region_start, warp->latest_start);
    wait_for(&warp->region_start, not_before);
    warp->issues = 0;
    warp->region_runs = 0;
}

// Returns when the values arrive. A load waits for stores that could write them, and for registers.
static struct moment load(const struct follower *follower, struct followed_warp *warp,
                          const struct abi_step *step, struct outcome outcome,
                          struct moment *start) {
    if (!step->passes_stores) wait_for(start, warp->latest_store[outcome.shared]);
    if (!outcome.cached) return after(*start, outcome);
    uint32_t words = (uint32_t)min_u64(step->result_count, follower->flight_words);
    for (uint32_t i = 0; i < words; i++)
        wait_for(start, warp->in_flight[(warp->loaded_words + i) % follower->flight_words]);
    struct moment end = after(*start, outcome);
    for (uint32_t i = 0; i < words; i++)
        warp->in_flight[warp->loaded_words++ % follower->flight_words] = end;
    return end;
}

// Returns when its results are ready, and may put off `start`.
static struct moment perform(struct follower *follower, struct followed_warp *warp,
                             const struct abi_step *step, struct moment *start) {
    struct outcome outcome = {.cycles = step->latency};
    if (step->site >= 0 && follower->outcomes[step->site].cycles) {
        outcome = follower->outcomes[step->site];
        follower->outcomes[step->site] = (struct outcome){0};
    }
    switch (step->kind) {
    case STEP_LOAD: return load(follower, warp, step, outcome, start);
    case STEP_SUBROUTINE: end_region(warp, after(*start, outcome)); break;
    case STEP_STORE:
    case STEP_ATOMIC:
        wait_for(start, warp->latest_store[outcome.shared]);
        if (outcome.cycles) warp->latest_store[outcome.shared] = *start;
        if (outcome.blocks) end_region(warp, after(*start, outcome));
        break;
    case STEP_COPY: wait_for(&warp->copies, after(*start, outcome)); break;
    case STEP_COMMIT: warp->groups[warp->group_count++ % MOST_GROUPS] = warp->copies; break;
    case STEP_WAIT:
        if (step->width == 0) end_region(warp, warp->copies);
        if (step->width < min_u64(warp->group_count, MOST_GROUPS))
            end_region(warp, warp->groups[(warp->group_count - 1 - step->width) % MOST_GROUPS]);
        break;
    default: break;
    }
    return after(*start, outcome);
}

void follower_ran(struct follower *follower, uint32_t index, uint32_t basic_block,
                  uint32_t instructions) {
    struct followed_warp *warp = &follower->warps[index];
    if (is_done(follower, warp)) return;
    const struct abi_kernel *kernel = follower->kernel;
    const struct abi_schedule *schedule =
        ABI_TABLE(kernel, struct abi_schedule, schedules) + basic_block;
    const struct abi_step *step = ABI_TABLE(kernel, struct abi_step, steps) + schedule->first_step;
    struct moment end = {0};
    for (const struct abi_step *stop = step + schedule->step_count; step < stop; step++) {
        const uint32_t *operand = ABI_TABLE(kernel, uint32_t, step_operands) + step->operands;
        struct moment start = warp->region_start;
        for (unsigned i = 0; i < step->source_count; i++) wait_for(&start, warp->ready[*operand++]);
        if (step->kind == STEP_COMPUTE) {
            end = start;
            end.cycles += step->latency;
        } else {
            end = perform(follower, warp, step, &start);
        }
        for (unsigned i = 0; i < step->result_count; i++) warp->ready[*operand++] = end;
        wait_for(&warp->latest_start, start);
        warp->issues += step->work.issues;
    }
    if (schedule->region_runs && ++warp->region_runs >= schedule->region_runs)
        end_region(warp, end);
    warp->position += instructions;
    warp->accesses = 0;
}

void follower_barrier(struct follower *follower, const struct barrier_collective *collective) {
    struct moment latest = {0};
    uint64_t position = 0;
    for (uint32_t i = 0; i < follower->warp_count; i++) {
        if (!collective->arrived[i]) continue;
        wait_for(&latest, follower->warps[i].region_start);
        position = max_u64(position, follower->warps[i].position);
    }
    for (uint32_t i = 0; i < follower->warp_count; i++) {
        if (!collective->waiting[i]) continue;
        follower->warps[i].region_start = latest;
        follower->warps[i].position = position;
    }
}

void follower_finish(struct follower *follower) {
    struct followed_block *result = follower->result;
    for (uint32_t i = 0; i < follower->warp_count; i++) {
        struct followed_warp *warp = &follower->warps[i];
        end_region(warp, warp->region_start);
        wait_for(&result->end, warp->region_start);
        result->span = max_u64(result->span, warp->position);
        free(warp->ready);
    }
    free(follower->outcomes);
    free(follower);
}

void followed_block_release(struct followed_block *block) {
    reuse_release(&block->reuse);
    free(block->fetches);
}
