// Whatever the user's program is called or holds, it stays text on a page.
#include "report/html/escape.h"
#include "report/html/heat_map.h"
#include "report/html/listing.h"
#include "report/html/plot.h"
#include "unit.h"

#include <math.h>
#include <string.h>

static void formats_as_printf_does_and_escapes(void **state) {
    (void)state;
    struct text html = {0};
    html_format(&html, "<b a=\"%s\">%5.*f%% %zu %c%.2s</b>", "\"'&", 1, 2.25, (size_t)1 << 40, '<',
                "\x1b\xff!");
    assert_string_equal(html.bytes,
                        "<b a=\"&#34;&#39;&#38;\">  2.2% 1099511627776 &#60;&#9243;&#xfffd;</b>");
    text_release(&html);
}

static void no_argument_becomes_markup(void **state) {
    (void)state;
    const char *name = "\"><evil>";
    const char *const names[] = {name, NULL};
    struct page page;
    page_begin(&page, name, name, name);
    page_section(&page, name, name);
    page_section(&page, name, NULL);
    page_stat(&page, name, TONE_GOOD, name, "%s", name);
    page_callout(&page, TONE_BAD, name, name, name);
    page_card(&page, CARD_HALF, name, name);
    page_table(&page, names);
    page_row(&page, TONE_PLAIN);
    page_cell(&page, "%s", name);
    page_bar_cell(&page, NAN, TONE_BAD, "%s", name);
    page_table_end(&page);
    struct plot plot = {.page = &page,
                        .description = name,
                        .x = {name, 0, 0, AXIS_LINEAR, 0},
                        .y = {name, 0, 1, AXIS_LOG10, 0}};
    plot_begin(&plot);
    plot_dot(&plot, (struct plot_point){NAN, INFINITY}, TONE_ACCENT, name, name);
    plot_end(&plot);
    heat_map_draw(&page, &(struct heat_map){.description = name,
                                            .columns = 1,
                                            .rows = 1,
                                            .values = (double[]){0},
                                            .categories = names,
                                            .tones = (enum tone[]){TONE_GOOD}});
    listing_draw(&page, name, &(struct listing_mark){.line = 1, .note = name}, 1, 2);
    listing_draw(&page, __FILE__, &(struct listing_mark){.line = 1}, 1, 1000);

    struct text html = {0};
    page_finish(&page, &html);
    assert_null(strstr(html.bytes, "<evil"));
    assert_null(strstr(html.bytes, "=\"nan"));
    assert_non_null(strstr(html.bytes, "&#34;&#62;&#60;evil&#62;"));
    text_release(&html);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_as_printf_does_and_escapes),
        cmocka_unit_test(no_argument_becomes_markup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
