#include "report/check/report.h"
#include "check/findings/kinds.h"
#include "support/units.h"

#include <stdlib.h>
#include <string.h>

static void add_place(struct text *identity, const struct location *location) {
    if (location_has_line(location))
        text_format(identity, "\n%s:%u", location->file, location->line);
    else if (location->frames)
        text_format(identity, "\n%s", location->frames);
}

// One mistake is one kind, in one kernel, at one place.
static void identify(const struct diagnostic *diagnostic, const struct record *record,
                     struct text *identity) {
    const struct location *first = &diagnostic->locations[0];
    text_format(identity, "%s\n%s", diagnostic->kind, diagnostic->kernel ? diagnostic->kernel : "");
    add_place(identity, first);
    if (!location_has_line(first)) record_add(identity, "ptx_line", record_get(record, "ptx_line"));
    // Work in streams may race with several others, and a helper may wrap several calls.
    if (first->frames && strcmp(diagnostic->kind, "global-race") == 0)
        add_place(identity, &diagnostic->locations[1]);
    if (strcmp(diagnostic->kind, "invalid-api-call") == 0)
        text_append(identity, diagnostic->message, strcspn(diagnostic->message, " "));
}

static struct check_coverage read_coverage(const char *text) {
    struct check_coverage coverage = {0};
    if (!text) return coverage;
    uint64_t *numbers[] = {&coverage.first, &coverage.elements, &coverage.element_size,
                           &coverage.never, &coverage.many,     &coverage.share};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end;
        *numbers[i] = strtoull(text, &end, 10);
        text = end;
    }
    coverage.cells = text[0] && text[1] ? text + 1 : NULL;
    return coverage;
}

static void add_program(struct check_report *report, struct check_finding *finding,
                        const char *program) {
    if (!program) return;
    FOR_EACH_ITEM (known, &finding->programs)
        if (strcmp(*known, program) == 0) return;
    LIST_PUSH(&report->arena, &finding->programs, program);
}

static enum severity severity_of(const struct check_report *report,
                                 const struct diagnostic *diagnostic) {
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (report->raised_kinds >> kind & 1 &&
            strcmp(diagnostic->kind, finding_kinds[kind].name) == 0)
            return SEVERITY_ERROR;
    return diagnostic->severity;
}

static void append_error(struct check_report *report, struct diagnostic diagnostic,
                         const char *path) {
    diagnostic.severity = severity_of(report, &diagnostic);
    if (diagnostic.severity != SEVERITY_ERROR ||
        suppressions_match(&report->suppressions, &diagnostic))
        return;
    FILE *file = fopen(path, "ae");
    if (!file) return;
    struct terminal terminal = terminal_open(file);
    terminal_diagnostic(&terminal, &diagnostic);
    fclose(file);
}

void check_report_add(struct check_report *report, const struct diagnostic *diagnostic,
                      const struct record *record) {
    if (record_get(record, "errors_file"))
        append_error(report, *diagnostic, record_get(record, "errors_file"));
    struct text identity = {0};
    identify(diagnostic, record, &identity);
    void **slot = map_slot(&report->arena, &report->by_identity, identity.bytes, identity.length);
    text_release(&identity);
    bool is_new = !*slot, amends = record_number(record, "amends");
    if (is_new) {
        *slot = ARENA_NEW(&report->arena, struct check_finding, 1);
        LIST_PUSH(&report->arena, &report->findings, *slot);
    }
    struct check_finding *finding = *slot;
    uint64_t gathered = record_number(record, "gathered");
    uint64_t count = finding->diagnostic.count + (amends     ? 0
                                                  : gathered ? gathered
                                                             : diagnostic->count);
    uint64_t weight = record_number(record, "weight") + ((uint64_t)diagnostic->severity << 32);
    if (is_new || amends || weight > finding->weight) {
        finding->weight = weight;
        finding->diagnostic = *diagnostic;
        finding->coverage = read_coverage(record_get(record, "coverage"));
    }
    finding->diagnostic.count = count;
    add_program(report, finding, record_get(record, "program"));
    struct words command = {0};
    FOR_EACH_ITEM (field, &record->fields)
        if (strcmp(field->key, "word") == 0) words_add(&report->arena, &command, field->value);
    if (command.count) LIST_PUSH(&report->arena, &finding->commands, command);
}

void check_report_finish(struct check_report *report) {
    size_t count = report->findings.count;
    struct check_finding **found = (struct check_finding **)arena_copy(
        &report->arena, (void *)report->findings.items, count, sizeof *found);
    report->findings.count = 0;
    for (size_t i = 0; i < count; i++)
        found[i]->diagnostic.severity = severity_of(report, &found[i]->diagnostic);
    for (enum severity severity = SEVERITY_ERROR; severity >= SEVERITY_WARNING; severity--) {
        for (size_t i = 0; i < count; i++) {
            if (found[i]->diagnostic.severity != severity) continue;
            found[i]->suppressed = suppressions_match(&report->suppressions, &found[i]->diagnostic);
            ++*(found[i]->suppressed         ? &report->suppressed
                : severity == SEVERITY_ERROR ? &report->errors
                                             : &report->warnings);
            LIST_PUSH(&report->arena, &report->findings, found[i]);
        }
    }
}

static bool same_line(const struct location *a, const struct location *b) {
    return location_has_line(a) && location_has_line(b) && a->line == b->line &&
           strcmp(a->file, b->file) == 0;
}

static void print_finding(struct check_report *report, const struct check_finding *finding,
                          struct terminal *terminal) {
    struct diagnostic shown = finding->diagnostic;
    for (size_t i = 1; i < DIAGNOSTIC_MAX_LOCATIONS; i++)
        if (same_line(&shown.locations[0], &shown.locations[i]))
            shown.locations[i] = (struct location){0};
    if (finding->tests.count || (report->processes > 1 && finding->programs.count)) {
        struct text programs = {0};
        FOR_EACH_ITEM (test, &finding->tests)
            text_format(&programs, "%s%s", programs.length ? ", " : "found in the test ", *test);
        for (size_t i = 0; !finding->tests.count && i < finding->programs.count; i++)
            text_format(&programs, "%s%s", i ? ", " : "found in ", finding->programs.items[i]);
        shown.notes[DIAGNOSTIC_MAX_NOTES - 1] = arena_format(&report->arena, "%s", programs.bytes);
        text_release(&programs);
    }
    terminal_diagnostic(terminal, &shown);
    terminal_print(terminal, "\n");
}

static void suggest_line_flags(const struct check_report *report, struct terminal *terminal) {
    bool device = false, host = false;
    FOR_EACH_ITEM (item, &report->findings) {
        for (size_t i = 0; !(*item)->suppressed && i < DIAGNOSTIC_MAX_LOCATIONS; i++) {
            const struct location *location = &(*item)->diagnostic.locations[i];
            if (location_has_line(location)) continue;
            host |= location->frames != NULL;
            device |= i == 0 && !location->frames;
        }
    }
    if (device || host)
        terminal_note(terminal, "to see source lines%s, build the program with nvcc -lineinfo -g",
                      !host     ? " in kernels"
                      : !device ? " in host code"
                                : "");
}

static void print_totals(const struct check_report *report, struct terminal *terminal) {
    terminal_styled(terminal, STYLE_BOLD, "heddle: ");
    if (report->errors)
        terminal_styled(terminal, STYLE_RED, "%s", units_of(report->errors, "error").text);
    else
        terminal_styled(terminal, report->incomplete ? STYLE_PLAIN : STYLE_GREEN, "no errors");
    if (report->warnings)
        terminal_print(terminal, ", %s", units_of(report->warnings, "warning").text);
    if (report->suppressed)
        terminal_print(terminal, ", %s suppressed", units_count(report->suppressed).text);
    terminal_print(terminal, " in %s and %s", units_of(report->processes, "process").text,
                   units_of(report->launches, "launch").text);
    if (report->skipped_launches)
        terminal_print(terminal, " (%s not checked)", units_count(report->skipped_launches).text);
    terminal_print(terminal, "%s\n", report->incomplete ? "; the run is incomplete" : "");
}

void check_report_print(struct check_report *report, struct terminal *terminal) {
    FOR_EACH_ITEM (finding, &report->findings)
        if (!(*finding)->suppressed) print_finding(report, *finding, terminal);
    suggest_line_flags(report, terminal);
    FOR_EACH_ITEM (rule, &report->suppressions.rules)
        if (!rule->used)
            terminal_note(terminal, "%s:%u suppressed nothing", report->suppressions.path,
                          rule->line);
    if (!terminal->quiet || report->errors || report->warnings) print_totals(report, terminal);
}

static json_t *describe_finding(const struct check_finding *finding) {
    json_t *object = document_diagnostic(&finding->diagnostic), *programs = json_array();
    FOR_EACH_ITEM (program, &finding->programs)
        json_array_append_new(programs, document_string(*program));
    json_object_set_new(object, "programs", programs);
    json_t *tests = json_array();
    FOR_EACH_ITEM (test, &finding->tests) json_array_append_new(tests, document_string(*test));
    json_object_set_new(object, "tests", tests);
    const struct check_coverage *coverage = &finding->coverage;
    if (coverage->cells)
        json_object_set_new(object, "elements",
                            document_object((struct document_field[]){
                                {"first", document_count(coverage->first)},
                                {"count", document_count(coverage->elements)},
                                {"size", document_count(coverage->element_size)},
                                {"never_written", document_count(coverage->never)},
                                {"written_many_times", document_count(coverage->many)},
                                {0},
                            }));
    return object;
}

json_t *check_report_document(const struct check_report *report) {
    json_t *document = document_create("check", report->device);
    json_t *findings = json_array(), *suppressed = json_array();
    FOR_EACH_ITEM (finding, &report->findings)
        json_array_append_new((*finding)->suppressed ? suppressed : findings,
                              describe_finding(*finding));
    json_object_set_new(document, "status", json_integer(report->status));
    json_object_set_new(document, "complete", json_boolean(!report->incomplete));
    json_object_set_new(document, "processes", document_count(report->processes));
    json_object_set_new(document, "launches", document_count(report->launches));
    json_object_set_new(document, "skipped_launches", document_count(report->skipped_launches));
    json_object_set_new(document, "findings", findings);
    json_object_set_new(document, "suppressed", suppressed);
    return document;
}
