// Tells the command how a launch ran, for `heddle run --explain`.
#include "runtime/launch/launch.h"

#include "engine/account.h"
#include "runtime/runtime.h"

static void add_cause(struct text *line, const struct abi_kernel *kernel, const char *kind,
                      const struct abi_location *location, const char *instruction,
                      uint64_t count) {
    record_add(line, "file", abi_string(kernel, location->file));
    record_add_number(line, "line", location->line);
    record_add_number(line, "ptx_line", location->ptx_line);
    record_add(line, "instruction", instruction);
    record_add_number(line, "count", count);
    record_add(line, "cause", kind); // ends the group
}

void launch_send_account(const struct launch_operation *operation,
                         const struct launch_account *account, uint64_t elapsed_ns) {
    static const char *const causes[] = {"hand-over", "engine-access", "engine-instruction"};
    static const char *const remarks[] = {"scattered-access", "ragged-loop",
                                          "overlapping-arguments"};
    const struct launch *launch = &operation->launch;
    const struct abi_kernel *fast = account->fast;
    struct text line = {0};
    record_begin(&line, "explanation");
    record_add(&line, "kernel", launch->kernel);
    record_add_shape(&line, "block", launch->block);
    record_add(&line, "why_general", account->why_general);
    record_add_number(&line, "run_ns", elapsed_ns - min_u64(account->compile_ns, elapsed_ns));
    record_add_number(&line, "fast_blocks", account->fast_blocks);
    record_add_number(&line, "general_blocks", account->general_blocks);
    record_add_number(&line, "fell_back", account->totals[CAUSE_HAND_OVER]);
    record_add_number(&line, "engine_accesses", account->totals[CAUSE_ACCESS]);
    record_add_number(&line, "engine_instructions", account->totals[CAUSE_INSTRUCTION]);
    for (size_t i = 0; i < COUNT_OF(account->entries) && account->entries[i].location; i++) {
        const struct account_entry *entry = &account->entries[i];
        const struct abi_site *site = entry->site;
        add_cause(&line, fast, causes[entry->cause], entry->location,
                  site ? ptx_form_name(&site->form).text : "", entry->count);
    }
    for (uint32_t i = 0; fast && i < fast->remarks.count; i++) {
        const struct abi_remark *remark = &ABI_TABLE(fast, struct abi_remark, remarks)[i];
        add_cause(&line, fast, remarks[remark->kind], &remark->location, "", 0);
    }
    sink_send(operation->operation.context->runtime->sink, &line);
}
