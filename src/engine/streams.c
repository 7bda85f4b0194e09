// Schedules streams' work under one lock, which is never held while work runs.
//
// A stream's record is reused but never freed, and its positions only grow, so a place in a stream
// stays meaningful after the stream is destroyed.
#include "engine/streams.h"

#include "support/list.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

// As on a GPU, which queues about a thousand launches and runs 128 at once.
enum { QUEUE_DEPTH = 1024, MAX_EXECUTORS = 128 };

struct stream_point {
    struct stream *stream;
    uint64_t position;
};

// The clocks of many streams, joined only when someone asks.
struct clock_sum {
    struct work_order clock;
    LIST_OF(struct stream *) changed;
};

enum { BLOCKING_WORK, ALL_WORK, SUM_COUNT };

struct stream {
    struct streams *streams;
    struct stream *default_stream; // of its group
    struct work *first, *last;     // those that have not started
    uint64_t completed;
    struct work_order clock; // of the latest work submitted
    bool blocking, running, is_in_sum[SUM_COUNT];
    struct clock_sum *sums; // of a default stream, over its group
    struct stream *next_destroyed;
    // Its next work is ready, or is blocked by one other stream, or neither while it runs.
    bool is_ready, is_blocked;
    TAILQ_ENTRY(stream) busy_link, ready_link;
    struct stream *blocked, *next_blocked; // those that it blocks
    struct sleeper *sleepers;
};

struct stream_mark {
    _Atomic unsigned references;
    struct stream *stream;
    struct work_order clock;
    uint64_t time_ns;
};

struct sleeper {
    struct stream_point until;
    pthread_cond_t woken;
    struct sleeper *next;
};

struct streams {
    pthread_mutex_t lock;
    pthread_cond_t work_arrived, all_idle;
    bool keeps_order;
    LIST_OF(struct stream *) all;
    struct stream *oldest_destroyed, *newest_destroyed;
    TAILQ_HEAD(, stream) busy, ready; // the first have work that has not ended
    unsigned ready_count;
    struct work_order known; // what the host has waited for
    LIST_OF(pthread_t) executors;
    unsigned idle_executors;
    unsigned summoned; // executors that were woken or started, and have not yet looked for work
    bool closing;
};

_Thread_local bool thread_works_for_device __attribute__((tls_model("initial-exec")));

static void learn(struct streams *streams, const struct work_order *clock) {
    if (streams->keeps_order) order_join(&streams->known, clock);
}

static struct stream_point end_of(struct stream *stream) {
    return (struct stream_point){stream, stream->clock.position};
}

static bool reached(struct stream_point point) {
    return point.stream->completed >= point.position;
}

// What keeps the stream's next work from starting, or null.
static const struct stream_point *obstacle(const struct stream *stream) {
    struct work *work = stream->first;
    while (work->awaited_count && reached(work->awaited[work->awaited_count - 1]))
        work->awaited_count--;
    return work->awaited_count ? &work->awaited[work->awaited_count - 1] : NULL;
}

static void consider(struct stream *stream) {
    if (!stream->first || stream->running || stream->is_ready || stream->is_blocked) return;
    const struct stream_point *point = obstacle(stream);
    if (point) {
        stream->is_blocked = true;
        stream->next_blocked = point->stream->blocked;
        point->stream->blocked = stream;
    } else {
        stream->is_ready = true;
        TAILQ_INSERT_TAIL(&stream->streams->ready, stream, ready_link);
        stream->streams->ready_count++;
    }
}

static void *execute(void *argument);

// The program's signals are for the program's threads.
static bool start_executor(struct streams *streams) {
    if (streams->executors.count == MAX_EXECUTORS) return false;
    sigset_t blocked, old;
    sigfillset(&blocked);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &old);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, execute, streams) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (started) LIST_PUSH(NULL, &streams->executors, thread);
    return started;
}

// Sees that an executor is on its way for each stream that can go on.
static void summon_executors(struct streams *streams) {
    for (; streams->summoned < streams->ready_count; streams->summoned++) {
        if (streams->summoned < streams->idle_executors)
            pthread_cond_signal(&streams->work_arrived);
        else if (start_executor(streams))
            streams->idle_executors++;
        else
            break;
    }
}

static void complete_first(struct stream *stream) {
    struct streams *streams = stream->streams;
    struct stream *blocked = stream->blocked;
    stream->running = false;
    stream->completed++;
    stream->blocked = NULL;
    for (struct stream *next; blocked; blocked = next) {
        next = blocked->next_blocked;
        blocked->is_blocked = false;
        consider(blocked);
    }
    consider(stream);
    if (!stream->first) TAILQ_REMOVE(&streams->busy, stream, busy_link);
    if (TAILQ_EMPTY(&streams->busy)) pthread_cond_broadcast(&streams->all_idle);
    for (struct sleeper *sleeper = stream->sleepers; sleeper; sleeper = sleeper->next)
        if (reached(sleeper->until)) pthread_cond_signal(&sleeper->woken);
}

// Before it unlocks, the caller must run more work or summon executors.
static void run_first(struct stream *stream) {
    struct streams *streams = stream->streams;
    struct work *work = stream->first;
    stream->first = work->next;
    stream->running = true;
    stream->is_ready = false;
    TAILQ_REMOVE(&streams->ready, stream, ready_link);
    streams->ready_count--;
    summon_executors(streams);

    pthread_mutex_unlock(&streams->lock);
    thread_works_for_device = true;
    if (work->run) work->run(work);
    thread_works_for_device = false;
    free(work->awaited);
    order_release(&work->order);
    free(work);
    pthread_mutex_lock(&streams->lock);
    complete_first(stream);
}

static void *execute(void *argument) {
    struct streams *streams = argument;
    pthread_mutex_lock(&streams->lock);
    while (!streams->closing) {
        if (!streams->summoned) {
            pthread_cond_wait(&streams->work_arrived, &streams->lock);
            continue;
        }
        streams->summoned--;
        streams->idle_executors--;
        while (streams->ready_count) run_first(TAILQ_FIRST(&streams->ready));
        streams->idle_executors++;
    }
    pthread_mutex_unlock(&streams->lock);
    return NULL;
}

static void sleep_until(struct streams *streams, struct stream_point point) {
    struct sleeper sleeper = {point, PTHREAD_COND_INITIALIZER, point.stream->sleepers};
    point.stream->sleepers = &sleeper;
    while (!reached(point)) pthread_cond_wait(&sleeper.woken, &streams->lock);
    struct sleeper **link = &point.stream->sleepers;
    while (*link != &sleeper) link = &(*link)->next;
    *link = sleeper.next;
    pthread_cond_destroy(&sleeper.woken);
}

// A stream whose next work the caller could run, and which this stream cannot go on without.
static struct stream *stream_to_help(struct stream *stream) {
    for (const struct stream_point *point; !stream->running; stream = point->stream)
        if (!(point = obstacle(stream))) return stream->first->needs_own_thread ? NULL : stream;
    return NULL;
}

static void wait_until(struct stream_point point) {
    for (struct stream *stream; !reached(point) && (stream = stream_to_help(point.stream));)
        run_first(stream);
    summon_executors(point.stream->streams);
    if (!reached(point)) sleep_until(point.stream->streams, point);
}

// A blocking stream's next work would wait for the default stream, but the stream itself is idle.
static bool is_idle(const struct stream *stream) {
    const struct stream *busy;
    if (!stream->sums) return stream->completed == stream->clock.position;
    TAILQ_FOREACH(busy, &stream->streams->busy, busy_link) {
        if (busy == stream || (busy->blocking && busy->default_stream == stream)) return false;
    }
    return true;
}

static const struct work_order *group_clock(struct stream *member, unsigned which) {
    struct clock_sum *sum = &member->default_stream->sums[which];
    FOR_EACH_ITEM (stream, &sum->changed) {
        order_join(&sum->clock, &(*stream)->clock);
        (*stream)->is_in_sum[which] = false;
    }
    sum->changed.count = 0;
    return &sum->clock;
}

static void advance_clock(struct stream *stream) {
    order_join(&stream->clock, &stream->streams->known);
    if (stream->blocking) order_join(&stream->clock, &stream->default_stream->clock);
    if (stream->sums) order_join(&stream->clock, group_clock(stream, BLOCKING_WORK));
    order_include_self(&stream->clock);
    for (unsigned which = stream->blocking ? BLOCKING_WORK : ALL_WORK; which < SUM_COUNT; which++) {
        if (stream->is_in_sum[which]) continue;
        LIST_PUSH(NULL, &stream->default_stream->sums[which].changed, stream);
        stream->is_in_sum[which] = true;
    }
}

static void await_point(struct work *work, struct stream_point point) {
    if (reached(point)) return;
    work->awaited = reallocate(work->awaited, work->awaited_count + 1, sizeof *work->awaited);
    work->awaited[work->awaited_count++] = point;
}

static void await_group(struct work *work, const struct stream *default_stream, unsigned which) {
    struct stream *busy;
    TAILQ_FOREACH(busy, &default_stream->streams->busy, busy_link) {
        if (busy->default_stream == default_stream && (busy->blocking || which == ALL_WORK))
            await_point(work, end_of(busy));
    }
}

static void enqueue(struct stream *stream, struct work *work) {
    struct streams *streams = stream->streams;
    if (stream->blocking) await_point(work, end_of(stream->default_stream));
    if (stream->sums) await_group(work, stream, BLOCKING_WORK);
    if (reached(end_of(stream))) TAILQ_INSERT_TAIL(&streams->busy, stream, busy_link);
    stream->clock.position++;
    if (streams->keeps_order) advance_clock(stream);
    work->order = order_copy(&stream->clock);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    consider(stream);
}

static void lock_with_room(struct stream *stream) {
    pthread_mutex_lock(&stream->streams->lock);
    if (stream->clock.position - stream->completed >= QUEUE_DEPTH)
        wait_until((struct stream_point){stream, stream->clock.position - QUEUE_DEPTH / 2});
}

static void start_and_unlock(struct stream *stream, const struct work *work, enum work_pace pace) {
    struct streams *streams = stream->streams;
    if (pace == WORK_BLOCKING) {
        struct work_order clock = order_copy(&stream->clock);
        wait_until(end_of(stream));
        learn(streams, &clock);
        order_release(&clock);
    } else if (pace == WORK_UNPROMISED) {
        wait_until(end_of(stream));
    } else {
        if (pace == WORK_QUICK && stream->first == work && stream->is_ready) run_first(stream);
        summon_executors(streams);
    }
    pthread_mutex_unlock(&streams->lock);
}

void stream_submit(struct stream *stream, struct work *work, enum work_pace pace) {
    *work = (struct work){.run = work->run, .needs_own_thread = pace == WORK_CALLBACK};
    lock_with_room(stream);
    enqueue(stream, work);
    start_and_unlock(stream, work, pace);
}

bool stream_query(struct stream *stream) {
    struct streams *streams = stream->streams;
    pthread_mutex_lock(&streams->lock);
    bool idle = is_idle(stream);
    if (idle) learn(streams, &stream->clock);
    if (idle && stream->sums) learn(streams, group_clock(stream, BLOCKING_WORK));
    pthread_mutex_unlock(&streams->lock);
    return idle;
}

// Waits for the stream's work so far, and for that in the part of its group which `sum` names.
static void synchronize(struct stream *stream, unsigned sum) {
    struct streams *streams = stream->streams;
    pthread_mutex_lock(&streams->lock);
    struct work ends = {.order = order_copy(&stream->clock)};
    await_point(&ends, end_of(stream));
    if (sum < SUM_COUNT) order_join(&ends.order, group_clock(stream, sum));
    if (sum < SUM_COUNT) await_group(&ends, stream, sum);
    for (size_t i = 0; i < ends.awaited_count; i++) wait_until(ends.awaited[i]);
    learn(streams, &ends.order);
    pthread_mutex_unlock(&streams->lock);
    free(ends.awaited);
    order_release(&ends.order);
}

void stream_synchronize(struct stream *stream) {
    synchronize(stream, stream->sums ? BLOCKING_WORK : SUM_COUNT);
}

void stream_synchronize_group(struct stream *member) {
    synchronize(member->default_stream, ALL_WORK);
}

struct work_order streams_known(struct streams *streams) {
    pthread_mutex_lock(&streams->lock);
    struct work_order known = order_copy(&streams->known);
    pthread_mutex_unlock(&streams->lock);
    return known;
}

bool streams_drain(struct streams *streams, uint64_t timeout_ns) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    timeout_ns += (uint64_t)deadline.tv_nsec;
    deadline.tv_sec += (time_t)(timeout_ns / 1000000000);
    deadline.tv_nsec = (long)(timeout_ns % 1000000000);
    pthread_mutex_lock(&streams->lock);
    for (int late = 0; !TAILQ_EMPTY(&streams->busy) && !late;)
        late = pthread_cond_timedwait(&streams->all_idle, &streams->lock, &deadline);
    bool drained = TAILQ_EMPTY(&streams->busy);
    pthread_mutex_unlock(&streams->lock);
    return drained;
}

// Reusing a record orders the new stream after the old, so the host must have done that already.
static bool is_reusable(struct stream *stream) {
    const struct streams *streams = stream->streams;
    return reached(end_of(stream)) &&
           (!streams->keeps_order || !stream->clock.position ||
            work_follows(&streams->known, stream->clock.stream, stream->clock.position));
}

static struct stream *new_stream(struct streams *streams) {
    struct stream *stream = allocate_zeroed(1, sizeof *stream);
    stream->streams = streams;
    stream->clock.stream = (uint32_t)streams->all.count;
    LIST_PUSH(NULL, &streams->all, stream);
    return stream;
}

static void add_destroyed(struct streams *streams, struct stream *stream) {
    stream->next_destroyed = NULL;
    *(streams->oldest_destroyed ? &streams->newest_destroyed->next_destroyed
                                : &streams->oldest_destroyed) = stream;
    streams->newest_destroyed = stream;
}

// Looks at two records, and sends those that cannot serve yet to the back.
static struct stream *unused_stream(struct streams *streams) {
    for (unsigned tries = 0; tries < 2 && streams->oldest_destroyed; tries++) {
        struct stream *stream = streams->oldest_destroyed;
        streams->oldest_destroyed = stream->next_destroyed;
        if (!is_reusable(stream)) {
            add_destroyed(streams, stream);
            continue;
        }
        for (unsigned which = 0; which < SUM_COUNT; which++) group_clock(stream, which);
        return stream;
    }
    return new_stream(streams);
}

struct stream *stream_create_default(struct streams *streams) {
    pthread_mutex_lock(&streams->lock);
    struct stream *stream = new_stream(streams);
    stream->default_stream = stream;
    stream->sums = allocate_zeroed(SUM_COUNT, sizeof *stream->sums);
    pthread_mutex_unlock(&streams->lock);
    return stream;
}

struct stream *stream_create(struct stream *sibling, bool blocking) {
    struct streams *streams = sibling->streams;
    pthread_mutex_lock(&streams->lock);
    struct stream *stream = unused_stream(streams);
    stream->default_stream = sibling->default_stream;
    stream->blocking = blocking;
    pthread_mutex_unlock(&streams->lock);
    return stream;
}

void stream_destroy(struct stream *stream) {
    pthread_mutex_lock(&stream->streams->lock);
    add_destroyed(stream->streams, stream);
    pthread_mutex_unlock(&stream->streams->lock);
}

struct streams *streams_create(bool keeps_order) {
    struct streams *streams = allocate_zeroed(1, sizeof *streams);
    pthread_mutex_init(&streams->lock, NULL);
    pthread_cond_init(&streams->work_arrived, NULL);
    pthread_cond_init(&streams->all_idle, NULL);
    streams->keeps_order = keeps_order;
    TAILQ_INIT(&streams->busy);
    TAILQ_INIT(&streams->ready);
    return streams;
}

void streams_destroy(struct streams *streams) {
    pthread_mutex_lock(&streams->lock);
    while (!TAILQ_EMPTY(&streams->busy)) wait_until(end_of(TAILQ_FIRST(&streams->busy)));
    streams->closing = true;
    pthread_cond_broadcast(&streams->work_arrived);
    pthread_mutex_unlock(&streams->lock);
    FOR_EACH_ITEM (thread, &streams->executors) pthread_join(*thread, NULL);
    FOR_EACH_ITEM (stream, &streams->all) {
        for (unsigned which = 0; (*stream)->sums && which < SUM_COUNT; which++) {
            order_release(&(*stream)->sums[which].clock);
            free((*stream)->sums[which].changed.items);
        }
        free((*stream)->sums);
        order_release(&(*stream)->clock);
        free(*stream);
    }
    free(streams->all.items);
    free(streams->executors.items);
    order_release(&streams->known);
    free(streams);
}

struct marking {
    struct work work;
    struct stream_mark *mark;
};

static void reach_mark(struct work *work) {
    struct stream_mark *mark = ((struct marking *)work)->mark;
    mark->time_ns = now_ns();
    mark_release(mark);
}

struct stream_mark *stream_mark(struct stream *stream) {
    struct stream_mark *mark = allocate_zeroed(1, sizeof *mark);
    mark->references = 2;
    mark->stream = stream;
    struct marking *marking = allocate_zeroed(1, sizeof *marking);
    *marking = (struct marking){{.run = reach_mark}, mark};
    lock_with_room(stream);
    enqueue(stream, &marking->work);
    mark->clock = order_copy(&stream->clock);
    start_and_unlock(stream, &marking->work, WORK_QUICK);
    return mark;
}

struct stream_mark *mark_retain(struct stream_mark *mark) {
    mark->references++;
    return mark;
}

void mark_release(struct stream_mark *mark) {
    if (!mark || --mark->references) return;
    order_release(&mark->clock);
    free(mark);
}

static struct stream_point point_of(const struct stream_mark *mark) {
    return (struct stream_point){mark->stream, mark->clock.position};
}

void stream_await(struct stream *stream, const struct stream_mark *mark) {
    struct work *work = allocate_zeroed(1, sizeof *work);
    lock_with_room(stream);
    order_join(&stream->clock, &mark->clock);
    await_point(work, point_of(mark));
    enqueue(stream, work);
    start_and_unlock(stream, work, WORK_QUICK);
}

static bool check_mark(const struct stream_mark *mark, bool waits) {
    struct streams *streams = mark->stream->streams;
    pthread_mutex_lock(&streams->lock);
    if (waits) wait_until(point_of(mark));
    bool done = reached(point_of(mark));
    if (done) learn(streams, &mark->clock);
    pthread_mutex_unlock(&streams->lock);
    return done;
}

void mark_synchronize(const struct stream_mark *mark) {
    check_mark(mark, true);
}

bool mark_query(const struct stream_mark *mark) {
    return check_mark(mark, false);
}

const struct work_order *mark_order(const struct stream_mark *mark) {
    return &mark->clock;
}

uint64_t mark_time(const struct stream_mark *mark) {
    return mark->time_ns;
}

void stream_follow(struct stream *later, struct stream *earlier) {
    struct stream_mark *mark = stream_mark(earlier);
    stream_await(later, mark);
    mark_release(mark);
}
