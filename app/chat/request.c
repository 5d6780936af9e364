#include "app/chat/request.h"

#include <stdlib.h>

#include "app/chat/autosave.h"
#include "app/store/saved_caches.h"

bool request_can_force_ids(const struct chat *chat, const struct turn *turn)
{
    const size_t unfinished_character = strlen("\uFFFD"); /* which a cut reply may end in */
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

bool request_submit(struct chat *chat, bool by_ids, struct error *error)
{
    const struct conversation *conversation = &chat->conversation;
    struct running_reply *reply = &chat->reply;
    struct turn *turn = conversation_last(conversation);
    /* A model with an identity sends the tokens of a forced text, in place of those that it had. */
    if (!by_ids && engine_info(chat_engine(chat))->identity[0])
        turn->token_count = 0;
    reply->forced = by_ids ? turn->token_count : 0;
    reply->echoed = reply->received = 0;

    struct engine_request request = reply->settings;
    request.date = conversation->date;
    request.stops = chat->setup.session->defaults.stops;
    if (request.max_tokens > 0)
        request.max_tokens -= (int64_t)size_min(reply->generated, (size_t)request.max_tokens);
    struct path cache;
    request.saved_cache_limit = autosave_cache_limit(chat);
    if (request.saved_cache_limit > 0 && conversation->id != 0 &&
        saved_cache_name(conversation->id, &cache))
        request.saved_cache = cache.text;

    int32_t *ids = copy_ids(turn, reply->forced);
    struct message *messages =
        conversation_messages(conversation, buffer_text(&chat->system), &request.message_count);
    request.messages = messages;
    request.forced = ids;
    request.forced_count = reply->forced;
    request.forced_text = !by_ids && turn->reply.size > 0 ? turn->reply.data : NULL;
    bool whole = ids && messages && !turn->question.text.failed && !turn->reply.failed &&
                 !chat->system.failed;
    chat->request =
        whole || FAIL_MEMORY(error) ? engine_submit(chat_engine(chat), &request, error) : 0;
    free(ids);
    free(messages);
    return chat->request != 0;
}
