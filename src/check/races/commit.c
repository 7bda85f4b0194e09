#include "check/races/commit.h"
#include "check/memory/aliases.h"
#include "check/memory/output.h"

#include <stdlib.h>

enum {
    MOST_LOGGED_BYTES = 2 << 20,
    // A block may log this much whatever the others have, or long blocks would never overlap.
    OWN_LOG_BYTES = 4 << 20,
    LOG_STEP_BYTES = 16 << 10,
};

// In a log, the addresses and any stored bytes follow it.
struct entry {
    struct buffer *buffer;
    struct stamped_access access;
};

void commit_begin(struct watch *watch) {
    pthread_mutex_init(&watch->commits.lock, NULL);
    pthread_cond_init(&watch->commits.changed, NULL);
    watch->commits.last_block = UINT64_MAX;
}

static void apply(struct watch *watch, struct buffer *buffer, struct stamped_access *access) {
    struct usage *usage = watch_usage(watch, buffer);
    access->region = usage->region;
    uint32_t site = stamp_site(&watch->layout, access->stamp);
    if (!usage->first_site) usage->first_site = &watch->sites[site];
    if (watch->facts[site].read_only) aliases_note_read_only(usage, &watch->sites[site], access);
    if (class_writes(access->class)) output_note_store(watch, usage, access);
    history_record(&watch->history, access);
}

static size_t stored_bytes(const struct stamped_access *access) {
    return access->stored ? (size_t)access->size * WARP_SIZE : 0;
}

// Logs are charged in steps, so that workers seldom touch the common count.
static uint64_t charge_for(const struct text *log) {
    return log->length / LOG_STEP_BYTES * LOG_STEP_BYTES;
}

static void drop_log(struct watched_block *block) {
    if (charge_for(&block->log)) block->watch->commits.logged_bytes -= charge_for(&block->log);
    text_release(&block->log);
}

// Contiguous lanes need only the first.
static size_t address_bytes(const struct stamped_access *access) {
    return (access->contiguous ? 1 : WARP_SIZE) * sizeof *access->addresses;
}

static void replay(struct watched_block *block) {
    for (char *at = block->log.bytes; at && at < block->log.bytes + block->log.length;) {
        struct entry *entry = (void *)at;
        struct stamped_access *access = &entry->access;
        uint64_t row[WARP_SIZE];
        access->addresses = (const void *)(entry + 1);
        if (access->contiguous) {
            for (uint64_t lane = 0, address = *access->addresses; lane < WARP_SIZE;
                 lane++, address += access->size)
                row[lane] = address;
            access->addresses = row;
        }
        at += sizeof *entry + address_bytes(access);
        if (access->stored) access->stored = (const uint8_t *)at;
        at += stored_bytes(access);
        apply(block->watch, entry->buffer, access);
    }
    drop_log(block);
}

static bool is_given_up(const struct watched_block *block) {
    return block->index > block->watch->commits.last_block;
}

static bool logs_are_long(const struct watch *watch) {
    return watch->commits.logged_bytes > MOST_LOGGED_BYTES;
}

// With the lock held.
static void await(const struct watched_block *block, bool needs_turn) {
    struct watch *watch = block->watch;
    while (watch->commits.turn != block->index && !is_given_up(block) &&
           (needs_turn || logs_are_long(watch)))
        pthread_cond_wait(&watch->commits.changed, &watch->commits.lock);
}

static void log_access(struct watched_block *block, struct buffer *buffer,
                       const struct stamped_access *access) {
    uint64_t charged = charge_for(&block->log);
    text_append(&block->log, &(struct entry){buffer, *access}, sizeof(struct entry));
    text_append(&block->log, access->addresses, address_bytes(access));
    if (access->stored) text_append(&block->log, access->stored, stored_bytes(access));
    if (charge_for(&block->log) != charged)
        block->watch->commits.logged_bytes += charge_for(&block->log) - charged;
}

void commit_access(struct watched_block *block, struct buffer *buffer,
                   struct stamped_access *access) {
    struct watch *watch = block->watch;
    if (!block->has_turn) {
        if (access->view.details || block->log.length > OWN_LOG_BYTES) {
            pthread_mutex_lock(&watch->commits.lock);
            await(block, access->view.details);
            pthread_mutex_unlock(&watch->commits.lock);
        }
        if (is_given_up(block)) return;
        if (watch->commits.turn != block->index) {
            log_access(block, buffer, access);
            return;
        }
        block->has_turn = true;
        replay(block);
    }
    apply(watch, buffer, access);
}

static void retire(struct watched_block *block) {
    if (block->watch->serial || !is_given_up(block)) {
        replay(block);
        findings_merge(&block->watch->findings, &block->findings);
    }
    drop_log(block);
    findings_release(&block->findings);
    free(block);
}

// What a finished block holds beyond the charge for its log.
static uint64_t waiting_charge(const struct watched_block *block) {
    return sizeof *block + block->log.length % LOG_STEP_BYTES;
}

static void enlist(struct watch *watch, struct watched_block *block) {
    struct watched_block *last = watch->commits.finished ? watch->commits.last_finished : NULL;
    struct watched_block **place =
        last && last->index < block->index ? &last->next_finished : &watch->commits.finished;
    while (*place && (*place)->index < block->index) place = &(*place)->next_finished;
    block->next_finished = *place;
    *place = block;
    if (!block->next_finished) watch->commits.last_finished = block;
    watch->commits.logged_bytes += waiting_charge(block);
}

// With the lock held. One worker at a time commits the finished blocks whose turn has come.
static void drain(struct watch *watch) {
    if (watch->commits.draining) return;
    watch->commits.draining = true;
    while (watch->commits.finished && watch->commits.finished->index == watch->commits.turn) {
        struct watched_block *block = watch->commits.finished;
        watch->commits.finished = block->next_finished;
        watch->commits.logged_bytes -= waiting_charge(block);
        pthread_mutex_unlock(&watch->commits.lock);
        retire(block);
        pthread_mutex_lock(&watch->commits.lock);
        watch->commits.turn++;
        pthread_cond_broadcast(&watch->commits.changed);
    }
    watch->commits.draining = false;
}

void commit_block(struct watched_block *block) {
    struct watch *watch = block->watch;
    if (watch->serial) {
        retire(block);
        return;
    }
    pthread_mutex_lock(&watch->commits.lock);
    await(block, false);
    enlist(watch, block);
    drain(watch);
    pthread_mutex_unlock(&watch->commits.lock);
}

void commit_stop(void *context, uint64_t block_index) {
    struct watch *watch = context;
    pthread_mutex_lock(&watch->commits.lock);
    watch->commits.last_block = min_u64(watch->commits.last_block, block_index);
    pthread_cond_broadcast(&watch->commits.changed);
    pthread_mutex_unlock(&watch->commits.lock);
}

void commit_end(struct watch *watch) {
    for (struct watched_block *block = watch->commits.finished, *next; block; block = next) {
        next = block->next_finished;
        retire(block);
    }
    pthread_cond_destroy(&watch->commits.changed);
    pthread_mutex_destroy(&watch->commits.lock);
}
