#include "report/run_page.h"

#include "report/html/page.h"
#include "report/source.h"

static void draw_message(struct page *page, const struct diagnostic *message) {
    const struct location *place = &message->locations[0];
    struct text text = {0};
    if (location_has_line(place))
        text_format(&text, "%s:%u: ", source_display_path(place->file), place->line);
    text_add(&text, message->message);
    page_callout(page, message->severity >= SEVERITY_ERROR ? TONE_BAD : TONE_WARNING,
                 severity_name(message->severity), text_string(&text), message->help);
    text_release(&text);
}

bool run_page_save(const struct run_summary *run, const char *path, struct error *error) {
    struct page page;
    page_begin(&page, "run", run->subject, run->device_title);
    page_stat(&page, "Exit status", run->status ? TONE_BAD : TONE_GOOD, NULL, "%d", run->status);
    page_stat(&page, "Time", TONE_PLAIN, "on the CPU", "%.2f s", run->seconds);
    page_stat(&page, "Messages", run->message_count ? TONE_WARNING : TONE_GOOD, NULL, "%zu",
              run->message_count);
    for (size_t i = 0; i < run->message_count; i++) draw_message(&page, &run->messages[i]);
    return page_save(&page, path, error);
}
