#include "engine/late_sums.h"

enum { BUCKETS = 4096, ENTRIES_AHEAD = 24, LONG_RUN = 16 };

// Neighbouring words get neighbouring buckets, so that each cache line is fetched once.
static size_t bucket_of(uint64_t place) {
    return (place / 4 + place / (4 * BUCKETS) * 1031) % BUCKETS;
}

// A counting sort, which keeps the order of each place's entries.
static void sort_log(const struct abi_late_sums *sums, uint16_t *order) {
    uint16_t starts[BUCKETS + 1] = {0};
    for (uint32_t i = 0; i < sums->logged; i++) starts[bucket_of(sums->log[i].place) + 1]++;
    for (size_t bucket = 0, total = 0; bucket < BUCKETS; bucket++)
        starts[bucket] = (uint16_t)(total += starts[bucket]);
    for (uint32_t i = 0; i < sums->logged; i++)
        order[starts[bucket_of(sums->log[i].place)]++] = (uint16_t)i;
}

static uint64_t sum_of_run(const struct abi_logged_sum *log, const uint16_t *run, size_t count,
                           uint64_t sum) {
    uint64_t kind = log[*run].place & ABI_SUM_KINDS;
    if (kind != ABI_SUM_F32) {
        for (size_t i = 0; i < count; i++)
            sum = kind == ABI_SUM_F64 ? add_doubles(sum, log[run[i]].amount)
                                      : sum + log[run[i]].amount;
        return sum;
    }
    float real = float_of_bits((uint32_t)sum);
    for (size_t i = 0; i < count; i++)
        real = add_floats(real, float_of_bits((uint32_t)log[run[i]].amount), true);
    return bits_of_float(real);
}

static void add_run(const struct abi_logged_sum *log, const uint16_t *run, size_t count) {
    uint64_t kind = log[*run].place & ABI_SUM_KINDS, place = log[*run].place - kind, old;
    if (kind == ABI_SUM_F32 || kind == ABI_SUM_U32) {
        do old = __atomic_load_n((uint32_t *)place, __ATOMIC_RELAXED);
        while (!__sync_bool_compare_and_swap((uint32_t *)place, (uint32_t)old,
                                             (uint32_t)sum_of_run(log, run, count, old)));
    } else {
        do old = __atomic_load_n((uint64_t *)place, __ATOMIC_RELAXED);
        while (!__sync_bool_compare_and_swap((uint64_t *)place, old,
                                             sum_of_run(log, run, count, old)));
    }
}

void late_sums_replay(struct abi_block *block) {
    struct abi_late_sums *sums = &block->sums;
    const struct abi_logged_sum *log = sums->log;
    if (!sums->logged) return;
    uint16_t order[ABI_LOGGED_SUMS];
    size_t runs = 0;
    for (uint32_t i = 0; i < sums->logged; i++) {
        order[i] = (uint16_t)i;
        runs += !i || log[i].place != log[i - 1].place;
    }
    if (runs * LONG_RUN > sums->logged) sort_log(sums, order);
    runs = 0;
    for (size_t first = 0, end = 0; first < sums->logged; first = end, runs++) {
        while (end < sums->logged && log[order[end]].place == log[order[first]].place) end++;
        if (end + ENTRIES_AHEAD < sums->logged)
            __asm__("prefetchw %a0" : : "p"(log[order[end + ENTRIES_AHEAD]].place));
        add_run(log, order + first, end - first);
    }
    // Sums that seldom meet gain nothing by waiting.
    sums->must_hurry |= runs > ABI_LOGGED_SUMS / 4 * 3;
    sums->logged = 0;
}

void late_sums_flush(struct abi_block *block) {
    struct abi_late_sums *sums = &block->sums;
    late_sums_replay(block);
    for (size_t i = 0; i < ABI_LATE_SUMS; i++) {
        if (sums->amounts[i])
            __atomic_fetch_add(sums->places[i], sums->amounts[i], __ATOMIC_RELAXED);
        sums->amounts[i] = 0;
    }
}
