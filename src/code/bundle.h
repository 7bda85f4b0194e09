// Bundles: what a piece of machine code was made from, as one run of bytes.
//
// Heddle runs PTX, but run-time compilers hand their clients cubins. So each cubin's bundle is kept
// in the user's cache, under the cubin's hash, for whichever process loads it.
#pragma once

#include "support/text.h"

#define BUNDLE_MAGIC "\177HEDDLE"

enum bundle_kind {
    BUNDLE_CODE, // PTX, a cubin, a fat binary, or a host object or archive that holds fat binaries
    BUNDLE_SOURCE, // a source file that may be gone when its lines are wanted
};

struct bundle_part {
    enum bundle_kind kind;
    const char *name;  // a source's path; may be null
    const char *bytes; // in a bundle, a zero byte follows them
    size_t size;
};

// An empty text is an empty bundle.
void bundle_add(struct text *bundle, struct bundle_part part);
// As its header says.
size_t bundle_size(const char *bundle);
// Lists the parts. Start with `*cursor` at 0. False after the last, or at a damaged one.
bool bundle_next(const char *bundle, size_t size, size_t *cursor, struct bundle_part *part);

// `product` is what a compiler made of the bundle. Failing to keep it is not an error yet.
void bundle_keep(const void *product, size_t size, const struct text *bundle);
// Fills `bundle`, which must be empty.
bool bundle_find(const void *product, size_t size, struct text *bundle);
