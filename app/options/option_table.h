/* Every command and flag, described once. The parser and --help both read these tables. */
#pragma once

#include "app/options/options.h"

struct command_entry {
    const char *name;     /* empty for the chat */
    const char *operands; /* as the usage line shows them */
    size_t min_operands, max_operands;
    bool model_operand; /* the first operand names the model */
    const char *summary;
};

extern const struct command_entry command_table[COMMAND_COUNT];

/* COMMAND_CHAT if there is none of that name. */
enum command command_named(const char *name);

/* How a flag's value is parsed, and so the type of its field. The lists come last. */
enum option_kind {
    OPTION_SWITCH,   /* bool; takes no value */
    OPTION_UNSWITCH, /* the same, but makes it false */
    OPTION_TEXT,     /* const char *; may be empty */
    OPTION_NAME,     /* const char *; not empty */
    OPTION_STRING,   /* char[PATH_MAX]; not empty */
    OPTION_WORD,     /* char[OPTION_WORD_MAX]; one of the words in `value` */
    OPTION_CHOICE,   /* an enum, whose constants follow the words in `value` */
    OPTION_SIZE,     /* size_t; where -1 is in range, it is stored as 0 */
    OPTION_INT32,    /* int32_t */
    OPTION_INT64,    /* int64_t */
    OPTION_SEED,     /* uint64_t; -1 draws one */
    OPTION_FLOAT,    /* float */
    OPTION_LAYERS,   /* bool: whether the number, "auto" or "all" asks for any */
    OPTION_OBJECT,   /* char[PATH_MAX]; a template's variables in JSON */
    OPTION_STOPS,    /* struct stop_list; one for each time, with escapes; an empty one clears it */
    OPTION_NUMBERS,  /* struct number_list */
    OPTION_NAMES,    /* struct text_list */
    OPTION_TEXTS,    /* struct text_list; one text for each time that the flag is given */
    OPTION_FILES,    /* the same, and none is empty */
};

enum option_group {
    GROUP_COMMAND,    /* struct options */
    GROUP_MODEL,      /* struct model_choice */
    GROUP_GENERATION, /* struct generation_settings */
    GROUP_IGNORED,    /* the value is checked, and then dropped */
    GROUP_HEADING,    /* no flag, and of no command: `help` is the title of the rows below it */
};

struct option {
    const char *names; /* "-m, --model" */
    const char *value; /* as --help shows it: "N", "one|of|these", or in [] if optional */
    const char *help;
    unsigned commands; /* a bit for each command that takes it */
    enum option_kind kind;
    enum option_group group;
    size_t field;    /* its offset in the group's struct */
    double min, max; /* for numbers */
};

/* Ends with a row whose `names` is null. */
extern const struct option option_table[];

static inline bool option_belongs(const struct option *option, enum command command)
{
    return option->commands >> command & 1U;
}

/* Whether commas separate several values. */
static inline bool option_is_list(const struct option *option)
{
    return option->kind == OPTION_NUMBERS || option->kind == OPTION_NAMES;
}

static inline bool option_value_is_optional(const struct option *option)
{
    return option->value && *option->value == '[';
}
