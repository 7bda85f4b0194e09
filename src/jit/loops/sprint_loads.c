// A sprint's steady loads: the tests that cover all its turns, and the loads that do not go by
// rows.
#include "jit/loops/loops.h"

struct test {
    struct emitter *emitter;
    unsigned size;
    LLVMValueRef *shift;
};

static void require_equal(struct emitter *emitter, LLVMValueRef a, LLVMValueRef b) {
    emit_guard(emitter, LLVMBuildICmp(emitter->builder, LLVMIntEQ, a, b, ""));
}

// All of a sprint's addresses must be of one kind, so that one shift translates them.
static void require_inside(const struct test *test, LLVMValueRef address) {
    struct emitter *emitter = test->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef host = range_translate(emitter, address);
    if (!*test->shift) *test->shift = LLVMBuildSub(builder, host, address, "");
    require_equal(emitter, host, LLVMBuildAdd(builder, address, *test->shift, ""));
    emit_guard(emitter, range_holds_global(emitter, host, test->size));
}

// Returns the step.
static LLVMValueRef require_line(const struct test *test, const LLVMValueRef *addresses) {
    struct emitter *emitter = test->emitter;
    for (unsigned i = 0; i < SPRINT_SAMPLES; i++) require_inside(test, addresses[i]);
    LLVMValueRef step = LLVMBuildSub(emitter->builder, addresses[1], addresses[0], "");
    require_equal(emitter, LLVMBuildSub(emitter->builder, addresses[2], addresses[0], ""),
                  ir_binary(emitter, LLVMMul, step, SPRINT_TURNS - 1));
    return step;
}

static LLVMValueRef reduce(const struct emitter *emitter, const char *pairwise, const char *across,
                           const LLVMValueRef *parts) {
    LLVMValueRef all = parts_combine(emitter, pairwise, parts);
    LLVMTypeRef type = LLVMTypeOf(all);
    return ir_intrinsic(emitter, across, &type, 1, &all, 1);
}

// The lanes must keep their distances from lane 0, which must fit in 32 bits.
static void find_offsets(const struct test *test, const struct value *const *addresses,
                         LLVMValueRef *firsts, LLVMValueRef *offsets) {
    struct emitter *emitter = test->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef parts[MAX_PARTS], wrong[MAX_PARTS] = {0};
    for (unsigned i = 0; i < SPRINT_SAMPLES; i++) {
        value_parts(emitter, addresses[i], parts);
        firsts[i] = LLVMBuildExtractElement(builder, parts[0], LLVMConstNull(emitter->i32), "");
        LLVMValueRef first = ir_splat(emitter, firsts[i], emitter->vectors.width);
        for (unsigned p = 0; p < emitter->part_count; p++) {
            LLVMValueRef offset = LLVMBuildSub(builder, parts[p], first, "");
            if (!i)
                offsets[p] = ir_binary(emitter, LLVMAnd, ir_resize(emitter, offset, 32, false),
                                       -(uint64_t)test->size);
            offset = LLVMBuildXor(builder, offset, ir_resize(emitter, offsets[p], 64, true), "");
            wrong[p] = i ? LLVMBuildOr(builder, wrong[p], offset, "") : offset;
        }
    }
    emit_guard(emitter, parts_none(emitter, ir_compare(emitter, LLVMIntNE,
                                                       parts_combine(emitter, NULL, wrong), 0)));
}

static const struct scatter *test_lanes(const struct test *test,
                                        const struct value *const *addresses) {
    struct emitter *emitter = test->emitter;
    LLVMBuilderRef builder = emitter->builder;
    struct scatter *scatter = ARENA_NEW(&emitter->arena, struct scatter, 1);
    struct lane_addresses *lanes = &scatter->lanes;
    *lanes = (struct lane_addresses){
        .index_bits = 32, .scale = 1, .may_be_regular = addresses[0]->shape.kind == SHAPE_VARYING};
    LLVMValueRef firsts[SPRINT_SAMPLES];
    find_offsets(test, addresses, firsts, lanes->indices);
    scatter->step = require_line(test, firsts);
    LLVMValueRef ends[] = {reduce(emitter, "llvm.smin", "llvm.vector.reduce.smin", lanes->indices),
                           reduce(emitter, "llvm.smax", "llvm.vector.reduce.smax", lanes->indices)};
    for (unsigned i = 0; i < 4; i++)
        require_inside(test, LLVMBuildAdd(builder, firsts[i / 2 * 2],
                                          ir_resize(emitter, ends[i % 2], 64, true), ""));
    lanes->is_contiguous = lanes_lie_apart(emitter, lanes, test->size);
    lanes->is_uniform = lanes_lie_apart(emitter, lanes, 0);
    lanes->host = LLVMBuildIntToPtr(builder, LLVMBuildAdd(builder, firsts[0], *test->shift, ""),
                                    emitter->pointer, "");
    return scatter;
}

const struct scatter *sprint_test_load(struct emitter *emitter, const struct ptx_instruction *load,
                                       const struct value *const *addresses, LLVMValueRef *shift) {
    struct abi_site site;
    access_describe(emitter, load, &site);
    struct test test = {emitter, site.element_bytes * site.element_count, shift};
    struct operation operation = {load, .sources = (const struct value *[]){addresses[0]}};
    if (!access_is_inline(emitter, &operation, &site)) return test_lanes(&test, addresses);
    for (unsigned row = 0; row < shape_base_count(emitter, addresses[0]->shape); row++)
        require_line(&test, (LLVMValueRef[]){addresses[0]->bases[row], addresses[1]->bases[row],
                                             addresses[2]->bases[row]});
    return NULL;
}

void sprint_load_scattered(struct emitter *emitter, const struct ptx_instruction *load,
                           const struct scatter *scatter, int64_t offset, LLVMValueRef turn) {
    if (load_from_neighbours(emitter, load)) return;
    struct abi_site site;
    access_describe(emitter, load, &site);
    struct lane_addresses lanes = scatter->lanes;
    lanes.host = ir_index(emitter, ir_at(emitter, lanes.host, offset),
                          LLVMBuildMul(emitter->builder, scatter->step, turn, ""));
    load_by_lanes(emitter, load, &site, &lanes);
}
