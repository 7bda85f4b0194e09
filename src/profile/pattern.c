#include "profile/pattern.h"

// An insertion sort, which is quick because lanes mostly come in order.
unsigned pattern_distinct(const uint64_t *addresses, uint32_t mask, uint32_t unit,
                          uint64_t values[WARP_SIZE]) {
    unsigned count = 0, shift = (unsigned)__builtin_ctz(unit);
    FOR_EACH_LANE (lane, mask) {
        uint64_t value = addresses[lane] >> shift;
        unsigned place = count;
        while (place && values[place - 1] > value) place--;
        if (place && values[place - 1] == value) continue;
        for (unsigned i = count++; i > place; i--) values[i] = values[i - 1];
        values[place] = value;
    }
    return count;
}

static uint8_t collisions_among(uint32_t mask, unsigned distinct) {
    return (uint8_t)((unsigned)__builtin_popcount(mask) - distinct);
}

struct request_cost pattern_global(const uint64_t *addresses, uint32_t mask, uint32_t size) {
    uint64_t sorted[WARP_SIZE];
    unsigned count = pattern_distinct(addresses, mask, 1, sorted);
    struct request_cost cost = {.units = 1,
                                .ideal = (uint8_t)divide_up(count * size, SECTOR_BYTES),
                                .lines = 1,
                                .collisions = collisions_among(mask, count)};
    for (unsigned i = 1; i < count; i++) {
        uint64_t difference = sorted[i] ^ sorted[i - 1];
        cost.units += difference >= SECTOR_BYTES;
        cost.lines += difference >= CACHE_LINE_BYTES;
    }
    return cost;
}

// Whether each lane and the one `distance` from it, where both take part, have one address.
static bool lanes_pair_up(const uint64_t *addresses, uint32_t mask, unsigned distance) {
    FOR_EACH_LANE (lane, mask & mask >> distance)
        if (!(lane & distance) && addresses[lane] != addresses[lane + distance]) return false;
    return true;
}

// A wavefront carries 128 bytes, so wide accesses are served a half or a quarter warp at a time.
// Lanes that load in pairs count once, which doubles the group.
unsigned pattern_shared_group(const uint64_t *addresses, uint32_t mask, uint32_t size,
                              bool is_load) {
    if (size <= BANK_BYTES) return WARP_SIZE;
    unsigned lanes = BANK_COUNT * BANK_BYTES / size;
    bool paired =
        is_load && (lanes_pair_up(addresses, mask, 1) || lanes_pair_up(addresses, mask, 2));
    return paired ? 2 * lanes : lanes;
}

// The most different words that one bank must deliver. Aligned elements share all their banks or
// none, so it is enough to look at each one's first word.
static unsigned deepest_bank(const uint64_t *addresses, uint32_t mask) {
    uint64_t words[WARP_SIZE];
    uint8_t depths[BANK_COUNT] = {0};
    unsigned deepest = 0, count = pattern_distinct(addresses, mask, BANK_BYTES, words);
    for (unsigned i = 0; i < count; i++) {
        unsigned depth = ++depths[words[i] % BANK_COUNT];
        if (depth > deepest) deepest = depth;
    }
    return deepest;
}

struct request_cost pattern_shared(const uint64_t *addresses, uint32_t mask, uint32_t size,
                                   bool is_load) {
    uint64_t sorted[WARP_SIZE];
    struct request_cost cost = {
        .collisions = collisions_among(mask, pattern_distinct(addresses, mask, 1, sorted))};
    unsigned group = pattern_shared_group(addresses, mask, size, is_load);
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint32_t members = mask & (uint32_t)(low_bits(ALL_LANES, group) << first);
        cost.units += deepest_bank(addresses, members);
        cost.ideal += members != 0;
    }
    return cost;
}

struct request_cost pattern_constant(const uint64_t *addresses, uint32_t mask) {
    uint64_t sorted[WARP_SIZE];
    return (struct request_cost){.units = (uint8_t)pattern_distinct(addresses, mask, 1, sorted),
                                 .ideal = 1};
}
