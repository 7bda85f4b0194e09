// Loads and stores that the fast tier makes itself, because it knows how the addresses run.
//
// Only a row's base is tested. Its other lanes, and nearby offsets, at worst fall in the slack that
// stays mapped around each range. So a load needs no mask, and may read more than it uses.
#include "jit/memory/memory.h"

enum { LONGEST_RUN = 256 }; // elements that one row's load or store may span

struct access {
    struct emitter *emitter;
    const struct operation *operation;
    const struct value *address;
    enum ptx_space space;
    unsigned element_bytes, count, size; // size: of all the elements
    int64_t step;                        // elements from one lane to the next
    unsigned run;                        // lanes that one vector instruction serves
    bool strong, may_bypass_cache;
    LLVMTypeRef element;
    LLVMValueRef hosts[MAX_ROWS];
};

// The least that shared or local memory can hold, for addresses that need no test.
static bool surely_within(const struct access *access) {
    const struct kernel *kernel = access->emitter->kernel;
    struct shape shape = access->address->shape;
    uint64_t limit = access->space == PTX_SHARED  ? kernel->dynamic_shared_address
                     : access->space == PTX_LOCAL ? kernel->local_bytes
                     : access->space == PTX_PARAM ? kernel->function->argument_bytes
                                                  : 0;
    return ~shape.zeros % access->size == 0 && limit >= access->size &&
           shape_largest(shape) <= limit - access->size;
}

static void test_bases(struct access *access, bool tests) {
    struct emitter *emitter = access->emitter;
    unsigned count = shape_base_count(emitter, access->address->shape);
    for (unsigned row = 0; row < count; row++) {
        LLVMValueRef inside, host = range_find_host(emitter, access->space, access->size,
                                                    access->address->bases[row], &inside);
        if (tests && count > 1 && !emitter->converged) {
            // A row with no lane on may point anywhere. Shared memory is safe to read instead.
            host = LLVMBuildSelect(emitter->builder, inside, host,
                                   LAUNCH_VALUE(emitter, emitter->pointer, shared, 0), "");
            inside = LLVMBuildOr(emitter->builder, inside,
                                 ir_compare(emitter, LLVMIntEQ, row_mask(emitter, row), 0), "");
        }
        if (tests) emit_guard(emitter, inside);
        access->hosts[row] = host;
    }
}

// False if that needs a guard, and it is too late in the block for one.
static bool find_hosts(struct access *access) {
    struct emitter *emitter = access->emitter;
    if (emitter->trusted_shift) {
        for (unsigned row = 0; row < shape_base_count(emitter, access->address->shape); row++)
            access->hosts[row] =
                ir_index(emitter, emitter->trusted_shift, access->address->bases[row]);
        return true;
    }
    struct tested_base tested =
        tested_describe(emitter, access->operation, access->space, access->size, false);
    if (tested_reuse(emitter, &tested)) {
        memcpy(access->hosts, tested.hosts, sizeof tested.hosts);
        return true;
    }
    bool tests = !surely_within(access);
    if (tests && emitter->has_effect) return false;
    test_bases(access, tests);
    if (access->space == PTX_GLOBAL && !access->may_bypass_cache)
        prefetch_rows(emitter, access->operation, access->hosts);
    memcpy(tested.hosts, access->hosts, sizeof tested.hosts);
    LIST_PUSH(&emitter->arena, &emitter->tested, tested);
    return true;
}

static LLVMValueRef host_of_lane(const struct access *access, unsigned lane, int64_t element) {
    unsigned row_lanes = access->emitter->layout.row_lanes;
    unsigned row = access->address->shape.kind == SHAPE_ROW_BASES ? lane / row_lanes : 0;
    return ir_at(access->emitter, access->hosts[row],
                 (lane % row_lanes * access->step + element) * access->element_bytes);
}

static LLVMValueRef load(const struct access *access, LLVMTypeRef type, LLVMValueRef host) {
    LLVMValueRef value = ir_load(access->emitter, type, host, access->element_bytes);
    LLVMSetVolatile(value, access->strong);
    return value;
}

static void store(const struct access *access, LLVMValueRef value, LLVMValueRef host) {
    LLVMSetVolatile(ir_store(access->emitter, value, host, access->element_bytes), access->strong);
}

static void give_result(const struct access *access, unsigned index, const struct value *value) {
    access_write_result(access->emitter, access->operation->instruction, index, value);
}

static void load_bases(const struct access *access) {
    struct emitter *emitter = access->emitter;
    struct shape shape = {.kind = access->operation->sources[0]->shape.kind};
    for (unsigned i = 0; i < access->count; i++) {
        struct value *value = value_create(emitter, shape, access->element_bytes * 8);
        for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
            value->bases[row] = load(access, access->element,
                                     host_of_lane(access, row * emitter->layout.row_lanes, i));
        give_result(access, i, value_widened(emitter, value, access->operation->shape));
    }
}

static unsigned step_size(const struct access *access) {
    return (unsigned)(access->step < 0 ? -access->step : access->step);
}

// Where a lane's first element lies within its run's span of memory.
static unsigned place_in_run(const struct access *access, unsigned lane) {
    return (access->step < 0 ? access->run - 1 - lane : lane) * step_size(access);
}

static LLVMValueRef run_start(const struct access *access, unsigned first_lane) {
    return host_of_lane(access, access->step < 0 ? first_lane + access->run - 1 : first_lane, 0);
}

static void load_runs(const struct access *access) {
    struct emitter *emitter = access->emitter;
    LLVMTypeRef type = LLVMVectorType(access->element, access->run * step_size(access));
    LLVMValueRef spans[MAX_ROWS], runs[MAX_ROWS];
    unsigned run_count = WARP_SIZE / access->run, runs_a_part = run_count / emitter->part_count;
    for (unsigned r = 0; r < run_count; r++)
        spans[r] = load(access, type, run_start(access, r * access->run));
    for (unsigned i = 0; i < access->count; i++) {
        unsigned picks[WARP_SIZE];
        for (unsigned lane = 0; lane < access->run; lane++)
            picks[lane] = place_in_run(access, lane) + i;
        for (unsigned r = 0; r < run_count; r++)
            runs[r] = ir_shuffle(emitter, spans[r], picks, access->run);
        struct value *value = value_create(emitter, VARYING_SHAPE, access->element_bytes * 8);
        for (unsigned p = 0; p < emitter->part_count; p++)
            value->parts[p] = ir_concatenate(emitter, runs + p * runs_a_part, runs_a_part);
        give_result(access, i, value);
    }
}

static LLVMValueRef run_of(const struct access *access, const LLVMValueRef *parts,
                           unsigned first_lane) {
    unsigned width = access->emitter->vectors.width;
    return ir_slice(access->emitter, parts[first_lane / width], first_lane % width, access->run);
}

static void blend_into(const struct access *access, LLVMValueRef span, LLVMValueRef host,
                       LLVMValueRef on) {
    LLVMValueRef old = load(access, LLVMTypeOf(span), host);
    store(access, LLVMBuildSelect(access->emitter->builder, on, span, old, ""), host);
}

// `owners` has the lane, within the run, of each of the span's elements.
static void store_masked_run(const struct access *access, LLVMValueRef span, unsigned first_lane,
                             const unsigned *owners) {
    struct emitter *emitter = access->emitter;
    LLVMValueRef host = run_start(access, first_lane), parts[MAX_PARTS];
    LLVMBasicBlockRef done = ir_new_block(emitter);
    if (access->space != PTX_SHARED && !emitter->vectors.cpu.avx512 &&
        emitter_affords_shortcuts(emitter)) {
        // AMD's masked stores are slow, and at an array's edge only one run needs a mask.
        uint64_t lanes = low_bits(ALL_LANES, access->run) << first_lane;
        LLVMBasicBlockRef some_off =
            ir_if(emitter,
                  ir_compare(emitter, LLVMIntEQ, ir_binary(emitter, LLVMAnd, emitter->mask, lanes),
                             lanes),
                  EITHER_WAY);
        store(access, span, host);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, some_off);
    }
    mask_parts(emitter, emitter->mask, parts);
    LLVMValueRef on =
        ir_shuffle(emitter, run_of(access, parts, first_lane), owners, access->run * access->count);
    // No other thread of the host writes a block's own memory.
    if (access->space == PTX_SHARED)
        blend_into(access, span, host, on);
    else
        ir_intrinsic(
            emitter, "llvm.masked.store", (LLVMTypeRef[]){LLVMTypeOf(span), emitter->pointer}, 2,
            (LLVMValueRef[]){span, host, ir_constant(emitter, 32, access->element_bytes), on}, 4);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

// Which run of `lanes` lanes stores in this turn.
static unsigned storing_run(const struct access *access, unsigned turn, unsigned lanes) {
    return turn ^ abi_store_order(access->size) / lanes;
}

static void store_spans(const struct access *access, const LLVMValueRef *spans) {
    struct emitter *emitter = access->emitter;
    unsigned count = WARP_SIZE / access->run;
    LLVMBasicBlockRef done = ir_new_block(emitter);
    if (access->may_bypass_cache) {
        LLVMValueRef start =
            LLVMBuildPtrToInt(emitter->builder, access->hosts[0], emitter->i64, "");
        start =
            LLVMBuildAnd(emitter->builder, start,
                         ir_load(emitter, emitter->i64, BLOCK_FIELD(emitter, bypass_mask), 8), "");
        LLVMBasicBlockRef cached =
            ir_if(emitter, ir_compare(emitter, LLVMIntEQ, start, 0), EITHER_WAY);
        for (unsigned r = 0; r < count; r++)
            ir_store_past_cache(emitter, spans[r], run_start(access, r * access->run),
                                (unsigned)min_u64(access->run * access->size, HOST_LINE_BYTES));
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, cached);
        prefetch_rows(emitter, access->operation, access->hosts);
        emitter->output_bytes += access->size;
    }
    for (unsigned turn = 0; turn < count; turn++) {
        unsigned r = storing_run(access, turn, access->run);
        store(access, spans[r], run_start(access, r * access->run));
    }
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
}

static void store_runs(const struct access *access) {
    struct emitter *emitter = access->emitter;
    LLVMValueRef parts[ABI_MAX_ACCESS_BYTES][MAX_PARTS], elements[ABI_MAX_ACCESS_BYTES],
        spans[MAX_ROWS];
    unsigned picks[LONGEST_RUN], owners[LONGEST_RUN], length = access->run * access->count;
    for (unsigned i = 0; i < access->count; i++) {
        value_parts(emitter, access->operation->sources[1 + i], parts[i]);
        for (unsigned lane = 0; lane < access->run; lane++) {
            picks[place_in_run(access, lane) + i] = i * access->run + lane;
            owners[place_in_run(access, lane) + i] = lane;
        }
    }
    for (unsigned turn = 0; turn < WARP_SIZE / access->run; turn++) {
        unsigned first = storing_run(access, turn, access->run) * access->run;
        for (unsigned i = 0; i < access->count; i++)
            elements[i] = ir_resize(emitter, run_of(access, parts[i], first),
                                    access->element_bytes * 8, false);
        LLVMValueRef span =
            ir_shuffle(emitter, ir_concatenate(emitter, elements, access->count), picks, length);
        spans[first / access->run] = span;
        if (!emitter->converged) store_masked_run(access, span, first, owners);
    }
    if (emitter->converged)
        store_spans(access, spans);
    else if (access->may_bypass_cache) // which is slow next to lines that do not
        ir_store(emitter, LLVMConstAllOnes(emitter->i64), BLOCK_FIELD(emitter, bypass_mask), 8);
}

static void store_bases(const struct access *access) {
    struct emitter *emitter = access->emitter;
    struct shape shape = {.kind = access->address->shape.kind};
    unsigned bits = access->element_bytes * 8, count = shape_base_count(emitter, shape);
    for (unsigned i = 0; i < access->count; i++) {
        const struct value *value = access->operation->sources[1 + i];
        if (value->shape.stride || value->shape.kind > shape.kind) {
            site_store_operand(emitter, 0, value, bits);
            value = site_load_operand(emitter, 0, shape, bits);
        }
        for (unsigned row = count; row-- > 0;) {
            LLVMValueRef host = host_of_lane(access, row * emitter->layout.row_lanes, i);
            if (count > 1 && !emitter->converged)
                host = LLVMBuildSelect(emitter->builder,
                                       ir_compare(emitter, LLVMIntEQ, row_mask(emitter, row), 0),
                                       emitter->operands, host, "");
            store(access, ir_resize(emitter, value_base(value, row), bits, false), host);
        }
    }
}

// Local memory holds a word for each lane in turn. `offset` is a multiple of four.
static LLVMValueRef local_words(const struct access *access, unsigned offset, unsigned part) {
    return ir_at(access->emitter, access->hosts[0],
                 (int64_t)abi_local_offset(offset, part * access->emitter->vectors.width));
}

// How far up its word an element of under four bytes lies, for each lane.
static LLVMValueRef local_shift(const struct access *access, unsigned offset) {
    struct emitter *emitter = access->emitter;
    LLVMValueRef address = ir_resize(emitter, access->address->bases[0], 32, false);
    LLVMValueRef byte =
        ir_binary(emitter, LLVMAnd, ir_binary(emitter, LLVMAdd, address, offset), 3);
    return ir_splat(emitter, ir_binary(emitter, LLVMShl, byte, 3), emitter->vectors.width);
}

static void load_local(const struct access *access) {
    struct emitter *emitter = access->emitter;
    LLVMTypeRef words = LLVMVectorType(emitter->i32, emitter->vectors.width);
    for (unsigned i = 0; i < access->count; i++) {
        unsigned offset = i * access->element_bytes, bits = access->element_bytes * 8;
        struct value *value = value_create(emitter, VARYING_SHAPE, bits);
        for (unsigned p = 0; p < emitter->part_count; p++) {
            LLVMValueRef low = load(access, words, local_words(access, offset & ~3U, p));
            if (bits < 32)
                low = LLVMBuildLShr(emitter->builder, low, local_shift(access, offset), "");
            value->parts[p] = ir_resize(emitter, low, bits, false);
            if (bits < 64) continue;
            LLVMValueRef high = load(access, words, local_words(access, offset + 4, p));
            high = ir_binary(emitter, LLVMShl, ir_resize(emitter, high, 64, false), 32);
            value->parts[p] = LLVMBuildOr(emitter->builder, value->parts[p], high, "");
        }
        give_result(access, i, value);
    }
}

static LLVMValueRef insert_in_words(const struct access *access, LLVMValueRef element,
                                    LLVMValueRef host, unsigned offset) {
    struct emitter *emitter = access->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef shift = local_shift(access, offset), old = load(access, LLVMTypeOf(element), host);
    LLVMValueRef changes =
        LLVMBuildXor(builder, element, LLVMBuildLShr(builder, old, shift, ""), "");
    changes = ir_binary(emitter, LLVMAnd, changes, low_bits(UINT64_MAX, access->element_bytes * 8));
    return LLVMBuildXor(builder, old, LLVMBuildShl(builder, changes, shift, ""), "");
}

static void store_local(const struct access *access) {
    struct emitter *emitter = access->emitter;
    LLVMValueRef parts[MAX_PARTS], on[MAX_PARTS];
    if (!emitter->converged) mask_parts(emitter, emitter->mask, on);
    for (unsigned i = 0; i < access->count; i++) {
        value_parts(emitter, access->operation->sources[1 + i], parts);
        for (unsigned done = 0; done < access->element_bytes; done += 4)
            for (unsigned p = 0; p < emitter->part_count; p++) {
                unsigned offset = i * access->element_bytes + done;
                LLVMValueRef host = local_words(access, offset & ~3U, p);
                LLVMValueRef words =
                    ir_resize(emitter, ir_binary(emitter, LLVMLShr, parts[p], done * 8), 32, false);
                if (access->element_bytes < 4) words = insert_in_words(access, words, host, offset);
                if (emitter->converged)
                    store(access, words, host);
                else
                    blend_into(access, words, host, on[p]);
            }
    }
}

static bool stores_one_value(const struct access *access) {
    for (unsigned i = 0; i < access->count; i++)
        if (!shape_is_uniform(access->operation->sources[1 + i]->shape)) return false;
    return true;
}

typedef void access_emitter(const struct access *access);

static access_emitter *choose_method(const struct access *access, bool loads) {
    const struct emitter *emitter = access->emitter;
    if (access->space == PTX_LOCAL) return loads ? load_local : store_local;
    if (access->space == PTX_PARAM)
        return loads && !access->step && !access->address->shape.stride ? load_bases : NULL;
    if (access->address->shape.stride % access->size) return NULL;
    if (!access->step && loads) return load_bases;
    if (!access->step) return access->size <= 4 || stores_one_value(access) ? store_bases : NULL;
    if (loads)
        return step_size(access) <= max_u64(access->count, access->element_bytes < 4 ? 8 : 4)
                   ? load_runs
                   : NULL;
    bool can_mask = emitter->converged || access->space == PTX_SHARED ||
                    emitter->vectors.cpu.avx512 ||
                    (emitter->vectors.cpu.avx2 && access->element_bytes >= 4);
    return step_size(access) == access->count && can_mask ? store_runs : NULL;
}

// Warps that go round a loop by themselves would leave the engine unable to count the bytes.
static bool fills_lines_of_output(const struct access *access, const struct abi_site *site) {
    const struct emitter *emitter = access->emitter;
    uint32_t loop = emitter_block(emitter, emitter->block)->loop;
    return access->space == PTX_GLOBAL && access->step > 0 && emitter->layout.rows == 1 &&
           WARP_SIZE * access->size >= HOST_LINE_BYTES &&
           (loop == NO_BLOCK || emitter->turn_costs[loop] >= TIME_SLICE) &&
           emitter_affords_shortcuts(emitter) && site->argument >= 0 &&
           bitset_has(emitter->outputs, (uint32_t)site->argument);
}

// Null if the access has to be made another way.
static access_emitter *plan_access(struct emitter *emitter, const struct operation *operation,
                                   const struct abi_site *site, struct access *access) {
    const struct value *address = operation->sources[0];
    bool loads = site->form.opcode == PTX_OP_LD;
    if ((!loads && site->form.opcode != PTX_OP_ST) ||
        !shape_allows_inline_access(emitter->kernel, &emitter->layout, operation->instruction,
                                    address->shape))
        return NULL;
    *access = (struct access){
        .emitter = emitter,
        .operation = operation,
        .address = address,
        .space = window_of(site->form.space) ? site->form.space : PTX_GLOBAL,
        .element_bytes = site->element_bytes,
        .count = site->element_count,
        .size = site->element_bytes * site->element_count,
        .step = address->shape.stride / site->element_bytes,
        .run = (unsigned)min_u64(emitter->layout.row_lanes, emitter->vectors.width),
        .strong = site->strong,
        .element = ir_integer(emitter, site->element_bytes * 8U),
    };
    return choose_method(access, loads);
}

bool access_is_inline(struct emitter *emitter, const struct operation *operation,
                      const struct abi_site *site) {
    struct access access;
    return plan_access(emitter, operation, site, &access) != NULL;
}

bool emit_inline_access(struct emitter *emitter, const struct operation *operation,
                        const struct abi_site *site) {
    struct access access;
    access_emitter *method = plan_access(emitter, operation, site, &access);
    if (!method) return false;
    access.may_bypass_cache = method == store_runs && fills_lines_of_output(&access, site);
    if (!find_hosts(&access)) return false;
    method(&access);
    return true;
}
