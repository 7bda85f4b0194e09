// Sorts blocks so that a warp that always runs its earliest waiting block reconverges soonest.
//
// The order is a weak topological one (Bourdoncle, 1993): strongly connected components are sorted
// topologically, and each is sorted again without its first block. That needs no structure in the
// program: a loop with several entries is just a component whose header does not dominate it.
#include "ir/build.h"
#include "ir/effects.h"

#include <stdlib.h>

struct index_list {
    uint32_t *items;
    size_t count, capacity;
};

struct sorter {
    struct kernel *kernel;
    struct arena scratch;
    uint32_t *visit;    // zero until visited; UINT32_MAX once placed in a component
    uint32_t *earliest; // the least visit number that the block can get back to
    uint32_t visits;
    struct index_list order;
};

struct component_list {
    struct index_list *items; // the header of each comes first
    size_t count, capacity;
};

struct walk_step {
    uint32_t block;
    unsigned next_successor;
    size_t depth; // of `open` when the block was reached
};

// Tarjan's algorithm without recursion. Appends components, the last in topological order first.
static void find_components(struct sorter *sorter, uint32_t start, struct component_list *found) {
    if (sorter->visit[start]) return;
    LIST_OF(struct walk_step) path = {0};
    struct index_list open = {0};
    for (uint32_t reached = start; reached != NO_BLOCK || path.count;) {
        if (reached != NO_BLOCK) {
            sorter->visit[reached] = sorter->earliest[reached] = ++sorter->visits;
            LIST_PUSH(NULL, &path, (struct walk_step){reached, 0, open.count});
            LIST_PUSH(NULL, &open, reached);
            reached = NO_BLOCK;
        }
        struct walk_step *step = &path.items[path.count - 1];
        const struct basic_block *block = sorter->kernel->blocks.items[step->block];
        uint32_t *earliest = &sorter->earliest[step->block];
        if (step->next_successor < block_successor_count(block)) {
            uint32_t next = block->successors[step->next_successor++];
            if (!sorter->visit[next]) reached = next;
            if (sorter->visit[next] && sorter->visit[next] < *earliest)
                *earliest = sorter->visit[next];
            continue;
        }
        if (*earliest == sorter->visit[step->block]) {
            size_t count = open.count - step->depth;
            uint32_t *members =
                arena_copy(&sorter->scratch, open.items + step->depth, count, sizeof *members);
            for (size_t i = 0; i < count; i++) sorter->visit[members[i]] = UINT32_MAX;
            LIST_PUSH(&sorter->scratch, found, (struct index_list){members, count, count});
            open.count = step->depth;
        }
        if (--path.count) {
            uint32_t *parent = &sorter->earliest[path.items[path.count - 1].block];
            if (*earliest < *parent) *parent = *earliest;
        }
    }
    free(path.items);
    free(open.items);
}

static unsigned count_edges_to(const struct basic_block *block, uint32_t target) {
    unsigned count = 0;
    for (unsigned i = 0; i < block_successor_count(block); i++)
        count += block->successors[i] == target;
    return count;
}

static bool ends_with_inner_loop(const struct sorter *sorter, size_t start) {
    for (size_t i = start + 1; i < sorter->order.count; i++)
        if (sorter->kernel->blocks.items[sorter->order.items[i]]->loop_end ==
            sorter->order.count - 1)
            return true;
    return false;
}

// Makes the loop's last block the only way back, so that all lanes start each turn together.
static void close_loop(struct sorter *sorter, size_t start) {
    struct kernel *kernel = sorter->kernel;
    uint32_t header = sorter->order.items[start];
    unsigned back_edges = 0;
    for (size_t i = start; i < sorter->order.count; i++)
        back_edges += count_edges_to(kernel->blocks.items[sorter->order.items[i]], header);
    struct basic_block *last = kernel->blocks.items[sorter->order.items[sorter->order.count - 1]];
    if (back_edges != 1 || !count_edges_to(last, header) || last->terminator == END_BARRIER ||
        ends_with_inner_loop(sorter, start)) {
        uint32_t latch = kernel_add_block(kernel);
        for (size_t i = start; i < sorter->order.count; i++) {
            struct basic_block *block = kernel->blocks.items[sorter->order.items[i]];
            for (unsigned j = 0; j < block_successor_count(block); j++)
                if (block->successors[j] == header) block->successors[j] = latch;
        }
        block_jump(kernel->blocks.items[latch], header);
        kernel->blocks.items[latch]->position = last->position;
        kernel->blocks.items[latch]->loop_end = NO_BLOCK;
        LIST_PUSH(&sorter->scratch, &sorter->order, latch);
    }
    kernel->blocks.items[header]->loop_end = (uint32_t)sorter->order.count - 1;
}

static void place_components(struct sorter *sorter, const struct component_list *components) {
    for (size_t c = components->count; c-- > 0;) {
        const struct index_list *members = &components->items[c];
        uint32_t header = members->items[0];
        struct basic_block *block = sorter->kernel->blocks.items[header];
        size_t start = sorter->order.count;
        LIST_PUSH(&sorter->scratch, &sorter->order, header);
        block->loop_end = NO_BLOCK;
        if (members->count == 1 && !count_edges_to(block, header)) continue;

        struct component_list inner = {0};
        for (size_t i = 1; i < members->count; i++) sorter->visit[members->items[i]] = 0;
        for (unsigned i = 0; i < block_successor_count(block); i++)
            find_components(sorter, block->successors[i], &inner);
        place_components(sorter, &inner);
        close_loop(sorter, start);
    }
}

static void renumber(struct sorter *sorter) {
    struct kernel *kernel = sorter->kernel;
    size_t count = sorter->order.count;
    uint32_t *numbers = ARENA_NEW(&sorter->scratch, uint32_t, kernel->blocks.count);
    struct basic_block **blocks = ARENA_NEW(&kernel->arena, struct basic_block *, count);
    for (uint32_t b = 0; b < count; b++) {
        numbers[sorter->order.items[b]] = b;
        blocks[b] = kernel->blocks.items[sorter->order.items[b]];
        memset(&blocks[b]->predecessors, 0, sizeof blocks[b]->predecessors);
    }
    for (uint32_t b = 0; b < count; b++)
        for (unsigned i = 0; i < block_successor_count(blocks[b]); i++) {
            uint32_t next = blocks[b]->successors[i] = numbers[blocks[b]->successors[i]];
            LIST_PUSH(&kernel->arena, &blocks[next]->predecessors, b);
        }
    kernel->blocks.items = blocks;
    kernel->blocks.count = kernel->blocks.capacity = count;
}

static bool block_polls(const struct basic_block *block, bool counting_shared) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (instruction_polls(instruction) &&
            (counting_shared || instruction->form.space != PTX_SHARED))
            return true;
    return false;
}

static bool waits_on_every_turn(const struct kernel *kernel, uint32_t header) {
    uint32_t end = kernel->blocks.items[header]->loop_end, furthest = header;
    for (uint32_t b = header; b <= end; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (furthest <= b && block_ends_at_plain_barrier(block)) return true;
        for (unsigned i = 0; i < block_successor_count(block); i++)
            if (block->successors[i] <= end && block->successors[i] > furthest)
                furthest = block->successors[i];
    }
    return false;
}

// At a barrier the block's other threads have their turn anyway.
static bool loop_polls(const struct kernel *kernel, uint32_t header) {
    bool counting_shared = !kernel->blocks.items[header]->synchronises;
    for (uint32_t b = header; b <= kernel->blocks.items[header]->loop_end; b++)
        if (block_polls(kernel->blocks.items[b], counting_shared)) return true;
    return false;
}

static void describe_loops(struct kernel *kernel) {
    struct basic_block **blocks = kernel->blocks.items;
    struct index_list nest = {0};
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        while (nest.count && blocks[nest.items[nest.count - 1]]->loop_end < b) nest.count--;
        if (blocks[b]->loop_end != NO_BLOCK) LIST_PUSH(NULL, &nest, b);
        blocks[b]->loop = nest.count ? nest.items[nest.count - 1] : NO_BLOCK;
        blocks[b]->synchronises = blocks[b]->loop_end != NO_BLOCK && waits_on_every_turn(kernel, b);
        blocks[b]->polls = blocks[b]->loop_end != NO_BLOCK && loop_polls(kernel, b);
    }
    free(nest.items);
}

void kernel_order(struct kernel *kernel) {
    struct sorter sorter = {.kernel = kernel};
    // Each block may head a loop that gains a latch; a latch counts as placed.
    size_t count = kernel->blocks.count;
    sorter.visit = ARENA_NEW(&sorter.scratch, uint32_t, 2 * count);
    sorter.earliest = ARENA_NEW(&sorter.scratch, uint32_t, count);
    memset(sorter.visit + count, 0xff, count * sizeof *sorter.visit);
    struct component_list components = {0};
    find_components(&sorter, 0, &components);
    place_components(&sorter, &components);
    renumber(&sorter);
    describe_loops(kernel);
    arena_release(&sorter.scratch);
}
