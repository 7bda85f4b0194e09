#include "support/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct quantity units_count(uint64_t count) {
    struct quantity result = {0};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0, end = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0) result.text[end++] = ',';
        result.text[end++] = digits[i];
    }
    return result;
}

// `names` is null-terminated, and each is `base` times the one before.
static struct quantity scaled(double value, double base, const char *const *names) {
    for (; fabs(value) >= base - 0.5 && names[1]; names++) value /= base;
    struct quantity result;
    snprintf(result.text, sizeof result.text, fabs(value) >= 100 ? "%.0f%s" : "%.3g%s", value,
             *names);
    return result;
}

struct quantity units_brief(double value) {
    return scaled(value, 1000, (const char *[]){"", " k", " M", " G", " T", " P", NULL});
}

struct quantity units_bytes(double bytes) {
    return scaled(bytes, 1024, (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
}

struct quantity units_duration(double seconds) {
    return scaled(seconds * 1e9, 1000, (const char *[]){" ns", " µs", " ms", " s", NULL});
}

struct quantity units_of(uint64_t count, const char *noun) {
    const char *end = noun + strlen(noun), *ending = "s";
    if (end - noun > 1 && (end[-1] == 's' || strcmp(end - 2, "ch") == 0)) ending = "es";
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.26s %.48s%s", units_count(count).text, noun,
             count == 1 ? "" : ending);
    return result;
}

struct quantity units_shape(const uint32_t shape[3]) {
    struct quantity result;
    int length = 0, last = shape[2] != 1 ? 2 : shape[1] != 1;
    for (int i = 0; i <= last; i++)
        length += snprintf(result.text + length, sizeof result.text - length, "%s%u", i ? "×" : "",
                           shape[i]);
    return result;
}

struct quantity units_dim3(uint64_t x, uint64_t y, uint64_t z) {
    struct quantity result;
    if (z != 1)
        snprintf(result.text, sizeof result.text, "dim3(%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")", x,
                 y, z);
    else if (y != 1)
        snprintf(result.text, sizeof result.text, "dim3(%" PRIu64 ", %" PRIu64 ")", x, y);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64, x);
    return result;
}

struct quantity units_average(uint64_t total, uint64_t count) {
    return units_brief(count ? round(10.0 * total / count) / 10 : 0);
}

struct quantity units_gain(double factor) {
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.*f", factor < 1.095 ? 2 : factor < 9.95, factor);
    return result;
}
