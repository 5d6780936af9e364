#include "app/chat/typing.h"

#include <math.h>

#include "app/chat/next_message.h"
#include "app/chat/request.h"
#include "app/chat/slash.h"
#include "app/options/generation_settings.h"
#include "app/session/schema.h"
#include "engine/base/clock.h"

/* The time without a key that counts as a pause, and the longest wait for one. */
static const double PAUSE_SECONDS = 0.25;
static const double LONGEST_WAIT_SECONDS = 2;

static bool is_command(const struct typing *typing)
{
    struct slash_line line;
    const char *text = buffer_text(&typing->text);
    return typing->kind == INPUT_LINE && (*text == '!' || slash_parse(text, &line));
}

/* Whether to prefill before anything is typed. That overwrites the KV cache, which is still needed
 * if the user comes back after /undo or a change of branch. /continue also needs the last reply's
 * reasoning, and /retry its passages, and the next prompt leaves both out. */
static bool expects_message(const struct chat *chat)
{
    const struct turn *last = chat_last_turn(chat);
    if (chat->attached.whole.text.size > 0)
        return true;
    if (last && (last->finish_reason != FINISH_COMPLETE || last->question.passages_end > 0))
        return false;
    return profile_state(engine_profile(chat_engine(chat))).replies == 0 ||
           (last && last->number == chat->typing.answered);
}

/* In a full context, choosing the turns to leave out counts the prompt many times. That would delay
 * the keys after each pause, so a choice stands for as long as it would come out the same. */
static void fit_context(struct chat *chat, struct turn *turn)
{
    struct typing *typing = &chat->typing;
    size_t tokens = 0, fitted = typing->fit.tokens;
    if (typing->fit.margin < SIZE_MAX)
        engine_count_tokens(chat_engine(chat), question_typed(&turn->question), &tokens);
    if (size_max(tokens, fitted) - size_min(tokens, fitted) + 1 < typing->fit.margin) {
        turn->truncated_turns = typing->fit.truncated_turns;
        return;
    }
    request_fit_context(chat, turn);
    typing->fit.truncated_turns = turn->truncated_turns;
    typing->fit.tokens = tokens;
    typing->fit.margin = chat->reply.fit_margin;
}

/* Builds the turn as reply_ask does, but outside the conversation. */
static bool prefill(struct chat *chat, const char *typed)
{
    struct turn *last = chat_last_turn(chat);
    struct turn turn = {.parent = chat->editing ? chat->editing->parent : last};
    turn.prev_sibling = conversation_siblings(&chat->conversation, &turn)->last_child;
    if (turn.parent) {
        turn.depth = turn.parent->depth + 1;
        if (engine_info(chat_engine(chat))->context <= turn.parent->context)
            turn.truncated_turns = turn.parent->truncated_turns;
    }
    next_message_draft(chat, typed, chat->editing, &turn.question);
    if (turn.question.sources) /* its passages come first, and are not known yet */
        question_free(&turn.question);

    struct running_reply *reply = &chat->reply;
    *reply = (struct running_reply){
        .settings = generation_request(&chat->settings, engine_info(chat_engine(chat))),
        .rounds = {chat->setup.session, .recorded = chat->setup.recorded}};
    reply->settings.format = schema_format(buffer_text(&chat->schema));
    reply->settings.tools = rounds_offer(&reply->rounds);
    fit_context(chat, &turn);
    /* Leaving out other turns changes the whole prompt, and /retry needs the present one. */
    bool keeps_turns = !last || turn.truncated_turns == last->truncated_turns;
    bool started = (*typed || keeps_turns) && request_prefill(chat, &turn);
    question_free(&turn.question);
    return started;
}

static void act_on_pause(struct chat *chat)
{
    const struct typing *typing = &chat->typing;
    const char *typed = text_is_blank(buffer_text(&typing->text)) ? "" : typing->text.data;
    bool wanted = !typing->text.failed && !is_command(typing) && (*typed || expects_message(chat));
    if (!wanted || !prefill(chat, typed))
        engine_cancel_prefill(chat_engine(chat));
}

/* True if the input line has changed. */
static bool follow_input(struct typing *typing, struct display *display)
{
    struct buffer text = {0};
    enum input_kind kind = display->methods->peek_input(display, &text);
    bool changed =
        kind != typing->kind || !span_equals(buffer_span(&text), buffer_text(&typing->text));
    buffer_free(&typing->text);
    typing->text = text;
    typing->kind = kind;
    return changed;
}

double typing_advance(struct chat *chat)
{
    struct typing *typing = &chat->typing;
    if (!chat->display->interactive || chat->setup.given->chat.no_idle_prefill ||
        !engine_can_prefill(chat_engine(chat)))
        return INFINITY;
    if (!chat_is_idle(chat))
        typing->answered = chat_last_turn(chat)->number;
    if (!chat_is_idle(chat) || toolset_is_starting(&chat->setup.session->tools)) {
        typing->state = TYPING_STALE;
        return INFINITY;
    }
    double now = clock_seconds();
    if (typing->state == TYPING_STALE)
        typing->fit.margin = 0;
    if (follow_input(typing, chat->display) || typing->state == TYPING_STALE) {
        if (typing->state != TYPING_WAITING)
            typing->waiting_since = now;
        typing->state = TYPING_WAITING;
        typing->due = fmin(now + PAUSE_SECONDS, typing->waiting_since + LONGEST_WAIT_SECONDS);
    }
    if (typing->state == TYPING_WAITING && now >= typing->due) {
        typing->state = TYPING_CURRENT;
        act_on_pause(chat);
    }
    return typing->state == TYPING_WAITING ? typing->due : INFINITY;
}

void typing_interrupt(struct chat *chat)
{
    chat->typing.state = TYPING_STALE;
    engine_cancel_prefill(chat_engine(chat));
}
