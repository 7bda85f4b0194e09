// The library that the driver loads into a program on a real GPU, and its parts.
//
// CUPTI calls it around each of the program's driver calls. All but `gate` is guarded by `lock`.
#pragma once

#include "tune/gpu/card.h"
#include "tune/ranges.h"
#include "tune/search.h"
#include "tune/tuner.h"

#include <cupti.h>
#include <pthread.h>

// A driver call that has returned successfully, or is about to be made.
struct driver_call {
    const char *name; // without its version and stream suffixes
    const void *parameters;
    bool per_thread; // the null stream is the thread's own
};

#define DURING_CAPTURE "is launched while a graph is being captured, when nothing can be replayed"

struct tracked_allocation {
    struct memory_range range;
    uint64_t context;
    uint64_t buffer; // the driver's number for it, which is never used again
    uint64_t handle; // of what cuMemMap put there
};

// Code that the program gave to the driver.
struct loaded_code {
    void *handle; // a CUlibrary or a CUmodule
    bool is_library;
    const void *code;
    bool read;                   // `program` is final
    struct ptx_program *program; // null if it has no PTX
};

struct gpu_kernel {
    const char *name;
    struct heddle_device device;
    CUfunction function;
    CUmodule module;
    struct heddle_kernel needs;
    struct ptx_program *program;
    struct ptx_function *ptx; // null without PTX
    struct shape_facts facts; // if `problem` is null
    const char *problem;      // completes "the kernel ..."
};

// The program's own launch between two events, whose times are not yet known.
struct pending_timing {
    struct tune_group *group; // null if only its end matters
    CUevent start, end;
    bool communicates;
};

struct injection {
    struct settings settings;
    struct driver_api api;
    struct tuner tuner;
    pthread_mutex_t lock;
    // Calls that touch memory hold this for reading; a search holds it for writing. Take it first.
    pthread_rwlock_t gate;
    struct arena arena;
    LIST_OF(struct tracked_allocation) allocations;
    LIST_OF(uint64_t) exported_handles;
    LIST_OF(CUcontext) contexts;
    struct drain *drain; // one that was given up on, and may still be waiting
    unsigned failed_drains;
    bool waits_for_host; // the program has queued work that may
    LIST_OF(struct loaded_code) loaded;
    struct map kernels; // by handle and context
    struct map cards;   // by context
    LIST_OF(struct pending_timing) pending;
    unsigned captures; // of streams into graphs, under way
    bool card_sent;
};

// inject.c: the calling thread is Heddle's, and its driver calls pass unseen.
void injection_hide_thread(void);

// allocations.c
void allocations_follow(struct injection *injection, const struct driver_call *call);
void allocations_add(struct injection *injection, uint64_t address, uint64_t size,
                     bool host_visible);
// Those that still exist, as seen from the current context. The caller frees the items.
struct memory_ranges allocations_list(struct injection *injection);
bool allocations_is_on_device(const struct injection *injection, uint64_t address);

// code.c
void code_follow(struct injection *injection, const struct driver_call *call);
// Null on a GPU that Heddle does not know.
const struct gpu_kernel *code_find_kernel(struct injection *injection, CUfunction handle,
                                          const char *name);

// rewritten.c: null if it cannot be loaded. Unload `module` after, unless that is null.
CUfunction rewritten_load(const struct card *card, CUmodule original,
                          const struct rewrite_subject *subject, const struct rewritten *rewritten,
                          CUmodule *module);

// timings.c: times launches where they stand, without waiting for them.
bool timings_start(struct injection *injection, struct pending_timing *timing, CUstream stream);
void timings_end(struct injection *injection, struct pending_timing *timing, CUstream stream,
                 bool launched);
// Reports those that have finished.
void timings_collect(struct injection *injection);
// Whether a kernel still runs, after a moment's wait, that may be waiting for others.
bool timings_one_waits(struct injection *injection);

// drain.c
void drain_follow(struct injection *injection, const struct driver_call *call);
// How long the program's own work is waited for.
unsigned drain_limit_seconds(const struct injection *injection);
// Waits a limited time for all that the program has queued, on any GPU. Null if the GPUs are idle;
// otherwise completes "the kernel ...".
const char *drain_gpus(struct injection *injection);

// copies.c: TOTAL_COPY_IN_US, TOTAL_COPY_OUT_US, or TOTAL_COUNT for any other call.
enum tune_total copies_direction(const struct injection *injection, const struct driver_call *call);

// After a copy to the host has ended.
void copies_digest(const struct injection *injection, const struct driver_call *call);

// launches.c
// The current context's card, or null. Takes `lock` as given. Opening one waits for the GPU, so
// drain it first.
struct card *launches_card(struct injection *injection, struct error *error);
bool launches_read(const struct driver_call *call, struct driver_launch *launch);
// Before a launch, with neither lock held. Searches if it is the first of its group. True if the
// launch itself is to be timed, as `timing` says.
bool launches_tune(struct injection *injection, const struct driver_launch *launch,
                   const char *name, struct pending_timing *timing);
