// One self-contained HTML page, in the design that all of Heddle's reports share.
//
//     struct page page;
//     page_begin(&page, "profile", "transpose.cu", "NVIDIA H100");
//     page_section(&page, "transpose", "<<<64, 256>>>");
//     page_stat(&page, "Occupancy", TONE_GOOD, "limited by threads", "%.0f%%", 100.0);
//     page_card(&page, CARD_HALF, "Waves", "One row for each wave of blocks.");
//     ... page_write, a table, a plot (plot.h), a heat map (heat_map.h) or a listing (listing.h)
//     page_save(&page, path, &error);
//
// A section or card lasts until the next begins. Every string argument is text and gets escaped;
// only the format of page_write is markup.
#pragma once

#include "support/error.h"
#include "support/text.h"

// Colours that suit both themes. As a CSS class, a tone sets the variable --tone.
enum tone { TONE_PLAIN, TONE_ACCENT, TONE_GOOD, TONE_WARNING, TONE_BAD, TONE_OTHER, TONE_FAINT };
enum card_width { CARD_THIRD, CARD_HALF, CARD_TWO_THIRDS, CARD_FULL };

struct page {
    struct text head, contents, body;
    unsigned sections, ids;
    bool in_section, in_stats, in_card, in_row;
    const char *const *headings; // of the open table
    unsigned column;
};

// `subject` is what the report is about, and `detail` (may be null) goes beneath it.
void page_begin(struct page *page, const char *command, const char *subject, const char *detail);
// Ends the page, appends it to `html` and releases it.
void page_finish(struct page *page, struct text *html);
// The same, into a file as document_save_text writes one.
bool page_save(struct page *page, const char *path, struct error *error);

// Like printf, but whatever %s and %c insert is escaped, for an element or a quoted attribute.
PRINTF_LIKE(2) void page_write(struct page *page, const char *markup, ...);
const char *tone_class(enum tone tone);
// A number that no other element of the page has, from 1.
unsigned page_new_id(struct page *page);

// Listed at the top of a page that has several. Any `detail` or `caption` may be null.
void page_section(struct page *page, const char *title, const char *detail);
// A headline figure. Consecutive ones share a row.
PRINTF_LIKE(5)
void page_stat(struct page *page, const char *label, enum tone tone, const char *detail,
               const char *value_format, ...);
void page_card(struct page *page, enum card_width width, const char *title, const char *caption);
// A finding or a piece of advice: a short badge, a sentence, and a remedy (may be null).
void page_callout(struct page *page, enum tone tone, const char *badge, const char *message,
                  const char *help);
// Adds to the key beneath a picture. `names` is null-terminated.
void page_legend(struct page *page, const char *const *names, const enum tone *tones);

// `headings` is null-terminated and must last until the end. A heading that starts with '>' is of
// a column of numbers, set to the right.
void page_table(struct page *page, const char *const *headings);
void page_row(struct page *page, enum tone tone);
PRINTF_LIKE(2) void page_cell(struct page *page, const char *format, ...);
// A cell with a bar, filled from 0 to 1.
PRINTF_LIKE(4)
void page_bar_cell(struct page *page, double fill, enum tone tone, const char *format, ...);
void page_table_end(struct page *page);

// Of the panels in one card, one shows at a time: the first, until the reader chooses another with
// a listing's line or any <button data-panel="ID">. Without scripts, all show.
void page_panel(struct page *page, unsigned id);
void page_panel_end(struct page *page);
