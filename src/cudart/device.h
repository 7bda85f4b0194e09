// What the emulated device says about itself.
#pragma once

#include "cudart/runtime.h"

// The attribute must exist.
int device_attribute(enum cudaDeviceAttr attribute);
// Fills the cudaDeviceProp of CUDA `major`.
cudaError_t device_properties(void *result, int device, unsigned major);
