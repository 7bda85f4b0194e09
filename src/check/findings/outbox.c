#include "check/findings/outbox.h"

#include <stdlib.h>
#include <string.h>

enum { SENT_AT_ONCE = 16 };

struct recurrence {
    uint64_t times, unsent;
    const char *record; // of an earlier time; null while all are sent at once
};

static struct recurrence *recurrence_of(struct outbox *outbox, const struct finding *finding,
                                        const char *test) {
    struct text identity = {0};
    if (test) text_add(&identity, test);
    text_format(&identity, "%d %d %u %u %s", finding->kind, finding->severity, finding->weight,
                finding->ptx_line, finding->kernel ? finding->kernel : "");
    for (uint32_t i = 0; i < finding->location_count && i < 2; i++) {
        const struct host_stack *stack = finding->locations[i].stack;
        if (stack) text_append(&identity, (const void *)stack, sizeof *stack);
    }
    void **slot = map_slot(&outbox->arena, &outbox->by_identity, identity.bytes, identity.length);
    text_release(&identity);
    if (!*slot) {
        *slot = ARENA_NEW(&outbox->arena, struct recurrence, 1);
        LIST_PUSH(&outbox->arena, &outbox->recurrences, *slot);
    }
    return *slot;
}

static void send_gathered(struct outbox *outbox, struct recurrence *recurrence) {
    if (!recurrence->unsent) return;
    struct text line = {0};
    text_add(&line, recurrence->record);
    record_add_number(&line, "gathered", recurrence->unsent);
    sink_send(outbox->sink, &line);
    recurrence->unsent = 0;
}

void outbox_send(struct outbox *outbox, const struct finding *finding) {
    // The pytest plugin reads this file as soon as the test ends.
    const char *errors_file = getenv("HEDDLE_ERRORS_FILE");
    struct recurrence *recurrence = recurrence_of(outbox, finding, errors_file);
    uint64_t times = ++recurrence->times;
    if (times > SENT_AT_ONCE) {
        recurrence->unsent += finding->count;
        if (!(times & (times - 1))) send_gathered(outbox, recurrence);
        return;
    }
    struct text line = {0};
    finding_write(&line, finding);
    if (times == SENT_AT_ONCE)
        recurrence->record = arena_string(&outbox->arena, line.bytes, line.length);
    record_add(&line, "errors_file", times == 1 ? errors_file : NULL);
    sink_send(outbox->sink, &line);
    if (errors_file && times == 1) sink_wait(outbox->sink);
}

void outbox_amend(struct outbox *outbox, const struct finding *finding) {
    struct text line = {0};
    finding_write(&line, finding);
    record_add_number(&line, "amends", 1);
    sink_send(outbox->sink, &line);
}

void outbox_flush(struct outbox *outbox) {
    FOR_EACH_ITEM (recurrence, &outbox->recurrences) send_gathered(outbox, *recurrence);
}
