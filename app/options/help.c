#include "app/options/help.h"

#include <stdio.h>
#include <string.h>

#include "app/options/option_table.h"

enum {
    COMMAND_COLUMN = 14,
    FLAG_COLUMN = 25,
};

/* Ends a line that is `width` wide so far, with `text`'s first line at `column`: below, if that is
 * taken. */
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

static void print_flags(enum command command)
{
    puts("\nFlags, with their defaults in brackets:");
    for (const struct option *option = option_table; option->names; option++) {
        if (!option_belongs(option, command))
            continue;
        int width = printf("  %s", option->names);
        if (option->value)
            width += printf(" %s", option->value);
        print_at(width, FLAG_COLUMN, option->help);
    }
}

void help_print(enum command command)
{
    const struct command_entry *entry = &command_table[command];
    if (command == COMMAND_CHAT)
        puts("Usage: vitro [COMMAND] [FLAG...]");
    else
        printf("Usage: vitro %s [FLAG...]%s%s\n", entry->name, *entry->operands ? " " : "",
               entry->operands);
    printf("\n%s\n", entry->summary);
    if (command == COMMAND_CHAT)
        print_commands();
    print_flags(command);
    puts("\nThe default model is " DEFAULT_MODEL ".\nThe manual is vitro(1).");
}
