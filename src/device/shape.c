// Shapes, the maps between elements and threads, and how warps lie on an array.
#include "device/heddle.h"
#include "device/saturate.h"
#include "support/base.h"

// Alignment repeats within this many blocks along each axis, for elements of 4 bytes or more.
enum { SAMPLED_BLOCKS = 8, LARGEST_BLOCK = 1024 };

uint64_t heddle_shape_count(struct heddle_shape shape) {
    return saturating_multiply(saturating_multiply(shape.x, shape.y), shape.z);
}

bool heddle_shape_equal(struct heddle_shape a, struct heddle_shape b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

struct heddle_shape heddle_grid_for(struct heddle_shape size, struct heddle_shape block) {
    if (heddle_shape_count(block) == 0) return heddle_shape_make(0, 0, 0);
    return heddle_shape_make(divide_up(size.x, block.x), divide_up(size.y, block.y),
                             divide_up(size.z, block.z));
}

uint64_t heddle_flatten(struct heddle_shape extent, struct heddle_shape position) {
    return (position.z * extent.y + position.y) * extent.x + position.x;
}

struct heddle_shape heddle_unflatten(struct heddle_shape extent, uint64_t index) {
    uint64_t row = index / extent.x;
    return heddle_shape_make(index % extent.x, row % extent.y, row / extent.y);
}

struct heddle_place heddle_place_of_thread(struct heddle_shape block_shape,
                                           struct heddle_shape block, struct heddle_shape thread) {
    uint64_t number = heddle_flatten(block_shape, thread);
    return (struct heddle_place){
        .element = {block.x * block_shape.x + thread.x, block.y * block_shape.y + thread.y,
                    block.z * block_shape.z + thread.z},
        .block = block,
        .thread = thread,
        .warp = (uint32_t)(number / HEDDLE_WARP_SIZE),
        .lane = (uint32_t)(number % HEDDLE_WARP_SIZE),
    };
}

struct heddle_place heddle_place_of_element(struct heddle_shape block_shape,
                                            struct heddle_shape element) {
    struct heddle_shape block = {element.x / block_shape.x, element.y / block_shape.y,
                                 element.z / block_shape.z};
    struct heddle_shape thread = {element.x % block_shape.x, element.y % block_shape.y,
                                  element.z % block_shape.z};
    return heddle_place_of_thread(block_shape, block, thread);
}

struct heddle_place heddle_place_of_lane(struct heddle_shape block_shape, struct heddle_shape block,
                                         uint32_t warp, uint32_t lane) {
    uint64_t number = (uint64_t)warp * HEDDLE_WARP_SIZE + lane;
    return heddle_place_of_thread(block_shape, block, heddle_unflatten(block_shape, number));
}

// Counts the distinct units of memory that byte ranges touch. The ranges come in rising order.
struct unit_count {
    uint64_t count, last;
};

static void touch(struct unit_count *units, uint64_t unit_bytes, uint64_t start, uint64_t bytes) {
    uint64_t first = start / unit_bytes;
    uint64_t spanned = divide_up(start % unit_bytes + bytes, unit_bytes);
    units->count += spanned - (units->count > 0 && units->last == first);
    units->last = first + spanned - 1;
}

struct request {
    struct unit_count sectors, lines;
    uint64_t bytes;
    uint32_t rows;
};

// Walks the warp a row at a time: within a row its lanes touch consecutive elements.
static struct request request_of(struct heddle_shape size, struct heddle_shape block_shape,
                                 struct heddle_shape block, uint32_t warp, uint32_t element_bytes) {
    struct request request = {0};
    uint64_t first = (uint64_t)warp * HEDDLE_WARP_SIZE;
    uint64_t lanes = min_u64(HEDDLE_WARP_SIZE, heddle_shape_count(block_shape) - first);
    for (uint32_t lane = 0, run; lane < lanes; lane += run) {
        struct heddle_place place = heddle_place_of_lane(block_shape, block, warp, lane);
        run = (uint32_t)min_u64(lanes - lane, block_shape.x - place.thread.x);
        if (place.element.x >= size.x || place.element.y >= size.y || place.element.z >= size.z)
            continue;
        uint64_t start = heddle_flatten(size, place.element) * element_bytes;
        uint64_t bytes = min_u64(run, size.x - place.element.x) * element_bytes;
        touch(&request.sectors, HEDDLE_SECTOR_BYTES, start, bytes);
        touch(&request.lines, HEDDLE_LINE_BYTES, start, bytes);
        request.bytes += bytes;
        request.rows++;
    }
    return request;
}

struct heddle_warp_layout heddle_warp_layout_of(struct heddle_shape size, struct heddle_shape block,
                                                uint32_t element_bytes) {
    struct heddle_warp_layout layout = {0};
    uint64_t threads = heddle_shape_count(block);
    if (threads == 0 || threads > LARGEST_BLOCK) return layout;
    layout.warps = (uint32_t)divide_up(threads, HEDDLE_WARP_SIZE);
    layout.idle_lanes = layout.warps * HEDDLE_WARP_SIZE - (uint32_t)threads;
    if (heddle_shape_count(size) == 0 || element_bytes == 0) return layout;

    struct heddle_shape grid = heddle_grid_for(size, block);
    uint64_t requests = 0;
    for (uint64_t i = 0; i < SAMPLED_BLOCKS; i++) {
        struct heddle_shape sample = {i % grid.x, i % grid.y, i % grid.z};
        for (uint32_t warp = 0; warp < layout.warps; warp++) {
            struct request request = request_of(size, block, sample, warp, element_bytes);
            requests += request.rows > 0;
            layout.rows = (uint32_t)max_u64(layout.rows, request.rows);
            layout.sectors += (double)request.sectors.count;
            layout.lines += (double)request.lines.count;
            layout.ideal_sectors += (double)divide_up(request.bytes, HEDDLE_SECTOR_BYTES);
        }
    }
    layout.sectors /= (double)requests;
    layout.lines /= (double)requests;
    layout.ideal_sectors /= (double)requests;
    return layout;
}
