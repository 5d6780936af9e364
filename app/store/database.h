/* The SQLite file behind the store: its schema, transactions and statements. After a failure the
 * rest of a transaction does nothing, so a run of statements needs one check, at its end. */
#pragma once

#include <sqlite3.h>

#include "app/base/paths.h"

/* In a query on turns: the reply, and the pieces that were appended while it streamed. */
#define DATABASE_WHOLE_REPLY                                \
    "reply || coalesce((SELECT group_concat(text, '') FROM" \
    "  (SELECT text FROM pieces WHERE turn = turns.id ORDER BY id)), '')"

/* A zeroed store is ready. The file is opened when first needed, and again after a failure. */
struct store {
    bool read_only; /* callers must not write; not enforced here */
    struct path path;
    sqlite3 *connection;
    int64_t version; /* of the schema; a write first brings an older one up to date */
    bool was_locked; /* at the last attempt, so the next one does not wait */
    bool was_full;   /* the last transaction found no room */
    bool migrated;   /* in this transaction */
    bool failed;
    struct error error;
};

enum transaction {
    TRANSACTION_READ, /* a store that is not there reads as empty */
    TRANSACTION_WRITE,
    TRANSACTION_WRITE_AT_ONCE, /* fails rather than wait for another writer */
};

void database_begin(struct store *store, enum transaction kind);

/* Commits, or rolls back and says why, naming the file. */
bool database_end(struct store *store, struct error *error);

void database_close(struct store *store);

/* Fails the transaction with "out of memory" unless `enough` is set. */
void database_require_memory(struct store *store, bool enough);

/* A turn leaves the search index before its row changes, and joins it again afterwards. */
void database_index_turn(struct store *store, int64_t id);
void database_unindex_turn(struct store *store, int64_t id);

/* FTS5 only marks what is deleted, so only a rebuild erases terms from the file. */
void database_rebuild_index(struct store *store);

/* Rewrites the file and empties its log, so that neither holds anything that was deleted or
 * replaced. Call it after a write, outside any transaction. */
bool database_erase_freed(struct store *store, struct error *error);

/* `types` has a letter for each parameter: i an int64_t, k one that is null if zero, t a text that
 * outlives the statement. Pass the result, even a null, to database_next until that is false. */
sqlite3_stmt *database_query(struct store *store, const char *sql, const char *types, ...);
bool database_next(struct store *store, sqlite3_stmt *statement);

/* The same for at most one row. Returns its first column, or zero. */
int64_t database_run(struct store *store, const char *sql, const char *types, ...);

/* The id of the row that the last statement, an INSERT, added. Zero if it added none or failed. */
int64_t database_inserted_id(struct store *store);

/* Makes a common table expression run once. Before 3.35, SQLite cannot be asked to. */
#if SQLITE_VERSION_NUMBER >= 3035000
#define MATERIALIZED " MATERIALIZED "
#else
#define MATERIALIZED " "
#endif

/* Empty for a null. */
const char *database_text(sqlite3_stmt *statement, int column);
