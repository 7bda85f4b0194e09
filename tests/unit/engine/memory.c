// Device memory: placement, look-up, limits, and use from several threads.
#include "engine/memory.h"
#include "unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 64 << 20 };

static struct memory *create(bool remembers) {
    struct error error;
    struct memory *memory = memory_create(&(struct memory_settings){CAPACITY, remembers}, &error);
    assert_non_null(memory);
    return memory;
}

static struct allocation *allocate(struct memory *memory, enum memory_kind kind, uint64_t size) {
    return memory_allocate(memory, &(struct allocation){.kind = kind, .size = size});
}

static void kernels_reach_only_the_extent_in_use(void **state) {
    (void)state;
    struct memory *memory = create(false);
    struct allocation *device = allocate(memory, MEMORY_DEVICE, 1000);
    struct allocation *managed = allocate(memory, MEMORY_MANAGED, 1000);
    struct abi_global_range range = memory_range(memory);
    assert_true(memory_is_device_address(memory, device->address));
    assert_false(memory_is_device_address(memory, managed->address));
    assert_ptr_equal(memory_translate(memory, device->address, 1000), device->address | range.half);
    assert_ptr_equal(memory_translate(memory, managed->address, 1000), managed->address);
    memset((char *)range.start - ABI_RANGE_SLACK, 1, range.length + 2 * ABI_RANGE_SLACK);

    assert_null(memory_translate(memory, device->address + (16 << 20), 4));
    assert_null(memory_translate(memory, device->address, SIZE_MAX));
    assert_null(memory_translate(memory, device->address + range.half, 4));
    assert_null(memory_translate(memory, managed->address - range.half, 4));
    assert_null(memory_translate(memory, 0x10, 4));
    assert_null(memory_translate(memory, (uint64_t)&range, 4));
    memory_destroy(memory);
}

static void a_full_device_refuses_and_recovers(void **state) {
    (void)state;
    struct memory *memory = create(false);
    assert_null(allocate(memory, MEMORY_DEVICE, UINT64_MAX));
    assert_null(allocate(memory, MEMORY_PINNED, UINT64_C(1) << 50));
    struct allocation *all = allocate(memory, MEMORY_DEVICE, CAPACITY);
    assert_int_equal(memory_available(memory), 0);
    assert_null(allocate(memory, MEMORY_DEVICE, 1));
    uint64_t address = all->address;
    memory_free(memory, all);
    assert_null(memory_find(memory, address));
    assert_int_equal(allocate(memory, MEMORY_DEVICE, 1)->address, address);
    memory_destroy(memory);
}

static void freed_allocations_are_remembered(void **state) {
    (void)state;
    struct memory *memory = create(true);
    const enum memory_kind kinds[] = {MEMORY_DEVICE, MEMORY_MANAGED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct allocation *first = allocate(memory, kinds[i], 100);
        memory_free(memory, first);
        struct allocation *second = allocate(memory, kinds[i], 100);
        assert_true(memory_find(memory, first->address + 99)->freed);
        assert_null(memory_find(memory, second->address + 100));
        assert_ptr_equal(memory_nearest(memory, second->address + 50000), second);
        assert_ptr_equal(memory_nearest(memory, second->address - 50000), second);
        assert_ptr_equal(memory_nearest(memory, first->address - 1), first);
    }
    size_t count;
    free(memory_list(memory, &count));
    assert_int_equal(count, 2);
    assert_null(memory_nearest(memory, (uint64_t)&count));
    memory_destroy(memory);
}

static void registered_memory_stays_where_it_is(void **state) {
    (void)state;
    static char bytes[256];
    struct memory *memory = create(false);
    struct allocation request = {(uint64_t)bytes, 128, .kind = MEMORY_REGISTERED};
    struct allocation *registered = memory_allocate(memory, &request);
    request.address += 127;
    assert_null(memory_allocate(memory, &request));
    assert_ptr_equal(memory_translate(memory, (uint64_t)bytes + 124, 4), bytes + 124);
    assert_null(memory_translate(memory, (uint64_t)bytes + 125, 4));
    memory_free(memory, registered);
    assert_null(memory_translate(memory, (uint64_t)bytes, 4));
    memory_destroy(memory);
}

// Marks both ends of each allocation: an overlap, or a page released too eagerly, spoils a mark.
static void *churn(void *memory) {
    struct allocation *held[32] = {0};
    unsigned seed = (unsigned)(uintptr_t)held;
    for (int turn = 0; turn < 4000; turn++) {
        struct allocation **slot = &held[rand_r(&seed) % COUNT_OF(held)], *old = *slot;
        if (old) {
            uint8_t *bytes = memory_translate(memory, old->address, old->size);
            if (bytes[0] != (uint8_t)old->serial || bytes[old->size - 1] != (uint8_t)old->serial ||
                memory_find(memory, old->address + old->size - 1) != old)
                return old;
            memory_free(memory, old);
        }
        enum memory_kind kind = rand_r(&seed) % 2 ? MEMORY_DEVICE : MEMORY_PINNED;
        struct allocation *fresh = *slot = allocate(memory, kind, 1 + rand_r(&seed) % 200000);
        uint8_t *bytes = memory_translate(memory, fresh->address, fresh->size);
        bytes[0] = bytes[fresh->size - 1] = (uint8_t)fresh->serial;
    }
    return NULL;
}

static void threads_get_disjoint_memory_and_addresses_are_reused(void **state) {
    (void)state;
    struct memory *memory = create(false);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_create(&threads[i], NULL, churn, memory);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *spoilt;
        pthread_join(threads[i], &spoilt);
        assert_null(spoilt);
    }
    assert_in_range(memory_range(memory).length, 1, CAPACITY);
    memory_destroy(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_reach_only_the_extent_in_use),
        cmocka_unit_test(a_full_device_refuses_and_recovers),
        cmocka_unit_test(freed_allocations_are_remembered),
        cmocka_unit_test(registered_memory_stays_where_it_is),
        cmocka_unit_test(threads_get_disjoint_memory_and_addresses_are_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
