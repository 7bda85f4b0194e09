// The general tier of a long kernel: a call for each instruction, and a function for each kind.
//
// LLVM spends a millisecond or two on each instruction of a warp that it sees inline, and a
// library's kernel has thousands, of a hundred kinds or so. So here every register stays in memory,
// each kind of instruction is compiled once to work through pointers, and the kernel is left as a
// row of calls that is not worth optimising.
#include "jit/emitter.h"

#include "ir/build.h"

enum { SLOT_BYTES = sizeof(union abi_lanes), MOST_PARAMETERS = 4 + 2 * ABI_MAX_OPERANDS };

struct routine {
    LLVMValueRef function;
    struct abi_site site; // all but its place, if it calls the engine
    bool has_site;
};

struct call {
    const struct ptx_instruction *instruction;
    bool blends, needs_warp;
    struct text kind;
    LLVMValueRef arguments[MOST_PARAMETERS];
    unsigned count;
};

static bool is_slotted(const struct emitter *emitter, uint32_t reg) {
    return emitter->kernel->registers.items[reg].slot != NO_REGISTER;
}

LLVMValueRef outline_temporary(const struct emitter *emitter, uint32_t reg) {
    return ir_at(emitter, emitter->outline.temporaries,
                 (int64_t)emitter->outline.slots[reg] * SLOT_BYTES);
}

static uint32_t take_slot(struct outline *outline) {
    return outline->free_slots.count ? outline->free_slots.items[--outline->free_slots.count]
                                     : outline->slot_count++;
}

// Constants that decide what code an instruction gets, rather than just feed it.
static bool is_built_in(const struct emitter *emitter, const struct ptx_instruction *instruction,
                        const struct ptx_operand *source) {
    if (source->kind == PTX_SPECIAL)
        return !shape_is_uniform(shape_of_invariant(emitter->kernel, &emitter->layout, source));
    enum ptx_opcode opcode = instruction->form.opcode;
    return source->kind == PTX_IMMEDIATE && (opcode == PTX_OP_LOP3 || opcode == PTX_OP_PRMT ||
                                             opcode == PTX_OP_DIV || opcode == PTX_OP_REM);
}

static void add_argument(struct call *call, LLVMValueRef argument) {
    call->arguments[call->count++] = argument;
}

static void describe_operand(struct call *call, const struct ptx_operand *operand, char how) {
    uint16_t facts[] = {(uint16_t)how, operand->bits, operand->group, operand->selector,
                        operand->negated};
    text_append(&call->kind, facts, sizeof facts);
}

static void pass_source(struct emitter *emitter, struct call *call,
                        const struct ptx_operand *source) {
    if (is_built_in(emitter, call->instruction, source)) {
        describe_operand(call, source, (char)source->kind);
        text_append(&call->kind, &source->index, sizeof source->index);
        text_append(&call->kind, &source->value, sizeof source->value);
    } else if (source->kind == PTX_REGISTER) {
        describe_operand(call, source, source->value ? 'o' : 'r');
        add_argument(call, register_place(emitter, source->index));
        if (source->value)
            add_argument(call, ir_constant(emitter, source->bits, (uint64_t)source->value));
    } else {
        describe_operand(call, source, 'u');
        LLVMValueRef scalar = operand_value(emitter, source)->bases[0];
        add_argument(call, ir_resize(emitter, scalar, source->bits == 64 ? 64 : 32, false));
    }
}

// Takes the parameters in the order in which pass_source gave the arguments.
static const struct value *receive_source(struct emitter *emitter, const struct call *call,
                                          const struct ptx_operand *source, unsigned *next) {
    if (is_built_in(emitter, call->instruction, source)) return operand_value(emitter, source);
    LLVMValueRef parameter = LLVMGetParam(emitter->function, (*next)++);
    if (source->kind != PTX_REGISTER)
        return value_uniform(emitter, ir_resize(emitter, parameter, source->bits, false));
    struct value *value = lanes_load(emitter, parameter, source->bits);
    if (value->mask && source->negated)
        value->mask = LLVMBuildNot(emitter->builder, value->mask, "");
    if (!source->value) return value;
    LLVMValueRef offset =
        ir_splat(emitter, LLVMGetParam(emitter->function, (*next)++), emitter->vectors.width);
    for (unsigned p = 0; p < emitter->part_count; p++)
        value->parts[p] = LLVMBuildAdd(emitter->builder, value->parts[p], offset, "");
    return value;
}

static bool emit_routine_body(struct emitter *emitter, const struct call *call) {
    const struct ptx_instruction *instruction = call->instruction;
    unsigned next = 0;
    if (call->blends || call->needs_warp) emitter->mask = LLVMGetParam(emitter->function, next++);
    if (call->needs_warp) {
        emitter->warp_state = LLVMGetParam(emitter->function, next++);
        emitter->block_state = LLVMGetParam(emitter->function, next++);
        emitter->outline.site = LLVMGetParam(emitter->function, next++);
        unsigned count = instruction->source_count + instruction->result_count;
        emitter->operands = ir_stack_bytes(emitter, max_u64(count, 1) * SLOT_BYTES);
    }
    const struct value **sources =
        ARENA_NEW(&emitter->arena, const struct value *, instruction->source_count);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        sources[i] = receive_source(emitter, call, &instruction->sources[i], &next);
    if (!emit_operation(emitter, instruction, sources)) return false;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            lanes_store(emitter, LLVMGetParam(emitter->function, next++),
                        register_held(emitter, instruction->results[i].index)->value, call->blends);
    LLVMBuildRet(emitter->builder, call->needs_warp ? emitter->mask : LLVMGetPoison(emitter->i32));
    return true;
}

static struct routine *emit_routine(struct emitter *emitter, const struct call *call) {
    LLVMTypeRef types[MOST_PARAMETERS];
    for (unsigned i = 0; i < call->count; i++) types[i] = LLVMTypeOf(call->arguments[i]);
    struct routine *routine = ARENA_NEW(&emitter->arena, struct routine, 1);
    routine->function =
        ir_add_function(emitter, "", LLVMFunctionType(emitter->i32, types, call->count, false));
    LLVMSetLinkage(routine->function, LLVMPrivateLinkage);

    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    LLVMValueRef *const borrowed[] = {&emitter->function,    &emitter->warp_state,
                                      &emitter->block_state, &emitter->operands,
                                      &emitter->mask,        &emitter->outline.site};
    LLVMValueRef kept[COUNT_OF(borrowed)];
    for (size_t i = 0; i < COUNT_OF(borrowed); i++) kept[i] = *borrowed[i];
    size_t site_count = emitter->sites.count;
    emitter->function = routine->function;
    ir_continue_in(emitter, ir_new_block(emitter));
    bool emitted = emit_routine_body(emitter, call);
    for (size_t i = 0; i < COUNT_OF(borrowed); i++) *borrowed[i] = kept[i];
    ir_continue_in(emitter, here);
    emitter->held.count = 0;

    routine->has_site = emitter->sites.count > site_count;
    if (routine->has_site) routine->site = emitter->sites.items[--emitter->sites.count];
    return emitted ? routine : NULL;
}

static bool emit_call(struct emitter *emitter, const struct ptx_instruction *instruction,
                      const LLVMValueRef *result_places, bool blends) {
    enum { SITE_ARGUMENT = 3 };
    struct call call = {instruction, blends, ptx_class_of(&instruction->form) != PTX_CLASS_PURE,
                        {0},         {0},    0};
    for (uint32_t i = 0; i < instruction->source_count; i++)
        call.needs_warp |= instruction->sources[i].kind == PTX_SPECIAL &&
                           is_built_in(emitter, instruction, &instruction->sources[i]);
    if (blends || call.needs_warp) add_argument(&call, emitter->mask);
    if (call.needs_warp) {
        add_argument(&call, emitter->warp_state);
        add_argument(&call, emitter->block_state);
        add_argument(&call, LLVMConstNull(emitter->pointer));
    }
    text_append(&call.kind, &instruction->form, sizeof instruction->form);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        pass_source(emitter, &call, &instruction->sources[i]);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        describe_operand(&call, result, result->kind != PTX_REGISTER ? '_' : blends ? 'b' : 'w');
        if (result->kind == PTX_REGISTER) add_argument(&call, result_places[i]);
    }

    void **known =
        map_slot(&emitter->arena, &emitter->outline.routines, call.kind.bytes, call.kind.length);
    text_release(&call.kind);
    if (!*known && !(*known = emit_routine(emitter, &call))) return false;
    struct routine *routine = *known;
    if (routine->has_site) {
        site_locate(emitter, instruction, &routine->site);
        call.arguments[SITE_ARGUMENT] = site_add(emitter, &routine->site);
    }
    LLVMValueRef mask = LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(routine->function),
                                       routine->function, call.arguments, call.count, "");
    if (ptx_class_of(&instruction->form) == PTX_CLASS_WARP) emitter->mask = mask;
    return true;
}

// Only a move blends into a slot, which halves the kinds of everything else.
static bool move_to_slot(struct emitter *emitter, struct ptx_operand result, uint32_t slot) {
    struct ptx_operand source = result;
    source.index = emitter->outline.spare_register;
    emitter->outline.slots[source.index] = slot;
    result.group = source.group = 0;
    struct ptx_instruction move = {
        .form = {.opcode = PTX_OP_MOV, .vector = 1, .types = {bits_type(result.bits)}},
        .results = &result,
        .sources = &source,
        .result_count = 1,
        .source_count = 1};
    LLVMValueRef place = register_place(emitter, result.index);
    return emit_call(emitter, &move, &place, true);
}

static void release_if_last(struct emitter *emitter, const struct ptx_operand *operand,
                            const struct ptx_instruction *instruction) {
    struct outline *outline = &emitter->outline;
    if (operand->kind != PTX_REGISTER || is_slotted(emitter, operand->index) ||
        outline->last_uses[operand->index] != instruction)
        return;
    outline->last_uses[operand->index] = NULL;
    LIST_PUSH(&emitter->arena, &outline->free_slots, outline->slots[operand->index]);
}

bool outline_instruction(struct emitter *emitter, const struct ptx_instruction *instruction) {
    if (instruction->source_count + instruction->result_count > ABI_MAX_OPERANDS)
        return error_set(emitter->error, "%s has too many operands",
                         ptx_form_name(&instruction->form).text);
    struct outline *outline = &emitter->outline;
    const struct ptx_operand *results = instruction->results;
    LLVMValueRef places[ABI_MAX_OPERANDS];
    uint32_t slots[ABI_MAX_OPERANDS];
    if (instruction->form.opcode == PTX_OP_MOV && instruction->result_count == 1 &&
        is_slotted(emitter, results->index)) {
        places[0] = register_place(emitter, results->index);
        return emit_call(emitter, instruction, places, true);
    }
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        slots[i] = take_slot(outline);
        places[i] = ir_at(emitter, outline->temporaries, (int64_t)slots[i] * SLOT_BYTES);
    }
    if (!emit_call(emitter, instruction, places, false)) return false;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        release_if_last(emitter, &instruction->sources[i], instruction);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        bool is_register = results[i].kind == PTX_REGISTER;
        if (is_register && !is_slotted(emitter, results[i].index)) {
            outline->slots[results[i].index] = slots[i];
            continue;
        }
        if (is_register && !move_to_slot(emitter, results[i], slots[i])) return false;
        LIST_PUSH(&emitter->arena, &outline->free_slots, slots[i]);
    }
    return true;
}

static void note_uses(struct outline *outline, const struct ptx_operand *operands, uint32_t count,
                      const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER) outline->last_uses[operands[i].index] = instruction;
}

void outline_start_block(struct emitter *emitter) {
    struct outline *outline = &emitter->outline;
    struct basic_block *block = emitter->kernel->blocks.items[emitter->block];
    outline->free_slots.count = 0;
    for (uint32_t slot = outline->slot_count; slot-- > 0;)
        LIST_PUSH(&emitter->arena, &outline->free_slots, slot);
    FOR_EACH_ITEM (instruction, &block->instructions)
        note_uses(outline, instruction->sources, instruction->source_count, instruction);
    uint32_t count;
    const struct ptx_operand *sources = block_terminator_sources(block, &count);
    note_uses(outline, sources, count, NULL);
}

void outline_open(struct emitter *emitter) {
    struct outline *outline = &emitter->outline;
    outline->spare_register = kernel_add_register(emitter->kernel, 64).index;
    size_t count = emitter->kernel->registers.count;
    outline->slots = ARENA_NEW(&emitter->arena, uint32_t, count);
    outline->last_uses = ARENA_NEW(&emitter->arena, const struct ptx_instruction *, count);
}
