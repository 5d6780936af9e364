/* vitro: the chat, on the full screen or in line mode. */
#include "app/chat/loop.h"
#include "app/chat/signals.h"
#include "app/chat/slash.h"
#include "app/commands/commands.h"

static const char STRONGER_MODELS[] = "This model is quick, but knows little. Stronger ones,\n"
                                      "of 3.4 GB and 4.9 GB:\n"
                                      "vitro -m HuggingFaceTB/SmolLM2-1.7B-Instruct\n"
                                      "vitro -m bartowski/Meta-Llama-3.1-8B-Instruct-GGUF\n";

static enum status converse(const struct session *session, struct error *error)
{
    const struct engine_info *info = engine_info(session->engine);
    const struct display_setup setup = {
        .model = info->name,
        .format = info->format,
        .isa = info->isa,
        .threads = info->threads,
        .context = info->context,
        .profile = engine_profile(session->engine),
        .commands = slash_help,
        .advice = session->options->model_given ? "" : STRONGER_MODELS,
    };
    bool plain = session->options->plain || !screen_is_possible();
    struct display *display = plain ? plain_open(&setup, error) : screen_open(&setup, error);
    if (!display)
        return STATUS_FAILED;

    struct chat chat;
    chat_start(&chat, session, display);
    enum status status = loop_run(&chat) ? STATUS_DONE : STATUS_INTERRUPTED;
    chat_stop_reply(&chat);
    if (!display->methods->close(display, error) && status == STATUS_DONE)
        status = STATUS_FAILED;
    chat_free(&chat);
    return status;
}

enum status command_chat(const struct options *options, struct error *error)
{
    struct session session;
    if (!session_open(&session, options, error))
        return STATUS_FAILED;
    enum status status = STATUS_FAILED;
    if (signals_open(error)) {
        status = converse(&session, error);
        signals_close();
    }
    struct error later_error;
    bool closed = session_close(&session, status == STATUS_FAILED ? &later_error : error);
    return closed ? status : STATUS_FAILED;
}
