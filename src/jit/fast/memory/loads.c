// Loads at addresses that are safe. The slack around each range lets them read more than they use,
// so only a gather needs a mask.
#include "ir/effects.h"
#include "jit/fast/gang.h"

#include <stdlib.h>

enum { LANE_BYTES = 16, LONGEST_RUN = 256 }; // of a transposed load; elements of a run

static LLVMValueRef load(const struct gang *gang, const struct gang_access *access,
                         LLVMTypeRef type, LLVMValueRef offset, unsigned element) {
    LLVMValueRef value =
        ir_load(gang->emitter, type, access_host(gang, access, offset, element), 1);
    LLVMSetVolatile(value, form_is_strong(&access->instruction->form));
    return value;
}

static void load_bases(const struct gang *gang, const struct gang_access *access,
                       struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *offsets = access->offsets;
    enum ptx_type type = access->instruction->form.types[0];
    bool is_real = (type == PTX_F32 || type == PTX_F64) && ptx_type_bits(type) == 8 * access->bytes;
    LLVMTypeRef element = (is_real ? ir_float : ir_integer)(emitter, 8 * access->bytes);
    for (unsigned i = 0; i < access->count; i++) {
        elements[i]->span = offsets->span;
        for (unsigned group = 0; group < gang_groups(gang, offsets->span); group++)
            elements[i]->bases[group] =
                group && offsets->bases[group] == offsets->bases[0]
                    ? elements[i]->bases[0]
                    : LLVMBuildBitCast(emitter->builder,
                                       load(gang, access, element, offsets->bases[group], i),
                                       ir_integer(emitter, 8 * access->bytes), "");
    }
}

// Takes all the memory between a run's lanes, and picks theirs from it.
static void load_runs(const struct gang *gang, const struct gang_access *access,
                      struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *offsets = access->offsets;
    unsigned run = (unsigned)min_u64(offsets->span, gang->lanes), runs = gang->lanes / run,
             step = (unsigned)llabs(offsets->stride) / access->bytes, picks[ABI_MAX_GANG];
    bool falls = offsets->stride < 0;
    LLVMTypeRef type =
        LLVMVectorType(ir_integer(emitter, 8 * access->bytes),
                       (unsigned)max_u64(run * step, (run - 1) * step + access->count));
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef stretches[MOST_GANG_GROUPS], picked[MOST_GANG_GROUPS];
        for (unsigned r = 0; r < runs; r++)
            stretches[r] = load(
                gang, access, type,
                gang_lane(gang, offsets, part * gang->lanes + r * run + (falls ? run - 1 : 0)), 0);
        for (unsigned i = 0; i < access->count; i++) {
            for (unsigned lane = 0; lane < run; lane++)
                picks[lane] = (falls ? run - 1 - lane : lane) * step + i;
            for (unsigned r = 0; r < runs; r++)
                picked[r] = ir_shuffle(emitter, stretches[r], picks, run);
            elements[i]->parts[part] = ir_concatenate(emitter, picked, runs);
        }
    }
}

// The same for narrow elements that lie within one vector. LLVM shuffles words far better than
// bytes.
static void load_within_words(const struct gang *gang, const struct gang_access *access,
                              struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    LLVMTypeRef type = LLVMVectorType(emitter->i32, gang->lanes);
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef words =
            load(gang, access, type, gang_lane(gang, access->offsets, part * gang->lanes), 0);
        for (unsigned i = 0; i < access->count; i++) {
            unsigned picks[ABI_MAX_GANG];
            LLVMValueRef shifts[ABI_MAX_GANG];
            for (unsigned lane = 0; lane < gang->lanes; lane++) {
                unsigned place = lane * (unsigned)access->offsets->stride + i * access->bytes;
                picks[lane] = place / 4;
                shifts[lane] = ir_constant(emitter, 32, 8 * (place % 4));
            }
            elements[i]->parts[part] = ir_resize(
                emitter,
                LLVMBuildLShr(emitter->builder, ir_shuffle(emitter, words, picks, gang->lanes),
                              LLVMConstVector(shifts, gang->lanes), ""),
                8 * access->bytes, false);
        }
    }
}

// Within each group of `side` lanes, takes `run` elements of each vector in turn, from `first` on.
static LLVMValueRef interleave(const struct gang *gang, const LLVMValueRef *pair, unsigned side,
                               unsigned first, unsigned run) {
    LLVMValueRef picks[ABI_MAX_GANG];
    for (unsigned i = 0; i < gang->lanes; i++) {
        unsigned within = i % side, pick = first + within / (2 * run) + within % run;
        picks[i] =
            ir_constant(gang->emitter, 32, i - within + pick + within / run % 2 * gang->lanes);
    }
    return LLVMBuildShuffleVector(gang->emitter->builder, pair[0], pair[1],
                                  LLVMConstVector(picks, gang->lanes), "");
}

static void transpose(const struct gang *gang, LLVMValueRef *rows, unsigned side) {
    LLVMValueRef pairs[4];
    for (unsigned i = 0; i < side; i++)
        pairs[i] = side == 2 ? interleave(gang, rows, side, i, 1)
                             : interleave(gang, rows + i % 2 * 2, side, i / 2 * 2, 1);
    for (unsigned i = 0; i < side; i++)
        rows[i] = side == 2 ? pairs[i] : interleave(gang, pairs + i / 2 * 2, side, i % 2 * 2, 2);
}

// Lanes that are off get an offset that is safe. Vectors wait on the stack.
static const struct gang_value *offsets_for_lanes(const struct gang *gang,
                                                  const struct gang_value *offsets) {
    if (offsets->span) return offsets;
    struct gang_value *safe = gang_value_create(gang, offsets->bits, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        safe->parts[part] = mask_blend(gang, gang->mask, part, offsets->parts[part],
                                       LLVMConstNull(LLVMTypeOf(offsets->parts[part])));
    gang_spill(gang, 0, safe);
    return safe;
}

static LLVMValueRef offset_of_lane(const struct gang *gang, const struct gang_value *offsets,
                                   unsigned lane) {
    return offsets->span
               ? gang_lane(gang, offsets, lane)
               : gang_spilled_lane(gang, 0, offsets, ir_constant(gang->emitter, 64, lane));
}

// Sixteen bytes of each lane cost about as much as one gather.
static void load_transposed(const struct gang *gang, const struct gang_access *access,
                            struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    unsigned side = LANE_BYTES / access->bytes;
    const struct gang_value *offsets = offsets_for_lanes(gang, access->offsets);
    LLVMTypeRef type = LLVMVectorType(ir_integer(emitter, 8 * access->bytes), side);
    for (unsigned part = 0; part < gang->parts; part++)
        for (unsigned first = 0; first < access->count; first += side) {
            LLVMValueRef rows[4], pieces[ABI_MAX_GANG];
            for (unsigned row = 0; row < side; row++) {
                for (unsigned piece = 0; piece < gang->lanes / side; piece++) {
                    unsigned lane = part * gang->lanes + piece * side + row;
                    pieces[piece] =
                        load(gang, access, type, offset_of_lane(gang, offsets, lane), first);
                }
                rows[row] = ir_concatenate(emitter, pieces, gang->lanes / side);
            }
            transpose(gang, rows, side);
            for (unsigned i = first; i < first + side && i < access->count; i++)
                elements[i]->parts[part] = rows[i - first];
        }
}

static void load_windows(const struct gang *gang, const struct gang_access *access,
                         struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    unsigned bits = 8 * access->bytes;
    LLVMTypeRef type = LLVMVectorType(ir_integer(emitter, bits), gang->lanes);
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef picks = ir_binary(emitter, LLVMLShr, access->near->distances->parts[part],
                                       trailing_zeros(access->bytes));
        for (unsigned i = 0; i < access->count; i++) {
            LLVMValueRef halves[2];
            for (unsigned half = 0; half < 2; half++)
                halves[half] = ir_resize(
                    emitter,
                    load(gang, access, type, access->offsets->bases[part], i + half * gang->lanes),
                    32, false);
            elements[i]->parts[part] =
                ir_resize(emitter, ir_pick(emitter, halves, 2, picks), bits, false);
        }
    }
}

static void load_either(const struct gang *gang, const struct gang_access *access,
                        struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    LLVMTypeRef type = ir_integer(emitter, 8 * access->bytes);
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef low = access->offsets->bases[part],
                     high = ir_binary(emitter, LLVMAdd, low, access->near->only_distance),
                     is_low =
                         ir_compare(emitter, LLVMIntEQ, access->near->distances->parts[part], 0);
        for (unsigned i = 0; i < access->count; i++)
            elements[i]->parts[part] = LLVMBuildSelect(
                emitter->builder, is_low,
                ir_splat(emitter, load(gang, access, type, low, i), gang->lanes),
                ir_splat(emitter, load(gang, access, type, high, i), gang->lanes), "");
    }
}

// One or two words of each lane at a time.
static void load_by_lanes(const struct gang *gang, const struct gang_access *access,
                          struct gang_value **elements) {
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *offsets = offsets_for_lanes(gang, access->offsets);
    unsigned bits = 8 * access->bytes, taken = bits * access->count <= 32 ? 32 : 64;
    LLVMTypeRef type = ir_integer(emitter, taken);
    for (unsigned part = 0; part < gang->parts; part++)
        for (unsigned first = 0; first < access->count; first += taken / bits) {
            LLVMValueRef words = LLVMGetPoison(LLVMVectorType(type, gang->lanes));
            for (unsigned lane = 0; lane < gang->lanes; lane++)
                words = LLVMBuildInsertElement(
                    emitter->builder, words,
                    load(gang, access, type,
                         offset_of_lane(gang, offsets, part * gang->lanes + lane), first),
                    ir_constant(emitter, 32, lane), "");
            for (unsigned i = 0; i < taken / bits && first + i < access->count; i++)
                elements[first + i]->parts[part] =
                    ir_resize(emitter, ir_binary(emitter, LLVMLShr, words, i * bits), bits, false);
        }
}

// A gather is far less to compile. Lanes with a stride need no offsets from the stack.
static bool is_worth_lanes(const struct gang *gang, const struct gang_access *access) {
    return (access->offsets->span || !gang->emitter->vectors.cpu.has_quick_gathers) &&
           !access->is_seldom && gang->plan->size <= LONGEST_WIDE_REGION &&
           gang->kernel->frequencies[gang->block->index].gang >= 0.25F;
}

static void gather(const struct gang *gang, const struct gang_access *access,
                   struct gang_value **elements) {
    const struct gang_value *offsets = access_scattered(gang, access);
    for (unsigned i = 0; i < access->count; i++)
        for (unsigned part = 0; part < gang->parts; part++)
            elements[i]->parts[part] = ir_gather(gang->emitter, 8 * access->bytes,
                                                 access_host(gang, access, offsets->parts[part], i),
                                                 mask_truths(gang, gang->mask, part));
}

void gang_load(const struct gang *gang, const struct gang_access *access,
               const struct gang_value **elements) {
    struct gang_value *loaded[MOST_ELEMENTS];
    for (unsigned i = 0; i < access->count; i++)
        elements[i] = loaded[i] = gang_value_create(gang, 8 * access->bytes, 0, 0);
    const struct gang_value *offsets = access->offsets;
    uint64_t step = (uint64_t)llabs(offsets->stride) / access->bytes;
    bool can_transpose = access->bytes >= 4 && access->count * access->bytes >= LANE_BYTES - 4;
    uint64_t longest_step = can_transpose ? 4 : access->bytes < 4 ? 8 : 4 * access->count;
    if (access->near)
        (access->near->only_distance ? load_either : load_windows)(gang, access, loaded);
    else if (offsets->span && !step)
        load_bases(gang, access, loaded);
    else if (offsets->span >= gang->lanes && offsets->stride > access->bytes &&
             offsets->stride <= 4 && access->count * access->bytes <= 4 &&
             gang->emitter->vectors.cpu.avx2)
        load_within_words(gang, access, loaded);
    else if (offsets->span && step <= longest_step && step * gang->lanes <= LONGEST_RUN)
        load_runs(gang, access, loaded);
    else
        (can_transpose                  ? load_transposed
         : is_worth_lanes(gang, access) ? load_by_lanes
                                        : gather)(gang, access, loaded);
}
