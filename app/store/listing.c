#include "app/store/listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/text.h"
#include "engine/chat/reply_parser.h"

/* In characters; each may take four bytes of a row's text. */
enum {
    MODEL_SHOWN = 24,
    EXCERPT_SHOWN = 63,
    PREVIEW_CHARACTERS = 4000,
};

enum { PREVIEW_BYTES = 4 * PREVIEW_CHARACTERS };

void listing_put_line(char *out, size_t size, const char *text, size_t characters)
{
    SCOPED_BUFFER line = {0};
    append_excerpt(&line, text, characters);
    size_t length = size_min(line.size, size - 1);
    while (length > 0 && (line.data[length] & 0xC0) == 0x80)
        length--;
    snprintf(out, size, "%.*s", (int)length, buffer_text(&line));
}

static struct picker_row row_of(const struct chat_summary *summary)
{
    struct picker_row row = {.id = summary->id};
    char when[20] = "", model[48];
    struct tm local;
    if (localtime_r(&summary->updated, &local))
        strftime(when, sizeof when, "%Y-%m-%d %H:%M", &local);
    listing_put_line(model, sizeof model, summary->model, MODEL_SHOWN);
    snprintf(row.detail, sizeof row.detail, "%s, %zu turn%s, %s", when, summary->turns,
             plural(summary->turns), model);
    listing_put_line(row.title, sizeof row.title, summary->title, sizeof row.title);
    listing_put_line(row.excerpt, sizeof row.excerpt, summary->excerpt, EXCERPT_SHOWN);
    return row;
}

static void fill_row(void *context, const struct chat_summary *summary)
{
    struct picker_row **next = context;
    *(*next)++ = row_of(summary);
}

bool listing_fill_rows(struct store *store, const char *query, struct picker_row *rows,
                       size_t *count, struct error *error)
{
    struct picker_row *next = rows;
    bool found =
        store_search(store, query, *count, (struct summary_reader){fill_row, &next}, error);
    *count = (size_t)(next - rows);
    return found;
}

/* The question without its attached files, the last message, and the whole reply. */
#define SELECT_LAST_TURN(messages)                                             \
    "SELECT substr(CAST(substr(CAST(question AS BLOB),"                        \
    "    coalesce(json_extract(details, '$.typed'), 0) + 1) AS TEXT), 1, ?2)," \
    "  json_extract(" messages ", '$[#-1].content'), " DATABASE_WHOLE_REPLY    \
    " FROM turns WHERE id = coalesce("                                         \
    "  (SELECT current FROM chats WHERE id = ?1), (SELECT max(id) FROM turns WHERE chat = ?1))"

/* A turn has no messages if version 1 wrote it or its reply never ended. A reply with no answer
 * shows its reasoning. */
static struct span answer_of(const char *message, const char *reply)
{
    if (*message)
        return span_of(message);
    struct reply_layout layout = reply_parse(span_of(reply));
    struct span answer = span_of(reply + layout.answer_start);
    return answer.size > 0 ? answer : reply_reasoning(reply, layout);
}

bool listing_preview(struct store *store, int64_t id, struct picker_preview *preview,
                     struct error *error)
{
    database_begin(store, TRANSACTION_READ);
    const char *sql = store->version == 1 ? SELECT_LAST_TURN("NULL") : SELECT_LAST_TURN("messages");
    sqlite3_stmt *row = database_query(store, sql, "ii", id, (int64_t)PREVIEW_CHARACTERS);
    while (database_next(store, row)) {
        struct span answer = answer_of(database_text(row, 1), database_text(row, 2));
        buffer_append_text(&preview->question, database_text(row, 0));
        buffer_append(&preview->answer, answer.data, size_min(answer.size, PREVIEW_BYTES));
    }
    return database_end(store, error);
}

static void append_row(void *out, const struct chat_summary *summary)
{
    struct picker_row row = row_of(summary);
    buffer_printf(out, "%4" PRId64 "  %s  (%s)\n", row.id, row.title, row.detail);
    if (row.excerpt[0])
        buffer_printf(out, "        %s\n", row.excerpt);
}

bool listing_append(struct store *store, const char *query, size_t most, struct buffer *out,
                    struct error *error)
{
    return store_search(store, query, most, (struct summary_reader){append_row, out}, error) &&
           (!out->failed || FAIL_MEMORY(error));
}
