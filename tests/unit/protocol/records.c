#include "unit.h"

#include "protocol/diagnostic.h"
#include "protocol/settings.h"
#include "support/demangle.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SENDERS = 4, RECORDS_EACH = 50, LONG_VALUE_BYTES = 100000 };

static void values_survive_the_trip(void **state) {
    (void)state;
    static const char awkward[] = "tab\t newline\n backslash\\n = \xff";
    struct arena arena = {0};
    struct text line = {0};
    record_begin(&line, "test");
    record_add(&line, "text", awkward);
    record_add(&line, "absent", NULL);
    record_add_number(&line, "number", UINT64_MAX);
    record_add_real(&line, "real", 0.1);
    record_add_shape(&line, "shape", (uint32_t[]){1, 2, 3});
    assert_null(strchr(line.bytes, '\n'));
    struct record record;
    assert_true(record_parse(&arena, line.bytes, line.length, &record));
    assert_string_equal(record_get(&record, "text"), awkward);
    assert_null(record_get(&record, "absent"));
    assert_true(record_number(&record, "number") == UINT64_MAX);
    assert_true(record_real(&record, "real") == 0.1);
    uint32_t shape[3];
    record_shape(&record, "shape", shape);
    assert_memory_equal(shape, ((uint32_t[]){1, 2, 3}), sizeof shape);
    static const char *const damaged[] = {"", "a\tno-equals", "a\tb=\\", "a\tb=\\q"};
    for (size_t i = 0; i < COUNT_OF(damaged); i++)
        assert_false(record_parse(&arena, damaged[i], strlen(damaged[i]), &record));
    text_release(&line);
    arena_release(&arena);
}

static void a_diagnostic_keeps_its_locations_apart(void **state) {
    (void)state;
    struct arena arena = {0};
    struct text line = {0};
    diagnostic_write(&line, &(struct diagnostic){
                                .severity = SEVERITY_WARNING,
                                .message = "m",
                                .locations = {{.file = "a.cu", .line = 3}, {.note = "freed here"}},
                                .notes = {"first", "second"}});
    struct record record;
    struct diagnostic read;
    assert_true(record_parse(&arena, line.bytes, line.length, &record));
    diagnostic_read(&record, &read);
    assert_int_equal(read.severity, SEVERITY_WARNING);
    assert_int_equal(read.locations[0].line, 3);
    assert_null(read.locations[0].note);
    assert_null(read.locations[1].file);
    assert_string_equal(read.locations[1].note, "freed here");
    assert_false(location_is_set(&read.locations[2]));
    assert_string_equal(read.notes[1], "second");
    text_release(&line);
    arena_release(&arena);
}

_Noreturn static void send_and_crash(const char *address) {
    static char value[LONG_VALUE_BYTES + 1];
    memset(value, 'x', LONG_VALUE_BYTES);
    struct sink *sink = sink_open(address);
    for (int i = 0; i < RECORDS_EACH; i++) {
        if (i == RECORDS_EACH / 2) closefrom(STDERR_FILENO + 1);
        struct text line = {0};
        record_begin(&line, "test");
        record_add(&line, "value", value);
        sink_send(sink, &line);
    }
    _exit(0);
}

static void count_whole(void *count, const char *line, size_t length) {
    struct arena arena = {0};
    struct record record;
    assert_true(record_parse(&arena, line, length, &record));
    assert_int_equal(strlen(record_get(&record, "value")), LONG_VALUE_BYTES);
    ++*(int *)count;
    arena_release(&arena);
}

static void long_records_from_many_processes_stay_whole(void **state) {
    (void)state;
    struct channel channel;
    struct error error;
    assert_true(channel_create(&channel, &error));
    for (int i = 0; i < SENDERS; i++)
        if (fork() == 0) send_and_crash(channel.address.text);
    int count = 0;
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        channel_drain(&channel, count_whole, &count);
        usleep(1000);
    }
    channel_drain(&channel, count_whole, &count);
    assert_int_equal(count, SENDERS * RECORDS_EACH);
    channel_close(&channel);
}

static void kernels_are_named_as_written(void **state) {
    (void)state;
    static const char *const names[][2] = {
        {"_Z3addPfS_i", "add"},     {"_ZN2ns3addIfLi4EEEvPT_", "ns::add<float, 4>"},
        {"_Z5applyPFiiE", "apply"}, {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"},
        {"plain_c", "plain_c"},     {"_Znonsense", "_Znonsense"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(demangle_kernel(&arena, names[i][0]), names[i][1]);
    arena_release(&arena);
}

static void launches_are_selected_by_name_and_number(void **state) {
    (void)state;
    const char *globs[] = {"add", "scan_*"};
    struct settings settings = {.kernels = {globs, 2, 0}, .launch_skip = 1, .launch_count = 2};
    _Atomic uint64_t matched = 0;
    assert_false(settings_select_launch(&settings, "_Z3addPfS_i", &matched));
    assert_false(settings_select_launch(&settings, "_Z4add2v", &matched));
    assert_true(settings_select_launch(&settings, "_ZN2ns3addIfLi4EEEvPT_", &matched));
    assert_true(settings_select_launch(&settings, "scan_rows", &matched));
    assert_false(settings_select_launch(&settings, "scan_rows", &matched));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_survive_the_trip),
        cmocka_unit_test(a_diagnostic_keeps_its_locations_apart),
        cmocka_unit_test(long_records_from_many_processes_stay_whole),
        cmocka_unit_test(kernels_are_named_as_written),
        cmocka_unit_test(launches_are_selected_by_name_and_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
