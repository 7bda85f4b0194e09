// Holds a profile to an earlier one's JSON.
#pragma once

#include "report/profile/report.h"

// Null if the file is not a report of `heddle profile`.
struct json_t *baseline_read(const char *path, struct error *error);
// Prints each counter of a kernel that grew by more than `tolerance` percent, and adds them to
// `document` as "regressions". False if there is any.
bool baseline_compare(const struct json_t *baseline, struct json_t *document, double tolerance,
                      struct terminal *log);
