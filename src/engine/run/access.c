// Accesses in full generality: any space for each lane, faults, and observers.
#include "engine/run/access.h"
#include "engine/memory.h"
#include "engine/run/job.h"

#include <emmintrin.h>

char *access_translate_registered(const struct abi_block *abi, uint64_t address, uint64_t size) {
    const struct block *block = (const struct block *)abi;
    return memory_translate(block->job->launch->memory, address, size);
}

static char *translate(const struct block *block, enum ptx_space space, uint64_t address,
                       uint64_t size, bool writes) {
    const struct launch *launch = block->job->launch;
    if (space == PTX_PARAM)
        return !writes && address + size <= launch->argument_bytes
                   ? (char *)launch->arguments + address
                   : NULL;
    return access_translate(&block->abi, space, address, size);
}

// In one piece up to 16 bytes: a flag and its value are often published together.
static void copy_whole(void *to, const void *from, size_t size) {
    switch (size) {
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    case 16: _mm_storeu_si128(to, _mm_loadu_si128(from)); break;
    default: memcpy(to, from, size);
    }
}

static bool move_local(const struct warp *warp, unsigned lane, uint64_t address, size_t size,
                       char *data, bool writes) {
    if (address + size > warp->block->abi.local_bytes) return false;
    for (size_t piece; size; size -= piece, data += piece, address += piece) {
        piece = min_u64(size, 4 - address % 4);
        char *place = warp->state->local + abi_local_offset(address, lane);
        copy_whole(writes ? place : data, writes ? data : place, piece);
    }
    return true;
}

static bool move(const struct warp *warp, const struct block *owner, unsigned lane,
                 enum ptx_space space, uint64_t address, size_t size, void *data, bool writes) {
    if (space == PTX_LOCAL) return move_local(warp, lane, address, size, data, writes);
    char *host = translate(owner, space, address, size, writes);
    if (host) copy_whole(writes ? host : data, writes ? data : host, size);
    return host != NULL;
}

static uint64_t address_within(enum ptx_space space, uint64_t address) {
    return window_of(space) ? address % WINDOW_BYTES : address;
}

static bool move_unseen(const struct warp_call *call, unsigned lane, enum ptx_space space,
                        uint64_t address, size_t size, void *data, bool writes) {
    if (space == PTX_GENERIC) space = space_of_generic(address);
    const struct block *own = call->warp->block, *owner = own;
    address = address_within(space, address);
    if (space == PTX_SHARED)
        owner = cluster_owner(call, lane, address = cluster_relative(own, address));
    return move(call->warp, owner, lane, space, owner == own ? address : address % RANK_BYTES, size,
                data, writes);
}

bool call_peek(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
               size_t size, void *data) {
    return move_unseen(call, lane, space, address, size, data, false);
}

bool call_poke(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
               size_t size, const void *data) {
    return move_unseen(call, lane, space, address, size, (void *)data, true);
}

uint32_t access_show(const struct warp_call *call, const struct warp_access *access) {
    const struct block *block = call->warp->block;
    if (!block->observer->access || call->site->internal) return access->mask;
    return block->observer->access(block->watch, access) & access->mask;
}

// A lane's local words do not lie side by side, so each lane updates a copy.
static void update_local(const struct warp_call *call, const struct warp_access *access,
                         uint32_t mask) {
    _Alignas(16) char copy[ABI_MAX_ACCESS_BYTES];
    char *places[WARP_SIZE];
    FOR_EACH_LANE (lane, mask) {
        uint64_t address = access->addresses[lane];
        if (address % access->size ||
            !move_local(call->warp, lane, address, access->size, copy, false))
            access_fault(call, lane, ACCESS_ATOMIC, PTX_LOCAL, address, access->size);
        places[lane] = copy;
        atomic_apply(call, 1U << lane, places, true);
        move_local(call->warp, lane, address, access->size, copy, true);
    }
}

static void update(const struct warp_call *call, const struct block *owner,
                   const struct warp_access *access, uint32_t mask) {
    const struct block *block = call->warp->block;
    FOR_EACH_LANE (lane, access->mask & ~mask)
        for (unsigned i = 0; i < call->site->result_count; i++) call_set_result(call, i, lane, 0);
    if (access->space == PTX_LOCAL) {
        update_local(call, access, mask);
        return;
    }
    char *places[WARP_SIZE];
    FOR_EACH_LANE (lane, mask) {
        uint64_t address = access->addresses[lane];
        places[lane] = translate(owner, access->space, address, access->size, true);
        if (!places[lane] || address % access->size)
            access_fault(call, lane, ACCESS_ATOMIC, access->space, address, access->size);
    }
    uint32_t wrote = mask ? atomic_apply(call, mask, places, access->space == PTX_SHARED) : 0;
    if (block->observer->atomic_done) block->observer->atomic_done(block->watch, access, wrote);
}

// Returns the lanes that lie outside shared memory and the device's range, or are misaligned.
static inline __attribute__((always_inline)) uint32_t
move_plain(const struct abi_block *abi, enum ptx_space space, const uint64_t *addresses,
           uint32_t mask, uint32_t size, uint8_t *data, bool writes) {
    uint32_t left = 0;
    FOR_EACH_STORING_LANE (lane, mask, size) {
        char *host = access_translate(abi, space, addresses[lane], size);
        uint8_t *own = data + (size_t)lane * size;
        if (!host || addresses[lane] & (size - 1))
            left |= 1U << lane;
        else
            copy_whole(writes ? (void *)host : own, writes ? (void *)own : host, size);
    }
    return left;
}

// Asynchronous copies and matrices move 16 bytes a lane, which gets code of its own.
static uint32_t move_widest(const struct abi_block *abi, const struct warp_access *access,
                            uint32_t mask, uint8_t *data) {
    enum { WIDEST = 16 };
    const uint64_t *addresses = access->addresses;
    bool writes = access->kind == ACCESS_STORE;
    if (access->size != WIDEST) return mask;
    if (access->space == PTX_SHARED)
        return writes ? move_plain(abi, PTX_SHARED, addresses, mask, WIDEST, data, true)
                      : move_plain(abi, PTX_SHARED, addresses, mask, WIDEST, data, false);
    if (access->space != PTX_GLOBAL) return mask;
    return move_plain(abi, PTX_GLOBAL, addresses, mask, WIDEST, data, writes);
}

static void perform_in_space(const struct warp_call *call, const struct block *owner,
                             const struct warp_access *access, uint8_t *data) {
    uint32_t allowed = access_show(call, access), size = access->size;
    if (access->kind == ACCESS_ATOMIC) {
        update(call, owner, access, allowed);
        return;
    }
    bool writes = access->kind == ACCESS_STORE;
    FOR_EACH_LANE (lane, writes ? 0 : access->mask & ~allowed) memset(data + lane * size, 0, size);
    uint32_t faulty = 0;
    FOR_EACH_STORING_LANE (lane, move_widest(&owner->abi, access, allowed, data), size) {
        uint64_t address = access->addresses[lane];
        if (address & (size - 1) || !move(call->warp, owner, lane, access->space, address, size,
                                          data + lane * size, writes))
            faulty |= 1U << lane;
    }
    FOR_EACH_LANE (lane, faulty)
        access_fault(call, lane, access->kind, access->space, access->addresses[lane], size);
}

// Takes an access one space, and one block of a cluster, at a time.
// Narrows a shared access to the lanes that reach the same block of the cluster as its first.
static const struct block *keep_one_block(const struct warp_call *call, struct warp_access *access,
                                          uint64_t *addresses) {
    const struct block *own = call->warp->block;
    if (ptx_class_of(&call->site->form) != PTX_CLASS_MEMORY)
        FOR_EACH_LANE (lane, access->mask) addresses[lane] = cluster_relative(own, addresses[lane]);
    const struct block *owner =
        cluster_owner(call, first_lane(access->mask), addresses[first_lane(access->mask)]);
    FOR_EACH_LANE (lane, access->mask)
        if (cluster_owner(call, lane, addresses[lane]) != owner) access->mask &= ~(1U << lane);
    if (owner == own) return own;
    FOR_EACH_LANE (lane, access->mask) addresses[lane] %= RANK_BYTES;
    access->owner = owner->watch;
    return owner;
}

static void perform(const struct warp_call *call, struct warp_access access, uint8_t *data) {
    const uint64_t *given = access.addresses;
    uint64_t addresses[WARP_SIZE];
    bool generic = access.space == PTX_GENERIC;
    access.site = call->site;
    access.warp = call->warp->index;
    access.addresses = addresses;
    access.stored = access.kind == ACCESS_STORE ? data : NULL;
    for (uint32_t left = access.mask; left; left &= ~access.mask) {
        if (generic) access.space = space_of_generic(given[first_lane(left)]);
        uint64_t kept = address_within(access.space, UINT64_MAX), apart = 0;
        uint64_t first = given[first_lane(left)];
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            addresses[lane] = given[lane] & kept;
            apart |= given[lane] ^ first;
        }
        access.mask = left;
        FOR_EACH_LANE (lane, generic && apart >= WINDOW_BYTES ? left : 0)
            if (space_of_generic(given[lane]) != access.space) access.mask &= ~(1U << lane);
        const struct block *owner = call->warp->block;
        access.owner = NULL;
        if (access.space == PTX_SHARED && owner->job->cluster_blocks > 1)
            owner = keep_one_block(call, &access, addresses);
        perform_in_space(call, owner, &access, data);
    }
}

void call_read(const struct warp_call *call, enum ptx_space space, const uint64_t *addresses,
               uint32_t mask, uint32_t size, void *data) {
    perform(call,
            (struct warp_access){.mask = mask,
                                 .kind = ACCESS_LOAD,
                                 .space = space,
                                 .size = size,
                                 .addresses = addresses},
            data);
}

void call_write(const struct warp_call *call, enum ptx_space space, const uint64_t *addresses,
                uint32_t mask, uint32_t size, const void *data) {
    perform(call,
            (struct warp_access){.mask = mask,
                                 .kind = ACCESS_STORE,
                                 .space = space,
                                 .size = size,
                                 .addresses = addresses},
            (uint8_t *)data);
}

void access_pack(const struct abi_site *site, const union abi_lanes *values, uint8_t *bytes) {
    size_t element = site->element_bytes, count = site->element_count;
    for (size_t i = 0; i < count; i++)
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {
            uint8_t *to = bytes + (lane * count + i) * element;
            if (element == 8) memcpy(to, &values[i].wide[lane], 8);
            if (element == 4) memcpy(to, &values[i].narrow[lane], 4);
            if (element == 2) memcpy(to, &values[i].narrow[lane], 2);
            if (element == 1) memcpy(to, &values[i].narrow[lane], 1);
        }
}

void access_unpack(const struct abi_site *site, const uint8_t *bytes, union abi_lanes *values) {
    size_t element = site->element_bytes, count = site->element_count;
    for (size_t i = 0; i < count; i++)
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {
            const uint8_t *from = bytes + (lane * count + i) * element;
            if (element == 8) memcpy(&values[i].wide[lane], from, 8);
            if (element == 4) memcpy(&values[i].narrow[lane], from, 4);
            if (element == 2) values[i].narrow[lane] = from[0] | (uint32_t)from[1] << 8;
            if (element == 1) values[i].narrow[lane] = from[0];
        }
}

void access_any(const struct warp_call *call, const uint64_t *addresses) {
    const struct abi_site *site = call->site;
    unsigned count = site->element_count;
    struct lane_bytes data, unwritten;
    struct warp_access access = {.mask = call->mask,
                                 .kind = access_kind_of(site),
                                 .space = site->form.space,
                                 .size = site->element_bytes * count,
                                 .addresses = addresses,
                                 .unwritten = access_has_shadows(site) ? unwritten.bytes : NULL};
    if (access.kind == ACCESS_STORE) {
        access_pack(site, call->sources + 1, data.bytes);
        if (access.unwritten) access_pack(site, call->sources + 1 + count, unwritten.bytes);
    } else if (access.unwritten) {
        memset(unwritten.bytes, 0, WARP_SIZE * access.size);
    }
    perform(call, access, data.bytes);
    if (access.kind != ACCESS_LOAD) return;
    access_unpack(site, data.bytes, call->results);
    if (access.unwritten) access_unpack(site, unwritten.bytes, call->results + count);
}
