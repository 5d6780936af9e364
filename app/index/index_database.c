#include "app/index/index_database.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/index/index.h"
#include "app/index/index_cache.h"
#include "app/index/words.h"

#define VERSION "2"

enum { RETRY_MILLISECONDS = 50 };

/* "search" holds only the words of the passages. To remove them FTS5 must be given them again. */
static const char schema[] =
    "PRAGMA user_version = " VERSION ";"
    "CREATE TABLE files(id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL,"
    "  name TEXT NOT NULL, stamp INTEGER NOT NULL, passages INTEGER NOT NULL);"
    "CREATE TABLE passages(id INTEGER PRIMARY KEY, line INTEGER NOT NULL, headings TEXT NOT NULL,"
    "  text TEXT NOT NULL);"
    "CREATE VIRTUAL TABLE search USING fts5(text, name, headings, content = '', columnsize = 0,"
    "  tokenize = 'porter ascii');"
    "INSERT INTO search(search, rank) VALUES('hashsize', 16000000);";

struct index *index_create(json_t *sources, bool in_memory)
{
    struct index *index = malloc(sizeof *index);
    if (index)
        *index = (struct index){.sources = json_incref(sources), .in_memory = in_memory};
    return index;
}

static void disconnect(struct index *index)
{
    sqlite3_close(index->connection);
    index->connection = NULL;
}

void index_destroy(struct index *index)
{
    if (!index)
        return;
    disconnect(index);
    json_decref(index->sources);
    file_list_free(&index->list);
    free(index->rows);
    free(index);
}

bool index_is_of(const struct index *index, const json_t *sources)
{
    return index && json_equal(index->sources, sources);
}

bool index_check(struct index *index, int result)
{
    if (index->failure == SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
        index->failure = result;
    return index->failure == SQLITE_OK;
}

void index_execute(struct index *index, const char *sql)
{
    if (index->failure == SQLITE_OK)
        index_check(index, sqlite3_exec(index->connection, sql, NULL, NULL, NULL));
}

sqlite3_stmt *index_prepare(struct index *index, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (index->failure == SQLITE_OK)
        index_check(index, sqlite3_prepare_v2(index->connection, sql, -1, &statement, NULL));
    return statement;
}

bool index_step(struct index *index, sqlite3_stmt *statement)
{
    int result = index->failure == SQLITE_OK ? sqlite3_step(statement) : SQLITE_DONE;
    index_check(index, result);
    if (result != SQLITE_ROW)
        sqlite3_reset(statement);
    return result == SQLITE_ROW;
}

struct span index_column(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return span_of(text ? text : "");
}

/* words(text) */
static void sql_words(sqlite3_context *context, int count UNUSED, sqlite3_value **values)
{
    const char *text = (const char *)sqlite3_value_text(values[0]);
    struct buffer words = {0};
    words_append(&words, span_of(text ? text : ""));
    sqlite3_result_text64(context, words.data, words.size, free, SQLITE_UTF8);
    if (words.failed)
        sqlite3_result_error_nomem(context);
}

static int wait_for_lock(void *context, int tries UNUSED)
{
    struct index *index = context;
    sqlite3_sleep(RETRY_MILLISECONDS);
    return progress_report(index->progress, 0, index->list.bytes) ||
           index_check(index, SQLITE_INTERRUPT);
}

static void connect_to_database(struct index *index)
{
    if (!index->in_memory && !index_cache_reserve(index->sources, &index->path))
        index->in_memory = true;
    const char *name = index->in_memory ? ":memory:" : index->path.text;
    if (!index_check(index, sqlite3_open_v2(name, &index->connection, SQLITE_OPEN_READWRITE, NULL)))
        return;
    sqlite3_busy_handler(index->connection, wait_for_lock, index);
    index_check(index, sqlite3_create_function(index->connection, "words", 1, SQLITE_UTF8, NULL,
                                               sql_words, NULL, NULL));
    index_execute(index, "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
                         "PRAGMA synchronous = NORMAL");
}

void index_begin(struct index *index)
{
    index->failure = SQLITE_OK;
    if (!index->in_memory) /* the file may have been deleted since */
        disconnect(index);
    if (!index->connection)
        connect_to_database(index);
    index_execute(index, "BEGIN IMMEDIATE");
    sqlite3_stmt *version = index_prepare(index, "PRAGMA user_version");
    bool has_row = index_step(index, version);
    bool is_new = has_row && span_equals(index_column(version, 0), "0");
    if (has_row && !is_new && !span_equals(index_column(version, 0), VERSION))
        index_check(index, SQLITE_NOTADB);
    sqlite3_finalize(version);
    if (is_new)
        index_execute(index, schema);
}

bool index_end(struct index *index, struct error *error)
{
    index_execute(index, "COMMIT");
    if (index->failure == SQLITE_OK)
        return true;
    disconnect(index); /* which rolls back */
    return index->failure == SQLITE_INTERRUPT
               ? FAIL(error, "indexing was stopped")
               : FAIL(error, "the files cannot be indexed: %s", sqlite3_errstr(index->failure));
}

bool index_recover(struct index *index)
{
    int failure = index->failure;
    if (index->in_memory || failure == SQLITE_OK || failure == SQLITE_INTERRUPT ||
        failure == SQLITE_NOMEM)
        return false;
    /* A file that cannot be brought up to date may hold what the user has deleted. */
    index_cache_delete(index->path.text);
    bool is_damaged = failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB ||
                      failure == SQLITE_ERROR || failure == SQLITE_CONSTRAINT;
    index->in_memory = !is_damaged || index->was_deleted;
    index->was_deleted = true;
    return true;
}
