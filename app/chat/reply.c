#include "app/chat/reply.h"

#include <assert.h>
#include <stdlib.h>

#include "app/chat/autosave.h"
#include "app/chat/next_message.h"
#include "app/chat/request.h"
#include "app/chat/show.h"
#include "app/options/generation_settings.h"
#include "app/session/schema.h"
#include "app/store/store.h"
#include "engine/chat/reply_parser.h"

void reply_abandon(struct chat *chat)
{
    struct turn *turn = chat_last_turn(chat);
    autosave_remove_turn(chat, turn);
    show_branch(chat, turn->parent, ENTRY_EARLIER_QUESTION);
    conversation_remove_newest(&chat->conversation);
    show_branch(chat, chat->reply.earlier_last, ENTRY_EARLIER_QUESTION);
    autosave_conversation(chat);
}

/* Shows a tool call or result, clears the call from the status line, and saves the steps. */
static void show_round(void *context, const char *text)
{
    struct chat *chat = context;
    show_activity(chat, ACTIVITY_PREFILL);
    chat_say(chat, ENTRY_TOOL, "%s", text);
    chat_last_turn(chat)->changed = true;
    autosave_conversation(chat);
}

bool reply_submit(struct chat *chat, struct error *error)
{
    struct running_reply *reply = &chat->reply;
    reply->settings.tools = rounds_offer(&reply->rounds);
    /* A continued or forked reply must keep the prompt that its earlier text had. */
    if (reply->is_new && !chat_last_turn(chat)->fork.source)
        request_fit_context(chat, chat_last_turn(chat));
    autosave_conversation(chat);
    return request_submit(chat, reply->by_ids, error);
}

/* Runs the reply of the current branch's last turn. */
static bool run(struct chat *chat, uint64_t seed, bool by_ids, struct error *error)
{
    assert(chat_is_idle(chat));
    const struct engine_info *model = engine_info(chat_engine(chat));
    struct turn *turn = chat_last_turn(chat);
    json_decref(turn->settings);
    turn->settings = autosave_describe_settings(chat, seed);
    if (model->context > turn->context)
        turn->truncated_turns = 0;
    turn->context = model->context;
    turn->finish_reason = FINISH_UNFINISHED;
    turn->changed = true;
    chat->reply.settings = generation_request(&chat->settings, model);
    chat->reply.settings.seed = seed;
    chat->reply.settings.format = schema_format(chat->options ? "" : buffer_text(&chat->schema));
    chat->reply.settings.options = chat->options;
    chat->reply.truncated_turns = turn->truncated_turns;
    chat->reply.by_ids = by_ids;
    chat->reply.rounds = (struct rounds){chat->setup.session,    &turn->steps, chat->setup.recorded,
                                         chat->display->can_ask, show_round,   .context = chat};
    chat->reply.awaits_rounds = rounds_advance(&chat->reply.rounds) == ROUNDS_STARTING;
    if (chat->reply.awaits_rounds) {
        autosave_conversation(chat);
        show_waiting(chat, ROUNDS_STARTING);
    }
    if (chat->reply.awaits_rounds || reply_submit(chat, error)) {
        show_marks(chat, turn);
        return true;
    }
    if (chat->reply.is_new)
        reply_abandon(chat);
    show_activity(chat, ACTIVITY_IDLE);
    return false;
}

/* A new turn, with the same truncation as `like`. */
static struct turn *add_turn(struct chat *chat, struct turn *parent, const struct turn *like)
{
    chat->reply = (struct running_reply){.earlier_last = chat_last_turn(chat), .is_new = true};
    struct turn *turn = conversation_add(&chat->conversation, parent);
    if (turn && like) {
        turn->truncated_turns = like->truncated_turns;
        turn->context = like->context;
        turn->context_used = like->context_used;
    }
    return turn;
}

bool reply_ask(struct chat *chat, const char *typed, const struct turn *replaced,
               struct error *error)
{
    struct turn *parent = replaced ? replaced->parent : chat_last_turn(chat);
    SCOPED(question_free) struct question question = {0};
    SCOPED_BUFFER note = {0};
    if (!next_message_build(chat, typed, replaced, &question, &note, error))
        return false;
    struct turn *turn = add_turn(chat, parent, parent);
    if (!turn)
        return FAIL_MEMORY(error);
    turn->question = question;
    question = (struct question){0};
    if (note.size > 0) {
        show_branch(chat, parent, ENTRY_QUESTION); /* first, since its rewind would drop the note */
        chat_say(chat, ENTRY_WARNING, "%.*s", (int)note.size - 1, note.data);
    }
    show_branch(chat, turn, ENTRY_QUESTION);
    chat->reply.was_typed = true;
    return run(chat, chat->settings.seed++, false, error);
}

bool reply_retry(struct chat *chat, const struct turn *turn, struct error *error)
{
    struct turn *sibling = add_turn(chat, turn->parent, turn->parent);
    if (!sibling)
        return FAIL_MEMORY(error);
    question_copy(&sibling->question, &turn->question);
    show_branch(chat, sibling, ENTRY_QUESTION);
    return run(chat, chat->settings.seed++, false, error);
}

static uint64_t seed_of(const struct turn *turn)
{
    return strtoull(turn_setting(turn, "seed"), NULL, 10);
}

bool reply_continue(struct chat *chat, struct error *error)
{
    struct turn *turn = chat_last_turn(chat);
    if (!store_read_tokens(chat->setup.store, turn, error))
        return false;
    chat->reply = (struct running_reply){0};
    show_rewind(chat, turn->reply_entry + 1);
    show_activity(chat, ACTIVITY_PREFILL);
    return run(chat, seed_of(turn), request_can_force_ids(chat, turn), error);
}

bool reply_fork(struct chat *chat, struct turn *turn, size_t token, size_t alternative,
                struct error *error)
{
    if (!store_read_tokens(chat->setup.store, turn, error))
        return false;
    if (token >= turn->token_count || alternative >= turn->tokens[token].alternatives)
        return FAIL(error, "the reply has no alternative %zu for token %zu", alternative + 1,
                    token + 1);
    bool by_ids = request_can_force_ids(chat, turn);
    struct turn *fork = add_turn(chat, turn->parent, turn);
    if (!fork)
        return FAIL_MEMORY(error);
    fork->fork = (struct fork){turn, token, alternative};
    question_copy(&fork->question, &turn->question);
    for (size_t i = 0; i < turn->steps.count; i++)
        message_list_add(&fork->steps, turn->steps.items[i]);
    struct reply_token picked = turn->tokens[token];
    picked.chosen = picked.likeliest[alternative];
    buffer_append(&fork->reply, turn->reply.data, token > 0 ? turn->tokens[token - 1].end : 0);
    if (!by_ids)
        buffer_append_text(&fork->reply, picked.chosen.text);
    picked.end = fork->reply.size;
    fork->layout = reply_parse(buffer_span(&fork->reply));
    for (size_t i = 0; i <= token; i++)
        fork->reply.failed |= !turn_add_token(fork, i < token ? &turn->tokens[i] : &picked);
    show_branch(chat, fork, ENTRY_QUESTION);
    return run(chat, seed_of(turn), by_ids, error);
}
