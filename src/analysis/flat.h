// The rules of the analysis of values, for a caller that walks a flat kernel itself.
//
// The facts speak of `threads` threads, a power of two, that the caller runs side by side. They
// count as one block, so a span of SPAN_BLOCK holds them all. A value that no rule explains has
// FROM_INTEGER for its origin, which may thus blame an access but proves nothing.
#pragma once

#include "analysis/values.h"

enum { FLAT_MOST_SOURCES = 160 };

// What an operand's kind alone says of the value that it names.
struct value_facts flat_leaf(const struct ptx_operand *operand);
// `sources` has the first FLAT_MOST_SOURCES. Loads take it that threads do not race.
struct value_facts flat_result(const struct ptx_instruction *instruction, uint32_t result,
                               const struct value_facts *sources, unsigned threads);
// Applies its offset and its negation. A constant becomes uniform, however it was made.
struct value_facts flat_operand(const struct ptx_operand *operand, struct value_facts named,
                                unsigned threads);
