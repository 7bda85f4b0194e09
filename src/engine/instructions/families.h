// The families of instructions. Each gives a site's handler, or null for a form that it lacks.
#pragma once

#include "engine/instruction.h"
#include "engine/instructions/levels.h"

instruction_handler *print_handler_for(const struct abi_site *site);
instruction_handler *heap_handler_for(const struct abi_site *site);
instruction_handler *collective_handler_for(const struct abi_site *site);
instruction_handler *mbarrier_handler_for(const struct abi_site *site);
instruction_handler *copy_handler_for(const struct abi_site *site);
instruction_handler *tensor_handler_for(const struct abi_site *site);
instruction_handler *warpgroup_handler_for(const struct abi_site *site, void *notes);
instruction_handler *sparse_handler_for(const struct abi_site *site);
instruction_handler *texture_handler_for(const struct abi_site *site, void *notes);
instruction_handler *surface_handler_for(const struct abi_site *site, void *notes);
instruction_handler *multiply_handler_for(const struct abi_site *site, void *notes);
typedef instruction_handler *handler_finder(const struct abi_site *site, void *notes);
handler_finder AT_EACH_LEVEL(fragment_handler_for);

// For instructions that are complete when they are issued, such as a wait for a copy.
instruction_handler run_nothing;

#define FITS_SITE_NOTES(type) _Static_assert(sizeof(type) <= SITE_NOTES_BYTES, "notes too long")

// The first source after `index` that begins an operand as written, or the number of sources.
static inline unsigned site_next_operand(const struct abi_site *site, unsigned index) {
    uint64_t later = site->group_starts >> index >> 1;
    return later ? index + 1 + (unsigned)__builtin_ctzll(later) : site->source_count;
}

// Like call_peek and call_poke, but a bad address ends the launch.
void call_peek_or_fault(const struct warp_call *call, unsigned lane, enum ptx_space space,
                        uint64_t address, size_t size, void *data);
void call_poke_or_fault(const struct warp_call *call, unsigned lane, enum ptx_space space,
                        uint64_t address, size_t size, const void *data);
// Where the host may touch a range of global or shared memory directly. Null if it is anything
// else, or if an observer must see each access.
uint8_t *call_unobserved_range(const struct warp_call *call, enum ptx_space space, uint64_t address,
                               uint64_t size);
void call_require_alignment(const struct warp_call *call, unsigned lane, uint64_t address,
                            unsigned alignment);
void call_addresses(const struct warp_call *call, unsigned source, uint64_t addresses[WARP_SIZE]);

// The .add, .min and so on of an integer reduction; PTX_MOD_NONE for any other form.
enum ptx_modifier integer_operation_of(const struct ptx_form *form);
uint64_t integer_combine(enum ptx_modifier operation, enum ptx_type type, uint64_t old,
                         uint64_t value);
// Does that to 4 or 8 bytes that other workers may be updating too.
void integer_combine_atomically(const struct ptx_form *form, void *place, uint64_t value);
