// Loads at addresses that are in range, but may lie in any way.
//
// Each part's lanes often turn out to be side by side, or at one place. Otherwise they are
// gathered, unless the basic block wants several neighbouring words of each lane: those are loaded
// a lane at a time and transposed, for about the price of one gather.
#include "jit/memory/memory.h"

#include "ir/effects.h"

enum { QUAD = 4, WORD_BYTES = 4, FEWEST_WORDS_FOR_A_QUAD = 3, FURTHEST_NEIGHBOUR = 200 };
enum { MOST_ELEMENTS = ABI_MAX_ACCESS_BYTES };

// `count` elements of each lane, from `offset` bytes past its address.
struct span {
    struct emitter *emitter;
    const struct lane_addresses *addresses;
    int64_t offset;
    unsigned bits, count;
    bool is_quad, is_local;
};

typedef LLVMValueRef element_parts[MOST_ELEMENTS][MAX_PARTS];

LLVMValueRef lane_host(const struct emitter *emitter, const struct lane_addresses *addresses,
                       LLVMValueRef index, int64_t offset) {
    return LLVMBuildGEP2(emitter->builder, ir_integer(emitter, 8 * (unsigned)addresses->scale),
                         ir_at(emitter, addresses->host, offset), &index, 1, "");
}

LLVMValueRef lanes_first_index(const struct emitter *emitter,
                               const struct lane_addresses *addresses, unsigned part) {
    return LLVMBuildExtractElement(emitter->builder, addresses->indices[part],
                                   LLVMConstNull(emitter->i32), "");
}

LLVMValueRef lanes_lie_apart(const struct emitter *emitter, const struct lane_addresses *addresses,
                             unsigned bytes) {
    unsigned width = emitter->vectors.width;
    LLVMValueRef steps =
        ir_steps(emitter, addresses->index_bits, width, 0, bytes / addresses->scale, width);
    LLVMValueRef differences[MAX_PARTS] = {0};
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef first = ir_splat(emitter, lanes_first_index(emitter, addresses, p), width);
        differences[p] = LLVMBuildXor(
            emitter->builder, LLVMBuildSub(emitter->builder, addresses->indices[p], first, ""),
            steps, "");
    }
    return parts_none(emitter,
                      ir_compare(emitter, LLVMIntNE, parts_combine(emitter, NULL, differences), 0));
}

bool lanes_may_be_contiguous(const struct emitter *emitter, const struct lane_addresses *addresses,
                             const struct abi_site *site) {
    return addresses->may_be_regular && site->element_count == 1 &&
           site->element_bytes % addresses->scale == 0 &&
           emitter->layout.row_lanes >= emitter->vectors.width;
}

static LLVMValueRef element_host(const struct span *span, LLVMValueRef index, unsigned element) {
    uint64_t offset = element * span->bits / 8;
    if (span->is_local) offset = abi_local_offset(offset, 0);
    return lane_host(span->emitter, span->addresses, index, span->offset + (int64_t)offset);
}

static void load_by_parts(const struct span *span, bool is_uniform, element_parts loaded) {
    const struct emitter *emitter = span->emitter;
    unsigned width = emitter->vectors.width;
    LLVMTypeRef element = ir_integer(emitter, span->bits);
    for (unsigned p = 0; p < emitter->part_count; p++)
        for (unsigned i = 0; i < span->count; i++) {
            LLVMValueRef host =
                element_host(span, lanes_first_index(emitter, span->addresses, p), i);
            loaded[i][p] = is_uniform ? ir_splat(emitter, ir_load(emitter, element, host, 1), width)
                                      : ir_load(emitter, LLVMVectorType(element, width), host, 1);
        }
}

// Within each group of four lanes, takes `run` elements of each vector in turn, from `first` on.
static LLVMValueRef interleave(const struct emitter *emitter, LLVMValueRef a, LLVMValueRef b,
                               unsigned first, unsigned run) {
    unsigned width = emitter->vectors.width;
    LLVMValueRef picks[WARP_SIZE];
    for (unsigned i = 0; i < width; i++) {
        unsigned within = i % QUAD, pick = first + within / (2 * run) + within % run;
        picks[i] = ir_constant(emitter, 32, i - within + pick + within / run % 2 * width);
    }
    return LLVMBuildShuffleVector(emitter->builder, a, b, LLVMConstVector(picks, width), "");
}

static void load_quads(const struct span *span, element_parts loaded) {
    struct emitter *emitter = span->emitter;
    unsigned width = emitter->vectors.width, bits = span->addresses->index_bits;
    struct value *indices = value_create(emitter, VARYING_SHAPE, bits);
    memcpy(indices->parts, span->addresses->indices, sizeof indices->parts);
    site_store_operand(emitter, 0, indices, bits);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef rows[QUAD], pairs[QUAD], quads[WARP_SIZE / QUAD];
        for (unsigned row = 0; row < QUAD; row++) {
            for (unsigned group = 0; group < width / QUAD; group++) {
                unsigned lane = p * width + group * QUAD + row;
                // Volatile, or LLVM would take each from its vector, which is slower.
                LLVMValueRef index = ir_load(emitter, ir_integer(emitter, bits),
                                             ir_at(emitter, emitter->operands, lane * bits / 8), 4);
                LLVMSetVolatile(index, true);
                quads[group] = ir_load(emitter, LLVMVectorType(emitter->i32, QUAD),
                                       element_host(span, index, 0), 1);
            }
            rows[row] = ir_concatenate(emitter, quads, width / QUAD);
        }
        for (unsigned i = 0; i < QUAD; i++)
            pairs[i] = interleave(emitter, rows[i % 2 * 2], rows[i % 2 * 2 + 1], i / 2 * 2, 1);
        for (unsigned i = 0; i < QUAD; i++)
            loaded[i][p] =
                interleave(emitter, pairs[i / 2 * 2], pairs[i / 2 * 2 + 1], i % 2 * 2, 2);
    }
}

static void load_scattered(const struct span *span, element_parts loaded) {
    const struct emitter *emitter = span->emitter;
    if (span->is_quad) {
        load_quads(span, loaded);
        return;
    }
    LLVMValueRef on[MAX_PARTS];
    mask_parts(emitter, emitter->mask, on);
    for (unsigned i = 0; i < span->count; i++)
        for (unsigned p = 0; p < emitter->part_count; p++)
            loaded[i][p] = ir_gather(emitter, span->bits,
                                     element_host(span, span->addresses->indices[p], i), on[p]);
}

static void load_span(const struct span *span, const struct abi_site *site,
                      const struct value **elements) {
    enum { CONTIGUOUS, UNIFORM, SCATTERED, WAYS };
    struct emitter *emitter = span->emitter;
    const struct lane_addresses *addresses = span->addresses;
    element_parts loaded[WAYS];
    LLVMBasicBlockRef ways[WAYS], done = ir_new_block(emitter);
    unsigned count = 0;
    for (unsigned way = 0; addresses->may_be_regular && way < SCATTERED; way++) {
        if (way == UNIFORM ? !emitter_affords_shortcuts(emitter)
                           : !lanes_may_be_contiguous(emitter, addresses, site))
            continue;
        LLVMValueRef holds = way == UNIFORM ? addresses->is_uniform : addresses->is_contiguous;
        if (!holds)
            holds = lanes_lie_apart(emitter, addresses, way == UNIFORM ? 0 : site->element_bytes);
        LLVMBasicBlockRef otherwise = ir_if(emitter, holds, EITHER_WAY);
        load_by_parts(span, way == UNIFORM, loaded[count]);
        ways[count++] = LLVMGetInsertBlock(emitter->builder);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, otherwise);
    }
    load_scattered(span, loaded[count]);
    ways[count++] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
    for (unsigned i = 0; i < span->count; i++) {
        struct value *element = value_create(emitter, VARYING_SHAPE, span->bits);
        LLVMValueRef parts[WAYS][MAX_PARTS];
        for (unsigned way = 0; way < count; way++)
            memcpy(parts[way], loaded[way][i], sizeof parts[way]);
        parts_join(emitter, parts, ways, count, element->parts);
        elements[i] = element;
    }
}

static bool loads_one_word(const struct ptx_instruction *load) {
    return load->form.opcode == PTX_OP_LD && load->form.vector == 1 &&
           !form_is_strong(&load->form) && ptx_type_bits(load->form.types[0]) == 8 * WORD_BYTES &&
           load->form.space != PTX_LOCAL && load->sources[0].kind == PTX_REGISTER;
}

// A bit for each word near the load's own that the block reads before memory or the base changes.
static unsigned find_neighbours(const struct emitter *emitter, const struct ptx_instruction *load) {
    const struct instruction_list *list = &emitter_block(emitter, emitter->block)->instructions;
    const struct ptx_operand *address = load->sources;
    unsigned words = 0;
    for (const struct ptx_instruction *later = load;
         later < list->items + list->count && later - load < FURTHEST_NEIGHBOUR &&
         !instruction_has_effect(later);
         later++) {
        if (loads_one_word(later) && later->sources[0].index == address->index &&
            later->form.space == load->form.space) {
            uint64_t place = (uint64_t)later->sources[0].value - (uint64_t)address->value +
                             (QUAD - 1) * WORD_BYTES;
            if (place % WORD_BYTES == 0 && place / WORD_BYTES < 2 * QUAD - 1)
                words |= 1U << place / WORD_BYTES;
        }
        if (operands_name(later->results, later->result_count, address->index)) break;
    }
    return words;
}

// How many words before its own the best quad for a load starts; negative if none is worth it.
static int choose_quad(const struct emitter *emitter, const struct ptx_instruction *load) {
    unsigned words = loads_one_word(load) ? find_neighbours(emitter, load) : 0;
    int best = -1, most = FEWEST_WORDS_FOR_A_QUAD - 1;
    for (int before = 0; before < QUAD; before++) {
        int count = __builtin_popcount(words >> (QUAD - 1 - before) & ((1U << QUAD) - 1));
        if (count > most) best = before, most = count;
    }
    return best;
}

bool load_from_neighbours(struct emitter *emitter, const struct ptx_instruction *load) {
    if (!loads_one_word(load)) return false;
    FOR_EACH_ITEM (word, &emitter->loaded_words)
        if (word->offset == load->sources[0].value && word->space == load->form.space &&
            word->base == operand_base(emitter, load->sources)) {
            access_write_result(emitter, load, 0, word->value);
            return true;
        }
    return false;
}

void load_by_lanes(struct emitter *emitter, const struct ptx_instruction *load,
                   const struct abi_site *site, const struct lane_addresses *addresses) {
    struct span span = {emitter, addresses, .bits = site->element_bytes * 8U,
                        .count = site->element_count, .is_local = site->form.space == PTX_LOCAL};
    const struct value *elements[MOST_ELEMENTS];
    int before = choose_quad(emitter, load);
    span.is_quad =
        before >= 0 || (!span.is_local && span.count == QUAD && site->element_bytes == WORD_BYTES);
    if (before >= 0) {
        span.offset = -before * WORD_BYTES;
        span.count = QUAD;
    }
    load_span(&span, site, elements);
    for (int i = 0; before >= 0 && i < QUAD; i++) {
        struct loaded_word word = {operand_base(emitter, load->sources),
                                   load->sources[0].value + span.offset + i * WORD_BYTES,
                                   load->form.space, elements[i]};
        LIST_PUSH(&emitter->arena, &emitter->loaded_words, word);
    }
    for (unsigned i = 0; i < site->element_count; i++)
        access_write_result(emitter, load, i, elements[before > 0 ? (unsigned)before : i]);
}
