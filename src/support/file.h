// Whole files, folders and paths.
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "support/text.h"

// Appends the file's bytes. Fails on a file of more than `limit` bytes.
bool file_read(const char *path, size_t limit, struct text *contents, struct error *error);
// Readers see the old contents or the new, never a part. A symbolic link is followed, and a device
// or pipe such as /dev/stdout is simply written to.
bool file_replace(const char *path, const void *bytes, size_t length, struct error *error);
// These retry after signals and short transfers, and leave the cause in errno.
bool file_read_all(int descriptor, size_t limit, struct text *contents);
bool file_write_all(int descriptor, const void *bytes, size_t length);

// A file without a name or a disk, never on a standard descriptor, closed on exec. Negative on
// failure.
int file_in_memory(void);

struct descriptor_path {
    char text[64];
};

// The name under /proc by which other processes can open one of our descriptors.
bool file_path_of(int descriptor, struct descriptor_path *path);

// Makes the folder and its parents, for this user alone.
bool folder_create(const char *path, struct error *error);
// A new private folder under $TMPDIR or /tmp.
char *folder_temporary(struct arena *arena, struct error *error);
// Removes a file, or a folder with all that it holds. Links are not followed.
void path_remove(const char *path);
// The part before the last slash, or "."; and the part after it.
char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);
// Whether it ends in a suffix such as ".cu", in either case.
bool path_has_suffix(const char *path, const char *suffix);

// "heddle" under an XDG variable's folder, or else under ~/`under_home`. Null without a home.
char *folder_of_user(struct arena *arena, const char *variable, const char *under_home);
