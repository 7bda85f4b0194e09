// Kernels whose 256 threads work together on their own 256 elements.

KERNEL reduce(GLOBAL const float *in, GLOBAL float *sums, int count) {
    SHARED float partial[256];
    int thread = THREAD_X, i = INDEX_X;
    partial[thread] = i < count ? in[i] : 0;
    BARRIER();
    for (int step = BLOCK_WIDTH / 2; step > 0; step >>= 1) {
        if (thread < step) partial[thread] += partial[thread + step];
        BARRIER();
    }
    if (thread == 0) sums[BLOCK_X] = partial[0];
}

WARP_KERNEL reduce_shuffle(GLOBAL const float *in, GLOBAL float *sums, int count) {
    USES_SHUFFLES(256);
    SHARED float warp_sums[8];
    int thread = THREAD_X, i = INDEX_X;
    float sum = i < count ? in[i] : 0, sum_moved;
    for (int lanes = 16; lanes > 0; lanes >>= 1) {
        SHUFFLE_DOWN(sum, lanes);
        sum += sum_moved;
    }
    if (thread % 32 == 0) warp_sums[thread / 32] = sum;
    BARRIER();
    if (thread == 0) {
        for (int warp = 1; warp < 8; warp++) sum += warp_sums[warp];
        sums[BLOCK_X] = sum;
    }
}

KERNEL scan(GLOBAL const float *in, GLOBAL float *out, int count) {
    SHARED float running[256];
    int thread = THREAD_X, i = INDEX_X;
    running[thread] = i < count ? in[i] : 0;
    BARRIER();
    for (int step = 1; step < BLOCK_WIDTH; step <<= 1) {
        float before = thread >= step ? running[thread - step] : 0;
        BARRIER();
        running[thread] += before;
        BARRIER();
    }
    if (i < count) out[i] = running[thread];
}

WARP_KERNEL scan_shuffle(GLOBAL const float *in, GLOBAL float *out, int count) {
    USES_SHUFFLES(256);
    SHARED float warp_sums[8];
    int lane = THREAD_X % 32, warp = THREAD_X / 32, i = INDEX_X;
    float sum = i < count ? in[i] : 0, sum_moved;
    for (int lanes = 1; lanes < 32; lanes <<= 1) {
        SHUFFLE_UP(sum, lanes);
        if (lane >= lanes) sum += sum_moved;
    }
    if (lane == 31) warp_sums[warp] = sum;
    BARRIER();
    for (int earlier = 0; earlier < warp; earlier++) sum += warp_sums[earlier];
    if (i < count) out[i] = sum;
}

KERNEL bitonic_sort(GLOBAL const int *in, GLOBAL int *out) {
    SHARED int keys[256];
    int thread = THREAD_X;
    keys[thread] = in[INDEX_X];
    BARRIER();
    for (int run = 2; run <= BLOCK_WIDTH; run <<= 1) {
        for (int step = run / 2; step > 0; step >>= 1) {
            int partner = thread ^ step;
            if (partner > thread) {
                int mine = keys[thread], theirs = keys[partner];
                if ((mine > theirs) == ((thread & run) == 0)) {
                    keys[thread] = theirs;
                    keys[partner] = mine;
                }
            }
            BARRIER();
        }
    }
    out[INDEX_X] = keys[thread];
}
