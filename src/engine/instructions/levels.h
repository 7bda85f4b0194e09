// The files in vector/ are compiled for each of three instruction sets, and all give the same bits.
// What they export has its level at the end of its name.
#pragma once

enum vector_level { VECTORS_BASELINE, VECTORS_AVX2, VECTORS_AVX512 };

// The widest that this CPU has, and that HEDDLE_CPU allows.
enum vector_level vector_level(void);

#define AT_EACH_LEVEL(name) name##_baseline, name##_avx2, name##_avx512
#define AT_LEVEL(level, name)                                                                      \
    ((level) == VECTORS_AVX512 ? name##_avx512                                                     \
     : (level) == VECTORS_AVX2 ? name##_avx2                                                       \
                               : name##_baseline)
#define FOR_THIS_CPU(name) AT_LEVEL(vector_level(), name)
