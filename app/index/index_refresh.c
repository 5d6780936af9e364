/* Brings an index up to date with its sources. */
#include <stdlib.h>
#include <xxhash.h>

#include "app/index/index.h"
#include "app/index/index_cache.h"
#include "app/index/index_database.h"
#include "app/index/passages.h"
#include "app/index/text_file.h"

enum { STEPS_PER_REPORT = 1000 /* of SQLite's virtual machine */ };

/* Erasing rewrites the whole index, which above this size is too slow to follow every edit. */
enum { ERASE_EDITS_BYTES_MAX = 20000000 };

enum refresh_sql {
    ADD_FILE,
    COUNT_PASSAGES,
    ADD_PASSAGE,
    ADD_WORDS,
    READ_PASSAGES,
    REMOVE_WORDS,
    REMOVE_PASSAGES,
    REMOVE_FILE,
    STATEMENT_COUNT,
};

/* FTS5 writes out its pending words before each statement that could need a rollback of its own,
 * which is slow. So the frequent ones each change a single row. */
static const char *const statement_texts[STATEMENT_COUNT] = {
    [ADD_FILE] = "INSERT INTO files VALUES(NULL, ?, ?, ?, 0)",
    [COUNT_PASSAGES] = "UPDATE files SET passages = ?2 WHERE id = ?1",
    [ADD_PASSAGE] = "INSERT INTO passages VALUES(?1, ?2, ?3, ?4)",
    [ADD_WORDS] = "INSERT INTO search(rowid, name, headings, text)"
                  "  VALUES(?1, words(?2), words(?3), words(?4))",
    [READ_PASSAGES] = "SELECT passages.id, name, headings, text FROM passages, files"
                      "  WHERE files.id = ?1 AND passages.id >= ?2 AND passages.id < ?3",
    [REMOVE_WORDS] = "INSERT INTO search(search, rowid, name, headings, text)"
                     "  VALUES('delete', ?1, words(?2), words(?3), words(?4))",
    [REMOVE_PASSAGES] = "DELETE FROM passages WHERE id = ?",
    [REMOVE_FILE] = "DELETE FROM files WHERE id = ?",
};

struct refresh {
    struct index *index;
    struct index_summary *summary;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    uint64_t done; /* bytes */
    bool must_erase, is_stopped;
};

static void run_for_id(struct refresh *refresh, enum refresh_sql kind, int64_t id)
{
    sqlite3_bind_int64(refresh->statements[kind], 1, id);
    index_step(refresh->index, refresh->statements[kind]);
}

static void bind_text(sqlite3_stmt *statement, int parameter, struct span text)
{
    sqlite3_bind_text(statement, parameter, text.data, (int)text.size, SQLITE_STATIC);
}

/* The time of the last status change also shows an edit whose modification time was put back. */
static int64_t stamp_of(const struct stat *status)
{
    const int64_t facts[] = {status->st_size,        (int64_t)status->st_ino,
                             status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                             status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    return (int64_t)(XXH3_64bits(facts, sizeof facts) >> 1);
}

static void remove_file(struct refresh *refresh, int64_t id)
{
    sqlite3_stmt *passage = refresh->statements[READ_PASSAGES];
    sqlite3_bind_int64(passage, 1, id);
    sqlite3_bind_int64(passage, 2, (int64_t)((uint64_t)id << PASSAGE_NUMBER_BITS));
    sqlite3_bind_int64(passage, 3, (int64_t)(((uint64_t)id + 1) << PASSAGE_NUMBER_BITS));
    while (index_step(refresh->index, passage)) {
        int64_t passage_id = sqlite3_column_int64(passage, 0);
        for (int column = 1; column <= COLUMN_COUNT; column++)
            bind_text(refresh->statements[REMOVE_WORDS], column + 1, index_column(passage, column));
        run_for_id(refresh, REMOVE_WORDS, passage_id);
        run_for_id(refresh, REMOVE_PASSAGES, passage_id);
    }
    run_for_id(refresh, REMOVE_FILE, id);
}

static int compare_with_file(const void *path, const void *file)
{
    return strcmp(path, ((const struct source_file *)file)->path);
}

/* Finds the row of each file that has not changed, and removes the other rows. */
static void match_rows(struct refresh *refresh)
{
    struct index *index = refresh->index;
    const struct file_list *list = &index->list;
    sqlite3_stmt *row = index_prepare(index, "SELECT id, path, name, stamp, passages FROM files");
    while (index_step(index, row)) {
        int64_t id = sqlite3_column_int64(row, 0), passages = sqlite3_column_int64(row, 4);
        const struct source_file *file =
            list->count == 0 ? NULL
                             : bsearch(index_column(row, 1).data, list->files, list->count,
                                       sizeof *file, compare_with_file);
        if (file && span_equals(index_column(row, 2), file->name) &&
            sqlite3_column_int64(row, 3) == stamp_of(&file->status)) {
            if (passages < 0 || passages > file->status.st_size)
                index_check(index, SQLITE_CORRUPT);
            index->rows[file - list->files] = (struct indexed_file){id, (size_t)passages};
        } else {
            refresh->must_erase |= !file || list->bytes <= ERASE_EDITS_BYTES_MAX;
            remove_file(refresh, id);
        }
    }
    sqlite3_finalize(row);
}

static void add_passage(struct refresh *refresh, const char *name, int64_t id,
                        const struct passage *passage)
{
    SCOPED_BUFFER headings = {0};
    for (size_t i = 0; i < PASSAGE_HEADINGS; i++)
        if (passage->headings[i].size > 0)
            buffer_printf(&headings, "%.*s\n", SPAN_ARGUMENTS(passage->headings[i]));
    index_check(refresh->index, headings.failed ? SQLITE_NOMEM : SQLITE_OK);
    sqlite3_bind_int64(refresh->statements[ADD_PASSAGE], 2, (int64_t)passage->line);
    bind_text(refresh->statements[ADD_WORDS], 2, span_of(name));
    for (enum refresh_sql kind = ADD_PASSAGE; kind <= ADD_WORDS; kind++) {
        bind_text(refresh->statements[kind], 3, buffer_span(&headings));
        bind_text(refresh->statements[kind], 4, passage->text);
        run_for_id(refresh, kind, id);
    }
}

/* A binary file gets a row without passages, so that it is not read again. */
static struct indexed_file add_file(struct refresh *refresh, const struct source_file *file)
{
    struct index *index = refresh->index;
    SCOPED_BUFFER text = {0};
    if (text_file_read(file->path, &text, IGNORED_ERROR) == TEXT_UNREADABLE) {
        refresh->summary->unreadable++;
        return (struct indexed_file){0};
    }
    bind_text(refresh->statements[ADD_FILE], 1, span_of(file->path));
    bind_text(refresh->statements[ADD_FILE], 2, span_of(file->name));
    sqlite3_bind_int64(refresh->statements[ADD_FILE], 3, stamp_of(&file->status));
    index_step(index, refresh->statements[ADD_FILE]);
    struct indexed_file row = {sqlite3_last_insert_rowid(index->connection), 0};
    struct passage_cutter cutter = {buffer_span(&text), .is_prose = passages_are_prose(file->name)};
    for (struct passage passage; !refresh->is_stopped && passage_next(&cutter, &passage);) {
        add_passage(refresh, file->name, row.id << PASSAGE_NUMBER_BITS | (int64_t)row.passages++,
                    &passage);
        refresh->done += passage.text.size;
    }
    sqlite3_bind_int64(refresh->statements[COUNT_PASSAGES], 2, (int64_t)row.passages);
    run_for_id(refresh, COUNT_PASSAGES, row.id);
    if (refresh->is_stopped)
        remove_file(refresh, row.id);
    refresh->summary->indexed += row.passages > 0;
    return row;
}

static void add_new_files(struct refresh *refresh)
{
    struct index *index = refresh->index;
    const struct source_file *files = index->list.files;
    for (size_t i = 0; i < index->list.count; i++)
        refresh->done += index->rows[i].id != 0 ? (uint64_t)files[i].status.st_size : 0;
    for (size_t i = 0; i < index->list.count && !refresh->is_stopped && !index->failure; i++) {
        if (index->rows[i].id == 0)
            index->rows[i] = add_file(refresh, &files[i]);
        if (index->rows[i].passages > 0) {
            refresh->summary->files++;
            refresh->summary->bytes += (uint64_t)files[i].status.st_size;
        }
    }
}

static bool list_files(struct index *index, struct error *error)
{
    file_list_free(&index->list);
    for (size_t i = 0; i < json_array_size(index->sources); i++)
        if (!source_list(json_array_get(index->sources, i), &index->list, error))
            return false;
    file_list_sort(&index->list);
    free(index->rows);
    index->rows = calloc(index->list.count + 1, sizeof *index->rows);
    return index->rows || FAIL_MEMORY(error);
}

/* Never interrupts the statement, since that would roll back the whole refresh. */
static int report_progress(void *context)
{
    struct refresh *refresh = context;
    const struct index *index = refresh->index;
    refresh->is_stopped |= !progress_report(index->progress, refresh->done, index->list.bytes);
    return 0;
}

static void update_rows(struct refresh *refresh)
{
    struct index *index = refresh->index;
    sqlite3_progress_handler(index->connection, STEPS_PER_REPORT, report_progress, refresh);
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        refresh->statements[i] = index_prepare(index, statement_texts[i]);
    match_rows(refresh);
    add_new_files(refresh);
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(refresh->statements[i]);
    /* FTS5 only marks words as deleted, and SQLite leaves copies of rows when it moves them. */
    if (refresh->must_erase && !index->in_memory)
        index_execute(index, "INSERT INTO search(search) VALUES('optimize');"
                             "COMMIT; VACUUM; BEGIN");
    sqlite3_progress_handler(index->connection, 0, NULL, NULL);
}

bool index_refresh(struct index *index, const struct progress *progress,
                   struct index_summary *summary, struct error *error)
{
    index->failure = SQLITE_OK;
    index->progress = progress;
    if (!list_files(index, error))
        return false;
    *summary = (struct index_summary){.unreadable = index->list.unreadable};
    struct refresh refresh = {.index = index, .summary = summary};
    index_begin(index);
    if (index->failure == SQLITE_OK)
        update_rows(&refresh);
    if (!index_end(index, error))
        return false;
    if (!index->in_memory)
        index_cache_trim(index->path.text);
    return !refresh.is_stopped || FAIL(error, "indexing was stopped");
}
