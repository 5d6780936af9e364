#include "app/options/options.h"

#include <stdlib.h>

#include "app/base/console.h"
#include "app/options/option_value.h"
#include "engine/base/text.h"

enum {
    DEFAULT_REPETITIONS = 5,
    DEFAULT_SAVED_CACHE_MEGABYTES = 4096,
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

/* Flags that set the same field share the first one's source. */
static size_t source_index(const struct option *option)
{
    size_t index = 0;
    while (option_table[index].field != option->field)
        index++;
    return index;
}

/* Also applies the two values that mean more than their field holds. */
static bool store(struct options *options, const struct option *option, char *value,
                  struct error *error)
{
    if (!option_store(option, value, options, error))
        return false;
    if (option->field == offsetof(struct options, model))
        options->model_on_hub = has_name(option, "-hf");
    if (has_name(option, "--api") && strcasecmp(value, "off") == 0)
        options->engine.api_url = NULL;
    return true;
}

/* The last value of a repeated flag wins, so that an alias's flags can be overridden. The values
 * are not quoted, since a URL may hold a password. */
static void note_repetition(const struct option *option, const char *flag, const char *earlier,
                            const char *value)
{
    if (option->kind < VALUE_NUMBERS && earlier && value && strcmp(earlier, value) != 0)
        console_note("%s was given more than once; only its last value is used", flag);
}

/* Takes the flag at `*next` and its value, and steps past them. `given` holds the latest value of
 * each row. */
static bool take_flag(struct options *options, char ***next, const char **given,
                      struct error *error)
{
    char *flag = *(*next)++;
    char *value = flag[1] == '-' ? strchr(flag, '=') : NULL;
    if (value)
        *value++ = '\0';
    const struct option *option = find_option(flag, options->command, error);
    if (!option)
        return false;
    bool optional = option->value && *option->value == '[';
    if (optional && !value && (!**next || ***next == '-'))
        value = strchr(flag, '\0');
    if (option->value && !value && !(value = *(*next)++))
        return FAIL(error, "%s needs a value: %s %s", flag, flag, option->value);
    size_t row = source_index(option);
    note_repetition(option, flag, given[row], value);
    given[row] = value;
    options->sources[row] = SOURCE_USER;
    if (store(options, option, value, error))
        return true;
    error_prefix(error, "%s", flag);
    return false;
}

/* Operands gather at the start of the arguments, over those that have been read. */
static bool take_operand(struct options *options, char *operand, struct error *error)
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

static bool are_text(const struct text_list *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        if (text_valid_length(span_of(texts->values[i])) != strlen(texts->values[i]))
            return false;
    return true;
}

static bool check_prompts(const struct options *options, struct error *error)
{
    if (options->prompts.count > 0 && options->prompt_files.count > 0)
        return FAIL(error, "give -p or -f, not both");
    if (options->systems.count > 0 && options->system_files.count > 0)
        return FAIL(error, "give -sys or -sysf, not both");
    if (options->engine.completion_only &&
        (options_have_system_prompt(options) || options->engine.template_path))
        return FAIL(error, "-no-cnv uses no chat template and no system prompt");
    if (options->command == COMMAND_CHAT && !are_text(&options->prompts))
        return FAIL(error, "-p: the text is not UTF-8");
    if (options->draft_model && options->engine.drafting == DRAFT_OFF)
        return FAIL(error, "-md names a model to draft with, but --draft is off");
    if (options->draft_model && options->engine.api_url)
        return FAIL(error, "-md drafts for a model in this process, not for --api");
    if (options->resume && options->resume_latest)
        return FAIL(error, "give --continue or --resume, not both");
    return are_text(&options->systems) || FAIL(error, "-sys: the text is not UTF-8");
}

bool options_parse(struct options *options, char **arguments, struct error *error)
{
    *options = (struct options){
        .engine.batch = ENGINE_DEFAULT_BATCH,
        .sampling = SAMPLING_DEFAULTS,
        .seed = option_random_seed(),
        .max_tokens = -1,
        .thinking_budget = -1,
        .saved_cache_megabytes = DEFAULT_SAVED_CACHE_MEGABYTES,
        .operands.values = arguments,
        .bench.repetitions = DEFAULT_REPETITIONS,
    };
    if (*arguments && **arguments != '-' && !take_command(options, *arguments++, error))
        return false;
    bool flags_ended = false;
    const char *given[OPTION_ROWS_MAX] = {0};
    while (*arguments) {
        if (flags_ended || **arguments != '-' || strcmp(*arguments, "-") == 0) {
            if (!take_operand(options, *arguments++, error))
                return false;
        } else if (strcmp(*arguments, "--") == 0) {
            flags_ended = true;
            arguments++;
        } else if (!take_flag(options, &arguments, given, error)) {
            return false;
        }
        if (options->help || options->version)
            return true;
    }
    if (!check_operands(options, error) || !check_prompts(options, error))
        return false;
    if (options->command == COMMAND_REPLAY && options_source(options, "--seed") == SOURCE_DEFAULT)
        options->seed = 0;
    options->model_given = options->model != NULL;
    if (!options->model_given)
        options->model = DEFAULT_MODEL;
    return true;
}

bool options_offer(struct options *options, enum option_source source, const char *flag,
                   char *value, struct error *error)
{
    const struct option *option = find_option(flag, COMMAND_CHAT, error);
    if (!option)
        return false;
    if (option->value && !value)
        return FAIL(error, "needs a value: %s", option->value);
    struct options changed = *options;
    if (!store(&changed, option, value, error))
        return false;
    changed.model_given |= changed.model != options->model;
    changed.sources[source_index(option)] = (uint8_t)source;
    if (source >= options->sources[source_index(option)])
        *options = changed;
    return true;
}

bool options_set(struct options *options, const char *flag, const char *value, struct error *error)
{
    char *copy = strdup(value);
    bool set = copy ? options_offer(options, SOURCE_USER, flag, copy, error) : FAIL_MEMORY(error);
    free(copy);
    return set;
}

/* Sampling and the seed need no value, as a source of SOURCE_DEFAULT says that none was chosen. */
void options_withdraw(struct options *options, enum option_source source)
{
    if (options_source(options, "--n-predict") == source)
        options->max_tokens = -1;
    for (size_t i = 0; i < OPTION_ROWS_MAX; i++)
        if (options->sources[i] == source)
            options->sources[i] = SOURCE_DEFAULT;
}

bool options_takes_value(const char *flag)
{
    struct error unknown;
    const struct option *option = find_option(flag, COMMAND_CHAT, &unknown);
    return !option || option->value;
}

bool options_join(const struct text_list *list, text_reader *read, const char *separator,
                  struct buffer *out, struct error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        struct buffer file = {0};
        if (read && !read(list->values[i], &file, error)) {
            buffer_free(&file);
            return false;
        }
        struct span text = read ? buffer_span(&file) : span_of(list->values[i]);
        buffer_append_text(out, out->size > 0 && text.size > 0 ? separator : "");
        buffer_append(out, text.data, text.size);
        buffer_free(&file);
    }
    return !out->failed || FAIL_MEMORY(error);
}

enum option_source options_source(const struct options *options, const char *flag)
{
    struct error unknown;
    const struct option *option = find_option(flag, options->command, &unknown);
    return option ? options->sources[source_index(option)] : SOURCE_DEFAULT;
}

struct sampling options_sampling(const struct options *options, const struct engine_info *model)
{
    const struct sampling *made = &options->sampling, *own = &model->sampling;
    return (struct sampling){
        .temperature = (options_source(options, "--temp") ? made : own)->temperature,
        .top_k = (options_source(options, "--top-k") ? made : own)->top_k,
        .top_p = (options_source(options, "--top-p") ? made : own)->top_p,
        .min_p = (options_source(options, "--min-p") ? made : own)->min_p,
        .repeat_penalty =
            (options_source(options, "--repeat-penalty") ? made : own)->repeat_penalty,
    };
}

static unsigned chosen_sampling(const struct options *options)
{
    static const struct {
        const char *flag;
        enum sampling_field field;
    } flags[] = {
        {"--temp", SAMPLING_TEMPERATURE},
        {"--top-k", SAMPLING_TOP_K},
        {"--top-p", SAMPLING_TOP_P},
        {"--min-p", SAMPLING_MIN_P},
        {"--repeat-penalty", SAMPLING_REPEAT_PENALTY},
        {"--seed", SAMPLING_SEED},
    };
    /* A replay always has a seed, so that its runs can be compared. */
    unsigned chosen = options->command == COMMAND_REPLAY ? SAMPLING_SEED : 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        chosen |= options_source(options, flags[i].flag) != SOURCE_DEFAULT ? flags[i].field : 0;
    return chosen;
}

struct engine_request options_request(const struct options *options,
                                      const struct engine_info *model)
{
    return (struct engine_request){
        .sampling = options_sampling(options, model),
        .chosen = chosen_sampling(options),
        .seed = options->seed,
        .max_tokens = options->max_tokens,
        .thinking = options->thinking_budget == 0 ? THINKING_OFF : options->thinking,
        .thinking_budget = options->thinking_budget > 0 ? (size_t)options->thinking_budget : 0,
    };
}
