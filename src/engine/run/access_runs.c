// The commonest access of all, for CPUs with AVX2: one word a lane, and each run of eight lanes
// side by side or at one address. The general and observed tiers spend most of their time here.
#include "engine/run/access.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2")))

enum { RUN = 8, RUNS = WARP_SIZE / RUN, WORD = 4 };

struct run {
    uint64_t start;
    uint32_t *host;
    bool contiguous;
};

AVX2 static inline __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

AVX2 static inline bool is_zero(__m256i lanes) {
    return _mm256_testz_si256(lanes, lanes);
}

AVX2 static inline __m256i word_steps(int64_t first) {
    return _mm256_setr_epi64x(first * WORD, (first + 1) * WORD, (first + 2) * WORD,
                              (first + 3) * WORD);
}

AVX2 static inline bool read_wide_run(struct run *run, const uint64_t *addresses, uint64_t base) {
    __m256i first = _mm256_set1_epi64x((int64_t)addresses[0]);
    __m256i low = _mm256_sub_epi64(load(addresses), first),
            high = _mm256_sub_epi64(load(addresses + RUN / 2), first);
    run->start = base + addresses[0];
    run->contiguous = is_zero((low ^ word_steps(0)) | (high ^ word_steps(RUN / 2)));
    return run->contiguous || is_zero(low | high);
}

AVX2 static inline bool read_narrow_run(struct run *run, const uint32_t *indices, uint64_t base,
                                        int64_t scale, __m256i steps) {
    __m256i distances = _mm256_sub_epi32(load(indices), _mm256_set1_epi32((int32_t)indices[0]));
    run->start = base + (uint64_t)((int32_t)indices[0] * scale);
    run->contiguous = is_zero(distances ^ steps);
    return (run->contiguous || is_zero(distances)) && (int32_t)indices[0] < INT32_MAX - RUN * WORD;
}

AVX2 static inline bool find_runs(struct run *runs, const struct abi_block *abi,
                                  const struct abi_site *site, uint32_t mask,
                                  const union abi_lanes *addresses, uint64_t base, int64_t scale) {
    __m256i steps = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    if (scale == 1) steps = _mm256_slli_epi32(steps, 2);
    for (unsigned r = 0; r < RUNS; r++) {
        struct run *run = &runs[r];
        *run = (struct run){0};
        if (!(uint8_t)(mask >> r * RUN)) continue;
        if (!(site->wide_sources & 1
                  ? read_wide_run(run, addresses->wide + r * RUN, base)
                  : read_narrow_run(run, addresses->narrow + r * RUN, base, scale, steps)))
            return false;
        run->host = (uint32_t *)access_translate(abi, site->form.space, run->start,
                                                 run->contiguous ? RUN * WORD : WORD);
        if (!run->host || run->start % WORD) return false;
    }
    return true;
}

// Returns the lanes that may go ahead.
AVX2 static inline uint32_t show_runs(const struct run *runs, struct warp *warp,
                                      const struct abi_site *site, uint32_t mask,
                                      union abi_lanes *operands) {
    _Alignas(32) uint64_t addresses[WARP_SIZE];
    for (unsigned r = 0; r < RUNS; r++) {
        __m256i start = _mm256_set1_epi64x((int64_t)runs[r].start),
                *to = (__m256i *)&addresses[r * RUN];
        to[0] = runs[r].contiguous ? _mm256_add_epi64(start, word_steps(0)) : start;
        to[1] = runs[r].contiguous ? _mm256_add_epi64(start, word_steps(RUN / 2)) : start;
    }
    // Operand 1 is the value, whether stored or loaded, and operand 2 its shadow.
    struct warp_access access = {site,
                                 warp->index,
                                 mask,
                                 access_kind_of(site),
                                 site->form.space,
                                 WORD,
                                 addresses,
                                 site->form.opcode == PTX_OP_ST ? (uint8_t *)&operands[1] : NULL,
                                 access_has_shadows(site) ? (uint8_t *)&operands[2] : NULL,
                                 NULL};
    for (unsigned r = 0; access.unwritten && !access.stored && r < RUNS; r++)
        ((__m256i *)access.unwritten)[r] = _mm256_setzero_si256();
    return access_show(&(struct warp_call){.warp = warp, .site = site}, &access);
}

AVX2 static inline void move_runs(const struct run *runs, bool loads, uint32_t lanes,
                                  uint32_t *words) {
    for (unsigned r = RUNS; r-- > 0;) {
        const struct run *run = &runs[r];
        uint32_t *values = words + r * RUN, mask = lanes >> r * RUN;
        if (!run->host) continue;
        if (loads)
            _mm256_store_si256((__m256i *)values, run->contiguous
                                                      ? load(run->host)
                                                      : _mm256_set1_epi32((int32_t)*run->host));
        else if (run->contiguous && (uint8_t)mask == UINT8_MAX)
            _mm256_storeu_si256((__m256i *)run->host, load(values));
        else
            FOR_EACH_STORING_LANE (lane, (uint8_t)mask, WORD)
                run->host[run->contiguous ? lane : 0] = values[lane];
    }
}

AVX2 void access_runs_first(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                            union abi_lanes *operands, uint64_t base, int64_t scale) {
    struct warp *warp = state->owner;
    struct run runs[RUNS];
    enum ptx_space space = site->form.space;
    if (site->element_bytes != WORD || site->element_count != 1 ||
        access_kind_of(site) == ACCESS_ATOMIC || (space != PTX_GLOBAL && space != PTX_SHARED) ||
        (scale != 1 && scale != WORD) ||
        !find_runs(runs, &warp->block->abi, site, mask, operands, base, scale)) {
        access_avx2(state, site, mask, operands, base, scale);
        return;
    }
    uint32_t allowed = warp->block->watch ? show_runs(runs, warp, site, mask, operands) : mask;
    bool loads = site->form.opcode == PTX_OP_LD;
    uint32_t *values = operands[loads ? site->source_count : 1].narrow;
    move_runs(runs, loads, allowed, values);
    FOR_EACH_LANE (lane, loads ? mask & ~allowed : 0) values[lane] = 0;
}
