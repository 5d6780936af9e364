#include "app/options.h"

#include "app/hub/locate.h"
#include "app/option_value.h"
#include "engine/base/text.h"

enum {
    DEFAULT_REPETITIONS = 5
};

/* What goes between "vitro" and a command's name. */
static const char *gap(const struct command_entry *command)
{
    return *command->name ? " " : "";
}

static bool has_name(const struct option *option, const char *flag)
{
    for (const char *name = option->names; *name; name += strspn(name, ", ")) {
        size_t size = strcspn(name, ",");
        if (span_equals((struct span){name, size}, flag))
            return true;
        name += size;
    }
    return false;
}

static const struct option *find_option(const char *flag, enum command command, struct error *error)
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
    error_set(error, "%s %s%s; see vitro%s%s --help", elsewhere ? "the flag" : "unknown flag", flag,
              elsewhere ? " belongs to another command" : "", gap(entry), entry->name);
    return NULL;
}

/* Takes the flag at `*next` and its value, and steps past them. */
static bool take_flag(struct options *options, char ***next, struct error *error)
{
    char *flag = *(*next)++;
    char *value = flag[1] == '-' ? strchr(flag, '=') : NULL;
    if (value)
        *value++ = '\0';
    const struct option *option = find_option(flag, options->command, error);
    if (!option)
        return false;
    if (option->value && !value && !(value = *(*next)++))
        return FAIL(error, "%s needs a value: %s %s", flag, flag, option->value);
    if (option_store(option, value, options, error))
        return true;
    error_prefix(error, "%s", flag);
    return false;
}

static bool take_operand(struct options *options, const char *operand, struct error *error)
{
    const struct command_entry *entry = &command_table[options->command];
    if (options->operands.count < entry->most) {
        options->operands.values[options->operands.count++] = operand;
        return true;
    }
    return FAIL(error, "unexpected argument '%s'; see vitro%s%s --help", operand, gap(entry),
                entry->name);
}

static bool take_command(struct options *options, const char *name, struct error *error)
{
    for (enum command command = COMMAND_CHAT + 1; command < COMMAND_COUNT; command++) {
        if (strcmp(name, command_table[command].name) == 0) {
            options->command = command;
            return true;
        }
    }
    return FAIL(
        error, "unknown command '%s'; a model follows -m and a prompt -p (see vitro --help)", name);
}

static bool check_operands(struct options *options, struct error *error)
{
    const struct command_entry *entry = &command_table[options->command];
    if (options->operands.count < entry->least)
        return FAIL(error, "usage: vitro %s %s", entry->name, entry->operands);
    if (entry->model_operand && options->operands.count > 0) {
        if (options->model)
            return FAIL(error, "%s takes one model, and two were given", entry->name);
        options->model = options->operands.values[0];
    }
    return true;
}

static bool is_text(const char *text)
{
    return !text || text_valid_length(span_of(text)) == strlen(text);
}

static bool check_prompts(const struct options *options, struct error *error)
{
    if (options->prompt && options->prompt_file)
        return FAIL(error, "give -p or -f, not both");
    if (options->system && options->system_file)
        return FAIL(error, "give -sys or -sysf, not both");
    if (options->engine.completion_only &&
        (options->system || options->system_file || options->engine.template_path))
        return FAIL(error, "-no-cnv uses no chat template and no system prompt");
    if (options->command == COMMAND_CHAT && !(is_text(options->prompt) && is_text(options->system)))
        return FAIL(error, "%s: the text is not UTF-8", is_text(options->prompt) ? "-sys" : "-p");
    return true;
}

bool options_parse(struct options *options, char **arguments, struct error *error)
{
    *options = (struct options){
        .engine.batch = ENGINE_DEFAULT_BATCH,
        .sampling = SAMPLING_DEFAULTS,
        .seed = option_random_seed(),
        .max_tokens = -1,
        .bench.repetitions = DEFAULT_REPETITIONS,
    };
    if (*arguments && **arguments != '-' && !take_command(options, *arguments++, error))
        return false;
    bool flags_ended = false;
    while (*arguments) {
        if (flags_ended || **arguments != '-' || strcmp(*arguments, "-") == 0) {
            if (!take_operand(options, *arguments++, error))
                return false;
        } else if (strcmp(*arguments, "--") == 0) {
            flags_ended = true;
            arguments++;
        } else if (!take_flag(options, &arguments, error)) {
            return false;
        }
        if (options->help || options->version)
            return true;
    }
    if (!check_operands(options, error) || !check_prompts(options, error))
        return false;
    options->model_given = options->model != NULL;
    if (!options->model_given)
        options->model = DEFAULT_MODEL;
    return true;
}

bool options_set(struct options *options, const char *flag, const char *value, struct error *error)
{
    const struct option *option = find_option(flag, COMMAND_CHAT, error);
    return option && option_store_number(option, value, options, error);
}
