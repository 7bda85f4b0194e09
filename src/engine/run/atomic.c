// What atom and red do to memory.
#include "engine/late_sums.h"
#include "engine/run/access.h"

#include <math.h>

struct update {
    const struct warp_call *call;
    enum ptx_modifier operation;
    enum ptx_type type;
    unsigned bytes;
    bool exclusive;
    bool flushes;
};

static enum ptx_modifier operation_of(const struct ptx_form *form) {
    for (size_t i = 0;; i++) switch (form->modifiers[i]) {
        case PTX_MOD_NONE:
        case PTX_MOD_ADD:
        case PTX_MOD_INC:
        case PTX_MOD_DEC:
        case PTX_MOD_MIN:
        case PTX_MOD_MAX:
        case PTX_MOD_AND:
        case PTX_MOD_OR:
        case PTX_MOD_XOR:
        case PTX_MOD_EXCH:
        case PTX_MOD_CAS: return form->modifiers[i];
        default: continue;
        }
}

static float float_of_bfloat(uint16_t value) {
    return float_of_bits((uint32_t)value << 16);
}

static uint16_t bfloat_of_float(float value) {
    uint32_t bits = bits_of_float(value);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static uint16_t combine_halves(const struct update *update, uint16_t a, uint16_t b) {
    bool brain = update->type == PTX_BF16 || update->type == PTX_BF16X2;
    float left = brain ? float_of_bfloat(a) : float_of_half(a);
    float right = brain ? float_of_bfloat(b) : float_of_half(b);
    // The C library's minimum and maximum would not pass over a signalling NaN.
    if (isnan(left)) left = NAN;
    if (isnan(right)) right = NAN;
    float result = update->operation == PTX_MOD_ADD   ? left + right
                   : update->operation == PTX_MOD_MIN ? fminf(left, right)
                                                      : fmaxf(left, right);
    if (isnan(result)) return 0x7fff;
    return brain ? bfloat_of_float(result) : half_of_float(result);
}

static bool is_less(const struct update *update, uint64_t a, uint64_t b) {
    unsigned bits = update->bytes * 8;
    return ptx_type_is_signed(update->type) ? sign_extend(a, bits) < sign_extend(b, bits) : a < b;
}

static inline uint64_t combine(const struct update *update, uint64_t old, unsigned element,
                               unsigned lane) {
    uint64_t operand = call_source(update->call, 1 + element, lane);
    switch (update->type) {
    case PTX_F32:
        return bits_of_float(add_floats(float_of_bits((uint32_t)old),
                                        float_of_bits((uint32_t)operand), update->flushes));
    case PTX_F64: return add_doubles(old, operand);
    case PTX_F16:
    case PTX_BF16: return combine_halves(update, (uint16_t)old, (uint16_t)operand);
    case PTX_F16X2:
    case PTX_BF16X2:
        return combine_halves(update, (uint16_t)old, (uint16_t)operand) |
               (uint32_t)combine_halves(update, (uint16_t)(old >> 16), (uint16_t)(operand >> 16))
                   << 16;
    default: break;
    }
    switch (update->operation) {
    case PTX_MOD_ADD: return low_bits(old + operand, update->bytes * 8);
    case PTX_MOD_INC: return old >= operand ? 0 : old + 1;
    case PTX_MOD_DEC: return old == 0 || old > operand ? operand : old - 1;
    case PTX_MOD_MIN: return is_less(update, operand, old) ? operand : old;
    case PTX_MOD_MAX: return is_less(update, old, operand) ? operand : old;
    case PTX_MOD_AND: return old & operand;
    case PTX_MOD_OR: return old | operand;
    case PTX_MOD_XOR: return old ^ operand;
    case PTX_MOD_CAS: return old == operand ? call_source(update->call, 2, lane) : old;
    default: return operand;
    }
}

static uint64_t load(const char *place, unsigned bytes) {
    if (bytes == 4) return __atomic_load_n((const uint32_t *)place, __ATOMIC_SEQ_CST);
    if (bytes == 8) return __atomic_load_n((const uint64_t *)place, __ATOMIC_SEQ_CST);
    return __atomic_load_n((const uint16_t *)place, __ATOMIC_SEQ_CST);
}

static bool replace(const struct update *update, char *place, uint64_t old, uint64_t new) {
    if (update->exclusive) {
        memcpy(place, &new, update->bytes);
        return true;
    }
    if (update->bytes == 4)
        return __sync_bool_compare_and_swap((uint32_t *)place, (uint32_t)old, (uint32_t) new);
    if (update->bytes == 8) return __sync_bool_compare_and_swap((uint64_t *)place, old, new);
    return __sync_bool_compare_and_swap((uint16_t *)place, (uint16_t)old, (uint16_t) new);
}

// Lanes that share a place take turns in a register, and memory changes once.
static uint32_t update_place(const struct update *update, char *place, unsigned element,
                             uint32_t lanes) {
    const struct warp_call *call = update->call;
    for (;;) {
        uint64_t old = load(place, update->bytes), value = old;
        uint32_t wrote = 0;
        FOR_EACH_LANE (lane, lanes) {
            if (call->site->result_count) call_set_result(call, element, lane, value);
            if (update->operation != PTX_MOD_CAS || value == call_source(call, 1, lane))
                wrote |= 1U << lane;
            value = combine(update, value, element, lane);
        }
        if (value == old || replace(update, place, old, value)) return wrote;
    }
}

// As update_place does, for the commonest update of all.
static void sum_floats(const struct update *update, char *place, uint32_t lanes) {
    const uint32_t *operands = update->call->sources[1].narrow;
    uint32_t old;
    float sum;
    do {
        old = (uint32_t)load(place, sizeof old);
        sum = float_of_bits(old);
        FOR_EACH_LANE (lane, lanes)
            sum = add_floats(sum, float_of_bits(operands[lane]), update->flushes);
    } while (!replace(update, place, old, bits_of_float(sum)));
}

static void scatter_floats(const struct update *update, uint32_t mask, char *const *places) {
    const uint32_t *operands = update->call->sources[1].narrow;
    FOR_EACH_LANE (lane, mask) {
        uint32_t *place = (uint32_t *)places[lane], old = __atomic_load_n(place, __ATOMIC_RELAXED),
                 sum;
        do
            sum = bits_of_float(
                add_floats(float_of_bits(old), float_of_bits(operands[lane]), update->flushes));
        while (!update->exclusive &&
               !__atomic_compare_exchange_n(place, &old, sum, true, __ATOMIC_SEQ_CST,
                                            __ATOMIC_RELAXED));
        if (update->exclusive) *place = sum;
    }
}

static void add_integers(const struct update *update, uint32_t mask, char *const *places) {
    const struct warp_call *call = update->call;
    const uint32_t *operands = call->sources[1].narrow;
    if (update->exclusive && !call->site->result_used) {
        FOR_EACH_LANE (lane, mask) *(uint32_t *)places[lane] += operands[lane];
        return;
    }
    FOR_EACH_LANE (lane, mask) {
        uint32_t *place = (uint32_t *)places[lane];
        uint32_t old = update->exclusive
                           ? (*place += operands[lane]) - operands[lane]
                           : __atomic_fetch_add(place, operands[lane], __ATOMIC_SEQ_CST);
        if (call->site->result_count) call->results[0].narrow[lane] = old;
    }
}

// 128-bit exchange and compare-and-swap, whose operands are pairs of 64-bit halves.
__attribute__((target("cx16"))) static uint32_t swap_pairs(const struct update *update,
                                                           uint32_t mask, char *const *places) {
    __extension__ typedef unsigned __int128 pair;
    const struct warp_call *call = update->call;
    unsigned last = call->site->source_count - 1;
    uint32_t wrote = 0;
    FOR_EACH_LANE (lane, mask) {
        pair new = (pair)call_source(call, last, lane) << 64 | call_source(call, last - 1, lane);
        pair expected, old = (pair)call_source(call, 2, lane) << 64 | call_source(call, 1, lane);
        do {
            expected = old;
            old = __sync_val_compare_and_swap((pair *)places[lane], expected, new);
        } while (old != expected && update->operation == PTX_MOD_EXCH);
        wrote |= (uint32_t)(old == expected) << lane;
        for (unsigned i = 0; i < call->site->result_count; i++)
            call_set_result(call, i, lane, (uint64_t)(old >> 64 * i));
    }
    return wrote;
}

uint32_t atomic_apply(const struct warp_call *call, uint32_t mask, char *const *places,
                      bool exclusive) {
    const struct abi_site *site = call->site;
    struct update update = {call,
                            operation_of(&site->form),
                            site->form.types[0],
                            site->element_bytes,
                            exclusive,
                            !exclusive && !ptx_has(&site->form, PTX_MOD_NOFTZ)};
    if (update.type == PTX_B128) return swap_pairs(&update, mask, places);
    bool one_place = places[first_lane(mask)] == places[WARP_SIZE - 1 - __builtin_clz(mask)];
    if (!one_place && update.operation == PTX_MOD_ADD &&
        (update.type == PTX_U32 || update.type == PTX_S32)) {
        add_integers(&update, mask, places);
        return mask;
    }
    bool sums_floats = update.type == PTX_F32 && site->element_count == 1 && !site->result_used;
    uint32_t others = mask & (mask - 1);
    if (sums_floats && !one_place && places[first_lane(others)] != places[first_lane(mask)]) {
        scatter_floats(&update, mask, places);
        return mask;
    }
    uint32_t wrote = 0;
    while (mask) {
        char *place = places[first_lane(mask)];
        uint32_t lanes = 0;
        for (; mask && places[first_lane(mask)] == place; mask &= mask - 1) lanes |= mask & -mask;
        if (sums_floats) {
            sum_floats(&update, place, lanes);
            wrote |= lanes;
            continue;
        }
        for (unsigned i = 0; i < site->element_count; i++)
            wrote |= update_place(&update, place + i * update.bytes, i, lanes);
    }
    return wrote;
}
