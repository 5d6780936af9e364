/* vitro completion SHELL: a completion script, generated from the command and flag tables. */
#include <ctype.h>
#include <stdio.h>

#include "app/commands/commands.h"
#include "app/options/option_table.h"
#include "engine/base/common.h"

#define LIST_ALIASES "command vitro models aliases 2>/dev/null"

static bool takes_choice(const struct option *option)
{
    return option->kind == OPTION_WORD || option->kind == OPTION_CHOICE;
}

static bool names_file(const char *usage)
{
    return strstr(usage, "FILE") || strstr(usage, "MODEL") || strstr(usage, "SCRIPT") ||
           strstr(usage, ".json");
}

static bool names_model(const char *usage)
{
    return strstr(usage, "MODEL");
}

/* The words of a flag's names or choices, or the lower-case words of a command's operands. */
static struct span next_word(const char **rest)
{
    for (;;) {
        *rest += strspn(*rest, ", |[]");
        struct span word = {*rest, strcspn(*rest, ", |[]")};
        *rest += word.size;
        if (!isupper((unsigned char)*word.data))
            return word;
    }
}

static void print_words(const char *words, const char *between)
{
    const char *before = "";
    for (struct span word; (word = next_word(&words)).size > 0; before = between)
        printf("%s%.*s", before, SPAN_ARGUMENTS(word));
}

/* Operands such as "-f FILE" are flags, which are completed as such. */
static const char *keywords_of(enum command command)
{
    return *command_table[command].operands == '-' ? "" : command_table[command].operands;
}

/* The first line of a text, for the inside of single quotes, with a backslash before `special`. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text && *text != '\n'; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_command_names(void)
{
    for (enum command command = COMMAND_CHAT + 1; command < COMMAND_COUNT; command++)
        printf(" %s", command_table[command].name);
}

static void print_bash_command(enum command command)
{
    printf("    %s)\n        case $3 in\n",
           command == COMMAND_CHAT ? "*" : command_table[command].name);
    for (const struct option *option = option_table; option->names; option++) {
        if (!option_belongs(option, command) || !option->value)
            continue;
        fputs("        ", stdout);
        print_words(option->names, "|");
        fputs(") words='", stdout);
        print_words(takes_choice(option) ? option->value : "", " ");
        printf("' files=%d models=%d ;;\n", names_file(option->value), names_model(option->value));
    }
    printf("        *) files=%d models=%d words='", names_file(keywords_of(command)),
           names_model(keywords_of(command)));
    print_words(keywords_of(command), " ");
    fputs("'\n           [[ $2 == -* ]] && words='", stdout);
    for (const struct option *option = option_table; option->names; option++) {
        if (option_belongs(option, command)) {
            print_words(option->names, " ");
            putchar(' ');
        }
    }
    puts("' ;;\n        esac ;;");
}

static void print_bash(void)
{
    puts("_vitro() {\n    local words files models\n    case ${COMP_WORDS[1]} in");
    for (size_t command = COMMAND_COUNT; command-- > 0;)
        print_bash_command(command);
    fputs("    esac\n    [[ $COMP_CWORD == 1 && $2 != -* ]] && files=0 words='", stdout);
    print_command_names();
    puts("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
         "    ((models)) && mapfile -t models < <(compgen -W \"$(" LIST_ALIASES
         ")\" -- \"$2\") &&\n"
         "        ((${#models[@]})) && mapfile -t COMPREPLY < <(printf '%s\\n' \"${models[@]}\"; "
         "compgen -f -- \"$2\")\n"
         "    if ((files)); then compopt -o default 2>/dev/null; fi\n}\n"
         "complete -F _vitro vitro");
}

static void print_zsh_flags(enum command command)
{
    for (const struct option *option = option_table; option->names; option++) {
        const char *names = option_belongs(option, command) ? option->names : "";
        for (struct span name; (name = next_word(&names)).size > 0;) {
            printf(" \\\n        '*%.*s[", SPAN_ARGUMENTS(name));
            print_quoted(option->help, "[]\\");
            putchar(']');
            if (takes_choice(option)) {
                fputs(option_value_is_optional(option) ? ":: :(" : ": :(", stdout);
                print_words(option->value, " ");
                putchar(')');
            } else if (option->value) {
                printf(":%s:%s", option->value,
                       names_model(option->value)  ? "_vitro_models"
                       : names_file(option->value) ? "_files"
                                                   : " ");
            }
            putchar('\'');
        }
    }
}

static void print_zsh(void)
{
    puts("#compdef vitro\n_vitro_models() { compadd -- $(" LIST_ALIASES
         "); _files }\nlocal -a commands=(");
    for (enum command command = COMMAND_CHAT + 1; command < COMMAND_COUNT; command++) {
        printf("    '%s:", command_table[command].name);
        print_quoted(command_table[command].summary, "");
        puts("'");
    }
    puts(")\nif [[ $CURRENT == 2 && $PREFIX != -* ]]; then\n"
         "    _describe command commands\n    return\nfi\ncase $words[2] in");
    for (enum command command = COMMAND_CHAT + 1; command < COMMAND_COUNT; command++) {
        printf("%s)\n    shift words\n    ((CURRENT--))\n    _arguments",
               command_table[command].name);
        print_zsh_flags(command);
        const char *keywords = keywords_of(command);
        if (next_word(&keywords).size > 0) {
            fputs(" '1: :(", stdout);
            print_words(keywords_of(command), " ");
            fputs(")'", stdout);
        }
        puts(names_model(keywords_of(command))  ? " '*:model:_vitro_models' ;;"
             : names_file(keywords_of(command)) ? " '*:file:_files' ;;"
                                                : " ;;");
    }
    fputs("*)\n    _arguments", stdout);
    print_zsh_flags(COMMAND_CHAT);
    puts(" ;;\nesac");
}

static void print_fish_start(enum command command)
{
    printf("complete -c vitro -n '%s__fish_seen_subcommand_from",
           command == COMMAND_CHAT ? "not " : "");
    if (command == COMMAND_CHAT)
        print_command_names();
    else
        printf(" %s", command_table[command].name);
    putchar('\'');
}

static void print_fish_flag(const struct option *option)
{
    const char *names = option->names;
    for (struct span name; (name = next_word(&names)).size > 0;) {
        int dashes = name.data[1] == '-' ? 2 : 1;
        printf(" -%c %.*s", dashes == 2 ? 'l' : 'o', (int)name.size - dashes, name.data + dashes);
    }
    if (option->value)
        fputs(names_file(option->value) ? " -rF" : " -x", stdout);
    if (option->value && names_model(option->value))
        fputs(" -a '(" LIST_ALIASES ")'", stdout);
    if (takes_choice(option)) {
        fputs(" -a '", stdout);
        print_words(option->value, " ");
        putchar('\'');
    }
    fputs(" -d '", stdout);
    print_quoted(option->help, "");
    puts("'");
}

static void print_fish(void)
{
    puts("complete -c vitro -f");
    for (enum command command = COMMAND_CHAT; command < COMMAND_COUNT; command++) {
        if (command != COMMAND_CHAT) {
            printf("complete -c vitro -n 'test (count (commandline -opc)) = 1' -a %s -d '",
                   command_table[command].name);
            print_quoted(command_table[command].summary, "");
            puts("'");
            print_fish_start(command);
            fputs(names_file(keywords_of(command)) ? " -F -a '" : " -a '", stdout);
            print_words(keywords_of(command), " ");
            puts(names_model(keywords_of(command)) ? "(" LIST_ALIASES ")'" : "'");
        }
        for (const struct option *option = option_table; option->names; option++) {
            if (option_belongs(option, command)) {
                print_fish_start(command);
                print_fish_flag(option);
            }
        }
    }
}

enum status command_completion(const struct options *options, struct error *error)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (strcmp(options->operands.values[0], shells[i].name) == 0) {
            shells[i].print();
            return STATUS_DONE;
        }
    }
    return FAIL_USAGE(error, "'%s' is not one of %s", options->operands.values[0],
                      command_table[COMMAND_COMPLETION].operands);
}
