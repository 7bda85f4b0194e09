// mma.sp gives an H200's registers, with every selector. Inputs are chosen so that sums are exact.
// RUN: same-everywhere %s | diff - %S/sparse-mma.gpu
#include "../threads/testing.cuh"

struct Operands {
    uint32_t a[4], b[4], c[4], d[4], metadata;
};

// Small numbers of a format: random bits under the mask, and these bits set.
struct Values {
    uint32_t mask, set;
};

const Values BITS = {~0u, 0}, HALVES = {0x87008700, 0x38003800}, BFLOATS = {0x80e080e0, 0x3f003f00},
             FLOATS = {0x80e00000, 0x3f000000}, E4M3 = {0x8c8c8c8c, 0x30303030};

#define SHORT "{%0, %1, %2, %3}, {%4, %5}, {%8, %9}, {%12, %13, %14, %15}"
#define LONG "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%12, %13, %14, %15}"
#define HALF_SUMS "{%0, %1}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%12, %13}"

#define FORMS(X)                                                                                   \
    X("m16n8k16.row.col.f32.f16.f16.f32", SHORT, 0, HALVES, FLOATS)                                \
    X("m16n8k16.row.col.f32.bf16.bf16.f32", SHORT, 3, BFLOATS, FLOATS)                             \
    X("m16n8k32.row.col.f32.f16.f16.f32", LONG, 1, HALVES, FLOATS)                                 \
    X("m16n8k32.row.col.f16.f16.f16.f16", HALF_SUMS, 0, HALVES, HALVES)                            \
    X("m16n8k8.row.col.f32.tf32.tf32.f32", SHORT, 2, FLOATS, FLOATS)                               \
    X("m16n8k16.row.col.f32.tf32.tf32.f32", LONG, 1, FLOATS, FLOATS)                               \
    X("m16n8k32.row.col.s32.s8.u8.s32", SHORT, 1, BITS, BITS)                                      \
    X("m16n8k64.row.col.satfinite.s32.u8.s8.s32", LONG, 0, BITS, BITS)                             \
    X("m16n8k64.row.col.s32.s4.u4.s32", SHORT, 1, BITS, BITS)                                      \
    X("m16n8k128.row.col.s32.s4.s4.s32", LONG, 0, BITS, BITS)                                      \
    X("m16n8k64.row.col.f32.e4m3.e4m3.f32", LONG, 0, E4M3, FLOATS)

#define REGISTERS(x) "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])

__global__ void multiply(int form, Operands *lanes) {
    Operands &o = lanes[threadIdx.x];
#define RUN(name, operands, selector, ...)                                                         \
    if (form-- == 0)                                                                               \
        asm volatile("mma.sp::ordered_metadata.sync.aligned." name " " operands                    \
                     ", %16, " #selector ";"                                                       \
                     : "+r"(o.d[0]), "+r"(o.d[1]), "+r"(o.d[2]), "+r"(o.d[3])                      \
                     : REGISTERS(o.a), REGISTERS(o.b), REGISTERS(o.c), "r"(o.metadata));
    FORMS(RUN)
}

// Each digit places two elements among four, or one tf32 among two.
static uint32_t metadata_of(uint32_t seed, bool is_tf32) {
    static const uint32_t digits[] = {0x4, 0xe, 0x8, 0xc, 0x9, 0xd};
    uint32_t word = 0;
    for (int i = 0; i < 8; i++) word = word << 4 | digits[scramble(seed + i) % (is_tf32 ? 2 : 6)];
    return word;
}

static void test(int form, const char *name, Values factors, Values sums) {
    Operands *lanes = managed<Operands>(32);
    for (int lane = 0; lane < 32; lane++) {
        for (int i = 0; i < 4; i++) {
            lanes[lane].a[i] = (scramble(lane * 32 + i) & factors.mask) | factors.set;
            lanes[lane].b[i] = (scramble(lane * 32 + 4 + i) & factors.mask) | factors.set;
            lanes[lane].c[i] = (scramble(lane * 32 + 8 + i) & sums.mask) | sums.set;
        }
        lanes[lane].metadata = metadata_of(lane * 32 + 12, strstr(name, "tf32"));
    }
    multiply<<<1, 32>>>(form, lanes);
    FINISH_LAUNCHES();
    print_digest(name, lanes, 32 * sizeof *lanes);
}

int main() {
    int form = 0;
#define TEST(name, operands, selector, factors, sums) test(form++, name, factors, sums);
    FORMS(TEST)
}
