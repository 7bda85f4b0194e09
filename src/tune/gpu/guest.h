// The library that the driver loads into a program on a real GPU, and its parts.
//
// CUPTI calls it around each of the program's driver calls. All but `gate` is guarded by `lock`.
#pragma once

#include "tune/gpu/card.h"
#include "tune/regions.h"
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

struct tracked_allocation {
    struct region region;
    uint64_t context;
};

// Code that the program gave to the driver.
struct image {
    void *handle; // a CUlibrary or a CUmodule
    bool is_library;
    const void *code;
    bool read;                   // `program` is final
    struct ptx_program *program; // null if it has no PTX
};

struct gpu_kernel {
    const char *name;
    CUfunction function;
    CUmodule module;
    struct heddle_kernel needs;
    const struct ptx_program *program;
    const struct ptx_function *ptx; // null without PTX
    struct shape_facts facts;       // if `problem` is null
    const char *problem;            // completes "the kernel ..."
};

// The program's own launch between two events, whose times are not yet known.
struct pending_timing {
    struct tune_group *group; // null if only its end matters
    CUevent start, end;
    bool communicates;
};

struct guest {
    struct settings settings;
    struct driver_api api;
    struct tuner tuner;
    pthread_mutex_t lock;
    // Calls that touch memory hold this for reading; a search holds it for writing. Take it first.
    pthread_rwlock_t gate;
    struct arena arena;
    LIST_OF(struct tracked_allocation) allocations;
    LIST_OF(struct image) images;
    struct map kernels; // by handle and context
    struct map cards;   // by context
    LIST_OF(struct pending_timing) pending;
    unsigned captures; // of streams into graphs, under way
    bool card_sent;
};

// allocations.c
void allocations_follow(struct guest *guest, const struct driver_call *call);
void allocations_add(struct guest *guest, uint64_t address, uint64_t size, bool host_visible);
// The current context is about to be destroyed.
void allocations_forget_context(struct guest *guest);
// As seen from the current context. The caller frees the items.
struct regions allocations_list(const struct guest *guest);
bool allocations_is_on_device(const struct guest *guest, uint64_t address);

// images.c
void images_follow(struct guest *guest, const struct driver_call *call);
const struct gpu_kernel *images_find_kernel(struct guest *guest, const struct heddle_device *device,
                                            CUfunction handle, const char *name);

// timings.c: times launches where they stand, without waiting for them.
bool timings_start(struct guest *guest, struct pending_timing *timing, CUstream stream);
void timings_end(struct guest *guest, struct pending_timing *timing, CUstream stream,
                 bool launched);
// Reports those that have finished.
void timings_collect(struct guest *guest);
// Null if the GPU can be drained now without harm; otherwise completes "the kernel ...".
const char *timings_obstacle(struct guest *guest);

// copies.c: TOTAL_COPY_IN_US, TOTAL_COPY_OUT_US, or TOTAL_COUNT for any other call.
enum tune_total copies_direction(const struct guest *guest, const struct driver_call *call);

// launches.c
// The current context's card, or null. Takes `lock` as given.
struct card *launches_card(struct guest *guest, struct error *error);
bool launches_read(const struct driver_call *call, struct driver_launch *launch);
// Before a launch, with neither lock held. Searches if it is the first of its group. True if the
// launch itself is to be timed, as `timing` says.
bool launches_tune(struct guest *guest, const struct driver_launch *launch, const char *name,
                   struct pending_timing *timing);
