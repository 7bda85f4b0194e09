#include "cache/key.h"

#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

// Each part is hashed apart, so moving bytes from one part to the next changes the key.
struct cache_key key_with_bytes(struct cache_key key, const void *bytes, size_t length) {
    XXH128_hash_t part = XXH3_128bits(bytes, length);
    uint64_t both[] = {key.low, key.high, part.low64, part.high64};
    XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    return (struct cache_key){whole.low64, whole.high64};
}

// The model and its features, leaving out the words that differ from core to core.
static struct cache_key with_this_cpu(struct cache_key key) {
#ifdef __x86_64__
    static const struct {
        unsigned leaf, subleaf;
        bool has_core_number; // in ebx
    } questions[] = {
        {0, 0, false}, {1, 0, true}, {7, 0, false}, {7, 1, false}, {0x80000001, 0, false}};
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        unsigned words[4] = {0};
        __get_cpuid_count(questions[i].leaf, questions[i].subleaf, &words[0], &words[1], &words[2],
                          &words[3]);
        if (questions[i].has_core_number) words[1] = 0;
        key = key_with_bytes(key, words, sizeof words);
    }
    // The operating system may leave the wide registers off.
    bool usable[] = {__builtin_cpu_supports("avx"), __builtin_cpu_supports("avx512f")};
    key = key_with_bytes(key, usable, sizeof usable);
#endif
    return key;
}

struct cache_key key_of_compiler(const char *compiler_path, const char *cpu) {
    // Rebuilding or reinstalling the compiler changes these, even where its time stamp is fixed.
    struct stat status = {0};
    stat(compiler_path, &status);
    int64_t build[] = {status.st_size,         (int64_t)status.st_ino, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec,  status.st_ctim.tv_nsec};
    struct cache_key key = key_with_bytes((struct cache_key){0}, build, sizeof build);
    if (cpu) key = key_with_bytes(key, cpu, strlen(cpu));
    return with_this_cpu(key); // even with a name, which may be "native"
}

struct cache_key key_with_texts(struct cache_key key, const struct ptx_text *texts, size_t count) {
    for (size_t i = 0; i < count; i++) key = key_with_bytes(key, texts[i].bytes, texts[i].length);
    return key;
}

struct cache_key key_with_kernel(struct cache_key key, const char *kernel,
                                 const struct abi_variant *variant) {
    return key_with_bytes(key_with_bytes(key, kernel, strlen(kernel)), variant, sizeof *variant);
}
