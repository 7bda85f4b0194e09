// Stores at addresses that are safe. Where lanes collide, the one stays that would on a GPU.
#include "ir/effects.h"
#include "jit/fast/gang.h"

#include <stdlib.h>

enum { LONGEST_RUN = 256 }; // elements that one run's store may span

struct storing {
    const struct gang *gang;
    const struct gang_access *access;
    const struct gang_value *const *elements;
    const struct gang_value *offsets;
    unsigned order;     // see abi_store_order
    unsigned run, step; // lanes that one vector store serves; elements from one to the next
    bool is_private;    // no other thread of the host writes this memory
    bool is_laid_out;   // on the stack, `step` elements for each lane
};

static void store(const struct storing *storing, LLVMValueRef value, LLVMValueRef host) {
    LLVMSetVolatile(ir_store(storing->gang->emitter, value, host, 1),
                    form_is_strong(&storing->access->instruction->form));
}

// Of a scatter's lanes, the last stays.
static void scatter(const struct storing *storing) {
    const struct gang *gang = storing->gang;
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *offsets = access_scattered(gang, storing->access);
    unsigned picks[ABI_MAX_GANG], order = storing->offsets->span >= gang->lanes && storing->step
                                              ? storing->order & -gang->lanes
                                              : storing->order;
    for (unsigned lane = 0; lane < gang->lanes; lane++) picks[lane] = (lane ^ order) % gang->lanes;
    for (unsigned turn = 0; turn < gang->parts; turn++) {
        unsigned part = (turn ^ order / gang->lanes) % gang->parts;
        for (unsigned i = 0; i < storing->access->count; i++) {
            LLVMValueRef arguments[] = {
                ir_shuffle(emitter, gang_part(gang, storing->elements[i], part), picks,
                           gang->lanes),
                access_host(gang, storing->access,
                            ir_shuffle(emitter, offsets->parts[part], picks, gang->lanes), i),
                ir_constant(emitter, 32, 1),
                ir_shuffle(emitter, mask_truths(gang, gang->mask, part), picks, gang->lanes)};
            ir_intrinsic(emitter, "llvm.masked.scatter",
                         (LLVMTypeRef[]){LLVMTypeOf(arguments[0]), LLVMTypeOf(arguments[1])}, 2,
                         arguments, 4);
        }
    }
}

static unsigned place_in_run(const struct storing *storing, unsigned lane) {
    return (storing->offsets->stride < 0 ? storing->run - 1 - lane : lane) * storing->step;
}

static LLVMValueRef start_of_run(const struct storing *storing, unsigned first) {
    unsigned lowest = first + (storing->offsets->stride < 0 ? storing->run - 1 : 0);
    return access_host(storing->gang, storing->access,
                       gang_lane(storing->gang, storing->offsets, lowest), 0);
}

// The run's elements as they lie in memory, with anything in the gaps.
static LLVMValueRef lay_out_run(const struct storing *storing, unsigned first) {
    const struct gang *gang = storing->gang;
    unsigned count = storing->access->count, padded = 1, picks[LONGEST_RUN] = {0};
    LLVMValueRef slices[MOST_ELEMENTS];
    while (padded < count) padded *= 2;
    for (unsigned i = 0; i < padded; i++) {
        slices[i] = i < count ? ir_slice(gang->emitter,
                                         gang_part(gang, storing->elements[i], first / gang->lanes),
                                         first % gang->lanes, storing->run)
                              : LLVMGetPoison(LLVMTypeOf(slices[0]));
        for (unsigned lane = 0; i < count && lane < storing->run; lane++)
            picks[place_in_run(storing, lane) + i] = i * storing->run + lane;
    }
    return ir_shuffle(gang->emitter, ir_concatenate(gang->emitter, slices, padded), picks,
                      storing->run * storing->step);
}

static void store_lane(const struct gang *gang, LLVMValueRef lane, const void *context) {
    const struct storing *storing = context;
    const struct gang_access *access = storing->access;
    LLVMValueRef offset = gang_spilled_lane(gang, 0, storing->offsets, lane);
    if (storing->is_laid_out) {
        LLVMValueRef whole =
            ir_load(gang->emitter,
                    LLVMVectorType(ir_integer(gang->emitter, 8 * access->bytes), access->count),
                    gang_spilled(gang, 1, lane, 8 * access->bytes * storing->step), 1);
        store(storing, whole, access_host(gang, access, offset, 0));
        return;
    }
    for (unsigned i = 0; i < access->count; i++)
        store(storing, gang_spilled_lane(gang, 1 + i, storing->elements[i], lane),
              access_host(gang, access, offset, i));
}

// A lane's elements are put side by side first, so that one store takes them all.
static void store_by_lanes(struct storing storing) {
    const struct gang *gang = storing.gang;
    unsigned count = storing.access->count;
    if (!gang_is_uniform(gang, storing.offsets))
        storing.offsets = access_scattered(gang, storing.access);
    gang_spill(gang, 0, storing.offsets);
    storing.is_laid_out = count > 1;
    storing.run = gang->lanes;
    for (storing.step = 1; storing.step < count;) storing.step *= 2;
    if (count == 1) gang_spill(gang, 1, storing.elements[0]);
    for (unsigned first = 0; count > 1 && first < gang->threads; first += gang->lanes)
        store_for_narrow_loads(gang->emitter, lay_out_run(&storing, first),
                               gang_spilled(gang, 1, ir_constant(gang->emitter, 64, first),
                                            8 * storing.access->bytes * storing.step));
    gang_for_each_lane(gang, storing.order, store_lane, &storing);
}

static void store_masked_run(const struct storing *storing, LLVMValueRef laid_out, unsigned first) {
    const struct gang *gang = storing->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMValueRef truths = mask_truths(gang, gang->mask, first / gang->lanes), picks[LONGEST_RUN],
                 host = start_of_run(storing, first);
    for (unsigned lane = 0; lane < storing->run; lane++)
        for (unsigned i = 0; i < storing->step; i++)
            picks[place_in_run(storing, lane) + i] = ir_constant(
                emitter, 32, i < storing->access->count ? first % gang->lanes + lane : gang->lanes);
    LLVMValueRef on =
        LLVMBuildShuffleVector(emitter->builder, truths, LLVMConstNull(LLVMTypeOf(truths)),
                               LLVMConstVector(picks, storing->run * storing->step), "");
    if (storing->is_private) {
        store(storing,
              LLVMBuildSelect(emitter->builder, on, laid_out,
                              ir_load(emitter, LLVMTypeOf(laid_out), host, 1), ""),
              host);
        return;
    }
    ir_intrinsic(emitter, "llvm.masked.store",
                 (LLVMTypeRef[]){LLVMTypeOf(laid_out), emitter->pointer}, 2,
                 (LLVMValueRef[]){laid_out, host, ir_constant(emitter, 32, 1), on}, 4);
}

enum run_manner { WHOLE, MASKED, PAST_CACHE };

static void store_runs(const struct storing *storing, enum run_manner manner) {
    const struct gang *gang = storing->gang;
    for (unsigned turn = 0; turn < gang->threads; turn += storing->run) {
        // Lanes of one group cannot collide, and rising addresses are quicker.
        unsigned first = (turn ^ (storing->order & -storing->offsets->span)) % gang->threads;
        LLVMValueRef laid_out = lay_out_run(storing, first);
        unsigned bytes = storing->run * storing->step * storing->access->bytes;
        if (manner == MASKED)
            store_masked_run(storing, laid_out, first);
        else if (manner == PAST_CACHE)
            ir_store_past_cache(gang->emitter, laid_out, start_of_run(storing, first),
                                (unsigned)min_u64(bytes & -bytes, HOST_LINE_BYTES));
        else
            store(storing, laid_out, start_of_run(storing, first));
    }
}

static bool may_stream(const struct storing *storing) {
    const struct gang_value *offsets = storing->offsets;
    return ptx_has(&storing->access->instruction->form, PTX_MOD_STREAMING) &&
           offsets->span == storing->gang->threads && offsets->stride > 0 &&
           offsets->stride * offsets->span % HOST_LINE_BYTES == 0 &&
           storing->run * offsets->stride % 16 == 0;
}

static void store_whole_runs(const struct storing *storing) {
    struct emitter *emitter = storing->gang->emitter;
    if (!may_stream(storing)) {
        if (ptx_has(&storing->access->instruction->form, PTX_MOD_STREAMING))
            gang_prefetch(storing->gang, storing->access->start, storing->offsets);
        store_runs(storing, WHOLE);
        return;
    }
    if (storing->gang->sure_copy || !storing->gang->plan->has_hopeful_copy)
        emitter->summary.output_bytes += (uint32_t)storing->offsets->stride;
    LLVMValueRef start =
        LLVMBuildPtrToInt(emitter->builder, start_of_run(storing, 0), emitter->i64, "");
    start = LLVMBuildAnd(emitter->builder, start,
                         ir_load(emitter, emitter->i64, BLOCK_FIELD(emitter, bypass_mask), 8), "");
    LLVMBasicBlockRef cached = ir_if(emitter, ir_compare(emitter, LLVMIntEQ, start, 0), EITHER_WAY),
                      done = ir_new_block(emitter);
    store_runs(storing, PAST_CACHE);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, cached);
    gang_prefetch(storing->gang, storing->access->start, storing->offsets);
    store_runs(storing, WHOLE);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

static bool can_mask(const struct storing *storing) {
    struct jit_cpu cpu = storing->gang->emitter->vectors.cpu;
    return storing->is_private || cpu.avx512 || (cpu.avx2 && storing->access->bytes >= 4);
}

// AMD's masked stores are slow, and most gangs turn out to need none.
static void store_dense(const struct storing *storing) {
    const struct gang *gang = storing->gang;
    const struct emitter *emitter = gang->emitter;
    if (!gang->mask) {
        store_whole_runs(storing);
        return;
    }
    LLVMBasicBlockRef done = ir_new_block(emitter);
    if (!storing->is_private &&
        (!emitter->vectors.cpu.avx512 || may_stream(storing) || storing->step > 1)) {
        LLVMBasicBlockRef some_off =
            ir_if(emitter,
                  LLVMBuildICmp(emitter->builder, LLVMIntEQ, mask_word(gang, gang->mask),
                                mask_word(gang, NULL), ""),
                  USUALLY);
        store_whole_runs(storing);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, some_off);
    }
    // Going round the cache is slow next to lines that do not.
    if (may_stream(storing))
        ir_store(emitter, LLVMConstAllOnes(emitter->i64), BLOCK_FIELD(emitter, bypass_mask), 8);
    if (can_mask(storing))
        store_runs(storing, MASKED);
    else
        store_by_lanes(*storing);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

static bool stores_one_value(const struct storing *storing) {
    bool is_one = gang_is_uniform(storing->gang, storing->offsets);
    for (unsigned i = 0; i < storing->access->count; i++)
        is_one &= gang_is_uniform(storing->gang, storing->elements[i]);
    return is_one;
}

void gang_store(const struct gang *gang, const struct gang_access *access,
                const struct gang_value *const *elements) {
    const struct gang_value *offsets = access->offsets;
    const struct ptx_form *located = &access->instruction->sources[0]->definition->form,
                          *form = &access->instruction->form;
    struct storing storing = {
        gang,
        access,
        elements,
        offsets,
        abi_store_order(min_u64(access_bytes(located), access->bytes * access->count)),
        (unsigned)min_u64(offsets->span, gang->lanes),
        (unsigned)llabs(offsets->stride) / access->bytes,
        .is_private = window_of(form->space) != 0};
    bool fits = storing.step >= access->count && storing.step * storing.run <= LONGEST_RUN;
    bool has_fast_masks = storing.is_private || gang->emitter->vectors.cpu.avx512;
    if (stores_one_value(&storing))
        store_lane(gang, NULL, &storing);
    else if (fits && storing.step == access->count)
        store_dense(&storing);
    else if (fits && has_fast_masks && storing.step <= 4 * access->count)
        store_runs(&storing, MASKED);
    else if (gang->emitter->vectors.cpu.avx512 && access->bytes >= 4 && access->count == 1 &&
             (!offsets->span || storing.step) && !form_is_strong(form))
        scatter(&storing);
    else
        store_by_lanes(storing);
}
