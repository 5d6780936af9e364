/* A line of a script, and after it a file of cases. Whatever a value holds, it must fill a pattern
 * that matches it, and a JSON string that reads back as it. */
#include "app/cases/cases_file.h"
#include "app/cases/fill.h"
#include "app/cases/number.h"
#include "app/replay/pattern.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"

enum { PATTERN_BYTES_MAX = 2000 }; /* PCRE2 refuses a much longer one */

static void require_it_stays_text(struct test_case row, const char *value)
{
    struct error error;
    SCOPED_BUFFER pattern = {0}, json = {0};
    bool found = false;
    if (*value && strlen(value) < PATTERN_BYTES_MAX)
        require(fill(span_of("\\A{{q}}\\Q{{\"!\"}}\\E?\\z"), row, FILL_PATTERN, &pattern, &error) &&
                pattern_search(pattern.data, value, &found, &error) && found);
    require(fill(span_of("\"{{q}}\""), row, FILL_JSON, &json, &error));
    json_auto_t *string = json_parse(buffer_span(&json), JSON_DECODE_ANY, &error);
    require(string && span_equals(json_span(string), value));
    number_find_last(span_of(value), &(struct written_number){0});
}

static void try_case(struct span line, struct test_case row)
{
    const char *value = case_value(row, cases_find_column(row.cases, span_of("q")));
    if (value)
        require_it_stays_text(row, value);
    require(fill_find(line, row, "| ") <= line.size);
    for (enum fill_form form = FILL_TEXT; form <= FILL_NUMBER; form++) {
        SCOPED_BUFFER filled = {0};
        if (fill(line, row, form, &filled, IGNORED_ERROR))
            require(text_valid_length(span_of(buffer_text(&filled))) == filled.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *end = size > 0 ? memchr(data, '\n', size) : NULL;
    struct span line = {(const char *)data, end ? (size_t)(end - (const char *)data) : 0};
    if (!end || memchr(line.data, '\0', line.size) || text_valid_length(line) < line.size)
        return 0;
    SCOPED(cases_free) struct cases wanted = {0}, cases = {.name = "name"};
    SCOPED_BUFFER bytes = {0};
    buffer_append(&bytes, end + 1, size - line.size - 1);
    struct error error;
    if (!fill_list_columns(line, &wanted, &error))
        return 0;
    if (!cases_parse(&cases, &bytes, &wanted, &error)) {
        require(text_after(error.message, "name:") != NULL);
        return 0;
    }
    fill_check_columns(line, &cases, &error);
    for (struct test_case row = {&cases, 0}; row.index < cases.count; row.index++) {
        require(row.index == 0 || case_line(row) >= cases.rows[row.index - 1].line);
        try_case(line, row);
    }
    return 0;
}
