// Runs a job's plain C, on the host's own buffers.
#include "worker/backend.h"

static const struct workload *built;

const char *backend_open(const struct job *job) {
    (void)job;
    return "C compiler " __VERSION__ " with OpenMP";
}

void backend_build(const struct workload *workload, struct job *job) {
    (void)job;
    built = workload;
}

void backend_launch(const struct job *job) {
    built->run_plain(job);
}

void backend_write_output(const struct job *job) {
    (void)job;
}

void backend_read_output(const struct job *job) {
    (void)job;
}

void backend_close(const struct job *job) {
    (void)job;
}
