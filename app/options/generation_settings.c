#include "app/options/generation_settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/write.h"
#include "app/options/option_table.h"
#include "engine/base/env.h"
#include "engine/base/json_file.h"
#include "engine/remote/server.h"

#define SEPARATORS " \t\n="
#define FIELD(member) offsetof(struct options, member)

struct setting {
    const char *flag; /* without its dashes, the setting's name */
    size_t field;
    const char *alias;
    enum sampling_field sampling; /* zero if it is none */
};

static const struct setting settings[] = {
    {"--temp", FIELD(sampling.temperature), "--temperature", SAMPLING_TEMPERATURE},
    {"--top-k", FIELD(sampling.top_k), NULL, SAMPLING_TOP_K},
    {"--top-p", FIELD(sampling.top_p), NULL, SAMPLING_TOP_P},
    {"--min-p", FIELD(sampling.min_p), NULL, SAMPLING_MIN_P},
    {"--repeat-penalty", FIELD(sampling.repeat_penalty), NULL, SAMPLING_REPEAT_PENALTY},
    {"--n-predict", FIELD(max_tokens), "--num-predict", 0},
    {"--seed", FIELD(seed), NULL, SAMPLING_SEED},
    {"--reasoning", FIELD(thinking), NULL, 0},
    {"--reasoning-budget", FIELD(thinking_budget), NULL, 0},
};

static const struct setting model_settings[] = {
    {"--model", FIELD(model), NULL, 0},
    {"--quant", FIELD(quant), NULL, 0},
    {"--chat-template-file", FIELD(engine.template_path), NULL, 0},
    {"--ctx-size", FIELD(engine.context), NULL, 0},
    {"--cache-type-k", FIELD(engine.key_type), NULL, 0},
    {"--cache-type-v", FIELD(engine.value_type), NULL, 0},
};

static const char *name_of(const struct setting *setting)
{
    return setting->flag + strlen("--");
}

const char *settings_name(size_t index)
{
    return index < COUNT_OF(settings) ? name_of(&settings[index]) : NULL;
}

/* Short, unless it would then read back as another number. */
static void append_float(float value, struct buffer *out)
{
    char text[32];
    snprintf(text, sizeof text, "%g", value);
    buffer_printf(out, "%.*g", strtof(text, NULL) == value ? 6 : 9, value);
}

static void append_choice(const char *words, unsigned index, struct buffer *out)
{
    for (; index > 0; index--)
        words += strcspn(words, "|") + 1;
    buffer_append(out, words, strcspn(words, "|"));
}

/* A file's name must hold in any other working directory. */
static void append_name(const char *name, struct buffer *out)
{
    char *folder = *name != '/' && access(name, F_OK) == 0 ? getcwd(NULL, 0) : NULL;
    buffer_printf(out, "%s%s%s", folder ? folder : "", folder ? "/" : "", name);
    free(folder);
}

static void append_value(const struct options *options, const struct setting *setting,
                         struct buffer *out)
{
    const struct option *option = option_table;
    while (option->field != setting->field || !option_belongs(option, COMMAND_CHAT))
        option++;
    const void *value = (const char *)options + setting->field;
    if (option->kind == VALUE_FLOAT)
        append_float(*(const float *)value, out);
    else if (option->kind == VALUE_INT32)
        buffer_printf(out, "%" PRId32, *(const int32_t *)value);
    else if (option->kind == VALUE_INT64)
        buffer_printf(out, "%" PRId64, *(const int64_t *)value);
    else if (option->kind == VALUE_SEED)
        buffer_printf(out, "%" PRIu64, *(const uint64_t *)value);
    else if (option->kind == VALUE_SIZE)
        buffer_printf(out, "%zu", *(const size_t *)value);
    else if (option->kind == VALUE_CHOICE)
        append_choice(option->value, *(const unsigned *)value, out);
    else if (value == &options->quant)
        buffer_append_text(out, options->quant ? options->quant : "");
    else if (*(const char *const *)value)
        append_name(*(const char *const *)value, out);
}

/* With the model's own sampling where nothing was set. */
static struct options in_effect(const struct options *options, const struct engine_info *model)
{
    struct options effective = *options;
    effective.sampling = options_sampling(options, model);
    return effective;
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

/* Sampling that the user has not chosen is up to a server, so its values are not known. */
static bool is_left_to_server(const struct options *options, const struct engine_info *model,
                              const struct setting *setting)
{
    return model->host[0] && setting->sampling & ~options_request(options, model).chosen;
}

static const struct setting *find(const char *flag, struct error *error)
{
    for (const struct setting *row = settings; row < settings + COUNT_OF(settings); row++)
        if (strcmp(flag, row->flag) == 0 || (row->alias && strcmp(flag, row->alias) == 0))
            return row;
    if (strcmp(flag, "--num-ctx") == 0 || strcmp(flag, "--ctx-size") == 0)
        error_set(error, "the context is fixed at the start, as in: vitro --continue -c 8192");
    else
        error_set(error, "unknown setting %.200s; /set lists the settings",
                  flag + strspn(flag, "-"));
    return NULL;
}

static bool change(struct options *options, const struct setting *setting, struct span value,
                   struct error *error)
{
    char *text = strndup(value.data, value.size);
    bool changed = text ? options_set(options, setting->flag, text, error) : FAIL_MEMORY(error);
    free(text);
    if (!changed)
        error_prefix(error, "%s", name_of(setting));
    return changed;
}

bool settings_command(struct options *options, const struct engine_info *model,
                      struct span argument, struct buffer *shown, struct error *error)
{
    const struct setting *named = NULL;
    if (argument.size > 0) {
        struct buffer flag = {0};
        struct span value = settings_split(argument, &flag);
        named = find(buffer_text(&flag), error);
        buffer_free(&flag);
        if (!named || (value.size > 0 && !change(options, named, value, error)))
            return false;
    }
    struct options effective = in_effect(options, model);
    for (const struct setting *row = settings; row < settings + COUNT_OF(settings); row++) {
        if (named && row != named)
            continue;
        buffer_printf(shown, "%s%s ", shown->size > 0 ? "\n" : "", name_of(row));
        if (is_left_to_server(options, model, row))
            buffer_append_text(shown, "(the server's own)");
        else
            append_value(&effective, row, shown);
    }
    return !shown->failed || FAIL_MEMORY(error);
}

static void put(json_t *object, const char *name, const char *text)
{
    if (*text)
        json_object_set_new(object, name, json_of_text(text));
}

static json_t *describe(json_t *object, const struct options *options, const struct setting *rows,
                        size_t count)
{
    struct buffer value = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_truncate(&value, 0);
        append_value(options, &rows[i], &value);
        put(object, name_of(&rows[i]), buffer_text(&value));
    }
    buffer_free(&value);
    return object;
}

json_t *settings_describe(const struct options *options, const struct engine_info *model,
                          const char *system)
{
    struct options effective = in_effect(options, model);
    json_t *object = describe(json_object(), &effective, model_settings, COUNT_OF(model_settings));
    if (model->host[0])
        put(object, "model", options->model_given ? options->model : model->name);
    put(object, "name", model->name);
    put(object, "identity", model->identity);
    put(object, "server", model->host);
    put(object, "system", system);
    describe(object, &effective, settings, COUNT_OF(settings));
    for (const struct setting *row = settings; row < settings + COUNT_OF(settings); row++)
        if (is_left_to_server(options, model, row))
            json_object_del(object, name_of(row));
    return object;
}

static void restore(struct options *options, const json_t *saved, enum option_source source,
                    const struct setting *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct error ignored;
        const char *value = json_string_value(json_object_get(saved, name_of(&rows[i])));
        if (value) /* at most its case is changed */
            options_offer(options, source, rows[i].flag, (char *)value, &ignored);
    }
}

static bool check_configured_server(const char *url, const char *host, struct error *error)
{
    struct server server = {0};
    bool same = server_open(&server, url, env_get("VITRO_API_KEY"), error);
    if (same && strcmp(server.host, host) != 0)
        same = FAIL(error,
                    "this chat was held with %s, but the config file names %s; give --api URL to "
                    "send it to a server, or --api off to go on locally",
                    host, server.host);
    server_close(&server);
    return same;
}

bool settings_resume(struct options *options, const json_t *saved, enum option_source source,
                     struct error *error)
{
    const char *host = json_text_field(saved, "server");
    enum option_source api_source = options_source(options, "--api");
    if (*host && options->engine.api_url && api_source == SOURCE_CONFIG &&
        !check_configured_server(options->engine.api_url, host, error))
        return false;
    if (!*host && api_source <= source)
        options->engine.api_url = NULL;
    /* A server's name for a model means nothing here, nor the other way round. */
    if (options_source(options, "--model") <= source && !*host == !options->engine.api_url) {
        settings_forget_model(options, source);
        restore(options, saved, source, model_settings, COUNT_OF(model_settings));
    }
    restore(options, saved, source, settings, COUNT_OF(settings));
    return true;
}

void settings_forget_model(struct options *options, enum option_source source)
{
    if (options_source(options, "--quant") <= source)
        options->quant = NULL;
    if (options_source(options, "--chat-template-file") <= source)
        options->engine.template_path = NULL;
    if (options_source(options, "--model-draft") <= source)
        options->draft_model = NULL;
}

bool settings_load_same_model(const struct options *one, const struct options *other)
{
    json_t *a = describe(json_object(), one, model_settings, COUNT_OF(model_settings));
    json_t *b = describe(json_object(), other, model_settings, COUNT_OF(model_settings));
    bool same = json_equal(a, b) && one->engine.api_url == other->engine.api_url;
    json_decref(a);
    json_decref(b);
    return same;
}
