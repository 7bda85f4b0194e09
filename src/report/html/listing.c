#include "report/html/listing.h"

#include "report/source.h"

#include <math.h>

static void write_cells(struct page *page, const struct source_file *file, uint64_t line) {
    bool known = line >= 1 && line <= file->lines.count;
    page_write(page, "<span class=\"number\">%u</span><code>%s</code>", (unsigned)line,
               known ? file->lines.items[line - 1] : "");
}

static void draw_plain(struct page *page, const struct source_file *file, uint64_t first,
                       uint64_t end) {
    for (uint64_t line = first; line < end && line <= file->lines.count; line++) {
        page_write(page, "<div>");
        write_cells(page, file, line);
        page_write(page, "</div>\n");
    }
}

static void draw_marked(struct page *page, const struct source_file *file,
                        const struct listing_mark *mark) {
    if (mark->panel)
        page_write(page, "<button type=\"button\" data-panel=\"%u\"", mark->panel);
    else
        page_write(page, "<div");
    page_write(page, " class=\"marked %s\" style=\"--shade:%.2f\">", tone_class(mark->tone),
               fmin(fmax(mark->shade, 0), 1));
    write_cells(page, file, mark->line);
    if (mark->note) page_write(page, "<span class=\"note\">%s</span>", mark->note);
    page_write(page, "</%s>\n", mark->panel ? "button" : "div");
}

void listing_draw(struct page *page, const char *path, const struct listing_mark *marks,
                  size_t count, uint32_t context) {
    struct arena arena = {0};
    struct source_file file = {0};
    bool readable = path && source_read(&arena, path, &file);
    page_write(page, "<div class=\"listing\">");
    if (path)
        page_write(page, "<p class=\"file\">%s%s</p>\n", source_display_path(path),
                   readable ? "" : " (cannot be read)");
    uint64_t next = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t line = marks[i].line;
        uint64_t first = max_u64(next, line - min_u64(line, context));
        if (i && first > next) page_write(page, "<div class=\"gap\"></div>\n");
        draw_plain(page, &file, first, line);
        draw_marked(page, &file, &marks[i]);
        next = line + context + 1;
        if (i + 1 < count) next = min_u64(next, marks[i + 1].line);
        draw_plain(page, &file, line + 1, next);
    }
    page_write(page, "</div>\n");
    arena_release(&arena);
}
