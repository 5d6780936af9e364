#include "app/chat/slash.h"

#include "app/chat/chat.h"
#include "app/chat/settings.h"
#include "app/report/report.h"

#define BLANKS " \t\n"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ?"

static void run_help(struct chat *chat, struct span argument)
{
    (void)argument;
    chat->display->methods->show_help(chat->display);
}

static void run_new(struct chat *chat, struct span argument)
{
    (void)argument;
    chat_truncate(chat, 0);
    chat->conversation.date = time(NULL);
    chat_say(chat, ENTRY_NOTE, "A new conversation.");
}

static void run_system(struct chat *chat, struct span argument)
{
    struct buffer *system = &chat->conversation.system;
    if (argument.size > 0) {
        buffer_free(system);
        if (!span_equals(argument, "off"))
            buffer_append(system, argument.data, argument.size);
    }
    if (system->size > 0)
        chat_say(chat, ENTRY_NOTE, "System prompt: %s", system->data);
    else
        chat_say(chat, ENTRY_NOTE, "No system prompt is set.");
}

static void run_set(struct chat *chat, struct span argument)
{
    struct buffer shown = {0};
    struct error error;
    if (settings_command(&chat->settings, argument, &shown, &error))
        chat_say(chat, ENTRY_NOTE, "%s", buffer_text(&shown));
    else
        chat_say(chat, ENTRY_ERROR, "%s", error.message);
    buffer_free(&shown);
}

static void run_retry(struct chat *chat, struct span argument)
{
    (void)argument;
    if (chat->conversation.count > 0)
        chat_retry(chat);
    else
        chat_say(chat, ENTRY_ERROR, "there is no reply to retry");
}

static void run_undo(struct chat *chat, struct span argument)
{
    (void)argument;
    if (chat->conversation.count == 0) {
        chat_say(chat, ENTRY_ERROR, "there is nothing to undo");
        return;
    }
    chat_truncate(chat, chat->conversation.count - 1);
    chat_say(chat, ENTRY_NOTE, "The last message and its reply are taken back.");
}

static void append_last_reply(const struct chat *chat, struct buffer *out)
{
    const struct display_status *status = &chat->status;
    const struct exchange *exchange =
        chat->request ? &chat->pending : conversation_last(&chat->conversation);
    buffer_printf(out, "Context: %zu of %zu tokens\n", status->context_used,
                  engine_info(chat->engine)->context);
    if (exchange && status->first_token > 0)
        buffer_printf(out,
                      "Last prompt: %zu tokens, %zu reused, read in %.2f s\n"
                      "Last reply: %zu tokens, seed %llu\n",
                      status->prompt_tokens, status->reused_tokens, status->first_token,
                      status->reply_tokens, (unsigned long long)exchange->seed);
}

static void run_stats(struct chat *chat, struct span argument)
{
    (void)argument;
    const struct profile *profile = engine_profile(chat->engine);
    struct profile_snapshot *snapshot = profile_snapshot_create(profile);
    struct buffer text = {0};
    if (snapshot) {
        profile_snapshot_take(snapshot, profile);
        struct report report = {engine_info(chat->engine), chat->first_seed, {NULL, snapshot}};
        report_append_table(&report, &text);
        buffer_append_text(&text, "\n");
        append_last_reply(chat, &text);
    }
    if (snapshot && !text.failed)
        chat_say(chat, ENTRY_NOTE, "%.*s", (int)text.size - 1, text.data);
    else
        chat_say(chat, ENTRY_ERROR, "out of memory");
    buffer_free(&text);
    profile_snapshot_destroy(snapshot);
}

static void run_monitor(struct chat *chat, struct span argument)
{
    static const char *const names[] = {
        [MONITOR_TOGGLE] = "", [MONITOR_ON] = "on", [MONITOR_OFF] = "off", [MONITOR_FULL] = "full"};
    size_t mode = 0;
    while (mode < COUNT_OF(names) && !span_equals(argument, names[mode]))
        mode++;
    if (mode == COUNT_OF(names))
        chat_say(chat, ENTRY_ERROR, "/monitor takes on, off or full");
    else if (!chat->display->methods->show_monitor(chat->display, (enum monitor_mode)mode))
        chat_say(chat, ENTRY_ERROR, "line mode has no monitor; /stats shows the same figures");
}

static void run_quit(struct chat *chat, struct span argument)
{
    (void)argument;
    chat->done = true;
}

static const struct slash_command commands[] = {
    {{"/help", "", "list the commands and keys"}, run_help, false},
    {{"/new", "", "start a new conversation"}, run_new, true},
    {{"/system", "[TEXT|off]", "show, set or remove the system prompt"}, run_system, true},
    {{"/set", "[NAME VALUE]", "list the settings, or change one"}, run_set, true},
    {{"/retry", "", "answer the last message again"}, run_retry, true},
    {{"/undo", "", "take back the last message and its reply"}, run_undo, true},
    {{"/stats", "", "show tokens, seeds and each kernel's time"}, run_stats, false},
    {{"/monitor", "[on|off|full]", "show, hide or enlarge the monitor"}, run_monitor, false},
    {{"/quit", "", "leave vitro"}, run_quit, false},
};

const struct command_help *slash_help(size_t index)
{
    return index < COUNT_OF(commands) ? &commands[index].help : NULL;
}

bool slash_parse(const char *text, struct slash_line *line)
{
    if (text[0] != '/')
        return false;
    struct span name = {text, 1 + strspn(text + 1, NAME_CHARACTERS)};
    const char *rest = text + name.size;
    size_t gap = strspn(rest, BLANKS);
    if (*rest && (gap == 0 || name.size == 1))
        return false;

    *line = (struct slash_line){.name = name, .argument = span_of(rest + gap)};
    while (line->argument.size > 0 && strchr(BLANKS, line->argument.data[line->argument.size - 1]))
        line->argument.size--;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (span_equals(name, commands[i].help.name))
            line->command = &commands[i];
    return true;
}

void slash_run(struct chat *chat, struct slash_line line)
{
    if (!line.command)
        chat_say(chat, ENTRY_ERROR, "unknown command %.*s; /help lists the commands",
                 SPAN_ARGUMENTS(line.name));
    else if (line.argument.size > 0 && !line.command->help.arguments[0])
        chat_say(chat, ENTRY_ERROR, "%s takes no argument", line.command->help.name);
    else
        line.command->run(chat, line.argument);
}
