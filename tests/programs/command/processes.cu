// Programs that fork, exec, move, close their streams, handle signals, crash or never end.
// RUN: rm -rf %t && mkdir %t && cd %t && nvcc -g -lineinfo -O2 %s -o program

// RUN: heddle run ./program fork 2>&1 | FileCheck %s --check-prefixes REFUSED,FORK
// RUN: heddle run ./program exec 2>&1 | FileCheck %s --check-prefixes REFUSED,RAN
// RUN: heddle run ./program daemon 2>&1 | FileCheck %s --check-prefixes REFUSED,RAN
// RUN: env HEDDLE_CACHE_DIR=%t/cold heddle run ./program handlers 2>&1 \
// RUN:   | FileCheck %s --check-prefixes REFUSED,RAN --implicit-check-not signal
// RUN: exits 139 heddle run ./program touch 2>&1 | FileCheck %s --check-prefix TOUCH

// RUN: exits 124 heddle run --timeout 1 ./program spin 2>&1 | FileCheck %s --check-prefix SPIN
// RUN: exits 124 heddle run --timeout 1 ./program circle 2>&1 | FileCheck %s --check-prefix CIRCLE
// RUN: exits 124 heddle run --timeout 1 ./program loop 2>&1 | FileCheck %s --check-prefix LOOP
// RUN: exits 124 heddle run --timeout 0.1 sh -c 'sleep 100 & echo $! > pid; wait' 2> %t/log
// RUN: not kill -0 $(cat pid) && grep 'still running after 0.1 s' %t/log

// A program that is stopped between launches is told which came last.
// RUN: exits 124 heddle run --timeout 1 ./program wait 2>&1 | FileCheck %s --check-prefix LAST
// RUN: exits 143 heddle run ./program terminate 2>&1 | FileCheck %s --check-prefix LAST

// On a terminal there is progress, and Ctrl-C says where the kernel was.
// RUN: (for i in $(seq 200); do grep -qs 'of 3' screen || sleep 0.1; done; printf '\003') \
// RUN:   | exits 130 env TERM=xterm NO_COLOR=1 SHELL=/bin/sh script -qefc \
// RUN:     'exec env --default-signal=INT heddle run --timeout 25 ./program spin' screen \
// RUN:   | FileCheck %s --check-prefixes PROGRESS,SPIN
// PROGRESS: spin: {{[0-9]}} of 3 blocks
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// LAST: processes.cu:{{[0-9]+}}: note: {{.*}}its last kernel was store
// LOOP: processes.cu:{{[0-9]+}}: error: store<<<1, 1>>>{{.*}}[interrupted]
__global__ void store(int *value) {
    *value = 42;
}

__global__ void spin(volatile int *value) {
    // SPIN: processes.cu:[[@LINE+1]]: error: {{.*}}spin{{.*}}[interrupted]
    while (*value == 0) continue;
}

// Its address follows its counter, and yet goes nowhere.
__global__ void circle(int *value) {
    int sum = 0;
#pragma unroll 1
    for (size_t i = 0; sum != -1; i++) sum += ((char *)value)[i % 3];
    // CIRCLE: processes.cu:{{[0-9]+}}: error: {{.*}}circle{{.*}}[interrupted]
    *value = sum;
}

static int *allocate(void) {
    int *value;
    cudaMalloc(&value, sizeof *value);
    cudaMemset(value, 0, sizeof *value);
    return value;
}

static int launch(void) {
    int *value = allocate(), result = 0;
    // REFUSED: processes.cu:[[@LINE+1]]: {{.*}}2048
    store<<<1, 2048>>>(value);
    store<<<1, 1>>>(value);
    cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
    // RAN: stored 42
    // FORK-COUNT-2: stored 42
    return printf("stored %d\n", result) < 0;
}

static void on_signal(int) {
    _exit(puts("signal"));
}

int main(int, char **words) {
    const char *mode = words[1];
    if (!strcmp(mode, "fork") && fork()) wait(NULL);
    if (!strcmp(mode, "exec")) {
        allocate();
        execl(words[0], words[0], "plain", (char *)NULL);
    }
    if (!strcmp(mode, "daemon")) {
        allocate();
        if (chdir("/")) return 1;
        for (int descriptor = 2; descriptor < 1024; descriptor++) close(descriptor);
    }
    if (!strcmp(mode, "handlers"))
        for (int number = 1; number < 32; number++) signal(number, on_signal);
    // TOUCH: processes.cu:[[@LINE+1]]: error: host code writes byte 0 of a 4-byte
    if (!strcmp(mode, "touch")) *(volatile int *)allocate() = 1;
    if (!strcmp(mode, "spin")) spin<<<3, 1>>>(allocate());
    if (!strcmp(mode, "circle")) circle<<<1, 32>>>(allocate());
    if (!strcmp(mode, "loop"))
        for (int *value = allocate();; usleep(1000)) store<<<1, 1>>>(value);
    int status = launch();
    if (!strcmp(mode, "terminate")) kill(getppid(), SIGTERM); // as a user would signal heddle
    if (!strcmp(mode, "terminate") || !strcmp(mode, "wait"))
        for (;;) pause();
    return status;
}
