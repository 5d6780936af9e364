#include "app/options/command_line.h"

#include "app/base/console.h"
#include "app/base/paths.h"
#include "app/options/escapes.h"
#include "app/options/option_value.h"
#include "app/options/question.h"
#include "engine/base/text.h"

enum {
    DEFAULT_REPETITIONS = 5,
    DEFAULT_SAVED_CACHE_MEGABYTES = 4096,
    DEFAULT_PORT = 8080,
    DEFAULT_QUEUE = 128,
    DEFAULT_SHUTDOWN_SECONDS = 30,
};

/* The last value of a repeated flag wins, so that a shell alias's flags can be overridden. The
 * values are not quoted, since a URL may hold a password. */
static void note_repetition(const struct option *option, const char *flag, const char *earlier,
                            const char *value)
{
    if (option->kind < OPTION_STOPS && earlier && value && strcmp(earlier, value) != 0)
        console_note("%s was given more than once; only its last value is used", flag);
}

/* If the command has operands, a word that is not one of the flag's choices is an operand. But in
 * the chat a bare word is more likely a wrong value than a question. */
static bool is_optional_value(const struct options *options, const struct option *option,
                              const char *next)
{
    return next && *next != '-' &&
           (command_table[options->command].max_operands == 0 || option_takes(option, next) ||
            (options->command == COMMAND_CHAT && is_bare_word(next)));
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
    for (char *underscore = flag; flag[1] == '-' && (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    const struct option *option = option_find(flag, options->command, error);
    if (!option)
        return false;
    if (option_value_is_optional(option) && !value && !is_optional_value(options, option, **next))
        value = strchr(flag, '\0');
    if (option->value && !value && !(value = *(*next)++))
        return FAIL(error, "%s needs a value: %s %s", flag, flag, option->value);
    size_t row = option_index(option);
    note_repetition(option, flag, given[row], value);
    given[row] = value;
    bool is_list = option_is_list(option);
    bool set;
    do
        set =
            options_set(options, SOURCE_USER, option, is_list ? strsep(&value, ",") : value, error);
    while (set && is_list && value);
    return set || FAIL_IN(error, "%s", flag);
}

/* Operands gather at the start of the arguments, over those that have been read. */
static bool take_operand(struct options *options, char *operand, struct error *error)
{
    const struct command_entry *entry = &command_table[options->command];
    if (options->operands.count < entry->max_operands) {
        options->operands.values[options->operands.count++] = operand;
        return true;
    }
    return FAIL(error, "unexpected argument '%s'; see vitro%s%s --help", operand,
                *entry->name ? " " : "", entry->name);
}

/* Stops at --help or --version. */
static bool take_arguments(struct options *options, char **arguments,
                           struct question_layout *layout, struct error *error)
{
    bool flags_ended = false;
    const char *given[OPTION_ROWS_MAX] = {0}, *later_flag = NULL;
    while (*arguments && !options->help && !options->version) {
        if (flags_ended || **arguments != '-' || strcmp(*arguments, "-") == 0) {
            layout->inner_flag = later_flag;
            if (!take_operand(options, *arguments++, error))
                return false;
        } else if (strcmp(*arguments, "--") == 0) {
            flags_ended = true;
            layout->is_literal = options->operands.count == 0;
            arguments++;
        } else {
            if (options->operands.count > 0 && !later_flag)
                later_flag = *arguments;
            if (!take_flag(options, &arguments, given, error))
                return false;
        }
    }
    return true;
}

static bool check_operands(struct options *options, struct error *error)
{
    const struct command_entry *entry = &command_table[options->command];
    if (options->operands.count < entry->min_operands)
        return FAIL(error, "usage: vitro %s %s", entry->name, entry->operands);
    if (!entry->model_operand || options->operands.count == 0)
        return true;
    if (options->model.given)
        return FAIL(error, "%s takes one model, and two were given", entry->name);
    return model_choice_set(&options->model, SOURCE_USER, "--model", options->operands.values[0],
                            error) ||
           FAIL_IN(error, "MODEL");
}

/* The file takes the place of any QUANT. */
static bool name_hub_file(struct options *options, struct error *error)
{
    struct model_choice *model = &options->model;
    if (!options->hub_file)
        return true;
    if (!model->on_hub)
        return FAIL(error, "--hf-file needs a repository: give -hf owner/repo");
    if (!path_ends_with(options->hub_file, ".gguf"))
        return FAIL(error, "--hf-file: '%s' is not the name of a GGUF file", options->hub_file);
    SCOPED_BUFFER name = {0};
    buffer_append(&name, model->name, strcspn(model->name, ":"));
    buffer_printf(&name, ":%s", options->hub_file);
    if (name.failed)
        return FAIL_MEMORY(error);
    return model_choice_set(model, SOURCE_USER, "--hf-repo", name.data, error) ||
           FAIL_IN(error, "--hf-file");
}

/* The texts are arguments, which may be changed. */
static void decode_texts(const struct text_list *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        escapes_decode((char *)texts->values[i]);
}

static void decode_escapes(const struct options *options)
{
    decode_texts(&options->prompt.texts);
    decode_texts(&options->session.system.texts);
    for (size_t i = 0; options->command == COMMAND_CHAT && i < options->operands.count; i++)
        escapes_decode(options->operands.values[i]);
}

static bool are_utf8(const struct text_list *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        if (text_valid_length(span_of(texts->values[i])) != strlen(texts->values[i]))
            return false;
    return true;
}

static bool check_conflicts(const struct options *options, struct error *error)
{
    const struct schema_options *schema = &options->session.schema;
    if (!!schema->json_schema + !!schema->json_schema_path + schema->any_object + !!schema->regex >
        1)
        return FAIL(error, "give only one of -j, -jf, --json and --regex");
    if (options->command != COMMAND_CHAT && options->prompt.texts.count > 0 &&
        options->prompt.files.count > 0)
        return FAIL(error, "give -p or -f, not both");
    if (options->session.system.texts.count > 0 && options->session.system.files.count > 0)
        return FAIL(error, "give -sys or -sysf, not both");
    if (options->model.engine.completion_only &&
        (text_option_given(&options->session.system) || *options->model.template_path))
        return FAIL(error, "-no-cnv uses no chat template and no system prompt");
    if (options->command == COMMAND_CHAT && !are_utf8(&options->prompt.texts))
        return FAIL(error, "-p: the text is not UTF-8");
    if (*options->model.draft && options->model.engine.drafting == DRAFT_OFF)
        return FAIL(error, "-md names a model to draft with, but --draft is off");
    if (*options->model.draft && *options->model.api_url)
        return FAIL(error, "-md drafts for a model in this process, not for --api");
    if (options->prompt_cache.read_only && !options->prompt_cache.path)
        return FAIL(error, "--prompt-cache-ro needs a file: give --prompt-cache FILE");
    if (options->chat.resume && options->chat.resume_latest)
        return FAIL(error, "give --continue or --resume, not both");
    return are_utf8(&options->session.system.texts) || FAIL(error, "-sys: the text is not UTF-8");
}

bool options_parse(struct options *options, char **arguments, struct error *error)
{
    *options = (struct options){
        .model = {.name = DEFAULT_MODEL, .engine.batch = ENGINE_DEFAULT_BATCH},
        .generation = {.sampling = SAMPLING_DEFAULTS,
                       .reasoning_budget = -1,
                       .max_tokens = -1,
                       .seed = option_random_seed()},
        .chat.saved_cache_megabytes = DEFAULT_SAVED_CACHE_MEGABYTES,
        .operands.values = arguments,
        .bench.repetitions = DEFAULT_REPETITIONS,
        .serve = {"127.0.0.1", DEFAULT_PORT, .queue = DEFAULT_QUEUE,
                  .shutdown_seconds = DEFAULT_SHUTDOWN_SECONDS},
    };
    if (*arguments && (options->command = command_named(*arguments)) != COMMAND_CHAT)
        arguments++;
    else if (*arguments && !question_check_first_word(*arguments, error))
        return false;
    if (options->command == COMMAND_REPLAY) { /* so that its runs can be compared */
        options->generation.seed = 0;
        options->generation.always_seeded = true;
    }
    struct question_layout layout = {0};
    if (!take_arguments(options, arguments, &layout, error))
        return false;
    if (options->help || options->version)
        return true;
    if (options->escape)
        decode_escapes(options);
    return (options->command != COMMAND_CHAT || question_check(options, layout, error)) &&
           check_operands(options, error) && name_hub_file(options, error) &&
           check_conflicts(options, error);
}
