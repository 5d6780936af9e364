#include "ui/text/highlight.h"

#include <ctype.h>
#include <strings.h>

#include "engine/base/text.h"

/* Lists are of words with a space after each. Related languages share a row. */
static const struct language {
    const char *names;
    const char *line_comment;
    const char *quotes;
    bool block_comments, any_case;
    const char *keywords;
} languages[] = {
    {"c h cpp c++ cc hpp cuda java cs csharp c# ", "//", "\"'", true, false,
     "auto bool boolean break case catch char class const continue default define delete do double "
     "else endif enum extends extern false final float for goto if ifdef ifndef implements import "
     "include inline int interface long namespace new null nullptr package private protected "
     "public return short signed sizeof static struct switch template this throw true try typedef "
     "typename union unsigned using virtual void volatile while "},
    {"javascript js jsx typescript ts tsx json jsonc ", "//", "\"'`", true, false,
     "async await break case catch class const continue default delete do else export extends "
     "false finally for from function if import in instanceof interface let new null of return "
     "static switch this throw true try type typeof undefined var while yield "},
    {"rust rs ", "//", "\"", true, false,
     "as async await break const continue dyn else enum false fn for if impl in let loop match mod "
     "move mut pub ref return self static struct trait true type unsafe use where while "},
    {"go golang ", "//", "\"'`", true, false,
     "break case chan const continue default defer else false for func go if import interface map "
     "nil package range return select struct switch true type var "},
    {"python py python3 ", "#", "\"'", false, false,
     "False None True and as assert async await break class continue def del elif else except "
     "finally for from global if import in is lambda not or pass raise return try while with "
     "yield "},
    {"sh bash zsh shell ", "#", "\"'", false, false,
     "case do done elif else esac exit export fi for function if in local return then until "
     "while "},
    {"yaml yml toml ", "#", "\"", false, false, "false null true "},
    {"sql sqlite mysql postgresql ", "--", "'", true, true,
     "alter and as by create delete distinct drop from group having in index inner insert into is "
     "join key left like limit not null on or order primary select set table union update values "
     "where with "},
};

static bool is_listed(const char *list, struct span word, bool any_case)
{
    for (size_t size; *list; list += size + 1) {
        size = strcspn(list, " ");
        if (size == word.size && (any_case ? strncasecmp : strncmp)(list, word.data, size) == 0)
            return true;
    }
    return false;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

/* These four return the size of what `text` begins with. */

static size_t size_through(const char *text, size_t opening, const char *closing)
{
    size_t size = opening;
    while (text[size] && !text_after(text + size, closing))
        size++;
    return text[size] ? size + strlen(closing) : size;
}

static size_t string_size(const char *text)
{
    const char triple[] = {*text, *text, *text, '\0'};
    if (text_after(text, triple))
        return size_through(text, strlen(triple), triple);
    size_t size = 1;
    while (text[size] && text[size] != *text && text[size] != '\n')
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] == *text);
}

static size_t word_size(const char *text)
{
    size_t size = 0;
    while (is_in_word(text[size]) || (text[size] == '.' && isdigit((unsigned char)*text)))
        size++;
    return size;
}

static size_t token_size(const struct language *language, const char *text, bool after_blank,
                         enum style *style)
{
    *style = STYLE_COMMENT;
    if (text_after(text, language->line_comment) && (after_blank || *text != '#'))
        return strcspn(text, "\n");
    if (language->block_comments && text_after(text, "/*"))
        return size_through(text, 2, "*/");
    *style = STYLE_STRING;
    if (strchr(language->quotes, *text))
        return string_size(text);

    struct span word = {text, word_size(text)};
    if (isdigit((unsigned char)*text))
        *style = STYLE_NUMBER;
    else if (word.size > 0 && is_listed(language->keywords, word, language->any_case))
        *style = STYLE_KEYWORD;
    else
        *style = STYLE_TEXT;
    return size_max(word.size, 1);
}

/* A file's two headers come as a pair, which distinguishes them from a removed "-- comment". */
static enum style diff_line_style(const char *line, enum style previous)
{
    const char *end = strchrnul(line, '\n');
    if (text_after(line, "diff ") || (text_after(line, "--- ") && text_after(end, "\n+++ ")) ||
        (text_after(line, "+++ ") && previous == STYLE_STRONG))
        return STYLE_STRONG;
    if (text_after(line, "@@"))
        return STYLE_TERM;
    if (*line == '+' || *line == '>')
        return STYLE_ADDED;
    return *line == '-' || *line == '<' ? STYLE_REMOVED : STYLE_TEXT;
}

static void highlight_diff(struct styled *code)
{
    const char *text = buffer_text(&code->text);
    enum style style = STYLE_TEXT;
    for (size_t start = 0, end; start < code->text.size; start = end + 1) {
        end = start + strcspn(text + start, "\n");
        style = diff_line_style(text + start, style);
        styled_paint(code, start, end, style);
    }
}

void highlight_code(struct styled *code, struct span language)
{
    if (is_listed("diff patch udiff ", language, true)) {
        highlight_diff(code);
        return;
    }
    size_t row = 0;
    while (row < COUNT_OF(languages) && !is_listed(languages[row].names, language, true))
        row++;
    const char *text = buffer_text(&code->text);
    for (size_t offset = 0; row < COUNT_OF(languages) && text[offset];) {
        enum style style;
        bool after_blank = offset == 0 || isspace((unsigned char)text[offset - 1]);
        size_t size = token_size(&languages[row], text + offset, after_blank, &style);
        styled_paint(code, offset, offset + size, style);
        offset += size;
    }
}
