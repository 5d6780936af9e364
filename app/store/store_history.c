/* The input history, and deleting chats along with their lines in it. */
#include "app/store/store.h"

enum { HISTORY_LINES = 1000 };

/* Until a conversation has an id, its lines are filed under a negative number. */
static int64_t history_key(struct conversation *conversation)
{
    if (conversation->id == 0 && conversation->history_key == 0) {
        uint64_t bits;
        sqlite3_randomness(sizeof bits, &bits);
        conversation->history_key = -1 - (int64_t)(bits >> 1);
    }
    return conversation->id != 0 ? conversation->id : conversation->history_key;
}

bool store_add_history(struct store *store, struct conversation *conversation, const char *text,
                       bool literal, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    database_run(store,
                 "INSERT INTO history(text, literal, chat) SELECT ?1, ?2, ?3"
                 "  WHERE (?1, ?3) IS NOT"
                 "    (SELECT text, chat FROM history ORDER BY id DESC LIMIT 1)",
                 "tii", text, (int64_t)literal, history_key(conversation));
    int64_t id = database_inserted_id(store);
    database_run(store, "DELETE FROM history WHERE id <= ?", "i", id - HISTORY_LINES);
    return database_end(store, error);
}

bool store_move_history(struct store *store, struct conversation *conversation, const char *text,
                        struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    database_run(store,
                 "UPDATE history SET chat = ? WHERE id = (SELECT max(id) FROM history"
                 "  WHERE text = ?)",
                 "it", history_key(conversation), text);
    return database_end(store, error);
}

bool store_read_history(struct store *store,
                        void (*take)(void *context, const char *text, bool literal), void *context,
                        struct error *error)
{
    database_begin(store, TRANSACTION_READ);
    sqlite3_stmt *row = database_query(
        store,
        "SELECT text, literal FROM (SELECT *, lag(text) OVER (ORDER BY id) AS previous"
        "  FROM history) WHERE text IS NOT previous ORDER BY id",
        "");
    while (database_next(store, row))
        take(context, database_text(row, 0), sqlite3_column_int(row, 1));
    return database_end(store, error);
}

/* Version 1 did not record a line's chat. Such a line is taken to be chat ?1's if it, or its
 * argument, is one of the chat's questions or system prompts, or its title. One that matches no
 * chat is attributed by the nearest lines that do: a message must lie between two of this chat's,
 * and a command next to one. */
static const char delete_unattributed_lines[] =
    "WITH texts(chat, text) AS" MATERIALIZED "("
    "  SELECT chat, CAST(substr(CAST(question AS BLOB),"
    "    coalesce(json_extract(details, '$.typed'), 0) + 1) AS TEXT) FROM turns"
    "  UNION ALL SELECT chat, json_extract(details, '$.settings.system') FROM turns"
    "  UNION ALL SELECT id, json_extract(settings, '$.system') FROM chats"
    "  UNION ALL SELECT id, title FROM chats),"
    "own AS (SELECT text FROM texts WHERE chat = ?1),"
    "others AS (SELECT text FROM texts WHERE chat <> ?1),"
    "lines AS (SELECT id, text, text GLOB '/*' AND NOT literal AS is_command,"
    "    iif(text GLOB '/*', trim(substr(text, instr(text, ' ')), char(9, 10, 32)), text)"
    "      AS argument"
    "  FROM history WHERE chat IS NULL OR chat NOT IN (SELECT id FROM chats)),"
    "matched AS" MATERIALIZED "(SELECT id, is_command, CASE"
    "  WHEN text IN own OR argument IN own THEN true"
    "  WHEN text IN others OR argument IN others THEN false END AS is_own FROM lines) "
    "DELETE FROM history WHERE id IN (SELECT id FROM matched AS line WHERE coalesce(is_own,"
    "  is_command + coalesce((SELECT is_own FROM matched"
    "    WHERE id < line.id AND is_own NOTNULL ORDER BY id DESC LIMIT 1), 0)"
    "  + coalesce((SELECT is_own FROM matched"
    "    WHERE id > line.id AND is_own NOTNULL ORDER BY id LIMIT 1), 0) >= 2))";

bool store_delete(struct store *store, const int64_t *ids, size_t count, struct error *error)
{
    database_begin(store, TRANSACTION_WRITE);
    for (size_t i = 0; i < count; i++) {
        database_run(store, delete_unattributed_lines, "i", ids[i]);
        database_run(store,
                     "DELETE FROM history WHERE chat = ?1 OR text = '/load ' ||"
                     "  (SELECT title FROM chats WHERE id = ?1) COLLATE NOCASE",
                     "i", ids[i]);
        database_run(store, "DELETE FROM chats WHERE id = ?", "i", ids[i]);
    }
    database_rebuild_index(store);
    return database_end(store, error);
}
