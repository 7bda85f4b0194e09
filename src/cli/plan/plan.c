// heddle plan: chooses or judges a launch's shape, running nothing.
#include "cli/command.h"
#include "cli/plan/kernels.h"
#include "cli/plan/question.h"
#include "cli/plan/shapes.h"
#include "report/document.h"
#include "report/plan/words.h"
#include "support/file.h"

#define NOT_GIVEN UINT64_MAX

enum { MOST_NAMES_SHOWN = 8 };

struct plan_options {
    const char *size, *block, *grid;
    uint64_t registers, shared, barriers, cluster;
    struct words kernels;
    const char *element, *block_index, *thread_index;
    uint64_t warp, lane;
    bool code;
};

// clang-format off
#define AT(field) .offset = offsetof(struct plan_options, field)
static const struct command_option options[] = {
    {"--size", "X[xY[xZ]]", "the elements to cover, one for each thread", OPTION_TEXT, AT(size)},
    {"--block", "X[xY[xZ]]", "judge this block instead of choosing one", OPTION_TEXT, AT(block)},
    {"--grid", "X[xY[xZ]]", "judge this grid (default: one that covers the size)", OPTION_TEXT, AT(grid)},
    {"--registers", "N", "registers for each thread", OPTION_NUMBER, AT(registers), .minimum = 1, .maximum = INT32_MAX},
    {"--shared", "BYTES", "shared memory for each block, beside what FILE declares", OPTION_BYTES, AT(shared)},
    {"--barriers", "N", "barriers that the kernel uses: 1 for __syncthreads", OPTION_NUMBER, AT(barriers), .maximum = 16},
    {"--cluster", "N", "blocks in a cluster", OPTION_NUMBER, AT(cluster), .minimum = 1, .maximum = 16},
    {"--kernel", "GLOB", "only FILE's kernels of this name; may be repeated", OPTION_LIST, AT(kernels)},
    {"--element", "X[,Y[,Z]]", "find the block, thread, warp and lane of this element", OPTION_TEXT, AT(element)},
    {"--block-index", "X[,Y[,Z]]", "find the element of a thread in this block", OPTION_TEXT, AT(block_index)},
    {"--thread-index", "X[,Y[,Z]]", "... of the thread with this threadIdx", OPTION_TEXT, AT(thread_index)},
    {"--warp", "N", "... or of a thread in this warp", OPTION_NUMBER, AT(warp), .maximum = 31},
    {"--lane", "N", "... and this lane", OPTION_NUMBER, AT(lane), .maximum = 31},
    {"--code", NULL, "print only the code to paste", OPTION_FLAG, AT(code)},
    {0},
};
// clang-format on

static bool read_place(const struct plan_options *own, struct question *question,
                       struct error *error) {
    struct heddle_place *place = &question->place;
    bool by_lane = own->warp != NOT_GIVEN || own->lane != NOT_GIVEN;
    bool by_thread = own->block_index || own->thread_index;
    if ((own->element && (by_lane || by_thread)) || (own->thread_index && by_lane))
        return error_set(error,
                         "give only one of --element, --thread-index, and --warp with --lane");
    question->locate = own->element ? LOCATE_ELEMENT
                       : by_lane    ? LOCATE_LANE
                       : by_thread  ? LOCATE_THREAD
                                    : LOCATE_NOTHING;
    place->warp = own->warp == NOT_GIVEN ? 0 : own->warp;
    place->lane = own->lane == NOT_GIVEN ? 0 : own->lane;
    return (!own->element ||
            shapes_read_position("--element", own->element, &place->element, error)) &&
           (!own->block_index ||
            shapes_read_position("--block-index", own->block_index, &place->block, error)) &&
           (!own->thread_index ||
            shapes_read_position("--thread-index", own->thread_index, &place->thread, error));
}

static bool read_question(const struct invocation *invocation, struct question *question,
                          struct error *error) {
    const struct plan_options *own = invocation->own;
    const struct options *common = &invocation->options;
    if ((own->size && !shapes_read_extent("--size", own->size, &question->size, error)) ||
        (own->block && !shapes_read_extent("--block", own->block, &question->block, error)) ||
        (own->grid && !shapes_read_extent("--grid", own->grid, &question->grid, error)))
        return false;
    if (own->grid && !own->block && !own->size)
        return error_set(error, "--grid needs --block or --size as well");
    if (own->code && !own->size && !own->grid) return error_set(error, "--code needs --size");
    if (common->sources.count > 1)
        return error_set(error, "`heddle plan` takes one file at a time");
    if (own->kernels.count && !common->sources.count)
        return error_set(error, "--kernel needs a file to look in");
    bool builds = common->sources.count && path_has_suffix(common->sources.items[0], ".cu");
    if ((common->defines.count || common->includes.count || common->nvcc_flags.count) && !builds)
        return error_set(error, "-D, -I and --nvcc-flag apply to a .cu file");
    return read_place(own, question, error);
}

// The user can opt in to more shared memory, so the plan takes it that they will, and says how.
static struct plan_kernel apply_options(const struct invocation *invocation,
                                        struct plan_kernel kernel) {
    const struct plan_options *own = invocation->own;
    if (own->registers) {
        kernel.needs.registers = own->registers;
        kernel.origin = "options";
    }
    if (own->barriers != NOT_GIVEN) kernel.needs.barriers = own->barriers;
    kernel.cluster_blocks = (uint32_t)own->cluster;
    kernel.needs.dynamic_shared = own->shared;
    kernel.needs.has_dynamic_shared_limit = true;
    kernel.needs.dynamic_shared_limit = invocation->device->limits.shared_per_block_opt_in;
    return kernel;
}

static int refuse_patterns(struct invocation *invocation, const struct words *names) {
    const char *list = "";
    for (size_t i = 0; i < min_u64(names->count, MOST_NAMES_SHOWN); i++)
        list = arena_format(&invocation->arena, "%s%s%s", list, i ? ", " : "", names->items[i]);
    struct error error;
    error_set(&error, "--kernel matches no kernel in %s", invocation->options.sources.items[0]);
    error_help(&error, "it has %s%s", list, names->count > MOST_NAMES_SHOWN ? " and more" : "");
    return command_refused(invocation, &error);
}

static const char *subject_of(struct invocation *invocation, const struct plan_report *report) {
    if (invocation->options.sources.count) return invocation->options.sources.items[0];
    if (!report->sized) return "A launch";
    return arena_format(&invocation->arena, "%s elements",
                        plan_shape_text(&invocation->arena, report->plan.size));
}

static int present(struct invocation *invocation, const struct plan_report *reports, size_t count) {
    const struct plan_options *own = invocation->own;
    const char *html = invocation->options.html;
    bool valid = true;
    for (size_t i = 0; i < count; i++) valid &= reports[i].plan.valid;
    if (own->code && valid && plan_code(reports))
        terminal_print(&invocation->out, "%s", plan_code(reports));
    else if (own->code)
        plan_print(&invocation->log, reports, count);
    else if (!command_report_takes_stdout(invocation))
        plan_print(&invocation->out, reports, count);

    struct error error;
    if (html && !plan_save_page(reports, count, subject_of(invocation, reports), html, &error))
        return command_failed(invocation, &error);
    json_t *document = plan_document(reports, count);
    bool saved = command_save_json(invocation, document);
    json_decref(document);
    return !saved ? STATUS_HEDDLE_FAILED : valid ? 0 : STATUS_FOUND_ERRORS;
}

static int run(struct invocation *invocation) {
    const struct plan_options *own = invocation->own;
    const struct words *files = &invocation->options.sources;
    struct question question = {0};
    struct found_kernels found = {0};
    struct error error;
    if (!read_question(invocation, &question, &error)) return command_refused(invocation, &error);
    if (files->count == 0)
        LIST_PUSH(&invocation->arena, &found.list, (struct plan_kernel){.origin = "options"});
    else if (!kernels_find(invocation, files->items[0], &own->kernels, &found, &error))
        return command_failed(invocation, &error);
    size_t count = found.list.count;
    if (count == 0) return refuse_patterns(invocation, &found.passed_over);
    if (count > 1 && (own->code || question.locate != LOCATE_NOTHING))
        return command_misused(invocation, "%s has %zu kernels: choose one with --kernel",
                               files->items[0], count);

    struct plan_report *reports = ARENA_NEW(&invocation->arena, struct plan_report, count);
    for (size_t i = 0; i < count; i++) {
        reports[i].arena = &invocation->arena;
        reports[i].device = invocation->device;
        reports[i].kernel = apply_options(invocation, found.list.items[i]);
        if (!question_answer(&question, &reports[i], &error))
            return command_refused(invocation, &error);
        if (own->code && reports[i].tie)
            return command_misused(invocation, "%s", plan_tie_text(&reports[i]));
    }
    return present(invocation, reports, count);
}

const struct command plan_command = {
    .name = "plan",
    .operands = "[FILE]",
    .summary = "choose or judge a launch shape, running nothing",
    .description = "Chooses a grid and block for any NVIDIA GPU, or judges yours, and says why.\n"
                   "FILE (.cu, .ptx, .cubin, or a program that nvcc built) supplies each kernel's\n"
                   "registers, shared memory and launch bounds.\n"
                   "\n"
                   "  heddle plan --size 1920x1080 --device rtx4090\n"
                   "  heddle plan --size 640x640 --block 16x16 --registers 40\n"
                   "  heddle plan kernels.cu --size 1000000\n"
                   "  heddle plan --size 640x640 --block 16x16 --element 100,37\n",
    .takes = TAKES_DEVICE | TAKES_BUILD | TAKES_JSON | TAKES_HTML | TAKES_FILES,
    .options = options,
    .own_size = sizeof(struct plan_options),
    .own_defaults =
        &(struct plan_options){.barriers = NOT_GIVEN, .warp = NOT_GIVEN, .lane = NOT_GIVEN},
    .run = run,
};
