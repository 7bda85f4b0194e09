// Keeps a place in global memory in a register, as for c[i] += a[k] * b[k].
//
// Within a basic block, a load takes what was last stored or loaded there, and a store goes if a
// later one hides it. A loop loads the place before its first turn, and stores it on each way out.
#include "passes/ssa/passes.h"

enum { FURTHEST = 200, MOST_PROMOTIONS = 32, DEEPEST_ADDRESS = 8 };

struct promotion {
    struct ssa_function *function;
    struct overlap_query query;
    struct ssa_block *header;
    const struct ssa_instruction *store; // one of those to the place
};

static bool is_candidate(const struct ssa_instruction *access) {
    if ((!ssa_is(access, PTX_OP_LD) && !ssa_is(access, PTX_OP_ST)) || ssa_is_ordering(access))
        return false;
    const struct ssa_instruction *locate = access->sources[0]->definition;
    return access->form.space == PTX_GLOBAL && access->form.vector == 1 &&
           ptx_type_bits(access->form.types[0]) <= 64 && ssa_is(locate, PTX_OP_LOCATE) &&
           !ptx_has(&locate->form, PTX_MOD_FULL) &&
           (ssa_is(access, PTX_OP_ST) || ssa_result(access));
}

static struct ssa_value *moved_by(const struct ssa_instruction *access) {
    return ssa_is(access, PTX_OP_ST) ? access->sources[1] : access->results[0];
}

static bool has_same_place(const struct ssa_instruction *access,
                           const struct ssa_instruction *other) {
    return is_candidate(other) && other->sources[0] == access->sources[0] &&
           other->number == access->number && moved_by(other)->bits == moved_by(access)->bits;
}

// Where the latest access to the same place stands, if nothing since conflicts; or null.
static struct ssa_instruction **find_earlier(struct overlap_query query,
                                             const struct ssa_instruction *access,
                                             struct ssa_instruction **items, size_t count) {
    for (size_t i = count; i-- > 0 && i + FURTHEST > count;) {
        if (!items[i]) continue;
        if (has_same_place(access, items[i])) {
            if (ssa_is(access, PTX_OP_ST) && ssa_is(items[i], PTX_OP_LD)) break;
            ssa_rely_on(&query);
            return &items[i];
        }
        if (ssa_may_conflict(&query, access, items[i])) break;
    }
    return NULL;
}

static bool forward_in_block(struct overlap_query query, struct ssa_block *block) {
    struct ssa_instruction_list old = ssa_take_instructions(block);
    for (size_t i = 0; i < old.count; i++) {
        struct ssa_instruction *access = old.items[i],
                               **earlier = is_candidate(access)
                                               ? find_earlier(query, access, old.items, i)
                                               : NULL;
        if (!earlier) continue;
        if (ssa_is(access, PTX_OP_LD)) access->results[0]->replacement = moved_by(*earlier);
        *(ssa_is(access, PTX_OP_LD) ? &old.items[i] : earlier) = NULL;
    }
    FOR_EACH_POINTER (instruction, &old)
        if (instruction)
            ssa_append(&(struct ssa_builder){query.unit->function, .block = block}, instruction);
    return block->instructions.count < old.count;
}

static bool can_hoist(const struct ssa_block *header, const struct ssa_value *value,
                      unsigned depth) {
    if (!ssa_is_defined_under(header, value)) return true;
    const struct ssa_instruction *definition = value->definition;
    bool can =
        depth && definition->block == header &&
        (ssa_is(definition, PTX_OP_LOCATE) || ptx_class_of(&definition->form) == PTX_CLASS_PURE);
    for (uint32_t i = 0; can && i < definition->source_count; i++)
        can = can_hoist(header, definition->sources[i], depth - 1);
    return can;
}

// The header still lists what has left it.
static void hoist(const struct ssa_builder *before, const struct ssa_block *header,
                  const struct ssa_value *value) {
    if (!ssa_is_defined_under(header, value)) return;
    for (uint32_t i = 0; i < value->definition->source_count; i++)
        hoist(before, header, value->definition->sources[i]);
    ssa_append(before, value->definition);
}

static bool leaves_loop(const struct ssa_block *header, const struct ssa_block *to) {
    return !ssa_dominates(header, to);
}

static bool stores_to_place(const struct promotion *promotion, const struct ssa_block *block) {
    FOR_EACH_INSTRUCTION (store, block)
        if (ssa_is(store, PTX_OP_ST) && has_same_place(promotion->store, store)) return true;
    return false;
}

// In this turn. Otherwise a store on the way out could undo another thread's.
static bool has_stored_by(const struct promotion *promotion, const struct ssa_block *block) {
    for (; !stores_to_place(promotion, block); block = block->parent)
        if (block == promotion->header) return false;
    return true;
}

static bool can_promote(struct promotion *promotion) {
    const struct ssa_block *header = promotion->header;
    if (!can_hoist(header, promotion->store->sources[0], DEEPEST_ADDRESS)) return false;
    for (uint32_t b = header->index; b <= header->last; b++) {
        const struct ssa_block *block = promotion->function->blocks.items[b];
        FOR_EACH_INSTRUCTION (other, block)
            if (!has_same_place(promotion->store, other) &&
                ssa_may_conflict(&promotion->query, promotion->store, other))
                return false;
        bool ends = block->is_stub;
        for (unsigned i = 0; i < block->successor_count; i++) {
            if (!leaves_loop(header, block->successors[i])) continue;
            if (block->loop != header || block->successors[i]->loop != header->parent->loop)
                return false;
            ends = true;
        }
        if (ends && !has_stored_by(promotion, block)) return false;
    }
    return true;
}

static struct ssa_instruction *build_phi(const struct ssa_builder *builder, unsigned bits) {
    struct ssa_instruction *phi =
        ssa_instruction_create(builder->function, (struct ptx_form){.opcode = PTX_OP_PHI}, 1,
                               (uint32_t)builder->block->predecessors.count);
    phi->results[0] = ssa_define(builder->function, phi, bits);
    phi->position = builder->position;
    ssa_append(builder, phi);
    return phi;
}

static struct ssa_value *build_way_out(const struct ssa_builder *builder, struct ssa_value *value) {
    struct ssa_instruction *phi = build_phi(builder, value->bits);
    phi->sources[0] = value;
    return phi->results[0];
}

static void build_access(const struct ssa_builder *builder, const struct ssa_instruction *store,
                         struct ssa_value **value) {
    bool loads = !*value;
    struct ptx_form form = {loads ? PTX_OP_LD : PTX_OP_ST, PTX_GLOBAL,
                            .types = {store->form.types[0]}};
    struct ssa_instruction *access =
        ssa_build(builder, form, loads ? moved_by(store)->bits : 0,
                  (struct ssa_value *[]){store->sources[0], *value}, loads ? 1 : 2);
    access->number = store->number;
    if (loads) *value = access->results[0];
}

// Returns the new block on that edge.
static struct ssa_block *store_on_exit(const struct promotion *promotion, struct ssa_block *from,
                                       unsigned side, struct ssa_value *held) {
    struct ssa_function *function = promotion->function;
    struct ssa_block *to = from->successors[side];
    struct ssa_builder builder = {function, ssa_block_create(function, from->position),
                                  promotion->store->position};
    uint32_t edge = ssa_predecessor_index(to, from);
    LIST_PUSH(&function->arena, &builder.block->predecessors, from);
    from->successors[side] = to->predecessors.items[edge] = builder.block;
    builder.block->successors[builder.block->successor_count++] = to;
    FOR_EACH_INSTRUCTION (phi, to)
        if (ssa_is(phi, PTX_OP_PHI))
            phi->sources[edge] = build_way_out(&builder, phi->sources[edge]);
    held = build_way_out(&builder, held);
    build_access(&builder, promotion->store, &held);
    return builder.block;
}

// Every block gets a phi, and simplifying removes most. Returns what the place then holds.
static struct ssa_value *rewrite_block(const struct promotion *promotion, struct ssa_block *block) {
    struct ssa_builder builder = {promotion->function, block, promotion->store->position};
    struct ssa_instruction_list old = ssa_take_instructions(block);
    struct ssa_value *held = build_phi(&builder, moved_by(promotion->store)->bits)->results[0];
    FOR_EACH_POINTER (instruction, &old) {
        if (!has_same_place(promotion->store, instruction)) {
            if (instruction->block == block) ssa_append(&builder, instruction);
        } else if (ssa_is(instruction, PTX_OP_ST)) {
            held = instruction->sources[1];
        } else {
            instruction->results[0]->replacement = held;
        }
    }
    if (block->is_stub) build_access(&builder, promotion->store, &held);
    return held;
}

static void promote(const struct promotion *promotion) {
    struct ssa_function *function = promotion->function;
    struct ssa_block *header = promotion->header;
    struct ssa_builder before = {function, header->parent, promotion->store->position};
    struct ssa_block_list old = function->blocks;
    struct ssa_value **held = ARENA_NEW(&function->arena, struct ssa_value *, old.count);
    hoist(&before, header, promotion->store->sources[0]);
    build_access(&before, promotion->store, &held[header->parent->index]);
    for (uint32_t b = header->index; b <= header->last; b++)
        held[b] = rewrite_block(promotion, old.items[b]);
    function->blocks = (struct ssa_block_list){0};
    struct ssa_block_list exits = {0};
    FOR_EACH_POINTER (block, &old) {
        LIST_PUSH(&function->arena, &function->blocks, block);
        if (leaves_loop(header, block)) continue;
        for (size_t i = 0; i < block->predecessors.count; i++)
            block->instructions.items[0]->sources[i] = held[block->predecessors.items[i]->index];
        for (unsigned i = 0; i < block->successor_count; i++)
            if (leaves_loop(header, block->successors[i]))
                LIST_PUSH(&function->arena, &exits,
                          store_on_exit(promotion, block, i, held[block->index]));
        if (block->index == header->last)
            FOR_EACH_POINTER (exit, &exits) LIST_PUSH(&function->arena, &function->blocks, exit);
    }
    ssa_order(function);
    ssa_sweep(function);
}

static bool promote_one_place(struct overlap_query query, struct ssa_block *header) {
    struct ssa_function *function = query.unit->function;
    for (uint32_t b = header->index; b <= header->last; b++)
        FOR_EACH_INSTRUCTION (store, function->blocks.items[b]) {
            struct promotion promotion = {function, query, header, store};
            if (!ssa_is(store, PTX_OP_ST) || store->block->is_stub || !is_candidate(store) ||
                !can_promote(&promotion))
                continue;
            ssa_rely_on(&promotion.query);
            promote(&promotion);
            return true;
        }
    return false;
}

void ssa_promote_places(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct value_analysis analysis = values_analyse(function, FACTS_SURE, NULL, NULL);
    struct overlap_query query = {unit, .analysis = &analysis};
    bool forwarded = false;
    FOR_EACH_BLOCK (block, function) forwarded |= forward_in_block(query, block);
    ssa_sweep(function);
    unsigned promotions = 0;
    for (size_t b = 0; b < function->blocks.count; b++) {
        struct ssa_block *header = function->blocks.items[b];
        while (ssa_free_loop(header) == header && promotions < MOST_PROMOTIONS &&
               promote_one_place(query, header))
            promotions++;
    }
    if (forwarded || promotions) ssa_simplify(unit);
}
