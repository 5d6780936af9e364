#include "app/mcp/content.h"

#include <stdlib.h>

#include "engine/base/json_file.h"
#include "engine/base/text.h"

enum { REAL_DIGITS = 15 }; /* with 17, 0.1 would be 0.10000000000000001 */

/* A text item's, or that of an embedded resource. */
static const char *text_of(const json_t *item)
{
    const json_t *resource = json_field(item, "resource");
    return json_string_value(json_field(resource ? resource : item, "text"));
}

/* As in "[image, image/png, 12 kB, not shown]". */
static void describe(struct buffer *out, const json_t *item)
{
    const json_t *resource = json_field(item, "resource"), *holder = resource ? resource : item;
    const char *type = json_text_field(item, "type");
    const char *details[] = {json_text_field(holder, "name"), json_text_field(holder, "uri"),
                             json_text_field(holder, "mimeType")};
    size_t encoded = json_string_length(json_field(holder, resource ? "blob" : "data"));
    bool is_link = strcmp(type, "resource_link") == 0;
    buffer_printf(out, "[%.*s",
                  SPAN_ARGUMENTS(span_of(is_link ? "link"
                                         : *type ? type
                                                 : "content")));
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        if (*details[i])
            buffer_printf(out, ", %.*s", SPAN_ARGUMENTS(span_of(details[i])));
    }
    if (encoded > 0)
        buffer_printf(out, ", %s", text_of_size(encoded / 4 * 3).text);
    buffer_append_text(out, is_link ? "]" : ", not shown]");
}

void mcp_content_append(struct buffer *out, const json_t *result)
{
    const json_t *content = json_field(result, "content");
    bool has_text = false;
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *item = json_array_get(content, i);
        const char *text = text_of(item);
        if (text && !*text)
            continue;
        buffer_append_text(out, out->size > 0 ? "\n" : "");
        if (text)
            buffer_append_text(out, text);
        else
            describe(out, item);
        has_text |= text != NULL;
    }
    const json_t *structured = json_field(result, "structuredContent");
    if (has_text || !structured)
        return;
    char *json = json_dumps(structured, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
    out->failed |= !json;
    buffer_append_text(out, out->size > 0 ? "\n" : "");
    buffer_append_text(out, json ? json : "");
    free(json);
}
