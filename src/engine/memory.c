// Places allocations in the reserved range, first fit, and finds them again.
//
// Each side of the middle keeps its blocks by distance from the middle, so one allocator serves
// both. A block's interval covers its allocation and the gap around it.
#include "engine/memory.h"

#include "engine/host_memory.h"
#include "engine/intervals.h"
#include "support/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096,
    HUGE_PAGE_BYTES = 2 << 20,
    // A small overrun is harmless on a GPU too, so the extent moves in steps of its page size.
    GROWTH_BYTES = 2 << 20,
    // Beside the middle. A row of lanes may start before the first array, with those lanes off.
    MARGIN_BYTES = 16 << 10,
    NARROWEST_WIDE_GAP = 64 << 10,
    WIDEST_GAP = 64 << 20,
    // An allocation, its gaps, and the checker's shadow of it.
    CHECKED_SPREAD = 3,
    // Freed pages are kept for reuse up to this many bytes, since faulting them in again is slow.
    RETAINED_BYTES = 64 << 20,
    // Others use the host's memory too, so before an allocation this large it is asked afresh.
    LARGE_BYTES = 128 << 20,
};

struct block {
    struct allocation allocation; // first, so that the two convert
    struct interval interval;
    struct block *next_spare;
};

struct side {
    struct interval *blocks;
    _Atomic uint64_t extent; // accessible bytes from the middle
    uint64_t retained;       // at least the bytes of freed pages that are still backed
    uint64_t last_freed_start, last_freed_bytes; // a loop that allocates and frees takes these back
};

struct memory {
    pthread_rwlock_t lock;
    struct reservation reservation;
    uint64_t middle; // in the upper half
    struct side device, host;
    struct interval *registered; // by address
    _Atomic size_t registered_count;
    struct arena records;
    struct block *spare;
    uint64_t capacity, used;
    uint64_t host_capacity, host_used; // pinned and managed memory count against the host alone
    uint64_t serial;
    bool remembers;
};

static struct block *block_of(struct interval *interval) {
    return interval ? (struct block *)((char *)interval - offsetof(struct block, interval)) : NULL;
}

static struct side *side_of(struct memory *memory, enum memory_kind kind) {
    return memory_is_host_visible(kind) ? &memory->host : &memory->device;
}

// The lowest host address of what lies between two distances from the middle.
static uint64_t place_of(const struct memory *memory, const struct side *side, uint64_t near,
                         uint64_t far) {
    return side == &memory->device ? memory->middle + near : memory->middle - far;
}

static uint64_t side_limit(const struct memory *memory) {
    return memory->reservation.half / 2 - GROWTH_BYTES;
}

struct memory *memory_create(const struct memory_settings *settings, struct error *error) {
    struct memory *memory = allocate_zeroed(1, sizeof *memory);
    reservation_create(&memory->reservation);
    memory->middle = memory->reservation.base + memory->reservation.half / 2 * 3;
    if (!reservation_open(&memory->reservation, memory->middle - ABI_RANGE_SLACK,
                          2 * ABI_RANGE_SLACK)) {
        free(memory);
        error_set(error, "there is no address space left for the device's memory");
        error_help(error, "raise the limit that `ulimit -v` shows");
        return NULL;
    }
    pthread_rwlock_init(&memory->lock, NULL);
    memory->remembers = settings->remembers;
    uint64_t available = host_memory_available(memory->remembers ? CHECKED_SPREAD : 1);
    memory->host_capacity = min_u64(available, side_limit(memory));
    memory->capacity = min_u64(settings->capacity, memory->host_capacity & -(uint64_t)GROWTH_BYTES);
    return memory;
}

void memory_destroy(struct memory *memory) {
    struct abi_global_range range = memory_range(memory);
    reservation_destroy(&memory->reservation, range.start - ABI_RANGE_SLACK,
                        range.length + 2 * ABI_RANGE_SLACK);
    pthread_rwlock_destroy(&memory->lock);
    arena_release(&memory->records);
    free(memory);
}

static void advise(uint64_t start, uint64_t end, int advice) {
    start = round_up(start, PAGE_BYTES);
    end -= end % PAGE_BYTES;
    if (start < end) madvise((void *)start, end - start, advice);
}

static bool grow(struct memory *memory, struct side *side, uint64_t needed) {
    uint64_t old = side->extent, extent = round_up(needed, GROWTH_BYTES);
    if (extent <= old) return true;
    uint64_t start = place_of(memory, side, old + ABI_RANGE_SLACK, extent + ABI_RANGE_SLACK);
    if (!reservation_open(&memory->reservation, start, extent - old)) return false;
    // A program with little data is quicker without a huge page to clear.
    uint64_t small = needed < HUGE_PAGE_BYTES / 4 ? extent : old;
    if (!memory->remembers && extent > small) {
        start = place_of(memory, side, small, extent + ABI_RANGE_SLACK);
        advise(start, start + extent + ABI_RANGE_SLACK - small, MADV_HUGEPAGE);
    }
    side->extent = extent;
    return true;
}

static void release_pages(struct memory *memory, struct side *side, uint64_t near, uint64_t far) {
    uint64_t start = place_of(memory, side, near, far);
    advise(start, start + far - near, MADV_DONTNEED);
}

static void release_retained_pages(struct memory *memory, struct side *side) {
    for (uint64_t near = 0; near < side->extent;) {
        near = interval_first_gap(side->blocks, near, 2 * PAGE_BYTES);
        struct interval *next = interval_after(side->blocks, near);
        release_pages(memory, side, near, next ? next->start : side->extent);
        near = next ? next->end : side->extent;
    }
    side->retained = 0;
}

// Gives up the addresses of freed blocks. Their records stay valid.
static bool forget_freed(struct side *side) {
    bool any = false;
    for (struct interval *next, *at = interval_at_or_before(side->blocks, UINT64_MAX); at;
         at = next) {
        next = at->start ? interval_at_or_before(side->blocks, at->start - 1) : NULL;
        if (!block_of(at)->allocation.freed) continue;
        interval_remove(&side->blocks, at);
        any = true;
    }
    return any;
}

static bool find_room(struct memory *memory, struct side *side, struct interval *room,
                      uint64_t span) {
    do {
        room->start = interval_first_gap(side->blocks, MARGIN_BYTES, span);
        room->end = room->start + span;
        if (room->end <= side_limit(memory) && grow(memory, side, room->end)) return true;
    } while (memory->remembers && forget_freed(side));
    return false;
}

static uint64_t charge_for(const struct allocation *allocation) {
    return allocation->is_reservation ? 0
                                      : round_up(max_u64(allocation->size, 1), MEMORY_ALIGNMENT);
}

static bool place(struct memory *memory, struct block *block) {
    struct allocation *allocation = &block->allocation;
    if (allocation->size >
        (allocation->is_reservation ? side_limit(memory) : memory->host_capacity))
        return false;
    uint64_t charge = charge_for(allocation);
    bool on_device = !memory_is_host_visible(allocation->kind);
    if (charge > memory->host_capacity - memory->host_used) return false;
    if (on_device && charge > memory->capacity - memory->used) return false;
    if (charge >= LARGE_BYTES && charge > host_pages_available()) return false;

    struct side *side = side_of(memory, allocation->kind);
    uint64_t alignment = max_u64(allocation->alignment, MEMORY_ALIGNMENT);
    // What alignment leaves over is a gap too, which keeps equal arrays off the same cache sets.
    uint64_t gap = memory->remembers ? min_u64(max_u64(charge, NARROWEST_WIDE_GAP), WIDEST_GAP) : 0;
    while (!find_room(memory, side, &block->interval,
                      2 * gap + max_u64(charge, allocation->size) + alignment)) {
        if (!gap) return false;
        gap = 0;
    }
    interval_insert(&side->blocks, &block->interval);
    if (block->interval.start == side->last_freed_start) {
        side->retained -= min_u64(side->retained, min_u64(charge, side->last_freed_bytes));
        side->last_freed_bytes = 0;
    }

    uint64_t start = place_of(memory, side, block->interval.start, block->interval.end);
    start = round_up(start + gap, alignment);
    if (memory->remembers && charge >= 2 * HUGE_PAGE_BYTES)
        advise(start, start + charge, MADV_HUGEPAGE);
    allocation->address = on_device ? start - memory->reservation.half : start;
    memory->host_used += charge;
    memory->used += on_device ? charge : 0;
    return true;
}

static _Atomic uint64_t registration_era; // rises whenever a registration ends

static bool place_registered(struct memory *memory, struct block *block) {
    struct interval *interval = &block->interval;
    interval->start = block->allocation.address;
    if (__builtin_add_overflow(interval->start, block->allocation.size, &interval->end))
        return false;
    struct interval *before = interval_at_or_before(memory->registered, interval->end - 1);
    if (before && before->end > interval->start) return false;
    interval_insert(&memory->registered, interval);
    memory->registered_count++;
    return true;
}

static void recycle(struct memory *memory, struct block *block) {
    block->next_spare = memory->spare;
    memory->spare = block;
}

struct allocation *memory_allocate(struct memory *memory, const struct allocation *request) {
    pthread_rwlock_wrlock(&memory->lock);
    struct block *block = memory->spare;
    if (block)
        memory->spare = block->next_spare;
    else
        block = ARENA_NEW(&memory->records, struct block, 1);
    memcpy(&block->allocation, request, offsetof(struct allocation, serial));
    block->allocation.state = NULL;
    bool placed =
        request->kind == MEMORY_REGISTERED ? place_registered(memory, block) : place(memory, block);
    block->allocation.freed = !placed;
    if (placed)
        block->allocation.serial = ++memory->serial;
    else
        recycle(memory, block);
    pthread_rwlock_unlock(&memory->lock);
    return placed ? &block->allocation : NULL;
}

static void vacate(struct memory *memory, struct block *block) {
    struct side *side = side_of(memory, block->allocation.kind);
    uint64_t charge = charge_for(&block->allocation);
    memory->host_used -= charge;
    memory->used -= side == &memory->device ? charge : 0;
    if (memory->remembers) {
        release_pages(memory, side, block->interval.start, block->interval.end);
        return;
    }
    interval_remove(&side->blocks, &block->interval);
    side->retained += charge;
    side->last_freed_start = block->interval.start;
    side->last_freed_bytes = charge;
    if (side->retained > RETAINED_BYTES) release_retained_pages(memory, side);
}

void memory_free(struct memory *memory, struct allocation *allocation) {
    struct block *block = (struct block *)allocation;
    pthread_rwlock_wrlock(&memory->lock);
    if (!atomic_exchange(&allocation->freed, true)) {
        if (allocation->kind == MEMORY_REGISTERED) {
            interval_remove(&memory->registered, &block->interval);
            memory->registered_count--;
            registration_era++;
        } else {
            vacate(memory, block);
        }
        if (!memory->remembers) recycle(memory, block);
    }
    pthread_rwlock_unlock(&memory->lock);
}

struct abi_global_range memory_range(const struct memory *memory) {
    uint64_t below = memory->host.extent;
    return (struct abi_global_range){memory->reservation.half, memory->middle - below,
                                     below + memory->device.extent};
}

bool memory_has_registered(const struct memory *memory) {
    return memory->registered_count > 0;
}

static bool holds(const struct block *block, uint64_t address) {
    return block && address - block->allocation.address < max_u64(block->allocation.size, 1);
}

// A kernel asks for every warp, so each thread remembers its last few finds and takes no lock.
struct abi_span memory_registered_span(struct memory *memory, uint64_t address) {
    static _Thread_local struct {
        uint64_t era, next;
        struct abi_span spans[8];
    } recent;
    uint64_t era = registration_era;
    if (recent.era != era) memset(&recent, 0, sizeof recent);
    recent.era = era;
    for (size_t i = 0; i < COUNT_OF(recent.spans); i++)
        if (address - recent.spans[i].start < recent.spans[i].length) return recent.spans[i];
    struct abi_span span = {address, 0};
    pthread_rwlock_rdlock(&memory->lock);
    struct interval *found = interval_at_or_before(memory->registered, address);
    if (found && address < found->end)
        span = recent.spans[recent.next++ % COUNT_OF(recent.spans)] =
            (struct abi_span){found->start, found->end - found->start};
    pthread_rwlock_unlock(&memory->lock);
    return span;
}

void *memory_translate(struct memory *memory, uint64_t address, size_t size) {
    struct abi_global_range range = memory_range(memory);
    uint64_t host = abi_global_translate(&range, address), offset = host - range.start;
    if (offset < range.length) return size <= range.length - offset ? (void *)host : NULL;
    struct abi_span span = memory_registered_span(memory, address);
    return span.length && size <= span.start + span.length - address ? (void *)address : NULL;
}

bool memory_is_device_address(const struct memory *memory, uint64_t address) {
    return address - memory->reservation.base < memory->reservation.half;
}

static uint64_t distance_to(const struct block *block, uint64_t address) {
    if (!block) return UINT64_MAX;
    if (holds(block, address)) return 0;
    const struct allocation *allocation = &block->allocation;
    return address < allocation->address ? allocation->address - address
                                         : address - (allocation->address + allocation->size) + 1;
}

static struct block *closer(struct interval *blocks, uint64_t point, uint64_t address) {
    struct block *before = block_of(interval_at_or_before(blocks, point));
    if (holds(before, address)) return before;
    struct block *after = block_of(interval_after(blocks, point));
    return distance_to(before, address) <= distance_to(after, address) ? before : after;
}

static struct block *nearest_block(struct memory *memory, uint64_t address) {
    if (memory_is_device_address(memory, address)) {
        uint64_t place = max_u64(address | memory->reservation.half, memory->middle);
        return closer(memory->device.blocks, place - memory->middle, address);
    }
    if (address - memory->reservation.base < 2 * memory->reservation.half) {
        uint64_t place = min_u64(address + 1, memory->middle);
        return closer(memory->host.blocks, memory->middle - place, address);
    }
    struct block *block = closer(memory->registered, address, address);
    return distance_to(block, address) <= PAGE_BYTES ? block : NULL;
}

struct allocation *memory_nearest(struct memory *memory, uint64_t address) {
    pthread_rwlock_rdlock(&memory->lock);
    struct block *block = nearest_block(memory, address);
    pthread_rwlock_unlock(&memory->lock);
    return block ? &block->allocation : NULL;
}

struct allocation *memory_find(struct memory *memory, uint64_t address) {
    pthread_rwlock_rdlock(&memory->lock);
    struct block *block = nearest_block(memory, address);
    if (!holds(block, address)) block = NULL;
    pthread_rwlock_unlock(&memory->lock);
    return block ? &block->allocation : NULL;
}

typedef LIST_OF(struct allocation *) allocation_list;

static void gather(struct interval *node, allocation_list *list) {
    if (!node) return;
    gather(node->left, list);
    struct allocation *allocation = &block_of(node)->allocation;
    if (!allocation->freed) LIST_PUSH(NULL, list, allocation);
    gather(node->right, list);
}

static int by_address(const void *left, const void *right) {
    uint64_t a = (*(struct allocation *const *)left)->address;
    uint64_t b = (*(struct allocation *const *)right)->address;
    return (a > b) - (a < b);
}

struct allocation **memory_list(struct memory *memory, size_t *count) {
    allocation_list list = {0};
    pthread_rwlock_rdlock(&memory->lock);
    gather(memory->device.blocks, &list);
    gather(memory->host.blocks, &list);
    gather(memory->registered, &list);
    if (list.count) qsort(list.items, list.count, sizeof *list.items, by_address);
    pthread_rwlock_unlock(&memory->lock);
    *count = list.count;
    return list.items;
}

uint64_t memory_capacity(const struct memory *memory) {
    return memory->capacity;
}

uint64_t memory_available(struct memory *memory) {
    pthread_rwlock_rdlock(&memory->lock);
    uint64_t available =
        min_u64(memory->capacity - memory->used, memory->host_capacity - memory->host_used);
    pthread_rwlock_unlock(&memory->lock);
    return available;
}
