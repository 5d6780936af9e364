/* Slash commands that work on the conversation's tree of turns. */
#include <stdio.h>

#include "app/chat/mention.h"
#include "app/chat/next_message.h"
#include "app/chat/reply.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"

enum { EXCERPT_SHOWN = 30 };

static bool run_new(struct chat *chat, const char *argument UNUSED, struct error *error UNUSED)
{
    next_message_reset(chat);
    resume_new_conversation(chat);
    chat_say(chat, ENTRY_NOTE, "A new conversation.");
    return true;
}

const struct slash_command slash_new = {{"/new", "", "start a new conversation"},
                                        .run = run_new,
                                        .traits = QUEUED | PREREQUISITE | RUNS_AT_EXIT};

static bool run_retry(struct chat *chat, const char *argument UNUSED, struct error *error)
{
    const struct turn *turn = slash_target(chat);
    return turn ? reply_retry(chat, turn, error) : FAIL(error, "there is no reply to retry");
}

const struct slash_command slash_retry = {
    {"/retry", "", "answer the message again, in a new branch"},
    .run = run_retry,
    .traits = QUEUED | ASKS_MODEL | TAKES_TURN};

static bool run_undo(struct chat *chat, const char *argument UNUSED, struct error *error)
{
    const struct turn *turn = slash_target(chat);
    if (!turn)
        return FAIL(error, "there is nothing to undo");
    size_t count = chat->conversation.length - turn->depth;
    show_branch(chat, turn->parent, ENTRY_EARLIER_QUESTION);
    if (count > 1)
        chat_say(chat, ENTRY_NOTE, "The last %zu turns are taken back; /branches has them.", count);
    else
        chat_say(chat, ENTRY_NOTE, "The last message and its reply are taken back.");
    return true;
}

const struct slash_command slash_undo = {{"/undo", "", "take back the message and what follows it"},
                                         .run = run_undo,
                                         .traits =
                                             QUEUED | TAKES_TURN | PREREQUISITE | RUNS_AT_EXIT};

static bool check_edit(const char *argument, const char *folder UNUSED, struct error *error)
{
    return *argument || FAIL(error, "/edit needs an argument in a script or pipe: /edit TEXT");
}

static bool run_edit(struct chat *chat, const char *argument, struct error *error)
{
    struct turn *turn = slash_target(chat);
    if (!turn)
        return FAIL(error, "there is no message to edit");
    if (*argument)
        return mention_ask(chat, argument, turn, error);
    struct action recall = {.kind = ACTION_SET_INPUT, .text = question_typed(&turn->question)};
    chat->editing = display_act(chat->display, recall) ? turn : NULL;
    show_status(chat);
    return chat->editing || check_edit(argument, NULL, error);
}

const struct slash_command slash_edit = {{"/edit", "[TEXT]", "change the message, in a new branch"},
                                         .run = run_edit,
                                         .traits = QUEUED | ASKS_MODEL | TAKES_TURN,
                                         .check = check_edit};

static bool run_continue(struct chat *chat, const char *argument UNUSED, struct error *error)
{
    struct turn *turn = slash_target(chat);
    if (!turn)
        return FAIL(error, "there is no reply to continue");
    if (turn->finish_reason == FINISH_COMPLETE)
        return FAIL(error, "the model finished that reply; ask for more in a message");
    if (turn != chat_last_turn(chat))
        show_branch(chat, turn, ENTRY_EARLIER_QUESTION);
    return reply_continue(chat, error);
}

const struct slash_command slash_continue = {
    {"/continue", "", "go on with a reply that was cut short"},
    .run = run_continue,
    .traits = QUEUED | ASKS_MODEL | TAKES_TURN};

/* A branch is identified by its last turn, and numbered in the order of those turns' creation.
 * With a selected turn, only those that lead through it or its siblings are listed. */
static bool list_branches(struct chat *chat, struct error *error)
{
    const struct conversation *conversation = &chat->conversation;
    size_t shared = chat->line->target ? chat->line->target->depth : 0;
    struct buffer list = {0};
    for (size_t i = 0, number = 0; i < conversation->count; i++) {
        const struct turn *turn = conversation->turns[i];
        if (turn->children.count > 0)
            continue;
        number++;
        if (shared > 0 && conversation_shared(conversation, turn) < shared)
            continue;
        buffer_printf(&list,
                      "%c %zu  turn %zu: ", turn == conversation_last(conversation) ? '*' : ' ',
                      number, turn->depth + 1);
        append_excerpt(&list, question_typed(&turn->question), EXCERPT_SHOWN);
        buffer_append_text(&list, " → ");
        append_excerpt(&list, turn_answer(turn), EXCERPT_SHOWN);
        buffer_append_text(&list, "\n");
    }
    if (conversation->count == 0)
        buffer_append_text(&list, "There are no branches yet.");
    return show_note(chat, &list, error);
}

static bool check_number(const char *argument, const char *folder UNUSED, struct error *error)
{
    size_t number;
    return !*argument || slash_number(argument, &number, error);
}

static bool run_branches(struct chat *chat, const char *argument, struct error *error)
{
    if (!*argument)
        return list_branches(chat, error);
    size_t number;
    if (!slash_number(argument, &number, error))
        return false;
    for (size_t i = 0; i < chat->conversation.count; i++) {
        struct turn *turn = chat->conversation.turns[i];
        if (turn->children.count == 0 && --number == 0) {
            show_branch(chat, turn, ENTRY_EARLIER_QUESTION);
            return true;
        }
    }
    return FAIL(error, "there is no branch %s; /branches lists them", argument);
}

const struct slash_command slash_branches = {
    {"/branches", "[N]", "list the branches, or go to one"},
    .run = run_branches,
    .traits = QUEUED | TAKES_TURN | PREREQUISITE | RUNS_AT_EXIT,
    .check = check_number};

static bool parse_token_choice(const char *argument, size_t *token, size_t *alternative,
                               struct error *error)
{
    char first[24], second[24], more;
    if (sscanf(argument, "%23s %23s %c", first, second, &more) != 2)
        return FAIL(error, "/tokens N M takes the numbers of a token and of its alternative");
    return slash_number(first, token, error) && slash_number(second, alternative, error);
}

static bool check_tokens(const char *argument, const char *folder UNUSED, struct error *error)
{
    size_t token, alternative;
    return parse_token_choice(argument, &token, &alternative, error);
}

static bool run_tokens(struct chat *chat, const char *argument, struct error *error)
{
    struct turn *turn = slash_target(chat);
    if (!turn)
        return FAIL(error, "there is no reply to inspect");
    struct action inspect = {.kind = ACTION_INSPECT, .entry = turn->reply_entry};
    if (!*argument)
        return display_act(chat->display, inspect) ||
               FAIL(error, "the tokens of that reply are not known");
    size_t token, alternative;
    return parse_token_choice(argument, &token, &alternative, error) &&
           reply_fork(chat, turn, token - 1, alternative - 1, error);
}

const struct slash_command slash_tokens = {
    {"/tokens", "[N M]", "inspect the reply; give token N alternative M"},
    .run = run_tokens,
    .traits = QUEUED | ASKS_MODEL | TAKES_TURN,
    .check = check_tokens};
