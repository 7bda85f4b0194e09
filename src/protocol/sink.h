// Carries records from CUDA processes to the command.
//
// Every CUDA process appends to one file in memory that the command owns. A record is in that file
// when sink_send returns, so a crash loses nothing. Sending is thread-safe, and survives fork,
// exec, chdir and a program that closes its descriptors.
#pragma once

#include "protocol/record.h"
#include "support/file.h"

struct sink;

// `address` is settings.channel.
struct sink *sink_open(const char *address);
// For tests: appends each record to `lines` instead.
struct sink *sink_open_text(struct text *lines);
void sink_close(struct sink *sink);

// Adds the field `pid`, sends the line and releases it. Costs a few microseconds.
void sink_send(struct sink *sink, struct text *line);
// Sends a whole line, newline included, as it is. Safe in a signal handler.
void sink_send_ready(struct sink *sink, const char *line);
// Returns once the command has dealt with all that was sent, so that what it prints comes before
// the program's next output. Gives up if the command is gone or stuck.
void sink_wait(struct sink *sink);

// The command's end.
struct channel {
    int descriptor;
    struct channel_header *header;
    struct descriptor_path address;
    uint64_t consumed;
};

// A CUDA process in sink_wait sends the command this signal, which other processes ignore by
// default.
#define CHANNEL_SIGNAL SIGURG

bool channel_create(struct channel *channel, struct error *error);
// Calls `receive` with each whole line that has arrived since the last call.
void channel_drain(struct channel *channel,
                   void (*receive)(void *context, const char *line, size_t length), void *context);
void channel_close(struct channel *channel);
