// Kernels only for measuring, in the words of dialect.h. Do not read them or tune on them.

// Course work

KERNEL(bitonic_sort) {
    SHARED int keys[256];
    keys[TX] = ints[X];
    SYNC;
    for (int size = 2; size <= n; size *= 2) {
        for (int stride = size / 2; stride > 0; stride /= 2) {
            int partner = TX ^ stride;
            if (partner > TX) {
                bool ascending = (TX & size) == 0;
                if ((keys[TX] > keys[partner]) == ascending) {
                    int saved = keys[TX];
                    keys[TX] = keys[partner];
                    keys[partner] = saved;
                }
            }
            SYNC;
        }
    }
    int_out[X] = keys[TX];
}

DEVICE unsigned char base64_digit(int value) {
    if (value < 26) return 'A' + value;
    if (value < 52) return 'a' + value - 26;
    if (value < 62) return '0' + value - 52;
    return value == 62 ? '+' : '/';
}

KERNEL(base64_encode) {
    int i = X;
    if (i >= n) return;
    int group = bytes[3 * i] << 16 | bytes[3 * i + 1] << 8 | bytes[3 * i + 2];
    for (int k = 0; k < 4; k++) byte_out[4 * i + k] = base64_digit(group >> (18 - 6 * k) & 63);
}

KERNEL(reduce_fractions) {
    int i = X;
    if (i >= n) return;
    int numerator = ints[2 * i], denominator = ints[2 * i + 1] % 1000000 + 1;
    int divisor = numerator, rest = denominator;
    while (rest != 0) {
        int next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    int_out[2 * i] = numerator / divisor;
    int_out[2 * i + 1] = denominator / divisor;
}

KERNEL(count_words) {
    SHARED int block_total;
    if (TX == 0) block_total = 0;
    SYNC;
    int words = 0;
    for (int i = X; i < n; i += WIDTH) {
        bool after_space = i == 0 || bytes[i - 1] <= ' ';
        if (after_space && bytes[i] > ' ') words++;
    }
    ATOMIC_ADD(&block_total, words);
    SYNC;
    if (TX == 0) ATOMIC_ADD(&int_out[0], block_total);
}

// Numerical codes

// Neville's algorithm on the six nearest entries of an evenly spaced table.
KERNEL(interpolate_table) {
    int i = X;
    if (i >= n) return;
    double position = 2 + doubles[i] * 4000;
    int first = (int)position - 2;
    double table[6];
    for (int k = 0; k < 6; k++) table[k] = doubles[n + first + k];
    for (int order = 1; order < 6; order++) {
        for (int k = 0; k < 6 - order; k++) {
            double left = first + k, right = left + order;
            table[k] = ((right - position) * table[k] + (position - left) * table[k + 1]) / order;
        }
    }
    double_out[i] = table[0];
}

KERNEL(assemble_stiffness) {
    int element = X;
    if (element >= 2 * n * n) return;
    int cell = element / 2, corner = cell / n * (n + 1) + cell % n;
    int nodes[3] = {corner, element % 2 ? corner + n + 1 : corner + 1, corner + n + 2};
    float x[3], y[3];
    for (int k = 0; k < 3; k++) {
        x[k] = nodes[k] % (n + 1) + 0.25f * a[nodes[k]];
        y[k] = nodes[k] / (n + 1) + 0.25f * b[nodes[k]];
    }
    float area = 0.5f * fabs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]));
    // Only the diagonal, for a preconditioner.
    for (int k = 0; k < 3; k++) {
        float slope_x = y[(k + 1) % 3] - y[(k + 2) % 3];
        float slope_y = x[(k + 2) % 3] - x[(k + 1) % 3];
        ATOMIC_ADD_FLOAT(&c[nodes[k]], (slope_x * slope_x + slope_y * slope_y) / (4 * area));
    }
}

// Each block finds the largest eigenvalue of its own 32 by 32 matrix.
KERNEL(power_iteration) {
    SHARED double vector[32];
    SHARED double product[32];
    GLOBAL const double *matrix = doubles + BX * 32 * 32;
    vector[TX] = 1;
    SYNC;
    double length = 0;
    for (int step = 0; step < n; step++) {
        double sum = 0;
        for (int column = 0; column < 32; column++)
            sum += matrix[TX * 32 + column] * vector[column];
        product[TX] = sum;
        SYNC;
        double squares = 0;
        for (int row = 0; row < 32; row++) squares += product[row] * product[row];
        length = sqrt(squares);
        vector[TX] = sum / length;
        SYNC;
    }
    if (TX == 0) double_out[BX] = length;
}

// Image filters

KERNEL(demosaic_bayer) {
    int x = X, y = Y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    int across = (bytes[i - 1] + bytes[i + 1]) / 2, down = (bytes[i - n] + bytes[i + n]) / 2;
    int red, green, blue;
    if (x % 2 == y % 2) {
        int diagonal =
            (bytes[i - n - 1] + bytes[i - n + 1] + bytes[i + n - 1] + bytes[i + n + 1]) / 4;
        green = (across + down) / 2;
        red = y % 2 == 0 ? bytes[i] : diagonal;
        blue = y % 2 == 0 ? diagonal : bytes[i];
    } else {
        green = bytes[i];
        red = y % 2 == 0 ? across : down;
        blue = y % 2 == 0 ? down : across;
    }
    byte_out[3 * i] = red;
    byte_out[3 * i + 1] = green;
    byte_out[3 * i + 2] = blue;
}

KERNEL(stereo_disparity) {
    int x = X, y = Y;
    if (x < 2 || y < 2 || x >= n - 2 || y >= n - 2) return;
    GLOBAL const unsigned char *left = bytes, *right = bytes + n * n;
    int best = 0, lowest_cost = 1 << 30;
    for (int shift = 0; shift < 12 && x - shift >= 2; shift++) {
        int cost = 0;
        for (int row = y - 2; row <= y + 2; row++)
            for (int column = x - 2; column <= x + 2; column++)
                cost += abs(left[row * n + column] - right[row * n + column - shift]);
        if (cost < lowest_cost) {
            lowest_cost = cost;
            best = shift;
        }
    }
    byte_out[y * n + x] = best;
}

KERNEL(block_cosine_transform) {
    SHARED float basis[8][8];
    SHARED float pixels[8][8];
    SHARED float rows[8][8];
    basis[TY][TX] = (TY == 0 ? 0.35355339f : 0.5f) * cos((2 * TX + 1) * TY * 3.14159265f / 16);
    pixels[TY][TX] = bytes[Y * n + X];
    SYNC;
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += pixels[TY][k] * basis[TX][k];
    rows[TY][TX] = sum;
    SYNC;
    sum = 0;
    for (int k = 0; k < 8; k++) sum += basis[TY][k] * rows[k][TX];
    c[Y * n + X] = sum / (1 + TX + TY);
}

KERNEL(anisotropic_diffusion) {
    int x = X, y = Y;
    if (x >= n || y >= n) return;
    float centre = a[y * n + x];
    float neighbours[4] = {a[max(y - 1, 0) * n + x], a[min(y + 1, n - 1) * n + x],
                           a[y * n + max(x - 1, 0)], a[y * n + min(x + 1, n - 1)]};
    float flow = 0;
    for (int k = 0; k < 4; k++) {
        float gradient = neighbours[k] - centre;
        flow += gradient * exp(-gradient * gradient / 0.09f);
    }
    c[y * n + x] = centre + 0.2f * flow;
}

// Graphs

KERNEL(propagate_labels) {
    int vertex = X;
    if (vertex >= n) return;
    GLOBAL const unsigned char *labels = bytes;
    int best_label = labels[vertex], best_votes = 0;
    for (int edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++) {
        int label = labels[ints[edge] % n], votes = 0;
        for (int other = edge; other < offsets[vertex + 1]; other++)
            if (labels[ints[other] % n] == label) votes++;
        if (votes > best_votes || (votes == best_votes && label < best_label)) {
            best_votes = votes;
            best_label = label;
        }
    }
    int_out[vertex] = best_label;
}

DEVICE unsigned next_random(unsigned state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ state << 5;
}

KERNEL(random_walks) {
    unsigned state = ints[X] | 1;
    int vertex = X % n;
    for (int step = 0; step < 20; step++) {
        int_out[X * 20 + step] = vertex;
        int degree = offsets[vertex + 1] - offsets[vertex];
        if (degree == 0) break;
        state = next_random(state);
        vertex = ints[offsets[vertex] + state % degree] % n;
    }
}

// One round of Luby's algorithm: a vertex joins if it outranks every live neighbour.
KERNEL(independent_set_round) {
    int vertex = X;
    if (vertex >= n || bytes[vertex] < 64) return;
    float priority = a[vertex];
    for (int edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++) {
        int neighbour = ints[edge] % n;
        if (bytes[neighbour] < 64) continue;
        if (a[neighbour] > priority || (a[neighbour] == priority && neighbour < vertex)) return;
    }
    byte_out[vertex] = 1;
    ATOMIC_ADD(&int_out[0], 1);
}

// Simulation

// A Lax-Friedrichs step on a periodic grid.
KERNEL(shallow_water) {
    int x = X, y = Y;
    if (x >= n || y >= n) return;
    int cells[4] = {y * n + (x + 1) % n, y * n + (x + n - 1) % n, (y + 1) % n * n + x,
                    (y + n - 1) % n * n + x};
    float new_depth = 0, new_east = 0, new_north = 0;
    for (int side = 0; side < 4; side++) {
        float depth = 1 + a[cells[side]], east = b[cells[side]], north = b[n * n + cells[side]];
        float pressure = 0.5f * 9.81f * depth * depth;
        float speed = (side < 2 ? east : north) / depth;
        float step = side % 2 == 0 ? 0.01f : -0.01f;
        new_depth += 0.25f * depth - step * depth * speed;
        new_east += 0.25f * east - step * (east * speed + (side < 2 ? pressure : 0));
        new_north += 0.25f * north - step * (north * speed + (side < 2 ? 0 : pressure));
    }
    c[y * n + x] = new_depth;
    c[n * n + y * n + x] = new_east;
    c[2 * n * n + y * n + x] = new_north;
}

KERNEL(cloth_springs) {
    int x = X, y = Y;
    if (x >= n || y >= n) return;
    int i = y * n + x;
    float force_x = 0, force_y = 0, force_z = -9.81f;
    for (int row = y - 1; row <= y + 1; row++) {
        for (int column = x - 1; column <= x + 1; column++) {
            if (row < 0 || column < 0 || row >= n || column >= n) continue;
            int j = row * n + column;
            if (j == i) continue;
            float gap_x = column - x + 0.3f * (a[3 * j] - a[3 * i]);
            float gap_y = row - y + 0.3f * (a[3 * j + 1] - a[3 * i + 1]);
            float gap_z = 0.3f * (a[3 * j + 2] - a[3 * i + 2]);
            float length = sqrt(gap_x * gap_x + gap_y * gap_y + gap_z * gap_z);
            float rest_length = row != y && column != x ? 1.41421356f : 1.0f;
            float tension = 40 * (length - rest_length) / length;
            force_x += tension * gap_x;
            force_y += tension * gap_y;
            force_z += tension * gap_z;
        }
    }
    c[3 * i] = 0.99f * b[3 * i] + 0.01f * force_x;
    c[3 * i + 1] = 0.99f * b[3 * i + 1] + 0.01f * force_y;
    c[3 * i + 2] = 0.99f * b[3 * i + 2] + 0.01f * force_z;
}

// Each thread follows one outbreak, event by event, until it dies out.
KERNEL(stochastic_epidemic) {
    unsigned state = ints[X] | 1;
    int susceptible = n - 2, infected = 2, peak = 2;
    float days = 0;
    while (infected > 0) {
        int infection_rate = 2 * susceptible * infected, recovery_rate = n * infected;
        int total_rate = infection_rate + recovery_rate;
        state = next_random(state);
        days -= log(((state >> 8) + 1) / 16777216.0f) * n / total_rate;
        state = next_random(state);
        if ((int)(state % total_rate) < infection_rate) {
            susceptible--;
            infected++;
            peak = max(peak, infected);
        } else {
            infected--;
        }
    }
    int_out[X] = peak;
    c[X] = days;
}

// Machine learning

// A block averages one bag of rows from a table of embeddings.
KERNEL(embedding_bag) {
    int first = offsets[BX], last = offsets[BX + 1];
    float sum = 0;
    for (int item = first; item < last; item++) sum += b[item] * a[ints[item] % n * BLOCK + TX];
    c[X] = last > first ? sum / (last - first) : 0;
}

KERNEL(rotary_embedding) {
    int pair = X;
    if (pair >= n) return;
    int channel = pair % 32, position = pair / (32 * 8) % 512;
    float angle = position * pow(10000.0f, -channel / 32.0f);
    float cosine = cos(angle), sine = sin(angle);
    float even = a[2 * pair], odd = a[2 * pair + 1];
    c[2 * pair] = even * cosine - odd * sine;
    c[2 * pair + 1] = even * sine + odd * cosine;
}

// Sends each token to the best two of 32 experts.
KERNEL(route_to_experts) {
    int token = X;
    if (token >= n) return;
    int best = 0, second = 0;
    float best_score = -1, second_score = -1;
    for (int expert = 0; expert < 32; expert++) {
        float score = a[token * 32 + expert];
        if (score > best_score) {
            second = best;
            second_score = best_score;
            best = expert;
            best_score = score;
        } else if (score > second_score) {
            second = expert;
            second_score = score;
        }
    }
    float weight = 1 / (1 + exp(second_score - best_score));
    c[2 * token] = weight;
    c[2 * token + 1] = 1 - weight;
    byte_out[2 * token] = best;
    byte_out[2 * token + 1] = second;
    ATOMIC_ADD(&int_out[best], 1);
    ATOMIC_ADD(&int_out[second], 1);
}
