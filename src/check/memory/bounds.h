// Whether each lane's address is aligned and lies in the memory that it was meant for.
// The lanes that fail are reported and skip the access, so the kernel runs on.
#pragma once

#include "check/memory/spread.h"
#include "check/watch.h"

// Lanes whose accesses lie in one live buffer.
struct reach {
    struct buffer *buffer; // null if there is nothing more to check
    uint32_t lanes;
    bool contiguous; // all 32, each just after the one before
};

// Both return the lanes that pass.
uint32_t bounds_check_alignment(struct watched_block *block, const struct warp_access *access);
// Shared and local memory.
uint32_t bounds_check_window(struct watched_block *block, const struct warp_access *access,
                             const struct spread *spread, uint32_t mask);
// Takes at least one lane from `*mask`. The reach is empty if those taken were at fault.
struct reach bounds_check_global(struct watched_block *block, const struct warp_access *access,
                                 const struct spread *spread, uint32_t *mask);

// A lane outside a surface. Returns true, as it skips the access.
bool bounds_report_stray(void *context, const struct surface_stray *stray);

// Once a finding has been counted in full.
void bounds_conclude(struct finding *finding);

// A kernel's own malloc, once it has run, and its free, before it does.
void bounds_malloc(struct watched_block *block, uint32_t mask, const struct abi_site *site,
                   const union abi_lanes *sources, const union abi_lanes *results);
void bounds_free(struct watched_block *block, uint32_t mask, const struct abi_site *site,
                 const union abi_lanes *sources);

static inline const char *access_verb(const struct warp_access *access) {
    if (ptx_is_fetch(&access->site->form)) return "fetches";
    return access->kind == ACCESS_LOAD    ? "reads"
           : access->kind == ACCESS_STORE ? "writes"
                                          : "updates";
}
