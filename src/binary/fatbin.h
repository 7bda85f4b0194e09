// Fat binaries: the containers in which nvcc puts a program's PTX and machine code.
#pragma once

#include "support/error.h"
#include "support/list.h"

#define FATBIN_MAGIC UINT32_C(0xba55ed50)
#define FATBIN_WRAPPER_MAGIC UINT32_C(0x466243b1)
#define FATBIN_MAX_ENTRY_BYTES (UINT64_C(1) << 29) // after decompression

enum fatbin_kind { FATBIN_OTHER, FATBIN_PTX, FATBIN_CUBIN };
enum fatbin_compression { FATBIN_PLAIN, FATBIN_LZ4, FATBIN_ZSTD };

// Points into the fat binary, which must outlive it.
struct fatbin_entry {
    enum fatbin_kind kind;
    enum fatbin_compression compression;
    unsigned architecture; // 90 for sm_90 and compute_90
    bool specific;         // built for this architecture alone, as sm_90a is
    const uint8_t *stored;
    size_t stored_size;
    size_t size; // after decompression
};

// One translation unit's entries, or those of a device link.
struct fatbin {
    LIST_OF(struct fatbin_entry) entries;
    size_t size; // of the whole container: in a .nv_fatbin section the next one follows, 8-aligned
};

struct fatbin_set {
    LIST_OF(struct fatbin) units;
};

// Reads the container at `bytes`, looking at no more than `limit` bytes.
bool fatbin_read(struct arena *arena, const void *bytes, size_t limit, struct fatbin *fatbin,
                 struct error *error);

// Reads what a running program passes to __cudaRegisterFatBinary. That is one unit; with
// -rdc=true, it is the linked machine code and then one unit for each object, whose PTX texts
// together make one program.
bool fatbin_read_wrapper(struct arena *arena, const void *wrapper, struct fatbin_set *set,
                         struct error *error);

// The newest PTX that a device of this architecture accepts, failing that the oldest (whose
// architecture is then above the device's). Null if there is no PTX.
const struct fatbin_entry *fatbin_choose_ptx(const struct fatbin *fatbin, unsigned architecture);

// The machine code that such a device would run, or null.
const struct fatbin_entry *fatbin_choose_cubin(const struct fatbin *fatbin, unsigned architecture);

// The entry's contents on the heap, followed by a zero byte; the caller frees them. The length of
// PTX leaves out its padding.
char *fatbin_extract(const struct fatbin_entry *entry, size_t *length, struct error *error);
