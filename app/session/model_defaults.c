#include "app/session/model_defaults.h"

#include <stdio.h>

#include "app/hub/locate.h"
#include "engine/base/json_file.h"

static const struct parameter {
    const char *name, *flag;
} parameters[] = {
    {"temperature", "--temp"},
    {"top_k", "--top-k"},
    {"top_p", "--top-p"},
    {"min_p", "--min-p"},
    {"repeat_penalty", "--repeat-penalty"},
    {"num_predict", "--n-predict"},
    {"seed", "--seed"},
};

/* These would change a reply, unless they have the value that turns them off. */
static const struct unsupported_parameter {
    const char *name;
    double neutral;
} unsupported_parameters[] = {
    {"repeat_last_n", SAMPLING_PENALTY_WINDOW},
    {"presence_penalty", 0},
    {"frequency_penalty", 0},
    {"typical_p", 1},
    {"messages", -1},
};

static bool offer(struct options *options, const char *flag, const json_t *value,
                  struct error *error)
{
    char text[32];
    if (!value)
        return true;
    if (!json_is_number(value))
        return FAIL(error, "is not a number");
    snprintf(text, sizeof text, "%.17g", json_number_value(value));
    return options_offer(options, SOURCE_MODEL, flag, text, error);
}

static bool check_parameters(struct model_defaults *defaults, struct error *error)
{
    struct options checked = {0};
    for (const struct parameter *row = parameters; row < parameters + COUNT_OF(parameters); row++) {
        if (!offer(&checked, row->flag, json_field(defaults->values, row->name), error)) {
            error_prefix(error, "%s", row->name);
            return false;
        }
    }
    if (!offer(&checked, "--ctx-size", json_field(defaults->values, "num_ctx"), error)) {
        error_prefix(error, "num_ctx");
        return false;
    }
    defaults->context = checked.engine.context;
    return true;
}

static bool read_stops(struct model_defaults *defaults, struct error *error)
{
    const json_t *stops = json_field(defaults->values, "stop");
    bool valid = !stops || (json_is_array(stops) && json_array_size(stops) <= STOP_STRINGS_MAX);
    for (size_t i = 0; valid && i < json_array_size(stops); i++) {
        const char *stop = defaults->stops[i] = json_string_value(json_array_get(stops, i));
        valid = stop && *stop && strlen(stop) <= STOP_STRING_SIZE_MAX;
    }
    return valid || FAIL(error, "stop: must be a list of up to %d texts of 1 to %d bytes",
                         STOP_STRINGS_MAX, STOP_STRING_SIZE_MAX);
}

bool model_defaults_read(struct model_defaults *defaults, const char *model, struct error *error)
{
    if (!locate_defaults(model, &defaults->values, error))
        return false;
    if (!check_parameters(defaults, error) || !read_stops(defaults, error)) {
        error_prefix(error, "%s: its parameters", model);
        return false;
    }
    defaults->system = json_text_field(defaults->values, "system");
    for (size_t i = 0; i < COUNT_OF(unsupported_parameters); i++) {
        const struct unsupported_parameter *row = &unsupported_parameters[i];
        const json_t *value = json_field(defaults->values, row->name);
        if (value && json_number_value(value) != row->neutral)
            buffer_printf(&defaults->unsupported, "%s%s",
                          defaults->unsupported.size > 0 ? ", " : "", row->name);
    }
    return !defaults->unsupported.failed || FAIL_MEMORY(error);
}

void model_defaults_free(struct model_defaults *defaults)
{
    json_decref(defaults->values);
    buffer_free(&defaults->unsupported);
    *defaults = (struct model_defaults){0};
}

void model_defaults_offer(const struct model_defaults *defaults, struct options *options)
{
    struct error checked_when_read;
    options_withdraw(options, SOURCE_MODEL);
    for (const struct parameter *row = parameters; row < parameters + COUNT_OF(parameters); row++)
        offer(options, row->flag, json_field(defaults->values, row->name), &checked_when_read);
}
