#include "app/chat/autosave.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "app/chat/show.h"
#include "app/options/generation_settings.h"
#include "app/options/model_choice.h"
#include "app/store/export.h"
#include "app/store/rescue.h"
#include "app/store/saved_caches.h"
#include "engine/base/clock.h"

static const double SECONDS_BETWEEN_APPENDS = 0.25;
static const double SECONDS_BETWEEN_RETRIES = 2;

/* After repeated failures, this many saves in a row must succeed before recovery is reported. */
enum { SAVES_TO_RECOVER = 20 };

bool autosave_is_on(const struct chat *chat)
{
    return chat->setup.store && !chat->setup.store->read_only;
}

static void add_to_display_history(void *display, const char *text, bool literal)
{
    display_act(display, (struct action){.kind = ACTION_REMEMBER, .text = text, .on = literal});
}

void autosave_start(struct chat *chat)
{
    struct path rescued;
    if (!chat->setup.store || !chat->display->interactive)
        return;
    /* The first save reports a store that fails. */
    store_read_history(chat->setup.store, add_to_display_history, chat->display, IGNORED_ERROR);
    if (rescue_find(&rescued))
        chat_say(chat, ENTRY_WARNING,
                 "An earlier chat could not be saved. Run vitro chats import %s, then delete that "
                 "file.",
                 rescued.text);
}

json_t *autosave_describe_settings(const struct chat *chat, uint64_t seed)
{
    const struct engine_info *model = engine_info(chat_engine(chat));
    struct generation_settings settings = chat->settings;
    settings.seed = seed;
    json_t *object =
        model_choice_describe(&chat->setup.session->model, model, buffer_text(&chat->system));
    generation_describe(&settings, model, object);
    if (chat->role)
        json_object_set(object, "role", chat->role);
    if (chat->schema.size > 0)
        json_object_set_new(object, "schema", json_string(chat->schema.data));
    return object;
}

void autosave_mark_loaded(struct chat *chat)
{
    json_decref(chat->autosave.settings);
    chat->autosave.settings = autosave_describe_settings(chat, chat->settings.seed);
}

/* Saving an unchanged conversation would undo what another process has done with it since. */
static void detect_changes(struct chat *chat)
{
    struct conversation *conversation = &chat->conversation;
    json_t *settings = autosave_describe_settings(chat, chat->settings.seed);
    conversation->settings_changed |= !json_equal(settings, chat->autosave.settings);
    bool changed = store_is_behind(conversation);
    json_decref(chat->autosave.settings);
    chat->autosave.settings = settings;
    if (changed) {
        json_decref(conversation->settings);
        conversation->settings = json_incref(settings);
        conversation->updated = time(NULL);
    }
    chat->autosave.unsaved =
        (changed || chat->autosave.unsaved) && conversation->count > 0 && autosave_is_on(chat);
}

bool autosave_has_unsaved(const struct chat *chat)
{
    return chat->autosave.unsaved || chat->autosave.waiting_count > 0;
}

static bool save_current(struct chat *chat)
{
    struct conversation *conversation = &chat->conversation;
    struct autosave *autosave = &chat->autosave;
    int64_t id = conversation->id;
    bool was_stored = conversation->turns[0]->stored.id != 0;
    if (!store_save(chat->setup.store, conversation, &autosave->error))
        return false;
    if (id != 0 && id != conversation->id) {
        saved_cache_delete(id);
        autosave->deleted_id = id;
        autosave->was_deleted |= was_stored;
    }
    if (conversation->length > 0)
        chat->reply.stored = conversation_last(conversation)->reply.size;
    return true;
}

static void save_all(struct chat *chat)
{
    struct autosave *autosave = &chat->autosave;
    if (!autosave_has_unsaved(chat))
        return;
    size_t left = 0;
    for (size_t i = 0; i < autosave->waiting_count; i++) {
        if (store_save(chat->setup.store, &autosave->waiting[i], &autosave->error))
            conversation_free(&autosave->waiting[i]);
        else
            autosave->waiting[left++] = autosave->waiting[i];
    }
    autosave->waiting_count = left;
    autosave->unsaved = autosave->unsaved && !save_current(chat);
    autosave->saves_in_a_row = autosave_has_unsaved(chat) ? 0 : autosave->saves_in_a_row + 1;
    autosave->retry_at = clock_seconds() + SECONDS_BETWEEN_RETRIES;
}

static void report(struct chat *chat)
{
    struct autosave *autosave = &chat->autosave;
    if (autosave->was_deleted)
        chat_say(chat, ENTRY_WARNING,
                 "This chat was deleted while it was open here. It is saved again, as chat %" PRId64
                 ".",
                 chat->conversation.id);
    autosave->was_deleted = false;
    if (autosave_has_unsaved(chat)) {
        if (!autosave->warned)
            chat_say(chat, ENTRY_WARNING, "This chat is not being saved%s: %s",
                     chat->setup.is_single_answer ? "" : " (/export can keep it)",
                     autosave->error.message);
        autosave->warned = true;
    } else if (autosave->warned &&
               (!autosave->has_recovered || autosave->saves_in_a_row >= SAVES_TO_RECOVER)) {
        chat_say(chat, ENTRY_WARNING, "The store works again, and everything is saved.");
        autosave->warned = false;
        autosave->has_recovered = true;
    }
}

void autosave_conversation(struct chat *chat)
{
    /* Without a store, only /export reads what detect_changes records. */
    if (chat->setup.is_single_answer && !chat->setup.store)
        return;
    detect_changes(chat);
    save_all(chat);
    report(chat);
}

bool autosave_now(struct chat *chat, struct error *error)
{
    detect_changes(chat);
    chat->autosave.unsaved = true;
    save_all(chat);
    return !chat->autosave.unsaved || FAIL(error, "%s", chat->autosave.error.message);
}

/* Prints nothing, since line mode may be showing a half-typed line. */
double autosave_retry(struct chat *chat)
{
    if (!chat_is_idle(chat))
        return INFINITY;
    if (clock_seconds() >= chat->autosave.retry_at)
        save_all(chat);
    return autosave_has_unsaved(chat) ? chat->autosave.retry_at : INFINITY;
}

void autosave_streamed_text(struct chat *chat)
{
    struct running_reply *reply = &chat->reply;
    struct turn *turn = chat_last_turn(chat);
    if (turn->changed || turn->stored.id == 0 || turn->reply.size <= reply->stored ||
        clock_seconds() < reply->stored_at + SECONDS_BETWEEN_APPENDS)
        return;
    if (store_extend_reply(chat->setup.store, turn, turn->reply.data + reply->stored))
        reply->stored = turn->reply.size;
    else if (turn->changed)
        autosave_conversation(chat);
    reply->stored_at = clock_seconds();
}

void autosave_remove_turn(struct chat *chat, const struct turn *turn)
{
    /* If this fails the question stays, as after a crash. */
    if (turn->stored.id != 0 && autosave_is_on(chat))
        store_remove_turn(chat->setup.store, turn, IGNORED_ERROR);
}

void autosave_flush(struct chat *chat, bool wait_for_lock)
{
    if (!chat_is_idle(chat)) {
        struct turn *turn = chat_last_turn(chat);
        turn->finish_reason = FINISH_STOPPED;
        turn->changed = true;
        detect_changes(chat);
    }
    if (wait_for_lock && autosave_has_unsaved(chat))
        chat->setup.store->was_locked = false;
    save_all(chat);
}

static void set_aside(struct chat *chat)
{
    struct autosave *autosave = &chat->autosave;
    struct conversation *waiting = array_reserve(autosave->waiting, &autosave->waiting_capacity,
                                                 autosave->waiting_count + 1, sizeof *waiting);
    if (!waiting) {
        chat_say(chat, ENTRY_ERROR, "out of memory, so the unsaved chat is lost");
        return;
    }
    autosave->waiting = waiting;
    waiting[autosave->waiting_count++] = chat->conversation;
    chat->conversation = (struct conversation){0};
    chat_say(chat, ENTRY_WARNING, "The chat that you left is not saved yet; vitro keeps trying: %s",
             autosave->error.message);
}

void autosave_leave_conversation(struct chat *chat)
{
    autosave_flush(chat, false);
    if (chat->autosave.unsaved)
        set_aside(chat);
    chat->autosave.unsaved = chat->autosave.was_deleted = false;
    /* Lines typed before any message, such as /system, count for the next conversation. */
    int64_t history_key = chat->conversation.history_key;
    conversation_free(&chat->conversation);
    chat->conversation.history_key = history_key;
}

bool autosave_rescue(struct chat *chat, struct path *path, struct error *error)
{
    struct autosave *autosave = &chat->autosave;
    size_t count = autosave->waiting_count + autosave->unsaved;
    struct conversation **unsaved = calloc(count, sizeof(struct conversation *));
    if (!unsaved)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        unsaved[i] = i < autosave->waiting_count ? &autosave->waiting[i] : &chat->conversation;
        /* The text is in memory, and is worth keeping without its tokens. */
        export_read_tokens(chat->setup.store, unsaved[i], IGNORED_ERROR);
    }
    bool written = rescue_write(unsaved, count, path, error);
    free(unsaved);
    return written;
}

void autosave_free(struct chat *chat)
{
    struct autosave *autosave = &chat->autosave;
    if (autosave->deleted_id != 0)
        saved_cache_delete(autosave->deleted_id);
    for (size_t i = 0; i < autosave->waiting_count; i++)
        conversation_free(&autosave->waiting[i]);
    free(autosave->waiting);
    json_decref(autosave->settings);
}

void autosave_add_history(struct chat *chat, struct input line)
{
    if (autosave_is_on(chat) && chat->display->interactive)
        store_add_history(chat->setup.store, &chat->conversation, line.text,
                          line.kind == INPUT_MESSAGE, IGNORED_ERROR);
}

void autosave_move_history(struct chat *chat, const char *text)
{
    if (autosave_is_on(chat) && chat->display->interactive)
        store_move_history(chat->setup.store, &chat->conversation, text, IGNORED_ERROR);
}

uint64_t autosave_cache_limit(const struct chat *chat)
{
    return autosave_is_on(chat) ? (uint64_t)chat->setup.given->chat.saved_cache_megabytes * 1000000
                                : 0;
}
