// Finds where a gang's addresses lie in the host's memory, and tests that they are safe.
//
// Where lanes keep a stride, only each group's base is tested: the others at worst fall in the
// slack around the range. If a test fails, the engine either reports a fault or gives offsets that
// serve.
#include "jit/fast/gang.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_ROW_BYTES = ABI_RANGE_SLACK / 2, LONGEST_NEAR_STRIDE = 64 };

struct locating {
    const struct gang *gang;
    const struct ssa_instruction *locate;
    const struct gang_value *root, *offset, *index;
    enum ptx_space space;
    unsigned size;
    bool is_signed, is_exact;
    LLVMValueRef length; // of the range; null if the addresses are surely inside
    uint64_t margin;     // unless zero, they are sought this far inside registered memory instead
};

static const struct value_facts *facts_of_source(const struct locating *locating, unsigned source) {
    return gang_facts(locating->gang, locating->locate->sources[source]);
}

static bool is_aligned_past_root(const struct locating *locating) {
    unsigned needed = trailing_zeros(locating->size);
    return facts_zero_bits(facts_of_source(locating, 1)) >= needed &&
           facts_zero_bits(facts_of_source(locating, 2)) +
                   trailing_zeros((uint64_t)locating->locate->number) >=
               needed;
}

static LLVMValueRef length_of_window(const struct locating *locating) {
    struct emitter *emitter = locating->gang->emitter;
    const struct kernel *kernel = emitter->kernel;
    const struct value_facts *offset = facts_of_source(locating, 1),
                             *index = facts_of_source(locating, 2);
    int64_t least = locating->space == PTX_SHARED  ? kernel->dynamic_shared_address
                    : locating->space == PTX_LOCAL ? kernel->local_bytes
                                                   : kernel->function->argument_bytes,
            scale = locating->locate->number;
    if (offset->low >= 0 && offset->high < least && index->low >= 0 && scale >= 0 &&
        offset->high + index->high * scale <= least - locating->size &&
        is_aligned_past_root(locating))
        return NULL;
    LLVMValueRef length =
        locating->space == PTX_SHARED  ? LAUNCH_VALUE(emitter, emitter->i64, shared_bytes, 0)
        : locating->space == PTX_LOCAL ? LAUNCH_VALUE(emitter, emitter->i64, local_bytes, 0)
                                       : ir_constant(emitter, 64, (uint64_t)least);
    return ir_binary(emitter, LLVMAnd, length, -(uint64_t)locating->size);
}

static LLVMValueRef like(const struct locating *locating, LLVMValueRef scalar, LLVMValueRef model) {
    return LLVMGetTypeKind(LLVMTypeOf(model)) == LLVMVectorTypeKind
               ? ir_splat(locating->gang->emitter, scalar, locating->gang->lanes)
               : scalar;
}

// As abi_global_translate, less the range's start; for one root or a vector of them. A root that is
// misaligned comes out far outside, if that is all that there is to test of alignment.
static LLVMValueRef offset_of_root(const struct locating *locating, LLVMValueRef root) {
    struct emitter *emitter = locating->gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    if (window_of(locating->space)) return root;
    LLVMValueRef start = like(locating, LAUNCH_VALUE(emitter, emitter->i64, global.start, 0), root);
    if (locating->margin) return LLVMBuildSub(builder, root, start, "");
    LLVMValueRef half = like(locating, LAUNCH_VALUE(emitter, emitter->i64, global.half, 0), root);
    LLVMValueRef host = LLVMBuildXor(
        builder, root, LLVMBuildAnd(builder, ir_binary(emitter, LLVMShl, root, 1), half, ""), "");
    host = LLVMBuildSub(builder, host, start, "");
    if (!is_aligned_past_root(locating) || locating->size == 1) return host;
    LLVMValueRef odd = ir_binary(emitter, LLVMAnd, root, locating->size - 1);
    return LLVMBuildOr(builder, host, ir_binary(emitter, LLVMShl, odd, 58), "");
}

static LLVMValueRef sum_of(const struct locating *locating, LLVMValueRef root, LLVMValueRef offset,
                           LLVMValueRef index) {
    const struct emitter *emitter = locating->gang->emitter;
    LLVMValueRef sum = LLVMBuildAdd(emitter->builder, offset_of_root(locating, root), offset, "");
    if (!locating->locate->number || !index) return sum;
    return LLVMBuildAdd(emitter->builder, sum,
                        ir_binary(emitter, LLVMMul,
                                  ir_resize(emitter, index, 64, locating->is_signed),
                                  (uint64_t)locating->locate->number),
                        "");
}

static LLVMValueRef is_unregistered(const struct locating *locating, LLVMValueRef offset) {
    struct emitter *emitter = locating->gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef outside = NULL;
    for (unsigned i = 0; i < ABI_REGISTERED_SPANS; i++) {
        LLVMValueRef span = ir_at(emitter, BLOCK_FIELD(emitter, registered),
                                  i * sizeof(struct abi_span)),
                     first = LLVMBuildSub(builder, ir_load_fixed(emitter, emitter->i64, span),
                                          LAUNCH_VALUE(emitter, emitter->i64, global.start, 0), ""),
                     lengths[] = {
                         ir_load_fixed(emitter, emitter->i64,
                                       ir_at(emitter, span, offsetof(struct abi_span, length))),
                         ir_constant(emitter, 64, 2 * locating->margin)};
        first = like(locating, ir_binary(emitter, LLVMAdd, first, locating->margin), offset);
        LLVMValueRef misses = LLVMBuildICmp(
            builder, LLVMIntUGE, LLVMBuildSub(builder, offset, first, ""),
            like(locating, ir_intrinsic(emitter, "llvm.usub.sat", &emitter->i64, 1, lengths, 2),
                 offset),
            "");
        outside = outside ? LLVMBuildAnd(builder, outside, misses, "") : misses;
    }
    return LLVMBuildOr(
        builder, outside,
        ir_compare(emitter, LLVMIntNE, ir_binary(emitter, LLVMAnd, offset, locating->size - 1), 0),
        "");
}

// One comparison tests range and alignment: a rotation moves misaligned bits to the top.
static LLVMValueRef is_outside(const struct locating *locating, LLVMValueRef offset,
                               LLVMValueRef length) {
    const struct emitter *emitter = locating->gang->emitter;
    if (locating->margin) return is_unregistered(locating, offset);
    unsigned shift = is_aligned_past_root(locating) ? 0 : trailing_zeros(locating->size);
    LLVMTypeRef type = LLVMTypeOf(offset);
    if (shift)
        offset =
            ir_intrinsic(emitter, "llvm.fshr", &type, 1,
                         (LLVMValueRef[]){offset, offset,
                                          ir_binary(emitter, LLVMAdd, LLVMConstNull(type), shift)},
                         3);
    return LLVMBuildICmp(emitter->builder, LLVMIntUGE, offset,
                         like(locating, ir_binary(emitter, LLVMLShr, length, shift), offset), "");
}

static LLVMValueRef index_wraps(const struct locating *locating, LLVMValueRef first,
                                unsigned span) {
    const struct emitter *emitter = locating->gang->emitter;
    int64_t stride = locating->index->stride;
    if (!stride || window_of(locating->space) ||
        facts_keep_order(facts_of_source(locating, 2), 32, locating->is_signed))
        return NULL;
    uint64_t lowest = locating->is_signed ? UINT64_C(1) << 31 : 0,
             reach = (uint64_t)stride * (span - 1);
    if (stride > 0)
        return ir_compare(emitter, locating->is_signed ? LLVMIntSGT : LLVMIntUGT, first,
                          lowest - 1 - reach);
    return ir_compare(emitter, locating->is_signed ? LLVMIntSLT : LLVMIntULT, first,
                      lowest - reach);
}

static void add_failure(const struct emitter *emitter, LLVMValueRef *fails, LLVMValueRef more) {
    if (more) *fails = *fails ? LLVMBuildOr(emitter->builder, *fails, more, "") : more;
}

static bool same_in_group(const struct gang_value *value, unsigned lane) {
    return !(value->stride && lane % value->span) &&
           value->bases[lane / value->span] == value->bases[0];
}

static const struct gang_value *find_rows(const struct locating *locating, unsigned span,
                                          int64_t stride, LLVMValueRef *fails) {
    const struct gang *gang = locating->gang;
    struct gang_value *rows = gang_value_create(gang, 64, span, stride);
    for (unsigned group = 0, lane = 0; lane < gang->threads; group++, lane += span) {
        if (group && same_in_group(locating->root, lane) && same_in_group(locating->offset, lane) &&
            same_in_group(locating->index, lane)) {
            rows->bases[group] = rows->bases[0];
            continue;
        }
        LLVMValueRef index = gang_lane(gang, locating->index, lane);
        rows->bases[group] = sum_of(locating, gang_lane(gang, locating->root, lane),
                                    gang_lane(gang, locating->offset, lane), index);
        if (!locating->length) continue;
        add_failure(gang->emitter, fails,
                    is_outside(locating, rows->bases[group], locating->length));
        add_failure(gang->emitter, fails, index_wraps(locating, index, span));
    }
    return rows;
}

static bool is_indexed(const struct locating *locating) {
    return !locating->is_exact && locating->locate->number &&
           gang_is_uniform(locating->gang, locating->root) &&
           gang_is_uniform(locating->gang, locating->offset);
}

// Unless the code is careful, every offset in the range fits an int. So does scale * index, or the
// test fails.
static LLVMValueRef index_part(const struct locating *locating, unsigned part,
                               LLVMValueRef *outside) {
    const struct gang *gang = locating->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef base =
        sum_of(locating, locating->root->bases[0], locating->offset->bases[0], NULL);
    LLVMValueRef index = gang_part(gang, locating->index, part);
    int64_t scale = locating->locate->number, most = (INT32_MAX / 2 + 1) / llabs(scale);
    LLVMValueRef offsets =
        LLVMBuildAdd(builder, ir_binary(emitter, LLVMMul, index, (uint64_t)scale),
                     ir_splat(emitter, ir_resize(emitter, base, 32, false), gang->lanes), "");
    if (!locating->length) return offsets;
    LLVMValueRef is_near =
        ir_compare(emitter, LLVMIntULE, ir_binary(emitter, LLVMAdd, base, INT32_MAX / 2),
                   UINT64_C(3) * (INT32_MAX / 2));
    LLVMValueRef length =
        LLVMBuildSelect(builder, is_near, ir_resize(emitter, locating->length, 32, false),
                        LLVMConstNull(emitter->i32), "");
    *outside = is_outside(locating, offsets, length);
    const struct value_facts *facts = facts_of_source(locating, 2);
    int64_t least = locating->is_signed ? -most : 0;
    if ((scale != 1 || !LLVMIsNull(base)) && (facts->low < least || facts->high >= most))
        add_failure(emitter, outside,
                    ir_compare(emitter, LLVMIntUGE,
                               ir_binary(emitter, LLVMSub, index, (uint64_t)least),
                               (uint64_t)(most - least)));
    return offsets;
}

static const struct gang_value *find_scattered(const struct locating *locating,
                                               LLVMValueRef *fails) {
    const struct gang *gang = locating->gang;

    struct gang_value *offsets = gang_value_create(gang, locating->is_exact ? 64 : 32, 0, 0);
    LLVMValueRef outside[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++) {
        if (is_indexed(locating)) {
            offsets->parts[part] = index_part(locating, part, &outside[part]);
            continue;
        }
        LLVMValueRef sum =
            sum_of(locating, gang_part(gang, locating->root, part),
                   gang_part(gang, locating->offset, part), gang_part(gang, locating->index, part));
        if (locating->length) outside[part] = is_outside(locating, sum, locating->length);
        offsets->parts[part] = ir_resize(gang->emitter, sum, offsets->bits, true);
    }
    if (locating->length)
        *fails = LLVMBuildNot(gang->emitter->builder, mask_none_of(gang, outside), "");
    return offsets;
}

static bool has_one_base(const struct gang *gang, const struct gang_value *rows) {
    for (unsigned group = 1; group < gang_groups(gang, rows->span); group++)
        if (rows->bases[group] != rows->bases[0]) return false;
    return rows->span;
}

// Groups that shared a base still do. One that is off gets zero from the engine.
static const struct gang_value *ask_engine(const struct locating *locating,
                                           const struct gang_value *offsets) {
    const struct gang *gang = locating->gang;
    const struct gang_value *found = gang_resized(
        gang, gang_ask_for_offsets(gang, locating->locate, offsets->span, offsets->stride),
        offsets->bits, true);
    if (!has_one_base(gang, offsets)) return found;
    struct gang_value *shared = gang_value_create(gang, found->bits, found->span, found->stride);
    LLVMValueRef base = found->bases[0];
    for (unsigned group = 1; group < gang_groups(gang, found->span); group++)
        base = LLVMBuildOr(gang->emitter->builder, base, found->bases[group], "");
    for (unsigned group = 0; group < gang_groups(gang, found->span); group++)
        shared->bases[group] = base;
    return shared;
}

static const struct gang_value *mend(const struct locating *locating,
                                     const struct gang_value *offsets, LLVMValueRef fails) {
    const struct gang *gang = locating->gang;
    const struct emitter *emitter = gang->emitter;
    if (gang->sure_copy && !gang->has_effect) {
        gang_guard(gang, LLVMBuildNot(emitter->builder, fails, ""));
        return offsets;
    }
    LLVMBasicBlockRef ways[2] = {LLVMGetInsertBlock(emitter->builder)},
                      done = ir_if(emitter, fails, UNLIKELY);
    const struct gang_value *found[] = {offsets, ask_engine(locating, offsets)};
    ways[1] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
    return gang_join(gang, found, ways);
}

// As when an index is clamped, passes the end of a padded row, or has few values. All that depends
// on the index alone can leave a loop.
static void look_for_windows(const struct locating *locating, struct gang_place *place) {
    const struct gang *gang = locating->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    const struct value_facts *likely =
        facts_of(&gang->kernel->likely, locating->locate->results[0]);
    int64_t scale = locating->locate->number;
    if (!is_indexed(locating) || scale < 0 || locating->space == PTX_LOCAL) return;
    const struct value_facts *own = facts_of_source(locating, 2);
    uint64_t window = 2 * gang->lanes * locating->size,
             limit = max_u64(window, gang->lanes * (uint64_t)llabs(likely->stride)),
             width =
                 own->low >= 0 ? (uint64_t)(own->high - own->low) * (uint64_t)scale : UINT64_MAX;
    bool is_choice = width <= ABI_RANGE_SLACK / 4 &&
                     (own->high - own->low) >> min_u64(facts_zero_bits(own), 32) == 1 &&
                     (own->low | own->high) % (INT64_C(1) << facts_zero_bits(own)) == 0;
    bool is_table = is_choice || (width < window && locating->size <= 4);
    if (!is_table && ((!facts_vary(likely) && likely->span < gang->lanes) ||
                      !(fabsf(likely->slope) <=
                        (facts_vary(likely) ? 2 * locating->size : LONGEST_NEAR_STRIDE))))
        return;
    struct gang_value *bases = gang_value_create(gang, 64, gang->lanes, 0),
                      *distances = gang_value_create(gang, 32, 0, 0);
    LLVMValueRef far = NULL, fails = NULL;
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef index = gang_part(gang, locating->index, part);
        LLVMTypeRef type = LLVMTypeOf(index);
        LLVMValueRef least = is_table
                                 ? ir_constant(emitter, 32, (uint64_t)own->low)
                                 : ir_intrinsic(emitter,
                                                locating->is_signed ? "llvm.vector.reduce.smin"
                                                                    : "llvm.vector.reduce.umin",
                                                &type, 1, &index, 1);
        index = LLVMBuildSub(builder, index, ir_splat(emitter, least, gang->lanes), "");
        distances->parts[part] = ir_binary(emitter, LLVMMul, index, (uint64_t)scale);
        if (!is_table)
            add_failure(
                emitter, &far,
                ir_compare(emitter, LLVMIntUGT, index, (limit - locating->size) / (uint64_t)scale));
        if (!is_aligned_past_root(locating))
            add_failure(
                emitter, &far,
                ir_compare(emitter, LLVMIntNE,
                           ir_binary(emitter, LLVMAnd, distances->parts[part], locating->size - 1),
                           0));
        bases->bases[part] =
            sum_of(locating, locating->root->bases[0], locating->offset->bases[0], least);
        add_failure(
            emitter, &fails,
            is_outside(locating, bases->bases[part],
                       locating->length
                           ? locating->length
                           : ir_constant(emitter, 64, emitter->kernel->dynamic_shared_address)));
    }
    if (far)
        add_failure(emitter, &fails,
                    ir_compare(emitter, LLVMIntNE,
                               LLVMBuildBitCast(builder, far, ir_integer(emitter, gang->lanes), ""),
                               0));
    place->is_near = LLVMBuildNot(builder, fails, "");
    place->bases = bases;
    place->distances = distances;
    place->only_distance = is_choice ? width : 0;
    place->fits_window =
        (is_table || limit == window) && locating->size <= 4 && emitter->vectors.cpu.avx2;
}

static const struct gang_value *find_offsets(const struct locating *locating, unsigned span,
                                             int64_t stride, LLVMValueRef *fails) {
    return span ? find_rows(locating, span, stride, fails) : find_scattered(locating, fails);
}

static const struct gang_value *
try_registered(struct locating locating, const struct gang_value *offsets, LLVMValueRef *fails) {
    const struct emitter *emitter = locating.gang->emitter;
    LLVMBasicBlockRef ways[2] = {LLVMGetInsertBlock(emitter->builder)},
                      done = ir_if(emitter, *fails, SELDOM);
    LLVMValueRef failures[2] = {LLVMConstNull(emitter->i1)};
    locating.margin = (uint64_t)llabs(offsets->stride) * offsets->span + HOST_LINE_BYTES;
    const struct gang_value *found[] = {
        offsets, find_offsets(&locating, offsets->span, offsets->stride, &failures[1])};
    ways[1] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
    LLVMAddIncoming(*fails = LLVMBuildPhi(emitter->builder, emitter->i1, ""), failures, ways, 2);
    return gang_join(locating.gang, found, ways);
}

static const struct gang_value *test_offsets(const struct locating *locating,
                                             struct gang_place *place, unsigned span,
                                             int64_t stride) {
    const struct gang *gang = locating->gang;
    LLVMValueRef fails = NULL;
    const struct gang_value *offsets = find_offsets(locating, span, stride, &fails);
    if (!fails) return offsets;
    if (!locating->is_exact) return mend(locating, offsets, fails);
    if (gang->kernel->function->geometry.is_careful && !window_of(locating->space))
        offsets = try_registered(*locating, offsets, &fails);
    place->is_inside = LLVMBuildNot(gang->emitter->builder, fails, "");
    return offsets;
}

static const struct gang_value *test_offsets_unless_near(const struct locating *locating,
                                                         struct gang_place *place) {
    const struct gang *gang = locating->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBasicBlockRef ways[2] = {LLVMGetInsertBlock(emitter->builder)},
                      done = ir_if(emitter, LLVMBuildNot(emitter->builder, place->is_near, ""),
                                   SELDOM);
    const struct gang_value *found[] = {place->distances, test_offsets(locating, place, 0, 0)};
    ways[1] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
    return gang_join(gang, found, ways);
}

static unsigned span_of_rows(const struct locating *locating, int64_t *stride) {
    const struct gang_value *parts[] = {locating->root, locating->offset, locating->index};
    unsigned span = locating->gang->threads;
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        span = (unsigned)min_u64(span, parts[i]->span);
        sum += (uint64_t)parts[i]->stride * (i == 2 ? (uint64_t)locating->locate->number : 1);
    }
    *stride = (int64_t)sum;
    if (sum + LONGEST_ROW_BYTES > 2 * LONGEST_ROW_BYTES || *stride % locating->size ||
        (*stride && locating->space == PTX_LOCAL) ||
        llabs(locating->index->stride) > LONGEST_ROW_BYTES)
        return 0;
    while (llabs(*stride) * span > LONGEST_ROW_BYTES) span /= 2;
    return *stride && span < SPAN_NARROWEST ? 0 : span;
}

const struct gang_value *gang_locate(const struct gang *gang,
                                     const struct ssa_instruction *locate) {
    struct emitter *emitter = gang->emitter;
    const struct ptx_form *form = &locate->form;
    struct locating locating = {gang,
                                locate,
                                gang_get(gang, locate->sources[0]),
                                gang_get(gang, locate->sources[1]),
                                gang_get(gang, locate->sources[2]),
                                form->space,
                                access_bytes(form),
                                form->types[1] == PTX_S32,
                                .is_exact = ptx_has(form, PTX_MOD_FULL)};
    locating.length = window_of(form->space)
                          ? length_of_window(&locating)
                          : LAUNCH_VALUE(emitter, emitter->i64, global.length, 0);
    struct gang_place *place = ARENA_NEW(&emitter->arena, struct gang_place, 1);
    place->locate = locate;
    int64_t stride;
    unsigned span = span_of_rows(&locating, &stride);
    if (!span) look_for_windows(&locating, place);
    const struct gang_value *offsets = place->is_near
                                           ? test_offsets_unless_near(&locating, place)
                                           : test_offsets(&locating, place, span, stride);
    if (form->space == PTX_LOCAL)
        offsets = gang_in_local_memory(gang, offsets, &place->start);
    else
        place->start =
            form->space == PTX_SHARED  ? LAUNCH_VALUE(emitter, emitter->pointer, shared, 0)
            : form->space == PTX_PARAM ? LAUNCH_VALUE(emitter, emitter->pointer, arguments, 0)
                                       : LAUNCH_VALUE(emitter, emitter->pointer, global_start, 0);
    place->offsets = offsets;
    if (span && !window_of(form->space) && !ptx_has(form, PTX_MOD_STREAMING))
        gang_prefetch(gang, place->start, offsets);
    gang_prefetch_own_row(gang, place);
    struct gang_value *value = gang_value_create(gang, 64, 0, 0);
    value->place = place;
    return value;
}
