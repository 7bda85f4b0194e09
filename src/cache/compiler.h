// Asks heddle-compile for one variant of a kernel. cache.h describes its command line.
#pragma once

#include "abi/kernel.h"
#include "ptx/program.h"
#include "support/text.h"

struct compiler {
    const char *path;
    const char *cpu; // HEDDLE_CPU as it was when the keys were made, or null
};

enum compiler_answer {
    COMPILER_DONE,
    COMPILER_REFUSED, // it would say the same again
    COMPILER_FAILED,  // it could not be started, or was killed
};

enum compiler_answer compiler_run(const struct compiler *compiler, const struct ptx_text *texts,
                                  size_t text_count, const char *kernel,
                                  const struct abi_variant *variant, struct text *object,
                                  struct error *error);
