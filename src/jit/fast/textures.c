// Fetches of single texels, as vector code. Only the texture object can say whether a fetch is of
// that kind, so the engine's way stands beside it.
#include "jit/fast/gang.h"

#define TEXTURE_FIELD(fetching, type, field, index)                                                \
    load_field((fetching)->gang->emitter, type, (fetching)->texture,                               \
               offsetof(struct abi_texture, field) + sizeof(uint32_t) * (index))

// The engine loads a whole texel at once, which is quicker than a gather for each of more.
enum { MOST_CHANNELS_READ = 2 };

struct fetching {
    const struct gang *gang;
    const struct ssa_instruction *fetch;
    unsigned axes;
    bool is_whole; // the coordinates are integers
    LLVMValueRef texture;
    LLVMValueRef offsets[MOST_GANG_PARTS];    // of a texel in every lane, on or off
    LLVMValueRef inside[MOST_GANG_PARTS];     // if the coordinates are whole
    LLVMValueRef clamped[MOST_GANG_PARTS][3]; // if they are not
};

static LLVMValueRef load_field(const struct emitter *emitter, LLVMTypeRef type,
                               LLVMValueRef structure, size_t offset) {
    return ir_load_fixed(emitter, type, ir_at(emitter, structure, (int64_t)offset));
}

// Zero unless the operands are a handle and coordinates alone, and few of the four results are
// read.
static unsigned axes_of(const struct ssa_instruction *fetch) {
    const struct ptx_form *form = &fetch->form;
    unsigned axes = ptx_has(form, PTX_MOD_1D)   ? 1
                    : ptx_has(form, PTX_MOD_2D) ? 2
                    : ptx_has(form, PTX_MOD_3D) ? 3
                                                : 0;
    if (fetch->source_count <= axes || fetch->result_count != TEXTURE_CHANNELS ||
        ptx_type_bits(form->types[0]) != 32 || ptx_type_element(form->types[0]) != form->types[0])
        return 0;
    for (uint32_t i = 1; i < fetch->source_count; i++)
        if (fetch->marks[i].group != fetch->marks[1].group || fetch->sources[i]->bits != 32)
            return 0;
    unsigned channels = 0;
    for (uint32_t i = 0; i < fetch->result_count; i++) {
        if (fetch->results[i] && fetch->results[i]->bits != 32) return 0;
        channels += fetch->results[i] != NULL;
    }
    return channels <= MOST_CHANNELS_READ ? axes : 0;
}

// Texture objects do not change during a launch. LLVM is told so, and finds each once for all the
// fetches and gangs of a region.
static LLVMValueRef texture_finder(const struct emitter *emitter) {
    static const char name[] = "find_texture";
    static const char *const promises[] = {"memory", "speculatable", "willreturn", "noinline"};
    struct emitter inner = *emitter;
    if ((inner.function = LLVMGetNamedFunction(emitter->scalars.module, name)))
        return inner.function;
    inner.function = ir_add_function(
        emitter, name,
        LLVMFunctionType(emitter->pointer, (LLVMTypeRef[]){emitter->pointer, emitter->i64}, 2,
                         false));
    LLVMSetLinkage(inner.function, LLVMPrivateLinkage);
    for (size_t i = 0; i < COUNT_OF(promises); i++)
        ir_add_attribute(emitter, inner.function, LLVMAttributeFunctionIndex, promises[i], 0);
    ir_add_attribute(emitter, inner.function, LLVMAttributeReturnIndex, "dereferenceable",
                     sizeof(struct abi_texture));
    LLVMValueRef parameters[2];
    LLVMGetParams(inner.function, parameters);
    inner.block_state = parameters[0];
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    ir_continue_in(emitter, ir_new_block(&inner));
    LLVMBuildRet(emitter->builder,
                 ir_call_helper(&inner, emitter->pointer,
                                offsetof(struct abi_block, helpers.find_texture), parameters, 2));
    ir_continue_in(emitter, here);
    return inner.function;
}

static LLVMValueRef in_lanes(const struct fetching *fetching, LLVMValueRef scalar) {
    return ir_splat(fetching->gang->emitter, scalar, fetching->gang->lanes);
}

static LLVMValueRef halves(const struct fetching *fetching) {
    return in_lanes(fetching, LLVMConstReal(ir_float(fetching->gang->emitter, 32), 0.5));
}

// To the centres of the first and last texels. NaN goes to the first.
static LLVMValueRef clamp(const struct fetching *fetching, unsigned axis,
                          LLVMValueRef coordinates) {
    const struct emitter *emitter = fetching->gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef first = halves(fetching),
                 last = in_lanes(
                     fetching, TEXTURE_FIELD(fetching, ir_float(emitter, 32), last_centres, axis)),
                 at = LLVMBuildBitCast(builder, coordinates, LLVMTypeOf(last), "");
    at =
        LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOGT, at, first, ""), at, first, "");
    return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOLT, at, last, ""), at, last,
                           "");
}

static void find_offsets(struct fetching *fetching, unsigned part) {
    const struct gang *gang = fetching->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef offsets = NULL, inside = NULL;
    for (unsigned axis = 0; axis < fetching->axes; axis++) {
        LLVMValueRef index =
            gang_part(gang, gang_get(gang, fetching->fetch->sources[1 + axis]), part);
        if (fetching->is_whole) {
            LLVMValueRef fits = LLVMBuildICmp(
                builder, LLVMIntULT, index,
                in_lanes(fetching, TEXTURE_FIELD(fetching, emitter->i32, sizes, axis)), "");
            inside = inside ? LLVMBuildAnd(builder, inside, fits, "") : fits;
        } else {
            fetching->clamped[part][axis] = clamp(fetching, axis, index);
            index = LLVMBuildFPToSI(builder, fetching->clamped[part][axis], LLVMTypeOf(index), "");
        }
        index = LLVMBuildMul(builder, index,
                             in_lanes(fetching, TEXTURE_FIELD(fetching, emitter->i32, steps, axis)),
                             "");
        offsets = offsets ? LLVMBuildAdd(builder, offsets, index, "") : index;
    }
    fetching->inside[part] = inside;
    fetching->offsets[part] =
        inside ? LLVMBuildSelect(builder, inside, offsets, LLVMConstNull(LLVMTypeOf(offsets)), "")
               : offsets;
}

static LLVMValueRef is_set(const struct emitter *emitter, LLVMValueRef flag) {
    return ir_compare(emitter, LLVMIntNE, flag, 0);
}

// Goes on in a block that only a texture with a linear filter reaches, and returns the next one.
static LLVMBasicBlockRef if_filtered(const struct fetching *fetching) {
    const struct emitter *emitter = fetching->gang->emitter;
    return ir_if(emitter,
                 is_set(emitter, TEXTURE_FIELD(fetching, ir_integer(emitter, 8), filters, 0)),
                 EITHER_WAY);
}

// A linear filter reads a single texel only at its centre.
static void require_centres(const struct fetching *fetching, LLVMBasicBlockRef otherwise) {
    const struct gang *gang = fetching->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef go_on = if_filtered(fetching);
    LLVMValueRef between[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++)
        for (unsigned axis = 0; axis < fetching->axes; axis++) {
            LLVMValueRef at = fetching->clamped[part][axis];
            LLVMTypeRef type = LLVMTypeOf(at);
            LLVMValueRef centre = LLVMBuildFAdd(
                             builder, ir_intrinsic(emitter, "llvm.trunc", &type, 1, &at, 1),
                             halves(fetching), ""),
                         is_off = LLVMBuildFCmp(builder, LLVMRealUNE, at, centre, "");
            between[part] = axis ? LLVMBuildOr(builder, between[part], is_off, "") : is_off;
        }
    ir_branch(emitter, mask_none_of(gang, between), go_on, otherwise, EITHER_WAY);
    ir_continue_in(emitter, go_on);
}

// Even there it makes any NaN the GPU's own, and anything below the normal numbers +0.
static const struct gang_value *filter_centres(const struct fetching *fetching,
                                               const struct gang_value *values) {
    const struct gang *gang = fetching->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef ways[2] = {LLVMGetInsertBlock(builder)}, done = if_filtered(fetching);
    struct gang_value *filtered = gang_value_create(gang, 32, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef word = values->parts[part], zero = LLVMConstNull(LLVMTypeOf(word)),
                     magnitude = ir_binary(emitter, LLVMAnd, word, INT32_MAX);
        word = LLVMBuildSelect(builder, ir_compare(emitter, LLVMIntSLT, magnitude, 0x00800000),
                               zero, word, "");
        filtered->parts[part] =
            LLVMBuildSelect(builder, ir_compare(emitter, LLVMIntSGT, magnitude, 0x7f800000),
                            ir_binary(emitter, LLVMOr, zero, INT32_MAX), word, "");
    }
    ways[1] = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, done);
    ir_continue_in(emitter, done);
    return gang_join(gang, (const struct gang_value *[]){values, filtered}, ways);
}

// The aligned words that hold these bytes. Neighbouring lanes usually read neighbouring texels, and
// then two loads and a permutation cost far less than a gather.
static const struct gang_value *load_words(const struct fetching *fetching,
                                           const LLVMValueRef *offsets) {
    const struct gang *gang = fetching->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef vector = LLVMTypeOf(offsets[0]);
    unsigned window = 2 * 4 * gang->lanes;
    LLVMValueRef texels = TEXTURE_FIELD(fetching, emitter->pointer, texels, 0),
                 last = ir_binary(emitter, LLVMSub, TEXTURE_FIELD(fetching, emitter->i32, bytes, 0),
                                  window),
                 starts[MOST_GANG_PARTS], distances[MOST_GANG_PARTS], is_near = NULL,
                 spread = LLVMConstNull(vector);
    struct gang_value *aligned = gang_value_create(gang, 32, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++) {
        aligned->parts[part] = ir_binary(emitter, LLVMAnd, offsets[part], -4);
        starts[part] =
            LLVMBuildExtractElement(builder, aligned->parts[part], LLVMConstNull(emitter->i32), "");
        distances[part] =
            LLVMBuildSub(builder, aligned->parts[part], in_lanes(fetching, starts[part]), "");
        spread = LLVMBuildOr(builder, spread, distances[part], "");
        LLVMValueRef fits = LLVMBuildICmp(builder, LLVMIntSLE, starts[part], last, "");
        is_near = is_near ? LLVMBuildAnd(builder, is_near, fits, "") : fits;
    }
    LLVMValueRef far = LLVMBuildBitCast(builder, ir_compare(emitter, LLVMIntUGE, spread, window),
                                        ir_integer(emitter, gang->lanes), "");
    is_near = LLVMBuildAnd(builder, is_near, ir_compare(emitter, LLVMIntEQ, far, 0), "");

    struct gang_value *near = gang_value_create(gang, 32, 0, 0);
    LLVMBasicBlockRef otherwise = ir_if(emitter, is_near, EITHER_WAY), done = ir_new_block(emitter),
                      ways[] = {LLVMGetInsertBlock(builder), otherwise};
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef start = ir_index(emitter, texels, starts[part]),
                     pair[] = {ir_load(emitter, vector, start, 4),
                               ir_load(emitter, vector, ir_at(emitter, start, window / 2), 4)};
        near->parts[part] =
            ir_pick(emitter, pair, 2, ir_binary(emitter, LLVMLShr, distances[part], 2));
    }
    LLVMBuildBr(builder, done);
    ir_continue_in(emitter, otherwise);
    const struct gang_value *scattered;
    gang_load(gang, &(struct gang_access){fetching->fetch, texels, aligned, .bytes = 4, .count = 1},
              &scattered);
    ways[1] = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, done);
    ir_continue_in(emitter, done);
    return gang_join(gang, (const struct gang_value *[]){near, scattered}, ways);
}

static const struct gang_value *read_channel(const struct fetching *fetching, unsigned channel) {
    const struct gang *gang = fetching->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef offsets[MOST_GANG_PARTS],
        start = in_lanes(fetching, TEXTURE_FIELD(fetching, emitter->i32, channel_starts, channel)),
        kept = in_lanes(fetching, TEXTURE_FIELD(fetching, emitter->i32, channel_masks, channel)),
        spare = in_lanes(fetching, TEXTURE_FIELD(fetching, emitter->i32, spare_bits, 0));
    for (unsigned part = 0; part < gang->parts; part++)
        offsets[part] = channel ? LLVMBuildAdd(builder, fetching->offsets[part], start, "")
                                : fetching->offsets[part];
    const struct gang_value *words = load_words(fetching, offsets);
    struct gang_value *values = gang_value_create(gang, 32, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef below = ir_binary(emitter, LLVMShl,
                                       ir_binary(emitter, LLVMAnd, offsets[part], 3), 3),
                     top = LLVMBuildShl(builder, words->parts[part],
                                        LLVMBuildSub(builder, spare, below, ""), ""),
                     value =
                         LLVMBuildAnd(builder, LLVMBuildAShr(builder, top, spare, ""), kept, "");
        values->parts[part] = fetching->is_whole
                                  ? LLVMBuildSelect(builder, fetching->inside[part], value,
                                                    LLVMConstNull(LLVMTypeOf(value)), "")
                                  : value;
    }
    return fetching->is_whole ? values : filter_centres(fetching, values);
}

bool gang_fetch(const struct gang *gang, const struct ssa_instruction *fetch,
                const struct gang_value **results) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    struct fetching fetching = {gang, fetch, axes_of(fetch),
                                .is_whole = fetch->form.types[1] != PTX_F32};
    if (!fetching.axes || !emitter->vectors.cpu.avx2 ||
        !gang_is_uniform(gang, gang_get(gang, fetch->sources[0])))
        return gang_serve(gang, fetch, results);
    LLVMValueRef finder = texture_finder(emitter),
                 handle =
                     ir_resize(emitter, gang_get(gang, fetch->sources[0])->bases[0], 64, false);
    fetching.texture = LLVMBuildCall2(builder, LLVMGlobalGetValueType(finder), finder,
                                      (LLVMValueRef[]){emitter->block_state, handle}, 2, "");
    LLVMTypeRef flag = ir_integer(emitter, 8);
    LLVMValueRef suits = fetching.is_whole ? TEXTURE_FIELD(&fetching, flag, fetches_inline, 0)
                                           : TEXTURE_FIELD(&fetching, flag, samples_inline, 0);
    LLVMBasicBlockRef ways[2], otherwise = ir_if(emitter, is_set(emitter, suits), USUALLY),
                               done = ir_new_block(emitter);
    const struct gang_value *own[TEXTURE_CHANNELS];
    for (unsigned part = 0; part < gang->parts; part++) find_offsets(&fetching, part);
    if (!fetching.is_whole) require_centres(&fetching, otherwise);
    for (unsigned i = 0; i < TEXTURE_CHANNELS; i++)
        own[i] = fetch->results[i] ? read_channel(&fetching, i) : NULL;
    ways[0] = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, done);
    ir_continue_in(emitter, otherwise);
    if (!gang_serve(gang, fetch, results)) return false;
    ways[1] = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, done);
    ir_continue_in(emitter, done);
    for (unsigned i = 0; i < TEXTURE_CHANNELS; i++)
        if (own[i])
            results[i] = gang_join(gang, (const struct gang_value *[]){own[i], results[i]}, ways);
    return true;
}
