// Decides, for each axis, whether a kernel sees its place only as blockIdx * blockDim + threadIdx.
//
// A compiler may spread that sum over many instructions, so integer arithmetic is followed as
// polynomials. They are compared by their values at random points of a prime field (Schwartz and
// Zippel): two that differ agree by chance about once in 2^50. The points are launches that give a
// thread the same global index, and any value that leaves the arithmetic must agree at them all.
#include "equivalence/parts.h"

#define PRIME UINT64_C(0x3f1d5a7c9b2e4d45)

// A launch, then for each axis one with another block and the same extent, then for each axis one
// with another grid.
enum { FIRST_OTHER_BLOCK = 1, FIRST_OTHER_GRID = 4, POINTS = 7 };

struct polynomial {
    uint64_t at[POINTS];
};

struct followed_register {
    uint32_t definitions;
    bool read_early; // before its definition, in the order of the blocks
    bool known;      // `value` holds at every read
    struct polynomial value;
};

struct follower {
    struct shape_facts *facts;
    struct followed_register *registers;
    struct polynomial parts[PART_COUNT][3];
    uint64_t unknowns;
    struct ptx_position position;
    bool read_unknown; // the current instruction did
};

static struct polynomial constant(uint64_t value) {
    struct polynomial result;
    for (unsigned i = 0; i < POINTS; i++) result.at[i] = value % PRIME;
    return result;
}

static struct polynomial multiply(struct polynomial a, struct polynomial b) {
    for (unsigned i = 0; i < POINTS; i++) a.at[i] = (unsigned __int128)a.at[i] * b.at[i] % PRIME;
    return a;
}

static struct polynomial add(struct polynomial a, struct polynomial b) {
    for (unsigned i = 0; i < POINTS; i++) a.at[i] = (a.at[i] + b.at[i]) % PRIME;
    return a;
}

static struct polynomial subtract(struct polynomial a, struct polynomial b) {
    return add(a, multiply(b, constant(PRIME - 1)));
}

static struct polynomial integer(int64_t value) {
    return value < 0 ? subtract(constant(0), constant(-(uint64_t)value))
                     : constant((uint64_t)value);
}

static bool same(struct polynomial a, struct polynomial b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

// Stands for a value that is the same under every shape.
static struct polynomial unknown(struct follower *follower) {
    return constant(mix(++follower->unknowns, 0));
}

static void choose_points(struct follower *follower, unsigned axis) {
    struct polynomial index = unknown(follower), block = unknown(follower);
    struct polynomial block_factor = constant(1), grid_factor = unknown(follower);
    unsigned other_block = FIRST_OTHER_BLOCK + axis;
    block.at[other_block] = unknown(follower).at[0];
    block_factor.at[other_block] = grid_factor.at[0];
    grid_factor.at[other_block] = 1;
    grid_factor.at[FIRST_OTHER_GRID + axis] = unknown(follower).at[0];

    struct polynomial length = multiply(unknown(follower), block_factor);
    follower->parts[PART_BLOCK][axis] = block;
    follower->parts[PART_BLOCK_LENGTH][axis] = length;
    follower->parts[PART_GRID_LENGTH][axis] = multiply(unknown(follower), grid_factor);
    follower->parts[PART_THREAD][axis] = subtract(index, multiply(block, length));
}

// The value matters to what the kernel does.
static void escape(struct follower *follower, struct polynomial value) {
    static const char *const ties[] = {
        "uses its place along x other than as blockIdx.x * blockDim.x + threadIdx.x",
        "uses its place along y other than as blockIdx.y * blockDim.y + threadIdx.y",
        "uses its place along z other than as blockIdx.z * blockDim.z + threadIdx.z",
    };
    struct shape_facts *facts = follower->facts;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (value.at[FIRST_OTHER_BLOCK + axis] != value.at[0] && !facts->axis_ties[axis].text)
            facts->axis_ties[axis] = reason_at(ties[axis], follower->position);
        facts->reads_extent[axis] |= value.at[FIRST_OTHER_GRID + axis] != value.at[0];
    }
}

static struct polynomial read_operand(struct follower *follower,
                                      const struct ptx_operand *operand) {
    if (operand->kind == PTX_IMMEDIATE)
        return integer(sign_extend((uint64_t)operand->value, operand->bits));
    if (operand->kind == PTX_SPECIAL && special_is_index(operand->index))
        return follower->parts[special_part(operand->index)][special_axis(operand->index)];
    if (operand->kind != PTX_REGISTER)
        return constant(
            mix(mix(operand->kind, operand->bits), mix(operand->index, (uint64_t)operand->value)));
    if (follower->registers[operand->index].known) return follower->registers[operand->index].value;
    follower->read_unknown = true;
    return unknown(follower);
}

// Whether it is below 2^31 in every launch that the proofs consider.
static bool is_small(const struct follower *follower, struct polynomial value) {
    for (unsigned axis = 0; axis < 3; axis++) {
        struct polynomial length = follower->parts[PART_BLOCK_LENGTH][axis];
        struct polynomial start = multiply(follower->parts[PART_BLOCK][axis], length);
        for (unsigned part = 0; part < PART_COUNT; part++)
            if (same(value, follower->parts[part][axis])) return true;
        if (same(value, start) || same(value, add(start, follower->parts[PART_THREAD][axis])) ||
            same(value, multiply(follower->parts[PART_GRID_LENGTH][axis], length)))
            return true;
    }
    return false;
}

// Widening is no part of the ring, unless the value cannot have wrapped.
static struct polynomial read_widened(struct follower *follower, const struct ptx_operand *operand,
                                      enum ptx_type type) {
    unsigned bits = ptx_type_bits(type);
    bool is_signed = ptx_type_is_signed(type);
    if (operand->kind == PTX_IMMEDIATE)
        return integer(is_signed ? sign_extend((uint64_t)operand->value, bits)
                                 : (int64_t)low_bits((uint64_t)operand->value, bits));
    struct polynomial value = read_operand(follower, operand);
    if (bits == 32 && is_small(follower, value)) return value;
    escape(follower, value);
    return constant(mix(value.at[0], type));
}

static struct polynomial product(struct follower *follower,
                                 const struct ptx_instruction *instruction) {
    const struct ptx_operand *sources = instruction->sources;
    enum ptx_type type = instruction->form.types[0];
    if (ptx_has(&instruction->form, PTX_MOD_WIDE))
        return multiply(read_widened(follower, &sources[0], type),
                        read_widened(follower, &sources[1], type));
    return multiply(read_operand(follower, &sources[0]), read_operand(follower, &sources[1]));
}

// False for anything but wrapping sums and products.
static bool compute(struct follower *follower, const struct ptx_instruction *instruction,
                    struct polynomial *result) {
    const struct ptx_form *form = &instruction->form;
    const struct ptx_operand *sources = instruction->sources;
    if (!instruction_is_plain(instruction) || ptx_has(form, PTX_MOD_HI) ||
        instruction->source_count == 0)
        return false;
    struct polynomial first = read_operand(follower, &sources[0]);
    switch (form->opcode) {
    case PTX_OP_MOV: *result = first; return instruction->source_count == 1;
    case PTX_OP_ADD: *result = add(first, read_operand(follower, &sources[1])); return true;
    case PTX_OP_SUB: *result = subtract(first, read_operand(follower, &sources[1])); return true;
    case PTX_OP_NEG: *result = subtract(integer(0), first); return true;
    case PTX_OP_NOT: *result = subtract(integer(-1), first); return true;
    case PTX_OP_MUL: *result = product(follower, instruction); return true;
    case PTX_OP_MAD:
        *result = add(product(follower, instruction), read_operand(follower, &sources[2]));
        return true;
    case PTX_OP_SHL:
        if (sources[1].kind != PTX_IMMEDIATE || (uint64_t)sources[1].value > 60) return false;
        *result = multiply(first, constant(UINT64_C(1) << sources[1].value));
        return true;
    case PTX_OP_CVT:
        if (!type_is_whole(form->types[1]) ||
            ptx_type_bits(form->types[0]) != instruction->results[0].bits)
            return false;
        *result = ptx_type_bits(form->types[0]) > ptx_type_bits(form->types[1])
                      ? read_widened(follower, &sources[0], form->types[1])
                      : first;
        return true;
    default: return false;
    }
}

// Compilers turn `start + thread == 0` into `start == -thread`.
static bool tests_equality(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return form->opcode == PTX_OP_SETP && type_is_whole(form->types[0]) &&
           (ptx_has(form, PTX_MOD_EQ) || ptx_has(form, PTX_MOD_NE));
}

static void follow(struct follower *follower, const struct ptx_instruction *instruction,
                   bool in_loop) {
    const struct ptx_operand *sources = instruction->sources;
    struct polynomial value;
    follower->position = instruction->position;
    follower->read_unknown = false;
    bool computed = compute(follower, instruction, &value);
    if (!computed && tests_equality(instruction))
        escape(follower,
               subtract(read_operand(follower, &sources[0]), read_operand(follower, &sources[1])));
    else if (!computed)
        for (uint32_t i = 0; i < instruction->source_count; i++)
            escape(follower, read_operand(follower, &sources[i]));

    // A register that takes several values in one thread gets a new unknown at every read.
    bool varies = in_loop && (!computed || follower->read_unknown);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != PTX_REGISTER) continue;
        struct followed_register *result = &follower->registers[instruction->results[i].index];
        result->known = result->definitions == 1 && !result->read_early && !varies;
        result->value = computed ? value : unknown(follower);
        if (!result->known) escape(follower, result->value);
    }
}

static void count_definitions(struct follower *follower,
                              const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        if (instruction->sources[i].kind != PTX_REGISTER) continue;
        struct followed_register *source = &follower->registers[instruction->sources[i].index];
        source->read_early |= source->definitions == 0;
    }
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            follower->registers[instruction->results[i].index].definitions++;
}

void find_index_uses(struct shape_facts *facts) {
    const struct kernel *kernel = facts->kernel;
    struct arena scratch = {0};
    struct follower follower = {
        .facts = facts,
        .registers = ARENA_NEW(&scratch, struct followed_register, kernel->registers.count),
    };
    for (unsigned axis = 0; axis < 3; axis++) choose_points(&follower, axis);
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            count_definitions(&follower, instruction);
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            follow(&follower, instruction, (*block)->loop != NO_BLOCK);
    arena_release(&scratch);
}
