// Matches the arrays that a kernel uses with the allocations that its arguments point into.
#include "tune/ranges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct memory_range *ranges_find(const struct memory_ranges *ranges, uint64_t address) {
    FOR_EACH_ITEM (range, ranges)
        if (address - range->address < range->size) return range;
    return NULL;
}

uint64_t array_argument(const struct array_use *array, const void *arguments) {
    uint64_t address;
    memcpy(&address, (const char *)arguments + array->argument_offset, sizeof address);
    return address;
}

static const char *mark_range(const struct memory_ranges *ranges, struct memory_range *range) {
    if (range->written) return NULL;
    if (range->host_visible) return "writes managed or pinned memory, which the host can see";
    if (range->foreign) return "writes another GPU's memory";
    if (range->exported) return "writes memory that it shares with another process";
    range->written = true;
    const uint64_t neighbours[] = {range->address - 1, range->address + range->size};
    const char *problem = NULL;
    for (size_t i = 0; i < COUNT_OF(neighbours) && range->mapped && !problem; i++) {
        struct memory_range *next = ranges_find(ranges, neighbours[i]);
        if (next && next->mapped) problem = mark_range(ranges, next);
    }
    return problem;
}

// Any word of the table may be one that the kernel writes through.
static const char *mark_targets(const struct memory_ranges *ranges, uint64_t address,
                                struct gpu *gpu) {
    enum { MAX_TABLE_BYTES = 64 << 20 };
    const char *const unknown = "writes through a pointer from memory, which may lead outside the "
                                "allocations that Heddle can save, as into the device's heap";
    const struct memory_range *table = ranges_find(ranges, address), *last = NULL;
    if (!table) return could_be_pointer(address) ? unknown : NULL;
    uint64_t start = round_up(table->address, sizeof start), end = table->address + table->size;
    size_t count = end > start ? (end - start) / sizeof start : 0;
    if (table->size > MAX_TABLE_BYTES || table->mapped || table->exported) return unknown;
    uint64_t *words = allocate_zeroed(count + 1, sizeof *words);
    const char *problem = gpu->read(gpu, words, start, count * sizeof *words) ? NULL : unknown;
    for (size_t i = 0; i < count && !problem; i++) {
        if (!could_be_pointer(words[i]) || (last && words[i] - last->address < last->size))
            continue;
        struct memory_range *target = ranges_find(ranges, words[i]);
        problem = target ? mark_range(ranges, target) : unknown;
        last = target;
    }
    free(words);
    return problem;
}

const char *launch_memory_mark_written(struct launch_memory *memory, struct gpu *gpu) {
    const struct shape_facts *facts = memory->equivalence->facts;
    if (facts->writes_anywhere) return "writes through a pointer that Heddle cannot trace";
    const char *problem = NULL;
    for (size_t i = 0; i < facts->arrays.count && !problem; i++) {
        const struct array_use *array = &facts->arrays.items[i];
        struct memory_range *range = ranges_find(&memory->ranges, memory->addresses[i]);
        if (array->written_bytes > 0 && range)
            problem = mark_range(&memory->ranges, range);
        else if (array->written_bytes > 0 &&
                 (array->variable || could_be_pointer(memory->addresses[i])))
            problem = "writes memory that Heddle cannot save, such as the device's heap, a "
                      "graph's or another process's";
        if (array->holds_targets && !problem)
            problem = mark_targets(&memory->ranges, memory->addresses[i], gpu);
    }
    for (size_t i = 0; i < facts->arrays.count && !problem; i++) {
        const struct memory_range *table = ranges_find(&memory->ranges, memory->addresses[i]);
        if (facts->arrays.items[i].holds_targets && table && table->written)
            problem = "writes through pointers that it may change itself";
    }
    return problem;
}

static double bytes_within(const struct launch_memory *memory, const struct memory_range *range,
                           double threads) {
    const struct shape_facts *facts = memory->equivalence->facts;
    double read = 0, written = 0, room = 0;
    for (size_t i = 0; i < facts->arrays.count; i++) {
        uint64_t offset = memory->addresses[i] - range->address;
        if (offset >= range->size) continue;
        read += threads * facts->arrays.items[i].read_bytes;
        written += threads * facts->arrays.items[i].written_bytes;
        room = fmax(room, (double)(range->size - offset));
    }
    return fmin(read, room) + fmin(written, room);
}

double launch_memory_bytes(const struct launch_memory *memory) {
    const struct shape_facts *facts = memory->equivalence->facts;
    if (facts->reads_elsewhere || facts->writes_elsewhere) return 0;
    const uint64_t *busy = memory->equivalence->busy;
    double threads = (double)busy[0] * (double)busy[1] * (double)busy[2], bytes = 0;
    FOR_EACH_ITEM (range, &memory->ranges) bytes += bytes_within(memory, range, threads);
    return bytes;
}
