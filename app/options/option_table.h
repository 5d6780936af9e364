/* Every command and flag, described once. The parser and --help both read these tables. */
#pragma once

#include "app/options/options.h"

struct command_entry {
    const char *name;     /* empty for the chat */
    const char *operands; /* as the usage line shows them */
    size_t least, most;   /* operands */
    bool model_operand;   /* the first operand names the model */
    const char *summary;
};

extern const struct command_entry command_table[COMMAND_COUNT];

/* How a flag's value is read, and so the type of its field. The lists come last. */
enum value_kind {
    VALUE_SWITCH,  /* bool; takes no value */
    VALUE_TEXT,    /* const char *; may be empty */
    VALUE_NAME,    /* const char *; not empty */
    VALUE_WORD,    /* const char *; one of the words in `value` */
    VALUE_CHOICE,  /* an enum, whose constants follow the words in `value` */
    VALUE_SIZE,    /* size_t; where -1 is in range, it is stored as 0 */
    VALUE_INT32,   /* int32_t */
    VALUE_INT64,   /* int64_t */
    VALUE_SEED,    /* uint64_t; -1 draws one */
    VALUE_FLOAT,   /* float */
    VALUE_NUMBERS, /* struct number_list */
    VALUE_NAMES,   /* struct text_list */
    VALUE_TEXTS,   /* struct text_list; one text for each time that the flag is given */
    VALUE_FILES,   /* the same, and none is empty */
};

struct option {
    const char *names; /* "-m, --model" */
    const char *value; /* as --help shows it: "N", "[OPTIONAL]" or "one|of|these" */
    const char *help;
    unsigned commands; /* a bit for each command that takes it */
    enum value_kind kind;
    size_t field;       /* its offset in struct options */
    double least, most; /* for numbers */
};

/* Ends with a row that has no names. */
extern const struct option option_table[];

static inline bool option_belongs(const struct option *option, enum command command)
{
    return option->commands >> command & 1U;
}
