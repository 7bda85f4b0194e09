// What tuning found: sent from the user's process piece by piece, and put together by the command.
#pragma once

#include "protocol/diagnostic.h"
#include "tune/candidates.h"

enum tune_status {
    TUNE_UNFINISHED, // the program ended during the search
    TUNE_SEARCHED,
    TUNE_OUT_OF_TIME,
    TUNE_LEFT_ALONE,
    TUNE_NO_PTX,
};

// A group of launches: one kernel, one block, and sizes near one power of two.
struct tune_summary {
    uint64_t group; // numbered within its process
    const char *kernel;
    enum tune_status status;
    struct shape_reason reason; // why it was left alone, or why not every shape was open to it
    const char *not_rewritten;  // why, if that was asked for; completes "the kernel ..."
    enum axis_equivalence axes[3];
    uint64_t busy[3];
    uint64_t registers;
    uint64_t planned; // candidates
    double bytes;     // see launch_memory_bytes; zero if unknown
    double tolerance; // see struct search
    double search_us;
};

// A rewritten candidate that may be the one to use.
struct tune_offer {
    uint64_t index;
    const char *launcher; // see rewritten_print_launcher
    double
        gains[REWRITE_KIND_COUNT]; // how many times as long it takes without each; zero if unknown
    bool all_distinct;             // no pointer that it writes shares an allocation with another
};

// Each may be sent again, and replaces the last. `stack` may be null.
void results_send_summary(struct sink *sink, const struct tune_summary *summary,
                          const struct host_stack *stack);
void results_send_candidate(struct sink *sink, uint64_t group, size_t index,
                            const struct candidate *candidate);
void results_send_count(struct sink *sink, uint64_t group, uint64_t count);
void results_send_broken(struct sink *sink, uint64_t group, unsigned assumptions);
void results_send_offer(struct sink *sink, uint64_t group, const struct tune_offer *offer);

// Figures for the whole program, each the sum of all that was sent.
enum tune_total {
    TOTAL_CPU_US, // running kernels on the CPU engine
    TOTAL_COPY_IN_US,
    TOTAL_COPY_OUT_US,
    TOTAL_REFUSED_LAUNCHES,
    TOTAL_FAULTED_LAUNCHES,
    TOTAL_GRAPH_LAUNCHES, // on a GPU, where their kernels go unseen
    TOTAL_DIGEST,         // of what is copied to the host, in any order
    TOTAL_COUNT,
};
void results_send_total(struct sink *sink, enum tune_total total, double amount);
// The GPU in use, and the bytes that a large copy within it reads and writes in a microsecond.
void results_send_card(struct sink *sink, const char *title, uint64_t driver_version,
                       double copy_rate);

struct tune_result {
    struct tune_summary summary;
    uint64_t process, count;
    struct location place; // of the launch: its frames, until the command has located them
    struct candidates candidates;
    LIST_OF(struct tune_offer) offers;
};

// A zeroed struct is empty. Release its arena when done.
struct tune_results {
    struct arena arena;
    LIST_OF(struct tune_result) launches;
    double totals[TOTAL_COUNT];
    const char *card; // null for estimates
    uint64_t driver_version;
    double copy_rate;
};

// Takes any record. Returns the group that it concerned, if any, valid until the next call.
const struct tune_result *results_receive(struct tune_results *results,
                                          const struct record *record);
// The time of all the group's launches in the original shape, or in the best; zero if unknown.
double result_original_us(const struct tune_result *result);
double result_best_us(const struct tune_result *result);
// Puts the costliest first.
void results_sort(struct tune_results *results);
