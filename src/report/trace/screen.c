// A trace for the terminal, with long lists folded into ranges and strides.
#include "report/source.h"
#include "report/trace/trace.h"
#include "support/units.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN_WRITERS = 8, MOST_SHOWN_RUNS = 6, MOST_VALUES = 4, MOST_UNFOLDED_STEPS = 40 };

static void add_value(struct text *text, const json_t *access) {
    const json_t *value = json_object_get(access, "value");
    if (json_is_integer(value))
        text_format(text, "%lld", json_integer_value(value));
    else if (json_is_real(value))
        text_format(text, "%g", json_real_value(value));
    else
        text_add(text, *trace_text(access, "text") ? trace_text(access, "text") : "?");
}

static void add_position(struct text *text, const json_t *object, const char *key) {
    json_int_t x, y, z;
    json_unpack(json_object_get(object, key), "[III]", &x, &y, &z);
    text_format(text, "%s (%lld, %lld, %lld)", key, x, y, z);
}

static void print_thread(struct terminal *terminal, const json_t *thread, const char *ending) {
    struct text text = {0};
    add_position(&text, thread, "thread");
    text_add(&text, " of ");
    add_position(&text, thread, "block");
    terminal_styled(terminal, STYLE_BOLD, "%s, launch %lld: %s%s\n", trace_text(thread, "kernel"),
                    trace_number(thread, "launch"), text.bytes, ending);
    text_release(&text);
}

static void print_line(struct trace_report *report, struct terminal *terminal, const json_t *place,
                       size_t times) {
    const char *file = trace_text(place, "file");
    uint32_t line = (uint32_t)trace_number(place, "line");
    const char *source = line ? source_line(&report->arena, file, line) : NULL;
    if (!line) return;
    terminal_styled(terminal, STYLE_DIM, "  %s:%u | ", source_display_path(file), line);
    terminal_print(terminal, "%s", source ? source + strspn(source, " \t") : "");
    if (times > 1) terminal_styled(terminal, STYLE_DIM, "  (%zu times)", times);
    terminal_print(terminal, "\n");
}

static void add_runs(struct text *text, const json_t *accesses) {
    size_t count = json_array_size(accesses), runs = 0;
    for (size_t first = 0, last; first < count; first = last + 1) {
        json_int_t start = trace_number(json_array_get(accesses, first), "element");
        json_int_t stride = trace_number(json_array_get(accesses, first + 1), "element") - start;
        for (last = first;
             last + 1 < count && trace_number(json_array_get(accesses, last + 1), "element") ==
                                     start + (json_int_t)(last + 1 - first) * stride;)
            last++;
        if (last == first + 1) last = first;
        if (runs++ == MOST_SHOWN_RUNS) {
            text_add(text, ", ...");
            return;
        }
        text_format(text, "%s%lld", first ? ", " : "", start);
        if (last > first && stride)
            text_format(text, " to %lld", start + (json_int_t)(last - first) * stride);
        if (last > first && llabs(stride) > 1) text_format(text, " by %lld", stride);
    }
}

// A line for each array.
static void print_accesses(struct terminal *terminal, const char *verb, const json_t *accesses) {
    json_t *by_name = json_object(), *access, *group;
    const char *name;
    size_t i;
    json_array_foreach(accesses, i, access) {
        name = trace_text(access, "name");
        if (!json_object_get(by_name, name)) json_object_set_new(by_name, name, json_array());
        json_array_append(json_object_get(by_name, name), access);
    }
    json_object_foreach(by_name, name, group) {
        struct text text = {0};
        size_t count = json_array_size(group);
        text_format(&text, "%s[", name);
        add_runs(&text, group);
        text_add(&text, "]");
        for (i = 0; i < count && i < MOST_VALUES; i++) {
            text_add(&text, i ? ", " : " = ");
            add_value(&text, json_array_get(group, i));
        }
        if (count > MOST_VALUES) text_format(&text, ", ... (%s)", units_of(count, "value").text);
        terminal_print(terminal, "      %s %s\n", verb, text.bytes);
        text_release(&text);
    }
    json_decref(by_name);
}

static void print_writer(struct trace_report *report, struct terminal *terminal,
                         const json_t *writer) {
    struct text ending = {0};
    text_format(&ending,
                json_is_true(json_object_get(writer, "atomic")) ? " updates %s atomically, to "
                                                                : " writes %s = ",
                report->element);
    add_value(&ending, writer);
    print_thread(terminal, writer, ending.bytes);
    print_line(report, terminal, writer, 1);
    print_accesses(terminal, "from", json_object_get(writer, "inputs"));
    if (!json_array_size(json_object_get(writer, "inputs")))
        terminal_print(terminal, "      from no element of global memory\n");
    text_release(&ending);
}

// One step for each line, in the order of first coming, with "times".
static json_t *fold(struct trace_report *report, const json_t *steps) {
    json_t *by_line = json_object(), *folded = json_array(), *step;
    size_t i;
    json_array_foreach(steps, i, step) {
        const char *key = arena_format(&report->arena, "%lld %s", trace_number(step, "line"),
                                       trace_text(step, "file"));
        json_t *first = json_object_get(by_line, key);
        if (!first) {
            json_object_set_new(by_line, key, first = json_deep_copy(step));
            json_array_append(folded, first);
        } else {
            static const char *const lists[] = {"loads", "stores", "branches"};
            for (size_t k = 0; k < COUNT_OF(lists); k++)
                json_array_extend(json_object_get(first, lists[k]),
                                  json_object_get(step, lists[k]));
        }
        json_object_set_new(first, "times", json_integer(trace_number(first, "times") + 1));
    }
    json_decref(by_line);
    return folded;
}

static void print_steps(struct trace_report *report, struct terminal *terminal,
                        const json_t *thread) {
    json_t *steps = json_object_get(thread, "steps"), *step, *branch;
    size_t i, j;
    steps = json_array_size(steps) > MOST_UNFOLDED_STEPS ? fold(report, steps) : json_incref(steps);
    print_thread(terminal, thread, "");
    json_array_foreach(steps, i, step) {
        print_line(report, terminal, step, (size_t)trace_number(step, "times"));
        print_accesses(terminal, "loads", json_object_get(step, "loads"));
        print_accesses(terminal, "stores", json_object_get(step, "stores"));
        json_array_foreach(json_object_get(step, "branches"), j, branch) {
            if (trace_number(branch, "alike") == trace_number(branch, "lanes")) continue;
            terminal_print(terminal,
                           "      the warp parts: %lld of %lld lanes go this thread's way\n",
                           trace_number(branch, "alike"), trace_number(branch, "lanes"));
            break;
        }
    }
    if (!json_is_true(json_object_get(thread, "complete")))
        terminal_note(terminal, "the thread goes on, and only its first steps are listed");
    json_decref(steps);
}

// The last writers decide the value.
void trace_report_print(struct trace_report *report, struct terminal *terminal) {
    size_t count = json_array_size(report->writers),
           first = count - min_u64(count, MOST_SHOWN_WRITERS);
    if (first || report->unlisted_writers)
        terminal_print(terminal, "%s has %s; %zu are shown.\n", report->element,
                       units_of(count + report->unlisted_writers, "write").text, count - first);
    for (size_t i = first; i < count; i++)
        print_writer(report, terminal, json_array_get(report->writers, i));
    if (report->has_array && !count)
        terminal_print(terminal, "No thread wrote %s, in %s.\n", report->element,
                       units_of(report->launch_count, "launch").text);
    count = report->follows_thread ? json_array_size(report->threads) : 0;
    for (size_t i = 0; i < count && i < MOST_SHOWN_WRITERS; i++)
        print_steps(report, terminal, json_array_get(report->threads, i));
    if (count > MOST_SHOWN_WRITERS)
        terminal_note(terminal,
                      "the thread runs in %zu launches: choose with --kernel, --launch-skip and "
                      "--launch-count",
                      count);
}
