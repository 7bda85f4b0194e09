// Graphs, built by hand or captured, run and fail as on an H200.
// RUN: heddle run %s 2> %t.errors | diff - %S/graphs.gpu
#include "answers.cuh"

__global__ void append(int *number, int digit) {
    *number = *number * 10 + digit;
}
__global__ void add(int *sum, const int *left, const int *right) {
    *sum = *left + *right;
}
__global__ void count_down(int *left, cudaGraphConditionalHandle more) {
    cudaGraphSetConditional(more, --*left);
}

static cudaStream_t stream;
static int *numbers;

static cudaGraph_t new_graph() {
    cudaGraph_t graph;
    SUCCEED(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t executable;
    SUCCEED(cudaGraphInstantiate(&executable, graph));
    return executable;
}

static void run(const char *what, cudaGraphExec_t executable) {
    SUCCEED(cudaGraphLaunch(executable, stream));
    SUCCEED(cudaStreamSynchronize(stream));
    printf("%s: %d %d %d %d\n", what, numbers[0], numbers[1], numbers[2], numbers[3]);
    memset(numbers, 0, 16);
}

static void print_shape(cudaGraph_t graph) {
    size_t nodes, roots, edges;
    SUCCEED(cudaGraphGetNodes(graph, nullptr, &nodes));
    SUCCEED(cudaGraphGetRootNodes(graph, nullptr, &roots));
    SUCCEED(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
    printf("%zu nodes, %zu roots, %zu edges\n", nodes, roots, edges);
}

static cudaGraph_t capture_diamond(int digit) {
    cudaStream_t side = new_stream();
    cudaEvent_t fork = new_event(), join = new_event();
    cudaGraph_t graph;
    SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, stream>>>(numbers, digit);
    SUCCEED(cudaEventRecord(fork, stream));
    SUCCEED(cudaStreamWaitEvent(side, fork));
    SUCCEED(cudaMemcpyAsync(numbers + 1, numbers, 4, cudaMemcpyDefault, side));
    append<<<1, 1, 0, side>>>(numbers + 1, 7);
    SUCCEED(cudaMemsetAsync(numbers + 2, 1, 2, stream));
    SUCCEED(cudaEventRecord(join, side));
    SUCCEED(cudaStreamWaitEvent(stream, join));
    add<<<1, 1, 0, stream>>>(numbers + 3, numbers + 1, numbers + 2);
    SUCCEED(cudaLaunchHostFunc(
        stream, [](void *) { numbers[0] += numbers[3]; }, nullptr));
    SUCCEED(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void captured() {
    cudaGraph_t graph = capture_diamond(1), clone;
    VALUE(numbers[0]);
    print_shape(graph);
    cudaGraphExec_t executable = instantiate(graph);
    ANSWER(cudaGraphClone(&clone, graph));
    ANSWER(cudaGraphDestroy(graph));
    run("captured", executable);
    run("clone", instantiate(clone));
    cudaGraphExecUpdateResultInfo result;
    ANSWER(cudaGraphExecUpdate(executable, capture_diamond(2), &result));
    run("updated", executable);
    ANSWER(cudaGraphExecUpdate(executable, new_graph(), &result));
    VALUE(result.result);

    cudaGraph_t parent = new_graph();
    cudaGraphNode_t first, second;
    ANSWER(cudaGraphAddChildGraphNode(&first, parent, nullptr, 0, clone));
    ANSWER(cudaGraphAddChildGraphNode(&second, parent, &first, 1, clone));
    run("children", instantiate(parent));
}

static void built() {
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t fill, kernel, copy, empty;
    int digit = 3;
    void *arguments[] = {&numbers, &digit};
    cudaKernelNodeParams launch = {(void *)append, 1, 1, 0, arguments}, read_back;
    cudaMemsetParams set = {numbers, 0, 0x102, 4, 3, 1};
    ANSWER(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
    ANSWER(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
    ANSWER(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
    ANSWER(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
    ANSWER(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, numbers + 3, numbers, 4,
                                    cudaMemcpyDefault));
    ANSWER(cudaGraphAddEmptyNode(&empty, new_graph(), &kernel, 1));
    digit = 4;
    cudaGraphExec_t executable = instantiate(graph), never;
    run("built", executable);
    ANSWER(cudaGraphKernelNodeGetParams(kernel, &read_back));
    VALUE(read_back.func == launch.func && *(int *)read_back.kernelParams[1] == 3);
    ANSWER(cudaGraphKernelNodeGetParams(fill, &read_back));
    ANSWER(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
    run("changed", executable);
    ANSWER(cudaGraphNodeSetEnabled(executable, fill, 0));
    run("disabled", executable);
    launch.blockDim = 2048;
    ANSWER(cudaGraphKernelNodeSetParams(kernel, &launch));
    ANSWER(cudaGraphAddDependencies(graph, &copy, &fill, nullptr, 1));
    ANSWER(cudaGraphInstantiate(&never, graph));
    ANSWER(cudaGraphDestroyNode(kernel));
    print_shape(graph);
    run("shortened", instantiate(graph));
}

static void memory_nodes() {
    cudaGraph_t graph;
    int *scratch, *kept;
    SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SUCCEED(cudaMallocAsync(&scratch, 4, stream));
    SUCCEED(cudaMallocAsync(&kept, 4, stream));
    SUCCEED(cudaMemsetAsync(scratch, 1, 4, stream));
    add<<<1, 1, 0, stream>>>(kept, scratch, scratch);
    SUCCEED(cudaFreeAsync(scratch, stream));
    SUCCEED(cudaStreamEndCapture(stream, &graph));
    print_shape(graph);
    cudaGraphExec_t executable = instantiate(graph);
    for (int turn = 0; turn < 2; turn++) {
        ANSWER(cudaGraphLaunch(executable, stream));
        VALUE(fetch(kept));
        ANSWER(turn ? cudaFree(kept) : cudaFreeAsync(kept, stream));
    }
    ANSWER(cudaFree(kept));
    ANSWER(cudaGraphLaunch(executable, stream));
    ANSWER(cudaGraphLaunch(executable, stream));
    ANSWER(cudaGraphExecDestroy(executable));
    ANSWER(cudaGraphDestroy(graph));
    VALUE(fetch(kept));
    ANSWER(cudaFree(kept));
}

static void conditional(const char *what, cudaGraphConditionalNodeType type, unsigned bodies,
                        unsigned value) {
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node;
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    cudaGraphConditionalHandle handle;
    SUCCEED(cudaGraphConditionalHandleCreate(&handle, graph, value, cudaGraphCondAssignDefault));
    parameters.conditional = {handle, type, bodies};
    SUCCEED(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
    for (unsigned i = 0; i < bodies; i++) {
        SUCCEED(cudaStreamBeginCaptureToGraph(stream, parameters.conditional.phGraph_out[i],
                                              nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
        append<<<1, 1, 0, stream>>>(numbers, i + 1);
        count_down<<<1, 1, 0, stream>>>(numbers + 1, handle);
        SUCCEED(cudaStreamEndCapture(stream, nullptr));
    }
    numbers[1] = 4;
    run(what, instantiate(graph));
}

#define WHILE_CAPTURING(...)                                                                       \
    do {                                                                                           \
        SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));                      \
        SUCCEED(cudaEventRecord(inside, stream));                                                  \
        show_answer(#__VA_ARGS__, (__VA_ARGS__));                                                  \
        show_answer("    end", cudaStreamEndCapture(stream, &graph));                              \
    } while (0)

static void spoilt_captures() {
    cudaGraph_t graph;
    cudaEvent_t inside = new_event(), outside = new_event();
    cudaStream_t side = new_stream();
    cudaStreamCaptureStatus status;
    cudaGraphExec_t executable = instantiate(capture_diamond(1));
    void *memory;
    SUCCEED(cudaEventRecord(outside, side));
    WHILE_CAPTURING(cudaMalloc(&memory, 4));
    WHILE_CAPTURING(cudaDeviceSynchronize());
    WHILE_CAPTURING(cudaStreamSynchronize(stream));
    WHILE_CAPTURING(cudaStreamQuery(stream));
    WHILE_CAPTURING(cudaStreamSynchronize(side));
    WHILE_CAPTURING(cudaEventQuery(inside));
    WHILE_CAPTURING(cudaEventSynchronize(outside));
    WHILE_CAPTURING(cudaMemcpy(numbers, numbers + 1, 4, cudaMemcpyDefault));
    WHILE_CAPTURING(cudaMemsetAsync(numbers, 0, 4, 0));
    WHILE_CAPTURING(cudaStreamIsCapturing(0, &status));
    WHILE_CAPTURING(cudaStreamWaitEvent(stream, outside));
    WHILE_CAPTURING(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    WHILE_CAPTURING(cudaStreamWaitEvent(side, inside));
    WHILE_CAPTURING(cudaStreamWaitEvent(side, inside), cudaMemsetAsync(numbers, 0, 4, side));
    WHILE_CAPTURING(cudaGraphLaunch(executable, stream));
    WHILE_CAPTURING(append<<<1, 2048, 0, stream>>>(numbers, 1), cudaPeekAtLastError());
    ANSWER(cudaEventQuery(inside));
    ANSWER(cudaStreamWaitEvent(stream, inside));
    ANSWER(cudaStreamEndCapture(stream, &graph));
    ANSWER(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
}

int main() {
    stream = new_stream();
    numbers = managed<int>(4);
    captured();
    built();
    memory_nodes();
    conditional("if", cudaGraphCondTypeIf, 1, 5);
    conditional("else", cudaGraphCondTypeIf, 2, 0);
    conditional("while", cudaGraphCondTypeWhile, 1, 1);
    conditional("switch", cudaGraphCondTypeSwitch, 3, 2);
    conditional("no case", cudaGraphCondTypeSwitch, 3, 3);
    spoilt_captures();
}
