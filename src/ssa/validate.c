// Tests the rules that ssa.h states.
#include "ssa/ssa.h"

struct validation {
    const struct ssa_function *function;
    struct bitset defined; // by value: so far, in the order of the blocks
    struct error *error;
};

static bool is_listed(const struct ssa_function *function, const struct ssa_block *block) {
    return block->index < function->blocks.count && function->blocks.items[block->index] == block;
}

static bool check_use(const struct validation *validation, const struct ssa_value *value,
                      const struct ssa_block *block) {
    if (!value) return error_set(validation->error, "b%u lacks an operand", block->index);
    const struct ssa_instruction *definition = value->definition;
    if (!value->replacement && (!definition || (bitset_has(validation->defined, value->id) &&
                                                ssa_dominates(definition->block, block))))
        return true;
    return error_set(validation->error, "b%u uses v%u, which is not defined above it", block->index,
                     value->id);
}

static bool check_edge(const struct validation *validation, const struct ssa_block *from,
                       const struct ssa_block *to) {
    struct error *error = validation->error;
    uint32_t found = 0, place = 0;
    for (uint32_t i = 0; i < to->predecessors.count; i++)
        if (to->predecessors.items[i] == from) found++, place = i;
    if (found != 1 || !is_listed(validation->function, to))
        return error_set(error, "b%u and b%u disagree on their edge", from->index, to->index);
    if (to->index <= from->index && (!ssa_is_header(to) || to->last != from->index))
        return error_set(error, "b%u goes back to b%u, and is not its loop's last block",
                         from->index, to->index);
    if (ssa_is_header(to) &&
        (from->condition || to->predecessors.count != 2 || place != (to->index <= from->index)))
        return error_set(error, "the loop at b%u needs one jump in, and then one back", to->index);
    FOR_EACH_INSTRUCTION (phi, to) {
        if (!ssa_is(phi, PTX_OP_PHI)) break;
        if (phi->source_count != to->predecessors.count || !ssa_result(phi))
            return error_set(error, "a phi of b%u lacks a source for each predecessor", to->index);
        if (!check_use(validation, phi->sources[place], from)) return false;
        if (phi->sources[place]->bits != phi->results[0]->bits)
            return error_set(error, "the sources of v%u differ in width", phi->results[0]->id);
    }
    return true;
}

static bool check_instruction(const struct validation *validation,
                              const struct ssa_instruction *instruction) {
    for (uint32_t i = 0; !ssa_is(instruction, PTX_OP_PHI) && i < instruction->source_count; i++)
        if (!check_use(validation, instruction->sources[i], instruction->block)) return false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ssa_value *result = instruction->results[i];
        if (!result) continue;
        if (result->definition != instruction || bitset_has(validation->defined, result->id))
            return error_set(validation->error, "v%u is defined twice", result->id);
        bitset_add(validation->defined, result->id);
    }
    return true;
}

static bool check_block(const struct validation *validation, const struct ssa_block *block) {
    struct error *error = validation->error;
    bool past_phis = false;
    FOR_EACH_INSTRUCTION (instruction, block) {
        if (instruction->block != block || (past_phis && ssa_is(instruction, PTX_OP_PHI)))
            return error_set(error, "an instruction of b%u is out of place", block->index);
        past_phis |= !ssa_is(instruction, PTX_OP_PHI);
        if (!check_instruction(validation, instruction)) return false;
    }
    if ((block->successor_count == 2) != (block->condition && block->condition->bits == 1))
        return error_set(error, "b%u needs a predicate exactly if it branches", block->index);
    if (block->is_stub && (block->successor_count || block->predecessors.count != 1))
        return error_set(error, "the stub b%u needs one way in and none out", block->index);
    if (block->condition && !check_use(validation, block->condition, block)) return false;
    for (unsigned i = 0; i < block->successor_count; i++)
        if (!check_edge(validation, block, block->successors[i])) return false;
    return true;
}

bool ssa_validate(const struct ssa_function *function, struct error *error) {
    struct arena scratch = {0};
    struct validation validation = {function, bitset_create(&scratch, function->value_count),
                                    error};
    bool is_valid = true;
    for (size_t b = 0; is_valid && b < function->blocks.count; b++)
        is_valid = check_block(&validation, function->blocks.items[b]);
    arena_release(&scratch);
    return is_valid;
}
