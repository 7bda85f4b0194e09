// cp.async.bulk.tensor and tensormap. A box moves row by row, when its copy is issued.
#include "engine/instructions/bulk.h"
#include "engine/instructions/families.h"
#include "engine/instructions/mbarrier.h"
#include "engine/instructions/tensor_map.h"

#include <string.h>

struct box_copy {
    const struct warp_call *call;
    unsigned lane;
    struct tensor_map map;
    bool loads;
    uint32_t element_bytes;
    int32_t start[TENSOR_MAX_RANK];
    uint64_t tile; // in shared memory
    uint32_t rows, row_bytes;
};

// See bulk_write for the floats that flush.
static enum ptx_type ptx_type_of(enum tensor_type type) {
    static const uint8_t types[TENSOR_TYPE_COUNT] = {PTX_U8,   PTX_U16, PTX_U32, PTX_S32,  PTX_U64,
                                                     PTX_S64,  PTX_F16, PTX_F32, PTX_TF32, PTX_F64,
                                                     PTX_BF16, PTX_F32, PTX_TF32};
    return types[type];
}

// To nearest even.
static void round_to_tf32(uint32_t *words, uint32_t count) {
    for (uint32_t *word = words; word < words + count; word++)
        *word = (*word & INT32_MAX) > 0x7f800000 ? 0x7fffe000
                                                 : (*word + 0xfff + (*word >> 13 & 1)) & ~0x1fffU;
}

// Only the first `inside` bytes of the unit lie in the tensor.
static void move_unit(const struct box_copy *copy, uint64_t address, uint32_t inside,
                      uint32_t offset) {
    const struct tensor_map *map = &copy->map;
    const struct warp_call *call = copy->call;
    uint64_t place = swizzled(copy->tile + offset, BULK_UNIT_BYTES << map->swizzle, 0);
    uint32_t words[4], step = inside == sizeof words ? inside : copy->element_bytes;
    uint8_t *bytes = (uint8_t *)words;
    if (!copy->loads) {
        if (!inside) return;
        // Like a GPU, it stores the whole unit even where the tensor's row ends within it.
        bulk_read(call, copy->lane, PTX_SHARED, place, sizeof words, words);
        bulk_write(call, copy->lane, PTX_GLOBAL, address, sizeof words, ptx_type_of(map->type),
                   words);
        return;
    }
    for (unsigned i = 0; i < 4; i++) words[i] = map->fills_with_nan ? 0x7ff77ff7 : 0;
    for (uint32_t at = 0; at < inside; at += step)
        bulk_read(call, copy->lane, PTX_GLOBAL, address + at, step, bytes + at);
    if (map->type >= TENSOR_TF32) round_to_tf32(words, inside / 4);
    FOR_EACH_LANE (rank, bulk_receivers(call, copy->lane))
        bulk_write(call, copy->lane, PTX_SHARED, bulk_in_receiver(call, place, rank), sizeof words,
                   PTX_B8, words);
}

// `at` has the row's place along every axis but the first.
static void move_row(struct box_copy *copy, const int64_t *at) {
    const struct tensor_map *map = &copy->map;
    uint64_t address = map->address;
    bool inside = true;
    for (unsigned axis = 1; axis <= map->last_axis; axis++) {
        inside &= at[axis] >= 0 && at[axis] <= map->last[axis];
        address += (uint64_t)at[axis] * map->strides[axis - 1];
    }
    int64_t end = inside ? (map->last[0] + INT64_C(1)) * copy->element_bytes : 0;
    uint32_t pitch = (uint32_t)max_u64(copy->row_bytes, BULK_UNIT_BYTES << map->swizzle);
    for (uint32_t done = 0; done < copy->row_bytes; done += BULK_UNIT_BYTES) {
        int64_t byte = (int64_t)copy->start[0] * copy->element_bytes + done;
        uint32_t taken = byte < 0 || byte >= end
                             ? 0
                             : (uint32_t)min_u64((uint64_t)(end - byte), BULK_UNIT_BYTES);
        move_unit(copy, address + (uint64_t)byte, taken, copy->rows * pitch + done);
    }
    copy->rows++;
}

static void move_box(struct box_copy *copy) {
    const struct tensor_map *map = &copy->map;
    int64_t at[TENSOR_MAX_RANK];
    for (unsigned axis = 0; axis < TENSOR_MAX_RANK; axis++) at[axis] = copy->start[axis];
    for (unsigned axis = 0; axis <= map->last_axis;) {
        move_row(copy, at);
        for (axis = 1; axis <= map->last_axis; axis++) {
            at[axis] += max_u64(map->steps[axis], 1);
            if (at[axis] - copy->start[axis] < map->box[axis]) break;
            at[axis] = copy->start[axis];
        }
    }
}

// im2col: walks the pixels within the corners, and from one image into the next.
static void move_column(struct box_copy *copy, unsigned first_offset) {
    const struct tensor_map *map = &copy->map;
    int64_t base[TENSOR_MAX_RANK], at[TENSOR_MAX_RANK] = {0};
    for (unsigned axis = 0; axis < TENSOR_MAX_RANK; axis++) base[axis] = copy->start[axis];
    while (copy->rows < map->pixels) {
        for (unsigned axis = 1; axis <= map->last_axis; axis++) {
            bool is_offset = copy->loads && axis < map->last_axis;
            at[axis] =
                base[axis] +
                (is_offset ? (uint16_t)call_source(copy->call, first_offset + axis - 1, copy->lane)
                           : 0);
        }
        move_row(copy, at);
        unsigned axis = 1;
        for (; axis < map->last_axis; axis++) {
            base[axis] += map->steps[axis];
            if (base[axis] <= (int64_t)map->last[axis] + map->upper[axis - 1]) break;
            base[axis] = map->lower[axis - 1];
        }
        base[axis] += axis == map->last_axis;
    }
}

static bool can_reduce(const struct ptx_form *form, enum tensor_type type) {
    if (type <= TENSOR_U16) return false;
    bool is_float = type >= TENSOR_F16;
    if (ptx_has(form, PTX_MOD_ADD)) return type != TENSOR_S64;
    if (ptx_has(form, PTX_MOD_MIN) || ptx_has(form, PTX_MOD_MAX))
        return !is_float || tensor_element_bytes(type) == 2;
    return ptx_has(form, PTX_MOD_INC) || ptx_has(form, PTX_MOD_DEC) ? type == TENSOR_U32
                                                                    : !is_float;
}

static const char *complaint_about(const struct box_copy *copy, unsigned rank) {
    const struct ptx_form *form = &copy->call->site->form;
    const struct tensor_map *map = &copy->map;
    if (map->last_axis + 1U != rank) return "a tensor map of another rank";
    if (!map->pixels == (ptx_has(form, PTX_MOD_IM2COL) || ptx_has(form, PTX_MOD_IM2COL_NO_OFFS)))
        return "a tensor map that was made for the other mode";
    if ((uint32_t)copy->start[0] * copy->element_bytes % BULK_UNIT_BYTES)
        return "a first coordinate that is no multiple of 16 bytes";
    for (unsigned axis = 0; axis < rank && !copy->loads; axis++)
        if (copy->start[axis] < 0) return "a negative coordinate, which only loads may have";
    if (ptx_has(form, PTX_MOD_REDUCE) && !can_reduce(form, map->type))
        return "elements that it cannot combine";
    return NULL;
}

static void copy_tensor(const struct warp_call *call, unsigned lane) {
    struct box_copy copy = {call, lane, .loads = call->site->form.space == PTX_SHARED};
    unsigned handle = copy.loads, after = site_next_operand(call->site, handle),
             rank = after - handle - 1;
    const struct tensor_map *map = &copy.map;
    call_require_alignment(call, lane, call_source(call, handle, lane), 64);
    call_peek_or_fault(call, lane, PTX_GENERIC, call_source(call, handle, lane), sizeof copy.map,
                       &copy.map);
    if (map->type >= TENSOR_TYPE_COUNT || map->swizzle > 3 || map->box[0] - 1U > 255)
        call_fault(call, lane, LAUNCH_ILLEGAL_INSTRUCTION,
                   "copies by a tensor map that was never encoded");
    copy.element_bytes = tensor_element_bytes(map->type);
    copy.tile = call_source(call, copy.loads ? 0 : after, lane);
    for (unsigned axis = 0; axis < rank; axis++)
        copy.start[axis] = (int32_t)call_source(call, handle + 1 + axis, lane);
    const char *complaint = complaint_about(&copy, rank);
    if (complaint)
        call_fault(call, lane, LAUNCH_ILLEGAL_INSTRUCTION, "gives %s %s",
                   ptx_form_name(&call->site->form).text, complaint);
    call_require_alignment(call, lane, copy.tile, 128);
    if (map->interleave)
        call_fault(call, lane, LAUNCH_UNSUPPORTED,
                   "copies an interleaved tensor, which Heddle does not support");
    copy.row_bytes = map->box[0] * copy.element_bytes;
    if (map->pixels)
        move_column(&copy, after + 1);
    else
        move_box(&copy);
    FOR_EACH_LANE (receiver, copy.loads ? bulk_receivers(call, lane) : 0)
        mbarrier_complete_copy(call, lane,
                               bulk_in_receiver(call, call_source(call, after, lane), receiver),
                               copy.rows * copy.row_bytes);
}

static void run_copy(const struct warp_call *call) {
    FOR_EACH_LANE (lane, call->mask) copy_tensor(call, lane);
}

static void replace_field(struct tensor_map *map, const struct ptx_form *form, unsigned axis,
                          uint64_t value) {
    if (ptx_has(form, PTX_MOD_GLOBAL_ADDRESS)) map->address = value;
    if (ptx_has(form, PTX_MOD_RANK)) map->last_axis = value;
    if (ptx_has(form, PTX_MOD_BOX_DIM)) map->box[axis] = value;
    if (ptx_has(form, PTX_MOD_GLOBAL_DIM)) map->last[axis] = value - 1;
    if (ptx_has(form, PTX_MOD_GLOBAL_STRIDE) && axis < COUNT_OF(map->strides))
        map->strides[axis] = value;
    if (ptx_has(form, PTX_MOD_ELEMENT_STRIDE)) map->steps[axis] = value;
    if (ptx_has(form, PTX_MOD_ELEMTYPE)) map->type = value;
    if (ptx_has(form, PTX_MOD_INTERLEAVE_LAYOUT)) map->interleave = value;
    if (ptx_has(form, PTX_MOD_SWIZZLE_MODE)) map->swizzle = value;
    if (ptx_has(form, PTX_MOD_FILL_MODE)) map->fills_with_nan = value;
}

static void run_replace(const struct warp_call *call) {
    const struct abi_site *site = call->site;
    FOR_EACH_LANE (lane, call->mask) {
        struct tensor_map map;
        uint64_t address = call_source(call, 0, lane),
                 axis = site->source_count > 2 ? call_source(call, 1, lane) : 0;
        call_peek_or_fault(call, lane, site->form.space, address, sizeof map, &map);
        replace_field(&map, &site->form, axis % TENSOR_MAX_RANK,
                      call_source(call, site->source_count - 1, lane));
        call_poke_or_fault(call, lane, site->form.space, address, sizeof map, &map);
    }
}

static void run_publish(const struct warp_call *call) {
    unsigned lane = (unsigned)__builtin_ctz(call->mask);
    uint8_t piece[BULK_UNIT_BYTES];
    for (uint32_t done = 0; done < TENSOR_MAP_BYTES; done += sizeof piece) {
        call_peek_or_fault(call, lane, PTX_SHARED, call_source(call, 1, lane) + done, sizeof piece,
                           piece);
        bulk_write(call, lane, PTX_GLOBAL, call_source(call, 0, lane) + done, sizeof piece, PTX_B8,
                   piece);
    }
}

instruction_handler *tensor_handler_for(const struct abi_site *site) {
    const struct ptx_form *form = &site->form;
    if (ptx_has(form, PTX_MOD_PREFETCH)) return run_nothing;
    if (site->source_count < 2) return NULL;
    if (form->opcode == PTX_OP_TENSORMAP)
        return ptx_has(form, PTX_MOD_REPLACE) ? run_replace : run_publish;
    unsigned handle = form->space == PTX_SHARED, after = site_next_operand(site, handle),
             rank = after - handle - 1;
    unsigned offsets = ptx_has(form, PTX_MOD_IM2COL) ? rank - 2 : 0;
    return rank - 1 < TENSOR_MAX_RANK && after + offsets < site->source_count ? run_copy : NULL;
}
