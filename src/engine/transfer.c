// Cuts a transfer into equal runs of bytes, counted through its rows and slices.
#include "engine/transfer.h"
#include "engine/streams.h"

#include <emmintrin.h>
#include <pthread.h>
#include <string.h>

// Less than this is done before a thread has started. More threads find the memory bus full.
enum { BYTES_PER_THREAD = 2 << 20, MAX_THREADS = 8 };

// A copy this large leaves the caches anyway. The C library would judge each thread's part alone.
enum { UNCACHED_BYTES = 32 << 20, PAGE_BYTES = 4096, LINE_BYTES = 64, PAGES_AT_ONCE = 4 };

struct share {
    const struct transfer *transfer;
    size_t start, end;
    pthread_t thread;
    bool has_thread, uncached;
};

static uint8_t *row_of(const struct transfer_side *side, size_t row, size_t rows) {
    return side->bytes + row / rows * side->slice_pitch + row % rows * side->row_pitch;
}

static void fill(uint8_t *row, size_t start, size_t end, uint32_t pattern) {
    if (pattern == (pattern & 0xff) * UINT32_C(0x01010101)) {
        memset(row + start, (uint8_t)pattern, end - start);
        return;
    }
    for (; start < end && start % 4; start++) row[start] = (uint8_t)(pattern >> start % 4 * 8);
    for (; start + 4 <= end; start += 4) memcpy(row + start, &pattern, 4);
    memcpy(row + start, &pattern, end - start);
}

// Loads all before it stores any: a load stalls behind a store to the same place in another page.
static void copy_lines_uncached(uint8_t *target, const uint8_t *source) {
    enum { PARTS = LINE_BYTES / sizeof(__m128i), ALL_PARTS = PAGES_AT_ONCE * PARTS };
    __m128i parts[ALL_PARTS];
#pragma GCC unroll 16
    for (size_t i = 0; i < ALL_PARTS; i++)
        parts[i] = _mm_loadu_si128((const __m128i *)(source + i / PARTS * PAGE_BYTES) + i % PARTS);
#pragma GCC unroll 16
    for (size_t i = 0; i < ALL_PARTS; i++)
        _mm_stream_si128((__m128i *)(target + i / PARTS * PAGE_BYTES) + i % PARTS, parts[i]);
}

// Takes turns between pages, since the hardware prefetches in each separately.
static void copy_uncached(uint8_t *target, const uint8_t *source, size_t size) {
    const size_t span = PAGES_AT_ONCE * PAGE_BYTES;
    size_t at = min_u64(size, -(uintptr_t)target % LINE_BYTES);
    memcpy(target, source, at);
    for (; size - at >= span; at += span)
        for (size_t line = at; line < at + PAGE_BYTES; line += LINE_BYTES)
            copy_lines_uncached(target + line, source + line);
    memcpy(target + at, source + at, size - at);
    _mm_sfence();
}

static void *run_share(void *argument) {
    const struct share *share = argument;
    const struct transfer *transfer = share->transfer;
    for (size_t at = share->start, length; at < share->end; at += length) {
        size_t row = at / transfer->row_bytes, column = at % transfer->row_bytes;
        length = min_u64(transfer->row_bytes - column, share->end - at);
        uint8_t *target = row_of(&transfer->target, row, transfer->rows);
        if (!transfer->source.bytes) {
            fill(target, column, column + length, transfer->pattern);
            continue;
        }
        const uint8_t *source = row_of(&transfer->source, row, transfer->rows);
        if (share->uncached)
            copy_uncached(target + column, source + column, length);
        else
            memmove(target + column, source + column, length);
    }
    return NULL;
}

static bool overlaps(const struct transfer *transfer, size_t size) {
    uintptr_t target = (uintptr_t)transfer->target.bytes;
    uintptr_t source = (uintptr_t)transfer->source.bytes;
    return target - source < size || source - target < size;
}

static void *start_share(void *share) {
    thread_works_for_device = true;
    return run_share(share);
}

void transfer_run(const struct transfer *transfer, unsigned threads) {
    size_t size = transfer->row_bytes * transfer->rows * transfer->slices;
    size_t count = min_u64(min_u64(threads, MAX_THREADS), size / BYTES_PER_THREAD);
    if (count < 2 || overlaps(transfer, size)) {
        run_share(&(struct share){.transfer = transfer, .end = size});
        return;
    }
    struct share shares[MAX_THREADS];
    size_t step = round_up(divide_up(size, count), PAGE_BYTES);
    for (size_t i = 0; i < count; i++) {
        struct share *share = &shares[i];
        *share = (struct share){transfer, i * step, .end = min_u64((i + 1) * step, size)};
        share->uncached = size >= UNCACHED_BYTES && transfer->row_bytes >= BYTES_PER_THREAD;
        share->has_thread = i > 0 && pthread_create(&share->thread, NULL, start_share, share) == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (shares[i].has_thread)
            pthread_join(shares[i].thread, NULL);
        else
            run_share(&shares[i]);
    }
}
