// Kernels that touch each element once.

KERNEL vector_add(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *sum, int count) {
    int i = INDEX_X;
    if (i < count) sum[i] = a[i] + b[i];
}

KERNEL grid_stride(GLOBAL const float *x, GLOBAL const float *y, GLOBAL float *out, int count) {
    for (int i = INDEX_X; i < count; i += GRID_WIDTH) out[i] = 2.5f * x[i] + y[i];
}

KERNEL scale_2d(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    int x = INDEX_X, y = INDEX_Y;
    if (x < width && y < height) out[y * width + x] = 0.5f * in[y * width + x];
}

KERNEL grayscale(GLOBAL const unsigned char *rgb, GLOBAL unsigned char *gray, int count) {
    int i = INDEX_X;
    if (i < count) gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}
