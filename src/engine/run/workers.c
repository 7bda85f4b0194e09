// The pool of threads that help with launches, and the blocks' memory that they reuse.
#include "engine/run/block.h"
#include "engine/run/job.h"
#include "engine/streams.h"

#include <immintrin.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

// Launches often come in quick succession, and waking many threads takes a good part of a short
// one. So a thread waits awake for a while, though after the first moment it gives way to any
// other.
enum { SPIN_NS = 20000, AWAKE_NS = 500000, WORKER_STACK_BYTES = 8 << 20 };

struct workers {
    unsigned count, started;
    pthread_t *threads;
    pthread_mutex_t lock;
    pthread_cond_t work_arrived, helper_left;
    struct job *jobs;
    atomic_uint news; // changes with `jobs`
    _Atomic uint64_t launches;
    struct block *spare_blocks;
    struct tier_policy forms;
    _Alignas(64) atomic_uchar interrupted;
};

struct workers *workers_create(unsigned count) {
    struct workers *workers = allocate_aligned(sizeof *workers);
    workers->count = count ? count : 1;
    workers->threads = allocate_zeroed(workers->count, sizeof *workers->threads);
    workers->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_init(&workers->work_arrived, NULL);
    pthread_cond_init(&workers->helper_left, NULL);
    tier_policy_init(&workers->forms);
    return workers;
}

void workers_interrupt(struct workers *workers) {
    workers->interrupted = true;
}

const atomic_uchar *workers_interrupt_flag(const struct workers *workers) {
    return &workers->interrupted;
}

uint64_t workers_number_launch(struct workers *workers) {
    return ++workers->launches;
}

unsigned workers_count(const struct workers *workers) {
    return workers->count;
}

struct tier_policy *workers_tier_policy(struct workers *workers) {
    return &workers->forms;
}

struct block *workers_borrow_block(struct workers *workers) {
    pthread_mutex_lock(&workers->lock);
    struct block *block = workers->spare_blocks;
    if (block) workers->spare_blocks = block->next;
    pthread_mutex_unlock(&workers->lock);
    return block ? block : block_create();
}

void workers_return_blocks(struct workers *workers, struct block *blocks) {
    if (!blocks) return;
    struct block *last = blocks;
    while (last->next) last = last->next;
    pthread_mutex_lock(&workers->lock);
    last->next = workers->spare_blocks;
    workers->spare_blocks = blocks;
    pthread_mutex_unlock(&workers->lock);
}

static void spin_while(const atomic_uint *word, unsigned value) {
    for (uint64_t start = now_ns(), waited = 0; *word == value && waited < AWAKE_NS;
         waited = now_ns() - start) {
        for (int i = 0; i < 16; i++) _mm_pause();
        if (waited > SPIN_NS) sched_yield();
    }
}

static struct job *find_job(const struct workers *workers) {
    for (struct job *job = workers->jobs; job; job = job->next)
        if (job->taken < job->block_count && job->failed_block == UINT64_MAX) return job;
    return NULL;
}

// Lasts as long as the process.
static _Noreturn void *help(void *pool) {
    thread_works_for_device = true;
    struct workers *workers = pool;
    pthread_mutex_lock(&workers->lock);
    for (;;) {
        struct job *job = find_job(workers);
        unsigned news = workers->news;
        if (job) job->helpers++;
        pthread_mutex_unlock(&workers->lock);
        if (job)
            job_work(job, false);
        else
            spin_while(&workers->news, news);
        pthread_mutex_lock(&workers->lock);
        if (job && --job->helpers == 0) pthread_cond_broadcast(&workers->helper_left);
        if (!job && workers->news == news)
            pthread_cond_wait(&workers->work_arrived, &workers->lock);
    }
}

// The program's signals are for its own threads. If a thread cannot start, the rest do its share.
static void start_threads(struct workers *workers) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); // see check/host/guards.h
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    while (workers->started < workers->count - 1 &&
           pthread_create(&workers->threads[workers->started], &attributes, help, workers) == 0)
        pthread_setname_np(workers->threads[workers->started++], "heddle-worker");
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void workers_share(struct workers *workers, struct job *job) {
    pthread_mutex_lock(&workers->lock);
    if (!workers->started) start_threads(workers);
    job->next = workers->jobs;
    workers->jobs = job;
    workers->news++;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_broadcast(&workers->work_arrived);

    job_work(job, true);

    for (unsigned left = job->helpers; left; left = job->helpers) {
        spin_while(&job->helpers, left);
        if (job->helpers == left) break;
    }
    pthread_mutex_lock(&workers->lock);
    struct job **link = &workers->jobs;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    while (job->helpers) pthread_cond_wait(&workers->helper_left, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}
