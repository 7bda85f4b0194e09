// Unpacks a module's code, and gives its variables their memory.
#include "runtime/module/loading.h"

#include "runtime/launch/device_runtime.h"
#include "runtime/memory/memory.h"

#include <string.h>

cuda_status module_read_program(struct call *call, struct arena *arena, struct module *module,
                                const void *image, size_t size, const char *kernel) {
    struct runtime *runtime = call->runtime;
    struct code *code = &module->code;
    struct error error = {0};
    enum code_outcome outcome =
        code_read(arena, image, size, heddle_device_architecture(&runtime->model), code, &error);
    if (outcome == CODE_READ) {
        code_restore_lines(arena, code);
        device_runtime_link(arena, code);
        grid_group_link(arena, code);

        module->program = ptx_program_read(code->texts.items, code->texts.count, &error);
    }
    if (module->program) {
        module->source = cache_source_create(runtime->cache, code->texts.items, code->texts.count);
        return cudaSuccess;
    }
    bool is_invalid_ptx = outcome == CODE_READ && error.kind == ERROR_MALFORMED;
    cuda_status status = outcome == CODE_DAMAGED ? cudaErrorInvalidKernelImage
                         : is_invalid_ptx        ? cudaErrorInvalidPtx
                                                 : cudaErrorNoKernelImageForDevice;
    // A GPU refuses these too, and a program that loads code itself is ready for that.
    if (!module->wrapper && (outcome == CODE_DAMAGED || outcome == CODE_OTHER_DEVICE))
        return fail_with(call, (struct host_failure){.code = status, .error = &error});
    return fail_as_heddle(call, status, &error, kernel);
}

static bool owns_variable(const struct module *module, const struct module_instance *instance,
                          size_t index) {
    return instance->addresses[index] && (instance == module->instances.items ||
                                          !module->program->variables.items[index]->managed);
}

void module_initialize_variables(const struct module *module,
                                 const struct module_instance *instance) {
    for (size_t i = 0; i < module->program->module_variable_count; i++) {
        if (!owns_variable(module, instance, i)) continue;
        const struct ptx_variable *variable = module->program->variables.items[i];
        uint8_t *bytes = memory_translate(instance->context->runtime->memory,
                                          instance->addresses[i], variable->size);
        if (variable->initial_size) memcpy(bytes, variable->initial, variable->initial_size);
        memset(bytes + variable->initial_size, 0, variable->size - variable->initial_size);
        FOR_EACH_ITEM (relocation, &variable->relocations) {
            const struct ptx_operand *target = &relocation->target;
            uint64_t address = target->kind == PTX_FUNCTION ? ptx_function_address(target->index)
                                                            : instance->addresses[target->index];
            address += (uint64_t)target->value;
            memcpy(bytes + relocation->offset, &address, sizeof address);
        }
    }
}

static struct allocation request_for(const struct ptx_variable *variable) {
    enum memory_kind kind = variable->space == PTX_CONST ? MEMORY_CONSTANT : MEMORY_VARIABLE;
    return (struct allocation){.size = variable->size,
                               .kind = variable->managed ? MEMORY_MANAGED : kind,
                               .alignment = variable->alignment,
                               .name = variable->name};
}

cuda_status module_place_variables(struct call *call, struct arena *arena, struct module *module) {
    size_t count = module->program->module_variable_count;
    uint64_t *addresses = ARENA_NEW(arena, uint64_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct ptx_variable *variable = module->program->variables.items[i];
        if (variable->external || (variable->space != PTX_GLOBAL && variable->space != PTX_CONST))
            continue;
        if (variable->managed && module->instances.count) {
            addresses[i] = module->instances.items[0].addresses[i];
            continue;
        }
        struct allocation request = request_for(variable), *allocation;
        TRY(allocation_create(call, &request, &allocation));
        addresses[i] = allocation->address;
        if (variable->space == PTX_CONST && !module->instances.count)
            module->constant_bytes += variable->size;
    }
    LIST_PUSH(arena, &module->instances, (struct module_instance){call->context, addresses});
    module_initialize_variables(module, &module->instances.items[module->instances.count - 1]);
    return cudaSuccess;
}

void module_release_variables(struct call *call, struct module *module) {
    struct host_call site;
    describe_call(call, &site);
    FOR_EACH_ITEM (instance, &module->instances) {
        for (size_t i = 0; i < module->program->module_variable_count; i++) {
            if (owns_variable(module, instance, i))
                allocation_destroy(memory_find(call->runtime->memory, instance->addresses[i]),
                                   &site);
            instance->addresses[i] = 0;
        }
    }
    module->released = true;
}
