// Streams: order, asynchrony, vector clocks, and use from several threads.
#include "engine/streams.h"
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct task {
    struct work work;
    void (*action)(const struct work_order *order, void *argument);
    void *argument;
};

static void run_task(struct work *work) {
    struct task *task = (struct task *)work;
    task->action(&work->order, task->argument);
}

static void submit(struct stream *stream, enum work_pace pace,
                   void (*action)(const struct work_order *, void *), void *argument) {
    struct task *task = allocate_zeroed(1, sizeof *task);
    *task = (struct task){{.run = run_task}, action, argument};
    stream_submit(stream, &task->work, pace);
}

static void await_flag(const struct work_order *order, void *flag) {
    (void)order;
    while (!*(_Atomic bool *)flag) sched_yield();
}

static void raise_flag(const struct work_order *order, void *flag) {
    (void)order;
    *(_Atomic bool *)flag = true;
}

// Not atomic, so that ThreadSanitizer sees any two that the streams fail to order.
static void increment(const struct work_order *order, void *counter) {
    (void)order;
    ++*(unsigned *)counter;
}

static void note_thread(const struct work_order *order, void *thread) {
    (void)order;
    *(pthread_t *)thread = pthread_self();
}

static void quick_work_runs_on_the_caller_and_callbacks_never_do(void **state) {
    (void)state;
    struct streams *streams = streams_create(false);
    struct stream *legacy = stream_create_default(streams);
    pthread_t thread;
    submit(legacy, WORK_QUICK, note_thread, &thread);
    assert_true(pthread_equal(thread, pthread_self()));
    submit(legacy, WORK_CALLBACK, note_thread, &thread);
    stream_synchronize_group(legacy);
    assert_false(pthread_equal(thread, pthread_self()));
    streams_destroy(streams);
}

static void only_blocking_streams_wait_for_the_default_stream(void **state) {
    (void)state;
    struct streams *streams = streams_create(false);
    struct stream *legacy = stream_create_default(streams);
    struct stream *blocking = stream_create(legacy, true), *apart = stream_create(legacy, false);
    _Atomic bool open = false, passed = false;
    submit(legacy, WORK_SLOW, await_flag, &open);
    submit(blocking, WORK_QUICK, raise_flag, &passed);
    struct stream_mark *mark = stream_mark(blocking);
    stream_synchronize(apart);
    assert_false(streams_drain(streams, 2000000));
    assert_false(passed || stream_query(blocking) || mark_query(mark));
    submit(apart, WORK_SLOW, raise_flag, &open);
    mark_synchronize(mark);
    assert_true(passed);
    mark_release(mark);
    streams_destroy(streams);
}

struct ordering {
    struct work_order earlier;
    bool follows;
};

static void note_earlier(const struct work_order *order, void *ordering) {
    ((struct ordering *)ordering)->earlier = *order;
}

static void note_later(const struct work_order *order, void *argument) {
    struct ordering *ordering = argument;
    ordering->follows = work_follows(order, ordering->earlier.stream, ordering->earlier.position);
}

static bool is_ordered(struct stream *stream, struct ordering *ordering) {
    submit(stream, WORK_QUICK, note_later, ordering);
    return ordering->follows;
}

static void clocks_hold_what_the_program_ordered_not_what_happened(void **state) {
    (void)state;
    struct streams *streams = streams_create(true);
    struct stream *legacy = stream_create_default(streams);
    struct stream *first = stream_create(legacy, true), *second = stream_create(legacy, false);
    struct ordering ordering;
    submit(first, WORK_QUICK, note_earlier, &ordering);
    assert_true(is_ordered(first, &ordering));
    assert_false(is_ordered(second, &ordering));
    struct stream_mark *mark = stream_mark(first);
    stream_destroy(first);
    struct stream *third = stream_create(legacy, false);
    assert_false(is_ordered(third, &ordering));
    assert_true(is_ordered(legacy, &ordering));
    stream_await(second, mark);
    assert_true(is_ordered(second, &ordering));
    assert_false(is_ordered(third, &ordering));
    stream_synchronize(second);
    assert_true(is_ordered(third, &ordering));
    mark_release(mark);
    streams_destroy(streams);
}

enum { THREADS = 4, TURNS = 3000 };

struct crowd {
    struct stream *legacy;
    unsigned shared_count;
};

// Passes one counter between two streams of its own, and shares another through the default stream.
static void *submit_many(void *argument) {
    struct crowd *crowd = argument;
    struct stream *own[] = {stream_create(crowd->legacy, true),
                            stream_create(crowd->legacy, false)};
    unsigned count = 0;
    for (unsigned turn = 0; turn < TURNS; turn++) {
        submit(own[turn % 2], turn % 1500 < 100 ? turn % 4 : WORK_SLOW, increment, &count);
        struct stream_mark *mark = stream_mark(own[turn % 2]);
        stream_await(own[(turn + 1) % 2], mark);
        mark_release(mark);
        submit(crowd->legacy, turn % 2, increment, &crowd->shared_count);
    }
    stream_synchronize(own[TURNS % 2]);
    for (size_t i = 0; i < COUNT_OF(own); i++) stream_destroy(own[i]);
    return (void *)(uintptr_t)count;
}

static void many_threads_lose_no_work(void **state) {
    (void)state;
    struct streams *streams = streams_create(true);
    struct crowd crowd = {.legacy = stream_create_default(streams)};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, submit_many, &crowd);
    for (size_t i = 0; i < THREADS; i++) {
        void *count;
        pthread_join(threads[i], &count);
        assert_int_equal((uintptr_t)count, TURNS);
    }
    streams_destroy(streams);
    assert_int_equal(crowd.shared_count, THREADS * TURNS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_work_runs_on_the_caller_and_callbacks_never_do),
        cmocka_unit_test(only_blocking_streams_wait_for_the_default_stream),
        cmocka_unit_test(clocks_hold_what_the_program_ordered_not_what_happened),
        cmocka_unit_test(many_threads_lose_no_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
