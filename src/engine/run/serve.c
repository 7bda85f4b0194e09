// What the fast tier asks of the engine, for a gang of threads: see struct abi_request.
#include "engine/instructions/services.h"
#include "engine/late_sums.h"
#include "engine/memory.h"
#include "engine/run/access.h"
#include "engine/run/job.h"

// The part of a gang that lies in one warp.
struct gang_slice {
    struct warp_call call;
    unsigned first, count; // among the gang's threads
    unsigned first_lane;   // in the warp
};

static uint64_t term_of(struct abi_address_term term, unsigned thread, uint64_t base) {
    return base + (thread & (term.span - 1)) * (uint64_t)term.stride;
}

static void find_addresses(const struct abi_request *request, const struct gang_slice *slice,
                           uint64_t *addresses) {
    const struct abi_gang_site *gang = &slice->call.site->gang;
    addresses += slice->first_lane;
    for (unsigned i = 0; i < slice->count; i++) addresses[i] = gang->constant;
    for (unsigned t = 0; t < COUNT_OF(gang->terms); t++) {
        unsigned shift = gang->terms[t].span ? first_lane(gang->terms[t].span) : 0;
        for (unsigned i = 0, thread = slice->first; gang->terms[t].span && i < slice->count;
             i++, thread++)
            addresses[i] += term_of(gang->terms[t], thread, request->terms[t][thread >> shift]);
    }
    unsigned shift = gang->scale ? first_lane(gang->index.span) : 0;
    for (unsigned i = 0, thread = slice->first; gang->scale && i < slice->count; i++, thread++) {
        uint32_t index = (uint32_t)term_of(gang->index, thread, request->indices[thread >> shift]);
        addresses[i] +=
            (gang->is_signed ? (uint64_t)(int32_t)index : index) * (uint64_t)gang->scale;
    }
}

static int32_t offset_in_range(const struct warp_call *call, unsigned lane, uint64_t address) {
    struct block *block = call->warp->block;
    const struct abi_site *site = call->site;
    enum ptx_space space = window_of(site->form.space) ? site->form.space : PTX_GLOBAL;
    uint32_t size = site->element_bytes * site->element_count;
    uint64_t limit =
        space == PTX_LOCAL ? block->abi.local_bytes : block->job->launch->argument_bytes;
    char *host = space == PTX_SHARED || space == PTX_GLOBAL
                     ? access_translate(&block->abi, space, address, size)
                     : NULL;
    bool is_inside = space == PTX_SHARED || space == PTX_GLOBAL
                         ? host != NULL
                         : address < limit && size <= limit - address;
    if (!is_inside || address % size)
        access_fault(call, lane, access_kind_of(site), space, address, size);
    if (space != PTX_GLOBAL) return (int32_t)address;
    struct abi_global_range now = memory_range(block->job->launch->memory);
    int64_t offset = (int64_t)((uintptr_t)host - block->abi.global.start);
    if ((uintptr_t)host - now.start < now.length && offset == (int32_t)offset)
        return (int32_t)offset;
    struct error error;
    error_set(&error, "uses memory that was registered or allocated while it ran");
    error_help(&error, "do that before the launch, or set HEDDLE_FORM=general");
    block_fail(block, LAUNCH_UNSUPPORTED, &site->location, &error);
}

static bool is_on(const struct abi_request *request, unsigned thread) {
    return request->masks[thread / WARP_SIZE] >> thread % WARP_SIZE & 1;
}

// The first thread that is on in the group from `first`; or its end.
static unsigned first_on(const struct abi_request *request, unsigned first, unsigned span) {
    unsigned thread = first;
    while (thread < first + span && !is_on(request, thread)) thread++;
    return thread;
}

static union abi_lanes *operand_of(const struct abi_site *site, union abi_lanes *operands,
                                   unsigned thread, unsigned operand) {
    return operands + thread / WARP_SIZE * (site->source_count + site->result_count) + operand;
}

// The code reads a group's result from its first thread, which may be off.
static void fill_groups(struct abi_request *request, const struct abi_site *site,
                        union abi_lanes *operands) {
    const struct abi_gang_site *gang = &site->gang;
    unsigned span = gang->result_span, lane = request->first_thread % WARP_SIZE;
    for (unsigned first = 0; span && first < gang->threads; first += span) {
        unsigned on = first_on(request, first, span);
        if (gang->only_locates)
            request->offsets[first] =
                on < first + span
                    ? request->offsets[on] - (int32_t)(on - first) * gang->result_stride
                    : 0;
        for (unsigned i = 0; on > first && on < first + span && i < site->result_count; i++) {
            union abi_lanes *to = operand_of(site, operands, first, site->source_count + i),
                            *from = operand_of(site, operands, on, site->source_count + i);
            if (site->wide_results >> i & 1)
                to->wide[(lane + first) % WARP_SIZE] = from->wide[(lane + on) % WARP_SIZE];
            else
                to->narrow[(lane + first) % WARP_SIZE] = from->narrow[(lane + on) % WARP_SIZE];
        }
    }
}

static void serve_slice(struct block *block, const struct gang_slice *slice,
                        union abi_lanes *operands) {
    const struct warp_call *call = &slice->call;
    const struct abi_site *site = call->site;
    struct abi_warp *state = call->warp->state;
    enum ptx_class class = ptx_class_of(&site->form);
    if (class == PTX_CLASS_MEMORY) find_addresses(&block->abi.request, slice, operands->wide);
    if (site->gang.only_locates) {
        FOR_EACH_LANE (lane, call->mask)
            block->abi.request.offsets[slice->first + lane - slice->first_lane] =
                offset_in_range(call, lane, operands->wide[lane]);
    } else if (class == PTX_CLASS_MEMORY) {
        block->abi.helpers.access(state, site, call->mask, operands, 0, 1);
    } else if (class == PTX_CLASS_WARP) {
        collective_arrive(state, site, call->mask, operands);
    } else {
        block_hand_over(call->warp, site, call->mask);
    }
}

const struct abi_texture *serve_texture(struct abi_block *abi, uint64_t handle) {
    static const struct abi_texture none;
    const struct texture *texture =
        services_find_texture(((struct block *)abi)->job->launch->services, handle);
    return texture && !texture->is_surface ? &texture->plain : &none;
}

void serve_warp(struct abi_block *abi, const struct abi_site *site, uint32_t mask,
                union abi_lanes *operands, uint32_t first_thread, uint32_t site_number) {
    struct block *block = (struct block *)abi;
    struct launch_account *account = block->job->launch->account;
    if (!mask) return;
    if (account) account_add(account, CAUSE_INSTRUCTION, &site->location, site);
    const struct site_plan *plans = block->running->plans, *plan = &plans[site_number];
    plan->handler(&(struct warp_call){&block->warps[first_thread / WARP_SIZE], site, mask, operands,
                                      operands + site->source_count, plan->notes});
}

void serve_gang(struct abi_block *abi, const struct abi_site *site, union abi_lanes *operands) {
    struct block *block = (struct block *)abi;
    if (site->form.opcode == PTX_OP_CUT) block_report_interrupt(block, &site->location);
    struct abi_request *request = &abi->request;
    struct launch_account *account = block->job->launch->account;
    enum ptx_class class = ptx_class_of(&site->form);
    if (class == PTX_CLASS_MEMORY) late_sums_replay(abi); // they may be to the same place
    for (unsigned first = 0; first < site->gang.threads; first += WARP_SIZE) {
        unsigned thread = request->first_thread + first, lane = thread % WARP_SIZE;
        uint32_t mask = request->masks[first / WARP_SIZE] << lane;
        if (!mask) continue;
        struct gang_slice slice = {
            {.warp = &block->warps[thread / WARP_SIZE], .site = site, .mask = mask},
            first,
            (unsigned)min_u64(site->gang.threads, WARP_SIZE),
            lane};
        if (account && class == PTX_CLASS_MEMORY)
            account_add(account, CAUSE_ACCESS, &site->location, site);
        if (account && class == PTX_CLASS_WARP)
            account_add(account, CAUSE_INSTRUCTION, &site->location, site);
        serve_slice(block, &slice, operand_of(site, operands, first, 0));
    }
    fill_groups(request, site, operands);
}
