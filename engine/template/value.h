/* The values that a template computes with. They behave as Python's do under Jinja, except that
 * integers have 64 bits and floats are finite. Only a namespace changes once it is made. */
#pragma once

#include "engine/template/string.h"

enum value_kind {
    VALUE_UNDEFINED,
    VALUE_NONE,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_TUPLE,
    VALUE_GENERATOR, /* what select and map give: a list, but true even when empty */
    VALUE_DICT,
    VALUE_NAMESPACE,
    VALUE_LOOP,
    VALUE_MACRO,
    VALUE_FUNCTION,
};

/* Zeroed, it is empty. A range has no `items`: they are `first`, `first + step` and so on. */
struct list {
    struct value *items;
    size_t count;
    union {
        size_t capacity;
        struct {
            int64_t first, step;
        };
    };
};

/* Zeroed, it is undefined. */
struct value {
    enum value_kind kind;
    bool is_markup; /* a string that is safe as HTML, and so escapes what is added to it */
    union {
        struct span missing; /* the name that was undefined, if there was one */
        int64_t integer;     /* a boolean's too */
        double real;
        struct string string;
        struct list list;  /* a tuple's and a generator's too */
        struct dict *dict; /* a namespace's too */
        const struct loop *loop;
        const struct macro *macro;
        const struct builtin *function;
    };
};

/* In order of insertion. Zeroed, it is empty. */
struct dict {
    struct list keys, values;
};

/* A call's arguments, before they are bound to parameters. */
struct arguments {
    struct list positional;
    struct dict named;
};

struct loop {
    struct list items;
    size_t index, depth;
    const struct statement *statement; /* these two are for a recursive loop */
    const struct scope *outer;
};

static inline struct value value_undefined(struct span name)
{
    return (struct value){VALUE_UNDEFINED, .missing = name};
}

static inline struct value value_none(void)
{
    return (struct value){.kind = VALUE_NONE};
}

static inline struct value value_boolean(bool truth)
{
    return (struct value){VALUE_BOOLEAN, .integer = truth};
}

static inline struct value value_integer(int64_t integer)
{
    return (struct value){VALUE_INTEGER, .integer = integer};
}

static inline struct value value_real(double real)
{
    return (struct value){VALUE_REAL, .real = real};
}

static inline struct value value_string(struct string string)
{
    return (struct value){VALUE_STRING, .string = string};
}

static inline struct value value_list(enum value_kind kind, struct list list)
{
    return (struct value){kind, .list = list};
}

/* A new, empty dictionary or namespace. */
struct value value_dict(struct sandbox *sandbox, enum value_kind kind);

/* Neither undefined nor none. */
static inline bool value_is_given(struct value value)
{
    return value.kind != VALUE_UNDEFINED && value.kind != VALUE_NONE;
}

static inline bool value_is_integral(struct value value)
{
    return value.kind == VALUE_BOOLEAN || value.kind == VALUE_INTEGER;
}

static inline bool value_is_number(struct value value)
{
    return value_is_integral(value) || value.kind == VALUE_REAL;
}

static inline double value_as_real(struct value number)
{
    return number.kind == VALUE_REAL ? number.real : (double)number.integer;
}

/* `value`, unless it is undefined. */
static inline struct value value_or(struct value value, struct value otherwise)
{
    return value.kind == VALUE_UNDEFINED ? otherwise : value;
}

static inline bool value_has_list(struct value value)
{
    return value.kind == VALUE_LIST || value.kind == VALUE_TUPLE || value.kind == VALUE_GENERATOR;
}

bool value_is_true(struct value value);
bool value_equals(struct sandbox *sandbox, struct value left, struct value right);

/* Negative, zero or positive. Fails on values that have no order. */
int value_compare(struct sandbox *sandbox, struct value left, struct value right);

/* "a string", "none": for errors. */
const char *value_kind_name(struct value value);

/* These fail unless the value is what they ask for. */
void value_require_defined(struct sandbox *sandbox, struct value value);
int64_t value_require_integer(struct sandbox *sandbox, struct value value);
double value_require_real(struct sandbox *sandbox, struct value value);
struct string value_require_string(struct sandbox *sandbox, struct value value);

/* What `for` iterates over: a list's items, a dictionary's keys, a string's characters. */
struct list value_items(struct sandbox *sandbox, struct value value);

struct value list_at(struct sandbox *sandbox, struct list list, size_t index);

/* Only for a list that is still being built. */
void list_append(struct sandbox *sandbox, struct list *list, struct value item);

/* A copy of `items`, sorted stably by `keys`, which has one key for each. */
struct list list_sort(struct sandbox *sandbox, struct list items, struct list keys,
                      bool descending);

/* Null if the key is absent. */
struct value *dict_find(struct sandbox *sandbox, const struct dict *dict, struct value key);
void dict_set(struct sandbox *sandbox, struct dict *dict, struct value key, struct value value);

/* The same with a trusted string as the key. */
void dict_define(struct sandbox *sandbox, struct dict *dict, const char *name, struct value value);
