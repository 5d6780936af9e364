#include "app/store/listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/text.h"

/* In characters; each may take four bytes of a row's text. */
enum {
    MODEL_SHOWN = 24,
    EXCERPT_SHOWN = 63,
};

static void put_line(char *out, size_t size, const char *text, size_t characters)
{
    SCOPED_BUFFER line = {0};
    append_excerpt(&line, text, characters);
    size_t length = size_min(line.size, size - 1);
    while (length > 0 && (line.data[length] & 0xC0) == 0x80)
        length--;
    snprintf(out, size, "%.*s", (int)length, buffer_text(&line));
}

static struct chat_row row_of(const struct chat_summary *summary)
{
    struct chat_row row;
    char when[20] = "", model[48];
    struct tm local;
    if (localtime_r(&summary->updated, &local))
        strftime(when, sizeof when, "%Y-%m-%d %H:%M", &local);
    put_line(model, sizeof model, summary->model, MODEL_SHOWN);
    snprintf(row.id, sizeof row.id, "%" PRId64, summary->id);
    snprintf(row.detail, sizeof row.detail, "%s, %zu turn%s, %s", when, summary->turns,
             plural(summary->turns), model);
    put_line(row.title, sizeof row.title, summary->title, sizeof row.title);
    put_line(row.excerpt, sizeof row.excerpt, summary->excerpt, EXCERPT_SHOWN);
    return row;
}

static void fill_row(void *context, const struct chat_summary *summary)
{
    struct chat_row **next = context;
    *(*next)++ = row_of(summary);
}

size_t listing_fill_rows(struct store *store, const char *query, struct chat_row *rows,
                         size_t capacity)
{
    struct chat_row *next = rows;
    store_search(store, query, capacity, (struct summary_reader){fill_row, &next}, IGNORED_ERROR);
    return (size_t)(next - rows);
}

static void append_row(void *out, const struct chat_summary *summary)
{
    struct chat_row row = row_of(summary);
    buffer_printf(out, "%4s  %s  (%s)\n", row.id, row.title, row.detail);
    if (row.excerpt[0])
        buffer_printf(out, "        %s\n", row.excerpt);
}

bool listing_append(struct store *store, const char *query, size_t most, struct buffer *out,
                    struct error *error)
{
    return store_search(store, query, most, (struct summary_reader){append_row, out}, error) &&
           (!out->failed || FAIL_MEMORY(error));
}
