#include "support/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *or_exit(void *memory) {
    if (memory) return memory;
    fputs("heddle: error: out of memory\n", stderr);
    _exit(STATUS_HEDDLE_FAILED);
}

void *allocate_zeroed(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *allocate_aligned(size_t size) {
    return memset(or_exit(aligned_alloc(64, round_up(size, 64))), 0, size);
}

void *reallocate(void *memory, size_t count, size_t size) {
    return or_exit(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *duplicate_string(const char *string) {
    return or_exit(strdup(string));
}

uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
