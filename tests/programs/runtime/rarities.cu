// Calls that few programs make, held to what CUDA's manual says of them.
// RUN: heddle run %s -- %t.dot | FileCheck %s
// RUN: FileCheck %s --check-prefix DOT < %t.dot
// CHECK: all passed
// DOT: digraph
// DOT: EVENT_WAIT
// DOT: await_flag
// DOT: ->
#include "answers.cuh"

__device__ int variable[2];

__global__ void await_flag(volatile int *flag) {
    while (!*flag) continue;
}
__global__ void sample(cudaTextureObject_t texture, int *result) {
    *result = tex2DLayered<int>(texture, 1, 0, 0);
}

static void objects_outlive_launches(const char *dot_path) {
    static volatile int destroyed;
    int *flag = pinned<int>(2);
    cudaStream_t stream = new_stream(), other = new_stream();
    cudaEvent_t before = new_event(), after = new_event();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaUserObject_t object;
    SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    SUCCEED(cudaStreamWaitEvent(stream, before, cudaEventWaitExternal));
    await_flag<<<1, 1, 0, stream>>>(flag);
    SUCCEED(cudaEventRecordWithFlags(after, stream, cudaEventRecordExternal));
    SUCCEED(cudaStreamEndCapture(stream, &graph));
    SUCCEED(cudaGraphDebugDotPrint(graph, dot_path, 0));
    SUCCEED(cudaUserObjectCreate(
        &object, nullptr, [](void *) { destroyed = 1; }, 1, cudaUserObjectNoDestructorSync));
    SUCCEED(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    SUCCEED(cudaGraphInstantiate(&executable, graph));
    SUCCEED(cudaGraphDestroy(graph));

    await_flag<<<1, 1, 0, other>>>(flag + 1);
    SUCCEED(cudaEventRecord(before, other));
    flag[0] = 1;
    SUCCEED(cudaGraphLaunch(executable, stream));
    SUCCEED(cudaGraphExecDestroy(executable));
    EXPECT_EQUAL(cudaEventQuery(after), cudaErrorNotReady, 0);
    EXPECT_EQUAL(destroyed, 0, 0);
    flag[1] = 1;
    SUCCEED(cudaDeviceSynchronize());
    EXPECT_EQUAL(destroyed, 1, 0);
}

static void symbol_nodes() {
    int *host = pinned<int>(3);
    cudaGraph_t graph;
    cudaGraphNode_t in, out, found[2];
    cudaGraphExec_t executable;
    size_t count = 2;
    host[0] = 5, host[1] = 6;
    SUCCEED(cudaGraphCreate(&graph, 0));
    SUCCEED(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, variable, host, 8, 0,
                                           cudaMemcpyDefault));
    SUCCEED(cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, host + 2, variable, 4, 0,
                                             cudaMemcpyDefault));
    SUCCEED(cudaGraphNodeGetDependentNodes(in, found, nullptr, &count));
    EXPECT_EQUAL(count == 1 && found[0] == out && !found[1], true, 0);
    SUCCEED(cudaGraphInstantiate(&executable, graph));
    SUCCEED(cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, out, host + 2, variable, 4, 4,
                                                       cudaMemcpyDefault));
    SUCCEED(cudaGraphLaunch(executable, 0));
    SUCCEED(cudaDeviceSynchronize());
    EXPECT_EQUAL(host[2], 6, 0);
}

static void graphs_reuse_only_what_is_freed_before() {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    void *first, *second, *third, *beside;
    SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SUCCEED(cudaMallocAsync(&first, 64, stream));
    SUCCEED(cudaFreeAsync(first, stream));
    SUCCEED(cudaMallocAsync(&second, 64, stream));
    SUCCEED(cudaMallocAsync(&third, 64, stream));
    SUCCEED(cudaFreeAsync(second, stream));
    SUCCEED(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0,
                                                cudaStreamSetCaptureDependencies));
    SUCCEED(cudaMallocAsync(&beside, 64, stream));
    SUCCEED(cudaStreamEndCapture(stream, &graph));
    EXPECT_EQUAL(second == first && third != first && beside != first, true, 0);
}

static void a_view_of_one_layer() {
    int texels[] = {1, 2, 3, 4, 5, 6}, *result = managed<int>(1);
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(texels, 8, 2, 1);
    copy.extent = make_cudaExtent(2, 1, 3);
    copy.kind = cudaMemcpyHostToDevice;
    SUCCEED(cudaMalloc3DArray(&copy.dstArray, &format, copy.extent, cudaArrayLayered));
    SUCCEED(cudaMemcpy3D(&copy));
    cudaResourceDesc resource = {};
    resource.res.array.array = copy.dstArray;
    cudaTextureDesc sampling = {};
    cudaResourceViewDesc view = {cudaResViewFormatSignedInt1, 2, 1, 3, 0, 0, 2, 2};
    cudaTextureObject_t texture;
    SUCCEED(cudaCreateTextureObject(&texture, &resource, &sampling, &view));
    sample<<<1, 1>>>(texture, result);
    SUCCEED(cudaDestroyTextureObject(texture));
    FINISH_LAUNCHES();
    EXPECT_EQUAL(*result, 6, 0);
}

static void batches_and_advice() {
    const size_t page = 4096;
    char *pages = managed<char>(3 * page);
    void *targets[] = {pages, pages + page};
    const void *sources[] = {"ab", "cd"};
    size_t sizes[] = {2, 1}, first = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderDuringApiCall};
    SUCCEED(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, new_stream()));
    SUCCEED(cudaDeviceSynchronize());
    EXPECT_EQUAL(strcmp(pages, "ab") || strcmp(pages + page, "c"), 0, 0);

    cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    SUCCEED(cudaMemAdvise(pages, 3 * page, cudaMemAdviseSetReadMostly, gpu));
    SUCCEED(cudaMemAdvise(pages + page, page, cudaMemAdviseUnsetReadMostly, gpu));
    for (int i = 0; i < 3; i++) {
        int answer;
        SUCCEED(cudaMemRangeGetAttribute(&answer, 4, cudaMemRangeAttributeReadMostly,
                                         pages + i * page, page));
        EXPECT_EQUAL(answer, i != 1, i);
    }

    cudaMemLocation places[] = {gpu, {cudaMemLocationTypeHost, 0}};
    size_t firsts[] = {0, 1};
    SUCCEED(cudaMemPrefetchBatchAsync(targets, sizes, 2, places, firsts, 2, 0, new_stream()));
    for (int i = 0; i < 2; i++) {
        int answer;
        SUCCEED(cudaMemRangeGetAttribute(&answer, 4, cudaMemRangeAttributeLastPrefetchLocation,
                                         targets[i], page));
        EXPECT_EQUAL(answer, i ? cudaCpuDeviceId : 0, i);
    }
}

#define INVALID(...) EXPECT_EQUAL((__VA_ARGS__), cudaErrorInvalidValue, 0)

__global__ void allocate(void **block) {
    *block = malloc(16);
}

// What would be harmless here, but an H200 refuses.
static void mistakes() {
    void **shared = managed<void *>(512), *pointer;
    cudaStream_t stream = new_stream();
    allocate<<<1, 1>>>(shared);
    FINISH_LAUNCHES();
    INVALID(cudaMemcpy(&pointer, *shared, 4, cudaMemcpyDeviceToHost));
    INVALID(cudaHostGetDevicePointer(&pointer, shared, 0));
    INVALID(cudaMemAdvise(shared, 4, cudaMemAdviseSetReadMostly, {}));
    INVALID(cudaStreamAttachMemAsync(stream, shared, 8));
    INVALID(cudaStreamAttachMemAsync(0, shared));
    SUCCEED(cudaStreamAttachMemAsync(stream, shared));
    INVALID(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield));
    INVALID(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 30));
    INVALID(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 256));
    SUCCEED(cudaMemcpyToSymbol(variable, &pointer, 0, 100));

    cudaGraph_t graph;
    SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_EQUAL(cudaMemPrefetchAsync(shared, 64, {cudaMemLocationTypeDevice, 0}, 0, stream),
                 cudaErrorStreamCaptureUnsupported, 0);
    EXPECT_EQUAL(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated, 0);
}

static void nodes_copy_attributes() {
    int *flag = nullptr;
    void *arguments[] = {&flag};
    cudaKernelNodeParams launch = {(void *)await_flag, 1, 1, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t from, to;
    cudaLaunchAttributeValue value = {};
    value.cooperative = 1;
    SUCCEED(cudaGraphCreate(&graph, 0));
    SUCCEED(cudaGraphAddKernelNode(&from, graph, nullptr, 0, &launch));
    SUCCEED(cudaGraphAddKernelNode(&to, graph, nullptr, 0, &launch));
    SUCCEED(cudaGraphKernelNodeSetAttribute(from, cudaLaunchAttributeCooperative, &value));
    SUCCEED(cudaGraphKernelNodeCopyAttributes(to, from));
    SUCCEED(cudaGraphKernelNodeGetAttribute(to, cudaLaunchAttributeCooperative, &value));
    EXPECT_EQUAL(value.cooperative, 1, 0);
}

int main(int, char **arguments) {
    objects_outlive_launches(arguments[1]);
    symbol_nodes();
    graphs_reuse_only_what_is_freed_before();
    a_view_of_one_layer();
    batches_and_advice();
    nodes_copy_attributes();
    mistakes();
    return verdict();
}
