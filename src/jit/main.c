// heddle-compile: one kernel from PTX to an object file, in a process of its own. cache/cache.h
// describes the command line. `--emit` prints an earlier stage instead, and `--pass` runs one pass
// on a file of SSA form.
#include "abi/state.h"
#include "jit/compile.h"
#include "support/file.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

struct request {
    const char *kernel;
    const char *pass;
    struct jit_request job;
};

static const char *tier_name(unsigned tier) {
    return abi_tier_name(tier);
}

static const char *output_name(unsigned output) {
    static const char *const names[] = {"object", "assembly", "llvm",  "kernel",
                                        "ssa",    "facts",    "likely"};
    return output < COUNT_OF(names) ? names[output] : NULL;
}

static bool choose(const char *word, const char *(*name_of)(unsigned), unsigned *choice) {
    for (*choice = 0; name_of(*choice); ++*choice)
        if (strcmp(word, name_of(*choice)) == 0) return true;
    return false;
}

static bool read_block(const char *word, uint32_t block[3]) {
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        char *end;
        block[axis] = (uint32_t)min_u64(strtoul(word, &end, 10), ABI_MAX_THREADS + 1);
        if (*end != (axis < 2 ? ',' : '\0')) return false;
        threads *= block[axis];
        word = end + 1;
    }
    return threads > 0 && threads <= ABI_MAX_THREADS;
}

static bool read_request(int count, char **words, struct request *request) {
    static const struct option options[] = {{"kernel", required_argument, NULL, 'k'},
                                            {"tier", required_argument, NULL, 'f'},
                                            {"block", required_argument, NULL, 'b'},
                                            {"emit", required_argument, NULL, 'e'},
                                            {"after", required_argument, NULL, 'a'},
                                            {"pass", required_argument, NULL, 'p'},
                                            {"careful", no_argument, NULL, 'c'},
                                            {"may-alias", no_argument, NULL, 'm'},
                                            {0}};

    unsigned tier = ABI_TIER_GENERAL, output = JIT_OBJECT;
    for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
        if (option == 'k') request->kernel = optarg;
        if (option == 'a') request->job.after = optarg;
        if (option == 'p') request->pass = optarg;
        request->job.variant.is_careful |= option == 'c';
        request->job.variant.may_alias |= option == 'm';
        if (option == '?' || (option == 'b' && !read_block(optarg, request->job.variant.block)) ||
            (option == 'f' && !choose(optarg, tier_name, &tier)) ||
            (option == 'e' && !choose(optarg, output_name, &output)))
            return false;
    }
    request->job.variant.tier = tier;
    request->job.output = output;
    if (request->pass) return optind + 1 == count;
    if (output >= JIT_SSA ? !abi_tier_is_fast(tier) : request->job.after != NULL) return false;
    return request->kernel && optind < count &&
           abi_tier_is_fast(tier) == (request->job.variant.block[0] != 0);
}

static bool run_pass(const struct request *request, const char *text, struct text *output,
                     struct error *error) {
    struct ssa_unit unit = {ssa_read(text, error), .may_merge = true};
    if (!unit.function || (strcmp(request->pass, "none") != 0 &&
                           !jit_run_passes(&unit, request->pass, request->pass, error)))
        return false;
    jit_print_ssa(unit.function, max_u64(request->job.output, JIT_SSA), output);
    return true;
}

static void give_up(int signal) {
    static const char words[] = "LLVM took too long over the kernel's fast form\n"
                                "this is a fault in Heddle; HEDDLE_FORM=general avoids it\n";
    (void)signal;
    _exit(write(STDERR_FILENO, words, sizeof words - 1) > 0 ? 1 : STATUS_USAGE);
}

// LLVM's instruction selector can loop for ever. The launch then goes on in the general tier.
static void limit_processor_time(void) {
    enum { SECONDS = 60 };
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = SECONDS}, NULL);
}

static bool compile(const struct request *request, char **paths, size_t count, struct text *output,
                    struct error *error) {
    struct ptx_text *texts = allocate_zeroed(count, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        struct text text = {0};
        if (!file_read(paths[i], SIZE_MAX, &text, error)) return false;
        texts[i] = (struct ptx_text){text_string(&text), text.length};
    }
    if (request->pass) return run_pass(request, texts[0].bytes, output, error);
    struct ptx_program *program = ptx_program_read(texts, count, error);
    if (!program) return false;
    struct ptx_function *function = ptx_find_kernel(program, request->kernel);
    if (!function) return error_set(error, "the PTX has no kernel %s", request->kernel);
    if (abi_tier_is_fast(request->job.variant.tier)) limit_processor_time();
    struct jit_target target;
    return jit_target_open(&target, getenv("HEDDLE_CPU"), error) &&
           jit_compile(&target, program, function, &request->job, output, error);
}

// Leaves by _exit, with nothing freed: a launch is waiting, and LLVM is slow to tidy up.
int main(int count, char **words) {
    struct request request = {0};
    if (!read_request(count, words, &request)) {
        fputs("usage: heddle-compile --kernel NAME --tier general|fast|merging|traced|checked "
              "[--block X,Y,Z] [--careful] [--may-alias]\n"
              "           [--emit object|assembly|llvm|kernel|ssa|facts|likely [--after PASS]] "
              "FILE...\n"
              "       heddle-compile --pass PASS|none [--emit ssa|facts|likely] FILE.ssa\n",
              stderr);
        return STATUS_USAGE;
    }
    struct text output = {0};
    struct error error = {0};
    if (!compile(&request, words + optind, (size_t)(count - optind), &output, &error)) {
        fprintf(stderr, "%s\n%s\n", error.message, error.help);
        _exit(1);
    }

    _exit(!file_write_all(STDOUT_FILENO, output.bytes, output.length));
}
