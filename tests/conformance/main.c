// Runs the conformance suite through the CUDA runtime, on a GPU or under Heddle.
//
//   conformance ptx FORMS                         writes the kernels
//   conformance record FORMS FATBIN [RAW]         writes the answers: a hash for each form
//   conformance check FORMS FATBIN ANSWERS [RAW]  compares with them
//
// RAW keeps every result, so that `check` can show the cases that differ. With CONFORMANCE_UNIFORM
// set, each block runs one case, which tests the code for values that all lanes share.
#include "suite.h"
#include "support/file.h"

#include <cuda_runtime_api.h>
#include <fatbinary_section.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// What nvcc's generated code calls.
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaRegisterFunction(void **handle, const char *key, char *device_name, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_shape,
                            dim3 *grid_shape, int *warp_size);

enum { MAX_FORMS = 64, BLOCK_THREADS = 128, SHOWN_CASES = 4 };

struct run {
    struct suite suite;
    const char *answers; // null while recording
    FILE *raw;
    bool uniform;
    void *device_sources, *device_results;
    struct cases cases;
    uint8_t arrays[MAX_FORMS][ARRAY_BYTES];
    size_t form_count, failure_count;
};

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(STATUS_USAGE);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) fail("CUDA failed: %s", cudaGetErrorString(status));
}

static struct text read_whole(const char *path) {
    struct text contents = {0};
    struct error error;
    if (!file_read(path, SIZE_MAX, &contents, &error)) fail("%s", error.message);
    return contents;
}

// Each group's address stands for its kernel.
static void register_kernels(struct suite *suite, const char *path) {
    static __fatBinC_Wrapper_t wrapper = {.magic = FATBINC_MAGIC, .version = FATBINC_VERSION};
    wrapper.data = (const void *)read_whole(path).bytes;
    void **handle = __cudaRegisterFatBinary(&wrapper);
    for (size_t i = 0; i < suite->groups.count; i++) {
        char *name = arena_format(&suite->arena, "g%zu", i);
        __cudaRegisterFunction(handle, (const char *)&suite->groups.items[i], name, name, -1, NULL,
                               NULL, NULL, NULL, NULL);
    }
    __cudaRegisterFatBinaryEnd(handle);
}

static void launch(struct run *run, const struct group *group) {
    if (group->forms.count > MAX_FORMS) fail("`%s` has too many forms", group->line);
    for (unsigned source = 0; source < group->source_count; source++) {
        size_t size = group->sources[source]->bits / 8;
        for (unsigned i = 0; i < CASE_COUNT; i++)
            memcpy(&run->arrays[source][i * size], &run->cases.sources[i][source], size);
    }
    size_t result_bytes = group->forms.count * ARRAY_BYTES;
    unsigned threads = run->uniform ? 1 : BLOCK_THREADS;
    check(cudaMemcpy(run->device_sources, run->arrays, MAX_SOURCES * ARRAY_BYTES,
                     cudaMemcpyHostToDevice));
    check(cudaMemset(run->device_results, 0xa5, result_bytes));
    check(cudaLaunchKernel(group, (dim3){CASE_COUNT / threads, 1, 1}, (dim3){threads, 1, 1},
                           (void *[]){(void *)&run->device_sources, (void *)&run->device_results},
                           0, NULL));
    check(cudaMemcpy(run->arrays, run->device_results, result_bytes, cudaMemcpyDeviceToHost));
}

static uint64_t result_at(const struct group *group, const uint8_t *array, unsigned number) {
    uint64_t result = 0;
    memcpy(&result, array + number * group->result->bits / 8, group->result->bits / 8);
    return result;
}

static uint32_t hash_of(const struct run *run, const struct group *group, const uint8_t *array) {
    uint64_t results[CASE_COUNT];
    for (unsigned i = 0; i < CASE_COUNT; i++)
        results[i] = comparable(group, run->cases.sources[i], result_at(group, array, i));
    return (uint32_t)XXH3_64bits(results, sizeof results);
}

// Counts the cases that are wrong, and shows some. `recorded` may be null for an approximate form.
static unsigned show_wrong_cases(const struct run *run, const struct group *group, size_t form,
                                 const uint8_t *recorded) {
    unsigned count = 0;
    for (unsigned i = CASE_COUNT; i--;) {
        const uint64_t *sources = run->cases.sources[i];
        uint64_t got = result_at(group, run->arrays[form], i);
        uint64_t wanted = recorded ? result_at(group, recorded, i) : 0;
        bool right = group->approximate
                         ? is_close_enough(group, group->forms.items[form], sources, got)
                         : comparable(group, sources, got) == comparable(group, sources, wanted);
        if (right || count++ >= SHOWN_CASES) continue;
        fputs("   ", stderr);
        for (unsigned s = 0; s < group->source_count; s++) fprintf(stderr, " %" PRIx64, sources[s]);
        fprintf(stderr, " gave %" PRIx64, got);
        if (recorded) fprintf(stderr, ", and %" PRIx64 " on the GPU", wanted);
        fputc('\n', stderr);
    }
    return count;
}

// `hashes` points at the form's recorded hash, and moves past it.
static void judge(struct run *run, const struct group *group, size_t form, char **hashes) {
    uint8_t buffer[ARRAY_BYTES], *recorded = NULL;
    size_t size = group->result->bits / 8;
    if (run->raw && !run->answers) fwrite(run->arrays[form], size, CASE_COUNT, run->raw);
    if (run->raw && run->answers && fread(buffer, size, CASE_COUNT, run->raw) == CASE_COUNT)
        recorded = buffer;
    run->form_count++;
    unsigned wrong_count = 0;
    if (!group->approximate) {
        uint32_t hash = hash_of(run, group, run->arrays[form]);
        if (!run->answers) printf(" %08" PRIx32, hash);
        if (!run->answers || hash == strtoul(*hashes, hashes, 16)) return;
    }
    if (group->approximate || recorded) wrong_count = show_wrong_cases(run, group, form, recorded);
    if (group->approximate && !wrong_count) return;
    fprintf(stderr, "wrong: %s", group->forms.items[form]);
    fprintf(stderr, wrong_count ? " (%u cases)\n" : "\n", wrong_count);
    run->failure_count++;
}

static void run_group(struct run *run, const struct group *group) {
    char *key = arena_format(&run->suite.arena, "\n%s\t", group->line), *hashes = NULL;
    if (run->answers) {
        hashes = strstr(run->answers, key);
        if (!hashes) fail("no answers are recorded for `%s`", group->line);
        hashes += strlen(key);
    } else {
        fputs(key, stdout);
    }
    cases_make(group, &run->cases);
    launch(run, group);
    for (size_t form = 0; form < group->forms.count; form++) judge(run, group, form, &hashes);
}

static void print_origin(void) {
    struct cudaDeviceProp device;
    int version;
    check(cudaGetDeviceProperties(&device, 0));
    check(cudaRuntimeGetVersion(&version));
    printf("# Hashes of what an %s answered to forms.txt, with CUDA %d.%d.", device.name,
           version / 1000, version % 1000 / 10);
}

int main(int count, char **words) {
    static struct run run;
    if (count < 3) fail("usage: conformance ptx|record|check FORMS ...");
    suite_read(&run.suite, words[2]);
    run.uniform = getenv("CONFORMANCE_UNIFORM");
    if (strcmp(words[1], "ptx") == 0) {
        suite_write_ptx(&run.suite, run.uniform, stdout);
        return 0;
    }
    bool checks = strcmp(words[1], "check") == 0;
    if (count < 4 + checks) fail("usage: conformance record|check FORMS FATBIN [ANSWERS] [RAW]");
    const char *raw_path = words[4 + checks];
    if (raw_path && !(run.raw = fopen(raw_path, checks ? "rb" : "wb")))
        fail("cannot open %s", raw_path);
    if (checks) run.answers = read_whole(words[4]).bytes;
    register_kernels(&run.suite, words[3]);
    check(cudaMalloc(&run.device_sources, MAX_SOURCES * ARRAY_BYTES));
    check(cudaMalloc(&run.device_results, sizeof run.arrays));
    if (!checks) print_origin();
    FOR_EACH_ITEM (group, &run.suite.groups) run_group(&run, group);
    if (!checks) putchar('\n');
    fprintf(stderr, "%zu forms, %zu wrong\n", run.form_count, run.failure_count);
    return run.failure_count != 0;
}
