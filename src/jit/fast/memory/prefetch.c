// The gangs and blocks that run next will usually want what lies just beyond each row. There are
// too many short rows for the processor to follow, and a long one crosses the ends of pages.
#include "jit/fast/gang.h"

void gang_prefetch(const struct gang *gang, LLVMValueRef start, const struct gang_value *rows) {
    enum { ROW_BYTES_AHEAD = 1024, SHORT_ROW_BYTES_AHEAD = 256 };
    const struct emitter *emitter = gang->emitter;
    const struct ssa_geometry *geometry = &gang->kernel->function->geometry;
    bool is_one_row = geometry->is_merged || geometry->block[1] * geometry->block[2] == 1;
    if (rows->stride <= 0 || rows->stride > 32 ||
        (gang->block->loop && !gang->plan->prefetches_in_loops) ||
        (gang->plan->has_hopeful_copy && !gang->sure_copy))
        return;
    int64_t ahead = is_one_row ? ROW_BYTES_AHEAD
                               : (int64_t)max_u64(SHORT_ROW_BYTES_AHEAD,
                                                  (uint64_t)rows->stride * geometry->block[0]);
    if (gang->block->loop) ahead = rows->stride * rows->span;
    for (unsigned group = 0; group < gang_groups(gang, rows->span); group++)
        for (int64_t done = 0; done < rows->stride * rows->span; done += HOST_LINE_BYTES)
            ir_prefetch(emitter,
                        ir_at(emitter, ir_index(emitter, start, rows->bases[group]), ahead + done),
                        false);
}

// The next threads' rows follow this one's, and mispredicted exits keep the processor from
// running ahead to them.
void gang_prefetch_own_row(const struct gang *gang, const struct gang_place *place) {
    enum { BYTES_AHEAD = 2048 };
    if (gang_is_scalar(gang) && ptx_has(&place->locate->form, PTX_MOD_LOAD) &&
        walks_row(place->locate))
        ir_prefetch(gang->emitter,
                    ir_at(gang->emitter,
                          ir_index(gang->emitter, place->start, place->offsets->bases[0]),
                          BYTES_AHEAD),
                    false);
}
