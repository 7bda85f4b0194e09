#include "trace/arrays.h"

#include "code/parameters.h"
#include "engine/launch.h"
#include "ptx/floats.h"
#include "support/demangle.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *arrays_variable_name(struct arena *arena, const char *mangled) {
    const char *full = demangle_signature(arena, mangled),
               *scope = full ? strrchr(full, ':') : NULL;
    return scope ? scope + 1 : full ? full : mangled;
}

static void add_array(struct arena *arena, struct traced_arrays *arrays,
                      struct traced_array array) {
    const struct allocation *allocation = memory_find(arrays->memory, array.start);
    if (!allocation) return;
    array.low = allocation->address;
    array.high = allocation->address + allocation->size;
    LIST_PUSH(arena, &arrays->all, array);
}

struct traced_arrays arrays_of_launch(struct arena *arena, struct memory *memory,
                                      const struct host_launch *launch,
                                      const struct abi_kernel *kernel) {
    struct traced_arrays arrays = {.memory = memory};
    uint32_t count = (uint32_t)launch->kernel->function->parameters.count;
    const struct source_parameter *source =
        parameters_find(arena, kernel, launch->kernel->name, count).parameters;
    for (uint32_t i = 0; i < count; i++) {
        const struct ptx_variable *parameter = launch->kernel->parameters[i];
        struct traced_array array = {source[i].name, i + 1, .element_size = source[i].element_size,
                                     .type = source[i].type};
        if (!array.name) array.name = arena_format(arena, "argument %u", i + 1);
        for (uint64_t at = 0; at + sizeof array.start <= parameter->size;
             at += sizeof array.start) {
            memcpy(&array.start, (const char *)launch->launch->arguments + parameter->offset + at,
                   sizeof array.start);
            if (at) array.name = arena_format(arena, "argument %u+%" PRIu64, i + 1, at);
            add_array(arena, &arrays, array);
        }
    }
    const struct abi_variable *variables = ABI_TABLE(kernel, struct abi_variable, variables);
    for (uint32_t i = 0; i < kernel->variables.count; i++)
        if (variables[i].space == PTX_GLOBAL || variables[i].space == PTX_CONST)
            add_array(
                arena, &arrays,
                (struct traced_array){
                    .name = arrays_variable_name(arena, abi_string(kernel, variables[i].name)),
                    .start = launch->launch->variable_addresses[variables[i].index]});
    return arrays;
}

const struct traced_array *arrays_find(const struct traced_arrays *arrays, const char *name) {
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    FOR_EACH_ITEM (array, &arrays->all)
        if (strcmp(array->name, name) == 0 || (!*end && number && array->parameter == number))
            return array;
    return NULL;
}

// Of several pointers into one allocation, the last at or before the address.
struct traced_array arrays_at(const struct traced_arrays *arrays, uint64_t address) {
    const struct traced_array *best = NULL;
    FOR_EACH_ITEM (array, &arrays->all)
        if (address >= array->low && address < array->high &&
            (!best || address - array->start < address - best->start))
            best = array;
    if (best) return *best;
    const struct allocation *allocation = memory_find(arrays->memory, address);
    return (struct traced_array){.name = "another allocation",
                                 .start = allocation ? allocation->address : address};
}

uint32_t array_element_size(const struct traced_array *array, const struct abi_site *site) {
    return array->element_size ? array->element_size
                               : (uint32_t)max_u64(ptx_type_bits(site->form.types[0]) / 8, 1);
}

void array_add_value(struct text *text, const struct traced_array *array,
                     const struct abi_site *site, const uint8_t *bytes) {
    enum ptx_type type = array->element_size ? array->type : site->form.types[0];
    unsigned width = (unsigned)min_u64(max_u64(ptx_type_bits(type), 8), 64);
    uint64_t bits = 0;
    if (bytes) memcpy(&bits, bytes, width / 8);
    // nvcc moves a signed int as an unsigned one, and large ones of those are rare.
    bool is_signed = (type >= PTX_S8 && type <= PTX_S64) || (!array->element_size && width >= 32);
    double real = ptx_float_value(type, bits);
    if (!bytes || !isfinite(real))
        text_add(text, !bytes ? "null" : isnan(real) ? "nan" : real > 0 ? "inf" : "-inf");
    else if (ptx_type_is_float(type))
        text_format(text, "%.*g", type == PTX_F64 ? 17 : 9, real);
    else if (is_signed)
        text_format(text, "%" PRId64, (int64_t)(bits << (64 - width)) >> (64 - width));
    else
        text_format(text, "%" PRIu64, bits);
}
