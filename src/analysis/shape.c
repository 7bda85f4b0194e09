#include "analysis/shape.h"

#include "ir/effects.h"

enum { LANES = 32, NARROWEST_ROW = 4, MOST_THREADS = 1024 };

struct warp_layout warp_layout_of(const uint32_t block[3], bool merged) {
    struct warp_layout layout = {{block[0], block[1], block[2]}, LANES, 1, merged, 0};
    uint32_t dividing = block[0] & -block[0];
    if (!merged && block[1] * block[2] > 1 && dividing >= NARROWEST_ROW && dividing < LANES) {
        layout.row_lanes = dividing;
        layout.rows = LANES / dividing;
    }
    return layout;
}

static uint64_t above(unsigned bits) {
    return ~low_bits(UINT64_MAX, bits);
}

static unsigned bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

// How many low bits are known to be zero.
static unsigned alignment(struct shape shape) {
    return ~shape.zeros ? (unsigned)__builtin_ctzll(~shape.zeros) : 64;
}

static struct shape constant(uint64_t value, unsigned bits) {
    value = low_bits(value, bits);
    return (struct shape){SHAPE_ONE_BASE, 0, ~value, value, 0};
}

// Bases that are multiples of 2^aligned and less than 2^length.
static struct shape bounded(enum shape_kind kind, uint64_t stride, unsigned aligned,
                            unsigned length, unsigned bits) {
    return (struct shape){kind, sign_extend(stride, bits),
                          ~above(aligned) | above(length < bits ? length : bits), 0, 0};
}

// The same bases, known to be at most `largest`.
static struct shape at_most(struct shape shape, uint64_t largest) {
    if (largest < UINT32_MAX) shape.limit = (uint32_t)largest + 1;
    return shape;
}

static struct shape thread_index(const struct warp_layout *layout, unsigned axis) {
    const uint32_t *block = layout->block;
    unsigned length = bit_length(block[axis] - 1), row = bit_length(layout->row_lanes - 1);
    bool whole_rows = block[0] % layout->row_lanes == 0;
    if (layout->merged && axis == layout->along)
        return bounded(SHAPE_ONE_BASE, 1, row, bit_length(MOST_THREADS - 1), 32);
    if (block[axis] == 1) return constant(0, 32);
    if (layout->merged) return bounded(SHAPE_ONE_BASE, 0, 0, length, 32);
    if (axis == 0) {
        if (!whole_rows && block[1] * block[2] > 1) return VARYING_SHAPE;
        bool one_base = layout->rows == 1 || block[0] == layout->row_lanes;
        return at_most(bounded(one_base ? SHAPE_ONE_BASE : SHAPE_ROW_BASES, 1, row, length, 32),
                       (block[0] - 1) / layout->row_lanes * layout->row_lanes);
    }
    uint32_t run = axis == 1 ? block[0] : block[0] * block[1];
    if (run % layout->row_lanes) return VARYING_SHAPE;
    return at_most(bounded(run % LANES ? SHAPE_ROW_BASES : SHAPE_ONE_BASE, 0, 0, length, 32),
                   block[axis] - 1);
}

static struct shape special_shape(const struct warp_layout *layout,
                                  const struct ptx_operand *operand) {
    enum ptx_special special = operand->index;
    bool known_block = layout->block[0] != 0;
    if (special <= PTX_SPECIAL_TID_Z)
        return known_block ? thread_index(layout, special - PTX_SPECIAL_TID_X) : VARYING_SHAPE;
    if (special <= PTX_SPECIAL_NTID_Z && known_block)
        return constant(layout->block[special - PTX_SPECIAL_NTID_X], 32);
    if (special == PTX_SPECIAL_CTAID_X + layout->along && layout->merged) {
        // Rows start at whole warps, if blocks of this width can fill some.
        uint32_t blocks = merged_blocks_for_whole_warps(layout->block[layout->along]);
        bool aligned = blocks * layout->block[layout->along] <= MOST_THREADS;
        return bounded(SHAPE_ONE_BASE, 0, aligned ? bit_length(blocks - 1) : 0, 32, 32);
    }
    if (special == PTX_SPECIAL_LANEID)
        return known_block ? bounded(layout->rows == 1 ? SHAPE_ONE_BASE : SHAPE_ROW_BASES, 1,
                                     bit_length(layout->row_lanes - 1), 5, 32)
                           : VARYING_SHAPE;
    if (special >= PTX_SPECIAL_LANEMASK_EQ && special <= PTX_SPECIAL_LANEMASK_GT)
        return VARYING_SHAPE;
    return bounded(SHAPE_ONE_BASE, 0, 0, 64, operand->bits);
}

struct shape shape_of_invariant(const struct kernel *kernel, const struct warp_layout *layout,
                                const struct ptx_operand *operand) {
    if (operand->kind == PTX_SPECIAL) return special_shape(layout, operand);
    if (operand->kind == PTX_IMMEDIATE)
        return constant((uint64_t)operand->value ^ operand->negated, operand->bits);
    if (operand->kind == PTX_VARIABLE) {
        const struct kernel_variable *variable = &kernel->variables.items[operand->index];
        if (variable->space != PTX_GLOBAL && variable->space != PTX_CONST)
            return constant(variable->address + (uint64_t)operand->value, operand->bits);
    }
    return bounded(SHAPE_ONE_BASE, 0, 0, 64, operand->bits);
}

static enum shape_kind wider_kind(struct shape a, struct shape b) {
    return a.kind > b.kind ? a.kind : b.kind;
}

struct shape shape_join(struct shape a, struct shape b) {
    if (a.kind == SHAPE_UNSEEN) return b;
    if (b.kind == SHAPE_UNSEEN) return a;
    if (a.kind == SHAPE_VARYING || b.kind == SHAPE_VARYING || a.stride != b.stride)
        return VARYING_SHAPE;
    return at_most(
        (struct shape){wider_kind(a, b), a.stride, a.zeros & b.zeros, a.ones & b.ones, 0},
        max_u64(shape_largest(a), shape_largest(b)));
}

static struct shape sum(struct shape a, struct shape b, unsigned bits) {
    if (wider_kind(a, b) == SHAPE_VARYING) return VARYING_SHAPE;
    if (shape_base_is_known(a) && shape_base_is_known(b)) {
        struct shape known = constant(a.ones + b.ones, bits);
        known.stride = sign_extend((uint64_t)a.stride + (uint64_t)b.stride, bits);
        return known;
    }
    uint64_t largest;
    if (__builtin_add_overflow(shape_largest(a), shape_largest(b), &largest)) largest = UINT64_MAX;
    return at_most(bounded(wider_kind(a, b), (uint64_t)a.stride + (uint64_t)b.stride,
                           (unsigned)min_u64(alignment(a), alignment(b)), bit_length(largest),
                           bits),
                   largest);
}

struct shape shape_plus_offset(struct shape shape, int64_t offset, unsigned bits) {
    return offset ? sum(shape, constant((uint64_t)offset, bits), bits) : shape;
}

static struct shape product(struct shape a, struct shape b, unsigned bits) {
    if (wider_kind(a, b) == SHAPE_VARYING) return VARYING_SHAPE;
    if (shape_is_constant(a) && shape_is_constant(b)) return constant(a.ones * b.ones, bits);
    if ((a.stride && !shape_is_constant(b)) || (b.stride && !shape_is_constant(a)))
        return VARYING_SHAPE;
    uint64_t largest;
    if (__builtin_mul_overflow(shape_largest(a), shape_largest(b), &largest)) largest = UINT64_MAX;
    return at_most(bounded(wider_kind(a, b),
                           (uint64_t)a.stride * b.ones + (uint64_t)b.stride * a.ones,
                           alignment(a) + alignment(b), bit_length(largest), bits),
                   largest);
}

static struct shape negation(struct shape a, unsigned bits) {
    return product(a, constant(UINT64_MAX, bits), bits);
}

// The bits in which a row's lanes differ, if the base is known to be clear there; otherwise zero.
static uint64_t lane_bits(const struct warp_layout *layout, struct shape shape) {
    if (shape.stride <= 0 || shape.stride > INT32_MAX) return 0;
    uint64_t bits = 0;
    for (unsigned lane = 1; lane < layout->row_lanes; lane++) bits |= lane * (uint64_t)shape.stride;
    return bits & ~shape.zeros ? 0 : bits;
}

// What the rules for one instruction work from.
struct rule {
    const struct warp_layout *layout;
    const struct ptx_form *form;
    const struct shape *sources;
    unsigned bits; // of the instruction's first type
    bool is_signed;
    struct wrap_guard *guard;
};

// Requires that the source's rows stay in order as `bits`-wide numbers. False if they never can.
static bool require_no_wrap(const struct rule *rule, unsigned source, unsigned bits,
                            bool is_signed) {
    struct shape shape = rule->sources[source];
    if (!shape.stride) return true;
    uint64_t step = shape.stride < 0 ? -(uint64_t)shape.stride : (uint64_t)shape.stride;
    uint64_t half = UINT64_C(1) << (bits - 1), span = step * (rule->layout->row_lanes - 1);
    if (step >= half / LANES) return false;
    if (shape.stride > 0 && low_bits(~shape.zeros, bits) < half - span) return true;
    // Narrow values wrap in the ordinary induction of a program.
    if (bits < 32) return false;
    *rule->guard = (struct wrap_guard){true, is_signed, source, bits};
    return true;
}

static struct shape widened(const struct rule *rule, unsigned source, unsigned from, unsigned to,
                            bool is_signed) {
    struct shape shape = rule->sources[source];
    if (shape.kind == SHAPE_VARYING) return VARYING_SHAPE;
    if (shape_is_constant(shape))
        return constant(
            is_signed ? (uint64_t)sign_extend(shape.ones, from) : low_bits(shape.ones, from), to);
    if (to <= from)
        return (struct shape){shape.kind, sign_extend((uint64_t)shape.stride, to),
                              shape.zeros | above(to), low_bits(shape.ones, to), shape.limit};
    if (!require_no_wrap(rule, source, from, is_signed)) return VARYING_SHAPE;
    uint64_t largest = low_bits(~shape.zeros, from);
    bool may_be_negative =
        (largest >> (from - 1) && is_signed) || (shape.stride && rule->guard->needed);
    // A base whose own lane is off may differ from its source by a multiple of 2^from.
    unsigned aligned = (unsigned)min_u64(alignment(shape), shape.stride ? from : to);
    return bounded(shape.kind, (uint64_t)shape.stride, aligned,
                   may_be_negative ? to : bit_length(largest), to);
}

static struct shape multiplied(const struct rule *rule, bool adds) {
    struct shape a = rule->sources[0], b = rule->sources[1];
    unsigned bits = rule->bits;
    if (ptx_has(rule->form, PTX_MOD_WIDE)) {
        bits *= 2;
        a = widened(rule, 0, rule->bits, bits, rule->is_signed);
        b = widened(rule, 1, rule->bits, bits, rule->is_signed);
    } else if (!ptx_has(rule->form, PTX_MOD_LO)) {
        return VARYING_SHAPE;
    }
    return adds ? sum(product(a, b, bits), rule->sources[2], bits) : product(a, b, bits);
}

static struct shape shifted_right(const struct rule *rule) {
    struct shape a = rule->sources[0], count = rule->sources[1];
    if (!shape_is_constant(count) || count.ones >= rule->bits) return VARYING_SHAPE;
    unsigned by = (unsigned)count.ones;
    uint64_t lanes = lane_bits(rule->layout, a);
    bool may_be_negative = rule->is_signed && !(a.zeros >> (rule->bits - 1) & 1);
    struct shape result = {a.kind, a.stride >> by, ~(~a.zeros >> by), a.ones >> by, 0};
    if (a.stride && !(lanes && lanes >> (rule->bits - 1) == 0 &&
                      (lanes >> by == 0 || low_bits(lanes, by) == 0))) {
        // Only the pair of shifts that sign-extends a 32-bit index is worth a guard.
        if (rule->bits < 64 || !rule->is_signed || low_bits((uint64_t)a.stride, by) ||
            !require_no_wrap(rule, 0, rule->bits, true))
            return VARYING_SHAPE;
    }
    if (may_be_negative) result.zeros &= ~above(rule->bits - by) | above(rule->bits);
    return result;
}

static struct shape bitwise(const struct rule *rule) {
    struct shape a = rule->sources[rule->sources[1].stride != 0];
    struct shape b = rule->sources[rule->sources[1].stride == 0];
    enum ptx_opcode opcode = rule->form->opcode;
    struct shape result = {wider_kind(a, b), a.stride, a.zeros & b.zeros, 0, 0};
    if (opcode == PTX_OP_AND) result.zeros = a.zeros | b.zeros, result.ones = a.ones & b.ones;
    if (opcode == PTX_OP_OR) result.ones = a.ones | b.ones;
    if (!a.stride) return result;
    uint64_t lanes = lane_bits(rule->layout, a);
    if (b.stride || !lanes || lanes >> (rule->bits - 1)) return VARYING_SHAPE;
    bool clear = (b.zeros & lanes) == lanes, set = (b.ones & lanes) == lanes;
    if (opcode == PTX_OP_AND && clear) result.stride = 0;
    return clear || (opcode == PTX_OP_AND && set) ? result : VARYING_SHAPE;
}

bool instruction_is_plain_integer(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (instruction->result_count != 1 || !type_is_whole(form->types[0]) ||
        ptx_has(form, PTX_MOD_SAT) || ptx_has(form, PTX_MOD_PACK))
        return false;
    unsigned bits = ptx_type_bits(form->types[0]) << ptx_has(form, PTX_MOD_WIDE);
    return instruction->results[0].bits == bits &&
           (form->opcode != PTX_OP_CVT || type_is_whole(form->types[1]));
}

bool shape_may_need_guard(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (!instruction_is_plain_integer(instruction) || instruction->results[0].bits != 64)
        return false;
    return ptx_has(form, PTX_MOD_WIDE) ||
           (form->opcode == PTX_OP_SHR && ptx_type_is_signed(form->types[0])) ||
           (form->opcode == PTX_OP_CVT && ptx_type_bits(form->types[1]) == 32);
}

static struct shape integer_result(const struct rule *rule) {
    const struct shape *sources = rule->sources;
    unsigned bits = rule->bits;
    switch (rule->form->opcode) {
    case PTX_OP_ADD: return sum(sources[0], sources[1], bits);
    case PTX_OP_SUB: return sum(sources[0], negation(sources[1], bits), bits);
    case PTX_OP_NEG: return negation(sources[0], bits);
    case PTX_OP_NOT: return shape_plus_offset(negation(sources[0], bits), -1, bits);
    case PTX_OP_MUL: return multiplied(rule, false);
    case PTX_OP_MAD: return multiplied(rule, true);
    case PTX_OP_SHR: return shifted_right(rule);
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: return bitwise(rule);
    case PTX_OP_SHL:
        if (!shape_is_constant(sources[1]) || sources[1].ones >= bits) return VARYING_SHAPE;
        return product(sources[0], constant(UINT64_C(1) << sources[1].ones, bits), bits);
    case PTX_OP_SELP:
        if (sources[2].kind == SHAPE_ROW_BASES) return VARYING_SHAPE;
        return shape_join(sources[0], sources[1]);
    case PTX_OP_CVT:
        return widened(rule, 0, ptx_type_bits(rule->form->types[1]), bits,
                       ptx_type_is_signed(rule->form->types[1]));
    default: return VARYING_SHAPE;
    }
}

static struct shape pure_result(const struct warp_layout *layout,
                                const struct ptx_instruction *instruction,
                                const struct shape *sources, struct wrap_guard *guard) {
    const struct ptx_form *form = &instruction->form;
    enum shape_kind kind = SHAPE_ONE_BASE;
    bool strided = false;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        if (sources[i].kind > kind) kind = sources[i].kind;
        strided |= sources[i].stride != 0;
    }
    if (kind == SHAPE_VARYING) return VARYING_SHAPE;
    if (form->opcode == PTX_OP_MOV && instruction->result_count == 1 &&
        instruction->source_count == 1 &&
        instruction->results[0].bits == instruction->sources[0].bits)
        return sources[0];
    struct shape result = VARYING_SHAPE;
    if (instruction_is_plain_integer(instruction)) {
        struct rule rule = {layout,
                            form,
                            sources,
                            ptx_type_bits(form->types[0]),
                            ptx_type_is_signed(form->types[0]),
                            guard};
        result = integer_result(&rule);
    }
    if (result.kind == SHAPE_VARYING) {
        guard->needed = false;
        return strided ? VARYING_SHAPE : (struct shape){.kind = kind};
    }
    result.kind = kind;
    return result;
}

bool shape_allows_inline_access(const struct kernel *kernel, const struct warp_layout *layout,
                                const struct ptx_instruction *access, struct shape address) {
    enum ptx_space space = access->form.space;
    if (!layout->block[0] || address.kind == SHAPE_VARYING) return false;
    if (space == PTX_GENERIC && kernel->has_windows) return false;
    if (space != PTX_SHARED && form_is_strong(&access->form)) return false;
    if (space == PTX_LOCAL) return shape_is_uniform(address);
    return address.stride >= -NEAR_BYTES / LANES && address.stride <= NEAR_BYTES / LANES;
}

// A shuffle from one fixed lane of the whole warp.
static bool is_broadcast(const struct ptx_instruction *shuffle, const struct shape *sources) {
    return ptx_has(&shuffle->form, PTX_MOD_IDX) && shape_is_uniform(sources[1]) &&
           shape_is_constant(sources[2]) && sources[2].ones == LANES - 1;
}

struct shape shape_of_results(const struct kernel *kernel, const struct warp_layout *layout,
                              const struct ptx_instruction *instruction,
                              const struct shape *sources, struct wrap_guard *guard) {
    const struct shape uniform = {.kind = SHAPE_ONE_BASE};
    *guard = (struct wrap_guard){0};
    if (ptx_class_of(&instruction->form) == PTX_CLASS_PURE)
        return pure_result(layout, instruction, sources, guard);
    if (!layout->block[0]) return VARYING_SHAPE;
    switch (instruction->form.opcode) {
    case PTX_OP_LD:
        // The engine gives a guarded load only to the lanes that pass.
        if (instruction->form.space == PTX_LOCAL || sources[0].stride ||
            ptx_has(&instruction->form, PTX_MOD_GUARDED) ||
            !shape_allows_inline_access(kernel, layout, instruction, sources[0]))
            return VARYING_SHAPE;
        return (struct shape){.kind = sources[0].kind};
    case PTX_OP_SHFL: return is_broadcast(instruction, sources) ? uniform : VARYING_SHAPE;
    case PTX_OP_VOTE:
    case PTX_OP_REDUX:
        return instruction->source_count == 1 || shape_is_uniform(sources[1]) ? uniform
                                                                              : VARYING_SHAPE;
    case PTX_OP_ACTIVEMASK:
    case PTX_OP_CLOCK:
    case PTX_OP_TALLY: return uniform;
    default: return VARYING_SHAPE;
    }
}
