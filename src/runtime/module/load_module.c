// Unpacks a module's code, and gives its variables their memory.
#include "runtime/module/loading.h"

#include "binary/fatbin.h"
#include "runtime/memory/memory.h"

#include <string.h>

static bool unpack_unit(struct context *context, struct arena *arena, struct module *module,
                        const struct fatbin *unit, struct error *error) {
    unsigned architecture = heddle_device_architecture(&context->runtime->model);
    const struct fatbin_entry *ptx = fatbin_choose_ptx(unit, architecture);
    const struct fatbin_entry *cubin = fatbin_choose_cubin(unit, architecture);
    size_t length;
    if (ptx) {
        const char *bytes = fatbin_extract(ptx, &length, error);
        if (!bytes) return false;
        LIST_PUSH(arena, &module->texts, (struct ptx_text){bytes, length});
    }
    // With -rdc=true the linked code comes first, and it alone has the final figures.
    if (cubin && !module->cubins.count) {
        const char *bytes = fatbin_extract(cubin, &length, error);
        if (!bytes) return false;
        LIST_PUSH(arena, &module->cubins, (struct cubin){bytes, length});
    }
    return true;
}

bool module_read_program(struct context *context, struct arena *arena, struct module *module,
                         struct error *error) {
    struct fatbin_set set = {0};
    if (module->wrapper && !fatbin_read_wrapper(arena, module->wrapper, &set, error)) return false;
    FOR_EACH_ITEM (unit, &set.units)
        if (!unpack_unit(context, arena, module, unit, error)) return false;
    if (!module->texts.count) {
        unsigned architecture = heddle_device_architecture(&context->runtime->model);
        error_set(error, "the program holds machine code but no PTX, which is what Heddle runs");
        return error_help(
            error,
            "build with -arch=sm_%u or add -gencode arch=compute_%u,"
            "code=compute_%u; in CMake, set CMAKE_CUDA_ARCHITECTURES to %u, not %u-real",
            architecture, architecture, architecture, architecture, architecture);
    }
    module->program = ptx_program_read(module->texts.items, module->texts.count, error);
    if (!module->program) return false;
    module->source =
        cache_source_create(context->runtime->cache, module->texts.items, module->texts.count);
    return true;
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
