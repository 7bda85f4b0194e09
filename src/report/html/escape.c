#include "report/html/escape.h"

#include "support/utf8.h"

#include <assert.h>
#include <string.h>

enum { CONTROL_PICTURES = 0x2400 };

void html_escape(struct text *html, const char *text, size_t length) {
    for (size_t i = 0; i < length;) {
        unsigned char byte = (unsigned char)text[i];
        size_t width = byte < 0x80 ? 1 : utf8_length(text + i);
        if (!width || width > length - i) {
            text_add(html, "&#xfffd;");
            width = 1;
        } else if (byte < ' ' && byte != '\t' && byte != '\n') {
            text_format(html, "&#%d;", CONTROL_PICTURES + byte);
        } else if (strchr("<>&\"'", byte)) {
            text_format(html, "&#%d;", byte);
        } else {
            text_append(html, text + i, width);
        }
        i += width;
    }
}

// Copies one conversion, such as "%-8.*f", with the number for each star filled in.
static const char *read_conversion(const char *markup, va_list *arguments, struct text *spelling) {
    text_add(spelling, "%");
    for (markup++; *markup && strchr("-+ #0123456789.*hlzjt", *markup); markup++) {
        if (*markup == '*')
            text_format(spelling, "%d", va_arg(*arguments, int));
        else
            text_append(spelling, markup, 1);
    }
    assert(*markup);
    text_append(spelling, markup, 1);
    return markup + 1;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // checked where the whole format was given
static void convert(struct text *out, const struct text *spelling, va_list *arguments) {
    const char *format = spelling->bytes;
    char kind = format[spelling->length - 1];
    if (kind == '%') {
        text_add(out, "%");
    } else if (kind == 's') {
        const char *string = va_arg(*arguments, const char *);
        text_format(out, format, string ? string : "");
    } else if (strchr("efgEFG", kind)) {
        double real = va_arg(*arguments, double);
        text_format(out, format, real);
    } else if (strpbrk(format, "lzjt")) {
        long wide = va_arg(*arguments, long);
        text_format(out, format, wide);
    } else {
        text_format(out, format, va_arg(*arguments, int));
    }
}
#pragma GCC diagnostic pop

void html_vformat(struct text *html, const char *markup, va_list arguments) {
    va_list rest;
    va_copy(rest, arguments);
    for (;;) {
        size_t plain = strcspn(markup, "%");
        text_append(html, markup, plain);
        if (!markup[plain]) break;
        struct text spelling = {0}, converted = {0};
        markup = read_conversion(markup + plain, &rest, &spelling);
        convert(&converted, &spelling, &rest);
        html_escape(html, text_string(&converted), converted.length);
        text_release(&spelling);
        text_release(&converted);
    }
    va_end(rest);
}

void html_format(struct text *html, const char *markup, ...) {
    va_list arguments;
    va_start(arguments, markup);
    html_vformat(html, markup, arguments);
    va_end(arguments);
}
