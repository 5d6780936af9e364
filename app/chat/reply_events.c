#include "app/chat/reply_events.h"

#include "app/chat/autosave.h"
#include "app/chat/next_message.h"
#include "app/chat/reply.h"
#include "app/chat/request.h"
#include "app/chat/show.h"
#include "app/store/saved_caches.h"

/* The engine first echoes the forced beginning, which is not shown twice. The echo's text differs
 * only if that ended in a partial character, and its layout if it ended in a partial marker. */
static void take_text(struct chat *chat, enum delta_kind kind, const char *text)
{
    struct turn *turn = chat_last_turn(chat);
    struct reply_layout *layout = &chat->reply.layout;
    size_t at = chat->reply.received;
    size_t known = size_min(strlen(text), turn->reply.size - at);
    if (memcmp(buffer_text(&turn->reply) + at, text, known) != 0) {
        buffer_truncate(&turn->reply, at);
        turn->layout = *layout;
        for (size_t i = 0; i < turn->token_count; i++)
            turn->tokens[i].end = size_min(turn->tokens[i].end, at);
        known = 0;
        turn->changed = true;
        show_reply_again(chat);
        autosave_conversation(chat);
    }
    chat->reply.received += known;
    if (known > 0)
        reply_layout_add(layout, kind, at, at + known);
    if (!text[known])
        return;
    bool reparsed = layout->reasoning_end != turn->layout.reasoning_end ||
                    layout->answer_start != turn->layout.answer_start;
    buffer_append_text(&turn->reply, text + known);
    reply_layout_add(layout, kind, at + known, turn->reply.size);
    chat->reply.received = turn->reply.size;
    turn->layout = *layout;
    if (reparsed && chat->display->interactive)
        show_reply_again(chat);
    else
        show_text(chat, kind, span_of(text + known));
    autosave_streamed_text(chat);
}

static void take_token(struct chat *chat, const struct engine_event *event)
{
    struct running_reply *reply = &chat->reply;
    struct turn *turn = chat_last_turn(chat);
    bool in_call = event->token.in_call;
    size_t end = reply->received + (in_call ? 0 : event->token.held);
    /* Text that the parser held back turned out to open a tool call, so it never arrives. */
    for (size_t i = reply->echoed < reply->forced ? reply->echoed : turn->token_count;
         in_call && i > 0 && turn->tokens[i - 1].end > end; i--)
        turn->tokens[i - 1].end = end;
    if (reply->echoed < reply->forced) {
        turn->tokens[reply->echoed++].end = end;
        return;
    }
    struct reply_token token = {
        .chosen = event->token.chosen,
        .alternatives = event->token.alternatives,
        .latency = event->token.latency,
        .end = end,
    };
    memcpy(token.likeliest, event->token.likeliest, sizeof token.likeliest);
    turn->reply.failed |= !turn_add_token(turn, &token);
    if (event->token.forced)
        return;
    if (reply->generated++ == 0)
        chat->status.first_token = event->token.latency;
    chat->status.activity = in_call ? ACTIVITY_WRITING_CALL : ACTIVITY_DECODE;
}

static void explain_no_reply(struct chat *chat, const struct engine_event *done)
{
    if (chat->setup.on_end)
        return;
    bool recallable = chat->display->interactive && chat->reply.was_typed;
    const char *recall = recallable ? " (Up brings the message back)" : "";
    if (done->done.stop == STOP_CANCELLED)
        chat_say(chat, ENTRY_WARNING, "Stopped before the reply began%s.", recall);
    else
        chat_say(chat, ENTRY_ERROR, "%s%s", done->done.error.message, recall);
}

static void explain_finish(struct chat *chat, const struct engine_event *done)
{
    const struct turn *turn = chat_last_turn(chat);
    if (turn->truncated_turns > chat->reply.truncated_turns)
        show_truncation(chat);
    if (chat->setup.on_end)
        return;
    int64_t limit = chat->reply.settings.max_tokens;
    /* Part of a formatted answer is of no use, so a pipe or a script must fail. */
    enum entry_kind cut = chat->reply.settings.format.source ? ENTRY_ERROR : ENTRY_WARNING;
    if (stop_is_ordinary(done->done.stop) && *done->done.error.message)
        chat_say(chat, ENTRY_WARNING, "%s.", done->done.error.message);
    if (turn->finish_reason == FINISH_STOPPED)
        chat_say(chat, ENTRY_WARNING, "Stopped.");
    else if (done->done.stop == STOP_TOOL_CALLS)
        chat_say(chat, cut, "The model is still calling tools after %d rounds; /continue goes on.",
                 ROUNDS_MAX);
    else if (done->done.stop == STOP_SERVER_LIMIT)
        chat_say(chat, cut, "The reply was cut short: %s. /continue goes on.",
                 done->done.error.message);
    else if (turn->finish_reason == FINISH_LENGTH)
        chat_say(chat, cut, "The reply reached n-predict, %zu tokens; /continue goes on.",
                 limit > 0 ? (size_t)limit : done->reply_tokens);
    else if (turn->finish_reason == FINISH_CONTEXT)
        chat_say(chat, cut,
                 "The reply filled the context of %zu tokens; the next message will push it out.",
                 turn->context > 0 ? turn->context : turn->context_used);
    else if (turn->finish_reason == FINISH_FAILED)
        chat_say(chat, ENTRY_ERROR, "%s", done->done.error.message);
}

/* The engine holds back text that may begin a stop string, and releases it if the reply is cut
 * short. If /continue then completes the stop string, that text is removed again. */
static void settle_held_text(struct chat *chat, enum engine_stop stop)
{
    struct turn *turn = chat_last_turn(chat);
    size_t received = chat->reply.received;
    if (stop == STOP_END_OF_TURN && received < turn->reply.size) {
        buffer_truncate(&turn->reply, received);
        turn->layout = chat->reply.layout;
        if (chat->display->interactive)
            show_reply_again(chat);
    }
    if (received == turn->reply.size && turn->token_count > 0)
        turn->tokens[turn->token_count - 1].end = received;
}

static void finish(struct chat *chat, const struct engine_event *done)
{
    static const enum finish_reason finish_reasons[] = {
        [STOP_END_OF_TURN] = FINISH_COMPLETE,    [STOP_MAX_TOKENS] = FINISH_LENGTH,
        [STOP_CONTEXT_FULL] = FINISH_CONTEXT,    [STOP_CANCELLED] = FINISH_STOPPED,
        [STOP_PROMPT_TOO_LONG] = FINISH_CONTEXT, [STOP_FAILED] = FINISH_FAILED,
        [STOP_SERVER_LIMIT] = FINISH_LENGTH,     [STOP_TOOL_CALLS] = FINISH_LENGTH,
    };
    struct turn *turn = chat_last_turn(chat);
    turn->finish_reason = finish_reasons[done->done.stop];
    turn->changed = true;
    if (chat->reply.was_typed)
        next_message_reset(chat);
    autosave_conversation(chat);
    show_marks(chat, turn);
    explain_finish(chat, done);
    chat->status.activity = ACTIVITY_IDLE;
    show_status(chat);
    if (autosave_is_on(chat))
        saved_caches_trim(autosave_cache_limit(chat));
    if (chat->setup.on_reply)
        chat->setup.on_reply(chat->setup.context, turn, &chat->reply.settings, done);
}

/* True if the reply continues in a new request with fewer turns. Otherwise `done` may change. */
static bool make_room(struct chat *chat, struct engine_event *done)
{
    if (done->done.stop != STOP_PROMPT_TOO_LONG && done->done.stop != STOP_CONTEXT_FULL)
        return false;
    if (chat->reply.rounds.is_stopped) {
        done->done.stop = STOP_CANCELLED;
        return false;
    }
    if (!request_make_room(chat, done))
        return false;
    bool by_ids = chat->reply.forced > 0 || request_can_force_ids(chat, chat_last_turn(chat));
    if (!request_submit(chat, by_ids, &done->done.error)) {
        done->done.stop = STOP_FAILED;
        return false;
    }
    chat->status.activity = ACTIVITY_PREFILL;
    chat->status.prefilled = 0;
    show_status(chat);
    return true;
}

static void conclude(struct chat *chat, const struct engine_event *done)
{
    enum engine_stop stop = done->done.stop;
    if (chat->setup.on_end)
        chat->setup.on_end(chat->setup.context, done);
    if (chat->reply.is_new &&
        (stop == STOP_CANCELLED || stop == STOP_PROMPT_TOO_LONG || stop == STOP_FAILED)) {
        reply_abandon(chat);
        explain_no_reply(chat, done);
    } else {
        finish(chat, done);
    }
}

/* The reply so far becomes a step, and the turn's reply begins afresh. */
static void take_calls(struct chat *chat, const struct engine_event *done)
{
    struct running_reply *reply = &chat->reply;
    struct turn *turn = chat_last_turn(chat);
    rounds_add(&reply->rounds, buffer_text(&turn->reply), turn->layout, done);
    buffer_truncate(&turn->reply, 0);
    turn->layout = (struct reply_layout){0};
    turn->token_count = reply->generated = reply->stored = 0;
    reply->step_tokens += done->reply_tokens;
    reply->is_new = reply->by_ids = false;
    reply->awaits_rounds = true;
}

bool reply_advance(struct chat *chat)
{
    struct running_reply *reply = &chat->reply;
    enum rounds_state state = rounds_advance(&reply->rounds);
    if (state == ROUNDS_STARTING || state == ROUNDS_ASKING || state == ROUNDS_RUNNING) {
        show_waiting(chat, state);
        return false;
    }
    show_activity(chat, ACTIVITY_PREFILL);
    if (reply->rounds.count > 0)
        show_next_reply(chat);
    reply->awaits_rounds = false;
    struct engine_event done = {.kind = EVENT_DONE, .done.stop = STOP_FAILED};
    if (state == ROUNDS_STOPPED)
        done.done.stop = STOP_CANCELLED;
    else if (state == ROUNDS_EXHAUSTED)
        done.done.stop = STOP_TOOL_CALLS;
    else if (reply_submit(chat, &done.done.error))
        return false;
    conclude(chat, &done);
    return true;
}

static bool take_done(struct chat *chat, struct engine_event done)
{
    chat->request = 0;
    chat->reply.is_new &= chat->reply.received == 0;
    if (chat_last_turn(chat)->reply.failed) {
        done.done.stop = STOP_FAILED;
        error_set(&done.done.error, "out of memory, so part of the reply was not kept");
    }
    if (chat->reply.settings.stops)
        settle_held_text(chat, done.done.stop);
    if (make_room(chat, &done))
        return false;
    if (done.done.stop == STOP_TOOL_CALLS) {
        take_calls(chat, &done);
        return reply_advance(chat);
    }
    conclude(chat, &done);
    return true;
}

bool reply_take_event(struct chat *chat, const struct engine_event *event)
{
    struct display_status *status = &chat->status;
    if (event->prompt_tokens + event->reply_tokens > 0) {
        status->prompt_tokens = event->prompt_tokens;
        status->reused_tokens = event->reused_tokens;
        status->reply_tokens = event->reply_tokens;
        status->context_used = event->prompt_tokens + event->reply_tokens;
        chat_last_turn(chat)->context_used = status->context_used;
    }
    switch (event->kind) {
    case EVENT_PREFILL:
        status->prefilled = event->prefilled;
        break;
    case EVENT_TEXT:
        take_text(chat, event->delta, event->text);
        break;
    case EVENT_TOKEN:
        take_token(chat, event);
        break;
    case EVENT_LOGPROBS: /* never asked for */
        break;
    case EVENT_DONE:
        return take_done(chat, *event);
    }
    show_status(chat);
    return false;
}
