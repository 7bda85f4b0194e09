// The table of devices, for people and as JSON.
#pragma once

#include "device/heddle.h"
#include "report/terminal.h"

#include <jansson.h>

void devices_print_all(struct terminal *terminal, const struct heddle_device *present,
                       size_t count);
void devices_print_one(struct terminal *terminal, const struct heddle_device *device);
// Lists every device of the table, or `only` that one.
json_t *devices_document(const char *chosen, const struct heddle_device *only,
                         const struct heddle_device *present, size_t count);
