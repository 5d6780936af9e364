#include "app/store/lookalike.h"

#include <utf8proc.h>

#define CHECK_WORD "expect"

enum { WORD_MOST_LETTERS = 15 };

/* Removes the first character and returns it; -1 at the end, and for a byte that is not UTF-8. */
static int32_t take_character(struct span *text)
{
    int32_t character = -1;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->size, &character);
    size_t taken = size < 0 ? 1 : (size_t)size;
    *text = (struct span){text->data + taken, text->size - taken};
    return character;
}

static bool is_line_break(int32_t character)
{
    return character == '\v' || character == '\f' || character == 0x85 || character == 0x2028 ||
           character == 0x2029;
}

static bool is_space(int32_t character)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ZS || is_line_break(character) ||
           character == '\t' || character == 0x200B || character == 0x2060 || character == 0xFEFF;
}

static bool is_invisible(int32_t character)
{
    const utf8proc_property_t *property = utf8proc_get_property(character);
    return is_space(character) || property->ignorable ||
           property->category == UTF8PROC_CATEGORY_CC ||
           property->category == UTF8PROC_CATEGORY_CF || character == 0x2800; /* blank Braille */
}

static bool is_slash(int32_t character)
{
    static const int32_t slashes[] = {'/',    '\\',   0x2044, 0x2215, 0x2571,
                                      0x27CB, 0x29F8, 0xFF0F, 0xFF3C};
    for (size_t i = 0; i < COUNT_OF(slashes); i++) {
        if (character == slashes[i])
            return true;
    }
    return false;
}

static struct span skip_while(struct span text, bool (*skips)(int32_t))
{
    for (struct span rest = text; rest.size > 0 && skips(take_character(&rest));)
        text = rest;
    return text;
}

struct span lookalike_skip_invisible(struct span text)
{
    return skip_while(text, is_invisible);
}

struct span lookalike_trim_spaces(struct span text)
{
    struct span rest = skip_while(text, is_space);
    struct span trimmed = {rest.data, 0};
    while (rest.size > 0) {
        if (!is_space(take_character(&rest)))
            trimmed.size = (size_t)(rest.data - trimmed.data);
    }
    return trimmed;
}

/* The first word, folded to lower-case ASCII letters. */
static void fold_word(struct span text, char word[WORD_MOST_LETTERS + 1])
{
    const utf8proc_option_t folding =
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    size_t size = 0;
    while (text.size > 0 && size < WORD_MOST_LETTERS) {
        int32_t folded = 0;
        int unused = 0;
        utf8proc_ssize_t count =
            utf8proc_decompose_char(take_character(&text), &folded, 1, folding, &unused);
        if (count == 0)
            continue;
        if (folded < 'a' || folded > 'z')
            break;
        word[size++] = (char)folded;
    }
    word[size] = '\0';
}

/* Equal but for one letter that is added, missing, wrong or swapped with the next. */
static bool is_within_one_edit(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= 1;
    return strcmp(a + 1, b) == 0 || strcmp(a, b + 1) == 0 || strcmp(a + 1, b + 1) == 0 ||
           (a[0] == b[1] && a[1] == b[0] && strcmp(a + 2, b + 2) == 0);
}

/* `text` follows the slash. */
static bool names_check(struct span text)
{
    char word[WORD_MOST_LETTERS + 1];
    fold_word(lookalike_skip_invisible(text), word);
    return is_within_one_edit(word, CHECK_WORD) || is_within_one_edit(word, CHECK_WORD "not") ||
           strcmp(word, "except") == 0;
}

bool lookalike_is_check(struct span line)
{
    for (bool at_start = true; line.size > 0;) {
        int32_t character = take_character(&line);
        if (at_start && is_slash(character) && names_check(line))
            return true;
        at_start = is_line_break(character) || (at_start && is_invisible(character));
    }
    return false;
}
