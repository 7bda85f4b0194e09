// Sets of small numbers. Sets that are combined must have been made with the same capacity.
#pragma once

#include "support/arena.h"

#include <string.h>

struct bitset {
    uint64_t *words;
    size_t word_count;
};

#define BITSET_END UINT32_MAX

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a declared name.
#define FOR_EACH_BIT(member, set)                                                                  \
    for (uint32_t member = bitset_next(set, 0); member != BITSET_END;                              \
         member = bitset_next(set, member + 1))
// NOLINTEND(bugprone-macro-parentheses)

static inline struct bitset bitset_create(struct arena *arena, size_t capacity) {
    size_t word_count = divide_up(capacity, 64);
    return (struct bitset){ARENA_NEW(arena, uint64_t, word_count), word_count};
}

static inline bool bitset_has(struct bitset set, uint32_t member) {
    return set.words[member / 64] >> member % 64 & 1;
}

static inline void bitset_add(struct bitset set, uint32_t member) {
    set.words[member / 64] |= UINT64_C(1) << member % 64;
}

static inline void bitset_remove(struct bitset set, uint32_t member) {
    set.words[member / 64] &= ~(UINT64_C(1) << member % 64);
}

static inline void bitset_clear(struct bitset set) {
    memset(set.words, 0, set.word_count * sizeof *set.words);
}

// Adds the members of `other` from `first` on. Returns whether that changed the set.
static inline bool bitset_merge_from(struct bitset set, struct bitset other, uint32_t first) {
    uint64_t added = 0, wanted = UINT64_MAX << first % 64;
    for (size_t i = first / 64; i < set.word_count; i++, wanted = UINT64_MAX) {
        added |= other.words[i] & wanted & ~set.words[i];
        set.words[i] |= other.words[i] & wanted;
    }
    return added != 0;
}

static inline bool bitset_merge(struct bitset set, struct bitset other) {
    return bitset_merge_from(set, other, 0);
}

// The least member from `first` on, or BITSET_END.
static inline uint32_t bitset_next(struct bitset set, uint32_t first) {
    uint64_t wanted = UINT64_MAX << first % 64;
    for (size_t i = first / 64; i < set.word_count; i++, wanted = UINT64_MAX)
        if (set.words[i] & wanted)
            return (uint32_t)(i * 64) + (uint32_t)__builtin_ctzll(set.words[i] & wanted);
    return BITSET_END;
}
