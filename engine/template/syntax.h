/* A parsed template. Lists of expressions and of statements are linked through `next`. */
#pragma once

#include "engine/template/operators.h"

enum expression_kind {
    EXPRESSION_CONSTANT,
    EXPRESSION_UNSUPPORTED_NUMBER, /* an error only if it is evaluated; its text is in `name` */
    EXPRESSION_VARIABLE,
    EXPRESSION_LIST,
    EXPRESSION_TUPLE,
    EXPRESSION_DICT, /* `items` alternate between keys and values */
    EXPRESSION_NOT,
    EXPRESSION_AND,
    EXPRESSION_OR,
    EXPRESSION_OPERATION,
    EXPRESSION_MEMBER, /* left[right] or left.right */
    EXPRESSION_SLICE,
    EXPRESSION_CONDITIONAL,
    EXPRESSION_CALL,
    EXPRESSION_METHOD,
    EXPRESSION_FILTER,
    EXPRESSION_TEST,
    EXPRESSION_BLOCK, /* what its statements print */
    EXPRESSION_MACRO,
};

struct expression {
    enum expression_kind kind;
    size_t line;
    union {
        struct value constant;
        struct string name;
        struct expression *items;
        struct expression *negated;
        struct statement *block;
        struct macro_definition *macro;
        struct {
            struct expression *left, *right;
            const struct operation *operation;
        } binary;
        struct {
            struct expression *subject, *start, *stop, *step;
        } slice;
        struct {
            struct expression *condition, *then, *otherwise; /* the last may be null */
        } choice;
        struct {
            struct expression *subject;
            struct string name; /* of the method, the filter or the test */
            struct argument *arguments;
        } call;
    };
    struct expression *next;
};

/* In a call the name may be empty; among a macro's parameters the value may be null. */
struct argument {
    struct string name;
    struct expression *value;
    bool spreads; /* `*list` or `**dictionary` */
    struct argument *next;
};

struct macro_definition {
    struct string name;
    struct argument *parameters;
    struct statement *body;
    bool takes_varargs, takes_kwargs, takes_caller; /* set if its body uses the name */
};

enum statement_kind {
    STATEMENT_OUTPUT,
    STATEMENT_IF,
    STATEMENT_FOR,
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_SET,
    STATEMENT_GROUP, /* a scope that starts with `variables` */
};

struct statement {
    enum statement_kind kind;
    size_t line;
    struct expression *target;    /* a variable, a tuple of targets, or a namespace's member */
    struct expression *value;     /* what is printed, assigned or looped over */
    struct expression *condition; /* of an `if`; or a loop's filter, which may be null */
    struct argument *variables;
    bool is_recursive;
    struct statement *body, *otherwise;
    struct statement *next;
};
