// A name leads to the function that a program of CUDA 12, or of 13, expects.
#include "api/entry.h"
#include "unit.h"

#include <string.h>

#define FIND(major, name, ...) ((cudaError_t(*)(__VA_ARGS__))api_find(#name, major))
#define CURRENT(name) ((__typeof__(name) *)api_find(#name, 13))

static int int_at(const uint8_t *bytes, size_t offset) {
    int value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

// The offsets are those that a compiler gives with the headers of CUDA 12.9.
static void cuda_12_gets_its_own_structures(void **state) {
    (void)state;
    _Alignas(8) uint8_t bytes[1040];
    memset(bytes, 0xff, sizeof bytes);
    assert_int_equal(FIND(12, cudaPointerGetAttributes, void *, void *)(bytes, bytes), cudaSuccess);
    assert_int_equal(int_at(bytes, 0), cudaMemoryTypeUnregistered);
    assert_int_equal(int_at(bytes, 24), -1);

    assert_int_equal(FIND(12, cudaGetDeviceProperties_v2, void *, int)(bytes, 0), cudaSuccess);
    assert_int_equal(int_at(bytes, 348), 1980000); // clockRate
    assert_int_equal(int_at(bytes, 360), 9);       // major
    assert_int_equal(int_at(bytes, 388), 132);     // multiProcessorCount
    assert_int_equal(int_at(bytes, 608), 2619000); // memoryClockRate
    assert_int_equal(int_at(bytes, 696), 232448);  // sharedMemPerBlockOptin
    assert_int_equal(int_at(bytes, 772), 1);       // clusterLaunch
    assert_int_equal(int_at(bytes, 1028), 0);
    assert_int_equal(int_at(bytes, 1032), -1);
}

static void cuda_12_gets_its_own_signatures(void **state) {
    (void)state;
    void *memory;
    int place;
    assert_int_equal(CURRENT(cudaMallocManaged)(&memory, 64, cudaMemAttachGlobal), cudaSuccess);
    assert_int_equal(FIND(12, cudaMemPrefetchAsync_ptsz, void *, size_t, int,
                          cudaStream_t)(memory, 64, cudaCpuDeviceId, NULL),
                     cudaSuccess);
    CURRENT(cudaMemRangeGetAttribute)
    (&place, 4, cudaMemRangeAttributeLastPrefetchLocation, memory, 64);
    assert_int_equal(place, cudaCpuDeviceId);
    assert_int_equal(CURRENT(cudaFree)(memory), cudaSuccess);

    assert_non_null(api_find("cudaThreadSynchronize", 12));
    assert_null(api_find("cudaThreadSynchronize", 13));
    assert_null(api_find("cudaIpcGetMemHandle", 13));
}

static void a_per_thread_name_lasts_for_one_call(void **state) {
    (void)state;
    unsigned long long own, named, legacy;
    FIND(13, cudaStreamGetId_ptsz, cudaStream_t, unsigned long long *)(NULL, &own);
    CURRENT(cudaStreamGetId)(NULL, &legacy);
    CURRENT(cudaStreamGetId)(cudaStreamPerThread, &named);
    assert_int_equal(own, named);
    assert_int_not_equal(own, legacy);
}

int main(void) {
    static struct text records;
    static const struct settings settings = {.device = "h100", .compiler = "", .threads = 1};
    api_serve(runtime_create(&settings, sink_open_text(&records), NULL));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuda_12_gets_its_own_structures),
        cmocka_unit_test(cuda_12_gets_its_own_signatures),
        cmocka_unit_test(a_per_thread_name_lasts_for_one_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
