// Dense matrices. The tiled kernels need sides that are multiples of their tiles.

KERNEL transpose_tiled(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    SHARED float tile[32][33];
    int x = BLOCK_X * 32 + THREAD_X, y = BLOCK_Y * 32 + THREAD_Y;
    for (int row = 0; row < 32; row += 8)
        tile[THREAD_Y + row][THREAD_X] = in[(y + row) * width + x];
    BARRIER();
    x = BLOCK_Y * 32 + THREAD_X;
    y = BLOCK_X * 32 + THREAD_Y;
    for (int row = 0; row < 32; row += 8)
        out[(y + row) * height + x] = tile[THREAD_X][THREAD_Y + row];
}

KERNEL matmul(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *product, int side) {
    int column = INDEX_X, row = INDEX_Y;
    if (column >= side || row >= side) return;
    float sum = 0;
    for (int k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
    product[row * side + column] = sum;
}

KERNEL matmul_tiled(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *product, int side) {
    SHARED float a_tile[16][16];
    SHARED float b_tile[16][16];
    int x = THREAD_X, y = THREAD_Y, column = INDEX_X, row = INDEX_Y;
    float sum = 0;
    for (int start = 0; start < side; start += 16) {
        a_tile[y][x] = a[row * side + start + x];
        b_tile[y][x] = b[(start + y) * side + column];
        BARRIER();
        for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
        BARRIER();
    }
    product[row * side + column] = sum;
}
