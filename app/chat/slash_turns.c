#include <stdio.h>

#include "app/chat/reply.h"
#include "app/chat/resume.h"
#include "app/chat/show.h"
#include "app/chat/slash_commands.h"

enum {
    EXCERPT_SHOWN = 30
};

bool slash_new(struct chat *chat, const char *argument, struct error *error)
{
    (void)argument, (void)error;
    question_free(&chat->attached);
    resume_afresh(chat);
    chat_say(chat, ENTRY_NOTE, "A new conversation.");
    return true;
}

bool slash_retry(struct chat *chat, const char *argument, struct error *error)
{
    (void)argument;
    const struct turn *last = conversation_last(&chat->conversation);
    return last ? reply_retry(chat, last, error) : FAIL(error, "there is no reply to retry");
}

bool slash_undo(struct chat *chat, const char *argument, struct error *error)
{
    (void)argument;
    const struct turn *last = conversation_last(&chat->conversation);
    if (!last)
        return FAIL(error, "there is nothing to undo");
    show_branch(chat, last->parent, ENTRY_EARLIER_QUESTION);
    chat_say(chat, ENTRY_NOTE, "The last message and its reply are taken back.");
    return true;
}

bool slash_check_edit(const char *argument, const char *folder, struct error *error)
{
    (void)folder;
    return *argument || FAIL(error, "with nobody typing, /edit needs the new text");
}

bool slash_edit(struct chat *chat, const char *argument, struct error *error)
{
    const struct turn *last = conversation_last(&chat->conversation);
    if (!last)
        return FAIL(error, "there is no message to edit");
    if (*argument)
        return reply_ask(chat, argument, last, error);
    chat->editing =
        display_act(chat->display, (struct action){.kind = ACTION_SET_INPUT,
                                                   .text = question_typed(&last->question)});
    show_status(chat);
    return chat->editing || slash_check_edit(argument, NULL, error);
}

bool slash_continue(struct chat *chat, const char *argument, struct error *error)
{
    (void)argument;
    const struct turn *last = conversation_last(&chat->conversation);
    if (!last)
        return FAIL(error, "there is no reply to continue");
    if (last->finish_reason == FINISH_COMPLETE)
        return FAIL(error, "the model finished that reply; ask for more in a message");
    return reply_continue(chat, error);
}

/* A branch is known by its last turn. They are numbered in the order in which those were made. */
static bool list_branches(struct chat *chat, struct error *error)
{
    const struct conversation *conversation = &chat->conversation;
    struct buffer list = {0};
    for (size_t i = 0, number = 0; i < conversation->count; i++) {
        const struct turn *turn = conversation->turns[i];
        if (turn->children.count > 0)
            continue;
        buffer_printf(&list,
                      "%c %zu  turn %zu: ", turn == conversation_last(conversation) ? '*' : ' ',
                      ++number, turn->depth + 1);
        append_excerpt(&list, question_typed(&turn->question), EXCERPT_SHOWN);
        buffer_append_text(&list, " → ");
        append_excerpt(&list, turn_answer(turn), EXCERPT_SHOWN);
        buffer_append_text(&list, "\n");
    }
    if (conversation->count == 0)
        buffer_append_text(&list, "There are no branches yet.");
    return show_note(chat, &list, error);
}

bool slash_check_number(const char *argument, const char *folder, struct error *error)
{
    (void)folder;
    size_t number;
    return !*argument || slash_number(argument, &number, error);
}

bool slash_branches(struct chat *chat, const char *argument, struct error *error)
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

static bool read_pick(const char *argument, size_t *token, size_t *alternative, struct error *error)
{
    char first[24], second[24], more;
    if (sscanf(argument, "%23s %23s %c", first, second, &more) != 2)
        return FAIL(error, "/tokens N M takes the numbers of a token and of its alternative");
    return slash_number(first, token, error) && slash_number(second, alternative, error);
}

bool slash_check_tokens(const char *argument, const char *folder, struct error *error)
{
    (void)folder;
    size_t token, alternative;
    return read_pick(argument, &token, &alternative, error);
}

bool slash_tokens(struct chat *chat, const char *argument, struct error *error)
{
    struct turn *last = conversation_last(&chat->conversation);
    if (!last)
        return FAIL(error, "there is no reply to inspect");
    if (!*argument)
        return display_act(chat->display, (struct action){.kind = ACTION_INSPECT}) ||
               FAIL(error, "the tokens of that reply are not known");
    size_t token, alternative;
    return read_pick(argument, &token, &alternative, error) &&
           reply_fork(chat, last, token - 1, alternative - 1, error);
}
