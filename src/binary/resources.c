#include "binary/resources.h"

#include "ptx/reach.h"
#include "support/file.h"
#include "support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_CUBIN = 1 << 30,
    FIXED_REGISTERS = 4, // the stack pointer, and those that ptxas keeps for itself
    FEWEST_REGISTERS = 8,
    ALL_BARRIERS = 16,
};

const char *resources_origin_name(enum resources_origin origin) {
    static const char *const names[] = {
        [RESOURCES_MACHINE_CODE] = "machine-code",
        [RESOURCES_PTXAS] = "ptxas",
        [RESOURCES_ESTIMATE] = "estimate",
    };
    return names[origin];
}

static bool from_cubin(struct cubin cubin, const char *name, struct kernel_resources *resources) {
    struct cubin_kernel kernel;
    if (!cubin_find_kernel(cubin, name, &kernel)) return false;
    resources->kernel = kernel.needs;
    resources->local_bytes = kernel.local_bytes;
    resources->architecture = cubin_architecture(cubin);
    return true;
}

// Takes the cubin that the device would run, failing that the one of the nearest architecture.
static bool from_nearest_cubin(const struct resources_query *query,
                               struct kernel_resources *resources) {
    uint32_t device = heddle_device_architecture(query->device), nearest = UINT32_MAX;
    for (size_t i = 0; i < query->cubin_count; i++) {
        struct cubin cubin = query->cubins[i];
        bool runs = cubin_runs_on(cubin, device);
        uint32_t apart = (uint32_t)abs((int)cubin_architecture(cubin) - (int)device) + 10 * !runs;
        uint32_t distance = 2 * apart + !cubin_is_linked(cubin);
        if (distance >= nearest || !from_cubin(cubin, query->kernel, resources)) continue;
        nearest = distance;
        resources->origin = runs ? RESOURCES_MACHINE_CODE : RESOURCES_ESTIMATE;
    }
    return nearest != UINT32_MAX;
}

static const char *find_ptxas(struct arena *arena) {
    const char *named = getenv("HEDDLE_PTXAS");
    if (named) return process_find(arena, named);
    const char *found = process_find(arena, "ptxas");
    return found ? found : process_find(arena, "/usr/local/cuda/bin/ptxas");
}

// PTX for sm_90a assembles only for sm_90a.
static const char *target_option(struct arena *arena, struct ptx_text text, uint32_t architecture) {
    for (const char *suffix = "af"; *suffix; suffix++) {
        const char *directive = arena_format(arena, ".target sm_%u%c", architecture, *suffix);
        if (memmem(text.bytes, text.length, directive, strlen(directive)))
            return arena_format(arena, "--gpu-name=sm_%u%c", architecture, *suffix);
    }
    return arena_format(arena, "--gpu-name=sm_%u", architecture);
}

static _Thread_local char last_refusal[200];

const char *resources_last_refusal(void) {
    return *last_refusal ? last_refusal : NULL;
}

static bool run_ptxas(struct arena *arena, const char *folder, struct ptx_text text,
                      const char *kernel, uint32_t architecture, const char *const *options,
                      struct text *cubin) {
    const char *input = arena_format(arena, "%s/kernel.ptx", folder);
    const char *output = arena_format(arena, "%s/kernel.cubin", folder);
    const char *target = target_option(arena, text, architecture);
    const char *arguments[16] = {find_ptxas(arena), target, "-o", output, input};
    size_t count = 5;
    if (kernel) arguments[count++] = arena_format(arena, "--entry=%s", kernel);
    while (options && *options) arguments[count++] = *options++;
    struct text messages = {0};
    struct process ptxas = {.arguments = arguments, .output = &messages, .errors = &messages};
    struct error ignored;
    int status = 0;
    bool done = arguments[0] && file_replace(input, text.bytes, text.length, &ignored) &&
                process_run(&ptxas, &status, &ignored) && status == 0 &&
                file_read(output, LARGEST_CUBIN, cubin, &ignored);
    if (status)
        snprintf(last_refusal, sizeof last_refusal, "%.*s",
                 (int)strcspn(text_string(&messages), "\n"), text_string(&messages));
    text_release(&messages);
    return done;
}

static bool assemble(struct ptx_text text, const char *kernel, uint32_t architecture,
                     const char *const *options, struct text *cubin) {
    struct arena arena = {0};
    struct error ignored;
    const char *folder = folder_temporary(&arena, &ignored);
    bool done = folder && run_ptxas(&arena, folder, text, kernel, architecture, options, cubin);
    if (folder) path_remove(folder);
    arena_release(&arena);
    return done;
}

bool resources_assemble(struct ptx_text text, const char *kernel, uint32_t architecture,
                        struct text *cubin) {
    return assemble(text, kernel, architecture, NULL, cubin);
}

bool resources_under_bounds(struct ptx_text text, const char *kernel, uint32_t architecture,
                            uint32_t threads, uint32_t blocks, struct kernel_resources *resources) {
    struct arena arena = {0};
    struct text cubin = {0};
    const char *options[] = {arena_format(&arena, "--maxntid=%u", threads),
                             arena_format(&arena, "--minnctapersm=%u", blocks),
                             "--override-directive-values", NULL};
    *resources = (struct kernel_resources){.origin = RESOURCES_PTXAS};
    bool found = assemble(text, kernel, architecture, options, &cubin) &&
                 from_cubin((struct cubin){cubin.bytes, cubin.length}, kernel, resources);
    text_release(&cubin);
    arena_release(&arena);
    return found;
}

static bool from_ptxas(const struct resources_query *query, const struct ptx_function *kernel,
                       uint32_t architecture, struct kernel_resources *resources) {
    if (!kernel || !query->may_run_ptxas || architecture < kernel->target) return false;
    struct text cubin = {0};
    bool found = resources_assemble(query->program->texts.items[kernel->module], query->kernel,
                                    architecture, &cubin) &&
                 from_cubin((struct cubin){cubin.bytes, cubin.length}, query->kernel, resources);
    text_release(&cubin);
    return found;
}

struct lifetime {
    uint32_t first, last; // instructions, counted from 1
};

static void mention(struct lifetime *lifetimes, const struct ptx_operand *operands, uint32_t count,
                    uint32_t at) {
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i].kind != PTX_REGISTER) continue;
        struct lifetime *lifetime = &lifetimes[operands[i].index];
        if (!lifetime->first) lifetime->first = at;
        lifetime->last = at;
    }
}

// The most 32-bit values alive at once, each from its first mention to its last.
static uint32_t register_pressure(const struct ptx_body *body) {
    size_t length = body->instructions.count;
    struct lifetime *lifetimes = allocate_zeroed(body->register_bits.count + 1, sizeof *lifetimes);
    int32_t *changes = allocate_zeroed(length + 1, sizeof *changes);
    for (uint32_t i = 0; i < length; i++) {
        const struct ptx_instruction *instruction = &body->instructions.items[i];
        mention(lifetimes, instruction->results, instruction->result_count, i + 1);
        mention(lifetimes, instruction->sources, instruction->source_count, i + 1);
    }
    for (size_t i = 0; i < body->register_bits.count; i++) {
        uint8_t bits = body->register_bits.items[i];
        int32_t words = bits == 1 ? 0 : (int32_t)divide_up(bits, 32);
        changes[lifetimes[i].first] += words;
        changes[lifetimes[i].last] -= words;
    }
    int32_t alive = 0, most = 0;
    for (size_t i = 0; i <= length; i++) {
        alive += changes[i];
        if (alive > most) most = alive;
    }
    free(changes);
    free(lifetimes);
    return (uint32_t)most;
}

static uint32_t barriers_used(const struct ptx_body *body) {
    uint64_t count = 0;
    FOR_EACH_ITEM (instruction, &body->instructions) {
        if (ptx_class_of(&instruction->form) != PTX_CLASS_BARRIER || !instruction->source_count)
            continue;
        const struct ptx_operand *number = &instruction->sources[0];
        count = max_u64(count, number->kind == PTX_IMMEDIATE ? number->value + 1 : ALL_BARRIERS);
    }
    return (uint32_t)min_u64(count, ALL_BARRIERS);
}

static bool from_ptx(struct ptx_program *program, struct ptx_function *kernel,
                     struct kernel_resources *resources, struct error *error) {
    const struct ptx_reach *reach = ptx_reach_of(program, kernel, error);
    if (!reach) return false;
    struct heddle_kernel *needs = &resources->kernel;
    needs->registers = FEWEST_REGISTERS;
    FOR_EACH_ITEM (index, &reach->functions) {
        const struct ptx_body *body = program->functions.items[*index]->body;
        needs->registers = max_u64(needs->registers, register_pressure(body) + FIXED_REGISTERS);
        needs->barriers = max_u64(needs->barriers, barriers_used(body));
        FOR_EACH_ITEM (variable, &body->variables)
            if (program->variables.items[*variable]->space == PTX_LOCAL)
                resources->local_bytes += program->variables.items[*variable]->size;
    }
    if (kernel->max_registers) needs->registers = min_u64(needs->registers, kernel->max_registers);
    needs->static_shared = reach->static_shared_bytes;
    needs->max_threads = heddle_shape_count(heddle_shape_from(kernel->max_threads));
    needs->required_block = heddle_shape_from(kernel->required_threads);
    return true;
}

// ptxas would spill rather than take more registers than the device or the launch bounds allow.
static void fit_estimate(const struct heddle_device *device, struct heddle_kernel *needs) {
    uint64_t bound = max_u64(needs->max_threads, heddle_shape_count(needs->required_block));
    bound = min_u64(max_u64(bound, 1), device->limits.threads_per_block);
    needs->registers = min_u64(needs->registers, device->limits.registers_per_thread);
    while (needs->registers > FEWEST_REGISTERS && heddle_max_block_threads(device, needs) < bound)
        needs->registers--;
}

bool resources_find(const struct resources_query *query, struct kernel_resources *resources,
                    struct error *error) {
    uint32_t device = heddle_device_architecture(query->device);
    *resources = (struct kernel_resources){0};
    bool found = from_nearest_cubin(query, resources);
    if (found && resources->origin == RESOURCES_MACHINE_CODE) return true;

    struct ptx_function *kernel =
        query->program ? ptx_find_kernel(query->program, query->kernel) : NULL;
    resources->origin = RESOURCES_PTXAS;
    if (from_ptxas(query, kernel, device, resources)) return true;

    resources->origin = RESOURCES_ESTIMATE;
    if (!found && !kernel) return error_set(error, "there is no kernel named %s", query->kernel);
    uint32_t own = kernel ? kernel->target : device;
    if (!found && (own == device || !from_ptxas(query, kernel, own, resources)) &&
        !from_ptx(query->program, kernel, resources, error))
        return false;
    fit_estimate(query->device, &resources->kernel);
    return true;
}
