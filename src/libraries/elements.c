// The libraries' types of element.
#include "libraries/library.h"
#include "ptx/floats.h"

#include <math.h>

size_t element_bytes(cudaDataType type) {
    switch (type) {
    case CUDA_R_8I: return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32F:
    case CUDA_R_32I: return 4;
    case CUDA_R_64F:
    case CUDA_C_32F: return 8;
    case CUDA_C_64F: return 16;
    default: return 0;
    }
}

double complex element_load(cudaDataType type, const void *array, int64_t index) {
    switch (type) {
    case CUDA_R_8I: return ((const int8_t *)array)[index];
    case CUDA_R_16F: return ptx_float_value(PTX_F16, ((const uint16_t *)array)[index]);
    case CUDA_R_16BF: return ptx_float_value(PTX_BF16, ((const uint16_t *)array)[index]);
    case CUDA_R_32F: return ((const float *)array)[index];
    case CUDA_R_32I: return ((const int32_t *)array)[index];
    case CUDA_R_64F: return ((const double *)array)[index];
    case CUDA_C_32F: return ((const float complex *)array)[index];
    default: return ((const double complex *)array)[index];
    }
}

// Rounds to the nearest even.
static uint16_t narrow(double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    if (isnan(value)) return INT16_MAX;
    int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias
                   : isinf(value)                   ? bias + 1
                                                    : ilogb(value);
    double bits = ldexp(exponent + bias - 1, fraction_bits) +
                  nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)((int)fmin(bits, infinity) | !!signbit(value) << 15);
}

void element_store(cudaDataType type, void *array, int64_t index, double complex value) {
    switch (type) {
    case CUDA_R_8I:
        ((int8_t *)array)[index] = (int8_t)fmin(fmax(nearbyint(creal(value)), INT8_MIN), INT8_MAX);
        break;
    case CUDA_R_16F: ((uint16_t *)array)[index] = narrow(creal(value), 10); break;
    case CUDA_R_16BF: ((uint16_t *)array)[index] = narrow(creal(value), 7); break;
    case CUDA_R_32F: ((float *)array)[index] = (float)creal(value); break;
    case CUDA_R_32I: ((int32_t *)array)[index] = (int32_t)(int64_t)creal(value); break;
    case CUDA_R_64F: ((double *)array)[index] = creal(value); break;
    case CUDA_C_32F: ((float complex *)array)[index] = (float complex)value; break;
    default: ((double complex *)array)[index] = value; break;
    }
}
