#include "check/shadow/arithmetic.h"

#include "passes/watches.h"
#include "ptx/floats.h"

#include <math.h>
#include <string.h>

enum oddity { NOT_A_NUMBER, PLUS_INFINITY, MINUS_INFINITY, ODDITY_COUNT, FINITE = ODDITY_COUNT };
enum { DETAIL_OPCODE = WATCH_DETAILS, DETAIL_TYPE, DETAIL_OPERANDS };

struct birth {
    const struct abi_site *site; // null if the value was given
    bool is_known;
    uint8_t opcode, operand_count;
    uint32_t thread;
    double result, operands[3];
};

// A row for each thread, and one more for the block's latest.
struct births {
    uint32_t narrow_types; // a bit for each of f16 and bf16, if a result had that type
    struct birth rows[][ODDITY_COUNT];
};

static enum oddity oddity_of(double value) {
    if (isnan(value)) return NOT_A_NUMBER;
    return isfinite(value) ? FINITE : value > 0 ? PLUS_INFINITY : MINUS_INFINITY;
}

static unsigned part_count(enum ptx_type type) {
    return type == PTX_F16X2 || type == PTX_BF16X2 ? 2 : 1;
}

static bool is_bfloat(enum ptx_type type) {
    return type == PTX_BF16 || type == PTX_BF16X2;
}

static double decode(enum ptx_type type, uint64_t bits, unsigned part) {
    return ptx_type_is_float(type) ? ptx_float_value(type, bits >> 16 * part) : (double)bits;
}

static uint64_t source_bits(const struct abi_site *site, const union abi_lanes *sources,
                            unsigned source, uint32_t lane) {
    return site->wide_sources >> source & 1 ? sources[source].wide[lane]
                                            : sources[source].narrow[lane];
}

// A thread that has made no such value may have got it from another.
static const struct birth *birth_of(const struct watched_block *block, uint32_t thread,
                                    double value) {
    enum oddity oddity = oddity_of(value);
    if (oddity == FINITE || !block->births) return NULL;
    const struct birth *birth = &block->births->rows[thread][oddity];
    if (!birth->is_known) birth = &block->births->rows[block->watch->threads][oddity];
    return birth->site ? birth : NULL;
}

static struct birth explain(const struct watched_block *block, struct birth birth) {
    bool given = false;
    for (unsigned i = 0; i < birth.operand_count; i++) {
        const struct birth *earlier = birth_of(block, birth.thread, birth.operands[i]);
        if (earlier) return *earlier;
        given |= isnan(birth.operands[i]) || (isinf(birth.operands[i]) && isinf(birth.result));
    }
    if (given) birth.site = NULL;
    return birth;
}

static void note_result(struct watched_block *block, uint32_t warp, uint32_t lane, unsigned part,
                        const struct abi_site *site, const union abi_lanes *sources) {
    enum ptx_type type = site->form.types[0], operand_type = sources[DETAIL_TYPE].narrow[lane];
    struct birth birth = {site,
                          true,
                          (uint8_t)sources[DETAIL_OPCODE].narrow[lane],
                          site->source_count - DETAIL_OPERANDS,
                          thread_of(warp, lane),
                          .result =
                              decode(type, source_bits(site, sources, WATCH_VALUE, lane), part)};
    uint32_t thread = birth.thread, threads = block->watch->threads;
    enum oddity oddity = oddity_of(birth.result);
    if (oddity == FINITE) return;
    for (unsigned i = 0; i < birth.operand_count; i++)
        birth.operands[i] =
            decode(operand_type, source_bits(site, sources, DETAIL_OPERANDS + i, lane),
                   part_count(operand_type) > 1 ? part : 0);
    birth = explain(block, birth);
    if (!block->births && !birth.site) return;
    if (!block->births)
        block->births =
            allocate_zeroed(1, sizeof *block->births + (threads + 1) * sizeof *block->births->rows);
    if (type != PTX_F32 && type != PTX_F64) block->births->narrow_types |= 1U << is_bfloat(type);
    block->births->rows[thread][oddity] = birth;
    if (birth.site) block->births->rows[threads][oddity] = birth;
}

static struct phrase phrase_operation(const struct birth *birth) {
    const double *x = birth->operands;
    switch (birth->opcode) {
    case PTX_OP_ADD: return phrase_format("%g + %g", x[0], x[1]);
    case PTX_OP_SUB: return phrase_format("%g - %g", x[0], x[1]);
    case PTX_OP_MUL: return phrase_format("%g * %g", x[0], x[1]);
    case PTX_OP_DIV: return phrase_format("%g / %g", x[0], x[1]);
    case PTX_OP_RCP: return phrase_format("1 / %g", x[0]);
    case PTX_OP_MAD:
    case PTX_OP_FMA: return phrase_format("%g * %g + %g", x[0], x[1], x[2]);
    case PTX_OP_SELP: return phrase_format("the logarithm of 0");
    case PTX_OP_LG2: return phrase_format("the logarithm of %g", x[0]);
    case PTX_OP_EX2: return phrase_format("2 to the power of %g", x[0]);
    case PTX_OP_CVT:
        return phrase_format("converting %g",
                             birth->operand_count > 1 && fabs(x[1]) > fabs(x[0]) ? x[1] : x[0]);
    default:
        return phrase_format("%s of %g",
                             ptx_form_name(&(struct ptx_form){.opcode = birth->opcode}).text, x[0]);
    }
}

static const char *remedy_for(const struct birth *birth) {
    if (birth->opcode == PTX_OP_DIV || birth->opcode == PTX_OP_RCP || birth->opcode == PTX_OP_RSQRT)
        return "handle a divisor of zero before dividing";
    if (birth->opcode == PTX_OP_SELP || birth->opcode == PTX_OP_LG2 || birth->opcode == PTX_OP_SQRT)
        return "keep the argument within the function's domain";
    if (isinf(birth->result))
        return "the result is too large for its type: scale it, or use a wider type";
    return "an infinity cannot be cancelled or multiplied by zero: handle that case first";
}

static void report(struct watched_block *block, const struct birth *birth,
                   const struct abi_site *site, const char *use) {
    const struct watch *watch = block->watch;
    struct occurrence occurrence = {
        .kind = FINDING_NAN_ORIGIN, .severity = SEVERITY_WARNING, .count = 1};
    struct finding *finding = watch_occur(watch, &block->findings, birth->site, occurrence);
    if (!finding) return;
    text_format(&finding->message, "in %s, %s makes %s from %s",
                phrase_launch(watch->checker, &watch->name).text,
                phrase_thread(&watch->name, block->index, birth->thread).text,
                isnan(birth->result) ? "a NaN" : "an infinity", phrase_operation(birth).text);
    text_add(&finding->help, remedy_for(birth));
    finding_locate(finding, site_location(watch, birth->site), "made here");
    finding_locate(finding, site_location(watch, site), "it %s here", use);
}

void arithmetic_watch(struct watched_block *block, uint32_t warp, uint32_t mask,
                      const struct abi_site *site, const union abi_lanes *sources) {
    enum ptx_type type = site->form.types[0];
    FOR_EACH_LANE (lane, mask) {
        enum watch_event event = sources[WATCH_EVENT].narrow[lane];
        for (unsigned part = 0; part < part_count(type); part++) {
            if (event == WATCH_RESULT) {
                note_result(block, warp, lane, part, site, sources);
                continue;
            }
            double value = decode(type, source_bits(site, sources, WATCH_VALUE, lane), part);
            const struct birth *birth = birth_of(block, thread_of(warp, lane), value);
            if (birth && event == WATCH_ATOMIC_OPERAND)
                report(block, birth, site, "goes into an atomic");
            // An infinity compares rightly, and a math function compares its own NaNs.
            else if (birth && isnan(value) && site_key(site) != site_key(birth->site))
                report(block, birth, site, "is compared");
        }
    }
}

// Halves are stored as integers, and some compilers store all floats as plain bits.
static size_t stored_types(const struct births *births, enum ptx_type type, enum ptx_type *types) {
    size_t count = 0;
    unsigned bits = ptx_type_bits(type);
    if (type == PTX_F32 || type == PTX_B32) types[count++] = PTX_F32;
    if (type == PTX_F64 || type == PTX_B64) types[count++] = PTX_F64;
    if (ptx_type_is_float(type) || (bits != 16 && bits != 32)) return count;
    if (births->narrow_types & 1) types[count++] = PTX_F16;
    if (births->narrow_types & 2) types[count++] = PTX_BF16;
    return count;
}

void arithmetic_check_store(struct watched_block *block, const struct warp_access *access,
                            uint32_t mask) {
    enum ptx_type types[3];
    for (size_t i = stored_types(block->births, access->site->form.types[0], types); i--;) {
        uint32_t size = ptx_type_bits(types[i]) / 8;
        FOR_EACH_LANE (lane, mask) {
            for (uint32_t at = 0; at + size <= access->size; at += size) {
                uint64_t bits = 0;
                memcpy(&bits, access->stored + lane * access->size + at, size);
                const struct birth *birth =
                    birth_of(block, thread_of(access->warp, lane), decode(types[i], bits, 0));
                if (birth) report(block, birth, access->site, "reaches global memory");
            }
        }
    }
}
