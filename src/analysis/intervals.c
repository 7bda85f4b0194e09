#include "analysis/intervals.h"

#include "ssa/ssa.h"

__extension__ typedef __int128 wide;

static const struct value_range anything = {-((wide)1 << 100), (wide)1 << 100};

static wide least(wide a, wide b) {
    return a < b ? a : b;
}

static wide greatest(wide a, wide b) {
    return a > b ? a : b;
}

static struct value_range exactly(wide value) {
    return (struct value_range){value, value};
}

struct value_range range_product(struct value_range a, struct value_range b) {
    wide corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    struct value_range result = exactly(corners[0]);
    for (size_t i = 1; i < COUNT_OF(corners); i++)
        result =
            (struct value_range){least(result.low, corners[i]), greatest(result.high, corners[i])};
    return result;
}

static struct value_range shifted_right(struct value_range a, struct value_range by,
                                        unsigned bits) {
    int fewest = (int)least(by.low, bits), most = (int)least(by.high, bits);
    return (struct value_range){least(a.low >> fewest, a.low >> most),
                                greatest(a.high >> fewest, a.high >> most)};
}

static struct value_range shifted_left(struct value_range a, struct value_range by, unsigned bits) {
    int fewest = (int)least(by.low, bits), most = (int)least(by.high, bits);
    return most < 63 ? range_product(a, (struct value_range){(wide)1 << fewest, (wide)1 << most})
                     : anything;
}

static struct value_range bitwise(enum ptx_opcode opcode, struct value_range a,
                                  struct value_range b) {
    if (range_is_single(a) && range_is_single(b))
        return exactly(opcode == PTX_OP_AND  ? a.low & b.low
                       : opcode == PTX_OP_OR ? a.low | b.low
                                             : a.low ^ b.low);
    if (opcode == PTX_OP_AND && (a.low >= 0 || b.low >= 0))
        return (struct value_range){
            0, least(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
    if (a.low < 0 || b.low < 0) return anything;
    wide ones = 0;
    while (ones < greatest(a.high, b.high)) ones = 2 * ones + 1;
    return (struct value_range){opcode == PTX_OP_OR ? greatest(a.low, b.low) : 0, ones};
}

static struct value_range divided(struct value_range a, struct value_range b,
                                  bool wants_remainder) {
    if (b.low <= 0) return anything;
    if (!wants_remainder)
        return (struct value_range){a.low / (a.low < 0 ? b.low : b.high),
                                    a.high / (a.high < 0 ? b.high : b.low)};
    if (range_is_single(a) && range_is_single(b)) return exactly(a.low % b.low);
    return (struct value_range){greatest(least(a.low, 0), 1 - b.high),
                                least(greatest(a.high, 0), b.high - 1)};
}

static struct value_range compared(enum ptx_modifier relation, struct value_range a,
                                   struct value_range b) {
    bool may_be_less = a.low < b.high, may_be_more = b.low < a.high,
         may_be_equal = a.low <= b.high && b.low <= a.high;
    bool if_equal = relation == PTX_MOD_EQ || relation == PTX_MOD_LE || relation == PTX_MOD_GE,
         if_less = relation == PTX_MOD_NE || relation == PTX_MOD_LT || relation == PTX_MOD_LE,
         if_more = relation == PTX_MOD_NE || relation == PTX_MOD_GT || relation == PTX_MOD_GE;
    return (struct value_range){
        (if_less || !may_be_less) && (if_more || !may_be_more) && (if_equal || !may_be_equal),
        (if_less && may_be_less) || (if_more && may_be_more) || (if_equal && may_be_equal)};
}

struct value_range range_of_operation(const struct ptx_form *form, struct value_range a,
                                      struct value_range b) {
    unsigned bits = ptx_type_bits(form->types[0]);
    switch (form->opcode) {
    case PTX_OP_ADD: return (struct value_range){a.low + b.low, a.high + b.high};
    case PTX_OP_SUB: return (struct value_range){a.low - b.high, a.high - b.low};
    case PTX_OP_MIN: return (struct value_range){least(a.low, b.low), least(a.high, b.high)};
    case PTX_OP_MAX: return (struct value_range){greatest(a.low, b.low), greatest(a.high, b.high)};
    case PTX_OP_SELP: return (struct value_range){least(a.low, b.low), greatest(a.high, b.high)};
    case PTX_OP_MUL:
        if (greatest(a.high, b.high) > INT64_MAX) return anything;
        return ptx_has(form, PTX_MOD_HI) ? shifted_right(range_product(a, b), exactly(bits), bits)
                                         : range_product(a, b);
    case PTX_OP_SHL: return shifted_left(a, b, bits);
    case PTX_OP_SHR: return shifted_right(a, b, bits);
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: return bitwise(form->opcode, a, b);
    case PTX_OP_DIV:
    case PTX_OP_REM: return divided(a, b, form->opcode == PTX_OP_REM);
    case PTX_OP_SETP: {
        enum ptx_modifier relation = form_comparison(form).relation;
        return relation ? compared(relation, a, b) : anything;
    }
    default: return anything;
    }
}

static bool keeps_bits(enum ptx_opcode opcode, struct value_range value, struct value_range mask) {
    if (!range_is_single(mask)) return false;
    if (opcode != PTX_OP_AND) return !mask.low;
    return !(mask.low & (mask.low + 1)) && value.low >= 0 && value.high <= mask.low;
}

int range_passed_source(enum ptx_opcode opcode, struct value_range a, struct value_range b) {
    switch (opcode) {
    case PTX_OP_MIN: return a.high <= b.low ? 0 : b.high <= a.low ? 1 : -1;
    case PTX_OP_MAX: return a.high <= b.low ? 1 : b.high <= a.low ? 0 : -1;
    case PTX_OP_REM: return a.low >= 0 && a.high < b.low ? 0 : -1;
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: return keeps_bits(opcode, a, b) ? 0 : keeps_bits(opcode, b, a) ? 1 : -1;
    default: return -1;
    }
}
