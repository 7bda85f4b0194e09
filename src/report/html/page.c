#include "report/html/page.h"

#include "report/document.h"
#include "report/html/escape.h"

#include <math.h>

// Made from page.css and page.js by Assets.cmake.
extern const char page_css[], page_js[];

// Appends the text that a function's own format and arguments give.
#define WRITE_ARGUMENTS(page, format)                                                              \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        write_text(page, format, arguments);                                                       \
        va_end(arguments);                                                                         \
    } while (0)

__attribute__((format(printf, 2, 0))) static void write_text(struct page *page, const char *format,
                                                             va_list arguments) {
    struct text text = {0};
    text_vformat(&text, format, arguments);
    html_escape(&page->body, text_string(&text), text.length);
    text_release(&text);
}

void page_write(struct page *page, const char *markup, ...) {
    va_list arguments;
    va_start(arguments, markup);
    html_vformat(&page->body, markup, arguments);
    va_end(arguments);
}

const char *tone_class(enum tone tone) {
    static const char *const classes[] = {"plain", "accent", "good", "warning",
                                          "bad",   "other",  "faint"};
    return classes[tone];
}

unsigned page_new_id(struct page *page) {
    return ++page->ids;
}

void page_begin(struct page *page, const char *command, const char *subject, const char *detail) {
    *page = (struct page){0};
    html_format(&page->head,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                "<title>%s · heddle %s</title>\n<style>\n",
                subject, command);
    text_add(&page->head, page_css);
    html_format(&page->head,
                "</style>\n</head>\n<body>\n<header><div><p class=\"brand\">heddle <b>%s</b></p>"
                "<h1>%s</h1><p class=\"detail\">%s</p></div>"
                "<button id=\"theme\" type=\"button\" hidden>Light or dark</button></header>\n",
                command, subject, detail ? detail : "");
}

static void close_if(struct page *page, bool *open, const char *tag) {
    if (*open) page_write(page, "</%s>\n", tag);
    *open = false;
}

static void end_item(struct page *page) {
    close_if(page, &page->in_stats, "dl");
    close_if(page, &page->in_card, "article");
}

static void end_section(struct page *page) {
    end_item(page);
    close_if(page, &page->in_section, "section");
}

// Items that come before any section get one without a title.
static void begin_item(struct page *page) {
    end_item(page);
    if (!page->in_section) page_write(page, "<section>\n");
    page->in_section = true;
}

void page_finish(struct page *page, struct text *html) {
    end_section(page);
    text_add(html, text_string(&page->head));
    if (page->sections > 1)
        text_format(html, "<nav aria-label=\"Contents\">%s</nav>\n", page->contents.bytes);
    text_format(html, "<main>\n%s</main>\n<script>\n%s</script>\n</body>\n</html>\n",
                text_string(&page->body), page_js);
    text_release(&page->head);
    text_release(&page->contents);
    text_release(&page->body);
}

bool page_save(struct page *page, const char *path, struct error *error) {
    struct text html = {0};
    page_finish(page, &html);
    bool saved = document_save_text(&html, path, error);
    text_release(&html);
    return saved;
}

void page_section(struct page *page, const char *title, const char *detail) {
    end_section(page);
    page->in_section = true;
    unsigned number = ++page->sections;
    html_format(&page->contents, "<a href=\"#section-%u\">%s</a>", number, title);
    page_write(page, "<section id=\"section-%u\">\n<h2>%s <span class=\"detail\">%s</span></h2>\n",
               number, title, detail ? detail : "");
}

void page_stat(struct page *page, const char *label, enum tone tone, const char *detail,
               const char *value_format, ...) {
    if (!page->in_stats) {
        begin_item(page);
        page_write(page, "<dl class=\"stats\">\n");
        page->in_stats = true;
    }
    page_write(page, "<div class=\"%s\"><dt>%s</dt><dd class=\"value\">", tone_class(tone), label);
    WRITE_ARGUMENTS(page, value_format);
    page_write(page, "</dd><dd class=\"detail\">%s</dd></div>\n", detail ? detail : "");
}

void page_card(struct page *page, enum card_width width, const char *title, const char *caption) {
    static const char *const widths[] = {"third", "half", "two-thirds", "full"};
    begin_item(page);
    page->in_card = true;
    page_write(page, "<article class=\"%s\">\n", widths[width]);
    if (title) page_write(page, "<h3>%s</h3>\n", title);
    if (caption) page_write(page, "<p class=\"detail\">%s</p>\n", caption);
}

void page_callout(struct page *page, enum tone tone, const char *badge, const char *message,
                  const char *help) {
    if (!page->in_card) begin_item(page);
    page_write(page, "<div class=\"callout %s\"><span class=\"badge\">%s</span><div><p>%s</p>",
               tone_class(tone), badge, message);
    if (help && *help) page_write(page, "<p class=\"help\">%s</p>", help);
    page_write(page, "</div></div>\n");
}

void page_legend(struct page *page, const char *const *names, const enum tone *tones) {
    page_write(page, "<p class=\"legend\">");
    for (size_t i = 0; names[i]; i++)
        page_write(page, "<span><i class=\"%s\"></i>%s</span>", tone_class(tones[i]), names[i]);
    page_write(page, "</p>\n");
}

void page_table(struct page *page, const char *const *headings) {
    page->headings = headings;
    page_write(page, "<div class=\"scroll\" tabindex=\"0\"><table>\n<thead><tr>");
    for (const char *const *heading = headings; *heading; heading++) {
        bool number = **heading == '>';
        page_write(page, number ? "<th class=\"number\">%s</th>" : "<th>%s</th>",
                   *heading + number);
    }
    page_write(page, "</tr></thead>\n<tbody>\n");
}

void page_row(struct page *page, enum tone tone) {
    close_if(page, &page->in_row, "tr");
    page_write(page, tone == TONE_PLAIN ? "<tr class=\"%s\">" : "<tr class=\"marked %s\">",
               tone_class(tone));
    page->in_row = true;
    page->column = 0;
}

static void begin_cell(struct page *page) {
    const char *heading = page->headings[page->column];
    page->column += heading != NULL;
    page_write(page, heading && *heading == '>' ? "<td class=\"number\">" : "<td>");
}

void page_cell(struct page *page, const char *format, ...) {
    begin_cell(page);
    WRITE_ARGUMENTS(page, format);
    page_write(page, "</td>");
}

void page_bar_cell(struct page *page, double fill, enum tone tone, const char *format, ...) {
    begin_cell(page);
    page_write(page, "<span class=\"bar %s\"><i style=\"width:%.1f%%\"></i></span>",
               tone_class(tone), 100 * fmin(fmax(fill, 0), 1));
    WRITE_ARGUMENTS(page, format);
    page_write(page, "</td>");
}

void page_table_end(struct page *page) {
    close_if(page, &page->in_row, "tr");
    page_write(page, "</tbody></table></div>\n");
}

void page_panel(struct page *page, unsigned id) {
    page_write(page, "<div class=\"panel\" id=\"panel-%u\">\n", id);
}

void page_panel_end(struct page *page) {
    page_write(page, "</div>\n");
}
