// Copies and fills boxes of bytes, on several threads when they are large.
#pragma once

#include "support/base.h"

struct transfer_side {
    uint8_t *bytes;
    size_t row_pitch, slice_pitch;
};

struct transfer {
    struct transfer_side target, source; // a fill has no source
    size_t row_bytes, rows, slices;
    uint32_t pattern; // of a fill: repeats every four bytes from the start of each row
};

void transfer_run(const struct transfer *transfer, unsigned threads);
