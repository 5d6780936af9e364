/* Parses the arguments, runs one command, and turns its outcome into a line and an exit status. */
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/startup.h"
#include "app/base/version.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/options/command_line.h"
#include "app/options/config.h"

/* Decided before the config file is read, so that the file cannot turn a pipe into a chat. */
static enum status chat_or_answer(const struct options *options, struct error *error)
{
    bool one_answer = text_option_given(&options->prompt) ||
                      options->model.engine.completion_only ||
                      (!options->chat.plain && !isatty(STDIN_FILENO));
    if (one_answer && (options->chat.resume || options->chat.resume_latest))
        return FAIL_USAGE(error,
                          "a single answer cannot resume a chat; pipe lines to --plain instead");
    struct options configured = *options;
    SCOPED_BUFFER config = {0};
    enum status status = STATUS_FAILED;
    if (config_apply(&configured, &config, error))
        status = (one_answer ? command_answer : command_chat)(&configured, error);
    return status;
}

static enum status (*const commands[COMMAND_COUNT])(const struct options *, struct error *) = {
    [COMMAND_CHAT] = chat_or_answer,
    [COMMAND_PULL] = command_pull,
    [COMMAND_QUANTIZE] = command_quantize,
    [COMMAND_BENCH] = command_bench,
    [COMMAND_PERPLEXITY] = command_perplexity,
    [COMMAND_INSPECT] = command_inspect,
    [COMMAND_TOKENIZE] = command_tokenize,
    [COMMAND_TEMPLATE] = command_template,
    [COMMAND_REPLAY] = command_replay,
    [COMMAND_CHATS] = command_chats,
    [COMMAND_TOP] = command_top,
    [COMMAND_REPORT] = command_report,
    [COMMAND_MODELS] = command_models,
    [COMMAND_COMPLETION] = command_completion,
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
    else
        return commands[options.command](&options, error);
    return STATUS_DONE;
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
