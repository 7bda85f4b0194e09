// Memory of every kind, variables, copies, arrays and pools behave as on an H200.
// RUN: heddle run %s | diff - %S/memory.gpu
#include "answers.cuh"

__device__ int table[4] = {10, 20, 30};
__device__ int *third = &table[2];
__constant__ short weights[3] = {1, 2, 3};
__device__ const short *last_weight = &weights[2];
__managed__ int counter = 7;

__global__ void read_variables(int *sum) {
    *sum = *third + weights[0] + *last_weight + table[3] + counter++;
}
__global__ void increment(int *items) {
    items[threadIdx.x]++;
}

static int pageable[1024];

static void variables() {
    int *sum = on_device<int>(1), value = 1000;
    VALUE(counter);
    read_variables<<<1, 1>>>(sum);
    VALUE(fetch(sum));
    VALUE(counter);
    ANSWER(cudaMemcpyToSymbol(table, &value, 4, 12));
    ANSWER(cudaMemcpyToSymbol(weights, &value, 2));
    ANSWER(cudaMemcpyToSymbol(counter, &value, 4));
    read_variables<<<1, 1>>>(sum);
    VALUE(fetch(sum));
    ANSWER(cudaMemcpyFromSymbol(&value, table, 4, 4));
    VALUE(value);
    ANSWER(cudaMemcpyToSymbol(table, &value, 4, 13));
    ANSWER(cudaMemcpyToSymbol(table, &value, 4, 0, cudaMemcpyDeviceToHost));
    ANSWER(cudaMemcpyFromSymbol(&value, table, 4, 0, cudaMemcpyHostToDevice));
    ANSWER(cudaMemcpyToSymbol("table", &value, 4));
    ANSWER(cudaMemcpyToSymbol((const void *)sum, &value, 4));
    size_t size;
    void *address;
    ANSWER(cudaGetSymbolSize(&size, weights));
    VALUE(size);
    ANSWER(cudaGetSymbolAddress(&address, table));
    VALUE(fetch((int *)address));
}

static void kinds() {
    static int registered[1024];
    SUCCEED(cudaHostRegister(registered, sizeof registered, 0));
    const char *names[] = {"pageable", "device", "pinned", "managed", "registered"};
    int *pointers[] = {pageable, on_device<int>(64), pinned<int>(64), managed<int>(64), registered};
    for (int target = 0; target < 5; target++) {
        cudaPointerAttributes is;
        SUCCEED(cudaPointerGetAttributes(&is, pointers[target] + 1));
        printf("%s: type %d, device %d, pointers %d %d, memset %d; copies by kind from",
               names[target], is.type, is.device, !!is.devicePointer, !!is.hostPointer,
               cudaMemset(pointers[target], 0, 4));
        for (int source = 0; source < 5; source++) {
            printf(" %s ", names[source]);
            for (int kind = 0; kind < 5; kind++) {
                // These few were not recorded.
                bool skipped = kind == cudaMemcpyHostToHost && (target == 1 || source == 1);
                if (skipped)
                    printf("-");
                else
                    printf("%d", cudaMemcpy(pointers[target], pointers[source] + 8, 4,
                                            (cudaMemcpyKind)kind));
            }
        }
        printf("\n");
    }
    cudaGetLastError();
    for (int *pointer : pointers) {
        if (pointer == pageable) continue;
        increment<<<1, 32>>>(pointer + 32);
        VALUE(fetch(pointer + 63));
    }
    int *device = pointers[1], *host = pointers[2], *shared = pointers[3];
    void *alias;
    unsigned flags;
    ANSWER(cudaMemcpy(nullptr, device, 4, cudaMemcpyDeviceToHost));
    ANSWER(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDeviceToHost));
    ANSWER(cudaMemcpy(host, pageable, 260, cudaMemcpyHostToDevice));
    ANSWER(cudaMemset(device, 0, 257));
    ANSWER(cudaMemset(nullptr, 0, 0));
    ANSWER(cudaHostRegister(registered + 8, 64, 0));
    ANSWER(cudaHostRegister(host, 64, 0));
    ANSWER(cudaHostRegister(pageable, 0, 0));
    ANSWER(cudaHostGetDevicePointer(&alias, registered + 2, 0));
    VALUE(alias == registered + 2);
    ANSWER(cudaHostGetDevicePointer(&alias, &flags, 0));
    ANSWER(cudaHostGetFlags(&flags, host));
    VALUE(flags);
    ANSWER(cudaHostUnregister(&flags));
    ANSWER(cudaHostUnregister(registered + 1));
    ANSWER(cudaFreeHost(registered));
    ANSWER(cudaHostUnregister(registered));
    ANSWER(cudaFree(host));
    ANSWER(cudaFreeHost(device));
    ANSWER(cudaFreeHost(nullptr));
    ANSWER(cudaFreeHost(host));
    ANSWER(cudaMallocManaged(&alias, 0));
    ANSWER(cudaMallocHost(&alias, 0));
    ANSWER(cudaMallocManaged(&alias, 4, 0));
    ANSWER(cudaMalloc((void **)nullptr, 4));

    cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    int answer[2];
    ANSWER(cudaMemAdvise(shared, 256, cudaMemAdviseSetReadMostly, gpu));
    ANSWER(cudaMemAdvise(shared, 256, cudaMemAdviseSetAccessedBy, gpu));
    ANSWER(cudaMemAdvise(device, 256, cudaMemAdviseSetReadMostly, gpu));
    ANSWER(cudaMemPrefetchAsync(shared, 256, gpu, 0));
    ANSWER(cudaMemPrefetchAsync(device, 256, gpu, 0));
    SUCCEED(cudaDeviceSynchronize());
    for (int attribute = 1; attribute <= 5; attribute++) {
        SUCCEED(cudaMemRangeGetAttribute(answer, 4, (cudaMemRangeAttribute)attribute, shared, 256));
        printf("range attribute %d = %d\n", attribute, answer[0]);
    }
}

static void boxes() {
    for (int i = 0; i < 1024; i++) pageable[i] = scramble(i);
    int back[1024] = {};
    cudaPitchedPtr box;
    ANSWER(cudaMalloc3D(&box, make_cudaExtent(40, 6, 5)));
    VALUE(box.pitch);
    ANSWER(cudaMemset3D(box, 0x11, make_cudaExtent(40, 6, 5)));
    ANSWER(cudaMemset2D((char *)box.ptr + 3, box.pitch, 0x22, 7, 9));
    ANSWER(
        cudaMemcpy2D((char *)box.ptr + 20, box.pitch, pageable, 24, 12, 4, cudaMemcpyHostToDevice));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(pageable, 32, 32, 8);
    copy.srcPos = make_cudaPos(4, 1, 2);
    copy.dstPtr = box;
    copy.dstPos = make_cudaPos(8, 2, 1);
    copy.extent = make_cudaExtent(16, 3, 4);
    copy.kind = cudaMemcpyHostToDevice;
    ANSWER(cudaMemcpy3D(&copy));
    ANSWER(cudaMemcpy2D(back, 40, box.ptr, box.pitch, 40, 30, cudaMemcpyDeviceToHost));
    print_digest("box", back, sizeof back);
    copy.dstPos.z = 2;
    ANSWER(cudaMemcpy3D(&copy));
    copy.dstPos = make_cudaPos(0, 4, 0);
    ANSWER(cudaMemcpy3D(&copy));
    copy.dstPos.y = 0;
    copy.extent.width = 33;
    ANSWER(cudaMemcpy3D(&copy));
    ANSWER(cudaMemcpy2D(back, 8, box.ptr, box.pitch, 16, 2, cudaMemcpyDeviceToHost));
    ANSWER(cudaMemcpy2D(back, 8, box.ptr, box.pitch, 16, 1, cudaMemcpyDeviceToHost));
    ANSWER(cudaMemcpy2D(back, 40, box.ptr, box.pitch, 40, 31, cudaMemcpyDeviceToHost));
    ANSWER(cudaMemset2D(box.ptr, 8, 0, 16, 2));

    const size_t count = 3000001;
    int *large = on_device<int>(count), *host = pinned<int>(count);
    for (size_t i = 0; i < count; i++) host[i] = i;
    SUCCEED(cudaMemcpy(large, host, count * 4, cudaMemcpyHostToDevice));
    SUCCEED(cudaMemset(large + 1000, 5, 9000000));
    SUCCEED(cudaMemcpy(host, large, count * 4, cudaMemcpyDeviceToHost));
    print_digest("large", host, count * 4);
}

static void arrays() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int2>(), three = {32, 32, 32, 0, format.f};
    cudaArray_t plane, other, volume;
    int back[1024] = {};
    ANSWER(cudaMallocArray(&plane, &three, 8, 8));
    ANSWER(cudaMallocArray(&plane, &format, 0, 8));
    ANSWER(cudaMallocArray(&plane, &format, 1 << 20, 8));
    ANSWER(cudaMalloc3DArray(&plane, &format, make_cudaExtent(4, 4, 5), cudaArrayCubemap));
    ANSWER(cudaMallocArray(&plane, &format, 6, 8));
    ANSWER(cudaMallocArray(&other, &format, 6, 8));
    ANSWER(cudaMemcpyToArray(plane, 0, 0, pageable, 6 * 8 * 8, cudaMemcpyHostToDevice));
    ANSWER(cudaMemcpyToArray(other, 0, 0, pageable + 100, 6 * 8 * 8, cudaMemcpyHostToDevice));
    ANSWER(cudaMemcpy2DToArray(plane, 16, 2, pageable + 500, 40, 24, 3, cudaMemcpyHostToDevice));
    ANSWER(cudaMemcpy2DToArray(plane, 32, 2, pageable, 40, 24, 3, cudaMemcpyHostToDevice));
    ANSWER(cudaMemcpy2DArrayToArray(other, 8, 1, plane, 16, 2, 16, 4));
    ANSWER(cudaMemcpy2DFromArray(back, 56, other, 0, 0, 48, 8, cudaMemcpyDeviceToHost));
    print_digest("plane", back, sizeof back);

    ANSWER(cudaMalloc3DArray(&volume, &format, make_cudaExtent(4, 3, 2)));
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = make_cudaPitchedPtr(pageable, 40, 4, 5);
    in.dstArray = out.srcArray = volume;
    in.extent = make_cudaExtent(4, 3, 2);
    in.kind = out.kind = cudaMemcpyDefault;
    out.srcPos = make_cudaPos(1, 1, 0);
    out.dstPtr = make_cudaPitchedPtr(back, 24, 3, 2);
    out.extent = make_cudaExtent(3, 2, 2);
    ANSWER(cudaMemcpy3D(&in));
    ANSWER(cudaMemcpy3D(&out));
    print_digest("volume", back, sizeof back);

    cudaMipmappedArray_t pyramid;
    cudaExtent extent;
    ANSWER(cudaMallocMipmappedArray(&pyramid, &format, make_cudaExtent(20, 5, 0), 9));
    ANSWER(cudaGetMipmappedArrayLevel(&other, pyramid, 5));
    ANSWER(cudaGetMipmappedArrayLevel(&other, pyramid, 3));
    ANSWER(cudaArrayGetInfo(nullptr, &extent, nullptr, other));
    printf("level 3 is %zu by %zu by %zu\n", extent.width, extent.height, extent.depth);
    ANSWER(cudaFreeMipmappedArray(pyramid));

    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    resource.res.array.array = plane;
    ANSWER(cudaCreateSurfaceObject(&texture, &resource));
    sampling.filterMode = cudaFilterModeLinear;
    ANSWER(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sampling = {};
    sampling.readMode = cudaReadModeNormalizedFloat;
    ANSWER(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sampling = {};
    int *memory = on_device<int>(1024);
    resource.resType = cudaResourceTypeLinear;
    for (int offset : {2, 8, 128}) {
        resource.res.linear = {memory + offset, format, 64};
        ANSWER(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    }
    resource = {};
    ANSWER(cudaGetTextureObjectResourceDesc(&resource, texture));
    VALUE(resource.res.linear.sizeInBytes);
    ANSWER(cudaDestroyTextureObject(texture));
    ANSWER(cudaDestroyTextureObject(0));
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {memory, format, 5, 4, 40};
    ANSWER(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    ANSWER(cudaFreeArray(plane));
}

static void pools() {
    cudaStream_t stream = new_stream();
    cudaMemPool_t pool;
    uint64_t value = UINT64_MAX;
    int *items;
    ANSWER(cudaDeviceGetDefaultMemPool(&pool, 0));
    ANSWER(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
    ANSWER(cudaMallocAsync(&items, 4096, stream));
    ANSWER(cudaMemsetAsync(items, 1, 4096, stream));
    increment<<<1, 32, 0, stream>>>(items);
    VALUE(fetch(items));
    for (int turn = 0; turn < 3; turn++) {
        for (int attribute = 5; attribute <= 8; attribute++) {
            SUCCEED(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)attribute, &value));
            printf("%llu%c", (unsigned long long)value, attribute == 8 ? '\n' : ' ');
        }
        SUCCEED(turn ? cudaMemPoolTrimTo(pool, 0) : cudaFreeAsync(items, stream));
        SUCCEED(cudaStreamSynchronize(stream));
    }
    ANSWER(cudaMemPoolDestroy(pool));
    ANSWER(cudaFreeAsync(on_device<int>(1), stream));
    ANSWER(cudaFreeAsync(nullptr, stream));
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
    properties.location = {cudaMemLocationTypeDevice, 0};
    ANSWER(cudaMemPoolCreate(&pool, &properties));
    ANSWER(cudaMallocFromPoolAsync(&items, 64, pool, stream));
    ANSWER(cudaMemPoolDestroy(pool));
    ANSWER(cudaFree(items));
}

int main() {
    variables();
    kinds();
    boxes();
    arrays();
    pools();
    int *old = on_device<int>(1), value;
    ANSWER(cudaDeviceReset());
    ANSWER(cudaFree(old));
    ANSWER(cudaMemcpyFromSymbol(&value, table, 4, 12));
    VALUE(value);
}
