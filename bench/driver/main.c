// The benchmark's options, and its list of sections.
#include "driver/bench.h"
#include "support/file.h"
#include "support/process.h"

#include <fnmatch.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: heddle-bench [OPTIONS]\n"
    "Measures Heddle beside its peers. Lists take commas, and * for any text.\n\n"
    "  --sections LIST  kernels, scaling, latency, first-launch, compile, memory, check, profile\n"
    "                   (default: all, or only kernels if --kernels is given)\n"
    "  --kernels LIST   see bench/kernels/workloads.def\n"
    "  --peers LIST     heddle, intel, pocl, c, oclgrind\n"
    "  --threads N      for every peer (default: the cores that this process may use)\n"
    "  --rounds N       samples from each peer, taken in turn (default: 5)\n"
    "  --size N         elements, or the side of a square or cube (default: each kernel's own)\n"
    "  --intel FILE     the .icd file of Intel's OpenCL runtime for CPUs\n";

static const struct {
    const char *name;
    void (*run)(struct bench *bench);
} sections[] = {
    {"kernels", section_kernels}, {"scaling", section_scaling},
    {"latency", section_latency}, {"first-launch", section_first_launch},
    {"compile", section_compile}, {"memory", section_memory},
    {"check", section_check},     {"profile", section_profile},
};

bool bench_lists(const char *list, const char *name) {
    if (!list) return true;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        char pattern[128];
        length = strcspn(list, ",");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, list);
        if (fnmatch(pattern, name, 0) == 0) return true;
    }
    return false;
}

static _Noreturn void misused(const char *option, const char *value) {
    fprintf(stderr, "heddle-bench: %s cannot be '%s'\n\n%s", option, value, usage);
    exit(STATUS_USAGE);
}

static unsigned read_number(const char *option, long most) {
    char *end;
    long value = strtol(optarg, &end, 10);
    if (*end || value < 1 || value > most) misused(option, optarg);
    return (unsigned)value;
}

static void read_options(struct bench *bench, int count, char **arguments) {
    static const struct option options[] = {
        {"sections", required_argument, NULL, 's'},
        {"kernels", required_argument, NULL, 'k'},
        {"peers", required_argument, NULL, 'p'},
        {"threads", required_argument, NULL, 't'},
        {"rounds", required_argument, NULL, 'r'},
        {"size", required_argument, NULL, 'n'},
        {"intel", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    unsigned cores = bench->threads;
    for (int letter; (letter = getopt_long(count, arguments, "", options, NULL)) != -1;) {
        switch (letter) {
        case 's': bench->sections = optarg; break;
        case 'k': bench->kernels = optarg; break;
        case 'p': bench->peers = optarg; break;
        case 'i': bench->intel = optarg; break;
        case 't': bench->threads = read_number("--threads", cores); break;
        case 'r': bench->rounds = read_number("--rounds", MOST_ROUNDS); break;
        case 'n': bench->size = (int)read_number("--size", 1 << 28); break;
        case 'h': fputs(usage, stdout); exit(0);
        default: fputs(usage, stderr); exit(STATUS_USAGE);
        }
    }
    if (optind < count) misused("an argument", arguments[optind]);
    if (bench->kernels && !bench->sections) bench->sections = "kernels";
}

static void require_work(const struct bench *bench) {
    bool has_section = false, has_kernel = false;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        has_section |= bench_lists(bench->sections, sections[i].name);
    for (size_t i = 0; workload_at(i); i++)
        has_kernel |= bench_lists(bench->kernels, workload_at(i)->name);
    if (!has_section) misused("--sections", bench->sections);
    if (!has_kernel) misused("--kernels", bench->kernels);
}

static void print_machine(const struct bench *bench) {
    FILE *file = fopen("/proc/cpuinfo", "r");
    char line[256];
    const char *model = "an unknown CPU", *emulated = getenv("HEDDLE_CPU");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "model name\t: ", 13) == 0) {
            line[strcspn(line, "\n")] = '\0';
            model = line + 13;
            break;
        }
    if (file) fclose(file);
    printf("Threads: %u of %s. Rounds: %u. Heddle compiles for %s.\n", bench->threads, model,
           bench->rounds, emulated ? emulated : "this CPU");
}

int main(int count, char **arguments) {
    struct bench bench = {.intel = BENCH_INTEL_ICD, .rounds = 5, .threads = process_usable_cores()};
    read_options(&bench, count, arguments);
    require_work(&bench);

    struct error error;
    if (!(bench.scratch = folder_temporary(&bench.arena, &error))) {
        fprintf(stderr, "heddle-bench: %s\n", error.message);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN); // a worker that dies is reported, and the rest go on
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_machine(&bench);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (bench_lists(bench.sections, sections[i].name)) sections[i].run(&bench);
    path_remove(bench.scratch);
    arena_release(&bench.arena);
    return bench.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
