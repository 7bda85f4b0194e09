// The exported functions: one for each name in CUDA's runtime and driver. entries.S lays them out.
#pragma once

#define ENTRY_BYTES 96
#define ENTRY_CODE_BYTES 16

#ifndef __ASSEMBLER__
#include "preload/runtime_library.h"

#pragma GCC visibility push(hidden)

struct entry {
    entry_function *_Atomic function; // null until the first call
    char name[ENTRY_BYTES - sizeof(entry_function *)];
};

// Sorted by name. Entry i's function is at entry_code + i * ENTRY_CODE_BYTES.
extern struct entry entries[], entries_end[];
extern const char entry_code[];

// Called by an entry that has no function. Returns the one to run, with the caller's arguments.
entry_function *shim_resolve(struct entry *entry, const void *caller);

// For a patched function to call. It goes on to shim_refuse_library, with an address in that
// function.
extern const char entry_patched[];
entry_function *shim_resolve_patched(const void *inside);

#pragma GCC visibility pop
#endif
