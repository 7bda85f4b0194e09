#include "libraries/fourier.h"

#include "support/base.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double complex times(double complex a, double complex b) {
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

// Stockham's passes, for a power of two. `values` has room for twice `size`.
static void transform(double complex *values, int64_t size, const double complex *roots) {
    double complex *from = values, *to = values + size;
    for (int64_t half = size / 2, run = 1; half; half /= 2, run *= 2) {
        for (int64_t p = 0; p < half; p++) {
            for (int64_t q = 0; q < run; q++) {
                double complex a = from[q + run * p], b = from[q + run * (p + half)];
                to[q + run * 2 * p] = a + b;
                to[q + run * (2 * p + 1)] = times(a - b, roots[p * run]);
            }
        }
        double complex *done = to;
        to = from, from = done;
    }
    if (from != values) memcpy(values, from, size * sizeof *values);
}

// Any other length is a convolution with a chirp, as Bluestein has it.
void fourier_along(double complex *array, int64_t count, int64_t length, int64_t stride, int sign) {
    bool is_direct = !(length & (length - 1));
    int64_t size = 1;
    while (size < (is_direct ? length : 2 * length - 1)) size *= 2;
    double complex *values = allocate_zeroed(5 * size + length, sizeof *values);
    double complex *filter = values + 2 * size, *roots = filter + 2 * size, *chirp = roots + size;
    for (int64_t i = 0; i < size / 2; i++)
        roots[i] = cexp(sign * 2 * M_PI * I * ((double)i / (double)size));
    for (int64_t i = 0; !is_direct && i < length; i++) {
        chirp[i] = cexp(sign * M_PI * I * ((double)(i * i % (2 * length)) / (double)length));
        filter[i] = filter[(size - i) % size] = conj(chirp[i]) / (double)size;
    }
    if (!is_direct) transform(filter, size, roots);
    for (int64_t line = 0; line < count / length; line++) {
        double complex *first = array + line / stride * stride * length + line % stride;
        for (int64_t i = 0; i < size; i++)
            values[i] = i >= length ? 0
                        : is_direct ? first[i * stride]
                                    : times(first[i * stride], chirp[i]);
        transform(values, size, roots);
        for (int64_t i = 0; !is_direct && i < size; i++)
            values[i] = conj(times(values[i], filter[i]));
        if (!is_direct) transform(values, size, roots);
        for (int64_t i = 0; i < length; i++)
            first[i * stride] = is_direct ? values[i] : times(conj(values[i]), chirp[i]);
    }
    free(values);
}
