// The emulated device's memory: the range of abi/address.h, and the allocations in it.
//
// Device memory grows up from the middle of the range, and managed and pinned memory down from it,
// so the extent in use is one interval. It never shrinks. Every function is thread-safe.
#pragma once

#include "abi/address.h"
#include "support/error.h"

enum memory_kind {
    MEMORY_DEVICE,     // cudaMalloc and its kin
    MEMORY_VARIABLE,   // a __device__ variable
    MEMORY_CONSTANT,   // a __constant__ variable
    MEMORY_ARRAY,      // the elements of a cudaArray
    MEMORY_INTERNAL,   // Heddle's own, such as the device heap or a cooperative launch's workspace
    MEMORY_MANAGED,    // from here on, the host may touch it too; includes __managed__ variables
    MEMORY_PINNED,     // cudaMallocHost, cudaHostAlloc
    MEMORY_REGISTERED, // the program's own memory, outside the range
};

static inline bool memory_is_host_visible(enum memory_kind kind) {
    return kind >= MEMORY_MANAGED;
}

enum { MEMORY_ALIGNMENT = 512 };

// In a memory that remembers, this record stays valid for ever. Otherwise it is reused once freed.
struct allocation {
    uint64_t address, size; // as the program sees it, and exactly what it asked for
    enum memory_kind kind;
    uint64_t pitch, row_bytes; // of a pitched allocation; otherwise zeros
    uint64_t alignment;        // zero for MEMORY_ALIGNMENT
    const char *name;          // of a variable, as the PTX spells it; otherwise null
    uint32_t flags;            // those of the call that made it
    bool is_reservation;       // of addresses alone: it takes nothing from the capacity
    struct context *context;   // the runtime's; null for what the engine allocates itself
    uint32_t device;           // the ordinal of the device that has it, or that it was made for
    void *owner;               // the runtime's: the pool or graph that it came from
    uint64_t serial;           // 1 for the first allocation, and so on
    _Atomic bool freed;
    void *state; // the observer's
};

struct memory_settings {
    uint64_t capacity; // of the device; lowered to what the host can back
    // For `check`: leave wide gaps, keep freed allocations on record and reuse their addresses
    // last.
    bool remembers;
};

struct memory;

struct memory *memory_create(const struct memory_settings *settings, struct error *error);
void memory_destroy(struct memory *memory);

// `request` gives all up to `owner`; its address is read only for MEMORY_REGISTERED. Null when
// the device or the host is full, or when registered memory overlaps other registered memory.
struct allocation *memory_allocate(struct memory *memory, const struct allocation *request);
void memory_free(struct memory *memory, struct allocation *allocation);

// Lock-free. All of the extent, and ABI_RANGE_SLACK on both sides, can be read and written.
struct abi_global_range memory_range(const struct memory *memory);
bool memory_has_registered(const struct memory *memory);
// The registered memory that holds an address; or an empty span.
struct abi_span memory_registered_span(struct memory *memory, uint64_t address);
// Where the host finds bytes that a kernel may touch, registered memory included. Otherwise null.
void *memory_translate(struct memory *memory, uint64_t address, size_t size);

// The allocation that holds an address, or null. A memory that remembers also finds freed ones.
struct allocation *memory_find(struct memory *memory, uint64_t address);
// The same, else the closest one on either side. Null for an address far from every allocation's
// part of the address space, such as a plain host pointer.
struct allocation *memory_nearest(struct memory *memory, uint64_t address);
// Whether the address lies where device memory is handed out. Safe in a signal handler.
bool memory_is_device_address(const struct memory *memory, uint64_t address);

// A heap array of the allocations that are not freed, by address. The caller frees it.
struct allocation **memory_list(struct memory *memory, size_t *count);

uint64_t memory_capacity(const struct memory *memory);
uint64_t memory_available(struct memory *memory);
