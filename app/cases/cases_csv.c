#include "app/cases/cases_csv.h"

#include <csv.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/base/text.h"

#define DELIMITERS ",;\t|"

enum {
    TITLE_ROWS_MAX = 20, /* that may come before the header */
    FIELD_BLOCK_BYTES = 1 << 16,
};

/* Reads the rows that are not empty, one at a time. */
struct row_reader {
    struct csv_parser parser;
    const char *rest;
    size_t next_line;
    size_t line;          /* on which the row begins */
    struct buffer fields; /* each with its NUL */
    size_t count;
    size_t width; /* up to the last field that is not empty */
    bool row_ended;
    const char *failure; /* why there is no next row; null at the end of the text */
};

static void on_field(void *text, size_t size, void *context)
{
    struct row_reader *reader = context;
    buffer_append(&reader->fields, size > 0 ? text : "", size);
    buffer_append(&reader->fields, "", 1);
    reader->count++;
    reader->width = size > 0 ? reader->count : reader->width;
}

static void on_row_end(int ending UNUSED, void *context)
{
    ((struct row_reader *)context)->row_ended = true;
}

/* With a delimiter of zero, each row is one field. */
static void reader_open(struct row_reader *reader, const char *text, size_t line, char delimiter)
{
    *reader = (struct row_reader){.rest = text, .next_line = line};
    csv_init(&reader->parser, 0);
    csv_set_delim(&reader->parser, (unsigned char)delimiter);
    csv_set_blk_size(&reader->parser, FIELD_BLOCK_BYTES);
}

static void reader_close(struct row_reader *reader)
{
    csv_free(&reader->parser);
    buffer_free(&reader->fields);
}

/* Feeds a quote, or the text up to a quote or through a newline. libcsv's strict mode refuses a
 * quote in an unquoted field, as in 5" nails. Its lax mode lets a stray quote swallow the rows
 * after it. So the parser is lax only for a quote outside a quoted field. */
static void feed(struct row_reader *reader)
{
    const char *text = reader->rest;
    size_t size = strcspn(text, "\"\n");
    size += size == 0 || text[size] == '\n';
    bool lax = *text == '"' && !reader->parser.quoted;
    csv_set_opts(&reader->parser, CSV_REPALL_NL | (lax ? 0 : CSV_STRICT | CSV_STRICT_FINI));
    if (csv_parse(&reader->parser, text, size, on_field, on_row_end, reader) < size)
        reader->failure =
            csv_error(&reader->parser) == CSV_EPARSE
                ? "text follows a closing quote; within quotes, a quote is written \"\""
                : "out of memory";
    reader->next_line += text[size - 1] == '\n';
    reader->rest += size;
}

static bool read_row(struct row_reader *reader)
{
    for (reader->width = 0; reader->width == 0 && *reader->rest && !reader->failure;) {
        buffer_truncate(&reader->fields, 0);
        reader->count = 0;
        reader->line = reader->next_line;
        for (reader->row_ended = false; !reader->row_ended && *reader->rest && !reader->failure;)
            feed(reader);
        csv_set_opts(&reader->parser, CSV_STRICT | CSV_STRICT_FINI);
        if (!reader->row_ended && !reader->failure &&
            csv_fini(&reader->parser, on_field, on_row_end, reader) != 0)
            reader->failure = "a quote is never closed";
    }
    reader->failure = reader->fields.failed ? "out of memory" : reader->failure;
    return reader->width > 0 && !reader->failure;
}

static const char *next_field(const char *field)
{
    return field + strlen(field) + 1;
}

static size_t count_wanted(const struct row_reader *reader, const struct cases *wanted)
{
    bool seen[CASES_COLUMNS_MAX + 1] = {0};
    size_t count = 0;
    const char *field = reader->fields.data;
    for (size_t i = 0; i < size_min(reader->width, CASES_COLUMNS_MAX); i++) {
        size_t column = cases_find_column(wanted, span_of(field));
        count += column < wanted->column_count && !seen[column];
        seen[column] = true;
        field = next_field(field);
    }
    return count;
}

struct header_guess {
    size_t line;
    char delimiter;
    size_t score;
};

/* The header is the first row with the most of the wanted names. On a tie, a row with several
 * fields beats a title, and more so if the next row has as many fields. */
static void try_delimiter(const char *text, char delimiter, const struct cases *wanted,
                          struct header_guess *best)
{
    SCOPED(reader_close) struct row_reader reader;
    reader_open(&reader, text, 1, delimiter);
    bool has_row = read_row(&reader);
    for (size_t row = 0; has_row && row <= TITLE_ROWS_MAX; row++) {
        size_t count = reader.count, width = reader.width, named = count_wanted(&reader, wanted);
        struct header_guess guess = {reader.line, (char)(count > 1 ? delimiter : '\0'), 0};
        has_row = read_row(&reader);
        bool next_matches = has_row && reader.count == count;
        guess.score = 4 * named + 1 + (width > 1 && (next_matches || named > 0)) +
                      (count > 1 && next_matches);
        *best = guess.score > best->score ? guess : *best;
    }
}

/* Maps each field of a row to its column, or to SIZE_MAX if its heading is empty. */
struct csv_header {
    struct buffer fields;
    size_t width;
    size_t columns[CASES_COLUMNS_MAX];
};

static bool take_header(struct cases *cases, const struct row_reader *reader,
                        struct csv_header *header, struct error *error)
{
    if (reader->width > CASES_COLUMNS_MAX)
        return FAIL(error, "there may be %d columns at most", CASES_COLUMNS_MAX);
    header->width = reader->width;
    buffer_append(&header->fields, reader->fields.data, reader->fields.size);
    const char *name = reader->fields.data;
    for (size_t i = 0; i < header->width; i++, name = next_field(name)) {
        size_t count = cases->column_count;
        header->columns[i] = SIZE_MAX;
        if (*name && !cases_add_column(cases, span_of(name), &header->columns[i], error))
            return false;
        if (*name && cases->column_count == count)
            return FAIL(error, "two columns are named '%.100s'; rename one", name);
    }
    return !header->fields.failed || FAIL_MEMORY(error);
}

/* Skips a repeat of the header, as found in concatenated files. */
static bool take_row(struct cases *cases, const struct row_reader *reader,
                     const struct csv_header *header, struct error *error)
{
    if (header->width > 1 && reader->fields.size == header->fields.size &&
        memcmp(reader->fields.data, header->fields.data, header->fields.size) == 0)
        return true;
    if (reader->width > header->width)
        return FAIL(error,
                    "this row has %zu fields, but the header has %zu; put quotes around a value "
                    "that holds the separator",
                    reader->width, header->width);
    if (reader->count < header->width)
        return FAIL(error, "this row has %zu field%s, but the header has %zu", reader->count,
                    plural(reader->count), header->width);
    bool added = cases_add_row(cases, reader->line, error);
    const char *value = reader->fields.data;
    for (size_t i = 0; added && i < header->width; i++, value = next_field(value))
        added = header->columns[i] == SIZE_MAX ||
                cases_add_value(cases, header->columns[i], span_of(value), error);
    return added;
}

/* Excel takes the delimiter from a first line such as "sep=;". Zero if there is none. */
static char declared_delimiter(const char *text)
{
    text += *text == '"';
    bool declares = strncasecmp(text, "sep=", strlen("sep=")) == 0;
    return (char)(declares && !strchr("\n\"", text[strlen("sep=")]) ? text[strlen("sep=")] : '\0');
}

bool cases_parse_csv(struct cases *cases, const char *text, const struct cases *wanted,
                     struct error *error)
{
    const char declared[] = {declared_delimiter(text), '\0'};
    text += *declared ? strcspn(text, "\n") : 0;
    struct header_guess guess = {0};
    for (const char *delimiter = *declared ? declared : DELIMITERS; *delimiter; delimiter++)
        try_delimiter(text, *delimiter, wanted, &guess);

    size_t line = 1;
    for (; line < guess.line; line++)
        text += strcspn(text, "\n") + 1;
    SCOPED(reader_close) struct row_reader reader;
    reader_open(&reader, text, line, guess.delimiter);
    struct csv_header header = {0};
    bool taken = !read_row(&reader) || take_header(cases, &reader, &header, error);
    while (taken && read_row(&reader))
        taken = take_row(cases, &reader, &header, error);
    buffer_free(&header.fields);
    return (taken && (!reader.failure || FAIL(error, "%s", reader.failure))) ||
           FAIL_IN(error, "%s:%zu", cases->name, reader.line);
}
