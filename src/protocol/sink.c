// The file starts with a header that both ends map; records follow it. CUDA processes reach the
// file by its name under /proc, so it needs no disk and leaves nothing behind.
#include "protocol/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { HEADER_BYTES = 4096, READ_BYTES = 1 << 16, HIGH_DESCRIPTOR = 200 };
#define WAIT_LIMIT_NS UINT64_C(5000000000)

struct channel_header {
    pid_t command;
    _Atomic uint32_t drains; // the futex on which CUDA processes wait
    _Atomic uint64_t consumed;
};

struct sink {
    char *address;
    struct text *lines;
    struct channel_header *header;
    _Atomic int descriptor;
    struct stat identity;
    atomic_flag lines_busy;
};

// Out of the way of programs that assume which descriptors they will get.
static int open_high(const char *address) {
    int low = open(address, O_RDWR | O_APPEND | O_CLOEXEC);
    int high = low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0) return low;
    close(low);
    return high;
}

// The program may have closed our descriptor, and even reused its number.
static int current_descriptor(struct sink *sink, struct stat *status) {
    for (int attempt = 0; attempt < 2; attempt++) {
        int descriptor = sink->descriptor;
        if (fstat(descriptor, status) == 0 && status->st_ino == sink->identity.st_ino &&
            status->st_dev == sink->identity.st_dev)
            return descriptor;
        if (attempt == 0) sink->descriptor = open_high(sink->address);
    }
    return -1;
}

// A report with a hole in it would mislead, so a CUDA process that cannot speak stops.
_Noreturn static void lose_contact(const char *address) {
    fprintf(stderr, "heddle: error: process %d cannot reach the heddle command through %s: %s\n",
            getpid(), address, strerror(errno));
    _exit(STATUS_HEDDLE_FAILED);
}

struct sink *sink_open(const char *address) {
    struct sink *sink = allocate_zeroed(1, sizeof *sink);
    sink->address = duplicate_string(address);
    sink->descriptor = open_high(address);
    if (sink->descriptor < 0 || fstat(sink->descriptor, &sink->identity) != 0)
        lose_contact(address);
    sink->header = mmap(NULL, HEADER_BYTES, PROT_READ, MAP_SHARED, sink->descriptor, 0);
    if (sink->header == MAP_FAILED) lose_contact(address);
    return sink;
}

struct sink *sink_open_text(struct text *lines) {
    struct sink *sink = allocate_zeroed(1, sizeof *sink);
    sink->lines = lines;
    return sink;
}

void sink_close(struct sink *sink) {
    if (sink && !sink->lines) {
        struct stat status;
        close(current_descriptor(sink, &status));
        munmap(sink->header, HEADER_BYTES);
        free(sink->address);
    }
    free(sink);
}

void sink_send(struct sink *sink, struct text *line) {
    int saved_errno = errno;
    record_add_number(line, "pid", (uint64_t)getpid());
    text_add(line, "\n");
    if (sink->lines) {
        while (atomic_flag_test_and_set(&sink->lines_busy)) continue;
        text_append(sink->lines, line->bytes, line->length);
        atomic_flag_clear(&sink->lines_busy);
    } else {
        // The kernel appends each write whole, so senders need no lock.
        struct stat status;
        if (!file_write_all(current_descriptor(sink, &status), line->bytes, line->length))
            lose_contact(sink->address);
    }
    text_release(line);
    errno = saved_errno;
}

void sink_send_ready(struct sink *sink, const char *line) {
    int saved_errno = errno;
    struct stat status;
    file_write_all(current_descriptor(sink, &status), line, strlen(line));
    errno = saved_errno;
}

void sink_wait(struct sink *sink) {
    struct stat status;
    if (sink->lines || current_descriptor(sink, &status) < 0) return;
    int saved_errno = errno;
    struct channel_header *header = sink->header;
    for (uint64_t deadline = now_ns() + WAIT_LIMIT_NS; now_ns() < deadline;) {
        uint32_t drains = header->drains;
        if (header->consumed >= (uint64_t)status.st_size) break;
        if (kill(header->command, CHANNEL_SIGNAL) != 0) break;
        struct timespec pause = {.tv_nsec = 50000000};
        syscall(SYS_futex, &header->drains, FUTEX_WAIT, drains, &pause);
    }
    errno = saved_errno;
}

static void publish(struct channel *channel, uint64_t consumed) {
    channel->header->consumed = consumed;
    channel->header->drains++;
    syscall(SYS_futex, &channel->header->drains, FUTEX_WAKE, INT32_MAX);
}

bool channel_create(struct channel *channel, struct error *error) {
    *channel = (struct channel){.descriptor = file_in_memory(), .consumed = HEADER_BYTES};
    if (channel->descriptor >= 0 && ftruncate(channel->descriptor, HEADER_BYTES) == 0)
        channel->header =
            mmap(NULL, HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, channel->descriptor, 0);
    if (!channel->header || channel->header == MAP_FAILED)
        return error_set(error, "cannot make a file in memory: %s", strerror(errno));
    channel->header->command = getpid();
    if (file_path_of(channel->descriptor, &channel->address)) return true;
    error_set(error, "cannot read /proc/self: %s", strerror(errno));
    return error_help(error, "Heddle needs /proc to be mounted");
}

void channel_drain(struct channel *channel,
                   void (*receive)(void *context, const char *line, size_t length), void *context) {
    struct stat status;
    if (fstat(channel->descriptor, &status) != 0) return;
    // Stopping at the present size keeps a CUDA process that never pauses from starving the caller.
    size_t capacity = READ_BYTES;
    char *buffer = reallocate(NULL, capacity, 1);
    while (channel->consumed < (uint64_t)status.st_size) {
        ssize_t length = pread(channel->descriptor, buffer, capacity, (off_t)channel->consumed);
        if (length <= 0) break;
        const char *line = buffer, *end;
        for (; (end = memchr(line, '\n', (size_t)(buffer + length - line))); line = end + 1)
            receive(context, line, (size_t)(end - line));
        channel->consumed += (uint64_t)(line - buffer);
        if (line != buffer) continue;
        if ((size_t)length < capacity) break;
        buffer = reallocate(buffer, capacity *= 2, 1);
    }
    free(buffer);
    fallocate(channel->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, HEADER_BYTES,
              (off_t)(channel->consumed - HEADER_BYTES));
    publish(channel, channel->consumed);
}

void channel_close(struct channel *channel) {
    publish(channel, UINT64_MAX);
    munmap(channel->header, HEADER_BYTES);
    close(channel->descriptor);
}
