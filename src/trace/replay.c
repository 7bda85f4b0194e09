#include "trace/replay.h"

#include "device/heddle.h"
#include "engine/launch.h"
#include "protocol/record.h"
#include "protocol/sink.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 200000, COPY_WORDS = 4 };

// What a value comes from is a node: zero for nothing, a load from global memory, or two nodes.
struct node {
    const struct trace_event *load; // null for a pair
    uint32_t left, right;           // of a load: its lane, and the offset in its bytes
    uint32_t visit;
};

struct replayed_thread {
    uint32_t *registers;
    uint32_t block, next;        // how far it has come
    uint32_t copied[COPY_WORDS]; // between the two halves of a cp.async
    uint32_t *local;             // by word
};

// A list of source lines in a record.
struct step_list {
    struct text record;
    struct ptx_position position;
    uint32_t mask, count;
};

struct replay {
    struct traced_launch *launch;
    uint64_t block;
    uint32_t subject, last_writer, visit;
    uint32_t shared_bytes, local_bytes;
    struct arena arena;
    LIST_OF(struct node) nodes;
    struct replayed_thread *threads;
    uint32_t *shared; // by byte
    uint8_t *shared_values;
    struct step_list steps, warp_steps;
};

static uint64_t address_of(const struct trace_event *access, uint32_t lane) {
    return ((const uint64_t *)(access + 1))[lane];
}

static const uint8_t *bytes_of(const struct trace_event *access, uint32_t lane) {
    return (const uint8_t *)(access + 1) + WARP_SIZE * sizeof(uint64_t) + lane * access->size;
}

int64_t trace_offset_of_target(const struct traced_launch *launch, const struct abi_site *site,
                               uint64_t address, uint32_t size) {
    uint64_t element_size = array_element_size(launch->target, site);
    uint64_t start = launch->target->start + launch->element * element_size;
    return address >= start + element_size || address + size <= start
               ? -1
               : (int64_t)(max_u64(start, address) - address);
}

// A thread's steps need no origins.
static uint32_t add_node(struct replay *replay, struct node node) {
    if (replay->subject != NO_THREAD) return 0;
    LIST_PUSH(NULL, &replay->nodes, node);
    return (uint32_t)replay->nodes.count - 1;
}

static uint32_t both(struct replay *replay, uint32_t left, uint32_t right) {
    if (!left || !right || left == right) return left | right;
    return add_node(replay, (struct node){.left = left, .right = right});
}

static uint32_t origin_of(struct replay *replay, const struct replayed_thread *thread,
                          const struct ptx_operand *operands, uint32_t count) {
    uint32_t node = 0;
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == PTX_REGISTER)
            node = both(replay, node, thread->registers[operands[i].index]);
    return node;
}

static void assign(struct replayed_thread *thread, const struct ptx_operand *results,
                   uint32_t count, uint32_t node) {
    for (uint32_t i = 0; i < count; i++)
        if (results[i].kind == PTX_REGISTER) thread->registers[results[i].index] = node;
}

// "ELEMENT VALUE NAME"
static void add_element(struct text *record, const char *key, const struct traced_array *array,
                        const struct abi_site *site, uint64_t address, const uint8_t *bytes) {
    struct text field = {0};
    text_format(&field, "%" PRId64 " ",
                (int64_t)(address - array->start) / array_element_size(array, site));
    array_add_value(&field, array, site, bytes);
    text_format(&field, " %s", array->name);
    record_add(record, key, field.bytes);
    text_release(&field);
}

static void begin_record(const struct replay *replay, struct text *record, const char *type,
                         uint32_t thread) {
    const struct launch *launch = replay->launch->launch;
    struct heddle_shape block = heddle_unflatten(heddle_shape_from(launch->grid), replay->block);
    struct heddle_shape place = heddle_unflatten(heddle_shape_from(launch->block), thread);
    record_begin(record, type);
    record_add(record, "kernel", launch->kernel);
    record_add_number(record, "launch", replay->launch->serial);
    record_add_numbers(record, "block", (uint64_t[]){block.x, block.y, block.z}, 3);
    record_add_numbers(record, "thread", (uint64_t[]){place.x, place.y, place.z}, 3);
    record_add_number(record, "lane", thread % WARP_SIZE);
}

static void add_inputs(struct replay *replay, struct text *record, uint32_t origin) {
    LIST_OF(uint32_t) pending = {0};
    replay->nodes.items[0].visit = ++replay->visit;
    for (LIST_PUSH(NULL, &pending, origin); pending.count;) {
        struct node *node = &replay->nodes.items[pending.items[--pending.count]];
        if (node->visit == replay->visit) continue;
        node->visit = replay->visit;
        if (!node->load) {
            LIST_PUSH(NULL, &pending, node->right);
            LIST_PUSH(NULL, &pending, node->left);
            continue;
        }
        uint64_t address = address_of(node->load, node->left) + node->right;
        struct traced_array array = arrays_at(&replay->launch->arrays, address);
        add_element(record, "input", &array, node->load->site, address,
                    bytes_of(node->load, node->left) + node->right);
    }
    free(pending.items);
}

static void send_writer(struct replay *replay, const struct trace_event *event, uint32_t lane,
                        uint32_t offset, uint32_t origin) {
    struct traced_launch *launch = replay->launch;
    replay->last_writer = event->warp * WARP_SIZE + lane;
    if (launch->writers++ >= MOST_WRITERS) return;
    struct text record = {0};
    begin_record(replay, &record, "writer", replay->last_writer);
    record_add(&record, "file", abi_string(launch->code, event->site->location.file));
    record_add_number(&record, "line", event->site->location.line);
    record_add_number(&record, "atomic", event->access == ACCESS_ATOMIC);
    add_element(&record, "store", launch->target, event->site, address_of(event, lane) + offset,
                bytes_of(event, lane) + offset);
    add_inputs(replay, &record, origin);
    sink_send(launch->sink, &record);
}

// Returns false once the list is full.
static bool add_step(struct step_list *list, struct ptx_position position, uint32_t mask) {
    bool is_same =
        list->count && position.line == list->position.line && position.file == list->position.file;
    if (list->count > MOST_STEPS || (list->count && !position.line) ||
        (is_same && mask == list->mask))
        return list->count <= MOST_STEPS;
    if (list->count++ == MOST_STEPS) {
        record_add_number(&list->record, "cut", 1);
        return false;
    }
    if (position.file != list->position.file) record_add(&list->record, "file", position.file);
    record_add_numbers(&list->record, "step", (uint64_t[]){position.line, mask}, 2);
    list->position = position;
    list->mask = mask;
    return true;
}

static void note_step(struct replay *replay, const struct trace_event *event, uint32_t lane,
                      struct ptx_position position) {
    if (replay->subject / WARP_SIZE != event->warp || !position.line) return;
    if (lane == (uint32_t)__builtin_ctz(event->mask))
        add_step(&replay->warp_steps, position, event->mask);
    if (lane == replay->subject % WARP_SIZE) add_step(&replay->steps, position, 0);
}

static bool is_site(const struct ptx_instruction *instruction, const struct abi_site *site) {
    return instruction->position.ptx_line == site->location.ptx_line &&
           instruction->form.opcode == site->form.opcode;
}

// Runs the thread up to the event's site and returns that, or else to the end of the basic block.
// An instruction may make several accesses.
static const struct ptx_instruction *advance(struct replay *replay, const struct trace_event *event,
                                             uint32_t lane) {
    struct replayed_thread *thread = &replay->threads[event->warp * WARP_SIZE + lane];
    const struct instruction_list *list =
        &replay->launch->graph->blocks.items[event->basic_block]->instructions;
    if (thread->block != event->basic_block) thread->next = 0;
    thread->block = event->basic_block;
    if (event->site && thread->next && is_site(&list->items[thread->next - 1], event->site) &&
        (thread->next == list->count || !is_site(&list->items[thread->next], event->site)))
        return &list->items[thread->next - 1];
    while (thread->next < list->count) {
        const struct ptx_instruction *instruction = &list->items[thread->next++];
        note_step(replay, event, lane, instruction->position);
        if (event->site && is_site(instruction, event->site)) {
            if (event->kind == EVENT_ACCESS && ptx_class_of(&instruction->form) != PTX_CLASS_MEMORY)
                assign(thread, instruction->results, instruction->result_count, 0);
            return instruction;
        }
        bool is_address = instruction->form.opcode == PTX_OP_LD;
        assign(thread, instruction->results, instruction->result_count,
               is_address
                   ? 0
                   : origin_of(replay, thread, instruction->sources, instruction->source_count));
    }
    thread->next = 0;
    return NULL;
}

// The origins of a block's or a thread's own memory, or null.
static uint32_t *cell_of(struct replay *replay, const struct trace_event *event, uint32_t lane,
                         uint64_t address) {
    struct replayed_thread *thread = &replay->threads[event->warp * WARP_SIZE + lane];
    if (event->space == PTX_SHARED)
        return address < replay->shared_bytes ? &replay->shared[address] : NULL;
    if (event->space != PTX_LOCAL || address >= replay->local_bytes) return NULL;
    if (!thread->local) thread->local = ARENA_NEW(&replay->arena, uint32_t, replay->local_bytes);
    return &thread->local[address];
}

static bool is_global(const struct trace_event *event) {
    return event->space == PTX_GLOBAL || event->space == PTX_CONST;
}

static uint32_t read_origin(struct replay *replay, const struct trace_event *event, uint32_t lane,
                            uint32_t offset, uint32_t size) {
    uint64_t address = address_of(event, lane) + offset;
    uint32_t origin = 0, previous = 0, step = 1;
    if (is_global(event)) {
        struct traced_array array = arrays_at(&replay->launch->arrays, address);
        step = array_element_size(&array, event->site);
    }
    for (uint32_t at = 0; at < size; at += step) {
        const uint32_t *cell = cell_of(replay, event, lane, address + at);
        uint32_t node = is_global(event)
                            ? add_node(replay, (struct node){event, lane, offset + at, 0})
                        : cell ? *cell
                               : 0;
        if (node != previous) origin = both(replay, origin, node);
        previous = node;
    }
    return origin;
}

static void write_origin(struct replay *replay, const struct trace_event *event, uint32_t lane,
                         uint32_t offset, uint32_t size, uint32_t origin) {
    uint64_t address = address_of(event, lane) + offset;
    if (is_global(event) && replay->subject == NO_THREAD) {
        int64_t within = trace_offset_of_target(replay->launch, event->site, address, size);
        if (within >= 0) send_writer(replay, event, lane, offset + (uint32_t)within, origin);
    }
    for (uint32_t *cell, at = 0; at < size && (cell = cell_of(replay, event, lane, address + at));
         at++)
        *cell = event->access == ACCESS_ATOMIC ? both(replay, *cell, origin) : origin;
}

static struct traced_array shared_array_at(struct replay *replay, uint64_t address) {
    const struct abi_kernel *code = replay->launch->code;
    const struct abi_variable *variables = ABI_TABLE(code, struct abi_variable, variables),
                              *best = NULL;
    for (uint32_t i = 0; i < code->variables.count; i++)
        if (variables[i].space == PTX_SHARED &&
            (!best || address - variables[i].address < address - best->address))
            best = &variables[i];
    if (!best) return (struct traced_array){.name = "shared memory"};
    return (struct traced_array){
        .name = arrays_variable_name(&replay->arena, abi_string(code, best->name)),
        .start = best->address};
}

static void list_access(struct replay *replay, const struct trace_event *event, uint32_t lane) {
    uint64_t address = address_of(event, lane);
    const uint8_t *bytes = bytes_of(event, lane);
    if (event->space == PTX_SHARED && address + event->size <= replay->shared_bytes) {
        if (event->access == ACCESS_STORE)
            memcpy(replay->shared_values + address, bytes, event->size);
        bytes = event->access == ACCESS_ATOMIC ? NULL : replay->shared_values + address;
    } else if (!is_global(event)) {
        return;
    }
    if (event->warp * WARP_SIZE + lane != replay->subject || replay->steps.count > MOST_STEPS)
        return;
    if (!replay->steps.count) add_step(&replay->steps, (struct ptx_position){0}, 0);
    struct traced_array array = is_global(event) ? arrays_at(&replay->launch->arrays, address)
                                                 : shared_array_at(replay, address);
    for (uint32_t at = 0; at < event->size; at += array_element_size(&array, event->site))
        add_element(&replay->steps.record, event->access == ACCESS_LOAD ? "load" : "store", &array,
                    event->site, address + at, bytes ? bytes + at : NULL);
}

static void replay_access(struct replay *replay, const struct trace_event *event, uint32_t lane,
                          const struct ptx_instruction *instruction) {
    struct replayed_thread *thread = &replay->threads[event->warp * WARP_SIZE + lane];
    const struct ptx_operand *values = instruction->sources + 1, *results = instruction->results;
    bool is_copy = instruction->form.opcode == PTX_OP_CP,
         is_plain = ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY;
    uint32_t parts = is_copy    ? (uint32_t)min_u64(divide_up(event->size, 4), COPY_WORDS)
                     : is_plain ? instruction->form.vector
                                : 1;
    uint32_t size = event->size / parts, value_count = instruction->source_count - 1;
    if (replay->subject != NO_THREAD) list_access(replay, event, lane);
    for (uint32_t i = 0; i < parts; i++) {
        uint32_t given = is_copy                ? thread->copied[i]
                         : value_count == parts ? origin_of(replay, thread, values + i, 1)
                                                : origin_of(replay, thread, values, value_count);
        uint32_t old =
            event->access == ACCESS_STORE ? 0 : read_origin(replay, event, lane, i * size, size);
        if (event->access != ACCESS_LOAD) write_origin(replay, event, lane, i * size, size, given);
        if (is_copy)
            thread->copied[i] = old;
        else if (is_plain && instruction->result_count == parts)
            assign(thread, results + i, 1, old);
        else if (is_plain)
            assign(thread, results, instruction->result_count, old);
        else
            assign(
                thread, results, instruction->result_count,
                both(replay, old, origin_of(replay, thread, results, !!instruction->result_count)));
    }
}

// A shuffle's value comes from one lane, and that of a vote, a reduction or a product from all.
static void replay_meeting(struct replay *replay, const struct trace_event *event) {
    struct replayed_thread *lanes = &replay->threads[event->warp * WARP_SIZE];
    const struct ptx_instruction *instructions[WARP_SIZE] = {0};
    uint32_t given[WARP_SIZE] = {0}, all = 0;
    FOR_EACH_LANE (lane, event->mask) {
        if (!lanes[lane].next) continue;
        const struct ptx_instruction *instruction =
            &replay->launch->graph->blocks.items[lanes[lane].block]
                 ->instructions.items[lanes[lane].next - 1];
        instructions[lane] = instruction;
        given[lane] = origin_of(replay, &lanes[lane], instruction->sources,
                                event->extra_bytes ? 1 : instruction->source_count);
        if (!event->extra_bytes) all = both(replay, all, given[lane]);
    }
    FOR_EACH_LANE (lane, event->mask)
        if (instructions[lane])
            assign(&lanes[lane], instructions[lane]->results, instructions[lane]->result_count,
                   event->extra_bytes ? given[((const uint8_t *)(event + 1))[lane] % WARP_SIZE]
                                      : all);
}

static void replay_branch(struct replay *replay, const struct trace_event *event, uint32_t lane) {
    const struct basic_block *block = replay->launch->graph->blocks.items[event->basic_block];
    bool branches = block->terminator == END_BRANCH && block->user_branch;
    if (branches || block->terminator == END_BARRIER)
        note_step(replay, event, lane, block->position);
    if (!branches || event->warp * WARP_SIZE + lane != replay->subject ||
        replay->steps.count > MOST_STEPS)
        return;
    uint32_t alike = event->mask & (event->taken >> lane & 1 ? event->taken : ~event->taken);
    record_add_numbers(&replay->steps.record, "branch",
                       (uint64_t[]){(uint64_t)__builtin_popcount(alike),
                                    (uint64_t)__builtin_popcount(event->mask)},
                       2);
}

static void run(struct replay *replay, const struct text *log) {
    const struct traced_launch *launch = replay->launch;
    uint64_t threads =
        round_up(heddle_shape_count(heddle_shape_from(launch->launch->block)), WARP_SIZE);
    replay->shared_bytes =
        launch->code->dynamic_shared_address + launch->launch->dynamic_shared_bytes;
    replay->local_bytes = launch->code->local_bytes;
    replay->shared = ARENA_NEW(&replay->arena, uint32_t, replay->shared_bytes);
    replay->shared_values =
        ARENA_NEW(&replay->arena, uint8_t, replay->shared_bytes + sizeof(uint64_t));
    replay->threads = ARENA_NEW(&replay->arena, struct replayed_thread, threads);
    for (uint64_t i = 0; i < threads; i++)
        replay->threads[i].registers =
            ARENA_NEW(&replay->arena, uint32_t, launch->graph->registers.count);
    LIST_PUSH(NULL, &replay->nodes, (struct node){0});
    for (size_t at = 0; at < log->length;) {
        const struct trace_event *event = (const void *)(log->bytes + at);
        at += sizeof *event + event->extra_bytes;
        if (event->kind == EVENT_MEETING) replay_meeting(replay, event);
        FOR_EACH_LANE (lane, event->kind == EVENT_MEETING ? 0 : event->mask) {
            const struct ptx_instruction *instruction = advance(replay, event, lane);
            if (event->kind == EVENT_ACCESS && instruction)
                replay_access(replay, event, lane, instruction);
            if (event->kind == EVENT_RAN) replay_branch(replay, event, lane);
        }
    }
    free(replay->nodes.items);
    arena_release(&replay->arena);
}

uint32_t replay_writers(struct traced_launch *launch, uint64_t block, const struct text *log) {
    struct replay replay = {
        .launch = launch, .block = block, .subject = NO_THREAD, .last_writer = NO_THREAD};
    run(&replay, log);
    return replay.last_writer;
}

void replay_thread(struct traced_launch *launch, uint64_t block, uint32_t thread,
                   const struct text *log) {
    struct replay replay = {.launch = launch, .block = block, .subject = thread};
    begin_record(&replay, &replay.steps.record, "steps", thread);
    begin_record(&replay, &replay.warp_steps.record, "warp", thread);
    run(&replay, log);
    sink_send(launch->sink, &replay.steps.record);
    sink_send(launch->sink, &replay.warp_steps.record);
}
