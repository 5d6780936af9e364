#include "app/chat/request.h"

#include <stdlib.h>

#include "app/chat/autosave.h"
#include "app/store/saved_caches.h"

bool request_can_force_ids(const struct chat *chat, const struct turn *turn)
{
    const size_t unfinished_character = strlen("\uFFFD"); /* a truncated reply may end in one */
    const char *identity = engine_info(chat_engine(chat))->identity;
    return *identity && strcmp(identity, turn_setting(turn, "identity")) == 0 &&
           turn->token_count > 0 &&
           turn->tokens[turn->token_count - 1].end + unfinished_character >= turn->reply.size;
}

static int32_t *copy_ids(const struct turn *turn, size_t count)
{
    int32_t *ids = calloc(count + 1, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = turn->tokens[i].chosen.id;
    return ids;
}

static struct history_policy policy_of(const struct chat *chat)
{
    return engine_info(chat_engine(chat))->history;
}

static struct message_list messages_of(const struct chat *chat, const struct turn *turn)
{
    return conversation_messages(&chat->conversation, turn, buffer_text(&chat->system),
                                 policy_of(chat).with_reasoning);
}

static void find_forks(const struct turn *last, size_t forks[ENGINE_FORKS])
{
    size_t count = 0;
    for (const struct turn *turn = last;
         turn->depth > last->truncated_turns && count < ENGINE_FORKS; turn = turn->parent)
        if (turn->parent->children.count > 1)
            forks[count++] = last->depth - turn->parent->depth;
}

/* What a reply's request and an idle prefill share. It points into `messages` and `cache`. */
static struct engine_request request_for(const struct chat *chat, const struct turn *turn,
                                         const struct message_list *messages, struct path *cache)
{
    const struct conversation *conversation = &chat->conversation;
    struct engine_request request = chat->reply.settings;
    request.messages = messages->items;
    request.message_count = messages->count;
    request.date = conversation->date;
    find_forks(turn, request.forks);
    request.saved_cache_limit = autosave_cache_limit(chat);
    if (request.saved_cache_limit > 0 && conversation->id != 0 &&
        saved_cache_name(conversation->id, cache))
        request.saved_cache = cache->text;
    const struct options *given = chat->setup.given;
    if (given->prompt_cache.path) {
        request.saved_cache = given->prompt_cache.path;
        request.saved_cache_use = request_prompt_cache_use(given);
    }
    if (given->model.engine.completion_only) {
        request.text = buffer_text(&turn->question.text);
        request.messages = NULL;
        request.message_count = 0;
    }
    return request;
}

/* False if memory ran out for some part of the prompt. */
static bool is_complete(const struct chat *chat, const struct turn *turn,
                        const struct message_list *messages)
{
    return !messages->failed && !turn->question.text.failed && !turn->reply.failed &&
           !chat->system.failed && !chat->schema.failed && !chat->setup.session->tools.offer.failed;
}

bool request_submit(struct chat *chat, bool by_ids, struct error *error)
{
    struct running_reply *reply = &chat->reply;
    struct turn *turn = chat_last_turn(chat);
    /* A local model sends back the tokens of forced text, which replace the turn's own. */
    if (!by_ids && engine_info(chat_engine(chat))->identity[0])
        turn->token_count = 0;
    reply->forced = by_ids ? turn->token_count : 0;
    reply->echoed = reply->received = 0;
    reply->layout = (struct reply_layout){0};

    struct path cache;
    SCOPED(message_list_free) struct message_list messages = messages_of(chat, turn);
    struct engine_request request = request_for(chat, turn, &messages, &cache);
    request.seed = rounds_seed(&reply->rounds, request.seed);
    if (request.max_tokens > 0)
        request.max_tokens -= (int64_t)size_min(reply->generated, (size_t)request.max_tokens);

    int32_t *ids = copy_ids(turn, reply->forced);
    request.forced = ids;
    request.forced_count = reply->forced;
    request.forced_text = !by_ids && turn->reply.size > 0 ? turn->reply.data : NULL;
    bool complete = ids && is_complete(chat, turn, &messages);
    chat->request =
        complete || FAIL_MEMORY(error) ? engine_submit(chat_engine(chat), &request, error) : 0;
    free(ids);
    return chat->request != 0;
}

bool request_prefill(const struct chat *chat, const struct turn *turn)
{
    struct path cache;
    SCOPED(message_list_free) struct message_list messages = messages_of(chat, turn);
    struct engine_request request = request_for(chat, turn, &messages, &cache);
    /* The message may be erased, and /edit then goes back to the question before the last. */
    if (request.forks[0] == 0)
        request.forks[0] = 2;
    return is_complete(chat, turn, &messages) &&
           engine_prefill(chat_engine(chat), &request, strlen(question_typed(&turn->question)));
}

/* Whether the prompt, with only the `kept` latest turns, leaves room for `room` tokens. A prompt
 * that cannot be counted is taken to fit, so that its request reports the error. */
static bool fits(struct chat *chat, struct turn *turn, size_t kept, size_t room)
{
    turn->truncated_turns = turn->depth - kept;
    struct engine_request request = chat->reply.settings;
    request.date = chat->conversation.date;
    struct message_list messages = messages_of(chat, turn);
    request.messages = messages.items;
    request.message_count = messages.count;
    size_t count = 0;
    bool counted = !messages.failed && engine_count_prompt(chat_engine(chat), &request, &count);
    message_list_free(&messages);
    size_t needed = count + room, context = engine_info(chat_engine(chat))->context;
    size_t margin = size_max(needed, context) - size_min(needed, context);
    chat->reply.fit_margin = size_min(chat->reply.fit_margin, margin);
    return !counted || needed <= context;
}

/* The most turns, up to `most`, that fit. It doubles before it bisects, so that the cost depends on
 * the size of the context and not on the length of the chat. */
static size_t most_that_fit(struct chat *chat, struct turn *turn, size_t most, size_t room)
{
    size_t fitting = 0, too_many = 1;
    while (too_many <= most && fits(chat, turn, too_many, room)) {
        fitting = too_many;
        too_many *= 2;
    }
    too_many = size_min(too_many, most + 1);
    while (too_many - fitting > 1) {
        size_t middle = (fitting + too_many) / 2;
        *(fits(chat, turn, middle, room) ? &fitting : &too_many) = middle;
    }
    return fitting;
}

/* Dropping a turn means a new prefill of all the others, so it should free more than a few tokens:
 * 1/32 of the context, or for a long reply its length so far, up to a quarter. */
static size_t room_to_free(const struct chat *chat)
{
    const struct running_reply *reply = &chat->reply;
    size_t context = engine_info(chat_engine(chat))->context;
    size_t room = size_max(context / 32, size_min(reply->generated, context / 4));
    if (reply->settings.max_tokens < 0)
        return room;
    size_t limit = (size_t)reply->settings.max_tokens;
    return size_min(room, limit - size_min(reply->generated, limit));
}

/* The reply already has `reply_tokens`. The latest turn is dropped only if it cannot fit. */
static void keep_at_most(struct chat *chat, struct turn *turn, size_t most, size_t reply_tokens)
{
    size_t context = engine_info(chat_engine(chat))->context;
    size_t room = policy_of(chat).drops_in_bulk ? context / 4 : room_to_free(chat);
    size_t kept = most_that_fit(chat, turn, most, reply_tokens + room);
    if (kept == 0 && most > 0 && fits(chat, turn, 1, reply_tokens))
        kept = 1;
    turn->truncated_turns = turn->depth - kept;
}

static bool is_local(const struct chat *chat)
{
    return !engine_info(chat_engine(chat))->host[0];
}

/* Keeps the previous reply's truncation, so that the KV cache can be reused. False if those turns
 * no longer fit, or if one more would still leave half of the context empty. */
static bool keep_truncation(struct chat *chat, struct turn *turn)
{
    size_t own = turn->truncated_turns, context = engine_info(chat_engine(chat))->context;
    size_t cached = turn->prev_sibling ? turn->prev_sibling->truncated_turns : own;
    size_t kept = turn->depth - cached;
    bool keeps = cached > 0 && kept > 0 && fits(chat, turn, kept, room_to_free(chat)) &&
                 !fits(chat, turn, kept + 1, context / 2);
    turn->truncated_turns = keeps ? cached : own;
    return keeps;
}

void request_fit_context(struct chat *chat, struct turn *turn)
{
    chat->reply.fit_margin = SIZE_MAX;
    if (policy_of(chat).drops_in_bulk && keep_truncation(chat, turn))
        return;
    if (turn->truncated_turns == 0 || !is_local(chat))
        return;
    if (most_that_fit(chat, turn, turn->depth, 0) == turn->depth)
        turn->truncated_turns = 0;
    else
        keep_at_most(chat, turn, turn->depth - 1, 0);
}

static size_t bytes_of(const struct turn *turn)
{
    return turn->question.text.size - turn->question.passages_end + steps_bytes(&turn->steps) +
           strlen(turn_answer(turn));
}

/* A server's tokens cannot be counted here. If it reports the excess, that share of the bytes is
 * dropped. Otherwise one turn is dropped, and more each time that was too few. */
static void estimate_for_server(struct chat *chat, const struct engine_event *done)
{
    struct turn *const *branch = chat->conversation.branch;
    struct turn *turn = chat_last_turn(chat);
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

bool request_make_room(struct chat *chat, const struct engine_event *done)
{
    struct turn *turn = chat_last_turn(chat);
    if (turn->truncated_turns == turn->depth)
        return false;
    size_t reply_tokens = turn->token_count;
    if (reply_tokens == 0)
        engine_count_tokens(chat_engine(chat), buffer_text(&turn->reply), &reply_tokens);
    if (is_local(chat))
        keep_at_most(chat, turn, turn->depth - turn->truncated_turns - 1, reply_tokens);
    else
        estimate_for_server(chat, done);
    return true;
}
