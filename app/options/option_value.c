#include "app/options/option_value.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "app/options/escapes.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

static_assert(sizeof(enum cache_type) == sizeof(unsigned) &&
                  sizeof(enum table_format) == sizeof(unsigned) &&
                  sizeof(enum drafting) == sizeof(unsigned) &&
                  sizeof(enum thinking) == sizeof(unsigned),
              "a choice is stored as an unsigned");

static bool has_name(const struct option *option, const char *flag)
{
    if (!strstr(option->names, flag)) /* most rows, and a chat looks up many flags for each reply */
        return false;
    for (const char *name = option->names; *name; name += strspn(name, ", ")) {
        size_t size = strcspn(name, ",");
        if (span_equals((struct span){name, size}, flag))
            return true;
        name += size;
    }
    return false;
}

const struct option *option_find(const char *flag, enum command command, struct error *error)
{
    bool elsewhere = false;
    for (const struct option *option = option_table; option->names; option++) {
        if (!has_name(option, flag))
            continue;
        if (option_belongs(option, command))
            return option;
        elsewhere = true;
    }
    const struct command_entry *entry = &command_table[command];
    return FAIL_NULL(
        error, "%s %s%s; see vitro%s%s --help", elsewhere ? "the flag" : "unknown flag", flag,
        elsewhere ? " belongs to another command" : "", *entry->name ? " " : "", entry->name);
}

static const struct option *chat_option(const char *flag)
{
    const struct option *option = option_find(flag, COMMAND_CHAT, IGNORED_ERROR);
    assert(option);
    return option;
}

size_t option_index(const struct option *option)
{
    if (option->group == GROUP_IGNORED)
        return (size_t)(option - option_table);
    size_t index = 0;
    while (option_table[index].group != option->group || option_table[index].field != option->field)
        index++;
    return index;
}

enum option_source option_source_of(const struct option_sources *group, const char *flag)
{
    return group->by_row[option_index(chat_option(flag))];
}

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

static bool store_number(const struct option *option, const char *text, void *field,
                         struct error *error)
{
    bool whole = option->kind != OPTION_FLOAT;
    char *end;
    double number = whole ? (double)strtoll(text, &end, 10) : strtod(text, &end);
    if (end == text || *end || !(number >= option->min && number <= option->max))
        return FAIL(error, "'%s' is not a %snumber from %.10g to %.10g", text,
                    whole ? "whole " : "", option->min, option->max);
    if (option->kind == OPTION_FLOAT)
        *(float *)field = (float)number;
    else if (option->kind == OPTION_INT32)
        *(int32_t *)field = (int32_t)number;
    else if (option->kind == OPTION_INT64)
        *(int64_t *)field = (int64_t)number;
    else
        *(size_t *)field = number < 0 ? 0 : (size_t)number;
    return true;
}

static struct span word_at(const char *words, unsigned index)
{
    words += *words == '[';
    for (; index > 0 && *words; index--) {
        words += strcspn(words, "|");
        words += *words == '|';
    }
    return (struct span){words, strcspn(words, "|]")};
}

/* Where on and off are optional, llama.cpp has more words for them. */
static const char *usual_word(const struct option *option, const char *text)
{
    static const char *const synonyms[][2] = {{"1", "on"},  {"true", "on"},   {"enabled", "on"},
                                              {"0", "off"}, {"false", "off"}, {"disabled", "off"},
                                              {"", "on"}};
    for (size_t i = 0; option_value_is_optional(option) && i < COUNT_OF(synonyms); i++)
        if (strcasecmp(text, synonyms[i][0]) == 0)
            return synonyms[i][1];
    return text;
}

static bool store_choice(const struct option *option, const char *text, void *field,
                         struct error *error)
{
    text = usual_word(option, text);
    struct span word;
    for (unsigned index = 0; (word = word_at(option->value, index)).size > 0; index++) {
        if (strlen(text) != word.size || strncasecmp(text, word.data, word.size) != 0)
            continue;
        if (option->kind == OPTION_CHOICE)
            *(unsigned *)field = index;
        else
            snprintf(field, OPTION_WORD_MAX, "%.*s", SPAN_ARGUMENTS(word));
        return true;
    }
    return FAIL(error, "'%s' is not one of %s", text, option->value);
}

bool option_takes(const struct option *option, const char *text)
{
    char word[OPTION_WORD_MAX];
    return option->kind != OPTION_WORD || store_choice(option, text, word, IGNORED_ERROR);
}

static bool store_string(const char *text, char *field, struct error *error)
{
    if (strlen(text) >= PATH_MAX)
        return FAIL(error, "the value is too long: the limit is %d bytes", PATH_MAX - 1);
    memmove(field, text, strlen(text) + 1);
    return true;
}

static bool store_layers(const struct option *option, const char *text, bool *any,
                         struct error *error)
{
    char *end;
    double count = (double)strtoll(text, &end, 10);
    bool all = strcmp(text, "all") == 0;
    if (!all && strcmp(text, "auto") != 0 &&
        (end == text || *end || count < option->min || count > option->max))
        return FAIL(error, "'%s' is neither a number of layers, auto nor all", text);
    *any = all || count != 0;
    return true;
}

static bool store_object(const char *text, char *field, struct error *error)
{
    json_auto_t *object = json_parse(span_of(text), JSON_DECODE_ANY, error);
    if (!object)
        return FAIL_IN(error, "give an object such as {\"enable_thinking\": false}");
    if (!json_is_object(object))
        return FAIL(error, "give an object such as {\"enable_thinking\": false}");
    if (json_object_get(object, "messages"))
        return FAIL(error, "\"messages\" is the conversation, and cannot be set");
    if (!store_string(text, field, error))
        return false;
    /* In valid JSON these can only be space between values. */
    for (char *blank = field; (blank = strpbrk(blank, "\t\r\n"));)
        *blank = ' ';
    return true;
}

static bool add_stop(const char *text, struct stop_list *stops, struct error *error)
{
    if (!*text) {
        stops->count = 0;
        return true;
    }
    SCOPED_BUFFER decoded = {0};
    buffer_append_text(&decoded, text);
    if (decoded.failed)
        return FAIL_MEMORY(error);
    escapes_decode(decoded.data);
    struct span stop = span_of(decoded.data);
    if (stop.size > STOP_STRING_SIZE_MAX)
        return FAIL(error, "the text is too long: the limit is %d bytes", STOP_STRING_SIZE_MAX);
    if (text_valid_length(stop) != stop.size)
        return FAIL(error, "the text is not UTF-8");
    if (stops->count == STOP_STRINGS_MAX)
        return FAIL(error, "there may be at most %d stop strings", STOP_STRINGS_MAX);
    memcpy(stops->texts[stops->count++], stop.data, stop.size + 1);
    return true;
}

/* The strings of a stronger source replace those of a weaker one. */
static bool replace_stops(const char *text, struct stop_list *stops, struct error *error)
{
    struct stop_list fresh = {0};
    if (!add_stop(text, &fresh, error))
        return false;
    *stops = fresh;
    return true;
}

static bool add_to_list(const struct option *option, const char *text, void *field,
                        struct error *error)
{
    struct text_list *texts = field;
    struct number_list *numbers = field;
    size_t *count = option->kind == OPTION_NUMBERS ? &numbers->count : &texts->count;
    if (*count == OPTION_LIST_MAX)
        return option->kind < OPTION_TEXTS
                   ? FAIL(error, "a list holds at most %d values", OPTION_LIST_MAX)
                   : FAIL(error, "may be given at most %d times", OPTION_LIST_MAX);
    if (option->kind != OPTION_NUMBERS)
        texts->values[*count] = text;
    else if (!store_number(option, text, &numbers->values[*count], error))
        return false;
    ++*count;
    return true;
}

static bool store(const struct option *option, const char *text, void *field, struct error *error)
{
    enum option_kind kind = option->kind;
    if (!option->value) {
        if (!text)
            *(bool *)field = kind == OPTION_SWITCH;
        return !text || FAIL(error, "takes no value");
    }
    if (!text)
        return FAIL(error, "needs a value: %s", option->value);
    if (!*text && (kind == OPTION_NAME || kind == OPTION_STRING || kind == OPTION_NAMES ||
                   kind == OPTION_FILES))
        return FAIL(error, "the value is empty");
    switch (kind) {
    case OPTION_TEXT:
    case OPTION_NAME:
        *(const char **)field = text;
        return true;
    case OPTION_STRING:
        return store_string(text, field, error);
    case OPTION_LAYERS:
        return store_layers(option, text, field, error);
    case OPTION_OBJECT:
        return store_object(text, field, error);
    case OPTION_STOPS:
        return add_stop(text, field, error);
    case OPTION_WORD:
    case OPTION_CHOICE:
        return store_choice(option, text, field, error);
    case OPTION_SEED:
        return read_seed(text, field, error);
    default:
        return (kind >= OPTION_NUMBERS ? add_to_list : store_number)(option, text, field, error);
    }
}

static bool set_in_group(struct option_sources *group, enum option_source source,
                         const struct option *option, const char *value, struct error *error)
{
    uint8_t *current = &group->by_row[option_index(option)];
    if (source < *current || option->group == GROUP_IGNORED)
        return store(option, value, (char *)&(struct options){0} + option->field, error);
    void *field = (char *)group + option->field;
    bool replaces = option->kind == OPTION_STOPS && value && source > *current;
    if (!(replaces ? replace_stops(value, field, error) : store(option, value, field, error)))
        return false;
    *current = (uint8_t)source;
    if (option->group != GROUP_MODEL)
        return true;
    struct model_choice *choice = (struct model_choice *)group;
    if (option->field == offsetof(struct model_choice, name)) {
        choice->given = true;
        choice->on_hub = has_name(option, "-hf");
    }
    if (strcasecmp(choice->api_url, "off") == 0)
        choice->api_url[0] = '\0';
    return true;
}

bool options_set(struct options *options, enum option_source source, const struct option *option,
                 const char *value, struct error *error)
{
    struct option_sources *groups[] = {[GROUP_COMMAND] = &options->sources,
                                       [GROUP_MODEL] = &options->model.sources,
                                       [GROUP_GENERATION] = &options->generation.sources,
                                       [GROUP_IGNORED] = &options->sources};
    return set_in_group(groups[option->group], source, option, value, error);
}

bool model_choice_set(struct model_choice *choice, enum option_source source, const char *flag,
                      const char *value, struct error *error)
{
    assert(chat_option(flag)->group == GROUP_MODEL);
    return set_in_group(&choice->sources, source, chat_option(flag), value, error);
}

bool generation_set(struct generation_settings *settings, enum option_source source,
                    const char *flag, const char *value, struct error *error)
{
    assert(chat_option(flag)->group == GROUP_GENERATION);
    return set_in_group(&settings->sources, source, chat_option(flag), value, error);
}

/* Six digits, or nine if six would parse back as another float. */
static void append_float(float value, struct buffer *out)
{
    char text[32];
    snprintf(text, sizeof text, "%g", value);
    buffer_printf(out, "%.*g", strtof(text, NULL) == value ? 6 : 9, value);
}

void option_append_value(const struct option_sources *group, const char *flag, struct buffer *out)
{
    const struct option *option = chat_option(flag);
    const void *value = (const char *)group + option->field;
    if (option->kind == OPTION_FLOAT)
        append_float(*(const float *)value, out);
    else if (option->kind == OPTION_INT32)
        buffer_printf(out, "%" PRId32, *(const int32_t *)value);
    else if (option->kind == OPTION_INT64)
        buffer_printf(out, "%" PRId64, *(const int64_t *)value);
    else if (option->kind == OPTION_SEED)
        buffer_printf(out, "%" PRIu64, *(const uint64_t *)value);
    else if (option->kind == OPTION_SIZE)
        buffer_printf(out, "%zu", *(const size_t *)value);
    else if (option->kind == OPTION_CHOICE)
        buffer_printf(out, "%.*s",
                      SPAN_ARGUMENTS(word_at(option->value, *(const unsigned *)value)));
    else if (option->kind == OPTION_STOPS)
        escapes_append_stops(out, value);
    else if (option->kind == OPTION_OBJECT && !*(const char *)value)
        buffer_append_text(out, "{}");
    else if (option->kind == OPTION_WORD && !*(const char *)value)
        buffer_printf(out, "%.*s", SPAN_ARGUMENTS(word_at(option->value, 0)));
    else if (option->kind == OPTION_STRING || option->kind == OPTION_OBJECT ||
             option->kind == OPTION_WORD)
        buffer_append_text(out, value);
}

bool text_list_join(const struct text_list *list, text_reader *read, const char *separator,
                    struct buffer *out, struct error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        SCOPED_BUFFER file = {0};
        if (read && !read(list->values[i], &file, error))
            return false;
        struct span text = read ? buffer_span(&file) : span_of(list->values[i]);
        buffer_append_text(out, out->size > 0 && text.size > 0 ? separator : "");
        buffer_append(out, text.data, text.size);
    }
    return !out->failed || FAIL_MEMORY(error);
}
