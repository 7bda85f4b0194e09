// Keeps a program out of NVIDIA's code. A runtime that is linked into an executable or a library
// has the start of each of its functions overwritten with a jump to ours; so has each of NVIDIA's
// libraries, with a call that finds Heddle's version or refuses.
//
// That must happen before the object's constructors register its kernels. The C library's start-up
// code calls __gmon_start__, if anyone defines it, just before the constructors of every object,
// including one that dlopen has loaded.
#include "preload/shim/entries.h"
#include "preload/shim/image.h"
#include "preload/shim/shim.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REGISTRATION "__cudaRegisterFatBinary"

enum { FUNCTION_ALIGNMENT = 16, JUMP_TO_RAX = 0xe0, CALL_RAX = 0xd0 };

struct object {
    struct dl_phdr_info loaded;
    const char *path;
    struct elf_file image;
};

static int compare_name(const void *name, const void *entry) {
    return strcmp(name, ((const struct entry *)entry)->name);
}

static const char *our_function(const char *name) {
    const struct entry *entry =
        bsearch(name, entries, (size_t)(entries_end - entries), sizeof *entry, compare_name);
    return entry ? entry_code + (entry - entries) * ENTRY_CODE_BYTES : NULL;
}

_Noreturn static void refuse_static(const struct object *object, const char *reason) {
    struct error error;
    error_set(&error, "%s has CUDA's runtime linked in statically, and %s", object->path, reason);
    error_help(&error, "link it with `nvcc -cudart shared` (in CMake, "
                       "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), or do not strip it");
    shim_refuse(&error);
}

// The code stays executable throughout, as a rescan may find other threads running in it.
static void protect_code(const struct object *object, int extra) {
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < object->loaded.dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->loaded.dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        uintptr_t start = object->loaded.dlpi_addr + segment->p_vaddr;
        int protection = PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : extra);
        if (mprotect((void *)(start - start % page), start % page + segment->p_memsz, protection))
            refuse_static(object, "this system does not let Heddle redirect it");
    }
}

// A function shorter than the patch is followed by padding, up to the next one's alignment.
static bool patch(const struct object *object, const Elf64_Sym *symbol, const void *target,
                  uint8_t transfer) {
    if (symbol->st_size < PATCH_BYTES && symbol->st_value % FUNCTION_ALIGNMENT != 0) return false;
    uint8_t code[PATCH_BYTES] = {0x48, 0xb8, [10] = 0xff, transfer}; // movabs $target, %rax; ...
    memcpy(code + 2, &target, sizeof target);
    void *function = (void *)(object->loaded.dlpi_addr + symbol->st_value);
    if (memcmp(function, code, sizeof code) != 0) memcpy(function, code, sizeof code);
    return true;
}

static bool is_function_named(const struct elf_symbols *table, const Elf64_Sym *symbol,
                              const char *prefix) {
    const char *name = elf_symbol_name(table, symbol);
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           strncasecmp(name + strspn(name, "_"), prefix, strlen(prefix)) == 0;
}

static void divert(const struct object *object, const struct elf_symbols *table,
                   const Elf64_Sym *symbol, const struct gpu_library *library) {
    shim_note_patched((char *)object->loaded.dlpi_addr + symbol->st_value + PATCH_BYTES,
                      elf_symbol_name(table, symbol), library);
    patch(object, symbol, entry_patched, CALL_RAX);
}

static void divert_library(const struct object *object, const struct gpu_library *library) {
    struct elf_symbols exports = elf_symbols(&object->image, SHT_DYNSYM);
    protect_code(object, PROT_WRITE);
    for (size_t i = 0; i < exports.count; i++) {
        const Elf64_Sym entry = elf_symbol(&exports, i), *symbol = &entry;
        if (is_function_named(&exports, symbol, library->prefix) &&
            !shim_permits(elf_symbol_name(&exports, symbol)))
            divert(object, &exports, symbol, library);
    }
    protect_code(object, 0);
}

// A newer toolkit has functions that we never heard of. They lie among the ones that we know, which
// tells them from the user's own cudaCheck.
static void refuse_unknown_exports(const struct object *object, const struct elf_symbols *table,
                                   uint64_t lowest, uint64_t highest) {
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym entry = elf_symbol(table, i), *symbol = &entry;
        if (symbol->st_value <= lowest || symbol->st_value >= highest ||
            !is_function_named(table, symbol, "cuda") ||
            our_function(elf_symbol_name(table, symbol)))
            continue;
        divert(object, table, symbol, NULL);
    }
}

static void redirect_runtime(const struct object *object, const struct elf_symbols *table) {
    unsigned major = elf_find_symbol(table, "cudaGetDeviceProperties_v2", NULL) ? 12
                     : elf_find_symbol(table, "__cudaGetKernel", NULL)          ? 13
                                                                                : 11;
    shim_expect_runtime(major, object->path);
    uint64_t lowest = UINT64_MAX, highest = 0;
    protect_code(object, PROT_WRITE);
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym entry = elf_symbol(table, i), *symbol = &entry;
        const char *ours = is_function_named(table, symbol, "cuda")
                               ? our_function(elf_symbol_name(table, symbol))
                               : NULL;
        if (!ours) continue;
        if (!patch(object, symbol, ours, JUMP_TO_RAX))
            refuse_static(object, "one of its functions is too short to redirect");
        lowest = min_u64(lowest, symbol->st_value);
        highest = max_u64(highest, symbol->st_value);
    }
    refuse_unknown_exports(object, table, lowest, highest);
    protect_code(object, 0);
}

static bool defines_runtime(const struct elf_symbols *table) {
    Elf64_Sym symbol;
    return elf_find_symbol(table, REGISTRATION, &symbol) && symbol.st_shndx != SHN_UNDEF;
}

static void examine(const struct object *object) {
    const struct gpu_library *library = shim_find_library(object->path);
    const char *version = elf_needed_library(&object->image, "libcudart.so.");
    struct elf_symbols all = elf_symbols(&object->image, SHT_SYMTAB);
    if (library) {
        divert_library(object, library);
    } else if (defines_runtime(&all)) {
        redirect_runtime(object, &all);
    } else if (version) {
        shim_expect_runtime((unsigned)strtoul(version, NULL, 10), object->path);
    } else if (strstr(object->path, "/libcudart")) {
        // NVIDIA's own shared runtime, loaded by its path or under another name.
        struct elf_symbols exports = elf_symbols(&object->image, SHT_DYNSYM);
        if (defines_runtime(&exports)) redirect_runtime(object, &exports);
    } else if (elf_section_named(&object->image, ".nvFatBinSegment", "").sh_type != SHT_NULL) {
        struct elf_symbols imports = elf_symbols(&object->image, SHT_DYNSYM);
        if (!elf_find_symbol(&imports, REGISTRATION, NULL))
            refuse_static(object, "is stripped of the symbols by which Heddle finds it");
    }
}

static bool is_ours(const struct dl_phdr_info *loaded) {
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)entries - loaded->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) return true;
    }
    return strstr(loaded->dlpi_name, "/" RUNTIME_LIBRARY) ||
           strstr(loaded->dlpi_name, "/" DRIVER_LIBRARY);
}

static void visit(const struct dl_phdr_info *loaded) {
    bool is_program = !*loaded->dlpi_name;
    struct object object = {.loaded = *loaded,
                            .path = is_program ? program_invocation_name : loaded->dlpi_name};
    if (is_ours(loaded)) return;
    // The executable is the loader itself when that was run as a command.
    if (!(is_program && image_open(&object.image, "/proc/self/exe", loaded)) &&
        !image_open(&object.image, object.path, loaded))
        return;
    examine(&object);
    image_close(&object.image);
}

// Objects are only ever added at the end of the loader's list.
struct census {
    unsigned long long additions, present;
    unsigned long long to_skip;
};

static int count_object(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    struct census *census = data;
    census->additions = loaded->dlpi_adds;
    census->present++;
    return 0;
}

static int visit_if_new(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    struct census *census = data;
    if (census->to_skip)
        census->to_skip--;
    else
        visit(loaded);
    return 0;
}

// The loader runs one constructor at a time, so this needs no lock. It is a constructor too, for
// the sake of a program built with -pg, which has a __gmon_start__ of its own.
__attribute__((constructor)) static void visit_new_objects(void) {
    static unsigned long long additions_seen;
    int saved_errno = errno;
    struct census census = {0};
    dl_iterate_phdr(count_object, &census);
    unsigned long long added = census.additions - additions_seen;
    additions_seen = census.additions;
    census.to_skip = census.present - min_u64(added, census.present);
    if (added) dl_iterate_phdr(visit_if_new, &census);
    errno = saved_errno;
}

void __gmon_start__(void) __attribute__((visibility("default"), alias("visit_new_objects")));
