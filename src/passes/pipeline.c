#include "passes/floating.h"
#include "passes/passes.h"
#include "passes/unwritten.h"

void kernel_prepare(struct kernel *kernel, enum kernel_purpose purpose) {
    kernel_simplify(kernel);
    kernel_contract(kernel);
    kernel_quiet_nans(kernel);
    kernel->flushes = kernel_flush_by_cpu(kernel);
    if (purpose == FOR_CHECKING) analysis_follow_unwritten(kernel);
    kernel_split(kernel, purpose == FOR_RUNNING);
    kernel_order(kernel);
    kernel_find_liveness(kernel);
    kernel_find_spins(kernel);
    kernel_define_registers(kernel);
    kernel_place_slots(kernel);
}
