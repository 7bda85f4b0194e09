#include "check/races/history.h"

#include "check/memory/spread.h"

#include <string.h>

// page.latest is the latest place among a class's stamps while they all come from one block.
#define MANY_BLOCKS UINT64_MAX
#define HOT static inline __attribute__((always_inline))

// The lanes of one access that fall in one page.
struct visit {
    struct history *history;
    const struct stamped_access *access;
    struct shadow_page *page;
    uint32_t mask;
    uint32_t racing; // lanes already reported
    uint32_t part;   // which of each lane's cells, where an access is wider than a cell
};

// The quick tests of order, copied so that they stay in registers.
struct horizon {
    uint64_t place_mask, actor_mask, block_base, barrier_bound, stamp;
    bool knows_more; // than barriers and program order
};

HOT struct horizon horizon_of(const struct visit *visit) {
    const struct stamp_layout *layout = visit->history->layout;
    const struct viewpoint *view = &visit->access->view;
    return (struct horizon){
        layout->place_mask,
        layout->actor_mask,
        view->block_base,
        view->barrier_bound,
        visit->access->stamp & ~STAMP_PENDING,
        view->details || (uint64_t)view->warp_time << STAMP_THREAD_BITS > view->barrier_bound,
    };
}

HOT bool before_barrier(const struct horizon *horizon, uint64_t stamp) {
    return (stamp & horizon->place_mask) - horizon->block_base < horizon->barrier_bound;
}

HOT bool precedes(const struct visit *visit, const struct horizon *horizon, uint32_t lane,
                  uint64_t stamp) {
    if (stamp << 1 <= STAMP_OBSERVED << 1 || before_barrier(horizon, stamp)) return true;
    if (!((stamp ^ (horizon->stamp + lane)) & horizon->actor_mask)) return true;
    return horizon->knows_more &&
           viewpoint_follows(&visit->access->view, visit->history->layout, lane, stamp);
}

HOT uint32_t cell_of(const struct visit *visit, uint32_t lane) {
    uint32_t offset = visit->access->addresses[lane] % PAGE_BYTES;
    return (offset >> visit->page->grain_shift) + visit->part;
}

HOT bool changes_bytes(uint8_t *kept, const uint8_t *stored, size_t size, bool replace) {
    if (memcmp(kept, stored, size) == 0) return false;
    if (replace) memcpy(kept, stored, size);
    return true;
}

// Compares the lane's share of the stored bytes with the record, which it may then replace.
HOT bool changes_value(const struct visit *visit, uint32_t lane, bool replace) {
    const struct stamped_access *access = visit->access;
    if (!access->stored) return true;
    unsigned shift = visit->page->grain_shift;
    uint8_t *kept = visit->page->values + (cell_of(visit, lane) << shift);
    const uint8_t *stored = access->stored + lane * access->size + (visit->part << shift);
    switch (shift) {
    case 0: return changes_bytes(kept, stored, 1, replace);
    case 1: return changes_bytes(kept, stored, 2, replace);
    case 2: return changes_bytes(kept, stored, 4, replace);
    case 3: return changes_bytes(kept, stored, 8, replace);
    default: return changes_bytes(kept, stored, 16, replace);
    }
}

static void report(struct visit *visit, uint32_t lane, enum access_class class, uint64_t earlier) {
    if (visit->racing >> lane & 1) return;
    uint64_t address = visit->access->addresses[lane] + (visit->part << visit->page->grain_shift);
    struct clash clash = {visit->access, lane, address, earlier, class, false};
    clash.equal_values =
        class_writes(class) && !(earlier & STAMP_SUPERSEDED) && !changes_value(visit, lane, false);
    if (visit->history->clashed(visit->history->context, &clash)) visit->racing |= 1u << lane;
}

static bool are_rivals(const struct stamped_access *access, enum access_class other) {
    if (!class_writes(access->class) && !class_writes(other)) return false;
    return access->doubts_strong || !class_is_strong(access->class) || !class_is_strong(other);
}

static void compare_with(struct visit *visit, enum access_class class) {
    const struct horizon horizon = horizon_of(visit);
    bool unordered = visit->access->misses_writes;
    if (!unordered && visit->page->latest[class] - horizon.block_base < horizon.barrier_bound)
        return;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const uint64_t *plane = visit->page->planes[class][slot];
        FOR_EACH_LANE (lane, plane ? visit->mask : 0) {
            uint64_t earlier = plane[cell_of(visit, lane)];
            if (unordered ? earlier << 1 > STAMP_OBSERVED << 1
                          : !precedes(visit, &horizon, lane, earlier))
                report(visit, lane, class, earlier);
        }
    }
}

HOT uint64_t *second_slot(struct visit *visit, uint32_t cell) {
    enum access_class class = visit->access->class;
    uint64_t *plane = visit->page->planes[class][1];
    return (plane ? plane : pages_add_plane(&visit->history->pages, visit->page, class, 1)) + cell;
}

// `first` is concurrent with the new stamp.
HOT void keep_furthest(struct visit *visit, const struct horizon *horizon, uint32_t lane,
                       uint32_t cell, uint64_t first, uint64_t stamp) {
    uint64_t *second = second_slot(visit, cell);
    if (((first ^ stamp) & horizon->actor_mask) > ((first ^ *second) & horizon->actor_mask) ||
        precedes(visit, horizon, lane, *second))
        *second = stamp;
}

static void remember_reads(struct visit *visit, uint64_t *firsts) {
    const struct horizon horizon = horizon_of(visit);
    FOR_EACH_LANE (lane, visit->mask) {
        uint32_t cell = cell_of(visit, lane);
        if (precedes(visit, &horizon, lane, firsts[cell]))
            firsts[cell] = horizon.stamp + lane;
        else
            keep_furthest(visit, &horizon, lane, cell, firsts[cell], horizon.stamp + lane);
    }
}

static void supersede(struct shadow_page *page, uint32_t cell) {
    for (int class = WEAK_WRITE; class <= STRONG_WRITE; class ++) {
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            uint64_t *plane = page->planes[class][slot];
            if (plane && plane[cell]) plane[cell] |= STAMP_SUPERSEDED;
        }
    }
}

// A write to a cell that has been written before.
static void overwrite(struct visit *visit, const struct horizon *horizon, uint32_t lane,
                      uint32_t cell, uint64_t stamp) {
    const struct stamped_access *access = visit->access;
    uint64_t *const *planes = visit->page->planes[access->class];
    uint64_t first = planes[0][cell], second = planes[1] ? planes[1][cell] : 0;
    bool after_first = precedes(visit, horizon, lane, first);
    bool after_second = precedes(visit, horizon, lane, second);
    if (are_rivals(access, access->class)) {
        if (!after_first) report(visit, lane, access->class, first);
        if (!after_second) report(visit, lane, access->class, second);
    }
    if (access->observes) {
        if (planes[1]) planes[1][cell] = 0;
        after_first = true;
    }
    bool changed = access->stored && changes_value(visit, lane, true);
    if (changed) supersede(visit->page, cell);
    if (!after_first) {
        keep_furthest(visit, horizon, lane, cell, first, stamp);
        return;
    }
    // A third thread that stores the new value still races with the write of the old one.
    bool known_to_all = visit->history->single_block && before_barrier(horizon, first);
    if (changed && first && after_second && !known_to_all)
        *second_slot(visit, cell) = planes[0][cell];
    planes[0][cell] = stamp;
}

static void remember_writes(struct visit *visit, uint64_t *firsts) {
    const struct stamped_access *access = visit->access;
    const struct horizon horizon = horizon_of(visit);
    uint64_t stamp = access->stamp | (access->stored ? 0 : STAMP_SUPERSEDED);
    bool mixed = visit->page->planes[access->class == WEAK_WRITE ? STRONG_WRITE : WEAK_WRITE][0];
    FOR_EACH_LANE (lane, visit->mask) {
        uint32_t cell = cell_of(visit, lane);
        if (firsts[cell] || mixed) {
            overwrite(visit, &horizon, lane, cell, stamp + lane);
        } else {
            changes_value(visit, lane, true);
            firsts[cell] = stamp + lane;
        }
    }
}

// The last thread to take a ticket may reset the counter with a plain store.
static void observe(const struct visit *visit) {
    const struct horizon horizon = horizon_of(visit);
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        uint64_t *plane = visit->page->planes[STRONG_WRITE][slot];
        FOR_EACH_LANE (lane, plane ? visit->mask : 0) {
            uint64_t *cell = &plane[cell_of(visit, lane)];
            if (!precedes(visit, &horizon, lane, *cell)) *cell = STAMP_OBSERVED;
        }
    }
}

// Whether each of a row's cells is empty, before the last barrier, or its lane's own.
HOT bool row_precedes(const struct horizon *horizon, const uint64_t *row) {
    uint64_t unordered = 0;
    for (uint64_t lane = 0; lane < WARP_SIZE; lane++) {
        // Signed, as the vector instructions are. A place has its top bit clear.
        int64_t place = (int64_t)((row[lane] & horizon->place_mask) - horizon->block_base);
        bool before = (place >= 0) & (place < (int64_t)horizon->barrier_bound);
        bool own = !((row[lane] ^ (horizon->stamp + lane)) & horizon->actor_mask);
        unordered |= (before | own) ? 0 : row[lane];
    }
    return !unordered;
}

// In shared memory, a write from before the last barrier precedes everything to come.
HOT bool row_is_past(const struct visit *visit, const struct horizon *horizon, uint32_t cell) {
    if (!visit->history->single_block) return false;
    struct horizon barrier = *horizon;
    barrier.stamp ^= UINT64_C(1) << visit->history->layout->block_shift; // so that none is its own
    uint64_t *const *planes = visit->page->planes[WEAK_WRITE];
    return row_precedes(&barrier, planes[0] + cell) &&
           (!planes[1] || row_precedes(&barrier, planes[1] + cell));
}

// As `overwrite` does, keeps each write whose value changes beside the new one, since some thread
// may not know of it yet.
HOT void keep_overwritten(struct visit *visit, uint32_t cell, const uint64_t *restrict row) {
    uint64_t changed[WARP_SIZE];
    if (visit->access->size == sizeof(uint32_t)) {
        uint32_t kept[WARP_SIZE], stored[WARP_SIZE];
        memcpy(kept, visit->page->values + cell * sizeof *kept, sizeof kept);
        memcpy(stored, visit->access->stored, sizeof stored);
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            changed[lane] = -(uint64_t)(kept[lane] != stored[lane]);
    } else {
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            changed[lane] = -(uint64_t)changes_value(visit, lane, false);
    }
    uint64_t any = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) any |= changed[lane];
    if (!any) return;
    uint64_t *restrict seconds = second_slot(visit, cell);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t replaced = row[lane] ? changed[lane] : 0;
        seconds[lane] = ((row[lane] | STAMP_SUPERSEDED) & replaced) | (seconds[lane] & ~replaced);
    }
}

// The commonest access gives each lane the next cell, and has nothing concurrent in any of them.
// Returns false, having changed nothing, for any other.
VECTORIZED static bool visit_row(struct visit *visit) {
    const struct stamped_access *access = visit->access;
    struct shadow_page *page = visit->page;
    if (!access->contiguous || visit->mask != ALL_LANES ||
        access->size != 1u << page->grain_shift || class_is_strong(access->class) ||
        page->planes[STRONG_WRITE][0] || (access->misses_writes && page->planes[WEAK_WRITE][0]))
        return false;
    const struct horizon horizon = horizon_of(visit);
    uint32_t cell = cell_of(visit, 0);
    for (enum access_class class = 0; class < CLASS_COUNT; class ++)
        for (int slot = 0; slot < SLOT_COUNT && page->planes[class][slot]; slot++)
            if ((class == access->class || are_rivals(access, class)) &&
                !row_precedes(&horizon, page->planes[class][slot] + cell))
                return false;

    uint64_t *row = page->planes[access->class][0] + cell, stamp = access->stamp;
    if (access->stored) {
        uint64_t any = 0;
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) any |= row[lane];
        if (any && !row_is_past(visit, &horizon, cell)) {
            if (visit->history->single_block) return false;
            keep_overwritten(visit, cell, row);
        }
        memcpy(page->values + (cell << page->grain_shift), access->stored,
               WARP_SIZE * access->size);
    }
    for (uint64_t lane = 0; lane < WARP_SIZE; lane++) row[lane] = stamp + lane;
    return true;
}

static void summarize(const struct visit *visit, bool fresh) {
    const struct stamp_layout *layout = visit->history->layout;
    uint64_t *latest = &visit->page->latest[visit->access->class];
    uint64_t place = visit->access->stamp & layout->place_mask;
    bool same_block = (*latest ^ place) >> layout->block_shift == 0;
    *latest = (fresh || same_block) && !(place & STAMP_PENDING) ? place : MANY_BLOCKS;
}

static void visit_page(struct visit *visit) {
    const struct stamped_access *access = visit->access;
    struct shadow_page *page = visit->page;
    uint64_t *firsts = page->planes[access->class][0];
    summarize(visit, !firsts);
    if (!firsts) firsts = pages_add_plane(&visit->history->pages, page, access->class, 0);
    if (access->stored && !page->values) page->values = allocate_zeroed(1, PAGE_BYTES);

    visit->part = 0;
    if (visit_row(visit)) return;
    for (; visit->part < access->size >> page->grain_shift; visit->part++) {
        for (enum access_class class = 0; class < CLASS_COUNT; class ++)
            if (page->planes[class][0] && class != access->class && are_rivals(access, class))
                compare_with(visit, class);
        if (class_writes(access->class))
            remember_writes(visit, firsts);
        else
            remember_reads(visit, firsts);
        if (access->observes && !class_writes(access->class)) observe(visit);
    }
}

// The first of the lanes, and others in the same page: all of them where there are few pages, and
// else those that follow it.
VECTORIZED static uint32_t lanes_in_page(const struct stamped_access *access, uint32_t lanes,
                                         bool few_pages) {
    const uint64_t *addresses = access->addresses;
    uint64_t first = addresses[__builtin_ctz(lanes)], spread = 0;
    if (lanes == ALL_LANES && (first ^ addresses[WARP_SIZE - 1]) < PAGE_BYTES) {
        if (access->contiguous) return lanes;
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) spread |= addresses[lane] ^ first;
        if (spread < PAGE_BYTES) return lanes;
    }
    if (few_pages) {
        uint32_t same = 0;
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            same |= -(uint32_t)((uint32_t)(addresses[lane] ^ first) < PAGE_BYTES) & 1U << lane;
        return lanes & same;
    }
    FOR_EACH_LANE (lane, lanes)
        if ((addresses[lane] ^ first) >= PAGE_BYTES) return lanes & ((1u << lane) - 1);
    return lanes;
}

void history_record(struct history *history, const struct stamped_access *access) {
    struct visit visit = {.history = history, .access = access};
    for (uint32_t lanes = access->mask; lanes; lanes &= ~visit.mask) {
        visit.mask = lanes_in_page(access, lanes, history->single_block);
        if (lanes == access->mask && lanes != visit.mask && !(visit.mask & (visit.mask - 1)))
            pages_prefetch(&history->pages, access->region, access->addresses, lanes);
        visit.page = pages_open(&history->pages, access->region,
                                access->addresses[__builtin_ctz(lanes)], access->size);
        visit_page(&visit);
    }
}

void history_settle(struct history *history, uint32_t region, uint64_t address, uint32_t size,
                    uint64_t pending, uint64_t settled) {
    struct shadow_page *page = pages_open(&history->pages, region, address, size);
    uint32_t first = (uint32_t)(address % PAGE_BYTES) >> page->grain_shift;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        uint64_t *plane = page->planes[WEAK_WRITE][slot];
        for (uint32_t cell = first; plane && cell < first + (size >> page->grain_shift); cell++)
            if ((plane[cell] & ~STAMP_SUPERSEDED) == pending)
                plane[cell] = settled | (plane[cell] & STAMP_SUPERSEDED);
    }
}
