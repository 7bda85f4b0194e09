// Streams: queues of work that run in order, beside each other and beside the host.
//
// Work runs on threads that are started as streams need them. To spare a thread switch, a caller
// runs quick work itself when nothing is ahead of it, and a caller that waits runs what it is
// waiting for. Every function is thread-safe; work may not call them.
#pragma once

#include "engine/order.h"

struct streams;
struct stream;
// A place in a stream, as an event records it. Counts its references.
struct stream_mark;

// The first member of a heap block, which the stream frees once it has run.
struct work {
    void (*run)(struct work *work);
    struct work_order order; // set by the stream; has a clock only if the streams keep order
    struct work *next;
    struct stream_point *awaited;
    size_t awaited_count;
    bool needs_own_thread;
};

enum work_pace {
    WORK_QUICK,      // ends soon, whatever the host does next
    WORK_SLOW,       // may take long, or wait for the host
    WORK_BLOCKING,   // the caller waits for it
    WORK_UNPROMISED, // the caller waits for it here, but CUDA does not promise that
    WORK_CALLBACK,   // the program's own code, which never runs on one of the program's threads
};

// With `keeps_order`, each piece of work gets its vector clock.
struct streams *streams_create(bool keeps_order);
// Waits for all work.
void streams_destroy(struct streams *streams);
// Waits without synchronising, and runs nothing. False if work is left when the time is up.
bool streams_drain(struct streams *streams, uint64_t timeout_ns);

// What the host has waited for so far. The caller releases it.
struct work_order streams_known(struct streams *streams);

// Starts a group of streams, as a context has, and returns its default stream. Work there follows
// all earlier work in the group's blocking streams, and theirs follows its.
struct stream *stream_create_default(struct streams *streams);
// In the group of `sibling`.
struct stream *stream_create(struct stream *sibling, bool blocking);
void stream_synchronize_group(struct stream *member);
// Its work still runs.
void stream_destroy(struct stream *stream);

// Waits first if the stream's queue is full, which keeps memory flat.
void stream_submit(struct stream *stream, struct work *work, enum work_pace pace);
void stream_synchronize(struct stream *stream);
// Whether all its work is done, and for a default stream that of its blocking streams too. Finding
// so counts as a synchronisation.
bool stream_query(struct stream *stream);

struct stream_mark *stream_mark(struct stream *stream);
struct stream_mark *mark_retain(struct stream_mark *mark);
void mark_release(struct stream_mark *mark); // null is allowed
// The stream's later work follows the mark.
void stream_await(struct stream *stream, const struct stream_mark *mark);
// ... or the work that another stream has so far.
void stream_follow(struct stream *later, struct stream *earlier);
void mark_synchronize(const struct stream_mark *mark);
bool mark_query(const struct stream_mark *mark);
// When the stream reached the mark, on the clock of now_ns. It must have been reached.
uint64_t mark_time(const struct stream_mark *mark);
const struct work_order *mark_order(const struct stream_mark *mark);

// Set while the calling thread does a stream's work, and in Heddle's own threads.
extern _Thread_local bool thread_works_for_device __attribute__((tls_model("initial-exec")));
