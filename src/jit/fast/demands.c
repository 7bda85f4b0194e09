// Estimates what a gang's code asks of the processor's registers, divider and prefetcher.
#include "jit/fast/gang.h"

#include <math.h>
#include <stdlib.h>

static float registers_of(const struct fast_kernel *kernel, const struct ssa_value *value) {
    if (!value->definition || ssa_is(value->definition, PTX_OP_LOCATE) ||
        !facts_vary(facts_of(&kernel->likely, value)))
        return 0;
    return value->bits == 64                                         ? 2
           : value->bits == 1 && kernel->emitter->vectors.cpu.avx512 ? 0.25F
                                                                     : 1;
}

// What is only read there can as well be read from the stack.
float register_pressure(const struct fast_kernel *kernel, uint32_t first, uint32_t last) {
    struct arena scratch = {0};
    struct bitset live = bitset_create(&scratch, kernel->function->value_count);
    float held = 0, sum = 0, weights = 1e-6F;
    for (uint32_t b = last + 1; b-- > first;) {
        const struct ssa_block *block = kernel->function->blocks.items[b];
        struct ssa_instruction_list list = {0};
        FOR_EACH_INSTRUCTION (instruction, block) LIST_PUSH(&scratch, &list, instruction);
        for (unsigned s = 0; s < block->successor_count; s++)
            FOR_EACH_INSTRUCTION (phi, block->successors[s])
                if (ssa_is(phi, PTX_OP_PHI)) {
                    struct ssa_instruction *edge = ARENA_NEW(&scratch, struct ssa_instruction, 1);
                    *edge = (struct ssa_instruction){
                        .sources =
                            phi->sources + ssa_predecessor_index(block->successors[s], block),
                        .source_count = 1};
                    LIST_PUSH(&scratch, &list, edge);
                }
        for (size_t at = list.count; at-- > 0;) {
            const struct ssa_instruction *instruction = list.items[at];
            for (uint32_t i = 0; i < instruction->result_count; i++)
                if (instruction->results[i] && bitset_has(live, instruction->results[i]->id))
                    held -= registers_of(kernel, instruction->results[i]);
            for (uint32_t i = 0; !ssa_is(instruction, PTX_OP_PHI) && i < instruction->source_count;
                 i++) {
                const struct ssa_value *source = instruction->sources[i];
                if (bitset_has(live, source->id) || !source->definition) continue;
                bitset_add(live, source->id);
                held += registers_of(kernel, source) *
                        (source->definition->block->index < first ? 0.5F : 1);
            }
            float weight = instruction->block && !ssa_is(instruction, PTX_OP_PHI)
                               ? kernel->frequencies[b].thread
                               : 0;
            sum += weight * held;
            weights += weight;
        }
    }
    arena_release(&scratch);
    return sum / weights;
}

float carried_registers(const struct fast_kernel *kernel, const struct ssa_block *header) {
    float carried = 0;
    FOR_EACH_INSTRUCTION (phi, header)
        if (ssa_is(phi, PTX_OP_PHI)) carried += registers_of(kernel, phi->results[0]);
    return carried;
}

bool needs_only_vectors(const struct fast_kernel *kernel, const struct ssa_block *header,
                        unsigned lanes) {
    for (uint32_t b = header->index; b <= header->last; b++)
        FOR_EACH_INSTRUCTION (instruction, kernel->function->blocks.items[b]) {
            const struct ssa_value *result = ssa_result(instruction);
            if (!result) continue;
            const struct value_facts *facts = facts_of(&kernel->likely, result);
            if ((result->bits == 1 && facts_vary(facts_of(&kernel->sure, result))) ||
                (!facts_vary(facts) && facts->span < 2 * lanes && !facts->repeats))
                return false;
        }
    return true;
}

bool uses_divider(const struct ptx_form *form) {
    return form->opcode == PTX_OP_DIV || form->opcode == PTX_OP_REM ||
           (form->opcode >= PTX_OP_RCP && form->opcode <= PTX_OP_TANH);
}

bool can_spare_divider(const struct ssa_instruction *instruction) {
    if (!ssa_is(instruction, PTX_OP_DIV))
        return ssa_is(instruction, PTX_OP_SQRT) || ssa_is(instruction, PTX_OP_RSQRT);
    const struct ssa_block *loop = instruction->block->loop;
    return loop && !ptx_has(&instruction->form, PTX_MOD_FTZ) &&
           !ssa_is_defined_under(loop, instruction->sources[1]);
}

// In the time of one instruction on floats, as measured on Ice Lake; for floats and for doubles.
struct loop_demand loop_demand_of(const struct fast_kernel *kernel,
                                  const struct ssa_block *header) {
    enum { INSTRUCTIONS_A_PREFETCH = 12 };
    static const struct {
        float with, without;
    } divisions[] = {{21, 10}, {64, 20}}, roots[] = {{25, 26}, {104, 60}};
    float waiting = 0, spared = 0, replacing = 0, others = 0, loads = 0;
    for (uint32_t b = header->index; b <= header->last; b++)
        FOR_EACH_INSTRUCTION (instruction, kernel->function->blocks.items[b]) {
            const struct ssa_value *result = ssa_result(instruction);
            if (!result || !facts_vary(facts_of(&kernel->likely, result))) continue;
            float runs = kernel->frequencies[b].gang;
            enum ptx_opcode opcode = instruction->form.opcode;
            bool is_wide = result->bits == 64,
                 is_root = opcode == PTX_OP_SQRT || opcode == PTX_OP_RSQRT;
            others += is_wide ? 2 * runs : runs;
            if (opcode == PTX_OP_LD && !window_of(instruction->form.space))
                loads += is_wide ? 2 * runs : runs;
            if (!ptx_type_is_float(instruction->form.types[0])) continue;
            if (opcode == PTX_OP_DIV || opcode == PTX_OP_RCP || opcode == PTX_OP_RSQRT)
                waiting += runs * divisions[is_wide].with;
            if (is_root) waiting += runs * roots[is_wide].with;
            if (!can_spare_divider(instruction)) continue;
            spared += runs * (is_root ? roots : divisions)[is_wide].with;
            replacing += runs * (is_root ? roots : divisions)[is_wide].without;
        }
    return (struct loop_demand){waiting > others,
                                kernel->emitter->vectors.cpu.has_slow_divider &&
                                    1.2F * fmaxf(waiting - spared, others + replacing) < waiting,
                                waiting + others > loads * INSTRUCTIONS_A_PREFETCH};
}

static bool is_counter(const struct ssa_value *value, const struct ssa_block *header) {
    const struct ssa_instruction *phi = value->definition;
    if (!ssa_is(phi, PTX_OP_PHI) || phi->block != header) return false;
    const struct ssa_instruction *step = phi->sources[1]->definition;
    return ssa_is(step, PTX_OP_ADD) && step->sources[0] == value &&
           ssa_is_constant(step->sources[1]);
}

static bool follows_counter(const struct ssa_value *value, const struct ssa_block *header) {
    const struct ssa_instruction *sum = value->definition;
    return is_counter(value, header) ||
           (ssa_is(sum, PTX_OP_ADD) &&
            (is_counter(sum->sources[0], header) || is_counter(sum->sources[1], header)));
}

bool walks_row(const struct ssa_instruction *locate) {
    const struct ssa_block *header = locate->block->loop;
    return header && !window_of(locate->form.space) &&
           (follows_counter(locate->sources[1], header) ||
            follows_counter(locate->sources[2], header));
}

bool surely_walks(const struct ssa_instruction *locate) {
    const struct ssa_block *header = locate->block->loop;
    unsigned counters = 0;
    for (uint32_t i = 0; i < locate->source_count; i++) {
        if (!ssa_is_defined_under(header, locate->sources[i])) continue;
        if (!is_counter(locate->sources[i], header)) return false;
        counters++;
    }
    return counters == 1 && walks_row(locate);
}

unsigned rows_of_each_thread(const struct fast_kernel *kernel, const struct ssa_block *header) {
    unsigned rows = 0;
    for (uint32_t b = header->index; b <= header->last; b++)
        FOR_EACH_INSTRUCTION (locate, kernel->function->blocks.items[b]) {
            if (!ssa_is(locate, PTX_OP_LOCATE) ||
                4 * kernel->frequencies[b].thread < kernel->frequencies[header->index].thread ||
                !walks_row(locate))
                continue;
            const struct value_facts *facts = facts_of(&kernel->likely, locate->results[0]);
            rows += facts_vary(facts) ? !(fabsf(facts->slope) < HOST_LINE_BYTES)
                                      : llabs(facts->stride) >= 4 * HOST_LINE_BYTES;
        }
    return rows;
}
