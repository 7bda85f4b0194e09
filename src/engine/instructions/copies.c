// cp.async and its bulk forms. Each copy is made when it is issued, which PTX allows, so groups
// are always complete and waiting for them does nothing.
#include "engine/instructions/families.h"
#include "engine/instructions/mbarrier.h"
#include "engine/memory.h"
#include "engine/run/access.h"

#include <string.h>

enum { DESTINATION, SOURCE, SIZE, EXTRA };
enum { UNIT_BYTES = 16, STAGE_BYTES = 4096 };

static void run_nothing(const struct warp_call *call) {
    (void)call;
}

// How many of a lane's bytes come from the source; the rest become zeros.
static uint32_t bytes_taken(const struct warp_call *call, unsigned lane, uint32_t size) {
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

static void run_copy(const struct warp_call *call) {
    uint32_t size = call_source(call, SIZE, __builtin_ctz(call->mask)), whole = 0;
    if (size != 4 && size != 8 && size != UNIT_BYTES)
        call_fault(call, __builtin_ctz(call->mask), LAUNCH_ILLEGAL_INSTRUCTION,
                   "gives cp.async a size of %u, not 4, 8 or 16", size);
    uint8_t data[WARP_SIZE * UNIT_BYTES] = {0};
    uint64_t addresses[WARP_SIZE];
    call_addresses(call, SOURCE, addresses);
    FOR_EACH_LANE (lane, call->mask)
        whole |= (uint32_t)(bytes_taken(call, lane, size) == size) << lane;
    if (whole) call_read(call, PTX_GLOBAL, addresses, whole, size, data);
    if (whole != call->mask) read_short_sources(call, call->mask & ~whole, size, addresses, data);
    call_addresses(call, DESTINATION, addresses);
    call_write(call, PTX_SHARED, addresses, call->mask, size, data);
}

// One thread's bulk copy.
struct bulk {
    unsigned lane;
    enum ptx_space from_space, to_space;
    uint64_t from, to;
    uint32_t size;
};

static void copy_unobserved(const struct warp_call *call, struct bulk bulk) {
    uint8_t stage[STAGE_BYTES];
    for (uint64_t done = 0; done < bulk.size; done += sizeof stage) {
        size_t size = min_u64(bulk.size - done, sizeof stage);
        call_peek_or_fault(call, bulk.lane, bulk.from_space, bulk.from + done, size, stage);
        call_poke_or_fault(call, bulk.lane, bulk.to_space, bulk.to + done, size, stage);
    }
}

static void reduce_unit(const struct warp_call *call, struct bulk bulk, uint64_t address,
                        const uint8_t *unit) {
    char *place = memory_translate(call_launch(call)->memory, address, UNIT_BYTES);
    if (!place)
        call_fault(call, bulk.lane, LAUNCH_ILLEGAL_ADDRESS,
                   "reduces into %p, which is not device memory", (void *)address);
    // It is a `red` in which each lane has one element.
    size_t size = ptx_type_bits(call->site->form.types[0]) / 8, count = UNIT_BYTES / size;
    struct abi_site site = {.form = call->site->form,
                            .source_count = 2,
                            .wide_sources = size == 8 ? 2 : 0,
                            .element_bytes = size,
                            .element_count = 1};
    union abi_lanes sources[2] = {0};
    char *places[WARP_SIZE];
    for (size_t i = 0; i < count; i++) {
        places[i] = place + i * size;
        memcpy(size == 8 ? (void *)&sources[1].wide[i] : &sources[1].narrow[i], unit + i * size,
               size);
    }
    struct warp_call update = {.warp = call->warp, .site = &site, .sources = sources};
    atomic_apply(&update, (1U << count) - 1, places, false);
}

static void copy_by_units(const struct warp_call *call, struct bulk bulk, bool reduces) {
    uint8_t data[WARP_SIZE][UNIT_BYTES];
    uint64_t addresses[WARP_SIZE] = {0};
    for (uint64_t done = 0; done < bulk.size; done += UNIT_BYTES) {
        addresses[bulk.lane] = bulk.from + done;
        call_read(call, bulk.from_space, addresses, 1U << bulk.lane, UNIT_BYTES, data);
        addresses[bulk.lane] = bulk.to + done;
        if (reduces)
            reduce_unit(call, bulk, bulk.to + done, data[bulk.lane]);
        else
            call_write(call, bulk.to_space, addresses, 1U << bulk.lane, UNIT_BYTES, data);
    }
}

static void run_bulk_copy(const struct warp_call *call) {
    const struct ptx_form *form = &call->site->form;
    bool reduces = ptx_has(form, PTX_MOD_REDUCE);
    struct bulk bulk = {.from_space = ptx_has(form, PTX_MOD_GLOBAL) ? PTX_GLOBAL : PTX_SHARED,
                        .to_space = form->space};
    FOR_EACH_LANE (lane, call->mask) {
        bulk.lane = lane;
        bulk.from = call_source(call, SOURCE, lane);
        bulk.to = call_source(call, DESTINATION, lane);
        bulk.size = call_source(call, SIZE, lane);
        for (unsigned source = DESTINATION; source <= SIZE; source++)
            call_require_alignment(call, lane, call_source(call, source, lane), UNIT_BYTES);
        if (reduces || call_launch(call)->observer)
            copy_by_units(call, bulk, reduces);
        else
            copy_unobserved(call, bulk);
        if (ptx_has(form, PTX_MOD_MBARRIER_COMPLETE_TX_BYTES))
            mbarrier_complete_copy(call, lane, call_source(call, EXTRA, lane), bulk.size);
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
    if (ptx_has(form, PTX_MOD_REDUCE) &&
        (form->space != PTX_GLOBAL || ptx_type_bits(form->types[0]) < 16))
        return NULL;
    return ptx_has(form, PTX_MOD_BULK) ? run_bulk_copy : run_copy;
}
