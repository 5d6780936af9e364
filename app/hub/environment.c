#include "app/hub/environment.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "engine/base/file.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    TIMEOUT_SECONDS_MAX = 24 * 60 * 60, /* libcurl counts milliseconds in an int */
};

bool hub_env_flag(const char *variable)
{
    static const char *const yes[] = {"1", "on", "yes", "true"};
    const char *value = env_get(variable);
    for (size_t i = 0; value && i < COUNT_OF(yes); i++) {
        if (strcasecmp(value, yes[i]) == 0)
            return true;
    }
    return false;
}

/* The name of a variable, or of its legacy form if it is not set. */
static const char *variable_or_legacy(const char *variable, const char *legacy)
{
    return env_get(variable) ? variable : legacy;
}

const char *hub_env_offline(void)
{
    const char *variable = variable_or_legacy("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
    return hub_env_flag(variable) ? variable : NULL;
}

/* Appends the home that a leading ~ or ~USER names, and returns the rest of the text. */
static const char *expand_home(const char *text, struct buffer *out)
{
    if (*text != '~')
        return text;
    char user[LOGIN_NAME_MAX];
    int size = (int)strcspn(text + 1, "/");
    snprintf(user, sizeof user, "%.*s", size, text + 1);
    const char *home = size == 0 ? env_get("HOME") : NULL;
    const struct passwd *account = home ? NULL : size == 0 ? getpwuid(getuid()) : getpwnam(user);
    if (!home && !account)
        return text;
    buffer_append_text(out, home ? home : account->pw_dir);
    return text + 1 + size;
}

/* Appends the value of a leading $NAME or ${NAME} that is set, or else one character. Returns the
 * rest of the text. */
static const char *expand_next(const char *text, struct buffer *out)
{
    if (*text == '$') {
        bool is_braced = text[1] == '{';
        const char *start = text + 1 + is_braced, *end = start + strspn(start, NAME_CHARACTERS);
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
        const char *value = !is_braced || *end == '}' ? getenv(name) : NULL;
        if (value) {
            buffer_append_text(out, value);
            return end + is_braced;
        }
    }
    buffer_append(out, text, 1);
    return text + 1;
}

/* Service files and .env files set variables without a shell, so the client expands them itself. */
static bool expand_path(const char *text, struct path *path, struct error *error)
{
    SCOPED_BUFFER out = {0};
    for (text = expand_home(text, &out); *text;)
        text = expand_next(text, &out);
    return out.failed ? FAIL_MEMORY(error) : path_format(path, error, "%s", buffer_text(&out));
}

/* `variable`'s value, or else `name` in the home of the Hub's tools. */
static bool find_path(const char *variable, const char *name, struct path *path,
                      struct error *error)
{
    const char *value = env_get(variable), *home = env_get("HF_HOME");
    const char *caches = env_get("XDG_CACHE_HOME");
    struct path base;
    if (value)
        return expand_path(value, path, error);
    if (!home && caches && expand_path(caches, &base, error) && *base.text == '/')
        return path_format(path, error, "%s/huggingface/%s", base.text, name);
    return (home ? expand_path(home, &base, error)
                 : path_in_user_cache(&base, "huggingface", error)) &&
           path_format(path, error, "%s/%s", base.text, name);
}

bool hub_env_cache_root(struct path *root, struct error *error)
{
    return find_path(variable_or_legacy("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub", root,
                     error);
}

static void keep_first_word(struct buffer *text)
{
    static const char spaces[] = " \t\r\n";
    size_t start = strspn(buffer_text(text), spaces);
    size_t size = strcspn(buffer_text(text) + start, spaces);
    if (size > 0)
        memmove(text->data, text->data + start, size);
    buffer_truncate(text, size);
}

bool hub_env_token(struct buffer *token, struct error *error)
{
    if (hub_env_flag("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return true;
    const char *value = env_get(variable_or_legacy("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"));
    struct path file;
    if (value)
        buffer_append_text(token, value);
    else if (find_path("HF_TOKEN_PATH", "token", &file, IGNORED_ERROR) &&
             access(file.text, R_OK) == 0 && !file_read_text(file.text, token, error))
        return false;
    keep_first_word(token);
    return !token->failed || FAIL_MEMORY(error);
}

bool hub_env_timeout(const char *variable, long *seconds, struct error *error)
{
    const char *value = env_get(variable);
    *seconds = 0;
    if (!value)
        return true;
    char *end;
    double number = strtod(value, &end);
    if (end == value || end[strspn(end, " \t\r\n")] || !(number >= 0))
        return FAIL(error, "%s should be a number of seconds, not '%s'", variable, value);
    *seconds = (long)ceil(fmin(number, TIMEOUT_SECONDS_MAX));
    return true;
}
