// The user's source, with some lines shaded and annotated.
#pragma once

#include "report/html/page.h"

struct listing_mark {
    uint32_t line;
    enum tone tone;
    double shade;     // how strongly, from 0 to 1
    const char *note; // a few words beside the line; may be null
    unsigned panel;   // if not zero, the line is a button that shows this page_panel
};

// Shows the marked lines, which must be in increasing order, and `context` lines around each. If
// `path` is null or cannot be read, only their numbers and notes.
void listing_draw(struct page *page, const char *path, const struct listing_mark *marks,
                  size_t count, uint32_t context);
