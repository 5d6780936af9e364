#include "app/chat/keep.h"

#include "app/chat/settings.h"
#include "app/chat/show.h"
#include "app/chat/store.h"
#include "engine/base/clock.h"

static const double SECONDS_BETWEEN_PIECES = 0.25;

bool keep_is_on(const struct chat *chat)
{
    return chat->setup.store && !chat->setup.store->read_only;
}

static void refresh(struct chat *chat)
{
    struct conversation *conversation = &chat->conversation;
    json_decref(conversation->settings);
    conversation->settings = settings_describe(&chat->settings, engine_info(chat_engine(chat)),
                                               buffer_text(&chat->system));
    conversation->updated = time(NULL);
}

void keep_conversation(struct chat *chat)
{
    if (chat->conversation.count == 0)
        return;
    refresh(chat);
    if (!keep_is_on(chat))
        return;
    struct error error;
    bool saved = store_save(chat->setup.store, &chat->conversation, &error);
    if (!saved && !chat->unsaved)
        chat_say(chat, ENTRY_WARNING, "This chat is not being saved (/export can keep it): %s",
                 error.message);
    if (saved && chat->unsaved)
        chat_say(chat, ENTRY_WARNING, "The store works again, and all of this chat is saved.");
    chat->unsaved = !saved;
    if (saved && chat->conversation.length > 0)
        chat->reply.stored = conversation_last(&chat->conversation)->reply.size;
}

void keep_streamed_text(struct chat *chat)
{
    struct running_reply *reply = &chat->reply;
    const struct turn *turn = conversation_last(&chat->conversation);
    if (turn->changed || turn->id == 0 || turn->reply.size <= reply->stored ||
        clock_seconds() < reply->stored_at + SECONDS_BETWEEN_PIECES)
        return;
    if (store_extend_reply(chat->setup.store, turn, turn->reply.data + reply->stored))
        reply->stored = turn->reply.size;
    reply->stored_at = clock_seconds();
}

void keep_no_longer(struct chat *chat, const struct turn *turn)
{
    struct error ignored; /* the question then stays, as after a crash */
    if (turn->id != 0)
        store_remove_turn(chat->setup.store, turn, &ignored);
}

void keep_the_rest(struct chat *chat)
{
    if (chat->request) {
        struct turn *turn = conversation_last(&chat->conversation);
        turn->ending = ENDING_STOPPED;
        turn->changed = true;
    }
    if (keep_is_on(chat) && (chat->request || chat->unsaved)) {
        chat->setup.store->was_locked = false;
        keep_conversation(chat);
    }
}

void keep_line(struct chat *chat, struct input line)
{
    struct error ignored; /* the conversation's own failure is told */
    if (keep_is_on(chat) && chat->display->interactive)
        store_add_history(chat->setup.store, line.text, line.kind == INPUT_MESSAGE, &ignored);
}

static void remember(void *display, const char *text, bool literal)
{
    display_act(display, (struct action){.kind = ACTION_REMEMBER, .text = text, .on = literal});
}

void keep_recall_history(struct chat *chat)
{
    struct error ignored; /* likewise */
    if (chat->setup.store && chat->display->interactive)
        store_read_history(chat->setup.store, remember, chat->display, &ignored);
}

bool keep_recall_tokens(struct chat *chat, struct turn *turn, struct error *error)
{
    return store_read_tokens(chat->setup.store, turn, error);
}

uint64_t keep_cache_limit(const struct chat *chat)
{
    return keep_is_on(chat) ? (uint64_t)chat->settings.saved_cache_megabytes * 1000000 : 0;
}
