#include "app/chat/context.h"

#include <stdlib.h>

/* Whether the prompt, with only the `kept` latest turns, leaves room for `room` tokens. One that
 * cannot be counted fits, so that its request reports the error. */
static bool fits(struct chat *chat, size_t kept, size_t room)
{
    struct turn *turn = conversation_last(&chat->conversation);
    turn->truncated_turns = turn->depth - kept;
    struct engine_request request = chat->reply.settings;
    request.date = chat->conversation.date;
    struct message *messages = conversation_messages(
        &chat->conversation, buffer_text(&chat->system), &request.message_count);
    request.messages = messages;
    size_t count = 0;
    bool counted = messages && engine_count_prompt(chat_engine(chat), &request, &count);
    free(messages);
    return !counted || count + room <= engine_info(chat_engine(chat))->context;
}

/* The most turns, up to `most`, that fit. It doubles before it bisects, so that the cost depends on
 * the size of the context and not on the length of the chat. */
static size_t most_that_fit(struct chat *chat, size_t most, size_t room)
{
    size_t fitting = 0, too_many = 1;
    while (too_many <= most && fits(chat, too_many, room)) {
        fitting = too_many;
        too_many *= 2;
    }
    too_many = size_min(too_many, most + 1);
    while (too_many - fitting > 1) {
        size_t middle = (fitting + too_many) / 2;
        *(fits(chat, middle, room) ? &fitting : &too_many) = middle;
    }
    return fitting;
}

/* Dropping a turn makes the model read all the others again, so it has to win the reply more than a
 * few tokens: 1/32 of the context, or for a long reply as much as it has so far, up to a quarter.
 */
static size_t room_to_win(const struct chat *chat)
{
    const struct running_reply *reply = &chat->reply;
    size_t context = engine_info(chat_engine(chat))->context;
    size_t room = size_max(context / 32, size_min(reply->generated, context / 4));
    if (reply->settings.max_tokens < 0)
        return room;
    size_t limit = (size_t)reply->settings.max_tokens;
    return size_min(room, limit - size_min(reply->generated, limit));
}

/* `begun` tokens of the reply are there already. The latest turn goes only if it must. */
static void keep_at_most(struct chat *chat, size_t most, size_t begun)
{
    struct turn *turn = conversation_last(&chat->conversation);
    size_t kept = most_that_fit(chat, most, begun + room_to_win(chat));
    if (kept == 0 && most > 0 && fits(chat, 1, begun))
        kept = 1;
    turn->truncated_turns = turn->depth - kept;
}

static bool is_local(const struct chat *chat)
{
    return !engine_info(chat_engine(chat))->host[0];
}

void context_fit(struct chat *chat)
{
    struct turn *turn = conversation_last(&chat->conversation);
    if (turn->truncated_turns == 0 || !is_local(chat))
        return;
    if (most_that_fit(chat, turn->depth, 0) == turn->depth)
        turn->truncated_turns = 0;
    else
        keep_at_most(chat, turn->depth - 1, 0);
}

static size_t bytes_of(const struct turn *turn)
{
    return turn->question.text.size + strlen(turn_answer(turn));
}

/* A server's tokens cannot be counted here. If it names the excess, that share of the bytes goes.
 * If not, one turn goes, and more each time that this was too few. */
static void estimate_for_server(struct chat *chat, const struct engine_event *done)
{
    struct turn *const *branch = chat->conversation.branch;
    struct turn *turn = conversation_last(&chat->conversation);
    double bytes = (double)chat->system.size;
    for (size_t i = turn->truncated_turns; i <= turn->depth; i++)
        bytes += (double)bytes_of(branch[i]);
    bool known = done->done.excess > 0 && done->prompt_tokens > 0;
    double excess = known ? bytes * (double)done->done.excess / (double)done->prompt_tokens : 0;
    size_t least = turn->truncated_turns + 1 +
                   (known ? 0 : (turn->truncated_turns - chat->reply.truncated_turns) / 4);
    while (turn->truncated_turns < turn->depth && (turn->truncated_turns < least || excess > 0))
        excess -= (double)bytes_of(branch[turn->truncated_turns++]);
}

bool context_make_room(struct chat *chat, const struct engine_event *done)
{
    const struct turn *turn = conversation_last(&chat->conversation);
    if (turn->truncated_turns == turn->depth)
        return false;
    size_t begun = turn->token_count;
    if (begun == 0)
        engine_count_tokens(chat_engine(chat), buffer_text(&turn->reply), &begun);
    if (is_local(chat))
        keep_at_most(chat, turn->depth - turn->truncated_turns - 1, begun);
    else
        estimate_for_server(chat, done);
    return true;
}
