#include "ui/text/markdown_formula.h"

#include <ctype.h>

#include "engine/base/reply_layout.h"
#include "ui/text/latex.h"
#include "ui/text/theme.h"

enum {
    MIN_PROSE_WORD = 2,
    MIN_LONG_WORD = 4,
    MAX_NESTING = 16, /* so that a run of openers is not scanned again for each of them */
};

static const struct delimiters {
    const char *open, *close;
    bool are_commands; /* and so part of the formula */
} delimiters[] = {
    {"$$", "$$", false},          {"$", "$", false},
    {"\\(", "\\)", false},        {"\\[", "\\]", false},
    {"\\begin{", "\\end{", true}, {"\\boxed{", "", true},
};

static bool has_at(struct span text, size_t at, const char *prefix)
{
    return span_starts_with((struct span){text.data + at, text.size - at}, span_of(prefix));
}

/* Offsets outside the text read as a space. */
static unsigned char byte_at(struct span text, size_t at)
{
    return at < text.size ? (unsigned char)text.data[at] : ' ';
}

static bool has_any(struct span text, const char *bytes)
{
    while (*bytes && !memchr(text.data, *bytes, text.size))
        bytes++;
    return *bytes != '\0';
}

static const struct delimiters *delimiters_at(struct span text, size_t at)
{
    for (size_t i = 0; i < COUNT_OF(delimiters); i++)
        if (has_at(text, at, delimiters[i].open))
            return &delimiters[i];
    return NULL;
}

/* Zero if the formula does not close before an empty line, code, or a limit. */
static size_t find_end(struct span text, size_t start, const struct delimiters *kind)
{
    size_t at = start + strlen(kind->open);
    int braces = kind->are_commands, environments = kind->are_commands && *kind->close;
    for (bool line_is_empty = false; at < size_min(text.size, start + LATEX_MAX_BYTES); at++) {
        char byte = text.data[at];
        if (byte == '`' || (line_is_empty && (byte == '\n' || has_at(text, at, "~~~"))))
            return 0;
        line_is_empty = byte == '\n' || (line_is_empty && isblank((unsigned char)byte));
        if (!kind->are_commands && has_at(text, at, kind->close))
            return at + strlen(kind->close);
        if (byte == '\\') {
            if (!kind->are_commands && has_at(text, at, kind->open))
                return 0;
            environments += has_at(text, at, "\\begin{") - has_at(text, at, "\\end{");
            at += byte_at(text, at + 1) != '\n';
        }
        braces += (byte == '{') - (byte == '}');
        if (braces + environments > MAX_NESTING)
            return 0;
        if (kind->are_commands && byte == '}' && braces == 0 && environments == 0)
            return at + 1;
    }
    return 0;
}

/* A word that stands beside another word or a number, as in "5 to 10"; or, if nothing else marks
 * the text as a formula, any long word. */
static bool has_prose(struct span text)
{
    bool has_notation = has_any(text, "=^_");
    for (size_t at = 0, end; at < text.size; at = end + 1) {
        for (end = at; isalpha(byte_at(text, end));)
            end++;
        bool stands_alone = byte_at(text, at - 1) == ' ' && strchr(" ,.", byte_at(text, end));
        bool has_neighbour =
            (at > 1 && (isalnum(byte_at(text, at - 2)) || byte_at(text, at - 2) == ',')) ||
            isalnum(byte_at(text, end + 1));
        if ((end - at >= MIN_PROSE_WORD && stands_alone && has_neighbour) ||
            (end - at >= MIN_LONG_WORD && !has_notation))
            return true;
    }
    return false;
}

/* Without a command, only what reads as a complete expression is taken for a formula. */
static bool is_expression(struct span inner)
{
    struct span text = span_trim(inner);
    if (text.size == 0 || has_any(text, "\\"))
        return text.size > 0;
    bool is_script = text.size > 1 && strchr("^_", text.data[text.size - 2]);
    bool is_word = text.size < inner.size && text.size >= MIN_PROSE_WORD;
    for (size_t i = 0; i < text.size; i++)
        is_word = is_word && islower(byte_at(text, i));
    return (is_script || !strchr("+-*/=:;,?@([", text.data[text.size - 1])) &&
           !strchr("*/=,.?@!^", *text.data) && !has_any(text, "\"") && !is_word && !has_prose(text);
}

/* Whether the delimiters could as well belong to prices, variables or a pattern. */
static bool is_ambiguous(struct span text, size_t start, size_t end, struct span inner)
{
    unsigned char before = byte_at(text, start - 1), after = byte_at(text, end);
    bool is_spaced = isspace(byte_at(inner, 0));
    if (text.data[start] == '\\')
        return strchr("/^'\"", before) || (after == '\\' && isdigit(byte_at(text, end + 1))) ||
               (text.data[start + 1] == '[' && !is_spaced && !has_any(inner, "\\=^_"));
    if (isalnum(before) || isalnum(after) || strchr("$/", before) || strchr("${(_", after))
        return true;
    if (text.data[start + 1] == '$')
        return false;
    bool follows_number = before == ' ' && isdigit(byte_at(text, start - 2));
    return is_spaced != (bool)isspace(byte_at(inner, inner.size - 1)) ||
           (is_spaced && follows_number);
}

static struct span without_delimiters(struct span formula, const struct delimiters *kind)
{
    size_t size = kind->are_commands ? 0 : strlen(kind->open);
    return (struct span){formula.data + size, formula.size - 2 * size};
}

bool formula_append(struct span formula, struct buffer *out)
{
    const struct delimiters *kind = delimiters_at(formula, 0);
    return kind && formula.size > 2 * strlen(kind->close) &&
           latex_to_unicode(without_delimiters(formula, kind), out);
}

size_t formula_mask(struct span text, size_t start, char *mask)
{
    const struct delimiters *kind = theme_is_unicode() ? delimiters_at(text, start) : NULL;
    size_t end = kind ? find_end(text, start, kind) : 0;
    if (end == 0)
        return start;
    struct span formula = {text.data + start, end - start};
    struct span inner = without_delimiters(formula, kind);
    SCOPED_BUFFER converted = {0};
    if (is_ambiguous(text, start, end, inner) || !is_expression(inner) ||
        !formula_append(formula, &converted))
        return start;
    mask[start] = MASK_FORMULA_START;
    memset(mask + start + 1, MASK_FORMULA, formula.size - 1);
    return end;
}
