// The cache, with a script standing in for the compiler.
#include "cache/cache.h"
#include "cache/store.h"
#include "support/file.h"
#include "unit.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct abi_variant general = {.tier = ABI_TIER_GENERAL};
static const struct abi_variant fast = {ABI_TIER_FAST, {16, 8, 1}, .is_careful = false};

struct fixture {
    struct arena arena;
    const char *folder;
    struct cache *cache;
    struct cache_source *source;
};

// As a new process would begin.
static void restart(struct fixture *fixture, const char *first, const char *second) {
    cache_source_destroy(fixture->source);
    cache_destroy(fixture->cache);
    struct ptx_text texts[] = {{first, strlen(first)}, {second, strlen(second)}};
    fixture->cache = cache_create(STAND_IN_COMPILER);
    fixture->source = cache_source_create(fixture->cache, texts, 2);
}

static int set_up(void **state) {
    struct fixture *fixture = *state = allocate_zeroed(1, sizeof *fixture);
    struct error error;
    fixture->folder = folder_temporary(&fixture->arena, &error);
    setenv("HEDDLE_CACHE_DIR", fixture->folder, 1);
    setenv("STAND_IN_OBJECT", STAND_IN_OBJECT, 1);
    unsetenv("HEDDLE_CPU");
    restart(fixture, "one", "two");
    return 0;
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    cache_source_destroy(fixture->source);
    cache_destroy(fixture->cache);
    path_remove(fixture->folder);
    arena_release(&fixture->arena);
    free(fixture);
    return 0;
}

static const char *path_of(struct fixture *fixture, const char *name) {
    return arena_format(&fixture->arena, "%s/%s", fixture->folder, name);
}

static const char *compiler_log(struct fixture *fixture) {
    struct text log = {0};
    struct error error;
    file_read(path_of(fixture, "log"), 1 << 20, &log, &error);
    const char *copy = arena_format(&fixture->arena, "%s", text_string(&log));
    text_release(&log);
    return copy;
}

static size_t compilations(struct fixture *fixture) {
    size_t count = 0;
    for (const char *at = compiler_log(fixture); *at; at++) count += *at == '\n';
    return count;
}

static bool works(struct fixture *fixture, const char *kernel, const struct abi_variant *variant) {
    struct error error;
    const struct compiled_kernel *found = cache_get(fixture->source, kernel, variant, &error);
    return found && found->code(NULL, NULL) == 33 && found->description->sites.offset == 11;
}

static void compiles_once_and_keeps_on_disk(void **state) {
    struct fixture *fixture = *state;
    assert_null(cache_peek(fixture->source, "add", &fast));
    assert_true(works(fixture, "add", &fast));
    assert_true(works(fixture, "add", &fast));
    restart(fixture, "one", "two");
    assert_non_null(cache_peek(fixture->source, "add", &fast));
    assert_true(works(fixture, "add", &fast));
    assert_string_equal(compiler_log(fixture), "add --tier fast --block 16,8,1 [] onetwo\n");
}

static void keys_on_all_that_affects_the_code(void **state) {
    struct fixture *fixture = *state;
    assert_true(works(fixture, "add", &fast));
    assert_null(cache_peek(fixture->source, "sub", &fast));
    assert_null(cache_peek(fixture->source, "add", &general));
    assert_null(cache_peek(fixture->source, "add",
                           &(struct abi_variant){ABI_TIER_FAST, {8, 16, 1}, .is_careful = false}));
    restart(fixture, "onet", "wo");
    assert_null(cache_peek(fixture->source, "add", &fast));

    setenv("HEDDLE_CPU", "haswell", 1);
    restart(fixture, "one", "two");
    unsetenv("HEDDLE_CPU");
    assert_true(works(fixture, "add", &fast));
    assert_non_null(strstr(compiler_log(fixture), "[haswell]"));

    struct error error;
    const char *compiler = path_of(fixture, "compiler");
    assert_true(file_replace(compiler, "old", 3, &error));
    struct cache_key before = key_of_compiler(compiler, NULL);
    assert_true(file_replace(compiler, "new", 3, &error));
    assert_int_not_equal(before.low, key_of_compiler(compiler, NULL).low);
}

static void replaces_damaged_entries(void **state) {
    struct fixture *fixture = *state;
    assert_true(works(fixture, "add", &general));
    glob_t entries;
    assert_int_equal(glob(path_of(fixture, "kernels/*/*"), 0, NULL, &entries), 0);
    const char *path = entries.gl_pathv[0];
    struct text entry = {0};
    struct error error;
    assert_true(file_read(path, 1 << 20, &entry, &error));

    entry.bytes[100] ^= 1;
    size_t lengths[] = {entry.length, entry.length / 2, 3, 0};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_true(file_replace(path, entry.bytes, lengths[i], &error));
        restart(fixture, "one", "two");
        assert_true(works(fixture, "add", &general));
        assert_int_equal(compilations(fixture), i + 2);
    }
    text_release(&entry);
    globfree(&entries);
}

static void works_without_a_disk(void **state) {
    struct fixture *fixture = *state;
    struct error error;
    path_remove(path_of(fixture, "kernels"));
    assert_true(file_replace(path_of(fixture, "kernels"), "", 0, &error));
    assert_true(works(fixture, "add", &general));
    restart(fixture, "one", "two");
    assert_true(works(fixture, "add", &general));
    assert_int_equal(compilations(fixture), 2);
}

static void stays_within_its_limit(void **state) {
    struct fixture *fixture = *state;
    struct store store = {fixture->folder, 16 * 40000};
    struct text object = {0}, found = {0};
    text_format(&object, "%12000s", "");
    for (uint64_t i = 0; i < 10; i++) store_keep(&store, (struct cache_key){0, i}, &object);
    size_t kept = 0;
    for (uint64_t i = 0; i < 10; i++) {
        kept += store_find(&store, (struct cache_key){0, i}, &found);
        text_release(&found);
    }
    assert_in_range(kept, 1, 3);
    text_release(&object);
}

static void explains_failures(void **state) {
    struct fixture *fixture = *state;
    for (int i = 0; i < 2; i++) {
        struct error error = {0};
        assert_null(cache_get(fixture->source, "refused", &general, &error));
        assert_string_equal(error.message, "no such instruction");
        assert_string_equal(error.help, "use another");
        assert_null(cache_get(fixture->source, "killed", &general, &error));
        assert_string_equal(error.message,
                            "heddle-compile ended with signal 9 while compiling killed");
        assert_null(cache_get(fixture->source, "garbage", &general, &error));
        assert_non_null(strstr(error.message, "not a valid object"));
    }
    assert_int_equal(compilations(fixture), 5); // only the refusal is remembered
}

static void *ask_for_held(void *fixture) {
    return works(fixture, "held", &general) ? fixture : NULL;
}

static void threads_share_one_compilation(void **state) {
    struct fixture *fixture = *state;
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, ask_for_held, fixture);
    while (!compilations(fixture)) usleep(1000);

    assert_null(cache_peek(fixture->source, "held", &general));
    assert_true(works(fixture, "add", &general));
    struct error error;
    assert_true(file_replace(path_of(fixture, "go"), "", 0, &error));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(compilations(fixture), 2);
}

static void sixteen_processes_at_once(void **state) {
    struct fixture *fixture = *state;
    for (int i = 0; i < 16; i++)
        if (fork() == 0) _exit(!works(fixture, "add", &general));
    for (int i = 0, status; i < 16; i++) {
        wait(&status);
        assert_int_equal(status, 0);
    }
    assert_non_null(cache_peek(fixture->source, "add", &general));
}

static void works_when_children_are_ignored(void **state) {
    signal(SIGCHLD, SIG_IGN);
    assert_true(works(*state, "add", &general));
    signal(SIGCHLD, SIG_DFL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(compiles_once_and_keeps_on_disk), TEST(keys_on_all_that_affects_the_code),
        TEST(replaces_damaged_entries),        TEST(works_without_a_disk),
        TEST(stays_within_its_limit),          TEST(explains_failures),
        TEST(threads_share_one_compilation),   TEST(sixteen_processes_at_once),
        TEST(works_when_children_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
