#include "check/shadow/uses.h"
#include "ir/windows.h"
#include "passes/unwritten.h"
#include "ptx/reach.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_ACCESS_BYTES = 32, SCATTERED_BYTES = 256 << 10, MOST_COPIES_FOLLOWED = 8 };

static const char *const use_names[] = {
    [USE_BRANCH] = "decides a branch",      [USE_ADDRESS] = "goes into an address",
    [USE_OPERAND] = "is an operand",        [USE_RESULT] = "goes into a result",
    [USE_ATOMIC] = "is updated atomically", [USE_PRINTED] = "is printed",
};

static bool any_set(const uint8_t *bytes, size_t size) {
    return bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0;
}

static bool any_computed(const uint8_t *unwritten, uint32_t size) {
    for (uint32_t i = 0; i < size; i++)
        if (unwritten_byte_is_computed(unwritten[i])) return true;
    return false;
}

static void note_origin(struct watched_block *block, struct unwritten_origin origin) {
    if (!block->origins)
        block->origins = allocate_zeroed(block->watch->threads, sizeof *block->origins);
    block->origin = block->origins[origin.thread] = origin;
}

static void describe_shuffle(const struct watched_block *block,
                             const struct unwritten_origin *origin, struct finding *finding) {
    const struct watch *watch = block->watch;
    text_format(&finding->message,
                "in %s, %s uses a value shuffled from lane %" PRIu64
                ", which does not take part: the value is undefined",
                phrase_launch(watch->checker, &watch->name).text,
                phrase_thread(&watch->name, block->index, origin->thread).text, origin->address);
    finding_note(finding, "the shuffle is among %s (0x%08x)", phrase_lanes(origin->size).text,
                 origin->size);
    text_add(&finding->help, "let every lane take part, the spare ones with a neutral value, or "
                             "ignore the result where the source lane is outside the mask");
}

static void explain_buffer(struct checker *checker, const struct unwritten_origin *origin,
                           struct finding *finding) {
    const struct buffer *buffer = origin->buffer;
    checker_lock(checker);
    for (int steps = 0; buffer->copied_from && steps < MOST_COPIES_FOLLOWED; steps++)
        buffer = buffer->copied_from;
    if (buffer != origin->buffer)
        finding_note(finding,
                     "it was copied from another allocation, where nothing had written it");
    uint64_t filled = buffer->last_fill.bytes;
    if (filled && filled < buffer->size)
        finding_locate(finding, (struct location){.stack = buffer->last_fill.stack},
                       "%s wrote only %" PRIu64 " of its %" PRIu64 " bytes here",
                       buffer->last_fill.call, filled, buffer->size);
    if (buffer->kind != MEMORY_ARRAY && filled && origin->size > 1 &&
        filled * origin->size == buffer->size)
        text_format(&finding->help,
                    "%s counts bytes, not elements: multiply %" PRIu64 " by the element's size, %u",
                    buffer->last_fill.call, filled, origin->size);
    else if (buffer->kind == MEMORY_ARRAY)
        text_format(&finding->help,
                    "%s does not clear the array: copy to all of it first; cudaMemcpy2DToArray "
                    "takes its width in bytes",
                    buffer->made_by);
    else
        text_format(&finding->help,
                    "%s does not clear memory: copy the input to it, or cudaMemset it, first",
                    buffer->made_by ? buffer->made_by : "cudaMalloc");
    checker_unlock(checker);
    finding_locate_buffer(finding, buffer);
}

static void describe_load(const struct watched_block *block, const struct unwritten_origin *origin,
                          struct finding *finding) {
    const struct watch *watch = block->watch;
    text_format(&finding->message, "in %s, %s uses %s, which was never written",
                phrase_launch(watch->checker, &watch->name).text,
                phrase_thread(&watch->name, block->index, origin->thread).text,
                watch_element(watch, origin->buffer, origin->address, origin->size).text);
    if (origin->buffer)
        explain_buffer(watch->checker, origin, finding);
    else
        text_add(&finding->help, "shared memory starts undefined in every block: write each "
                                 "element that is read, even in threads past the end of the data");
}

static void describe_division(const struct watched_block *block,
                              const struct unwritten_origin *origin, struct finding *finding) {
    const struct watch *watch = block->watch;
    text_format(&finding->message, "in %s, %s divides an integer by zero, and uses the result",
                phrase_launch(watch->checker, &watch->name).text,
                phrase_thread(&watch->name, block->index, origin->thread).text);
    text_add(&finding->help,
             "a GPU gives a meaningless value and no error: test the divisor first");
}

// The compiler itself may branch on a value that does not matter.
static void report_unset_variable(struct watched_block *block, uint32_t thread,
                                  const struct abi_site *site, enum unwritten_use use) {
    const struct watch *watch = block->watch;
    struct occurrence occurrence = {.kind = FINDING_UNINITIALIZED_READ,
                                    .severity =
                                        use == USE_BRANCH ? SEVERITY_WARNING : SEVERITY_ERROR,
                                    .count = 1};
    struct finding *finding = watch_occur(watch, &block->findings, site, occurrence);
    if (!finding) return;
    text_format(&finding->message, "in %s, %s uses a local variable that was never set",
                phrase_launch(watch->checker, &watch->name).text,
                phrase_thread(&watch->name, block->index, thread).text);
    text_add(&finding->help,
             "local variables do not start as zero: give each a value, such as float sum = 0");
    finding_locate(finding, site_location(watch, site), "the value %s here", use_names[use]);
}

// The finding points at where the bits came from. A value that another thread computed is charged
// to the block's latest origin.
static void report(struct watched_block *block, uint32_t thread, const struct abi_site *site,
                   enum unwritten_use use) {
    const struct watch *watch = block->watch;
    const struct unwritten_origin *origin =
        block->origins && block->origins[thread].site ? &block->origins[thread] : &block->origin;
    // Thrust branches on the spare slots of its shared scratch, and then discards the outcome.
    if (block->derailed || (watch->is_library_kernel && !origin->buffer)) return;
    if (use == USE_ADDRESS) block->spoilt_line = site->location.ptx_line;
    if (!origin->site) {
        if (!watch->has_clusters) report_unset_variable(block, thread, site, use);
        return;
    }
    bool shuffled = origin->site->form.opcode == PTX_OP_SHFL,
         divided = origin->site->form.opcode == PTX_OP_WATCH;
    const void *subject = shuffled         ? (const void *)watch
                          : origin->buffer ? (const void *)origin->buffer
                                           : watch_shared_variable_at(watch, origin->address);
    struct occurrence occurrence = {
        .kind = shuffled ? FINDING_WARP_SYNC : FINDING_UNINITIALIZED_READ,
        .severity = SEVERITY_ERROR,
        .count = 1,
        .subject = subject,
        .keys = {subject_key(subject)},
    };
    if (divided)
        occurrence = (struct occurrence){
            .kind = FINDING_DIVIDE_BY_ZERO, .severity = SEVERITY_WARNING, .count = 1};
    struct finding *finding = watch_occur(watch, &block->findings, origin->site, occurrence);
    if (!finding) return;
    if (site_key(site) == site_key(origin->site)) {
        finding_locate(finding, site_location(watch, site), "the value %s", use_names[use]);
    } else {
        finding_locate(finding, site_location(watch, origin->site), "%s here",
                       shuffled  ? "shuffled"
                       : divided ? "divided"
                                 : "read");
        finding_locate(finding, site_location(watch, site), "the value %s here", use_names[use]);
    }
    (shuffled  ? describe_shuffle
     : divided ? describe_division
               : describe_load)(block, origin, finding);
}

void uses_report(struct watched_block *block, uint32_t warp, uint32_t mask,
                 const struct abi_site *site, const union abi_lanes *sources) {
    FOR_EACH_LANE (lane, mask) report(block, thread_of(warp, lane), site, sources->narrow[lane]);
}

void uses_note_zero_divisor(struct watched_block *block, uint32_t warp, uint32_t mask,
                            const struct abi_site *site) {
    FOR_EACH_LANE (lane, mask)
        note_origin(block,
                    (struct unwritten_origin){.site = site, .thread = thread_of(warp, lane)});
}

void uses_note_absent_lane(struct watched_block *block, const struct warp_collective *collective,
                           uint32_t lane) {
    note_origin(block, (struct unwritten_origin){collective->sites[lane],
                                                 thread_of(collective->warp, lane), NULL,
                                                 collective->source_lanes[lane], collective->mask});
}

// cp.async reads and then writes, and its bits cross here rather than in registers.
static uint8_t *carrier_of(struct watched_block *block, const struct warp_access *access) {
    if (access->site->form.opcode != PTX_OP_CP) return access->unwritten;
    if (!block->copied_unwritten)
        block->copied_unwritten = allocate_zeroed(WARP_SIZE, WIDEST_ACCESS_BYTES);
    return block->copied_unwritten;
}

static void unload_carrier(struct watched_block *block, const struct warp_access *access) {
    if (access->site->form.opcode == PTX_OP_CP && access->kind == ACCESS_STORE)
        memset(block->copied_unwritten, 0, WARP_SIZE * WIDEST_ACCESS_BYTES);
}

// The lane has read `unwritten`, some of which is set.
static void note_read(struct watched_block *block, const struct warp_access *access, uint32_t lane,
                      struct buffer *buffer, const uint8_t *unwritten) {
    uint32_t thread = thread_of(access->warp, lane);
    uint32_t size = site_element_size(access->site, access->size), skipped = 0;
    while (!unwritten[skipped]) skipped++;
    const struct unwritten_origin *carried =
        !buffer && block->shared_origins
            ? &block->shared_origins[(access->addresses[lane] + skipped) / 4]
            : NULL;
    if (carried && carried->site)
        note_origin(block, (struct unwritten_origin){carried->site, thread, carried->buffer,
                                                     carried->address, carried->size});
    else if (!any_computed(unwritten, access->size))
        note_origin(block, (struct unwritten_origin){
                               access->site, thread, buffer,
                               access->addresses[lane] + skipped / size * size, size});
    const struct ptx_form *form = &access->site->form;
    // An exchange overwrites; a swap, `and` and `or` may be setting one field of the word.
    bool partial = memchr(unwritten, 0, access->size);
    if (access->kind == ACCESS_ATOMIC && !ptx_has(form, PTX_MOD_EXCH) && !partial)
        report(block, thread, access->site, USE_ATOMIC);
}

static void load_global(struct watched_block *block, const struct warp_access *access,
                        const struct reach *reach, uint8_t *carrier) {
    struct buffer *buffer = reach->buffer;
    if (buffer_is_excused(block->watch->checker, buffer)) return;
    FOR_EACH_LANE (lane, reach->lanes) {
        uint8_t spare[WIDEST_ACCESS_BYTES];
        uint8_t *unwritten = carrier ? carrier + lane * access->size : spare;
        uint64_t offset = access->addresses[lane] - buffer->address;
        if (!written_load(&buffer->written, offset, access->size, unwritten)) continue;
        note_read(block, access, lane, buffer, unwritten);
        // Other atomics leave the bits, so that the first to be reported is not the first to run.
        if (ptx_has(&access->site->form, PTX_MOD_EXCH))
            written_fill(&buffer->written, offset, access->size);
    }
}

static void store_global(struct watched_block *block, const struct warp_access *access,
                         const struct reach *reach, const uint8_t *carrier) {
    struct written *written = &reach->buffer->written;
    FOR_EACH_LANE (lane, reach->lanes) {
        uint64_t offset = access->addresses[lane] - reach->buffer->address;
        const uint8_t *unwritten = carrier ? carrier + lane * access->size : NULL;
        if (unwritten && (block->derailed || !any_set(unwritten, access->size))) unwritten = NULL;
        if (unwritten && any_computed(unwritten, access->size)) {
            report(block, thread_of(access->warp, lane), access->site, USE_RESULT);
            unwritten = NULL;
        }
        struct buffer *source = unwritten && block->origins
                                    ? block->origins[thread_of(access->warp, lane)].buffer
                                    : NULL;
        if (source && source != reach->buffer)
            __atomic_store_n(&reach->buffer->copied_from, source, __ATOMIC_RELAXED);
        if (unwritten)
            written_store(written, offset, access->size, unwritten);
        else
            written_fill(written, offset, access->size);
    }
}

static bool is_all_written(const struct buffer *buffer, const struct spread *spread) {
    return spread_within(spread, buffer->address, buffer->size) &&
           written_surely(&buffer->written, spread->low - buffer->address, spread->bytes);
}

void uses_access_global(struct watched_block *block, const struct warp_access *access,
                        const struct spread *spread, const struct reach *reach) {
    struct written *written = &reach->buffer->written;
    uint8_t *carrier = carrier_of(block, access);
    uint64_t first = access->addresses[0] - reach->buffer->address, all = access->size * WARP_SIZE;
    // Lanes far apart miss the cache, and had better do so together.
    if (spread->bytes > SCATTERED_BYTES && written->bits && !written->whole)
        FOR_EACH_LANE (lane, reach->lanes)
            written_prefetch(written, access->addresses[lane] - reach->buffer->address);
    if (access->kind == ACCESS_STORE) {
        if (reach->contiguous && (!carrier || !any_set(carrier, all)))
            written_fill(written, first, all);
        else
            store_global(block, access, reach, carrier);
        unload_carrier(block, access);
    } else if (written->bits && !is_all_written(reach->buffer, spread)) {
        load_global(block, access, reach, access->kind == ACCESS_LOAD ? carrier : NULL);
    }
}

// Sizes that are known to the compiler make these single moves.
#define FOR_ACCESS_SIZE(size, function, ...)                                                       \
    ((size) == 4    ? function(4, __VA_ARGS__)                                                     \
     : (size) == 8  ? function(8, __VA_ARGS__)                                                     \
     : (size) == 16 ? function(16, __VA_ARGS__)                                                    \
     : (size) == 1  ? function(1, __VA_ARGS__)                                                     \
                    : function(size, __VA_ARGS__))

// Returns the lanes that may find a bit set.
static inline __attribute__((always_inline)) uint32_t
find_unwritten(uint32_t size, const uint8_t *shadow, const uint64_t *addresses, uint32_t mask) {
    static const uint8_t zeros[WIDEST_ACCESS_BYTES];
    uint32_t found = 0;
    if (size == sizeof found && mask == ALL_LANES) {
#pragma GCC unroll 32
        for (uint32_t lane = 0, word; lane < WARP_SIZE; lane++) {
            memcpy(&word, shadow + addresses[lane], sizeof word);
            found |= word;
        }
        return found ? mask : 0;
    }
    FOR_EACH_LANE (lane, mask)
        if (memcmp(shadow + addresses[lane], zeros, size) != 0) found |= 1u << lane;
    return found;
}

static inline __attribute__((always_inline)) void scatter(uint32_t size, uint8_t *shadow,
                                                          const uint64_t *addresses, uint32_t mask,
                                                          const uint8_t *carrier) {
    FOR_EACH_LANE (lane, mask) {
        if (carrier)
            memcpy(shadow + addresses[lane], carrier + lane * size, size);
        else
            memset(shadow + addresses[lane], 0, size);
    }
}

static uint8_t *shared_shadow(struct watched_block *block) {
    if (block->shared_unwritten) return block->shared_unwritten;
    size_t size = max_u64(block->watch->shared_end, PTX_RESERVED_SHARED_BYTES);
    uint8_t *shadow = block->shared_unwritten = reallocate(NULL, 1, size);
    memset(shadow, 0, PTX_RESERVED_SHARED_BYTES);
    memset(shadow + PTX_RESERVED_SHARED_BYTES, UINT8_MAX, size - PTX_RESERVED_SHARED_BYTES);
    return shadow;
}

// Bits from global memory keep their origin on their way through shared memory.
static void carry_origins(struct watched_block *block, const struct warp_access *access,
                          uint32_t mask, const uint8_t *carrier) {
    FOR_EACH_LANE (lane, mask) {
        const struct unwritten_origin *origin = &block->origins[thread_of(access->warp, lane)];
        if (!origin->buffer || !any_set(carrier + lane * access->size, access->size)) continue;
        if (!block->shared_origins)
            block->shared_origins =
                allocate_zeroed(block->watch->shared_end / 4 + 1, sizeof *origin);
        for (uint32_t at = 0; at < access->size; at += 4)
            block->shared_origins[(access->addresses[lane] + at) / 4] = *origin;
    }
}

void uses_access_shared(struct watched_block *block, const struct warp_access *access,
                        const struct spread *spread, uint32_t mask) {
    uint8_t *shadow = shared_shadow(access->owner ? access->owner : block),
            *carrier = carrier_of(block, access);
    uint32_t size = access->size;
    if (access->kind == ACCESS_STORE) {
        FOR_ACCESS_SIZE(size, scatter, shadow, access->addresses, mask, carrier);
        if (block->origins && carrier && !access->owner)
            carry_origins(block, access, mask, carrier);
        unload_carrier(block, access);
        return;
    }
    // Testing the bytes between the lanes too is quicker than going lane by lane.
    if (spread->bytes <= 8 * WARP_SIZE && spread_within(spread, 0, block->watch->shared_end) &&
        !any_set(shadow + spread->low, spread->bytes))
        return;
    FOR_EACH_LANE (lane, FOR_ACCESS_SIZE(size, find_unwritten, shadow, access->addresses, mask)) {
        uint8_t *unwritten = shadow + access->addresses[lane];
        if (!any_set(unwritten, size)) continue;
        note_read(block, access, lane, NULL, unwritten);
        if (access->kind == ACCESS_ATOMIC)
            memset(unwritten, 0, size);
        else if (carrier)
            memcpy(carrier + lane * size, unwritten, size);
    }
}

static uint64_t local_capacity(const struct watch *watch) {
    return watch->kernel->local_bytes + (watch->kernel->has_stack ? watch->launch->stack_bytes : 0);
}

// Local memory only carries bits that came from elsewhere.
void uses_access_local(struct watched_block *block, const struct warp_access *access,
                       uint32_t mask) {
    const struct watch *watch = block->watch;
    uint32_t size = access->size;
    uint64_t capacity = local_capacity(watch);
    bool stores = access->kind == ACCESS_STORE;
    if (!block->local_unwritten) {
        if (!stores || !access->unwritten || !any_set(access->unwritten, size * WARP_SIZE)) return;
        block->local_unwritten = (uint8_t **)allocate_zeroed(watch->threads, sizeof(uint8_t *));
    }
    FOR_EACH_LANE (lane, mask) {
        uint8_t **shadow = &block->local_unwritten[thread_of(access->warp, lane)];
        uint8_t *carried = access->unwritten ? access->unwritten + lane * size : NULL;
        uint64_t address = access->addresses[lane];
        if (!*shadow && stores && carried && any_set(carried, size))
            *shadow = allocate_zeroed(1, capacity);
        if (!*shadow || address + size > capacity) continue;
        if (stores && !carried)
            memset(*shadow + address, 0, size);
        else if (carried)
            memcpy(stores ? *shadow + address : carried, stores ? carried : *shadow + address,
                   size);
    }
}

// The bytes that a format takes from its buffer of arguments, each aligned to its size.
static bool prints_unwritten(const char *format, const uint8_t *unwritten, uint64_t available) {
    uint64_t offset = 0;
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 1, '%')) {
        const char *letter = at + 1 + strspn(at + 1, "-+ #.0123456789hlzjt");
        if (!*letter || *letter == '*') break;
        bool wide = strchr("aAeEfFgGps", *letter) || strchr("lzjt", letter[-1]);
        at = letter;
        if (*letter == '%') continue;
        offset = round_up(offset, wide ? 8 : 4) + (wide ? 8 : 4);
        if (offset <= available && unwritten[offset - (wide ? 8 : 4)]) return true;
    }
    return false;
}

void uses_printf(struct watched_block *block, uint32_t warp, uint32_t mask,
                 const struct abi_site *site, const union abi_lanes *sources) {
    const struct watch *watch = block->watch;
    FOR_EACH_LANE (lane, block->local_unwritten && (site->wide_sources & 3) == 3 ? mask : 0) {
        const uint8_t *shadow = block->local_unwritten[thread_of(warp, lane)];
        uint64_t text = sources[0].wide[lane], start = sources[1].wide[lane] - window_of(PTX_LOCAL);
        const struct allocation *literal =
            shadow ? memory_find(watch->checker->memory, text) : NULL;
        if (!literal || literal->freed || start >= local_capacity(watch)) continue;
        const char *format = memory_translate(watch->checker->memory, text, 1);
        if (memchr(format, 0, literal->address + literal->size - text) &&
            prints_unwritten(format, shadow + start, local_capacity(watch) - start))
            report(block, thread_of(warp, lane), site, USE_PRINTED);
    }
}

void uses_end_block(struct watched_block *block) {
    for (uint32_t thread = 0; block->local_unwritten && thread < block->watch->threads; thread++)
        free(block->local_unwritten[thread]);
    free((void *)block->local_unwritten);
    free(block->shared_unwritten);
    free(block->copied_unwritten);
    free(block->origins);
    free(block->shared_origins);
}
