// The integer operations by which redux and sured combine two values.
#include "engine/instructions/families.h"

#include <stdatomic.h>

enum ptx_modifier integer_operation_of(const struct ptx_form *form) {
    static const enum ptx_modifier operations[] = {PTX_MOD_ADD, PTX_MOD_MIN, PTX_MOD_MAX,
                                                   PTX_MOD_AND, PTX_MOD_OR,  PTX_MOD_XOR,
                                                   PTX_MOD_INC, PTX_MOD_DEC};
    for (size_t i = 0; i < COUNT_OF(operations) && !ptx_type_is_float(form->types[0]); i++)
        if (ptx_has(form, operations[i])) return operations[i];
    return PTX_MOD_NONE;
}

uint64_t integer_combine(enum ptx_modifier operation, enum ptx_type type, uint64_t old,
                         uint64_t value) {
    uint64_t sign = type == PTX_S32 ? UINT64_C(1) << 31 : type == PTX_S64 ? UINT64_C(1) << 63 : 0;
    switch (operation) {
    case PTX_MOD_MIN: return (old ^ sign) < (value ^ sign) ? old : value;
    case PTX_MOD_MAX: return (old ^ sign) > (value ^ sign) ? old : value;
    case PTX_MOD_AND: return old & value;
    case PTX_MOD_OR: return old | value;
    case PTX_MOD_XOR: return old ^ value;
    case PTX_MOD_INC: return old >= value ? 0 : old + 1;
    case PTX_MOD_DEC: return old == 0 || old > value ? value : old - 1;
    default: return old + value;
    }
}

void integer_combine_atomically(const struct ptx_form *form, void *place, uint64_t value) {
    enum ptx_modifier operation = integer_operation_of(form);
    enum ptx_type type = form->types[0];
    if (ptx_type_bits(type) == 64) {
        _Atomic uint64_t *wide = place;
        uint64_t old = *wide;
        while (!atomic_compare_exchange_weak(wide, &old,
                                             integer_combine(operation, type, old, value))) {
        }
    } else {
        _Atomic uint32_t *narrow = place;
        uint32_t old = *narrow;
        while (!atomic_compare_exchange_weak(narrow, &old,
                                             integer_combine(operation, type, old, value))) {
        }
    }
}
