#include "engine/instructions/levels.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static enum vector_level find_level(void) {
    const char *cpu = getenv("HEDDLE_CPU");
    bool allows_avx512 = !cpu || !*cpu || strcmp(cpu, "x86-64-v4") == 0;
    if (!(allows_avx512 || strcmp(cpu, "x86-64-v3") == 0) || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return VECTORS_BASELINE;
    return allows_avx512 && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
               ? VECTORS_AVX512
               : VECTORS_AVX2;
}

enum vector_level vector_level(void) {
    static atomic_int found = -1;
    if (found < 0) found = find_level();
    return found;
}
