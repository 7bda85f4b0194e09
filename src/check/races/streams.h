// Races between pieces of work (launches, copies and memsets) in streams that nothing orders.
//
// Each buffer remembers the footprints of its latest work. Work is compared, when it ends, with
// what ended before it, by the program's order and not by what happened to overlap in time.
#pragma once

#include "check/checker.h"
#include "check/findings/phrases.h"

// Of a more scattered footprint, only the start is kept.
enum { FOOTPRINT_SPANS = 1 << 14 };

// What one piece of work did to one buffer.
struct footprint {
    uint32_t stream;
    uint64_t position;
    uint64_t launches_before; // that had ended, in any stream

    const char *call;          // of a copy or a memset
    struct launch_name launch; // only the stack is set for those
    struct location line;      // where a kernel writes
    bool unpromised;           // an upload whose call a GPU need not keep waiting
    bool host_raced;           // which has been reported
    bool listens;              // a kernel that polls or uses an atomic's result
    uint64_t digest;           // of the values written; zero if unknown
    uint32_t element_size;
    struct spans touched[CLASS_COUNT]; // offsets
};

struct visit_list {
    struct buffer_visit {
        struct buffer *buffer;
        struct footprint *footprint;
    } * items;
    size_t count, capacity;
};

// Takes over the footprints of one piece of work, and reports its races. With the lock held.
void streams_add(struct checker *checker, const struct work_order *order,
                 struct visit_list *visits);
// Reports work on the buffer that its free, itself work in a stream, does not wait for.
void streams_check_free(struct checker *checker, const struct work_order *order,
                        const struct buffer *buffer, struct location where);
void streams_forget(struct buffer *buffer);
struct phrase phrase_work(struct checker *checker, const struct footprint *footprint);
