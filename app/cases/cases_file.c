#include "app/cases/cases_file.h"

#include <iconv.h>

#include "app/base/file_name.h"
#include "app/base/paths.h"
#include "app/cases/cases_csv.h"
#include "app/cases/cases_json.h"
#include "engine/base/file.h"
#include "engine/base/reply_layout.h"

static bool begins_with(const struct buffer *bytes, const char *magic)
{
    return span_starts_with(buffer_span(bytes), span_of(magic));
}

static bool check_is_text(const char *name, const struct buffer *bytes, struct error *error)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"PK\3\4", "a workbook (.xlsx, .ods) or a zip archive"},
        {"\xD0\xCF\x11\xE0", "a workbook (.xls)"},
        {"PAR1\x15", "a Parquet file"},
        {"\x1F\x8B", "compressed with gzip"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (begins_with(bytes, kinds[i].magic))
            return FAIL(error, "%s: this is %s; save the table as CSV in UTF-8", name,
                        kinds[i].kind);
    return true;
}

/* Excel's "Unicode Text" and PowerShell's > write UTF-16 with a byte order mark. */
static bool convert_utf16(const char *name, struct buffer *bytes, struct error *error)
{
    if (!begins_with(bytes, "\xFF\xFE") && !begins_with(bytes, "\xFE\xFF"))
        return true;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return FAIL(error, "%s: this is UTF-16; save it as UTF-8", name);
    struct buffer text = {0};
    char *rest = bytes->data;
    size_t left = bytes->size;
    for (size_t before = 0; left > 0 && left != before;) {
        char piece[1 << 14], *end = piece;
        before = left;
        iconv(converter, &rest, &left, &end, &(size_t){sizeof piece});
        buffer_append(&text, piece, (size_t)(end - piece));
    }
    iconv_close(converter);
    buffer_free(bytes);
    *bytes = text;
    if (left > 0)
        return FAIL(error, "%s: this UTF-16 text is damaged; save it as UTF-8", name);
    return !text.failed || FAIL_MEMORY(error);
}

static bool is_json(const char *name, const char *text)
{
    if (file_name_matches(name, "*.json *.jsonl *.ndjson"))
        return true;
    text += strspn(text, "[ \t\n");
    return *text == '{' && text[1 + strspn(text + 1, " \t\n")] == '"';
}

bool cases_parse(struct cases *cases, struct buffer *bytes, const struct cases *wanted,
                 struct error *error)
{
    const char *name = cases->name;
    if (!check_is_text(name, bytes, error) || !convert_utf16(name, bytes, error))
        return false;
    bool has_nul = strlen(buffer_text(bytes)) < bytes->size;
    if (!file_decode_text(name, bytes, error))
        return path_advise(error,
                           has_nul ? "it has a NUL byte, as UTF-16 and binary files do"
                                   : "Excel's plain CSV is in Windows-1252, so choose CSV UTF-8");
    if (is_json(name, buffer_text(bytes))
            ? !cases_parse_json(cases, buffer_span(bytes), error)
            : !cases_parse_csv(cases, buffer_text(bytes), wanted, error))
        return false;
    for (size_t i = 0; i < cases->column_count; i++)
        cases->columns[i].is_used =
            cases_find_column(wanted, buffer_span(&cases->columns[i].name)) < wanted->column_count;
    return cases->count > 0 || FAIL(error, "%s: there are no cases%s", name,
                                    cases->column_count > 0 ? ", only a header" : "");
}

bool cases_read(struct cases *cases, const char *path, const struct cases *wanted,
                struct error *error)
{
    SCOPED_BUFFER bytes = {0};
    cases->name = strcmp(path, "-") == 0 ? "standard input" : path;
    return file_read(path, &bytes, error) && cases_parse(cases, &bytes, wanted, error);
}
