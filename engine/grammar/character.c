#include "engine/grammar/character.h"

#include <utf8proc.h>

enum { DELETE = 0x7F, LAST_C1_CONTROL = 0x9F, HEX_DIGITS = 4 };

enum character_form {
    FORM_NONE,
    FORM_UTF8_2, /* by the length of the sequence */
    FORM_UTF8_3,
    FORM_UTF8_4,
    FORM_BACKSLASH,
    FORM_HEX,
    FORM_LOW_BACKSLASH, /* the second half of a surrogate pair */
    FORM_LOW_U,
    FORM_LOW_HEX,
};

const struct character_range plain_ranges[PLAIN_RANGE_COUNT] = {
    {' ', '!'},
    {'#', '['},
    {']', '~'},
    {LAST_C1_CONTROL + 1, 0x2027},
    {0x202A, SURROGATE_FIRST - 1},
    {SURROGATE_LAST + 1, CHARACTER_LAST},
};

static const char escape_letters[] = "\"\\bfnrt", escaped_characters[] = "\"\\\b\f\n\r\t";

uint32_t character_next(struct span text, size_t *offset)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text.data + *offset,
                                               (utf8proc_ssize_t)(text.size - *offset), &character);
    *offset += length > 0 ? (size_t)length : 1;
    return (uint32_t)character;
}

int hex_digit_value(uint32_t character)
{
    uint32_t lower = character | 0x20;
    if (character >= '0' && character <= '9')
        return (int)(character - '0');
    return lower >= 'a' && lower <= 'f' ? (int)(lower - 'a' + 10) : -1;
}

static bool is_control(uint32_t character)
{
    return character < ' ' || (character >= DELETE && character <= LAST_C1_CONTROL);
}

static bool has_short_escape(uint32_t character)
{
    return character > 0 && character < DELETE && strchr(escaped_characters, (int)character);
}

/* The values that begin with the reader's, when each byte left adds `bits`. */
static struct character_range values_left(const struct character_reader *reader, unsigned bits)
{
    unsigned shift = bits * reader->left;
    return (struct character_range){reader->value << shift, ((reader->value + 1) << shift) - 1};
}

/* What a UTF-8 sequence can still become. Empty for overlong forms and surrogates. */
static struct character_range utf8_range(const struct character_reader *reader,
                                         enum character_spelling spelling)
{
    static const struct character_range by_form[] = {
        [FORM_UTF8_2] = {0x80, 0x7FF}, {0x800, 0xFFFF}, {0x10000, CHARACTER_LAST}};
    struct character_range range = character_overlap(values_left(reader, 6), by_form[reader->form]);
    if (spelling >= SPELLING_PRINTABLE && range.first <= LAST_C1_CONTROL)
        range.first = LAST_C1_CONTROL + 1;
    if (range.last >= SURROGATE_FIRST && range.last <= SURROGATE_LAST)
        range.last = SURROGATE_FIRST - 1;
    return range;
}

static bool read_first(struct character_reader *reader, enum character_spelling spelling,
                       unsigned char byte)
{
    reader->value = byte;
    if (byte >= 0x80) {
        reader->left = byte >= 0xF0 ? 3 : byte >= 0xE0 ? 2 : 1;
        reader->form = (uint16_t)(FORM_UTF8_2 + reader->left - 1);
        reader->value = byte & (0x3FU >> reader->left);
        return byte >= 0xC0 && byte < 0xF8;
    }
    if (spelling == SPELLING_UTF8)
        return true;
    if (byte == '\\')
        *reader = (struct character_reader){.form = FORM_BACKSLASH, .left = 1};
    return byte >= ' ' && byte != '"' && (byte != DELETE || spelling == SPELLING_JSON);
}

static bool read_escape(struct character_reader *reader, enum character_spelling spelling,
                        unsigned char byte)
{
    if (byte == 'u') {
        *reader = (struct character_reader){.form = FORM_HEX, .left = HEX_DIGITS};
        return true;
    }
    const char *letter = byte ? strchr(escape_letters, byte) : NULL;
    *reader = (struct character_reader){
        .value = letter ? (uint32_t)escaped_characters[letter - escape_letters] : byte};
    return letter || (byte == '/' && spelling != SPELLING_CANONICAL);
}

static bool read_hex_digit(struct character_reader *reader, enum character_spelling spelling,
                           unsigned char byte)
{
    int digit = hex_digit_value(byte);
    if (digit < 0)
        return false;
    reader->value = reader->value << 4 | (uint32_t)digit;
    reader->left--;
    struct character_range range = values_left(reader, 4);
    if (spelling == SPELLING_CANONICAL)
        return !(byte >= 'A' && byte <= 'F') && character_may_be(reader, spelling, range);

    uint32_t first = range.first & 0xFFFF, last = range.last & 0xFFFF;
    if (reader->form == FORM_LOW_HEX) {
        if (reader->left == 0)
            reader->value = character_of_surrogates(reader->value >> 16, first);
        return last >= LOW_SURROGATE_FIRST && first <= SURROGATE_LAST;
    }
    if (reader->left == 0 && first >= SURROGATE_FIRST && first < LOW_SURROGATE_FIRST) {
        reader->form = FORM_LOW_BACKSLASH;
        reader->left = HEX_DIGITS;
    }
    return first < LOW_SURROGATE_FIRST || last > SURROGATE_LAST;
}

static bool read_byte(struct character_reader *reader, enum character_spelling spelling,
                      unsigned char byte)
{
    switch ((enum character_form)reader->form) {
    case FORM_NONE:
        return read_first(reader, spelling, byte);
    case FORM_BACKSLASH:
        return read_escape(reader, spelling, byte);
    case FORM_HEX:
    case FORM_LOW_HEX:
        return read_hex_digit(reader, spelling, byte);
    case FORM_LOW_BACKSLASH:
        reader->form = FORM_LOW_U;
        return byte == '\\';
    case FORM_LOW_U:
        reader->form = FORM_LOW_HEX;
        return byte == 'u';
    default:
        reader->value = reader->value << 6 | (byte & 0x3FU);
        reader->left--;
        return (byte & 0xC0) == 0x80;
    }
}

static bool is_utf8(const struct character_reader *reader)
{
    return reader->form >= FORM_UTF8_2 && reader->form <= FORM_UTF8_4;
}

enum character_progress character_read(struct character_reader *reader,
                                       enum character_spelling spelling, unsigned char byte,
                                       uint32_t *character)
{
    static const struct character_range all = {0, CHARACTER_LAST};
    if (!read_byte(reader, spelling, byte) ||
        (is_utf8(reader) && !character_may_be(reader, spelling, all)))
        return CHARACTER_REFUSED;
    if (reader->left > 0)
        return CHARACTER_PARTIAL;
    *character = reader->value;
    *reader = (struct character_reader){0};
    return CHARACTER_WHOLE;
}

bool character_may_be(const struct character_reader *reader, enum character_spelling spelling,
                      struct character_range range)
{
    if (is_utf8(reader)) {
        range = character_overlap(range, utf8_range(reader, spelling));
        return range.first <= range.last;
    }
    if (spelling != SPELLING_CANONICAL)
        return true;
    bool is_hex = reader->form == FORM_HEX;
    if (is_hex)
        range = character_overlap(range, values_left(reader, 4));
    for (uint32_t c = range.first; c <= range.last && c <= LAST_C1_CONTROL; c++)
        if (has_short_escape(c) ? !is_hex : is_control(c))
            return true;
    return false;
}

size_t plain_length(struct span text)
{
    struct character_reader reader = {0};
    size_t length = 0;
    for (size_t at = 0; at < text.size; at++) {
        length += !character_is_partial(&reader);
        uint32_t character;
        enum character_progress progress =
            character_read(&reader, SPELLING_UTF8, (unsigned char)text.data[at], &character);
        if (progress == CHARACTER_REFUSED)
            return 0;
        /* Every unfinished sequence can become a plain character. */
        bool is_plain = progress == CHARACTER_PARTIAL;
        for (size_t i = 0; i < PLAIN_RANGE_COUNT && !is_plain; i++)
            is_plain = character >= plain_ranges[i].first && character <= plain_ranges[i].last;
        if (!is_plain)
            return 0;
    }
    return length;
}
