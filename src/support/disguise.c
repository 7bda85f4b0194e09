#include "support/disguise.h"

#include "support/text.h"
#include "support/utf8.h"
#include <string.h>

char *source_disguise_path(struct arena *arena, const char *path) {
    char *disguised = ARENA_NEW(arena, char, 3 * strlen(path) + 1), *out = disguised;
    while (*path) {
        size_t length = *path == '"' ? 0 : utf8_length(path);
        unsigned char byte = (unsigned char)*path;
        const unsigned char private[] = {0xef, 0x80 | byte >> 6, 0x80 | (byte & 0x3f)};
        out = length ? mempcpy(out, path, length) : mempcpy(out, private, sizeof private);
        path += length ? length : 1;
    }
    return disguised;
}

void source_reveal_paths(char *text) {
    char *out = text;
    for (const unsigned char *in = (const unsigned char *)text; *in;) {
        bool is_private = in[0] == 0xef && utf8_length((const char *)in) && in[1] <= 0x83;
        unsigned byte = is_private ? (in[1] & 3u) << 6 | (in[2] & 0x3fu) : 0;
        bool is_disguise = byte == '"' || byte >= 0x80;
        *out++ = (char)(is_disguise ? byte : *in);
        in += is_disguise ? 3 : 1;
    }
    *out = '\0';
}
