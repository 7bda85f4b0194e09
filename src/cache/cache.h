// Finds compiled kernels in memory or on disk, and starts the compiler on a miss.
//
// The compiler is a process of its own, so LLVM never enters the user's program:
//     heddle-compile --kernel NAME --tier FORM [--block X,Y,Z] FILE...
// It writes an ELF object to stdout. On failure it exits 1 with the cause on the first line of
// stderr and the remedy on the second. HEDDLE_CPU, if set, names the CPU to compile for.
#pragma once

#include "abi/kernel.h"
#include "ptx/program.h"

struct cache;
// One program's PTX, hashed once.
struct cache_source;

struct compiled_kernel {
    const struct abi_kernel *description;
    abi_code *code;
    struct site_plan *_Atomic plans; // the engine adds them, from the heap; freed with the kernel
    _Atomic unsigned trials;         // see engine/trials.h
    _Atomic double rival_lead;       // in doublings of speed
};

struct cache *cache_create(const char *compiler_path);
void cache_destroy(struct cache *cache);

// The texts must outlive the source. Its kernels are unloaded with it.
struct cache_source *cache_source_create(const struct cache *cache, const struct ptx_text *texts,
                                         size_t count);
// Another, in the same cache.
struct cache_source *cache_source_beside(const struct cache_source *source,
                                         const struct ptx_text *texts, size_t count);

void cache_source_destroy(struct cache_source *source);

// Thread-safe. Both remember their answers, so that asking again is cheap.
const struct compiled_kernel *cache_get(struct cache_source *source, const char *kernel,
                                        const struct abi_variant *variant, struct error *error);
// Null rather than start the compiler.
const struct compiled_kernel *cache_peek(struct cache_source *source, const char *kernel,
                                         const struct abi_variant *variant);
