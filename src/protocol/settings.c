#include "protocol/settings.h"

#include "support/demangle.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void settings_write(struct text *line, const struct settings *settings) {
    record_begin(line, "settings");
    record_add(line, "command", settings->command);
    record_add(line, "channel", settings->channel);
    record_add(line, "device", settings->device);
    record_add(line, "compiler", settings->compiler);
    record_add_number(line, "gpus", settings->gpus);
    record_add_number(line, "threads", settings->threads);
    record_add_number(line, "memory", settings->memory);
    record_add_number(line, "progress", settings->progress);
    FOR_EACH_ITEM (glob, &settings->kernels) record_add(line, "kernel", *glob);
    record_add_number(line, "launch-skip", settings->launch_skip);
    record_add_number(line, "launch-count", settings->launch_count);
}

bool settings_from_environment(struct arena *arena, struct settings *settings) {
    const char *line = getenv(SETTINGS_VARIABLE);
    struct record record;
    if (!line || !record_parse(arena, line, strlen(line), &record)) return false;
    *settings = (struct settings){
        .command = record_get(&record, "command"),
        .channel = record_get(&record, "channel"),
        .device = record_get(&record, "device"),
        .compiler = record_get(&record, "compiler"),
        .gpus = (uint32_t)min_u64(record_number(&record, "gpus"), SETTINGS_MAX_GPUS),
        .threads = (uint32_t)record_number(&record, "threads"),
        .memory = record_number(&record, "memory"),
        .progress = record_number(&record, "progress"),
        .explains = record_number(&record, "explains"),
        .launch_skip = record_number(&record, "launch-skip"),
        .launch_count = record_number(&record, "launch-count"),
        .record = record,
    };
    FOR_EACH_ITEM (field, &record.fields)
        if (strcmp(field->key, "kernel") == 0) LIST_PUSH(arena, &settings->kernels, field->value);
    return settings->command && settings->channel;
}

static bool any_glob_matches(const struct settings *settings, const char *name) {
    FOR_EACH_ITEM (glob, &settings->kernels)
        if (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0) return true;
    return false;
}

bool settings_match_kernel(const struct settings *settings, const char *kernel) {
    if (settings->kernels.count == 0 || any_glob_matches(settings, kernel)) return true;
    struct arena arena = {0};
    char *name = demangle_kernel(&arena, kernel);
    char *arguments = name + strcspn(name, "<");
    const char *colon = memrchr(name, ':', (size_t)(arguments - name));
    const char *unqualified = colon ? colon + 1 : name;
    bool matches = any_glob_matches(settings, name) || any_glob_matches(settings, unqualified);
    *arguments = '\0';
    matches |= any_glob_matches(settings, name) || any_glob_matches(settings, unqualified);
    arena_release(&arena);
    return matches;
}

bool settings_select_launch(const struct settings *settings, const char *kernel,
                            _Atomic uint64_t *matched) {
    if (!settings_match_kernel(settings, kernel)) return false;
    uint64_t index = (*matched)++;
    if (index < settings->launch_skip) return false;
    return settings->launch_count == 0 || index - settings->launch_skip < settings->launch_count;
}
