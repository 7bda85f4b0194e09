// The widest vectors of the level being compiled, and all that is spelled differently at each.
// A quad is four words: the lanes that hold one row of a matrix tile, or a texel of four floats.
#pragma once

#include "abi/site.h"
#include "engine/instructions/half.h"

#include <immintrin.h>
#include <string.h>

#ifndef VECTOR_LEVEL
#define VECTOR_LEVEL baseline
#endif
#define JOIN_NAMES(name, level) name##_##level
#define NAME_AT(name, level) JOIN_NAMES(name, level)
#define AT_THIS_LEVEL(name) NAME_AT(name, VECTOR_LEVEL)

#if defined(__AVX512BW__)
#define LANES 16
#define INTRINSIC(name) _mm512_##name
typedef __m512i intrinsic_words;
#define EACH_QUAD(f, ...)                                                                          \
    f(0, __VA_ARGS__), f(4, __VA_ARGS__), f(8, __VA_ARGS__), f(12, __VA_ARGS__)
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define LANES 8
#define INTRINSIC(name) _mm256_##name
typedef __m256i intrinsic_words;
#define EACH_QUAD(f, ...) f(0, __VA_ARGS__), f(4, __VA_ARGS__)
#else
#define LANES 4
#define INTRINSIC(name) _mm_##name
typedef __m128i intrinsic_words;
#define EACH_QUAD(f, ...) f(0, __VA_ARGS__)
#endif

enum { QUAD_BYTES = 16, QUADS = LANES / 4, PARTS = WARP_SIZE / LANES };

typedef uint32_t words __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t integers __attribute__((vector_size(4 * LANES), may_alias));
typedef float floats __attribute__((vector_size(4 * LANES), may_alias));

// NOLINTBEGIN(bugprone-macro-parentheses): `i` and `lane` are declared names.
// GCC cannot unroll a loop whose condition holds a sanitizer's test, so the count is taken first.
#define FOR_UNROLLED(i, count)                                                                     \
    _Pragma("GCC unroll 32") for (size_t i = 0, i##_end = (count); i < i##_end; i++)
// For loops that the compiler turns into vector code.
#define EACH_LANE(lane) for (unsigned lane = 0; lane < WARP_SIZE; lane++)
// NOLINTEND(bugprone-macro-parentheses)

// Each quad takes four of the words in that quad of `a`, numbered 0 to 3, and of `b`, 4 to 7.
#define QUAD_PICK(first, i) ((first) + (i) % 4 + (i) / 4 * LANES)
#define QUAD_PICKS(first, i, j, k, l)                                                              \
    QUAD_PICK(first, i), QUAD_PICK(first, j), QUAD_PICK(first, k), QUAD_PICK(first, l)
#define SHUFFLE_QUADS(a, b, ...) __builtin_shufflevector(a, b, EACH_QUAD(QUAD_PICKS, __VA_ARGS__))

// Each quad is filled with its own word `i`.
INLINED words spread_in_quads(words all, unsigned i) {
    return i == 0   ? SHUFFLE_QUADS(all, all, 0, 0, 0, 0)
           : i == 1 ? SHUFFLE_QUADS(all, all, 1, 1, 1, 1)
           : i == 2 ? SHUFFLE_QUADS(all, all, 2, 2, 2, 2)
                    : SHUFFLE_QUADS(all, all, 3, 3, 3, 3);
}

// Word i of a quad in vector j changes places with word j of that quad in vector i.
INLINED void transpose_quads(words *rows, size_t step) {
    words pairs[4];
    FOR_UNROLLED (i, 2) {
        pairs[2 * i] = SHUFFLE_QUADS(rows[2 * i * step], rows[(2 * i + 1) * step], 0, 4, 1, 5);
        pairs[2 * i + 1] = SHUFFLE_QUADS(rows[2 * i * step], rows[(2 * i + 1) * step], 2, 6, 3, 7);
    }
    FOR_UNROLLED (i, 2) {
        rows[2 * i * step] = SHUFFLE_QUADS(pairs[i], pairs[i + 2], 0, 1, 4, 5);
        rows[(2 * i + 1) * step] = SHUFFLE_QUADS(pairs[i], pairs[i + 2], 2, 3, 6, 7);
    }
}

INLINED __m128i load_quad(const void *quad) {
    return _mm_loadu_si128((const __m128i *)quad);
}

// In halves, for Intel's processors cannot pass the upper half of 64 bytes on to a narrow load. It
// also keeps the compiler from taking the words out of the vector one by one, which is slower.
INLINED void store_for_narrow_loads(words vector, void *place) {
#if LANES == 16
    ((volatile __m256i *)place)[0] = _mm512_castsi512_si256((__m512i)vector);
    ((volatile __m256i *)place)[1] = _mm512_extracti64x4_epi64((__m512i)vector, 1);
#else
    *(volatile words *)place = vector;
#endif
    __asm__("" : "+m"(*(words *)place));
}

#if LANES == 16

INLINED words join_quads(const __m128i quads[QUADS]) {
    __m512i all = _mm512_inserti32x4(_mm512_castsi128_si512(quads[0]), quads[1], 1);
    return (words)_mm512_inserti32x4(_mm512_inserti32x4(all, quads[2], 2), quads[3], 3);
}

INLINED words repeat_quad(const void *quad) {
    return (words)_mm512_broadcast_i32x4(load_quad(quad));
}

INLINED floats add_product(floats a, floats b, floats sum) {
    return _mm512_fmadd_ps(a, b, sum);
}

INLINED floats widen_halves(words pairs, bool high) {
    typedef uint16_t shorts __attribute__((vector_size(64)));
    __m512i apart = (__m512i)__builtin_shufflevector(
        (shorts)pairs, (shorts)pairs, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 1,
        3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    return _mm512_cvtph_ps(high ? _mm512_extracti64x4_epi64(apart, 1)
                                : _mm512_castsi512_si256(apart));
}

INLINED words narrow_to_halves(floats values) {
    return (words)_mm512_cvtepu16_epi32(_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

INLINED words with_gpu_nans(floats values) {
    return (words)_mm512_mask_mov_epi32((__m512i)values,
                                        _mm512_cmp_ps_mask(values, values, _CMP_UNORD_Q),
                                        _mm512_set1_epi32(GPU_NAN));
}

INLINED words pick_words(words from, words picks) {
    return (words)_mm512_permutexvar_epi32((__m512i)picks, (__m512i)from);
}

INLINED uint32_t signs_of(integers values) {
    return _mm512_movepi32_mask((__m512i)values);
}

#elif LANES == 8

INLINED words join_quads(const __m128i quads[QUADS]) {
    return (words)_mm256_set_m128i(quads[1], quads[0]);
}

INLINED words repeat_quad(const void *quad) {
    return (words)_mm256_broadcastsi128_si256(load_quad(quad));
}

INLINED floats add_product(floats a, floats b, floats sum) {
    return _mm256_fmadd_ps(a, b, sum);
}

INLINED floats widen_halves(words pairs, bool high) {
    __m256i order =
        (__m256i)repeat_quad((uint16_t[]){0x100, 0x504, 0x908, 0xd0c, 0x302, 0x706, 0xb0a, 0xf0e});
    __m256i apart = _mm256_permute4x64_epi64(_mm256_shuffle_epi8((__m256i)pairs, order), 0xd8);
    return _mm256_cvtph_ps(high ? _mm256_extracti128_si256(apart, 1)
                                : _mm256_castsi256_si128(apart));
}

INLINED words narrow_to_halves(floats values) {
    return (words)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

INLINED words with_gpu_nans(floats values) {
    return (words)_mm256_blendv_ps(values, (__m256)_mm256_set1_epi32(GPU_NAN),
                                   _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
}

INLINED words pick_words(words from, words picks) {
    return (words)_mm256_permutevar8x32_epi32((__m256i)from, (__m256i)picks);
}

INLINED uint32_t signs_of(integers values) {
    return (uint32_t)_mm256_movemask_ps((__m256)values);
}

#else

INLINED words join_quads(const __m128i quads[QUADS]) {
    return (words)quads[0];
}

INLINED words repeat_quad(const void *quad) {
    return (words)load_quad(quad);
}

// Rounds once, if the product has no more digits than a float.
INLINED floats add_product(floats a, floats b, floats sum) {
    for (unsigned i = 0; i < LANES; i++) sum[i] = (float)((double)a[i] * b[i] + sum[i]);
    return sum;
}

// The low or the high half of each word. A NaN may lose its payload.
INLINED floats widen_halves(words pairs, bool high) {
    words halves = pairs >> 16 * high;
    words magnitude = (halves & 0x7fff) << 13;
    words special = (words)((integers)magnitude >= 0x0f800000) & 0x7f800000;
    return (floats)((words)((floats)magnitude * 0x1p112F) | special | (halves & 0x8000) << 16);
}

INLINED words narrow_to_halves(floats values) {
    words halves;
    for (unsigned i = 0; i < LANES; i++) halves[i] = half_of_float(values[i]);
    return halves;
}

INLINED words with_gpu_nans(floats values) {
    words is_nan = (words)_mm_cmpunord_ps(values, values);
    return ((words)values & ~is_nan) | is_nan >> 1;
}

INLINED words pick_words(words from, words picks) {
    return (words){from[picks[0]], from[picks[1]], from[picks[2]], from[picks[3]]};
}

INLINED uint32_t signs_of(integers values) {
    return (uint32_t)_mm_movemask_ps((__m128)values);
}

#endif

INLINED uint32_t negative_lanes(const integers parts[PARTS]) {
    uint32_t lanes = 0;
    FOR_UNROLLED (part, PARTS) lanes |= signs_of(parts[part]) << part * LANES;
    return lanes;
}

// Of each word's two signed 16-bit halves.
INLINED words dot_shorts(words a, words b) {
    return (words)INTRINSIC(madd_epi16)((intrinsic_words)a, (intrinsic_words)b);
}

INLINED floats limited(floats values, float low, float high) {
    return INTRINSIC(min_ps)(INTRINSIC(max_ps)(values, INTRINSIC(set1_ps)(low)),
                             INTRINSIC(set1_ps)(high));
}

// Towards zero. What does not fit gives INT32_MIN.
INLINED integers truncated(floats values) {
    return (integers)INTRINSIC(cvttps_epi32)(values);
}

INLINED floats as_floats(integers values) {
    return __builtin_convertvector(values, floats);
}

INLINED integers floored(floats values) {
#if LANES == 16
    return (integers)_mm512_cvt_roundps_epi32(values, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#else
    return truncated(values) + (as_floats(truncated(values)) > values);
#endif
}
