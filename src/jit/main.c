// heddle-compile: one kernel from PTX to an object file, in a process of its own. cache/cache.h
// describes the command line. `--emit kernel|llvm|assembly` prints an earlier stage instead.
#include "abi/state.h"
#include "jit/compile.h"
#include "support/file.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    const char *kernel;
    struct abi_variant variant;
    enum jit_output output;
};

static const char *tier_name(unsigned tier) {
    return abi_tier_name(tier);
}

static const char *output_name(unsigned output) {
    static const char *const names[] = {"object", "assembly", "llvm", "kernel"};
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
                                            {0}};

    unsigned tier = ABI_TIER_GENERAL, output = JIT_OBJECT;
    for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
        if (option == 'k') request->kernel = optarg;
        if (option == '?' || (option == 'b' && !read_block(optarg, request->variant.block)) ||
            (option == 'f' && !choose(optarg, tier_name, &tier)) ||
            (option == 'e' && !choose(optarg, output_name, &output)))
            return false;
    }
    request->variant.tier = tier;
    request->output = output;
    return request->kernel && optind < count &&
           abi_tier_is_fast(tier) == (request->variant.block[0] != 0);
}

static bool compile(const struct request *request, char **paths, size_t count, struct text *output,
                    struct error *error) {
    struct ptx_text *texts = allocate_zeroed(count, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        struct text text = {0};
        if (!file_read(paths[i], SIZE_MAX, &text, error)) return false;
        texts[i] = (struct ptx_text){text_string(&text), text.length};
    }
    struct ptx_program *program = ptx_program_read(texts, count, error);
    if (!program) return false;
    struct ptx_function *function = ptx_find_kernel(program, request->kernel);
    if (!function) return error_set(error, "the PTX has no kernel %s", request->kernel);
    struct jit_target target;
    return jit_target_open(&target, getenv("HEDDLE_CPU"), error) &&
           jit_compile(&target, program, function, &request->variant, request->output, output,
                       error);
}

// Leaves by _exit, with nothing freed: a launch is waiting, and LLVM is slow to tidy up.
int main(int count, char **words) {
    struct request request = {0};
    if (!read_request(count, words, &request)) {
        fputs("usage: heddle-compile --kernel NAME --tier general|fast|merging|traced|checked "
              "[--block X,Y,Z] [--emit object|assembly|llvm|kernel] FILE...\n",
              stderr);
        return STATUS_USAGE;
    }
    struct text output = {0};
    struct error error;
    if (!compile(&request, words + optind, (size_t)(count - optind), &output, &error)) {
        fprintf(stderr, "%s\n%s\n", error.message, error.help);
        _exit(1);
    }

    _exit(!file_write_all(STDOUT_FILENO, output.bytes, output.length));
}
