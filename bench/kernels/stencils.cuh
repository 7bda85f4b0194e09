// Kernels that read their neighbours, and must mind the edges.

KERNEL stencil(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    int x = INDEX_X, y = INDEX_Y, i = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

// A 5 x 5 blur that repeats the pixels at the edge.
KERNEL convolution(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    int x = INDEX_X, y = INDEX_Y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            int column = min(max(x + dx, 0), width - 1), row = min(max(y + dy, 0), height - 1);
            sum += in[row * width + column] * (9 - dx * dx - dy * dy);
        }
    }
    out[y * width + x] = sum * (1.0f / 125);
}

KERNEL stencil_3d(GLOBAL const float *in, GLOBAL float *out, int side) {
    int x = INDEX_X, y = INDEX_Y, z = INDEX_Z, plane = side * side;
    if (x < 1 || y < 1 || z < 1 || x >= side - 1 || y >= side - 1 || z >= side - 1) return;
    int i = z * plane + y * side + x;
    out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side] +
                                    in[i - plane] + in[i + plane]);
}

// The gradient's size, in blocks whose rows do not divide a warp.
KERNEL odd_block(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    int x = INDEX_X, y = INDEX_Y, i = y * width + x;
    if (x >= width || y >= height) return;
    float across = x + 1 < width ? in[i + 1] - in[i] : 0;
    float down = y + 1 < height ? in[i + width] - in[i] : 0;
    out[i] = fabsf(across) + fabsf(down);
}
