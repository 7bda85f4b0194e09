// Copies boxes of random tensors, and prints a hash of the results for each family of cases.
#include "recording.h"

#include <cstring>
#include <cudaTypedefs.h>

enum { TILE_BYTES = 16384, TENSOR_BYTES = 1 << 16 };
enum Operation { LOAD, STORE, ADD, MIN, MAX, INC, DEC, AND, OR, XOR, LOAD_COLUMN, STORE_COLUMN };

struct Copy {
    Operation operation;
    unsigned type, rank, interleave, swizzle, fill;
    cuuint64_t sizes[5], strides[5];
    unsigned box[5], steps[5];
    int at[5], lower[3], upper[3];
    unsigned short offsets[3];
    unsigned pixels, bytes, tile_offset;
};

#define TENSOR(name, operands)                                                                     \
    asm volatile(name " " operands ";" ::"l"(map), "r"(tile), "r"(barrier), "r"(copy.at[0]),       \
                 "r"(copy.at[1]), "r"(copy.at[2]), "r"(copy.at[3]), "r"(copy.at[4]),               \
                 "h"(copy.offsets[0]), "h"(copy.offsets[1]), "h"(copy.offsets[2])                  \
                 : "memory")
#define IN(rank, mode, at, offsets)                                                                \
    TENSOR("cp.async.bulk.tensor." #rank "d.shared::cluster.global" mode                           \
           ".mbarrier::complete_tx::bytes",                                                        \
           "[%1], [%0, {" at "}], [%2]" offsets)
#define OUT(name, rank, mode, at)                                                                  \
    TENSOR(name ".async.bulk.tensor." #rank "d.global.shared::cta" mode ".bulk_group",             \
           "[%0, {" at "}], [%1]")
#define TILED(number, at)                                                                          \
    if (copy.rank == number && copy.operation == LOAD) IN(number, "", at, "");                     \
    if (copy.rank == number && copy.operation == STORE) OUT("cp", number, ".tile", at)
#define COLUMN(number, at, offsets)                                                                \
    if (copy.rank == number && copy.operation == LOAD_COLUMN) IN(number, ".im2col", at, offsets);  \
    if (copy.rank == number && copy.operation == STORE_COLUMN)                                     \
    OUT("cp", number, ".im2col_no_offs", at)
#define REDUCE(which, spelling)                                                                    \
    if (copy.operation == which) OUT("cp.reduce", 2, spelling, "%3, %4")

__device__ void issue(const CUtensorMap *map, const Copy &copy, unsigned tile, unsigned barrier) {
    TILED(1, "%3");
    TILED(2, "%3, %4");
    TILED(3, "%3, %4, %5");
    TILED(4, "%3, %4, %5, %6");
    TILED(5, "%3, %4, %5, %6, %7");
    COLUMN(3, "%3, %4, %5", ", {%8}");
    COLUMN(4, "%3, %4, %5, %6", ", {%8, %9}");
    COLUMN(5, "%3, %4, %5, %6, %7", ", {%8, %9, %10}");
    REDUCE(ADD, ".add");
    REDUCE(MIN, ".min");
    REDUCE(MAX, ".max");
    REDUCE(INC, ".inc");
    REDUCE(DEC, ".dec");
    REDUCE(AND, ".and");
    REDUCE(OR, ".or");
    REDUCE(XOR, ".xor");
}

// The word after the tile tells whether exactly the expected bytes came.
__global__ void move(const __grid_constant__ CUtensorMap given, const CUtensorMap *made, Copy copy,
                     uint4 *image) {
    __shared__ __align__(1024) uint4 tile[TILE_BYTES / 16];
    __shared__ uint64_t object;
    unsigned barrier = __cvta_generic_to_shared(&object), done = 0;
    for (int i = threadIdx.x; i < TILE_BYTES / 16; i += 32) tile[i] = image[i];
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
        if (made) asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(made));
        bool loads = copy.operation == LOAD || copy.operation == LOAD_COLUMN;
        asm volatile("prefetch.tensormap [%0];" ::"l"(made ? made : &given));
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                     "r"(loads ? copy.bytes : 0));
        issue(made ? made : &given, copy, __cvta_generic_to_shared(tile) + copy.tile_offset,
              barrier);
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
        for (int tries = 0; !done && tries < 5000; tries++)
            asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0;"
                         "selp.u32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(barrier)
                         : "memory");
        image[TILE_BYTES / 16].x = done;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < TILE_BYTES / 16; i += 32) image[i] = tile[i];
}

#define REPLACE(field, rest, ...)                                                                  \
    asm volatile("tensormap.replace.tile." field " [%0], " rest ";" ::"r"(at), ##__VA_ARGS__       \
                 : "memory")
#define REPLACE_AXIS(axis)                                                                         \
    if (axis < copy.rank) {                                                                        \
        REPLACE("box_dim.shared::cta.b1024.b32", #axis ", %1", "r"(copy.box[axis]));               \
        REPLACE("global_dim.shared::cta.b1024.b32", #axis ", %1", "r"((int)copy.sizes[axis]));     \
        REPLACE("element_stride.shared::cta.b1024.b32", #axis ", %1", "r"(copy.steps[axis]));      \
    }                                                                                              \
    if (axis + 1 < copy.rank)                                                                      \
    REPLACE("global_stride.shared::cta.b1024.b64", #axis ", %1", "l"(copy.strides[axis]))
#define REPLACE_IF(field, given, value, code)                                                      \
    if (given == value) REPLACE(field ".shared::cta.b1024.b32", #code)

// Builds a map from zeros, as Triton does. PTX numbers some types differently from the driver.
__global__ void make_map(CUtensorMap *made, void *tensor, Copy copy) {
    __shared__ __align__(128) unsigned words[32];
    unsigned at = __cvta_generic_to_shared(words);
    words[threadIdx.x] = 0;
    __syncwarp();
    if (threadIdx.x == 0) {
        REPLACE("global_address.shared::cta.b1024.b64", "%1", "l"(tensor));
        REPLACE("rank.shared::cta.b1024.b32", "%1", "r"(copy.rank - 1));
        REPLACE_AXIS(0);
        REPLACE_AXIS(1);
        REPLACE_AXIS(2);
        REPLACE_IF("elemtype", copy.type, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1);
        REPLACE_IF("elemtype", copy.type, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 7);
        REPLACE_IF("elemtype", copy.type, CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 9);
        REPLACE_IF("elemtype", copy.type, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 10);
        REPLACE_IF("interleave_layout", copy.interleave, 0, 0);
        REPLACE_IF("swizzle_mode", copy.swizzle, 1, 1);
        REPLACE_IF("swizzle_mode", copy.swizzle, 2, 2);
        REPLACE_IF("swizzle_mode", copy.swizzle, 3, 3);
        REPLACE_IF("fill_mode", copy.fill, 1, 1);
    }
    __syncwarp();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync."
                 "aligned [%0], [%1], 128;" ::"l"(made),
                 "r"(at)
                 : "memory");
}

static const unsigned type_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

enum Trait {
    OUTSIDE = 1,     // the box hangs over the tensor's edges
    SWIZZLED = 2,    //
    NARROW = 4,      // rows are shorter than the swizzle's span
    SHIFTED = 8,     // the tile starts inside the swizzle's pattern
    STEPPED = 16,    //
    FIRST_STEP = 32, // even along the first dimension
    NAN_FILL = 64,
    INTERLEAVED = 128,
    MADE = 256, // on the device
    ODD_START = 512,
    NEGATIVE = 1024,
    ODD_TILE = 2048,
};

struct Family {
    const char *name;
    Operation operation;
    unsigned traits;
    unsigned types; // a bit for each
    int count;
};

enum { PLAIN = 0x3ff, FLOATS = 0x1fc0, BUILT = 0x383 };

static const Family families[] = {
    {"load", LOAD, 0, PLAIN, 10},
    {"load outside", LOAD, OUTSIDE, PLAIN, 20},
    {"load swizzled", LOAD, OUTSIDE | SWIZZLED, PLAIN, 20},
    {"load swizzled, shifted", LOAD, SWIZZLED | SHIFTED, PLAIN, 10},
    {"load swizzled, narrow", LOAD, SWIZZLED | NARROW, PLAIN, 10},
    {"load in steps", LOAD, OUTSIDE | STEPPED, PLAIN, 10},
    {"load in steps along rows", LOAD, STEPPED | FIRST_STEP, PLAIN, 6},
    {"load with NaN fill", LOAD, OUTSIDE | NAN_FILL, FLOATS, 20},
    {"load f32.ftz", LOAD, 0, 1 << 10, 4},
    {"load tf32", LOAD, 0, 1 << 11, 4},
    {"load tf32.ftz", LOAD, 0, 1 << 12, 4},
    {"load interleaved", LOAD, INTERLEAVED, PLAIN, 10},
    {"load interleaved, outside, in steps", LOAD, INTERLEAVED | OUTSIDE | STEPPED, PLAIN, 10},
    {"load by a map made on the device", LOAD, OUTSIDE | SWIZZLED | MADE, BUILT, 20},
    {"store", STORE, 0, PLAIN, 10},
    {"store outside, swizzled", STORE, OUTSIDE | SWIZZLED, PLAIN, 20},
    {"store in steps", STORE, STEPPED, PLAIN, 6},
    {"store tf32", STORE, 0, 7 << 10, 6},
    {"add integers", ADD, OUTSIDE | SWIZZLED, 0x1c, 6},
    {"add f16", ADD, 0, 1 << 6, 2},
    {"add f32", ADD, 0, 1 << 7, 4},
    {"add f64", ADD, 0, 1 << 8, 2},
    {"add bf16", ADD, 0, 1 << 9, 2},
    {"add f32.ftz", ADD, 0, 1 << 10, 4},
    {"min", MIN, 0, 0x27c, 12},
    {"max", MAX, 0, 0x27c, 12},
    {"inc", INC, 0, 4, 2},
    {"dec", DEC, 0, 4, 2},
    {"and", AND, 0, 0x14, 3},
    {"or", OR, 0, 0x14, 3},
    {"xor", XOR, 0, 0x14, 3},
    {"load columns", LOAD_COLUMN, 0, PLAIN, 10},
    {"load columns outside, swizzled", LOAD_COLUMN, OUTSIDE | SWIZZLED, PLAIN, 20},
    {"load columns in steps", LOAD_COLUMN, OUTSIDE | STEPPED, PLAIN, 20},
    {"store columns", STORE_COLUMN, 0, PLAIN, 10},
    {"load from an odd start", LOAD, ODD_START, 4, 1},
    {"store before the start", STORE, NEGATIVE, 4, 1},
    {"load to an odd tile", LOAD, ODD_TILE, 4, 1},
    {"min of floats", MIN, 0, 1 << 7, 1},
};

static void choose_box(Copy &copy, Random &random, unsigned traits) {
    unsigned size = type_bytes[copy.type], unit = 16 / size;
    unsigned row = copy.swizzle ? 16 << copy.swizzle : 16 * (1 + random.below(4));
    if (traits & NARROW) row = 16 * (1 + random.below(row / 16 - 1));
    if (copy.interleave) row = 16 * size;
    bool outside = traits & OUTSIDE, loads = copy.operation == LOAD;
    cuuint64_t stride = copy.interleave ? 16 * copy.interleave : size;
    copy.bytes = stride;
    for (unsigned axis = 0; axis < copy.rank; axis++) {
        int most = copy.rank == 2 ? 20 : copy.rank == 3 ? 6 : 2;
        unsigned box = axis || copy.interleave ? 1 + random.below(most) : row / size;
        unsigned grain = axis || copy.interleave ? 1 : unit;
        int start = (int)grain * random.below(2);
        copy.sizes[axis] = start + box + random.below(2);
        if (outside && random.below(2)) copy.sizes[axis] = 1 + random.below(start + box);
        if (outside && loads && random.below(3) == 0) start = -(int)grain;
        bool steps = traits & STEPPED && (axis || copy.interleave || traits & FIRST_STEP);
        copy.box[axis] = box;
        copy.at[axis] = start;
        copy.steps[axis] = steps ? 1 + random.below(3) : 1;
        copy.bytes *= (box + copy.steps[axis] - 1) / copy.steps[axis];
        stride = copy.strides[axis] = (stride * copy.sizes[axis] + 31) / 32 * 32;
    }
}

// The first dimension is channels, the last is images, and the others lie within an image.
static void choose_column(Copy &copy, Random &random, unsigned traits) {
    bool outside = traits & OUTSIDE;
    cuuint64_t stride = copy.strides[0];
    for (unsigned axis = 1; axis + 1 < copy.rank; axis++) {
        copy.sizes[axis] = 3 + random.below(2);
        copy.lower[axis - 1] = outside ? -random.below(3) : 0;
        copy.upper[axis - 1] = outside ? random.below(3) - 1 : 0;
        copy.offsets[axis - 1] = outside ? random.below(3) : 0;
        copy.at[axis] = copy.lower[axis - 1] + random.below(2);
        stride = copy.strides[axis] = stride * copy.sizes[axis];
    }
    copy.sizes[copy.rank - 1] = 3;
    copy.steps[copy.rank - 1] = 1;
    copy.pixels = 1 + random.below(40);
    copy.bytes = copy.pixels * copy.box[0] * type_bytes[copy.type];
}

static Copy random_copy(const Family &family, Random &random) {
    Copy copy = {family.operation};
    unsigned traits = family.traits;
    do copy.type = random.below(13);
    while (!(family.types >> copy.type & 1));
    bool column = family.operation >= LOAD_COLUMN;
    copy.rank = column || traits & INTERLEAVED ? 3 + random.below(3)
                : family.operation > STORE     ? 2
                                               : 1 + random.below(traits & MADE ? 3 : 5);
    copy.swizzle = traits & SWIZZLED ? 1 + random.below(3) : 0;
    if (traits & INTERLEAVED) copy.swizzle = (copy.interleave = 1 + random.below(2)) - 1;
    copy.fill = (traits & NAN_FILL) || (traits & MADE && copy.type > 6 && random.below(2));
    copy.tile_offset = traits & SHIFTED ? 128 * random.below(8) : traits & ODD_TILE ? 16 : 0;
    choose_box(copy, random, traits);
    if (column) choose_column(copy, random, traits);
    if (traits & ODD_START) copy.at[0] = 1;
    if (traits & NEGATIVE) copy.at[0] = -4;
    return copy;
}

template <class Function> static Function driver_function(const char *name) {
    void *function = nullptr;
    cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
    return (Function)function;
}

static CUresult encode(CUtensorMap *map, void *tensor, const Copy &copy) {
    auto type = (CUtensorMapDataType)copy.type;
    auto interleave = (CUtensorMapInterleave)copy.interleave;
    auto swizzle = (CUtensorMapSwizzle)copy.swizzle;
    auto fill = (CUtensorMapFloatOOBfill)copy.fill;
    if (copy.operation >= LOAD_COLUMN)
        return driver_function<PFN_cuTensorMapEncodeIm2col_v12000>("cuTensorMapEncodeIm2col")(
            map, type, copy.rank, tensor, copy.sizes, copy.strides, copy.lower, copy.upper,
            copy.box[0], copy.pixels, copy.steps, interleave, swizzle,
            CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
    return driver_function<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled")(
        map, type, copy.rank, tensor, copy.sizes, copy.strides, copy.box, copy.steps, interleave,
        swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, fill);
}

// Some words are subnormal floats, and some lie halfway between two of tf32. No double is a NaN.
static void fill_randomly(uint32_t *words, size_t bytes, Random &random) {
    static const uint32_t kept[] = {~0U, ~0U, 0x807fffff, 0xfffff000};
    for (size_t i = 0; i < bytes / 4; i++) {
        words[i] = random.next();
        words[i] &= kept[random.below(4)] & (i % 2 ? ~0x10000000U : ~0U);
    }
}

static void run_family(int index) {
    const Family &family = families[index];
    Random random{(uint64_t)index};
    static uint32_t *tensor, *image, *resident;
    static CUtensorMap *made;
    if (!tensor) {
        cudaMallocHost(&tensor, TENSOR_BYTES);
        cudaMallocHost(&image, TILE_BYTES + 16);
        cudaMalloc(&resident, TENSOR_BYTES);
        cudaMalloc(&made, sizeof *made);
    }
    uint32_t hash = 0;
    int refused = 0;
    for (int i = 0; i < family.count; i++) {
        Copy copy = random_copy(family, random);
        fill_randomly(tensor, TENSOR_BYTES, random);
        fill_randomly(image, TILE_BYTES, random);
        cudaMemcpy(resident, tensor, TENSOR_BYTES, cudaMemcpyDefault);
        CUtensorMap map = {};
        if (family.traits & MADE) {
            make_map<<<1, 32>>>(made, resident, copy);
        } else if (encode(&map, resident, copy) != CUDA_SUCCESS) {
            refused++;
            continue;
        }
        move<<<1, 32>>>(map, family.traits & MADE ? made : nullptr, copy, (uint4 *)image);
        cudaError_t error = cudaMemcpy(tensor, resident, TENSOR_BYTES, cudaMemcpyDefault);
        if (error) {
            printf("%s: %s\n", family.name, cudaGetErrorName(error));
            return;
        }
        bool loads = copy.operation == LOAD || copy.operation == LOAD_COLUMN;
        hash = loads ? hash_of(image, TILE_BYTES + 4, hash) : hash_of(tensor, TENSOR_BYTES, hash);
    }
    printf("%s: %08x, %d refused\n", family.name, hash, refused);
}

#define TRY(change)                                                                                \
    do {                                                                                           \
        Copy c = good;                                                                             \
        char *tensor = start;                                                                      \
        CUtensorMap *map = maps;                                                                   \
        change;                                                                                    \
        printf("%s: %d\n", #change, encode(map, tensor, c));                                       \
    } while (0)

static void try_requests(int) {
    char *start;
    cudaMalloc(&start, 1024);
    CUtensorMap maps[2];
    Copy good = {LOAD, 7, 3, 0, 0, 0, {64, 8, 8}, {256, 2048}, {8, 4, 4}, {1, 1, 1}};
    TRY((void)0);
    TRY(map = (CUtensorMap *)((char *)map + 32));
    TRY(map = nullptr);
    TRY(tensor += 8);
    TRY(tensor += 16);
    TRY(tensor = nullptr);
    TRY(tensor = (char *)maps);
    TRY(c.type = 13);
    TRY(c.type = 16);
    TRY(c.rank = 0);
    TRY(c.rank = 6);
    TRY(c.sizes[1] = 0);
    TRY(c.sizes[2] = 1ULL << 32);
    TRY(c.sizes[2] = (1ULL << 32) + 1);
    TRY(c.strides[0] = 0);
    TRY(c.strides[0] = 16);
    TRY(c.strides[0] = 264);
    TRY(c.strides[1] = 1ULL << 40);
    TRY(c.box[0] = 2);
    TRY(c.box[0] = 128);
    TRY(c.box[1] = 0);
    TRY(c.box[1] = 257);
    TRY((c.box[0] = 256, c.box[1] = 227, c.box[2] = 1));
    TRY((c.box[0] = 256, c.box[1] = 228, c.box[2] = 1));
    TRY((c.box[0] = 256, c.box[1] = 229, c.box[2] = 1));
    TRY((c.box[0] = 256, c.box[1] = 256, c.box[2] = 1, c.steps[1] = 2));
    TRY(c.steps[0] = 0);
    TRY(c.steps[1] = 8);
    TRY(c.steps[1] = 9);
    TRY((c.swizzle = 1, c.box[0] = 16));
    TRY(c.swizzle = 3);
    TRY(c.swizzle = 4);
    TRY(c.swizzle = 7);
    TRY((c.interleave = 1, c.rank = 2));
    TRY((c.interleave = 1, c.box[0] = 1));
    TRY((c.interleave = 1, c.box[0] = 64, c.swizzle = 1));
    TRY(c.interleave = 2);
    TRY((c.interleave = 2, c.swizzle = 1, tensor += 16));
    TRY((c.interleave = 2, c.swizzle = 1, c.strides[0] = 272));
    TRY(c.interleave = 3);
    TRY((c.fill = 1, c.type = 2));
    TRY(c.fill = 2);
    good.operation = LOAD_COLUMN;
    good.pixels = 16;
    TRY(c.pixels = 1024);
    TRY(c.pixels = 1025);
    TRY(c.pixels = 0);
    TRY(c.rank = 2);
    TRY(c.box[0] = 2);
    TRY(c.box[0] = 260);
    TRY(c.lower[0] = -32768);
    TRY(c.lower[0] = -32769);
    TRY(c.lower[0] = 7);
    TRY(c.lower[0] = 8);
    TRY(c.upper[0] = -8);
}

int main(int count, char **) {
    if (count > 1)
        run_cases(1, try_requests);
    else
        run_cases(sizeof families / sizeof *families, run_family);
}
