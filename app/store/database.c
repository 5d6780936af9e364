#include "app/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "app/store/search_terms.h"
#include "engine/base/json_file.h"

enum {
    SCHEMA_VERSION = 2,
    APPLICATION_ID = 0x7669746F, /* "vito" */
    BUSY_TIMEOUT_MILLISECONDS = 3000,
    RETRY_MILLISECONDS = 10,
};

#define CREATE_INDEX                                                                          \
    "CREATE VIRTUAL TABLE search USING fts5(terms, content = '', columnsize = 0, tokenize = " \
    "ascii);"
#define INDEXED_TERMS "search_terms(question || ' ' || reply)"

/* Ids are never used twice, since another process may still hold a deleted one. A running reply is
 * its `reply` followed by its pieces, so that storing it takes linear time. A turn's revision
 * counts the rewrites of its row. Its `messages` are those of an export; they are null if version 1
 * wrote the row. */
static const char schema[] =
    "CREATE TABLE chats(id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL,"
    "  date INTEGER NOT NULL, updated_ms INTEGER NOT NULL, current INTEGER, settings TEXT);"
    "CREATE INDEX chats_by_age ON chats(updated_ms);"
    "CREATE TABLE turns(id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE, parent INTEGER,"
    "  fork_source INTEGER, question TEXT NOT NULL, reply TEXT NOT NULL, details TEXT NOT NULL,"
    "  tokens TEXT, revision INTEGER NOT NULL DEFAULT 0, messages TEXT);"
    "CREATE INDEX turns_by_chat ON turns(chat);"
    "CREATE INDEX turns_by_parent ON turns(parent);"
    "CREATE TABLE pieces(id INTEGER PRIMARY KEY,"
    "  turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE, text TEXT NOT NULL);"
    "CREATE INDEX pieces_by_turn ON pieces(turn);"
    "CREATE TABLE history(id INTEGER PRIMARY KEY, text TEXT NOT NULL, literal INTEGER NOT NULL,"
    "  chat INTEGER);" CREATE_INDEX;

static const char migration_from_1[] =
    "DROP TRIGGER turn_added; DROP TRIGGER turn_removed; DROP TRIGGER turn_changed;"
    "DROP TABLE search;"
    "ALTER TABLE turns ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE turns ADD COLUMN messages TEXT;"
    "ALTER TABLE history ADD COLUMN chat INTEGER;" CREATE_INDEX;

static void fail(struct store *store, const char *cause)
{
    if (!store->failed)
        error_set(&store->error, "%s", cause);
    store->failed = true;
}

void database_require_memory(struct store *store, bool enough)
{
    if (!enough)
        fail(store, "out of memory");
}

/* For these results, errno names the cause better than SQLite's message. */
static bool has_system_error(const struct store *store, int result)
{
    return (result == SQLITE_IOERR || result == SQLITE_CANTOPEN) &&
           sqlite3_system_errno(store->connection) != 0;
}

static void check(struct store *store, int result)
{
    if (result == SQLITE_BUSY)
        store->was_locked = true;
    if (result == SQLITE_FULL || result == SQLITE_IOERR) /* the latter at a file size limit */
        store->was_full = true;
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
        fail(store, "the file is damaged; move it away to start a new one");
    else if (has_system_error(store, result))
        fail(store, strerror(sqlite3_system_errno(store->connection)));
    else if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
        fail(store, sqlite3_errmsg(store->connection));
}

static void execute(struct store *store, const char *sql)
{
    if (store->connection && !store->failed)
        check(store, sqlite3_exec(store->connection, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct store *store, const char *sql, const char *types,
                             va_list values)
{
    sqlite3_stmt *statement = NULL;
    if (store->connection && !store->failed)
        check(store, sqlite3_prepare_v2(store->connection, sql, -1, &statement, NULL));
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 't') {
            const char *text = va_arg(values, const char *);
            check(store, sqlite3_bind_text(statement, i + 1, text, -1, SQLITE_STATIC));
            continue;
        }
        int64_t number = va_arg(values, int64_t);
        if (number != 0 || types[i] == 'i')
            check(store, sqlite3_bind_int64(statement, i + 1, number));
    }
    return statement;
}

sqlite3_stmt *database_query(struct store *store, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = prepare(store, sql, types, values);
    va_end(values);
    return statement;
}

bool database_next(struct store *store, sqlite3_stmt *statement)
{
    int result = statement && !store->failed ? sqlite3_step(statement) : SQLITE_DONE;
    check(store, result);
    if (result != SQLITE_ROW)
        sqlite3_finalize(statement);
    return result == SQLITE_ROW;
}

int64_t database_run(struct store *store, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = prepare(store, sql, types, values);
    va_end(values);
    int64_t first = 0;
    while (database_next(store, statement))
        first = sqlite3_column_int64(statement, 0);
    return first;
}

int64_t database_inserted_id(struct store *store)
{
    bool inserted = store->connection && !store->failed && sqlite3_changes(store->connection) > 0;
    return inserted ? sqlite3_last_insert_rowid(store->connection) : 0;
}

const char *database_text(sqlite3_stmt *statement, int column)
{
    const unsigned char *text = sqlite3_column_text(statement, column);
    return text ? (const char *)text : "";
}

void database_index_turn(struct store *store, int64_t id)
{
    database_run(store,
                 "INSERT INTO search(rowid, terms) SELECT id, " INDEXED_TERMS
                 " FROM turns WHERE id = ?",
                 "i", id);
}

void database_unindex_turn(struct store *store, int64_t id)
{
    database_run(store,
                 "INSERT INTO search(search, rowid, terms) SELECT 'delete', id, " INDEXED_TERMS
                 " FROM turns WHERE id = ?",
                 "i", id);
}

void database_rebuild_index(struct store *store)
{
    execute(store, "INSERT INTO search(search) VALUES('delete-all');"
                   "INSERT INTO search(rowid, terms) SELECT id, " INDEXED_TERMS " FROM turns");
}

/* search_terms(text) */
static void sql_search_terms(sqlite3_context *context, int count UNUSED, sqlite3_value **values)
{
    const char *text = (const char *)sqlite3_value_text(values[0]);
    SCOPED_BUFFER terms = {0};
    search_terms_append(&terms, span_of(text ? text : ""));
    if (terms.failed)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text64(context, buffer_text(&terms), terms.size, SQLITE_TRANSIENT,
                              SQLITE_UTF8);
}

/* holds_words(terms, words, anywhere) */
static void sql_holds_words(sqlite3_context *context, int count UNUSED, sqlite3_value **values)
{
    const char *terms = (const char *)sqlite3_value_text(values[0]);
    const char *words = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(context, terms && words &&
                                    search_terms_hold(terms, words, sqlite3_value_int(values[2])));
}

static void add_functions(struct store *store)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    check(store, sqlite3_create_function(store->connection, "search_terms", 1, flags, NULL,
                                         sql_search_terms, NULL, NULL));
    check(store, sqlite3_create_function(store->connection, "holds_words", 3, flags, NULL,
                                         sql_holds_words, NULL, NULL));
}

/* False if the file is empty. Fails the transaction if it is foreign or too new. */
static bool has_schema(struct store *store)
{
    if (database_run(store, "PRAGMA schema_version", "") == 0)
        return false;
    store->version = database_run(store, "PRAGMA user_version", "");
    if (database_run(store, "PRAGMA application_id", "") != APPLICATION_ID)
        fail(store, "this is not a store of vitro's chats");
    else if (store->version > SCHEMA_VERSION)
        fail(store, "a newer vitro wrote this file; upgrade to use it");
    return true;
}

/* `sql` creates or migrates the tables. */
static void install_schema(struct store *store, const char *sql)
{
    char *stamp = sqlite3_mprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                  APPLICATION_ID, SCHEMA_VERSION);
    database_require_memory(store, stamp);
    execute(store, stamp);
    execute(store, sql);
    sqlite3_free(stamp);
    store->version = SCHEMA_VERSION;
}

static void migrate(struct store *store)
{
    install_schema(store, migration_from_1);
    database_rebuild_index(store);
    store->migrated = true;
}

/* SQLite does not wait by itself when two processes change the mode of a new file at once. */
static void use_write_ahead_log(struct store *store, int timeout)
{
    int result;
    while ((result = sqlite3_exec(store->connection, "PRAGMA journal_mode = WAL", NULL, NULL,
                                  NULL)) == SQLITE_BUSY &&
           timeout > 0)
        timeout -= sqlite3_sleep(RETRY_MILLISECONDS);
    check(store, result);
}

/* SQLite would create the file world-readable. Its log files inherit this mode. */
static void create_file(struct store *store)
{
    store->failed = !path_make_parents(store->path.text, &store->error);
    int file = store->failed ? -1 : open(store->path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        fail(store, strerror(errno));
    else
        close(file);
}

/* Even to read, SQLite makes a log beside the file, unless the file is opened as immutable. */
static bool is_immutable(const struct store *store)
{
    struct path folder = store->path, log;
    return access(dirname(folder.text), W_OK) != 0 &&
           path_format(&log, IGNORED_ERROR, "%s-wal", store->path.text) && path_size(log.text) == 0;
}

static void open_file(struct store *store)
{
    SCOPED_BUFFER uri = {0};
    buffer_append_text(&uri, "file:");
    for (const char *at = store->path.text; *at; at++)
        buffer_printf(&uri, "%%%02X", (unsigned char)*at);
    buffer_append_text(&uri, is_immutable(store) ? "?immutable=1" : "");
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI;
    if (uri.failed)
        fail(store, "out of memory");
    else
        check(store, sqlite3_open_v2(uri.data, &store->connection, flags, NULL));
}

static void connect_to_file(struct store *store, bool writing, int timeout)
{
    store->failed = !path_in_user_data(&store->path, "vitro/chats.db", &store->error);
    if (!store->failed && !path_is_present(store->path.text)) {
        if (!writing)
            return;
        create_file(store);
    }
    if (!store->failed)
        open_file(store);
    if (!store->failed) {
        sqlite3_busy_timeout(store->connection, timeout);
        add_functions(store);
    }
    /* With NORMAL a commit outlives the process without waiting for the disk. */
    execute(store, "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;"
                   "PRAGMA secure_delete = ON");
    if (!has_schema(store) && !store->failed && writing)
        use_write_ahead_log(store, timeout);
    if (store->failed)
        database_close(store);
}

void database_begin(struct store *store, enum transaction kind)
{
    bool writing = kind != TRANSACTION_READ;
    bool was_locked = store->was_locked;
    int timeout = was_locked || kind == TRANSACTION_WRITE_AT_ONCE ? 0 : BUSY_TIMEOUT_MILLISECONDS;
    store->failed = store->was_full = store->migrated = false;
    if (store->connection)
        sqlite3_busy_timeout(store->connection, timeout);
    else
        connect_to_file(store, writing, timeout);
    execute(store, writing ? "BEGIN IMMEDIATE" : "BEGIN");
    if (kind == TRANSACTION_WRITE_AT_ONCE)
        store->was_locked = was_locked;
    else if (writing && !store->failed)
        store->was_locked = false;
    bool exists = has_schema(store);
    if (!writing && !exists)
        database_close(store);
    else if (!exists)
        install_schema(store, schema);
    else if (writing && store->version == 1)
        migrate(store);
}

static int empty_log(struct store *store)
{
    return sqlite3_wal_checkpoint_v2(store->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                                     NULL);
}

/* Closes the connection, since the file may be repaired or moved before the next attempt. */
static bool fail_and_close(struct store *store, struct error *error)
{
    if (store->connection && store->was_full) { /* the log may be what takes the room */
        sqlite3_exec(store->connection, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_busy_timeout(store->connection, 0);
        empty_log(store);
    }
    database_close(store); /* which rolls back */
    *error = store->error;
    if (store->path.text[0])
        error_prefix(error, "%s", store->path.text);
    return false;
}

/* secure_delete misses the copies of rows that SQLite leaves when it rebalances pages. */
bool database_erase_freed(struct store *store, struct error *error)
{
    execute(store, "VACUUM");
    if (!store->failed)
        check(store, empty_log(store));
    return !store->failed || fail_and_close(store, error);
}

bool database_end(struct store *store, struct error *error)
{
    execute(store, "COMMIT");
    if (store->failed)
        return fail_and_close(store, error);
    if (store->migrated) {
        /* Version 1 left deleted chats in the file. If this fails, the next delete erases them. */
        database_erase_freed(store, IGNORED_ERROR);
    }
    return true;
}

void database_close(struct store *store)
{
    sqlite3_close(store->connection);
    store->connection = NULL;
}
