#include "app/options/help.h"

#include <stdio.h>

#include "app/options/option_table.h"

enum {
    COMMAND_COLUMN = 14,
    FLAG_COLUMN = 25,
    LINE_WIDTH = 80,
    FLAGS_WITHOUT_HEADINGS_MAX = 20,
};

/* Prints `text`'s first line at `column`, on a new line if the `width` so far leaves no room. */
static void print_at(int width, int column, const char *text)
{
    if (width + 2 > column) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%.*s\n", column - width, "", (int)strcspn(text, "\n"), text);
}

static void print_commands(void)
{
    puts("\nCommands, each with a --help of its own:");
    for (enum command command = COMMAND_CHAT + 1; command < COMMAND_COUNT; command++)
        print_at(printf("  %s", command_table[command].name), COMMAND_COLUMN,
                 command_table[command].summary);
}

static bool is_listed(const struct option *option, enum command command)
{
    return option_belongs(option, command) && option->group != GROUP_IGNORED;
}

static bool needs_headings(enum command command)
{
    size_t count = 0;
    for (const struct option *option = option_table; option->names; option++)
        count += is_listed(option, command);
    return count > FLAGS_WITHOUT_HEADINGS_MAX;
}

static void print_flags(enum command command)
{
    bool has_headings = needs_headings(command);
    const struct option *heading = NULL; /* held back until the command has a flag under it */
    puts(has_headings ? "\nEach flag's default is in brackets."
                      : "\nFlags, with their defaults in brackets:");
    for (const struct option *option = option_table; option->names; option++) {
        if (has_headings && option->group == GROUP_HEADING)
            heading = option;
        if (!is_listed(option, command))
            continue;
        if (heading)
            printf("\n%s:\n", heading->help);
        heading = NULL;
        int width = printf("  %s", option->names);
        if (option->value)
            width += printf(" %s", option->value);
        print_at(width, FLAG_COLUMN, option->help);
    }
}

static void print_ignored_flags(enum command command)
{
    size_t width = 0;
    for (const struct option *option = option_table; option->names; option++) {
        if (!option_belongs(option, command) || option->group != GROUP_IGNORED)
            continue;
        if (width == 0)
            fputs("\nFlags of llama.cpp that are accepted, and have nothing to change here:\n ",
                  stdout);
        else
            putchar(',');
        width += strlen(", ") + strlen(option->names);
        if (width >= LINE_WIDTH) {
            fputs("\n ", stdout);
            width = strlen("  ") + strlen(option->names);
        }
        printf(" %s", option->names);
    }
    if (width > 0)
        putchar('\n');
}

void help_print(enum command command)
{
    const struct command_entry *entry = &command_table[command];
    if (command == COMMAND_CHAT)
        puts("Usage: vitro [FLAG...] [QUESTION]\n       vitro COMMAND [FLAG...]");
    else
        printf("Usage: vitro %s [FLAG...]%s%s\n", entry->name, *entry->operands ? " " : "",
               entry->operands);
    printf("\n%s\n", entry->summary);
    if (command == COMMAND_CHAT)
        print_commands();
    print_flags(command);
    print_ignored_flags(command);
    printf("\nThe default model is " DEFAULT_MODEL ".\nThe manual is vitro%s%s(1).\n",
           *entry->name ? "-" : "", entry->name);
}
