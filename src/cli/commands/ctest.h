// Names the tests in which `heddle check ctest` found mistakes.
#pragma once

#include "report/check/report.h"
#include "support/words.h"

// Does nothing unless `command` runs CTest.
void ctest_name_tests(const struct words *command, struct check_report *report);
