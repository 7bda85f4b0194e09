// Learns from a module's code what the launches of one kernel need to know.
#include "runtime/module/loading.h"

#include "ir/effects.h"
#include "ptx/reach.h"
#include "runtime/launch/device_runtime.h"
#include "runtime/module/registers.h"
#include <string.h>

// Only kernels count: -rdc=true also links the device runtime, whose PTX is for the newest GPU.
static void note_newer_ptx(struct context *context, unsigned architecture) {
    static bool noted;
    if (noted || architecture <= heddle_device_architecture(&context->runtime->model)) return;
    noted = true;
    struct error note;
    error_set(&note,
              "the program's oldest PTX is for sm_%u, which %s (sm_%u) would refuse; Heddle "
              "runs it anyway",
              architecture, context->runtime->model.name,
              heddle_device_architecture(&context->runtime->model));
    diagnostic_send(context->runtime->sink,
                    &(struct diagnostic){.severity = SEVERITY_NOTE, .message = note.message});
}

bool kernel_find_resources(struct context *context, const struct module_kernel *kernel,
                           bool may_run_ptxas, struct kernel_resources *resources,
                           struct error *error) {
    const struct module *module = kernel->module;
    struct resources_query query = {&context->runtime->model, kernel->host.name,
                                    &module->code.cubin,      module->code.cubin.length != 0,
                                    module->program,          may_run_ptxas};
    return registers_find(context, &query, resources, error);
}

static bool reads_clock(const struct ptx_instruction *instruction) {
    return instruction->source_count && instruction->sources[0].kind == PTX_SPECIAL &&
           special_is_clock(instruction->sources[0].index);
}

// An instruction with many operands, such as wmma, takes as long to compile as several.
static uint32_t compile_weight(const struct ptx_instruction *instruction) {
    uint32_t operands = instruction->source_count + instruction->result_count;
    return operands > 8 ? 1 + operands / 4 : 1;
}

// A kernel that cannot be read is left to its launch to explain.
static void survey_code(struct module_kernel *kernel, struct ptx_function *function) {
    struct ptx_program *program = kernel->module->program;
    struct error error;
    const struct ptx_reach *reach = ptx_reach_of(program, function, &error);
    if (!reach) return;
    FOR_EACH_ITEM (index, &reach->functions) {
        const struct ptx_body *body = program->functions.items[*index]->body;
        kernel->uses_device_runtime |=
            strstr(program->functions.items[*index]->name, DEVICE_RUNTIME_PREFIX) != NULL;
        FOR_EACH_ITEM (instruction, &body->instructions) {
            kernel->instruction_count += compile_weight(instruction);
            kernel->might_poll |= instruction_polls(instruction) || reads_clock(instruction);
        }
    }
}

bool kernel_describe(struct context *context, struct arena *arena, struct module_kernel *kernel,
                     struct error *error) {
    const struct module *module = kernel->module;
    struct ptx_function *function = ptx_find_kernel(module->program, kernel->host.name);
    if (!function) {
        error_set(error, "the program's PTX does not hold this kernel");
        return error_help(error, "build every file that has kernels with PTX, as -arch=sm_%u does",
                          heddle_device_architecture(&context->runtime->model));
    }
    kernel->asked_ptxas = context->runtime->observer.wants_registers;
    if (!kernel_find_resources(context, kernel, kernel->asked_ptxas, &kernel->resources, error))
        return false;
    kernel->preferences =
        ARENA_NEW(arena, struct kernel_preferences, context->runtime->device_count);
    for (unsigned i = 0; i < context->runtime->device_count; i++)
        kernel->preferences[i].carveout = cudaSharedmemCarveoutDefault;
    const struct ptx_variable **parameters =
        ARENA_NEW(arena, const struct ptx_variable *, function->parameters.count);
    for (size_t i = 0; i < function->parameters.count; i++)
        parameters[i] = module->program->variables.items[function->parameters.items[i]];
    kernel->host = (struct host_kernel){kernel->host.name, function, parameters,
                                        module->code.texts.items, module->code.texts.count};
    survey_code(kernel, function);
    kernel->source = module->source;
    kernel->constant_bytes = module->constant_bytes;
    note_newer_ptx(context, function->target);
    return true;
}
