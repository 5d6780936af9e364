#include "app/store/store.h"

#include <errno.h>
#include <stdlib.h>

#include "app/base/write.h"
#include "app/store/chat_json.h"
#include "engine/base/json_file.h"

#define LAST_PIECE "coalesce((SELECT max(id) FROM pieces WHERE turn = turns.id), 0)"

static int64_t id_of(const struct turn *turn)
{
    return turn ? turn->stored.id : 0;
}

static bool needs_saving(const struct turn *turn)
{
    return turn->changed || turn->stored.id == 0;
}

static bool has_changed_turns(const struct conversation *conversation)
{
    for (size_t i = 0; i < conversation->count; i++)
        if (needs_saving(conversation->turns[i]))
            return true;
    return conversation->stored_last != id_of(conversation_last(conversation));
}

/* Whether its row is as this process last saw it. */
static bool is_untouched(struct store *store, const struct turn *turn)
{
    return database_run(store,
                        "SELECT 1 FROM turns WHERE id = ? AND revision = ? AND " LAST_PIECE " = ?",
                        "iii", turn->stored.id, turn->stored.revision, turn->stored.last_piece);
}

/* A reply must not change under a question that another process has asked about it. */
static bool may_rewrite(struct store *store, const struct turn *turn)
{
    int64_t known = 0;
    for (const struct turn *child = turn->children.last_child; child; child = child->prev_sibling)
        known += child->stored.id != 0;
    return is_untouched(store, turn) &&
           database_run(store, "SELECT count(*) FROM turns WHERE parent = ?", "i", id_of(turn)) <=
               known;
}

/* Clears the id of each turn whose row has a conflict, so that it is saved as a branch. A new turn
 * follows the reply that its model saw, and not what another process has made of that reply. */
static void detach_conflicts(struct store *store, struct conversation *conversation)
{
    for (size_t i = conversation->count; i-- > 0;) {
        struct turn *turn = conversation->turns[i], *parent = turn->parent;
        if (id_of(turn) != 0 && turn->changed && !may_rewrite(store, turn))
            turn->stored.id = 0;
        if (id_of(turn) == 0 && id_of(parent) != 0 && !is_untouched(store, parent))
            parent->stored.id = 0;
    }
}

static void save_turn(struct store *store, int64_t chat, struct turn *turn)
{
    SCOPED_BUFFER details = {0}, messages = {0}, tokens = {0};
    write_json(&details, chat_json_details(turn), LAYOUT_ONE_LINE);
    write_json(&messages, chat_json_messages(turn), LAYOUT_ONE_LINE);
    if (turn->finish_reason != FINISH_UNFINISHED)
        write_json(&tokens, chat_json_tokens(turn), LAYOUT_ONE_LINE);
    database_require_memory(store, !details.failed && !messages.failed && !tokens.failed);
    if (id_of(turn) != 0) {
        database_unindex_turn(store, id_of(turn));
        database_run(store, "DELETE FROM pieces WHERE turn = ?", "i", id_of(turn));
    }
    int64_t revision = turn->stored.revision + 1;
    database_run(
        store,
        "INSERT INTO turns VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT(id) DO UPDATE SET"
        "  reply = ?6, details = ?7, tokens = ?8, revision = ?9, messages = ?10",
        "kikkttttit", id_of(turn), chat, id_of(turn->parent), id_of(turn->fork.source),
        buffer_text(&turn->question.text), buffer_text(&turn->reply), details.data, tokens.data,
        revision, messages.data);
    int64_t id = id_of(turn) != 0 ? id_of(turn) : database_inserted_id(store);
    database_index_turn(store, id);
    turn->stored = (struct stored_turn){.id = id, .revision = revision};
}

/* Returns its id, which is new if it was not there or another process has deleted it. Columns that
 * this process has not changed keep their stored values. */
static int64_t save_chat(struct store *store, const struct conversation *conversation,
                         bool turns_changed)
{
    SCOPED_BUFFER title = {0}, settings = {0};
    conversation_append_title(conversation, &title);
    if (conversation->settings)
        write_json(&settings, json_incref(conversation->settings), LAYOUT_ONE_LINE);
    database_require_memory(store, !title.failed && !settings.failed);
    int64_t id = database_run(store, "SELECT id FROM chats WHERE id = ?", "i", conversation->id);
    /* Of the chats that changed within one second, the last must still sort last. */
    database_run(
        store,
        "INSERT INTO chats VALUES(?1, ?2, ?3, (SELECT"
        "  coalesce(max(updated_ms) + 1, ?4) FROM chats WHERE updated_ms BETWEEN ?4 AND ?4 + 998),"
        "  NULL, ?5) "
        "ON CONFLICT(id) DO UPDATE SET title = iif(?6, ?2, title),"
        "  updated_ms = excluded.updated_ms, settings = iif(?7, ?5, settings)",
        "ktiitii", id, buffer_text(&title), (int64_t)conversation->date,
        (int64_t)conversation->updated * 1000, settings.data, (int64_t)conversation->title_changed,
        (int64_t)(turns_changed || conversation->settings_changed));
    return id != 0 ? id : database_inserted_id(store);
}

/* A failure leaves the turns' stored ids wrong. */
static bool save_once(struct store *store, struct conversation *conversation, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    bool turns_changed = has_changed_turns(conversation);
    int64_t id = save_chat(store, conversation, turns_changed);
    for (size_t i = 0; id != conversation->id && i < conversation->count; i++)
        conversation->turns[i]->stored.id = 0;
    detach_conflicts(store, conversation);
    for (size_t i = 0; i < conversation->count && !store->failed; i++)
        if (needs_saving(conversation->turns[i]))
            save_turn(store, id, conversation->turns[i]);
    if (turns_changed || id != conversation->id)
        database_run(store, "UPDATE chats SET current = ? WHERE id = ?", "ki",
                     id_of(conversation_last(conversation)), id);
    if (id != conversation->id || conversation->history_key != 0)
        database_run(store, "UPDATE history SET chat = ? WHERE chat IN (?, ?)", "ikk", id,
                     conversation->id, conversation->history_key);
    if (!database_end(store, error))
        return false;
    for (size_t i = 0; i < conversation->count; i++)
        conversation->turns[i]->changed = false;
    conversation->id = id;
    conversation->stored_last = id_of(conversation_last(conversation));
    conversation->history_key = 0;
    conversation->title_changed = conversation->settings_changed = false;
    return true;
}

bool store_save(struct store *store, struct conversation *conversation, struct error *error)
{
    size_t count = conversation->count;
    struct stored_turn *before = calloc(count + 1, sizeof *before);
    if (!before)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        before[i] = conversation->turns[i]->stored;
    /* An attempt that finds the disk full empties the log, which may free enough for another. */
    bool saved = false;
    for (int tries = 0; !saved && (tries == 0 || (tries == 1 && store->was_full)); tries++) {
        saved = save_once(store, conversation, error);
        for (size_t i = 0; !saved && i < count; i++)
            conversation->turns[i]->stored = before[i];
    }
    free(before);
    return saved;
}

bool store_is_behind(const struct conversation *conversation)
{
    return conversation->title_changed || conversation->settings_changed ||
           has_changed_turns(conversation);
}

bool store_extend_reply(struct store *store, struct turn *turn, const char *text)
{
    int64_t piece = 0;
    database_begin(store, TRANSACTION_WRITE_AT_ONCE);
    if (may_rewrite(store, turn)) {
        database_run(store, "INSERT INTO pieces(turn, text) VALUES(?, ?)", "it", id_of(turn), text);
        piece = database_inserted_id(store);
    }
    if (!database_end(store, IGNORED_ERROR))
        return false;
    if (piece == 0)
        turn->changed = true;
    else
        turn->stored.last_piece = piece;
    return piece != 0;
}

bool store_remove_turn(struct store *store, const struct turn *turn, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    if (!may_rewrite(store, turn))
        return database_end(store, error);
    database_unindex_turn(store, id_of(turn));
    int64_t chat = database_run(store, "SELECT chat FROM turns WHERE id = ?", "i", id_of(turn));
    database_run(store, "DELETE FROM turns WHERE id = ?", "i", id_of(turn));
    database_run(store, "UPDATE chats SET current = ? WHERE id = ? AND current = ?", "kii",
                 id_of(turn->parent), chat, id_of(turn));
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
    int64_t wanted = *(const int64_t *)id, found = id_of(*(struct turn *const *)turn);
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
    turn->stored = (struct stored_turn){.id = sqlite3_column_int64(row, 0),
                                        .revision = sqlite3_column_int64(row, 6),
                                        .last_piece = sqlite3_column_int64(row, 7)};
    turn->fork.source = source && source->parent == turn->parent ? source : NULL;
    turn->tokens_unread = true;
    buffer_append_text(&turn->question.text, database_text(row, 3));
    buffer_append_text(&turn->reply, database_text(row, 4));
    json_auto_t *details = json_parse(span_of(database_text(row, 5)), 0, error);
    const char *listed = database_text(row, 8);
    json_auto_t *messages = details && *listed ? json_parse(span_of(listed), 0, error) : NULL;
    bool read = details && (messages || !*listed) && chat_json_read_details(turn, details, error) &&
                chat_json_read_messages(turn, messages, error);
    return read || FAIL_IN(error, "turn %zu cannot be read", conversation->count);
}

#define SELECT_TURNS(revision, messages)                                                     \
    "SELECT id, parent, fork_source, question, " DATABASE_WHOLE_REPLY ", details, " revision \
    ", " LAST_PIECE ", " messages " FROM turns WHERE chat = ? ORDER BY id"

bool store_load(struct store *store, const char *name, struct conversation *conversation,
                struct error *error)
{
    if (!store_find(store, name, &conversation->id, error))
        return false;
    database_begin(store, TRANSACTION_READ);
    const char *turns =
        store->version == 1 ? SELECT_TURNS("0", "NULL") : SELECT_TURNS("revision", "messages");
    sqlite3_stmt *row = database_query(store, turns, "i", conversation->id);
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
        conversation->stored_last = id_of(conversation_last(conversation));
        conversation->settings = json_parse(span_of(database_text(row, 4)), 0, error);
        database_require_memory(store, conversation->settings || errno != ENOMEM);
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
    /* Another process may have continued the reply. */
    sqlite3_stmt *row = database_query(store, "SELECT tokens FROM turns WHERE id = ? AND reply = ?",
                                       "it", id_of(turn), buffer_text(&turn->reply));
    while (database_next(store, row)) {
        json_auto_t *tokens = json_loads(database_text(row, 0), 0, NULL);
        store->failed = !chat_json_read_tokens(turn, tokens, &store->error);
    }
    turn->tokens_unread = !database_end(store, error);
    if (turn->tokens_unread)
        turn->token_count = 0;
    return !turn->tokens_unread;
}
