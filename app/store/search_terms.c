#include "app/store/search_terms.h"

#include <stdint.h>
#include <utf8proc.h>

enum {
    ASCII_END = 0x80,
    HEBREW_START = 0x590, /* the alphabets that form words come before it */
    ARABIC_END = 0x700,
    ARABIC_TATWEEL = 0x640, /* only stretches a word */
    JAMO_VOWELS_START = 0x1160,
    JAMO_END = 0x1200,
    ASCII_TO_FULLWIDTH = 0xFEE0,
    LONGEST_DECOMPOSITION = 18, /* that of U+FDFA */
};

/* Keeps "c #" apart from "c#". Between two words it is not needed. */
static const char SPACE_TERM[] = " \u2420";

enum character_class {
    CLASS_SPACE,
    CLASS_WORD,
    CLASS_SINGLE,  /* a term by itself */
    CLASS_JOINING, /* part of the term before it */
    CLASS_IGNORED,
};

struct term_scanner {
    struct buffer *terms;
    enum character_class last_term; /* CLASS_SPACE before the first */
    bool after_space;
};

/* Bytes that are not UTF-8 read as spaces. */
static int32_t next_character(struct span text, size_t *offset)
{
    int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text.data + *offset,
                                               (utf8proc_ssize_t)(text.size - *offset), &character);
    *offset += length > 0 ? (size_t)length : 1;
    return length > 0 ? character : ' ';
}

static enum character_class class_of(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC)
        return CLASS_SPACE;
    /* Accents and the vowel points of Hebrew and Arabic are optional; other marks are not. */
    if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME)
        return character < ARABIC_END ? CLASS_IGNORED : CLASS_JOINING;
    if (character == ARABIC_TATWEEL)
        return CLASS_IGNORED;
    if (character >= JAMO_VOWELS_START && character < JAMO_END)
        return CLASS_JOINING;
    bool alphanumeric = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
    return alphanumeric && character < HEBREW_START ? CLASS_WORD : CLASS_SINGLE;
}

/* What people type in place of a character that Unicode does not decompose. */
static int32_t plain_form(int32_t character)
{
    static const int32_t pairs[][2] = {
        {U'ı', 'i'},  {U'đ', 'd'},  {U'ł', 'l'},  {U'ø', 'o'}, {U'ħ', 'h'},
        {U'‘', '\''}, {U'’', '\''}, {U'ʼ', '\''}, {U'“', '"'}, {U'”', '"'},
        {U'‐', '-'},  {U'–', '-'},  {U'—', '-'},  {U'−', '-'},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (character == pairs[i][0])
            return pairs[i][1];
    return character;
}

static void scan_folded(struct term_scanner *scanner, int32_t character)
{
    enum character_class class = class_of(character);
    scanner->after_space |= class == CLASS_SPACE;
    if (class == CLASS_SPACE || class == CLASS_IGNORED)
        return;
    bool first = scanner->last_term == CLASS_SPACE;
    bool both_words = class == CLASS_WORD && scanner->last_term == CLASS_WORD;
    if (scanner->after_space && !first && !both_words)
        buffer_append_text(scanner->terms, SPACE_TERM);
    if (first || scanner->after_space || !(both_words || class == CLASS_JOINING))
        buffer_append(scanner->terms, " ", 1);
    if (class == CLASS_SINGLE && character < ASCII_END)
        character += ASCII_TO_FULLWIDTH;
    uint8_t bytes[4];
    buffer_append(scanner->terms, bytes, (size_t)utf8proc_encode_char(character, bytes));
    scanner->last_term = class;
    scanner->after_space = false;
}

/* Stops after the character that takes `terms` past `limit` bytes, and returns its offset. */
static size_t scan(struct buffer *terms, struct span text, size_t limit)
{
    const utf8proc_option_t folding =
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    struct term_scanner scanner = {.terms = terms};
    size_t start = 0;
    for (size_t offset = 0; offset < text.size && terms->size <= limit;) {
        start = offset;
        int32_t character = next_character(text, &offset), parts[LONGEST_DECOMPOSITION];
        if (character < ASCII_END) {
            scan_folded(&scanner, character + (character >= 'A' && character <= 'Z') * ('a' - 'A'));
            continue;
        }
        utf8proc_ssize_t count =
            utf8proc_decompose_char(character, parts, COUNT_OF(parts), folding, NULL);
        for (utf8proc_ssize_t i = 0; i < count && i < LONGEST_DECOMPOSITION; i++)
            scan_folded(&scanner, plain_form(parts[i]));
    }
    return start;
}

void search_terms_append(struct buffer *terms, struct span text)
{
    scan(terms, text, SIZE_MAX);
}

static bool is_quote_or_bracket(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return character == '"' || character == '\'' ||
           (category >= UTF8PROC_CATEGORY_PS && category <= UTF8PROC_CATEGORY_PF);
}

static bool ends_a_clause(int32_t character)
{
    return character < ASCII_END && strchr(".,;:!?", character);
}

/* The word at `offset`, which moves past the space after it. */
static struct span next_word(struct span query, size_t *offset)
{
    size_t start = *offset, end = *offset, core_start = SIZE_MAX, core_end = 0;
    while (*offset < query.size) {
        int32_t character = next_character(query, offset);
        if (class_of(character) == CLASS_SPACE)
            break;
        if (!is_quote_or_bracket(character)) {
            core_start = size_min(core_start, end);
            core_end = ends_a_clause(character) ? core_end : *offset;
        }
        end = *offset;
    }
    return core_end > 0 ? (struct span){query.data + core_start, core_end - core_start}
                        : (struct span){query.data + start, end - start};
}

void search_terms_of_query(struct buffer *words, struct span query)
{
    for (size_t offset = 0; offset < query.size;) {
        size_t before = words->size;
        search_terms_append(words, next_word(query, &offset));
        if (words->size > before)
            buffer_append_text(words, "\n");
    }
}

bool search_terms_hold(const char *terms, const char *words, bool anywhere)
{
    size_t size = strlen(terms), skipped = anywhere ? strlen(" ") : 0;
    for (const char *end; (end = strchr(words, '\n')); words = end + 1)
        if (!memmem(terms, size, words + skipped, (size_t)(end - words) - skipped))
            return false;
    return true;
}

size_t search_terms_locate(struct span text, const char *words)
{
    SCOPED_BUFFER terms = {0};
    search_terms_append(&terms, text);
    const char *found = memmem(buffer_text(&terms), terms.size, words, strcspn(words, "\n"));
    size_t position = found ? (size_t)(found - buffer_text(&terms)) : 0;
    buffer_truncate(&terms, 0);
    return position > 0 ? scan(&terms, text, position) : 0;
}
