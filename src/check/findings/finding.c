#include "check/findings/finding.h"

#include <errno.h>
#include <stdlib.h>

struct finding *finding_create(enum finding_kind kind, enum severity severity) {
    struct finding *finding = allocate_zeroed(1, sizeof *finding);
    finding->kind = kind;
    finding->severity = severity;
    finding->count = 1;
    return finding;
}

void finding_destroy(struct finding *finding) {
    if (!finding) return;
    text_release(&finding->message);
    text_release(&finding->help);
    text_release(&finding->coverage);
    for (uint32_t i = 0; i < finding->note_count; i++) text_release(&finding->notes[i]);
    for (uint32_t i = 0; i < finding->location_count; i++) free((char *)finding->locations[i].note);
    free(finding);
}

void finding_locate(struct finding *finding, struct location location, const char *note, ...) {
    if (finding->location_count == DIAGNOSTIC_MAX_LOCATIONS) return;
    struct text text = {0};
    va_list arguments;
    va_start(arguments, note);
    text_vformat(&text, note, arguments);
    va_end(arguments);
    if (!text.length) text_release(&text);
    location.note = text.bytes;
    finding->locations[finding->location_count++] = location;
}

void finding_note(struct finding *finding, const char *format, ...) {
    if (finding->note_count == DIAGNOSTIC_MAX_NOTES) return;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&finding->notes[finding->note_count++], format, arguments);
    va_end(arguments);
}

void finding_write(struct text *line, const struct finding *finding) {
    struct diagnostic diagnostic = {
        .severity = finding->severity,
        .kind = finding_kinds[finding->kind].name,
        .message = text_string(&finding->message),
        .help = finding->help.bytes,
        .kernel = finding->kernel,
        .count = finding->count,
    };
    for (uint32_t i = 0; i < finding->location_count; i++)
        diagnostic.locations[i] = finding->locations[i];
    for (uint32_t i = 0; i < finding->note_count; i++)
        diagnostic.notes[i] = finding->notes[i].bytes;
    diagnostic_write(line, &diagnostic);
    record_add(line, "program", program_invocation_short_name);
    record_add_number(line, "ptx_line", finding->ptx_line);
    record_add(line, "coverage", finding->coverage.bytes);
}

static bool has_key(const struct finding *finding, uint64_t key) {
    for (uint32_t i = 0; i < finding->key_count; i++)
        if (finding->keys[i] == key) return true;
    return false;
}

static struct finding *find_kin(const struct findings *findings, enum finding_kind kind,
                                enum severity severity, const uint64_t *keys, uint32_t count) {
    FOR_EACH_ITEM (item, findings) {
        if ((*item)->kind != kind || (*item)->severity != severity) continue;
        for (uint32_t i = 0; i < count; i++)
            if (keys[i] && has_key(*item, keys[i])) return *item;
    }
    return NULL;
}

// Returns whether any was new.
static bool adopt_keys(struct finding *finding, const uint64_t *keys, uint32_t count) {
    uint32_t before = finding->key_count;
    for (uint32_t i = 0; i < count && finding->key_count < FINDING_KEYS; i++)
        if (keys[i] && !has_key(finding, keys[i])) finding->keys[finding->key_count++] = keys[i];
    return finding->key_count > before;
}

static void adopt_line(struct finding *finding, struct location location) {
    // One place is left for the launch.
    if (!location.line || finding->location_count + 1 >= DIAGNOSTIC_MAX_LOCATIONS) return;
    for (uint32_t i = 0; i < finding->location_count; i++)
        if (finding->locations[i].line == location.line &&
            finding->locations[i].file == location.file)
            return;
    finding_locate(finding, location, "also here");
}

struct finding *findings_add(struct findings *findings, const struct occurrence *occurrence) {
    struct finding *finding = find_kin(findings, occurrence->kind, occurrence->severity,
                                       occurrence->keys, OCCURRENCE_KEYS);
    if (finding) {
        finding->count += occurrence->count;
        if (finding->subject == occurrence->subject)
            finding->farthest = max_u64(finding->farthest, occurrence->index);
        if (adopt_keys(finding, occurrence->keys, OCCURRENCE_KEYS))
            for (size_t i = 0; i < COUNT_OF(occurrence->locations); i++)
                adopt_line(finding, occurrence->locations[i]);
        return NULL;
    }
    finding = finding_create(occurrence->kind, occurrence->severity);
    finding->count = occurrence->count;
    finding->subject = occurrence->subject;
    finding->farthest = occurrence->index;
    adopt_keys(finding, occurrence->keys, OCCURRENCE_KEYS);
    LIST_PUSH(NULL, findings, finding);
    return finding;
}

void findings_merge(struct findings *findings, struct findings *later) {
    FOR_EACH_ITEM (item, later) {
        struct finding *added = *item;
        struct finding *kin =
            find_kin(findings, added->kind, added->severity, added->keys, added->key_count);
        if (!kin) {
            LIST_PUSH(NULL, findings, added);
            continue;
        }
        kin->count += added->count;
        if (kin->subject == added->subject) kin->farthest = max_u64(kin->farthest, added->farthest);
        if (adopt_keys(kin, added->keys, added->key_count))
            for (uint32_t i = 0; i < added->location_count; i++)
                adopt_line(kin, added->locations[i]);
        finding_destroy(added);
    }
    later->count = 0;
    findings_release(later);
}

bool findings_include(const struct findings *findings, enum finding_kind kind) {
    FOR_EACH_ITEM (item, findings)
        if ((*item)->kind == kind) return true;
    return false;
}

void findings_release(struct findings *findings) {
    FOR_EACH_ITEM (item, findings) finding_destroy(*item);
    free((void *)findings->items);
    *findings = (struct findings){0};
}
