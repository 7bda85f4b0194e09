// More kernels to study when improving the compiler, in the words of dialect.h.

// Course work

KERNEL(count_primes) {
    int number = X + 2;
    if (number > n) return;
    for (int d = 2; d * d <= number; d++)
        if (number % d == 0) return;
    ATOMIC_ADD(&int_out[0], 1);
}

KERNEL(rank_sort) {
    int i = X;
    if (i >= n) return;
    int mine = ints[i], rank = 0;
    for (int j = 0; j < n; j++)
        if (ints[j] < mine || (ints[j] == mine && j < i)) rank++;
    int_out[rank] = mine;
}

KERNEL(find_pattern) {
    int length = 3 + ints[0] % 2;
    for (int i = X; i <= n - length; i += WIDTH) {
        int j = 0;
        while (j < length && bytes[i + j] % 4 == bytes[n + j] % 4) j++;
        if (j == length) ATOMIC_ADD(&int_out[BX], 1);
    }
}

KERNEL(edit_distance) {
    int row[33];
    GLOBAL const unsigned char *word = bytes + 64 + X * 32;
    int length = n + ints[X] % 20;
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= 2 * n; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int cost = (bytes[i - 1] & 3) == (word[j - 1] & 3) ? 0 : 1;
            int best = min(min(row[j] + 1, row[j - 1] + 1), diagonal + cost);
            diagonal = row[j];
            row[j] = best;
        }
    }
    int_out[X] = row[length];
}

// Numerical codes

KERNEL(tridiagonal_solve) {
    double upper[64], right[64];
    int line = X, lines = WIDTH;
    upper[0] = -1 / (3 + doubles[line]);
    right[0] = a[line] / (3 + doubles[line]);
    for (int k = 1; k < n; k++) {
        double pivot = 3 + doubles[k * lines + line] + upper[k - 1];
        upper[k] = -1 / pivot;
        right[k] = (a[k * lines + line] + right[k - 1]) / pivot;
    }
    double x = 0;
    for (int k = n - 1; k >= 0; k--) {
        x = right[k] - upper[k] * x;
        double_out[k * lines + line] = x;
    }
}

KERNEL(kepler_equation) {
    if (X >= n) return;
    double mean = 6.283185307179586 * doubles[X], eccentricity = 0.8 * a[X], anomaly = mean;
    for (int iteration = 0; iteration < 30; iteration++) {
        double change =
            (anomaly - eccentricity * sin(anomaly) - mean) / (1 - eccentricity * cos(anomaly));
        anomaly -= change;
        if (fabs(change) < 1e-10) break;
    }
    double_out[X] = anomaly;
}

KERNEL(small_cholesky) {
    if (X >= n) return;
    float m[6][6];
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 6; j++) m[i][j] = a[X * 36 + i * 6 + j] + (i == j ? 6 : 0);
    for (int j = 0; j < 6; j++) {
        for (int k = 0; k < j; k++) m[j][j] -= m[j][k] * m[j][k];
        m[j][j] = sqrt(m[j][j]);
        for (int i = j + 1; i < 6; i++) {
            for (int k = 0; k < j; k++) m[i][j] -= m[i][k] * m[j][k];
            m[i][j] /= m[j][j];
        }
    }
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 6; j++) c[X * 36 + i * 6 + j] = j <= i ? m[i][j] : 0;
}

KERNEL(chebyshev_series) {
    size_t i = X;
    double x = 2 * doubles[i] - 1, next = 0, after = 0;
    for (int k = n - 1; k >= 1; k--) {
        double current = 2 * x * next - after + doubles[k];
        after = next;
        next = current;
    }
    double_out[i] = x * next - after + doubles[0];
}

// Image filters

KERNEL(median_filter) {
    if (X >= n || Y >= n) return;
    unsigned char window[9];
    int count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = bytes[min(max(Y + dy, 0), n - 1) * n + min(max(X + dx, 0), n - 1)];
    for (int i = 1; i < 9; i++) {
        unsigned char value = window[i];
        int j = i - 1;
        for (; j >= 0 && window[j] > value; j--) window[j + 1] = window[j];
        window[j + 1] = value;
    }
    byte_out[Y * n + X] = window[4];
}

KERNEL(rotate_bilinear) {
    if (X >= n || Y >= n) return;
    float angle = 0.3f + b[0], dx = X - n / 2, dy = Y - n / 2;
    float u = dx * cos(angle) - dy * sin(angle) + n / 2,
          v = dx * sin(angle) + dy * cos(angle) + n / 2;
    int x = (int)floor(u), y = (int)floor(v);
    float value = 0;
    if (x >= 0 && y >= 0 && x < n - 1 && y < n - 1) {
        float s = u - x, t = v - y;
        value = (1 - t) * ((1 - s) * a[y * n + x] + s * a[y * n + x + 1]) +
                t * ((1 - s) * a[(y + 1) * n + x] + s * a[(y + 1) * n + x + 1]);
    }
    c[Y * n + X] = value;
}

KERNEL(dilate_tiled) {
    SHARED unsigned char tile[20][20];
    for (int i = TY * 16 + TX; i < 20 * 20; i += 256) {
        int x = BX * 16 + i % 20 - 2, y = BY * 16 + i / 20 - 2;
        tile[i / 20][i % 20] = x >= 0 && x < n && y >= 0 && y < n ? bytes[y * n + x] : 0;
    }
    SYNC;
    unsigned char most = 0;
    for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++)
            if (tile[TY + j][TX + i] > most) most = tile[TY + j][TX + i];
    byte_out[Y * n + X] = most;
}

// Graphs

KERNEL(push_page_rank) {
    int v = X;
    if (v >= n) return;
    int first = offsets[v], degree = offsets[v + 1] - first;
    float share = 0.85f * a[v] / degree;
    for (int k = 0; k < degree; k++) ATOMIC_ADD_FLOAT(&c[ints[first + k] % n], share);
}

KERNEL(floyd_warshall_step) {
    int j = X, i = Y, k = ints[1] % n;
    if (i >= n || j >= n) return;
    float through = a[i * n + k] + a[k * n + j];
    if (i != j && through < c[i * n + j]) c[i * n + j] = through;
}

KERNEL(first_free_colour) {
    unsigned v = X, taken = 0;
    if (v >= n) return;
    for (int e = offsets[v]; e < offsets[v + 1]; e++) taken |= 1u << bytes[ints[e] & (n - 1)] % 16;
    int colour = 0;
    while (taken >> colour & 1) colour++;
    int_out[v] = colour * 32 + POPCOUNT(taken);
}

// Simulation

KERNEL(lennard_jones) {
    if (X >= n) return;
    GLOBAL const float4 *positions = (GLOBAL const float4 *)a;
    float4 me = positions[X], force = me;
    force.x = force.y = force.z = force.w = 0;
    for (int k = 0; k < 48; k++) {
        float4 other = positions[ints[k * n + X] % n];
        float dx = me.x - other.x, dy = me.y - other.y, dz = me.z - other.z;
        dx -= rint(dx);
        dy -= rint(dy);
        dz -= rint(dz);
        float r2 = dx * dx + dy * dy + dz * dz + 0.02f;
        if (r2 < 0.2f) {
            float s2 = 0.03f / r2, s6 = s2 * s2 * s2, size = 24 * s6 * (2 * s6 - 1) / r2;
            force.x += size * dx;
            force.y += size * dy;
            force.z += size * dz;
            force.w += 100 * s6 * s6;
        }
    }
    ((GLOBAL float4 *)c)[X] = force;
}

KERNEL(update_electric_field) {
    int at = X, cells = n * n * n;
    if (at >= cells) return;
    int i = at % n, j = at / n % n, k = at / (n * n);
    if (i == 0 || j == 0 || k == 0) return;
    GLOBAL const float *hx = a, *hy = a + cells, *hz = a + 2 * cells;
    float factor = 0.5f / (1 + b[at]);
    c[at] += factor * (hz[at] - hz[at - n] - hy[at] + hy[at - n * n]);
    c[cells + at] += factor * (hx[at] - hx[at - n * n] - hz[at] + hz[at - 1]);
    c[2 * cells + at] += factor * (hy[at] - hy[at - 1] - hx[at] + hx[at - n]);
}

typedef struct {
    float x, y, z, radius, shade;
} Sphere;

KERNEL(trace_spheres) {
    GLOBAL const Sphere *spheres = (GLOBAL const Sphere *)b;
    float dx = (X + 0.5f) / n - 0.5f, dy = (Y + 0.5f) / n - 0.5f, dz = rsqrt(dx * dx + dy * dy + 1);
    dx *= dz;
    dy *= dz;
    float closest = 1e30f, colour = 0.1f;
    for (int s = 0; s < 32; s++) {
        float x = 2 * spheres[s].x - 1, y = 2 * spheres[s].y - 1, z = 2 + spheres[s].z;
        float radius = 0.3f * spheres[s].radius, along = x * dx + y * dy + z * dz;
        float inside = radius * radius - (x * x + y * y + z * z - along * along);
        if (inside < 0) continue;
        float t = along - sqrt(inside);
        if (t < closest) {
            closest = t;
            colour = 0.1f + spheres[s].shade * fmax((z - t * dz) / radius, 0.0f);
        }
    }
    c[Y * n + X] = colour;
}

// Machine learning

KERNEL(max_pool) {
    int side = n / 2, index = X;
    int x = index % side, y = index / side % side, plane = index / side / side;
    int left = max(2 * x - 1, 0), right = min(2 * x + 2, n), top = max(2 * y - 1, 0),
        bottom = min(2 * y + 2, n);
    float best = -1e30f;
    int where = -1;
    for (int h = top; h < bottom; h++) {
        for (int w = left; w < right; w++) {
            float value = a[(plane * n + h) * n + w];
            if (value > best) {
                best = value;
                where = h * n + w;
            }
        }
    }
    c[index] = best;
    int_out[index] = where;
}

DEVICE float sigmoid(float x) {
    return 1.0f / (1.0f + exp(-x));
}

KERNEL(lstm_cell) {
    int unit = X, sample = Y;
    if (unit >= n) return;
    GLOBAL const float *gates = a + sample * 4 * n;
    float input = sigmoid(gates[unit] + b[unit]), forget = sigmoid(gates[n + unit] + b[n + unit]);
    float candidate = tanh(gates[2 * n + unit] + b[2 * n + unit]),
          output = sigmoid(gates[3 * n + unit] + b[3 * n + unit]);
    float cell = forget * c[sample * 2 * n + unit] + input * candidate;
    c[sample * 2 * n + unit] = cell;
    c[sample * 2 * n + n + unit] = output * tanh(cell);
}

KERNEL(quantized_dense) {
    int output = X, sample = Y, total = 0;
    GLOBAL const signed char *weights = (GLOBAL const signed char *)ints;
    for (int k = 0; k < n; k++) total += (bytes[sample * n + k] - 128) * weights[k * n + output];
    byte_out[sample * n + output] = min(max((total + 1024) / 2048 + 128, 0), 255);
}
