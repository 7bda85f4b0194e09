// cuRAND's generators for the device, run by its own generators for the host, which NVIDIA
// documents as giving the same sequences.
//
// The program's copy of the library has been pointed at these entries, so a second is loaded.
#include "libraries/library.h"
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CURAND_FILE "libcurand.so.10"

static const char *cause_name(cuda_status cause) {
    (void)cause;
    return "a curandStatus_t";
}

// cuRAND's own statuses pass through.
static const struct library curand = {{.status_name = cause_name},
                                      {{cudaErrorInitializationError, 101},
                                       {cudaErrorInvalidValue, 104},
                                       {cudaErrorIllegalAddress, 202}}};
#define CURAND(name, parameters, work) LIBRARY_ENTRY(curand, name, parameters, work)

struct generator {
    void *on_host;
    bool is_the_hosts; // so it writes the host's memory, at once
    cudaStream_t stream;
};

static void *second_copy;

static int note_path(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    if (strstr(object->dlpi_name, "/libcurand.so") && !strstr(object->dlpi_name, "/heddle/"))
        *(const char **)path = object->dlpi_name;
    return 0;
}

static void load(void) {
    const char *path = NULL;
    dl_iterate_phdr(note_path, (void *)&path);
    if (path) second_copy = dlmopen(LM_ID_NEWLM, path, RTLD_LAZY);
}

// Any of these takes integers, and then at most two floats or doubles, which pass through as bits.
typedef int curand_function(void *, uint64_t, uint64_t, double, double);

static cuda_status find(struct call *call, const char *name, curand_function **function) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *function = second_copy ? (curand_function *)dlsym(second_copy, name) : NULL;
    if (*function) return cudaSuccess;
    struct error error;
    error_set(&error, "%s needs NVIDIA's " CURAND_FILE ", whose generators for the host it uses",
              call->name);
    error_help(
        &error,
        "install it, as `pip install nvidia-curand` does, and put its folder in LD_LIBRARY_PATH");
    return fail_as_heddle(call, cudaErrorInitializationError, &error, NULL);
}

static cuda_status create(struct call *call, void **result, int type, bool is_the_hosts) {
    struct generator generator = {.is_the_hosts = is_the_hosts};
    curand_function *function;
    TRY(find(call, "curandCreateGeneratorHost", &function));
    TRY(function((void *)&generator.on_host, (uint64_t)type, 0, 0, 0));
    return library_create(call, result, &generator, sizeof generator);
}

static cuda_status forward(struct call *call, const struct generator *generator, uint64_t value) {
    curand_function *function;
    TRY(library_check_handle(call, generator));
    TRY(find(call, call->name, &function));
    return function(generator->on_host, value, 0, 0, 0);
}

static cuda_status destroy(struct call *call, struct generator *generator) {
    TRY(forward(call, generator, 0));
    return library_destroy(call, generator);
}

struct delivery {
    void *target;
    size_t size;
    char bytes[];
};

static void deliver(struct library_job *job, const void *data) {
    const struct delivery *delivery = data;
    void *target = job_view_bytes(job, "the output", USE_WRITES, delivery->target, delivery->size);
    if (!job->failed) memcpy(target, delivery->bytes, delivery->size);
}

// The numbers are drawn at the call, so that calls keep their order whatever their streams do.
static cuda_status generate(struct call *call, const struct generator *generator, void *target,
                            size_t count, size_t bytes, double first, double second) {
    curand_function *function;
    TRY(library_check_handle(call, generator));
    TRY(find(call, call->name, &function));
    if (generator->is_the_hosts)
        return function(generator->on_host, (uintptr_t)target, count, first, second);
    REQUIRE(count <= memory_capacity(call->runtime->memory) / bytes,
            "%zu numbers are more than the device holds", count);
    struct delivery *delivery = reallocate(NULL, 1, sizeof *delivery + count * bytes);
    *delivery = (struct delivery){target, count * bytes};
    cuda_status status =
        function(generator->on_host, (uintptr_t)delivery->bytes, count, first, second);
    if (!status)
        status = job_submit(call, generator->stream, false, deliver, delivery,
                            sizeof *delivery + delivery->size);
    free(delivery);
    return status;
}

#define SETS(name)                                                                                 \
    CURAND(name, (const struct generator *generator, uint64_t value),                              \
           forward(call, generator, value))
#define GENERATES(name, bytes)                                                                     \
    CURAND(name,                                                                                   \
           (const struct generator *generator, void *target, size_t count, double first,           \
            double second),                                                                        \
           generate(call, generator, target, count, bytes, first, second))

CURAND(curandCreateGenerator, (void **result, int type), create(call, result, type, false));
CURAND(curandCreateGeneratorHost, (void **result, int type), create(call, result, type, true));
CURAND(curandDestroyGenerator, (struct generator * generator), destroy(call, generator));
CURAND(curandSetStream, (struct generator * generator, cudaStream_t stream),
       SET(generator, stream, stream));
SETS(curandSetPseudoRandomGeneratorSeed);
SETS(curandSetGeneratorOffset);
SETS(curandSetGeneratorOrdering);
SETS(curandSetQuasiRandomGeneratorDimensions);
SETS(curandGenerateSeeds);
GENERATES(curandGenerate, 4);
GENERATES(curandGenerateLongLong, 8);
GENERATES(curandGenerateUniform, 4);
GENERATES(curandGenerateUniformDouble, 8);
GENERATES(curandGenerateNormal, 4);
GENERATES(curandGenerateNormalDouble, 8);
GENERATES(curandGenerateLogNormal, 4);
GENERATES(curandGenerateLogNormalDouble, 8);
GENERATES(curandGeneratePoisson, 4);
