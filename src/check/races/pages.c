#include "check/races/pages.h"
#include "check/memory/spread.h"
#include "check/races/stamp.h"
#include "support/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALWAYS_OPEN_BYTES = 1 << 20,
    OPEN_BYTES_PER_PAGE = 4 * PAGE_BYTES, // the most, as long as pages can be packed
    MOST_UNPACKINGS = 8,
    WIDEST_GRAIN_SHIFT = 4,
    CACHE_LINE = 64,
    PLANE_COUNT = CLASS_COUNT * SLOT_COUNT,
};

// A packed plane is an array of these, which together cover its cells.
struct run {
    uint64_t first;
    int32_t step;
    uint32_t length;
};

static uint64_t **plane_at(struct shadow_page *page, int index) {
    return &page->planes[index / SLOT_COUNT][index % SLOT_COUNT];
}

static size_t plane_bytes(const struct shadow_page *page) {
    return page_cells(page) * sizeof(uint64_t);
}

// How many cells from the first go on by `step`. Eight at a time are compared as vectors.
static inline uint32_t run_length(const uint64_t *cells, uint32_t count, uint64_t step) {
    enum { BATCH = 8 };
    uint32_t length = 1;
    for (uint64_t strays = 0; length + BATCH <= count; length += BATCH) {
        const uint64_t *batch = cells + length;
        for (int i = 0; i < BATCH; i++) strays |= (batch[i] - batch[i - 1]) ^ step;
        if (strays) break;
    }
    while (length < count && cells[length] - cells[length - 1] == step) length++;
    return length;
}

// Returns how many runs there are, or zero if they would save less than half.
VECTORIZED static uint32_t find_runs(const uint64_t *cells, uint32_t count, struct run *runs) {
    uint32_t found = 0;
    for (uint32_t start = 0; start < count; start += runs[found++].length) {
        if (found == count / 4) return 0;
        // A run is either empty cells or full ones.
        bool steps = start + 1 < count && cells[start] > STAMP_OBSERVED;
        int32_t step = steps ? (int32_t)(cells[start + 1] - cells[start]) : 0;
        runs[found] = (struct run){cells[start], step,
                                   run_length(cells + start, count - start, (uint64_t)step)};
    }
    return found;
}

static void pack(struct pages *pages, struct shadow_page *page) {
    struct run runs[PLANE_COUNT][PAGE_BYTES / 4];
    uint32_t counts[PLANE_COUNT] = {0};
    for (int i = 0; i < PLANE_COUNT; i++) {
        const uint64_t *plane = *plane_at(page, i);
        if (!plane) continue;
        counts[i] = find_runs(plane, page_cells(page), runs[i]);
        if (!counts[i]) return;
    }
    for (int i = 0; i < PLANE_COUNT; i++) {
        if (!counts[i]) continue;
        void *packed = reallocate(NULL, counts[i], sizeof(struct run));
        free(*plane_at(page, i));
        *plane_at(page, i) = memcpy(packed, runs[i], counts[i] * sizeof(struct run));
        pages->open_bytes -= plane_bytes(page);
    }
    page->packed = true;
}

static void enqueue(struct pages *pages, struct shadow_page *page) {
    page->next_to_pack = NULL;
    *(pages->oldest ? &pages->newest->next_to_pack : &pages->oldest) = page;
    pages->newest = page;
}

static void unpack(struct pages *pages, struct shadow_page *page) {
    for (int i = 0; i < PLANE_COUNT; i++) {
        uint64_t **plane = plane_at(page, i);
        if (!*plane) continue;
        uint64_t *cells = reallocate(NULL, 1, plane_bytes(page)), *cell = cells;
        for (const struct run *run = (void *)*plane; cell < cells + page_cells(page); run++)
            for (uint32_t j = 0; j < run->length; j++)
                *cell++ = run->first + (uint64_t)run->step * j;
        free(*plane);
        *plane = cells;
        pages->open_bytes += plane_bytes(page);
        pages->reopened_bytes += plane_bytes(page);
    }
    page->packed = false;
    if (++page->unpackings < MOST_UNPACKINGS) enqueue(pages, page);
}

// A kernel that comes back to its pages earns room for them.
static void make_room(struct pages *pages) {
    uint64_t allowed =
        ALWAYS_OPEN_BYTES + min_u64(pages->reopened_bytes, pages->count * OPEN_BYTES_PER_PAGE);
    while (pages->open_bytes > allowed && pages->oldest) {
        struct shadow_page *page = pages->oldest;
        pages->oldest = page->next_to_pack;
        pack(pages, page);
    }
}

static void refine(struct pages *pages, struct shadow_page *page, uint8_t grain_shift) {
    unsigned split = page->grain_shift - grain_shift;
    size_t old_bytes = plane_bytes(page);
    page->grain_shift = grain_shift;
    for (int i = 0; i < PLANE_COUNT; i++) {
        uint64_t **plane = plane_at(page, i);
        if (!*plane) continue;
        *plane = reallocate(*plane, 1, plane_bytes(page));
        for (uint32_t cell = page_cells(page); cell--;) (*plane)[cell] = (*plane)[cell >> split];
        pages->open_bytes += plane_bytes(page) - old_bytes;
    }
}

// Eight neighbouring pages share a cache line of the table.
static size_t first_slot(uint32_t region, uint64_t number) {
    return (hash_spread(number / 8 + ((uint64_t)region << 40)) >> 32) * 8 + number % 8;
}

static struct shadow_page **probe(const struct pages *pages, uint32_t region, uint64_t number) {
    for (size_t i = first_slot(region, number);; i += 9) {
        struct shadow_page **slot = &pages->table[i & (pages->capacity - 1)];
        if (!*slot || ((*slot)->number == number && (*slot)->region == region)) return slot;
    }
}

void pages_prefetch(const struct pages *pages, uint32_t region, const uint64_t *addresses,
                    uint32_t mask) {
    if (pages->open_bytes <= ALWAYS_OPEN_BYTES) return;
    const struct shadow_page *found[WARP_SIZE];
    FOR_EACH_LANE (lane, mask) {
        size_t slot = first_slot(region, addresses[lane] >> PAGE_SHIFT);
        const char *guess = (const char *)pages->table[slot & (pages->capacity - 1)];
        for (size_t at = 0; guess && at < sizeof **found; at += CACHE_LINE)
            __builtin_prefetch(guess + at);
    }
    FOR_EACH_LANE (lane, mask) found[lane] = *probe(pages, region, addresses[lane] >> PAGE_SHIFT);
    FOR_EACH_LANE (lane, mask) {
        const struct shadow_page *page = found[lane];
        if (!page || page->packed) continue;
        size_t offset = addresses[lane] % PAGE_BYTES;
        for (int i = 0; i < PLANE_COUNT; i++) {
            const uint64_t *plane = page->planes[i / SLOT_COUNT][i % SLOT_COUNT];
            if (plane) __builtin_prefetch(plane + (offset >> page->grain_shift));
        }
        if (page->values) __builtin_prefetch(page->values + offset);
    }
}

static void grow(struct pages *pages) {
    struct shadow_page **old = pages->table;
    size_t old_capacity = pages->capacity;
    pages->capacity = old_capacity ? old_capacity * 4 : 64;
    pages->table = (struct shadow_page **)allocate_zeroed(pages->capacity, sizeof *pages->table);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i]) *probe(pages, old[i]->region, old[i]->number) = old[i];
    free((void *)old);
}

struct shadow_page *pages_open(struct pages *pages, uint32_t region, uint64_t address,
                               uint32_t size) {
    uint8_t grain_shift = (uint8_t)min_u64((unsigned)__builtin_ctz(size), WIDEST_GRAIN_SHIFT);
    struct shadow_page *page = pages->recent;
    if (page && page->number == address >> PAGE_SHIFT && page->region == region &&
        page->grain_shift <= grain_shift)
        return page;
    if (pages->count * 2 >= pages->capacity) grow(pages);
    struct shadow_page **slot = probe(pages, region, address >> PAGE_SHIFT);
    page = *slot;
    if (!page) {
        make_room(pages);
        page = *slot = allocate_zeroed(1, sizeof *page);
        page->region = region;
        page->number = address >> PAGE_SHIFT;
        page->grain_shift = grain_shift;
        pages->count++;
        enqueue(pages, page);
    } else if (page->packed) {
        make_room(pages);
        unpack(pages, page);
    }
    if (grain_shift < page->grain_shift) refine(pages, page, grain_shift);
    return pages->recent = page;
}

uint64_t *pages_add_plane(struct pages *pages, struct shadow_page *page, enum access_class class,
                          int slot) {
    pages->open_bytes += plane_bytes(page);
    return page->planes[class][slot] = allocate_zeroed(1, plane_bytes(page));
}

static int by_place(const void *left, const void *right) {
    const struct shadow_page *a = *(struct shadow_page *const *)left,
                             *b = *(struct shadow_page *const *)right;
    if (a->region != b->region) return a->region < b->region ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

struct shadow_page **pages_sorted(const struct pages *pages) {
    struct shadow_page **sorted =
        (struct shadow_page **)allocate_zeroed(pages->count + 1, sizeof *sorted);
    size_t count = 0;
    for (size_t i = 0; i < pages->capacity; i++)
        if (pages->table[i]) sorted[count++] = pages->table[i];
    qsort((void *)sorted, count, sizeof *sorted, by_place);
    return sorted;
}

void page_touched(const struct shadow_page *page, enum access_class class, struct spans *spans) {
    const uint64_t *cells = page->planes[class][0];
    const struct run *run = (const void *)cells;
    uint64_t base = page->number << PAGE_SHIFT;
    for (uint32_t start = 0, end; cells && start < page_cells(page); start = end) {
        bool touched = page->packed ? run->first : cells[start];
        end = start + (page->packed ? run++->length : 1);
        while (!page->packed && end < page_cells(page) && (cells[end] != 0) == touched) end++;
        if (touched)
            spans_add(spans, base + (start << page->grain_shift),
                      base + (end << page->grain_shift));
    }
}

void pages_release(struct pages *pages) {
    for (size_t i = 0; i < pages->capacity; i++) {
        struct shadow_page *page = pages->table[i];
        if (!page) continue;
        for (int plane = 0; plane < PLANE_COUNT; plane++) free(*plane_at(page, plane));
        free(page->values);
        free(page);
    }
    free((void *)pages->table);
    *pages = (struct pages){0};
}
