// Virtual memory management: reserved addresses, and the backings that the program maps there.
//
// A reservation is one allocation. A backing is a file in the host's memory, so that it can move or
// lie at two addresses.
#pragma once

#include "runtime/call.h"

enum { MAPPING_UNIT = 2 << 20, BACKING_NOTE_BYTES = 64 };

// The note is kept for the program to ask back.
cuda_status backing_create(struct call *call, void **result, size_t size, int device,
                           const void *note, size_t note_bytes);
cuda_status backing_get_note(struct call *call, void *handle, void *note, size_t note_bytes);
cuda_status backing_retain_at(struct call *call, void **result, uint64_t address);
cuda_status backing_release(struct call *call, void *handle);

cuda_status addresses_reserve(struct call *call, uint64_t *result, size_t size, size_t alignment);
cuda_status addresses_free(struct call *call, uint64_t address, size_t size);
cuda_status addresses_map(struct call *call, uint64_t address, size_t size, void *handle);
cuda_status addresses_unmap(struct call *call, uint64_t address, size_t size);
// The flags are a cudaMemAccessFlags.
cuda_status addresses_set_access(struct call *call, uint64_t address, size_t size, int device,
                                 unsigned flags);
cuda_status addresses_get_access(struct call *call, unsigned long long *flags, uint64_t address,
                                 int device);
