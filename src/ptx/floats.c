#include "ptx/floats.h"

#include <math.h>

double ptx_float_value(enum ptx_type type, uint64_t bits) {
    if (type == PTX_F64)
        return (union {
                   uint64_t bits;
                   double value;
               }){bits}
            .value;
    bool is_bfloat = type == PTX_BF16 || type == PTX_BF16X2;
    if (type == PTX_F32 || is_bfloat)
        return (union {
                   uint32_t bits;
                   float value;
               }){(uint32_t)bits << 16 * is_bfloat}
            .value;
    if (type != PTX_F16 && type != PTX_F16X2) return 0;
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? (double)NAN : (double)INFINITY)
                  : exponent     ? ldexp(fraction + 1024, (int)exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 & 1 ? -size : size;
}
