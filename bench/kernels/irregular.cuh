// Kernels whose addresses come from their data.

KERNEL histogram(GLOBAL const int *values, GLOBAL int *bins, int count) {
    int i = INDEX_X;
    if (i < count) ATOMIC_ADD(&bins[values[i]], 1);
}

// One bin for each of a block's 256 threads.
KERNEL histogram_shared(GLOBAL const int *values, GLOBAL int *bins, int count) {
    SHARED int own_bins[256];
    own_bins[THREAD_X] = 0;
    BARRIER();
    for (int i = INDEX_X; i < count; i += GRID_WIDTH) ATOMIC_ADD(&own_bins[values[i]], 1);
    BARRIER();
    ATOMIC_ADD(&bins[THREAD_X], own_bins[THREAD_X]);
}

KERNEL gather(GLOBAL const float *table, GLOBAL const int *indices, GLOBAL float *out, int count) {
    int i = INDEX_X;
    if (i < count) out[i] = table[indices[i]];
}

// A matrix in compressed rows of very different lengths, times a vector.
KERNEL sparse_product(GLOBAL const int *starts, GLOBAL const int *columns,
                      GLOBAL const float *values, GLOBAL const float *x, GLOBAL float *y,
                      int rows) {
    int row = INDEX_X;
    if (row >= rows) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}
