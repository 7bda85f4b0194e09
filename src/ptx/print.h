// Instructions as text, for the parser's tests.
#pragma once

#include "ptx/program.h"
#include "support/text.h"

// Appends a line such as `@!%p1 ld.global.f32 %r2 = %rd3+8`, without its newline. Registers show
// their indices. With a null program, variables and functions do too.
void ptx_print_instruction(struct text *text, const struct ptx_program *program,
                           const struct ptx_instruction *instruction);
