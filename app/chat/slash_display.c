/* Slash commands that use the display's own features, or show statistics and the tools. */
#include "app/chat/show.h"
#include "app/chat/slash_command.h"

static bool run_help(struct chat *chat, const char *argument UNUSED, struct error *error UNUSED)
{
    display_act(chat->display, (struct action){.kind = ACTION_HELP});
    return true;
}

const struct slash_command slash_help = {{"/help", "", "list the commands and keys"},
                                         .run = run_help};

static bool run_editor(struct chat *chat, const char *argument, struct error *error)
{
    return display_act(chat->display, (struct action){.kind = ACTION_EDITOR, .text = argument}) ||
           FAIL(error, "an editor needs a terminal");
}

const struct slash_command slash_editor = {
    {"/editor", "[TEXT]", "write a message in $VISUAL or $EDITOR"},
    .run = run_editor,
    .traits = NOT_IN_SCRIPTS};

static bool run_find(struct chat *chat, const char *argument, struct error *error)
{
    return display_act(chat->display, (struct action){.kind = ACTION_SEARCH, .text = argument}) ||
           FAIL(error, "there is no transcript to search");
}

const struct slash_command slash_find = {
    {"/find", "TEXT", "search this conversation"}, .run = run_find, .traits = NOT_IN_SCRIPTS};

static bool run_monitor(struct chat *chat, const char *argument, struct error *error)
{
    error_set(error, "line mode has no monitor; /stats shows the same figures");
    return display_act(chat->display,
                       (struct action){.kind = ACTION_MONITOR, .text = argument, .error = error});
}

const struct slash_command slash_monitor = {
    {"/monitor", "[WORD...]", "hide, enlarge or freeze the monitor, or pick a view"},
    .run = run_monitor};

static bool run_quit(struct chat *chat, const char *argument UNUSED, struct error *error UNUSED)
{
    chat->done = true;
    return true;
}

const struct slash_command slash_quit = {{"/quit", "", "leave vitro"}, .run = run_quit};

static void append_context(const struct chat *chat, struct buffer *out)
{
    size_t context = engine_info(chat_engine(chat))->context;
    buffer_printf(out, "Context: %zu", chat->status.context_used);
    if (context > 0)
        buffer_printf(out, " of %zu", context);
    buffer_append_text(out, " tokens\n");
}

static void append_cost(const struct chat *chat, const char *label, const struct buffer *text,
                        struct buffer *out)
{
    size_t tokens;
    if (text->size > 0 && engine_count_tokens(chat_engine(chat), text->data, &tokens))
        buffer_printf(out, "%s: %zu token%s\n", label, tokens, plural(tokens));
}

static void append_steps_cost(const struct chat *chat, size_t first_turn, struct buffer *out)
{
    size_t calls = 0, bytes = 0;
    for (size_t i = first_turn; i < chat->conversation.length; i++) {
        calls += steps_count_from(&chat->conversation.branch[i]->steps, "tool");
        bytes += steps_bytes(&chat->conversation.branch[i]->steps);
    }
    if (calls > 0)
        buffer_printf(out, "Tool calls in sight: %zu, %s with their results\n", calls,
                      text_of_size(bytes).text);
}

static bool run_context(struct chat *chat, const char *argument UNUSED, struct error *error)
{
    const struct turn *last = chat_last_turn(chat);
    size_t truncated_turns = last ? last->truncated_turns : 0;
    struct buffer text = {0};
    append_context(chat, &text);
    append_cost(chat, "System prompt", &chat->system, &text);
    if (engine_info(chat_engine(chat))->calls_tools)
        append_cost(chat, "List of tools", &chat->setup.session->tools.offer, &text);
    buffer_printf(&text, "Turns: %zu in sight, %zu dropped\n",
                  chat->conversation.length - truncated_turns, truncated_turns);
    append_steps_cost(chat, truncated_turns, &text);
    append_cost(chat, "Files for the next message", &chat->attached.whole.text, &text);
    return show_note(chat, &text, error);
}

const struct slash_command slash_context = {{"/context", "", "show what fills the context"},
                                            .run = run_context};

static bool run_stats(struct chat *chat, const char *argument UNUSED, struct error *error)
{
    const struct display_status *status = &chat->status;
    const struct turn *last = chat_last_turn(chat);
    struct buffer text = {0};
    text.failed |= !session_append_table(chat->setup.session, &text);
    buffer_append_text(&text, "\n");
    append_context(chat, &text);
    if (last && status->first_token > 0)
        buffer_printf(&text,
                      "Last prompt: %zu tokens, %zu reused, read in %.2f s\n"
                      "Last reply: %zu tokens, seed %s\n",
                      status->prompt_tokens, status->reused_tokens, status->first_token,
                      status->reply_tokens, turn_setting(last, "seed"));
    return show_note(chat, &text, error);
}

const struct slash_command slash_stats = {
    {"/stats", "", "show tokens, seeds and each kernel's time"}, .run = run_stats};

static bool run_tools(struct chat *chat, const char *argument UNUSED, struct error *error)
{
    const struct toolset *tools = &chat->setup.session->tools;
    struct buffer text = {0};
    if (chat->setup.recorded)
        buffer_append_text(&text, "The recording stands in for any tools.\n");
    else if (tools->toolbox)
        toolset_describe(tools, &text);
    if (text.size == 0)
        buffer_append_text(&text, "There are no tools; --tools files and --mcp-config give some.");
    else if (!engine_info(chat_engine(chat))->calls_tools)
        buffer_append_text(&text, "This model cannot call them.");
    return show_note(chat, &text, error);
}

const struct slash_command slash_tools = {
    {"/tools", "", "list the MCP servers and tools, and what is allowed"}, .run = run_tools};
