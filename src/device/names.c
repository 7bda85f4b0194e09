// Finds a device by any of the ways in which people write its name, and suggests near names.
#include "device/heddle.h"
#include "support/distance.h"

#include <string.h>

enum { KEY_CAPACITY = 64, MOST_SUGGESTIONS = 16 };

// A name in lower case, without punctuation or brand words.
struct key {
    char text[KEY_CAPACITY];
};

static void drop_prefix(struct key *key, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncmp(key->text, prefix, length) == 0)
        memmove(key->text, key->text + length, strlen(key->text + length) + 1);
}

// By hand, because <ctype.h> depends on the locale. A name too long to fit matches nothing anyway.
static struct key key_of(const char *name) {
    static const char *const brands[] = {"nvidia", "geforce", "tesla", "jetson", "agx"};
    struct key key = {{0}};
    for (size_t length = 0; *name && length < KEY_CAPACITY - 1; name++)
        if (!strchr(" \t-_", *name))
            key.text[length++] = *name >= 'A' && *name <= 'Z' ? (char)(*name - 'A' + 'a') : *name;
    for (size_t i = 0; i < COUNT_OF(brands); i++) drop_prefix(&key, brands[i]);
    return key;
}

// Reads "8.6", "sm86", "sm90a" or "compute86". A bare "86" could be a product's number.
static bool find_by_capability(struct key key, struct heddle_device *device) {
    size_t length = strlen(key.text);
    drop_prefix(&key, "sm");
    drop_prefix(&key, "compute");
    bool prefixed = strlen(key.text) < length;
    const char *at = key.text;
    uint32_t number = 0;
    for (; *at >= '0' && *at <= '9' && number < 1000; at++)
        number = number * 10 + (uint32_t)(*at - '0');
    if (at[0] == '.' && at[1] >= '0' && at[1] <= '9' && !at[2])
        return heddle_device_of_capability(number, (uint32_t)(at[1] - '0'), device);
    if (*at == 'a' || *at == 'f') at++;
    return prefixed && !*at && heddle_device_of_capability(number / 10, number % 10, device);
}

bool heddle_device_find(const char *name, struct heddle_device *device) {
    struct key key = key_of(name);
    struct heddle_device known;
    for (size_t i = 0; heddle_device_at(i, &known); i++) {
        if (strcmp(key.text, key_of(known.name).text) == 0 ||
            strcmp(key.text, key_of(known.title).text) == 0) {
            *device = known;
            return true;
        }
    }
    return find_by_capability(key, device);
}

// Lower is nearer. A name that holds the other ("4090", "h100sxm") is nearer than any misspelling,
// and of equal misspellings the one that starts alike for longest.
static size_t remoteness(const char *asked, const char *known) {
    size_t common = 0;
    while (asked[common] && asked[common] == known[common]) common++;
    size_t score = (edit_distance(asked, known) + 1) * KEY_CAPACITY - common;
    bool holds = strstr(known, asked) || strstr(asked, known);
    return holds ? score : score + KEY_CAPACITY * KEY_CAPACITY;
}

size_t heddle_device_suggest(const char *name, const char **names, size_t capacity) {
    struct key key = key_of(name);
    size_t scores[MOST_SUGGESTIONS], count = 0;
    capacity = min_u64(capacity, MOST_SUGGESTIONS);
    if (strchr(key.text, '.') && strlen(key.text) <= 4) { // "8.5" is near "sm85"
        struct key digits = {"sm"};
        for (size_t from = 0, to = 2; key.text[from]; from++)
            if (key.text[from] != '.') digits.text[to++] = key.text[from];
        key = digits;
    }
    struct heddle_device known;
    for (size_t i = 0; heddle_device_at(i, &known); i++) {
        size_t score = remoteness(key.text, key_of(known.name).text);
        size_t at = count < capacity ? count++ : capacity;
        for (; at > 0 && scores[at - 1] > score; at--) {
            if (at < capacity) {
                scores[at] = scores[at - 1];
                names[at] = names[at - 1];
            }
        }
        if (at < capacity) {
            scores[at] = score;
            names[at] = known.name;
        }
    }
    return count;
}
