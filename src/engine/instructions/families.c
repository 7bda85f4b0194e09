// Finds the C function that runs an instruction, and holds what those functions have in common.
#include "engine/instructions/families.h"
#include "engine/run/access.h"

#include <inttypes.h>

instruction_handler *instruction_handler_for(const struct abi_site *site, void *notes) {
    const struct ptx_form *form = &site->form;
    switch (form->opcode) {
    case PTX_OP_PRINTF:
    case PTX_OP_ASSERTFAIL: return print_handler_for(site);
    case PTX_OP_MALLOC:
    case PTX_OP_FREE: return heap_handler_for(site);
    case PTX_OP_MATCH:
    case PTX_OP_REDUX:
    case PTX_OP_ELECT: return collective_handler_for(site);
    case PTX_OP_MBARRIER: return mbarrier_handler_for(site);
    case PTX_OP_TENSORMAP: return tensor_handler_for(site);
    case PTX_OP_WGMMA: return warpgroup_handler_for(site, notes);
    case PTX_OP_CP:
        if (ptx_has(form, PTX_MOD_TENSOR)) return tensor_handler_for(site);
        return ptx_has(form, PTX_MOD_MBARRIER) ? mbarrier_handler_for(site)
                                               : copy_handler_for(site);
    case PTX_OP_WMMA:
        return ptx_has(form, PTX_MOD_MMA) ? multiply_handler_for(site, notes)
                                          : FOR_THIS_CPU(fragment_handler_for)(site, notes);
    case PTX_OP_MMA:
        return ptx_has(form, PTX_MOD_SP) || ptx_has(form, PTX_MOD_SP_ORDERED_METADATA)
                   ? sparse_handler_for(site)
                   : multiply_handler_for(site, notes);
    case PTX_OP_LDMATRIX:
    case PTX_OP_STMATRIX:
    case PTX_OP_MOVMATRIX: return FOR_THIS_CPU(fragment_handler_for)(site, notes);
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_TXQ:
    case PTX_OP_SUQ: return texture_handler_for(site, notes);
    case PTX_OP_SULD:
    case PTX_OP_SUST:
    case PTX_OP_SURED: return surface_handler_for(site, notes);
    default: return NULL;
    }
}

static _Noreturn void fault_at(const struct warp_call *call, unsigned lane, const char *verb,
                               uint64_t address, size_t size) {
    call_fault(call, lane, LAUNCH_ILLEGAL_ADDRESS,
               "%s %zu bytes at 0x%" PRIx64 " in %s, outside the memory that it may use", verb,
               size, address, ptx_form_name(&call->site->form).text);
}

void call_peek_or_fault(const struct warp_call *call, unsigned lane, enum ptx_space space,
                        uint64_t address, size_t size, void *data) {
    if (!call_peek(call, lane, space, address, size, data))
        fault_at(call, lane, "loads", address, size);
}

void call_poke_or_fault(const struct warp_call *call, unsigned lane, enum ptx_space space,
                        uint64_t address, size_t size, const void *data) {
    if (!call_poke(call, lane, space, address, size, data))
        fault_at(call, lane, "stores", address, size);
}

uint8_t *call_unobserved_range(const struct warp_call *call, enum ptx_space space, uint64_t address,
                               uint64_t size) {
    const struct block *block = call->warp->block;
    if (space == PTX_GENERIC) space = space_of_generic(address);
    if (block->watch || (space != PTX_GLOBAL && space != PTX_SHARED)) return NULL;
    if (space == PTX_SHARED) address = cluster_relative(block, address);
    return (uint8_t *)access_translate(&block->abi, space, address, size);
}

bool call_is_watched(const struct warp_call *call) {
    return call->warp->block->watch;
}

uint32_t call_show_access(const struct warp_call *call, struct warp_access access) {
    access.site = call->site;
    access.warp = call->warp->index;
    return access_show(call, &access);
}

bool call_show_stray(const struct warp_call *call, struct surface_stray stray) {
    const struct block *block = call->warp->block;
    stray.site = call->site;
    stray.warp = call->warp->index;
    return block->observer->strayed && block->observer->strayed(block->watch, &stray);
}

void call_require_alignment(const struct warp_call *call, unsigned lane, uint64_t address,
                            unsigned alignment) {
    if (address % alignment)
        call_fault(call, lane, LAUNCH_MISALIGNED_ADDRESS,
                   "gives 0x%" PRIx64 " to %s, which needs a multiple of %u", address,
                   ptx_form_name(&call->site->form).text, alignment);
}

void call_addresses(const struct warp_call *call, unsigned source, uint64_t addresses[WARP_SIZE]) {
    const union abi_lanes *values = &call->sources[source];
    if (call->site->wide_sources >> source & 1)
        memcpy(addresses, values->wide, sizeof values->wide);
    else
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = values->narrow[lane];
}
