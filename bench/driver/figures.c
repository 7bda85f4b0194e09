// Turns samples into figures, and prints them.
#include "driver/bench.h"
#include "worker/statistics.h"

#include <math.h>
#include <string.h>

double seconds_of(const struct contender *contender) {
    if (contender->absence || !contender->sample_count) return NAN;
    double samples[MOST_ROUNDS];
    memcpy(samples, contender->samples, sizeof samples);
    return median_of(samples, contender->sample_count);
}

struct spread ratio_of(const struct contender *slow, const struct contender *fast) {
    size_t count = min_u64(slow->sample_count, fast->sample_count);
    if (slow->absence || fast->absence || !count) return (struct spread){NAN, NAN, NAN};
    double ratios[MOST_ROUNDS];
    for (size_t i = 0; i < count; i++) ratios[i] = slow->samples[i] / fast->samples[i];
    double median = median_of(ratios, count);
    return (struct spread){median, ratios[0], ratios[count - 1]};
}

void mean_add(struct mean *mean, const char *name, double value) {
    if (isnan(value)) return;
    mean->log_sum += log(value);
    if (mean->count++ == 0 || value < mean->least) {
        mean->least = value;
        mean->least_name = name;
    }
}

double mean_value(const struct mean *mean) {
    return mean->count ? exp(mean->log_sum / mean->count) : NAN;
}

static int decimals_for(double value) {
    return fabs(value) >= 100 ? 0 : fabs(value) >= 10 ? 1 : 2;
}

void print_heading(const char *title) {
    printf("\n== %s\n", title);
}

void print_time(const struct contender *contender) {
    double seconds = seconds_of(contender);
    double value = seconds * (seconds < 1e-4 ? 1e6 : 1e3);
    if (isnan(seconds))
        printf("%11s", contender->absence ? contender->absence : "-");
    else
        printf("%8.*f %s", decimals_for(value), value, seconds < 1e-4 ? "us" : "ms");
}

void print_spread(struct spread spread) {
    char range[64] = "";
    int decimals = decimals_for(spread.median);
    if (isnan(spread.median)) {
        printf("%8s %-13s", "-", range);
        return;
    }
    snprintf(range, sizeof range, "(%.*f-%.*f)", decimals, spread.least, decimals, spread.most);
    printf("%7.*fx %-13s", decimals, spread.median, range);
}

void print_figure(const char *what, double value, const char *unit) {
    if (isnan(value))
        printf("  %-66s not measured\n", what);
    else
        printf("  %-66s %8.*f%s\n", what, decimals_for(value), value, unit);
}
