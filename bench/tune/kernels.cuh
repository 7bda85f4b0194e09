// Kernels to tune. Each stands alone, between blank lines, so that a peer can take its text.
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)
#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(const float *a, const float *b, float *c, int w, int h, int d)

// The cost model was fitted to the next seven, and to `fill` in shapes.cu.

KERNEL(vector_add) {
    int i = X;
    if (i < w) c[i] = a[i] + b[i];
}

KERNEL(scale) {
    int x = X, y = Y;
    if (x < w && y < h) c[y * w + x] = a[y * w + x] * 0.5f;
}

KERNEL(scale_columns) {
    int x = X, y = Y;
    if (x < w && y < h) c[x * h + y] = a[x * h + y] * 0.5f;
}

KERNEL(transpose) {
    int x = X, y = Y;
    if (x < w && y < h) c[x * h + y] = a[y * w + x];
}

KERNEL(stencil) {
    int x = X, y = Y, i = y * w + x;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
        c[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - w] + a[i + w]);
}

KERNEL(matmul) {
    int x = X, y = Y;
    if (x >= w || y >= h) return;
    float sum = 0;
    for (int k = 0; k < w; k++) sum += a[y * w + k] * b[k * w + x];
    c[y * w + x] = sum;
}

KERNEL(mandelbrot) {
    int x = X, y = Y, n = 0;
    if (x >= w || y >= h) return;
    float cr = 3.f * x / w - 2, ci = 3.f * y / h - 1.5f, r = 0, i = 0;
    for (; n < 512 && r * r + i * i < 4; n++) {
        float t = r * r - i * i + cr;
        i = 2 * r * i + ci;
        r = t;
    }
    c[y * w + x] = n;
}

// It was not fitted to any that follow.

KERNEL(laplace_3d) {
    int x = X, y = Y, z = Z, i = (z * h + y) * w + x;
    if (x > 0 && y > 0 && z > 0 && x < w - 1 && y < h - 1 && z < d - 1)
        c[i] = a[i - 1] + a[i + 1] + a[i - w] + a[i + w] + a[i - w * h] + a[i + w * h] - 6 * a[i];
}

KERNEL(saxpy_strided) {
    int stride = blockDim.x * gridDim.x;
    for (int i = X; i < w; i += stride) c[i] = 2 * a[i] + c[i];
}

KERNEL(gamma_in_place) {
    int x = X, y = Y;
    if (x < w && y < h) c[y * w + x] = powf(c[y * w + x], 0.45f);
}

KERNEL(histogram) {
    int x = X, y = Y;
    if (x < w && y < h) atomicAdd((int *)c + (int)(a[y * w + x] * 65535), 1);
}

KERNEL(column_sums) {
    int x = X, y = Y;
    if (x < w && y < h) atomicAdd(c + x, a[y * w + x]);
}

KERNEL(blur) {
    int x = X, y = Y;
    if (x >= w || y >= h) return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += a[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)];
    c[y * w + x] = sum / 25;
}

KERNEL(rotate) {
    int x = X, y = Y;
    if (x >= w || y >= h) return;
    float dx = x - w / 2, dy = y - h / 2;
    int from_x = 0.5f * dx - 0.866f * dy + w / 2, from_y = 0.866f * dx + 0.5f * dy + h / 2;
    bool inside = from_x >= 0 && from_x < w && from_y >= 0 && from_y < h;
    c[y * w + x] = inside ? a[from_y * w + from_x] : 0;
}

KERNEL(attraction) {
    int i = X;
    if (i >= w) return;
    float force = 0;
    for (int j = 0; j < 2048; j++) {
        float distance = a[j] - a[i];
        force += b[j] * distance * rsqrtf(distance * distance + 0.01f);
    }
    c[i] = force;
}

#define TILE 16
KERNEL(matmul_tiled) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < w; start += TILE) {
        left[y][x] = a[row * w + start + x];
        right[y][x] = b[(start + y) * w + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * w + column] = sum;
}
