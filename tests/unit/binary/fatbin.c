#include "binary/fatbin.h"
#include "support/text.h"
#include "unit.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { PTX = 1, CUBIN = 2, LZ4 = 0x2000, ZSTD = 0x8000, SPECIFIC = 0x100000 };
enum { CONTAINER_HEADER_BYTES = 16, DECOMPRESSED_SIZE_OFFSET = 56 };

static const char contents[] = ".version 9.0 .version 9.0 .version 9.0";

static void add_entry(struct text *container, uint32_t kind, uint32_t architecture,
                      uint32_t flags) {
    char stored[128] = {0};
    uint32_t size = sizeof contents;
    if (flags & ZSTD)
        size = ZSTD_compress(stored, sizeof stored, contents, size, 1);
    else if (flags & LZ4)
        size = LZ4_compress_default(contents, stored, size, sizeof stored);
    else
        memcpy(stored, contents, size);
    uint32_t header[16] = {kind, sizeof header,      sizeof stored, 0,
                           size, [7] = architecture, [10] = flags,  [14] = sizeof contents};
    if (!container->length)
        text_append(container, (uint32_t[]){FATBIN_MAGIC, CONTAINER_HEADER_BYTES << 16 | 1, 0, 0},
                    CONTAINER_HEADER_BYTES);
    text_append(container, header, sizeof header);
    text_append(container, stored, sizeof stored);
    uint64_t content_size = container->length - CONTAINER_HEADER_BYTES;
    memcpy(container->bytes + 8, &content_size, sizeof content_size);
}

struct fixture {
    struct arena arena;
    struct text container;
    struct fatbin fatbin;
    struct error error;
};

static bool read_first(struct fixture *f, size_t length) {
    return fatbin_read(&f->arena, f->container.bytes, length, &f->fatbin, &f->error);
}

static void release(struct fixture *f) {
    arena_release(&f->arena);
    text_release(&f->container);
}

static void extracts_every_compression(void **state) {
    (void)state;
    struct fixture f = {0};
    add_entry(&f.container, PTX, 90, 0);
    add_entry(&f.container, PTX, 90, LZ4);
    add_entry(&f.container, PTX, 90, ZSTD);
    assert_true(read_first(&f, f.container.length));
    assert_int_equal(f.fatbin.entries.count, 3);
    FOR_EACH_ITEM (entry, &f.fatbin.entries) {
        size_t length;
        char *text = fatbin_extract(entry, &length, &f.error);
        assert_string_equal(text, contents);
        assert_int_equal(length, strlen(contents));
        free(text);
    }
    release(&f);
}

static void chooses_for_a_device(void **state) {
    (void)state;
    struct fixture f = {0};
    add_entry(&f.container, PTX, 80, 0);
    add_entry(&f.container, PTX, 75, 0);
    add_entry(&f.container, PTX, 90, SPECIFIC);
    add_entry(&f.container, CUBIN, 80, 0);
    assert_true(read_first(&f, f.container.length));
    static const unsigned choices[][2] = {{30, 75}, {75, 75}, {89, 80}, {90, 90}, {100, 80}};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        assert_int_equal(fatbin_choose_ptx(&f.fatbin, choices[i][0])->architecture, choices[i][1]);
    assert_non_null(fatbin_choose_cubin(&f.fatbin, 86));
    assert_null(fatbin_choose_cubin(&f.fatbin, 90));
    release(&f);
}

static void follows_a_device_link(void **state) {
    (void)state;
    struct fixture f = {0};
    add_entry(&f.container, PTX, 90, 0);
    const void *objects[] = {f.container.bytes, f.container.bytes, NULL};
    struct {
        uint32_t magic, version;
        const void *container, *objects;
    } wrapper = {FATBIN_WRAPPER_MAGIC, 2, f.container.bytes, (const void *)objects};
    struct fatbin_set set;
    assert_true(fatbin_read_wrapper(&f.arena, &wrapper, &set, &f.error));
    assert_int_equal(set.units.count, 3);
    wrapper.version = 1;
    assert_true(fatbin_read_wrapper(&f.arena, &wrapper, &set, &f.error));
    assert_int_equal(set.units.count, 1);
    release(&f);
}

static void refuses_damage(void **state) {
    (void)state;
    struct fixture f = {0};
    add_entry(&f.container, PTX, 90, ZSTD);
    for (size_t length = 0; length < f.container.length; length++)
        assert_false(read_first(&f, length));
    const struct {
        uint64_t size;
        const char *cause;
    } lies[] = {
        {3, "does not decompress"}, {999, "does not decompress"}, {UINT64_MAX, "above the limit"}};
    for (size_t i = 0, length; i < COUNT_OF(lies); i++) {
        memcpy(f.container.bytes + CONTAINER_HEADER_BYTES + DECOMPRESSED_SIZE_OFFSET, &lies[i].size,
               8);
        assert_true(read_first(&f, f.container.length));
        assert_null(fatbin_extract(f.fatbin.entries.items, &length, &f.error));
        assert_non_null(strstr(f.error.message, lies[i].cause));
    }
    release(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extracts_every_compression), cmocka_unit_test(chooses_for_a_device),
        cmocka_unit_test(follows_a_device_link), cmocka_unit_test(refuses_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
