#include "ui/text/wrap.h"

#include <utf8proc.h>

enum {
    REPLACEMENT = 0xFFFD,
    FIRST_JAMO = 0x1100,
    LAST_JAMO = 0x11FF,
    FIRST_VARIATION_SELECTOR = 0xFE00,
    LAST_VARIATION_SELECTOR = 0xFE0F,
    FIRST_SKIN_TONE = 0x1F3FB,
    LAST_SKIN_TONE = 0x1F3FF,
};

size_t grapheme_decode(struct span text, size_t offset, int32_t *character)
{
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.data + offset,
                                             (utf8proc_ssize_t)(text.size - offset), character);
    if (size > 0)
        return (size_t)size;
    *character = REPLACEMENT;
    return 1;
}

/* Terminals disagree on how selectors and skin tones change a width, and direction marks would
 * reorder the rest of the row. Leaving them undrawn keeps every column in its place. The two
 * joiners are part of a word's spelling. */
static bool moves_neighbours(utf8proc_int32_t character)
{
    if (character == ZERO_WIDTH_NON_JOINER || character == ZERO_WIDTH_JOINER)
        return false;
    return utf8proc_category(character) == UTF8PROC_CATEGORY_CF ||
           (character >= FIRST_VARIATION_SELECTOR && character <= LAST_VARIATION_SELECTOR) ||
           (character >= FIRST_SKIN_TONE && character <= LAST_SKIN_TONE);
}

/* Few terminals assemble a Hangul syllable from its jamo. */
static bool compose_jamo(struct grapheme *grapheme, utf8proc_int32_t character)
{
    if (character < FIRST_JAMO || character > LAST_JAMO || grapheme->glyph_count == 0)
        return false;
    wchar_t *last = &grapheme->glyphs[grapheme->glyph_count - 1];
    utf8proc_int32_t pair[] = {*last, character};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE) != 1)
        return false;
    *last = pair[0];
    return true;
}

/* Widths come from wcwidth, because that is what ncurses places cells by. */
static void add_glyph(struct grapheme *grapheme, utf8proc_int32_t character)
{
    if (character == '\n' || moves_neighbours(character) || compose_jamo(grapheme, character))
        return;
    int width = wcwidth(character);
    if (width < 0) {
        character = REPLACEMENT;
        width = 1;
    }
    if (grapheme->glyph_count == GRAPHEME_MAX_GLYPHS || grapheme->width + width == 0)
        return;
    grapheme->glyphs[grapheme->glyph_count++] = character;
    grapheme->width += width;
}

struct grapheme grapheme_at(struct span text, size_t offset)
{
    /* Most text is ASCII, and a reply's open block is measured again in every frame. */
    const unsigned char *bytes = (const unsigned char *)text.data + offset;
    if (bytes[0] >= ' ' && bytes[0] <= '~' && (offset + 1 == text.size || bytes[1] <= '~'))
        return (struct grapheme){.size = 1, .width = 1, .glyph_count = 1, .glyphs = {bytes[0]}};

    utf8proc_int32_t character;
    struct grapheme grapheme = {.size = grapheme_decode(text, offset, &character)};
    if (character == '\t') {
        while (grapheme.width < TAB_WIDTH)
            add_glyph(&grapheme, ' ');
        return grapheme;
    }
    add_glyph(&grapheme, character);

    utf8proc_int32_t state = 0;
    while (offset + grapheme.size < text.size) {
        utf8proc_int32_t next;
        size_t size = grapheme_decode(text, offset + grapheme.size, &next);
        if (next == '\n' || utf8proc_grapheme_break_stateful(character, next, &state))
            break;
        add_glyph(&grapheme, next);
        grapheme.size += size;
        character = next;
    }
    return grapheme;
}

int grapheme_measure(struct span text)
{
    int width = 0;
    for (size_t offset = 0; offset < text.size;) {
        struct grapheme grapheme = grapheme_at(text, offset);
        width += grapheme.width;
        offset += grapheme.size;
    }
    return width;
}

struct wrapped_row wrap_row(struct span text, size_t start, int width)
{
    size_t word_start = start;
    bool may_break = false;
    bool in_indent = true;
    int used = 0;
    for (size_t offset = start; offset < text.size;) {
        char first = text.data[offset];
        if (first == '\n')
            return (struct wrapped_row){start, offset, offset + 1, false};

        struct grapheme grapheme = grapheme_at(text, offset);
        bool blank = first == ' ' || first == '\t';
        bool wide = grapheme.width > 1;
        if (!blank && !in_indent && (may_break || wide))
            word_start = offset;
        if (!blank && offset > start && used + grapheme.width > width) {
            size_t end = word_start > start ? word_start : offset;
            return (struct wrapped_row){start, end, end, false};
        }
        may_break = blank || wide;
        in_indent = in_indent && blank;
        used += grapheme.width;
        offset += grapheme.size;
    }
    return (struct wrapped_row){start, text.size, text.size, true};
}

struct wrapped_place wrap_place_of(struct span text, int width, size_t offset)
{
    size_t index = 0;
    struct wrapped_row row = wrap_row(text, 0, width);
    for (; !row.last && row.next <= offset; index++)
        row = wrap_row(text, row.next, width);
    int column = grapheme_measure((struct span){text.data + row.start, offset - row.start});
    return (struct wrapped_place){index, column < width ? column : width};
}

size_t wrap_offset_of(struct span text, int width, struct wrapped_place place)
{
    struct wrapped_row row = wrap_row(text, 0, width);
    for (size_t index = 0; index < place.row; index++) {
        if (row.last)
            return text.size;
        row = wrap_row(text, row.next, width);
    }
    size_t offset = row.start;
    for (int column = 0; offset < row.end;) {
        struct grapheme grapheme = grapheme_at(text, offset);
        column += grapheme.width;
        bool leaves_row = !row.last && offset + grapheme.size == row.next;
        if (column > place.column || leaves_row)
            break;
        offset += grapheme.size;
    }
    return offset;
}
