// What the operating system gives the emulated device: address space, and pages to back it.
#pragma once

#include "support/base.h"

// Two halves of `half` bytes, aligned to their sum. Nothing in it is accessible until opened.
struct reservation {
    uint64_t base, half;
    bool held; // otherwise the addresses are merely unused, and only what is opened is mapped
};

void reservation_create(struct reservation *reservation);
// Makes whole pages readable and writable, lazily backed. False if the host refuses.
bool reservation_open(const struct reservation *reservation, uint64_t start, uint64_t length);
// The arguments are the interval that was opened.
void reservation_destroy(const struct reservation *reservation, uint64_t start, uint64_t length);

// How many more bytes this process can touch before RAM and swap, or its control group, run out.
uint64_t host_pages_available(void);
// The same within its resource limits, less some room for Heddle itself, if each byte takes
// `spread` bytes of address space.
uint64_t host_memory_available(unsigned spread);
