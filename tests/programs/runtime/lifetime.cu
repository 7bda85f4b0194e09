// What a GPU does not show or does not survive: stale handles, limits on the process, its end.
// RUN: nvcc -arch=sm_90 -rdc=true %s %S/Inputs/elsewhere.cu -o %t
//
// RUN: heddle run %t linked | FileCheck %s --check-prefix LINKED
// LINKED: 5 + 70 + 600 = 675
//
// RUN: heddle run %t stale | FileCheck %s --check-prefix STALE
// STALE: cudaStreamSynchronize(stream): cudaErrorInvalidResourceHandle
// STALE: cudaEventRecord((cudaEvent_t)reused): cudaErrorInvalidResourceHandle
// STALE: cudaGraphDestroy((cudaGraph_t)&stream): cudaErrorInvalidValue
// STALE: cudaMemset(freed, 0, 4): cudaErrorInvalidValue
//
// RUN: heddle run %t flat | FileCheck %s --check-prefix FLAT
// FLAT: counted 1000000, grew under 8 MB
//
// RUN: (ulimit -v 2000000; heddle run --threads 2 %t limited) | FileCheck %s --check-prefix LIMITED
// LIMITED: 3 GB: cudaErrorMemoryAllocation
// LIMITED: 1 GB: cudaSuccess
// LIMITED: last = 1
// RUN: (ulimit -v 2000000; not heddle check %t limited) | FileCheck %s --check-prefix SHADOWED
// SHADOWED: 1 GB: cudaErrorMemoryAllocation
//
// RUN: heddle run %t forks | FileCheck %s --check-prefix FORKS
// FORKS: child: cudaErrorInitializationError
// FORKS: parent counted 2
//
// RUN: heddle run %t destructor | FileCheck %s --check-prefix DESTRUCTOR
// DESTRUCTOR: main ends
// DESTRUCTOR: the destructor counted 1
//
// RUN: heddle run %t abandons 2>&1 | FileCheck %s --check-prefix ABANDONS
// ABANDONS: warning: the program exited while a kernel was still running
#include "answers.cuh"

#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern __device__ int elsewhere;
extern __managed__ int managed_elsewhere;
__device__ int *pointer_to_elsewhere = &elsewhere;
static __device__ int private_name = 5;
__device__ int private_name_elsewhere();

__global__ void gather() {
    managed_elsewhere += private_name + *pointer_to_elsewhere + private_name_elsewhere();
}
__global__ void count(int *total) {
    ++*total;
}
__global__ void await_flag(volatile int *flag) {
    while (!*flag) continue;
}

static void linked() {
    int value = 70;
    SUCCEED(cudaMemcpyToSymbol(elsewhere, &value, sizeof value));
    SUCCEED(cudaMemcpyFromSymbol(&value, private_name, sizeof value));
    gather<<<1, 1>>>();
    FINISH_LAUNCHES();
    printf("%d + 70 + 600 = %d\n", value, managed_elsewhere);
}

static void stale() {
    cudaStream_t stream = new_stream();
    SUCCEED(cudaStreamDestroy(stream));
    cudaStream_t reused = new_stream();
    int *freed = on_device<int>(1);
    SUCCEED(cudaFree(freed));
    ANSWER(cudaStreamSynchronize(stream));
    ANSWER(cudaEventRecord((cudaEvent_t)reused));
    ANSWER(cudaGraphDestroy((cudaGraph_t)&stream));
    ANSWER(cudaMemset(freed, 0, 4));
}

static long peak_kilobytes() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void flat() {
    int *total = on_device<int>(1);
    cudaEvent_t event = new_event();
    long before = 0;
    for (int turn = 0; turn < 1000000; turn++) {
        count<<<1, 1>>>(total);
        if (turn % 10 == 0) SUCCEED(cudaEventRecord(event));
        if (turn == 50000) before = peak_kilobytes();
    }
    int counted = fetch(total);
    printf("counted %d, grew %s 8 MB\n", counted,
           peak_kilobytes() - before < 8192 ? "under" : "over");
}

static void limited() {
    int *memory;
    show_answer("3 GB", cudaMalloc(&memory, 3000000000));
    show_answer("1 GB", cudaMalloc(&memory, 1000000000));
    int *last = memory + 249999999;
    SUCCEED(cudaMemset(last, 0, 4));
    count<<<1, 1>>>(last);
    printf("last = %d\n", fetch(last));
}

static void forks() {
    int *total = on_device<int>(1);
    count<<<1, 1>>>(total);
    if (fork() == 0) {
        show_answer("child", cudaDeviceSynchronize());
        exit(0);
    }
    wait(nullptr);
    count<<<1, 1>>>(total);
    printf("parent counted %d\n", fetch(total));
}

static struct late {
    int *total;
    ~late() {
        if (!total) return;
        count<<<1, 1>>>(total);
        printf("the destructor counted %d\n", fetch(total));
        SUCCEED(cudaFree(total));
    }
} late;

int main(int, char **arguments) {
    std::string name = arguments[1];
    if (name == "linked") linked();
    if (name == "stale") stale();
    if (name == "flat") flat();
    if (name == "limited") limited();
    if (name == "forks") forks();
    if (name == "destructor") late.total = on_device<int>(1);
    if (name == "abandons") await_flag<<<1, 1>>>(on_device<int>(1));
    puts("main ends");
}
