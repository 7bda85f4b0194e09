// Asks NVIDIA's driver about the GPUs in this machine. Not part of libheddle.
#pragma once

#include "device/heddle.h"

// The name of a GPU that is present but not in the table, and --device's name for the first one.
#define DRIVER_DEVICE_NAME "local"

// Stores the GPUs in CUDA's order and returns how many: 0 without a driver. What the driver does
// not report comes from the table's row for the same capability, or for the nearest before it.
size_t driver_devices(struct heddle_device *devices, size_t capacity);
