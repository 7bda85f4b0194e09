// The benchmark's driver: starts a worker for each contender, has them take turns, and reports.
#pragma once

#include "kernels/workload.h"
#include "support/list.h"

#include <stdio.h>
#include <sys/types.h>

enum { MOST_ROUNDS = 99 };

enum peer {
    PEER_HEDDLE,
    PEER_INTEL,
    PEER_POCL,
    PEER_PLAIN,
    PEER_POCL_BASIC, // PoCL's device without threads
    PEER_OCLGRIND,
    PEER_HEDDLE_CHECK,
    PEER_HEDDLE_PROFILE,
};

struct bench {
    struct arena arena;
    const char *scratch;                    // a temporary folder
    const char *kernels, *peers, *sections; // lists with commas; null for all
    const char *intel;                      // the path of its .icd file
    unsigned threads, rounds;
    int size;    // 0 for each kernel's own
    bool failed; // a worker broke, or an output was wrong
};

// Whether a list of patterns with commas has one that matches. A null list matches everything.
bool bench_lists(const char *list, const char *name);

// A running worker. If it is missing or breaks, `absence` says so and its figures are NaN.
struct contender {
    const char *title, *absence, *device;
    pid_t process;
    FILE *requests, *replies;
    const char *log; // the file that takes its stderr
    double build_seconds, buffer_bytes, peak_bytes;
    double samples[MOST_ROUNDS];
    unsigned sample_count;
};

struct entry {
    enum peer peer;
    const struct workload *workload;
    int size;           // 0 for the workload's own
    unsigned threads;   // 0 for the benchmark's
    const char *caches; // a folder for the runtime's caches; null for the user's own
};

struct contender contender_start(struct bench *bench, struct entry entry);
// Sends one line of the workers' protocol, and returns the seconds in the answer.
PRINTF_LIKE(3)
double contender_ask(struct bench *bench, struct contender *contender, const char *format, ...);
void contender_stop(struct bench *bench, struct contender *contender);

// Warms each up, then takes `rounds` samples from each in turn, so that noise falls on all alike.
void race(struct bench *bench, struct contender *contenders, size_t count, unsigned rounds);
// Compares every output with that of the last contender present, and marks those that differ.
void race_compare(struct bench *bench, const struct workload *workload,
                  struct contender *contenders, size_t count);
void race_stop(struct bench *bench, struct contender *contenders, size_t count);

struct spread {
    double median, least, most;
};

// Races two entries of one workload, prints a row with both times, and returns their ratio.
double race_pair(struct bench *bench, struct entry slow, struct entry fast, unsigned rounds);

double seconds_of(const struct contender *contender);
// How many times longer `slow` took than `fast`, round by round.
struct spread ratio_of(const struct contender *slow, const struct contender *fast);

// A geometric mean, with its extremes. A zeroed one is empty; NaN is left out.
struct mean {
    double log_sum, least;
    const char *least_name;
    unsigned count;
};

void mean_add(struct mean *mean, const char *name, double value);
double mean_value(const struct mean *mean);

void print_heading(const char *title);
// Each fills one column, with the contender's absence or a dash where there is no figure.
void print_time(const struct contender *contender);
void print_spread(struct spread spread);
void print_figure(const char *what, double value, const char *unit);

// A CUDA worker's peak memory, less the host's and the device's copy of its buffers.
double extra_bytes(struct bench *bench, struct entry entry, long launches);
// Whether memory stays flat up to so many launches, and so many blocks in one.
void print_memory_growth(struct bench *bench, enum peer peer, long launches, int blocks);

void section_kernels(struct bench *bench);
void section_scaling(struct bench *bench);
void section_latency(struct bench *bench);
void section_first_launch(struct bench *bench);
void section_compile(struct bench *bench);
void section_memory(struct bench *bench);
void section_check(struct bench *bench);
void section_profile(struct bench *bench);
