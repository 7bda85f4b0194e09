// Blocks run in their order, each once all paths into it have arrived. A path carries a weight: the
// product, over its branches, of the condition's digest or of one minus that. Paths that part and
// meet again add up to the weight that they started with.
#include "equivalence/walk.h"

enum { MAX_SOURCES = 16 };
#define VARIABLE_ADDRESSES (UINT64_C(1) << 60)

struct walk_block {
    bool waiting;
    bool side_entry; // it is a way into a loop other than the loop's header
    uint64_t weight;
    struct term *slots; // the live registers of the paths that are waiting
    // Of a loop's header:
    bool nested;
    uint64_t entry_weight;
    uint32_t last_exit;
    struct bitset written; // slots
};

static const struct kernel *kernel_of(const struct walk *walk) {
    return walk->equivalence->facts->kernel;
}

static void describe_loop(struct walk *walk, uint32_t header) {
    const struct kernel *kernel = kernel_of(walk);
    struct bitset written = bitset_create(&walk->arena, kernel->slotted.count);
    for (uint32_t b = header; b <= kernel->blocks.items[header]->loop_end; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        walk->blocks[b].nested |= b != header;
        FOR_EACH_ITEM (from, &block->predecessors)
            walk->blocks[b].side_entry |= b != header && *from < header;
        FOR_EACH_ITEM (instruction, &block->instructions)
            for (uint32_t i = 0; i < instruction->result_count; i++) {
                const struct ptx_operand *result = &instruction->results[i];
                if (result->kind != PTX_REGISTER) continue;
                uint32_t slot = kernel->registers.items[result->index].slot;
                if (slot != NO_REGISTER) bitset_add(written, slot);
            }
    }
    walk->blocks[header].written = written;
}

void walk_begin(struct walk *walk, const struct shape_equivalence *equivalence, unsigned axis) {
    const struct kernel *kernel = equivalence->facts->kernel;
    *walk = (struct walk){.equivalence = equivalence, .axis = axis};
    walk->values = ARENA_NEW(&walk->arena, struct term, kernel->registers.count);
    walk->blocks = ARENA_NEW(&walk->arena, struct walk_block, kernel->blocks.count);
    for (uint32_t b = 0; b < kernel->blocks.count; b++)
        if (kernel->blocks.items[b]->loop_end != NO_BLOCK) describe_loop(walk, b);
}

void walk_end(struct walk *walk) {
    arena_release(&walk->arena);
}

static struct term below(uint32_t special, uint64_t limit) {
    return term_between(mix(special, 0), false, (struct value_range){0, limit - 1});
}

// Where only the global index and the extent matter, let every block be one thread long.
static struct term read_special(const struct walk *walk, uint32_t special) {
    const struct shape_equivalence *equivalence = walk->equivalence;
    unsigned axis = special_axis(special);
    bool fixed = equivalence->axes[axis] == AXIS_FIXED,
         strided = equivalence->axes[axis] == AXIS_STRIDED;
    uint64_t extent = shape_extent(&equivalence->original, axis);
    switch (special_part(special)) {
    case PART_THREAD: return below(special, fixed ? equivalence->original.block[axis] : 1);
    case PART_BLOCK_LENGTH: return term_constant(fixed ? equivalence->original.block[axis] : 1);
    case PART_BLOCK:
        if (axis == walk->axis)
            return (struct term){.slope = 1, .base = (int64_t)walk->offset, .bounded = true};
        if (fixed) return below(special, equivalence->original.grid[axis]);
        if (equivalence->axes[axis] == AXIS_EXACT) return below(special, extent);
        return below(special, strided ? MAX_EXTENT : extent + MAX_EXTRA_THREADS);
    default:
        if (axis == walk->axis) return term_constant((int64_t)walk->extent);
        if (fixed) return term_constant(equivalence->original.grid[axis]);
        return strided ? below(special, MAX_EXTENT + 1) : term_constant((int64_t)extent);
    }
}

static struct term read_operand(const struct walk *walk, const struct ptx_operand *operand) {
    struct term value;
    uint64_t bits = (uint64_t)operand->value;
    switch (operand->kind) {
    case PTX_REGISTER: value = walk->values[operand->index]; break;
    case PTX_SPECIAL: value = read_special(walk, operand->index); break;
    case PTX_VARIABLE:
        // Like an allocation of its own, far from any other.
        value = term_constant((int64_t)(VARIABLE_ADDRESSES + ((uint64_t)operand->index << 40)));
        if (kernel_of(walk)->variables.items[operand->index].space != PTX_GLOBAL)
            value = term_unknown(mix(PTX_VARIABLE, operand->index), false);
        break;
    case PTX_ARGUMENT:
        bits = 0;
        memcpy(&bits, walk->equivalence->arguments + operand->index, operand->bits / 8);
        value = term_constant(sign_extend(bits, operand->bits));
        break;
    default:
        if (operand->bits == 1) return term_constant((bits != 0) != operand->negated);
        return term_constant(sign_extend(bits, operand->bits ? operand->bits : 64));
    }
    if (operand->value) value = term_add(value, term_constant(operand->value));
    return operand->negated ? term_negate(value) : value;
}

// Returns whether what a load gives may change from index to index.
static bool note_effect(struct walk *walk, const struct ptx_instruction *instruction,
                        struct term address, uint64_t digest) {
    const struct ptx_form *form = &instruction->form;
    bool is_access = ptx_class_of(form) == PTX_CLASS_MEMORY;
    if (is_access && walk->lists_accesses && space_may_be_global(form->space))
        LIST_PUSH(&walk->arena, &walk->accesses,
                  (struct walk_access){address, access_bytes(form), form->opcode});
    // Compilers move such loads out of loops, and ahead of guards.
    if (form->opcode == PTX_OP_LD && form->space != PTX_LOCAL && !term_varies(address)) {
        walk->acts |= space_may_be_global(form->space) && !term_is_constant(address);
        return false;
    }
    walk->trace = mix(walk->trace, digest);
    walk->acts |= !is_access || form->space != PTX_LOCAL || term_varies(address);
    return true;
}

static void execute(struct walk *walk, const struct ptx_instruction *instruction, uint64_t weight) {
    struct term sources[MAX_SOURCES], result;
    uint64_t form[3] = {0};
    _Static_assert(sizeof form >= sizeof instruction->form, "a form is up to three words");
    memcpy(form, &instruction->form, sizeof instruction->form);
    uint64_t name = mix(mix(form[0], form[1]), form[2]);
    bool varies = false;
    sources[0] = term_constant(0);
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        struct term source = read_operand(walk, &instruction->sources[i]);
        if (i < MAX_SOURCES) sources[i] = source;
        name = mix(name + instruction->sources[i].selector, term_digest(source));
        varies |= term_varies(source);
    }
    bool computed = false;
    if (ptx_class_of(&instruction->form) == PTX_CLASS_PURE) {
        computed = instruction->source_count <= MAX_SOURCES &&
                   term_compute(instruction, sources, walk->indices, name, &result);
    } else if (note_effect(walk, instruction, sources[0], mix(name, weight))) {
        name = walk->trace;
        varies = true;
    }
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            walk->values[instruction->results[i].index] =
                computed ? result : term_unknown(mix(name, i), varies);
}

// Leaves the current path waiting at a block, merged with any that wait there already.
static void send(struct walk *walk, uint32_t target, uint64_t weight) {
    const struct kernel *kernel = kernel_of(walk);
    struct walk_block *block = &walk->blocks[target];
    if (block_only_exits(kernel->blocks.items[target])) return;
    if (!block->slots)
        block->slots = ARENA_NEW(&walk->arena, struct term, kernel->slotted.count + 1);
    FOR_EACH_BIT (slot, kernel->blocks.items[target]->live_in) {
        struct term value = walk->values[kernel->slotted.items[slot]], *kept = &block->slots[slot];
        uint64_t new_digest = term_digest(value), old_digest = term_digest(*kept);
        if (!block->waiting)
            *kept = value;
        else if (new_digest != old_digest)
            *kept = term_unknown(mix(weight, new_digest) + mix(block->weight, old_digest), true);
    }
    block->weight = block->waiting ? block->weight + weight : weight;
    walk->waiting_count += !block->waiting;
    block->waiting = true;
}

static uint64_t resume(struct walk *walk, uint32_t b) {
    const struct kernel *kernel = kernel_of(walk);
    struct walk_block *block = &walk->blocks[b];
    FOR_EACH_BIT (slot, kernel->blocks.items[b]->live_in)
        walk->values[kernel->slotted.items[slot]] = block->slots[slot];
    block->waiting = false;
    walk->waiting_count--;
    return block->weight;
}

static bool is_repeated(const struct walk *walk, uint32_t header) {
    return walk->repeats_loops && !walk->blocks[header].nested;
}

// Makes what a loop carries stand for its value in any turn. A pointer keeps its base.
static void forget_carried(struct walk *walk, uint32_t header) {
    const struct kernel *kernel = kernel_of(walk);
    FOR_EACH_BIT (slot, walk->blocks[header].written) {
        struct term *value = &walk->values[kernel->slotted.items[slot]];
        int64_t base = value->base;
        *value = term_unknown(mix(mix(walk->trace, slot), term_digest(*value)), true);
        value->base = base;
    }
}

// The trace takes in how one turn leads to the next. The path itself leaves the loop in the end.
static void close_turn(struct walk *walk, uint32_t header, uint64_t weight) {
    const struct kernel *kernel = kernel_of(walk);
    walk->trace = mix(walk->trace, weight);
    FOR_EACH_BIT (slot, walk->blocks[header].written)
        if (bitset_has(kernel->blocks.items[header]->live_in, slot))
            walk->trace = mix(walk->trace, term_digest(walk->values[kernel->slotted.items[slot]]));
    uint32_t exit = walk->blocks[header].last_exit;
    if (exit != NO_BLOCK && walk->blocks[exit].waiting) walk->blocks[exit].weight += weight;
}

static void go_forward(struct walk *walk, uint32_t from, uint32_t to, uint64_t weight) {
    struct basic_block **blocks = kernel_of(walk)->blocks.items;
    uint32_t loop = blocks[from]->loop;
    if (loop != NO_BLOCK && to > blocks[loop]->loop_end) walk->blocks[loop].last_exit = to;
    send(walk, to, weight);
}

// Sets `next` to the header of a loop that repeats now. False if only some threads would repeat it.
static bool leave_block(struct walk *walk, uint32_t b, uint64_t weight, uint32_t *next) {
    const struct basic_block *block = kernel_of(walk)->blocks.items[b];
    bool taken[2] = {block->terminator != END_EXIT, false};
    uint64_t weights[2] = {weight, 0};
    if (block->terminator == END_BRANCH) {
        struct term condition = read_operand(walk, &block->condition);
        taken[0] = !term_is_constant(condition) || condition.base;
        taken[1] = !term_is_constant(condition) || !condition.base;
        weights[0] = weight * term_digest(condition);
        weights[1] = weight - weights[0];
    }
    for (unsigned i = 0; i < 2; i++)
        if (taken[i] && block->successors[i] > b)
            go_forward(walk, b, block->successors[i], weights[i]);
    for (unsigned i = 0; i < 2; i++) {
        uint32_t header = block->successors[i];
        if (!taken[i] || header > b) continue;
        if (!is_repeated(walk, header))
            close_turn(walk, header, weights[i]);
        else if (weights[i] == walk->blocks[header].entry_weight)
            *next = header;
        else
            return false;
    }
    return true;
}

static bool run_blocks(struct walk *walk) {
    const struct kernel *kernel = kernel_of(walk);
    uint64_t weight = 1;
    for (uint32_t b = 0;;) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (walk->blocks[b].side_entry) return false;
        if (block->loop_end != NO_BLOCK) {
            walk->blocks[b].entry_weight = weight;
            walk->blocks[b].last_exit = NO_BLOCK;
            if (!is_repeated(walk, b)) forget_carried(walk, b);
        }
        if (walk->steps_left <= block->instructions.count) return false;
        walk->steps_left -= block->instructions.count + 1;
        FOR_EACH_ITEM (instruction, &block->instructions) execute(walk, instruction, weight);
        if (walk->acts && !walk->repeats_loops) return true;

        uint32_t next = NO_BLOCK;
        if (!leave_block(walk, b, weight, &next)) return false;
        if (next != NO_BLOCK) {
            weight = walk->blocks[b = next].entry_weight;
            continue;
        }
        if (walk->waiting_count == 0) return true;
        while (!walk->blocks[b].waiting) b++;
        weight = resume(walk, b);
    }
}

bool walk_run(struct walk *walk) {
    walk->acts = false;
    bool finished = run_blocks(walk);
    for (uint32_t b = 0; walk->waiting_count > 0; b++) {
        walk->waiting_count -= walk->blocks[b].waiting;
        walk->blocks[b].waiting = false;
    }
    return finished;
}
