#include "passes/ssa/passes.h"

const struct ssa_pass ssa_passes[] = {
    {"simplify", ssa_simplify},
    {"merge", ssa_merge_blocks},
    {"cancel", ssa_cancel_terms},
    {"interchange", ssa_interchange_loops},
    {"induction", ssa_share_inductions},
    {"checks", ssa_remove_checks},
    {"simplify-again", ssa_simplify},
    {"split", ssa_split_regions}, // before any two accesses share a `locate`
    {"locate", ssa_locate_accesses},
    {"promote", ssa_promote_places},
    {"combine", ssa_combine_accesses},
    {"unobserved", ssa_mark_unobserved},
    {"regions", ssa_part_regions},
    {0},
};
