#include "app/mcp/config_file.h"

#include "app/base/encoding.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

#define BLANKS " \t\r\n"

/* The first character is a byte order mark or ASCII, so the first bytes tell. Null for UTF-8. */
static const char *wide_encoding(struct span bytes)
{
    if (bytes.size < 4)
        return NULL;
    const char *first = bytes.data;
    if (!first[2] && !first[3])
        return "UTF-32LE";
    if (!first[0] && !first[1])
        return "UTF-32BE";
    if (!first[0] || memcmp(first, "\xFE\xFF", 2) == 0)
        return "UTF-16BE";
    return !first[1] || memcmp(first, "\xFF\xFE", 2) == 0 ? "UTF-16LE" : NULL;
}

static size_t string_size(const char *text)
{
    size_t size = 1;
    while (text[size] && text[size] != '"')
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] == '"');
}

/* Zero unless a whole comment or a byte order mark starts here. */
static size_t ignored_size(const char *text)
{
    if (text_after(text, "\uFEFF"))
        return strlen("\uFEFF");
    if (text_after(text, "//"))
        return strcspn(text, "\r\n");
    const char *end = text_after(text, "/*") ? strstr(text + 2, "*/") : NULL;
    return end ? (size_t)(end + 2 - text) : 0;
}

/* Overwrites what JSON forbids with spaces, so that lines keep their numbers. */
static void blank_extensions(char *text)
{
    char *comma = NULL;
    while (*text) {
        size_t ignored = ignored_size(text);
        for (size_t i = 0; i < ignored; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
        if (comma && (*text == '}' || *text == ']'))
            *comma = ' ';
        if (!strchr(BLANKS, *text))
            comma = *text == ',' ? text : NULL;
        text += *text == '"' ? string_size(text) : size_max(ignored, 1);
    }
}

static json_t *parse(struct buffer *text, struct error *error)
{
    const char *encoding = wide_encoding(buffer_span(text));
    if (encoding && !encoding_to_utf8(text, encoding, error))
        return NULL;
    if (text->data)
        blank_extensions(text->data);
    bool is_blank = strspn(buffer_text(text), BLANKS) == text->size;
    json_auto_t *root =
        json_parse(is_blank ? span_of("{}") : buffer_span(text), JSON_REJECT_DUPLICATES, error);
    if (root)
        return json_is_object(root) ? json_incref(root)
                                    : FAIL_NULL(error, "should hold a JSON object");
    /* Jansson quotes the text at fault, which may be a key. */
    char *quote = strstr(error->message, " near '");
    if (quote)
        *quote = '\0';
    if (text_valid_length(buffer_span(text)) < text->size)
        error_prefix(error, "is not UTF-8 text; save it as UTF-8");
    return NULL;
}

json_t *mcp_config_file_read(const char *path, struct error *error)
{
    SCOPED_BUFFER text = {0};
    if (!file_read(path, &text, error))
        return NULL;
    json_t *root = parse(&text, error);
    if (!root)
        error_prefix(error, "%s", path);
    return root;
}
