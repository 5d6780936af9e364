/* A filter, test, method or global function. Each is a function and a row in the table of one of
 * the builtins_*.c files. */
#pragma once

#include "engine/template/print.h"

enum { PARAMETER_MAX = 4 };

struct call {
    struct sandbox *sandbox;
    struct value subject;
    int variant;                           /* the row's */
    struct value arguments[PARAMETER_MAX]; /* by the row's parameters; undefined if not given */
    struct arguments rest;                 /* those that no parameter took */
};

enum builtin_use {
    USE_FILTER = 1,
    USE_TEST = 2,
    USE_STRING_METHOD = 4,
    USE_DICT_METHOD = 8,
    USE_LIST_METHOD = 16,
    USE_LOOP_METHOD = 32,
    USE_FUNCTION = 64,
};

struct builtin {
    const char *name; /* null ends a table */
    struct value (*run)(const struct call *call);
    unsigned uses;
    int variant; /* distinguishes the rows that share a function */
    bool takes_rest;
    const char *parameters[PARAMETER_MAX];
};

extern const struct builtin text_builtins[], letter_builtins[], number_builtins[],
    collection_builtins[], test_builtins[], function_builtins[];

/* A filter takes any value as the text that it prints. */
static inline struct string builtin_subject_text(const struct call *call)
{
    return print_text(call->sandbox, call->subject);
}
