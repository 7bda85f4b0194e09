// Sends findings to the command. One that recurs without end is sent ever more seldom, with the
// count that has gathered, so a loop of a million bad calls costs a few dozen records.
#pragma once

#include "check/findings/finding.h"
#include "support/map.h"

// Zeroed but for its sink, it is ready. It is not thread-safe.
struct outbox {
    struct sink *sink;
    struct arena arena;
    struct map by_identity;
    LIST_OF(struct recurrence *) recurrences;
};

void outbox_send(struct outbox *outbox, const struct finding *finding);
// Replaces the wording of a finding that was sent before, and adds nothing to its count.
void outbox_amend(struct outbox *outbox, const struct finding *finding);
// Sends the counts that are still held back.
void outbox_flush(struct outbox *outbox);
