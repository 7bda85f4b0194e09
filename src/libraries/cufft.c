// cuFFT's plans. A transform gathers its input into a dense array of complex doubles.
#include "libraries/fourier.h"
#include "libraries/library.h"

#include <pthread.h>
#include <stdlib.h>

enum { R2C = 0x2a, C2R = 0x2c, C2C = 0x29, D2Z = 0x6a, Z2D = 0x6c, Z2Z = 0x69, DOUBLES = 0x40 };
enum { CUFFT_VERSION = 12000, FORWARD = -1, INVERSE = 1, AXES = 3 };

static const struct library cufft;

static const char *cause_name(cuda_status cause) {
    int status = library_status(&cufft, cause);
    return status == 1   ? "CUFFT_INVALID_PLAN"
           : status == 3 ? "CUFFT_INVALID_TYPE"
           : status == 4 ? "CUFFT_INVALID_VALUE"
           : status == 8 ? "CUFFT_INVALID_SIZE"
                         : "CUFFT_EXEC_FAILED";
}

static const struct library cufft = {{.status_name = cause_name},
                                     {{cudaErrorInvalidResourceHandle, 1},
                                      {cudaErrorInvalidChannelDescriptor, 3},
                                      {cudaErrorInvalidValue, 4},
                                      {cudaErrorInvalidConfiguration, 8},
                                      {cudaSuccess, 6}}};
#define CUFFT(name, parameters, work) LIBRARY_ENTRY(cufft, name, parameters, work)

// Extents are slowest first, and an absent axis has 1.
struct side {
    int64_t embedding[AXES], stride, distance; // zeros for the basic layout
};

struct plan {
    int type; // zero until it is made
    int64_t sizes[AXES], batch;
    struct side sides[2]; // the input and the output
    cudaStream_t stream;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_OF(struct plan *) plans; // by handle, from 1

static cuda_status create(struct call *call, int *result) {
    REQUIRE_POINTER(result);
    pthread_mutex_lock(&lock);
    LIST_PUSH(NULL, &plans, allocate_zeroed(1, sizeof(struct plan)));
    *result = (int)plans.count;
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

static cuda_status find(struct call *call, int handle, bool takes, struct plan **plan) {
    pthread_mutex_lock(&lock);
    *plan = handle > 0 && (size_t)handle <= plans.count ? plans.items[handle - 1] : NULL;
    if (*plan && takes) plans.items[handle - 1] = NULL;
    pthread_mutex_unlock(&lock);
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, *plan, "%d is no plan", handle);
    return cudaSuccess;
}

static cuda_status destroy(struct call *call, int handle) {
    struct plan *plan;
    TRY(find(call, handle, true, &plan));
    free(plan);
    return cudaSuccess;
}

static cuda_status set_stream(struct call *call, int handle, cudaStream_t stream) {
    struct plan *plan;
    TRY(find(call, handle, false, &plan));
    plan->stream = stream;
    return cudaSuccess;
}

struct request {
    int rank, type;
    bool is_wide; // the three arrays hold 64-bit numbers
    const void *sizes, *embeddings[2];
    int64_t strides[2], distances[2], batch;
};

static void read_extents(const struct request *request, const void *array, int64_t extents[AXES]) {
    for (int axis = 0, i = request->rank - AXES; axis < AXES; axis++, i++)
        extents[axis] = i < 0              ? 1
                        : request->is_wide ? ((const int64_t *)array)[i]
                                           : ((const int *)array)[i];
}

static cuda_status make(struct call *call, int handle, struct request request, size_t *work_bytes) {
    struct plan *plan;
    TRY(find(call, handle, false, &plan));
    int kind = request.type & ~DOUBLES;
    REQUIRE_ELSE(cudaErrorInvalidChannelDescriptor, kind == R2C || kind == C2R || kind == C2C,
                 "%#x is no type of transform", request.type);
    REQUIRE_ELSE(cudaErrorInvalidConfiguration,
                 request.rank >= 1 && request.rank <= AXES && request.sizes && request.batch > 0,
                 "the rank or the batch is out of range");
    struct plan made = {request.type, .batch = request.batch, .stream = plan->stream};
    read_extents(&request, request.sizes, made.sizes);
    REQUIRE_ELSE(cudaErrorInvalidConfiguration,
                 made.sizes[0] > 0 && made.sizes[1] > 0 && made.sizes[2] > 0,
                 "a size is not positive");
    for (int i = 0; i < 2 && request.embeddings[0] && request.embeddings[1]; i++) {
        REQUIRE(request.strides[i] > 0 && request.distances[i] >= 0,
                "a stride or a distance is out of range");
        made.sides[i] =
            (struct side){.stride = request.strides[i], .distance = request.distances[i]};
        read_extents(&request, request.embeddings[i], made.sides[i].embedding);
    }
    *plan = made;
    if (work_bytes) *work_bytes = 0;
    return cudaSuccess;
}

static cuda_status create_and_make(struct call *call, int *result, struct request request) {
    TRY(create(call, result));
    return make(call, *result, request, NULL);
}

struct execution {
    struct plan plan;
    void *arrays[2];
    int sign;
};

// One side of a transform, as it lies in memory.
struct grid {
    cudaDataType type;
    int64_t width; // elements along the last axis
    struct side side;
    void *bytes;
};

static struct grid view(struct library_job *job, const struct execution *execution, int which) {
    const struct plan *plan = &execution->plan;
    int kind = plan->type & ~DOUBLES;
    bool is_real = kind == (which ? C2R : R2C), is_double = plan->type & DOUBLES;
    int64_t half = plan->sizes[2] / 2 + 1;
    struct grid grid = {is_real ? (is_double ? CUDA_R_64F : CUDA_R_32F)
                                : (is_double ? CUDA_C_64F : CUDA_C_32F),
                        is_real || kind == C2C ? plan->sizes[2] : half, plan->sides[which], NULL};
    if (!grid.side.stride) {
        int64_t pitch =
            is_real && execution->arrays[0] == execution->arrays[1] ? 2 * half : grid.width;
        grid.side = (struct side){
            {plan->sizes[0], plan->sizes[1], pitch}, 1, plan->sizes[0] * plan->sizes[1] * pitch};
    }
    int64_t last = ((plan->sizes[0] - 1) * grid.side.embedding[1] + plan->sizes[1] - 1) *
                       grid.side.embedding[2] +
                   grid.width - 1;
    int64_t span = last * grid.side.stride + (plan->batch - 1) * grid.side.distance + 1;
    bool is_dense = span == plan->batch * plan->sizes[0] * plan->sizes[1] * grid.width;
    grid.bytes = job_view_bytes(job, which ? "the output" : "the input",
                                which      ? USE_WRITES
                                : is_dense ? USE_READS
                                           : USE_READS_PART,
                                execution->arrays[which], span * element_bytes(grid.type));
    return grid;
}

static int64_t place(const struct grid *grid, int64_t member, int64_t i, int64_t j, int64_t k) {
    return member * grid->side.distance +
           ((i * grid->side.embedding[1] + j) * grid->side.embedding[2] + k) * grid->side.stride;
}

static void run(struct library_job *job, const void *data) {
    const struct execution *execution = data;
    const int64_t *n = execution->plan.sizes;
    struct grid in = view(job, execution, 0), out = view(job, execution, 1);
    if (job->failed) return;
    int64_t each = n[0] * n[1] * n[2], count = each * execution->plan.batch;
    double complex *values = reallocate(NULL, count, sizeof *values);
    for (int64_t row = 0; row < count / n[2]; row++) {
        int64_t member = row / (n[0] * n[1]), i = row / n[1] % n[0], j = row % n[1];
        // The half that a real signal's spectrum leaves out mirrors the other.
        for (int64_t k = 0; k < n[2]; k++)
            values[row * n[2] + k] =
                k < in.width ? element_load(in.type, in.bytes, place(&in, member, i, j, k))
                             : conj(element_load(in.type, in.bytes,
                                                 place(&in, member, (n[0] - i) % n[0],
                                                       (n[1] - j) % n[1], n[2] - k)));
    }
    for (int64_t axis = AXES, stride = 1; axis--; stride *= n[axis])
        if (n[axis] > 1) fourier_along(values, count, n[axis], stride, execution->sign);
    for (int64_t row = 0; row < count / n[2]; row++)
        for (int64_t k = 0; k < out.width; k++)
            element_store(out.type, out.bytes,
                          place(&out, row / (n[0] * n[1]), row / n[1] % n[0], row % n[1], k),
                          values[row * n[2] + k]);
    free(values);
}

static cuda_status execute(struct call *call, int handle, int type, void *in, void *out, int sign) {
    struct plan *plan;
    TRY(find(call, handle, false, &plan));
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle, plan->type, "the plan has not been made");
    REQUIRE(in && out, "an array is null");
    REQUIRE(sign == FORWARD || sign == INVERSE, "%d is no direction", sign);
    REQUIRE_ELSE(cudaErrorLaunchFailure, plan->type == type,
                 "the plan is for another type of transform");
    struct execution execution = {*plan, {in, out}, sign};
    return job_submit(call, plan->stream, false, run, &execution, sizeof execution);
}

static cuda_status no_work_area(struct call *call, size_t *bytes) {
    REQUIRE_POINTER(bytes);
    *bytes = 0;
    return cudaSuccess;
}

// Zero, which no plan may have, for halves and for mixed precisions.
static int type_between(cudaDataType in, cudaDataType out) {
    static const int types[][3] = {{CUDA_R_32F, CUDA_C_32F, R2C}, {CUDA_C_32F, CUDA_R_32F, C2R},
                                   {CUDA_C_32F, CUDA_C_32F, C2C}, {CUDA_R_64F, CUDA_C_64F, D2Z},
                                   {CUDA_C_64F, CUDA_R_64F, Z2D}, {CUDA_C_64F, CUDA_C_64F, Z2Z}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i][0] == (int)in && types[i][1] == (int)out) return types[i][2];
    return 0;
}

static cuda_status make_by_types(struct call *call, int handle, struct request request,
                                 size_t *work) {
    return request.type ? make(call, handle, request, work)
                        : fail_unsupported(call, "a transform of halves or of mixed precisions",
                                           "use floats or doubles");
}

static cuda_status execute_as_planned(struct call *call, int handle, void *in, void *out,
                                      int sign) {
    struct plan *plan;
    TRY(find(call, handle, false, &plan));
    if (plan->type != C2C && plan->type != Z2Z)
        sign = plan->type == R2C || plan->type == D2Z ? FORWARD : INVERSE;
    return execute(call, handle, plan->type, in, out, sign);
}

#define SIMPLE(count, ...)                                                                         \
    (struct request) {                                                                             \
        COUNT_OF(((int[]){__VA_ARGS__})), type, .sizes = (int[]){__VA_ARGS__}, .batch = (count)    \
    }
#define MANY(size)                                                                                 \
    int rank, const void *sizes, const void *in, size in_stride, size in_distance,                 \
        const void *out, size out_stride, size out_distance, int type, size batch
#define AS_GIVEN(wide)                                                                             \
    (struct request) {                                                                             \
        rank, type, wide, sizes, {in, out}, {in_stride, out_stride}, {in_distance, out_distance},  \
            batch                                                                                  \
    }

CUFFT(cufftCreate, (int *result), create(call, result));
CUFFT(cufftDestroy, (int plan), destroy(call, plan));
CUFFT(cufftSetStream, (int plan, cudaStream_t stream), set_stream(call, plan, stream));
CUFFT(cufftPlan1d, (int *result, int x, int type, int batch),
      create_and_make(call, result, SIMPLE(batch, x)));
CUFFT(cufftPlan2d, (int *result, int x, int y, int type),
      create_and_make(call, result, SIMPLE(1, x, y)));
CUFFT(cufftPlan3d, (int *result, int x, int y, int z, int type),
      create_and_make(call, result, SIMPLE(1, x, y, z)));
CUFFT(cufftPlanMany, (int *result, MANY(int)), create_and_make(call, result, AS_GIVEN(false)));
CUFFT(cufftMakePlan1d, (int plan, int x, int type, int batch, size_t *work),
      make(call, plan, SIMPLE(batch, x), work));
CUFFT(cufftMakePlan2d, (int plan, int x, int y, int type, size_t *work),
      make(call, plan, SIMPLE(1, x, y), work));
CUFFT(cufftMakePlan3d, (int plan, int x, int y, int z, int type, size_t *work),
      make(call, plan, SIMPLE(1, x, y, z), work));
CUFFT(cufftMakePlanMany, (int plan, MANY(int), size_t *work),
      make(call, plan, AS_GIVEN(false), work));
CUFFT(cufftMakePlanMany64, (int plan, MANY(int64_t), size_t *work),
      make(call, plan, AS_GIVEN(true), work));
CUFFT(cufftXtMakePlanMany,
      (int plan, int rank, const void *sizes, const void *in, int64_t in_stride,
       int64_t in_distance, cudaDataType in_type, const void *out, int64_t out_stride,
       int64_t out_distance, cudaDataType out_type, int64_t batch, size_t *work),
      make_by_types(call, plan,
                    (struct request){rank,
                                     type_between(in_type, out_type),
                                     true,
                                     sizes,
                                     {in, out},
                                     {in_stride, out_stride},
                                     {in_distance, out_distance},
                                     batch},
                    work));
CUFFT(cufftXtExec, (int plan, void *in, void *out, int sign),
      execute_as_planned(call, plan, in, out, sign));
CUFFT(cufftGetSize, (int plan, size_t *work), ((void)plan, no_work_area(call, work)));
CUFFT(cufftSetAutoAllocation, (int plan), find(call, plan, false, &(struct plan *){0}));
CUFFT(cufftSetWorkArea, (int plan), find(call, plan, false, &(struct plan *){0}));
CUFFT(cufftGetVersion, (int *result), answer(call, result, CUFFT_VERSION));
CUFFT(cufftGetProperty, (int part, int *result),
      library_version_part(call, CUFFT_VERSION / 1000, 0, part, result));
CUFFT(cufftExecC2C, (int plan, void *in, void *out, int sign),
      execute(call, plan, C2C, in, out, sign));
CUFFT(cufftExecZ2Z, (int plan, void *in, void *out, int sign),
      execute(call, plan, Z2Z, in, out, sign));
CUFFT(cufftExecR2C, (int plan, void *in, void *out), execute(call, plan, R2C, in, out, FORWARD));
CUFFT(cufftExecD2Z, (int plan, void *in, void *out), execute(call, plan, D2Z, in, out, FORWARD));
CUFFT(cufftExecC2R, (int plan, void *in, void *out), execute(call, plan, C2R, in, out, INVERSE));
CUFFT(cufftExecZ2D, (int plan, void *in, void *out), execute(call, plan, Z2D, in, out, INVERSE));
