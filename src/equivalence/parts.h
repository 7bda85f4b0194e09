// The parts of the analysis behind equivalence/equivalence.h.
#pragma once

#include "equivalence/equivalence.h"
#include "ir/kernel.h"
#include "support/hash.h"

// Proofs take every index and extent to fit a signed 32-bit integer.
#define MAX_EXTENT ((UINT64_C(1) << 31) - 4096)
// Rounding a grid up to whole blocks adds fewer threads than this along an axis.
enum { MAX_EXTRA_THREADS = 1024 };

// In the order of their special registers, each of which comes in x, y and z.
enum index_part { PART_THREAD, PART_BLOCK_LENGTH, PART_BLOCK, PART_GRID_LENGTH, PART_COUNT };

static inline bool special_is_index(uint32_t special) {
    return special - PTX_SPECIAL_TID_X < 3 * PART_COUNT;
}

static inline enum index_part special_part(uint32_t special) {
    return (enum index_part)((special - PTX_SPECIAL_TID_X) / 3);
}

static inline unsigned special_axis(uint32_t special) {
    return (special - PTX_SPECIAL_TID_X) % 3;
}

// Integer arithmetic that wraps, with one result and no carry.
static inline bool instruction_is_plain(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return instruction->result_count == 1 && type_is_whole(form->types[0]) &&
           !ptx_has(form, PTX_MOD_SAT) && !ptx_has(form, PTX_MOD_CC);
}

static inline bool space_may_be_global(enum ptx_space space) {
    return space == PTX_GLOBAL || space == PTX_GENERIC;
}

// A hash of two words.
static inline uint64_t mix(uint64_t a, uint64_t b) {
    a = hash_spread(a ^ a >> 31) + b + 1;
    a = hash_spread(a ^ a >> 29);
    a = hash_spread(a ^ a >> 32);
    return a ^ a >> 30;
}

static inline struct shape_reason reason_at(const char *text, struct ptx_position position) {
    return (struct shape_reason){text, position.file, position.line};
}

// indices.c: sets `axis_ties` and `reads_extent`.
void find_index_uses(struct shape_facts *facts);
// arrays.c: sets `arrays`, `registers`, `reads_elsewhere` and `writes_elsewhere`.
void find_arrays(struct arena *arena, struct shape_facts *facts);
