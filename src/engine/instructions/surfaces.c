// suld, sust and sured. In their .b forms x counts bytes, and in their .p forms texels.
#include "engine/instructions/families.h"
#include "engine/instructions/half.h"
#include "engine/instructions/sampler.h"
#include "engine/instructions/surface.h"

#include <math.h>
#include <string.h>

enum { WIDEST_BYTES = 16 };

FITS_SITE_NOTES(struct surface_access);

// What the lanes that use one surface move, `size` bytes apart.
struct moves {
    const struct texture *surface;
    uint32_t mask, size;
    uint8_t *places[WARP_SIZE];
    uint8_t bytes[WARP_SIZE * WIDEST_BYTES], unwritten[WARP_SIZE * WIDEST_BYTES];
};

static void stray_outside(const struct warp_call *call, const struct moves *moves, unsigned lane,
                          const int32_t at[3]) {
    const struct texture_level *level = moves->surface->levels;
    uint32_t texel_bytes = texture_texel_bytes(moves->surface);
    struct surface_stray stray = {
        .lane = lane,
        .size = moves->size,
        .texel_bytes = texel_bytes,
        .position = {at[0], at[1], at[2]},
        .extent = {level->width * texel_bytes, level->height, level->slices},
        .address = (uintptr_t)level->texels + moves->surface->address_bias};
    if (!call_show_stray(call, stray))
        call_fault(
            call, lane, LAUNCH_ILLEGAL_ADDRESS,
            "reaches byte %d of row %d of slice %d, outside a surface of %u bytes by %u by %u",
            at[0], at[1], at[2], stray.extent[0], level->height, level->slices);
}

// Null if the access is to have no effect.
static uint8_t *locate(const struct warp_call *call, const struct surface_access *access,
                       const struct moves *moves, unsigned lane) {
    const struct texture_level *level = moves->surface->levels;
    struct geometry geometry = access->geometry;
    int64_t size = moves->size, row_bytes = level->width * texture_texel_bytes(moves->surface);
    int32_t at[3] = {0, 0, geometry.layered ? call->sources[1].narrow[lane] : 0};
    for (unsigned axis = 0; axis < geometry.axes; axis++)
        at[axis] = call->sources[1 + geometry.layered + axis].narrow[lane];
    if (access->formatted && __builtin_mul_overflow(at[0], size, &at[0]))
        at[0] = (int32_t)call->sources[1 + geometry.layered].narrow[lane] < 0 ? INT32_MIN
                                                                              : INT32_MAX & -size;
    if (at[0] & (size - 1)) call_require_alignment(call, lane, (uint32_t)at[0], size);
    int32_t last[3] = {(row_bytes & -size) - size, level->height - 1, level->slices - 1};
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis]) continue;
        if (access->zeroes) return NULL;
        if (!access->clamps || last[axis] < 0) {
            stray_outside(call, moves, lane, at);
            return NULL;
        }
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    return level->texels + at[2] * level->slice_bytes + at[1] * level->row_bytes + at[0];
}

static uint32_t half_towards_zero(uint32_t word) {
    uint32_t magnitude = word & 0x7fffffff, sign = word >> 16 & 0x8000;
    if (magnitude >= 0x7f800000) {
        uint32_t payload = magnitude >> 13 & 0x3ff;
        return sign | 0x7c00 | (payload ? payload : magnitude > 0x7f800000);
    }
    if (magnitude >= 0x47800000) return sign | 0x7bff;
    if (magnitude < 0x38800000) return sign | (uint32_t)(float_of_bits(magnitude) * 0x1p24F);
    return sign | (magnitude - 0x38000000) >> 13;
}

// The magnitude is cut off four bits below the format's last, and its ties go towards zero.
static int32_t normalize(float value, int32_t largest, bool is_signed) {
    if (isnan(value) || (value < 0 && !is_signed)) return 0;
    int64_t unit = ((int64_t)largest + 1) * 16,
            fixed = (int64_t)(fmin(fabsf(value), 1) * (double)unit);
    int32_t magnitude = (int32_t)((fixed * largest + unit / 2 - 1) / unit);
    return value < 0 ? -magnitude : magnitude;
}

// What sust.p makes of 32 bits for a channel of the surface, as measured on a GPU.
static uint32_t format_channel(const struct texture *surface, uint32_t word) {
    if (surface->channel_bits == 32) return word;
    if (surface->kind == TEXTURE_FLOAT) return half_towards_zero(word);
    int32_t largest = texture_largest_value(surface, surface->channel_bits);
    bool is_signed = surface->kind == TEXTURE_SIGNED;
    if (surface->normalized_reads) return normalize(float_of_bits(word), largest, is_signed);
    if (!is_signed) return min_u64(word, largest);
    return (int32_t)word > largest ? largest : (int32_t)word < ~largest ? ~largest : (int32_t)word;
}

static inline void copy_part(void *to, const void *from, size_t size) {
    size == 4 ? memcpy(to, from, 4) : memcpy(to, from, size);
}

static void gather_sources(const struct warp_call *call, const struct surface_access *access,
                           struct moves *moves) {
    const struct texture *surface = moves->surface;
    bool formats = access->formatted && access->kind == ACCESS_STORE;
    size_t size = formats ? surface->channel_bits / 8 : access->part_bytes;
    FOR_EACH_LANE (lane, moves->mask) {
        for (unsigned part = 0; part < access->parts && part * size < moves->size; part++) {
            size_t at = (size_t)lane * moves->size + part * size;
            uint64_t value = call_source(call, access->values + part, lane);
            if (formats) value = format_channel(surface, value);
            copy_part(moves->bytes + at, &value, size);
            if (!access->has_shadows) continue;
            value = call_source(call, access->values + access->parts + part, lane);
            copy_part(moves->unwritten + at, &value, size);
        }
    }
}

// Rows are dense here, so an access may be out of line where a GPU's is not: it is then shown in
// pieces. Returns the lanes that may go ahead.
static uint32_t show(const struct warp_call *call, const struct surface_access *access,
                     struct moves *moves) {
    size_t piece = 1U << __builtin_ctzll(moves->size | moves->surface->levels->row_bytes);
    uint64_t addresses[WARP_SIZE] = {0};
    uint8_t stored[sizeof moves->bytes] = {0}, unwritten[sizeof moves->bytes] = {0};
    struct warp_access shown = {.mask = moves->mask,
                                .kind = access->kind,
                                .space = PTX_GLOBAL,
                                .size = piece,
                                .addresses = addresses,
                                .stored = access->kind == ACCESS_STORE ? stored : NULL,
                                .unwritten = access->has_shadows ? unwritten : NULL};
    for (size_t done = 0; done < moves->size && shown.mask; done += piece) {
        FOR_EACH_LANE (lane, shown.mask) {
            size_t at = (size_t)lane * moves->size + done;
            addresses[lane] = (uintptr_t)moves->places[lane] + moves->surface->address_bias + done;
            copy_part(stored + lane * piece, moves->bytes + at, piece);
            copy_part(unwritten + lane * piece, moves->unwritten + at, piece);
        }
        shown.mask = call_show_access(call, shown);
        FOR_EACH_LANE (lane, access->kind == ACCESS_LOAD ? shown.mask : 0)
            copy_part(moves->unwritten + (size_t)lane * moves->size + done,
                      unwritten + lane * piece, piece);
    }
    return shown.mask;
}

static void deliver(const struct warp_call *call, const struct surface_access *access,
                    const struct moves *moves, uint32_t lanes) {
    size_t size = access->part_bytes;
    FOR_EACH_LANE (lane, lanes) {
        for (unsigned part = 0; part < access->parts; part++) {
            uint64_t value = 0, unwritten = 0;
            if (moves->mask >> lane & 1) copy_part(&value, moves->places[lane] + part * size, size);
            call_set_result(call, part, lane, value);
            if (!access->has_shadows) continue;
            copy_part(&unwritten, moves->unwritten + (size_t)lane * moves->size + part * size,
                      size);
            call_set_result(call, access->parts + part, lane, unwritten);
        }
    }
}

static void reduce(const struct warp_call *call, const struct surface_access *access,
                   const struct moves *moves) {
    struct ptx_form form = call->site->form;
    // In sured.p it is the surface that says whether values have a sign.
    if (access->formatted && moves->surface->kind == TEXTURE_SIGNED)
        form.types[0] = moves->size == 8 ? PTX_S64 : PTX_S32;
    FOR_EACH_LANE (lane, moves->mask)
        integer_combine_atomically(&form, moves->places[lane],
                                   call_source(call, access->values, lane));
}

static void access_one(const struct warp_call *call, const struct surface_access *access,
                       uint32_t lanes) {
    struct moves moves;
    moves.surface = call_texture(call, __builtin_ctz(lanes), true);
    moves.size = access->formatted && access->kind == ACCESS_STORE
                     ? texture_texel_bytes(moves.surface)
                     : (size_t)access->part_bytes * access->parts;
    moves.mask = 0;
    memset(moves.bytes, 0, (size_t)WARP_SIZE * moves.size);
    memset(moves.unwritten, 0, (size_t)WARP_SIZE * moves.size);
    FOR_EACH_LANE (lane, lanes) {
        moves.places[lane] = locate(call, access, &moves, lane);
        moves.mask |= (uint32_t)(moves.places[lane] != NULL) << lane;
    }
    if (access->kind == ACCESS_STORE) gather_sources(call, access, &moves);
    if (call_is_watched(call)) moves.mask = show(call, access, &moves);
    if (access->kind == ACCESS_LOAD) deliver(call, access, &moves, lanes);
    if (access->kind == ACCESS_ATOMIC) reduce(call, access, &moves);
    FOR_EACH_LANE (lane, access->kind == ACCESS_STORE ? moves.mask : 0)
        copy_part(moves.places[lane], moves.bytes + (size_t)lane * moves.size, moves.size);
}

static void run_access(const struct warp_call *call) {
    const struct surface_access *access = call->notes;
    uint32_t left = call->mask;
    if (access->serve_warp && !call_is_watched(call) && call_lanes_of_texture(call, left) == left)
        left = access->serve_warp(call, call_texture(call, __builtin_ctz(left), true));
    for (uint32_t lanes; left; left &= ~lanes) {
        lanes = call_lanes_of_texture(call, left);
        access_one(call, access, lanes);
    }
}

instruction_handler *surface_handler_for(const struct abi_site *site, void *notes) {
    const struct ptx_form *form = &site->form;
    struct surface_access *access = notes;
    *access = (struct surface_access){
        .geometry = geometry_of(form),
        .kind = surface_access_kind(form->opcode),
        .part_bytes = ptx_type_bits(form->types[0]) / 8,
        .parts = form->vector,
        .values = site_next_operand(site, 1),
        .formatted = ptx_has(form, PTX_MOD_P),
        .zeroes = ptx_has(form, PTX_MOD_ZERO),
        .clamps = ptx_has(form, PTX_MOD_CLAMP),
    };
    bool loads = access->kind == ACCESS_LOAD;
    unsigned given = loads ? site->result_count : site->source_count - access->values;
    access->has_shadows = given == 2 * access->parts;
    if (!access->formatted && access->kind != ACCESS_ATOMIC && access->part_bytes <= 4 &&
        !access->has_shadows)
        access->serve_warp = FOR_THIS_CPU(surface_serve_warp);
    bool known = access->geometry.axes && !access->geometry.cube &&
                 (access->formatted ? !loads : ptx_has(form, PTX_MOD_B)) &&
                 access->geometry.layered + access->geometry.axes < access->values &&
                 given >= access->parts && access->part_bytes &&
                 access->part_bytes * access->parts <= WIDEST_BYTES;
    return known ? run_access : NULL;
}
