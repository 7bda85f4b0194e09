// The reports of `heddle tune`.
#pragma once

#include "report/terminal.h"
#include "report/tune/trial.h"

void tune_print(struct terminal *terminal, const struct trials *trials);
json_t *tune_describe(const struct trials *trials);
bool tune_save_page(const struct trials *trials, const char *path, struct error *error);
