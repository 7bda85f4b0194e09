// A locked instruction costs as much as ten plain additions. So while nothing in the process makes
// atomic updates directly, logs are replayed plainly, under locks on stripes of the addresses.
#include "engine/late_sums.h"

#include <sched.h>
#include <stdatomic.h>

enum { STRIPES = 16, ALL_STRIPES = (1 << STRIPES) - 1, A_DIRECT_USER = 1 << STRIPES };

// A bit for each stripe that is locked, and above them the number of threads with direct atomics.
static _Alignas(HOST_LINE_BYTES) _Atomic uint64_t memory_users;

void direct_atomics_begin(void) {
    memory_users += A_DIRECT_USER;
    while (memory_users & ALL_STRIPES) sched_yield();
}

void direct_atomics_end(void) {
    memory_users -= A_DIRECT_USER;
}

static bool try_to_lock(uint64_t stripes) {
    for (uint64_t users = memory_users; users < A_DIRECT_USER && !(users & stripes);)
        if (atomic_compare_exchange_weak(&memory_users, &users, users | stripes)) return true;
    return false;
}

enum { BUCKETS = 4096, ENTRIES_AHEAD = 24, LONG_RUN = 16, SAMPLE = 512 };

// Neighbouring words get neighbouring buckets, so that each cache line is fetched once.
static size_t bucket_of(uint64_t place) {
    return (place / 4 + place / (4 * BUCKETS) * 1031) % BUCKETS;
}

static size_t stripe_of(uint64_t place) {
    return (place / HOST_LINE_BYTES + place / 4096) % STRIPES;
}

// A counting sort, which keeps the order of each place's entries. `ends` starts as zeros.
static inline void sort_log(const struct abi_late_sums *sums, size_t (*key_of)(uint64_t),
                            size_t keys, uint16_t *ends, uint16_t *order) {
    for (uint32_t i = 0; i < sums->logged; i++) ends[key_of(sums->log[i].place)]++;
    for (size_t key = 0, total = 0; key < keys; key++) {
        size_t count = ends[key];
        ends[key] = (uint16_t)total;
        total += count;
    }
    for (uint32_t i = 0; i < sums->logged; i++)
        order[ends[key_of(sums->log[i].place)]++] = (uint16_t)i;
}

static inline void add_plainly(struct abi_logged_sum sum) {
    uint64_t kind = sum.place & ABI_SUM_KINDS;
    void *place = (void *)(sum.place - kind);
    if (__builtin_expect(kind == ABI_SUM_F32, true))
        *(float *)place = add_floats(*(float *)place, float_of_bits((uint32_t)sum.amount), true);
    else if (kind == ABI_SUM_U32)
        *(uint32_t *)place += (uint32_t)sum.amount;
    else if (kind == ABI_SUM_F64)
        *(uint64_t *)place = add_doubles(*(uint64_t *)place, sum.amount);
    else
        *(uint64_t *)place += sum.amount;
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

static void add_runs(const struct abi_logged_sum *log, const uint16_t *order, size_t count) {
    direct_atomics_begin();
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && log[order[end]].place == log[order[first]].place) end++;
        if (end + ENTRIES_AHEAD < count)
            __asm__("prefetchw %a0" : : "p"(log[order[end + ENTRIES_AHEAD]].place));
        add_run(log, order + first, end - first);
    }
    direct_atomics_end();
}

static void replay_by_stripes(const struct abi_late_sums *sums, uint16_t *order) {
    uint16_t bounds[STRIPES + 1] = {0};
    sort_log(sums, stripe_of, STRIPES, bounds + 1, order);
    for (uint32_t left = ALL_STRIPES; left;) {
        uint32_t before = left;
        for (unsigned stripe = 0; stripe < STRIPES; stripe++) {
            size_t first = bounds[stripe], end = bounds[stripe + 1];
            if (!(left >> stripe & 1)) continue;
            if (try_to_lock(1U << stripe)) {
                for (size_t i = first; i < end; i++) add_plainly(sums->log[order[i]]);
                memory_users -= 1U << stripe;
            } else if (memory_users >= A_DIRECT_USER) {
                add_runs(sums->log, order + first, end - first);
            } else {
                continue;
            }
            left -= 1U << stripe;
        }
        if (left == before) sched_yield();
    }
}

static bool starts_with_runs(const struct abi_late_sums *sums) {
    size_t sample = min_u64(sums->logged, SAMPLE), changes = 0;
    for (size_t i = 1; i < sample; i++) changes += sums->log[i].place != sums->log[i - 1].place;
    return changes * LONG_RUN < sample;
}

static bool starts_scattered(const struct abi_late_sums *sums) {
    uint32_t seen[BUCKETS] = {0}, places = 0;
    for (size_t i = 0; i < SAMPLE; i++) {
        uint64_t place = sums->log[i].place;
        places += seen[bucket_of(place)] != (uint32_t)place;
        seen[bucket_of(place)] = (uint32_t)place;
    }
    return places > SAMPLE / 4 * 3;
}

void late_sums_replay(struct abi_block *block) {
    struct abi_late_sums *sums = &block->sums;
    if (!sums->logged) return;
    uint16_t order[ABI_LOGGED_SUMS];
    if (sums->logged > ABI_LOGGED_SUMS / 2 && !sums->are_scattered)
        sums->are_scattered = starts_scattered(sums);
    if (starts_with_runs(sums)) {
        for (uint32_t i = 0; i < sums->logged; i++) order[i] = (uint16_t)i;
        add_runs(sums->log, order, sums->logged);
    } else if (try_to_lock(ALL_STRIPES)) {
#pragma GCC unroll 4
        for (const struct abi_logged_sum *sum = sums->log, *end = sum + sums->logged; sum < end;
             sum++)
            add_plainly(*sum);
        memory_users -= ALL_STRIPES;
    } else if (memory_users < A_DIRECT_USER) {
        replay_by_stripes(sums, order);
    } else {
        sort_log(sums, bucket_of, BUCKETS, (uint16_t[BUCKETS]){0}, order);
        add_runs(sums->log, order, sums->logged);
    }
    sums->logged = 0;
}

void late_sums_flush(struct abi_block *block) {
    struct abi_late_sums *sums = &block->sums;
    late_sums_replay(block);
    for (size_t i = 0; i < ABI_LATE_SUMS; i++) {
        if (sums->amounts[i])
            sums->log[sums->logged++] =
                (struct abi_logged_sum){(uintptr_t)sums->places[i] + ABI_SUM_U32, sums->amounts[i]};
        sums->amounts[i] = 0;
    }
    late_sums_replay(block);
}
