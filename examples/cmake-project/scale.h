#pragma once

// Multiplies each value by the factor, on the GPU. False if CUDA reports an error.
bool scale(float *values, int count, float factor);
