// Kernel names as their authors wrote them. The C++ library is loaded on first use.
#pragma once

#include "support/arena.h"

// "_Z3addIfEvPT_" gives "add<float>": no return type, no parameters. Other names are copied.
char *demangle_kernel(struct arena *arena, const char *name);
// With the return type and the parameters. Null for a name that is not mangled.
char *demangle_signature(struct arena *arena, const char *name);
// A demangled name that is too long to read, as CUB's are, without its template arguments and
// scopes.
const char *demangle_brief(struct arena *arena, const char *name);
