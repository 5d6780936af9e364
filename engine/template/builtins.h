/* The filters, tests, methods and global functions. Each is one row of a table; adding one takes a
 * function and a row. A name is looked up when it is used, so a template may mention one that is
 * not here in a branch that never runs. */
#pragma once

#include "engine/template/print.h"

enum {
    PARAMETER_MAX = 4
};

/* As the template wrote them. */
struct arguments {
    struct list positional;
    struct dict named;
};

struct call {
    struct sandbox *sandbox;
    struct value subject;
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
    bool takes_rest;
    const char *parameters[PARAMETER_MAX];
};

extern const struct builtin text_builtins[], letter_builtins[], layout_builtins[],
    number_builtins[], collection_builtins[], test_builtins[], function_builtins[];

/* A filter takes any value as the text that it prints. */
static inline struct string builtin_subject_text(const struct call *call)
{
    return print_text(call->sandbox, call->subject);
}

/* Null if there is none. */
const struct builtin *builtin_find(enum builtin_use use, struct span name);

struct value builtin_call(struct sandbox *sandbox, const struct builtin *builtin,
                          struct value subject, struct arguments arguments);

/* These fail, naming it, on one that is not supported. */
struct value builtin_filter(struct sandbox *sandbox, struct span name, struct value subject,
                            struct arguments arguments);
bool builtin_test(struct sandbox *sandbox, struct span name, struct value subject,
                  struct arguments arguments);
struct value builtin_method(struct sandbox *sandbox, struct span name, struct value subject,
                            struct arguments arguments);
