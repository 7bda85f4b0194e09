// Nanoseconds a thread for texture fetches and surfaces, each beside a twin with plain loads.
#include "timing.cuh"

const int SIDE = 512, DEPTH = 64, COUNT = SIDE * SIDE;

#define XY                                                                                         \
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,      \
        i = y * SIDE + x

__device__ int clamped(int x, int size = SIDE) {
    return min(max(x, 0), size - 1);
}

__device__ float mix(float a, float b, float t) {
    return a + (b - a) * t;
}

__device__ float4 mix(float4 a, float4 b, float t) {
    return {mix(a.x, b.x, t), mix(a.y, b.y, t), mix(a.z, b.z, t), mix(a.w, b.w, t)};
}

template <typename T> __device__ T read(T texel) {
    return texel;
}

__device__ float4 read(uchar4 texel) {
    return {texel.x / 255.0f, texel.y / 255.0f, texel.z / 255.0f, texel.w / 255.0f};
}

__device__ float2 turned(int x, int y) {
    return {x * 0.8f - y * 0.6f + SIDE * 0.4f, x * 0.6f + y * 0.8f - SIDE * 0.2f};
}

template <typename T> __device__ auto bilinear(const T *in, float u, float v, int side = SIDE) {
    float left = floorf(u - 0.5f), top = floorf(v - 0.5f), s = u - 0.5f - left;
    const T *upper = in + clamped(top, side) * side, *lower = in + clamped(top + 1, side) * side;
    int x0 = clamped(left, side), x1 = clamped(left + 1, side);
    return mix(mix(read(upper[x0]), read(upper[x1]), s), mix(read(lower[x0]), read(lower[x1]), s),
               v - 0.5f - top);
}

__global__ void fetch(cudaTextureObject_t in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = tex1Dfetch<float>(in, i) * 2;
}

__global__ void fetch_twin(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] * 2;
}

__global__ void box(cudaTextureObject_t in, float *out) {
    XY;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += tex2D<float>(in, x + dx + 0.5f, y + dy + 0.5f);
    out[i] = sum;
}

__global__ void box_twin(const float *in, float *out) {
    XY;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += in[clamped(y + dy) * SIDE + clamped(x + dx)];
    out[i] = sum;
}

template <typename T> __global__ void turn(cudaTextureObject_t in, float scale, T *out) {
    XY;
    float2 at = turned(x, y);
    out[i] = tex2D<T>(in, at.x * scale, at.y * scale);
}

template <typename T, typename Out> __global__ void nearest_twin(const T *in, Out *out) {
    XY;
    float2 at = turned(x, y);
    out[i] = read(in[clamped(floorf(at.y)) * SIDE + clamped(floorf(at.x))]);
}

template <typename T, typename Out> __global__ void bilinear_twin(const T *in, Out *out) {
    XY;
    float2 at = turned(x, y);
    out[i] = bilinear(in, at.x, at.y);
}

__global__ void volume(cudaTextureObject_t in, float *out) {
    XY;
    out[i] = tex3D<float>(in, x * 0.12f, y * 0.12f, (x + y) * 0.06f);
}

__global__ void volume_twin(const float *in, float *out) {
    XY;
    float w = (x + y) * 0.06f - 0.5f, z = floorf(w);
    out[i] = mix(bilinear(in + clamped(z, DEPTH) * DEPTH * DEPTH, x * 0.12f, y * 0.12f, DEPTH),
                 bilinear(in + clamped(z + 1, DEPTH) * DEPTH * DEPTH, x * 0.12f, y * 0.12f, DEPTH),
                 w - z);
}

__global__ void copy(cudaSurfaceObject_t in, cudaSurfaceObject_t out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    surf2Dwrite(surf2Dread<float>(in, 4 * x, y) * 2, out, 4 * x, y);
}

__global__ void copy_twin(const float *in, float *out) {
    XY;
    out[i] = in[i] * 2;
}

template <typename T> cudaResourceDesc array_of(const T *texels, size_t side, size_t depth = 0) {
    cudaResourceDesc resource = {};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    cudaMalloc3DArray(&resource.res.array.array, &format, {side, side, depth},
                      cudaArraySurfaceLoadStore);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {(void *)texels, side * sizeof(T), side, side};
    copy.dstArray = resource.res.array.array;
    copy.extent = {side, side, depth + !depth};
    copy.kind = cudaMemcpyDeviceToDevice;
    cudaMemcpy3D(&copy);
    return resource;
}

cudaTextureObject_t texture_of(cudaResourceDesc resource, bool linear, bool scaled = false,
                               cudaTextureAddressMode mode = cudaAddressModeClamp) {
    cudaTextureDesc sampling = {
        {mode, mode, mode}, (cudaTextureFilterMode)linear, (cudaTextureReadMode)scaled};
    sampling.normalizedCoords = mode == cudaAddressModeWrap;
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    return texture;
}

template <typename... Parameters, typename... Arguments>
void over_plane(const char *name, void (*kernel)(Parameters...), Arguments... arguments) {
    timed(name, COUNT, [&] { kernel<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(arguments...); });
}

template <typename T, typename Out> void time_format(const char *format, const T *in, Out *out) {
    cudaResourceDesc array = array_of(in, SIDE);
    char name[64];
    for (int linear = 0; linear < 2; linear++) {
        auto named = [&](const char *variant) {
            sprintf(name, "tex2D %s %s, %s", linear ? "bilinear" : "point", format, variant);
            return name;
        };
        bool scaled = sizeof(T) < sizeof(Out);
        over_plane(named("clamp"), turn<Out>, texture_of(array, linear, scaled), 1.0f, out);
        over_plane(named("wrap"), turn<Out>, texture_of(array, linear, scaled, cudaAddressModeWrap),
                   1.0f / SIDE, out);
        over_plane(named("border"), turn<Out>,
                   texture_of(array, linear, scaled, cudaAddressModeBorder), 1.0f, out);
        over_plane(named("twin"), linear ? bilinear_twin<T, Out> : nearest_twin<T, Out>, in, out);
    }
}

int main(int count, char **arguments) {
    if (count > 1) wanted = arguments[1];
    float *in = filled<float>(4 * COUNT, 0.37f), *out = filled<float>(4 * COUNT);
    cudaResourceDesc buffer = {cudaResourceTypeLinear};
    buffer.res.linear = {in, cudaCreateChannelDesc<float>(), COUNT * sizeof(float)};
    cudaTextureObject_t line = texture_of(buffer, false);
    timed("tex1Dfetch", COUNT, [&] { fetch<<<COUNT / 256, 256>>>(line, out); });
    timed("tex1Dfetch, twin", COUNT, [&] { fetch_twin<<<COUNT / 256, 256>>>(in, out); });
    over_plane("tex2D 3x3 box", box, texture_of(array_of(in, SIDE), false), out);
    over_plane("tex2D 3x3 box, twin", box_twin, in, out);
    time_format("float", in, out);
    time_format("uchar4", (uchar4 *)filled<unsigned char>(4 * COUNT, 4), (float4 *)out);
    time_format("float4", (float4 *)in, (float4 *)out);
    over_plane("tex3D trilinear", volume, texture_of(array_of(in, DEPTH, DEPTH), true), out);
    over_plane("tex3D trilinear, twin", volume_twin, in, out);
    cudaSurfaceObject_t surfaces[2];
    for (cudaSurfaceObject_t &surface : surfaces) {
        cudaResourceDesc array = array_of(in, SIDE);
        cudaCreateSurfaceObject(&surface, &array);
    }
    over_plane("surface copy", copy, surfaces[0], surfaces[1]);
    over_plane("surface copy, twin", copy_twin, in, out);
}
