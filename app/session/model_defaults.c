#include "app/session/model_defaults.h"

#include <stdio.h>

#include "app/hub/locate.h"
#include "app/options/generation_settings.h"
#include "engine/base/json_file.h"

static const struct model_parameter {
    const char *name, *flag;
} parameters[] = {
    {"temperature", "--temp"},
    {"top_k", "--top-k"},
    {"top_p", "--top-p"},
    {"min_p", "--min-p"},
    {"repeat_penalty", "--repeat-penalty"},
    {"presence_penalty", "--presence-penalty"},
    {"frequency_penalty", "--frequency-penalty"},
    {"repeat_last_n", "--repeat-last-n"},
    {"num_predict", "--n-predict"},
    {"seed", "--seed"},
    {"num_ctx", "--ctx-size"},
};

/* These would change a reply, unless they have the value that turns them off. */
static const struct unsupported_parameter {
    const char *name;
    double neutral;
} unsupported_parameters[] = {
    {"typical_p", 1},
    {"messages", -1},
};

/* Sets each parameter in `options`, unless a stronger source has. */
static bool apply_parameters(const json_t *values, struct options *options, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        const json_t *value = json_field(values, parameters[i].name);
        const struct option *option = option_find(parameters[i].flag, COMMAND_CHAT, error);
        char text[32];
        snprintf(text, sizeof text, "%.17g", json_number_value(value));
        if (value &&
            !(json_is_number(value) ? options_set(options, SOURCE_MODEL, option, text, error)
                                    : FAIL(error, "is not a number")))
            return FAIL_IN(error, "%s", parameters[i].name);
    }
    return true;
}

bool model_defaults_read(struct model_defaults *defaults, const char *model, struct error *error)
{
    if (!locate_defaults(model, &defaults->values, error))
        return false;
    struct options checked = {0};
    if (!apply_parameters(defaults->values, &checked, error) ||
        !generation_read_stops(json_field(defaults->values, "stop"), &checked.generation.stops,
                               error))
        return FAIL_IN(error, "%s: its parameters", model);
    defaults->context = checked.model.engine.context;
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

/* Nothing here can fail, since model_defaults_read has checked the values. */
void model_defaults_apply(const struct model_defaults *defaults,
                          struct generation_settings *settings)
{
    generation_unset(settings, SOURCE_MODEL);
    struct options options = {.generation = *settings};
    apply_parameters(defaults->values, &options, IGNORED_ERROR);
    *settings = options.generation;
    generation_set(settings, SOURCE_MODEL, "--stop", "", IGNORED_ERROR);
    if (option_source_of(&settings->sources, "--stop") == SOURCE_MODEL)
        generation_read_stops(json_field(defaults->values, "stop"), &settings->stops,
                              IGNORED_ERROR);
}
