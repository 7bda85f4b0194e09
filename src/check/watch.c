// The device's side of the checker: follows a launch and hands each event to the checks.
#include "check/watch.h"
#include "check/coverage.h"
#include "check/memory/aliases.h"
#include "check/memory/bounds.h"
#include "check/memory/inputs.h"
#include "check/races/commit.h"
#include "check/races/dependent.h"
#include "check/races/races.h"
#include "check/races/shared.h"
#include "check/shadow/arithmetic.h"
#include "check/shadow/uses.h"
#include "check/sync/asynchronous.h"
#include "check/sync/clusters.h"
#include "check/sync/collectives.h"
#include "check/sync/stall.h"
#include "code/parameters.h"
#include "passes/watches.h"

#include <stdlib.h>
#include <string.h>

static void add_argument(void *context, struct buffer *buffer, uint32_t argument) {
    struct watch *watch = context;
    LIST_PUSH(&watch->arena, &watch->arguments, (struct argument_buffer){buffer, argument});
}

struct watch *watch_create(struct checker *checker, const struct host_launch *launch) {
    struct watch *watch = allocate_zeroed(1, sizeof *watch);
    watch->checker = checker;
    watch->launch = launch->launch;
    watch->order = launch->order;

    watch->reachable_devices = launch->reachable_devices;
    watch->parameter_count = (uint32_t)launch->kernel->function->parameters.count;
    watch->name = checker_name_launch(checker, launch);
    watch->threads = (uint32_t)extent_count(watch->name.block);
    watch->is_library_kernel = strncmp(watch->name.kernel, "_ZN3cub", strlen("_ZN3cub")) == 0 ||
                               strncmp(watch->name.kernel, "_ZN6thrust", strlen("_ZN6thrust")) == 0;
    watch->may_start_early = launch->programmatic && !watch->is_library_kernel;
    buffers_of_arguments(checker, launch, add_argument, watch);
    commit_begin(watch);
    return watch;
}

static void find_home(struct watch *watch, const struct abi_site *site, struct site_facts *facts) {
    uint64_t pointer = 0;
    if (site->variable >= 0) {
        const struct abi_variable *variable =
            &ABI_TABLE(watch->kernel, struct abi_variable, variables)[site->variable];
        if (variable->space != PTX_GLOBAL && variable->space != PTX_CONST) return;
        struct allocation *allocation =
            memory_find(watch->checker->memory, watch->launch->variable_addresses[variable->index]);
        if (allocation) facts->home = buffer_of(watch->checker, allocation);
        facts->from_start = true;
    } else if (site->argument >= 0 &&
               site->argument + sizeof pointer <= watch->launch->argument_bytes) {
        memcpy(&pointer, (const char *)watch->launch->arguments + site->argument, sizeof pointer);
        FOR_EACH_ITEM (argument, &watch->arguments)
            if (argument->buffer->kind != MEMORY_INTERNAL &&
                buffer_holds(argument->buffer, pointer, 1))
                facts->home = argument->buffer;
        facts->from_start = facts->home && facts->home->address == pointer;
    }
}

static void study_site(struct watch *watch, const struct abi_site *site, struct site_facts *facts) {
    const struct ptx_form *form = &site->form;
    facts->scope = SCOPE_DEVICE;
    facts->collective = ptx_class_of(form) == PTX_CLASS_WARP;
    facts->strong = facts->atomic = form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED ||
                                    form->opcode == PTX_OP_SURED ||
                                    (ptx_has(form, PTX_MOD_REDUCE) && form->space == PTX_GLOBAL);
    facts->read_only = ptx_has(form, PTX_MOD_NC) && !watch->is_library_kernel;
    facts->fetches = ptx_is_fetch(form);
    for (size_t i = 0; i < COUNT_OF(form->modifiers) && form->modifiers[i]; i++) {
        switch (form->modifiers[i]) {
        case PTX_MOD_VOLATILE: facts->strong = facts->is_volatile = true; break;
        case PTX_MOD_RELEASE:
        case PTX_MOD_ACQ_REL: facts->strong = facts->releases = true; break;
        case PTX_MOD_RELAXED:
        case PTX_MOD_ACQUIRE:
        case PTX_MOD_MMIO: facts->strong = true; break;
        case PTX_MOD_CTA: facts->scope = SCOPE_BLOCK; break;
        default: break;
        }
    }
    watch->swaps_words |= ptx_has(form, PTX_MOD_CAS);
    watch->signals_host |= form->opcode != PTX_OP_LD && form->space != PTX_SHARED &&
                           (facts->is_volatile || ptx_has(form, PTX_MOD_SYS));
    if (ptx_class_of(form) == PTX_CLASS_MEMORY && facts->strong) {
        watch->doubts_strong_shared |= facts->is_volatile && form->space != PTX_GLOBAL;
        watch->doubts_strong_global |= facts->scope == SCOPE_BLOCK && form->space != PTX_SHARED;
    }
    if (ptx_class_of(form) == PTX_CLASS_MEMORY || ptx_moves_fragment(form))
        find_home(watch, site, facts);
}

static void find_signature(struct watch *watch) {
    struct checker *checker = watch->checker;
    checker_lock(checker);
    void **known = map_slot(&checker->arena, &checker->signatures,
                            (const void *)&watch->name.kernel, sizeof watch->name.kernel);
    if (!*known) {
        struct source_signature found = parameters_find(&checker->arena, watch->kernel,
                                                        watch->name.kernel, watch->parameter_count);
        *known = arena_copy(&checker->arena, &found, 1, sizeof found);
    }
    watch->signature = *known;
    watch->name.is_python = watch->signature->language == LANGUAGE_NUMBA;
    checker_unlock(checker);
}

static void begin_launch(void *context, const struct launch *launch,
                         const struct abi_kernel *kernel) {
    struct watch *watch = context;
    watch->kernel = kernel;
    watch->sites = ABI_TABLE(kernel, struct abi_site, sites);
    watch->shared_end = kernel->dynamic_shared_address + launch->dynamic_shared_bytes;
    watch->serial = abi_kernel_is_serial(kernel);
    watch->layout = stamp_layout_for(extent_count(launch->grid), kernel->sites.count);
    watch->history =
        (struct history){.layout = &watch->layout, .clashed = races_global_clash, .context = watch};
    watch->facts = ARENA_NEW(&watch->arena, struct site_facts, kernel->sites.count);
    for (uint32_t i = 0; i < kernel->sites.count; i++)
        study_site(watch, &watch->sites[i], &watch->facts[i]);
    inputs_begin(watch);
    watch->has_clusters = watch->serial && launch_cluster_blocks(launch) > 1;
    const struct abi_variable *variables = ABI_TABLE(kernel, struct abi_variable, variables);
    for (uint32_t i = 0, dynamic = 0; i < kernel->variables.count; i++) {
        dynamic += variables[i].space == PTX_SHARED && !variables[i].size;
        watch->has_dynamic_aliases = dynamic > 1;
    }
    if (watch->checker->covers)
        watch->runs = ARENA_NEW(&watch->arena, _Atomic uint64_t, kernel->basic_blocks.count);
    find_signature(watch);
}

static void stopped(void *context, uint64_t block_index) {
    ((struct watch *)context)->has_stopped = true;
    commit_stop(context, block_index);
}

static void *begin_block(void *context, uint64_t index) {
    struct watch *watch = context;
    struct watched_block *block = reallocate(NULL, 1, sizeof *block);
    memset(block, 0, offsetof(struct watched_block, ordering));
    block->watch = watch;
    block->index = index;
    block->has_turn = watch->serial;
    block->shared_history = (struct history){.layout = &watch->layout,
                                             .single_block = !watch->has_clusters,
                                             .clashed = races_shared_clash,
                                             .context = block};
    ordering_begin(&block->ordering, &watch->layout, index, watch->threads,
                   watch->serial ? &watch->signals : NULL);
    return block;
}

static void end_block(void *context) {
    struct watched_block *block = context;
    clusters_end_block(block);
    coverage_end_block(block);
    free(block->births);
    free(block->shared_owners);
    free(block->skips.items);
    uses_end_block(block);
    asynchronous_end_block(block);
    shared_end_block(block);
    ordering_end(&block->ordering);
    commit_block(block);
}

static struct signal_access signal_of(const struct watched_block *block,
                                      const struct warp_access *access, uint32_t mask) {
    const struct watch *watch = block->watch;
    return (struct signal_access){
        access->warp,
        mask,
        access->addresses,
        access->size,
        access->space == PTX_SHARED,
        watch->facts[site_number(watch, access->site)].scope,
        access->space == PTX_SHARED ? watch_owner(access->owner ? access->owner : block) : 0};
}

// Any strong read acquires: CUDA's own examples put a fence on the writer's side alone.
static void pass_signals(struct watched_block *block, const struct warp_access *access,
                         uint32_t wrote, uint32_t read) {
    const struct watch *watch = block->watch;
    struct signal_access signal = signal_of(block, access, wrote);
    if (wrote)
        ordering_release(&block->ordering, &signal,
                         watch->facts[site_number(watch, access->site)].releases);
    signal.mask = read;
    if (read) ordering_acquire(&block->ordering, &signal);
}

static inline void stamp(struct watched_block *block, const struct warp_access *access,
                         const struct site_facts *facts, struct stamped_access *stamped) {
    const struct watch *watch = block->watch;
    bool shared = access->space == PTX_SHARED, loads = access->kind == ACCESS_LOAD;
    stamped->region = 0;
    // A bulk reduction is atomic at its target alone.
    bool strong = facts->strong && !(facts->atomic && loads);
    stamped->class =
        strong ? (loads ? STRONG_READ : STRONG_WRITE) : (loads ? WEAK_READ : WEAK_WRITE);
    stamped->size = access->size;
    stamped->misses_writes = facts->fetches;
    stamped->observes =
        facts->strong && access->site->result_used && !(shared && facts->is_volatile);
    stamped->doubts_strong =
        shared ? watch->doubts_strong_shared && facts->is_volatile : watch->doubts_strong_global;
    stamped->stamp =
        ordering_stamp(&block->ordering, access->warp, (uint32_t)(facts - watch->facts));
    stamped->view = ordering_viewpoint(&block->ordering, access->warp);
    stamped->addresses = access->addresses;
    stamped->stored = access->kind == ACCESS_STORE ? access->stored : NULL;
}

static void mind_stall(struct watched_block *block, const struct warp_access *access,
                       struct buffer *buffer) {
    if (access->kind == ACCESS_STORE)
        block->watch->stall.may_progress = true;
    else
        stall_note_read(block, access->site, thread_of(access->warp, __builtin_ctz(access->mask)),
                        buffer);
}

static uint32_t access_shared(struct watched_block *block, const struct warp_access *access,
                              const struct site_facts *facts, const struct spread *spread,
                              uint32_t mask) {
    struct stamped_access stamped;
    stamped.mask = bounds_check_window(block, access, spread, mask);
    if (!stamped.mask) return 0;
    if (block->watch->serial) mind_stall(block, access, NULL);
    uses_access_shared(block, access, spread, stamped.mask);
    stamp(block, access, facts, &stamped);
    stamped.contiguous = spread->contiguous && stamped.mask == ALL_LANES;
    struct watched_block *owner = access->owner ? access->owner : block;
    // A copy or a store that an mbarrier counts is the owner's to wait for.
    if (owner != block && access->site->form.opcode != PTX_OP_CP)
        clusters_note_visit(owner, stamped.stamp + __builtin_ctz(stamped.mask));
    if (block->watch->has_dynamic_aliases) aliases_access_shared(owner, access, stamped.mask);
    if (access->site->form.opcode == PTX_OP_CP) asynchronous_issue(owner, &stamped);
    shared_record(owner, &stamped);
    return stamped.mask;
}

static uint32_t access_global(struct watched_block *block, const struct warp_access *access,
                              const struct site_facts *facts, const struct spread *spread,
                              uint32_t mask) {
    uint32_t allowed = 0;
    while (mask) {
        struct reach reach = bounds_check_global(block, access, spread, &mask);
        allowed |= reach.lanes;
        if (!reach.buffer || reach.buffer->kind == MEMORY_CONSTANT) continue;
        if (block->watch->serial) mind_stall(block, access, reach.buffer);
        uses_access_global(block, access, spread, &reach);
        if (block->births && access->stored) arithmetic_check_store(block, access, reach.lanes);
        if (block->watch->may_start_early && !block->has_awaited_launch && !facts->strong)
            dependent_check(block, access, &reach);
        bool plain_read = access->kind == ACCESS_LOAD && !facts->strong;
        struct input *input = plain_read ? input_of(block, reach.buffer) : NULL;
        if (input) {
            input_note_read(input, access, &reach);
            continue;
        }
        struct stamped_access stamped;
        stamp(block, access, facts, &stamped);
        stamped.mask = reach.lanes;
        stamped.contiguous = reach.contiguous;
        commit_access(block, reach.buffer, &stamped);
    }
    return allowed;
}

static uint32_t on_access(void *context, const struct warp_access *access) {
    struct watched_block *block = context;
    const struct site_facts *facts = &block->watch->facts[site_number(block->watch, access->site)];
    if (access->space == PTX_PARAM || !access->mask) return access->mask;
    collectives_access(block, access);
    struct spread spread;
    spread_measure(access, &spread);
    uint32_t mask = spread.aligned ? access->mask : bounds_check_alignment(block, access);
    if (access->space == PTX_LOCAL) {
        mask = bounds_check_window(block, access, &spread, mask);
        uses_access_local(block, access, mask);
        return mask;
    }
    mask = access->space == PTX_SHARED ? access_shared(block, access, facts, &spread, mask)
                                       : access_global(block, access, facts, &spread, mask);
    if (facts->collective) ordering_sync_warp(&block->ordering, access->warp, ALL_LANES);
    if (facts->strong && access->kind != ACCESS_ATOMIC)
        pass_signals(block, access, access->kind == ACCESS_STORE ? mask : 0,
                     access->kind == ACCESS_LOAD ? mask : 0);
    return mask;
}

static void on_atomic_done(void *context, const struct warp_access *access, uint32_t wrote) {
    if (access->space == PTX_GLOBAL || access->space == PTX_SHARED)
        pass_signals(context, access, wrote, access->site->result_used ? access->mask : 0);
}

static bool is_memory_fence(const struct ptx_form *form) {
    return !ptx_has(form, PTX_MOD_PROXY) && !ptx_has(form, PTX_MOD_ACQUIRE);
}

static void report_accumulator(struct watched_block *block, const struct abi_site *site) {
    const struct watch *watch = block->watch;
    struct occurrence occurrence = {
        .kind = FINDING_UNINITIALIZED_READ, .severity = SEVERITY_ERROR, .count = 1};
    struct finding *finding = watch_occur(watch, &block->findings, site, occurrence);
    if (!finding) return;
    text_format(&finding->message, "%s uses an accumulator that a wgmma may still be writing",
                phrase_launch(watch->checker, &watch->name).text);
    text_add(&finding->help, "put wgmma.commit_group and wgmma.wait_group before its first use");
    finding_locate(finding, site_location(watch, site), "%s", "");
}

static void on_watch(struct watched_block *block, uint32_t warp, uint32_t mask,
                     const struct abi_site *site, const union abi_lanes *sources) {
    uint32_t lane = (uint32_t)__builtin_ctz(mask);
    switch ((enum watch_event)sources[WATCH_EVENT].narrow[lane]) {
    case WATCH_USE: uses_report(block, warp, mask, site, sources + WATCH_DETAILS); break;
    case WATCH_ZERO_DIVISOR: uses_note_zero_divisor(block, warp, mask, site); break;
    case WATCH_RESULT:
    case WATCH_COMPARISON:
    case WATCH_ATOMIC_OPERAND: arithmetic_watch(block, warp, mask, site, sources); break;
    case WATCH_SKIPPED_BARRIER:
        collectives_note_skip(
            block, (struct barrier_skip){sources[WATCH_DETAILS].narrow[lane], warp, mask});
        break;
    case WATCH_DEPENDENCY_WAIT: block->has_awaited_launch = true; break;
    case WATCH_ACCUMULATOR: report_accumulator(block, site); break;
    }
}

static void on_instruction(void *context, uint32_t warp, uint32_t mask, const struct abi_site *site,
                           const union abi_lanes *sources, union abi_lanes *results) {
    struct watched_block *block = context;
    const struct watch *watch = block->watch;
    (void)results;
    switch (site->form.opcode) {
    case PTX_OP_WATCH: on_watch(block, warp, mask, site, sources); break;
    case PTX_OP_CLUSTER_ARRIVE: clusters_arrive(block, warp, mask); break;
    case PTX_OP_PRINTF: uses_printf(block, warp, mask, site, sources); break;
    case PTX_OP_FREE: bounds_free(block, mask, site, sources); break;
    case PTX_OP_MEMBAR:
    case PTX_OP_FENCE:
        if (is_memory_fence(&site->form))
            ordering_fence(&block->ordering, warp, mask,
                           watch->facts[site_number(watch, site)].scope);
        break;
    default: break;
    }
}

static void on_instruction_done(void *context, uint32_t warp, uint32_t mask,
                                const struct abi_site *site, const union abi_lanes *sources,
                                union abi_lanes *results) {
    switch (site->form.opcode) {
    case PTX_OP_CLUSTER_TEST: {
        uint32_t passed = 0;
        FOR_EACH_LANE (lane, mask) passed |= (results->narrow[lane] & 1) << lane;
        clusters_leave(context, warp, passed);
        break;
    }
    case PTX_OP_MALLOC: bounds_malloc(context, mask, site, sources, results); break;
    case PTX_OP_CP:
    case PTX_OP_MBARRIER: asynchronous_done(context, warp, mask, site, sources, results); break;
    default: break;
    }
}

const struct observer watch_observer = {
    .tier = ABI_TIER_CHECKED,
    .begin_launch = begin_launch,
    .begin_block = begin_block,
    .end_block = end_block,
    .stopped = stopped,
    .access = on_access,
    .strayed = bounds_report_stray,
    .atomic_done = on_atomic_done,
    .instruction = on_instruction,
    .instruction_done = on_instruction_done,
    .arrive = collectives_arrive,
    .warp_met = collectives_warp_met,
    .barrier_met = collectives_barrier_met,
    .mbarrier_told = asynchronous_mbarrier_told,
    .cluster_met = clusters_met,
    .deadlocked = collectives_deadlocked,
    .stalled = stall_judge,
};

struct usage *watch_usage(struct watch *watch, struct buffer *buffer) {
    if (watch->recent_usage && watch->recent_usage->buffer == buffer) return watch->recent_usage;
    void **slot = map_slot(&watch->arena, &watch->usage_by_buffer, (void *)&buffer, sizeof buffer);
    if (!*slot) {
        struct usage *usage = ARENA_NEW(&watch->arena, struct usage, 1);
        *usage = (struct usage){.buffer = buffer, .region = (uint32_t)watch->usages.count};
        LIST_PUSH(&watch->arena, &watch->usages, usage);
        *slot = usage;
    }
    return watch->recent_usage = *slot;
}

struct phrase watch_buffer_name(const struct watch *watch, const struct buffer *buffer) {
    FOR_EACH_ITEM (argument, &watch->arguments) {
        if (argument->buffer != buffer) continue;
        const char *name =
            watch->signature ? watch->signature->parameters[argument->argument - 1].name : NULL;
        if (name && buffer->allocation && !buffer->allocation->name)
            return phrase_format("%s", name);
        return phrase_buffer(buffer, argument->argument);
    }
    return phrase_buffer(buffer, 0);
}

uint32_t watch_element_size(const struct watch *watch, const struct buffer *buffer,
                            uint32_t accessed) {
    FOR_EACH_ITEM (argument, &watch->arguments) {
        if (argument->buffer != buffer || watch->signature->language == LANGUAGE_CUDA) continue;
        uint32_t size = watch->signature->parameters[argument->argument - 1].element_size;
        if (size) return size;
    }
    return accessed;
}

uint64_t watch_variable_size(const struct watch *watch, const struct abi_variable *variable) {
    bool dynamic = variable->space == PTX_SHARED && !variable->size;
    return dynamic ? watch->launch->dynamic_shared_bytes : variable->size;
}

const struct abi_variable *watch_shared_variable_at(const struct watch *watch, uint64_t address) {
    const struct abi_variable *variables = ABI_TABLE(watch->kernel, struct abi_variable, variables);
    for (uint32_t i = 0; i < watch->kernel->variables.count; i++)
        if (variables[i].space == PTX_SHARED &&
            address - variables[i].address < watch_variable_size(watch, &variables[i]))
            return &variables[i];
    return NULL;
}

struct phrase watch_variable_name(const struct watch *watch, const struct abi_variable *variable) {
    // nvcc puts all of a function's local arrays in one variable.
    if (variable->space == PTX_LOCAL) return phrase_format("the function's local arrays");
    const char *name = abi_string(watch->kernel, variable->name);
    if (strstr(name, "_cudapy_smem") || strcmp(name, "global_smem") == 0)
        return phrase_format("a shared array");
    return phrase_variable(name);
}

struct phrase watch_element(const struct watch *watch, const struct buffer *buffer,
                            uint64_t address, uint32_t size) {
    struct phrase name = phrase_format("shared memory");
    struct span whole = {0, UINT64_MAX};
    const struct abi_variable *variable = buffer ? NULL : watch_shared_variable_at(watch, address);
    if (buffer) {
        name = watch_buffer_name(watch, buffer);
        size = watch_element_size(watch, buffer, size);
        whole = (struct span){buffer->address, buffer->address + buffer->size};
    } else if (variable) {
        name = watch_variable_name(watch, variable);
        whole = (struct span){variable->address,
                              variable->address + watch_variable_size(watch, variable)};
    }
    if (whole.end - whole.start == size) return name;
    struct span offsets = {address - whole.start, address - whole.start + size};
    return phrase_format("%s of %s", phrase_elements(offsets, size).text, name.text);
}

struct finding *watch_occur(const struct watch *watch, struct findings *findings,
                            const struct abi_site *site, struct occurrence occurrence) {
    occurrence.keys[OCCURRENCE_KEYS - 1] = site_key(site);
    occurrence.locations[0] = site_location(watch, site);
    struct finding *finding = findings_add(findings, &occurrence);
    if (!finding) return NULL;
    finding->kernel = watch->name.kernel;
    finding->ptx_line = site->location.ptx_line;
    return finding;
}
