#include "engine/template/letter_case.h"

#include <utf8proc.h>

enum {
    FOLDED_MAX = 3,
    DOTTED_CAPITAL_I = 0x130,
    IOTA_BELOW = 0x345,
    CAPITAL_SIGMA = 0x3A3,
    SMALL_IOTA = 0x3B9,
    FINAL_SIGMA = 0x3C2,
};

bool character_is_cased(int32_t character)
{
    return utf8proc_isupper(character) || utf8proc_islower(character) ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_LL ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_LU ||
           utf8proc_tolower(character) != utf8proc_toupper(character);
}

/* Marks, apostrophes and the like, which do not end a word. */
static bool is_ignored(int32_t character)
{
    const char *category = utf8proc_category_string(character);
    return strstr("Mn Me Cf Lm Sk", category) || character == '\'' || character == '.' ||
           character == ':' || character == u'·' || character == u'‘' || character == u'’';
}

static bool has_letter_before(struct sandbox *sandbox, struct string text, size_t offset)
{
    while (offset-- > 0) {
        if ((text.data[offset] & 0xC0) == 0x80)
            continue;
        int32_t character = string_next(sandbox, text, &(size_t){offset});
        if (!is_ignored(character))
            return character_is_cased(character);
    }
    return false;
}

static bool has_letter_from(struct sandbox *sandbox, struct string text, size_t offset)
{
    while (offset < text.size) {
        int32_t character = string_next(sandbox, text, &offset);
        if (!is_ignored(character))
            return character_is_cased(character);
    }
    return false;
}

/* utf8proc changes case only one to one, but its folding spells out the letters that need more. */
static size_t expand_letter(int32_t character, enum letter_case wanted,
                            int32_t parts[static FOLDED_MAX])
{
    utf8proc_ssize_t count =
        utf8proc_decompose_char(character, parts, FOLDED_MAX, UTF8PROC_CASEFOLD, NULL);
    bool is_capital = utf8proc_category(character) == UTF8PROC_CATEGORY_LU;
    bool has_iota_below = count > 1 && parts[count - 1] == SMALL_IOTA;
    bool has_own_title = utf8proc_category(utf8proc_totitle(character)) == UTF8PROC_CATEGORY_LT;
    if (wanted == CASE_TITLE && has_iota_below)
        parts[count - 1] = IOTA_BELOW;
    if (wanted == CASE_LOWER ? character == DOTTED_CAPITAL_I
                             : count > 1 && !is_capital && !(wanted == CASE_TITLE && has_own_title))
        return (size_t)count;
    parts[0] = character;
    return 1;
}

void letter_case_append(struct sandbox *sandbox, struct string *out, struct string text,
                        size_t offset, enum letter_case wanted)
{
    static int32_t (*const maps[])(int32_t) = {[CASE_LOWER] = utf8proc_tolower,
                                               [CASE_UPPER] = utf8proc_toupper,
                                               [CASE_TITLE] = utf8proc_totitle};
    size_t end = offset;
    int32_t character = string_next(sandbox, text, &end), parts[FOLDED_MAX];
    if (character == CAPITAL_SIGMA && wanted == CASE_LOWER &&
        has_letter_before(sandbox, text, offset) && !has_letter_from(sandbox, text, end))
        character = FINAL_SIGMA;
    for (size_t i = 0, count = expand_letter(character, wanted, parts); i < count; i++) {
        string_append_character(sandbox, out, maps[wanted](parts[i]), text.trusted[offset]);
        if (wanted == CASE_TITLE && character_is_cased(parts[i]))
            wanted = CASE_LOWER;
    }
}
