// Cuts a transfer into equal runs of bytes, counted through its rows and slices.
#include "engine/transfer.h"

#include <pthread.h>
#include <string.h>

// Less than this is done before a thread has started. More threads find the memory bus full.
enum { BYTES_PER_THREAD = 2 << 20, MAX_THREADS = 8 };

struct share {
    const struct transfer *transfer;
    size_t start, end;
    pthread_t thread;
    bool has_thread;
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

static void *run_share(void *argument) {
    const struct share *share = argument;
    const struct transfer *transfer = share->transfer;
    for (size_t at = share->start, length; at < share->end; at += length) {
        size_t row = at / transfer->row_bytes, column = at % transfer->row_bytes;
        length = min_u64(transfer->row_bytes - column, share->end - at);
        uint8_t *target = row_of(&transfer->target, row, transfer->rows);
        if (transfer->source.bytes)
            memmove(target + column, row_of(&transfer->source, row, transfer->rows) + column,
                    length);
        else
            fill(target, column, column + length, transfer->pattern);
    }
    return NULL;
}

static bool overlaps(const struct transfer *transfer, size_t size) {
    uintptr_t target = (uintptr_t)transfer->target.bytes;
    uintptr_t source = (uintptr_t)transfer->source.bytes;
    return target - source < size || source - target < size;
}

void transfer_run(const struct transfer *transfer, unsigned threads) {
    size_t size = transfer->row_bytes * transfer->rows * transfer->slices;
    size_t count = min_u64(min_u64(threads, MAX_THREADS), size / BYTES_PER_THREAD);
    if (count < 2 || overlaps(transfer, size)) {
        run_share(&(struct share){.transfer = transfer, .end = size});
        return;
    }
    struct share shares[MAX_THREADS];
    size_t step = round_up(divide_up(size, count), 4096);
    for (size_t i = 0; i < count; i++) {
        struct share *share = &shares[i];
        *share = (struct share){transfer, i * step, .end = min_u64((i + 1) * step, size)};
        share->has_thread = i > 0 && pthread_create(&share->thread, NULL, run_share, share) == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (shares[i].has_thread)
            pthread_join(shares[i].thread, NULL);
        else
            run_share(&shares[i]);
    }
}
