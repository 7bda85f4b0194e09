#include "jit/compile.h"

#include "jit/fast/fast.h"
#include "jit/general/general.h"
#include "passes/passes.h"
#include "passes/structure/structure.h"

// Before any pass can have dropped or changed it.
static bool check_operands(struct emitter *emitter, const struct ptx_instruction *instruction) {
    enum ptx_class class = ptx_class_of(&instruction->form);
    struct abi_site site;
    if (class != PTX_CLASS_PURE)
        return (class == PTX_CLASS_MEMORY ? site_describe_access
                                          : site_describe)(emitter, instruction, &site);
    return (instruction->source_count <= JIT_MOST_OPERANDS &&
            instruction->result_count <= JIT_MOST_OPERANDS) ||
           error_set(emitter->error, "%s has too many operands",
                     ptx_form_name(&instruction->form).text);
}

static bool check_kernel(struct emitter *emitter) {
    FOR_EACH_ITEM (block, &emitter->kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            if (!check_operands(emitter, instruction))
                return emitter_name_position(emitter, instruction->position);
    return true;
}

static bool check_pass(const struct ssa_function *function, const char *pass, struct error *error) {
    struct error cause;
    if (ssa_validate(function, &cause)) return true;
    error_set(error, "the pass `%s` broke the kernel: %s", pass, cause.message);
    return error_help(error, "this is a fault in Heddle; HEDDLE_FORM=general may avoid it");
}

bool jit_run_passes(struct ssa_unit *unit, const char *first, const char *last,
                    struct error *error) {
    const struct ssa_pass *pass = ssa_passes;
    while (first && pass->name && strcmp(pass->name, first) != 0) pass++;
    for (; pass->name; pass++) {
        pass->run(unit);
        if (!check_pass(unit->function, pass->name, error)) return false;
        if (last && strcmp(pass->name, last) == 0) return true;
    }
    return !last || error_set(error, "there is no pass %s", last);
}

void jit_print_ssa(struct ssa_function *function, enum jit_output kind, struct text *output) {
    ssa_print(function,
              kind == JIT_SSA
                  ? NULL
                  : values_analyse(function, kind == JIT_SURE_FACTS ? FACTS_SURE : FACTS_LIKELY,
                                   NULL, NULL)
                        .facts,
              output);
}

static bool compile_fast(struct emitter *emitter, const struct jit_request *request,
                         struct text *output) {
    const struct abi_variant *variant = &request->variant;
    struct ssa_geometry geometry = {{variant->block[0], variant->block[1], variant->block[2]},
                                    .is_careful = variant->is_careful};
    kernel_structure(emitter->kernel);
    struct ssa_unit unit = {ssa_from_flat(emitter->kernel, geometry),
                            .may_merge = variant->tier == ABI_TIER_MERGING,
                            .may_alias = variant->may_alias};
    bool stops_at_once = request->after && strcmp(request->after, "build") == 0;
    bool done = check_pass(unit.function, "build", emitter->error) &&
                (stops_at_once || jit_run_passes(&unit, NULL, request->after, emitter->error));
    if (done && request->output >= JIT_SSA)
        jit_print_ssa(unit.function, request->output, output);
    else if (done)
        done = emit_fast_tier(emitter, &unit);
    ssa_free(unit.function);
    return done;
}

static bool generate(const struct jit_target *target, struct kernel *kernel,
                     const struct jit_request *request, struct text *output, struct error *error) {
    struct emitter emitter = {.kernel = kernel, .tier = request->variant.tier, .error = error};
    emitter_open(&emitter, target->cpu);
    describe_kernel(&emitter);
    emitter.summary.has_direct_atomics = true;
    bool is_fast = abi_tier_is_fast(emitter.tier), is_outlined = false;
    bool done = check_kernel(&emitter) && (is_fast ? compile_fast(&emitter, request, output)
                                                   : emit_general_tier(&emitter, &is_outlined));
    if (done && request->output < JIT_FLAT_KERNEL) {
        emit_description(&emitter);
        done = jit_target_emit(target, emitter.scalars.module,
                               is_fast       ? EFFORT_FULL
                               : is_outlined ? EFFORT_LEAST
                                             : EFFORT_SOME,
                               request->output, output, error);
    }
    emitter_close(&emitter);
    return done;
}

bool jit_compile(const struct jit_target *target, struct ptx_program *program,
                 struct ptx_function *function, const struct jit_request *request,
                 struct text *output, struct error *error) {
    enum abi_tier tier = request->variant.tier;
    struct kernel *kernel = kernel_flatten(program, function, abi_tier_is_checked(tier), error);
    if (!kernel) return false;
    kernel_prepare(kernel, abi_tier_is_checked(tier) ? FOR_CHECKING
                           : tier == ABI_TIER_TRACED ? FOR_TRACING
                                                     : FOR_RUNNING);
    if (request->output == JIT_FLAT_KERNEL) kernel_dump(kernel, output);
    bool done =
        request->output == JIT_FLAT_KERNEL || generate(target, kernel, request, output, error);
    kernel_free(kernel);
    return done;
}
