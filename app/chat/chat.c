#include "app/chat/chat.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/chat/slash.h"

static void show(struct chat *chat, enum entry_kind kind, const char *text)
{
    chat->display->methods->add(chat->display, kind, text);
    chat->entries++;
}

void chat_say(struct chat *chat, enum entry_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    bool made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    show(chat, made ? kind : ENTRY_ERROR, made ? text : "out of memory");
    if (made)
        free(text);
}

static void rewind_display(struct chat *chat, size_t entries)
{
    chat->display->methods->rewind(chat->display, entries);
    chat->entries = entries;
}

static void show_status(struct chat *chat)
{
    const struct queued_line *next = STAILQ_FIRST(&chat->queue);
    chat->status.next_queued = next ? next->text : NULL;
    chat->display->methods->set_status(chat->display, &chat->status);
}

/* Drops the figures of the last request. */
static void reset_status(struct chat *chat, enum activity activity)
{
    const struct exchange *last = conversation_last(&chat->conversation);
    chat->status = (struct display_status){
        .activity = activity,
        .context_used = last ? last->tokens : 0,
        .queued = chat->status.queued,
    };
    show_status(chat);
}

void chat_start(struct chat *chat, const struct session *session, struct display *display)
{
    *chat = (struct chat){
        .engine = session->engine,
        .display = display,
        .settings = *session->options,
        .first_seed = session->options->seed,
        .conversation.date = time(NULL),
    };
    STAILQ_INIT(&chat->queue);
    buffer_append_text(&chat->conversation.system, buffer_text(&session->system));
    if (session->warning.size > 0)
        show(chat, ENTRY_WARNING, session->warning.data);
}

/* The caller frees the line. */
static struct queued_line *dequeue(struct chat *chat)
{
    struct queued_line *line = STAILQ_FIRST(&chat->queue);
    STAILQ_REMOVE_HEAD(&chat->queue, link);
    chat->status.queued--;
    return line;
}

void chat_free(struct chat *chat)
{
    while (!STAILQ_EMPTY(&chat->queue))
        free(dequeue(chat));
    exchange_free(&chat->pending);
    conversation_free(&chat->conversation);
}

void chat_truncate(struct chat *chat, size_t count)
{
    rewind_display(chat, count > 0 ? chat->conversation.exchanges[count].first_entry : 0);
    conversation_truncate(&chat->conversation, count);
    reset_status(chat, ACTIVITY_IDLE);
}

static void show_exchange(struct chat *chat, const struct exchange *exchange)
{
    show(chat, ENTRY_QUESTION, buffer_text(&exchange->question));
    show(chat, ENTRY_REPLY, buffer_text(&exchange->reply));
}

/* Leaves all as it was before the request, even the reply that a retry was to replace. */
static void abandon(struct chat *chat)
{
    rewind_display(chat, chat->pending.first_entry);
    exchange_free(&chat->pending);
    if (chat->position < chat->conversation.count)
        show_exchange(chat, conversation_last(&chat->conversation));
    reset_status(chat, ACTIVITY_IDLE);
}

static bool submit(struct chat *chat, struct error *error)
{
    struct engine_request request = {
        .date = chat->conversation.date,
        .sampling = chat->settings.sampling,
        .seed = chat->pending.seed,
        .max_tokens = chat->settings.max_tokens,
    };
    struct message *messages = conversation_messages(
        &chat->conversation, chat->position, chat->pending.question.data, &request.message_count);
    if (!messages || chat->pending.question.failed || chat->conversation.system.failed) {
        free(messages);
        return FAIL_MEMORY(error);
    }
    request.messages = messages;
    chat->request = engine_submit(chat->engine, &request, error);
    free(messages);
    return chat->request != 0;
}

/* Asks `question` after the first `position` exchanges. */
static void ask(struct chat *chat, size_t position, const char *question)
{
    chat->position = position;
    chat->pending = (struct exchange){.seed = chat->settings.seed++, .first_entry = chat->entries};
    buffer_append_text(&chat->pending.question, question);
    show_exchange(chat, &chat->pending);
    reset_status(chat, ACTIVITY_PREFILL);
    struct error error;
    if (!submit(chat, &error)) {
        abandon(chat);
        show(chat, ENTRY_ERROR, error.message);
    }
}

void chat_retry(struct chat *chat)
{
    const struct exchange *last = conversation_last(&chat->conversation);
    rewind_display(chat, last->first_entry);
    ask(chat, chat->conversation.count - 1, last->question.data);
}

void chat_stop_reply(struct chat *chat)
{
    if (chat->request)
        engine_cancel(chat->engine, chat->request);
}

static void enqueue(struct chat *chat, struct input input)
{
    size_t size = strlen(input.text) + 1;
    struct queued_line *line = malloc(sizeof *line + size);
    if (!line) {
        show(chat, ENTRY_ERROR, "out of memory");
        return;
    }
    line->kind = input.kind;
    memcpy(line->text, input.text, size);
    STAILQ_INSERT_TAIL(&chat->queue, line, link);
    chat->status.queued++;
    show_status(chat);
}

void chat_take_line(struct chat *chat, struct input line)
{
    if (line.text[strspn(line.text, " \t\n")] == '\0')
        return;
    struct slash_line slash;
    bool is_command = line.kind == INPUT_LINE && slash_parse(line.text, &slash);
    bool must_wait = !is_command || (slash.command && slash.command->waits_its_turn);
    if (chat->request && must_wait)
        enqueue(chat, line);
    else if (is_command)
        slash_run(chat, slash);
    else
        ask(chat, chat->conversation.count, line.text);
}

static void explain_no_reply(struct chat *chat, const struct engine_event *done)
{
    bool recallable = chat->display->interactive && chat->position == chat->conversation.count;
    const char *recall = recallable ? " (Up brings the message back)" : "";
    if (done->done.stop == STOP_CANCELLED)
        chat_say(chat, ENTRY_WARNING, "Stopped before the reply began%s.", recall);
    else
        chat_say(chat, ENTRY_ERROR, "%s%s", done->done.error.message, recall);
}

static void explain_cut(struct chat *chat, const struct engine_event *done)
{
    if (done->done.stop == STOP_CANCELLED)
        show(chat, ENTRY_WARNING, "Stopped.");
    else if (done->done.stop == STOP_MAX_TOKENS)
        chat_say(chat, ENTRY_WARNING, "The reply reached n-predict, %zu tokens.",
                 done->reply_tokens);
    else if (done->done.stop == STOP_CONTEXT_FULL)
        chat_say(chat, ENTRY_WARNING,
                 "The reply filled the context of %zu tokens; /undo or /new makes room.",
                 engine_info(chat->engine)->context);
    else if (done->done.stop == STOP_FAILED)
        show(chat, ENTRY_ERROR, done->done.error.message);
}

static void finish_reply(struct chat *chat, const struct engine_event *done)
{
    enum engine_stop stop = done->done.stop;
    bool broke_off = stop == STOP_CANCELLED || stop == STOP_PROMPT_TOO_LONG || stop == STOP_FAILED;
    chat->request = 0;
    chat->pending.tokens = chat->status.context_used;
    if (broke_off && chat->pending.reply.size == 0) {
        abandon(chat);
        explain_no_reply(chat, done);
    } else if (chat->pending.reply.failed ||
               !conversation_put(&chat->conversation, chat->position, &chat->pending)) {
        abandon(chat);
        show(chat, ENTRY_ERROR, "out of memory");
    } else {
        explain_cut(chat, done);
        chat->status.activity = ACTIVITY_IDLE;
        show_status(chat);
    }
}

static void take_queued_lines(struct chat *chat)
{
    while (!chat->request && !STAILQ_EMPTY(&chat->queue)) {
        struct queued_line *line = dequeue(chat);
        show_status(chat);
        chat_take_line(chat, (struct input){line->kind, line->text});
        free(line);
    }
}

void chat_take_event(struct chat *chat, const struct engine_event *event)
{
    struct display_status *status = &chat->status;
    status->prompt_tokens = event->prompt_tokens;
    status->reused_tokens = event->reused_tokens;
    status->reply_tokens = event->reply_tokens;
    status->context_used = event->prompt_tokens + event->reply_tokens;

    switch (event->kind) {
    case EVENT_PREFILL:
        status->prefilled = event->prefilled;
        break;
    case EVENT_TEXT:
        buffer_append_text(&chat->pending.reply, event->text);
        chat->display->methods->extend(chat->display, event->text);
        break;
    case EVENT_TOKEN:
        if (status->activity == ACTIVITY_DECODE)
            chat->display->methods->count_token(chat->display, event->token.latency);
        else
            status->first_token = event->token.latency;
        status->activity = ACTIVITY_DECODE;
        break;
    case EVENT_DONE:
        finish_reply(chat, event);
        take_queued_lines(chat);
        return;
    }
    show_status(chat);
}
