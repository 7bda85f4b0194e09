// Writes the struct abi_kernel that tells the engine and its observers about the code.
#include "jit/emitter.h"

#include "ir/effects.h"
#include "jit/machine/machine.h"

static uint32_t add_string(struct emitter *emitter, const char *string) {
    size_t size = strlen(string) + 1;
    void **known = map_slot(&emitter->arena, &emitter->string_offsets, string, size);
    if (!*known) {
        *known = (void *)(emitter->strings.length + 1);
        text_append(&emitter->strings, string, size);
    }
    return (uint32_t)((uintptr_t)*known - 1);
}

struct abi_location describe_position(struct emitter *emitter, struct ptx_position position) {
    return (struct abi_location){add_string(emitter, position.file ? position.file : ""),
                                 position.line, position.ptx_line};
}

void describe_remark(struct emitter *emitter, enum abi_remark_kind kind,
                     struct ptx_position position) {
    struct abi_remark remark = {describe_position(emitter, position), kind};
    LIST_PUSH(&emitter->arena, &emitter->remarks, remark);
}

static void begin_table(struct text *bytes, struct abi_table *table) {
    static const char padding[8];
    text_append(bytes, padding, -bytes->length % sizeof padding);
    table->offset = (uint32_t)bytes->length;
}

static void add_row(struct text *bytes, struct abi_table *table, const void *row, size_t size) {
    text_append(bytes, row, size);
    table->count++;
}

static void describe_blocks(struct emitter *emitter, struct text *bytes, struct abi_table *table) {
    begin_table(bytes, table);
    FOR_EACH_ITEM (item, &emitter->kernel->blocks) {
        const struct basic_block *block = *item;
        struct abi_basic_block row;
        memset(&row, 0, sizeof row);
        row.branch = describe_position(emitter, block->position);
        row.start = describe_position(emitter, block_start_position(block));
        row.conditional = block->terminator == END_BRANCH && block->user_branch;
        add_row(bytes, table, &row, sizeof row);
    }
}

static void count_operations(struct abi_work *work, const struct ptx_form *form) {
    unsigned count;
    switch (form->opcode) {
    case PTX_OP_FMA:
    case PTX_OP_MAD: count = 2; break;
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_DIV:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_LG2:
    case PTX_OP_EX2:
    case PTX_OP_TANH: count = 1; break;
    default: return;
    }
    enum ptx_type type = form->types[0];
    if (type == PTX_F16X2 || type == PTX_BF16X2 || type == PTX_F32X2) count *= 2;
    if (type == PTX_F64)
        work->double_operations += count;
    else if (type == PTX_F32 || type == PTX_F32X2)
        work->float_operations += count;
    else if (ptx_type_is_float(type))
        work->half_operations += count;
}

static void describe_work(struct emitter *emitter, struct text *bytes, struct abi_table *table) {
    begin_table(bytes, table);
    for (uint32_t b = 0; abi_tier_is_traced(emitter->tier) && b < emitter->kernel->blocks.count;
         b++) {
        struct abi_work work = {0};
        FOR_EACH_ITEM (instruction, &emitter->kernel->blocks.items[b]->instructions) {
            if (instruction->form.opcode == PTX_OP_QUIET ||
                ptx_has(&instruction->form, PTX_MOD_INTERNAL))
                continue;
            struct abi_location location = describe_position(emitter, instruction->position);
            if (work.instructions &&
                (location.file != work.location.file || location.line != work.location.line)) {
                add_row(bytes, table, &work, sizeof work);
                work.instructions = 0;
            }
            if (!work.instructions)
                work = (struct abi_work){.location = location, .basic_block = b};
            work.instructions++;
            count_operations(&work, &instruction->form);
        }
        if (work.instructions) add_row(bytes, table, &work, sizeof work);
    }
}

static void add_table(struct text *bytes, struct abi_table *table, const void *rows, size_t count,
                      size_t size) {
    begin_table(bytes, table);
    if (count) text_append(bytes, rows, count * size);
    table->count = (uint32_t)count;
}

static void describe_machine_code(struct emitter *emitter, struct text *bytes,
                                  struct abi_kernel *summary) {
    struct machine_code code = machine_code_of(&emitter->arena, emitter->kernel,
                                               emitter->sites.items, emitter->sites.count);
    add_table(bytes, &summary->steps, code.steps.items, code.steps.count, sizeof(struct abi_step));
    add_table(bytes, &summary->step_operands, code.operands.items, code.operands.count,
              sizeof(uint32_t));
    add_table(bytes, &summary->schedules, code.schedules, emitter->kernel->blocks.count,
              sizeof *code.schedules);
    summary->step_registers = code.register_count;
}

static void describe_variables(struct emitter *emitter, struct text *bytes,
                               struct abi_table *table) {
    begin_table(bytes, table);
    FOR_EACH_ITEM (variable, &emitter->kernel->variables) {
        const struct ptx_variable *declared = variable->declaration;
        struct abi_variable row = {add_string(emitter, declared->name),
                                   variable->space,
                                   variable->index,
                                   declared->element_size,
                                   variable->address,
                                   declared->external ? 0 : declared->size};
        add_row(bytes, table, &row, sizeof row);
    }
}

static void note_instruction(struct abi_kernel *kernel, const struct ptx_instruction *instruction) {
    enum ptx_opcode opcode = instruction->form.opcode;
    enum ptx_class class = ptx_class_of(&instruction->form);
    kernel->instruction_count++;
    kernel->uses_atomic_results |=
        opcode == PTX_OP_MALLOC || opcode == PTX_OP_FREE || opcode == PTX_OP_MBARRIER ||
        (opcode == PTX_OP_ATOM && instruction_result_is_used(instruction));
    kernel->has_handled_sites |= class == PTX_CLASS_ENGINE || class == PTX_CLASS_WARP;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        if (instruction->sources[i].kind != PTX_SPECIAL) continue;
        uint32_t special = instruction->sources[i].index;
        if (special <= PTX_SPECIAL_TID_Z)
            kernel->indices_read |= 1U << (special - PTX_SPECIAL_TID_X);
        if (special >= PTX_SPECIAL_CTAID_X && special <= PTX_SPECIAL_CTAID_Z)
            kernel->indices_read |= 8U << (special - PTX_SPECIAL_CTAID_X);
    }
}

void describe_kernel(struct emitter *emitter) {
    const struct kernel *kernel = emitter->kernel;
    struct abi_kernel *summary = &emitter->summary;
    summary->start = describe_position(emitter, block_start_position(kernel->blocks.items[0]));
    summary->local_bytes = kernel->local_bytes;
    summary->maps_ranks = kernel->maps_ranks;
    summary->dynamic_shared_address = kernel->dynamic_shared_address;
    summary->has_stack = kernel->has_stack;
    summary->flushes = kernel->flushes;
    FOR_EACH_ITEM (block, &kernel->blocks) {
        summary->has_loops |= (*block)->loop_end != NO_BLOCK;
        summary->polls |= (*block)->polls;
        FOR_EACH_ITEM (instruction, &(*block)->instructions) note_instruction(summary, instruction);
    }
}

void emit_description(struct emitter *emitter) {
    struct abi_kernel summary;
    memcpy(&summary, &emitter->summary, sizeof summary);
    struct text bytes = {0};
    text_append(&bytes, &summary, sizeof summary);
    begin_table(&bytes, &summary.sites); // first, where site_add expects it
    FOR_EACH_ITEM (site, &emitter->sites) add_row(&bytes, &summary.sites, site, sizeof *site);
    if (!abi_tier_is_fast(emitter->tier)) describe_blocks(emitter, &bytes, &summary.basic_blocks);
    describe_work(emitter, &bytes, &summary.work);
    if (emitter->tier == ABI_TIER_TRACED) describe_machine_code(emitter, &bytes, &summary);
    describe_variables(emitter, &bytes, &summary.variables);
    add_table(&bytes, &summary.remarks, emitter->remarks.items, emitter->remarks.count,
              sizeof(struct abi_remark));
    summary.strings = (struct abi_table){(uint32_t)bytes.length, (uint32_t)emitter->strings.length};
    text_append(&bytes, emitter->strings.bytes, emitter->strings.length);
    memcpy(bytes.bytes, &summary, sizeof summary);

    LLVMValueRef contents =
        LLVMConstStringInContext2(emitter->scalars.context, bytes.bytes, bytes.length, true);
    LLVMValueRef global =
        LLVMAddGlobal(emitter->scalars.module, LLVMTypeOf(contents), ABI_KERNEL_SYMBOL);
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, true);
    LLVMSetAlignment(global, 8);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    LLVMReplaceAllUsesWith(emitter->description, global);
    LLVMDeleteGlobal(emitter->description);
    text_release(&bytes);
}
