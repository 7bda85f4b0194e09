#include "passes/unwritten.h"
#include "ir/build.h"
#include "passes/idioms.h"
#include "passes/watches.h"

// A register that only arithmetic writes needs just a predicate, which is far cheaper.
enum shadow_kind { SHADOW_NONE, SHADOW_FLAG, SHADOW_BITS };

// How an instruction's results depend on the unwritten bits of its sources.
enum rule {
    RULE_CLEAN,      // not at all
    RULE_ARITHMETIC, // any bit spoils all
    RULE_COPY,       // a move or an integer conversion
    RULE_SELECT,
    RULE_REARRANGE, // the same instruction on the shadows of its leading sources
    RULE_MASK,      // and, or
    RULE_FLIP,      // xor, not
    RULE_LOAD,
    RULE_SHUFFLE,
    RULE_DIVIDE, // arithmetic, which a zero divisor spoils too
};

struct follower {
    struct kernel *kernel;
    struct builder builder;
    uint8_t *kinds;    // enum shadow_kind, by register of the program's
    uint32_t *shadows; // the register that holds each one's shadow
};

enum { MOST_OPERANDS = 20 }; // of a doubled load or store

static bool is_internal(const struct ptx_instruction *instruction) {
    return ptx_has(&instruction->form, PTX_MOD_INTERNAL);
}

static bool is_plain_integer_conversion(const struct ptx_instruction *convert) {
    const struct ptx_form *form = &convert->form;
    return !ptx_type_is_float(form->types[0]) && !ptx_type_is_float(form->types[1]) &&
           !ptx_has(form, PTX_MOD_SAT) && convert->source_count == 1;
}

static enum rule rule_of(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    switch (form->opcode) {
    case PTX_OP_LD:
    case PTX_OP_LDU:
        return is_internal(instruction) || form->space == PTX_PARAM || form->space == PTX_CONST
                   ? RULE_CLEAN
                   : RULE_LOAD;
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_SULD: return RULE_LOAD;
    case PTX_OP_SHFL: return RULE_SHUFFLE;
    case PTX_OP_MOV:
        return instruction->result_count + instruction->source_count == 2 ? RULE_COPY
                                                                          : RULE_REARRANGE;
    case PTX_OP_CVT: return is_plain_integer_conversion(instruction) ? RULE_COPY : RULE_ARITHMETIC;
    case PTX_OP_SELP: return RULE_SELECT;
    case PTX_OP_DIV:
    case PTX_OP_REM: {
        const struct ptx_operand *divisor = &instruction->sources[1];
        bool may_be_zero = divisor->kind != PTX_IMMEDIATE || !divisor->value;
        return may_be_zero && type_is_whole(form->types[0]) ? RULE_DIVIDE : RULE_ARITHMETIC;
    }
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_SHF:
    case PTX_OP_BFE:
    case PTX_OP_BFI:
    case PTX_OP_PRMT:
    case PTX_OP_SZEXT: return RULE_REARRANGE;
    case PTX_OP_AND:
    case PTX_OP_OR: return RULE_MASK;
    case PTX_OP_XOR:
    case PTX_OP_NOT: return RULE_FLIP;
    // Only the lane that gave such bits is charged with the result.
    case PTX_OP_VOTE:
    case PTX_OP_MATCH:
    case PTX_OP_REDUX: return RULE_ARITHMETIC;
    default: return ptx_class_of(form) == PTX_CLASS_PURE ? RULE_ARITHMETIC : RULE_CLEAN;
    }
}

// How many of a rearranging instruction's sources are data; the rest say where the bits go.
static uint32_t data_sources(const struct ptx_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_MOV: return instruction->source_count;
    case PTX_OP_SHF:
    case PTX_OP_BFI:
    case PTX_OP_PRMT: return 2;
    default: return 1;
    }
}

static enum shadow_kind kind_of(const struct follower *follower, struct ptx_operand operand) {
    return operand.kind == PTX_REGISTER ? follower->kinds[operand.index] : SHADOW_NONE;
}

static enum shadow_kind widest_kind(const struct follower *follower,
                                    const struct ptx_operand *operands, uint32_t count) {
    enum shadow_kind kind = SHADOW_NONE;
    for (uint32_t i = 0; i < count; i++) kind = max_u64(kind, kind_of(follower, operands[i]));
    return kind;
}

static enum shadow_kind kind_produced(const struct follower *follower,
                                      const struct ptx_instruction *instruction, uint32_t result) {
    enum shadow_kind given = widest_kind(follower, instruction->sources, instruction->source_count);
    enum shadow_kind kind = given;
    switch (rule_of(instruction)) {
    case RULE_CLEAN: return SHADOW_NONE;
    case RULE_LOAD: return SHADOW_BITS;
    case RULE_DIVIDE: return SHADOW_FLAG;
    case RULE_SHUFFLE: return result == 0 ? SHADOW_BITS : SHADOW_NONE;
    case RULE_ARITHMETIC: return min_u64(given, SHADOW_FLAG);
    case RULE_REARRANGE:
    case RULE_MASK: kind = given ? SHADOW_BITS : SHADOW_NONE; break;
    default: break;
    }
    return instruction->results[result].bits == 1 ? min_u64(kind, SHADOW_FLAG) : kind;
}

static bool spread_kinds(struct follower *follower, const struct ptx_instruction *instruction) {
    bool changed = false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != PTX_REGISTER) continue;
        uint8_t *kind = &follower->kinds[instruction->results[i].index];
        enum shadow_kind produced = kind_produced(follower, instruction, i);
        changed |= produced > *kind;
        *kind = (uint8_t)max_u64(*kind, produced);
    }
    return changed;
}

static void add_shadow_registers(struct follower *follower) {
    struct kernel *kernel = follower->kernel;
    size_t count = kernel->registers.count;
    follower->kinds = ARENA_NEW(&kernel->arena, uint8_t, count);
    follower->shadows = ARENA_NEW(&kernel->arena, uint32_t, count);
    FOR_EACH_ITEM (reg, &kernel->slotted)
        if (block_needs(kernel, 0, *reg))
            follower->kinds[*reg] =
                kernel->registers.items[*reg].bits > 1 ? SHADOW_BITS : SHADOW_FLAG;
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_ITEM (block, &kernel->blocks)
            FOR_EACH_ITEM (instruction, &(*block)->instructions)
                changed |= spread_kinds(follower, instruction);
    }
    for (size_t reg = 0; reg < count; reg++) {
        if (!follower->kinds[reg]) continue;
        unsigned bits = follower->kinds[reg] == SHADOW_BITS ? kernel->registers.items[reg].bits : 1;
        follower->shadows[reg] = kernel_add_register(kernel, bits).index;
    }
}

// A shadow is a register of the value's width, a predicate, or an immediate zero.
static bool is_clean(struct ptx_operand shadow) {
    return shadow.kind == PTX_IMMEDIATE;
}

static struct ptx_operand shadow_of(const struct follower *follower, struct ptx_operand operand) {
    if (!kind_of(follower, operand)) return immediate_operand(operand.bits, 0);
    return register_operand(follower->kernel, follower->shadows[operand.index]);
}

static struct ptx_operand choose(struct follower *follower, struct ptx_operand condition,
                                 struct ptx_operand taken, struct ptx_operand otherwise) {
    struct ptx_operand result = kernel_add_register(follower->kernel, taken.bits);
    struct ptx_form form = {.opcode = PTX_OP_SELP, .types = {bits_type(taken.bits)}};
    build_instruction(&follower->builder, form, &result, 1,
                      (struct ptx_operand[]){taken, otherwise, condition}, 3);
    return result;
}

// Between a predicate and bits.
static struct ptx_operand with_width(struct follower *follower, struct ptx_operand shadow,
                                     unsigned bits) {
    if (is_clean(shadow)) return immediate_operand(bits, 0);
    if (shadow.bits == bits) return shadow;
    if (bits == 1)
        return build_compare(&follower->builder, PTX_MOD_NE, shadow,
                             immediate_operand(shadow.bits, 0));
    return choose(follower, shadow, immediate_operand(bits, UNWRITTEN_COMPUTED),
                  immediate_operand(bits, 0));
}

static struct ptx_operand bits_of(struct follower *follower, struct ptx_operand operand) {
    return with_width(follower, shadow_of(follower, operand), operand.bits);
}

static struct ptx_operand either(struct follower *follower, struct ptx_operand a,
                                 struct ptx_operand b) {
    if (is_clean(a) || is_clean(b)) return is_clean(a) ? b : a;
    return build_value(&follower->builder, PTX_OP_OR, a, b);
}

static struct ptx_operand masked(struct follower *follower, struct ptx_operand shadow,
                                 struct ptx_operand mask) {
    return is_clean(shadow) ? shadow : build_value(&follower->builder, PTX_OP_AND, shadow, mask);
}

static struct ptx_operand as_computed(struct follower *follower, struct ptx_operand shadow) {
    if (shadow.bits == 1) return shadow;
    return masked(follower, shadow, immediate_operand(shadow.bits, UNWRITTEN_COMPUTED));
}

// A predicate: whether any of the operands has an unwritten bit.
static struct ptx_operand any_of(struct follower *follower, const struct ptx_operand *operands,
                                 uint32_t count) {
    struct ptx_operand any = immediate_operand(1, 0);
    for (uint32_t i = 0; i < count; i++)
        any = either(follower, any, with_width(follower, shadow_of(follower, operands[i]), 1));
    return any;
}

static struct ptx_operand spoil_if(struct follower *follower, struct ptx_operand flag,
                                   struct ptx_operand shadow) {
    return either(follower, shadow, with_width(follower, flag, shadow.bits));
}

static void assign(struct follower *follower, struct ptx_operand result,
                   struct ptx_operand shadow) {
    if (!kind_of(follower, result)) return;
    struct ptx_operand target = shadow_of(follower, result);
    build_move(&follower->builder, target, with_width(follower, shadow, target.bits), false);
}

static void assign_all(struct follower *follower, const struct ptx_instruction *instruction,
                       struct ptx_operand shadow) {
    for (uint32_t i = 0; i < instruction->result_count; i++)
        assign(follower, instruction->results[i], shadow);
}

static void check_use(struct follower *follower, const struct ptx_operand *operands, uint32_t count,
                      enum unwritten_use use) {
    struct ptx_operand any = any_of(follower, operands, count), reason = immediate_operand(32, use);
    if (is_clean(any)) return;
    build_watch(&follower->builder, WATCH_USE, PTX_PRED, any, &reason, 1);
}

static void keep(struct follower *follower, const struct ptx_instruction *instruction) {
    LIST_PUSH(&follower->kernel->arena, follower->builder.list, *instruction);
}

// The same instruction with operands of its own, added to the list.
static struct ptx_instruction *repeat(struct follower *follower,
                                      const struct ptx_instruction *instruction) {
    struct arena *arena = &follower->kernel->arena;
    struct ptx_instruction copy = *instruction;
    copy.results = arena_copy(arena, copy.results, copy.result_count, sizeof *copy.results);
    copy.sources = arena_copy(arena, copy.sources, copy.source_count, sizeof *copy.sources);
    keep(follower, &copy);
    return &follower->builder.list->items[follower->builder.list->count - 1];
}

static void replace(struct ptx_operand *operand, struct ptx_operand with) {
    with.group = operand->group;
    *operand = with;
}

// A shift by other than whole bytes multiplies or divides; by whole bytes, it packs.
static bool shifts_to_compute(const struct ptx_instruction *instruction) {
    if (instruction->form.opcode != PTX_OP_SHL && instruction->form.opcode != PTX_OP_SHR)
        return false;
    return instruction->sources[1].kind != PTX_IMMEDIATE || instruction->sources[1].value % 8;
}

static void follow_rearrangement(struct follower *follower,
                                 const struct ptx_instruction *instruction) {
    uint32_t data = data_sources(instruction);
    struct ptx_operand shadows[MOST_OPERANDS];
    for (uint32_t i = 0; i < data; i++) shadows[i] = bits_of(follower, instruction->sources[i]);
    struct ptx_operand steered =
        any_of(follower, instruction->sources + data, instruction->source_count - data);

    struct ptx_instruction *copy = repeat(follower, instruction);
    for (uint32_t i = 0; i < data; i++) replace(&copy->sources[i], shadows[i]);
    for (uint32_t i = 0; i < copy->result_count; i++) {
        shadows[i] = kernel_add_register(follower->kernel, copy->results[i].bits);
        replace(&copy->results[i], shadows[i]);
    }
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (shifts_to_compute(instruction)) shadows[i] = as_computed(follower, shadows[i]);
        assign(follower, instruction->results[i], spoil_if(follower, steered, shadows[i]));
    }
}

static void follow_copy(struct follower *follower, const struct ptx_instruction *instruction) {
    struct ptx_operand from = instruction->sources[0];
    if (instruction->form.opcode == PTX_OP_CVT && kind_of(follower, from) == SHADOW_BITS)
        follow_rearrangement(follower, instruction);
    else
        assign(follower, instruction->results[0], shadow_of(follower, from));
}

static struct ptx_operand inverse(struct follower *follower, struct ptx_operand value) {
    if (value.kind == PTX_IMMEDIATE)
        return immediate_operand(value.bits, value.negated ? value.value : ~value.value);
    if (value.bits > 1)
        return build_value(&follower->builder, PTX_OP_XOR, value,
                           immediate_operand(value.bits, UINT64_MAX));
    value.negated = !value.negated;
    return value;
}

static void follow_selection(struct follower *follower, const struct ptx_instruction *instruction) {
    const struct ptx_operand *sources = instruction->sources;
    unsigned bits = widest_kind(follower, sources, 2) == SHADOW_BITS ? sources[0].bits : 1;
    struct ptx_operand taken = with_width(follower, shadow_of(follower, sources[0]), bits);
    struct ptx_operand otherwise = with_width(follower, shadow_of(follower, sources[1]), bits);
    struct ptx_operand chosen =
        bits > 1 ? choose(follower, sources[2], taken, otherwise)
                 : either(follower, masked(follower, taken, sources[2]),
                          masked(follower, otherwise, inverse(follower, sources[2])));
    assign(follower, instruction->results[0],
           spoil_if(follower, shadow_of(follower, sources[2]), chosen));
}

// A written zero decides an `and`, and a written one an `or`, whatever the other side holds.
static void follow_mask(struct follower *follower, const struct ptx_instruction *instruction) {
    const struct ptx_operand *sources = instruction->sources;
    struct ptx_operand shadows[] = {bits_of(follower, sources[0]), bits_of(follower, sources[1])};
    struct ptx_operand result = immediate_operand(sources[0].bits, 0);
    for (int side = 0; side < 2; side++) {
        if (is_clean(shadows[side])) continue;
        struct ptx_operand passes = sources[!side];
        if (instruction->form.opcode == PTX_OP_OR) passes = inverse(follower, passes);
        if (!is_clean(shadows[!side]))
            passes = build_value(&follower->builder, PTX_OP_OR, passes, shadows[!side]);
        result = either(follower, result, masked(follower, shadows[side], passes));
    }
    assign(follower, instruction->results[0], result);
}

static void follow_flip(struct follower *follower, const struct ptx_instruction *instruction) {
    bool flags =
        widest_kind(follower, instruction->sources, instruction->source_count) < SHADOW_BITS;
    struct ptx_operand any = immediate_operand(1, 0);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        any = either(follower, any,
                     flags ? shadow_of(follower, instruction->sources[i])
                           : bits_of(follower, instruction->sources[i]));
    assign(follower, instruction->results[0], as_computed(follower, any));
}

// nvcc does arithmetic on bytes in 16-bit registers, whose upper half may be padding.
static void follow_arithmetic(struct follower *follower,
                              const struct ptx_instruction *instruction) {
    enum ptx_type type = instruction->form.types[0];
    bool on_bytes = (type == PTX_S16 || type == PTX_U16) && instruction->form.opcode != PTX_OP_CVT;
    struct ptx_operand any = immediate_operand(1, 0);
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        struct ptx_operand shadow = shadow_of(follower, instruction->sources[i]);
        if (on_bytes && shadow.bits == 16)
            shadow = masked(follower, shadow, immediate_operand(16, UINT8_MAX));
        any = either(follower, any, with_width(follower, shadow, 1));
    }
    assign_all(follower, instruction, any);
}

static void follow_division(struct follower *follower, const struct ptx_instruction *instruction) {
    struct ptx_operand divisor = instruction->sources[1];
    struct ptx_operand is_zero =
        build_compare(&follower->builder, PTX_MOD_EQ, divisor, immediate_operand(divisor.bits, 0));
    struct ptx_operand spoilt = any_of(follower, instruction->sources, 2), is_news = is_zero;
    if (!is_clean(spoilt)) is_news = masked(follower, is_zero, inverse(follower, spoilt));
    build_watch(&follower->builder, WATCH_ZERO_DIVISOR, PTX_PRED, is_news, NULL, 0);
    assign_all(follower, instruction, either(follower, spoilt, is_zero));
}

static struct ptx_operand *doubled(struct follower *follower, const struct ptx_operand *operands,
                                   uint32_t count, uint32_t added) {
    struct ptx_operand *longer =
        ARENA_NEW(&follower->kernel->arena, struct ptx_operand, count + added);
    memcpy(longer, operands, count * sizeof *operands);
    memcpy(longer + count, operands + count - added, added * sizeof *operands);
    return longer;
}

static void follow_load(struct follower *follower, struct ptx_instruction load) {
    uint32_t count = load.result_count;
    if (widest_kind(follower, load.results, count)) {
        load.results = doubled(follower, load.results, count, count);
        load.result_count += count;
        for (uint32_t i = 0; i < count; i++)
            if (load.results[i].kind == PTX_REGISTER)
                replace(&load.results[count + i], shadow_of(follower, load.results[i]));
    }
    keep(follower, &load);
}

static void follow_store(struct follower *follower, struct ptx_instruction store, uint32_t count) {
    uint32_t first = store.source_count - count;
    if (widest_kind(follower, store.sources + first, count)) {
        store.sources = doubled(follower, store.sources, first + count, count);
        store.source_count += count;
        for (uint32_t i = first; i < first + count; i++)
            replace(&store.sources[count + i], bits_of(follower, store.sources[i]));
    }
    keep(follower, &store);
}

// A second shuffle moves the shadows. A lane whose source is absent gets zero from it, which the
// two `xor`s turn into the computed pattern: that value is undefined.
static void follow_shuffle(struct follower *follower, const struct ptx_instruction *instruction) {
    struct builder *builder = &follower->builder;
    struct ptx_operand pattern = immediate_operand(32, UNWRITTEN_COMPUTED);
    struct ptx_operand sources[MOST_OPERANDS];
    sources[0] =
        build_value(builder, PTX_OP_XOR, bits_of(follower, instruction->sources[0]), pattern);
    for (uint32_t i = 1; i < instruction->source_count; i++) {
        sources[i] = instruction->sources[i];
        if (sources[i].kind == PTX_REGISTER) sources[i] = build_resized(builder, sources[i], 32);
    }
    keep(follower, instruction);
    assign_all(follower, instruction, immediate_operand(1, 0));
    if (instruction->results[0].kind != PTX_REGISTER) return;

    struct ptx_form form = instruction->form;
    form_add_modifier(&form, PTX_MOD_INTERNAL);
    struct ptx_operand moved = kernel_add_register(follower->kernel, 32);
    build_instruction(builder, form, &moved, 1, sources, instruction->source_count);
    assign(follower, instruction->results[0], build_value(builder, PTX_OP_XOR, moved, pattern));
}

static void check_memory_operands(struct follower *follower,
                                  const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    check_use(follower, instruction->sources, 1, USE_ADDRESS);
    bool computes = (form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED) &&
                    !ptx_has(form, PTX_MOD_EXCH) && !ptx_has(form, PTX_MOD_CAS);
    if (computes)
        check_use(follower, instruction->sources + 1, instruction->source_count - 1, USE_OPERAND);
}

static void follow(struct follower *follower, const struct ptx_instruction *instruction) {
    if (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY && !is_internal(instruction)) {
        check_memory_operands(follower, instruction);
        if (instruction->form.opcode == PTX_OP_ST) {
            follow_store(follower, *instruction, instruction->source_count - 1);
            return;
        }
    }
    if (ptx_reaches_texels(&instruction->form)) {
        uint32_t values = instruction->result_count ? 0 : instruction->form.vector;
        uint32_t place = instruction->source_count - values;
        check_use(follower, instruction->sources, place, USE_ADDRESS);
        if (instruction->form.opcode == PTX_OP_SUST) {
            follow_store(follower, *instruction, values);
            return;
        }
        check_use(follower, instruction->sources + place, values, USE_OPERAND);
    }
    enum rule rule = rule_of(instruction);
    bool given = widest_kind(follower, instruction->sources, instruction->source_count);
    if (!given && rule != RULE_LOAD && rule != RULE_SHUFFLE && rule != RULE_DIVIDE)
        rule = RULE_CLEAN;
    // Shadows come first, since the instruction may overwrite a source that they depend on.
    switch (rule) {
    case RULE_LOAD: follow_load(follower, *instruction); return;
    case RULE_SHUFFLE: follow_shuffle(follower, instruction); return;
    case RULE_CLEAN: assign_all(follower, instruction, immediate_operand(1, 0)); break;
    case RULE_ARITHMETIC: follow_arithmetic(follower, instruction); break;
    case RULE_DIVIDE: follow_division(follower, instruction); break;
    case RULE_COPY: follow_copy(follower, instruction); break;
    case RULE_SELECT: follow_selection(follower, instruction); break;
    case RULE_REARRANGE: follow_rearrangement(follower, instruction); break;
    case RULE_MASK: follow_mask(follower, instruction); break;
    case RULE_FLIP: follow_flip(follower, instruction); break;
    }
    keep(follower, instruction);
}

// A register that is live at the entry is a variable that some path never sets.
static void spoil_unset_registers(struct follower *follower) {
    struct kernel *kernel = follower->kernel;
    FOR_EACH_ITEM (reg, &kernel->slotted) {
        if (!block_needs(kernel, 0, *reg)) continue;
        struct ptx_operand shadow = register_operand(kernel, follower->shadows[*reg]);
        build_move(&follower->builder, shadow, immediate_operand(shadow.bits, UINT64_MAX), false);
    }
}

void analysis_follow_unwritten(struct kernel *kernel) {
    analysis_mark_idioms(kernel);
    kernel_order(kernel);
    kernel_add_watches(kernel);
    kernel_find_liveness(kernel);
    struct follower follower = {.kernel = kernel};
    add_shadow_registers(&follower);
    FOR_EACH_ITEM (item, &kernel->blocks) {
        struct basic_block *block = *item;
        struct instruction_list old = block->instructions;
        block->instructions = (struct instruction_list){0};
        follower.builder = (struct builder){kernel, &block->instructions, block->position};
        if (item == kernel->blocks.items) spoil_unset_registers(&follower);
        FOR_EACH_ITEM (instruction, &old) {
            follower.builder =
                (struct builder){kernel, &block->instructions, instruction->position};
            follow(&follower, instruction);
        }
        follower.builder = (struct builder){kernel, &block->instructions, block->position};
        uint32_t count;
        const struct ptx_operand *sources = block_terminator_sources(block, &count);
        check_use(&follower, sources, count, USE_BRANCH);
    }
}
