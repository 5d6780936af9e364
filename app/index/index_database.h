/* The SQLite database behind an index: where it is, its schema, and its statements. After a failure
 * every call does nothing, so a run of statements needs one check, at its end. */
#pragma once

#include <sqlite3.h>

#include "app/base/paths.h"
#include "app/index/sources.h"
#include "engine/base/progress.h"

/* A passage's id is its file's id shifted left by this many bits, plus its number in the file. */
enum { PASSAGE_NUMBER_BITS = 24 };

/* The columns of the table "search". */
enum search_column { COLUMN_TEXT, COLUMN_NAME, COLUMN_HEADINGS, COLUMN_COUNT };

/* The row of a file; its id is zero if it has none. */
struct indexed_file {
    int64_t id;
    size_t passages;
};

struct index {
    json_t *sources;
    bool in_memory, was_deleted;
    struct path path;
    sqlite3 *connection;
    int failure; /* SQLite's code for the first one, or SQLITE_OK */
    const struct progress *progress;
    struct file_list list;     /* sorted */
    struct indexed_file *rows; /* one for each file in the list */
};

/* Opens the database if need be, and begins a write transaction, waiting for any other writer. */
void index_begin(struct index *index);

/* Records `result` if it is the first failure. True if there has been none. */
bool index_check(struct index *index, int result);

void index_execute(struct index *index, const char *sql);

/* Null after a failure, which the other functions and sqlite3_finalize accept. */
sqlite3_stmt *index_prepare(struct index *index, const char *sql);

/* True for a row. Otherwise the statement is reset. */
bool index_step(struct index *index, sqlite3_stmt *statement);

/* The column's text; empty for an SQL NULL. */
struct span index_column(sqlite3_stmt *statement, int column);

/* Commits, or says what failed. */
bool index_end(struct index *index, struct error *error);
