// Kernels to study when improving the compiler, in the words of dialect.h.

// Course work

KERNEL(caesar_cipher) {
    int i = X;
    if (i < n) {
        unsigned char ch = bytes[i];
        if (ch >= 'a' && ch <= 'z')
            ch = 'a' + (ch - 'a' + 13) % 26;
        else if (ch >= 'A' && ch <= 'Z')
            ch = 'A' + (ch - 'A' + 13) % 26;
        byte_out[i] = ch;
    }
}

KERNEL(collatz_steps) {
    if (X >= n) return;
    unsigned long value = X + 1;
    int steps = 0;
    while (value != 1) {
        if (value % 2 == 0)
            value /= 2;
        else
            value = 3 * value + 1;
        steps++;
    }
    int_out[X] = steps;
}

KERNEL(moving_average) {
    SHARED float window[256 + 2 * 7];
    int i = X, local_i = TX + 7;
    window[local_i] = a[i];
    if (TX < 7) {
        window[local_i - 7] = i >= 7 ? a[i - 7] : 0;
        window[local_i + 256] = i + 256 < n ? a[i + 256] : 0;
    }
    SYNC;
    float sum = 0;
    for (int offset = -7; offset <= 7; offset++) sum += window[local_i + offset];
    c[i] = sum / 15;
}

KERNEL(index_of_maximum) {
    SHARED float values[512];
    SHARED int places[512];
    unsigned tid = TX;
    values[tid] = X < n ? a[X] : -1;
    places[tid] = X;
    SYNC;
    for (unsigned s = BLOCK / 2; s > 0; s >>= 1) {
        if (tid < s && values[tid + s] > values[tid]) {
            values[tid] = values[tid + s];
            places[tid] = places[tid + s];
        }
        SYNC;
    }
    if (tid == 0) int_out[BX] = places[0];
}

// Numerical codes

KERNEL(red_black_sweep) {
    int j = Y, i = 2 * X + j % 2;
    if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1) return;
    double h = 1.0 / n;
    int at = j * n + i;
    double around =
        double_out[at - 1] + double_out[at + 1] + double_out[at - n] + double_out[at + n];
    double_out[at] += 1.7 * (0.25 * (around + h * h * doubles[at]) - double_out[at]);
}

DEVICE double integrand(double x) {
    return exp(-x * x) * (1 + sin(3 * x));
}

KERNEL(simpson_rule) {
    SHARED double partial[256];
    double h = 2.0 / n, sum = 0;
    for (int i = X; i <= n; i += WIDTH) {
        double weight = i == 0 || i == n ? 1 : i % 2 ? 4 : 2;
        sum += weight * integrand(i * h);
    }
    partial[TX] = sum;
    SYNC;
    if (TX == 0) {
        for (int t = 1; t < BLOCK; t++) sum += partial[t];
        double_out[BX] = sum * h / 3;
    }
}

KERNEL(eliminate_column) {
    int row = X, column = Y, k = ints[0] % 16;
    if (row > k && row < n && column >= k && column < n) {
        float factor = a[row * n + k] / (a[k * n + k] + 2);
        c[row * n + column] = a[row * n + column] - factor * a[k * n + column];
    }
}

typedef struct {
    float re, im;
} Complex;

DEVICE Complex times(Complex p, Complex q) {
    Complex product = {p.re * q.re - p.im * q.im, p.re * q.im + p.im * q.re};
    return product;
}

KERNEL(direct_fourier) {
    int k = X;
    if (k >= n) return;
    GLOBAL const Complex *samples = (GLOBAL const Complex *)a;
    Complex sum = {0, 0};
    for (int t = 0; t < n; t++) {
        float angle = -2 * 3.14159265f * (k * t % n) / n;
        Complex turn = {cos(angle), sin(angle)}, term = times(samples[t], turn);
        sum.re += term.re;
        sum.im += term.im;
    }
    c[k] = hypot(sum.re, sum.im);
}

// Image filters

KERNEL(sobel_edges) {
    int x = X, y = Y, height = 1080;
    if (x < 1 || y < 1 || x >= n - 1 || y >= height - 1) return;
    GLOBAL const unsigned char *p = bytes + y * n + x;
    int gx = -p[-n - 1] - 2 * p[-1] - p[n - 1] + p[-n + 1] + 2 * p[1] + p[n + 1];
    int gy = -p[-n - 1] - 2 * p[-n] - p[-n + 1] + p[n - 1] + 2 * p[n] + p[n + 1];
    int size = (gx < 0 ? -gx : gx) + (gy < 0 ? -gy : gy);
    byte_out[y * n + x] = size > 255 ? 255 : size;
}

KERNEL(bilateral_filter) {
    if (X >= n || Y >= n) return;
    float centre = a[Y * n + X], sum = 0, weights = 0;
    for (int dy = -3; dy <= 3; dy++) {
        for (int dx = -3; dx <= 3; dx++) {
            int x = X + dx, y = Y + dy;
            if (x < 0 || y < 0 || x >= n || y >= n) continue;
            float value = a[y * n + x], difference = value - centre;
            float weight = exp(-(dx * dx + dy * dy) / 8.0f - difference * difference / 0.08f);
            sum += weight * value;
            weights += weight;
        }
    }
    c[Y * n + X] = sum / weights;
}

typedef struct {
    unsigned char r, g, b;
} Pixel;

KERNEL(rgb_to_hsv) {
    if (X >= n) return;
    Pixel p = ((GLOBAL const Pixel *)bytes)[X];
    float red = p.r / 255.0f, green = p.g / 255.0f, blue = p.b / 255.0f;
    float high = fmax(red, fmax(green, blue)), range = high - fmin(red, fmin(green, blue)), hue;
    if (p.r == p.g && p.g == p.b)
        hue = 0;
    else if (p.r >= p.g && p.r >= p.b)
        hue = (green - blue) / range + (p.g < p.b ? 6 : 0);
    else if (p.g >= p.b)
        hue = (blue - red) / range + 2;
    else
        hue = (red - green) / range + 4;
    c[3 * X] = hue / 6;
    c[3 * X + 1] = high > 0 ? range / high : 0;
    c[3 * X + 2] = high;
}

// Graphs

KERNEL(expand_frontier) {
    int v = X;
    if (v < n && bytes[v] < 100) {
        for (int e = offsets[v]; e < offsets[v + 1]; e++) {
            int neighbour = ints[e] % n;
            if (bytes[neighbour] >= 160) int_out[neighbour] = 1;
        }
    }
}

KERNEL(widest_edges) {
    for (int e = X; e < n; e += WIDTH) {
        int from = ints[2 * e] & 0x3ffff, to = ints[2 * e + 1] & 0x3ffff;
        int width = min((int)bytes[from], (int)bytes[n + e]);
        if (width > int_out[to]) ATOMIC_MAX(&int_out[to], width);
    }
}

KERNEL(shared_neighbours) {
    int v = X, count = 0;
    for (int e = offsets[v]; e < offsets[v + 1]; e++) {
        int w = ints[e] & (n - 1);
        if (w <= v) continue;
        for (int f = offsets[w]; f < offsets[w + 1]; f++)
            for (int g = offsets[v]; g < offsets[v + 1]; g++)
                if ((ints[f] & (n - 1)) == (ints[g] & (n - 1))) count++;
    }
    int_out[v] = count;
}

// Simulation

KERNEL(game_of_life) {
    int x = X, y = Y;
    if (x >= n || y >= n) return;
    int alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx != 0 || dy != 0) alive += bytes[(y + dy + n) % n * n + (x + dx + n) % n] & 1;
    byte_out[y * n + x] = alive == 3 || (alive == 2 && bytes[y * n + x] & 1);
}

DEVICE float next_uniform(unsigned *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return ((*state >> 8) + 1) / 16777216.0f;
}

KERNEL(asian_option) {
    unsigned state = ints[X] | 1;
    float price = 100, total = 0, dt = 1.0f / n;
    for (int day = 0; day < n; day++) {
        float radius = sqrt(-2 * log(next_uniform(&state)));
        float normal = radius * cos(6.2831853f * next_uniform(&state));
        price *= exp(0.03f * dt + 0.2f * sqrt(dt) * normal);
        total += price;
    }
    c[X] = fmax(total / n - 100, 0.0f);
}

DEVICE void lorenz(const double *s, double rho, double *slope) {
    slope[0] = 10 * (s[1] - s[0]);
    slope[1] = s[0] * (rho - s[2]) - s[1];
    slope[2] = s[0] * s[1] - 8.0 / 3.0 * s[2];
}

KERNEL(runge_kutta) {
    double s[3], k1[3], k2[3], k3[3], k4[3], t[3], h = 0.005, rho = 20 + 10 * a[X];
    for (int d = 0; d < 3; d++) s[d] = doubles[3 * X + d];
    for (int turn = 0; turn < n; turn++) {
        lorenz(s, rho, k1);
        for (int d = 0; d < 3; d++) t[d] = s[d] + h / 2 * k1[d];
        lorenz(t, rho, k2);
        for (int d = 0; d < 3; d++) t[d] = s[d] + h / 2 * k2[d];
        lorenz(t, rho, k3);
        for (int d = 0; d < 3; d++) t[d] = s[d] + h * k3[d];
        lorenz(t, rho, k4);
        for (int d = 0; d < 3; d++) s[d] += h / 6 * (k1[d] + 2 * k2[d] + 2 * k3[d] + k4[d]);
    }
    for (int d = 0; d < 3; d++) double_out[3 * X + d] = s[d];
}

// Machine learning

KERNEL(layer_norm) {
    SHARED float sums[128], squares[128];
    GLOBAL const float *row = a + (size_t)BX * n;
    float sum = 0, square = 0;
    for (int i = TX; i < n; i += BLOCK) {
        sum += row[i];
        square += row[i] * row[i];
    }
    sums[TX] = sum;
    squares[TX] = square;
    for (int s = BLOCK / 2; s > 0; s /= 2) {
        SYNC;
        if (TX < s) {
            sums[TX] += sums[TX + s];
            squares[TX] += squares[TX + s];
        }
    }
    SYNC;
    float mean = sums[0] / n, scale = rsqrt(squares[0] / n - mean * mean + 1e-5f);
    for (int i = TX; i < n; i += BLOCK)
        c[(size_t)BX * n + i] = (row[i] - mean) * scale * b[i] + b[n + i];
}

KERNEL(convolution_layer) {
    int filter = Y, y = X / n, x = X % n, channels = 16;
    if (y >= n) return;
    float sum = b[8192 + filter];
    for (int channel = 0; channel < channels; channel++)
        for (int p = 0; p < 3; p++)
            for (int q = 0; q < 3; q++)
                sum += a[(channel * (n + 2) + y + p) * (n + 2) + x + q] *
                       b[((filter * channels + channel) * 3 + p) * 3 + q];
    c[(filter * n + y) * n + x] = sum > 0 ? sum : 0;
}

KERNEL(random_forest) {
    if (X >= n) return;
    float votes = 0;
    for (int tree = 0; tree < 16; tree++) {
        int node = 0, base = tree * 1024;
        while (node < 511 && bytes[base + node] >= 16)
            node =
                a[X * 20 + ints[base + node] % 20] < b[base + node] ? 2 * node + 1 : 2 * node + 2;
        votes += b[base + node];
    }
    c[X] = votes / 16;
}
