// libFuzzer's entry for the PTX parser. A form feed separates two modules.
#include "ptx/print.h"
#include "ptx/reach.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// What later passes take for granted.
static void check_operand(const struct ptx_program *program, const struct ptx_body *body,
                          const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER)
        assert(operand->index < body->register_bits.count &&
               operand->bits == body->register_bits.items[operand->index]);
    if (operand->kind == PTX_LABEL) assert(operand->index < body->instructions.count);
    if (operand->kind == PTX_VARIABLE) assert(operand->index < program->variables.count);
    if (operand->kind == PTX_FUNCTION) assert(operand->index < program->functions.count);
    if (operand->kind != PTX_SINK)
        assert(operand->bits == 1 || operand->bits == 8 || operand->bits == 16 ||
               operand->bits == 32 || operand->bits == 64);
}

static void check_body(const struct ptx_program *program, const struct ptx_body *body) {
    assert(body->instructions.items[body->instructions.count - 1].form.opcode == PTX_OP_RET);
    struct text text = {0};
    FOR_EACH_ITEM (instruction, &body->instructions) {
        check_operand(program, body, &instruction->guard);
        for (uint32_t i = 0; i < instruction->result_count; i++)
            check_operand(program, body, &instruction->results[i]);
        for (uint32_t i = 0; i < instruction->source_count; i++)
            check_operand(program, body, &instruction->sources[i]);
        ptx_print_instruction(&text, program, instruction);
    }
    text_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *start = (const char *)data, *gap = memchr(start, '\f', size);
    size_t first = gap ? (size_t)(gap - start) : size;
    struct ptx_text texts[] = {{start, first}, {gap, size - first}};
    struct error error = {0};
    struct ptx_program *program = ptx_program_read(texts, gap ? 2 : 1, &error);
    assert(program || *error.message);
    if (!program) return 0;
    FOR_EACH_ITEM (variable, &program->variables)
        assert((*variable)->initial_size <= (*variable)->size);
    FOR_EACH_ITEM (function, &program->functions) {
        const struct ptx_body *body = ptx_body_of(program, *function, &error);
        if (body) check_body(program, body);
        if (body && (*function)->is_kernel) ptx_reach_of(program, *function, &error);
    }
    ptx_program_free(program);
    return 0;
}
