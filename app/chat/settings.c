#include "app/chat/settings.h"

#include <inttypes.h>
#include <stdlib.h>

#define SEPARATORS " \t\n="

enum value_type {
    VALUE_FLOAT,
    VALUE_INT32,
    VALUE_INT64,
    VALUE_UINT64,
};

static const struct setting {
    const char *flag; /* without its dashes, the setting's name */
    enum value_type type;
    size_t offset;
} settings[] = {
    {"--temp", VALUE_FLOAT, offsetof(struct options, sampling.temperature)},
    {"--top-k", VALUE_INT32, offsetof(struct options, sampling.top_k)},
    {"--top-p", VALUE_FLOAT, offsetof(struct options, sampling.top_p)},
    {"--min-p", VALUE_FLOAT, offsetof(struct options, sampling.min_p)},
    {"--repeat-penalty", VALUE_FLOAT, offsetof(struct options, sampling.repeat_penalty)},
    {"--n-predict", VALUE_INT64, offsetof(struct options, max_tokens)},
    {"--seed", VALUE_UINT64, offsetof(struct options, seed)},
};

static const char *name_of(const struct setting *setting)
{
    return setting->flag + strlen("--");
}

static void show(const struct options *options, const struct setting *setting, struct buffer *shown)
{
    const void *value = (const char *)options + setting->offset;
    buffer_printf(shown, "%s%s ", shown->size > 0 ? "\n" : "", name_of(setting));
    switch (setting->type) {
    case VALUE_FLOAT:
        buffer_printf(shown, "%g", *(const float *)value);
        break;
    case VALUE_INT32:
        buffer_printf(shown, "%" PRId32, *(const int32_t *)value);
        break;
    case VALUE_INT64:
        buffer_printf(shown, "%" PRId64, *(const int64_t *)value);
        break;
    case VALUE_UINT64:
        buffer_printf(shown, "%" PRIu64, *(const uint64_t *)value);
        break;
    }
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

bool settings_command(struct options *options, struct span argument, struct buffer *shown,
                      struct error *error)
{
    struct span name = {argument.data, size_min(strcspn(argument.data, SEPARATORS), argument.size)};
    size_t skipped = size_min(name.size + strspn(name.data + name.size, SEPARATORS), argument.size);
    struct span value = {argument.data + skipped, argument.size - skipped};

    bool known = false;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (argument.size > 0 && !span_equals(name, name_of(&settings[i])))
            continue;
        if (value.size > 0 && !change(options, &settings[i], value, error))
            return false;
        show(options, &settings[i], shown);
        known = true;
    }
    if (!known)
        return FAIL(error, "unknown setting %.*s; /set lists the settings", SPAN_ARGUMENTS(name));
    return !shown->failed || FAIL_MEMORY(error);
}
