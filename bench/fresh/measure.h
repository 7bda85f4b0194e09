/* What the CUDA and OpenCL hosts share: the arrays, the clock and the line printed for each kernel.
 * A host's arguments are `wall` or `processor`, then the kernels to run. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { COUNT = 1 << 22, VERTICES = 1 << 18, RUNS = 7 };

/* In the order of a kernel's parameters. */
enum { A, B, DOUBLES, INTS, BYTES, OFFSETS, C, DOUBLE_OUT, INT_OUT, BYTE_OUT, ARRAYS };

static struct {
    float a[COUNT], b[COUNT]; /* random in [0, 1), as are `doubles` and, at first, `c` */
    double doubles[COUNT];
    int ints[COUNT]; /* random and not negative */
    unsigned char bytes[COUNT];
    int offsets[VERTICES + 1]; /* where each vertex's edges start: most have few, some many */
    float c[COUNT];
    double double_out[COUNT]; /* this and the rest start as zeros */
    int int_out[COUNT];
    unsigned char byte_out[COUNT];
} host;

#define ARRAY(name)                                                                                \
    { host.name, sizeof host.name }
static const struct {
    void *data;
    size_t size;
} arrays[ARRAYS] = {ARRAY(a),       ARRAY(b), ARRAY(doubles),    ARRAY(ints),    ARRAY(bytes),
                    ARRAY(offsets), ARRAY(c), ARRAY(double_out), ARRAY(int_out), ARRAY(byte_out)};

typedef struct {
    const char *name;
    int n;
    unsigned grid[2], block[2];
} Launch;

static const Launch launches[] = {
#define LAUNCH(name, n, grid_x, grid_y, block_x, block_y)                                          \
    {#name, n, {grid_x, grid_y}, {block_x, block_y}},
#include <launches.def>
#undef LAUNCH
};

/* Each host defines these. They return when the work is done, and exit if it fails. */
static void upload(int array);
static void download(int array);
static void run(size_t launch);

static unsigned random_word(unsigned array, unsigned i) {
    unsigned mixed = (i + array * COUNT) * 2654435761U;
    mixed = (mixed ^ mixed >> 15) * 2246822519U;
    return mixed ^ mixed >> 13;
}

static float random_fraction(unsigned array, unsigned i) {
    return (float)(random_word(array, i) >> 8) / 16777216;
}

static void upload_inputs(void) {
    for (int i = 0; i < COUNT; i++) {
        host.a[i] = random_fraction(A, i);
        host.b[i] = random_fraction(B, i);
        host.doubles[i] = random_word(DOUBLES, i) / 4294967296.0;
        host.ints[i] = (int)(random_word(INTS, i) >> 1);
        host.bytes[i] = (unsigned char)random_word(BYTES, i);
    }
    for (int v = 0; v < VERTICES; v++)
        host.offsets[v + 1] = host.offsets[v] + (int)(2 / (random_fraction(OFFSETS, v) + 0.02F));
    for (int array = 0; array < C; array++) upload(array);
}

static void reset_outputs(void) {
    for (int i = 0; i < COUNT; i++) host.c[i] = random_fraction(C, i);
    for (int array = DOUBLE_OUT; array < ARRAYS; array++)
        memset(arrays[array].data, 0, arrays[array].size);
    for (int array = C; array < ARRAYS; array++) upload(array);
}

/* Prints a position-weighted sum of the real outputs that changed, which engines may round
 * differently, and a hash of the integer outputs, which they may not. */
static void print_checksums(void) {
    double sum = 0;
    uint64_t hash = 0;
    for (int array = C; array < ARRAYS; array++) download(array);
    for (int i = 0; i < COUNT; i++) {
        float changed = host.c[i] == random_fraction(C, i) ? 0 : host.c[i];
        sum += (changed + host.double_out[i]) * (i % 5 + 1);
        hash = hash * 1000003 + (unsigned)host.int_out[i] * 257ULL + host.byte_out[i];
    }
    printf(" %.10g %llx\n", sum, (unsigned long long)hash);
}

static double milliseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool is_named(const char *name, int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], name) == 0) return true;
    return false;
}

/* Prints each named kernel, its best time in milliseconds and its checksums. */
static void measure(int argc, char **argv) {
    clockid_t clock =
        argc > 1 && strcmp(argv[1], "processor") == 0 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
    upload_inputs();
    for (size_t launch = 0; launch < sizeof launches / sizeof *launches; launch++) {
        if (!is_named(launches[launch].name, argc, argv)) continue;
        reset_outputs();
        double best = 1e30;
        for (int i = 0; i < RUNS; i++) {
            double start = milliseconds(clock);
            run(launch);
            double taken = milliseconds(clock) - start;
            if (taken < best) best = taken;
        }
        printf("%s %.4f", launches[launch].name, best);
        print_checksums();
    }
}
