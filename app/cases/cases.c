#include "app/cases/cases.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "app/cases/number.h"
#include "ui/text/excerpt.h"

enum { ID_SHOWN = 24 };

void cases_free(struct cases *cases)
{
    for (size_t i = 0; i < cases->column_count; i++) {
        buffer_free(&cases->columns[i].name);
        buffer_free(&cases->columns[i].key);
    }
    free(cases->rows);
    free(cases->cells);
    buffer_free(&cases->text);
}

static void append_key(struct span name, struct buffer *key)
{
    uint8_t *folded = NULL;
    utf8proc_ssize_t size =
        utf8proc_map((const uint8_t *)name.data, (utf8proc_ssize_t)name.size, &folded,
                     UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    key->failed |= size < 0;
    for (utf8proc_ssize_t i = 0; i < size; i++)
        if (!strchr(" \t\n_-", folded[i]))
            buffer_append(key, folded + i, 1);
    free(folded);
}

size_t cases_find_column(const struct cases *cases, struct span name)
{
    for (size_t i = 0; i < cases->column_count; i++)
        if (span_equals(name, buffer_text(&cases->columns[i].name)))
            return i;
    SCOPED_BUFFER key = {0};
    append_key(name, &key);
    for (size_t i = 0; i < cases->column_count && !key.failed; i++)
        if (strcmp(buffer_text(&key), buffer_text(&cases->columns[i].key)) == 0)
            return i;
    return cases->column_count;
}

bool cases_add_column(struct cases *cases, struct span name, size_t *column, struct error *error)
{
    *column = cases_find_column(cases, name);
    if (*column < cases->column_count)
        return true;
    if (cases->column_count == CASES_COLUMNS_MAX)
        return FAIL(error, "there may be %d columns at most", CASES_COLUMNS_MAX);
    struct case_column *added = &cases->columns[cases->column_count++];
    buffer_append(&added->name, name.data, name.size);
    append_key(name, &added->key);
    return (!added->name.failed && !added->key.failed) || FAIL_MEMORY(error);
}

bool cases_add_row(struct cases *cases, size_t line, struct error *error)
{
    if (cases->count == CASES_MAX)
        return FAIL(error, "there may be %d cases at most; split the file", CASES_MAX);
    struct case_row *rows =
        array_reserve(cases->rows, &cases->capacity, cases->count + 1, sizeof *rows);
    if (!rows)
        return FAIL_MEMORY(error);
    cases->rows = rows;
    rows[cases->count++] = (struct case_row){line, cases->cell_count};
    return true;
}

bool cases_add_value(struct cases *cases, size_t column, struct span value, struct error *error)
{
    struct case_cell *cells =
        array_reserve(cases->cells, &cases->cell_capacity, cases->cell_count + 1, sizeof *cells);
    if (!cells)
        return FAIL_MEMORY(error);
    cases->cells = cells;
    cells[cases->cell_count++] = (struct case_cell){(uint32_t)column, (uint32_t)cases->text.size};
    buffer_append(&cases->text, value.data, value.size);
    buffer_append(&cases->text, "", 1);
    char mark = number_decimal_mark(value);
    cases->columns[column].has_decimal_point |= mark == '.';
    cases->columns[column].has_decimal_comma |= mark == ',';
    return !cases->text.failed || FAIL_MEMORY(error);
}

const char *case_value(struct test_case row, size_t column)
{
    const struct cases *cases = row.cases;
    const struct case_row *own = &cases->rows[row.index];
    size_t end = row.index + 1 < cases->count ? own[1].first_cell : cases->cell_count;
    for (size_t i = own->first_cell; i < end; i++)
        if (cases->cells[i].column == column)
            return cases->text.data + cases->cells[i].offset;
    return NULL;
}

void case_append_name(struct test_case row, struct buffer *out)
{
    const char *id = case_value(row, cases_find_column(row.cases, span_of("id")));
    buffer_printf(out, "case %zu", row.index + 1);
    if (id && *id) {
        buffer_append_text(out, " (");
        append_excerpt(out, id, ID_SHOWN);
        buffer_append_text(out, ")");
    }
}
