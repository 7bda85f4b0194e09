// Ordinary kernels on floats, in the words of dialect.h.

KERNEL(triad) {
    for (int i = X; i < n; i += WIDTH) c[i] = a[i] + 3 * b[i];
}

KERNEL(blur) {
    if (X >= n || Y >= n) return;
    float sum = 0;
    for (int j = -2; j <= 2; j++)
        for (int i = -2; i <= 2; i++)
            if (X + i >= 0 && X + i < n && Y + j >= 0 && Y + j < n) sum += a[(Y + j) * n + X + i];
    c[Y * n + X] = sum / 25;
}

KERNEL(transpose) {
    SHARED float tile[32][33];
    for (int j = 0; j < 32; j += 8) tile[TY + j][TX] = a[(BY * 32 + TY + j) * n + BX * 32 + TX];
    SYNC;
    for (int j = 0; j < 32; j += 8) c[(BX * 32 + TY + j) * n + BY * 32 + TX] = tile[TX][TY + j];
}

KERNEL(attract) {
    SHARED float px[128], py[128];
    float x = a[X], y = b[X], force = 0;
    for (int t = 0; t < n; t += 128) {
        px[TX] = a[t + TX];
        py[TX] = b[t + TX];
        SYNC;
        for (int k = 0; k < 128; k++)
            force += 1 / sqrt((px[k] - x) * (px[k] - x) + (py[k] - y) * (py[k] - y) + 0.01f);
        SYNC;
    }
    c[X] = force;
}

KERNEL(scan) {
    SHARED float s[256];
    s[TX] = a[X];
    SYNC;
    for (int step = 1; step < 256; step *= 2) {
        float before = TX >= step ? s[TX - step] : 0;
        SYNC;
        s[TX] += before;
        SYNC;
    }
    c[X] = s[TX];
}

KERNEL(ragged) {
    float sum = 0;
    for (int k = 0; k < (int)(a[X] * 24); k++) sum += b[(X * 7 + k * 4099) & (n - 1)];
    c[X] = sum;
}

KERNEL(activate) {
    if (X < n) c[X] = log(1 + exp(a[X])) * tanh(b[X]);
}

KERNEL(nearest) {
    float best = 1e30f;
    for (int k = 0; k < 64; k++) {
        float distance = 0;
        for (int d = 0; d < 8; d++)
            distance += (a[d * n + X] - b[k * 8 + d]) * (a[d * n + X] - b[k * 8 + d]);
        if (distance < best) best = distance;
    }
    c[X] = best;
}

typedef struct {
    float x, y, z, dx, dy, dz, mass;
} Particle;
KERNEL(move_particles) {
    if (X >= n) return;
    Particle p = ((GLOBAL const Particle *)a)[X];
    p.dz -= 0.098f / (p.mass + 1);
    p.x += p.dx * 0.01f;
    p.y += p.dy * 0.01f;
    p.z += p.dz * 0.01f;
    if (p.z < 0.1f) {
        p.z = 0.2f - p.z;
        p.dz = -p.dz;
    }
    ((GLOBAL Particle *)c)[X] = p;
}

KERNEL(butterflies) {
    SHARED float re[512], im[512];
    for (int i = TX; i < n; i += 256) {
        re[i] = a[BX * n + i];
        im[i] = b[BX * n + i];
    }
    for (int span = 1; span < n; span *= 2) {
        SYNC;
        int k = TX & (span - 1), i = (TX - k) * 2 + k, j = i + span;
        float angle = -3.14159265f * k / span, u = cos(angle), v = sin(angle);
        float x = re[j] * u - im[j] * v, y = re[j] * v + im[j] * u;
        re[j] = re[i] - x;
        im[j] = im[i] - y;
        re[i] += x;
        im[i] += y;
    }
    SYNC;
    for (int i = TX; i < n; i += 256) c[BX * n + i] = sqrt(re[i] * re[i] + im[i] * im[i]);
}

KERNEL(lattice) {
    if (X >= n) return;
    const int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    float f[9], density = 0, u = 0, v = 0;
    for (int q = 0; q < 9; q++) {
        int x = X - ex[q], y = Y - ey[q];
        x = x < 0 ? n - 1 : x == n ? 0 : x;
        y = y < 0 ? n - 1 : y == n ? 0 : y;
        density += f[q] = a[(q * n + y) * n + x];
        u += ex[q] * f[q];
        v += ey[q] * f[q];
    }
    u /= density;
    v /= density;
    for (int q = 0; q < 9; q++) {
        float along = 3 * (ex[q] * u + ey[q] * v), weight = q == 0  ? 4 / 9.f
                                                            : q < 5 ? 1 / 9.f
                                                                    : 1 / 36.f;
        c[(q * n + Y) * n + X] =
            f[q] +
            0.8f * (weight * density * (1 + along + along * along / 2 - 1.5f * (u * u + v * v)) -
                    f[q]);
    }
}

KERNEL(adam) {
    if (X >= n) return;
    float gradient = a[X] - 0.5f, first = 0.9f * c[n + X] + 0.1f * gradient,
          second = 0.999f * c[2 * n + X] + 0.001f * gradient * gradient;
    c[n + X] = first;
    c[2 * n + X] = second;
    c[X] -= 0.001f * (first / (1 - pow(0.9f, b[0] + 9))) /
            (sqrt(second / (1 - pow(0.999f, b[0] + 9))) + 1e-8f);
}

KERNEL(throw_darts) {
    unsigned long state = X * 0x9E3779B97F4A7C15ul + 1;
    int hits = 0;
    for (int i = 0; i < n; i++) {
        state = state * 6364136223846793005ul + 1442695040888963407ul;
        float x = (state >> 40) / 16777216.f, y = (state >> 16 & 0xffffff) / 16777216.f;
        if (x * x + y * y < 1) hits++;
    }
    c[X] = hits;
}

KERNEL(attend) {
    float query[32], out[32], top = -1e30f, total = 0;
    for (int d = 0; d < 32; d++) {
        query[d] = a[X * 32 + d];
        out[d] = 0;
    }
    for (int t = 0; t <= X % n; t++) {
        float score = 0;
        for (int d = 0; d < 32; d++) score += query[d] * b[t * 64 + d];
        float next = fmax(top, score), old = exp(top - next), weight = exp(score - next);
        for (int d = 0; d < 32; d++) out[d] = out[d] * old + weight * b[t * 64 + 32 + d];
        total = total * old + weight;
        top = next;
    }
    for (int d = 0; d < 32; d++) c[X * 32 + d] = out[d] / total;
}

KERNEL(matvec_rows) {
    if (X >= n) return;
    c[X] = 0;
    for (int j = 0; j < n; j++) c[X] += a[X * n + j] * b[j];
}

KERNEL(bisect) {
    float wanted = a[X] * n;
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (middle + b[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    c[X] = low;
}

KERNEL(double_functions) {
    double x = a[X] + 0.1, y = b[X] * 6;
    c[X] = sqrt(x) * cos(y) * cos(y) + pow(x, 1.7) + exp(-y) * atan2(y, x);
}

KERNEL(dot_in_chunks) {
    SHARED float s[256];
    float sum = 0;
    for (int i = X * n; i < (X + 1) * n; i++) sum += a[i] * b[i];
    s[TX] = sum;
    for (int step = 1; step < 256; step *= 2) {
        SYNC;
        if (TX % (2 * step) == 0) s[TX] += s[TX + step];
    }
    if (TX == 0) c[BX] = s[0];
}

KERNEL(softmax_row) {
    SHARED float s[256];
    GLOBAL const float *row = a + BX * n;
    float top = -1e30f, sum = 0;
    for (int i = TX; i < n; i += 256) top = fmax(top, row[i]);
    s[TX] = top;
    SYNC;
    for (int h = 128; h > 0; h >>= 1) {
        if (TX < h) s[TX] = fmax(s[TX], s[TX + h]);
        SYNC;
    }
    top = s[0];
    SYNC;
    for (int i = TX; i < n; i += 256) sum += exp(row[i] - top);
    s[TX] = sum;
    SYNC;
    for (int h = 128; h > 0; h >>= 1) {
        if (TX < h) s[TX] += s[TX + h];
        SYNC;
    }
    for (int i = TX; i < n; i += 256) c[BX * n + i] = exp(row[i] - top) / s[0];
}

KERNEL(gram) {
    if (X >= n || Y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[Y * n + k] * a[X * n + k];
    c[Y * n + X] = sum;
}
