// What libheddle-libc.so tells the checker of the C library's calls.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LIBC_HOOKS_SYMBOL "heddle_libc_hooks"

// Each is null until the checker has something to guard.
struct libc_hooks {
    // Around a call that may hand the bytes to the kernel, which takes a guard for a bad address.
    void *(*_Atomic lend)(const void *bytes, size_t size, bool writes);
    void (*_Atomic take_back)(void *loan);
    void (*_Atomic freeing)(const void *block, size_t size);
};
