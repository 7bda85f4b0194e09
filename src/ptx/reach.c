// Follows a kernel's calls, and lays out the shared memory that it finds.
#include "ptx/reach.h"

#include "ptx/parser.h"

#include <stdlib.h>

struct search {
    struct ptx_program *program;
    struct ptx_reach *reach;
    struct arena scratch;
    bool *reached, *targeted; // for each function
    struct map shared;        // the indices of the variables already in reach->shared
    uint32_t visiting;        // an index into reach->functions
    struct error *error;
};

// Any kernel may store a pointer that another calls, so every body counts. Only tokens are looked
// at, so that an instruction which Heddle lacks does no harm here.
static void mark_taken_addresses(struct parser *parser, const struct function_source *function) {
    struct lexer *lexer = &parser->lexer;
    lexer->end = function->end;
    bool in_call = false;
    for (lexer_seek(lexer, function->start, function->line); lexer->token.kind != TOKEN_END;
         lexer_advance(lexer)) {
        if (lexer->token.kind == ';') in_call = false;
        if (lexer->token.kind != TOKEN_WORD || lexer->token.text[0] == '%') continue;
        in_call |= token_is(&lexer->token, "call");
        const struct symbol *symbol = in_call ? NULL : parser_find_symbol(parser, lexer->token);
        if (symbol && symbol->kind == PTX_FUNCTION)
            source_of_function(parser->source->program.functions.items[symbol->index])
                ->address_taken = true;
    }
}

static bool scan_function(struct search *search, struct ptx_function *function) {
    struct parser parser;
    parser_start(&parser, search->program, function->module, search->error);
    if (setjmp(parser.lexer.escape)) return false;
    mark_taken_addresses(&parser, source_of_function(function));
    return true;
}

static bool scan_addresses(struct search *search) {
    struct program_source *source = (struct program_source *)search->program;
    if (source->addresses_scanned) return true;
    FOR_EACH_ITEM (function, &search->program->functions)
        if ((*function)->defined && !scan_function(search, *function)) return false;
    source->addresses_scanned = true;
    return true;
}

static void add_function(struct search *search, uint32_t index) {
    if (search->reached[index]) return;
    search->reached[index] = true;
    LIST_PUSH(&search->program->arena, &search->reach->functions, index);
}

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool follow_call(struct search *search, const struct ptx_instruction *call) {
    struct ptx_program *program = search->program;
    if (call->sources[0].kind == PTX_FUNCTION) {
        const struct ptx_function *callee = program->functions.items[call->sources[0].index];
        if (starts_with(callee->name, "cudaLaunchDevice") ||
            starts_with(callee->name, "cudaGetParameterBuffer") ||
            (starts_with(callee->name, "__cudaCDP") && !callee->defined))
            return error_set(search->error,
                             "Heddle does not support `%s`, of the runtime for dynamic parallelism",
                             callee->name);
        if (callee->defined) add_function(search, call->sources[0].index);
        return true;
    }
    if (!scan_addresses(search)) return false;
    for (uint32_t i = 0; i < program->functions.count; i++) {
        struct ptx_function *function = program->functions.items[i];
        if (search->targeted[i] || !source_of_function(function)->address_taken ||
            !function->defined || function->is_kernel || !ptx_call_fits(call, function))
            continue;
        search->targeted[i] = true;
        LIST_PUSH(&program->arena, &search->reach->indirect_targets, i);
        add_function(search, i);
    }
    return true;
}

static bool note_variable(struct search *search, uint32_t index) {
    struct ptx_variable *variable = search->program->variables.items[index];
    if (variable->space != PTX_SHARED)
        return !variable->external ||
               error_set(search->error, "the variable `%s` is declared, but no PTX defines it",
                         variable->name);
    void **seen = map_slot(&search->scratch, &search->shared, &index, sizeof index);
    // ptxas places the kernel's own variables, then the module's, then each other function's. Until
    // they are laid out, a slot's address is that rank.
    uint32_t rank = index < search->program->module_variable_count ? 1 : 2 * search->visiting;
    if (!*seen)
        LIST_PUSH(&search->program->arena, &search->reach->shared,
                  (struct ptx_shared_slot){.variable = index, .address = rank});
    *seen = variable;
    return true;
}

static bool visit(struct search *search, struct ptx_function *function) {
    const struct ptx_body *body = ptx_body_of(search->program, function, search->error);
    if (!body) return false;
    FOR_EACH_ITEM (instruction, &body->instructions) {
        search->reach->maps_ranks |= instruction->form.opcode == PTX_OP_MAPA ||
                                     instruction->form.opcode == PTX_OP_GETCTARANK;
        if (instruction->form.opcode == PTX_OP_CALL && !follow_call(search, instruction))
            return false;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            if (instruction->sources[i].kind == PTX_VARIABLE &&
                !note_variable(search, instruction->sources[i].index))
                return false;
    }
    return true;
}

static int compare_slots(const void *a, const void *b) {
    const struct ptx_shared_slot *left = a, *right = b;
    if (left->address != right->address) return left->address < right->address ? -1 : 1;
    return (left->variable > right->variable) - (left->variable < right->variable);
}

// The dynamic array starts where static memory ends, even for a kernel that does not use it.
// Each is aligned at least as those declared before it.
static uint64_t dynamic_alignment_of(const struct ptx_program *program, size_t end) {
    uint64_t alignment = 1;
    for (size_t i = 0; i < end; i++) {
        const struct ptx_variable *variable = program->variables.items[i];
        if (variable->space == PTX_SHARED && variable->external)
            alignment = max_u64(alignment, max_u64(variable->alignment, 16));
    }
    return alignment;
}

static bool lay_out_shared(struct search *search) {
    struct ptx_reach *reach = search->reach;
    if (reach->shared.count)
        qsort(reach->shared.items, reach->shared.count, sizeof *reach->shared.items, compare_slots);
    uint64_t end = PTX_RESERVED_SHARED_BYTES,
             dynamic_alignment =
                 dynamic_alignment_of(search->program, search->program->module_variable_count);
    FOR_EACH_ITEM (slot, &reach->shared) {
        const struct ptx_variable *variable = search->program->variables.items[slot->variable];
        if (variable->external) continue;
        slot->address = round_up(end, variable->alignment);
        end = slot->address + variable->size;
        if (end > PTX_MAX_SHARED_BYTES)
            return error_set(search->error, "`%s` takes shared memory above the limit of %d bytes",
                             variable->name, PTX_MAX_SHARED_BYTES);
    }
    reach->dynamic_shared_address = round_up(end, dynamic_alignment);
    reach->static_shared_bytes = round_up(end, dynamic_alignment) - PTX_RESERVED_SHARED_BYTES;
    FOR_EACH_ITEM (slot, &reach->shared) {
        const struct ptx_variable *variable = search->program->variables.items[slot->variable];
        if (variable->external)
            slot->address =
                round_up(end, dynamic_alignment_of(search->program, slot->variable + 1));
    }
    return true;
}

const struct ptx_reach *ptx_reach_of(struct ptx_program *program, struct ptx_function *kernel,
                                     struct error *error) {
    struct function_source *source = source_of_function(kernel);
    if (source->reach) return source->reach;
    struct ptx_reach *reach = ARENA_NEW(&program->arena, struct ptx_reach, 1);
    struct search search = {.program = program, .reach = reach, .error = error};
    search.reached = ARENA_NEW(&search.scratch, bool, program->functions.count);
    search.targeted = ARENA_NEW(&search.scratch, bool, program->functions.count);
    for (uint32_t i = 0; i < program->functions.count; i++)
        if (program->functions.items[i] == kernel) add_function(&search, i);
    bool succeeded = true;
    for (; succeeded && search.visiting < reach->functions.count; search.visiting++)
        succeeded =
            visit(&search, program->functions.items[reach->functions.items[search.visiting]]);
    if (succeeded && lay_out_shared(&search)) source->reach = reach;
    arena_release(&search.scratch);
    return source->reach;
}
