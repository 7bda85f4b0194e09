// A plan in the terminal.
#include "report/limiters.h"
#include "report/plan/words.h"

#include <string.h>

enum { WRAP_COLUMN = 96 };

static void print_heading(struct terminal *terminal, const char *heading) {
    terminal_styled(terminal, STYLE_BOLD, "\n%s\n", heading);
}

// An error stays on one line, as a compiler's does; the rest is wrapped.
static void print_labelled(struct terminal *terminal, const char *label, const char *sentence) {
    enum style style = strcmp(label, "error") == 0     ? STYLE_RED
                       : strcmp(label, "warning") == 0 ? STYLE_YELLOW
                                                       : STYLE_CYAN;
    terminal_styled(terminal, style, "  %s: ", label);
    terminal_wrapped(terminal, strlen(label) + 4, style == STYLE_RED ? SIZE_MAX : WRAP_COLUMN,
                     sentence);
}

static void print_facts(struct terminal *terminal, struct plan_rows facts) {
    int width = 0;
    FOR_EACH_ITEM (fact, &facts.list) width = (int)max_u64(width, strlen(fact->cells[1]));
    terminal_print(terminal, "\n");
    FOR_EACH_ITEM (fact, &facts.list) {
        terminal_print(terminal, "  %-15s", fact->cells[0]);
        terminal_styled(terminal, fact->marked ? STYLE_YELLOW : STYLE_BOLD, "%-*s",
                        *fact->cells[2] ? width + 2 : 0, fact->cells[1]);
        terminal_print(terminal, "%s\n", fact->cells[2]);
    }
}

static void print_advice(struct terminal *terminal, const struct plan_report *report) {
    struct plan_rows advice = plan_advice(report);
    terminal_print(terminal, "\n");
    FOR_EACH_ITEM (row, &advice.list) print_labelled(terminal, row->cells[0], row->cells[1]);
}

static void print_limits(struct terminal *terminal, const struct plan_report *report) {
    struct plan_rows rows = plan_limit_rows(report);
    terminal_styled(terminal, STYLE_BOLD, "\n%-22s %16s %23s\n", "Limit", "this launch", "at most");
    FOR_EACH_ITEM (row, &rows.list) {
        terminal_print(terminal, "  %-20s %16s %23s  ", row->cells[0], row->cells[1],
                       row->cells[2]);
        terminal_styled(terminal, row->marked ? STYLE_RED : STYLE_GREEN, "%s\n",
                        row->marked ? "too large" : "ok");
    }
}

static void print_resources(struct terminal *terminal, const struct plan_report *report) {
    struct plan_rows rows = plan_resource_rows(report);
    terminal_styled(terminal, STYLE_BOLD, "\n%-22s %16s %11s %11s\n", "Resource", "a block takes",
                    "an SM has", "blocks fit");
    FOR_EACH_ITEM (row, &rows.list)
        terminal_styled(terminal, row->marked ? STYLE_YELLOW : STYLE_PLAIN,
                        "  %-20s %16s %11s %11s%s\n", row->cells[0], row->cells[1], row->cells[2],
                        row->cells[3], row->marked ? "  limits occupancy" : "");
}

static void print_ranking(struct terminal *terminal, const struct plan_report *report) {
    struct arena *arena = report->arena;
    int width = 4;
    for (size_t i = 0; i < report->ranked; i++)
        width = (int)max_u64(width, strlen(plan_shape_text(arena, report->ranking[i].grid)));
    terminal_styled(terminal, STYLE_BOLD, "\n%-6s%-9s %-*s %10s %9s  %s\n", "Rank", "block", width,
                    "grid", "occupancy", "waves", "why");
    for (size_t i = 0; i < report->ranked; i++) {
        const struct heddle_plan *plan = &report->ranking[i];
        terminal_styled(
            terminal, i == 0 ? STYLE_GREEN : STYLE_PLAIN, "  %-4zu%-9s %-*s %9.3g%% %9.2f  %s\n",
            i + 1, plan_shape_text(arena, plan->block), width, plan_shape_text(arena, plan->grid),
            100 * plan->occupancy.fraction, plan->waves.count, plan_reason_text(report, plan));
    }
}

static void print_violations(struct terminal *terminal, const struct plan_report *report) {
    const struct heddle_validity *validity = &report->plan.validity;
    for (size_t i = 0; i < validity->count; i++)
        print_labelled(terminal, "error",
                       arena_format(report->arena, "%s [%s]",
                                    plan_violation_text(report->arena, &validity->violations[i]),
                                    heddle_rule_name(validity->violations[i].rule)));
    print_labelled(terminal, "help", plan_remedy_text(report));
}

static void print_verdict(struct terminal *terminal, const struct plan_report *report) {
    const struct heddle_plan *plan = &report->plan;
    const char *name = report->kernel.name ? report->kernel.name : "";
    if (report->sized)
        terminal_print(terminal, "For %s element%s, ", plan_shape_text(report->arena, plan->size),
                       plural(heddle_shape_count(plan->size)));
    if (report->chosen && plan->valid)
        terminal_print(terminal, report->sized ? "launch " : "Launch ");
    terminal_styled(terminal, STYLE_BOLD, "%s%s", name, plan_launch_text(report, plan));
    if (!report->chosen || !plan->valid)
        terminal_styled(terminal, plan->valid ? STYLE_GREEN : STYLE_RED, " is %s",
                        plan->valid ? "valid" : "invalid");
    terminal_print(terminal, "\n");
    if (!plan->valid) print_violations(terminal, report);
}

static void print_report(struct terminal *terminal, const struct plan_report *report) {
    if (!report->located)
        terminal_print(terminal, "%s: %s\n", report->kernel.name ? report->kernel.name : "Kernel",
                       plan_kernel_text(report));
    terminal_print(terminal, "\n");
    if (report->tie) {
        print_labelled(terminal, "note", plan_tie_text(report));
        return;
    }
    print_verdict(terminal, report);
    if (report->located) {
        print_facts(terminal, plan_place_facts(report));
        return;
    }
    if (report->plan.valid) {
        print_facts(terminal, plan_facts(report));
        print_advice(terminal, report);
    }
    if (report->chosen && report->ranked) print_ranking(terminal, report);
    if (!report->chosen || !report->plan.valid) print_limits(terminal, report);
    if (report->plan.valid) {
        print_resources(terminal, report);
        plan_print_pictures(terminal, report);
    }
    const char *code = plan_code(report);
    if (!code) return;
    print_heading(terminal, report->plan.valid ? "Code to paste" : "Code for the nearest launch");
    terminal_print(terminal, "\n%s", code);
}

static void print_summary(struct terminal *terminal, const struct plan_report *report) {
    const struct heddle_plan *plan = &report->plan;
    terminal_print(terminal, "\n");
    if (report->tie) {
        terminal_styled(terminal, STYLE_BOLD, "%s\n", report->kernel.name);
        terminal_print(terminal, "  %s\n", plan_kernel_text(report));
        print_labelled(terminal, "note", plan_tie_text(report));
        return;
    }
    print_verdict(terminal, report);
    terminal_print(terminal, "  %s\n", plan_kernel_text(report));
    if (!plan->valid) return;
    terminal_print(terminal, "  %u block%s per SM, %.3g%% occupancy, limited by %s",
                   plan->occupancy.blocks_per_sm, plural(plan->occupancy.blocks_per_sm),
                   100 * plan->occupancy.fraction, limiters_text(report->arena, &plan->occupancy));
    if (report->sized) terminal_print(terminal, "; %.2f waves", plan->waves.count);
    terminal_print(terminal, "\n");
    struct plan_rows advice = plan_advice(report);
    FOR_EACH_ITEM (row, &advice.list)
        if (strcmp(row->cells[0], "warning") == 0)
            print_labelled(terminal, row->cells[0], row->cells[1]);
}

void plan_print(struct terminal *terminal, const struct plan_report *reports, size_t count) {
    terminal_print(terminal, "%s\n", plan_device_text(reports));
    if (count == 1) {
        print_report(terminal, reports);
        return;
    }
    for (size_t i = 0; i < count; i++) print_summary(terminal, &reports[i]);
    terminal_print(terminal, "\n");
    print_labelled(terminal, "note",
                   "--kernel NAME shows one kernel's reasons, pictures and code. Full occupancy is "
                   "not top speed: `heddle tune` measures.");
}
