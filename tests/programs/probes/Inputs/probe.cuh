// What probes share. Each notes what CUDA answers, in a line of its own.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#pragma nv_diag_suppress 177, 550, 1444, 1215, 181, 225
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wformat"
#include <assert.h>
#include <cuda_runtime.h>
#include <fcntl.h>
#include <functional>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

struct Probe {
    const char *name;
    void (*run)();
};
static std::vector<Probe> probes;
struct Add {
    Add(const char *n, void (*f)()) {
        probes.push_back({n, f});
    }
};
#define PROBE(group, name)                                                                         \
    static void group##_##name();                                                                  \
    static Add add_##group##_##name(#group "." #name, group##_##name);                             \
    static void group##_##name()
enum { ROOM = 1024 };
static char *line;
static bool spent; // the process is not fit for another probe
static void note(const char *f, ...) {
    size_t n = strlen(line);
    if (n > ROOM - 40) return;
    if (n) line[n++] = ' ';
    va_list a;
    va_start(a, f);
    vsnprintf(line + n, ROOM - 30 - n, f, a);
    va_end(a);
}

static cudaError_t status(cudaError_t e) {
    const char *n = cudaGetErrorName(e);
    note("%s", !e ? "ok" : strncmp(n, "cudaError", 9) ? n : n + 9);
    return e;
}

#define last_error() status(cudaGetLastError())
#define H2D cudaMemcpyHostToDevice
#define D2H cudaMemcpyDeviceToHost
#define D2D cudaMemcpyDeviceToDevice
#define H2H cudaMemcpyHostToHost
#define DEF cudaMemcpyDefault
template <class T = char> T *on_device(size_t n = 4096) {
    void *p = 0;
    cudaMalloc(&p, n);
    cudaMemset(p, 0, n);
    cudaDeviceSynchronize();
    return (T *)p;
}

template <class T = char> T *pinned(size_t n = 4096) {
    void *p = 0;
    cudaMallocHost(&p, n);
    memset(p, 0, n);
    return (T *)p;
}

template <class T = char> T *managed(size_t n = 4096) {
    void *p = 0;
    cudaMallocManaged(&p, n);
    memset(p, 0, n);
    return (T *)p;
}

static char *pageable(size_t n = 16384) {
    char *p = (char *)aligned_alloc(4096, n);
    memset(p, 0, n);
    return p;
}

static int value_at(const void *p) {
    int v = -1;
    cudaDeviceSynchronize();
    cudaMemcpy(&v, p, 4, DEF);
    return v;
}

static cudaStream_t new_stream(unsigned f = 0) {
    cudaStream_t s;
    cudaStreamCreateWithFlags(&s, f);
    return s;
}

static cudaEvent_t new_event(unsigned f = 0) {
    cudaEvent_t e;
    cudaEventCreateWithFlags(&e, f);
    return e;
}

static cudaGraph_t new_graph() {
    cudaGraph_t g;
    cudaGraphCreate(&g, 0);
    return g;
}

static cudaGraphExec_t instantiated(cudaGraph_t g) {
    cudaGraphExec_t x = 0;
    cudaError_t e = cudaGraphInstantiate(&x, g, 0);
    if (e) {
        note("instantiate:");
        status(e);
    }
    return x;
}

static cudaArray_t new_array(size_t w = 8, size_t h = 8,
                             cudaChannelFormatDesc f = cudaCreateChannelDesc<float>(),
                             unsigned fl = 0) {
    cudaArray_t a = 0;
    cudaMallocArray(&a, &f, w, h, fl);
    return a;
}

static const cudaMemLocation GPU = {cudaMemLocationTypeDevice, 0},
                             CPU = {cudaMemLocationTypeHost, 0};
static void nop(void *) {}

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int weights[4] = {5, 6, 7, 8};
__global__ void empty() {}

__global__ void add(int *p, int v) {
    *p += v;
}

__global__ void mul(int *p, int v) {
    *p *= v;
}

__global__ void reads(int *p) {
    *p = weights[threadIdx.x] + table[threadIdx.x];
}

__global__ void heap(void **p, size_t n) {
    *p = malloc(n);
}

__global__ void unheap(void *p) {
    free(p);
}

__global__ void gate(volatile int *f) {
    unsigned long long a, b;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(a));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(b));
    while (!f[0] && b - a < 150000000ull);
    f[1] = 1;
    __threadfence_system();
}

// Says whether the call waits for a kernel that is running in the stream.
static void waits(cudaStream_t s, std::function<cudaError_t()> call) {
    volatile int *f = pinned<int>();
    f[0] = 1;
    gate<<<1, 1, 0, s>>>(f);
    cudaDeviceSynchronize();
    f[0] = f[1] = 0;
    gate<<<1, 1, 0, s>>>(f);
    cudaError_t e = call();
    int done = f[1];
    f[0] = 1;
    status(e);
    note(done ? "waits" : "returns");
    cudaDeviceSynchronize();
}

#define WAITS(s, ...) waits(s, [&]() -> cudaError_t { return (__VA_ARGS__); })
static cudaStream_t capturing;
static void capture(cudaStreamCaptureMode m, unsigned flags, std::function<cudaError_t()> call) {
    empty<<<1, 1>>>();
    cudaDeviceSynchronize();
    capturing = new_stream(flags);
    cudaStreamBeginCapture(capturing, m);
    empty<<<1, 1, 0, capturing>>>();
    status(call());
    cudaGraph_t g = 0;
    note("end:");
    size_t n = 0;
    if (!status(cudaStreamEndCapture(capturing, &g))) {
        cudaGraphGetNodes(g, 0, &n);
        note("nodes=%zu", n);
    }
}

#define IN_CAPTURE(...)                                                                            \
    capture(cudaStreamCaptureModeGlobal, 0, [&]() -> cudaError_t { return (__VA_ARGS__); })
#define IN_NONBLOCKING_CAPTURE(...)                                                                \
    capture(cudaStreamCaptureModeGlobal, cudaStreamNonBlocking,                                    \
            [&]() -> cudaError_t { return (__VA_ARGS__); })
#define IN_RELAXED_CAPTURE(...)                                                                    \
    capture(cudaStreamCaptureModeRelaxed, cudaStreamNonBlocking,                                   \
            [&]() -> cudaError_t { return (__VA_ARGS__); })
#define IN_LOCAL_CAPTURE(...)                                                                      \
    capture(cudaStreamCaptureModeThreadLocal, cudaStreamNonBlocking,                               \
            [&]() -> cudaError_t { return (__VA_ARGS__); })
static cudaError_t elsewhere(std::function<cudaError_t()> f) {
    cudaError_t e;
    std::thread([&] { e = f(); }).join();
    return e;
}

#define ON_OTHER_THREAD(...) elsewhere([&]() -> cudaError_t { return (__VA_ARGS__); })
static cudaGraph_t record(std::function<void()> f) {
    capturing = new_stream(1);
    cudaGraph_t g = 0;
    cudaStreamBeginCapture(capturing, cudaStreamCaptureModeRelaxed);
    f();
    cudaError_t e = cudaStreamEndCapture(capturing, &g);
    if (e) {
        note("end:");
        status(e);
    }
    return g;
}

#define CAPTURED(...) record([&] { __VA_ARGS__; })
static cudaGraphNode_t node_of(cudaGraph_t g, size_t i = 0) {
    cudaGraphNode_t n[16] = {};
    size_t c = 16;
    cudaGraphGetNodes(g, n, &c);
    return n[i];
}

static void note_node_types(cudaGraph_t g) {
    size_t c = 0;
    cudaGraphGetNodes(g, 0, &c);
    note("nodes=%zu", c);
    for (size_t i = 0; i < c && i < 6; i++) {
        cudaGraphNodeType t;
        cudaGraphNodeGetType(node_of(g, i), &t);
        note("t%d", t);
    }
}

static void update(cudaGraph_t a, cudaGraph_t b) {
    cudaGraphExecUpdateResultInfo r = {};
    status(cudaGraphExecUpdate(instantiated(a), b, &r));
    note("result=%d node=%d from=%d", r.result, !!r.errorNode, !!r.errorFromNode);
    last_error();
}

static cudaGraphNode_t kernel_node(cudaGraph_t g, void *f, int *p, int v, cudaGraphNode_t *d = 0,
                                   int nd = 0) {
    void *a[] = {&p, &v};
    cudaKernelNodeParams k = {f, 1, 1, 0, a, 0};
    cudaGraphNode_t n = 0;
    cudaGraphAddKernelNode(&n, g, d, nd, &k);
    return n;
}

static cudaGraphNode_t empty_node(cudaGraph_t g, cudaGraphNode_t *d = 0, int nd = 0) {
    cudaGraphNode_t n = 0;
    cudaGraphAddEmptyNode(&n, g, d, nd);
    return n;
}

static cudaGraph_t memory_graph(bool frees = true, void **out = 0) {
    return CAPTURED(void *p; cudaMallocAsync(&p, 256, capturing); if (out) * out = p;
                    cudaMemsetAsync(p, 1, 256, capturing); if (frees) cudaFreeAsync(p, capturing));
}

static cudaError_t add_conditional(cudaGraph_t g, cudaGraphConditionalHandle h,
                                   cudaGraph_t *body = 0) {
    cudaGraphNodeParams p = {cudaGraphNodeTypeConditional};
    p.conditional.handle = h;
    p.conditional.type = cudaGraphCondTypeIf;
    p.conditional.size = 1;
    cudaGraphNode_t n;
    cudaError_t e = cudaGraphAddNode(&n, g, 0, 0, 0, &p);
    if (!e && body) *body = p.conditional.phGraph_out[0];
    return e;
}

static cudaGraphConditionalHandle new_condition(cudaGraph_t g) {
    cudaGraphConditionalHandle h = 0;
    cudaGraphConditionalHandleCreate(&h, g, 1, cudaGraphCondAssignDefault);
    return h;
}

static void note_pointer(const void *p) {
    cudaPointerAttributes a;
    memset(&a, 0x55, sizeof a);
    if (!status(cudaPointerGetAttributes(&a, p)))
        note("type=%d dev=%d d=%d h=%d", a.type, a.device,
             !a.devicePointer       ? 0
             : a.devicePointer == p ? 1
                                    : 2,
             !a.hostPointer       ? 0
             : a.hostPointer == p ? 1
                                  : 2);
}

static cudaMemcpy3DParms box_copy(void *d, size_t dp, size_t dy, void *s, size_t sp, size_t sy,
                                  size_t w, size_t h, size_t z) {
    cudaMemcpy3DParms c = {};
    c.dstPtr = {d, dp, dp, dy};
    c.srcPtr = {s, sp, sp, sy};
    c.extent = {w, h, z};
    c.kind = DEF;
    return c;
}

static cudaMemPool_t new_pool(size_t most = 0, cudaMemLocationType t = cudaMemLocationTypeDevice) {
    cudaMemPoolProps p = {};
    p.allocType = cudaMemAllocationTypePinned;
    p.location.type = t;
    p.maxSize = most;
    cudaMemPool_t m = 0;
    cudaError_t e = cudaMemPoolCreate(&m, &p);
    if (e) {
        note("create:");
        status(e);
    }
    return m;
}

static void note_pool(cudaMemPool_t m) {
    uint64_t u = 0, r = 0;
    cudaMemPoolGetAttribute(m, cudaMemPoolAttrUsedMemCurrent, &u);
    cudaMemPoolGetAttribute(m, cudaMemPoolAttrReservedMemCurrent, &r);
    note("used=%llu reserved=%llu", u, r);
}

static void set_limit(cudaLimit l, size_t v) {
    status(cudaDeviceSetLimit(l, v));
    size_t r = 0;
    cudaDeviceGetLimit(&r, l);
    note("%zu", r);
}

static void callback(std::function<cudaError_t()> f) {
    static std::function<cudaError_t()> g;
    static cudaError_t e;
    g = f;
    cudaStream_t s = new_stream(1);
    cudaLaunchHostFunc(
        s, [](void *) { e = g(); }, 0);
    cudaStreamSynchronize(s);
    status(e);
}

#define IN_CALLBACK(...) callback([&]() -> cudaError_t { return (__VA_ARGS__); })
static cudaResourceDesc linear_resource(void *p, size_t n,
                                        cudaChannelFormatDesc f = cudaCreateChannelDesc<float>()) {
    cudaResourceDesc r = {};
    r.resType = cudaResourceTypeLinear;
    r.res.linear = {p, f, n};
    return r;
}

static cudaResourceDesc array_resource(cudaArray_t a) {
    cudaResourceDesc r = {};
    r.resType = cudaResourceTypeArray;
    r.res.array.array = a;
    return r;
}

static cudaTextureObject_t new_texture(cudaResourceDesc r, cudaTextureDesc d = {},
                                       cudaResourceViewDesc *v = 0) {
    cudaTextureObject_t t = 0;
    status(cudaCreateTextureObject(&t, &r, &d, v));
    return t;
}

static cudaError_t launch_with(cudaLaunchAttribute a, cudaStream_t s = 0, int grid = 1) {
    cudaLaunchConfig_t c = {dim3(grid), dim3(1), 0, s, &a, 1};
    return cudaLaunchKernelEx(&c, empty);
}

static cudaLaunchAttribute attribute(int id, int v = 0) {
    cudaLaunchAttribute a;
    memset(&a, 0, sizeof a);
    a.id = (cudaLaunchAttributeID)id;
    a.val.priority = v;
    return a;
}

static void printed(std::function<void()> f) {
    fflush(stdout);
    FILE *t = tmpfile();
    int old = dup(1);
    dup2(fileno(t), 1);
    f();
    cudaError_t e = cudaDeviceSynchronize();
    fflush(stdout);
    dup2(old, 1);
    close(old);
    char b[500] = {};
    pread(fileno(t), b, sizeof b - 1, 0);
    for (char *c = b; *c; c++)
        if (*c < 32 || *c > 126) *c = '~';
    status(e);
    note("[%s]", b);
}
