// Writes a CUDA program of seeded random kernels: random-kernels FIRST_SEED COUNT.
//
// A kernel is a chain of phases with a barrier after each. A phase reads what the one before left
// in shared memory, so the host can run the same source thread by thread: see random-kernels.cuh.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PICK(generator, ...)                                                                       \
    ((const char *const[]){__VA_ARGS__}[below(                                                     \
        generator, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))])

enum { PHASES = 3, LABELS = 3 };

struct generator {
    uint64_t state;
    unsigned loops; // how many enclose this point; each has a counter i0, i1, ...
};

static unsigned below(struct generator *generator, unsigned limit) {
    generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
    return (generator->state >> 33) % limit;
}

static void write_uniform(struct generator *generator) {
    if (generator->loops && below(generator, 2))
        printf("i%u", below(generator, generator->loops));
    else
        printf("%s", PICK(generator, "t.n", "t.block", "t.width", "t.turn", "1u", "3u", "16u"));
}

// Small, and linear in the thread's coordinates.
static void write_affine(struct generator *generator) {
    printf("(%s",
           PICK(generator, "t.x", "t.rank", "t.id", "t.y", "t.z", "t.x + t.y * t.n", "t.x * 2",
                "t.rank * 3", "t.x * t.n + t.y", "2000 - t.rank", "t.x + t.z * 64", "t.k",
                "t.rank % 16", "t.rank / 16", "t.id / t.n", "t.id % t.n",
                "t.rank / 8 * t.n + t.rank % 8", "t.id % (t.n + 53)", "t.id / (t.n + 53)"));
    printf(" + ");
    write_uniform(generator);
    printf(")");
}

static void write_value(struct generator *generator, unsigned depth);

// Narrow, wrapping and clamped indices are side by side in some warps and not in others.
static void write_index(struct generator *generator, unsigned depth) {
    switch (below(generator, 9)) {
    case 0:
    case 1:
        write_value(generator, depth);
        printf(" %% 1024");
        break;
    case 2:
        printf("(%s(", PICK(generator, "(uint8_t)", "300 + (int8_t)", "(uint16_t)", "1023 & "));
        write_affine(generator);
        printf(" + %s) %% 4096)", PICK(generator, "240", "65520", "0xfffffff0u"));
        break;
    case 3:
        printf("clamp((int)");
        write_affine(generator);
        printf(" - %u, %s)", below(generator, 40), PICK(generator, "20", "t.n * 9", "1000"));
        break;
    default: write_affine(generator); break;
    }
}

static void write_condition(struct generator *generator, unsigned depth) {
    switch (below(generator, 4)) {
    case 0:
        write_uniform(generator);
        printf(" %% 3 != %u", below(generator, 3));
        break;
    case 1:
        write_affine(generator);
        printf(" %s ", PICK(generator, "<", ">=", "!="));
        printf("%uu", below(generator, 70));
        if (!below(generator, 4)) printf(" && t.id %% %s", PICK(generator, "13 == 5", "32 == 0"));
        break;
    default:
        write_value(generator, depth);
        printf(" %% 8 < %u", 1 + below(generator, 7));
        break;
    }
}

static void write_value(struct generator *generator, unsigned depth) {
    printf("(");
    switch (below(generator, depth ? 12 : 4)) {
    case 0: write_uniform(generator); break;
    case 1: write_affine(generator); break;
    case 2:
    case 3: printf("t.%c", "abck"[below(generator, 4)]); break;
    case 4:
    case 5:
        printf("(unsigned)t.%s[", PICK(generator, "words", "words", "bytes()", "longs()"));
        write_index(generator, depth - 1);
        printf("]");
        break;
    case 6:
        printf("t.before[");
        write_index(generator, depth - 1);
        printf(" %% %s]", PICK(generator, "t.count", "16"));
        break;
    case 7:
        write_condition(generator, depth - 1);
        printf(" ? ");
        write_value(generator, depth - 1);
        printf(" : t.local[");
        write_value(generator, 0);
        printf(" %% 4]");
        break;
    case 8:
        printf("(unsigned)(%s)", PICK(generator, "int8_t", "uint16_t", "int"));
        write_value(generator, depth - 1);
        printf(" %s", PICK(generator, ">> 3", "<< 2", "/ t.n", "% 7", "* 0x9e3779b9u",
                           "* (uint64_t)t.n / (t.width + 2)"));
        break;
    default:
        write_value(generator, depth - 1);
        printf(" %s ", PICK(generator, "+", "-", "*", "^", "|", "+"));
        write_value(generator, depth - 1);
        break;
    }
    printf(")");
}

static void write_statements(struct generator *generator, unsigned depth);

static void write_loop(struct generator *generator, unsigned depth) {
    unsigned counter = generator->loops;
    printf("for (unsigned i%u = 0, end = ", counter);
    if (below(generator, 2))
        write_uniform(generator);
    else
        write_value(generator, 1);
    printf(" %% 5; i%u < end; i%u++) {\n", counter, counter);
    generator->loops++;
    write_statements(generator, depth - 1);
    generator->loops--;
    printf("}\n");
}

// A long loop that only loads and adds. Its length is the same in all lanes, or in few.
static void write_walk(struct generator *generator) {
    printf("for (%s j = 0, end = (", PICK(generator, "int", "unsigned", "size_t"));
    if (below(generator, 3))
        write_uniform(generator);
    else
        write_value(generator, 0);
    printf(" * 37 + t.n) %% 100; j < end; j++) %s += ",
           PICK(generator, "t.a", "t.a", "t.mine[0]", "t.other[0] ^= j, t.mine[0]",
                "if (t.words[j] & 1) t.other[0]", "t.other[1]++, t.other[0]"));
    for (unsigned factor = 0; factor < 2; factor++) {
        printf("t.%s[(int)(", PICK(generator, "words", "words", "bytes()"));
        write_index(generator, 0);
        printf(") + j * %s] * ", PICK(generator, "1", "1", "t.n", "32"));
    }
    printf("%s;\n", PICK(generator, "1", "(unsigned)j", "t.before[j % 16]"));
}

// Jumps spend fuel, so that every thread ends.
static void write_jump(struct generator *generator) {
    printf("if (");
    write_condition(generator, 1);
    if (generator->loops && below(generator, 2))
        printf(") %s;\n", PICK(generator, "break", "continue"));
    else if (below(generator, 6))
        printf(" && fuel-- > 0) goto label%u;\n", below(generator, LABELS));
    else
        printf(") return;\n");
}

static void write_statement(struct generator *generator, unsigned depth) {
    switch (below(generator, depth ? 14 : 8)) {
    case 0:
    case 1: write_jump(generator); return;
    case 2:
        // k stays small and often affine, but differs between the paths that set it.
        printf("t.k = ");
        write_affine(generator);
        printf("%s;\n", PICK(generator, " % 2048", " % 2048", " & 31"));
        return;
    case 3:
        printf("t.%s += ", PICK(generator, "local[t.a % 4]", "mine[0]", "mine[2 * t.total]",
                                "alias[0]", "alias_bytes()[t.b % 4]", "other[0]", "other[1]"));
        break;
    case 8:
    case 9:
        printf("if (");
        write_condition(generator, 1);
        printf(") {\n");
        write_statements(generator, depth - 1);
        printf("} else {\n");
        if (below(generator, 2)) write_statements(generator, depth - 1);
        printf("}\n");
        return;
    case 10:
        printf("switch (");
        write_value(generator, 1);
        printf(" %% 6) {\n");
        for (unsigned arm = 0; arm < 4; arm++) {
            printf("case %u: t.%c += ", arm, "abc"[below(generator, 3)]);
            write_value(generator, 1);
            printf(";%s\n", PICK(generator, " break;", " break;", ""));
        }
        printf("}\n");
        return;
    case 11: write_loop(generator, depth); return;
    case 12:
    case 13: write_walk(generator); return;
    default:
        printf("t.%c ", "abc"[below(generator, 3)]);
        printf("%s ", PICK(generator, "+=", "^=", "-="));
        break;
    }
    write_value(generator, 2);
    printf(";\n");
}

static void write_statements(struct generator *generator, unsigned depth) {
    for (unsigned count = 1 + below(generator, 2); count; count--)
        write_statement(generator, depth);
}

static void write_kernel(unsigned seed) {
    struct generator generator = {seed * UINT64_C(0x9e3779b97f4a7c15), 0};
    printf("struct Seed%u {\n", seed);
    printf("static dim3 block() { return dim3(%s); }\n",
           PICK(&generator, "64", "128", "45", "16, 16", "8, 8", "32, 3", "5, 7", "4, 4, 4",
                "24, 2", "3, 5, 7", "2, 32", "256", "33", "1, 37"));
    for (unsigned phase = 0; phase < PHASES; phase++) {
        printf("static const Exchange exchange%u = %s;\n", phase,
               PICK(&generator, "NOTHING", "SHUFFLE", "BALLOT", "COUNT"));
        printf("__host__ __device__ static void phase%u(Thread &t) {\nint fuel = 4;\n", phase);
        for (unsigned label = 0; label < LABELS; label++) {
            printf("label%u:\n", label);
            write_statement(&generator, 2);
        }
        printf("}\n");
    }
    printf("};\n");
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    unsigned first = strtoul(arguments[1], NULL, 10), end = first + strtoul(arguments[2], NULL, 10);
    printf("#include \"random-kernels.cuh\"\n");
    for (unsigned seed = first; seed < end; seed++) write_kernel(seed);
    printf("int main() {\n");
    for (unsigned seed = first; seed < end; seed++)
        printf("test_kernel<Seed%u>(%u);\n", seed, seed);
    printf("return verdict();\n}\n");
    return 0;
}
