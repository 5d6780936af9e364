#include "engine/base/json_any.h"

#include "engine/base/json_file.h"

/* The size of the string, the number or the single other byte that begins the text. */
static size_t lexeme_size(struct span text)
{
    size_t size = 1;
    if (text.data[0] == '"') {
        while (size < text.size && text.data[size] != '"')
            size += text.data[size] == '\\' ? 2 : 1;
        return size_min(size + 1, text.size);
    }
    static const char in_numbers[] = "0123456789+-.eE";
    while (size < text.size && memchr(in_numbers, text.data[size - 1], sizeof in_numbers - 1) &&
           memchr(in_numbers, text.data[size], sizeof in_numbers - 1))
        size++;
    return size;
}

static bool is_long_integer(struct span lexeme)
{
    size_t sign = lexeme.data[0] == '-', digits = lexeme.size - sign;
    const char *most = sign ? "9223372036854775808" : "9223372036854775807";
    for (size_t i = sign; i < lexeme.size; i++)
        if (lexeme.data[i] < '0' || lexeme.data[i] > '9')
            return false;
    return digits > strlen(most) ||
           (digits == strlen(most) && memcmp(lexeme.data + sign, most, digits) > 0);
}

json_t *json_parse_any(struct span text, struct error *error)
{
    SCOPED_BUFFER widened = {0};
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        struct span lexeme = {text.data + at, text.size - at};
        lexeme.size = lexeme_size(lexeme);
        at += lexeme.size;
        if (!is_long_integer(lexeme))
            continue;
        buffer_append(&widened, text.data + copied, at - copied);
        buffer_append_text(&widened, ".0");
        copied = at;
    }
    buffer_append(&widened, text.data + copied, text.size - copied);
    if (widened.failed)
        return FAIL_NULL_MEMORY(error);
    return json_parse(buffer_span(&widened), JSON_DECODE_ANY | JSON_ALLOW_NUL, error);
}
