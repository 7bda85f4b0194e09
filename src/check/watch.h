// What the checker knows of a running launch and of each of its blocks.
//
// A block checks its own bounds, shared memory and synchronisation on whichever worker runs it.
// Global races are sought in one history, which sees the blocks in increasing order: see commit.h.
// So the findings are those of a run on one worker.
#pragma once

#include "check/findings/phrases.h"
#include "check/races/history.h"
#include "code/parameters.h"
#include "engine/observer.h"

// See inputs.h.
struct input {
    struct buffer *buffer;
    const struct abi_site *_Atomic first_site; // the earliest in the kernel that has read it
    _Atomic(_Atomic uint64_t *) *chunks;
};

struct inputs {
    bool writes_arrays, writes_anywhere; // the second: at addresses of unknown origin
    LIST_OF(const struct buffer *) outputs;
    pthread_mutex_t lock; // for what follows
    struct arena arena;
    struct map by_buffer;
    LIST_OF(struct input *) all;
};

// What the checker needs to know of a site, worked out once for each launch.
struct site_facts {
    bool atomic, strong, is_volatile, releases;
    bool read_only;  // ld.global.nc
    bool fetches;    // through the texture cache, which does not see the launch's own writes
    bool collective; // the whole warp makes the access as one, as for a matrix
    enum scope scope;
    struct buffer *home; // what the address surely derives from, or null
    bool from_start;     // it derives from the very start of `home`
};

// One buffer's part in a launch. Its place in the list is its region in the history.
struct usage {
    struct buffer *buffer;
    uint32_t region;
    const struct abi_site *first_site, *last_store;
    uint64_t last_overlap, last_overlap_address; // so that each store is counted once
    struct writer *writer;                       // null until the launch stores into it
    const struct abi_site *read_only_site;       // null until it reads through the read-only cache
    struct written read_only;                    // the bytes that it has read so
};

struct argument_buffer {
    struct buffer *buffer;
    uint32_t argument; // from 1
};

// See stall.h.
struct stall {
    const struct abi_site *site; // of the latest read
    uint64_t block;
    uint32_t thread;
    struct buffer *buffer;
    bool may_progress;    // something was stored, or the host may store
    uint64_t fingerprint; // of the warps, at `since_ns`
    uint64_t since_ns;
    uint32_t novelties; // other fingerprints in a row
};

struct watch {
    struct checker *checker;
    const struct launch *launch;
    const struct work_order *order;
    const struct abi_kernel *kernel; // null if the launch never began
    const struct abi_site *sites;
    struct launch_name name;
    uint32_t threads, shared_end;
    struct stamp_layout layout;
    struct site_facts *facts;
    bool doubts_strong_shared, doubts_strong_global;
    bool may_start_early; // see races/dependent.h
    bool signals_host;    // has a volatile store, or a store or fence for the whole system
    bool swaps_words, has_clusters, has_dynamic_aliases;
    _Atomic bool has_stopped;
    uint32_t reachable_devices, parameter_count;
    const struct source_signature *signature; // null until the launch begins
    _Atomic uint64_t *runs;                   // by basic block: see coverage.h
    struct map cluster_at;
    LIST_OF(struct watched_cluster *) clusters;
    bool is_library_kernel; // of Thrust or CUB
    bool serial;            // on one worker, whose blocks may take turns
    LIST_OF(struct argument_buffer) arguments;
    struct inputs inputs;
    struct arena arena;

    // These belong to the block whose turn it is.
    struct history history;
    struct signals signals;
    struct findings findings;
    struct map usage_by_buffer;
    LIST_OF(struct usage *) usages;
    struct usage *recent_usage;
    struct stall stall;

    struct {
        pthread_mutex_t lock;
        pthread_cond_t changed;
        _Atomic uint64_t turn;       // the lowest block that is not committed
        _Atomic uint64_t last_block; // those above it are given up, after a fault
        _Atomic uint64_t logged_bytes;
        struct watched_block *finished, *last_finished; // waiting for their turn, in order
        bool draining;
    } commits;
};

// Where a thread last came by bits that nothing wrote.
struct unwritten_origin {
    const struct abi_site *site; // a load, a shuffle or a division; null if there is none
    uint32_t thread;
    struct buffer *buffer; // null for shared memory
    uint64_t address;      // or the lane that a shuffle read
    uint32_t size;         // or the lanes that took part
};

// An asynchronous copy to shared memory that has not been waited for.
struct pending_copy {
    uint64_t stamp;
    uint32_t address, size;
    uint32_t group;
};

struct pending_copies {
    LIST_OF(struct pending_copy) copies;
    uint32_t committed_groups;
    bool has_handed; // some of its copies to an mbarrier
};

// A copy that is complete once a wait at an mbarrier succeeds. One of no size marks an arrival.
struct handed_copy {
    uint64_t stamp, settled;
    uint32_t address, size;
    uint32_t mbarrier; // NO_MBARRIER while a bulk copy is being issued
    bool bulk;
};

// Lanes that wait for others of their mask.
struct warp_wait {
    uint32_t lanes, named;
    const struct abi_site *site;
    // An access that lanes of the mask went on to instead; the waiting lanes may get there too.
    const struct abi_site *bypass;
    uint32_t bypassers, bypassed;
};

struct last_access {
    const struct abi_site *site;
    uint32_t mask;
};

// Threads passed a barrier that others had branched around, on their way to `access` and the exit.
struct skipped_barrier {
    const struct abi_site *barrier, *access;
    uint32_t waiting;
};

// Lanes that have branched around a barrier since the last one opened.
struct barrier_skip {
    uint32_t ptx_line, warp, lanes;
};

struct watched_block {
    struct watch *watch;
    uint64_t index;
    struct findings findings;
    bool derailed; // its synchronisation has gone wrong, and what follows from that is not news
    bool has_turn;
    struct buffer *recent_buffers[4];
    struct recent_input {
        const struct buffer *buffer;
        struct input *input;
    } recent_inputs[8];
    struct text log; // global accesses that await the block's turn
    struct watched_block *next_finished;

    struct history shared_history;
    LIST_OF(struct listed_read) shared_reads; // that the history has not seen
    bool shared_written;                      // since the last barrier
    uint8_t *shared_unwritten;                // a set bit was never written
    uint8_t **local_unwritten;                // by thread; null while all counts as written
    struct unwritten_origin *origins, origin; // by thread, and the block's latest
    struct unwritten_origin *shared_origins;  // by word, of bits from global memory; may be null
    struct shared_owner *shared_owners;       // see memory/aliases.c
    struct births *births;                    // see shadow/arithmetic.h
    struct watched_cluster *cluster;
    LIST_OF(uint64_t) visits; // stamps of other blocks in its shared memory
    LIST_OF(struct barrier_skip) skips;
    uint64_t *runs;                      // by basic block: see coverage.h
    bool has_awaited_launch;             // some thread has passed griddepcontrol.wait
    uint8_t *copied_unwritten;           // between the two halves of a cp.async
    struct pending_copies *pending;      // by thread; may be null
    LIST_OF(struct handed_copy) handed;  // in the order of handing over
    LIST_OF(uint32_t) awaited_mbarriers; // those that `handed` names
    uint32_t unsettled_copies;
    struct finding *doubtful_barrier;
    uint32_t doubtful_threads;
    struct skipped_barrier skipped;
    uint32_t spoilt_line; // of the PTX, where an address was unwritten
    struct last_access last_accesses[BLOCK_MAX_WARPS];
    struct warp_wait waits[BLOCK_MAX_WARPS];
    struct ordering ordering;
};

extern const struct observer watch_observer;

struct watch *watch_create(struct checker *checker, const struct host_launch *launch);
// Reports the launch's findings and destroys the watch.
void watch_finish(struct watch *watch, const struct host_launch *launch,
                  enum launch_outcome outcome, const struct launch_fault *fault);

struct usage *watch_usage(struct watch *watch, struct buffer *buffer);
struct phrase watch_buffer_name(const struct watch *watch, const struct buffer *buffer);
// Python's arrays have a type, whatever the width of an access.
uint32_t watch_element_size(const struct watch *watch, const struct buffer *buffer,
                            uint32_t accessed);
// The variable that holds an address of shared memory, or null.
const struct abi_variable *watch_shared_variable_at(const struct watch *watch, uint64_t address);
uint64_t watch_variable_size(const struct watch *watch, const struct abi_variable *variable);
struct phrase watch_variable_name(const struct watch *watch, const struct abi_variable *variable);
// "element 3 of tile", for a buffer or, where that is null, shared memory.
struct phrase watch_element(const struct watch *watch, const struct buffer *buffer,
                            uint64_t address, uint32_t size);

// Counts an occurrence at a site, with its line as one more key. Returns a new finding, its first
// location still to be added, or null.
struct finding *watch_occur(const struct watch *watch, struct findings *findings,
                            const struct abi_site *site, struct occurrence occurrence);

static inline uint32_t site_number(const struct watch *watch, const struct abi_site *site) {
    return (uint32_t)(site - watch->sites);
}

static inline struct location site_location(const struct watch *watch,
                                            const struct abi_site *site) {
    return (struct location){.file = abi_string(watch->kernel, site->location.file),
                             .line = site->location.line};
}

static inline uint64_t site_key(const struct abi_site *site) {
    const struct abi_location *location = &site->location;
    return finding_key(KEY_LINE, location->line ? (uint64_t)location->file << 32 | location->line
                                                : ~(uint64_t)location->ptx_line);
}

static inline uint64_t subject_key(const void *subject) {
    return subject ? finding_key(KEY_SUBJECT, (uintptr_t)subject) : 0;
}

// Of one element of a vector.
static inline uint32_t site_element_size(const struct abi_site *site, uint32_t access_size) {
    uint32_t size = ptx_type_bits(site->form.types[0]) / 8;
    return size && size < access_size ? size : access_size;
}

// As in struct signal_access.
static inline uint64_t watch_owner(const struct watched_block *block) {
    return block->watch->has_clusters ? block->index + 1 : 0;
}

static inline uint32_t thread_of(uint32_t warp, uint32_t lane) {
    return warp * WARP_SIZE + lane;
}
