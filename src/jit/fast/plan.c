// Chooses how many threads of a region run at a time, and whether it gets a hopeful copy.
#include "ir/effects.h"
#include "jit/fast/gang.h"

#include <stdlib.h>

enum { LONGEST_COPIED_REGION = 700, MOST_BLOCKS_OF_SHORT_KERNEL = 384 };

enum { MOST_PREFETCHED_ROWS = 32 }; // that the processor follows at once

struct region_survey {
    struct fast_kernel *kernel;
    struct region_plan *plan;
    unsigned fewest, most; // threads
    unsigned busy;         // at most this many of a block's threads, the first, have work
    bool collides, has_atomics, is_ragged;
    bool shows_order;                   // the result could tell how many threads ran at a time
    float scalar_cycles, vector_cycles; // for one thread
    const struct ssa_block *hottest;    // of the innermost loops; or null
    struct loop_demand demand;          // of that
};

static const struct ssa_block *block_at(const struct region_survey *survey, uint32_t b) {
    return survey->kernel->function->blocks.items[b];
}

// Outside its loops, such a kernel is not worth more code.
static bool is_long(const struct fast_kernel *kernel) {
    return kernel->function->blocks.count > MOST_BLOCKS_OF_SHORT_KERNEL;
}

static const struct value_facts *likely_of(const struct region_survey *survey,
                                           const struct ssa_value *value) {
    return facts_of(&survey->kernel->likely, value);
}

static bool is_in_ragged_loop(const struct region_survey *survey, const struct ssa_block *block) {
    for (block = block->loop; block; block = block->parent->loop)
        if (loop_is_ragged(&survey->kernel->likely, block)) return true;
    return false;
}

// Gangs narrower than a warp run in the order in which its lanes would store.
static void mind_collisions(struct region_survey *survey, const struct ssa_instruction *store) {
    const struct value_analysis *sure = &survey->kernel->sure;
    const struct value_facts *address = facts_of(sure, store->sources[0]);
    unsigned size = access_bytes(&store->form);
    bool is_harmless = store->form.space == PTX_LOCAL ||
                       (address->span >= SPAN_WARP && llabs(address->stride) >= size);
    bool is_one_value = true;
    for (uint32_t i = 1; i < store->source_count; i++)
        is_one_value &= facts_are_uniform(facts_of(sure, store->sources[i]), SPAN_WARP);
    if (is_harmless || is_one_value || survey->busy == 1) return;
    bool is_ragged = is_in_ragged_loop(survey, store->block);
    // A pointer of no known space is nearly always to a thread's own array.
    survey->shows_order |= is_ragged && store->form.space != PTX_GENERIC;
    if (is_ragged) return;
    if (survey->collides && survey->plan->order != abi_store_order(size))
        survey->fewest = WARP_SIZE;
    survey->collides = true;
    survey->plan->order = abi_store_order(size);
}

static void mind_lockstep(struct region_survey *survey, const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    enum ptx_class class = ptx_class_of(form);
    bool only_syncs = form->opcode == PTX_OP_BAR || form->opcode == PTX_OP_BARRIER;
    if (class == PTX_CLASS_WARP || class == PTX_CLASS_ENGINE || form->opcode == PTX_OP_ABSENT ||
        form->opcode == PTX_OP_HAND_OVER) {
        survey->fewest = WARP_SIZE;
        if (!only_syncs) survey->most = WARP_SIZE;
    }
    if (form->opcode == PTX_OP_COUNT && ptx_has(form, PTX_MOD_ARRIVE)) {
        survey->fewest = WARP_SIZE;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            if (!facts_are_uniform(facts_of(&survey->kernel->sure, instruction->sources[i]),
                                   SPAN_WARP))
                survey->most = WARP_SIZE;
    }
    if (class != PTX_CLASS_MEMORY) return;
    bool is_atomic = form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED;
    if (is_atomic || !ssa_is(instruction->sources[0]->definition, PTX_OP_LOCATE))
        survey->most = WARP_SIZE;
    survey->has_atomics |= is_atomic;
    survey->shows_order |=
        is_atomic && (ssa_result(instruction) || ptx_type_is_float(form->types[0]) ||
                      ptx_has(form, PTX_MOD_EXCH) || ptx_has(form, PTX_MOD_CAS));
    if (!is_atomic && form_is_strong(form)) survey->fewest = WARP_SIZE;
    if (form->opcode == PTX_OP_ST) mind_collisions(survey, instruction);
}

static bool changes_rounding_mode(const struct ptx_form *form) {
    return form->opcode != PTX_OP_CVT &&
           (ptx_has(form, PTX_MOD_RZ) || ptx_has(form, PTX_MOD_RM) || ptx_has(form, PTX_MOD_RP)) &&
           form->types[0] == PTX_F64;
}

static void add_cycles(struct region_survey *survey, const struct ssa_instruction *instruction,
                       float lanes) {
    const struct block_frequency *frequency =
        &survey->kernel->frequencies[instruction->block->index];
    const struct ssa_value *result = instruction->result_count ? instruction->results[0] : NULL;
    float scalar = 0.35F, vector = (result && result->bits == 64 ? 1.2F : 0.6F) / lanes;
    if (ssa_is(instruction, PTX_OP_PHI)) scalar = 0;
    if (uses_divider(&instruction->form)) scalar = 6, vector = 12 / lanes;
    if (changes_rounding_mode(&instruction->form)) scalar = 40, vector = 48 / lanes;
    if (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY) {
        bool is_scattered = facts_vary(likely_of(survey, instruction->sources[0])),
             loads = ssa_is(instruction, PTX_OP_LD);
        scalar = 0.9F;
        vector = !is_scattered ? 2 / lanes : loads ? 1.1F : 1.6F;
        if (!ssa_is(instruction->sources[0]->definition, PTX_OP_LOCATE)) scalar = 60, vector = 4;
    }
    survey->scalar_cycles += scalar * frequency->thread;
    survey->vector_cycles += vector * frequency->gang;
}

// A thread by itself mispredicts the branches that a gang would turn into masks.
static void add_branch_cycles(struct region_survey *survey, const struct ssa_block *block) {
    const struct block_frequency *frequency = &survey->kernel->frequencies[block->index];
    if (!block->condition || !facts_vary(likely_of(survey, block->condition))) return;
    bool may_be_cold = survey->kernel->frequencies[block->successors[0]->index].is_cold ||
                       survey->kernel->frequencies[block->successors[1]->index].is_cold;
    survey->scalar_cycles += (may_be_cold ? 0.5F : 2) * frequency->thread;
    survey->vector_cycles += 0.2F * frequency->gang;
}

static unsigned count_busy_threads(const struct region_survey *survey) {
    const struct fast_kernel *kernel = survey->kernel;
    unsigned all = geometry_threads(&kernel->function->geometry);
    if (kernel->function->region_count == 1) return all;
    unsigned busy = 1;
    for (uint32_t b = survey->plan->first; b < survey->plan->end; b++) {
        const struct ssa_block *block = block_at(survey, b);
        if (block_is_idle(kernel, block)) continue;
        busy = (unsigned)max_u64(busy, most_threads_entering(kernel, block));
        b = block->last;
    }
    return (unsigned)min_u64(busy, all);
}

static void survey_blocks(struct region_survey *survey) {
    const struct block_frequency *frequencies = survey->kernel->frequencies;
    float lanes = (float)survey->plan->lanes;
    for (uint32_t b = survey->plan->first; b < survey->plan->end; b++) {
        const struct ssa_block *block = block_at(survey, b);
        FOR_EACH_INSTRUCTION (instruction, block) {
            survey->plan->size++;
            mind_lockstep(survey, instruction);
            add_cycles(survey, instruction, lanes);
        }
        add_branch_cycles(survey, block);
        if (!ssa_is_header(block) || frequencies[b].thread < 1) continue;
        survey->is_ragged |= loop_is_ragged(&survey->kernel->likely, block);
        const struct ssa_block *hottest = survey->hottest;
        if (!hottest || ssa_dominates(hottest, block) ||
            frequencies[b].thread * (float)block->instructions.count >
                frequencies[hottest->index].thread * (float)hottest->instructions.count)
            survey->hottest = block;
    }
    if (survey->collides && survey->has_atomics) survey->fewest = WARP_SIZE;
}

// More parts hide the time that each instruction waits for the one before, until they spill.
static unsigned choose_threads(const struct region_survey *survey) {
    const struct region_plan *plan = survey->plan;
    const struct ssa_block *loop = survey->hottest;
    bool has_avx512 = survey->kernel->emitter->vectors.cpu.avx512;
    float pressure = loop ? register_pressure(survey->kernel, loop->index, loop->last)
                          : register_pressure(survey->kernel, plan->first, plan->end - 1);
    float carried = loop ? carried_registers(survey->kernel, loop) : 0;
    unsigned parts = plan->size > LONGEST_WIDE_REGION || (!loop && is_long(survey->kernel)) ? 1
                     : carried > 0 && !survey->is_ragged &&
                             needs_only_vectors(survey->kernel, ssa_free_nest(loop), plan->lanes)
                         ? MOST_GANG_PARTS
                         : 4;
    // The divider takes one vector at a time, so more parts only crowd the instructions that could
    // overlap it.
    if (parts > 2 && survey->demand.waits_for_divider) parts = 2;
    unsigned rows = loop && !survey->is_ragged ? rows_of_each_thread(survey->kernel, loop) : 0;
    while (parts > 1 && parts * plan->lanes * rows > MOST_PREFETCHED_ROWS) parts /= 2;
    float roomy = has_avx512 ? 30 : 16;
    while (parts > 1 && ((float)parts * carried > roomy ||
                         (float)parts * pressure > roomy * (parts > 4   ? 1
                                                            : parts > 2 ? 1.5F
                                                                        : 2.5F)))
        parts /= 2;
    const struct ssa_geometry *geometry = &survey->kernel->function->geometry;
    unsigned threads = parts * plan->lanes;
    while (threads > plan->lanes && (threads >= 2 * survey->busy ||
                                     (threads > WARP_SIZE && geometry_threads(geometry) % threads)))
        threads /= 2;
    // Warps that go round a loop unequally often would wait for each other.
    unsigned in_step = loop ? survey->kernel->sure.control[loop->index].filled : 0;
    if (in_step >= WARP_SIZE) threads = (unsigned)min_u64(threads, in_step);
    return (unsigned)min_u64(max_u64(threads, survey->fewest), survey->most);
}

static bool hope_pays(const struct region_survey *survey) {
    const struct fast_kernel *kernel = survey->kernel;
    bool helps_access = false, helps_branch = false, touches_global = false;
    for (uint32_t b = survey->plan->first; b < survey->plan->end; b++) {
        const struct ssa_block *block = block_at(survey, b);
        helps_branch |= block->condition &&
                        facts_of(&kernel->sure, block->condition)->span < survey->plan->threads &&
                        facts_of(&kernel->guarded, block->condition)->span >= survey->plan->threads;
        FOR_EACH_INSTRUCTION (locate, block) {
            if (!ssa_is(locate, PTX_OP_LOCATE)) continue;
            helps_access |= facts_vary(facts_of(&kernel->sure, locate->results[0])) &&
                            !facts_vary(facts_of(&kernel->guarded, locate->results[0]));
            touches_global |= helps_branch && !window_of(locate->form.space);
        }
    }
    return survey->plan->size <= LONGEST_COPIED_REGION && (survey->hottest || !is_long(kernel)) &&
           (helps_access || (touches_global && survey->plan->size <= LONGEST_COPIED_REGION / 2));
}

struct region_plan region_plan_of(struct fast_kernel *kernel, uint32_t first,
                                  struct region_plan *rival) {
    struct region_plan plan = {first, kernel->function->blocks.items[first]->last + 1,
                               .lanes = kernel->emitter->vectors.cpu.avx512 ? 16 : 8};
    struct region_survey survey = {kernel, &plan, 1, .most = ABI_MAX_GANG};
    survey.busy = count_busy_threads(&survey);
    survey_blocks(&survey);
    if (survey.hottest) survey.demand = loop_demand_of(kernel, survey.hottest);
    plan.spares_divider = survey.demand.gains_without_divider;
    plan.prefetches_in_loops = survey.demand.has_time_to_prefetch;
    plan.threads = choose_threads(&survey);
    bool is_alone =
        survey.busy == 1 || survey.scalar_cycles * (float)min_u64(survey.busy, plan.lanes) <
                                survey.vector_cycles * (float)plan.lanes;
    plan.parts = plan.threads / plan.lanes;
    plan.has_hopeful_copy = hope_pays(&survey);
    struct region_plan alone = {plan.first, plan.end, 1, 1, 1, plan.order, .size = plan.size};
    *rival = (struct region_plan){0};
    if (survey.fewest > 1) return plan;
    if (!survey.shows_order && survey.busy >= plan.lanes &&
        (is_alone || (survey.is_ragged && plan.size <= LONGEST_COPIED_REGION)))
        *rival = is_alone ? plan : alone;
    if (survey.is_ragged && (is_alone || rival->threads))
        describe_remark(kernel->emitter, ABI_RAGGED_LOOP, survey.hottest->position);
    return is_alone ? alone : plan;
}
