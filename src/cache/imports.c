#include "cache/imports.h"

#include <math.h>
#include <string.h>

// The C compiler's own routines, which LLVM calls where the CPU lacks an instruction.
#if defined(__x86_64__) && __GNUC__ >= 12
#define HALF_ROUTINES(X) X(__extendhfsf2) X(__truncsfhf2) X(__truncdfhf2)
#else
#define HALF_ROUTINES(X)
#endif
#define COMPILER_ROUTINES(X) HALF_ROUTINES(X) X(__divti3) X(__udivti3) X(__modti3) X(__umodti3)

// Only their addresses are taken, so their types do not matter.
#define DECLARE(name) void routine##name(void) __asm__(#name);
COMPILER_ROUTINES(DECLARE)

#define IMPORT(name) {#name, (void (*)(void))(name)},
#define IMPORT_ROUTINE(name) {#name, routine##name},
#define IMPORT_MATH(name) IMPORT(name) IMPORT(name##f)

// clang-format off
static const struct {
    const char *name;
    void (*function)(void);
} imports[] = {
    IMPORT(memcpy) IMPORT(memmove) IMPORT(memset) IMPORT(memcmp)
    IMPORT_MATH(fma) IMPORT_MATH(sqrt) IMPORT_MATH(fmod) IMPORT_MATH(fmin) IMPORT_MATH(fmax)
    IMPORT_MATH(floor) IMPORT_MATH(ceil) IMPORT_MATH(trunc) IMPORT_MATH(round)
    IMPORT_MATH(roundeven) IMPORT_MATH(rint) IMPORT_MATH(nearbyint) IMPORT_MATH(ldexp)
    IMPORT_MATH(sin) IMPORT_MATH(cos) IMPORT_MATH(sincos) IMPORT_MATH(tanh) IMPORT_MATH(pow)
    IMPORT_MATH(exp) IMPORT_MATH(exp2) IMPORT_MATH(log) IMPORT_MATH(log2)
    COMPILER_ROUTINES(IMPORT_ROUTINE)
};
// clang-format on

uintptr_t imports_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        if (strcmp(imports[i].name, name) == 0) return (uintptr_t)imports[i].function;
    return 0;
}
