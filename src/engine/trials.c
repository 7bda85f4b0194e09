#include "engine/trials.h"

#include "support/base.h"

#include <math.h>

enum { TRIALS_REMEMBERED = 4, GREATEST_LEAD = 3, SHORTEST_REST = 32 };

bool trial_start(struct rival_trial *trial, const struct compiled_kernel *kernel) {
    bool rival_leads = kernel->rival_lead > 0;
    if (trial->rest) {
        trial->rest--;
        trial->start_ns = 0;
        return rival_leads;
    }
    trial->start_ns = now_ns();
    return trial->takes_rival = trial->first_cost > 0 ? !trial->takes_rival : rival_leads;
}

// Workers that end together may lose one's verdict, which costs only time.
void trial_end(struct rival_trial *trial, const struct compiled_kernel *kernel, uint32_t threads) {
    if (!trial->start_ns) return;
    double cost = (double)(now_ns() - trial->start_ns + 1) / threads;
    trial->start_ns = 0;
    if (trial->first_cost <= 0) {
        trial->first_cost = cost;
        return;
    }
    struct compiled_kernel *record = (struct compiled_kernel *)kernel;
    double lead = log2(trial->takes_rival ? trial->first_cost / cost : cost / trial->first_cost);
    unsigned trials = (unsigned)min_u64(record->trials + 1, TRIALS_REMEMBERED);
    record->trials = trials;
    lead = (fmax(-GREATEST_LEAD, fmin(lead, GREATEST_LEAD)) + (trials - 1.0) * record->rival_lead) /
           trials;
    record->rival_lead = lead;
    trial->first_cost = 0;
    trial->rest = trials < TRIALS_REMEMBERED ? 0 : (uint32_t)(SHORTEST_REST * exp2(fabs(lead)));
}
