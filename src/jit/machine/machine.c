// Turns basic blocks into steps, with what ptxas fuses, predicates and unrolls.
#include "jit/machine/machine.h"

#include <string.h>

enum { LONGEST_PREDICATED = 7, LONGEST_UNROLLED = 48, UNROLLING = 4 };
enum { BRANCH_LATENCY = 12 };

// The instructions that can take in an operand's own: a + b + c and a & b | c are one each.
enum family { FAMILY_OTHER = 1, FAMILY_SUM = 2, FAMILY_LOGIC = 4, FAMILY_ADDRESS = 8 };

struct register_facts {
    uint32_t writes, reads;
    uint32_t loop;    // of its last write
    uint32_t number;  // among the machine code's, plus one
    uint32_t live_in; // the block in which it is alive, plus one
    uint8_t readers;  // enum family
    bool fused;       // its readers do the work of computing it
};

struct translator {
    struct arena *arena;
    const struct kernel *kernel;
    struct register_facts *facts;
    struct machine_code code;
};

static enum family family_of(const struct ptx_form *form) {
    switch (form->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB: return type_is_whole(form->types[0]) ? FAMILY_SUM : FAMILY_OTHER;
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR:
    case PTX_OP_NOT: return FAMILY_LOGIC;
    default: return FAMILY_OTHER;
    }
}

static void note_read(struct translator *translator, const struct ptx_operand *operand,
                      enum family family) {
    if (operand->kind != PTX_REGISTER) return;
    translator->facts[operand->index].reads++;
    translator->facts[operand->index].readers |= family;
}

static void note_registers(struct translator *translator, const struct basic_block *block) {
    FOR_EACH_ITEM (instruction, &block->instructions) {
        bool addresses = ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            note_read(translator, &instruction->sources[i],
                      addresses && i == 0 ? FAMILY_ADDRESS : family_of(&instruction->form));
        for (uint32_t i = 0; i < instruction->result_count; i++) {
            if (instruction->results[i].kind != PTX_REGISTER) continue;
            translator->facts[instruction->results[i].index].writes++;
            translator->facts[instruction->results[i].index].loop = block->loop;
        }
    }
    if (block->terminator == END_BRANCH) note_read(translator, &block->condition, FAMILY_OTHER);
}

static bool takes_in_an_operand(const struct translator *translator,
                                const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->source_count; i++)
        if (instruction->sources[i].kind == PTX_REGISTER &&
            translator->facts[instruction->sources[i].index].fused)
            return true;
    return false;
}

static bool fuses_into_readers(const struct translator *translator,
                               const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (!instruction->result_count || instruction->results[0].kind != PTX_REGISTER) return false;
    const struct register_facts *result = &translator->facts[instruction->results[0].index];
    enum family family = family_of(form);
    bool by_constant =
        instruction->source_count == 2 && instruction->sources[1].kind == PTX_IMMEDIATE;
    if (result->writes != 1 || ptx_type_is_float(form->types[0])) return false;
    if (form->opcode == PTX_OP_MUL || (form->opcode == PTX_OP_SHL && by_constant))
        return result->readers == FAMILY_SUM && ptx_type_bits(form->types[0]) <= 32;
    if (family == FAMILY_SUM && by_constant && result->readers == FAMILY_ADDRESS) return true;
    // A comparison combines its result with another predicate.
    if (form->types[0] == PTX_PRED) return family == FAMILY_LOGIC;
    return family != FAMILY_OTHER && result->readers == family && result->reads == 1 &&
           !takes_in_an_operand(translator, instruction);
}

static bool is_steady(const struct translator *translator, const struct basic_block *block,
                      const struct ptx_operand *operand) {
    if (block->loop == NO_BLOCK) return false;
    return operand->kind != PTX_REGISTER || (translator->facts[operand->index].writes == 1 &&
                                             translator->facts[operand->index].loop != block->loop);
}

static uint8_t add_operands(struct translator *translator, const struct ptx_operand *operands,
                            uint32_t count) {
    uint8_t added = 0;
    for (uint32_t i = 0; i < count && added < UINT8_MAX; i++) {
        if (operands[i].kind != PTX_REGISTER) continue;
        uint32_t *number = &translator->facts[operands[i].index].number;
        if (!*number) *number = ++translator->code.register_count;
        LIST_PUSH(translator->arena, &translator->code.operands, *number - 1);
        added++;
    }
    return added;
}

static void add_step(struct translator *translator, struct abi_step step,
                     const struct ptx_instruction *instruction) {
    step.operands = (uint32_t)translator->code.operands.count;
    step.source_count = add_operands(translator, instruction->sources, instruction->source_count);
    step.result_count = add_operands(translator, instruction->results, instruction->result_count);
    LIST_PUSH(translator->arena, &translator->code.steps, step);
}

static struct abi_step price_in_context(struct translator *translator,
                                        const struct basic_block *block,
                                        const struct ptx_instruction *instruction) {
    if (fuses_into_readers(translator, instruction)) {
        translator->facts[instruction->results[0].index].fused = true;
        return (struct abi_step){.site = -1};
    }
    uint32_t count = instruction->source_count;
    struct abi_step step = machine_price(
        instruction, count && is_steady(translator, block, &instruction->sources[count - 1]));
    // A 64-bit address is one product and sum.
    if (family_of(&instruction->form) == FAMILY_SUM && takes_in_an_operand(translator, instruction))
        step.work.issues = 1, step.work.integers = 0.5F;
    return step;
}

static bool is_short_arm(const struct kernel *kernel, uint32_t index) {
    const struct basic_block *arm = kernel->blocks.items[index];
    return arm->terminator == END_JUMP && arm->successors[0] > index &&
           arm->predecessors.count == 1 && arm->instructions.count <= LONGEST_PREDICATED;
}

// Whether the branch only skips a few instructions, or chooses between two such runs.
static bool is_predicated(const struct kernel *kernel, const struct basic_block *block) {
    uint32_t joins[2];
    for (unsigned i = 0; i < 2; i++) {
        joins[i] = block->successors[i];
        if (is_short_arm(kernel, joins[i]))
            joins[i] = kernel->blocks.items[joins[i]]->successors[0];
    }
    return joins[0] == joins[1];
}

// ptxas unrolls again the short counted loops that nvcc has unrolled.
static bool is_unrolled_again(const struct basic_block *block, uint32_t index) {
    if (block->loop != index || block->loop_end > index + 1 || block->terminator != END_BRANCH ||
        block->instructions.count > LONGEST_UNROLLED)
        return false;
    FOR_EACH_ITEM (instruction, &block->instructions) {
        const struct ptx_operand *sources = instruction->sources;
        if (family_of(&instruction->form) == FAMILY_SUM && sources[1].kind == PTX_IMMEDIATE &&
            sources[0].bits == 32 &&
            llabs(sign_extend((uint64_t)sources[1].value, 32)) == UNROLLING &&
            operands_name(instruction->results, 1, sources[0].index))
            return true;
    }
    return false;
}

static uint32_t region_runs_of(const struct kernel *kernel, uint32_t index) {
    const struct basic_block *block = kernel->blocks.items[index];
    if (block->terminator == END_JUMP) return 0;
    if (block->terminator != END_BRANCH) return 1;
    return is_unrolled_again(block, index) ? UNROLLING : !is_predicated(kernel, block);
}

static void add_ending(struct translator *translator, const struct basic_block *block,
                       uint32_t region_runs) {
    struct ptx_operand condition = block->condition;
    struct ptx_instruction terminator = {.sources = &condition,
                                         .source_count = block->terminator == END_BRANCH};
    struct abi_step step = {.site = -1};
    if (region_runs) {
        step.work.issues = 1 / (float)region_runs;
        step.latency = BRANCH_LATENCY;
    }
    add_step(translator, step, &terminator);
}

static uint32_t make_alive(struct translator *translator, uint32_t reg, uint32_t stamp) {
    unsigned bits = translator->kernel->registers.items[reg].bits;
    bool changes = translator->facts[reg].live_in != stamp;
    translator->facts[reg].live_in = stamp;
    return changes && bits > 1 ? (uint32_t)divide_up(bits, 32) : 0;
}

static uint32_t live_words_of(struct translator *translator, uint32_t index) {
    const struct kernel *kernel = translator->kernel;
    const struct basic_block *block = kernel->blocks.items[index];
    uint32_t words = 0, stamp = index + 1;
    for (unsigned i = 0; i < block_successor_count(block); i++)
        FOR_EACH_BIT (slot, kernel->blocks.items[block->successors[i]]->live_in)
            words += make_alive(translator, kernel->slotted.items[slot], stamp);
    uint32_t most = words;
    for (size_t i = block->instructions.count; i-- > 0;) {
        const struct ptx_instruction *instruction = &block->instructions.items[i];
        for (uint32_t k = 0; k < instruction->result_count; k++) {
            const struct ptx_operand *result = &instruction->results[k];
            if (result->kind == PTX_REGISTER && translator->facts[result->index].live_in == stamp)
                words -= make_alive(translator, result->index, 0);
        }
        for (uint32_t k = 0; k < instruction->source_count; k++)
            if (instruction->sources[k].kind == PTX_REGISTER)
                words += make_alive(translator, instruction->sources[k].index, stamp);
        most = (uint32_t)max_u64(most, words);
    }
    return most;
}

static void add_block(struct translator *translator, uint32_t index) {
    const struct basic_block *block = translator->kernel->blocks.items[index];
    struct abi_schedule *schedule = &translator->code.schedules[index];
    *schedule = (struct abi_schedule){.first_step = (uint32_t)translator->code.steps.count,
                                      .step_count = (uint32_t)block->instructions.count + 1,
                                      .live_words = live_words_of(translator, index),
                                      .region_runs = region_runs_of(translator->kernel, index)};
    FOR_EACH_ITEM (instruction, &block->instructions)
        add_step(translator, price_in_context(translator, block, instruction), instruction);
    add_ending(translator, block, schedule->region_runs);
}

// A block's sites come in the order of its instructions.
static void link_sites(struct translator *translator, const struct abi_site *sites, size_t count) {
    size_t *cursors = ARENA_NEW(translator->arena, size_t, translator->kernel->blocks.count);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = sites[i].basic_block;
        const struct instruction_list *list =
            &translator->kernel->blocks.items[index]->instructions;
        size_t at = cursors[index];
        while (at < list->count &&
               memcmp(&list->items[at].form, &sites[i].form, sizeof sites[i].form) != 0)
            at++;
        if (at == list->count) continue;
        translator->code.steps.items[translator->code.schedules[index].first_step + at].site =
            (int32_t)i;
        cursors[index] = at + 1;
    }
}

struct machine_code machine_code_of(struct arena *arena, const struct kernel *kernel,
                                    const struct abi_site *sites, size_t site_count) {
    struct translator translator = {
        .arena = arena,
        .kernel = kernel,
        .facts = ARENA_NEW(arena, struct register_facts, kernel->registers.count),
        .code.schedules = ARENA_NEW(arena, struct abi_schedule, kernel->blocks.count)};
    FOR_EACH_ITEM (block, &kernel->blocks) note_registers(&translator, *block);
    for (uint32_t index = 0; index < kernel->blocks.count; index++) add_block(&translator, index);
    link_sites(&translator, sites, site_count);
    machine_widen(kernel, &translator.code);
    return translator.code;
}
