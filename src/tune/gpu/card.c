// Replays, times and compares on a stream of Heddle's own.
#include "tune/gpu/card.h"

#include "device/driver.h"
#include "tune/search.h"

#include <stdlib.h>

// `compare` sets a flag if two ranges differ: 16 bytes at a time up to `wide`, then byte by byte.
// `pause` keeps the GPU busy while a timed launch is queued, so that queueing is not timed.
static const char helpers[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry compare(.param .u64 left, .param .u64 right, .param .u64 wide,\n"
    "                        .param .u64 size, .param .u64 flag) {\n"
    "  .reg .pred %p; .reg .b32 %r<4>;\n"
    "  .reg .b64 %left, %right, %wide, %size, %index, %threads, %at, %to, %a, %b, %c, %d;\n"
    "  ld.param.u64 %left, [left]; ld.param.u64 %right, [right];\n"
    "  ld.param.u64 %wide, [wide]; ld.param.u64 %size, [size];\n"
    "  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mov.u32 %r3, %nctaid.x;\n"
    "  mad.lo.u32 %r0, %r0, %r1, %r2; cvt.u64.u32 %index, %r0; mul.wide.u32 %threads, %r1, %r3;\n"
    "  shl.b64 %at, %index, 4;\n"
    "WIDE:\n"
    "  setp.ge.u64 %p, %at, %wide; @%p bra REST;\n"
    "  add.u64 %to, %left, %at; ld.global.v2.u64 {%a, %b}, [%to];\n"
    "  add.u64 %to, %right, %at; ld.global.v2.u64 {%c, %d}, [%to];\n"
    "  setp.ne.u64 %p, %a, %c; setp.ne.or.u64 %p, %b, %d, %p; @%p bra DIFFER;\n"
    "  mad.lo.u64 %at, %threads, 16, %at; bra WIDE;\n"
    "REST:\n"
    "  add.u64 %at, %wide, %index;\n"
    "BYTE:\n"
    "  setp.ge.u64 %p, %at, %size; @%p ret;\n"
    "  add.u64 %to, %left, %at; ld.global.u8 %r0, [%to];\n"
    "  add.u64 %to, %right, %at; ld.global.u8 %r1, [%to];\n"
    "  add.u64 %at, %at, %threads; setp.eq.u32 %p, %r0, %r1; @%p bra BYTE;\n"
    "DIFFER:\n"
    "  ld.param.u64 %to, [flag]; st.global.u32 [%to], 1; ret;\n"
    "}\n"
    ".visible .entry pause() {\n"
    "  .reg .pred %p; .reg .b64 %end, %now;\n"
    "  mov.u64 %end, %clock64; add.u64 %end, %end, 100000;\n"
    "WAIT:\n"
    "  mov.u64 %now, %clock64; setp.lt.u64 %p, %now, %end; @%p bra WAIT; ret;\n"
    "}\n";

static struct card *card_of(struct gpu *gpu) {
    return (struct card *)gpu;
}

static bool succeeds(struct card *card, CUresult result) {
    if (card->failure == CUDA_SUCCESS) card->failure = result;
    return card->failure == CUDA_SUCCESS;
}

static bool finish(struct card *card) {
    return succeeds(card, card->api->cuStreamSynchronize(card->stream));
}

static uint64_t allocate(struct gpu *gpu, uint64_t size) {
    CUdeviceptr address;
    return card_of(gpu)->api->cuMemAlloc(&address, size) == CUDA_SUCCESS ? address : 0;
}

static void release(struct gpu *gpu, uint64_t address) {
    card_of(gpu)->api->cuMemFree(address);
}

static void copy(struct gpu *gpu, uint64_t target, uint64_t source, uint64_t size) {
    struct card *card = card_of(gpu);
    succeeds(card, card->api->cuMemcpyDtoDAsync(target, source, size, card->stream));
}

static bool read_bytes(struct gpu *gpu, void *target, uint64_t source, uint64_t size) {
    struct card *card = card_of(gpu);
    return succeeds(card, card->api->cuMemcpyDtoHAsync(target, source, size, card->stream)) &&
           finish(card);
}

static bool equal(struct gpu *gpu, uint64_t left, uint64_t right, uint64_t size) {
    enum { THREADS = 256, BLOCKS_PER_SM = 8 };
    struct card *card = card_of(gpu);
    uint64_t wide = (left | right) % 16 == 0 ? size - size % 16 : 0;
    uint32_t differs = 1;
    void *parameters[] = {&left, &right, &wide, &size, &card->flag};
    uint32_t blocks = min_u64(divide_up(size, THREADS), BLOCKS_PER_SM * card->device.sm_count);
    succeeds(card, card->api->cuMemsetD32Async(card->flag, 0, 1, card->stream));
    succeeds(card, card->api->cuLaunchKernel(card->compare, blocks, 1, 1, THREADS, 1, 1, 0,
                                             card->stream, parameters, NULL));
    return read_bytes(gpu, &differs, card->flag, sizeof differs) && !differs;
}

static void start_timing(struct card *card) {
    succeeds(card,
             card->api->cuLaunchKernel(card->pause, 1, 1, 1, 1, 1, 1, 0, card->stream, NULL, NULL));
    succeeds(card, card->api->cuEventRecord(card->start, card->stream));
}

static bool end_timing(struct card *card, double *time_us) {
    float milliseconds = 0;
    succeeds(card, card->api->cuEventRecord(card->end, card->stream));
    bool done =
        finish(card) &&
        succeeds(card, card->api->cuEventElapsedTime(&milliseconds, card->start, card->end));
    *time_us = milliseconds * 1e3;
    return done;
}

static enum gpu_outcome run(struct gpu *gpu, const struct candidate *candidate, double *time_us) {
    struct card *card = card_of(gpu);
    const struct driver_launch *launch = card->launch;
    const uint32_t *grid = candidate->shape.grid, *block = candidate->shape.block;
    start_timing(card);
    CUresult result = card->api->cuLaunchKernel(
        candidate->code ? candidate->code : launch->function, grid[0], grid[1], grid[2], block[0],
        block[1], block[2], candidate->code ? 0 : launch->dynamic_shared, card->stream,
        launch->parameters, launch->extra);
    if (!end_timing(card, time_us)) return GPU_FAULTED;
    return result == CUDA_SUCCESS ? GPU_DONE : GPU_REFUSED;
}

static const char *failure(struct gpu *gpu) {
    struct card *card = card_of(gpu);
    return finish(card) ? NULL : api_error_text(card->api, card->failure);
}

static uint64_t clock_ns(struct gpu *gpu) {
    (void)gpu;
    return now_ns();
}

bool card_find_device(const struct driver_api *api, struct heddle_device *device) {
    enum { MAX_DEVICES = 64 };
    CUdevice ordinal = 0;
    struct heddle_device *devices = allocate_zeroed(MAX_DEVICES, sizeof *devices);
    if (api->cuCtxGetDevice(&ordinal) != CUDA_SUCCESS) ordinal = 0; // a library needs no context
    bool found = (size_t)ordinal < driver_devices(devices, MAX_DEVICES);
    if (found) *device = devices[ordinal];
    free(devices);
    return found;
}

bool card_open(struct card *card, const struct driver_api *api, struct error *error) {
    *card = (struct card){
        .gpu = {allocate, release, copy, read_bytes, equal, run, failure, clock_ns},
        .api = api,
    };
    CUmodule module;
    if (!card_find_device(api, &card->device)) return error_set(error, UNKNOWN_GPU);
    if (succeeds(card, api->cuStreamCreate(&card->stream, CU_STREAM_NON_BLOCKING)) &&
        succeeds(card, api->cuEventCreate(&card->start, CU_EVENT_DEFAULT)) &&
        succeeds(card, api->cuEventCreate(&card->end, CU_EVENT_DEFAULT)) &&
        succeeds(card, api->cuModuleLoadData(&module, helpers)) &&
        succeeds(card, api->cuModuleGetFunction(&card->compare, module, "compare")) &&
        succeeds(card, api->cuModuleGetFunction(&card->pause, module, "pause")) &&
        succeeds(card, api->cuMemAlloc(&card->flag, sizeof(uint32_t))))
        return true;
    return error_set(error, "cannot be replayed: the driver answers \"%s\"",
                     api_error_text(api, card->failure));
}

double card_copy_rate(struct card *card) {
    // Far more than any L2 cache holds.
    const uint64_t size = UINT64_C(256) << 20;
    uint64_t buffer = allocate(&card->gpu, 2 * size);
    if (!buffer) return 0;
    struct run_times times = {0};
    struct candidate median = {0};
    double time_us;
    for (unsigned i = 0; i < 7; i++) {
        start_timing(card);
        copy(&card->gpu, buffer + size, buffer, size);
        if (end_timing(card, &time_us)) run_times_add(&times, time_us, &median);
    }
    release(&card->gpu, buffer);
    return median.time_us > 0 ? 2.0 * (double)size / median.time_us : 0;
}

void card_warm_up_copies(struct card *card) {
    enum { SIZE = 4 << 20 };
    uint64_t buffer = allocate(&card->gpu, SIZE);
    if (!buffer) return;
    void *bytes = allocate_zeroed(1, SIZE);
    succeeds(card, card->api->cuMemcpyHtoDAsync(buffer, bytes, SIZE, card->stream));
    read_bytes(&card->gpu, bytes, buffer, SIZE);
    free(bytes);
    release(&card->gpu, buffer);
}
