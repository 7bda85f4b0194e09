#include "runtime/memory/copies.h"

#include "runtime/stream/streams.h"

cuda_status copy_box(struct call *call, const struct cudaMemcpy3DParms *copy, enum copy_unit unit,
                     struct route route) {
    struct stream_operation *operation;
    TRY(copy_prepare(call, copy, unit, &operation));
    return transfer_submit(call, operation, route.stream, route.async);
}

cuda_status copy_bytes(struct call *call, void *target, const void *source, size_t size,
                       enum cudaMemcpyKind kind, struct route route) {
    struct cudaMemcpy3DParms copy = linear_copy(target, source, size, kind);
    return copy_box(call, &copy, IN_BYTES, route);
}

cuda_status copy_between_peers(struct call *call, const struct cudaMemcpy3DPeerParms *copy,
                               enum copy_unit unit, struct route route) {
    struct user_stream *stream;
    REQUIRE_POINTER(copy);
    if (!copy->extent.width) return cudaSuccess;
    TRY(check_device(call, copy->dstDevice));
    TRY(check_device(call, copy->srcDevice));
    TRY(stream_get_uncaptured(call, route.stream, &stream));
    struct cudaMemcpy3DParms plain = {
        copy->srcArray, copy->srcPos, copy->srcPtr, copy->dstArray,
        copy->dstPos,   copy->dstPtr, copy->extent, cudaMemcpyDeviceToDevice};
    if (route.async || copy->dstDevice == copy->srcDevice)
        return copy_box(call, &plain, unit, route);
    // Without a stream, it is ordered with the default streams of both devices too.
    struct context *ends[] = {call->runtime->devices[copy->srcDevice].primary,
                              call->runtime->devices[copy->dstDevice].primary};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        context_start(ends[i]);
        stream_follow(stream->queue, ends[i]->default_queue);
    }
    TRY(copy_box(call, &plain, unit, route));
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        stream_follow(ends[i]->default_queue, stream->queue);
    return cudaSuccess;
}

// The attributes are hints, and the strictest order of access satisfies them all.
cuda_status copy_batch(struct call *call, void *const *targets, const void *const *sources,
                       const size_t *sizes, size_t count,
                       const struct cudaMemcpyAttributes *attributes, const size_t *indices,
                       size_t attribute_count, cudaStream_t handle) {
    struct user_stream *stream;
    REQUIRE(targets && sources && sizes && attributes && indices, "one of the arrays is null");
    REQUIRE(attribute_count && attribute_count <= count,
            "%zu sets of attributes do not suit %zu copies", attribute_count, count);
    for (size_t i = 0; i < attribute_count; i++)
        REQUIRE(attributes[i].srcAccessOrder, "srcAccessOrder is not set");
    TRY(stream_get(call, handle, &stream));
    REQUIRE(stream->handle != cudaStreamLegacy, "a batch cannot go to the default stream");
    REQUIRE_ELSE(cudaErrorStreamCaptureUnsupported, !stream->capture, "a batch cannot be captured");
    for (size_t i = 0; i < count; i++)
        TRY(copy_bytes(call, targets[i], sources[i], sizes[i], cudaMemcpyDefault, queued(handle)));
    return cudaSuccess;
}

cuda_status fill_box(struct call *call, const struct cudaMemsetParams *fill, size_t slices,
                     size_t slice_pitch, struct route route) {
    struct cudaMemsetParams rows = *fill;
    // A graph's node has rows but no slices, so each slice is a memset unless their rows are evenly
    // apart.
    if (slice_pitch == fill->pitch * fill->height &&
        fill->width * fill->elementSize <= fill->pitch &&
        !__builtin_mul_overflow(fill->height, slices, &rows.height))
        slices = 1;
    for (size_t i = 0; i < slices; i++) {
        struct stream_operation *operation;
        rows.dst = (char *)fill->dst + (slices - 1 - i) * slice_pitch; // the last fails first
        TRY(fill_prepare(call, &rows, &operation));
        TRY(transfer_submit(call, operation, route.stream, route.async));
    }
    return cudaSuccess;
}
