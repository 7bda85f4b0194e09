// Reserves address space, and reads how much memory Linux will let the process have.
#include "engine/host_memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MAP_LAZY = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

static const uint64_t largest_half = UINT64_C(1) << 40;
static const uint64_t smallest_half = UINT64_C(1) << 35;
// Far from where Linux, the sanitizers and language runtimes place their mappings.
static const uint64_t unused_addresses = UINT64_C(0x300000000000);
// Left for compiled kernels, workers' stacks and the program's own small needs.
static const uint64_t headroom = 128 << 20;

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static bool hold(struct reservation *reservation, uint64_t half) {
    uint64_t size = 2 * half;
    char *mapping = mmap(NULL, 2 * size, PROT_NONE, MAP_LAZY, -1, 0);
    if (mapping == MAP_FAILED) return false;
    uint64_t lead = round_up((uint64_t)mapping, size) - (uint64_t)mapping;
    if (lead) munmap(mapping, lead);
    munmap(mapping + lead + size, size - lead);
    *reservation = (struct reservation){(uint64_t)mapping + lead, half, .held = true};
    return true;
}

// Under `ulimit -v` a reservation would count in full, so none is made.
void reservation_create(struct reservation *reservation) {
    if (resource_limit(RLIMIT_AS) == RLIM_INFINITY)
        for (uint64_t half = largest_half; half >= smallest_half; half /= 2)
            if (hold(reservation, half)) return;
    *reservation = (struct reservation){unused_addresses, largest_half, .held = false};
}

bool reservation_open(const struct reservation *reservation, uint64_t start, uint64_t length) {
    if (reservation->held) return mprotect((void *)start, length, PROT_READ | PROT_WRITE) == 0;
    void *mapping =
        mmap((void *)start, length, PROT_READ | PROT_WRITE, MAP_LAZY | MAP_FIXED_NOREPLACE, -1, 0);
    if (mapping != MAP_FAILED && mapping != (void *)start) munmap(mapping, length);
    return mapping == (void *)start;
}

void reservation_destroy(const struct reservation *reservation, uint64_t start, uint64_t length) {
    if (reservation->held)
        munmap((void *)reservation->base, 2 * reservation->half);
    else
        munmap((void *)start, length);
}

// The number after `key` on the first line that starts with it, else `otherwise`.
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t otherwise) {
    char path[PATH_MAX + 32], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return otherwise;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        char *start = line + strlen(key), *end;
        uint64_t number = strtoull(start, &end, 10);
        if (end != start) otherwise = number;
        break;
    }
    fclose(file);
    return otherwise;
}

static uint64_t left_of(uint64_t limit, uint64_t used) {
    return limit > used ? limit - used : 0;
}

// Page cache counts as used, but gives way.
static uint64_t left_in_group(const char *folder, const char *limit_name, const char *used_name) {
    uint64_t limit = read_number(folder, limit_name, "", UINT64_MAX);
    if (limit == UINT64_MAX) return limit;
    uint64_t cached = read_number(folder, "memory.stat", "inactive_file ", 0) +
                      read_number(folder, "memory.stat", "active_file ", 0);
    return left_of(limit, left_of(read_number(folder, used_name, "", 0), cached));
}

static uint64_t left_in_control_groups(void) {
    static const char root[] = "/sys/fs/cgroup";
    uint64_t left =
        left_in_group("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes");
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return left;
    char line[PATH_MAX - sizeof root], folder[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "0::", 3) != 0) continue;
        snprintf(folder, sizeof folder, "%s%.*s", root, (int)strcspn(line + 3, "\n"), line + 3);
        for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0')
            left = min_u64(left, left_in_group(folder, "memory.max", "memory.current"));
    }
    fclose(file);
    return left;
}

static uint64_t left_under_limit(int resource, const char *key) {
    uint64_t limit = resource_limit(resource);
    if (limit == RLIM_INFINITY) return UINT64_MAX;
    return left_of(limit, 1024 * read_number("/proc/self", "status", key, 0));
}

uint64_t host_pages_available(void) {
    uint64_t left = 1024 * (read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX / 4096) +
                            read_number("/proc", "meminfo", "SwapFree:", 0));
    return min_u64(left, left_in_control_groups());
}

uint64_t host_memory_available(unsigned spread) {
    uint64_t addresses =
        min_u64(left_under_limit(RLIMIT_AS, "VmSize:"), left_under_limit(RLIMIT_DATA, "VmData:"));
    uint64_t left = min_u64(host_pages_available(), addresses / spread);
    return left - min_u64(headroom, left / 2);
}
