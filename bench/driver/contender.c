// Starts each peer's worker with the same threads on the same cores, and talks to it.
#include "driver/bench.h"
#include "support/file.h"
#include "support/process.h"
#include "support/words.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define POCL_ICD "/etc/OpenCL/vendors/pocl.icd"

static const struct {
    const char *title, *option, *worker;
} peers[] = {
    [PEER_HEDDLE] = {"Heddle", "heddle", "cuda"},
    [PEER_INTEL] = {"Intel", "intel", "opencl"},
    [PEER_POCL] = {"PoCL", "pocl", "opencl"},
    [PEER_PLAIN] = {"plain C", "c", "plain"},
    [PEER_POCL_BASIC] = {"PoCL basic", "pocl", "opencl"},
    [PEER_OCLGRIND] = {"Oclgrind", "oclgrind", "opencl"},
    [PEER_HEDDLE_CHECK] = {"check", "heddle", "cuda"},
    [PEER_HEDDLE_PROFILE] = {"profile", "heddle", "cuda"},
};

struct command_line {
    struct arena *arena;
    struct words words, environment;
};

static void add_word(struct command_line *line, const char *word) {
    words_add(line->arena, &line->words, word);
}

static void set(struct command_line *line, const char *name, const char *value) {
    words_add(line->arena, &line->environment, arena_format(line->arena, "%s=%s", name, value));
}

static bool use_heddle(struct command_line *line, const char *command, const char *threads) {
    const char *words[] = {BENCH_HEDDLE, command, "--threads", threads};
    for (size_t i = 0; i < COUNT_OF(words); i++) add_word(line, words[i]);
    return access(BENCH_HEDDLE, X_OK) == 0;
}

static bool use_platform(struct command_line *line, const char *icd) {
    set(line, "OCL_ICD_VENDORS", icd);
    return access(icd, R_OK) == 0;
}

// Adds what the peer needs before the worker's own words. False if it is not installed.
static bool use_peer(const struct bench *bench, struct command_line *line, enum peer peer,
                     const char *threads) {
    switch (peer) {
    case PEER_HEDDLE: return use_heddle(line, "run", threads);
    case PEER_HEDDLE_CHECK: return use_heddle(line, "check", threads);
    case PEER_HEDDLE_PROFILE: return use_heddle(line, "profile", threads);
    case PEER_INTEL:
        set(line, "DPCPP_CPU_NUM_CUS", threads);
        return use_platform(line, bench->intel);
    case PEER_POCL_BASIC: set(line, "POCL_DEVICES", "basic"); return use_platform(line, POCL_ICD);
    case PEER_POCL:
        set(line, "POCL_MAX_PTHREAD_COUNT", threads);
        return use_platform(line, POCL_ICD);
    case PEER_OCLGRIND:
        add_word(line, process_find(line->arena, "oclgrind"));
        add_word(line, "--data-races");
        set(line, "OCLGRIND_NUM_THREADS", threads);
        return line->words.items[0] != NULL;
    case PEER_PLAIN: set(line, "OMP_NUM_THREADS", threads); return true;
    }
    return false;
}

static bool compose(struct bench *bench, struct entry entry, struct command_line *line) {
    struct arena *arena = &bench->arena;
    const char *worker = arena_format(arena, BENCH_FOLDER "/bench-%s", peers[entry.peer].worker);
    bool installed = use_peer(bench, line, entry.peer, arena_format(arena, "%u", entry.threads));
    add_word(line, worker);
    add_word(line, "--serve");
    add_word(line, entry.workload->name);
    add_word(line, arena_format(arena, "%d", entry.size));
    if (entry.caches) {
        set(line, "HEDDLE_CACHE_DIR", entry.caches);
        set(line, "POCL_CACHE_DIR", entry.caches);
    }
    return installed && access(worker, X_OK) == 0;
}

// Keeps the last cores, since the first takes most of the system's interrupts.
static void keep_cores(unsigned count) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return;
    for (int core = 0; core < CPU_SETSIZE && CPU_COUNT(&cores) > (int)count; core++)
        CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static void spawn(struct contender *contender, const struct command_line *line, unsigned threads) {
    char **environment = process_environment(line->arena, line->environment.items);
    int requests[2], replies[2];
    fflush(stdout);
    if (pipe2(requests, O_CLOEXEC) || pipe2(replies, O_CLOEXEC) ||
        (contender->process = fork()) < 0) {
        perror("heddle-bench: cannot start a worker");
        exit(EXIT_FAILURE);
    }
    if (contender->process == 0) {
        keep_cores(threads);
        dup2(requests[0], STDIN_FILENO);
        dup2(replies[1], STDOUT_FILENO);
        dup2(open(contender->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
        execve(line->words.items[0], (char **)line->words.items, environment);
        _exit(EXIT_FAILURE);
    }
    close(requests[0]);
    close(replies[1]);
    contender->requests = fdopen(requests[1], "w");
    contender->replies = fdopen(replies[0], "r");
}

static int reap(struct contender *contender) {
    int status = 0;
    fclose(contender->requests);
    waitpid(contender->process, &status, 0);
    fclose(contender->replies);
    contender->process = 0;
    return process_exit_status(status);
}

static void report_failure(struct bench *bench, struct contender *contender, int status) {
    struct text log = {0};
    struct error error;
    file_read(contender->log, 1 << 20, &log, &error);
    fflush(stdout);
    fprintf(stderr, "heddle-bench: %s ended with status %d\n%.2000s", contender->title, status,
            text_string(&log));
    text_release(&log);
    contender->absence = "failed";
    contender->peak_bytes = NAN;
    bench->failed = true;
}

// Reads a line of two numbers, and returns the rest of it. Null if the worker has gone.
static const char *read_reply(struct bench *bench, struct contender *contender, double *first,
                              double *second) {
    char line[1024], *rest;
    if (!fgets(line, sizeof line, contender->replies)) {
        report_failure(bench, contender, reap(contender));
        return NULL;
    }
    *first = strtod(line, &rest);
    *second = strtod(rest, &rest);
    rest += strspn(rest, " ");
    return arena_string(&bench->arena, rest, strcspn(rest, "\n"));
}

struct contender contender_start(struct bench *bench, struct entry entry) {
    static unsigned serial;
    struct contender contender = {
        .title = peers[entry.peer].title,
        .log = arena_format(&bench->arena, "%s/%u.log", bench->scratch, serial++),
        .build_seconds = NAN,
        .buffer_bytes = NAN,
        .peak_bytes = NAN,
    };
    struct command_line line = {.arena = &bench->arena};
    if (!entry.threads) entry.threads = bench->threads;
    if (!bench_lists(bench->peers, peers[entry.peer].option)) {
        contender.absence = "-";
    } else if (!compose(bench, entry, &line)) {
        contender.absence = "missing";
    } else {
        spawn(&contender, &line, entry.threads);
        contender.device =
            read_reply(bench, &contender, &contender.build_seconds, &contender.buffer_bytes);
    }
    return contender;
}

double contender_ask(struct bench *bench, struct contender *contender, const char *format, ...) {
    if (contender->absence) return NAN;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(contender->requests, format, arguments);
    va_end(arguments);
    fputc('\n', contender->requests);
    fflush(contender->requests);
    double seconds = NAN;
    read_reply(bench, contender, &seconds, &contender->peak_bytes);
    return seconds;
}

void contender_stop(struct bench *bench, struct contender *contender) {
    int status = contender->process ? reap(contender) : 0;
    if (status != 0) report_failure(bench, contender, status);
}
