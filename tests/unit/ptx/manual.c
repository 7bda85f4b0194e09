// Keeps the tables in docs/instructions.md equal to the code's. HEDDLE_UPDATE_DOCS=1 rewrites them.
#include "binary/fatbin.h"
#include "ptx/bounds.h"
#include "ptx/instruction.h"
#include "support/file.h"
#include "support/units.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static const char path[] = "../docs/instructions.md";

static void list_opcodes(struct text *page) {
    static const char *const meanings[] = {
#define OPCODE(name, spelling, class, operands, meaning) meaning,
#include "ptx/opcodes.def"
    };
    static const char *const ways[] = {
        [PTX_CLASS_PURE] = "vector code",     [PTX_CLASS_MEMORY] = "memory access",
        [PTX_CLASS_CONTROL] = "control flow", [PTX_CLASS_BARRIER] = "threads meet",
        [PTX_CLASS_WARP] = "lanes meet",      [PTX_CLASS_ENGINE] = "engine",
        [PTX_CLASS_HINT] = "no effect",
    };
    text_add(page, "| Opcode | Meaning | Runs as |\n|---|---|---|\n");
    for (unsigned i = 0; i < PTX_OPCODE_COUNT; i++)
        if (ptx_opcode_operands(i))
            text_format(page, "| `%s` | %s | %s |\n", ptx_opcode_name(i), meanings[i],
                        ways[ptx_class_of(&(struct ptx_form){.opcode = i})]);
}

static void list_limits(struct text *page) {
    static const struct {
        const char *what;
        uint64_t most;
    } limits[] = {
        {"Bytes in a fat binary's entry, decompressed", FATBIN_MAX_ENTRY_BYTES},
        {"Bytes of PTX in a module", PTX_MAX_TEXT_BYTES},
        {"Bytes of initialisers in a program", PTX_MAX_INITIAL_BYTES},
        {"Bytes in a variable", PTX_MAX_VARIABLE_BYTES},
        {"Bytes of a kernel's arguments", PTX_MAX_ARGUMENT_BYTES},
        {"Bytes of the arguments for a device function's `...`", PTX_MAX_VARIADIC_BYTES},
        {"Declarations in a program", PTX_MAX_DECLARATIONS},
        {"Instructions in all the functions that are parsed", PTX_MAX_PROGRAM_INSTRUCTIONS},
        {"Operands in them", PTX_MAX_PROGRAM_OPERANDS},
        {"Instructions in a function", PTX_MAX_INSTRUCTIONS},
        {"Registers that a function uses", PTX_MAX_REGISTERS},
        {"Scopes, names, uses of labels and source locations in a function", PTX_MAX_NAMES},

        {"Operands of an instruction", PTX_MAX_OPERANDS},
        {"Depth of scopes or of an expression", PTX_MAX_NESTING},
        {"Dimensions of an array", PTX_MAX_DIMENSIONS},
    };
    text_add(page, "| What | At most |\n|---|---:|\n");
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        text_format(page, "| %s | %s |\n", limits[i].what, units_count(limits[i].most).text);
}

// Copies the page up to the next table, writes that afresh, and returns what follows it.
static const char *regenerate(struct text *page, const char *rest, void (*list)(struct text *)) {
    const char *marker = strstr(rest, "<!-- The table is generated");
    assert_non_null(marker);
    text_append(page, rest, strchr(marker, '\n') - rest);
    text_add(page, "\n\n");
    list(page);
    text_add(page, "\n");
    rest = strstr(marker, "<!-- End of the table");
    assert_non_null(rest);
    return rest;
}

static void tables_are_current(void **state) {
    (void)state;
    struct text old = {0}, fresh = {0};
    struct error error;
    assert_true(file_read(path, SIZE_MAX, &old, &error));
    const char *rest = regenerate(&fresh, old.bytes, list_opcodes);
    text_add(&fresh, regenerate(&fresh, rest, list_limits));
    if (getenv("HEDDLE_UPDATE_DOCS"))
        assert_true(file_replace(path, fresh.bytes, fresh.length, &error));
    else if (strcmp(old.bytes, fresh.bytes) != 0)
        fail_msg("%s is out of date: run this test with HEDDLE_UPDATE_DOCS=1", path);
    text_release(&old);
    text_release(&fresh);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_are_current)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
