#include "app/mcp/headers.h"

#include <openssl/evp.h>

#include "engine/base/json_file.h"
#include "engine/base/text.h"

#define TOKEN_CHARACTERS \
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"
#define BASE64_START "=?base64?"
#define MARK "x-mcp-header"

enum { MARKS_MAX = 64 };

bool mcp_header_name_is_valid(const char *name)
{
    return *name && name[strspn(name, TOKEN_CHARACTERS)] == '\0';
}

static void add_line(struct mcp_headers *headers, const char *line)
{
    struct curl_slist *longer = line ? curl_slist_append(headers->list, line) : NULL;
    if (longer)
        headers->list = longer;
    headers->failed |= !longer;
}

/* To libcurl, "Name:" removes a header and "Name;" is an empty one. */
static void add(struct mcp_headers *headers, const char *prefix, const char *name,
                const char *value)
{
    SCOPED_BUFFER line = {0};
    buffer_printf(&line, "%s%s%s%s", prefix, name, *value ? ": " : ";", value);
    add_line(headers, line.data);
}

static bool is_ours(const char *name)
{
    static const char *const names[] = {
        "Accept",   "Content-Length",       "Content-Type",   "Mcp-Method",
        "Mcp-Name", "MCP-Protocol-Version", "Mcp-Session-Id",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

struct mcp_headers mcp_headers_create(const json_t *configured, const char *version,
                                      const char *session)
{
    struct mcp_headers headers = {0};
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)configured, name, value) {
        if (!is_ours(name))
            add(&headers, "", name, json_string_value(value));
    }
    add_line(&headers, "Accept: application/json, text/event-stream");
    add_line(&headers, "Content-Type: application/json");
    add_line(&headers, "Expect:"); /* or a long request waits for 100 Continue */
    if (*version)
        add(&headers, "MCP-", "Protocol-Version", version);
    if (*session)
        add(&headers, "Mcp-", "Session-Id", session);
    return headers;
}

static bool survives_in_header(const char *text)
{
    size_t size = 0;
    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    return !text[size] && *text != ' ' && (size == 0 || text[size - 1] != ' ') &&
           !text_after(text, BASE64_START);
}

static void append_base64(struct buffer *out, struct span bytes)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        unsigned char group[5];
        int size = (int)size_min(bytes.size - at, 3);
        EVP_EncodeBlock(group, (const unsigned char *)bytes.data + at, size);
        buffer_append(out, group, 4);
    }
}

/* Adds nothing unless the value is a string, a number or a boolean. */
static void add_value(struct mcp_headers *headers, const char *prefix, const char *name,
                      const json_t *value)
{
    SCOPED_BUFFER text = {0};
    if (json_is_boolean(value)) {
        buffer_append_text(&text, json_is_true(value) ? "true" : "false");
    } else if (json_is_integer(value)) {
        buffer_printf(&text, "%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        buffer_printf(&text, "%.17g", json_real_value(value));
    } else if (!json_is_string(value)) {
        return;
    } else if (survives_in_header(json_string_value(value))) {
        buffer_append_text(&text, json_string_value(value));
    } else {
        buffer_append_text(&text, BASE64_START);
        append_base64(&text, json_span(value));
        buffer_append_text(&text, "?=");
    }
    headers->failed |= text.failed;
    add(headers, prefix, name, buffer_text(&text));
}

static void add_arguments(struct mcp_headers *headers, const json_t *schema,
                          const json_t *arguments)
{
    const char *key;
    json_t *property;
    json_object_foreach(json_field(schema, "properties"), key, property) {
        const json_t *argument = json_field(arguments, key);
        const char *name = json_text_field(property, MARK);
        if (mcp_header_name_is_valid(name))
            add_value(headers, "Mcp-Param-", name, argument);
        add_arguments(headers, property, argument);
    }
}

void mcp_headers_add_routing(struct mcp_headers *headers, const json_t *message,
                             const json_t *schema)
{
    const json_t *params = json_field(message, "params");
    add_value(headers, "Mcp-", "Method", json_field(message, "method"));
    add_value(headers, "Mcp-", "Name", json_field(params, "name"));
    add_arguments(headers, schema, json_field(params, "arguments"));
}

struct header_marks {
    const char *names[MARKS_MAX];
    size_t count;
};

static bool add_mark(struct header_marks *marks, const json_t *property)
{
    const char *name = json_text_field(property, MARK), *type = json_text_field(property, "type");
    for (size_t i = 0; i < marks->count; i++) {
        if (strcasecmp(marks->names[i], name) == 0)
            return false;
    }
    if (marks->count == MARKS_MAX || !mcp_header_name_is_valid(name))
        return false;
    marks->names[marks->count++] = name;
    return strcmp(type, "string") == 0 || strcmp(type, "integer") == 0 ||
           strcmp(type, "boolean") == 0;
}

static bool check_marks(struct header_marks *marks, const json_t *schema)
{
    const char *key;
    json_t *property;
    json_object_foreach(json_field(schema, "properties"), key, property) {
        if ((json_field(property, MARK) && !add_mark(marks, property)) ||
            !check_marks(marks, property))
            return false;
    }
    return true;
}

bool mcp_headers_fit_schema(const json_t *schema)
{
    return check_marks(&(struct header_marks){0}, schema);
}
