#include "app/chat/store.h"

#include <errno.h>
#include <stdlib.h>

#include "app/chat/record.h"
#include "app/write.h"
#include "engine/format/json_file.h"

enum {
    HISTORY_LINES = 1000
};

static int64_t id_of(const struct turn *turn)
{
    return turn ? turn->id : 0;
}

static void require_memory(struct store *store, bool enough)
{
    if (!enough && !store->failed)
        store->failed = !FAIL_MEMORY(&store->error);
}

static void save_turn(struct store *store, int64_t chat, struct turn *turn)
{
    struct buffer details = {0}, tokens = {0};
    write_json(&details, record_details(turn), LAYOUT_ONE_LINE);
    if (turn->ending != ENDING_UNFINISHED)
        write_json(&tokens, record_tokens(turn), LAYOUT_ONE_LINE);
    require_memory(store, !details.failed && !tokens.failed);
    int64_t id = database_run(
        store,
        "INSERT INTO turns VALUES(?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
        "  reply = excluded.reply, details = excluded.details, tokens = excluded.tokens "
        "RETURNING id",
        "kikktttt", turn->id, chat, id_of(turn->parent), id_of(turn->fork.source),
        buffer_text(&turn->question.text), buffer_text(&turn->reply), details.data, tokens.data);
    database_run(store, "DELETE FROM pieces WHERE turn = ?", "i", id);
    if (!store->failed)
        turn->id = id;
    buffer_free(&details);
    buffer_free(&tokens);
}

/* Returns its id, which is new if it was not there or another process has deleted it. */
static int64_t save_chat(struct store *store, const struct conversation *conversation)
{
    struct buffer title = {0}, settings = {0};
    conversation_append_title(conversation, &title);
    if (conversation->settings)
        write_json(&settings, json_incref(conversation->settings), LAYOUT_ONE_LINE);
    require_memory(store, !title.failed && !settings.failed);
    /* Of the chats that changed within one second, the last must still sort last. */
    int64_t id = database_run(
        store,
        "INSERT INTO chats VALUES((SELECT id FROM chats WHERE id = ?1), ?2, ?3, (SELECT"
        "  coalesce(max(updated_ms) + 1, ?4) FROM chats WHERE updated_ms BETWEEN ?4 AND ?4 + 998),"
        "  NULL, ?5) "
        "ON CONFLICT DO UPDATE SET title = ?2, updated_ms = excluded.updated_ms, settings = ?5 "
        "RETURNING id",
        "itiit", conversation->id, buffer_text(&title), (int64_t)conversation->date,
        (int64_t)conversation->updated * 1000, settings.data);
    buffer_free(&title);
    buffer_free(&settings);
    return id;
}

bool store_save(struct store *store, struct conversation *conversation, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    int64_t id = save_chat(store, conversation);
    if (store->failed)
        return database_end(store, error);
    struct turn **turns = conversation->turns;
    size_t known = 0;
    while (id == conversation->id && known < conversation->count && turns[known]->id != 0)
        known++;
    for (size_t i = 0; i < conversation->count; i++) {
        if (i >= known)
            turns[i]->id = 0;
        if (i >= known || turns[i]->changed)
            save_turn(store, id, turns[i]);
    }
    database_run(store, "UPDATE chats SET current = ? WHERE id = ?", "ki",
                 id_of(conversation_last(conversation)), id);
    bool saved = database_end(store, error);
    for (size_t i = 0; i < conversation->count; i++) {
        if (saved)
            turns[i]->changed = false;
        else if (i >= known)
            turns[i]->id = 0;
    }
    if (saved)
        conversation->id = id;
    return saved;
}

bool store_extend_reply(struct store *store, const struct turn *turn, const char *text)
{
    struct error ignored;
    database_begin(store, TRANSACTION_WRITE_AT_ONCE);
    database_run(store, "INSERT INTO pieces(turn, text) VALUES(?, ?)", "it", turn->id, text);
    return database_end(store, &ignored);
}

bool store_remove_turn(struct store *store, const struct turn *turn, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    int64_t chat = database_run(store,
                                "DELETE FROM turns WHERE id = ?1 AND NOT EXISTS"
                                "  (SELECT 1 FROM turns WHERE parent = ?1) RETURNING chat",
                                "i", turn->id);
    database_run(store, "UPDATE chats SET current = ? WHERE id = ? AND current = ?", "kii",
                 id_of(turn->parent), chat, turn->id);
    database_run(
        store,
        "DELETE FROM chats WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM turns WHERE chat = ?1)", "i",
        chat);
    return database_end(store, error);
}

bool store_find(struct store *store, const char *name, int64_t *id, struct error *error)
{
    database_begin(store, TRANSACTION_READ);
    *id = database_run(store, "SELECT id FROM chats WHERE id = ?", "t", name);
    if (*id == 0)
        *id = database_run(store,
                           "SELECT id FROM chats WHERE ?1 IS NULL OR title = ?1 COLLATE NOCASE "
                           "ORDER BY updated_ms DESC LIMIT 1",
                           "t", name);
    if (!database_end(store, error))
        return false;
    if (*id == 0 && name)
        return FAIL(error, "no saved chat has the id or title '%s'; vitro chats lists them", name);
    return *id != 0 || FAIL(error, "no chat has been saved yet");
}

static int compare_ids(const void *id, const void *turn)
{
    int64_t wanted = *(const int64_t *)id, found = (*(struct turn *const *)turn)->id;
    return (wanted > found) - (wanted < found);
}

static struct turn *turn_with_id(const struct conversation *conversation, int64_t id)
{
    if (conversation->count == 0)
        return NULL;
    struct turn **found =
        bsearch(&id, conversation->turns, conversation->count, sizeof(struct turn *), compare_ids);
    return found ? *found : NULL;
}

static bool load_turn(struct conversation *conversation, sqlite3_stmt *row, struct error *error)
{
    const struct turn *source = turn_with_id(conversation, sqlite3_column_int64(row, 2));
    struct turn *turn =
        conversation_add(conversation, turn_with_id(conversation, sqlite3_column_int64(row, 1)));
    if (!turn)
        return FAIL_MEMORY(error);
    turn->id = sqlite3_column_int64(row, 0);
    turn->fork.source = source && source->parent == turn->parent ? source : NULL;
    turn->tokens_unread = true;
    buffer_append_text(&turn->question.text, database_text(row, 3));
    buffer_append_text(&turn->reply, database_text(row, 4));
    json_t *details = json_parse(span_of(database_text(row, 5)), 0, error);
    bool read = details && record_read_details(turn, details, error);
    json_decref(details);
    if (!read)
        error_prefix(error, "turn %zu cannot be read", conversation->count);
    return read;
}

bool store_load(struct store *store, const char *name, struct conversation *conversation,
                struct error *error)
{
    if (!store_find(store, name, &conversation->id, error))
        return false;
    database_begin(store, TRANSACTION_READ);
    sqlite3_stmt *row = database_query(
        store,
        "SELECT id, parent, fork_source, question, reply || coalesce((SELECT group_concat(text, '')"
        "  FROM (SELECT text FROM pieces WHERE turn = turns.id ORDER BY id)), ''), details "
        "FROM turns WHERE chat = ? ORDER BY id",
        "i", conversation->id);
    while (database_next(store, row))
        store->failed = !load_turn(conversation, row, &store->error);
    row = database_query(
        store, "SELECT title, date, updated_ms / 1000, current, settings FROM chats WHERE id = ?",
        "i", conversation->id);
    while (database_next(store, row)) {
        buffer_append_text(&conversation->title, database_text(row, 0));
        conversation->date = sqlite3_column_int64(row, 1);
        conversation->updated = sqlite3_column_int64(row, 2);
        conversation_go_to(conversation, turn_with_id(conversation, sqlite3_column_int64(row, 3)));
        conversation->settings = json_parse(span_of(database_text(row, 4)), 0, error);
        require_memory(store, conversation->settings || errno != ENOMEM);
    }
    if (database_end(store, error))
        return true;
    conversation_free(conversation);
    return false;
}

bool store_read_tokens(struct store *store, struct turn *turn, struct error *error)
{
    if (!turn->tokens_unread)
        return true;
    database_begin(store, TRANSACTION_READ);
    /* Another process may have gone on with the reply. */
    sqlite3_stmt *row = database_query(store, "SELECT tokens FROM turns WHERE id = ? AND reply = ?",
                                       "it", turn->id, buffer_text(&turn->reply));
    while (database_next(store, row)) {
        json_t *tokens = json_loads(database_text(row, 0), 0, NULL);
        store->failed = !record_read_tokens(turn, tokens, &store->error);
        json_decref(tokens);
    }
    turn->tokens_unread = !database_end(store, error);
    if (turn->tokens_unread)
        turn->token_count = 0;
    return !turn->tokens_unread;
}

bool store_delete(struct store *store, int64_t id, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    database_run(store,
                 "DELETE FROM history WHERE text IN (SELECT CAST(substr(CAST(question AS BLOB),"
                 "  json_extract(details, '$.typed') + 1) AS TEXT) FROM turns WHERE chat = ?)",
                 "i", id);
    database_run(store, "DELETE FROM chats WHERE id = ?", "i", id);
    return database_end(store, error);
}

bool store_add_history(struct store *store, const char *text, bool literal, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    int64_t id = database_run(store,
                              "INSERT INTO history(text, literal) SELECT ?1, ?2 WHERE ?1 IS NOT"
                              "  (SELECT text FROM history ORDER BY id DESC LIMIT 1) RETURNING id",
                              "ti", text, (int64_t)literal);
    database_run(store, "DELETE FROM history WHERE id <= ?", "i", id - HISTORY_LINES);
    return database_end(store, error);
}

bool store_read_history(struct store *store,
                        void (*take)(void *context, const char *text, bool literal), void *context,
                        struct error *error)
{
    database_begin(store, TRANSACTION_READ);
    sqlite3_stmt *row = database_query(store, "SELECT text, literal FROM history ORDER BY id", "");
    while (database_next(store, row))
        take(context, database_text(row, 0), sqlite3_column_int(row, 1));
    return database_end(store, error);
}
