// Fits the cost model's constants to recorded times. See refit, which runs it.
//
// Usage: heddle-fit DEVICE TIMES.tsv FOLDER [CONSTANTS.def]
// FOLDER holds PROGRAM.json from `heddle profile` for each program. Prints each launch's error, and
// the figures for the kernels fitted and held out. Without CONSTANTS.def it only measures.
#include "device/cost.h"
#include "support/list.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONSTANT_COUNT = sizeof(struct cost_constants) / sizeof(double), ROUNDS = 400 };

union constants {
    struct cost_constants named;
    double at[CONSTANT_COUNT];
};

struct recording {
    char label[400];
    struct cost_launch launch;
    double us;
    bool held_out;
};

struct corpus {
    struct heddle_device device;
    LIST_OF(struct recording) recordings;
};

static uint64_t count_of(const json_t *launch, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(launch, key));
}

// Writes it as the table does, and returns its product.
static uint64_t read_shape(const json_t *launch, const char *key, char text[64]) {
    json_int_t x = 0, y = 0, z = 0;
    json_unpack(json_object_get(launch, key), "[III]", &x, &y, &z);
    snprintf(text, 64, "%lld,%lld,%lld", x, y, z);
    return (uint64_t)(x * y * z);
}

// A third of the kernels, with all their sizes and template arguments.
static bool is_held_out(const char *name) {
    unsigned sum = 0;
    for (; *name && *name != '<'; name++) sum += (unsigned char)*name;
    return sum % 3 == 0;
}

static bool find_launch(const json_t *report, const char *const row[4], struct recording *found) {
    size_t index;
    const json_t *launch;
    json_array_foreach(json_object_get(report, "launches"), index, launch) {
        char grid[64], block[64];
        found->launch = (struct cost_launch){
            .kernel = {.registers = (uint32_t)count_of(launch, "registers"),
                       .static_shared = count_of(launch, "static_shared_bytes"),
                       .dynamic_shared = count_of(launch, "dynamic_shared_bytes")},
            .local_bytes = (uint32_t)count_of(launch, "local_bytes"),
            .blocks = read_shape(launch, "grid", grid),
            .block_threads = read_shape(launch, "block", block)};
        const char *name = json_string_value(json_object_get(launch, "kernel"));
        if (strcmp(json_string_value(json_object_get(launch, "symbol")), row[1]) != 0 ||
            strcmp(grid, row[2]) != 0 || strcmp(block, row[3]) != 0)
            continue;
        double fields[COST_WORK_FIELDS];
        for (size_t i = 0; i < COST_WORK_FIELDS; i++)
            fields[i] =
                json_number_value(json_array_get(json_object_get(launch, "model_counts"), i));
        memcpy(&found->launch.work, fields, sizeof fields);
        found->held_out = is_held_out(name);
        snprintf(found->label, sizeof found->label, "%s\t%s\t%s\t%s", row[0], name, grid, block);
        return count_of(launch, "count") == 1; // else the profile has folded unlike launches
    }
    return false;
}

static void read_corpus(struct corpus *corpus, FILE *table, const char *folder) {
    char line[1024], path[4096], loaded[4096] = "";
    json_t *report = NULL;
    while (fgets(line, sizeof line, table)) {
        const char *row[5];
        char *rest = line;
        for (size_t i = 0; i < COUNT_OF(row); i++) row[i] = rest ? strsep(&rest, "\t") : "";
        snprintf(path, sizeof path, "%s/%s.json", folder, row[0]);
        if (strcmp(path, loaded) != 0) {
            json_decref(report);
            report = json_load_file(memcpy(loaded, path, sizeof path), 0, NULL);
        }
        struct recording recording = {.us = strtod(row[4], NULL)};
        if (find_launch(report, row, &recording)) LIST_PUSH(NULL, &corpus->recordings, recording);
    }
    json_decref(report);
}

static double error_of(const struct corpus *corpus, const union constants *constants,
                       const struct recording *recording) {
    return log(cost_estimate_with(&constants->named, &corpus->device, &recording->launch).us /
               recording->us);
}

// Constants that few launches bear on stay near where they are.
static double loss_of(const struct corpus *corpus, const union constants *constants,
                      const union constants *start) {
    double loss = 0;
    FOR_EACH_ITEM (recording, &corpus->recordings)
        if (!recording->held_out) loss += pow(error_of(corpus, constants, recording), 2);
    for (size_t i = 0; i < CONSTANT_COUNT; i++)
        loss += 0.05 * pow(log(constants->at[i] / start->at[i]), 2);
    return loss;
}

// Coordinate descent, with a step for each constant that grows while it gains.
static void fit(const struct corpus *corpus, union constants *constants) {
    const union constants start = *constants;
    double steps[CONSTANT_COUNT], best = loss_of(corpus, constants, &start);
    for (size_t i = 0; i < CONSTANT_COUNT; i++) steps[i] = 0.1;
    for (size_t turn = 0; turn < (size_t)ROUNDS * CONSTANT_COUNT; turn++) {
        size_t i = turn % CONSTANT_COUNT;
        union constants tried = *constants;
        tried.at[i] *= exp(steps[i]);
        double loss = loss_of(corpus, &tried, &start);
        steps[i] =
            loss < best ? 1.5 * steps[i] : -copysign(fmax(0.6 * fabs(steps[i]), 0.002), steps[i]);
        if (loss < best) *constants = tried, best = loss;
    }
}

static bool save(const union constants *constants, const char *path) {
    FILE *file = fopen(path, "w");
    if (!file) return false;
    fputs("// Written by bench/model/refit. cost.c shows what each multiplies; times are an SM's "
          "cycles.\n",
          file);
#define CONSTANT(name, value) fprintf(file, "CONSTANT(%s, %.3g)\n", #name, constants->named.name);
#include "device/cost_constants.def"
#undef CONSTANT
    return fclose(file) == 0;
}

static void report(const struct corpus *corpus, const union constants *constants, bool held_out) {
    double sum = 0, worst = 0, count = 0;
    FOR_EACH_ITEM (recording, &corpus->recordings) {
        if (recording->held_out != held_out) continue;
        double error = error_of(corpus, constants, recording);
        printf("%s\t%s\t%.1f\t%.2f\n", held_out ? "held out" : "fitted", recording->label,
               recording->us, exp(error));
        sum += fabs(error);
        worst = fmax(worst, fabs(error));
        count++;
    }
    fprintf(stderr, "%s: %.0f launches, off by %.2fx in geometric mean and %.2fx at worst\n",
            held_out ? "held out" : "fitted", count, exp(sum / count), exp(worst));
}

int main(int count, char **words) {
    struct corpus corpus = {0};
    union constants constants = {cost_fitted};
    FILE *table =
        count >= 4 && heddle_device_find(words[1], &corpus.device) ? fopen(words[2], "r") : NULL;
    if (!table) {
        fputs("usage: heddle-fit DEVICE TIMES.tsv FOLDER [CONSTANTS.def]\n", stderr);
        return 2;
    }
    read_corpus(&corpus, table, words[3]);
    fclose(table);
    if (count > 4) fit(&corpus, &constants);
    report(&corpus, &constants, false);
    report(&corpus, &constants, true);
    free(corpus.recordings.items);
    return count > 4 && !save(&constants, words[4]);
}
