// Matches the arrays that a kernel uses with the allocations that its arguments point into.
#include "tune/regions.h"

#include <math.h>
#include <string.h>

struct region *regions_find(const struct regions *regions, uint64_t address) {
    FOR_EACH_ITEM (region, regions)
        if (address - region->address < region->size) return region;
    return NULL;
}

uint64_t array_argument(const struct array_use *array, const void *arguments) {
    uint64_t address;
    memcpy(&address, (const char *)arguments + array->argument_offset, sizeof address);
    return address;
}

const char *footprint_mark_written(struct footprint *footprint) {
    const struct shape_facts *facts = footprint->freedom->facts;
    for (size_t i = 0; i < facts->arrays.count; i++) {
        if (facts->arrays.items[i].written_bytes == 0) continue;
        struct region *region = regions_find(&footprint->regions, footprint->addresses[i]);
        if (!region) {
            if (facts->arrays.items[i].variable || could_be_pointer(footprint->addresses[i]))
                return "writes through a pointer that lies in no allocation of the GPU's";
            continue;
        }
        if (region->host_visible) return "writes managed or pinned memory, which the host can see";
        if (region->foreign) return "writes another GPU's memory";
        region->written = true;
    }
    if (!facts->writes_elsewhere) return NULL;
    FOR_EACH_ITEM (region, &footprint->regions) {
        if (region->host_visible || region->foreign)
            return "writes through a pointer from memory, which may lead where the host can see";
        region->written = true;
    }
    return NULL;
}

static double bytes_within(const struct footprint *footprint, const struct region *region,
                           double threads) {
    const struct shape_facts *facts = footprint->freedom->facts;
    double read = 0, written = 0, room = 0;
    for (size_t i = 0; i < facts->arrays.count; i++) {
        uint64_t offset = footprint->addresses[i] - region->address;
        if (offset >= region->size) continue;
        read += threads * facts->arrays.items[i].read_bytes;
        written += threads * facts->arrays.items[i].written_bytes;
        room = fmax(room, (double)(region->size - offset));
    }
    return fmin(read, room) + fmin(written, room);
}

double footprint_bytes(const struct footprint *footprint) {
    const struct shape_facts *facts = footprint->freedom->facts;
    if (facts->reads_elsewhere || facts->writes_elsewhere) return 0;
    const uint64_t *busy = footprint->freedom->busy;
    double threads = (double)busy[0] * (double)busy[1] * (double)busy[2], bytes = 0;
    FOR_EACH_ITEM (region, &footprint->regions) bytes += bytes_within(footprint, region, threads);
    return bytes;
}
