// malloc and free in kernels: next fit over granules, with a spare granule after each block.
// Next fit reuses freed memory late, so a use after free stays recognisable for long.
#include "engine/instructions/families.h"
#include "engine/instructions/state.h"
#include "engine/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { GRANULE_BYTES = 16 };

struct granule {
    uint32_t position; // within its block, counted from 1; 0 if free
    uint32_t size;     // the bytes that were asked for
};

static size_t granules_for(uint64_t size) {
    return divide_up(size, GRANULE_BYTES) + 1;
}

static bool open_heap(struct device_services *services) {
    struct heap *heap = &services->heap;
    if (heap->allocation) return true;
    struct allocation request = {.size = services->limits[SERVICES_HEAP_BYTES],
                                 .kind = MEMORY_INTERNAL};
    if (request.size < GRANULE_BYTES) return false;
    heap->granule_count = request.size / GRANULE_BYTES;
    heap->granules = calloc(heap->granule_count, sizeof *heap->granules);
    if (heap->granules) heap->allocation = memory_allocate(services->memory, &request);
    if (heap->allocation) return true;
    free(heap->granules);
    *heap = (struct heap){0};
    return false;
}

// The first free run of `count` granules from `start` on, or SIZE_MAX.
static size_t find_run(const struct heap *heap, size_t start, size_t count) {
    for (size_t at = start; at < heap->granule_count;) {
        struct granule granule = heap->granules[at];
        if (granule.position) {
            at += granules_for(granule.size) - (granule.position - 1);
            start = at;
        } else if (++at - start == count) {
            return start;
        }
    }
    return SIZE_MAX;
}

static uint64_t allocate(struct device_services *services, uint64_t size, uint64_t alignment) {
    struct heap *heap = &services->heap;
    if (!size || size > UINT32_MAX || (alignment & (alignment - 1)) || !open_heap(services))
        return 0;
    alignment = max_u64(alignment, GRANULE_BYTES);
    size_t count = granules_for(size) + alignment / GRANULE_BYTES - 1;
    if (count > heap->granule_count || (heap->known_absent && count >= heap->known_absent))
        return 0;
    size_t start = find_run(heap, heap->next, count);
    if (start == SIZE_MAX) start = find_run(heap, 0, count);
    if (start == SIZE_MAX) {
        heap->known_absent = count;
        return 0;
    }
    uint64_t address = round_up(heap->allocation->address + start * GRANULE_BYTES, alignment);
    heap->next = (address - heap->allocation->address) / GRANULE_BYTES;
    for (size_t i = 0; i < granules_for(size); i++)
        heap->granules[heap->next++] = (struct granule){i + 1, size};
    return address;
}

static struct granule *granule_at(const struct heap *heap, uint64_t address) {
    if (!heap->allocation) return NULL;
    uint64_t index = (address - heap->allocation->address) / GRANULE_BYTES;
    return index < heap->granule_count ? &heap->granules[index] : NULL;
}

static bool release(struct heap *heap, uint64_t address) {
    struct granule *first = granule_at(heap, address);
    if (!first || first->position != 1 || address % GRANULE_BYTES) return !address;
    memset(first, 0, granules_for(first->size) * sizeof *first);
    heap->known_absent = 0;
    return true;
}

enum heap_place services_find_heap_block(struct device_services *services, uint64_t address,
                                         uint64_t size, uint64_t *start, uint64_t *block_size) {
    pthread_mutex_lock(&services->lock);
    const struct granule *granule = granule_at(&services->heap, address);
    struct granule found = granule ? *granule : (struct granule){0};
    pthread_mutex_unlock(&services->lock);
    if (!granule) return HEAP_ELSEWHERE;
    *start = (address / GRANULE_BYTES - (found.position ? found.position - 1 : 0)) * GRANULE_BYTES;
    *block_size = found.size;
    return address + size <= *start + found.size ? HEAP_IN_BLOCK : HEAP_BETWEEN_BLOCKS;
}

static void run_malloc(const struct warp_call *call) {
    struct device_services *services = call_launch(call)->services;
    pthread_mutex_lock(&services->lock);
    FOR_EACH_LANE (lane, call->mask) {
        uint64_t alignment = call->site->source_count > 1 ? call_source(call, 1, lane) : 0;
        uint64_t address = allocate(services, call_source(call, 0, lane), alignment);
        if (call->site->result_count) call_set_result(call, 0, lane, address);
    }
    pthread_mutex_unlock(&services->lock);
}

static void run_free(const struct warp_call *call) {
    struct device_services *services = call_launch(call)->services;
    FOR_EACH_LANE (lane, call->mask) {
        uint64_t address = call_source(call, 0, lane);
        pthread_mutex_lock(&services->lock);
        bool released = release(&services->heap, address);
        pthread_mutex_unlock(&services->lock);
        if (!released)
            call_fault(call, lane, LAUNCH_TRAPPED,
                       "frees 0x%" PRIx64 ", which is already free or not from a kernel's malloc",
                       address);
    }
}

instruction_handler *heap_handler_for(const struct abi_site *site) {
    if (!site->source_count) return NULL;
    return site->form.opcode == PTX_OP_MALLOC ? run_malloc : run_free;
}
