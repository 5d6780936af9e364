#include "app/mcp/config.h"

#include <curl/curl.h>
#include <math.h>

#include "app/base/one_line.h"
#include "app/mcp/config_file.h"
#include "app/mcp/headers.h"
#include "app/mcp/message.h"
#include "app/mcp/secrets.h"
#include "engine/base/env.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"

enum { START_SECONDS = 30, CALL_SECONDS = 60, NAME_SHOWN_MAX = 100 };

/* Appends the value of the reference at `*text`, which starts with "${", and moves past it. What
 * is no reference, such as a shell's ${1}, stays as it is. */
static bool expand_reference(struct mcp_config *config, const char **text, struct buffer *out,
                             struct error *error)
{
    const char *name = *text + strlen("${");
    if (text_after(name, "input:"))
        return FAIL(error, "${input:...} is not supported; use ${VARIABLE}");
    if (text_after(name, "env:"))
        name += strlen("env:");
    size_t size = *name >= '0' && *name <= '9' ? 0 : strspn(name, NAME_CHARACTERS);
    const char *fallback = text_after(name + size, ":-"), *end = strchr(name, '}');
    if (size == 0 || !end || (!fallback && end != name + size)) {
        buffer_append(out, (*text)++, 1);
        return true;
    }
    SCOPED_BUFFER variable = {0};
    buffer_append(&variable, name, size);
    if (variable.failed)
        return FAIL_MEMORY(error);
    const char *value = fallback ? env_get(variable.data) : getenv(variable.data);
    if (value)
        buffer_append_text(out, value);
    else if (fallback)
        buffer_append(out, fallback, (size_t)(end - fallback));
    else
        return FAIL(error, "the variable %s is not set", variable.data);
    *text = end + 1;
    return !value || mcp_secrets_add_variable(config->secrets, value) || FAIL_MEMORY(error);
}

/* A new string. People leave the quotes off ports and switches, so those count as text. */
static json_t *expand(struct mcp_config *config, const json_t *value, struct error *error)
{
    SCOPED_BUFFER out = {0};
    if (json_is_integer(value))
        buffer_printf(&out, "%lld", json_integer_value(value));
    else if (json_is_boolean(value))
        buffer_append_text(&out, json_is_true(value) ? "true" : "false");
    else if (!json_is_string(value))
        return FAIL_NULL(error, "a string is expected");
    for (const char *text = json_string_value(value); text && *text;) {
        if (!text_after(text, "${"))
            buffer_append(&out, text++, 1);
        else if (!expand_reference(config, &text, &out, error))
            return NULL;
    }
    json_t *string = out.failed ? NULL : json_string_nocheck(buffer_text(&out));
    return string ? string : FAIL_NULL_MEMORY(error);
}

static bool append_argument(struct mcp_config *config, const json_t *value, struct error *error)
{
    json_t *word = expand(config, value, error);
    return word && (json_array_append_new(config->command, word) == 0 || FAIL_MEMORY(error));
}

static bool read_command(struct mcp_config *config, json_t *value, struct error *error)
{
    static const char *const inherited[] = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"};
    config->command = json_array();
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        const char *setting = getenv(inherited[i]);
        if (setting &&
            json_object_set_new(config->environment, inherited[i], json_string_nocheck(setting)))
            return FAIL_MEMORY(error);
    }
    return append_argument(config, value, error) &&
           (json_string_length(json_array_get(config->command, 0)) > 0 || FAIL(error, "is empty"));
}

static bool read_arguments(struct mcp_config *config, json_t *value, struct error *error)
{
    if (!json_is_array(value))
        return FAIL(error, "a list of strings is expected");
    for (size_t i = 0; config->command && i < json_array_size(value); i++) {
        if (!append_argument(config, json_array_get(value, i), error))
            return FAIL_IN(error, "item %zu", i + 1);
    }
    return true;
}

static bool read_environment(struct mcp_config *config, json_t *value, struct error *error)
{
    if (!json_is_object(value))
        return FAIL(error, "an object is expected");
    const char *name;
    json_t *setting;
    json_object_foreach(value, name, setting) {
        if (!*name || strchr(name, '='))
            return FAIL(error, "a variable's name is empty or holds \"=\"");
        json_auto_t *text = expand(config, setting, error);
        if (!text)
            return FAIL_IN(error, "%s", name);
        if (json_object_set(config->environment, name, text) != 0 ||
            !mcp_secrets_add_variable(config->secrets, json_string_value(text)))
            return FAIL_MEMORY(error);
    }
    return true;
}

static bool read_folder(struct mcp_config *config, json_t *value, struct error *error)
{
    config->folder = expand(config, value, error);
    return config->folder != NULL;
}

static bool hide_url_parts(json_t *secrets, CURLU *url)
{
    static const CURLUPart parts[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_PATH,
                                      CURLUPART_QUERY};
    bool added = true;
    for (size_t i = 0; added && i < 2 * COUNT_OF(parts); i++) {
        char *text = NULL;
        if (curl_url_get(url, parts[i / 2], &text, i % 2 ? CURLU_URLDECODE : 0) == CURLUE_OK)
            added = mcp_secrets_add_words(secrets, text);
        curl_free(text);
    }
    return added;
}

static bool read_url(struct mcp_config *config, json_t *value, struct error *error)
{
    if (config->command || config->url)
        return FAIL(error, "a server has one command or one URL");
    config->url = expand(config, value, error);
    if (!config->url)
        return false;
    const char *text = json_string_value(config->url);
    CURLU *url = curl_url();
    bool is_valid = (strncasecmp(text, "http://", strlen("http://")) == 0 ||
                     strncasecmp(text, "https://", strlen("https://")) == 0) &&
                    curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    bool is_hidden = is_valid && hide_url_parts(config->secrets, url);
    curl_url_cleanup(url);
    if (url && !is_valid)
        return FAIL(error, "a whole URL is expected, starting with http:// or https://");
    return is_hidden || FAIL_MEMORY(error);
}

/* A key read from a file may end in a line break. One inside it would start another header. */
static bool add_header(struct mcp_config *config, const char *name, struct span value,
                       struct error *error)
{
    while (value.size > 0 && strchr(" \t\r\n", value.data[value.size - 1]))
        value.size--;
    for (size_t i = 0; i < value.size; i++) {
        if ((unsigned char)value.data[i] < ' ')
            return FAIL(error, "one line of text is expected");
    }
    json_auto_t *line = json_stringn_nocheck(value.data, value.size);
    return (json_object_set(config->headers, name, line) == 0 &&
            mcp_secrets_add_words(config->secrets, json_string_value(line))) ||
           FAIL_MEMORY(error);
}

static bool read_headers(struct mcp_config *config, json_t *value, struct error *error)
{
    if (!json_is_object(value))
        return FAIL(error, "an object is expected");
    const char *name;
    json_t *setting;
    json_object_foreach(value, name, setting) {
        if (!mcp_header_name_is_valid(name))
            return FAIL(error, "a header's name is not valid");
        json_auto_t *text = expand(config, setting, error);
        if (!text || !add_header(config, name, json_span(text), error))
            return FAIL_IN(error, "%s", name);
    }
    return true;
}

static bool read_type(struct mcp_config *config UNUSED, json_t *value, struct error *error)
{
    static const char *const known[] = {"stdio", "http", "streamable-http", "streamable_http",
                                        "streamableHttp"};
    const char *type = json_is_string(value) ? json_string_value(value) : "";
    if (strcmp(type, "sse") == 0)
        return FAIL(error, "the old SSE transport is not supported; use \"http\" with the server's "
                           "streamable HTTP address, which often ends in /mcp");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(type, known[i]) == 0)
            return true;
    }
    return FAIL(error, "\"stdio\" or \"http\" is expected");
}

static bool read_start_timeout(struct mcp_config *config, json_t *value, struct error *error)
{
    char *end = NULL;
    double milliseconds =
        json_is_string(value) ? strtod(json_string_value(value), &end) : json_number_value(value);
    config->start_seconds = milliseconds / 1000;
    return (milliseconds > 0 && isfinite(milliseconds) && !(end && *end)) ||
           FAIL(error, "a positive number of milliseconds is expected");
}

static bool read_timeout(struct mcp_config *config, json_t *value, struct error *error)
{
    bool is_valid = read_start_timeout(config, value, error);
    config->call_seconds = config->start_seconds;
    return is_valid;
}

static bool read_names(json_t **names, json_t *value, struct error *error)
{
    bool is_valid = json_is_array(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        is_valid &= json_is_string(json_array_get(value, i));
    *names = json_incref(value);
    return is_valid || FAIL(error, "a list of tool names is expected");
}

static bool read_included(struct mcp_config *config, json_t *value, struct error *error)
{
    return read_names(&config->included, value, error);
}

static bool read_excluded(struct mcp_config *config, json_t *value, struct error *error)
{
    return read_names(&config->excluded, value, error);
}

static bool check_switch(struct mcp_config *config UNUSED, json_t *value, struct error *error)
{
    return json_is_boolean(value) || FAIL(error, "true or false is expected");
}

static bool refuse_env_file(struct mcp_config *config UNUSED, json_t *value UNUSED,
                            struct error *error)
{
    return FAIL(error, "is not supported; set the variables in \"env\"");
}

/* In the order of reading. Other fields belong to other clients, and are ignored. */
static const struct mcp_config_field {
    const char *key;
    bool (*read)(struct mcp_config *config, json_t *value, struct error *error);
} fields[] = {
    {"disabled", check_switch},
    {"enabled", check_switch},
    {"type", read_type},
    {"transport", read_type},
    {"command", read_command},
    {"args", read_arguments},
    {"env", read_environment},
    {"envFile", refuse_env_file},
    {"cwd", read_folder},
    {"url", read_url},
    {"httpUrl", read_url},
    {"serverUrl", read_url},
    {"headers", read_headers},
    {"timeout", read_timeout},
    {"startupTimeout", read_start_timeout},
    {"includeTools", read_included},
    {"excludeTools", read_excluded},
};

static bool read_fields(struct mcp_config *config, const json_t *entry, struct error *error)
{
    if (!json_is_object(entry))
        return FAIL(error, "an object is expected");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_t *value = json_field(entry, fields[i].key);
        if (value && !fields[i].read(config, value, error))
            return FAIL_IN(error, "\"%s\"", fields[i].key);
    }
    return config->command || config->url || FAIL(error, "needs a \"command\" or a \"url\"");
}

static bool read_server(struct mcp_config *config, const char *name, const char *path,
                        const json_t *entry)
{
    *config = (struct mcp_config){.environment = json_object(),
                                  .headers = json_object(),
                                  .secrets = json_array(),
                                  .start_seconds = START_SECONDS,
                                  .call_seconds = CALL_SECONDS};
    one_line_append(&config->name, (struct span){name, strnlen(name, NAME_SHOWN_MAX)});
    if (config->name.failed || !config->environment || !config->headers || !config->secrets)
        return false;
    if (!read_fields(config, entry, &config->fault))
        error_prefix(&config->fault, "%s: server \"%s\"", path, buffer_text(&config->name));
    return true;
}

/* `entries` maps the name of each server that is turned on to its file's index and its entry. */
static bool collect_entries(json_t *entries, const char *path, size_t index, struct error *error)
{
    static const char *const keys[] = {"mcpServers", "servers"};
    json_auto_t *root = mcp_config_file_read(path, error);
    if (!root)
        return false;
    bool is_understood = json_object_size(root) == 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *servers = json_field(root, keys[i]), *entry;
        if (servers && !json_is_object(servers))
            return FAIL(error, "%s: \"%s\" should be an object, with a field for each server", path,
                        keys[i]);
        is_understood |= servers != NULL;
        const char *name;
        json_object_foreach(servers, name, entry) {
            if (json_is_true(json_field(entry, "disabled")) ||
                json_is_false(json_field(entry, "enabled")))
                json_object_del(entries, name);
            else if (json_object_set_new(entries, name, json_pack("[iO]", (int)index, entry)) != 0)
                return FAIL_MEMORY(error);
        }
    }
    if (json_object_size(entries) > MCP_SERVERS_MAX)
        return FAIL(error, "%s: more than %d servers are turned on", path, MCP_SERVERS_MAX);
    return is_understood || FAIL(error, "%s: has no \"mcpServers\" object", path);
}

bool mcp_configs_read(struct mcp_configs *configs, const char *const *paths, size_t path_count,
                      struct error *error)
{
    json_auto_t *entries = json_object();
    for (size_t i = 0; i < path_count; i++) {
        if (!collect_entries(entries, paths[i], i, error))
            return false;
    }
    configs->servers = calloc(json_object_size(entries) + 1, sizeof *configs->servers);
    if (!configs->servers)
        return FAIL_MEMORY(error);
    const char *name;
    json_t *pair;
    json_object_foreach(entries, name, pair) {
        const char *path = paths[json_integer_value(json_array_get(pair, 0))];
        if (!read_server(&configs->servers[configs->count++], name, path, json_array_get(pair, 1)))
            return FAIL_MEMORY(error);
    }
    return true;
}

void mcp_configs_free(struct mcp_configs *configs)
{
    for (size_t i = 0; i < configs->count; i++) {
        struct mcp_config *config = &configs->servers[i];
        buffer_free(&config->name);
        json_decref(config->command);
        json_decref(config->environment);
        json_decref(config->folder);
        json_decref(config->url);
        json_decref(config->headers);
        json_decref(config->included);
        json_decref(config->excluded);
        json_decref(config->secrets);
    }
    free(configs->servers);
    *configs = (struct mcp_configs){0};
}

bool mcp_config_allows(const struct mcp_config *config, const char *tool)
{
    return (!config->included || mcp_list_holds(config->included, tool)) &&
           !mcp_list_holds(config->excluded, tool);
}
