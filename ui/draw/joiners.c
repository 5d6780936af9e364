#include "ui/draw/joiners.h"

#include <curses.h>
#include <stdio.h>

enum {
    MAX_WORDS = 512, /* on one screen */
    MAX_WORD_GLYPHS = 32,
};

/* From the grapheme with the first joiner to the next space. */
struct joined_word {
    int row, column, width;
    attr_t attributes;
    int pair, glyph_count;
    wchar_t glyphs[MAX_WORD_GLYPHS + 1];
};

static struct joined_words {
    size_t count;
    struct joined_word words[MAX_WORDS];
} drawn, shown;

/* The word that a grapheme continues or begins, or null. */
static struct joined_word *word_for(int row, int column, const struct grapheme *grapheme,
                                    bool has_joiner)
{
    if (!has_joiner && (drawn.count == 0 || grapheme->glyphs[0] == ' '))
        return NULL;
    attr_t attributes;
    short pair;
    attr_get(&attributes, &pair, NULL);
    if (drawn.count > 0) {
        struct joined_word *last = &drawn.words[drawn.count - 1];
        if (last->row == row && last->column + last->width == column &&
            last->attributes == attributes && last->pair == pair &&
            last->glyph_count + grapheme->glyph_count <= MAX_WORD_GLYPHS)
            return last;
    }
    if (!has_joiner || drawn.count == MAX_WORDS)
        return NULL;
    drawn.words[drawn.count] =
        (struct joined_word){row, column, .attributes = attributes, .pair = pair};
    return &drawn.words[drawn.count++];
}

void joiners_draw(int row, int column, const struct grapheme *grapheme)
{
    wchar_t unjoined[GRAPHEME_MAX_GLYPHS];
    int count = 0;
    for (int i = 0; i < grapheme->glyph_count; i++)
        if (grapheme->glyphs[i] != ZERO_WIDTH_JOINER)
            unjoined[count++] = grapheme->glyphs[i];
    mvaddnwstr(row, column, unjoined, count);

    struct joined_word *word = word_for(row, column, grapheme, count < grapheme->glyph_count);
    if (!word)
        return;
    wmemcpy(word->glyphs + word->glyph_count, grapheme->glyphs, (size_t)grapheme->glyph_count);
    word->glyph_count += grapheme->glyph_count;
    word->width += grapheme->width;
}

static void move_cursor(int row, int column)
{
    putp(tiparm(tigetstr("cup"), row, column));
}

static void print_word(const struct joined_word *word)
{
    vid_attr(word->attributes, (short)word->pair, NULL);
    move_cursor(word->row, word->column);
    printf("%*s", word->width, "");
    move_cursor(word->row, word->column);
    printf("%ls", word->glyphs);
}

void joiners_refresh(void)
{
    /* ncurses does not know what the printed words left in their cells. */
    size_t size = drawn.count * sizeof *drawn.words;
    if (drawn.count != shown.count || memcmp(drawn.words, shown.words, size) != 0)
        for (size_t i = 0; i < shown.count; i++)
            wredrawln(stdscr, shown.words[i].row, 1);
    refresh();
    for (size_t i = 0; i < drawn.count; i++)
        print_word(&drawn.words[i]);
    if (drawn.count > 0) {
        vid_attr(A_NORMAL, 0, NULL);
        move_cursor(getcury(stdscr), getcurx(stdscr));
        fflush(stdout);
    }
    memcpy(shown.words, drawn.words, size);
    shown.count = drawn.count;
    drawn.count = 0;
}
