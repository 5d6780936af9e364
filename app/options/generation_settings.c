#include "app/options/generation_settings.h"

#include <stdlib.h>

#include "app/options/escapes.h"
#include "engine/base/json_file.h"

#define SEPARATORS " \t\n="

static const struct setting {
    const char *flag;             /* without its dashes, the setting's name */
    enum sampling_field sampling; /* zero if it is none */
    const char *alias;
} table[] = {
    {"--temp", SAMPLING_TEMPERATURE, "--temperature"},
    {"--top-k", SAMPLING_TOP_K, NULL},
    {"--top-p", SAMPLING_TOP_P, NULL},
    {"--min-p", SAMPLING_MIN_P, NULL},
    {"--repeat-penalty", SAMPLING_REPEAT_PENALTY, NULL},
    {"--presence-penalty", SAMPLING_PRESENCE_PENALTY, NULL},
    {"--frequency-penalty", SAMPLING_FREQUENCY_PENALTY, NULL},
    {"--repeat-last-n", SAMPLING_REPEAT_LAST_N, NULL},
    {"--stop", 0, "--reverse-prompt"},
    {"--n-predict", 0, "--num-predict"},
    {"--seed", SAMPLING_SEED, NULL},
    {"--reasoning", 0, NULL},
    {"--reasoning-budget", 0, NULL},
    {"--reasoning-effort", 0, NULL},
    {"--chat-template-kwargs", 0, NULL},
};

const char *settings_flag(size_t index)
{
    return index < COUNT_OF(table) ? table[index].flag : NULL;
}

const char *settings_name(size_t index)
{
    return index < COUNT_OF(table) ? table[index].flag + strlen("--") : NULL;
}

/* Sampling and the seed need no new value, since they apply only if they have a source. */
void generation_reset(struct generation_settings *settings, const char *flag)
{
    if (strcmp(flag, "--n-predict") == 0)
        settings->max_tokens = -1;
    if (strcmp(flag, "--stop") == 0)
        settings->stops.count = 0;
    settings->sources.by_row[option_index(option_find(flag, COMMAND_CHAT, IGNORED_ERROR))] =
        SOURCE_DEFAULT;
}

void generation_unset(struct generation_settings *settings, enum option_source source)
{
    for (const struct setting *row = table; row < table + COUNT_OF(table); row++)
        if (option_source_of(&settings->sources, row->flag) == source)
            generation_reset(settings, row->flag);
}

static bool has_effort(const struct generation_settings *settings, const char *effort)
{
    return strcmp(settings->reasoning_effort, effort) == 0;
}

enum thinking generation_thinking(const struct generation_settings *settings)
{
    if (settings->reasoning_budget == 0)
        return THINKING_OFF;
    if (settings->reasoning != THINKING_AUTO)
        return settings->reasoning;
    if (has_effort(settings, "none"))
        return THINKING_OFF;
    json_auto_t *kwargs = json_parse(span_of(settings->template_kwargs), 0, IGNORED_ERROR);
    const json_t *enabled = json_field(kwargs, "enable_thinking");
    if (!json_is_boolean(enabled))
        return THINKING_AUTO;
    return json_is_true(enabled) ? THINKING_ON : THINKING_OFF;
}

struct engine_request generation_request(const struct generation_settings *settings,
                                         const struct engine_info *model)
{
    unsigned chosen = settings->always_seeded ? SAMPLING_SEED : 0;
    for (const struct setting *row = table; row < table + COUNT_OF(table); row++)
        if (option_source_of(&settings->sources, row->flag) != SOURCE_DEFAULT)
            chosen |= row->sampling;
    enum thinking thinking = generation_thinking(settings);
    const struct sampling *set = &settings->sampling;
    const struct sampling *own =
        thinking == THINKING_OFF ? &model->sampling_without_thinking : &model->sampling;
    bool names_level = !has_effort(settings, "") && !has_effort(settings, "default") &&
                       !has_effort(settings, "none");
    return (struct engine_request){
        .sampling.temperature = (chosen & SAMPLING_TEMPERATURE ? set : own)->temperature,
        .sampling.top_k = (chosen & SAMPLING_TOP_K ? set : own)->top_k,
        .sampling.top_p = (chosen & SAMPLING_TOP_P ? set : own)->top_p,
        .sampling.min_p = (chosen & SAMPLING_MIN_P ? set : own)->min_p,
        .sampling.repeat_penalty = (chosen & SAMPLING_REPEAT_PENALTY ? set : own)->repeat_penalty,
        .sampling.presence_penalty =
            (chosen & SAMPLING_PRESENCE_PENALTY ? set : own)->presence_penalty,
        .sampling.frequency_penalty =
            (chosen & SAMPLING_FREQUENCY_PENALTY ? set : own)->frequency_penalty,
        .sampling.repeat_last_n = (chosen & SAMPLING_REPEAT_LAST_N ? set : own)->repeat_last_n,
        .chosen = chosen,
        .stops = settings->stops.count > 0 ? &settings->stops : NULL,
        .seed = settings->seed,
        .max_tokens = settings->max_tokens,
        .thinking = thinking,
        .reasoning_effort = names_level ? settings->reasoning_effort : NULL,
        .template_kwargs = *settings->template_kwargs ? settings->template_kwargs : NULL,
        .reasoning_budget = settings->reasoning_budget > 0 ? (size_t)settings->reasoning_budget : 0,
    };
}

/* Appends the value in effect. False if it is unknown, because a server chooses it. */
static bool append_value(struct generation_settings settings, const struct engine_info *model,
                         const struct setting *setting, struct buffer *out)
{
    struct engine_request request = generation_request(&settings, model);
    if (model->host[0] && setting->sampling & ~request.chosen)
        return false;
    settings.sampling = request.sampling;
    option_append_value(&settings.sources, setting->flag, out);
    return true;
}

struct span settings_split(struct span line, struct buffer *flag)
{
    size_t at = 0;
    while (at < line.size && line.data[at] == '-')
        at++;
    buffer_append_text(flag, "--");
    for (; at < line.size && !strchr(SEPARATORS, line.data[at]); at++)
        buffer_append(flag, line.data[at] == '_' ? "-" : line.data + at, 1);
    while (at < line.size && strchr(SEPARATORS, line.data[at]))
        at++;
    return (struct span){line.data + at, line.size - at};
}

static const struct setting *find(const char *flag, struct error *error)
{
    for (const struct setting *row = table; row < table + COUNT_OF(table); row++)
        if (strcmp(flag, row->flag) == 0 || (row->alias && strcmp(flag, row->alias) == 0))
            return row;
    if (strcmp(flag, "--num-ctx") == 0 || strcmp(flag, "--ctx-size") == 0)
        error_set(error, "the context is fixed at the start, as in: vitro --continue -c 8192");
    else
        error_set(error, "unknown setting %.200s; /set lists the settings",
                  flag + strspn(flag, "-"));
    return NULL;
}

static bool add_stop(struct generation_settings *settings, enum option_source source,
                     struct span word, struct error *error)
{
    SCOPED_BUFFER text = {0};
    buffer_append(&text, word.data, word.size);
    if (text.failed)
        return FAIL_MEMORY(error);
    return generation_set(settings, source, "--stop", buffer_text(&text), error);
}

/* The flag adds one string at a time, whereas the setting is the whole list. */
static bool set_stops(struct generation_settings *settings, enum option_source source,
                      const char *list, struct error *error)
{
    struct generation_settings changed = *settings;
    bool ok = add_stop(&changed, source, span_of(""), error);
    for (const char *rest = strcmp(list, "off") == 0 ? "" : list; ok && *rest;) {
        struct span word;
        ok = escapes_take_word(&rest, &word) ? add_stop(&changed, source, word, error)
                                             : FAIL(error, "a quote is not closed");
    }
    if (ok)
        *settings = changed;
    return ok;
}

bool generation_read_stops(const json_t *stops, struct stop_list *list, struct error *error)
{
    bool valid = !stops || (json_is_array(stops) && json_array_size(stops) <= STOP_STRINGS_MAX);
    list->count = 0;
    for (size_t i = 0; valid && i < json_array_size(stops); i++) {
        struct span stop = json_span(json_array_get(stops, i));
        valid =
            stop.size > 0 && stop.size <= STOP_STRING_SIZE_MAX && strlen(stop.data) == stop.size;
        if (valid)
            memcpy(list->texts[list->count++], stop.data, stop.size + 1);
    }
    return valid || FAIL(error, "stop: must be a list of up to %d texts of 1 to %d bytes",
                         STOP_STRINGS_MAX, STOP_STRING_SIZE_MAX);
}

/* Takes a value in the form in which it is shown, or "default" for a sampling setting. */
static bool set_value(struct generation_settings *settings, enum option_source source,
                      const struct setting *setting, const char *text, struct error *error)
{
    if (strcmp(setting->flag, "--stop") == 0)
        return set_stops(settings, source, text, error);
    if (!setting->sampling || strcmp(text, "default") != 0)
        return generation_set(settings, source, setting->flag, text, error);
    if (option_source_of(&settings->sources, setting->flag) <= source)
        generation_reset(settings, setting->flag);
    return true;
}

/* Finds the setting that `argument` names, which is null if that is empty. */
static bool split_setting(struct span argument, const struct setting **named, struct span *value,
                          struct error *error)
{
    SCOPED_BUFFER flag = {0};
    *value = settings_split(argument, &flag);
    *named = NULL;
    if (argument.size == 0)
        return true;
    *named = flag.failed ? FAIL_NULL_MEMORY(error) : find(flag.data, error);
    return *named != NULL;
}

bool settings_change(struct generation_settings *settings, struct span argument,
                     struct error *error)
{
    const struct setting *named;
    struct span value;
    if (!split_setting(argument, &named, &value, error))
        return false;
    if (!named || value.size == 0)
        return true;
    char *text = strndup(value.data, value.size);
    bool changed = text ? set_value(settings, SOURCE_USER, named, text, error) : FAIL_MEMORY(error);
    free(text);
    return changed || FAIL_IN(error, "%s", named->flag + strlen("--"));
}

bool settings_show(const struct generation_settings *settings, const struct engine_info *model,
                   struct span argument, struct buffer *shown, struct error *error)
{
    const struct setting *named;
    if (!split_setting(argument, &named, &(struct span){0}, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (named && named != &table[i])
            continue;
        buffer_printf(shown, "%s%s ", shown->size > 0 ? "\n" : "", settings_name(i));
        if (!append_value(*settings, model, &table[i], shown))
            buffer_append_text(shown, "(the server's own)");
    }
    return !shown->failed || FAIL_MEMORY(error);
}

static bool depends_on_thinking(const struct engine_info *model, const struct setting *setting)
{
    SCOPED_BUFFER on = {0}, off = {0};
    struct generation_settings own = {.sampling = model->sampling};
    option_append_value(&own.sources, setting->flag, &on);
    own.sampling = model->sampling_without_thinking;
    option_append_value(&own.sources, setting->flag, &off);
    return strcmp(buffer_text(&on), buffer_text(&off)) != 0;
}

/* A saved value would outlast /think, or take one model's stop strings to another. */
static bool is_left_to_model(const struct generation_settings *settings,
                             const struct engine_info *model, const struct setting *setting)
{
    enum option_source source = option_source_of(&settings->sources, setting->flag);
    if (strcmp(setting->flag, "--stop") == 0)
        return source <= SOURCE_MODEL;
    return source == SOURCE_DEFAULT && depends_on_thinking(model, setting);
}

void generation_describe(const struct generation_settings *settings,
                         const struct engine_info *model, json_t *object)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        SCOPED_BUFFER value = {0};
        if (!is_left_to_model(settings, model, &table[i]) &&
            append_value(*settings, model, &table[i], &value))
            json_object_set_new(object, settings_name(i), json_string(value.data));
    }
}

void generation_restore(struct generation_settings *settings, const json_t *saved,
                        enum option_source source)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const char *value = json_text_field(saved, settings_name(i));
        if (*value)
            set_value(settings, source, &table[i], value, IGNORED_ERROR);
    }
}
