#include "app/chat/store.h"

#define BLANKS " \t\n"

/* ?1 is the query as typed, ?2 the same for FTS5, ?3 its first word and ?4 the most rows. `hits`
 * has a turn for each chat. Only the rows that are returned are summed up. */
#define SUMMARIES(hits)                                                                        \
    "WITH hits(chat, turn) AS MATERIALIZED (" hits "),"                                        \
    "found AS MATERIALIZED (SELECT chats.*, turn FROM chats LEFT JOIN hits ON chat = id"       \
    "  WHERE turn OR instr(lower(title), lower(?1)) ORDER BY updated_ms DESC LIMIT ?4) "       \
    "SELECT id, updated_ms / 1000, (SELECT count(*) FROM turns WHERE chat = found.id), title," \
    "  json_extract(settings, '$.name'),"                                                      \
    "  (SELECT iif(at > 24, '…' || substr(text, at - 24, 200), substr(text, 1, 200)) FROM"   \
    "    (SELECT question || ' ' || reply AS text, instr(lower(question || ' ' || reply),"     \
    "      lower(?3)) AS at FROM turns WHERE id = turn)) "                                     \
    "FROM found ORDER BY updated_ms DESC"

static const char every_chat[] = SUMMARIES("SELECT 0, 0");
static const char by_words[] = SUMMARIES("SELECT chat, max(id) FROM turns WHERE id IN"
                                         "  (SELECT rowid FROM search(?2)) GROUP BY chat");
static const char by_bytes[] =
    SUMMARIES("SELECT chat, max(id) FROM turns"
              "  WHERE instr(question, ?1) OR instr(reply, ?1) GROUP BY chat");

/* Each word is quoted, so that none is an operator, and may be the start of a longer one. */
static void quote_words(const char *query, struct buffer *out)
{
    while (*(query += strspn(query, BLANKS))) {
        buffer_append_text(out, "\"");
        for (; *query && !strchr(BLANKS, *query); query++)
            buffer_append(out, *query == '"' ? " " : query, 1);
        buffer_append_text(out, "\"* ");
    }
}

/* The index knows words by the spaces between them, which Thai, Chinese and Japanese lack. All of
 * their letters take three bytes or more. */
static bool may_lack_spaces(const char *query)
{
    while (*query && (unsigned char)*query < 0xE0)
        query++;
    return *query != '\0';
}

bool store_search(struct store *store, const char *query, size_t most, struct summary_reader reader,
                  struct error *error)
{
    struct buffer words = {0}, first_word = {0};
    query += strspn(query, BLANKS);
    quote_words(query, &words);
    buffer_append(&first_word, query, strcspn(query, BLANKS));
    const char *sql = words.size == 0 ? every_chat : may_lack_spaces(query) ? by_bytes : by_words;

    database_begin(store, TRANSACTION_READ);
    sqlite3_stmt *row =
        database_query(store, sql, "ttti", query, buffer_text(&words), buffer_text(&first_word),
                       (int64_t)size_min(most, INT64_MAX));
    while (database_next(store, row)) {
        struct chat_summary summary = {
            .id = sqlite3_column_int64(row, 0),
            .updated = sqlite3_column_int64(row, 1),
            .turns = (size_t)sqlite3_column_int64(row, 2),
            .title = database_text(row, 3),
            .model = database_text(row, 4),
            .excerpt = database_text(row, 5),
        };
        reader.take(reader.context, &summary);
    }
    buffer_free(&words);
    buffer_free(&first_word);
    return database_end(store, error);
}
