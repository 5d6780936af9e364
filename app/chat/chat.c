#include "app/chat/chat.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/base/console.h"
#include "app/chat/autosave.h"
#include "app/chat/mention.h"
#include "app/chat/queue.h"
#include "app/chat/reply.h"
#include "app/chat/reply_events.h"
#include "app/chat/resume.h"
#include "app/chat/shell.h"
#include "app/chat/show.h"
#include "app/chat/slash.h"
#include "app/session/role.h"
#include "app/store/store.h"

enum {
    LINE_SHOWN = 60 /* characters of a line that an error quotes */
};

static bool list_words(void *context UNUSED, const char *before, struct buffer *words)
{
    struct slash_line line;
    if (!slash_parse(before, &line) || !line.command)
        return true;
    const struct slash_command *command = line.command;
    if (line.argument.size == 0 && command->words)
        for (const char *at = command->words; *at; at++)
            buffer_append(words, *at == ' ' ? "\n" : at, 1);
    if (command->complete)
        command->complete(line.argument, words);
    return command->traits & (TAKES_PATH | TAKES_MODEL);
}

static struct display_choice choice_of(const struct engine_token *token)
{
    struct display_choice choice = {.probability = token->probability};
    snprintf(choice.text, sizeof choice.text, "%s", token->text);
    return choice;
}

static_assert((int)SAMPLING_ALTERNATIVES <= DISPLAY_ALTERNATIVES, "a display has room for them");

static bool get_token(void *context, size_t entry, size_t index, struct display_token *shown)
{
    struct chat *chat = context;
    struct turn *turn = shown_turn(chat, entry);
    if (!turn || entry != turn->reply_entry ||
        !store_read_tokens(chat->setup.store, turn, IGNORED_ERROR) || index >= turn->token_count)
        return false;
    const struct reply_token *token = &turn->tokens[index];
    size_t end = size_min(token->end, turn->reply.size);
    size_t start = index > 0 ? size_min(token[-1].end, end) : 0;
    *shown = (struct display_token){
        .completed = {buffer_text(&turn->reply) + start, end - start},
        .chosen = choice_of(&token->chosen),
        .alternative_count = token->alternatives,
        .latency = token->latency,
    };
    for (size_t i = 0; i < token->alternatives; i++)
        shown->alternatives[i] = choice_of(&token->likeliest[i]);
    return true;
}

void chat_init(struct chat *chat, const struct chat_setup *setup)
{
    *chat = (struct chat){
        .setup = *setup,
        .settings = setup->session->options->generation,
        .view = {.commands = slash_help_at, .source = {chat, list_words, get_token}},
        .conversation.date = setup->date ? setup->date : time(NULL),
    };
    if (!setup->given)
        chat->setup.given = setup->session->options;
    model_defaults_apply(&setup->session->defaults, &chat->settings);
    const struct role *role = setup->session->options->session.applied_role;
    chat->role = role ? json_incref(role->record) : NULL;
    STAILQ_INIT(&chat->queue);
    buffer_append_text(&chat->system, buffer_text(&setup->session->system));
    buffer_append_text(&chat->schema, buffer_text(&setup->session->schema));
    show_update_model(chat);
}

void chat_start(struct chat *chat, struct display *display)
{
    chat->display = display;
    autosave_start(chat);
    show_session_warning(chat);
}

void chat_free(struct chat *chat)
{
    while (!STAILQ_EMPTY(&chat->queue))
        free(queue_take(chat));
    free(chat->asking);
    shell_free(chat);
    autosave_free(chat);
    json_decref(chat->role);
    conversation_free(&chat->conversation);
    attached_files_free(&chat->attached);
    buffer_free(&chat->system);
    buffer_free(&chat->schema);
    buffer_free(&chat->shown_call);
    buffer_free(&chat->typing.text);
}

/* Returns the turn whose message was being edited, if any. */
static struct turn *end_editing(struct chat *chat)
{
    struct turn *edited = chat->editing;
    chat->editing = NULL;
    if (edited)
        show_status(chat);
    return edited;
}

static bool refuse_after_failure(const struct chat *chat, const char *text, struct error *error)
{
    SCOPED_BUFFER line = {0};
    append_excerpt(&line, text, LINE_SHOWN);
    return FAIL(error, "not sent, because %s failed%s: %s", chat->failed_command,
                chat->display->interactive ? " (Up brings it back)" : "", buffer_text(&line));
}

/* Always false. */
static bool record_failure(struct chat *chat, const char *name)
{
    snprintf(chat->failed_command, sizeof chat->failed_command, "%s", name);
    return false;
}

/* Records a failed prerequisite; an unknown command may be a misspelling of one. /new drops the
 * attached files, and so clears a failed /read. */
static bool run_command(struct chat *chat, struct slash_line slash, struct error *error)
{
    const char *name = slash.command ? slash.command->help.name : "an unknown command";
    bool done = slash_run(chat, slash, error);
    bool only_read_failed = strcmp(chat->failed_command, "/read") == 0;
    if (done && only_read_failed && strcmp(name, "/new") == 0)
        chat->failed_command[0] = '\0';
    if (!done && (!slash.command || slash.command->traits & PREREQUISITE) &&
        (only_read_failed || !chat->failed_command[0]))
        record_failure(chat, name);
    return done;
}

static bool run_line(struct chat *chat, const struct chat_line *line, struct error *error)
{
    if (text_is_blank(line->text))
        return true;
    struct slash_line slash;
    bool is_command = line->kind == INPUT_LINE && slash_parse(line->text, &slash);
    if (is_command && !(slash.command && slash.command->traits & QUEUED))
        return chat->display->interactive ? slash_run(chat, slash, error)
                                          : run_command(chat, slash, error);
    if (chat_is_busy(chat))
        return queue_add(chat, line, error);
    if (chat->failed_command[0] && (!is_command || slash.command->traits & ASKS_MODEL))
        return refuse_after_failure(chat, line->text, error);
    if (is_command && line->lost_target && slash.command->traits & TAKES_TURN)
        return FAIL(error, "%s was not run: its selected turn is no longer shown",
                    slash.command->help.name);
    struct turn *replaced = end_editing(chat);
    if (shell_is_command(line))
        return shell_start(chat, error) || record_failure(chat, "a !command");
    if (!is_command) {
        bool asked = mention_ask(chat, line->text, replaced, error);
        chat->editing = chat->asking ? replaced : NULL;
        return asked;
    }
    bool done = run_command(chat, slash, error);
    if (done && !chat_is_busy(chat))
        autosave_conversation(chat);
    return done;
}

static bool take_line(struct chat *chat, const struct chat_line *line, struct error *error)
{
    chat->line = line;
    bool done = run_line(chat, line, error);
    chat->line = NULL;
    return done;
}

/* An interactive user sees a failure before typing the next line. */
static void forget_seen_failure(struct chat *chat)
{
    if (chat->display->interactive && STAILQ_EMPTY(&chat->queue))
        chat->failed_command[0] = '\0';
}

static void take_line_and_report(struct chat *chat, const struct chat_line *line)
{
    struct error error;
    if (!take_line(chat, line, &error))
        chat_say(chat, ENTRY_ERROR, "%s", error.message);
    forget_seen_failure(chat);
}

void chat_take_line(struct chat *chat, struct input line)
{
    struct turn *target = line.has_selection ? shown_turn(chat, line.entry) : NULL;
    take_line_and_report(chat,
                         &(struct chat_line){line.kind, line.text, line.origins, .target = target});
}

static void take_answer(struct chat *chat, enum consent consent)
{
    struct queued_line *asked = queue_end_question(chat);
    asked->line.answer = consent == CONSENT_ONCE ? ANSWER_YES : ANSWER_NO;
    take_line_and_report(chat, &asked->line);
    free(asked);
}

void chat_stop_reply(struct chat *chat)
{
    shell_stop(chat);
    if (chat->asking) {
        free(queue_end_question(chat));
        chat_say(chat, ENTRY_WARNING, "Nothing was done; Up brings the line back.");
        record_failure(chat, "the line before it");
        forget_seen_failure(chat);
    }
    if (chat_is_idle(chat))
        return;
    if (chat->request)
        engine_cancel(chat_engine(chat), chat->request);
    rounds_stop(&chat->reply.rounds);
}

/* Shows the next or the previous sibling, wrapping around. */
static void switch_branch(struct chat *chat, const struct turn *from, int step)
{
    const struct children *siblings = conversation_siblings(&chat->conversation, from);
    size_t rank = (from->rank + (step > 0 ? 1 : siblings->count - 1)) % siblings->count;
    struct turn *to = siblings->last_child;
    while (to->rank != rank)
        to = to->prev_sibling;
    if (to == from)
        return;
    show_branch(chat, turn_latest_leaf(to), ENTRY_EARLIER_QUESTION);
    autosave_conversation(chat);
}

static bool take_selection(struct chat *chat, struct input input, struct error *error)
{
    if (!chat_check_not_busy(chat, error))
        return false;
    end_editing(chat);
    if (input.kind == INPUT_CHAT)
        return resume_named(chat, input.text, error);
    struct turn *turn = shown_turn(chat, input.entry);
    if (turn && input.kind == INPUT_ALTERNATIVE)
        return reply_fork(chat, turn, input.token, input.alternative, error);
    if (turn)
        switch_branch(chat, turn, input.step);
    return true;
}

void chat_take_input(struct chat *chat, struct input input)
{
    struct error error;
    switch (input.kind) {
    case INPUT_LINE:
    case INPUT_MESSAGE:
        if (!text_is_blank(input.text))
            autosave_add_history(chat, input);
        chat_take_line(chat, input);
        break;
    case INPUT_BRANCH:
    case INPUT_ALTERNATIVE:
    case INPUT_CHAT:
        if (!take_selection(chat, input, &error))
            chat_say(chat, ENTRY_ERROR, "%s", error.message);
        break;
    case INPUT_CONSENT:
        if (chat->asking)
            take_answer(chat, input.consent);
        else
            rounds_consent(&chat->reply.rounds, input.consent);
        break;
    case INPUT_INTERRUPT:
        end_editing(chat);
        chat_stop_reply(chat);
        break;
    case INPUT_END:
        chat->done = true;
        break;
    default:
        break;
    }
}

static void take_queued_lines(struct chat *chat)
{
    while (!chat_is_busy(chat) && !STAILQ_EMPTY(&chat->queue)) {
        struct queued_line *line = queue_take(chat);
        show_status(chat);
        autosave_move_history(chat, line->text);
        take_line_and_report(chat, &line->line);
        free(line);
    }
}

void chat_take_event(struct chat *chat, const struct engine_event *event)
{
    if (reply_take_event(chat, event))
        take_queued_lines(chat);
}

void chat_advance(struct chat *chat)
{
    struct error error;
    if (!shell_advance(chat, &error)) {
        chat_say(chat, ENTRY_ERROR, "%s", error.message);
        record_failure(chat, "a !command");
        forget_seen_failure(chat);
    }
    take_queued_lines(chat);
    while (chat->reply.awaits_rounds && reply_advance(chat))
        take_queued_lines(chat);
}

static void add_to_console(struct display *display UNUSED, enum entry_kind kind, const char *text)
{
    if (kind == ENTRY_NOTE || kind == ENTRY_WARNING || kind == ENTRY_ERROR)
        console_note("%s", text);
}

static bool runs_at_exit(const struct queued_line *line)
{
    struct slash_line slash;
    return line->line.kind == INPUT_LINE && slash_parse(line->text, &slash) && slash.command &&
           slash.command->traits & RUNS_AT_EXIT;
}

static bool finish_queue(struct chat *chat, struct error *error)
{
    bool running = true, failed = false;
    while (!STAILQ_EMPTY(&chat->queue)) {
        struct queued_line *line = queue_take(chat);
        running = running && !failed && runs_at_exit(line);
        if (running) {
            autosave_move_history(chat, line->text);
            failed = !take_line(chat, &line->line, error);
        } else {
            console_note("queued, and not run: %s", line->text);
        }
        free(line);
    }
    return !failed;
}

static bool rescue_unsaved(struct chat *chat, struct error *error)
{
    if (!autosave_has_unsaved(chat))
        return true;
    size_t count = chat->autosave.waiting_count + chat->autosave.unsaved;
    struct path path;
    console_note("the store failed: %s", chat->autosave.error.message);
    if (autosave_rescue(chat, &path, error))
        return FAIL(error, "%zu chat%s could not be saved; to recover, run: vitro chats import %s",
                    count, plural(count), path.text);
    return FAIL_IN(error, "%zu chat%s could be neither saved nor written to a file", count,
                   plural(count));
}

bool chat_finish(struct chat *chat, struct error *error)
{
    static const struct display_methods console_methods = {.add = add_to_console};
    struct display console = {&console_methods, .interactive = !STAILQ_EMPTY(&chat->queue)};
    struct error queue_error;
    chat->display = &console;
    shell_free(chat);
    free(queue_end_question(chat));
    chat->request = 0;
    chat->reply.awaits_rounds = false;
    bool ran = finish_queue(chat, &queue_error);
    bool saved = rescue_unsaved(chat, error);
    chat->display = NULL;
    if (!ran && saved)
        *error = queue_error;
    else if (!ran)
        console_note("%s", queue_error.message);
    return ran && saved;
}
