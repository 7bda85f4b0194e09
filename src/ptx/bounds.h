// The most that the parser accepts. Each is far above what compilers emit, and together they keep
// it within 2 GB of memory.
#pragma once

#include <stdint.h>

enum {
    PTX_MAX_TEXT_BYTES = 1 << 29,    // of one module
    PTX_MAX_INITIAL_BYTES = 1 << 28, // of all initialisers in a program
    PTX_MAX_DECLARATIONS = 1 << 21,  // of functions, variables, files and relocations in a program
    PTX_MAX_PROGRAM_INSTRUCTIONS = 1 << 22, // in all the bodies that are parsed
    PTX_MAX_PROGRAM_OPERANDS = 1 << 24,
    PTX_MAX_INSTRUCTIONS = 1 << 20, // in a function
    PTX_MAX_NAMES = 1 << 20,        // scopes, labels, declarations and locations in a function
    PTX_MAX_REGISTERS = 1 << 20,    // that a function uses
    PTX_MAX_OPERANDS = 1024,        // of an instruction, its branch table aside
    PTX_MAX_NESTING = 200,          // of scopes and of expressions
    PTX_MAX_DIMENSIONS = 16,        // of an array
    PTX_MAX_ARGUMENT_BYTES = 32764, // of a kernel, as on a GPU
    PTX_MAX_VARIADIC_BYTES = 256,   // of the arguments that stand for a function's `...`
    PTX_MAX_SHARED_BYTES = 1 << 24, // of static shared memory in a kernel
    PTX_MAX_ALIGNMENT = 1 << 24,
};

#define PTX_MAX_VARIABLE_BYTES (UINT64_C(1) << 40)
