#include "jit/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <string.h>

#define TRIPLE "x86_64-unknown-linux-gnu"

// Heddle's own passes have done what the long pipelines would, and loops are as nvcc left them.
// Time here is time before a kernel's first launch.
#define GENERAL_PIPELINE "adce,early-cse,simplifycfg"
#define FAST_PIPELINE                                                                              \
    "function(mem2reg,early-cse,simplifycfg,adce,loop-mssa(licm),instsimplify,simplifycfg),"       \
    "always-inline"

static const struct {
    const char *name;
    struct jit_cpu cpu;
} levels[] = {
    {"x86-64", {0}},
    {"x86-64-v2", {.sse41 = true}},
    {"x86-64-v3", {.sse41 = true, .avx2 = true, .fma = true, .f16c = true}},
    {"x86-64-v4",
     {.sse41 = true,
      .avx2 = true,
      .fma = true,
      .f16c = true,
      .avx512 = true,
      .has_slow_divider = true}},
};

static bool has_feature(const char *features, const char *wanted) {
    size_t length = strlen(wanted);
    for (const char *at = features; (at = strstr(at, wanted)); at += length)
        if (at[length] == ',' || !at[length]) return true;
    return false;
}

static struct jit_cpu cpu_with(const char *features) {
    return (struct jit_cpu){
        .sse41 = has_feature(features, "+sse4.1"),
        .avx2 = has_feature(features, "+avx2"),
        .fma = has_feature(features, "+fma"),
        .f16c = has_feature(features, "+f16c"),
        .avx512 = has_feature(features, "+avx512bw") && has_feature(features, "+avx512dq") &&
                  has_feature(features, "+avx512vl"),
        // Only AMD's processors have SSE4a. Before AVX-VNNI, Intel's have microcode that guards
        // each gather against leaks.
        .has_quick_gathers = has_feature(features, "+avxvnni") && !has_feature(features, "+sse4a"),
        .has_slow_divider = has_feature(features, "+avx512f") && !has_feature(features, "+sse4a"),
    };
}

static LLVMTargetMachineRef create_machine(const char *cpu, const char *features,
                                           LLVMCodeGenOptLevel level) {
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), TRIPLE, cpu, features, level,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}

static struct jit_target create_target(const char *name, const char *features, struct jit_cpu cpu) {
    // A whole region is one loop over gangs, in which moving machine code takes quadratic time and
    // gains nothing. So does the search for integers to keep in AVX-512's mask registers.
    static const char *const options[] = {"heddle-compile", "-disable-machine-licm",
                                          "-disable-machine-sink",
                                          "-disable-x86-domain-reassignment"};
    LLVMParseCommandLineOptions(COUNT_OF(options), options, "");
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    // The fast tier chooses for itself where to load lanes one by one.
    struct text wanted = {0};
    text_format(&wanted, "+fast-gather%s%s", *features ? "," : "", features);
    struct jit_target target = {.machine = create_machine(name, wanted.bytes, LLVMCodeGenLevelLess),
                                .quick_machine =
                                    create_machine(name, wanted.bytes, LLVMCodeGenLevelNone),
                                .cpu = cpu};
    text_release(&wanted);
    return target;
}

static bool has_all_of(struct jit_cpu host, struct jit_cpu wanted) {
    return host.sse41 >= wanted.sse41 && host.avx2 >= wanted.avx2 && host.fma >= wanted.fma &&
           host.f16c >= wanted.f16c && host.avx512 >= wanted.avx512;
}

bool jit_target_open(struct jit_target *target, const char *level, struct error *error) {
    char *name = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    struct jit_cpu host = cpu_with(features);
    *target = level && *level ? (struct jit_target){0} : create_target(name, features, host);
    LLVMDisposeMessage(name);
    LLVMDisposeMessage(features);
    for (size_t i = 0; level && i < COUNT_OF(levels); i++)
        if (strcmp(levels[i].name, level) == 0) *target = create_target(level, "", levels[i].cpu);
    target->runs_here = has_all_of(host, target->cpu);
    if (target->machine) return true;
    error_set(error, "HEDDLE_CPU is '%s', which is no level of x86-64", level);
    return error_help(error, "use x86-64, x86-64-v2, x86-64-v3 or x86-64-v4, or unset it");
}

static bool report_own_fault(struct error *error, char *message) {
    error_set(error, "LLVM refused the generated code: %.*s", (int)strcspn(message, "\n"), message);
    LLVMDisposeMessage(message);
    return error_help(error, "this is a fault in Heddle; HEDDLE_FORM=general may avoid it");
}

static void optimise(const struct jit_target *target, LLVMModuleRef module,
                     enum jit_effort effort) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    if (LLVMRunPasses(module, effort == EFFORT_FULL ? FAST_PIPELINE : GENERAL_PIPELINE,
                      target->machine, options))
        abort();
    LLVMDisposePassBuilderOptions(options);
}

bool jit_target_emit(const struct jit_target *target, LLVMModuleRef module, enum jit_effort effort,
                     enum jit_output kind, struct text *output, struct error *error) {
    if (kind == JIT_OBJECT && !target->runs_here) {
        error_set(error, "HEDDLE_CPU names instructions that this processor lacks");
        return error_help(error, "choose a lower level, or unset it");
    }
    LLVMSetTarget(module, TRIPLE);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(target->machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    char *message = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return report_own_fault(error, message);
    LLVMDisposeMessage(message);
    optimise(target, module, effort);

    if (kind == JIT_LLVM_IR) {
        message = LLVMPrintModuleToString(module);
        text_add(output, message);
        LLVMDisposeMessage(message);
        return true;
    }
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(
            effort == EFFORT_LEAST ? target->quick_machine : target->machine, module,
            kind == JIT_OBJECT ? LLVMObjectFile : LLVMAssemblyFile, &message, &buffer))
        return report_own_fault(error, message);
    text_append(output, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return true;
}
