// What every form of tune's report says of a group of launches.
#pragma once

#include "report/tune/edit.h"
#include "report/tune/trial.h"

enum { MAX_MAP_SIDE = 14 };

// Candidates by two of their measures. Where several share a cell, the fastest has it.
struct shape_map {
    const char *column_title, *row_title; // the latter null for a single row
    uint64_t columns[MAX_MAP_SIDE], rows[MAX_MAP_SIDE];
    size_t column_count, row_count;
    const struct candidate *cells[MAX_MAP_SIDE][MAX_MAP_SIDE]; // by row; null where there is none
    double fastest_us;
};

struct shown_candidate {
    const char *role; // "original", "best" or "occupancy"
    const struct candidate *candidate;
};

struct conclusion {
    const struct tune_result *result;
    const struct candidate *original, *best;
    const struct candidate *fullest; // null if it was not timed
    struct shown_candidate shown[3];
    size_t shown_count;
    size_t timed, differing;
    bool improved;
    const char *verdict;            // one line
    const char *reason;             // a sentence with its place, or null
    const char *help;               // or null
    const char *check;              // how the candidates' memory was checked, or null
    const char *rewriting;          // why it was not rewritten, or not in every way; or null
    const struct tune_offer *offer; // if the best is rewritten
    LIST_OF(const char *) rewrites; // of the best, each with what it gains
    struct launch_edit edit;        // if a shape is best
    struct shape_map map;           // empty unless several were timed
};

struct conclusion conclusion_of(struct arena *arena, const struct trials *trials,
                                const struct tune_result *result);
// "290 µs ± 0.4%": the median, and half the distance between the quartiles.
const char *conclusion_time(struct arena *arena, const struct candidate *candidate);
// "1.85 TB/s, 61% of a copy", or null if the bytes moved are not known.
const char *conclusion_bandwidth(struct arena *arena, const struct trial *trial,
                                 const struct conclusion *conclusion,
                                 const struct candidate *candidate);

// The one to show in full: the fastest that ran well, else the only one. May be null.
const struct trial *trials_fastest(const struct trials *trials);
// What the best shapes save the whole program, in a sentence.
const char *trial_saving(struct arena *arena, const struct trial *trial);
// "fastest", "1.4× as long" or "as fast, within the noise", for a sweep's trial that ran well.
const char *trial_standing(struct arena *arena, const struct trials *trials,
                           const struct trial *trial);
