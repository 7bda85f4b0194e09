// Checks, submits and runs copies and memsets.
#include "runtime/memory/transfers.h"

#include "engine/transfer.h"
#include "runtime/memory/arrays.h"
#include "runtime/memory/memory.h"
#include "runtime/module/modules.h"
#include "runtime/stream/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { QUICK_BYTES = 512 << 10, STAGING_BYTES = 2 << 20 };

static struct transfer_side side_of(struct context *context, const struct host_region *region) {
    uint64_t address = region->address;
    if (memory_is_device_address(context->runtime->memory, address))
        address |= memory_range(context->runtime->memory).half;
    return (struct transfer_side){(uint8_t *)address, region->row_pitch, region->slice_pitch};
}

static struct transfer bytes_of(struct context *context, const struct host_transfer *transfer) {
    return (struct transfer){side_of(context, &transfer->target),
                             side_of(context, &transfer->source), transfer->row_bytes,
                             transfer->rows, .slices = transfer->slices};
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

static void run_transfer(struct stream_operation *base, const struct work_order *order) {
    struct context *context = base->context;
    struct transfer_operation *operation = (struct transfer_operation *)base;
    struct host_transfer *transfer = &operation->transfer;
    if (!transfer_size(transfer)) return;
    bool fills = base->kind->node_type == cudaGraphNodeTypeMemset;
    void (*tell)(void *, const struct host_transfer *) =
        fills ? context->runtime->observer.setting : context->runtime->observer.copying;
    transfer->call = &base->call;
    transfer->order = order;
    if (tell) tell(context->runtime->observer.context, transfer);
    struct transfer bytes = bytes_of(context, transfer);
    if (fills) bytes.pattern = pattern_of(&operation->fill);
    if (operation->staged) bytes.source = staging_of(operation);
    transfer_run(&bytes, context->runtime->threads);
}

static enum work_pace transfer_pace(struct stream_operation *operation) {
    struct context *context = operation->context;
    const struct host_transfer *transfer = &((struct transfer_operation *)operation)->transfer;
    if (transfer->unpromised) return WORK_UNPROMISED;
    return transfer_size(transfer) <= QUICK_BYTES || context->runtime->observed ? WORK_QUICK
                                                                                : WORK_SLOW;
}

static void announce(struct stream_operation *operation, struct host_submission submission) {
    const struct host_observer *observer = &operation->context->runtime->observer;
    submission.transfer = &((struct transfer_operation *)operation)->transfer;
    observer->submitting(observer->context, &submission);
}

static const struct operation_kind copy_kind = {cudaGraphNodeTypeMemcpy, run_transfer,
                                                transfer_pace, .announce = announce};
static const struct operation_kind fill_kind = {cudaGraphNodeTypeMemset, run_transfer,
                                                transfer_pace, .announce = announce};

void transfer_keep(struct stream_operation *operation) {
    const struct host_observer *observer = &operation->context->runtime->observer;
    if (operation->kind != &copy_kind || !observer->keeping) return;
    struct host_transfer *transfer = &((struct transfer_operation *)operation)->transfer;
    transfer->kept = observer->keeping(observer->context, transfer);
}

// a * b + c, or UINT64_MAX, which no allocation holds.
static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result;
    bool overflows =
        __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
    return overflows ? UINT64_MAX : result;
}

static cuda_status fail_pitch(struct call *call, cuda_status code, const struct host_transfer *box,
                              const char *role, uint64_t pitch) {
    return fail(call, code, "a row of %" PRIu64 " bytes is wider than the %s's pitch of %" PRIu64,
                box->row_bytes, role, pitch);
}

static cuda_status place_region(struct call *call, const struct host_transfer *box,
                                const char *role, struct host_region *region) {
    bool is_linear = box->rows == 1 && box->slices == 1;
    if (box->row_bytes > region->row_pitch && !is_linear)
        return fail_pitch(call, cudaErrorInvalidValue, box, role, region->row_pitch);
    uint64_t span = multiply_add(box->slices - 1, region->slice_pitch,
                                 multiply_add(box->rows - 1, region->row_pitch, box->row_bytes));
    return allocation_of_bytes(call, region->address, span, role, &region->allocation);
}

struct copy_side {
    const char *role;
    cudaArray_t handle;
    struct cudaPitchedPtr pointer;
    struct cudaPos position;
    struct array *array;
};

static cuda_status find_array(struct call *call, struct copy_side *side, size_t *element_bytes) {
    if (!side->handle) return cudaSuccess;
    REQUIRE(!side->pointer.ptr, "the %s is given both as an array and as a pointer", side->role);
    TRY(array_get(call, side->handle, &side->array));
    *element_bytes = side->array->element_bytes;
    return cudaSuccess;
}

static bool fits(uint64_t start, uint64_t count, uint64_t limit) {
    return start <= limit && count <= limit - start;
}

static cuda_status place_side(struct call *call, struct copy_side side, enum copy_unit unit,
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
        return fail_pitch(call, cudaErrorInvalidPitchValue, box, side.role, side.pointer.pitch);
    } else {
        REQUIRE(!side.pointer.pitch || fits(at.x, box->row_bytes, side.pointer.pitch),
                "%" PRIu64 " bytes at %zu do not fit the %s's pitch of %zu", box->row_bytes, at.x,
                side.role, side.pointer.pitch);
        REQUIRE_ELSE(box->slices > 1 && box->rows > side.pointer.ysize ? cudaErrorInvalidPitchValue
                                                                       : cudaErrorInvalidValue,
                     fits(at.y, box->rows, side.pointer.ysize) ||
                         (!side.pointer.ysize && box->slices == 1),
                     "%" PRIu64 " rows at %zu do not fit the %s's slices of %zu", box->rows, at.y,
                     side.role, side.pointer.ysize);
    }
    region->row_pitch = side.pointer.pitch;
    region->slice_pitch = multiply_add(side.pointer.pitch, side.pointer.ysize, 0);
    region->address =
        (uint64_t)side.pointer.ptr + at.z * region->slice_pitch + at.y * region->row_pitch + at.x;
    return place_region(call, box, side.role, region);
}

static const char *const kind_names[] = {"cudaMemcpyHostToHost", "cudaMemcpyHostToDevice",
                                         "cudaMemcpyDeviceToHost", "cudaMemcpyDeviceToDevice"};

// CUDA minds only a side that is said to be the device's and is pageable memory.
static cuda_status check_direction(struct call *call, const struct host_transfer *transfer,
                                   enum cudaMemcpyKind kind) {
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
    return fail_pointer(call, MISTAKE_DIRECTION, wrong->address, transfer_size(transfer), &error);
}

static cuda_status check_kind(struct call *call, enum cudaMemcpyKind kind) {
    if ((unsigned)kind <= cudaMemcpyDefault) return cudaSuccess;
    return fail(call, cudaErrorInvalidMemcpyDirection, "%d is not a cudaMemcpyKind", kind);
}

cuda_status copy_prepare(struct call *call, const struct cudaMemcpy3DParms *copy,
                         enum copy_unit unit, struct stream_operation **result) {
    REQUIRE_POINTER(copy);
    struct copy_side target = {"target", copy->dstArray, copy->dstPtr, copy->dstPos, NULL};
    struct copy_side source = {"source", copy->srcArray, copy->srcPtr, copy->srcPos, NULL};
    size_t element_bytes = 1;
    TRY(find_array(call, &target, &element_bytes));
    TRY(find_array(call, &source, &element_bytes));
    struct host_transfer transfer = {
        .row_bytes = multiply_add(copy->extent.width, unit == IN_BYTES ? 1 : element_bytes, 0),
        .rows = copy->extent.height,
        .slices = copy->extent.depth};
    if (transfer.row_bytes && transfer.rows && transfer.slices) {
        TRY(check_kind(call, copy->kind));
        REQUIRE(unit == IN_BYTES || !target.array || target.array->element_bytes == element_bytes,
                "the two arrays' elements differ in size");
        TRY(place_side(call, target, unit, &transfer, &transfer.target));
        TRY(place_side(call, source, unit, &transfer, &transfer.source));
        TRY(check_direction(call, &transfer, copy->kind));
    }
    struct transfer_operation *operation = operation_create(call, &copy_kind, sizeof *operation);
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

cuda_status fill_prepare(struct call *call, const struct cudaMemsetParams *fill,
                         struct stream_operation **result) {
    REQUIRE(fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4,
            "an element has 1, 2 or 4 bytes, not %u", fill->elementSize);
    struct host_transfer transfer = {.target = {(uint64_t)fill->dst, fill->pitch, 0, NULL},
                                     .row_bytes = multiply_add(fill->width, fill->elementSize, 0),
                                     .rows = fill->height,
                                     .slices = 1};
    if (transfer.row_bytes && transfer.rows && transfer.slices) {
        REQUIRE(((uint64_t)fill->dst | (fill->height > 1 ? fill->pitch : 0)) % fill->elementSize ==
                    0,
                "the target or its pitch is not a multiple of %u", fill->elementSize);
        TRY(place_region(call, &transfer, "target", &transfer.target));
        if (!transfer.target.allocation) {
            struct error error;
            error_set(&error, "the target, %p, is the host's pageable memory", fill->dst);
            error_help(&error, "pass a pointer from cudaMalloc, or use memset");
            return fail_pointer(call, MISTAKE_INVALID_POINTER, (uint64_t)fill->dst,
                                transfer_size(&transfer), &error);
        }
    }
    struct transfer_operation *operation = operation_create(call, &fill_kind, sizeof *operation);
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

cuda_status symbol_bytes(struct call *call, const void *symbol, size_t offset, size_t size,
                         enum cudaMemcpyKind kind, enum cudaMemcpyKind allowed_kind,
                         void **address) {
    struct allocation *variable;
    TRY(symbol_get(call, symbol, &variable));
    if (!fits(offset, size, variable->size)) {
        struct error error = {0};
        error_set(&error, "%zu bytes at offset %zu do not fit a variable of %" PRIu64, size, offset,
                  variable->size);
        return fail_pointer(call, MISTAKE_OUT_OF_BOUNDS, variable->address + offset, size, &error);
    }
    TRY(check_kind(call, kind));
    if (kind != allowed_kind && kind < cudaMemcpyDeviceToDevice)
        return fail(call, cudaErrorInvalidMemcpyDirection,
                    "the variable is on the device, so the kind "
                    "cannot be %s",
                    kind_names[kind]);
    *address = (void *)(variable->address + offset);
    return cudaSuccess;
}

static struct stream_operation *stage(struct transfer_operation *operation) {
    struct context *context = operation->operation.context;
    operation->operation.size += transfer_size(&operation->transfer);
    operation = reallocate(operation, 1, operation->operation.size);
    struct transfer bytes = bytes_of(context, &operation->transfer);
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
// host sees as soon as a call without "Async" does. CUDA makes a copy within the host on the spot.
static bool must_wait(const struct transfer_operation *operation, bool async) {
    const struct host_transfer *transfer = &operation->transfer;
    if (!transfer->target.allocation) return true;
    if (!async) return is_host_visible(&transfer->target) || is_host_visible(&transfer->source);
    if (!transfer->source.address) return false;
    bool is_within_host = operation->copy.kind == cudaMemcpyHostToHost &&
                          is_host_visible(&transfer->target) && is_host_visible(&transfer->source);
    is_within_host |= operation->copy.kind == cudaMemcpyDefault &&
                      !host_region_is_on_device(&transfer->target) &&
                      !host_region_is_on_device(&transfer->source);
    return is_within_host ||
           (!transfer->source.allocation && transfer_size(transfer) > STAGING_BYTES);
}

static cuda_status check_allocated(struct call *call, const struct host_region *region) {
    if (!region->allocation || allocation_is_live(region->allocation)) return cudaSuccess;
    struct error error;
    error_set(&error, "%#" PRIx64 " is a graph's memory, and is not allocated now",
              region->address);
    return fail_pointer(call, MISTAKE_FREED, region->address, 0, &error);
}

static cuda_status find_stream(struct call *call, const struct host_transfer *transfer,
                               cudaStream_t handle, bool async, struct user_stream **stream) {
    TRY((async ? stream_get_for_work : stream_get_uncaptured)(call, handle, stream));
    if ((*stream)->capture) return cudaSuccess;
    TRY(check_allocated(call, &transfer->target));
    return check_allocated(call, &transfer->source);
}

cuda_status transfer_submit(struct call *call, struct stream_operation *base, cudaStream_t handle,
                            bool async) {
    struct transfer_operation *operation = (struct transfer_operation *)base;
    struct user_stream *stream = NULL;
    cuda_status code = transfer_size(&operation->transfer)
                           ? find_stream(call, &operation->transfer, handle, async, &stream)
                           : cudaSuccess;
    if (code || !stream) {
        free(operation);
        return code;
    }
    if (stream->capture) return capture_operation(call, stream, base, (cudaGraphEdgeData){0});
    bool waits = must_wait(operation, async);
    struct host_transfer *transfer = &operation->transfer;
    bool from_pageable = transfer->source.address && !transfer->source.allocation;
    // An upload returns once its bytes are staged. A plain one first waits for the stream.
    transfer->unpromised = waits && from_pageable && call->runtime->observed &&
                           transfer->target.allocation &&
                           !memory_is_host_visible(transfer->target.allocation->kind);
    if (transfer->unpromised && !async) stream_synchronize(stream->queue);
    if (!waits && from_pageable) base = stage(operation);
    stream_enqueue(stream, base, waits);
    return waits ? notice_progress(stream->context) : cudaSuccess;
}
