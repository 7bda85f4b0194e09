// Findings, and lists in which one mistake is one finding however often it happens.
//
// An occurrence comes with a few keys: its source line, the memory it concerns, and so on. It joins
// the first finding of its kind that shares a key, and that finding takes on its other keys.
#pragma once

#include "check/findings/kinds.h"
#include "protocol/diagnostic.h"
#include "support/hash.h"
#include "support/list.h"
#include "support/map.h"

enum { OCCURRENCE_KEYS = 3, FINDING_KEYS = 48 };

struct occurrence {
    enum finding_kind kind;
    enum severity severity;
    uint64_t count;
    uint32_t weight;                // a weightier occurrence describes the finding afresh
    uint64_t keys[OCCURRENCE_KEYS]; // zero is no key
    struct location locations[2];   // shown if it joins a finding that lacks them
    const void *subject;
    uint64_t index; // of an element past the subject's end
};

struct finding {
    enum finding_kind kind;
    enum severity severity;
    uint64_t count;
    const char *kernel; // as the PTX spells it, or null
    // Tells findings apart where the program has no line information.
    uint32_t ptx_line;
    uint32_t weight;
    const void *subject; // the buffer or variable concerned, or null
    // The highest `index` that has occurred in the subject, and the highest that `help` explains.
    uint64_t farthest, explained;
    uint64_t elements, threads; // of the subject and the launch
    uint64_t bytes_as_elements; // if accesses reach this far, `bytes_help` is the remedy
    struct text bytes_help;
    struct text message, help, coverage;
    struct text notes[DIAGNOSTIC_MAX_NOTES];
    struct location locations[DIAGNOSTIC_MAX_LOCATIONS]; // own their notes
    uint32_t location_count, note_count, key_count;
    uint64_t keys[FINDING_KEYS];
};

// In the order of first occurrence. Zeroed, it is empty.
struct findings {
    struct finding **items;
    size_t count, capacity;
    struct arena arena;
    struct map by_key; // kind, severity and key: the first such finding's place, from 1
};

struct finding *finding_create(enum finding_kind kind, enum severity severity);
void finding_destroy(struct finding *finding);
// The note may be empty. The location's file and stack must outlive the finding.
PRINTF_LIKE(3)
void finding_locate(struct finding *finding, struct location location, const char *note, ...);
PRINTF_LIKE(2) void finding_note(struct finding *finding, const char *format, ...);
// Begins its record.
void finding_write(struct text *line, const struct finding *finding);

// Counts the occurrence. If it is a new finding, returns that for the caller to describe.
struct finding *findings_add(struct findings *findings, const struct occurrence *occurrence);
// Leaves `later` empty.
void findings_merge(struct findings *findings, struct findings *later);
bool findings_include(const struct findings *findings, enum finding_kind kind);
void findings_release(struct findings *findings);

enum { KEY_LINE, KEY_SUBJECT, KEY_THREAD };

// Keys of different sorts never collide in practice.
static inline uint64_t finding_key(uint64_t sort, uint64_t value) {
    return (hash_spread(value ^ value >> 29) + sort * 2) | 1;
}
