#include "check/memory/bounds.h"
#include "ptx/reach.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum { NULL_REGION_BYTES = 16 << 20, HOST_PAGE_BYTES = 4096 };
// How far a 32-bit index of the widest elements can lead.
#define INDEX_REACH (UINT64_C(1) << 36)

// One lane's bad access.
struct misstep {
    struct watched_block *block;
    const struct warp_access *access;
    uint32_t thread;
    uint64_t address;
};

static struct misstep misstep_of(struct watched_block *block, const struct warp_access *access,
                                 uint32_t lane) {
    return (struct misstep){block, access, thread_of(access->warp, lane), access->addresses[lane]};
}

// Returns a new finding whose message has been begun, or null.
static struct finding *occur(const struct misstep *misstep, enum finding_kind kind,
                             const void *subject, int64_t index, uint64_t thread_key) {
    const struct watch *watch = misstep->block->watch;
    struct occurrence occurrence = {
        .kind = kind,
        .severity = SEVERITY_ERROR,
        .count = 1,
        .subject = subject,
        .index = index < 0 ? 0 : (uint64_t)index,
        .keys = {subject ? finding_key(KEY_SUBJECT, (uintptr_t)subject + (index < 0)) : 0,
                 thread_key},
    };
    const struct abi_site *site = misstep->access->site;
    if (misstep->block->spoilt_line && misstep->block->spoilt_line == site->location.ptx_line)
        return NULL;
    struct finding *finding = watch_occur(watch, &misstep->block->findings, site, occurrence);
    if (!finding) return NULL;
    finding_locate(finding, site_location(watch, site), "%s", "");
    finding_note(finding, "first in %s",
                 phrase_thread(&watch->name, misstep->block->index, misstep->thread).text);
    text_format(&finding->message, "%s %s ", phrase_launch(watch->checker, &watch->name).text,
                access_verb(misstep->access));
    return finding;
}

static void report_misaligned(const struct misstep *misstep) {
    const struct watch *watch = misstep->block->watch;
    const struct warp_access *access = misstep->access;
    struct buffer *buffer =
        access->space == PTX_SHARED || access->space == PTX_LOCAL
            ? NULL
            : buffer_near(watch->checker, watch->launch->services, misstep->address);
    if (buffer) buffer->excused = true;
    misstep->block->derailed |= access->space == PTX_SHARED;
    struct finding *finding = occur(misstep, FINDING_MISALIGNED, buffer, 0, 0);
    if (!finding) return;
    uint64_t excess = misstep->address % access->size;
    text_format(&finding->message,
                "%u bytes at an address %" PRIu64 " byte%s past a multiple of %u", access->size,
                excess, plural(excess), access->size);
    text_format(&finding->help,
                "an access must be aligned to its size: pad the offset to a multiple of %u bytes, "
                "or use a narrower type",
                access->size);
    if (!buffer) return;
    finding_note(finding, "the address is at offset %" PRId64 " of %s",
                 (int64_t)(misstep->address - buffer->address),
                 watch_buffer_name(watch, buffer).text);
    finding_locate_buffer(finding, buffer);
}

// Null, wild and freed pointers have worse faults than their alignment.
static bool is_near_live_memory(const struct watched_block *block, const struct warp_access *access,
                                uint32_t lane) {
    if (access->space == PTX_SHARED || access->space == PTX_LOCAL) return true;
    const struct buffer *buffer =
        buffer_near(block->watch->checker, block->watch->launch->services, access->addresses[lane]);
    return buffer && !buffer->freed;
}

uint32_t bounds_check_alignment(struct watched_block *block, const struct warp_access *access) {
    uint32_t mask = access->mask;
    FOR_EACH_LANE (lane, access->mask) {
        if (!(access->addresses[lane] & (access->size - 1))) continue;
        if (!is_near_live_memory(block, access, lane)) continue;
        struct misstep misstep = misstep_of(block, access, lane);
        report_misaligned(&misstep);
        mask &= ~(1u << lane);
    }
    return mask;
}

// What an access strayed from.
struct extent {
    const void *subject;
    uint64_t start, size;
};

static void suggest_from_distance(struct finding *finding, int64_t index, uint64_t count) {
    if (index <= -(INT64_C(1) << 24))
        text_add(&finding->help, "an index this far below zero is usually an int that overflowed: "
                                 "compute it in size_t");
    else if (index < 0)
        text_add(&finding->help, "the index is negative: guard the threads at the lower edge");
    else if (index > UINT32_MAX - (INT64_C(1) << 24) && index <= UINT32_MAX &&
             (uint64_t)index > 2 * count)
        text_format(&finding->help,
                    "the index is %" PRId64 " wrapped round in unsigned arithmetic: guard the "
                    "threads at the lower edge",
                    index - UINT32_MAX - 1);
}

// Returns a new finding, which still needs a remedy if `help` is empty, or null.
static struct finding *report_outside(const struct misstep *misstep, struct extent extent,
                                      const struct buffer *buffer) {
    const struct watch *watch = misstep->block->watch;
    uint32_t size = watch_element_size(watch, buffer, misstep->access->size);
    int64_t offset = (int64_t)(misstep->address - extent.start);
    // A shared address has 32 bits.
    if (!buffer) offset = offset == (uint32_t)offset ? (int32_t)offset : offset;
    int64_t index = offset / size;
    // The same thread at the same index of another array is the same missing guard.
    bool first_outside = offset < 0 ? index == -1 : (uint64_t)index == extent.size / size;
    uint64_t thread_key =
        first_outside ? finding_key(KEY_THREAD, (uint64_t)index << 10 | misstep->thread) : 0;
    struct finding *finding =
        occur(misstep, FINDING_OUT_OF_BOUNDS, extent.subject, offset < 0 ? -1 : index, thread_key);
    if (!finding) return NULL;

    struct phrase name = buffer           ? watch_buffer_name(watch, buffer)
                         : extent.subject ? watch_variable_name(watch, extent.subject)
                         : misstep->access->space == PTX_SHARED
                             ? phrase_format("the block's shared memory")
                             : phrase_format("the thread's local memory");
    if (offset % size == 0 && extent.size % size == 0)
        text_format(&finding->message, "element %" PRId64 " of %s, which has %" PRIu64 " element%s",
                    index, name.text, extent.size / size, plural(extent.size / size));
    else
        text_format(&finding->message,
                    "%u byte%s at offset %" PRId64 " of %s, which has %" PRIu64 " byte%s", size,
                    plural(size), offset, name.text, extent.size, plural(extent.size));
    uint64_t distance = offset < 0 ? -(uint64_t)offset : (uint64_t)offset + size - extent.size;
    finding_note(finding, "the %u-byte access at offset %" PRId64 " %s %" PRIu64 " byte%s %s", size,
                 offset, offset < 0 ? "starts" : "ends", distance, plural(distance),
                 offset < 0 ? "before the start" : "past the end");
    suggest_from_distance(finding, index, extent.size / size);
    return finding;
}

static void report_outside_window(const struct misstep *misstep, struct extent extent) {
    const struct watch *watch = misstep->block->watch;
    misstep->block->derailed |= misstep->access->kind != ACCESS_LOAD;
    struct finding *finding = report_outside(misstep, extent, NULL);
    if (!finding || finding->help.length) return;
    const struct abi_variable *variable = extent.subject;
    uint32_t bytes = watch->launch->dynamic_shared_bytes;
    if (!variable || variable->space != PTX_SHARED || variable->size)
        text_add(&finding->help, "check the index against the array's size");
    else if (!bytes)
        text_add(&finding->help, "an extern __shared__ array gets its bytes from the launch: "
                                 "<<<grid, block, bytes>>>");
    else
        text_format(&finding->help,
                    "the launch asks for %u bytes of dynamic shared memory; its third parameter "
                    "counts bytes, not elements",
                    bytes);
}

static uint32_t lanes_within(const struct warp_access *access, const struct spread *spread,
                             uint32_t mask, uint64_t start, uint64_t size) {
    if (spread_within(spread, start, size)) return mask;
    if (size < access->size) return 0;
    uint64_t last = size - access->size;
    uint32_t within = 0;
    FOR_EACH_LANE (lane, mask)
        within |= (uint32_t)(access->addresses[lane] - start <= last) << lane;
    return within;
}

static struct extent extent_of(const struct watch *watch, const struct abi_variable *variable) {
    return (struct extent){variable, variable->address, watch_variable_size(watch, variable)};
}

// For an address of unknown origin: the last variable that starts at or before it.
static struct extent shared_extent_near(const struct watch *watch, uint64_t address) {
    const struct abi_variable *variables = ABI_TABLE(watch->kernel, struct abi_variable, variables);
    const struct abi_variable *nearest = NULL;
    for (uint32_t i = 0; i < watch->kernel->variables.count; i++)
        if (variables[i].space == PTX_SHARED && variables[i].address <= address &&
            (!nearest || variables[i].address > nearest->address))
            nearest = &variables[i];
    if (nearest) return extent_of(watch, nearest);
    // Cooperative groups keep their scratch in the reserved part.
    return (struct extent){NULL, 0,
                           address < PTX_RESERVED_SHARED_BYTES ? PTX_RESERVED_SHARED_BYTES
                                                               : watch->shared_end};
}

static struct extent window_extent(const struct watch *watch, const struct warp_access *access,
                                   uint64_t address) {
    const struct abi_kernel *kernel = watch->kernel;
    if (access->site->variable >= 0) {
        const struct abi_variable *variable =
            &ABI_TABLE(kernel, struct abi_variable, variables)[access->site->variable];
        if (variable->space == access->space) return extent_of(watch, variable);
    }
    if (access->space == PTX_SHARED) return shared_extent_near(watch, address);
    // The engine knows how far the stack may grow.
    return (struct extent){NULL, 0, kernel->has_stack ? INT32_MAX : kernel->local_bytes};
}

uint32_t bounds_check_window(struct watched_block *block, const struct warp_access *access,
                             const struct spread *spread, uint32_t mask) {
    uint32_t allowed = 0;
    while (mask) {
        uint32_t first = (uint32_t)__builtin_ctz(mask);
        struct extent extent = window_extent(block->watch, access, access->addresses[first]);
        uint32_t within = lanes_within(access, spread, mask, extent.start, extent.size);
        if (!(within >> first & 1)) {
            struct misstep misstep = misstep_of(block, access, first);
            report_outside_window(&misstep, extent);
        }
        allowed |= within;
        mask &= ~(within | 1u << first);
    }
    return allowed;
}

static const char one_past_help[] =
    "that is one past the last: look for <= where < is meant, or a neighbour taken at the edge";

// These remedies stand only if later accesses stray no further: see bounds_conclude.
static void suggest_guard(struct finding *finding, uint64_t index, uint64_t count,
                          uint64_t threads) {
    finding->elements = count;
    finding->threads = threads;
    if (index < threads && count < threads) {
        text_format(&finding->help,
                    "the launch has %" PRIu64 " threads for %" PRIu64
                    " elements: guard the access with if (i < n)",
                    threads, count);
        finding->explained =
            threads + threads / 4; // a second dimension's spare threads reach further
    } else {
        text_add(&finding->help, one_past_help);
        finding->explained = count;
    }
}

void bounds_conclude(struct finding *finding) {
    if (finding->kind != FINDING_OUT_OF_BOUNDS || !finding->explained) return;
    const char *help = NULL;
    if (finding->count > 1)
        finding_note(finding, "the farthest access is to element %" PRIu64, finding->farthest);
    if (finding->bytes_as_elements && finding->farthest + 1 >= finding->bytes_as_elements &&
        finding->farthest <= finding->explained)
        help = text_string(&finding->bytes_help);
    else if (finding->farthest == finding->elements && finding->threads > finding->elements + 1)
        help = one_past_help; // the other spare threads are held back, so there is a guard
    else if (finding->farthest > finding->explained)
        help = "check the index against the allocation's size: look for a missing guard, or for x "
               "and y or width and height exchanged";
    if (!help) return;
    text_release(&finding->help);
    text_add(&finding->help, help);
}

static void suggest_from_launch(const struct misstep *misstep, const struct buffer *buffer,
                                struct finding *finding) {
    const struct launch_name *launch = &misstep->block->watch->name;
    uint64_t size = watch_element_size(misstep->block->watch, buffer, misstep->access->size),
             count = buffer->size / size;
    uint64_t index = (misstep->address - buffer->address) / size;
    uint64_t per_block = extent_count(launch->block),
             threads = extent_count(launch->grid) * per_block;
    if (buffer->allocation && buffer->allocation->pitch)
        text_format(&finding->help,
                    "the pitch, %" PRIu64 ", counts bytes, not elements: a row starts at "
                    "(char *)base + row * pitch",
                    buffer->allocation->pitch);
    else
        suggest_guard(finding, index, count, threads);
    bool fits_bytes = size > 1 && buffer->size <= threads && buffer->size + per_block > threads &&
                      count + per_block <= threads;
    if (!finding->explained || !fits_bytes || !location_is_set(&buffer->made)) return;
    finding->bytes_as_elements = buffer->size;
    text_format(&finding->bytes_help,
                "%s takes bytes: for %" PRIu64 " elements, multiply by their size, %" PRIu64,
                buffer->made_by, buffer->size, size);
}

static void report_outside_buffer(const struct misstep *misstep, struct buffer *buffer) {
    if (misstep->access->kind != ACCESS_LOAD) buffer->excused = true;
    struct finding *finding =
        report_outside(misstep, (struct extent){buffer, buffer->address, buffer->size}, buffer);
    if (!finding) return;
    if (ptx_is_fetch(&misstep->access->site->form))
        text_add(&finding->help, "the texture is larger than its memory: check the size, or the "
                                 "pitch and the height, in its cudaResourceDesc");
    if (!finding->help.length && misstep->block->watch->signature->language == LANGUAGE_TRITON)
        text_add(&finding->help, "check the mask of the load or store, such as mask=offsets < n");
    if (!finding->help.length) suggest_from_launch(misstep, buffer, finding);
    finding_locate_buffer(finding, buffer);
}

static void report_freed(const struct misstep *misstep, struct buffer *buffer) {
    struct finding *finding = occur(misstep, FINDING_USE_AFTER_FREE, buffer, 0, 0);
    if (!finding) return;
    if (ptx_is_fetch(&misstep->access->site->form)) text_add(&finding->message, "from ");
    finding_describe_freed(finding, watch_buffer_name(misstep->block->watch, buffer), buffer);
}

static void describe_stray(const struct surface_stray *stray, struct finding *finding) {
    const int32_t *at = stray->position;
    const uint32_t *extent = stray->extent;
    bool deep = at[2] || extent[2] > 1, tall = deep || at[1] || extent[1] > 1;
    text_format(&finding->message, "%u byte%s at x = %d", stray->size, plural(stray->size), at[0]);
    if (tall) text_format(&finding->message, ", y = %d", at[1]);
    if (deep) text_format(&finding->message, ", z = %d", at[2]);
    text_format(&finding->message, ", outside a surface of %u bytes", extent[0]);
    if (tall) text_format(&finding->message, " by %u", extent[1]);
    if (deep) text_format(&finding->message, " by %u", extent[2]);
    text_format(&finding->help,
                "guard the access, or pass cudaBoundaryModeZero or cudaBoundaryModeClamp; x counts "
                "bytes, %u to a texel",
                stray->texel_bytes);
}

bool bounds_report_stray(void *context, const struct surface_stray *stray) {
    struct watched_block *block = context;
    enum ptx_opcode opcode = stray->site->form.opcode;
    struct warp_access access = {.site = stray->site, .kind = surface_access_kind(opcode)};
    struct misstep misstep = {block, &access, thread_of(stray->warp, stray->lane), stray->address};
    struct buffer *buffer = buffer_near(block->watch->checker, NULL, stray->address);
    if (buffer && access.kind != ACCESS_LOAD) buffer->excused = true;
    struct finding *finding = occur(&misstep, FINDING_OUT_OF_BOUNDS, buffer, 0, 0);
    if (finding) describe_stray(stray, finding);
    if (finding && buffer) finding_locate_buffer(finding, buffer);
    return true;
}

static bool is_mapped_on_host(uint64_t address) {
    unsigned char resident;
    return mincore((void *)(address & -(uint64_t)HOST_PAGE_BYTES), 1, &resident) == 0;
}

static void report_pointer(const struct misstep *misstep) {
    const struct abi_site *site = misstep->access->site;
    uint64_t argument_key =
        site->argument >= 0 ? finding_key(KEY_THREAD, (uint64_t)site->argument) : 0;
    struct finding *finding = occur(misstep, FINDING_INVALID_POINTER, NULL, 0, argument_key);
    if (!finding) return;
    if (misstep->address < NULL_REGION_BYTES && !is_mapped_on_host(misstep->address)) {
        text_format(&finding->message, "through a null pointer, at offset %" PRIu64,
                    misstep->address);
        text_add(&finding->help, "allocate the memory first, and check what cudaMalloc returns");
    } else if (is_mapped_on_host(misstep->address)) {
        text_add(&finding->message, "the host's memory, which a kernel cannot reach");
        text_add(&finding->help, "pass a pointer from cudaMalloc or cudaMallocManaged; pointers "
                                 "inside a struct need their own device copies");
    } else {
        text_add(&finding->message, "through a pointer to no allocation");
        text_add(&finding->help, "check that the pointer was set, and comes from cudaMalloc");
    }
}

// An address far from every allocation may still be an argument with a wild index.
static struct buffer *argument_within_reach(const struct watch *watch, uint64_t address) {
    FOR_EACH_ITEM (argument, &watch->arguments)
        if (address - argument->buffer->address + INDEX_REACH < 2 * INDEX_REACH)
            return is_mapped_on_host(address) ? NULL : argument->buffer;
    return NULL;
}

static struct buffer *find_buffer(struct watched_block *block, uint64_t address) {
    struct buffer **recent = block->recent_buffers;
    for (size_t i = 0; i < COUNT_OF(block->recent_buffers) && recent[i]; i++)
        if (buffer_holds(recent[i], address, 1) && !recent[i]->freed) return recent[i];
    const struct watch *watch = block->watch;
    struct buffer *buffer = buffer_near(watch->checker, watch->launch->services, address);
    if (!buffer) return argument_within_reach(watch, address);
    memmove((void *)(recent + 1), (void *)recent, sizeof block->recent_buffers - sizeof *recent);
    return *recent = buffer;
}

static struct buffer *intended_buffer(struct watched_block *block, const struct site_facts *facts,
                                      uint64_t address) {
    if (facts->home && (facts->from_start || buffer_holds(facts->home, address, 1)))
        return facts->home;
    // A pointer that the host has offset may lead out of one allocation and into its own.
    struct buffer *found = find_buffer(block, address);
    bool inside = found && !found->freed && buffer_holds(found, address, 1);
    return inside || !facts->home ? found : facts->home;
}

// Pools and mapped ranges have access rights of their own.
static bool is_reachable(const struct watch *watch, const struct buffer *buffer) {
    const struct allocation *allocation = buffer->allocation;
    return !allocation || watch->reachable_devices >> allocation->device & 1 ||
           allocation->kind != MEMORY_DEVICE || allocation->owner || allocation->is_reservation;
}

static void report_other_device(const struct misstep *misstep, struct buffer *buffer) {
    struct finding *finding = occur(misstep, FINDING_INVALID_POINTER, buffer, 0, 0);
    if (!finding) return;
    uint32_t device = buffer->allocation->device;
    text_format(&finding->message, "%s, which is memory of device %u",
                watch_buffer_name(misstep->block->watch, buffer).text, device);
    text_format(&finding->help,
                "call cudaSetDevice(%u) before the launch, or cudaDeviceEnablePeerAccess(%u, 0)",
                device, device);
    finding_locate_buffer(finding, buffer);
}

// An atomic on a byte or a half works on the word around it, which may pass the buffer's end.
static bool is_narrow_atomic(const struct watch *watch, const struct warp_access *access,
                             const struct buffer *buffer, uint64_t address) {
    return buffer->size % 4 && access->size == 4 && watch->swaps_words &&
           buffer_holds(buffer, address, 1) && !buffer_holds(buffer, address, 4) &&
           (access->kind == ACCESS_LOAD || ptx_has(&access->site->form, PTX_MOD_CAS));
}

struct reach bounds_check_global(struct watched_block *block, const struct warp_access *access,
                                 const struct spread *spread, uint32_t *mask) {
    const struct watch *watch = block->watch;
    uint32_t first = (uint32_t)__builtin_ctz(*mask);
    struct misstep misstep = misstep_of(block, access, first);
    struct buffer *buffer =
        intended_buffer(block, &watch->facts[site_number(watch, access->site)], misstep.address);
    if (buffer && !is_reachable(watch, buffer)) {
        report_other_device(&misstep, buffer);
        *mask &= *mask - 1;
        return (struct reach){0};
    }
    if (buffer && !buffer->freed && is_narrow_atomic(watch, access, buffer, misstep.address)) {
        *mask &= *mask - 1;
        return (struct reach){NULL, 1U << first, false};
    }
    if (buffer && !buffer->freed && buffer_holds(buffer, misstep.address, access->size)) {
        struct reach reach = {
            buffer, lanes_within(access, spread, *mask, buffer->address, buffer->size), false};
        reach.contiguous = reach.lanes == ALL_LANES && spread->contiguous;
        *mask &= ~reach.lanes;
        return reach;
    }
    if (!buffer)
        report_pointer(&misstep);
    else if (buffer->freed)
        report_freed(&misstep, buffer);
    else
        report_outside_buffer(&misstep, buffer);
    *mask &= *mask - 1;
    return (struct reach){0};
}

void bounds_malloc(struct watched_block *block, uint32_t mask, const struct abi_site *site,
                   const union abi_lanes *sources, const union abi_lanes *results) {
    struct checker *checker = block->watch->checker;
    struct location where = checker_keep_location(checker, site_location(block->watch, site));
    FOR_EACH_LANE (lane, site->result_count ? mask : 0) {
        uint64_t size = site->wide_sources & 1 ? sources->wide[lane] : sources->narrow[lane];
        if (results->wide[lane])
            buffer_add_to_heap(checker, results->wide[lane], size)->made = where;
    }
}

void bounds_free(struct watched_block *block, uint32_t mask, const struct abi_site *site,
                 const union abi_lanes *sources) {
    const struct watch *watch = block->watch;
    struct location where = checker_keep_location(watch->checker, site_location(watch, site));
    FOR_EACH_LANE (lane, mask) {
        uint64_t address = sources->wide[lane];
        struct buffer *buffer = buffer_near(watch->checker, watch->launch->services, address);
        // The engine ends the launch at any other pointer.
        if (buffer && !buffer->allocation && !buffer->freed && buffer->address == address)
            buffer_free(watch->checker, buffer, where);
    }
}
