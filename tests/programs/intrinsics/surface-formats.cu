// Formatted stores, reductions and queries of surfaces equal an H200's.
// RUN: heddle run %s | diff - %S/surface-formats.gpu
#include "../threads/testing.cuh"

static const int WIDTH = 32;

static cudaSurfaceObject_t make_surface(cudaChannelFormatDesc format, cudaExtent extent,
                                        unsigned flags, cudaArray_t *array) {
    SUCCEED(cudaMalloc3DArray(array, &format, extent, flags | cudaArraySurfaceLoadStore));
    cudaResourceDesc resource = {cudaResourceTypeArray, {*array}};
    cudaSurfaceObject_t surface;
    SUCCEED(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

__global__ void store(cudaSurfaceObject_t surface) {
    const float floats[] = {0.1f,     0.5f,     -0.5f,    0.7f,     1.0007f,    -1.5f,
                            NAN,      INFINITY, 70000.0f, 1e-6f,    -0.0f,      0.00196f,
                            0.00197f, 0.9999f,  0.3333f,  -0.3333f, 2.5f / 255, 3.5f / 255,
                            0.123f,   -0.987f,  65519.0f, 5e-8f};
    const int integers[] = {1, -1, 127, 128, -129, 255, 256, 32768, -32769, 65536};
    int x = threadIdx.x, count = sizeof floats / sizeof *floats;
    int value = x < count ? __float_as_int(floats[x]) : integers[x - count];
    asm volatile("sust.p.2d.v4.b32.trap [%0, {%1, 0}], {%2, 0, %2, 0};" ::"l"(surface), "r"(x),
                 "r"(value));
    asm volatile("sust.p.2d.b32.zero [%0, {%1, 0}], 5;" ::"l"(surface), "r"(x + WIDTH));
}

__global__ void store_random(cudaSurfaceObject_t surface) {
    unsigned x = threadIdx.x, bits = (x + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    float value = x % 4   ? (int)bits * 0x1p-31f
                  : x % 8 ? __uint_as_float(bits)
                          : __uint_as_float(0x7f800000 | bits >> x % 31);
    asm volatile("sust.p.2d.b32.trap [%0, {%1, 0}], %2;" ::"l"(surface), "r"(x),
                 "r"(__float_as_int(value)));
}

__global__ void reduce(cudaSurfaceObject_t surface) {
    int value = (int)threadIdx.x * 37 - 500;
#define REDUCE(form, x)                                                                            \
    asm volatile("sured." form " [%0, {%1, 0}], %2;" ::"l"(surface), "r"(x), "r"(value))
    REDUCE("b.add.2d.u32.trap", 0);
    REDUCE("b.min.2d.s32.trap", 4);
    REDUCE("b.max.2d.u32.trap", 8);
    REDUCE("b.and.2d.b32.trap", 12);
    REDUCE("b.or.2d.b32.trap", 16);
    REDUCE("b.add.2d.s32.zero", 4 * WIDTH);
    REDUCE("b.add.2d.s32.clamp", 4 * WIDTH);
    REDUCE("p.add.2d.b32.trap", 5);
    REDUCE("p.min.2d.b32.trap", 6);
    REDUCE("p.max.2d.b32.trap", 7);
    asm volatile("sured.b.add.2d.u64.trap [%0, {32, 0}], %1;" ::"l"(surface),
                 "l"((long long)value));
}

__global__ void query(cudaSurfaceObject_t surface, unsigned *out) {
    asm("suq.width.b32 %0, [%1];" : "=r"(out[0]) : "l"(surface));
    asm("suq.height.b32 %0, [%1];" : "=r"(out[1]) : "l"(surface));
    asm("suq.depth.b32 %0, [%1];" : "=r"(out[2]) : "l"(surface));
}

__global__ void query_texture(cudaTextureObject_t texture, unsigned *out) {
    asm("txq.width.b32 %0, [%1];" : "=r"(out[0]) : "l"(texture));
    asm("txq.height.b32 %0, [%1];" : "=r"(out[1]) : "l"(texture));
    asm("txq.depth.b32 %0, [%1];" : "=r"(out[2]) : "l"(texture));
}

static void print_sizes(cudaExtent extent, unsigned flags) {
    unsigned *sizes = managed<unsigned>(6);
    cudaArray_t array;
    query<<<1, 1>>>(
        make_surface({16, 16, 0, 0, cudaChannelFormatKindSigned}, extent, flags, &array), sizes);
    cudaResourceDesc resource = {cudaResourceTypeArray, {array}};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    SUCCEED(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    query_texture<<<1, 1>>>(texture, sizes + 3);
    FINISH_LAUNCHES();
    printf("surface %u by %u by %u, texture %u by %u by %u\n", sizes[0], sizes[1], sizes[2],
           sizes[3], sizes[4], sizes[5]);
}

static void print_after(void (*kernel)(cudaSurfaceObject_t), cudaChannelFormatDesc format,
                        unsigned width = WIDTH) {
    cudaArray_t array;
    cudaSurfaceObject_t surface = make_surface(format, {width, 1, 0}, 0, &array);
    unsigned char bytes[2048];
    size_t texel = (format.x + format.y + format.z + format.w) / 8, row = width * texel;
    memset(bytes, 0x11, sizeof bytes);
    SUCCEED(cudaMemcpy2DToArray(array, 0, 0, bytes, row, row, 1, cudaMemcpyHostToDevice));
    kernel<<<1, width>>>(surface);
    FINISH_LAUNCHES();
    SUCCEED(cudaMemcpy2DFromArray(bytes, row, array, 0, 0, row, 1, cudaMemcpyDeviceToHost));
    printf("kind %d, %d bits:", format.f, format.x);
    for (size_t i = 0; i < row; i++) printf("%s%02x", i % texel ? "" : " ", bytes[i ^ (texel - 1)]);
    printf("\n");
}

int main() {
    for (cudaChannelFormatKind kind :
         {cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned}) {
        print_after(store, {8, 8, 8, 8, kind});
        print_after(store, {16, 0, 0, 0, kind});
        print_after(reduce, {32, 0, 0, 0, kind});
    }
    print_after(store, {32, 32, 0, 0, cudaChannelFormatKindFloat});
    const cudaChannelFormatDesc narrowed[] = {
        {16, 0, 0, 0, cudaChannelFormatKindFloat},
        {8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1},
        {8, 0, 0, 0, cudaChannelFormatKindSignedNormalized8X1},
        {16, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized16X1},
        {16, 0, 0, 0, cudaChannelFormatKindSignedNormalized16X1}};
    for (cudaChannelFormatDesc format : narrowed) {
        print_after(store, format);
        print_after(store_random, format, 256);
    }
    for (cudaExtent extent : {cudaExtent{5, 0, 0}, {5, 3, 0}, {5, 3, 2}}) print_sizes(extent, 0);
    for (cudaExtent extent : {cudaExtent{5, 0, 7}, {5, 3, 7}})
        print_sizes(extent, cudaArrayLayered);
    print_sizes({4, 4, 6}, cudaArrayCubemap);
    print_sizes({4, 4, 12}, cudaArrayCubemap | cudaArrayLayered);
}
