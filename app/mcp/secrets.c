#include "app/mcp/secrets.h"

#include "engine/base/json_file.h"
#include "engine/base/text.h"

/* Hiding shorter texts would garble every message. */
enum { WORD_MIN = 4, VARIABLE_MIN = 8 };

static bool add(json_t *secrets, const char *text, size_t size)
{
    return json_array_append_new(secrets, json_stringn_nocheck(text, size)) == 0;
}

bool mcp_secrets_add_words(json_t *secrets, const char *text)
{
    static const char separators[] = " \t/&=;,\"";
    while (*text) {
        size_t size = strcspn(text, separators);
        if (size >= WORD_MIN && !add(secrets, text, size))
            return false;
        text += size + strspn(text + size, separators);
    }
    return true;
}

bool mcp_secrets_add_variable(json_t *secrets, const char *value)
{
    size_t size = strlen(value);
    while (size > 0 && strchr(" \t\r\n", value[size - 1]))
        size--;
    return size < VARIABLE_MIN || *value == '/' || add(secrets, value, size);
}

/* The length of the longest secret that `text` starts with. */
static size_t secret_at(const json_t *secrets, struct span text)
{
    size_t longest = 0;
    for (size_t i = 0; i < json_array_size(secrets); i++) {
        struct span secret = json_span(json_array_get(secrets, i));
        if (secret.size > longest && secret.size <= text.size &&
            memcmp(text.data, secret.data, secret.size) == 0)
            longest = secret.size;
    }
    return longest;
}

void mcp_secrets_quote(const json_t *secrets, struct span text, struct buffer *line)
{
    SCOPED_BUFFER safe = {0};
    const char *gap = "";
    for (size_t at = 0; at < text.size;) {
        size_t secret = secret_at(secrets, (struct span){text.data + at, text.size - at});
        struct span piece = secret > 0 ? span_of("[hidden]") : (struct span){text.data + at, 1};
        at += size_max(secret, 1);
        if (*piece.data == '\n') {
            gap = " | ";
        } else if (*piece.data == ' ' || *piece.data == '\t' || *piece.data == '\r') {
            gap = *gap ? gap : " ";
        } else {
            buffer_append_text(&safe, safe.size > 0 ? gap : "");
            buffer_append(&safe, piece.data, piece.size);
            gap = "";
        }
    }
    text_append_printable(line, buffer_span(&safe));
}
