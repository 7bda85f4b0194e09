// cp.async and its bulk forms. Each copy is made when it is issued, which PTX allows, so groups
// are always complete and waiting for them does nothing.
#include "engine/instructions/bulk.h"
#include "engine/instructions/families.h"
#include "engine/instructions/half.h"
#include "engine/instructions/mbarrier.h"
#include "engine/memory.h"
#include "engine/run/access.h"

#include <string.h>

enum { DESTINATION, SOURCE, SIZE, EXTRA };
enum { UNIT_BYTES = 16, STAGE_BYTES = 4096 };

void run_nothing(const struct warp_call *call) {
    (void)call;
}

// How many of a lane's bytes come from the source; the rest become zeros.
INLINED uint32_t bytes_taken(const struct warp_call *call, unsigned lane, uint32_t size) {
    const struct abi_site *site = call->site;
    if (site->source_count == EXTRA) return size;
    uint32_t extra = call_source(call, EXTRA, lane);
    if (site->form.types[0] == PTX_PRED) return extra ? 0 : size;
    return min_u64(extra, size);
}

// In aligned pieces, the largest first, so that an observer sees just the bytes that are taken.
static void read_short_sources(const struct warp_call *call, uint32_t mask, uint32_t size,
                               uint64_t *addresses, uint8_t *data) {
    uint8_t pieces[WARP_SIZE * UNIT_BYTES];
    FOR_EACH_LANE (lane, mask) memset(data + lane * size, 0, size);
    for (uint32_t piece = size / 2; piece; piece /= 2) {
        uint32_t lanes = 0;
        FOR_EACH_LANE (lane, mask)
            lanes |= (uint32_t)((bytes_taken(call, lane, size) & piece) != 0) << lane;
        if (lanes) call_read(call, PTX_GLOBAL, addresses, lanes, piece, pieces);
        FOR_EACH_LANE (lane, lanes) {
            uint32_t before = bytes_taken(call, lane, size) / (2 * piece) * (2 * piece);
            memcpy(data + lane * size + before, pieces + lane * piece, piece);
            addresses[lane] += piece;
        }
    }
}

// Straight from the device's memory to the block's own. Returns the lanes that go anywhere else, or
// are out of line.
INLINED uint32_t copy_unobserved(const struct warp_call *call, uint32_t mask, uint32_t size) {
    const struct block *block = call->warp->block;
    struct abi_global_range global = block->abi.global;
    char *shared = block->abi.shared;
    uint64_t room = block->abi.shared_bytes & -(uint64_t)size, from[WARP_SIZE], to[WARP_SIZE];
    uint32_t shift = cluster_relative(block, 0), left = 0;
    call_addresses(call, SOURCE, from);
    call_addresses(call, DESTINATION, to);
    FOR_EACH_LANE (lane, mask) {
        uint64_t host = abi_global_translate(&global, from[lane]);
        uint32_t offset = to[lane] + shift;
        if (host - global.start < global.length && offset < room && !((host | offset) % size))
            memcpy(shared + offset, (const void *)host, size);
        else
            left |= 1U << lane;
    }
    return left;
}

static void run_copy(const struct warp_call *call) {
    uint32_t size = call_source(call, SIZE, __builtin_ctz(call->mask));
    if (size != 4 && size != 8 && size != UNIT_BYTES)
        call_fault(call, __builtin_ctz(call->mask), LAUNCH_ILLEGAL_INSTRUCTION,
                   "gives cp.async a size of %u, not 4, 8 or 16", size);
    uint32_t partial = 0;
    FOR_EACH_LANE (lane, call->site->source_count > EXTRA ? call->mask : 0)
        partial |= (uint32_t)(bytes_taken(call, lane, size) != size) << lane;
    uint32_t whole = call->mask & ~partial;
    if (!call_is_watched(call))
        whole = size == 4   ? copy_unobserved(call, whole, 4)
                : size == 8 ? copy_unobserved(call, whole, 8)
                            : copy_unobserved(call, whole, UNIT_BYTES);
    if (!(whole | partial)) return;
    uint8_t data[WARP_SIZE * UNIT_BYTES] = {0};
    uint64_t addresses[WARP_SIZE];
    call_addresses(call, SOURCE, addresses);
    if (whole) call_read(call, PTX_GLOBAL, addresses, whole, size, data);
    if (partial) read_short_sources(call, partial, size, addresses, data);
    call_addresses(call, DESTINATION, addresses);
    call_write(call, PTX_SHARED, addresses, whole | partial, size, data);
}

static void reduce(const struct warp_call *call, unsigned lane, enum ptx_space space,
                   uint64_t address, uint32_t bytes, enum ptx_type type, const uint8_t *piece) {
    uint64_t addresses[WARP_SIZE] = {0};
    _Alignas(BULK_UNIT_BYTES) char copy[BULK_UNIT_BYTES], *place = copy;
    addresses[lane] = address;
    if (space == PTX_SHARED)
        call_peek_or_fault(call, lane, space, address, bytes, copy);
    else if (!call_show_access(call, (struct warp_access){.mask = 1U << lane,
                                                          .kind = ACCESS_ATOMIC,
                                                          .space = space,
                                                          .size = bytes,
                                                          .addresses = addresses}))
        return;
    else if (!(place = memory_translate(call_launch(call)->memory, address, bytes)))
        call_fault(call, lane, LAUNCH_ILLEGAL_ADDRESS,
                   "reduces into %p, which is not device memory", (void *)address);
    // It is a `red` in which each lane has one element.
    size_t size = ptx_type_bits(type) / 8, count = bytes / size;
    struct abi_site site = {.form = call->site->form,
                            .source_count = 2,
                            .wide_sources = size == 8 ? 2 : 0,
                            .element_bytes = size,
                            .element_count = 1};
    site.form.types[0] = type == PTX_TF32 ? PTX_F32 : type;
    if (type == PTX_F32) site.form.modifiers[COUNT_OF(site.form.modifiers) - 1] = PTX_MOD_NOFTZ;
    union abi_lanes sources[2] = {0};
    char *places[WARP_SIZE];
    for (size_t i = 0; i < count; i++) {
        places[i] = place + i * size;
        memcpy(size == 8 ? (void *)&sources[1].wide[i] : &sources[1].narrow[i], piece + i * size,
               size);
    }
    struct warp_call update = {.warp = call->warp, .site = &site, .sources = sources};
    atomic_apply(&update, (1U << count) - 1, places, false);
    if (space == PTX_SHARED) call_poke_or_fault(call, lane, space, address, bytes, copy);
}

void bulk_read(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
               uint32_t size, void *piece) {
    if (!call_is_watched(call)) {
        call_peek_or_fault(call, lane, space, address, size, piece);
        return;
    }
    uint8_t data[WARP_SIZE * BULK_UNIT_BYTES];
    uint64_t addresses[WARP_SIZE] = {0};
    addresses[lane] = address;
    call_read(call, space, addresses, 1U << lane, size, data);
    memcpy(piece, data + lane * size, size);
}

void bulk_write(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
                uint32_t size, enum ptx_type type, const void *piece) {
    if (ptx_has(&call->site->form, PTX_MOD_REDUCE)) {
        reduce(call, lane, space, address, size, type, piece);
    } else if (!call_is_watched(call)) {
        call_poke_or_fault(call, lane, space, address, size, piece);
    } else {
        uint8_t data[WARP_SIZE * BULK_UNIT_BYTES];
        uint64_t addresses[WARP_SIZE] = {0};
        addresses[lane] = address;
        memcpy(data + lane * size, piece, size);
        call_write(call, space, addresses, 1U << lane, size, data);
    }
}

uint32_t bulk_receivers(const struct warp_call *call, unsigned lane) {
    if (!ptx_has(&call->site->form, PTX_MOD_MULTICAST_CLUSTER)) return 1;
    return (uint16_t)call_source(call, call->site->source_count - 1, lane);
}

uint64_t bulk_in_receiver(const struct warp_call *call, uint64_t address, unsigned rank) {
    return ptx_has(&call->site->form, PTX_MOD_MULTICAST_CLUSTER)
               ? call_in_block(call, address, rank)
               : address;
}

static void run_bulk_copy(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    enum ptx_space from_space = ptx_has(form, PTX_MOD_GLOBAL) ? PTX_GLOBAL : PTX_SHARED;
    uint32_t step =
        ptx_has(form, PTX_MOD_REDUCE) || call_is_watched(call) ? BULK_UNIT_BYTES : STAGE_BYTES;
    FOR_EACH_LANE (lane, call->mask) {
        for (unsigned source = DESTINATION; source <= SIZE; source++)
            call_require_alignment(call, lane, call_source(call, source, lane), BULK_UNIT_BYTES);
        uint32_t size = call_source(call, SIZE, lane);
        FOR_EACH_LANE (rank, bulk_receivers(call, lane)) {
            uint64_t to = bulk_in_receiver(call, call_source(call, DESTINATION, lane), rank);
            uint8_t stage[STAGE_BYTES];
            for (uint64_t done = 0; done < size; done += step) {
                uint32_t bytes = min_u64(size - done, step);
                bulk_read(call, lane, from_space, call_source(call, SOURCE, lane) + done, bytes,
                          stage);
                bulk_write(call, lane, form->space, to + done, bytes, form->types[0], stage);
            }
            if (ptx_has(form, PTX_MOD_MBARRIER_COMPLETE_TX_BYTES))
                mbarrier_complete_copy(
                    call, lane, bulk_in_receiver(call, call_source(call, EXTRA, lane), rank), size);
        }
    }
}

instruction_handler *copy_handler_for(const struct abi_site *site) {
    const struct ptx_form *form = &site->form;
    if (ptx_has(form, PTX_MOD_COMMIT_GROUP) || ptx_has(form, PTX_MOD_WAIT_GROUP) ||
        ptx_has(form, PTX_MOD_WAIT_ALL) || ptx_has(form, PTX_MOD_PREFETCH))
        return run_nothing;
    if (site->source_count < EXTRA + (unsigned)ptx_has(form, PTX_MOD_MBARRIER_COMPLETE_TX_BYTES) ||
        ptx_has(form, PTX_MOD_MASK))
        return NULL;
    if (ptx_has(form, PTX_MOD_REDUCE) && ptx_type_bits(form->types[0]) < 16) return NULL;
    return ptx_has(form, PTX_MOD_BULK) ? run_bulk_copy : run_copy;
}
