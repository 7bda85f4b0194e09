// The general tier of a long kernel: a call for each instruction, and a function for each kind.
//
// LLVM spends a millisecond or two on each instruction of a warp that it sees inline, and a
// library's kernel has thousands, of a hundred kinds or so. So here every register stays in memory,
// each kind of instruction is compiled once to work through pointers, and the kernel is left as a
// row of calls that is not worth optimising.
#include "jit/general/general.h"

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

static bool is_slotted(const struct general *general, uint32_t reg) {
    return general->emitter->kernel->registers.items[reg].slot != NO_REGISTER;
}

LLVMValueRef outline_temporary(const struct general *general, uint32_t reg) {
    return ir_at(general->emitter, general->outline.temporaries,
                 (int64_t)general->outline.slots[reg] * SLOT_BYTES);
}

static uint32_t take_slot(struct outline *outline) {
    return outline->free_slots.count ? outline->free_slots.items[--outline->free_slots.count]
                                     : outline->slot_count++;
}

// Constants that decide what code an instruction gets, rather than just feed it.
static bool is_built_in(const struct ptx_instruction *instruction,
                        const struct ptx_operand *source) {
    if (source->kind == PTX_SPECIAL) return operand_varies(source);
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

static void pass_source(struct general *general, struct call *call,
                        const struct ptx_operand *source) {
    if (is_built_in(call->instruction, source)) {
        describe_operand(call, source, (char)source->kind);
        text_append(&call->kind, &source->index, sizeof source->index);
        text_append(&call->kind, &source->value, sizeof source->value);
    } else if (source->kind == PTX_REGISTER) {
        describe_operand(call, source, source->value ? 'o' : 'r');
        add_argument(call, register_place(general, source->index));
        if (source->value)
            add_argument(call,
                         ir_constant(general->emitter, source->bits, (uint64_t)source->value));
    } else {
        describe_operand(call, source, 'u');
        LLVMValueRef scalar = operand_value(general, source)->scalar;
        add_argument(call,
                     ir_resize(general->emitter, scalar, source->bits == 64 ? 64 : 32, false));
    }
}

// Takes the parameters in the order in which pass_source gave the arguments.
static const struct warp_value *receive_source(struct general *general, const struct call *call,
                                               const struct ptx_operand *source, unsigned *next) {
    if (is_built_in(call->instruction, source)) return operand_value(general, source);
    LLVMValueRef parameter = LLVMGetParam(general->emitter->function, (*next)++);
    if (source->kind != PTX_REGISTER)
        return value_uniform(general, ir_resize(general->emitter, parameter, source->bits, false));
    struct warp_value *value = lanes_load(general, parameter, source->bits);
    if (value->mask && source->negated)
        value->mask = LLVMBuildNot(general->emitter->builder, value->mask, "");
    if (!source->value) return value;
    LLVMValueRef offset =
        ir_splat(general->emitter, LLVMGetParam(general->emitter->function, (*next)++),
                 general->emitter->vectors.width);
    for (unsigned p = 0; p < general->part_count; p++)
        value->parts[p] = LLVMBuildAdd(general->emitter->builder, value->parts[p], offset, "");
    return value;
}

static bool emit_routine_body(struct general *general, const struct call *call) {
    const struct ptx_instruction *instruction = call->instruction;
    unsigned next = 0;
    if (call->blends || call->needs_warp)
        general->mask = LLVMGetParam(general->emitter->function, next++);
    if (call->needs_warp) {
        general->warp_state = LLVMGetParam(general->emitter->function, next++);
        general->emitter->block_state = LLVMGetParam(general->emitter->function, next++);
        general->outline.site = LLVMGetParam(general->emitter->function, next++);
        unsigned count = instruction->source_count + instruction->result_count;
        general->emitter->operands =
            ir_stack_bytes(general->emitter, max_u64(count, 1) * SLOT_BYTES);
    }
    const struct warp_value **sources =
        ARENA_NEW(&general->emitter->arena, const struct warp_value *, instruction->source_count);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        sources[i] = receive_source(general, call, &instruction->sources[i], &next);
    if (!emit_operation(general, &(struct warp_operation){instruction, sources})) return false;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER)
            lanes_store(general, LLVMGetParam(general->emitter->function, next++),
                        register_read(general, instruction->results[i].index), call->blends);
    LLVMBuildRet(general->emitter->builder,
                 call->needs_warp ? general->mask : LLVMGetPoison(general->emitter->i32));
    return true;
}

static struct routine *emit_routine(struct general *general, const struct call *call) {
    LLVMTypeRef types[MOST_PARAMETERS];
    for (unsigned i = 0; i < call->count; i++) types[i] = LLVMTypeOf(call->arguments[i]);
    struct routine *routine = ARENA_NEW(&general->emitter->arena, struct routine, 1);
    routine->function = ir_add_function(
        general->emitter, "", LLVMFunctionType(general->emitter->i32, types, call->count, false));

    LLVMBasicBlockRef here = LLVMGetInsertBlock(general->emitter->builder);
    LLVMValueRef *const borrowed[] = {
        &general->emitter->function, &general->warp_state, &general->emitter->block_state,
        &general->emitter->operands, &general->mask,       &general->outline.site};
    LLVMValueRef kept[COUNT_OF(borrowed)];
    for (size_t i = 0; i < COUNT_OF(borrowed); i++) kept[i] = *borrowed[i];
    size_t site_count = general->emitter->sites.count;
    general->emitter->function = routine->function;
    ir_continue_in(general->emitter, ir_new_block(general->emitter));
    bool emitted = emit_routine_body(general, call);
    for (size_t i = 0; i < COUNT_OF(borrowed); i++) *borrowed[i] = kept[i];
    ir_continue_in(general->emitter, here);
    general->held.count = 0;

    routine->has_site = general->emitter->sites.count > site_count;
    if (routine->has_site)
        routine->site = general->emitter->sites.items[--general->emitter->sites.count];
    return emitted ? routine : NULL;
}

static bool emit_call(struct general *general, const struct ptx_instruction *instruction,
                      const LLVMValueRef *result_places, bool blends) {
    enum { SITE_ARGUMENT = 3 };
    struct call call = {instruction, blends, ptx_class_of(&instruction->form) != PTX_CLASS_PURE,
                        {0},         {0},    0};
    for (uint32_t i = 0; i < instruction->source_count; i++)
        call.needs_warp |= instruction->sources[i].kind == PTX_SPECIAL &&
                           is_built_in(instruction, &instruction->sources[i]);
    if (blends || call.needs_warp) add_argument(&call, general->mask);
    if (call.needs_warp) {
        add_argument(&call, general->warp_state);
        add_argument(&call, general->emitter->block_state);
        add_argument(&call, LLVMConstNull(general->emitter->pointer));
    }
    text_append(&call.kind, &instruction->form, sizeof instruction->form);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        pass_source(general, &call, &instruction->sources[i]);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        describe_operand(&call, result, result->kind != PTX_REGISTER ? '_' : blends ? 'b' : 'w');
        if (result->kind == PTX_REGISTER) add_argument(&call, result_places[i]);
    }

    void **known = map_slot(&general->emitter->arena, &general->outline.routines, call.kind.bytes,
                            call.kind.length);
    text_release(&call.kind);
    if (!*known && !(*known = emit_routine(general, &call))) return false;
    struct routine *routine = *known;
    if (routine->has_site) {
        call_locate(general, instruction, &routine->site);
        call.arguments[SITE_ARGUMENT] = site_add(general->emitter, &routine->site);
    }
    LLVMValueRef mask =
        LLVMBuildCall2(general->emitter->builder, LLVMGlobalGetValueType(routine->function),
                       routine->function, call.arguments, call.count, "");
    if (ptx_class_of(&instruction->form) == PTX_CLASS_WARP) general->mask = mask;
    return true;
}

// Only a move blends into a slot, which halves the kinds of everything else.
static bool move_to_slot(struct general *general, struct ptx_operand result, uint32_t slot) {
    struct ptx_operand source = result;
    source.index = general->outline.spare_register;
    general->outline.slots[source.index] = slot;
    result.group = source.group = 0;
    struct ptx_instruction move = {
        .form = {.opcode = PTX_OP_MOV, .vector = 1, .types = {bits_type(result.bits)}},
        .results = &result,
        .sources = &source,
        .result_count = 1,
        .source_count = 1};
    LLVMValueRef place = register_place(general, result.index);
    return emit_call(general, &move, &place, true);
}

static void release_if_last(struct general *general, const struct ptx_operand *operand,
                            const struct ptx_instruction *instruction) {
    struct outline *outline = &general->outline;
    if (operand->kind != PTX_REGISTER || is_slotted(general, operand->index) ||
        outline->last_uses[operand->index] != instruction)
        return;
    outline->last_uses[operand->index] = NULL;
    LIST_PUSH(&general->emitter->arena, &outline->free_slots, outline->slots[operand->index]);
}

bool outline_instruction(struct general *general, const struct ptx_instruction *instruction) {
    struct outline *outline = &general->outline;
    const struct ptx_operand *results = instruction->results;
    LLVMValueRef places[ABI_MAX_OPERANDS];
    uint32_t slots[ABI_MAX_OPERANDS];
    if (instruction->form.opcode == PTX_OP_MOV && instruction->result_count == 1 &&
        is_slotted(general, results->index)) {
        places[0] = register_place(general, results->index);
        return emit_call(general, instruction, places, true);
    }
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        slots[i] = take_slot(outline);
        places[i] = ir_at(general->emitter, outline->temporaries, (int64_t)slots[i] * SLOT_BYTES);
    }
    if (!emit_call(general, instruction, places, false)) return false;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        release_if_last(general, &instruction->sources[i], instruction);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        bool is_register = results[i].kind == PTX_REGISTER;
        if (is_register && !is_slotted(general, results[i].index)) {
            outline->slots[results[i].index] = slots[i];
            continue;
        }
        if (is_register && !move_to_slot(general, results[i], slots[i])) return false;
        LIST_PUSH(&general->emitter->arena, &outline->free_slots, slots[i]);
    }
    return true;
}

static void note_uses(struct outline *outline, const struct ptx_operand *operands, uint32_t count,
                      const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER) outline->last_uses[operands[i].index] = instruction;
}

void outline_start_block(struct general *general) {
    struct outline *outline = &general->outline;
    struct basic_block *block = general->emitter->kernel->blocks.items[general->block];
    outline->free_slots.count = 0;
    for (uint32_t slot = outline->slot_count; slot-- > 0;)
        LIST_PUSH(&general->emitter->arena, &outline->free_slots, slot);
    FOR_EACH_ITEM (instruction, &block->instructions)
        note_uses(outline, instruction->sources, instruction->source_count, instruction);
    uint32_t count;
    const struct ptx_operand *sources = block_terminator_sources(block, &count);
    note_uses(outline, sources, count, NULL);
}

void outline_open(struct general *general) {
    struct outline *outline = &general->outline;
    struct emitter *emitter = general->emitter;
    ir_add_attribute(emitter, emitter->function, LLVMAttributeFunctionIndex, "noinline", 0);
    ir_add_attribute(emitter, emitter->function, LLVMAttributeFunctionIndex, "optnone", 0);
    LLVMBuilderRef body = emitter->builder;
    emitter->builder = emitter->prologue;
    outline->temporaries = ir_stack_bytes(emitter, 0);
    emitter->builder = body;
    outline->spare_register = kernel_add_register(general->emitter->kernel, 64).index;
    size_t count = general->emitter->kernel->registers.count;
    outline->slots = ARENA_NEW(&general->emitter->arena, uint32_t, count);
    outline->last_uses = ARENA_NEW(&general->emitter->arena, const struct ptx_instruction *, count);
}
