// Names for compiled kernels: hashes of everything that affects the code.
#pragma once

#include "abi/kernel.h"
#include "ptx/program.h"

struct cache_key {
    uint64_t low, high;
};

// The compiler's build, and the CPU that it compiles for: `cpu` if not null, otherwise this one.
struct cache_key key_of_compiler(const char *compiler_path, const char *cpu);
struct cache_key key_with_texts(struct cache_key key, const struct ptx_text *texts, size_t count);
struct cache_key key_with_kernel(struct cache_key key, const char *kernel,
                                 const struct abi_variant *variant);
struct cache_key key_with_bytes(struct cache_key key, const void *bytes, size_t length);
