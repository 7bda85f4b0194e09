// What a C function needs in order to run one instruction for a warp.
#pragma once

#include "abi/site.h"
#include "engine/launch.h"
#include "engine/observer.h"

struct warp;

// For an instruction at which lanes meet, `mask` holds all that met.
struct warp_call {
    struct warp *warp;
    const struct abi_site *site;
    uint32_t mask;
    const union abi_lanes *sources; // offsets and negation are already applied
    union abi_lanes *results;
    const void *notes; // see struct site_plan
};

typedef void instruction_handler(const struct warp_call *call);

enum { SITE_NOTES_BYTES = 56 };

// How a site runs, worked out before its kernel first does.
struct site_plan {
    instruction_handler *handler;
    _Alignas(8) char notes[SITE_NOTES_BYTES]; // whatever the handler would else decode each time
};

// The handler of an engine-class or warp-class instruction, or null if Heddle lacks that form.
instruction_handler *instruction_handler_for(const struct abi_site *site, void *notes);

static inline uint64_t call_source(const struct warp_call *call, unsigned index, unsigned lane) {
    const union abi_lanes *source = &call->sources[index];
    return call->site->wide_sources >> index & 1 ? source->wide[lane] : source->narrow[lane];
}

static inline void call_set_result(const struct warp_call *call, unsigned index, unsigned lane,
                                   uint64_t value) {
    if (call->site->wide_results >> index & 1)
        call->results[index].wide[lane] = value;
    else
        call->results[index].narrow[lane] = (uint32_t)value;
}

const struct launch *call_launch(const struct warp_call *call);
void call_thread_position(const struct warp_call *call, unsigned lane, uint32_t block[3],
                          uint32_t thread[3]);

// Each lane of `mask` moves `size` bytes (a power of two up to 32, aligned) at its address, to or
// from `data + lane * size`. Observers see it as one access; a bad address ends the launch.
void call_read(const struct warp_call *call, enum ptx_space space, const uint64_t *addresses,
               uint32_t mask, uint32_t size, void *data);
void call_write(const struct warp_call *call, enum ptx_space space, const uint64_t *addresses,
                uint32_t mask, uint32_t size, const void *data);
// The same for one lane and any size or alignment, unseen by observers. False for a bad address.
bool call_peek(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
               size_t size, void *data);
bool call_poke(const struct warp_call *call, unsigned lane, enum ptx_space space, uint64_t address,
               size_t size, const void *data);

uint32_t call_warp_index(const struct warp_call *call);
// The address at which the block's own shared memory starts.
uint64_t call_own_shared(const struct warp_call *call);
void call_tell_mbarrier(const struct warp_call *call, unsigned lane, uint64_t address);
// The same shared address in another block of the cluster, for a multicast.
uint64_t call_in_block(const struct warp_call *call, uint64_t address, unsigned rank);

// Whether an observer follows this block. If so, these tell it what no call above does, and return
// what it answers.
bool call_is_watched(const struct warp_call *call);
uint32_t call_show_access(const struct warp_call *call, struct warp_access access);
bool call_show_stray(const struct warp_call *call, struct surface_stray stray);

// Ends the launch and does not return, so hold no lock. The message follows the thread's name.
PRINTF_LIKE(4)
_Noreturn void call_fault(const struct warp_call *call, unsigned lane, enum launch_outcome outcome,
                          const char *format, ...);
