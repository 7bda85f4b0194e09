#include "cli/plan/kernels.h"

#include "binary/fatbin.h"
#include "binary/resources.h"
#include "cli/build/build.h"
#include "equivalence/equivalence.h"
#include "ir/kernel.h"
#include "ptx/bounds.h"
#include "support/demangle.h"
#include "support/file.h"
#include "support/map.h"
#include "support/utf8.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_FILE (UINT64_C(4) << 30)

struct sighting {
    const char *name;
    struct kernel_resources resources;
    bool linked;
    bool analysed;
    const char *ties[3];
};

struct search {
    struct invocation *invocation;
    const struct words *patterns;
    struct found_kernels *found;
    LIST_OF(struct sighting *) sightings;
    struct map by_symbol;
    struct error *error;
};

// One translation unit's device code. Either part may be missing.
struct unit {
    struct cubin cubin;
    struct ptx_text ptx;
};

static bool is_selected(const struct search *search, const char *symbol) {
    struct settings settings = {.kernels.items = search->patterns->items,
                                .kernels.count = search->patterns->count};
    return settings_match_kernel(&settings, symbol);
}

// With -rdc=true a program holds each kernel twice, before linking and after.
static void record(struct search *search, const char *symbol, struct sighting sighting) {
    struct arena *arena = &search->invocation->arena;
    struct sighting **known = (void *)map_slot(arena, &search->by_symbol, symbol, strlen(symbol));
    enum resources_origin origin = sighting.resources.origin;
    if (!*known) {
        *known = arena_copy(arena, &sighting, 1, sizeof sighting);
        LIST_PUSH(arena, &search->sightings, *known);
    } else if (origin < (*known)->resources.origin ||
               (origin == (*known)->resources.origin && sighting.linked)) {
        **known = sighting;
    }
}

static bool consider(struct search *search, const struct resources_query *query, bool assembled) {
    struct arena *arena = &search->invocation->arena;
    struct sighting sighting = {.name = demangle_kernel(arena, query->kernel),
                                .linked = cubin_is_linked(query->cubins[0])};
    if (!is_selected(search, query->kernel)) {
        words_add(arena, &search->found->passed_over, sighting.name);
        return true;
    }
    if (!resources_find(query, &sighting.resources, search->error)) return false;
    if (assembled && sighting.resources.origin == RESOURCES_MACHINE_CODE)
        sighting.resources.origin = RESOURCES_PTXAS;
    record(search, query->kernel, sighting);
    return true;
}

static bool search_cubin(struct search *search, struct cubin cubin, bool assembled) {
    struct resources_query query = {search->invocation->device, .cubins = &cubin, .cubin_count = 1};
    struct cubin_kernel kernel;
    for (size_t cursor = 0; cubin_next_kernel(cubin, &cursor, &kernel);) {
        query.kernel = kernel.name;
        if (!consider(search, &query, assembled)) return false;
    }
    return true;
}

static bool search_program(struct search *search, struct ptx_program *program, struct cubin cubin) {
    struct resources_query query = {search->invocation->device, .cubins = &cubin, .cubin_count = 1,
                                    .program = program, .may_run_ptxas = true};
    FOR_EACH_ITEM (function, &program->functions) {
        query.kernel = (*function)->name;
        if ((*function)->is_kernel && (*function)->defined && !consider(search, &query, false))
            return false;
    }
    return true;
}

static bool find_resources(struct search *search, struct unit unit) {
    uint32_t device = heddle_device_architecture(search->invocation->device);
    if (!unit.ptx.bytes || cubin_runs_on(unit.cubin, device))
        return search_cubin(search, unit.cubin, false);
    // For all the kernels, one run of ptxas is much quicker than one for each.
    struct text assembled = {0};
    bool done;
    if (!search->patterns->count && resources_assemble(unit.ptx, NULL, device, &assembled)) {
        done = search_cubin(search, (struct cubin){assembled.bytes, assembled.length}, true);
    } else {
        struct ptx_program *program = ptx_program_read(&unit.ptx, 1, search->error);
        done = program && search_program(search, program, unit.cubin);
        if (program) ptx_program_free(program);
    }
    text_release(&assembled);
    return done;
}

// By the proofs of `heddle tune`.
static void find_ties(struct search *search, struct ptx_text ptx) {
    struct arena *arena = &search->invocation->arena;
    struct error ignored;
    struct ptx_program *program = ptx_program_read(&ptx, 1, &ignored);
    if (!program) return;
    FOR_EACH_ITEM (function, &program->functions) {
        const char *symbol = (*function)->name;
        struct sighting *sighting = map_get(&search->by_symbol, symbol, strlen(symbol));
        struct shape_facts facts;
        if (!sighting || !shape_facts_of(arena, program, *function, &facts, &ignored)) continue;
        sighting->analysed = true;
        for (unsigned axis = 0; axis < 3; axis++) {
            const char *tie = facts.tie.text ? facts.tie.text : facts.axis_ties[axis].text;
            sighting->ties[axis] = tie ? arena_format(arena, "%s", tie) : NULL;
        }
        kernel_free(facts.kernel);
    }
    ptx_program_free(program);
}

static bool search_unit(struct search *search, struct unit unit) {
    if (!find_resources(search, unit)) return false;
    if (unit.ptx.bytes) find_ties(search, unit.ptx);
    return true;
}

static struct plan_kernel describe(const struct sighting *sighting) {
    const struct kernel_resources *resources = &sighting->resources;
    struct plan_kernel kernel = {.name = sighting->name,
                                 .needs = resources->kernel,
                                 .local_bytes = resources->local_bytes,
                                 .origin = resources_origin_name(resources->origin),
                                 .architecture = resources->architecture};
    memcpy(kernel.ties, sighting->ties, sizeof kernel.ties);
    if (!sighting->analysed && (kernel.needs.static_shared || kernel.needs.barriers))
        kernel.ties[0] = kernel.needs.static_shared ? "uses shared memory" : "has a barrier";
    return kernel;
}

static const struct fatbin_entry *nearest_cubin(const struct fatbin *fatbin, int device) {
    const struct fatbin_entry *nearest = fatbin_choose_cubin(fatbin, device);
    if (nearest) return nearest;
    FOR_EACH_ITEM (entry, &fatbin->entries)
        if (entry->kind == FATBIN_CUBIN &&
            (!nearest ||
             abs((int)entry->architecture - device) < abs((int)nearest->architecture - device)))
            nearest = entry;
    return nearest;
}

static bool search_fatbin(struct search *search, const struct fatbin *fatbin) {
    uint32_t device = heddle_device_architecture(search->invocation->device);
    const struct fatbin_entry *cubin = nearest_cubin(fatbin, (int)device);
    const struct fatbin_entry *ptx = fatbin_choose_ptx(fatbin, device);
    struct unit unit = {0};
    bool done =
        (!cubin || (unit.cubin.bytes = fatbin_extract(cubin, &unit.cubin.length, search->error))) &&
        (!ptx || (unit.ptx.bytes = fatbin_extract(ptx, &unit.ptx.length, search->error))) &&
        search_unit(search, unit);
    free((void *)unit.cubin.bytes);
    free((void *)unit.ptx.bytes);
    return done;
}

// Looking for the containers' mark serves programs, libraries, archives and objects alike.
static bool search_fatbins(struct search *search, struct text file) {
    const uint32_t mark = FATBIN_MAGIC;
    const char *at = text_string(&file), *end = at + file.length;
    while ((at = memmem(at, end - at, &mark, sizeof mark))) {
        struct fatbin fatbin;
        struct error not_one;
        bool is_one = fatbin_read(&search->invocation->arena, at, end - at, &fatbin, &not_one);
        if (is_one && !search_fatbin(search, &fatbin)) return false;
        at += is_one ? fatbin.size : sizeof mark;
    }
    return true;
}

static bool search_file(struct search *search, const char *path) {
    if (path_has_suffix(path, ".cu")) {
        path = build_sources(search->invocation, &(struct build_request){.product = BUILD_FATBIN},
                             search->error);
        if (!path) return false;
    }
    struct text file = {0};
    bool is_ptx = path_has_suffix(path, ".ptx");
    bool done = file_read(path, is_ptx ? PTX_MAX_TEXT_BYTES : LARGEST_FILE, &file, search->error);
    struct cubin cubin = {file.bytes, file.length};
    if (done && is_ptx) {
        size_t mark = utf8_mark_length(text_string(&file));
        done = search_unit(search,
                           (struct unit){.ptx = {text_string(&file) + mark, file.length - mark}});
    } else if (done) {
        done = cubin_architecture(cubin) ? search_cubin(search, cubin, false)
                                         : search_fatbins(search, file);
    }
    text_release(&file);
    return done;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct plan_kernel *)a)->name, ((const struct plan_kernel *)b)->name);
}

bool kernels_find(struct invocation *invocation, const char *path, const struct words *patterns,
                  struct found_kernels *found, struct error *error) {
    struct search search = {invocation, patterns, found, .error = error};
    const char *ptxas = toolkit_find(&invocation->arena, "ptxas", error);
    if (ptxas) setenv("HEDDLE_PTXAS", ptxas, false);
    if (!search_file(&search, path)) return false;
    if (resources_last_refusal())
        terminal_note(&invocation->log,
                      "registers are estimated, because ptxas refuses the code: %s",
                      resources_last_refusal());
    FOR_EACH_ITEM (sighting, &search.sightings)
        LIST_PUSH(&invocation->arena, &found->list, describe(*sighting));
    if (found->list.count)
        qsort(found->list.items, found->list.count, sizeof *found->list.items, compare_names);
    if (found->list.count || found->passed_over.count) return true;
    error_set(error, "%s holds no CUDA kernels", path);
    return error_help(error, "%s",
                      path_has_suffix(path, ".cu")
                          ? "a template kernel exists only where it is launched or instantiated"
                          : "name a .cu, .ptx or .cubin file, or a program that nvcc built");
}
