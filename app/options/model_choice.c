#include "app/options/model_choice.h"

#include <stdlib.h>
#include <unistd.h>

#include "engine/base/env.h"
#include "engine/base/json_file.h"
#include "engine/remote/server.h"

static const struct {
    const char *flag; /* without its dashes, the key in JSON */
    bool is_path;
} saved_flags[] = {
    {"--model", true},     {"--quant", false},        {"--chat-template-file", true},
    {"--ctx-size", false}, {"--cache-type-k", false}, {"--cache-type-v", false},
};

struct engine_config model_choice_config(const struct model_choice *choice)
{
    struct engine_config config = choice->engine;
    config.template_path = *choice->template_path ? choice->template_path : NULL;
    config.api_url = *choice->api_url ? choice->api_url : NULL;
    config.isa = *choice->isa ? choice->isa : NULL;
    return config;
}

void model_choice_clear_extras(struct model_choice *choice, enum option_source source)
{
    if (option_source_of(&choice->sources, "--quant") <= source)
        choice->quant[0] = '\0';
    if (option_source_of(&choice->sources, "--chat-template-file") <= source)
        choice->template_path[0] = '\0';
    if (option_source_of(&choice->sources, "--model-draft") <= source)
        choice->draft[0] = '\0';
}

static void put(json_t *object, const char *name, const char *text)
{
    if (*text)
        json_object_set_new(object, name, json_of_text(text));
}

/* Paths of files that exist become absolute, so that they hold in any working directory. */
static json_t *describe_flags(const struct model_choice *choice)
{
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(saved_flags); i++) {
        SCOPED_BUFFER value = {0}, full = {0};
        option_append_value(&choice->sources, saved_flags[i].flag, &value);
        const char *text = buffer_text(&value);
        bool is_relative = saved_flags[i].is_path && *text != '/' && access(text, F_OK) == 0;
        char *folder = is_relative ? getcwd(NULL, 0) : NULL;
        buffer_printf(&full, "%s%s%s", folder ? folder : "", folder ? "/" : "", text);
        put(object, saved_flags[i].flag + strlen("--"), buffer_text(&full));
        free(folder);
    }
    return object;
}

bool model_choice_equal(const struct model_choice *one, const struct model_choice *other)
{
    json_auto_t *a = describe_flags(one), *b = describe_flags(other);
    return json_equal(a, b) && strcmp(one->api_url, other->api_url) == 0;
}

json_t *model_choice_describe(const struct model_choice *choice, const struct engine_info *model,
                              const char *system)
{
    json_t *object = describe_flags(choice);
    if (model->host[0])
        put(object, "model", choice->given ? choice->name : model->name);
    put(object, "name", model->name);
    put(object, "identity", model->identity);
    put(object, "server", model->host);
    put(object, "system", system);
    return object;
}

static bool check_configured_server(const char *url, const char *host, struct error *error)
{
    SCOPED(server_close) struct server server = {0};
    return server_open(&server, url, env_get("VITRO_API_KEY"), error) &&
           (strcmp(server.host, host) == 0 ||
            FAIL(error,
                 "this chat was held with %s, but the config file names %s; give --api URL to "
                 "send it to a server, or --api off to go on locally",
                 host, server.host));
}

bool model_choice_restore(struct model_choice *choice, const json_t *saved,
                          enum option_source source, struct error *error)
{
    const char *host = json_text_field(saved, "server");
    enum option_source api_source = option_source_of(&choice->sources, "--api");
    if (*host && *choice->api_url && api_source == SOURCE_CONFIG &&
        !check_configured_server(choice->api_url, host, error))
        return false;
    if (!*host && api_source <= source)
        choice->api_url[0] = '\0';
    /* A server's name for a model means nothing locally, and a local name nothing to a server. */
    if (option_source_of(&choice->sources, "--model") > source || !*host != !*choice->api_url)
        return true;
    model_choice_clear_extras(choice, source);
    for (size_t i = 0; i < COUNT_OF(saved_flags); i++) {
        const char *flag = saved_flags[i].flag;
        model_choice_set(choice, source, flag, json_text_field(saved, flag + strlen("--")),
                         IGNORED_ERROR);
    }
    return true;
}
