#include "app/options/option_value.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "engine/base/common.h"

static_assert(sizeof(enum cache_type) == sizeof(unsigned) &&
                  sizeof(enum output_format) == sizeof(unsigned) &&
                  sizeof(enum drafting) == sizeof(unsigned) &&
                  sizeof(enum thinking) == sizeof(unsigned),
              "a choice is stored as an unsigned");

uint64_t option_random_seed(void)
{
    uint32_t seed = 0;
    (void)!getrandom(&seed, sizeof seed, 0);
    return seed;
}

static bool read_seed(const char *text, uint64_t *seed, struct error *error)
{
    if (strcmp(text, "-1") == 0) {
        *seed = option_random_seed();
        return true;
    }
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return FAIL(error, "'%s' is neither a whole number under 2^64 nor -1", text);
    *seed = number;
    return true;
}

static bool read_number(const struct option *option, const char *text, double *number,
                        struct error *error)
{
    bool whole = option->kind != VALUE_FLOAT;
    char *end;
    *number = whole ? (double)strtoll(text, &end, 10) : strtod(text, &end);
    if (end != text && !*end && *number >= option->least && *number <= option->most)
        return true;
    return FAIL(error, "'%s' is not a %snumber from %.10g to %.10g", text, whole ? "whole " : "",
                option->least, option->most);
}

static bool store_number(const struct option *option, const char *text, void *field,
                         struct error *error)
{
    double number;
    if (!read_number(option, text, &number, error))
        return false;
    if (option->kind == VALUE_FLOAT)
        *(float *)field = (float)number;
    else if (option->kind == VALUE_INT32)
        *(int32_t *)field = (int32_t)number;
    else if (option->kind == VALUE_INT64)
        *(int64_t *)field = (int64_t)number;
    else
        *(size_t *)field = number < 0 ? 0 : (size_t)number;
    return true;
}

static bool store_name(const char *text, const char **field, struct error *error)
{
    *field = text;
    return *text || FAIL(error, "the value is empty");
}

/* Lowers `text` and finds it among the option's words. */
static bool read_choice(const struct option *option, char *text, unsigned *index,
                        struct error *error)
{
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    *index = 0;
    for (const char *word = option->value; *word; ++*index) {
        size_t size = strcspn(word, "|");
        if (span_equals((struct span){word, size}, text))
            return true;
        word += size + (word[size] == '|');
    }
    return FAIL(error, "'%s' is not one of %s", text, option->value);
}

static bool store_list(const struct option *option, char *text, void *field, struct error *error)
{
    struct text_list *names = field;
    struct number_list *numbers = field;
    size_t *count = option->kind == VALUE_NAMES ? &names->count : &numbers->count;
    for (const char *item; (item = strsep(&text, ",")); ++*count) {
        if (*count == OPTION_LIST_MAX)
            return FAIL(error, "a list holds at most %d values", OPTION_LIST_MAX);
        if (option->kind == VALUE_NAMES
                ? !store_name(item, &names->values[*count], error)
                : !store_number(option, item, &numbers->values[*count], error))
            return false;
    }
    return true;
}

static bool add_text(const struct option *option, const char *text, struct text_list *list,
                     struct error *error)
{
    if (list->count == OPTION_LIST_MAX)
        return FAIL(error, "may be given at most %d times", OPTION_LIST_MAX);
    list->values[list->count++] = text;
    return *text || option->kind == VALUE_TEXTS || FAIL(error, "the value is empty");
}

bool option_store(const struct option *option, char *text, struct options *options,
                  struct error *error)
{
    void *field = (char *)options + option->field;
    unsigned index;
    switch (option->kind) {
    case VALUE_SWITCH:
        *(bool *)field = true;
        return !text || FAIL(error, "takes no value");
    case VALUE_TEXT:
        *(const char **)field = text;
        return true;
    case VALUE_NAME:
        return store_name(text, field, error);
    case VALUE_WORD:
        return read_choice(option, text, &index, error) && store_name(text, field, error);
    case VALUE_CHOICE:
        return read_choice(option, text, field, error);
    case VALUE_NUMBERS:
    case VALUE_NAMES:
        return store_list(option, text, field, error);
    case VALUE_TEXTS:
    case VALUE_FILES:
        return add_text(option, text, field, error);
    case VALUE_SEED:
        return read_seed(text, field, error);
    default:
        return store_number(option, text, field, error);
    }
}
