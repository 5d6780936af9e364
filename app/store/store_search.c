/* Lists the saved chats, and searches them. */
#include "app/store/search_terms.h"
#include "app/store/store.h"

enum {
    CHARACTERS_BEFORE_MATCH = 24,
    EXCERPT_CHARACTERS = 200,
};

#define TURN_TEXT "question || ' ' || " DATABASE_WHOLE_REPLY
#define TURN_HOLDS_WORDS "holds_words(search_terms(" TURN_TEXT "), ?1, false)"

/* ?1 is the query's words, ?2 the same for FTS5 and ?3 the most rows. `matching` is a condition on
 * turns. Only the returned rows are summarized. */
#define SUMMARIES(matching)                                                                      \
    "WITH hits(chat, turn) AS" MATERIALIZED "  (SELECT chat, max(id) FROM turns WHERE " matching \
    " GROUP BY chat),"                                                                           \
    "found AS" MATERIALIZED "(SELECT chats.*, turn FROM chats LEFT JOIN hits ON chat = id"       \
    "  WHERE turn OR ?1 = '' OR holds_words(search_terms(title), ?1, true)"                      \
    "  ORDER BY updated_ms DESC LIMIT ?3) "                                                      \
    "SELECT id, updated_ms / 1000, (SELECT count(*) FROM turns WHERE chat = found.id), title,"   \
    "  json_extract(settings, '$.name'),"                                                        \
    "  (SELECT " TURN_TEXT " FROM turns WHERE id = found.turn) "                                 \
    "FROM found ORDER BY updated_ms DESC"

static const char every_chat[] = SUMMARIES("false");
static const char by_scan[] = SUMMARIES(TURN_HOLDS_WORDS);
/* The index lacks the pieces of replies that are running or were killed. */
static const char by_index[] =
    SUMMARIES("id IN (SELECT rowid FROM search(?2) UNION ALL SELECT id FROM turns"
              "  WHERE id IN (SELECT turn FROM pieces) AND " TURN_HOLDS_WORDS ")");

/* Each word is a phrase, whose last term may be the start of a longer one. */
static void append_phrases(struct buffer *out, const char *words)
{
    for (const char *end; (end = strchr(words, '\n')); words = end + 1)
        buffer_printf(out, "\"%.*s\"* ", (int)(end - words), words);
}

static bool starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

static void append_match(struct buffer *out, struct span text, const char *words)
{
    size_t start = search_terms_locate(text, words);
    for (size_t count = 0; start > 0 && count < CHARACTERS_BEFORE_MATCH;)
        count += starts_character(text.data[--start]);
    size_t end = start;
    for (size_t count = 0; end < text.size && count < EXCERPT_CHARACTERS;)
        count += starts_character(text.data[++end]);
    buffer_append_text(out, start > 0 ? "…" : "");
    buffer_append(out, text.data + start, end - start);
}

static void read_summary(sqlite3_stmt *row, const char *words, struct summary_reader reader)
{
    SCOPED_BUFFER excerpt = {0};
    append_match(&excerpt, span_of(database_text(row, 5)), words);
    struct chat_summary summary = {
        .id = sqlite3_column_int64(row, 0),
        .updated = sqlite3_column_int64(row, 1),
        .turns = (size_t)sqlite3_column_int64(row, 2),
        .title = database_text(row, 3),
        .model = database_text(row, 4),
        .excerpt = buffer_text(&excerpt),
    };
    reader.take(reader.context, &summary);
}

bool store_search(struct store *store, const char *query, size_t most, struct summary_reader reader,
                  struct error *error)
{
    SCOPED_BUFFER words = {0}, phrases = {0};
    search_terms_of_query(&words, span_of(query));
    append_phrases(&phrases, buffer_text(&words));

    database_begin(store, TRANSACTION_READ);
    database_require_memory(store, !words.failed && !phrases.failed);
    /* The index of version 1 has other terms. */
    const char *sql = words.size == 0 ? every_chat : store->version == 1 ? by_scan : by_index;
    sqlite3_stmt *row = database_query(store, sql, "tti", buffer_text(&words),
                                       buffer_text(&phrases), (int64_t)size_min(most, INT64_MAX));
    while (database_next(store, row))
        read_summary(row, buffer_text(&words), reader);
    return database_end(store, error);
}
