// Gathers, scatters and atomics whose lanes all fall in one stretch of shared or global memory.
//
// One test of the lowest and highest address then covers the warp, and lanes that turn out to be
// side by side, or all alike, are moved as a whole. The loops are written for the C compiler to
// vectorise, once for each instruction set. Anything else goes to access_any.
#include "engine/run/access.h"

#define INLINE static inline __attribute__((always_inline))
#define EACH_LANE(lane) for (unsigned lane = 0; (lane) < WARP_SIZE; (lane)++) // NOLINT

struct stretch {
    uint64_t start;
    uint32_t last;                            // the largest offset
    uint32_t joined;                          // the offsets' bits together
    _Alignas(64) uint32_t offsets[WARP_SIZE]; // zero for lanes that are off
    _Alignas(64) uint32_t on[WARP_SIZE];      // all ones for lanes that are on
};

#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
static const uint32_t lane_bits[WARP_SIZE] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                              FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                              FOUR_BITS(24), FOUR_BITS(28)};

INLINE bool measure_indices(struct stretch *stretch, const uint32_t *indices, uint32_t mask,
                            uint64_t base, int64_t scale) {
    int32_t first = (int32_t)indices[first_lane(mask)], low = first, high = first;
    EACH_LANE (lane) {
        int32_t index =
            (int32_t)((indices[lane] & stretch->on[lane]) | ((uint32_t)first & ~stretch->on[lane]));
        low = index < low ? index : low;
        high = index > high ? index : high;
    }
    uint64_t span = (uint64_t)((int64_t)high - low) * (uint64_t)scale;
    if (scale <= 0 || scale > INT32_MAX || span > INT32_MAX) return false;
    uint32_t joined = 0;
    EACH_LANE (lane) {
        stretch->offsets[lane] =
            (indices[lane] - (uint32_t)low) * (uint32_t)scale & stretch->on[lane];
        joined |= stretch->offsets[lane];
    }
    stretch->start = base + (uint64_t)(low * scale);
    stretch->last = (uint32_t)span;
    stretch->joined = joined;
    return true;
}

INLINE bool measure(struct stretch *stretch, const struct abi_site *site, uint32_t mask,
                    const union abi_lanes *addresses, uint64_t base, int64_t scale) {
    EACH_LANE (lane) stretch->on[lane] = mask & lane_bits[lane] ? UINT32_MAX : 0;
    if (!(site->wide_sources & 1))
        return measure_indices(stretch, addresses->narrow, mask, base, scale);
    uint64_t first = addresses->wide[first_lane(mask)];
    uint32_t distances[WARP_SIZE], far = 0;
    EACH_LANE (lane) {
        uint64_t distance = addresses->wide[lane] - first;
        distances[lane] = (uint32_t)distance;
        far |= (uint32_t)((distance + 0x80000000) >> 32) & stretch->on[lane];
    }
    return !far && measure_indices(stretch, distances, mask, base + first, 1);
}

INLINE bool is_contiguous(const struct stretch *stretch, uint32_t size) {
    if (stretch->last != (WARP_SIZE - 1) * size) return false;
    uint32_t differs = 0;
    EACH_LANE (lane) differs |= stretch->offsets[lane] ^ lane * size;
    return !differs;
}

INLINE void gather(const struct stretch *stretch, const char *host, union abi_lanes *values,
                   size_t bytes) {
    if (!stretch->last) {
        uint64_t value = 0;
        memcpy(&value, host, bytes);
        if (bytes == 8)
            EACH_LANE (lane) values->wide[lane] = value;
        if (bytes < 8)
            EACH_LANE (lane) values->narrow[lane] = (uint32_t)value;
        return;
    }
    if (bytes >= 4 && is_contiguous(stretch, (uint32_t)bytes)) {
        memcpy(values, host, WARP_SIZE * bytes);
        return;
    }
#pragma GCC unroll 32
    EACH_LANE (lane) {
        uint64_t value = 0;
        memcpy(&value, host + stretch->offsets[lane], bytes);
        if (bytes == 8) values->wide[lane] = value;
        if (bytes < 8) values->narrow[lane] = (uint32_t)value;
    }
}

INLINE void scatter(const struct stretch *stretch, uint32_t mask, char *host,
                    const union abi_lanes *values, size_t bytes, size_t size) {
    const char *from = (const char *)values;
    size_t step = bytes == 8 ? 8 : 4;
    if (mask == ALL_LANES && bytes >= 4 && is_contiguous(stretch, (uint32_t)bytes)) {
        memcpy(host, from, WARP_SIZE * bytes);
    } else if (mask != ALL_LANES || size > 4) {
        FOR_EACH_STORING_LANE (lane, mask, size)
            memcpy(host + stretch->offsets[lane], from + lane * step, bytes);
    } else {
#pragma GCC unroll 32
        for (unsigned lane = WARP_SIZE; lane-- > 0;)
            memcpy(host + stretch->offsets[lane], from + lane * step, bytes);
    }
}

INLINE void move_elements(const struct warp_call *call, const struct stretch *stretch, char *host,
                          size_t bytes) {
    for (unsigned i = 0; i < call->site->element_count; i++, host += bytes) {
        if (call->site->form.opcode == PTX_OP_LD)
            gather(stretch, host, &call->results[i], bytes);
        else
            scatter(stretch, call->mask, host, &call->sources[1 + i], bytes,
                    bytes * call->site->element_count);
    }
}

INLINE void move(const struct warp_call *call, const struct stretch *stretch, char *host) {
    switch (call->site->element_bytes) {
    case 4: move_elements(call, stretch, host, 4); break;
    case 8: move_elements(call, stretch, host, 8); break;
    case 2: move_elements(call, stretch, host, 2); break;
    default: move_elements(call, stretch, host, 1);
    }
}

// Every lane at one address of its own local memory, as with the variables of a debug build.
INLINE bool move_local(const struct warp_call *call, const struct stretch *stretch) {
    const struct abi_site *site = call->site;
    if (stretch->last || site->element_bytes < 4 || access_kind_of(site) == ACCESS_ATOMIC)
        return false;
    uint32_t *words = (uint32_t *)(call->warp->state->local + abi_local_offset(stretch->start, 0));
    bool loads = site->form.opcode == PTX_OP_LD, wide = site->element_bytes == 8;
    for (unsigned i = 0; i < site->element_count; i++, words += WARP_SIZE << wide) {
        if (loads && wide)
            EACH_LANE (lane)
                call->results[i].wide[lane] = words[lane] | (uint64_t)words[WARP_SIZE + lane] << 32;
        if (loads && !wide) memcpy(call->results[i].narrow, words, sizeof call->results->narrow);
        for (unsigned half = 0; !loads && half <= wide; half++)
            EACH_LANE (lane) {
                const union abi_lanes *values = &call->sources[1 + i];
                uint32_t value =
                    wide ? (uint32_t)(values->wide[lane] >> 32 * half) : values->narrow[lane];
                uint32_t *word = &words[half * WARP_SIZE + lane];
                *word = (value & stretch->on[lane]) | (*word & ~stretch->on[lane]);
            }
    }
    return true;
}

// A lone element of four or eight bytes is laid out as an observer wants it already.
INLINE uint8_t *bytes_of(const struct abi_site *site, const union abi_lanes *values,
                         struct lane_bytes *spare) {
    if (site->element_count == 1 && site->element_bytes >= 4) return (uint8_t *)values;
    access_pack(site, values, spare->bytes);
    return spare->bytes;
}

INLINE void move_watched(struct warp_call *call, struct stretch *stretch, enum ptx_space space,
                         char *host) {
    const struct abi_site *site = call->site;
    unsigned count = site->element_count;
    uint64_t addresses[WARP_SIZE];
    struct lane_bytes stored, unwritten;
    EACH_LANE (lane) addresses[lane] = stretch->start + stretch->offsets[lane];
    struct warp_access access = {
        site,  call->warp->index,           call->mask, access_kind_of(site),
        space, site->element_bytes * count, addresses,  .stored = NULL};
    bool loads = access.kind == ACCESS_LOAD, direct = count == 1 && site->element_bytes >= 4;
    if (!loads) access.stored = bytes_of(site, call->sources + 1, &stored);
    if (access_has_shadows(site) && !loads)
        access.unwritten = bytes_of(site, call->sources + 1 + count, &unwritten);
    if (access_has_shadows(site) && loads) {
        access.unwritten = direct ? (uint8_t *)&call->results[1] : unwritten.bytes;
        memset(access.unwritten, 0, WARP_SIZE * access.size);
    }
    call->mask = access_show(call, &access);
    move(call, stretch, host);
    if (!loads) return;
    if (access.unwritten && !direct) access_unpack(site, unwritten.bytes, call->results + count);
    FOR_EACH_LANE (lane, access.mask & ~call->mask)
        for (unsigned i = 0; i < count; i++) call_set_result(call, i, lane, 0);
}

INLINE bool access_stretch(struct warp_call *call, struct stretch *stretch) {
    const struct abi_site *site = call->site;
    const struct block *block = call->warp->block;
    enum ptx_space space = site->form.space;
    if (space == PTX_GENERIC) space = space_of_generic(stretch->start);
    if (window_of(space)) stretch->start %= WINDOW_BYTES;
    uint32_t size = site->element_bytes * site->element_count;
    bool watched = block->watch && !site->internal, atomic = access_kind_of(site) == ACCESS_ATOMIC;
    if ((stretch->start | stretch->joined) & (size - 1) || space == PTX_PARAM) return false;
    if (space == PTX_LOCAL)
        return !watched && stretch->start + size <= block->abi.local_bytes &&
               move_local(call, stretch);
    if ((atomic && watched) || (!atomic && site->strong && site->element_count > 1)) return false;

    char *host =
        access_translate(&block->abi, space, stretch->start, (uint64_t)stretch->last + size);
    if (!host) return false;
    if (atomic) {
        char *places[WARP_SIZE];
        EACH_LANE (lane) places[lane] = host + stretch->offsets[lane];
        atomic_apply(call, call->mask, places, space == PTX_SHARED);
    } else if (watched) {
        move_watched(call, stretch, space, host);
    } else {
        move(call, stretch, host);
    }
    return true;
}

INLINE void access_lanes(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                         union abi_lanes *operands, uint64_t base, int64_t scale) {
    struct warp_call call = {state->owner, site, mask, operands, operands + site->source_count,
                             NULL};
    struct stretch stretch;
    if (measure(&stretch, site, mask, operands, base, scale) && access_stretch(&call, &stretch))
        return;
    uint64_t addresses[WARP_SIZE];
    EACH_LANE (lane)
        addresses[lane] =
            base + (site->wide_sources & 1
                        ? operands->wide[lane]
                        : (uint64_t)(int32_t)operands->narrow[lane] * (uint64_t)scale);
    access_any(&call, addresses);
}

__attribute__((target("avx2,bmi,bmi2"))) void access_avx2(struct abi_warp *state,
                                                          const struct abi_site *site,
                                                          uint32_t mask, union abi_lanes *operands,
                                                          uint64_t base, int64_t scale) {
    access_lanes(state, site, mask, operands, base, scale);
}

static void access_baseline(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                            union abi_lanes *operands, uint64_t base, int64_t scale) {
    access_lanes(state, site, mask, operands, base, scale);
}

access_helper *access_for_this_cpu(void) {
    bool modern = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    return modern ? access_runs_first : access_baseline;
}
