// What `heddle check` found in all of a run's processes, and its forms: terminal, JSON, SARIF,
// HTML.
#pragma once

#include "report/check/lcov.h"
#include "report/check/suppressions.h"
#include "report/document.h"
#include "report/terminal.h"
#include "support/map.h"
#include "support/words.h"

// Which elements of a buffer were written never, once or many times.
struct check_coverage {
    uint64_t first, elements, element_size, never, many, share;
    // One letter, n, o or m, for each `share` elements. Null if there is no map.
    const char *cells;
};

struct check_finding {
    struct diagnostic diagnostic;
    struct check_coverage coverage;
    LIST_OF(const char *) programs; // in which it was found
    LIST_OF(struct words) commands; // of those programs, if CTest started them
    struct words tests;             // their names
    uint64_t weight;                // of its description
    bool suppressed;
};

struct check_report {
    const char *subject, *device, *device_title, *version;

    uint32_t raised_kinds; // a bit for each kind whose warnings are errors
    struct suppressions suppressions;
    LIST_OF(struct check_finding *) findings; // errors first, once finished
    uint64_t processes, launches, skipped_launches;
    uint64_t errors, warnings, suppressed; // counted when finished
    bool incomplete;                       // the run failed or was stopped
    int status;
    struct lcov lines;
    struct map by_identity;
    struct arena arena;
};

// Adds a diagnostic that has a kind, or counts it with an earlier one of the same mistake.
// Its strings must outlive the report.
void check_report_add(struct check_report *report, const struct diagnostic *diagnostic,
                      const struct record *record);
void check_report_finish(struct check_report *report);

// The findings; then what the user should know about them, and the totals.
void check_report_print(struct check_report *report, struct terminal *terminal);
json_t *check_report_document(const struct check_report *report);
json_t *check_report_sarif(const struct check_report *report);
bool check_report_save_page(struct check_report *report, const char *path, struct error *error);
