// Unpacks a module's code, and gives its variables their memory.
#include "cudart/loading.h"

#include "binary/fatbin.h"
#include "cudart/memory.h"

#include <string.h>

static bool unpack_unit(struct arena *arena, struct module *module, const struct fatbin *unit,
                        struct error *error) {
    unsigned architecture = heddle_device_architecture(&runtime.device);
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

bool module_read_program(struct arena *arena, struct module *module, struct error *error) {
    struct fatbin_set set = {0};
    if (module->wrapper && !fatbin_read_wrapper(arena, module->wrapper, &set, error)) return false;
    FOR_EACH_ITEM (unit, &set.units)
        if (!unpack_unit(arena, module, unit, error)) return false;
    if (!module->texts.count) {
        unsigned architecture = heddle_device_architecture(&runtime.device);
        error_set(error, "the program holds machine code but no PTX, which is what Heddle runs");
        return error_help(
            error,
            "build with -arch=sm_%u or add -gencode arch=compute_%u,"
            "code=compute_%u; in CMake, set CMAKE_CUDA_ARCHITECTURES to %u, not %u-real",
            architecture, architecture, architecture, architecture, architecture);
    }
    module->program = ptx_program_read(module->texts.items, module->texts.count, error);
    if (!module->program) return false;
    module->source = cache_source_create(runtime.cache, module->texts.items, module->texts.count);
    return true;
}

void module_initialize_variables(const struct module *module) {
    for (size_t i = 0; i < module->program->module_variable_count; i++) {
        if (!module->addresses[i]) continue;
        const struct ptx_variable *variable = module->program->variables.items[i];
        uint8_t *bytes = memory_translate(runtime.memory, module->addresses[i], variable->size);
        if (variable->initial_size) memcpy(bytes, variable->initial, variable->initial_size);
        memset(bytes + variable->initial_size, 0, variable->size - variable->initial_size);
        FOR_EACH_ITEM (relocation, &variable->relocations) {
            const struct ptx_operand *target = &relocation->target;
            uint64_t address = target->kind == PTX_FUNCTION ? ptx_function_address(target->index)
                                                            : module->addresses[target->index];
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

cudaError_t module_place_variables(struct arena *arena, struct module *module) {
    size_t count = module->program->module_variable_count;
    uint64_t *addresses = ARENA_NEW(arena, uint64_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct ptx_variable *variable = module->program->variables.items[i];
        if (variable->external || (variable->space != PTX_GLOBAL && variable->space != PTX_CONST))
            continue;
        struct allocation request = request_for(variable), *allocation;
        TRY(allocation_create(&request, &allocation));
        addresses[i] = allocation->address;
        if (variable->space == PTX_CONST) module->constant_bytes += variable->size;
    }
    module->addresses = addresses;
    module_initialize_variables(module);
    return cudaSuccess;
}

void module_release_variables(struct module *module) {
    struct host_call call;
    describe_call(&call);
    for (size_t i = 0; i < module->program->module_variable_count; i++) {
        if (!module->addresses[i]) continue;
        allocation_destroy(memory_find(runtime.memory, module->addresses[i]), &call);
        module->addresses[i] = 0;
    }
    module->released = true;
}
