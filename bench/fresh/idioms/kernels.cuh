// Atomics in ragged loops, arrays of each thread's own, and functions of doubles.

KERNEL(spread_along_edges) {
    int v = X;
    float share = a[v] / (offsets[v + 1] - offsets[v] + 1);
    for (int e = offsets[v]; e < offsets[v + 1]; e++)
        ATOMIC_ADD_FLOAT(&c[ints[e] & (n - 1)], share);
}

KERNEL(count_arrivals) {
    int v = X;
    for (int e = offsets[v]; e < offsets[v + 1]; e++) ATOMIC_ADD(&int_out[ints[e] & (n - 1)], 1);
}

KERNEL(weighted_histogram) {
    ATOMIC_ADD_FLOAT(&c[ints[X] & 4095], a[X]);
}

KERNEL(common_subsequence) {
    int row[33];
    GLOBAL const unsigned char *left = bytes + 64 * X, *right = left + 32;
    int height = 16 + left[0] % 17, width = 16 + right[0] % 17;
    for (int j = 0; j <= width; j++) row[j] = 0;
    for (int i = 0; i < height; i++) {
        int corner = 0;
        for (int j = 1; j <= width; j++) {
            int above = row[j];
            row[j] = (left[i] & 3) == (right[j - 1] & 3) ? corner + 1 : max(above, row[j - 1]);
            corner = above;
        }
    }
    int_out[X] = row[width];
}

KERNEL(smooth_both_ways) {
    float forward[64], level = 0;
    for (int i = 0; i < n; i++) forward[i] = level = (a[X * n + i] + level) / (b[X * n + i] + 2);
    for (int i = n - 1; i >= 0; i--) c[X * n + i] = level = forward[i] - 0.25f * level;
}

KERNEL(sort_own_values) {
    float own[24];
    for (int i = 0; i < n; i++) {
        float value = a[X * n + i];
        int j = i;
        for (; j > 0 && own[j - 1] > value; j--) own[j] = own[j - 1];
        own[j] = value;
    }
    c[X] = own[n / 2];
}

KERNEL(solve_for_angle) {
    double target = doubles[X], angle = target;
    for (int turn = 0; turn < 20; turn++) {
        double step = (angle + 0.4 * cos(angle) - target) / (1 - 0.4 * sin(angle));
        angle -= step;
        if (fabs(step) < 1e-12) break;
    }
    double_out[X] = angle;
}
