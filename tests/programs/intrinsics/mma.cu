// mma.sync, ldmatrix, stmatrix and movmatrix give an H200's registers. Inputs are chosen so that
// every sum is exact, since PTX leaves the order and rounding of the additions open.
// RUN: same-everywhere %s | diff - %S/mma.gpu
#include "../threads/testing.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum Values { BITS, HALVES, BFLOATS, FLOATS, TENSOR_FLOATS, DOUBLES, E4M3, E5M2, NEAR_LIMITS };

// A lane's registers.
struct Operands {
    uint32_t a[16], b[8], c[8], d[8];
};

#define REGISTERS(x, n) "r"(x[n]), "r"(x[n + 1]), "r"(x[n + 2]), "r"(x[n + 3])
#define DOUBLES_AT(x, n) "d"(((double *)x)[n]), "d"(((double *)x)[n + 1])
#define D2 "{%0, %1}, "
#define D4 "{%0, %1, %2, %3}, "
#define D8 "{%0, %1, %2, %3, %4, %5, %6, %7}, "
#define A1 "{%8}, "
#define A2 "{%8, %9}, "
#define A4 "{%8, %9, %10, %11}, "
#define B1 "{%12}, "
#define B2 "{%12, %13}, "
#define C2 "{%16, %17};"
#define C4 "{%16, %17, %18, %19};"
#define C8 "{%16, %17, %18, %19, %20, %21, %22, %23};"

#define NARROW_FORMS(X)                                                                            \
    X("m16n8k8.row.col.f32.f16.f16.f32", D4 A2 B1 C4, HALVES, FLOATS)                              \
    X("m16n8k16.row.col.f32.f16.f16.f32", D4 A4 B2 C4, HALVES, FLOATS)                             \
    X("m16n8k8.row.col.f16.f16.f16.f16", D2 A2 B1 C2, HALVES, HALVES)                              \
    X("m16n8k16.row.col.f16.f16.f16.f16", D2 A4 B2 C2, HALVES, HALVES)                             \
    X("m8n8k4.row.col.f32.f16.f16.f32", D8 A2 B2 C8, HALVES, FLOATS)                               \
    X("m8n8k4.col.row.f32.f16.f16.f16", D8 A2 B2 C4, HALVES, HALVES)                               \
    X("m8n8k4.row.row.f16.f16.f16.f16", D4 A2 B2 C4, HALVES, HALVES)                               \
    X("m16n8k8.row.col.f32.bf16.bf16.f32", D4 A2 B1 C4, BFLOATS, FLOATS)                           \
    X("m16n8k16.row.col.f32.bf16.bf16.f32", D4 A4 B2 C4, BFLOATS, FLOATS)                          \
    X("m16n8k4.row.col.f32.tf32.tf32.f32", D4 A2 B1 C4, TENSOR_FLOATS, FLOATS)                     \
    X("m16n8k8.row.col.f32.tf32.tf32.f32", D4 A4 B2 C4, TENSOR_FLOATS, FLOATS)                     \
    X("m16n8k32.row.col.f32.e4m3.e4m3.f32", D4 A4 B2 C4, E4M3, FLOATS)                             \
    X("m16n8k32.row.col.f32.e5m2.e5m2.f32", D4 A4 B2 C4, E5M2, FLOATS)                             \
    X("m8n8k16.row.col.s32.s8.u8.s32", D2 A1 B1 C2, BITS, BITS)                                    \
    X("m16n8k16.row.col.s32.u8.s8.s32", D4 A2 B1 C4, BITS, NEAR_LIMITS)                            \
    X("m16n8k32.row.col.satfinite.s32.s8.s8.s32", D4 A4 B2 C4, BITS, NEAR_LIMITS)                  \
    X("m8n8k32.row.col.s32.s4.u4.s32", D2 A1 B1 C2, BITS, BITS)                                    \
    X("m16n8k32.row.col.s32.u4.u4.s32", D4 A2 B1 C4, BITS, BITS)                                   \
    X("m16n8k64.row.col.s32.s4.s4.s32", D4 A4 B2 C4, BITS, BITS)                                   \
    X("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", D2 A1 B1 C2, BITS, BITS)                          \
    X("m16n8k128.row.col.s32.b1.b1.s32.and.popc", D4 A2 B1 C4, BITS, BITS)                         \
    X("m16n8k256.row.col.s32.b1.b1.s32.and.popc", D4 A4 B2 C4, BITS, BITS)

#define WIDE_FORMS(X)                                                                              \
    X("m8n8k4.row.col.f64.f64.f64.f64", D2 "{%4}, {%12}, " C2, DOUBLES, DOUBLES)                   \
    X("m16n8k4.row.col.f64.f64.f64.f64", D4 "{%4, %5}, {%12}, " C4, DOUBLES, DOUBLES)              \
    X("m16n8k8.row.col.f64.f64.f64.f64", D4 "{%4, %5, %6, %7}, " B2 C4, DOUBLES, DOUBLES)          \
    X("m16n8k16.row.col.f64.f64.f64.f64",                                                          \
      D4 "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, " C4, DOUBLES, DOUBLES)

__global__ void multiply(int form, Operands *lanes) {
    Operands &o = lanes[threadIdx.x];
    uint32_t *d = o.d;
    double *wide = (double *)o.d;
#define RUN_NARROW(name, operands, ...)                                                            \
    if (form-- == 0)                                                                               \
        asm volatile("mma.sync.aligned." name " " operands                                         \
                     : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]),     \
                       "+r"(d[6]), "+r"(d[7])                                                      \
                     : REGISTERS(o.a, 0), REGISTERS(o.b, 0), REGISTERS(o.c, 0),                    \
                       REGISTERS(o.c, 4));
#define RUN_WIDE(name, operands, ...)                                                              \
    if (form-- == 0)                                                                               \
        asm volatile("mma.sync.aligned." name " " operands                                         \
                     : "+d"(wide[0]), "+d"(wide[1]), "+d"(wide[2]), "+d"(wide[3])                  \
                     : DOUBLES_AT(o.a, 0), DOUBLES_AT(o.a, 2), DOUBLES_AT(o.a, 4),                 \
                       DOUBLES_AT(o.a, 6), DOUBLES_AT(o.b, 0), DOUBLES_AT(o.b, 2),                 \
                       DOUBLES_AT(o.c, 0), DOUBLES_AT(o.c, 2));
    NARROW_FORMS(RUN_NARROW)
    WIDE_FORMS(RUN_WIDE)
}

__global__ void move_matrices(uint32_t *out) {
    __shared__ alignas(16) uint32_t rows[32][8];
    int lane = threadIdx.x;
    for (int i = 0; i < 8; i++) rows[lane][i] = scramble(lane * 8 + i);
    __syncwarp();
    uint32_t row = __cvta_generic_to_shared(rows[lane * 5 % 32]), r[8];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%7];"
                 "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%4, %5}, [%7+16];"
                 "ldmatrix.sync.aligned.m8n8.x1.b16 {%6}, [%8];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]), "=r"(r[4]), "=r"(r[5]),
                   "=r"(r[6])
                 : "r"(row), "l"(rows[31 - lane])
                 : "memory");
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(r[7]) : "r"(r[0]));
    __syncwarp();
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
                 "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0+16], {%3, %2};"
                 :
                 : "r"(row), REGISTERS(r, 4)
                 : "memory");
    __syncwarp();
    for (int i = 0; i < 8; i++) out[lane * 16 + i] = r[i], out[lane * 16 + 8 + i] = rows[lane][i];
}

static uint32_t word_of(Values values, uint32_t seed, int index) {
    uint32_t bits = scramble(seed + index);
    float low = (int)(bits % 15) - 7, high = (int)(bits / 16 % 15) - 7;
    double wide = ((int)scramble(seed + index / 2) >> 12) / 64.0;
    uint32_t words[2];
    memcpy(words, &low, 4);
    switch (values) {
    case HALVES: return __half_raw(__half(low)).x | __half_raw(__half(high)).x << 16;
    case BFLOATS: return words[0] >> 16 | __nv_bfloat16_raw(__nv_bfloat16(high)).x << 16;
    case FLOATS: return words[0];
    case TENSOR_FLOATS: return words[0] | (bits >> 19); // the low 13 bits must not count
    case DOUBLES: return memcpy(words, &wide, 8), words[index % 2];
    case E4M3: return (bits & 0x8f8f8f8f) | 0x30303030;
    case E5M2: return (bits & 0x87878787) | 0x38383838;
    case NEAR_LIMITS: return 0x80000000 + (int16_t)bits;
    default: return bits;
    }
}

static void test(int form, const char *name, Values factors, Values sums) {
    Operands *lanes = managed<Operands>(32);
    for (int lane = 0; lane < 32; lane++) {
        for (int i = 0; i < 16; i++) lanes[lane].a[i] = word_of(factors, lane * 64, i);
        for (int i = 0; i < 8; i++) lanes[lane].b[i] = word_of(factors, lane * 64 + 16, i);
        for (int i = 0; i < 8; i++) lanes[lane].c[i] = word_of(sums, lane * 64 + 32, i);
    }
    multiply<<<1, 32>>>(form, lanes);
    FINISH_LAUNCHES();
    print_digest(name, lanes, 32 * sizeof *lanes);
}

int main() {
    int form = 0;
#define TEST(name, operands, factors, sums) test(form++, name, factors, sums);
    NARROW_FORMS(TEST)
    WIDE_FORMS(TEST)
    uint32_t *out = managed<uint32_t>(32 * 16);
    move_matrices<<<1, 32>>>(out);
    FINISH_LAUNCHES();
    print_digest("ldmatrix, stmatrix, movmatrix", out, 32 * 16 * 4);
}
