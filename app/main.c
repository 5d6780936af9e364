/* Parses the arguments, runs one command, and turns its outcome into a line and an exit status. */
#include <stdlib.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/startup.h"
#include "app/base/version.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/commands/prompt.h"
#include "app/options/command_line.h"
#include "app/options/config.h"
#include "app/options/help.h"
#include "app/options/option_value.h"
#include "app/session/role.h"

/* Handles the llama.cpp flags that are the same for every command. */
static void apply_common_flags(const struct options *options)
{
    if (options->wants_gpu)
        console_note("-ngl has no effect: vitro runs models on the CPU alone");
    if (options->projector)
        console_note("--mmproj has no effect: vitro reads only text");
    if (strcmp(options->chat.color, "off") == 0)
        setenv("NO_COLOR", "1", true);
}

/* Decided before the config file is read, so that the file cannot turn a pipe into a chat. */
static bool wants_one_answer(const struct options *options)
{
    if (options->model.engine.completion_only)
        return true;
    bool asks_for_chat = options->chat.interactive ||
                         option_source_of(&options->model.sources, "--conversation") == SOURCE_USER;
    if (asks_for_chat && !options->chat.single_turn)
        return false;
    return prompt_is_given(options) || (!options->chat.plain && !isatty(STDIN_FILENO));
}

static enum status chat_or_answer(const struct options *options, struct error *error)
{
    bool one_answer = wants_one_answer(options);
    struct options configured = *options;
    SCOPED_BUFFER config = {0};
    SCOPED(role_free) struct role role = {0};
    if (!config_apply(&configured, &config, error) || !role_apply_flag(&configured, &role, error))
        return STATUS_FAILED;
    apply_common_flags(&configured);
    return (one_answer ? command_answer : command_chat)(&configured, error);
}

static enum status (*const commands[COMMAND_COUNT])(const struct options *, struct error *) = {
    [COMMAND_CHAT] = chat_or_answer,           [COMMAND_PULL] = command_pull,
    [COMMAND_QUANTIZE] = command_quantize,     [COMMAND_BENCH] = command_bench,
    [COMMAND_PERPLEXITY] = command_perplexity, [COMMAND_INSPECT] = command_inspect,
    [COMMAND_TOKENIZE] = command_tokenize,     [COMMAND_TEMPLATE] = command_template,
    [COMMAND_REPLAY] = command_replay,         [COMMAND_SERVE] = command_serve,
    [COMMAND_CHATS] = command_chats,           [COMMAND_TOP] = command_top,
    [COMMAND_REPORT] = command_report,         [COMMAND_MODELS] = command_models,
    [COMMAND_COMPLETION] = command_completion, [COMMAND_TUNE] = command_tune,
};

static enum status run(char **arguments, struct error *error)
{
    struct options options;
    if (!options_parse(&options, arguments, error))
        return STATUS_USAGE;
    if (options.help)
        help_print(options.command);
    else if (options.version)
        puts("vitro " VITRO_VERSION);
    if (options.help || options.version)
        return STATUS_DONE;
    json_auto_t *aliases = NULL;
    if (!config_expand_models(&options, &aliases, error))
        return STATUS_FAILED;
    if (options.command != COMMAND_CHAT) /* which reads the config file first */
        apply_common_flags(&options);
    return commands[options.command](&options, error);
}

int main(int count, char **arguments)
{
    startup_finish();

    struct error error = {0};
    enum status status = run(arguments + (count > 0), &error);
    if (status == STATUS_DONE && !write_finish(&error))
        status = STATUS_FAILED;
    if (status == STATUS_FAILED || status == STATUS_USAGE)
        console_note("%s", error.message);
    return status == STATUS_FAILED && error.wrong_usage ? STATUS_USAGE : (int)status;
}
