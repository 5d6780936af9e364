/* The SQLite file behind the store: its schema, transactions and statements. After a failure the
 * rest of a transaction does nothing, so a run of statements needs one check, at its end. */
#pragma once

#include <sqlite3.h>

#include "app/hub/paths.h"

/* A zeroed store is ready. The file is opened when it is first needed, and again after that fails.
 */
struct store {
    bool read_only; /* for its users to heed */
    struct path path;
    sqlite3 *connection;
    bool was_locked; /* when it was last tried, so it is not waited for */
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

/* `types` has a letter for each parameter: i an int64_t, k one that is null if zero, t a text that
 * outlives the statement. Give the result, which may be null, to database_next until it is false.
 */
sqlite3_stmt *database_query(struct store *store, const char *sql, const char *types, ...);
bool database_next(struct store *store, sqlite3_stmt *statement);

/* The same for at most one row. Returns its first column, or zero. */
int64_t database_run(struct store *store, const char *sql, const char *types, ...);

/* Empty for a null. */
const char *database_text(sqlite3_stmt *statement, int column);
