#include "app/index/words.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { ASCII_END = 0x80 };

enum letter_kind {
    LETTER_NONE,
    LETTER_UNDERSCORE,
    LETTER_LOWER, /* or a digit, or one that has no case */
    LETTER_UPPER,
    LETTER_UNSPACED,
};

struct letter {
    enum letter_kind kind;
    utf8proc_int32_t lower;
    size_t size;
};

static bool is_unspaced(utf8proc_int32_t character)
{
    static const utf8proc_int32_t ranges[][2] = {
        {0x0E00, 0x0EFF},   /* Thai and Lao */
        {0x1000, 0x109F},   /* Myanmar */
        {0x1780, 0x17FF},   /* Khmer */
        {0x3040, 0x9FFF},   /* kana and Han */
        {0xAC00, 0xD7AF},   /* Hangul, whose particles join the word before them */
        {0x20000, 0x3FFFF}, /* more Han */
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (character >= ranges[i][0] && character <= ranges[i][1])
            return true;
    return false;
}

static struct letter letter_at(struct span text, size_t offset)
{
    utf8proc_int32_t character = offset < text.size ? (unsigned char)text.data[offset] : ' ';
    if (character >= 'A' && character <= 'Z')
        return (struct letter){LETTER_UPPER, character - 'A' + 'a', 1};
    if ((character >= 'a' && character <= 'z') || (character >= '0' && character <= '9'))
        return (struct letter){LETTER_LOWER, character, 1};
    if (character < ASCII_END)
        return (struct letter){character == '_' ? LETTER_UNDERSCORE : LETTER_NONE, character, 1};
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.data + offset,
                                             (utf8proc_ssize_t)(text.size - offset), &character);
    if (size < 0)
        return (struct letter){LETTER_NONE, ' ', 1};
    utf8proc_category_t category = utf8proc_category(character);
    enum letter_kind kind = category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO
                                ? LETTER_NONE
                            : category == UTF8PROC_CATEGORY_LU ? LETTER_UPPER
                            : is_unspaced(character)           ? LETTER_UNSPACED
                                                               : LETTER_LOWER;
    return (struct letter){kind, utf8proc_tolower(character), (size_t)size};
}

static void append_word(struct buffer *words, struct span text, size_t start, size_t end)
{
    while (start < end) {
        struct letter letter = letter_at(text, start);
        utf8proc_uint8_t bytes[4];
        if (letter.kind != LETTER_UNDERSCORE)
            buffer_append(words, bytes, (size_t)utf8proc_encode_char(letter.lower, bytes));
        start += letter.size;
    }
    buffer_append(words, " ", 1);
}

static bool has_case(enum letter_kind kind)
{
    return kind == LETTER_LOWER || kind == LETTER_UPPER;
}

/* A capital begins a part after a small letter, and before two: HTTPServer has two, URLs one. */
static size_t end_of_part(struct span text, size_t offset)
{
    struct letter letter = letter_at(text, offset);
    for (;;) {
        enum letter_kind before = letter.kind;
        letter = letter_at(text, offset += letter.size);
        if (!has_case(letter.kind))
            return offset;
        if (letter.kind != LETTER_UPPER)
            continue;
        struct letter next = letter_at(text, offset + letter.size);
        if (before == LETTER_LOWER ||
            (next.kind == LETTER_LOWER && next.lower > '9' &&
             letter_at(text, offset + letter.size + next.size).kind == LETTER_LOWER))
            return offset;
    }
}

/* Returns its end. */
static size_t append_identifier(struct buffer *words, struct span text, size_t start)
{
    size_t offset = start, parts = 0;
    do {
        size_t end = end_of_part(text, offset);
        append_word(words, text, offset, end);
        parts++;
        for (offset = end; letter_at(text, offset).kind == LETTER_UNDERSCORE;)
            offset++;
    } while (has_case(letter_at(text, offset).kind));
    if (parts > 1)
        append_word(words, text, start, offset);
    return offset;
}

static void append_normalized(struct buffer *words, struct span text)
{
    for (size_t offset = 0; offset < text.size;) {
        struct letter letter = letter_at(text, offset);
        size_t end = offset + letter.size;
        if (has_case(letter.kind)) {
            end = append_identifier(words, text, offset);
        } else if (letter.kind == LETTER_UNSPACED) {
            struct letter next = letter_at(text, end);
            append_word(words, text, offset, end);
            if (next.kind == LETTER_UNSPACED)
                append_word(words, text, offset, end + next.size);
        }
        offset = end;
    }
}

void words_append(struct buffer *words, struct span text)
{
    size_t ascii = 0;
    while (ascii < text.size && (unsigned char)text.data[ascii] < ASCII_END)
        ascii++;
    utf8proc_uint8_t *plain = NULL;
    if (ascii < text.size) {
        utf8proc_ssize_t size =
            utf8proc_map((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.size, &plain,
                         UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_STRIPMARK | UTF8PROC_IGNORE);
        words->failed |= size == UTF8PROC_ERROR_NOMEM;
        if (size >= 0)
            text = (struct span){(const char *)plain, (size_t)size};
    }
    append_normalized(words, text);
    free(plain);
}
