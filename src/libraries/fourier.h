// The discrete Fourier transform of any length, in double precision and O(n log n).
//
// Debian and Ubuntu package no such library for C that is not under the GPL.
#pragma once

#include <complex.h>
#include <stdint.h>

// Transforms along one axis of a dense array: each run of `length` elements `stride` apart.
void fourier_along(double complex *array, int64_t count, int64_t length, int64_t stride, int sign);
