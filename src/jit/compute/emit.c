// Types, constants, casts and intrinsics at the current width.
#include "jit/compute/emit.h"

#include <assert.h>
#include <string.h>

enum { MAX_WIDTH = 64 };

enum ptx_modifier take_among(struct emit *e, enum ptx_modifier first, enum ptx_modifier last) {
    const struct ptx_form *form = &e->instruction->form;
    for (unsigned i = 0; i < COUNT_OF(form->modifiers); i++) {
        if (form->modifiers[i] < first || form->modifiers[i] > last) continue;
        e->taken |= 1u << i;
        return form->modifiers[i];
    }
    return PTX_MOD_NONE;
}

bool take(struct emit *e, enum ptx_modifier modifier) {
    return take_among(e, modifier, modifier) != PTX_MOD_NONE;
}

static LLVMTypeRef for_each_lane(const struct emit *e, LLVMTypeRef element) {
    return e->lanes->width == 1 ? element : LLVMVectorType(element, e->lanes->width);
}

static LLVMTypeRef element_of(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

LLVMTypeRef integer_lanes(const struct emit *e, unsigned bits) {
    return for_each_lane(e, LLVMIntTypeInContext(e->lanes->context, bits));
}

LLVMTypeRef real_lanes(const struct emit *e, unsigned bits) {
    LLVMContextRef context = e->lanes->context;
    if (bits == 16) return for_each_lane(e, LLVMHalfTypeInContext(context));
    return for_each_lane(e, bits == 32 ? LLVMFloatTypeInContext(context)
                                       : LLVMDoubleTypeInContext(context));
}

unsigned bits_of(LLVMValueRef value) {
    LLVMTypeRef element = element_of(LLVMTypeOf(value));
    switch (LLVMGetTypeKind(element)) {
    case LLVMHalfTypeKind: return 16;
    case LLVMFloatTypeKind: return 32;
    case LLVMDoubleTypeKind: return 64;
    default: return LLVMGetIntTypeWidth(element);
    }
}

LLVMValueRef in_every_lane(const struct emit *e, LLVMValueRef scalar) {
    unsigned width = e->lanes->width;
    if (width == 1) return scalar;
    if (!LLVMIsConstant(scalar)) {
        LLVMTypeRef word = LLVMInt32TypeInContext(e->lanes->context);
        LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), width));
        return LLVMBuildShuffleVector(
            e->lanes->builder,
            LLVMBuildInsertElement(e->lanes->builder, nothing, scalar, LLVMConstNull(word), ""),
            nothing, LLVMConstNull(LLVMVectorType(word, width)), "");
    }
    assert(width <= MAX_WIDTH);
    LLVMValueRef elements[MAX_WIDTH];
    for (unsigned i = 0; i < width; i++) elements[i] = scalar;
    return LLVMConstVector(elements, width);
}

LLVMValueRef integer(const struct emit *e, unsigned bits, int64_t value) {
    LLVMTypeRef type = LLVMIntTypeInContext(e->lanes->context, bits);
    return in_every_lane(e, LLVMConstInt(type, low_bits(value, bits), bits > 64));
}

LLVMValueRef real(const struct emit *e, unsigned bits, double value) {
    return in_every_lane(e, LLVMConstReal(element_of(real_lanes(e, bits)), value));
}

LLVMValueRef integer_like(const struct emit *e, LLVMValueRef model, int64_t value) {
    return integer(e, bits_of(model), value);
}

LLVMValueRef real_like(const struct emit *e, LLVMValueRef model, double value) {
    return real(e, bits_of(model), value);
}

static LLVMValueRef reinterpret(const struct emit *e, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMIsABitCastInst(value) && LLVMTypeOf(LLVMGetOperand(value, 0)) == type)
        return LLVMGetOperand(value, 0);
    return LLVMBuildBitCast(e->lanes->builder, value, type, "");
}

LLVMValueRef as_real(const struct emit *e, LLVMValueRef value) {
    return reinterpret(e, value, real_lanes(e, bits_of(value)));
}

LLVMValueRef as_integer(const struct emit *e, LLVMValueRef value) {
    return reinterpret(e, value, integer_lanes(e, bits_of(value)));
}

LLVMValueRef resize(const struct emit *e, LLVMValueRef value, unsigned bits, bool is_signed) {
    return LLVMBuildIntCast2(e->lanes->builder, value, integer_lanes(e, bits), is_signed, "");
}

LLVMValueRef resize_real(const struct emit *e, LLVMValueRef value, unsigned bits) {
    return LLVMBuildFPCast(e->lanes->builder, value, real_lanes(e, bits), "");
}

LLVMValueRef real_from_integer(const struct emit *e, LLVMValueRef value, unsigned bits,
                               bool is_signed) {
    return LLVMBuildCast(e->lanes->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, value,
                         real_lanes(e, bits), "");
}

LLVMValueRef integer_from_real(const struct emit *e, LLVMValueRef value, unsigned bits,
                               bool is_signed) {
    return LLVMBuildCast(e->lanes->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, value,
                         integer_lanes(e, bits), "");
}

LLVMValueRef part_of(const struct emit *e, LLVMValueRef value, unsigned bits, unsigned index) {
    return resize(e, down_by(e, value, bits * index), bits, false);
}

LLVMValueRef join(const struct emit *e, const LLVMValueRef *parts, unsigned count) {
    unsigned bits = bits_of(parts[0]);
    LLVMValueRef whole = resize(e, parts[0], bits * count, false);
    for (unsigned i = 1; i < count; i++)
        whole = bit_or(e, whole, up_by(e, resize(e, parts[i], bits * count, false), bits * i));
    return whole;
}

LLVMValueRef call_intrinsic(const struct emit *e, const char *name, LLVMValueRef *arguments) {
    unsigned count = 0, id = LLVMLookupIntrinsicID(name, strlen(name));
    assert(id);
    while (arguments[count]) count++;
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(e->lanes->module, id, &type,
                                                        LLVMIntrinsicIsOverloaded(id) ? 1 : 0);
    return LLVMBuildCall2(e->lanes->builder, LLVMGlobalGetValueType(function), function, arguments,
                          count, "");
}

static unsigned metadata_kind(const struct emit *e, enum fact fact) {
    static const char *const names[] = {"heddle.flushed", "heddle.unit", "heddle.number",
                                        "heddle.computed", "heddle.mends"};
    const char *name = names[fact];
    return LLVMGetMDKindIDInContext(e->lanes->context, name, strlen(name));
}

LLVMValueRef note_fact(const struct emit *e, LLVMValueRef value, enum fact fact) {
    LLVMContextRef context = e->lanes->context;
    if (LLVMIsAInstruction(value))
        LLVMSetMetadata(value, metadata_kind(e, fact),
                        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
    return value;
}

bool has_fact(const struct emit *e, LLVMValueRef value, enum fact fact) {
    for (; LLVMIsAInstruction(value); value = LLVMGetOperand(value, 0)) {
        if (LLVMGetMetadata(value, metadata_kind(e, fact))) return true;
        if (!LLVMIsABitCastInst(value) || bits_of(LLVMGetOperand(value, 0)) != bits_of(value))
            break;
    }
    return false;
}

LLVMValueRef unmended(const struct emit *e, LLVMValueRef bits) {
    return LLVMIsASelectInst(bits) && has_fact(e, bits, FACT_MENDS_NAN) ? LLVMGetOperand(bits, 2)
                                                                        : bits;
}

LLVMValueRef lesser(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed) {
    return is_signed ? INTRINSIC(e, "smin", a, b) : INTRINSIC(e, "umin", a, b);
}

LLVMValueRef greater(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed) {
    return is_signed ? INTRINSIC(e, "smax", a, b) : INTRINSIC(e, "umax", a, b);
}

LLVMValueRef clamp_to(const struct emit *e, LLVMValueRef value, unsigned bits, bool is_signed) {
    int64_t most = (int64_t)low_bits(UINT64_MAX, bits - is_signed), least = is_signed ? ~most : 0;
    return lesser(e, greater(e, value, integer_like(e, value, least), true),
                  integer_like(e, value, most), true);
}
