// Streams are asynchronous wherever a program can tell, and ordered as on an H200.
// RUN: heddle run %s | diff - %S/streams.gpu
// RUN: heddle run --threads 1 --nvcc-flag --default-stream=per-thread %s \
// RUN:     | diff - %S/streams-per-thread.gpu
#include "answers.cuh"

#include <thread>
#include <vector>

__global__ void await_flag(volatile int *flag) {
    while (!*flag) continue;
}
__global__ void append(int *number, int digit) {
    *number = *number * 10 + digit;
}
__global__ void count(int *total) {
    atomicAdd(total, 1);
}

static void waits_for_the_host() {
    volatile int *flag = pinned<int>(1);
    int *number = on_device<int>(1), *seen = pinned<int>(1), start = 1;
    cudaStream_t first = new_stream(), second = new_stream(),
                 apart = new_stream(cudaStreamNonBlocking);
    cudaEvent_t before = new_event(), after = new_event();
    float elapsed = -1;
    SUCCEED(cudaEventRecord(before, first));
    await_flag<<<1, 1, 0, first>>>(flag);
    SUCCEED(cudaMemcpyAsync(number, &start, 4, cudaMemcpyHostToDevice, first));
    start = 9;
    append<<<1, 1, 0, first>>>(number, 2);
    SUCCEED(cudaEventRecord(after, first));
    SUCCEED(cudaStreamWaitEvent(second, after));
    append<<<1, 1, 0, second>>>(number, 3);
    SUCCEED(cudaMemcpyAsync(seen, number, 4, cudaMemcpyDeviceToHost, second));
    ANSWER(cudaStreamQuery(first));
    ANSWER(cudaStreamQuery(second));
    ANSWER(cudaStreamQuery(apart));
    ANSWER(cudaStreamQuery(0));
    ANSWER(cudaStreamQuery(cudaStreamPerThread));
    ANSWER(cudaEventQuery(after));
    ANSWER(cudaEventElapsedTime(&elapsed, before, after));
    ANSWER(cudaStreamDestroy(first));
    VALUE(*seen);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    *flag = 1;
    ANSWER(cudaStreamSynchronize(second));
    VALUE(*seen);
    ANSWER(cudaEventElapsedTime(&elapsed, before, after));
    VALUE(elapsed > 1);
}

static void waits_for_another_stream() {
    int *flag = on_device<int>(1), *number = on_device<int>(1);
    SUCCEED(cudaDeviceSynchronize());
    cudaStream_t waiting = new_stream(), apart = new_stream(cudaStreamNonBlocking);
    await_flag<<<1, 1, 0, waiting>>>(flag);
    append<<<1, 1, 0, waiting>>>(number, 2);
    append<<<1, 1, 0, cudaStreamLegacy>>>(number, 3);
    append<<<1, 1, 0, cudaStreamPerThread>>>(number, 4);
    append<<<1, 1, 0, apart>>>(number, 1);
    append<<<1, 1, 0, apart>>>(flag, 1);
    ANSWER(cudaDeviceSynchronize());
    VALUE(fetch(number));
}

static void calls_back() {
    static std::thread::id caller;
    static volatile int *number = pinned<int>(2);
    cudaStream_t stream = new_stream();
    append<<<1, 1, 0, stream>>>((int *)number, 1);
    SUCCEED(cudaLaunchHostFunc(
        stream,
        [](void *) {
            while (!number[1]) std::this_thread::yield();
            caller = std::this_thread::get_id();
            *number = *number * 10 + 2;
        },
        nullptr));
    number[1] = 1;
    append<<<1, 1, 0, stream>>>((int *)number, 3);
    SUCCEED(cudaStreamAddCallback(
        stream,
        [](cudaStream_t, cudaError_t status, void *) {
            void *memory;
            printf("the callback sees %d and %s\n", *number, cudaGetErrorName(status));
            ANSWER(cudaMalloc(&memory, 4));
        },
        nullptr, 0));
    ANSWER(cudaStreamSynchronize(stream));
    VALUE(caller == std::this_thread::get_id());
}

static void many_threads() {
    int *total = on_device<int>(1);
    SUCCEED(cudaDeviceSynchronize());
    std::vector<std::thread> threads;
    for (int i = 0; i < 6; i++)
        threads.emplace_back([=] {
            cudaStream_t stream = i % 3 == 0 ? 0 : i % 3 == 1 ? cudaStreamPerThread : new_stream();
            for (int turn = 0; turn < 1500; turn++) {
                int *scratch;
                SUCCEED(cudaMallocAsync(&scratch, 4, stream));
                count<<<2, 1, 0, stream>>>(total);
                SUCCEED(cudaFreeAsync(scratch, stream));
            }
            SUCCEED(cudaStreamSynchronize(stream));
            cudaSetDevice(5);
        });
    for (std::thread &thread : threads) thread.join();
    ANSWER(cudaPeekAtLastError());
    VALUE(fetch(total));
}

static void settings() {
    int least, greatest, priority;
    cudaStream_t stream;
    cudaEvent_t event, untimed = new_event(cudaEventDisableTiming);
    float elapsed;
    ANSWER(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    ANSWER(cudaStreamCreateWithPriority(&stream, 0, -100));
    ANSWER(cudaStreamGetPriority(stream, &priority));
    printf("priorities %d to %d, clamped to %d\n", least, greatest, priority);
    ANSWER(cudaStreamCreateWithFlags(&stream, 8));
    ANSWER(cudaStreamDestroy(0));
    ANSWER(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
    ANSWER(cudaEventQuery(untimed));
    ANSWER(cudaEventSynchronize(untimed));
    ANSWER(cudaStreamWaitEvent(0, untimed));
    ANSWER(cudaEventRecord(untimed));
    ANSWER(cudaEventSynchronize(untimed));
    ANSWER(cudaEventElapsedTime(&elapsed, untimed, untimed));
    ANSWER(cudaEventRecord(nullptr));
}

int main() {
    // A GPU waits for running kernels when it loads another, so load them all first.
    int *one = managed<int>(1);
    append<<<1, 1>>>(one, 1);
    await_flag<<<1, 1>>>(one);
    count<<<1, 1>>>(one);
    FINISH_LAUNCHES();
    waits_for_the_host();
    waits_for_another_stream();
    calls_back();
    many_threads();
    settings();
}
