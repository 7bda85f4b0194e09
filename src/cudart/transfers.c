// Checks, submits and runs copies and memsets.
#include "cudart/transfers.h"

#include "cudart/arrays.h"
#include "cudart/memory.h"
#include "cudart/modules.h"
#include "cudart/streams.h"
#include "engine/transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { QUICK_BYTES = 512 << 10, STAGING_BYTES = 64 << 10 };

static uint64_t size_of(const struct host_transfer *transfer) {
    return transfer->row_bytes * transfer->rows * transfer->slices;
}

static struct transfer_side side_of(const struct host_region *region) {
    uint64_t address = region->address;
    if (memory_is_device_address(runtime.memory, address))
        address |= memory_range(runtime.memory).half;
    return (struct transfer_side){(uint8_t *)address, region->row_pitch, region->slice_pitch};
}

static struct transfer bytes_of(const struct host_transfer *transfer) {
    return (struct transfer){side_of(&transfer->target), side_of(&transfer->source),
                             transfer->row_bytes, transfer->rows, .slices = transfer->slices};
}

static struct transfer_side staging_of(struct transfer_operation *operation) {
    const struct host_transfer *transfer = &operation->transfer;
    return (struct transfer_side){operation->bytes, transfer->row_bytes,
                                  transfer->row_bytes * transfer->rows};
}

static uint32_t pattern_of(const struct cudaMemsetParams *fill) {
    if (fill->elementSize == 1) return (fill->value & 0xff) * UINT32_C(0x01010101);
    return fill->elementSize == 2 ? (fill->value & 0xffff) * UINT32_C(0x00010001) : fill->value;
}

static void run_transfer(struct operation *base, const struct work_order *order) {
    struct transfer_operation *operation = (struct transfer_operation *)base;
    struct host_transfer *transfer = &operation->transfer;
    if (!size_of(transfer)) return;
    bool fills = base->kind->node_type == cudaGraphNodeTypeMemset;
    void (*tell)(void *, const struct host_transfer *) =
        fills ? runtime.observer.setting : runtime.observer.copying;
    transfer->call = &base->call;
    transfer->order = order;
    if (tell) tell(runtime.observer.context, transfer);
    struct transfer bytes = bytes_of(transfer);
    if (fills) bytes.pattern = pattern_of(&operation->fill);
    if (operation->staged) bytes.source = staging_of(operation);
    transfer_run(&bytes, runtime.threads);
}

static enum work_pace transfer_pace(struct operation *operation) {
    const struct host_transfer *transfer = &((struct transfer_operation *)operation)->transfer;
    return size_of(transfer) <= QUICK_BYTES || runtime.observed ? WORK_QUICK : WORK_SLOW;
}

static const struct operation_kind copy_kind = {cudaGraphNodeTypeMemcpy, run_transfer,
                                                .pace = transfer_pace};
static const struct operation_kind fill_kind = {cudaGraphNodeTypeMemset, run_transfer,
                                                .pace = transfer_pace};

// a * b + c, or UINT64_MAX, which no allocation holds.
static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result;
    bool overflows =
        __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
    return overflows ? UINT64_MAX : result;
}

static cudaError_t fail_pitch(cudaError_t code, const struct host_transfer *box, const char *role,
                              uint64_t pitch) {
    return fail(code, "a row of %" PRIu64 " bytes is wider than the %s's pitch of %" PRIu64,
                box->row_bytes, role, pitch);
}

static cudaError_t place_region(const struct host_transfer *box, const char *role,
                                struct host_region *region) {
    bool is_linear = !region->row_pitch && box->rows == 1 && box->slices == 1;
    if (box->row_bytes > region->row_pitch && !is_linear)
        return fail_pitch(cudaErrorInvalidValue, box, role, region->row_pitch);
    uint64_t span = multiply_add(box->slices - 1, region->slice_pitch,
                                 multiply_add(box->rows - 1, region->row_pitch, box->row_bytes));
    return allocation_of_bytes(region->address, span, role, &region->allocation);
}

struct copy_side {
    const char *role;
    cudaArray_t handle;
    struct cudaPitchedPtr pointer;
    struct cudaPos position;
    struct array *array;
};

static cudaError_t find_array(struct copy_side *side, size_t *element_bytes) {
    if (!side->handle) return cudaSuccess;
    REQUIRE(!side->pointer.ptr, "the %s is given both as an array and as a pointer", side->role);
    TRY(array_get(side->handle, &side->array));
    *element_bytes = side->array->element_bytes;
    return cudaSuccess;
}

static bool fits(uint64_t start, uint64_t count, uint64_t limit) {
    return start <= limit && count <= limit - start;
}

static cudaError_t place_side(struct copy_side side, enum copy_unit unit,
                              const struct host_transfer *box, struct host_region *region) {
    struct cudaPos at = side.position;
    if (side.array) {
        const struct array *array = side.array;
        side.pointer = array_layout(array);
        if (unit == IN_ELEMENTS) at.x = multiply_add(at.x, array->element_bytes, 0);
        REQUIRE(fits(at.x, box->row_bytes, side.pointer.pitch) &&
                    fits(at.y, box->rows, side.pointer.ysize) &&
                    fits(at.z, box->slices, array_slices(array)),
                "%" PRIu64 " bytes by %" PRIu64 " by %" PRIu64 " at (%zu, %zu, %zu) do not fit the "
                "%s, an array of %zu bytes by %zu by %zu",
                box->row_bytes, box->rows, box->slices, at.x, at.y, at.z, side.role,
                side.pointer.pitch, side.pointer.ysize, array_slices(array));
    } else if (box->row_bytes > side.pointer.pitch && (box->rows > 1 || box->slices > 1)) {
        return fail_pitch(cudaErrorInvalidPitchValue, box, side.role, side.pointer.pitch);
    } else if (box->slices > 1) {
        REQUIRE(fits(at.y, box->rows, side.pointer.ysize),
                "%" PRIu64 " rows do not fit the %s's slices of %zu", box->rows, side.role,
                side.pointer.ysize);
    }
    region->row_pitch = side.pointer.pitch;
    region->slice_pitch = multiply_add(side.pointer.pitch, side.pointer.ysize, 0);
    region->address =
        (uint64_t)side.pointer.ptr + at.z * region->slice_pitch + at.y * region->row_pitch + at.x;
    return place_region(box, side.role, region);
}

static const char *const kind_names[] = {"cudaMemcpyHostToHost", "cudaMemcpyHostToDevice",
                                         "cudaMemcpyDeviceToHost", "cudaMemcpyDeviceToDevice"};

// CUDA minds only a side that is said to be the device's and is pageable memory.
static cudaError_t check_direction(const struct host_transfer *transfer, enum cudaMemcpyKind kind) {
    if (kind == cudaMemcpyDefault) return cudaSuccess;
    bool wrong_target = kind & cudaMemcpyHostToDevice && !transfer->target.allocation;
    bool wrong_source = kind & cudaMemcpyDeviceToHost && !transfer->source.allocation;
    if (!wrong_target && !wrong_source) return cudaSuccess;
    const struct host_region *wrong = wrong_target ? &transfer->target : &transfer->source;
    unsigned actual = host_region_is_on_device(&transfer->target) +
                      2 * host_region_is_on_device(&transfer->source);
    struct error error;
    error_set(&error, "the kind is %s, but the %s is the host's memory", kind_names[kind],
              wrong_target ? "target" : "source");
    error_help(&error, "these pointers call for %s; the target comes first", kind_names[actual]);
    return fail_pointer(MISTAKE_DIRECTION, wrong->address, size_of(transfer), &error);
}

static cudaError_t check_kind(enum cudaMemcpyKind kind) {
    if ((unsigned)kind <= cudaMemcpyDefault) return cudaSuccess;
    return fail(cudaErrorInvalidMemcpyDirection, "%d is not a cudaMemcpyKind", kind);
}

cudaError_t copy_prepare(const struct cudaMemcpy3DParms *copy, enum copy_unit unit,
                         struct operation **result) {
    REQUIRE_POINTER(copy);
    TRY(check_kind(copy->kind));
    struct copy_side target = {"target", copy->dstArray, copy->dstPtr, copy->dstPos, NULL};
    struct copy_side source = {"source", copy->srcArray, copy->srcPtr, copy->srcPos, NULL};
    size_t element_bytes = 1;
    TRY(find_array(&target, &element_bytes));
    TRY(find_array(&source, &element_bytes));
    struct host_transfer transfer = {
        .row_bytes = multiply_add(copy->extent.width, unit == IN_BYTES ? 1 : element_bytes, 0),
        .rows = copy->extent.height,
        .slices = copy->extent.depth};
    if (transfer.row_bytes && transfer.rows && transfer.slices) {
        TRY(place_side(target, unit, &transfer, &transfer.target));
        TRY(place_side(source, unit, &transfer, &transfer.source));
        TRY(check_direction(&transfer, copy->kind));
    }
    struct transfer_operation *operation = operation_create(&copy_kind, sizeof *operation);
    operation->transfer = transfer;
    operation->copy = *copy;
    if (unit == IN_BYTES) {
        operation->copy.extent.width /= element_bytes;
        if (target.array) operation->copy.dstPos.x /= element_bytes;
        if (source.array) operation->copy.srcPos.x /= element_bytes;
    }
    *result = &operation->operation;
    return cudaSuccess;
}

cudaError_t fill_prepare(const struct cudaMemsetParams *fill, size_t slices, size_t slice_pitch,
                         struct operation **result) {
    REQUIRE(fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4,
            "an element has 1, 2 or 4 bytes, not %u", fill->elementSize);
    struct host_transfer transfer = {
        .target = {(uint64_t)fill->dst, fill->pitch, slice_pitch, NULL},
        .row_bytes = multiply_add(fill->width, fill->elementSize, 0),
        .rows = fill->height,
        .slices = slices};
    if (transfer.row_bytes && transfer.rows && transfer.slices) {
        TRY(place_region(&transfer, "target", &transfer.target));
        if (!transfer.target.allocation) {
            struct error error;
            error_set(&error, "the target, %p, is the host's pageable memory", fill->dst);
            error_help(&error, "pass a pointer from cudaMalloc, or use memset");
            return fail_pointer(MISTAKE_INVALID_POINTER, (uint64_t)fill->dst, size_of(&transfer),
                                &error);
        }
    }
    struct transfer_operation *operation = operation_create(&fill_kind, sizeof *operation);
    operation->transfer = transfer;
    operation->fill = *fill;
    *result = &operation->operation;
    return cudaSuccess;
}

struct cudaMemcpy3DParms linear_copy(void *target, const void *source, size_t size,
                                     enum cudaMemcpyKind kind) {
    return (struct cudaMemcpy3DParms){.srcPtr = {.ptr = (void *)source},
                                      .dstPtr = {.ptr = target},
                                      .extent = {size, 1, 1},
                                      .kind = kind};
}

cudaError_t symbol_bytes(const void *symbol, size_t offset, size_t size, enum cudaMemcpyKind kind,
                         enum cudaMemcpyKind allowed_kind, void **address) {
    struct allocation *variable;
    TRY(symbol_get(symbol, &variable));
    if (!fits(offset, size, variable->size)) {
        struct error error = {0};
        error_set(&error, "%zu bytes at offset %zu do not fit a variable of %" PRIu64, size, offset,
                  variable->size);
        return fail_pointer(MISTAKE_OUT_OF_BOUNDS, variable->address + offset, size, &error);
    }
    TRY(check_kind(kind));
    if (kind != allowed_kind && kind < cudaMemcpyDeviceToDevice)
        return fail(cudaErrorInvalidMemcpyDirection,
                    "the variable is on the device, so the kind "
                    "cannot be %s",
                    kind_names[kind]);
    *address = (void *)(variable->address + offset);
    return cudaSuccess;
}

static struct operation *stage(struct transfer_operation *operation) {
    operation->operation.size += size_of(&operation->transfer);
    operation = reallocate(operation, 1, operation->operation.size);
    struct transfer bytes = bytes_of(&operation->transfer);
    bytes.target = staging_of(operation);
    transfer_run(&bytes, 1);
    operation->staged = true;
    return &operation->operation;
}

static bool is_host_visible(const struct host_region *region) {
    return region->address &&
           (!region->allocation || memory_is_host_visible(region->allocation->kind));
}

// The program may touch pageable memory as soon as any call returns, and other memory that the
// host sees as soon as a call without "Async" does.
static bool must_wait(const struct transfer_operation *operation, bool async) {
    const struct host_transfer *transfer = &operation->transfer;
    if (!transfer->target.allocation) return true;
    if (!async) return is_host_visible(&transfer->target) || is_host_visible(&transfer->source);
    return transfer->source.address && !transfer->source.allocation &&
           size_of(transfer) > STAGING_BYTES;
}

cudaError_t transfer_submit(struct operation *base, cudaStream_t handle, bool async) {
    struct transfer_operation *operation = (struct transfer_operation *)base;
    struct user_stream *stream;
    cudaError_t code =
        async ? stream_get_for_work(handle, &stream) : stream_get_uncaptured(handle, &stream);
    if (code || !size_of(&operation->transfer)) {
        free(operation);
        return code;
    }
    if (stream->capture) return capture_operation(stream, base);
    bool waits = must_wait(operation, async);
    if (!waits && operation->transfer.source.address && !operation->transfer.source.allocation)
        base = stage(operation);
    operation_submit(stream->queue, base, waits);
    return waits ? notice_progress() : cudaSuccess;
}
