// What the checker knows of one process: its buffers, and what the host has done with them.
#pragma once

#include "check/findings/outbox.h"
#include "check/races/pages.h"
#include "check/shadow/written.h"
#include "engine/host_observer.h"
#include "engine/intervals.h"
#include "engine/observer.h"
#include "protocol/settings.h"
#include "support/map.h"

#include <pthread.h>

// A launch, as findings name it.
struct launch_name {
    const char *kernel; // as the PTX spells it
    bool is_python;     // is launched as kernel[grid, block]
    uint32_t grid[3], block[3];
    const struct host_stack *stack;
};

// How one launch stored into one buffer.
struct writer {
    struct launch_name launch;
    struct location store; // the first
    uint32_t element_size; // of the first store
    bool updates;        // it reads what it overwrites, so an element may be meant for many threads
    bool mixed_sizes;    // later ones differed, as the fields of a struct do
    bool data_dependent; // which elements it writes may depend on atomics
    bool read_whole_input; // one with at least as many bytes as the buffer
    uint32_t indices_read; // as in abi_kernel
    struct spans stored;   // offsets
    uint64_t overlaps;     // stores to an element that another thread stored to, unordered
    uint64_t *contested;   // a bit for each such element; null if there are none
    uint64_t contested_count;
    uint32_t indices_apart; // bits as in indices_read: where such threads' positions differed
};

// An allocation, a variable, or a block from a kernel's malloc.
struct buffer {
    uint64_t address, size;
    uint64_t serial;
    enum memory_kind kind;
    const struct allocation *allocation; // null for a block of the heap
    struct interval in_heap;
    const char *made_by; // "cudaMalloc"
    struct location made, ended;
    _Atomic bool freed;
    // A mistake that was reported has spoilt its contents, so nothing unwritten in it is news.
    _Atomic bool excused;
    bool free_refused; // so its leak is not news
    struct written written;

    // Under the checker's lock.
    struct writer *writer; // the last launch that stored into it, or was given it
    struct {
        const char *call;
        const struct host_stack *stack;
        uint64_t bytes;
    } last_fill;             // by the host
    struct finding *refusal; // a launch that was given it and never ran
    LIST_OF(struct footprint *) footprints;
    struct buffer *copied_from; // whose unwritten bytes it was given
    struct {
        uint32_t stream;
        uint64_t position; // zero unless a stream allocates it
    } birth;
    struct {
        struct span pages; // some of these are protected
        uint32_t queued;   // footprints that they were protected for
        uint32_t loans;    // to system calls
        bool is_stale, is_listed;
    } guard;
};

// See host/guards.h.
struct host_guards {
    _Atomic bool is_needed;
    bool has_ended;
    struct work_order known, settled; // what the host has waited for; and had at the last settling
    LIST_OF(struct buffer *) closed, stale;
    uint64_t start_ns, steps;
};

struct checker {
    struct host_observer observer;
    bool covers;
    struct observer covering_observer;
    const struct settings *settings;
    struct sink *sink;
    const struct heddle_device *device;
    struct memory *memory;
    struct streams *streams;
    struct libc_hooks *libc_hooks; // null if the library is not loaded
    _Atomic uint64_t matched_launches;
    _Atomic uint64_t serial;         // of the latest buffer
    _Atomic uint64_t unwatched_upto; // a launch that was not checked may have written up to here
    _Atomic bool several_streams;
    _Atomic bool faulted; // CUDA refuses every call from here on

    pthread_mutex_t lock; // for what follows; recursive
    struct arena arena;
    struct outbox outbox;
    struct map stacks, strings, kernel_names;
    struct interval *heap;
    _Atomic unsigned running;        // launches
    LIST_OF(struct buffer *) doomed; // freed while a launch may still use their shadow
    struct host_guards guards;
    LIST_OF(struct open_capture *) captures;
    struct map signatures;          // by kernel
    struct findings refusals;       // one for each launch site
    struct finding *unread_refusal; // the latest, until the program asks for the error
    uint64_t launches_compared;     // see races/streams.h
};

void checker_lock(struct checker *checker);
void checker_unlock(struct checker *checker);
// Copies that last until the process ends; equal ones are the same.
const struct host_stack *checker_keep_stack(struct checker *checker,
                                            const struct host_stack *stack);
struct location checker_keep_location(struct checker *checker, struct location location);
struct launch_name checker_name_launch(struct checker *checker, const struct host_launch *launch);
// Tells the command of a launch that was "checked", "skipped" or "refused".
void checker_count_launch(struct checker *checker, const char *fate);
// Sends the finding and destroys it.
void checker_report(struct checker *checker, struct finding *finding);

// Makes the buffer of an allocation that has none.
struct buffer *buffer_of(struct checker *checker, struct allocation *allocation);
// The buffer that holds an address, freed or not; else the nearest; else null.
struct buffer *buffer_near(struct checker *checker, struct device_services *services,
                           uint64_t address);
struct buffer *buffer_add_to_heap(struct checker *checker, uint64_t address, uint64_t size);
void buffer_free(struct checker *checker, struct buffer *buffer, struct location where);
// Drops the shadows of freed buffers once no launch is running.
void buffers_sweep(struct checker *checker);
bool buffer_is_excused(const struct checker *checker, const struct buffer *buffer);
// Calls `visit` for each buffer that a launch's arguments point into, with the argument's number.
void buffers_of_arguments(struct checker *checker, const struct host_launch *launch,
                          void (*visit)(void *context, struct buffer *buffer, uint32_t argument),
                          void *context);
void writer_destroy(struct writer *writer);

// The offsets in its buffer that one side of a copy covers. The caller releases them.
struct spans transfer_spans(const struct host_transfer *transfer, const struct host_region *region,
                            const struct buffer *buffer);

static inline uint64_t region_offset(const struct host_region *region, const struct buffer *buffer,
                                     uint64_t slice, uint64_t row) {
    return region->address - buffer->address + slice * region->slice_pitch +
           row * region->row_pitch;
}

static inline bool buffer_holds(const struct buffer *buffer, uint64_t address, uint64_t size) {
    return address - buffer->address < buffer->size &&
           size <= buffer->size - (address - buffer->address);
}
