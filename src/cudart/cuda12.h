// The functions of CUDA 12's runtime that CUDA 13 renamed, changed or dropped.
#pragma once

#include "cudart/cudart.h"

// Null where CUDA 13's function of the same name serves.
cudart_function *cuda12_find(const char *name);
