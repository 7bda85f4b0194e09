#include "report/check/lcov.h"

#include "report/source.h"
#include "support/disguise.h"
#include "support/file.h"

#include <inttypes.h>
#include <string.h>

struct lcov_line {
    uint64_t threads;
    uint64_t launch, threads_before; // the latest launch that has the line, from 1
};

struct lcov_file {
    char *path;
    LIST_OF(struct lcov_line) lines;
};

static struct lcov_file *file_of(struct lcov *lcov, const char *path) {
    void **slot = map_slot(&lcov->arena, &lcov->by_path, path, strlen(path));
    if (*slot) return *slot;
    struct lcov_file *file = *slot = ARENA_NEW(&lcov->arena, struct lcov_file, 1);
    file->path = arena_format(&lcov->arena, "%s", path);
    source_reveal_paths(file->path);
    LIST_PUSH(&lcov->arena, &lcov->files, file);
    return file;
}

// A line counts as often as its busiest basic block ran.
void lcov_add(struct lcov *lcov, const struct record *launch) {
    struct lcov_file *file = NULL;
    lcov->launches++;
    FOR_EACH_ITEM (field, &launch->fields) {
        uint64_t numbers[2];
        if (strcmp(field->key, "file") == 0) file = file_of(lcov, field->value);
        if (!file || strcmp(field->key, "line") != 0 ||
            record_split_numbers(field->value, numbers, 2) != 2)
            continue;
        while (file->lines.count <= numbers[0])
            LIST_PUSH(&lcov->arena, &file->lines, (struct lcov_line){0});
        struct lcov_line *line = &file->lines.items[numbers[0]];
        if (line->launch != lcov->launches) line->threads_before = line->threads;
        line->launch = lcov->launches;
        line->threads = max_u64(line->threads, line->threads_before + numbers[1]);
    }
}

bool lcov_save(const struct lcov *lcov, const char *path, struct error *error) {
    struct text text = {0};
    FOR_EACH_ITEM (item, &lcov->files) {
        const struct lcov_file *file = *item;
        if (source_is_foreign(file->path)) continue;
        size_t found = 0, hit = 0;
        text_format(&text, "TN:\nSF:%s\n", file->path);
        for (size_t i = 0; i < file->lines.count; i++) {
            if (!file->lines.items[i].launch) continue;
            text_format(&text, "DA:%zu,%" PRIu64 "\n", i, file->lines.items[i].threads);
            found++;
            hit += file->lines.items[i].threads > 0;
        }
        text_format(&text, "LF:%zu\nLH:%zu\nend_of_record\n", found, hit);
    }
    bool saved = file_replace(path, text_string(&text), text.length, error);
    text_release(&text);
    return saved;
}
