// Encodes tensor maps, and refuses those that a GPU's driver does.
#include "api/driver/driver.h"
#include "engine/instructions/tensor_map.h"

#include <string.h>

struct tensor_request {
    CUtensorMapDataType type;
    cuuint32_t rank;
    void *address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
};

static enum tensor_type type_of(CUtensorMapDataType type) {
    if (type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ) return TENSOR_F32_FTZ;
    return type +
           (type == CU_TENSOR_MAP_DATA_TYPE_FLOAT64 || type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16);
}

static cuda_status describe(struct call *call, const struct tensor_request *request, uint32_t row,
                            struct tensor_map *map) {
    REQUIRE_ELSE(cudaErrorNotSupported, call->runtime->model.limits.major >= 9,
                 "tensor maps need compute capability 9.0");
    REQUIRE(request->type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ &&
                request->interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                request->swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
                request->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
                request->fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
            "the type, interleave, swizzle, promotion or fill is not one of this device's");
    REQUIRE(request->rank >= (request->interleave ? 3 : 1) && request->rank <= TENSOR_MAX_RANK,
            "a tensor has 1 to 5 dimensions, and at least 3 if it is interleaved, not %u",
            request->rank);
    REQUIRE(request->sizes && request->steps && (request->strides || request->rank == 1),
            "an array of sizes is null");
    *map = (struct tensor_map){.address = (uintptr_t)request->address,
                               .last_axis = request->rank - 1,
                               .type = type_of(request->type),
                               .interleave = request->interleave,
                               .swizzle = request->swizzle,
                               .fills_with_nan = request->fill,
                               .box = {row}};
    unsigned alignment = request->interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
    REQUIRE(map->address % alignment == 0, "the tensor's address must be a multiple of %u",
            alignment);
    REQUIRE(!map->fills_with_nan || map->type >= TENSOR_F16, "integers cannot be filled with NaN");
    for (unsigned axis = 0; axis < request->rank; axis++) {
        REQUIRE(request->sizes[axis] - 1 <= UINT32_MAX, "dimension %u must have 1 to 2^32 elements",
                axis);
        REQUIRE(request->steps[axis] - 1 < 8, "the element stride of dimension %u must be 1 to 8",
                axis);
        REQUIRE(!axis || (request->strides[axis - 1] % alignment == 0 &&
                          request->strides[axis - 1] >> 40 == 0),
                "the stride of dimension %u must be a multiple of %u bytes, below 2^40", axis,
                alignment);
        map->last[axis] = request->sizes[axis] - 1;
        map->steps[axis] = request->steps[axis];
        if (axis) map->strides[axis - 1] = request->strides[axis - 1];
    }
    uint32_t row_bytes = row * tensor_element_bytes(map->type);
    REQUIRE(row - 1 < 256 && row_bytes % 16 == 0,
            "a box's row must have up to 256 elements and a multiple of 16 bytes");
    REQUIRE(map->interleave || !map->swizzle || row_bytes <= 16U << map->swizzle,
            "a row of %u bytes is wider than its swizzle", row_bytes);
    return cudaSuccess;
}

static cuda_status publish(struct call *call, CUtensorMap *result, const struct tensor_map *map,
                           uint64_t rows) {
    REQUIRE_POINTER(result);
    REQUIRE(rows * map->box[0] * tensor_element_bytes(map->type) <=
                call->runtime->model.limits.shared_per_sm,
            "the box is larger than shared memory");
    memset((void *)result, 0, sizeof *result);
    memcpy((void *)result, map, sizeof *map);
    return cudaSuccess;
}

static cuda_status encode_tiled(struct call *call, CUtensorMap *result,
                                struct tensor_request request, const cuuint32_t *box) {
    struct tensor_map map;
    REQUIRE_POINTER(box);
    TRY(describe(call, &request, box[0], &map));
    uint64_t rows = 1;
    for (unsigned axis = 1; axis < request.rank; axis++) {
        REQUIRE(box[axis] - 1 < 256, "a box has 1 to 256 elements along each dimension, not %u",
                box[axis]);
        map.box[axis] = box[axis];
        rows *= divide_up(box[axis], map.steps[axis]);
    }
    return publish(call, result, &map, rows);
}

static cuda_status encode_columns(struct call *call, CUtensorMap *result,
                                  struct tensor_request request, const int *lower, const int *upper,
                                  cuuint32_t channels, cuuint32_t pixels) {
    struct tensor_map map;
    TRY(describe(call, &request, channels, &map));
    REQUIRE(request.rank >= 3 && lower && upper && pixels - 1 < 1024,
            "im2col needs 3 to 5 dimensions, both corners, and 1 to 1024 pixels");
    int limit = 1 << (16 / (request.rank - 2) - 1);
    for (unsigned i = 0; i < request.rank - 2; i++) {
        REQUIRE(lower[i] >= -limit && lower[i] < limit && upper[i] >= -limit && upper[i] < limit &&
                    lower[i] <= (int64_t)map.last[i + 1] + upper[i],
                "the corners must lie from %d to %d, and enclose a pixel", -limit, limit - 1);
        map.lower[i] = (int16_t)lower[i];
        map.upper[i] = (int16_t)upper[i];
    }
    map.pixels = pixels;
    return publish(call, result, &map, pixels);
}

static cuda_status replace_address(struct call *call, CUtensorMap *map, void *address) {
    REQUIRE(map && (uintptr_t)address % 16 == 0,
            "the map is null, or the address is no multiple of 16");
    memcpy((char *)map + offsetof(struct tensor_map, address), (void *)&address, sizeof address);
    return cudaSuccess;
}

#define REQUEST                                                                                    \
    (struct tensor_request) {                                                                      \
        type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill           \
    }

ENTRY(cuTensorMapEncodeTiled,
      (CUtensorMap * result, CUtensorMapDataType type, cuuint32_t rank, void *address,
       const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
       const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill),
      encode_tiled(call, result, REQUEST, box));
ENTRY(cuTensorMapEncodeIm2col,
      (CUtensorMap * result, CUtensorMapDataType type, cuuint32_t rank, void *address,
       const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower, const int *upper,
       cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
       CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill),
      encode_columns(call, result, REQUEST, lower, upper, channels, pixels));
ENTRY(cuTensorMapReplaceAddress, (CUtensorMap * map, void *address),
      replace_address(call, map, address));
