/* The slash command that lists the tools. */
#include "app/chat/show.h"
#include "app/chat/slash_command.h"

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
