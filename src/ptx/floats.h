// What the bits of a floating-point type stand for.
#pragma once

#include "ptx/instruction.h"

// Of a pair, the lower. Zero for a type of fewer than 16 bits, and for an integer.
double ptx_float_value(enum ptx_type type, uint64_t bits);
