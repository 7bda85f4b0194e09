// A worker times one kernel on one backend.
//
//     WORKER NAME [SIZE [SAMPLES]]   prints the times, for use by hand or under a profiler
//     WORKER --serve NAME SIZE       obeys the driver
//
// A server starts with "BUILD_SECONDS BUFFER_BYTES DEVICE", and answers each line of stdin with
// "SECONDS PEAK_BYTES". The lines are "sample", "launch COUNT" and "save PATH".
#include "support/base.h"
#include "worker/backend.h"
#include "worker/statistics.h"

#include <stdio.h>
#include <string.h>

enum { SAMPLE_NS = 40000000, MOST_LAUNCHES_IN_SAMPLE = 5000, DEFAULT_SAMPLES = 10 };

struct worker {
    const struct workload *workload;
    struct job job;
};

static double time_launch(struct worker *worker) {
    if (worker->workload->traits & ACCUMULATES) {
        memset(job_output(&worker->job).data, 0, job_output(&worker->job).bytes);
        backend_write_output(&worker->job);
    }
    uint64_t start = now_ns();
    backend_launch(&worker->job);
    return (double)(now_ns() - start) * 1e-9;
}

// The median of as many launches as fit in a short time, and at least one.
static double sample(struct worker *worker) {
    static double times[MOST_LAUNCHES_IN_SAMPLE];
    size_t count = 0;
    uint64_t start = now_ns();
    do times[count++] = time_launch(worker);
    while (count < COUNT_OF(times) && now_ns() - start < SAMPLE_NS);
    return median_of(times, count);
}

static double mean_of_launches(struct worker *worker, long count) {
    double total = 0;
    for (long i = 0; i < count; i++) total += time_launch(worker);
    return total / (double)count;
}

static void save_output(struct worker *worker, const char *path) {
    backend_read_output(&worker->job);
    struct buffer output = job_output(&worker->job);
    FILE *file = fopen(path, "wb");
    if (file && fwrite(output.data, output.bytes, 1, file) == 1 && fclose(file) == 0) return;
    perror(path);
    exit(EXIT_FAILURE);
}

// getrusage would count what the process held before it called exec.
static double peak_bytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double kibibytes = 0;
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtod(line + 6, NULL);
    if (status) fclose(status);
    return kibibytes * 1024;
}

static void serve(struct worker *worker, double build_seconds, const char *device) {
    size_t bytes = 0;
    for (int i = 0; i < worker->job.buffer_count; i++) bytes += worker->job.buffers[i].bytes;
    printf("%.9g %zu %s\n", build_seconds, bytes, device);
    char line[4096];
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        double seconds = 0;
        if (strncmp(line, "launch ", 7) == 0)
            seconds = mean_of_launches(worker, strtol(line + 7, NULL, 10));
        else if (strncmp(line, "save ", 5) == 0)
            save_output(worker, line + 5);
        else
            seconds = sample(worker);
        printf("%.9g %.0f\n", seconds, peak_bytes());
    }
}

static void print_times(struct worker *worker, double build_seconds, long samples) {
    printf("%s: first launch %.3f ms, then", worker->workload->name,
           (build_seconds + time_launch(worker)) * 1e3);
    for (long i = 0; i < samples; i++) printf(" %.4g", sample(worker) * 1e3);
    printf(" ms\n");
}

int main(int count, char **arguments) {
    bool serves = count > 1 && strcmp(arguments[1], "--serve") == 0;
    count -= serves;
    arguments += serves;
    struct worker worker = {.workload = count > 1 ? workload_named(arguments[1]) : NULL};
    if (!worker.workload) {
        fputs("usage: WORKER NAME [SIZE [SAMPLES]], where NAME is one of:", stderr);
        for (size_t i = 0; workload_at(i); i++) fprintf(stderr, " %s", workload_at(i)->name);
        fputs("\n", stderr);
        return STATUS_USAGE;
    }
    long size = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
    worker.workload->prepare(&worker.job, size > 0 ? (int)size : worker.workload->size);
    const char *device = backend_open(&worker.job);
    uint64_t start = now_ns();
    backend_build(worker.workload, &worker.job);
    double build_seconds = (double)(now_ns() - start) * 1e-9;
    if (serves)
        serve(&worker, build_seconds, device);
    else
        print_times(&worker, build_seconds,
                    count > 3 ? strtol(arguments[3], NULL, 10) : DEFAULT_SAMPLES);
    backend_close(&worker.job);
    job_release(&worker.job);
    return 0;
}
