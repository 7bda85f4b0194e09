// Forty kernels in the styles of well-known suites, written without sight of the compiler.

// Grids and lattices

// Speckle-reducing anisotropic diffusion: the diffusion coefficient of each pixel.
KERNEL(srad_coefficient) {
    SHARED float tile[16][16];
    int tx = TX, ty = TY, cols = n, rows = n;
    int index = cols * 16 * BY + 16 * BX + cols * ty + tx;
    const float q0sqr = 0.05f;
    tile[ty][tx] = a[index] + 1.0f;
    SYNC;
    float jc = tile[ty][tx], north, south, west, east;
    if (ty > 0)
        north = tile[ty - 1][tx];
    else if (BY == 0)
        north = jc;
    else
        north = a[index - cols] + 1.0f;
    if (ty < 15)
        south = tile[ty + 1][tx];
    else if (BY == rows / 16 - 1)
        south = jc;
    else
        south = a[index + cols] + 1.0f;
    if (tx > 0)
        west = tile[ty][tx - 1];
    else if (BX == 0)
        west = jc;
    else
        west = a[index - 1] + 1.0f;
    if (tx < 15)
        east = tile[ty][tx + 1];
    else if (BX == cols / 16 - 1)
        east = jc;
    else
        east = a[index + 1] + 1.0f;
    north -= jc;
    south -= jc;
    west -= jc;
    east -= jc;
    float g2 = (north * north + south * south + west * west + east * east) / (jc * jc);
    float l = (north + south + west + east) / jc;
    float num = (0.5 * g2) - ((1.0 / 16.0) * (l * l));
    float den = 1 + (.25 * l);
    float qsqr = num / (den * den);
    den = (qsqr - q0sqr) / (q0sqr * (1 + q0sqr));
    float coefficient = 1.0 / (1.0 + den);
    if (coefficient < 0)
        c[index] = 0;
    else if (coefficient > 1)
        c[index] = 1;
    else
        c[index] = coefficient;
}

// D2Q9 lattice Boltzmann: pull, then bounce back or collide.
KERNEL(lbm_d2q9) {
    const int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    const int ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const float w[9] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                        1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
    int x = X, y = Y;
    if (x >= n || y >= n) return;
    size_t cells = (size_t)n * n, cell = (size_t)y * n + x;
    float f[9];
    for (int q = 0; q < 9; q++) {
        int xs = (x - ex[q] + n) % n, ys = (y - ey[q] + n) % n;
        f[q] = w[q] * (0.9f + 0.2f * a[q * cells + ys * n + xs]);
    }
    if (bytes[cell] < 12) {
        for (int q = 0; q < 9; q++) c[q * cells + cell] = f[opposite[q]];
        return;
    }
    float rho = 0, ux = 0, uy = 0;
    for (int q = 0; q < 9; q++) {
        rho += f[q];
        ux += ex[q] * f[q];
        uy += ey[q] * f[q];
    }
    ux /= rho;
    uy /= rho;
    for (int q = 0; q < 9; q++) {
        float eu = 3.0f * (ex[q] * ux + ey[q] * uy);
        float feq = rho * w[q] * (1.0f + eu + 0.5f * eu * eu - 1.5f * (ux * ux + uy * uy));
        c[q * cells + cell] = f[q] - 1.7f * (f[q] - feq);
    }
}

// One finite-volume step of the 1-D Euler equations, with the HLL flux.
typedef struct {
    double rho, mom, energy;
} Gas;

DEVICE Gas load_gas(GLOBAL const double *u, long i) {
    Gas g;
    g.rho = 1.0 + u[3 * i];
    g.mom = 5.0 * u[3 * i + 1] - 2.0;
    g.energy = 5.0 + u[3 * i + 2];
    return g;
}

DEVICE Gas gas_flux(Gas g, double *velocity, double *sound) {
    double v = g.mom / g.rho, p = 0.4 * (g.energy - 0.5 * g.mom * v);
    Gas f = {g.mom, g.mom * v + p, (g.energy + p) * v};
    *velocity = v;
    *sound = sqrt(1.4 * p / g.rho);
    return f;
}

DEVICE Gas hll(Gas l, Gas r) {
    double vl, vr, cl, cr;
    Gas fl = gas_flux(l, &vl, &cl), fr = gas_flux(r, &vr, &cr), f;
    double sl = fmin(vl - cl, vr - cr), sr = fmax(vl + cl, vr + cr);
    if (sl >= 0.0) return fl;
    if (sr <= 0.0) return fr;
    double inv = 1.0 / (sr - sl);
    f.rho = (sr * fl.rho - sl * fr.rho + sl * sr * (r.rho - l.rho)) * inv;
    f.mom = (sr * fl.mom - sl * fr.mom + sl * sr * (r.mom - l.mom)) * inv;
    f.energy = (sr * fl.energy - sl * fr.energy + sl * sr * (r.energy - l.energy)) * inv;
    return f;
}

KERNEL(euler_hll) {
    long i = X;
    if (i < 1 || i >= n - 1) return;
    Gas mid = load_gas(doubles, i);
    Gas in = hll(load_gas(doubles, i - 1), mid), out = hll(mid, load_gas(doubles, i + 1));
    double_out[3 * i] = mid.rho - 0.1 * (out.rho - in.rho);
    double_out[3 * i + 1] = mid.mom - 0.1 * (out.mom - in.mom);
    double_out[3 * i + 2] = mid.energy - 0.1 * (out.energy - in.energy);
}

// Fourth-order acoustic wave: a shared plane with halos, and a queue of registers along z.
KERNEL(wave_3d) {
    SHARED float plane[8 + 4][32 + 4];
    const int nz = 48, stride = n * n;
    int ix = X, iy = Y, tx = TX + 2, ty = TY + 2;
    int at = iy * n + ix;
    float behind2, behind1 = a[at], current = a[at + stride];
    float front1 = a[at + 2 * stride], front2 = a[at + 3 * stride];
    at += stride;
    for (int z = 2; z < nz - 2; z++) {
        at += stride;
        behind2 = behind1;
        behind1 = current;
        current = front1;
        front1 = front2;
        front2 = a[at + 2 * stride];
        SYNC;
        if (TY < 2) {
            plane[TY][tx] = iy >= 2 ? a[at - 2 * n] : 0.0f;
            plane[TY + 10][tx] = iy + 8 < n ? a[at + 8 * n] : 0.0f;
        }
        if (TX < 2) {
            plane[ty][TX] = ix >= 2 ? a[at - 2] : 0.0f;
            plane[ty][TX + 34] = ix + 32 < n ? a[at + 32] : 0.0f;
        }
        plane[ty][tx] = current;
        SYNC;
        float lap = -7.5f * current;
        lap += 1.333333f * (front1 + behind1 + plane[ty - 1][tx] + plane[ty + 1][tx] +
                            plane[ty][tx - 1] + plane[ty][tx + 1]);
        lap -= 0.083333f * (front2 + behind2 + plane[ty - 2][tx] + plane[ty + 2][tx] +
                            plane[ty][tx - 2] + plane[ty][tx + 2]);
        c[at] = 2.0f * current - c[at] + 0.1f * b[at] * lap;
    }
}

// The column sweep of an alternating-direction implicit solver.
KERNEL(adi_sweep) {
    int i = X;
    if (i >= 1 && i < n - 1) {
        GLOBAL double *p = double_out, *q = double_out + n * n, *v = double_out + 2 * n * n;
        const double lo = -0.4, diag = 1.8, up = -0.4, d = -0.3;
        v[i] = 1.0;
        p[i * n] = 0.0;
        q[i * n] = v[i];
        for (int j = 1; j < n - 1; j++) {
            p[i * n + j] = -up / (lo * p[i * n + j - 1] + diag);
            q[i * n + j] = (-d * doubles[j * n + i - 1] + (1.0 + 2.0 * d) * doubles[j * n + i] -
                            d * doubles[j * n + i + 1] - lo * q[i * n + j - 1]) /
                           (lo * p[i * n + j - 1] + diag);
        }
        v[(n - 1) * n + i] = 1.0;
        for (int j = n - 2; j >= 1; j--)
            v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
    }
}

// Linear algebra and statistics

KERNEL(covariance) {
    int j1 = X;
    const int samples = 200;
    if (j1 < n) {
        for (int j2 = j1; j2 < n; j2++) {
            c[j1 * n + j2] = 0.0;
            for (int i = 0; i < samples; i++) c[j1 * n + j2] += a[i * n + j1] * a[i * n + j2];
            c[j2 * n + j1] = c[j1 * n + j2];
        }
    }
}

// Cholesky factors of many 16 x 16 matrices, a block for each.
KERNEL(batched_cholesky) {
    SHARED float m[16][17];
    unsigned row = TY, col = TX;
    size_t base = (size_t)BX * 256;
    m[row][col] =
        0.5f * (a[base + row * 16 + col] + a[base + col * 16 + row]) + (row == col ? 16.0f : 0.0f);
    SYNC;
    for (unsigned k = 0; k < 16; k++) {
        if (row == k && col == k) m[k][k] = sqrt(m[k][k]);
        SYNC;
        if (col == k && row > k) m[row][k] /= m[k][k];
        SYNC;
        if (col > k && row >= col) m[row][col] -= m[row][k] * m[col][k];
        SYNC;
    }
    c[base + row * 16 + col] = col <= row ? m[row][col] : 0.0f;
}

// Each thread solves its own 5 x 5 system, with partial pivoting.
KERNEL(small_gauss) {
    int id = X;
    if (id >= n) return;
    double m[5][6], x[5];
    for (int r = 0; r < 5; r++) {
        for (int k = 0; k < 6; k++) m[r][k] = doubles[id * 30 + r * 6 + k];
        m[r][(r + ints[id] % 5) % 5] += 6.0;
    }
    for (int k = 0; k < 5; k++) {
        int pivot = k;
        for (int r = k + 1; r < 5; r++)
            if (fabs(m[r][k]) > fabs(m[pivot][k])) pivot = r;
        if (pivot != k)
            for (int j = k; j < 6; j++) {
                double t = m[k][j];
                m[k][j] = m[pivot][j];
                m[pivot][j] = t;
            }
        for (int r = k + 1; r < 5; r++) {
            double factor = m[r][k] / m[k][k];
            for (int j = k; j < 6; j++) m[r][j] -= factor * m[k][j];
        }
    }
    for (int r = 4; r >= 0; r--) {
        double s = m[r][5];
        for (int j = r + 1; j < 5; j++) s -= m[r][j] * x[j];
        x[r] = s / m[r][r];
        double_out[id * 5 + r] = x[r];
    }
}

// Sparse formats and graphs

KERNEL(spmv_ellpack_r) {
    const unsigned row = X;
    if (row < (unsigned)n) {
        const int entries = 8 + bytes[row] % 17;
        float sum = 0.0f;
        for (int k = 0; k < entries; k++) {
            size_t at = (size_t)k * n + row;
            int col = (row + ints[at] % 4096) % n;
            sum += a[at] * b[col];
        }
        c[row] = sum;
    }
}

// COO product: a segmented scan in each block, and an atomic at each segment's end.
KERNEL(spmv_coo_segments) {
    SHARED int rows[128];
    SHARED float vals[128];
    int t = TX, e = X;
    rows[t] = (e + (bytes[e / 11] & 7)) / 11;
    vals[t] = e < n ? a[e] * b[ints[e] & 0xffff] : 0.0f;
    SYNC;
    for (int offset = 1; offset < BLOCK; offset <<= 1) {
        float left = 0.0f;
        if (t >= offset && rows[t] == rows[t - offset]) left = vals[t - offset];
        SYNC;
        vals[t] += left;
        SYNC;
    }
    if (t == BLOCK - 1 || rows[t] != rows[t + 1]) ATOMIC_ADD_FLOAT(&c[rows[t]], vals[t]);
}

// One round of Jones-Plassmann colouring: local maxima take the least free colour.
KERNEL(graph_colouring) {
    for (int v = X; v < n; v += WIDTH) {
        if (bytes[v] < 128) continue;
        unsigned used = 0;
        bool winner = true;
        for (int e = offsets[v]; e < offsets[v + 1]; e++) {
            int u = ints[e] % n;
            if (u == v) continue;
            if (bytes[u] < 128) {
                used |= 1u << (bytes[u] & 15);
            } else if (a[u] > a[v] || (a[u] == a[v] && u > v)) {
                winner = false;
                break;
            }
        }
        if (!winner) continue;
        int colour = 0;
        while (used & (1u << colour)) colour++;
        int_out[v + 1] = colour + 1;
        ATOMIC_MAX(&int_out[0], colour + 1);
    }
}

// Neural networks

KERNEL(col2im) {
    const int height = 56, width = 56, ksize = 3, pad = 1;
    const int stride = n, total = 256 * height * width;
    const int height_col = (height + 2 * pad - ksize) / stride + 1, width_col = height_col;
    for (int index = X; index < total; index += WIDTH) {
        float val = 0;
        int w = index % width + pad;
        int h = (index / width) % height + pad;
        int channel = index / (width * height);
        int w_start = (w < ksize) ? 0 : (w - ksize) / stride + 1;
        int w_end = min(w / stride + 1, width_col);
        int h_start = (h < ksize) ? 0 : (h - ksize) / stride + 1;
        int h_end = min(h / stride + 1, height_col);
        int offset = (channel * ksize * ksize + h * ksize + w) * height_col * width_col;
        int coeff_h = (1 - stride * ksize * height_col) * width_col;
        int coeff_w = (1 - stride * height_col * width_col);
        for (int hc = h_start; hc < h_end; ++hc)
            for (int wc = w_start; wc < w_end; ++wc) val += a[offset + hc * coeff_h + wc * coeff_w];
        c[index] += val;
    }
}

// Local response normalisation across channels, with a sliding sum.
KERNEL(lrn_fill_scale) {
    const int channels = 48, plane = 27 * 27, size = 5;
    int index = X;
    if (index >= n) return;
    int offset = index / plane * channels * plane + index % plane;
    GLOBAL const float *in = a + offset;
    GLOBAL float *scale = c + offset;
    const int post_pad = size - (size - 1) / 2 - 1;
    int head = 0;
    float accum = 0;
    while (head < post_pad && head < channels) {
        accum += in[head * plane] * in[head * plane];
        ++head;
    }
    while (head < channels) {
        accum += in[head * plane] * in[head * plane];
        if (head - size >= 0) accum -= in[(head - size) * plane] * in[(head - size) * plane];
        scale[(head - post_pad) * plane] = 2.0f + accum * 0.02f;
        ++head;
    }
    while (head < channels + post_pad) {
        if (head - size >= 0) accum -= in[(head - size) * plane] * in[(head - size) * plane];
        scale[(head - post_pad) * plane] = 2.0f + accum * 0.02f;
        ++head;
    }
}

typedef enum { ACT_LOGISTIC, ACT_RELU, ACT_LEAKY, ACT_TANH, ACT_ELU, ACT_HARDTAN } Activation;

DEVICE float activate(float x, Activation kind) {
    switch (kind) {
    case ACT_LOGISTIC: return 1.f / (1.f + exp(-x));
    case ACT_RELU: return x * (x > 0);
    case ACT_LEAKY: return (x > 0) ? x : .1f * x;
    case ACT_TANH: return 2.f / (1 + exp(-2 * x)) - 1;
    case ACT_ELU: return (x >= 0) * x + (x < 0) * (exp(x) - 1);
    case ACT_HARDTAN:
        if (x < -1) return -1;
        if (x > 1) return 1;
        return x;
    }
    return 0;
}

// Batch normalisation, then the activation of the group that the filter is in.
KERNEL(normalise_activate) {
    const int filters = 96;
    int spatial = n * n, index = X;
    if (index >= 8 * filters * spatial) return;
    int f = (index / spatial) % filters;
    float x = (a[index] - b[f]) / sqrt(b[filters + f] + .00001f);
    c[index] = activate(x * b[2 * filters + f] + b[3 * filters + f], (Activation)(f / 16));
}

// Causal attention scores: one thread for each (batch, head, query, key).
KERNEL(attention_query_key) {
    const int heads = 4, channels = 128, hs = channels / heads, seq = n;
    int idx = X;
    if (idx < 4 * heads * seq * seq) {
        int t2 = idx % seq, t = (idx / seq) % seq;
        if (t2 > t) {
            c[idx] = 0.0f;
            return;
        }
        int h = (idx / (seq * seq)) % heads, batch = idx / (heads * seq * seq);
        GLOBAL const float *query = a + batch * seq * 3 * channels + t * 3 * channels + h * hs;
        GLOBAL const float *key =
            a + batch * seq * 3 * channels + t2 * 3 * channels + h * hs + channels;
        float val = 0.0f;
        for (int i = 0; i < hs; i++) val += query[i] * key[i];
        c[idx] = val * (1.0f / sqrt((float)hs));
    }
}

// The input gradient of RMS normalisation, a block for each row.
KERNEL(rmsnorm_backward) {
    SHARED float squares[128], products[128];
    int tid = TX;
    GLOBAL const float *x = a + (long)BX * n, *dout = b + (long)BX * n;
    GLOBAL const float *weight = b + 4000000;
    float ss = 0.0f, sp = 0.0f;
    for (int i = tid; i < n; i += BLOCK) {
        ss += x[i] * x[i];
        sp += dout[i] * weight[i] * x[i];
    }
    squares[tid] = ss;
    products[tid] = sp;
    for (int stride = BLOCK / 2; stride >= 1; stride /= 2) {
        SYNC;
        if (tid < stride) {
            squares[tid] += squares[tid + stride];
            products[tid] += products[tid + stride];
        }
    }
    SYNC;
    float r = rsqrt(squares[0] / n + 1e-5f), k = products[0] * r * r / n;
    for (int i = tid; i < n; i += BLOCK)
        c[(long)BX * n + i] += r * (dout[i] * weight[i] - x[i] * k);
}

// A convolution layer, 5 x 5 from 6 maps, tiled as in the textbook.
KERNEL(conv_layer_tiled) {
    SHARED float patch[20 * 20], mask[5 * 5];
    const int maps = 6, k = 5, out_size = n - k + 1, tiles = (out_size + 15) / 16;
    int m = BY, h_base = BX / tiles * 16, w_base = BX % tiles * 16;
    int h = h_base + TY, w = w_base + TX;
    float acc = 0.0f;
    for (int ch = 0; ch < maps; ch++) {
        if (TY < k && TX < k) mask[TY * k + TX] = b[((m * maps + ch) * k + TY) * k + TX];
        for (int i = h; i < h_base + 20; i += 16)
            for (int j = w; j < w_base + 20; j += 16) {
                if (i < n && j < n)
                    patch[(i - h_base) * 20 + j - w_base] = a[(ch * n + i) * n + j];
                else
                    patch[(i - h_base) * 20 + j - w_base] = 0.0f;
            }
        SYNC;
        for (int p = 0; p < k; p++)
            for (int q = 0; q < k; q++) acc += patch[(TY + p) * 20 + TX + q] * mask[p * k + q];
        SYNC;
    }
    if (h < out_size && w < out_size) c[(m * out_size + h) * out_size + w] = acc;
}

DEVICE float sample_bilinear(GLOBAL const float *map, int size, float y, float x) {
    if (y < -1.0f || y > size || x < -1.0f || x > size) return 0;
    if (y <= 0) y = 0;
    if (x <= 0) x = 0;
    int y_low = (int)y, x_low = (int)x, y_high, x_high;
    if (y_low >= size - 1) {
        y_high = y_low = size - 1;
        y = (float)y_low;
    } else
        y_high = y_low + 1;
    if (x_low >= size - 1) {
        x_high = x_low = size - 1;
        x = (float)x_low;
    } else
        x_high = x_low + 1;
    float ly = y - y_low, lx = x - x_low, hy = 1.f - ly, hx = 1.f - lx;
    return hy * hx * map[y_low * size + x_low] + hy * lx * map[y_low * size + x_high] +
           ly * hx * map[y_high * size + x_low] + ly * lx * map[y_high * size + x_high];
}

KERNEL(roi_align) {
    const int pooled = 7, channels = 32, size = 64;
    for (int index = X; index < n; index += WIDTH) {
        int pw = index % pooled, ph = (index / pooled) % pooled;
        int ch = (index / pooled / pooled) % channels, roi = index / pooled / pooled / channels;
        float left = b[2 * roi] * 48, top = b[2 * roi + 1] * 48;
        int roi_w = 4 + bytes[2 * roi] % 20, roi_h = 4 + bytes[2 * roi + 1] % 20;
        float bin_w = (float)roi_w / pooled, bin_h = (float)roi_h / pooled;
        int grid_w = (roi_w + pooled - 1) / pooled, grid_h = (roi_h + pooled - 1) / pooled;
        float sum = 0;
        for (int iy = 0; iy < grid_h; iy++) {
            float y = top + ph * bin_h + (iy + .5f) * bin_h / grid_h;
            for (int ix = 0; ix < grid_w; ix++)
                sum += sample_bilinear(a + ch * size * size, size, y,
                                       left + pw * bin_w + (ix + .5f) * bin_w / grid_w);
        }
        c[index] = sum / (grid_w * grid_h);
    }
}

// Non-maximum suppression: a bit for each pair of boxes that overlap by over a third.
typedef struct {
    int x1, y1, x2, y2;
} Box;

DEVICE Box load_box(GLOBAL const unsigned char *p) {
    Box box = {p[0], p[1], p[0] + p[2] / 2 + 8, p[1] + p[3] / 2 + 8};
    return box;
}

DEVICE bool overlaps(Box p, Box q) {
    int w = max(min(p.x2, q.x2) - max(p.x1, q.x1) + 1, 0),
        h = max(min(p.y2, q.y2) - max(p.y1, q.y1) + 1, 0);
    int sp = (p.x2 - p.x1 + 1) * (p.y2 - p.y1 + 1), sq = (q.x2 - q.x1 + 1) * (q.y2 - q.y1 + 1);
    return 3 * w * h > sp + sq - w * h;
}

KERNEL(nms_mask) {
    SHARED Box boxes[64];
    const int row_size = min(n - BY * 64, 64), col_size = min(n - BX * 64, 64);
    if (TX < col_size) boxes[TX] = load_box(bytes + 4 * (64 * BX + TX));
    SYNC;
    if (TX < row_size) {
        const int current = 64 * BY + TX;
        Box mine = load_box(bytes + 4 * current);
        unsigned long bits = 0;
        for (int i = BX == BY ? TX + 1 : 0; i < col_size; i++)
            if (overlaps(mine, boxes[i])) bits |= 1UL << i;
        ((GLOBAL unsigned long *)int_out)[current * ((n + 63) / 64) + BX] = bits;
    }
}

// Sorting, merging and scanning

DEVICE int sorted_key(GLOBAL const unsigned char *noise, int i) {
    return i * 64 + (noise[i] & 63);
}

DEVICE int co_rank(int k, GLOBAL const unsigned char *p, int m, GLOBAL const unsigned char *q,
                   int n) {
    int low = k > n ? k - n : 0, high = k < m ? k : m;
    while (low < high) {
        int i = (low + high) >> 1;
        if (sorted_key(p, i) <= sorted_key(q, k - 1 - i))
            low = i + 1;
        else
            high = i;
    }
    return low;
}

KERNEL(merge_co_rank) {
    GLOBAL const unsigned char *p = bytes, *q = bytes + n;
    int each = (2 * n + WIDTH - 1) / WIDTH;
    int k = min(X * each, 2 * n), k_next = min((X + 1) * each, 2 * n);
    int i = co_rank(k, p, n, q, n), i_next = co_rank(k_next, p, n, q, n);
    int j = k - i, j_next = k_next - i_next;
    while (i < i_next && j < j_next) {
        if (sorted_key(p, i) <= sorted_key(q, j))
            int_out[k++] = sorted_key(p, i++);
        else
            int_out[k++] = sorted_key(q, j++);
    }
    while (i < i_next) int_out[k++] = sorted_key(p, i++);
    while (j < j_next) int_out[k++] = sorted_key(q, j++);
}

// Sorts each block's keys by four bits, one split at a time.
KERNEL(radix_split) {
    SHARED unsigned keys[256], ones[256];
    unsigned t = TX, key = ints[X];
    for (int bit = n; bit < n + 4; bit++) {
        unsigned flag = (key >> bit) & 1;
        ones[t] = flag;
        SYNC;
        for (unsigned d = 1; d < 256; d *= 2) {
            unsigned add = t >= d ? ones[t - d] : 0;
            SYNC;
            ones[t] += add;
            SYNC;
        }
        unsigned before = ones[t] - flag, zeros = 256 - ones[255];
        keys[flag ? zeros + before : t - before] = key;
        SYNC;
        key = keys[t];
    }
    int_out[X] = key;
}

// Compacts each block's 1024 values with a work-efficient scan, padded against bank conflicts.
#define PADDED(i) ((i) + ((i) >> 5))
KERNEL(compact_blelloch) {
    SHARED int temp[1024 + 32];
    int t = TX, base = BX * 1024, ai = t, bi = t + 512, offset = 1;
    int keep_a = base + ai < n && a[base + ai] > 0.6f,
        keep_b = base + bi < n && a[base + bi] > 0.6f;
    temp[PADDED(ai)] = keep_a;
    temp[PADDED(bi)] = keep_b;
    for (int d = 512; d > 0; d >>= 1) {
        SYNC;
        if (t < d) temp[PADDED(offset * (2 * t + 2) - 1)] += temp[PADDED(offset * (2 * t + 1) - 1)];
        offset *= 2;
    }
    if (t == 0) {
        int_out[n + BX] = temp[PADDED(1023)];
        temp[PADDED(1023)] = 0;
    }
    for (int d = 1; d < 1024; d *= 2) {
        offset >>= 1;
        SYNC;
        if (t < d) {
            int l = PADDED(offset * (2 * t + 1) - 1), r = PADDED(offset * (2 * t + 2) - 1);
            int swap = temp[l];
            temp[l] = temp[r];
            temp[r] += swap;
        }
    }
    SYNC;
    if (keep_a) int_out[base + temp[PADDED(ai)]] = base + ai;
    if (keep_b) int_out[base + temp[PADDED(bi)]] = base + bi;
}

// The eight nearest of 256 points, kept sorted by insertion.
KERNEL(knn_insertion) {
    int query = X;
    if (query >= n) return;
    int best[8], label[8];
    for (int k = 0; k < 8; k++) best[k] = 0x7fffffff, label[k] = -1;
    GLOBAL const unsigned char *mine = bytes + 1024 + 4 * query;
    for (int p = 0; p < 256; p++) {
        int d2 = 0;
        for (int dim = 0; dim < 4; dim++) {
            int diff = mine[dim] - bytes[4 * p + dim];
            d2 += diff * diff;
        }
        if (d2 >= best[7]) continue;
        int k = 7;
        while (k > 0 && best[k - 1] > d2) {
            best[k] = best[k - 1];
            label[k] = label[k - 1];
            k--;
        }
        best[k] = d2;
        label[k] = p;
    }
    for (int k = 0; k < 8; k++) int_out[k * n + query] = label[k];
}

// Dynamic programming

DEVICE int largest(int p, int q, int r) {
    int k = p <= q ? q : p;
    return k <= r ? r : k;
}

// Global alignment of pairs of 32-letter reads, along anti-diagonals.
KERNEL(needleman_wavefront) {
    SHARED int score[33][33];
    SHARED unsigned char s1[32], s2[32];
    int tx = TX, penalty = n;
    s1[tx] = bytes[BX * 64 + tx] & 3;
    s2[tx] = bytes[BX * 64 + 32 + tx] & 3;
    if (tx == 0) score[0][0] = 0;
    score[tx + 1][0] = score[0][tx + 1] = -(tx + 1) * penalty;
    SYNC;
    for (int m = 0; m < 32; m++) {
        if (tx <= m) {
            int x = tx + 1, y = m - tx + 1;
            score[y][x] = largest(score[y - 1][x - 1] + (s1[x - 1] == s2[y - 1] ? 5 : -3),
                                  score[y][x - 1] - penalty, score[y - 1][x] - penalty);
        }
        SYNC;
    }
    for (int m = 30; m >= 0; m--) {
        if (tx <= m) {
            int x = tx + 32 - m, y = 32 - tx;
            score[y][x] = largest(score[y - 1][x - 1] + (s1[x - 1] == s2[y - 1] ? 5 : -3),
                                  score[y][x - 1] - penalty, score[y - 1][x] - penalty);
        }
        SYNC;
    }
    for (int y = 0; y < 32; y++) int_out[BX * 1024 + y * 32 + tx] = score[y + 1][tx + 1];
}

// Viterbi decoding with 64 states: a block for each sequence, a thread for each state.
KERNEL(viterbi) {
    SHARED int cost[2][64];
    int state = TX, now = 0;
    GLOBAL const unsigned char *transition = bytes, *emission = bytes + 4096;
    size_t first = (size_t)BX * n;
    cost[0][state] = emission[state * 16 + ints[first] % 16];
    SYNC;
    for (int t = 1; t < n; t++) {
        int least = 1 << 30, from = -1;
        for (int previous = 0; previous < 64; previous++) {
            int through = cost[now][previous] + transition[previous * 64 + state];
            if (through < least) {
                least = through;
                from = previous;
            }
        }
        cost[now ^ 1][state] = least + emission[state * 16 + ints[first + t] % 16];
        byte_out[(first + t) * 64 + state] = from;
        now ^= 1;
        SYNC;
    }
    int_out[X] = cost[now][state];
}

// Dynamic time warping of many series against one query, a row at a time.
KERNEL(dtw_rows) {
    unsigned long id = X;
    if (id >= (unsigned long)n) return;
    float row[33];
    row[0] = 0.0f;
    for (int j = 1; j <= 32; j++) row[j] = 1e30f;
    for (int i = 0; i < 32; i++) {
        float value = a[id * 32 + i], diagonal = row[0];
        row[0] = 1e30f;
        for (int j = 1; j <= 32; j++) {
            float d = value - b[j - 1], above = row[j];
            row[j] = d * d + fmin(diagonal, fmin(above, row[j - 1]));
            diagonal = above;
        }
    }
    c[id] = sqrt(row[32]);
}

// Particles

typedef struct {
    float x, y, z;
} Vec;

DEVICE Vec vec(float x, float y, float z) {
    Vec v;
    v.x = x;
    v.y = y;
    v.z = z;
    return v;
}
DEVICE Vec vec_sub(Vec p, Vec q) {
    return vec(p.x - q.x, p.y - q.y, p.z - q.z);
}
DEVICE Vec vec_along(Vec p, Vec d, float t) {
    return vec(p.x + t * d.x, p.y + t * d.y, p.z + t * d.z);
}
DEVICE float vec_dot(Vec p, Vec q) {
    return p.x * q.x + p.y * q.y + p.z * q.z;
}

// Soft Lennard-Jones forces from cell lists with 4 to 8 atoms in a cell.
KERNEL(md_cell_list) {
    int atom = X, cell = atom / 8;
    if (cell >= n * n * n || atom % 8 >= 4 + bytes[cell] % 5) return;
    int cx = cell % n, cy = cell / n % n, cz = cell / (n * n);
    Vec mine = vec(a[3 * atom], a[3 * atom + 1], a[3 * atom + 2]), force = vec(0, 0, 0);
    float energy = 0;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++) {
                int nx = cx + dx, ny = cy + dy, nz = cz + dz;
                if (nx < 0)
                    nx += n;
                else if (nx >= n)
                    nx -= n;
                if (ny < 0)
                    ny += n;
                else if (ny >= n)
                    ny -= n;
                if (nz < 0)
                    nz += n;
                else if (nz >= n)
                    nz -= n;
                int other = (nz * n + ny) * n + nx, end = other * 8 + 4 + bytes[other] % 5;
                for (int j = other * 8; j < end; j++) {
                    if (j == atom) continue;
                    Vec d = vec_sub(mine, vec(a[3 * j] + dx, a[3 * j + 1] + dy, a[3 * j + 2] + dz));
                    float r2 = vec_dot(d, d);
                    if (r2 < 1.0f) {
                        float inv2 = 1.0f / (r2 + 0.5f), inv6 = inv2 * inv2 * inv2;
                        force = vec_along(force, d, inv2 * inv6 * (12.0f * inv6 - 6.0f));
                        energy += inv6 * (inv6 - 1.0f);
                    }
                }
            }
    c[4 * atom] = force.x;
    c[4 * atom + 1] = force.y;
    c[4 * atom + 2] = force.z;
    c[4 * atom + 3] = energy;
}

// Cloud-in-cell charge deposition on a periodic 256 x 256 mesh.
KERNEL(pic_deposit) {
    for (size_t p = X; p < (size_t)n; p += WIDTH) {
        float x = a[2 * p] * 256.0f, y = a[2 * p + 1] * 256.0f, charge = b[p];
        int i = (int)floor(x), j = (int)floor(y), i1 = (i + 1) & 255, j1 = (j + 1) & 255;
        float fx = x - i, fy = y - j;
        ATOMIC_ADD_FLOAT(&c[j * 256 + i], charge * (1 - fx) * (1 - fy));
        ATOMIC_ADD_FLOAT(&c[j * 256 + i1], charge * fx * (1 - fy));
        ATOMIC_ADD_FLOAT(&c[j1 * 256 + i], charge * (1 - fx) * fy);
        ATOMIC_ADD_FLOAT(&c[j1 * 256 + i1], charge * fx * fy);
    }
}

// Rendering and imaging

DEVICE float scene_distance(Vec p) {
    Vec q =
        vec(p.x - 4.0f * floor(p.x * 0.25f) - 2.0f, p.y, p.z - 4.0f * floor(p.z * 0.25f) - 2.0f);
    float ring = sqrt(q.x * q.x + q.z * q.z) - 1.0f;
    return fmin(sqrt(ring * ring + q.y * q.y) - 0.35f, p.y + 0.6f);
}

KERNEL(sphere_trace) {
    int px = X, py = Y;
    if (px >= n || py >= n) return;
    Vec eye = vec(0.3f, 2.5f, 0.0f),
        dir = vec((px + 0.5f) / n - 0.5f, 0.1f - (py + 0.5f) / n, 1.0f);
    dir = vec_along(vec(0, 0, 0), dir, rsqrt(vec_dot(dir, dir)));
    float t = 0.0f, shade = 0.2f;
    for (int i = 0; i < 64 && t < 40.0f; i++) {
        Vec p = vec_along(eye, dir, t);
        float d = scene_distance(p);
        if (d < 0.002f) {
            float lit = (scene_distance(vec_along(p, vec(0.48f, 0.8f, -0.36f), 0.05f)) - d) / 0.05f;
            shade = 0.2f + 0.8f * fmax(lit, 0.0f) * exp(-0.08f * t);
            break;
        }
        t += d;
    }
    c[py * n + px] = shade;
}

// Parallel-beam tomographic back-projection.
KERNEL(back_projection) {
    SHARED float sines[60], cosines[60];
    const int angles = 60, detectors = 384;
    int t = TY * BLOCK + TX;
    if (t < angles) {
        sines[t] = sin(t * 3.14159265f / angles);
        cosines[t] = cos(t * 3.14159265f / angles);
    }
    SYNC;
    if (X >= n || Y >= n) return;
    float x = X - 0.5f * n, y = Y - 0.5f * n, sum = 0.0f;
    for (int k = 0; k < angles; k++) {
        float s = x * cosines[k] + y * sines[k] + 0.5f * detectors + 0.25f;
        int bin = (int)floor(s);
        if (bin >= 0 && bin < detectors - 1) {
            float w = s - bin;
            sum += (1.0f - w) * a[k * detectors + bin] + w * a[k * detectors + bin + 1];
        }
    }
    c[Y * n + X] = sum * 3.14159265f / angles;
}

// Motion search: a block for each 8 x 8 patch, a thread for each of 100 displacements.
KERNEL(motion_sad) {
    SHARED unsigned char patch[64];
    SHARED int sads[100];
    GLOBAL const unsigned char *frame = bytes, *reference = bytes + n * n;
    int t = TX, x0 = BX * 8, y0 = BY * 8;
    if (t < 64) patch[t] = frame[(y0 + t / 8) * n + x0 + t % 8];
    SYNC;
    int dx = t % 10 - 5, dy = t / 10 - 5, sad = 0;
    for (int y = 0; y < 8; y++) {
        int ry = min(max(y0 + y + dy, 0), n - 1);
        for (int x = 0; x < 8; x++) {
            int rx = min(max(x0 + x + dx, 0), n - 1);
            sad += abs((int)patch[y * 8 + x] - (int)reference[ry * n + rx]);
        }
    }
    sads[t] = sad;
    SYNC;
    if (t == 0) {
        int best = 0;
        for (int i = 1; i < 100; i++)
            if (sads[i] < sads[best]) best = i;
        int_out[BY * (n / 8) + BX] = sads[best] << 8 | best;
    }
}

// Bilinear demosaicing of an RGGB image.
KERNEL(bayer_demosaic) {
    unsigned x = X, y = Y, size = n;
    if (x == 0 || y == 0 || x >= size - 1 || y >= size - 1) return;
    GLOBAL const unsigned char *p = bytes + y * size + x;
    int centre = p[0], across = p[-1] + p[1], down = p[-n] + p[n], red, green, blue;
    switch ((y & 1) * 2 + (x & 1)) {
    case 0:
        red = centre;
        green = (across + down + 2) / 4;
        blue = (p[-n - 1] + p[-n + 1] + p[n - 1] + p[n + 1] + 2) / 4;
        break;
    case 1:
        red = (across + 1) / 2;
        green = centre;
        blue = (down + 1) / 2;
        break;
    case 2:
        red = (down + 1) / 2;
        green = centre;
        blue = (across + 1) / 2;
        break;
    default:
        red = (p[-n - 1] + p[-n + 1] + p[n - 1] + p[n + 1] + 2) / 4;
        green = (across + down + 2) / 4;
        blue = centre;
    }
    GLOBAL unsigned char *out = byte_out + 3 * (y * size + x);
    out[0] = red;
    out[1] = green;
    out[2] = blue;
}

// Finance

// An American put on a binomial lattice of n steps, a block for each option.
KERNEL(american_binomial) {
    SHARED float value[2][192];
    int node = TX, option = BX;
    float spot = 80.0f + 40.0f * a[option], strike = 100.0f, vol = 0.15f + 0.3f * b[option];
    float dt = 1.0f / n, up = exp(vol * sqrt(dt)), growth = exp(0.04f * dt);
    float pu = (growth - 1.0f / up) / (up - 1.0f / up), discount = 1.0f / growth;
    float price = spot * exp(vol * sqrt(dt) * (2 * node - n));
    value[n & 1][node] = fmax(strike - price, 0.0f);
    SYNC;
    for (int level = n - 1; level >= 0; level--) {
        if (node <= level) {
            int from = (level + 1) & 1;
            price *= up;
            float hold = discount * (pu * value[from][node + 1] + (1.0f - pu) * value[from][node]);
            value[level & 1][node] =
                hold < 1e-12f ? fmax(strike - price, 0.0f) : fmax(hold, strike - price);
        }
        SYNC;
    }
    if (node == 0) c[option] = value[0][0];
}

// The yield of each bond, by Newton's method.
KERNEL(bond_yield) {
    int bond = X;
    if (bond < n) {
        int periods = 2 + ints[bond] % 39, iterations = 0;
        double coupon = 1.0 + 3.0 * doubles[2 * bond], target = 85.0 + 15.0 * doubles[2 * bond + 1];
        double rate = 0.02, change;
        do {
            double factor = 1.0, price = 0.0, slope = 0.0;
            for (int k = 1; k <= periods; k++) {
                double cash = k == periods ? coupon + 100.0 : coupon;
                factor /= 1.0 + rate;
                price += cash * factor;
                slope -= k * cash * factor;
            }
            change = (price - target) * (1.0 + rate) / slope;
            rate -= change;
        } while (fabs(change) > 1e-9 && ++iterations < 30);
        double_out[bond] = 2.0 * rate;
    }
}

typedef struct {
    unsigned long state;
} Pcg;

DEVICE float pcg_uniform(Pcg *rng) {
    unsigned long old = rng->state;
    rng->state = old * 6364136223846793005UL + 1442695040888963407UL;
    unsigned word = (unsigned)(((old >> 18) ^ old) >> 27), turn = (unsigned)(old >> 59);
    word = (word >> turn) | (word << ((32 - turn) & 31));
    return ((word >> 8) + 1) * (1.0f / 16777216.0f);
}

// An Asian call under the Heston model, a path for each thread.
KERNEL(heston_paths) {
    Pcg rng = {(unsigned long)ints[X] * 2654435761UL + X};
    float s = 100.0f, v = 0.04f, mean = 0.0f, dt = 1.0f / n;
    for (int t = 0; t < n; t++) {
        float radius = sqrt(-2.0f * log(pcg_uniform(&rng)));
        float angle = 6.2831853f * pcg_uniform(&rng);
        float z1 = radius * cos(angle), z2 = -0.6f * z1 + 0.8f * radius * sin(angle);
        float positive = fmax(v, 0.0f), root = sqrt(positive * dt);
        s *= exp((0.03f - 0.5f * positive) * dt + root * z1);
        v += 2.0f * (0.04f - positive) * dt + 0.25f * root * z2;
        mean += s;
    }
    mean /= n;
    c[X] = mean > 100.0f ? 0.97044f * (mean - 100.0f) : 0.0f;
}

// Signals

typedef struct {
    float re, im;
} Complex;

DEVICE Complex complex_mul(Complex p, Complex q) {
    Complex r = {p.re * q.re - p.im * q.im, p.re * q.im + p.im * q.re};
    return r;
}

// Power spectra of frames of 256 samples, by Stockham's FFT.
KERNEL(stockham_spectrum) {
    SHARED Complex data[256];
    int j = TX;
    size_t base = (size_t)BX * 256;
    for (int i = j; i < 256; i += 128) {
        data[i].re = a[base + i] - 0.5f;
        data[i].im = b[base + i] - 0.5f;
    }
    SYNC;
    for (int span = 1; span < n; span <<= 1) {
        int k = j & (span - 1), to = (j - k) * 2 + k;
        float angle = -3.14159265f * k / span;
        Complex twiddle = {cos(angle), sin(angle)};
        Complex u = data[j], v = complex_mul(data[j + 128], twiddle);
        SYNC;
        data[to].re = u.re + v.re;
        data[to].im = u.im + v.im;
        data[to + span].re = u.re - v.re;
        data[to + span].im = u.im - v.im;
        SYNC;
    }
    for (int i = j; i < 256; i += 128)
        c[base + i] = data[i].re * data[i].re + data[i].im * data[i].im;
}

// Four biquad sections on each of n interleaved channels.
typedef struct {
    float b0, b1, b2, a1, a2, z1, z2;
} Biquad;

DEVICE float biquad_step(Biquad *s, float x) {
    float y = s->b0 * x + s->z1;
    s->z1 = s->b1 * x - s->a1 * y + s->z2;
    s->z2 = s->b2 * x - s->a2 * y;
    return y;
}

KERNEL(biquad_cascade) {
    int channel = X;
    if (channel >= n) return;
    Biquad stage[4];
    for (int s = 0; s < 4; s++) {
        float k = 0.1f + 0.6f * b[channel * 4 + s], norm = 1.0f / (1.0f + 1.414f * k + k * k);
        stage[s].b0 = stage[s].b2 = k * k * norm;
        stage[s].b1 = 2.0f * stage[s].b0;
        stage[s].a1 = 2.0f * (k * k - 1.0f) * norm;
        stage[s].a2 = (1.0f - 1.414f * k + k * k) * norm;
        stage[s].z1 = stage[s].z2 = 0.0f;
    }
    for (long t = 0; t < 512; t++) {
        float x = a[t * n + channel];
        for (int s = 0; s < 4; s++) x = biquad_step(&stage[s], x);
        c[t * n + channel] = x;
    }
}

// Hashing and text

#define ROTL32(x, k) (((x) << (k)) | ((x) >> (32 - (k))))

// The SHA-1 compression of one 64-byte block for each thread.
KERNEL(sha1_blocks) {
    unsigned id = X;
    if (id >= (unsigned)n) return;
    GLOBAL const unsigned char *message = bytes + (size_t)id * 64;
    unsigned w[80], h[5] = {0x67452301u, 0xEFCDAB89u, 0x98BADCFEu, 0x10325476u, 0xC3D2E1F0u};
    for (int i = 0; i < 16; i++)
        w[i] = (unsigned)message[4 * i] << 24 | message[4 * i + 1] << 16 | message[4 * i + 2] << 8 |
               message[4 * i + 3];
    for (int i = 16; i < 80; i++) w[i] = ROTL32(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
    unsigned p = h[0], q = h[1], r = h[2], s = h[3], t = h[4];
    for (int i = 0; i < 80; i++) {
        unsigned f, k;
        if (i < 20)
            f = (q & r) | (~q & s), k = 0x5A827999u;
        else if (i < 40)
            f = q ^ r ^ s, k = 0x6ED9EBA1u;
        else if (i < 60)
            f = (q & r) | (q & s) | (r & s), k = 0x8F1BBCDCu;
        else
            f = q ^ r ^ s, k = 0xCA62C1D6u;
        unsigned next = ROTL32(p, 5) + f + t + k + w[i];
        t = s;
        s = r;
        r = ROTL32(q, 30);
        q = p;
        p = next;
    }
    h[0] += p;
    h[1] += q;
    h[2] += r;
    h[3] += s;
    h[4] += t;
    for (int i = 0; i < 5; i++) int_out[id * 5 + i] = h[i];
}

DEVICE unsigned long murmur_finish(unsigned long k) {
    k ^= k >> 33;
    k *= 0xff51afd7ed558ccdUL;
    k ^= k >> 33;
    k *= 0xc4ceb9fe1a85ec53UL;
    return k ^ k >> 33;
}

// HyperLogLog over the canonical 21-mers of a genome, with registers in shared memory.
KERNEL(kmer_hyperloglog) {
    SHARED int registers[512];
    const int k = 21, chunk = 48;
    for (int i = TX; i < 512; i += BLOCK) registers[i] = 0;
    SYNC;
    long start = (long)X * chunk;
    unsigned long forward = 0, reverse = 0;
    int valid = 0;
    for (long at = start; at < start + chunk + k - 1 && at < n; at++) {
        unsigned char letter = bytes[at];
        if (letter == 255) {
            valid = 0;
            continue;
        }
        forward = (forward << 2 | (letter & 3)) & ((1UL << 2 * k) - 1);
        reverse = reverse >> 2 | (unsigned long)(3 - (letter & 3)) << 2 * (k - 1);
        if (++valid < k) continue;
        unsigned long hash = murmur_finish(forward < reverse ? forward : reverse);
        unsigned low = (unsigned)hash;
        ATOMIC_MAX(&registers[hash >> 55], (int)POPCOUNT(low ^ (low - 1)));
    }
    SYNC;
    for (int i = TX; i < 512; i += BLOCK)
        if (registers[i] > 0) ATOMIC_MAX(&int_out[i], registers[i]);
}

// LZSS: the longest match in the 32 bytes before each position.
KERNEL(lzss_match) {
    int at = X;
    if (at >= n) return;
    int best_length = 0, best_offset = 0, limit = min(18, n - at);
    for (int from = max(0, at - 32); from < at; from++) {
        int matched = 0;
        while (matched < limit && (bytes[from + matched] & 3) == (bytes[at + matched] & 3))
            matched++;
        if (matched > best_length) {
            best_length = matched;
            best_offset = at - from;
            if (matched == limit) break;
        }
    }
    if (best_length < 3) {
        byte_out[2 * at] = 1;
        byte_out[2 * at + 1] = bytes[at] & 3;
    } else {
        byte_out[2 * at] = best_length;
        byte_out[2 * at + 1] = best_offset;
    }
}
