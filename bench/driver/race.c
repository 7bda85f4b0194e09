// Times contenders side by side, and holds their outputs to one another.
#include "driver/bench.h"
#include "support/file.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

// Long enough for the last contender's threads to stop spinning.
enum { SETTLE_US = 10000 };

// Runtimes round transcendental functions differently, and sum in different orders.
static const double float_tolerance = 1e-4, chaotic_share = 0.01;

void race(struct bench *bench, struct contender *contenders, size_t count, unsigned rounds) {
    for (size_t i = 0; i < count; i++) contender_ask(bench, &contenders[i], "launch 2");
    for (unsigned round = 0; round < rounds; round++) {
        for (struct contender *contender = contenders; contender < contenders + count;
             contender++) {
            if (!contender->absence) usleep(SETTLE_US);
            contender->samples[contender->sample_count++] =
                contender_ask(bench, contender, "sample");
        }
    }
}

static bool words_agree(const struct workload *workload, const char *a, const char *b) {
    if (!(workload->traits & FLOAT_OUTPUT)) return memcmp(a, b, sizeof(float)) == 0;
    float left, right;
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    return fabs((double)left - right) <= float_tolerance * fmax(1, fabs((double)right));
}

static bool outputs_agree(const struct workload *workload, struct text a, struct text b) {
    if (a.length != b.length || a.length == 0) return false;
    size_t words = a.length / sizeof(float), different = 0;
    for (size_t i = 0; i < words; i++)
        different +=
            !words_agree(workload, a.bytes + i * sizeof(float), b.bytes + i * sizeof(float));
    return (double)different <= (workload->traits & CHAOTIC ? chaotic_share * (double)words : 0);
}

static struct text fetch_output(struct bench *bench, struct contender *contender) {
    const char *path = arena_format(&bench->arena, "%s/output", bench->scratch);
    struct text output = {0};
    struct error error;
    contender_ask(bench, contender, "save %s", path);
    file_read(path, SIZE_MAX / 2, &output, &error);
    path_remove(path);
    return output;
}

void race_compare(struct bench *bench, const struct workload *workload,
                  struct contender *contenders, size_t count) {
    while (count > 0 && contenders[count - 1].absence) count--;
    if (count < 2) return;
    struct text expected = fetch_output(bench, &contenders[count - 1]);
    for (size_t i = 0; i < count - 1; i++) {
        struct text output = fetch_output(bench, &contenders[i]);
        if (!contenders[i].absence && !outputs_agree(workload, output, expected)) {
            contenders[i].absence = "WRONG";
            bench->failed = true;
        }
        text_release(&output);
    }
    text_release(&expected);
}

void race_stop(struct bench *bench, struct contender *contenders, size_t count) {
    for (size_t i = 0; i < count; i++) contender_stop(bench, &contenders[i]);
}

double race_pair(struct bench *bench, struct entry slow, struct entry fast, unsigned rounds) {
    struct contender pair[] = {contender_start(bench, slow), contender_start(bench, fast)};
    race(bench, pair, COUNT_OF(pair), rounds);
    race_compare(bench, fast.workload, pair, COUNT_OF(pair));
    race_stop(bench, pair, COUNT_OF(pair));
    struct spread ratio = ratio_of(&pair[0], &pair[1]);
    printf("%-17s", fast.workload->name);
    print_time(&pair[0]);
    print_time(&pair[1]);
    print_spread(ratio);
    printf("\n");
    return ratio.median;
}
