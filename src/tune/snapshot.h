// A copy of a GPU's memory from before a launch, and another from after it.
#pragma once

#include "tune/gpu.h"
#include "tune/ranges.h"

struct saved_range {
    uint64_t address, size;
    uint64_t before, after; // `after` is zero where the launch changes nothing
    bool written;           // as far as the analysis knows; otherwise it is only watched
    bool varies;            // between runs of the original
    double variation;       // the most that one element was seen to vary
};

struct snapshot {
    struct gpu *gpu;
    LIST_OF(struct saved_range) ranges;
    enum ptx_type float_atomics;
    bool disturbed; // a run may have written where the original does not
};

// Saves the ranges marked as written, and the rest of the GPU's own too where that is cheap.
// False if the memory is too full; release the snapshot either way.
bool snapshot_take(struct snapshot *snapshot, const struct memory_ranges *ranges,
                   struct error *error);
// After the original's first run: keeps what it left. False if the memory is too full.
bool snapshot_keep_result(struct snapshot *snapshot, struct error *error);
// After a further run of the original: notes how it differs from the first. False if it differs in
// a way that the order of floating-point atomics does not explain.
bool snapshot_note_variation(struct snapshot *snapshot);
// After a candidate's run: whether it left what the original does.
bool snapshot_matches(struct snapshot *snapshot);
// The relative difference that snapshot_matches allows in some range, or zero.
double snapshot_tolerance(const struct snapshot *snapshot);

// Bit for bit, or within the relative tolerance if there are float atomics.
bool snapshot_is_near(const uint8_t *got, const uint8_t *expected, size_t size,
                      enum ptx_type float_atomics);

// Undoes a run.
void snapshot_restore(struct snapshot *snapshot);
// Restores all that a run can have written, and frees the copies.
void snapshot_release(struct snapshot *snapshot);
