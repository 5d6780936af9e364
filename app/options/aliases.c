#include "app/options/aliases.h"

#include <ctype.h>
#include <stdio.h>

#include "app/base/file_kind.h"

enum {
    MAX_NAME_SIZE = 40,
    MAX_CHAIN = 8,
};

bool alias_is_name(const char *name)
{
    size_t size = 0;
    while (isascii(name[size]) &&
           (isalnum(name[size]) || (size > 0 && name[size] && strchr("-_.", name[size]))))
        size++;
    return size > 0 && size <= MAX_NAME_SIZE && !name[size] && !is_model_path(name);
}

bool aliases_add(json_t *aliases, const char *name, const char *model, struct error *error)
{
    if (!*name || !*model)
        return FAIL(error, "write it as: alias NAME = MODEL");
    if (!alias_is_name(name))
        return FAIL(error,
                    "an alias has up to %d letters, digits, dots, dashes and underscores, "
                    "begins with a letter or digit, and is not named like a model file",
                    MAX_NAME_SIZE);
    if (strlen(model) >= PATH_MAX)
        return FAIL(error, "the model's name is too long");
    const char *earlier = json_string_value(json_object_get(aliases, name));
    if (earlier)
        return FAIL(error, "this alias is already given to %.200s", earlier);
    /* A path need not be UTF-8. */
    return json_object_set_new(aliases, name, json_string_nocheck(model)) == 0 ||
           FAIL_MEMORY(error);
}

bool aliases_resolve(json_t *aliases, const char *name, struct error *error)
{
    SCOPED_BUFFER chain = {0};
    buffer_append_text(&chain, name);
    json_t *model = json_object_get(aliases, name);
    for (size_t length = 0; length < MAX_CHAIN; length++) {
        json_t *next = json_object_get(aliases, json_string_value(model));
        if (!next)
            return json_object_set(aliases, name, model) == 0 || FAIL_MEMORY(error);
        buffer_printf(&chain, " = %s", json_string_value(model));
        if (strcmp(json_string_value(model), name) == 0)
            return FAIL(error, "the aliases form a loop: %s", buffer_text(&chain));
        model = next;
    }
    return FAIL(error, "the aliases form a loop, or a chain of more than %d: %s", MAX_CHAIN,
                buffer_text(&chain));
}

const char *aliases_expand(const json_t *aliases, const char *name)
{
    const char *model = json_string_value(json_object_get(aliases, name));
    return model ? model : name;
}

static void expand_in_place(const json_t *aliases, char name[PATH_MAX])
{
    const char *model = aliases_expand(aliases, name);
    if (model != name)
        snprintf(name, PATH_MAX, "%s", model);
}

void aliases_apply(const json_t *aliases, struct model_choice *choice)
{
    expand_in_place(aliases, choice->name);
    expand_in_place(aliases, choice->draft);
}
