// A sprint's steady loads: the tests that cover all its turns, and the loads that do not go by
// rows.
#include "jit/emitter.h"

enum { SAMPLES = 3 };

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
    if (!*test->shift)
        *test->shift = LLVMBuildAnd(builder, LLVMBuildNot(builder, address, ""),
                                    LAUNCH_VALUE(emitter, emitter->i64, global.half, 0), "");
    emit_guard(emitter, range_holds_global(
                            emitter, LLVMBuildAdd(builder, address, *test->shift, ""), test->size));
}

// Returns the step.
static LLVMValueRef require_line(const struct test *test, const LLVMValueRef *addresses) {
    struct emitter *emitter = test->emitter;
    for (unsigned i = 0; i < SAMPLES; i++) require_inside(test, addresses[i]);
    LLVMValueRef step = LLVMBuildSub(emitter->builder, addresses[1], addresses[0], "");
    require_equal(emitter, LLVMBuildSub(emitter->builder, addresses[2], addresses[0], ""),
                  ir_binary(emitter, LLVMMul, step, SPRINT_TURNS - 1));
    return step;
}

static LLVMValueRef reduce(const struct emitter *emitter, const char *pairwise, const char *across,
                           const LLVMValueRef *parts) {
    LLVMTypeRef type = LLVMTypeOf(parts[0]);
    LLVMValueRef all = parts[0];
    for (unsigned p = 1; p < emitter->part_count; p++)
        all = pairwise
                  ? ir_intrinsic(emitter, pairwise, &type, 1, (LLVMValueRef[]){all, parts[p]}, 2)
                  : LLVMBuildOr(emitter->builder, all, parts[p], "");
    return ir_intrinsic(emitter, across, &type, 1, &all, 1);
}

static LLVMValueRef all_zero(const struct emitter *emitter, const LLVMValueRef *parts) {
    return ir_compare(emitter, LLVMIntEQ, reduce(emitter, NULL, "llvm.vector.reduce.or", parts), 0);
}

// The lanes must keep their distances from lane 0, which must fit in 32 bits.
static void find_offsets(const struct test *test, const struct value *const *addresses,
                         LLVMValueRef *firsts, LLVMValueRef *offsets) {
    struct emitter *emitter = test->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef parts[MAX_PARTS], wrong[MAX_PARTS] = {0};
    for (unsigned i = 0; i < SAMPLES; i++) {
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
    emit_guard(emitter, all_zero(emitter, wrong));
}

static const struct scatter *test_lanes(const struct test *test,
                                        const struct value *const *addresses) {
    struct emitter *emitter = test->emitter;
    LLVMBuilderRef builder = emitter->builder;
    struct scatter *scatter = ARENA_NEW(&emitter->arena, struct scatter, 1);
    LLVMValueRef firsts[SAMPLES], gaps[MAX_PARTS] = {0};
    find_offsets(test, addresses, firsts, scatter->offsets);
    scatter->step = require_line(test, firsts);
    LLVMValueRef ends[] = {
        reduce(emitter, "llvm.smin", "llvm.vector.reduce.smin", scatter->offsets),
        reduce(emitter, "llvm.smax", "llvm.vector.reduce.smax", scatter->offsets)};
    for (unsigned i = 0; i < 4; i++)
        require_inside(test, LLVMBuildAdd(builder, firsts[i / 2 * 2],
                                          ir_resize(emitter, ends[i % 2], 64, true), ""));
    unsigned width = emitter->vectors.width;
    for (unsigned p = 0; p < emitter->part_count; p++)
        gaps[p] = LLVMBuildXor(
            builder, scatter->offsets[p],
            ir_steps(emitter, 32, width, p * width * test->size, test->size, width), "");
    scatter->is_contiguous = all_zero(emitter, gaps);
    scatter->is_uniform = LLVMBuildICmp(builder, LLVMIntEQ, ends[0], ends[1], "");
    scatter->host = LLVMBuildIntToPtr(builder, LLVMBuildAdd(builder, firsts[0], *test->shift, ""),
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

enum way { UNIFORM, CONTIGUOUS, GATHERED, WAYS };

static LLVMValueRef load_part(const struct emitter *emitter, const struct scatter *scatter,
                              enum way way, LLVMValueRef host, unsigned bits, unsigned part) {
    unsigned width = emitter->vectors.width;
    LLVMTypeRef element = ir_integer(emitter, bits);
    if (way == UNIFORM) return ir_splat(emitter, ir_load(emitter, element, host, 1), width);
    if (way == CONTIGUOUS)
        return ir_load(emitter, LLVMVectorType(element, width),
                       ir_at(emitter, host, part * width * bits / 8), 1);
    LLVMValueRef offsets = scatter->offsets[part];
    return ir_gather(emitter, bits,
                     LLVMBuildGEP2(emitter->builder, ir_integer(emitter, 8), host, &offsets, 1, ""),
                     LLVMConstAllOnes(LLVMVectorType(emitter->i1, width)));
}

static const struct value *load_element(struct emitter *emitter, const struct scatter *scatter,
                                        LLVMValueRef host, unsigned bits, bool is_alone) {
    LLVMValueRef conditions[WAYS] = {scatter->is_uniform, is_alone ? scatter->is_contiguous
                                                                   : LLVMConstNull(emitter->i1)};
    LLVMValueRef loaded[MAX_PARTS][WAYS];
    LLVMBasicBlockRef ways[WAYS], done = ir_new_block(emitter);
    for (enum way way = 0; way < WAYS; way++) {
        LLVMBasicBlockRef next =
            conditions[way] ? ir_if(emitter, conditions[way], EITHER_WAY) : done;
        for (unsigned p = 0; p < emitter->part_count; p++)
            loaded[p][way] = load_part(emitter, scatter, way, host, bits, p);
        ways[way] = LLVMGetInsertBlock(emitter->builder);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, next);
    }
    struct value *value = value_create(emitter, VARYING_SHAPE, bits);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        value->parts[p] = LLVMBuildPhi(emitter->builder, LLVMTypeOf(loaded[p][0]), "");
        LLVMAddIncoming(value->parts[p], loaded[p], ways, WAYS);
    }
    return value;
}

void sprint_load_scattered(struct emitter *emitter, const struct ptx_instruction *load,
                           const struct scatter *scatter, int64_t offset, LLVMValueRef turn) {
    struct abi_site site;
    access_describe(emitter, load, &site);
    LLVMValueRef host =
        ir_index(emitter, scatter->host, LLVMBuildMul(emitter->builder, scatter->step, turn, ""));
    for (unsigned i = 0; i < site.element_count; i++)
        access_write_result(emitter, load, i,
                            load_element(emitter, scatter,
                                         ir_at(emitter, host, offset + i * site.element_bytes),
                                         site.element_bytes * 8U, site.element_count == 1));
}
