// The report as SARIF 2.1.0, which code-scanning services and editors read.
#include "check/findings/kinds.h"
#include "report/check/report.h"
#include "report/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCHEMA                                                                                     \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT "SRCROOT"

static json_t *message_of(const char *text) {
    return json_pack("{s:o}", "text", document_string(text));
}

static json_t *uri_of(const char *path, const char *ending) {
    struct text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool plain = *at < 0x80 && (isalnum(*at) || strchr("/-._~", *at));
        text_format(&uri, plain ? "%c" : "%%%02X", *at);
    }
    text_add(&uri, ending);
    json_t *string = json_string(uri.bytes);
    text_release(&uri);
    return string;
}

// Files under the current folder are relative to it, so that a service finds them in its checkout.
static json_t *location_of(const struct location *location) {
    const char *path = source_display_path(location->file);
    json_t *artifact = json_pack("{s:o}", "uri", uri_of(path, ""));
    if (*path != '/') json_object_set_new(artifact, "uriBaseId", json_string(ROOT));
    json_t *physical = json_pack("{s:o}", "artifactLocation", artifact);
    if (location->line)
        json_object_set_new(physical, "region",
                            json_pack("{s:I}", "startLine", (json_int_t)location->line));
    json_t *object = json_pack("{s:o}", "physicalLocation", physical);
    if (location->note) json_object_set_new(object, "message", message_of(location->note));
    return object;
}

// Brackets would start a link, and braces a placeholder.
static void add_literally(struct text *text, const char *words) {
    for (; *words; words++) {
        if (strchr("[]", *words)) text_add(text, "\\");
        if (strchr("{}", *words)) text_append(text, words, 1);
        text_append(text, words, 1);
    }
}

static json_t *explanation_of(const struct diagnostic *diagnostic) {
    struct text text = {0};
    add_literally(&text, diagnostic->message);
    const char *label = "\nHelp: ";
    for (int i = -1; i < DIAGNOSTIC_MAX_NOTES; i++, label = "\nNote: ") {
        const char *remark = i < 0 ? diagnostic->help : diagnostic->notes[i];
        if (!remark) continue;
        text_add(&text, label);
        add_literally(&text, remark);
    }
    json_t *message = message_of(text_string(&text));
    text_release(&text);
    return message;
}

static json_t *result_of(const struct check_report *report, const struct check_finding *finding) {
    const struct diagnostic *diagnostic = &finding->diagnostic;
    json_t *locations = json_array(), *related = json_array();
    for (size_t i = 0; i < DIAGNOSTIC_MAX_LOCATIONS; i++) {
        if (!location_has_line(&diagnostic->locations[i])) continue;
        json_t *location = location_of(&diagnostic->locations[i]);
        json_object_set_new(location, "id", json_integer((json_int_t)i));
        json_array_append_new(json_array_size(locations) ? related : locations, location);
    }
    // GitHub refuses a file with a result that has no place.
    if (!json_array_size(locations))
        json_array_append_new(locations,
                              location_of(&(struct location){.file = report->subject, .line = 1}));
    if (diagnostic->kernel) {
        json_object_set_new(json_array_get(locations, 0), "logicalLocations",
                            json_pack("[{s:o, s:s}]", "fullyQualifiedName",
                                      document_string(diagnostic->kernel), "kind", "function"));
    }
    return document_object((struct document_field[]){
        {"ruleId", document_string(diagnostic->kind)},
        {"level", document_string(severity_name(diagnostic->severity))},
        {"message", explanation_of(diagnostic)},
        {"locations", locations},
        {"relatedLocations", related},
        {"occurrenceCount", document_count(diagnostic->count)},
        {0},
    });
}

json_t *check_report_sarif(const struct check_report *report) {
    json_t *rules = json_array(), *results = json_array();
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
        json_array_append_new(rules, json_pack("{s:s, s:o}", "id", finding_kinds[kind].name,
                                               "shortDescription",
                                               message_of(finding_kinds[kind].summary)));
    FOR_EACH_ITEM (finding, &report->findings)
        if (!(*finding)->suppressed) json_array_append_new(results, result_of(report, *finding));
    json_t *run = json_pack("{s:{s:{s:s, s:s, s:o}}, s:[{s:b}], s:o}", "tool", "driver", "name",
                            "heddle", "version", report->version, "rules", rules, "invocations",
                            "executionSuccessful", !report->incomplete, "results", results);
    char *folder = getcwd(NULL, 0);
    if (folder)
        json_object_set_new(
            run, "originalUriBaseIds",
            json_pack("{s:{s:o}}", ROOT, "uri", uri_of(folder, folder[1] ? "/" : "")));
    free(folder);
    return json_pack("{s:s, s:s, s:[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run);
}
