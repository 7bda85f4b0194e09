#include "profile/site.h"

static bool traffic_of(const struct warp_access *access, enum traffic *traffic) {
    switch (access->space) {
    case PTX_GLOBAL: *traffic = GLOBAL_LOAD + access->kind; return true;
    case PTX_SHARED: *traffic = SHARED_LOAD + access->kind; return true;
    case PTX_LOCAL: *traffic = access->kind == ACCESS_LOAD ? LOCAL_LOAD : LOCAL_STORE; return true;
    case PTX_CONST: *traffic = CONSTANT_LOAD; return true;
    default: return false;
    }
}

static size_t alignment_count(const struct site_tally *site) {
    return site->alignment_bits + 1;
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
        .traffic = traffic,
        .low = UINT64_MAX,
        .example = ARENA_NEW(arena, struct request_example, 1),
    };
    site->alignments = ARENA_NEW(arena, struct site_alignment, alignment_count(site));
    return site;
}

static inline __attribute__((always_inline)) bool
matches(const struct site_tally *site, const uint64_t *addresses, uint64_t base) {
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        differences |= (addresses[lane] - base - site->offsets[lane]) & site->active[lane];
    return differences == 0;
}

static void settle_extent(struct site_tally *site) {
    int64_t least = 0, most = 0;
    FOR_EACH_LANE (lane, site->mask) {
        int64_t offset = (int64_t)site->offsets[lane];
        least = offset < least ? offset : least;
        most = offset > most ? offset : most;
    }
    site->low = min_u64(site->low, site->lowest_base + (uint64_t)least);
    site->high = max_u64(site->high, site->highest_base + (uint64_t)most + site->size);
}

void site_settle(struct site_tally *site) {
    if (!site->mask) return;
    uint64_t lanes = (uint64_t)__builtin_popcount(site->mask);
    for (size_t i = 0; i < alignment_count(site); i++) {
        uint64_t requests = site->alignments[i].requests;
        if (!requests) continue;
        struct request_cost cost = site->alignments[i].cost;
        struct traffic_counts more = {
            .requests = requests,
            .lanes = requests * lanes,
            .bytes = requests * lanes * site->size,
            .units = requests * cost.units,
            .ideal = requests * cost.ideal,
            .lines = requests * cost.lines,
            .collisions = requests * cost.collisions,
        };
        traffic_counts_add(&site->counts, &more);
        site->alignments[i].requests = 0;
    }
    if (traffic_is_global(site->traffic)) settle_extent(site);
    site->mask = 0;
}

static __attribute__((noinline)) void rearrange(struct site_tally *site,
                                                const struct warp_access *access, uint64_t base) {
    site_settle(site);
    site->mask = access->mask;
    site->lowest_base = site->highest_base = base;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        site->offsets[lane] = access->addresses[lane] - base;
        site->active[lane] = -(uint64_t)(access->mask >> lane & 1);
    }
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
    if (request_is_worse(site->traffic, cost, block, site->example->mask ? site->example : NULL))
        keep_example(site, access, cost, block);
    return cost;
}

static inline __attribute__((always_inline)) void
count(struct site_tally *site, const struct warp_access *access, uint64_t block) {
    uint64_t base = access->addresses[__builtin_ctz(access->mask)];
    if (access->mask != site->mask || !matches(site, access->addresses, base))
        rearrange(site, access, base);
    site->lowest_base = min_u64(site->lowest_base, base);
    site->highest_base = max_u64(site->highest_base, base);
    struct site_alignment *alignment =
        &site->alignments[base >> site->alignment_shift & site->alignment_bits];
    if (alignment->requests++ == 0) alignment->cost = appraise(site, access, block);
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
