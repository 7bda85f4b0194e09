// Stands on the library path as the driver. A process that has the shim never opens it, so one that
// does is about to use CUDA out of Heddle's sight, and is refused.
//
// That process may be linked with -static, where loading the C library crashes beside CUDA's
// runtime. So this file calls nothing but the kernel.
#include "protocol/settings.h"

#include <fcntl.h>
#include <sys/syscall.h>

#define CHANNEL_FIELD "\tchannel="

struct buffer {
    char bytes[2048];
    size_t length;
};

static long call_kernel(long number, long first, long second, long third) {
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

// What follows `prefix`, or null.
static const char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix) text++, prefix++;
    return *prefix ? NULL : text;
}

static const char *find_channel(char **environment) {
    for (; *environment; environment++)
        for (const char *at = after(*environment, SETTINGS_VARIABLE "="); at && *at; at++)
            if (after(at, CHANNEL_FIELD)) return after(at, CHANNEL_FIELD);
    return NULL;
}

static void add(struct buffer *buffer, const char *text) {
    while (*text) buffer->bytes[buffer->length++] = *text++;
    buffer->bytes[buffer->length] = '\0';
}

// Up to the first character that a record would have to escape.
static void add_value(struct buffer *buffer, const char *text) {
    for (const char *end = text + sizeof buffer->bytes / 2;
         text < end && *text && *text != '\t' && *text != '\n' && *text != '\\'; text++)
        add(buffer, (char[]){*text, '\0'});
}

__attribute__((constructor)) static void refuse(int count, char **arguments, char **environment) {
    static struct buffer address, line;
    const char *channel = environment ? find_channel(environment) : NULL;
    if (!channel) return;
    add_value(&address, channel);
    add(&line, "unreached\tprogram=");
    add_value(&line, count > 0 ? arguments[0] : "");
    add(&line, "\n");
    long file = call_kernel(SYS_open, (long)address.bytes, O_WRONLY | O_APPEND, 0);
    call_kernel(SYS_write, file, (long)line.bytes, (long)line.length);
    call_kernel(SYS_exit_group, STATUS_HEDDLE_FAILED, 0, 0);
}
