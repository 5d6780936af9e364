#include "app/index/passages.h"

#include <strings.h>

#include "engine/base/text.h"

enum {
    PASSAGE_BYTES_MIN = 150,
    HEADING_BYTES_MAX = 120,
    MEMBER_INDENT_MAX = 4,
};

/* How good a place the start of a line is for a cut. */
enum cut { CUT_LINE, CUT_NESTED_BLOCK, CUT_MEMBER, CUT_PARAGRAPH, CUT_HEADING };

bool passages_are_prose(const char *name)
{
    static const char *const extensions[] = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc"};
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return extension && extension[1] >= '1' && extension[1] <= '9' && !extension[2]; /* roff */
}

static bool starts_with_any(const char *line, const char *const *prefixes)
{
    while (*prefixes && !text_after(line, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

/* From 0 for the outermost; PASSAGE_HEADINGS if the line is no heading. */
static size_t heading_level(const struct passage_cutter *cutter, const char *line)
{
    static const char *const sections[] = {"# ", "## ", ".SH ", ".Sh ", "== ", NULL};
    static const char *const subsections[] = {"### ", "#### ", ".SS ", ".Ss ", "=== ", NULL};
    static const char *const members[] = {"def ",    "async ",   "fn ",        "pub ", "func ",
                                          "public ", "private ", "protected ", "fun ", NULL};
    if (cutter->is_prose)
        return starts_with_any(line, sections)      ? 0
               : starts_with_any(line, subsections) ? 1
                                                    : PASSAGE_HEADINGS;
    /* As in the hunk headers of diff -p. */
    if ((*line >= 'a' && *line <= 'z') || (*line >= 'A' && *line <= 'Z') || *line == '_')
        return 0;
    return starts_with_any(line + indent_of(line), members) ? 1 : PASSAGE_HEADINGS;
}

static enum cut cut_before(const struct passage_cutter *cutter, const char *line, bool after_blank)
{
    static const char *const roff_paragraphs[] = {".PP", ".TP", ".IP", ".Pp", ".It", NULL};
    if (cutter->is_prose && heading_level(cutter, line) < PASSAGE_HEADINGS)
        return CUT_HEADING;
    if (starts_with_any(line, roff_paragraphs))
        return CUT_PARAGRAPH;
    if (!after_blank || *line == '\n')
        return CUT_LINE;
    size_t indent = indent_of(line);
    return indent == 0                   ? CUT_PARAGRAPH
           : indent <= MEMBER_INDENT_MAX ? CUT_MEMBER
                                         : CUT_NESTED_BLOCK;
}

/* At most `limit` bytes of a longer text: up to a space if there is one, or else a character. */
static size_t size_within_line(const char *text, size_t limit)
{
    const char *space = memrchr(text + limit / 2, ' ', limit - limit / 2);
    if (space)
        return (size_t)(space + 1 - text);
    while ((text[limit] & 0xC0) == 0x80)
        limit--;
    return limit;
}

/* Ends at the last of the best cuts. */
static size_t size_of_next(const struct passage_cutter *cutter)
{
    const char *text = cutter->rest.data, *limit = text + PASSAGE_BYTES_MAX;
    if (cutter->rest.size <= PASSAGE_BYTES_MAX)
        return cutter->rest.size;
    size_t size = 0;
    enum cut best = CUT_LINE;
    for (const char *line = text, *end; (end = memchr(line, '\n', (size_t)(limit - line)));
         line = end + 1) {
        if (end + 1 - text < PASSAGE_BYTES_MIN)
            continue;
        enum cut cut = cut_before(cutter, end + 1, line + indent_of(line) == end);
        if (cut >= best) {
            best = cut;
            size = (size_t)(end + 1 - text);
        }
    }
    return size > 0 ? size : size_within_line(text, PASSAGE_BYTES_MAX);
}

static void note_heading(struct passage_cutter *cutter, struct span line)
{
    size_t level = heading_level(cutter, line.data);
    if (level < PASSAGE_HEADINGS && line.size > HEADING_BYTES_MAX)
        line.size = size_within_line(line.data, HEADING_BYTES_MAX);
    for (size_t i = level; i < PASSAGE_HEADINGS; i++)
        cutter->headings[i] = i == level ? line : (struct span){0};
}

bool passage_next(struct passage_cutter *cutter, struct passage *passage)
{
    if (cutter->rest.size == 0)
        return false;
    const char *text = cutter->rest.data, *end = text + size_of_next(cutter);
    *passage = (struct passage){.text = {text, (size_t)(end - text)}, .line = cutter->lines + 1};
    for (const char *line = text; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        note_heading(cutter, (struct span){line, (size_t)((newline ? newline : end) - line)});
        if (line == text)
            memcpy(passage->headings, cutter->headings, sizeof passage->headings);
        cutter->lines += newline != NULL;
        line = newline ? newline + 1 : end;
    }
    cutter->rest = (struct span){end, cutter->rest.size - passage->text.size};
    return true;
}
