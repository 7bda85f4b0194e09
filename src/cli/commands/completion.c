// Completion scripts. zsh runs bash's through its own bashcompinit.
#include "cli/help.h"
#include "cli/options.h"

#include <string.h>

static void put_devices(FILE *stream) {
    struct heddle_device device;
    for (size_t i = 0; heddle_device_at(i, &device); i++) fprintf(stream, "%s ", device.name);
}

static void put_bash(FILE *stream, struct arena *arena) {
    fputs("_heddle() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} choices=\n"
          "    if [ \"$COMP_CWORD\" = 1 ]; then\n"
          "        choices='",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "%s ", (*command)->name);
    fputs("--help --version'\n"
          "    elif [ \"${COMP_WORDS[COMP_CWORD - 1]}\" = --device ]; then\n"
          "        choices='",
          stream);
    put_devices(stream);
    fputs("'\n    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in\n", stream);
    for (const struct command *const *command = commands; *command; command++) {
        struct taken_options options = options_taken_by(arena, *command);
        fprintf(stream, "        %s) choices='", (*command)->name);
        FOR_EACH_ITEM (taken, &options.list) fprintf(stream, "%s ", taken->option->name);
        fputs("' ;;\n", stream);
    }
    fputs("        esac\n    fi\n"
          "    COMPREPLY=($(compgen -W \"$choices\" -- \"$word\"))\n"
          "}\n"
          "complete -o default -o bashdefault -F _heddle heddle\n",
          stream);
}

static void put_fish_description(FILE *stream, const char *text) {
    fputs(" -d '", stream);
    for (; *text; text++) fprintf(stream, "%s%c", strchr("'\\", *text) ? "\\" : "", *text);
    fputs("'\n", stream);
}

static void put_fish(FILE *stream, struct arena *arena) {
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(stream, "complete -c heddle -f -n __fish_use_subcommand -a %s", (*command)->name);
        put_fish_description(stream, (*command)->summary);
        struct taken_options options = options_taken_by(arena, *command);
        FOR_EACH_ITEM (taken, &options.list) {
            const char *name = taken->option->name;
            fprintf(stream, "complete -c heddle -n '__fish_seen_subcommand_from %s' -%c %s%s",
                    (*command)->name, name[1] == '-' ? 'l' : 's', name + strspn(name, "-"),
                    taken->option->value ? " -r" : "");
            put_fish_description(stream, taken->option->help);
        }
    }
    fputs("complete -c heddle -l device -x -a '", stream);
    put_devices(stream);
    fputs("'\n", stream);
}

bool help_completion(FILE *stream, const char *shell) {
    bool zsh = strcmp(shell, "zsh") == 0, fish = strcmp(shell, "fish") == 0;
    if (!zsh && !fish && strcmp(shell, "bash") != 0) return false;
    struct arena arena = {0};
    if (zsh) fputs("autoload -U +X bashcompinit && bashcompinit\n", stream);
    (fish ? put_fish : put_bash)(stream, &arena);
    arena_release(&arena);
    return true;
}
