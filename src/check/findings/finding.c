#include "check/findings/finding.h"
#include "support/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct finding *finding_create(enum finding_kind kind, enum severity severity) {
    struct finding *finding = allocate_zeroed(1, sizeof *finding);
    finding->kind = kind;
    finding->severity = severity;
    finding->count = 1;
    return finding;
}

static void clear_description(struct finding *finding) {
    text_release(&finding->message);
    text_release(&finding->help);
    text_release(&finding->bytes_help);
    text_release(&finding->coverage);
    while (finding->note_count) text_release(&finding->notes[--finding->note_count]);
    while (finding->location_count)
        free((char *)finding->locations[--finding->location_count].note);
}

void finding_destroy(struct finding *finding) {
    if (finding) clear_description(finding);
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

// The process's words, by which the command tells which of CTest's tests it is.
static void add_command(struct text *line) {
    struct text words = {0};
    struct error error;
    if (!getenv("CTEST_INTERACTIVE_DEBUG_MODE") ||
        !file_read("/proc/self/cmdline", SIZE_MAX, &words, &error))
        return;
    for (size_t at = 0; at < words.length; at += strlen(words.bytes + at) + 1)
        record_add(line, "word", words.bytes + at);
    text_release(&words);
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
    add_command(line);
    record_add_number(line, "ptx_line", finding->ptx_line);
    record_add_number(line, "weight", finding->weight);
    record_add(line, "coverage", finding->coverage.bytes);
}

static bool has_key(const struct finding *finding, uint64_t key) {
    for (uint32_t i = 0; i < finding->key_count; i++)
        if (finding->keys[i] == key) return true;
    return false;
}

static uint64_t class_key(enum finding_kind kind, enum severity severity, uint64_t key) {
    return key + 2 * hash_spread((uint64_t)kind << 8 | severity);
}

// Returns the place of the first finding that shares a key, from 1; or zero.
static size_t find_kin(const struct findings *findings, enum finding_kind kind,
                       enum severity severity, const uint64_t *keys, uint32_t count) {
    size_t first = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t key = class_key(kind, severity, keys[i]);
        size_t place = keys[i] ? (uintptr_t)map_get(&findings->by_key, &key, sizeof key) : 0;
        if (place && (!first || place < first)) first = place;
    }
    return first;
}

static void index_keys(struct findings *findings, size_t place, uint32_t first) {
    const struct finding *finding = findings->items[place - 1];
    for (uint32_t i = first; i < finding->key_count; i++) {
        uint64_t key = class_key(finding->kind, finding->severity, finding->keys[i]);
        void **slot = map_slot(&findings->arena, &findings->by_key, &key, sizeof key);
        if (!*slot || place < (uintptr_t)*slot) *slot = (void *)place;
    }
}

// Returns whether any was new.
static bool adopt_keys(struct findings *findings, size_t place, const uint64_t *keys,
                       uint32_t count) {
    struct finding *finding = findings->items[place - 1];
    uint32_t before = finding->key_count;
    for (uint32_t i = 0; i < count && finding->key_count < FINDING_KEYS; i++)
        if (keys[i] && !has_key(finding, keys[i])) finding->keys[finding->key_count++] = keys[i];
    index_keys(findings, place, before);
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
    size_t place = find_kin(findings, occurrence->kind, occurrence->severity, occurrence->keys,
                            OCCURRENCE_KEYS);
    bool is_new = !place;
    if (is_new) {
        LIST_PUSH(NULL, findings, finding_create(occurrence->kind, occurrence->severity));
        place = findings->count;
    }
    struct finding *finding = findings->items[place - 1];
    bool has_new_keys = adopt_keys(findings, place, occurrence->keys, OCCURRENCE_KEYS);
    finding->count = (is_new ? 0 : finding->count) + occurrence->count;
    if (is_new || occurrence->weight > finding->weight) {
        clear_description(finding);
        finding->weight = occurrence->weight;
        finding->subject = occurrence->subject;
        finding->farthest = occurrence->index;
        return finding;
    }
    if (finding->subject == occurrence->subject)
        finding->farthest = max_u64(finding->farthest, occurrence->index);
    for (size_t i = 0; has_new_keys && i < COUNT_OF(occurrence->locations); i++)
        adopt_line(finding, occurrence->locations[i]);
    return NULL;
}

void findings_merge(struct findings *findings, struct findings *later) {
    FOR_EACH_ITEM (item, later) {
        struct finding *added = *item;
        size_t place =
            find_kin(findings, added->kind, added->severity, added->keys, added->key_count);
        if (!place) {
            LIST_PUSH(NULL, findings, added);
            index_keys(findings, findings->count, 0);
            continue;
        }
        struct finding *kin = findings->items[place - 1];
        if (added->weight > kin->weight) {
            findings->items[place - 1] = added;
            added = kin;
            kin = findings->items[place - 1];
            index_keys(findings, place, 0);
        }
        kin->count += added->count;
        if (kin->subject == added->subject) kin->farthest = max_u64(kin->farthest, added->farthest);
        if (adopt_keys(findings, place, added->keys, added->key_count))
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
    arena_release(&findings->arena);
    *findings = (struct findings){0};
}
