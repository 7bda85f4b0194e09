// One way of running a job: CUDA, OpenCL or plain C. A worker links one, and it runs one job.
// Every function ends the process with a message if it fails.
#pragma once

#include "kernels/workload.h"

// Starts the runtime and copies the buffers in. Returns the device's name.
const char *backend_open(const struct job *job);
// Does what compiling the runtime does ahead of a launch.
void backend_build(const struct workload *workload, struct job *job);
// Launches, and waits for the end.
void backend_launch(const struct job *job);
// Copy the output buffer to the device and from it.
void backend_write_output(const struct job *job);
void backend_read_output(const struct job *job);
void backend_close(const struct job *job);

static inline struct buffer job_output(const struct job *job) {
    return job->buffers[job->buffer_count - 1];
}
