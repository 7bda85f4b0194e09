#include "jit/compile.h"

#include "analysis/merge.h"
#include "analysis/outputs.h"
#include "analysis/sums.h"
#include "jit/emitter.h"
#include "passes/passes.h"

// Longer kernels get a general tier that is quicker to compile and slower to run.
enum { LONGEST_INLINE_KERNEL = 300 };
enum { NARROWEST_CUT_ROW = 8, SHORTEST_MERGED_COLUMN = 4 };

static size_t count_instructions(const struct kernel *kernel) {
    size_t count = 0;
    FOR_EACH_ITEM (block, &kernel->blocks) count += (*block)->instructions.count;
    return count;
}

// Warps run along y where that spares most long steps, and no thread's order could show.
static bool merges_along_y(struct kernel *kernel, const struct abi_variant *variant) {
    if (variant->tier != ABI_TIER_MERGING || variant->block[1] < SHORTEST_MERGED_COLUMN)
        return false;
    struct axis_accesses x = kernel_walk_axis(kernel, 0), y = kernel_walk_axis(kernel, 1);
    return x.far > 2 * y.far && !x.writes_collide && !y.writes_collide &&
           kernel_can_merge_blocks(kernel, 1, variant->block[1]);
}

// A block of several rows keeps its shape through a loop or a transpose: its warps share data, and
// tend to leave together.
static bool merges_along_x(struct kernel *kernel, const struct abi_variant *variant) {
    if (variant->tier != ABI_TIER_MERGING) return false;
    struct warp_layout own = warp_layout_of(variant->block, false);
    bool has_rows =
        own.block[1] * own.block[2] > 1 && own.block[0] % own.row_lanes == 0 && own.row_lanes >= 8;
    FOR_EACH_ITEM (block, &kernel->blocks)
        if (has_rows && (*block)->loop_end != NO_BLOCK) return false;
    if (has_rows && kernel_walk_axis(kernel, 0).far) return false;
    return kernel_can_merge_blocks(kernel, 0, variant->block[0]);
}

static uint64_t count_scattered(struct kernel *kernel, const struct warp_layout *layout) {
    struct divergence divergence = divergence_analyse(kernel, layout);
    uint64_t count = 0;
    for (size_t b = 0; b < kernel->blocks.count; b++)
        count += divergence.work[b].scattered_accesses *
                 (kernel->blocks.items[b]->loop == NO_BLOCK ? 1 : LOOP_WEIGHT);
    return count;
}

// A kernel may cut its own rows, as tid % 16 and tid / 16 do.
static struct warp_layout choose_layout(struct kernel *kernel, const struct abi_variant *variant) {
    bool along_y = merges_along_y(kernel, variant);
    struct warp_layout best =
        warp_layout_of(variant->block, along_y || merges_along_x(kernel, variant));
    best.along = along_y;

    if (!abi_tier_is_fast(variant->tier) || best.merged || best.block[0] % best.row_lanes)
        return best;
    uint64_t fewest = count_scattered(kernel, &best);
    for (struct warp_layout narrower = best; fewest && narrower.row_lanes > NARROWEST_CUT_ROW;) {
        narrower.row_lanes /= 2;
        narrower.rows *= 2;
        uint64_t count = count_scattered(kernel, &narrower);
        if (2 * count <= fewest) best = narrower, fewest = count;
    }
    return best;
}

static void open_emitter(struct emitter *emitter, const struct jit_target *target) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("kernel", context);
    emitter->builder = LLVMCreateBuilderInContext(context);
    emitter->prologue = LLVMCreateBuilderInContext(context);
    emitter->scalars = (struct jit_lanes){context, module, emitter->builder, target->cpu, 1};
    emitter->vectors = emitter->scalars;
    emitter->vectors.width = target->cpu.avx512 ? 16 : 8;
    emitter->part_count = WARP_SIZE / emitter->vectors.width;
    emitter->i1 = ir_integer(emitter, 1);
    emitter->i32 = ir_integer(emitter, 32);
    emitter->i64 = ir_integer(emitter, 64);
    emitter->pointer = LLVMPointerTypeInContext(context, 0);
    emitter->description = LLVMAddGlobal(module, ir_integer(emitter, 8), "description");
}

static void close_emitter(struct emitter *emitter) {
    LLVMDisposeBuilder(emitter->builder);
    LLVMDisposeBuilder(emitter->prologue);
    LLVMDisposeModule(emitter->scalars.module);
    LLVMContextDispose(emitter->scalars.context);
    text_release(&emitter->strings);
    arena_release(&emitter->arena);
}

static bool generate(const struct jit_target *target, struct kernel *kernel,
                     const struct abi_variant *variant, enum jit_output kind, struct text *output,
                     struct error *error) {
    struct emitter emitter = {.kernel = kernel,
                              .tier = variant->tier,
                              .layout = choose_layout(kernel, variant),
                              .instruction_count = count_instructions(kernel),
                              .origins = origins_find(kernel),
                              .error = error};
    if (abi_tier_is_fast(variant->tier)) {
        emitter.divergence = divergence_analyse(kernel, &emitter.layout);
        emitter.outputs = kernel_find_outputs(kernel, emitter.origins);
        emitter.late_sums = kernel_find_late_sums(kernel);
    } else {
        emitter.outline.on = emitter.instruction_count > LONGEST_INLINE_KERNEL;
    }
    open_emitter(&emitter, target);
    bool done = emit_function(&emitter);
    if (done) emit_description(&emitter);
    done = done &&
           jit_target_emit(target, emitter.scalars.module, emitter.outline.on, kind, output, error);
    close_emitter(&emitter);
    return done;
}

bool jit_compile(const struct jit_target *target, struct ptx_program *program,
                 struct ptx_function *function, const struct abi_variant *variant,
                 enum jit_output kind, struct text *output, struct error *error) {
    struct kernel *kernel =
        kernel_flatten(program, function, abi_tier_is_checked(variant->tier), error);
    if (!kernel) return false;
    kernel_prepare(kernel, abi_tier_is_checked(variant->tier) ? FOR_CHECKING
                           : variant->tier == ABI_TIER_TRACED ? FOR_TRACING
                                                              : FOR_RUNNING);
    if (kind == JIT_FLAT_KERNEL) kernel_dump(kernel, output);
    bool done = kind == JIT_FLAT_KERNEL || generate(target, kernel, variant, kind, output, error);
    kernel_free(kernel);
    return done;
}
