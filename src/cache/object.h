// Loads an x86-64 ELF relocatable object into this process, without LLVM or a file on disk.
#pragma once

#include "support/error.h"

struct object_symbol {
    const char *name;
    void *address; // set by object_load
};

// No page of it is ever both writable and executable.
struct loaded_object {
    void *base;
    size_t size;
};

// `bytes` must be aligned as malloc aligns, and is not needed afterwards. Fails unless the object
// defines every one of `wanted`.
bool object_load(const void *bytes, size_t length, struct object_symbol *wanted,
                 size_t wanted_count, struct loaded_object *object, struct error *error);
void object_unload(struct loaded_object *object);
