#include "profile/site.h"

#include <string.h>

// The requests at one alignment that are not yet in the site's counts, and the cost of each.
struct alignment {
    uint64_t requests;
    struct request_cost cost;
};

struct arrangement {
    uint64_t offsets[WARP_SIZE]; // from the base: the address of the first lane that takes part
    uint64_t active[WARP_SIZE];  // the mask, as all ones or zeros for each lane
    uint32_t mask;
    uint32_t met_count;
    uint64_t lowest_base, highest_base;
    uint8_t met[CACHE_LINE_BYTES]; // the alignments that have requests
    struct alignment alignments[];
};

static bool traffic_of(const struct warp_access *access, enum traffic *traffic) {
    switch (access->space) {
    case PTX_GLOBAL: *traffic = GLOBAL_LOAD + access->kind; return true;
    case PTX_SHARED: *traffic = SHARED_LOAD + access->kind; return true;
    case PTX_LOCAL: *traffic = access->kind == ACCESS_LOAD ? LOCAL_LOAD : LOCAL_STORE; return true;
    case PTX_CONST: *traffic = CONSTANT_LOAD; return true;
    default: return false;
    }
}

struct site_tally *site_create(struct arena *arena, const struct warp_access *access) {
    enum traffic traffic;
    if (!traffic_of(access, &traffic)) return NULL;
    struct site_tally *site = ARENA_NEW(arena, struct site_tally, 1);
    // Moving a request by a whole period leaves its cost the same.
    uint32_t period = traffic_is_global(traffic) ? CACHE_LINE_BYTES : BANK_BYTES;
    *site = (struct site_tally){
        .size = access->size,
        .space = access->space,
        .kind = access->kind,
        .alignment_shift = (uint8_t)__builtin_ctz(access->size),
        .alignment_bits = (period - 1) / access->size,
        .arena = arena,
        .traffic = traffic,
        .low = UINT64_MAX,
        .example = ARENA_NEW(arena, struct request_example, 1),
    };
    return site;
}

struct site_tally *site_create_for_texels(struct arena *arena, const struct abi_site *site) {
    struct site_tally *tally = ARENA_NEW(arena, struct site_tally, 1);
    tally->traffic = ptx_is_fetch(&site->form)          ? TEXTURE_FETCH
                     : site->form.opcode == PTX_OP_SULD ? SURFACE_LOAD
                                                        : SURFACE_STORE;
    tally->low = UINT64_MAX;
    return tally;
}

void site_count_texels(struct site_tally *site, const struct warp_access *access) {
    site->counts.bytes += (uint64_t)__builtin_popcount(access->mask) * access->size;
    FOR_EACH_LANE (lane, access->mask) {
        site->low = min_u64(site->low, access->addresses[lane]);
        site->high = max_u64(site->high, access->addresses[lane] + access->size);
    }
}

static inline __attribute__((always_inline)) bool
matches(const struct arrangement *known, const struct warp_access *access, uint64_t base) {
    if (!known || known->mask != access->mask) return false;
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        differences |=
            (access->addresses[lane] - base - known->offsets[lane]) & known->active[lane];
    return differences == 0;
}

static void settle_extent(struct site_tally *site, const struct arrangement *known) {
    int64_t least = 0, most = 0;
    FOR_EACH_LANE (lane, known->mask) {
        int64_t offset = (int64_t)known->offsets[lane];
        least = offset < least ? offset : least;
        most = offset > most ? offset : most;
    }
    site->low = min_u64(site->low, known->lowest_base + (uint64_t)least);
    site->high = max_u64(site->high, known->highest_base + (uint64_t)most + site->size);
}

static void settle(struct site_tally *site, struct arrangement *known) {
    if (!known || !known->met_count) return;
    uint64_t lanes = (uint64_t)__builtin_popcount(known->mask);
    while (known->met_count) {
        struct alignment *alignment = &known->alignments[known->met[--known->met_count]];
        uint64_t requests = alignment->requests;
        struct traffic_counts more = {
            .requests = requests,
            .lanes = requests * lanes,
            .bytes = requests * lanes * site->size,
            .units = requests * alignment->cost.units,
            .ideal = requests * alignment->cost.ideal,
            .lines = requests * alignment->cost.lines,
            .collisions = requests * alignment->cost.collisions,
            .passes = requests * alignment->cost.passes,
            .l2_sectors = requests * alignment->cost.sent_sectors,
            .l2_lines = requests * alignment->cost.sent_lines,
        };
        traffic_counts_add(&site->counts, &more);
        alignment->requests = 0;
    }
    if (traffic_is_global(site->traffic) || site->traffic == CONSTANT_LOAD)
        settle_extent(site, known);
}

void site_settle(struct site_tally *site) {
    for (unsigned i = 0; i < SITE_ARRANGEMENTS; i++) settle(site, site->arrangements[i]);
}

static struct arrangement *replace_oldest(struct site_tally *site, uint64_t signature) {
    unsigned slot = site->next_replaced++ % SITE_ARRANGEMENTS;
    struct arrangement **known = &site->arrangements[slot];
    settle(site, *known);
    if (!*known)
        *known = arena_allocate(
            site->arena, 1, sizeof **known + (site->alignment_bits + 1) * sizeof(struct alignment));
    site->signatures[slot] = signature;
    return *known;
}

static inline __attribute__((always_inline)) struct arrangement *
rearrange(struct site_tally *site, const struct warp_access *access, uint64_t base) {
    uint32_t mask = access->mask;
    uint64_t offsets[WARP_SIZE], active[WARP_SIZE], sum = 0;
    for (uint64_t lane = 0; lane < WARP_SIZE; lane++) {
        active[lane] = -((uint64_t)mask >> lane & 1);
        offsets[lane] = (access->addresses[lane] - base) & active[lane];
        sum += offsets[lane];
    }
    uint64_t signature = sum ^ (uint64_t)mask << 32;
    for (unsigned i = 0; i < SITE_ARRANGEMENTS; i++)
        if (site->signatures[i] == signature && matches(site->arrangements[i], access, base))
            return site->arrangements[i];

    struct arrangement *known = replace_oldest(site, signature);
    memcpy(known->offsets, offsets, sizeof offsets);
    memcpy(known->active, active, sizeof active);
    known->mask = mask;
    known->lowest_base = known->highest_base = base;
    return known;
}

static struct request_cost cost_of(enum traffic traffic, const struct warp_access *access) {
    if (traffic_is_global(traffic))
        return pattern_global(access->addresses, access->mask, access->size);
    if (traffic_is_shared(traffic))
        return pattern_shared(access->addresses, access->mask, access->size,
                              traffic == SHARED_LOAD);
    if (traffic == CONSTANT_LOAD) return pattern_constant(access->addresses, access->mask);
    return (struct request_cost){0};
}

static bool moves_fragment(enum ptx_opcode opcode) {
    return opcode == PTX_OP_WMMA || opcode == PTX_OP_LDMATRIX || opcode == PTX_OP_STMATRIX;
}

static void keep_example(struct site_tally *site, const struct warp_access *access,
                         struct request_cost cost, uint64_t block) {
    uint64_t origin = 0;
    if (!traffic_is_shared(site->traffic)) {
        origin = UINT64_MAX;
        FOR_EACH_LANE (lane, access->mask) origin = min_u64(origin, access->addresses[lane]);
        origin -= origin % CACHE_LINE_BYTES;
    }
    *site->example = (struct request_example){.block = block,
                                              .warp = access->warp,
                                              .mask = access->mask,
                                              .size = access->size,
                                              .type = access->site->form.types[0],
                                              .fragment = moves_fragment(access->site->form.opcode),
                                              .cost = cost};
    FOR_EACH_LANE (lane, access->mask)
        site->example->addresses[lane] = access->addresses[lane] - origin;
}

// A request that does not come here costs the same as an earlier one that did.
static __attribute__((noinline)) struct request_cost
appraise(struct site_tally *site, const struct warp_access *access, uint64_t block) {
    struct request_cost cost = cost_of(site->traffic, access);
    if (traffic_is_atomic(site->traffic) && cost.collisions)
        pattern_atomic_passes(access->addresses, access->mask, &cost);
    else if (traffic_is_atomic(site->traffic))
        cost.passes = 1, cost.sent_sectors = cost.units, cost.sent_lines = cost.lines;
    if (request_is_worse(site->traffic, cost, block, site->example->mask ? site->example : NULL))
        keep_example(site, access, cost, block);
    return cost;
}

static inline __attribute__((always_inline)) void
count(struct site_tally *site, const struct warp_access *access, uint64_t block) {
    uint64_t base = access->addresses[__builtin_ctz(access->mask)];
    struct arrangement *known = site->current;
    if (__builtin_expect(!matches(known, access, base), false))
        known = site->current = rearrange(site, access, base);
    known->lowest_base = min_u64(known->lowest_base, base);
    known->highest_base = max_u64(known->highest_base, base);
    uint8_t index = base >> site->alignment_shift & site->alignment_bits;
    if (known->alignments[index].requests++) return;
    known->met[known->met_count++] = index;
    known->alignments[index].cost = appraise(site, access, block);
}

static void count_baseline(struct site_tally *site, const struct warp_access *access,
                           uint64_t block) {
    count(site, access, block);
}

#ifdef __x86_64__
// No wider than the engine's stores of the addresses, or loading them would stall.
__attribute__((target("avx2"))) static void
count_avx2(struct site_tally *site, const struct warp_access *access, uint64_t block) {
    count(site, access, block);
}
#endif

site_counter *site_counter_for_this_cpu(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return count_avx2;
#endif
    return count_baseline;
}
