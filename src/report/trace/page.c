// A trace as a page. Its script, html/trace.js, draws it from the JSON in an attribute.
#include "report/html/page.h"
#include "report/source.h"
#include "report/trace/trace.h"

#include <stdlib.h>

extern const char trace_js[];

static json_t *find_launch(const json_t *list, json_int_t launch) {
    json_t *item, *last = NULL;
    size_t i;
    json_array_foreach(list, i, item) if (trace_number(item, "launch") == launch) last = item;
    return last;
}

// By file, and then by line: the lines that the warp runs, and those between them.
static json_t *sources_of(struct trace_report *report, const json_t *steps) {
    json_t *files = json_object(), *step, *range;
    const char *path;
    size_t i;
    json_array_foreach(steps, i, step) {
        json_int_t line = trace_number(step, "line");
        range = json_object_get(files, trace_text(step, "file"));
        json_int_t first =
            range && trace_number(range, "first") < line ? trace_number(range, "first") : line;
        json_int_t last = trace_number(range, "last") > line ? trace_number(range, "last") : line;
        json_object_set_new(files, trace_text(step, "file"),
                            json_pack("{s:I, s:I, s:[]}", "first", first, "last", last, "lines"));
    }
    json_object_foreach(files, path, range) {
        struct source_file source = {0};
        source_read(&report->arena, path, &source);
        for (size_t line = (size_t)trace_number(range, "first");
             line && line <= (size_t)trace_number(range, "last"); line++)
            json_array_append_new(
                json_object_get(range, "lines"),
                document_string(line <= source.lines.count ? source.lines.items[line - 1] : ""));
    }
    return files;
}

bool trace_report_save_page(struct trace_report *report, const char *path, struct error *error) {
    struct page page;
    page_begin(&page, "trace", report->subject, report->element);
    json_t *thread = json_array_get(report->threads, json_array_size(report->threads) - 1);
    if (!thread) {
        page_section(&page, "Nothing to show", "No thread wrote the element.");
        return page_save(&page, path, error);
    }
    json_int_t launch = trace_number(thread, "launch");
    json_t *data = json_pack("{s:O, s:O?, s:O?, s:o}", "thread", thread, "launch",
                             find_launch(report->launches, launch), "writer",
                             find_launch(report->writers, launch), "sources",
                             sources_of(report, json_object_get(thread, "warp")));
    char *text = json_dumps(data, JSON_COMPACT);
    page_section(&page, trace_text(thread, "kernel"),
                 arena_format(&report->arena, "launch %lld", launch));
    page_card(&page, CARD_HALF, "The grid", "The thread's block, and its place in that block.");
    page_write(&page, "<div id=\"grid\" data-trace=\"%s\"></div>", text);
    page_card(&page, CARD_HALF, "The arrays",
              "What is written is red, and what it comes from is blue.");
    page_write(&page, "<div id=\"arrays\"></div>");
    page_card(&page, CARD_FULL, "The warp, step by step",
              "A lane is lit while it runs the line. The thread's own is outlined.");
    page_write(&page,
               "<input id=\"slider\" type=\"range\" aria-label=\"Step\" style=\"width:100%%\">"
               "<div id=\"lanes\"></div><p id=\"step\"></p><pre id=\"source\" "
               "style=\"overflow:auto\"></pre>");
    text_format(&page.body, "<script>\n%s</script>\n", trace_js);
    free(text);
    json_decref(data);
    return page_save(&page, path, error);
}
