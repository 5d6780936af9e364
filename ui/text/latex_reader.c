#include "ui/text/latex_reader.h"

#include <ctype.h>

#include "ui/text/wrap.h"

static struct span advance(struct latex_reader *reader, size_t size)
{
    struct span taken = {reader->rest.data, size};
    reader->rest = (struct span){taken.data + size, reader->rest.size - size};
    return taken;
}

static unsigned char byte_at(const struct latex_reader *reader, size_t offset)
{
    return offset < reader->rest.size ? (unsigned char)reader->rest.data[offset] : '\0';
}

bool latex_is_one_of(struct span name, const char *names)
{
    for (const char *at = names + 1; *at; at += strcspn(at, " ") + 1)
        if (strcspn(at, " ") == name.size && memcmp(at, name.data, name.size) == 0)
            return true;
    return false;
}

char latex_peek(const struct latex_reader *reader)
{
    return (char)byte_at(reader, 0);
}

bool latex_skip_blanks(struct latex_reader *reader)
{
    size_t size = 0;
    while (byte_at(reader, size) && strchr(" \t\n", byte_at(reader, size)))
        size++;
    return advance(reader, size).size > 0;
}

bool latex_take(struct latex_reader *reader, const char *text)
{
    size_t size = strlen(text);
    bool found = size <= reader->rest.size && memcmp(reader->rest.data, text, size) == 0;
    advance(reader, found ? size : 0);
    return found;
}

bool latex_take_until(struct latex_reader *reader, char end, struct span *text)
{
    const char *found = memchr(reader->rest.data, end, reader->rest.size);
    if (!found)
        return false;
    *text = advance(reader, (size_t)(found - reader->rest.data));
    advance(reader, 1);
    return true;
}

struct span latex_take_command(struct latex_reader *reader)
{
    advance(reader, 1);
    size_t size = 0;
    while (isalpha(byte_at(reader, size)))
        size++;
    return advance(reader, size > 0 ? size : size_min(reader->rest.size, 1));
}

static enum math_class class_of(unsigned char byte)
{
    static const char *const characters[] = {
        [MATH_NONE] = "{}^_&#$",     [MATH_BINARY] = "+-*", [MATH_DIVISION] = "/",
        [MATH_RELATION] = "=<>",     [MATH_OPEN] = "([",    [MATH_CLOSE] = ")]",
        [MATH_PUNCTUATION] = ",;:.", [MATH_SPACE] = "~",
    };
    for (enum math_class class = MATH_NONE; class <= MATH_SPACE; class ++)
        if (characters[class] && strchr(characters[class], byte))
            return class;
    return isalnum(byte) ? MATH_LETTER : MATH_ORDINARY;
}

struct math_symbol latex_take_symbol(struct latex_reader *reader)
{
    unsigned char first = byte_at(reader, 0);
    if (first == '\0')
        return (struct math_symbol){span_of(""), MATH_NONE};
    if (first == '\\')
        return latex_symbol(latex_take_command(reader));
    size_t size = grapheme_decode(reader->rest, 0, &(int32_t){0});
    return (struct math_symbol){advance(reader, size), class_of(first)};
}

bool latex_take_row_end(struct latex_reader *reader)
{
    if (!latex_take(reader, "\\\\"))
        return false;
    struct latex_reader ahead = *reader;
    struct span length;
    if (latex_take(&ahead, "[") && isdigit(byte_at(&ahead, 0)) &&
        latex_take_until(&ahead, ']', &length) && length.size > 2 &&
        latex_is_one_of((struct span){length.data + length.size - 2, 2}, " pt em ex mm cm "))
        *reader = ahead;
    return true;
}

bool latex_take_text(struct latex_reader *reader, struct buffer *out)
{
    latex_skip_blanks(reader);
    if (!latex_take(reader, "{"))
        return false;
    while (!latex_take(reader, "}")) {
        bool is_escaped = latex_take(reader, "\\");
        char byte = latex_peek(reader);
        if (!byte || (is_escaped ? !strchr("%$&#_{} ", byte) : strchr("${", byte) != NULL))
            return false;
        buffer_append(out, strchr("\t\n", byte) ? " " : &byte, 1);
        advance(reader, 1);
    }
    return !out->failed;
}

bool latex_ends_list(const struct latex_reader *reader)
{
    struct latex_reader ahead = *reader;
    return strchr("}&", latex_peek(reader)) || latex_take(&ahead, "\\\\") ||
           latex_take(&ahead, "\\end{");
}

/* Also skips what shows as one space at most. */
static struct latex_reader after_spaces(const struct latex_reader *reader)
{
    static const char *const spaces[] = {
        "~", "\\,", "\\;", "\\:", "\\!", "\\ ", "\\displaystyle", "\\limits"};
    struct latex_reader ahead = *reader;
    for (bool skipped = true; skipped;) {
        skipped = latex_skip_blanks(&ahead);
        for (; ahead.open_groups > 0 && latex_take(&ahead, "}"); ahead.open_groups--)
            skipped = true;
        for (size_t i = 0; i < COUNT_OF(spaces) && strchr("~\\", latex_peek(&ahead)); i++)
            skipped |= latex_take(&ahead, spaces[i]);
    }
    return ahead;
}

enum math_class latex_peek_class(const struct latex_reader *reader)
{
    struct latex_reader ahead = after_spaces(reader), command = ahead;
    if (latex_ends_list(&ahead))
        return MATH_NONE;
    if (latex_peek(&command) == '\\' &&
        latex_is_one_of(latex_take_command(&command), " right bigr Bigr biggr Biggr "))
        return MATH_CLOSE;
    enum math_class class = latex_take_symbol(&ahead).class;
    return class == MATH_NONE ? MATH_ORDINARY : class;
}

bool latex_script_follows(const struct latex_reader *reader)
{
    struct latex_reader ahead = after_spaces(reader);
    return latex_take(&ahead, "^") || latex_take(&ahead, "_") || latex_take(&ahead, "!") ||
           latex_take(&ahead, "'");
}

bool latex_lacks_braces(const struct latex_reader *reader)
{
    struct latex_reader ahead = after_spaces(reader);
    unsigned char first = byte_at(&ahead, 0), second = byte_at(&ahead, 1),
                  third = byte_at(&ahead, 2);
    if (isdigit(first))
        return isdigit(second) || (second == '.' && isdigit(third));
    return first == '-' ? isalnum(second) : isalpha(first) && isalpha(second) && isalpha(third);
}
