#include "unit.h"

#include "support/cache_folder.h"
#include "support/file.h"
#include "support/process.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct fixture {
    struct arena arena;
    const char *folder;
    struct error error;
};

static int set_up(void **state) {
    static struct fixture fixture;
    fixture.folder = folder_temporary(&fixture.arena, &fixture.error);
    *state = &fixture;
    return !fixture.folder || chdir(fixture.folder);
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    path_remove(fixture->folder);
    int remains = access(fixture->folder, F_OK) == 0;
    arena_release(&fixture->arena);
    return remains;
}

static void assert_holds(const char *path, const char *expected) {
    struct text contents = {0};
    struct error error;
    assert_true(file_read(path, 100, &contents, &error));
    assert_string_equal(text_string(&contents), expected);
    text_release(&contents);
}

static void a_failed_write_leaves_the_old_file(void **state) {
    struct error *error = &((struct fixture *)*state)->error;
    assert_true(file_replace("report", "old", 3, error));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    bool replaced = file_replace("report", "too long", 8, error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(replaced);
    assert_holds("report", "old");
    assert_false(file_replace("/dev/full", "x", 1, error));
    assert_non_null(strstr(error->message, "No space"));
}

static void replacing_follows_a_link(void **state) {
    struct error *error = &((struct fixture *)*state)->error;
    assert_true(file_replace("target", "old", 3, error));
    assert_int_equal(symlink("target", "link"), 0);
    assert_true(file_replace("link", "new", 3, error));
    assert_holds("target", "new");
}

static void trimming_drops_the_least_recently_used(void **state) {
    struct error *error = &((struct fixture *)*state)->error;
    static const char *const files[] = {"cache/a", "cache/b/inner", "cache/c"};
    static const char *const entries[] = {"cache/a", "cache/b", "cache/c"};
    assert_true(folder_create("cache/b", error));
    for (int i = 0; i < 3; i++) {
        assert_true(file_replace(files[i], "0123456789", 10, error));
        utimensat(AT_FDCWD, entries[i], (struct timespec[]){{i, 0}, {i, 0}}, 0);
    }
    cache_folder_touch("cache/a");
    cache_folder_trim("cache", 20);
    for (int i = 0; i < 3; i++) assert_int_equal(access(entries[i], F_OK) == 0, i != 1);
}

static volatile sig_atomic_t children_noticed;

static void notice_child(int number) {
    (void)number;
    children_noticed++;
}

static void a_helper_is_invisible_to_the_program(void **state) {
    struct error *error = &((struct fixture *)*state)->error;
    void (*const handlers[])(int) = {notice_child, SIG_IGN};
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        signal(SIGCHLD, handlers[i]);
        struct text output = {0}, errors = {0};
        struct process process = {
            .arguments = (const char *[]){"sh", "-c", "cat; printf $WORD >&2; exit 3", NULL},
            .environment = (const char *[]){"WORD=set", NULL},
            .input = "typed",
            .input_length = 5,
            .output = &output,
            .errors = &errors};
        int status;
        assert_true(process_run(&process, &status, error));
        assert_int_equal(status, 3);
        assert_string_equal(text_string(&output), "typed");
        assert_string_equal(text_string(&errors), "set");
        text_release(&output);
        text_release(&errors);
    }
    assert_int_equal(children_noticed, 0);
    int status;
    assert_false(process_run(&(struct process){.arguments = (const char *[]){"./none", NULL}},
                             &status, error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_write_leaves_the_old_file),
        cmocka_unit_test(replacing_follows_a_link),
        cmocka_unit_test(trimming_drops_the_least_recently_used),
        cmocka_unit_test(a_helper_is_invisible_to_the_program),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
