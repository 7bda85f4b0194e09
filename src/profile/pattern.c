#include "profile/pattern.h"

#include "support/hash.h"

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

// Lanes that stand for all the others: one for each distinct piece of memory.
struct leaders {
    uint32_t mask;
    uint8_t count, followers;
};

// Hashes rather than sorts, as the requests that come here most are the scattered ones.
static struct leaders leaders_of(const uint64_t *addresses, uint32_t mask, uint32_t unit) {
    enum { HASH_BITS = 9, SLOTS = 1 << HASH_BITS };
    uint8_t slots[SLOTS] = {0}; // one more than a lane
    unsigned shift = (unsigned)__builtin_ctz(unit);
    struct leaders leaders = {0};
    FOR_EACH_LANE (lane, mask) {
        uint64_t piece = addresses[lane] >> shift;
        size_t slot = hash_spread(piece) >> (64 - HASH_BITS);
        while (slots[slot] && addresses[slots[slot] - 1] >> shift != piece)
            slot = (slot + 1) % SLOTS;
        bool leads = !slots[slot];
        slots[slot] = (uint8_t)(lane + 1);
        leaders.mask |= (uint32_t)leads << lane;
        leaders.count += leads;
        leaders.followers += !leads;
    }
    return leaders;
}

struct request_cost pattern_global(const uint64_t *addresses, uint32_t mask, uint32_t size) {
    struct leaders elements = leaders_of(addresses, mask, 1);
    struct leaders sectors = leaders_of(addresses, elements.mask, SECTOR_BYTES);
    return (struct request_cost){.units = sectors.count,
                                 .ideal = (uint8_t)divide_up(elements.count * size, SECTOR_BYTES),
                                 .lines =
                                     leaders_of(addresses, sectors.mask, CACHE_LINE_BYTES).count,
                                 .collisions = elements.followers};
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
static unsigned deepest_bank(const uint64_t *addresses, uint32_t word_leaders) {
    uint8_t depths[BANK_COUNT] = {0};
    unsigned deepest = 0;
    FOR_EACH_LANE (lane, word_leaders) {
        unsigned depth = ++depths[addresses[lane] / BANK_BYTES % BANK_COUNT];
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

struct request_cost pattern_shared(const uint64_t *addresses, uint32_t mask, uint32_t size,
                                   bool is_load) {
    struct leaders elements = leaders_of(addresses, mask, 1);
    struct request_cost cost = {.collisions = elements.followers};
    unsigned group = pattern_shared_group(addresses, mask, size, is_load);
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint32_t members = mask & (uint32_t)(low_bits(ALL_LANES, group) << first);
        struct leaders words =
            size == BANK_BYTES ? elements : leaders_of(addresses, members, BANK_BYTES);
        cost.units += deepest_bank(addresses, words.mask);
        cost.ideal += members != 0;
    }
    return cost;
}

struct request_cost pattern_constant(const uint64_t *addresses, uint32_t mask) {
    return (struct request_cost){.units = leaders_of(addresses, mask, 1).count, .ideal = 1};
}

void pattern_atomic_passes(const uint64_t *addresses, uint32_t mask, struct request_cost *cost) {
    for (; mask; cost->passes++) {
        uint32_t pass = leaders_of(addresses, mask, 1).mask;
        struct leaders sectors = leaders_of(addresses, pass, SECTOR_BYTES);
        cost->sent_sectors += sectors.count;
        cost->sent_lines += leaders_of(addresses, sectors.mask, CACHE_LINE_BYTES).count;
        mask &= ~pass;
    }
}
